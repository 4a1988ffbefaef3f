package arrays

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/lawloom/lawloom/ir"
)

// Package npy parses headers. It has no flat form for half types or for arrays
// of any rank, so elements are moved here, and the one-line header is written here.

// numpyTypes gives each type's code. NumPy lacks bfloat16, and saves that of
// the ml_dtypes package as two opaque bytes.
var numpyTypes = map[ir.DType]string{
	ir.I1: "b1", ir.I8: "i1", ir.I16: "i2", ir.I32: "i4", ir.I64: "i8",
	ir.F16: "f2", ir.BF16: "V2", ir.F32: "f4", ir.F64: "f8",
}

func numpyType(descr string) (ir.DType, error) {
	code := strings.Replace(strings.TrimLeft(descr, "<>|="), "u", "i", 1)
	for t, known := range numpyTypes {
		if code == known {
			return t, nil
		}
	}
	return 0, fmt.Errorf("element type %q is not a boolean, an integer or a float of at most 64 bits", descr)
}

// readNPY reads one array from a stream of that many bytes.
func readNPY(r io.Reader, length uint64) (*ir.Array, error) {
	file, err := npy.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("not a .npy file: %w", err)
	}
	header := file.Header.Descr
	descr := strings.Trim(header.Type, "'")
	t, err := numpyType(descr)
	if err != nil {
		return nil, err
	}
	size, err := ByteSize(t, header.Shape)
	if err != nil {
		return nil, err
	}
	if uint64(size) > length {
		return nil, fmt.Errorf("shape %v needs %d bytes: %w", header.Shape, size, io.ErrUnexpectedEOF)
	}
	a := ir.NewArray(t, header.Shape...)
	a.Unsigned = strings.Contains(descr, "u")
	if _, err := io.ReadFull(r, a.Data); err != nil {
		return nil, fmt.Errorf("shape %v needs %d bytes: %w", header.Shape, size, err)
	}
	// An archive tests its checksum at the end of an entry.
	if _, err := io.Copy(io.Discard, r); err != nil {
		return nil, err
	}
	if descr[0] == '>' {
		for element := range slices.Chunk(a.Data, t.Size()) {
			slices.Reverse(element)
		}
	}
	makeBoolean(a)
	if header.Fortran {
		return fromColumnMajor(a), nil
	}
	return a, nil
}

func fromColumnMajor(a *ir.Array) *ir.Array {
	out := ir.NewArray(a.Type, a.Shape...)
	out.Unsigned = a.Unsigned
	for from := range a.Len() {
		to, rest := 0, from
		for _, size := range a.Shape {
			to, rest = to*size+rest%size, rest/size
		}
		out.SetBits(to, a.Bits(from))
	}
	return out
}

func writeNPY(w io.Writer, a *ir.Array) error {
	const preamble, alignment = 10, 64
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
	start := binary.LittleEndian.AppendUint16(append(npy.Magic[:], 1, 0), uint16(len(header)))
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

func encodeNPY(w *bytes.Buffer, set Set) error {
	if len(set) != 1 {
		return fmt.Errorf("a .npy file holds one array, and there are %d: use .npz", len(set))
	}
	return writeNPY(w, slices.Collect(maps.Values(set))[0])
}

func decodeNPZ(data []byte) (Set, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("not a .npz file: %w", err)
	}
	set := Set{}
	for _, entry := range archive.File {
		name := strings.TrimSuffix(entry.Name, ".npy")
		if strings.HasSuffix(name, "/data.pkl") {
			return nil, errors.New("this is a pickle from torch.save: write it with safetensors.torch.save_file or numpy.savez instead")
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

func encodeNPZ(w *bytes.Buffer, set Set) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(set)) {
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
