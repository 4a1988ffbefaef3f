"""Writes the files of this folder with NumPy. Each array holds 0, 1, 2, ... in row-major order."""
import json
import struct

import numpy as np

counted = np.arange(24).reshape(2, 3, 4)
arrays = {name: counted.astype(name) for name in ["int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"]}
bfloat16 = (counted.astype("float32").view("uint32") >> 16).astype("uint16")
arrays.update(bool=np.array([False, True]), scalar=np.float32(0), empty=np.zeros((0, 3), "float32"))
extras = dict(bfloat16=bfloat16.view("V2"), fortran=np.asfortranarray(counted, "float32"), big=counted.astype(">f8"))
np.savez("plain.npz", **arrays, **extras)
np.savez_compressed("compressed.npz", **arrays, **extras)
np.save("one.npy", np.asfortranarray(counted, ">i2"))
np.savez("complex.npz", z=np.zeros(2, "complex64"))

header, data = {"__metadata__": {"format": "pt"}}, b""
for name, a in {**arrays, "bfloat16": bfloat16}.items():
    kind = {"bool": "BOOL", "bfloat16": "BF16"}.get(name, f"{a.dtype.kind.upper()}{8 * a.itemsize}")
    header[name] = dict(dtype=kind, shape=a.shape, data_offsets=[len(data), len(data) + a.nbytes])
    data += a.tobytes()
text = json.dumps(header).encode()
with open("all.safetensors", "wb") as file:
    file.write(struct.pack("<Q", len(text)) + text + data)

for major in 2, 3:
    with open(f"version{major}.npy", "wb") as file:
        np.lib.format.write_array(file, counted.astype("float32"), version=(major, 0))
