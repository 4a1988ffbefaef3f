package arrayfile

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// numpyTypes gives each type's code. NumPy lacks bfloat16, and saves that of
// the ml_dtypes package as two opaque bytes.
var numpyTypes = map[ir.DType]string{
	ir.I1: "b1", ir.I8: "i1", ir.I16: "i2", ir.I32: "i4", ir.I64: "i8",
	ir.F16: "f2", ir.BF16: "V2", ir.F32: "f4", ir.F64: "f8",
}

// numpyAliases gives the codes of the other spellings that mean the same on every system.
var numpyAliases = map[string]string{
	"?": "b1", "b": "i1", "B": "u1", "h": "i2", "H": "u2", "i": "i4", "I": "u4", "q": "i8", "Q": "u8", "e": "f2", "f": "f4", "d": "f8",
	"bool": "b1", "int8": "i1", "int16": "i2", "int32": "i4", "int64": "i8", "uint8": "u1", "uint16": "u2", "uint32": "u4", "uint64": "u8",
	"float16": "f2", "float32": "f4", "float64": "f8",
}

func numpyType(descr string) (t ir.DType, unsigned bool, err error) {
	code := descr
	if strings.IndexAny(code, "<>|=") == 0 {
		code = code[1:]
	}
	code = cmp.Or(numpyAliases[code], code)
	if unsigned = strings.HasPrefix(code, "u"); unsigned {
		code = "i" + code[1:]
	}
	for t, known := range numpyTypes {
		if code == known {
			return t, unsigned, nil
		}
	}
	return 0, false, fmt.Errorf("element type %q is not a boolean, an integer or a float of at most 64 bits", descr)
}

// readNPY reads one array from a stream of that many bytes.
func readNPY(r io.Reader, length uint64) (*ir.Array, error) {
	header, err := readNPYHeader(r)
	if err != nil {
		return nil, err
	}
	t, unsigned, err := numpyType(header.descr)
	if err != nil {
		return nil, err
	}
	size, err := arrays.ByteSize(t, header.shape)
	if err != nil {
		return nil, err
	}
	if have := length - uint64(header.length); uint64(size) != have {
		return nil, fmt.Errorf("shape %v of %s needs %d bytes, and the file has %d", header.shape, t, size, have)
	}
	a := ir.NewArray(t, header.shape...)
	a.Unsigned = unsigned
	if _, err := io.ReadFull(r, a.Data); err != nil {
		return nil, fmt.Errorf("shape %v needs %d bytes: %w", header.shape, size, err)
	}
	// An archive tests its checksum at the end of an entry.
	if _, err := io.Copy(io.Discard, r); err != nil {
		return nil, err
	}
	if header.descr[0] == '>' {
		for element := range slices.Chunk(a.Data, t.Size()) {
			slices.Reverse(element)
		}
	}
	makeBoolean(a)
	if header.fortran {
		return fromColumnMajor(a), nil
	}
	return a, nil
}

func fromColumnMajor(a *ir.Array) *ir.Array {
	out := ir.NewArray(a.Type, a.Shape...)
	out.Unsigned = a.Unsigned
	sizes := slices.DeleteFunc(slices.Clone(a.Shape), func(size int) bool { return size == 1 })
	for from := range a.Len() {
		to, rest := 0, from
		for _, size := range sizes {
			to, rest = to*size+rest%size, rest/size
		}
		out.SetBits(to, a.Bits(from))
	}
	return out
}

func writeNPY(w io.Writer, a *ir.Array) error {
	const preamble, alignment = 10, 64 // as the .npy format has them
	var shape strings.Builder
	for _, size := range a.Shape {
		fmt.Fprintf(&shape, "%d,", size)
	}
	code := numpyTypes[a.Type]
	if a.Unsigned {
		code = strings.Replace(code, "i", "u", 1)
	}
	header := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", code, &shape)
	header += strings.Repeat(" ", alignment-1-(preamble+len(header))%alignment) + "\n"
	start := binary.LittleEndian.AppendUint16(append([]byte(npyMagic), 1, 0), uint16(len(header)))
	if _, err := w.Write(append(start, header...)); err != nil {
		return err
	}
	_, err := w.Write(a.Data)
	return err
}

func decodeNPY(data []byte) (Set, error) {
	a, err := readNPY(bytes.NewReader(data), uint64(len(data)))
	return Set{"": a}, err
}

func encodeNPY(w *bytes.Buffer, set Set, _ []string) error {
	return writeNPY(w, slices.Collect(maps.Values(set))[0])
}

func decodeNPZ(data []byte) (Set, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("not a .npz file: %w", err)
	}
	set, held := Set{}, uint64(len(data))
	for _, entry := range archive.File {
		name := strings.TrimSuffix(entry.Name, ".npy")
		if strings.HasSuffix(name, "/data.pkl") {
			return nil, errors.New("this is a pickle from torch.save: write it with safetensors.torch.save_file or numpy.savez instead")
		}
		if set[name] != nil {
			return nil, fmt.Errorf("two arrays are named %q", name)
		}
		held += min(entry.UncompressedSize64, arrays.MaxBytes)
		if err := ram.Check("the file and its arrays", held); err != nil {
			return nil, err
		}
		r, err := entry.Open()
		if err == nil {
			set[name], err = readNPY(r, entry.UncompressedSize64)
		}
		if err != nil {
			return nil, fmt.Errorf("array %q: %w", name, err)
		}
	}
	return set, nil
}

func encodeNPZ(w *bytes.Buffer, set Set, order []string) error {
	archive := zip.NewWriter(w)
	for _, name := range order {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store})
		if err != nil {
			return err
		}
		if err := writeNPY(entry, set[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}
