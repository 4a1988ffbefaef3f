// Package arrays reads, writes, invents and compares the contents of tensors.
//
// The file formats are NumPy's .npy and .npz, and .safetensors. MLIR's integers
// are signless, so an unsigned array is read as the integers of its width, and marked.
package arrays

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/internal/whole"
	"github.com/lawloom/lawloom/ir"
)

// A Set is the arrays of a file, by name. The one array of a .npy file is named "".
type Set map[string]*ir.Array

// Numbered names the arrays by their positions: arg0, arg1 and so on, for the prefix "arg".
func Numbered(prefix string, list []*ir.Array) Set {
	set := Set{}
	for i, a := range list {
		set[fmt.Sprint(prefix, i)] = a
	}
	return set
}

// List is the reverse of [Numbered].
func (s Set) List(prefix string) []*ir.Array {
	list := make([]*ir.Array, len(s))
	for i := range list {
		list[i] = s[fmt.Sprint(prefix, i)]
	}
	return list
}

// MaxBytes is the size of the largest array that a file may hold.
const MaxBytes = 16 << 30

type format struct {
	decode func([]byte) (Set, error)
	encode func(*bytes.Buffer, Set) error
}

var formats = map[string]format{
	".npy":         {decodeNPY, encodeNPY},
	".npz":         {decodeNPZ, encodeNPZ},
	".safetensors": {decodeSafetensors, encodeSafetensors},
}

// formatOf goes by the extension. Any name but the others' is that of a .npz file.
func formatOf(path string) format {
	if f, ok := formats[strings.ToLower(filepath.Ext(path))]; ok {
		return f
	}
	return formats[".npz"]
}

// Read returns the arrays of a file.
func Read(path string) (Set, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(path, data)
}

// Decode returns the arrays of the file with this name and these contents.
func Decode(name string, data []byte) (set Set, err error) {
	defer func() {
		// The libraries slice by offsets that they take from the file unchecked.
		if recover() != nil {
			set, err = nil, fmt.Errorf("%s: malformed header", name)
		}
	}()
	if set, err = formatOf(name).decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return set, nil
}

// Write replaces a file with the arrays, or leaves it as it was.
func Write(path string, set Set) error {
	var data bytes.Buffer
	if err := formatOf(path).encode(&data, set); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return whole.Write(path, data.Bytes())
}

// Describe returns the array's type as MLIR writes it. A size of -1 is dynamic.
func Describe(a *ir.Array) string {
	var sizes strings.Builder
	for _, size := range a.Shape {
		fmt.Fprintf(&sizes, "%dx", size)
	}
	if a.Unsigned {
		sizes.WriteString("u")
	}
	return fmt.Sprintf("tensor<%s%s>", strings.ReplaceAll(sizes.String(), "-1x", "?x"), a.Type)
}

// Element returns element i as text, with the digits that tell it from its neighbours.
func Element(a *ir.Array, i int) string {
	switch {
	case a.Type == ir.I1:
		return fmt.Sprint(a.Bits(i) != 0)
	case a.Unsigned:
		return fmt.Sprint(a.Bits(i))
	case !a.Type.IsFloat():
		return fmt.Sprint(a.Type.Int(a.Bits(i)))
	case a.Type == ir.F64:
		return fmt.Sprint(a.Float(i))
	}
	return fmt.Sprint(float32(a.Float(i)))
}

// ByteSize returns the size of an array whose shape is not to be trusted.
func ByteSize(t ir.DType, shape []int) (int, error) {
	size := float64(t.Size())
	for _, n := range shape {
		if size *= float64(n); n < 0 || size > MaxBytes {
			return 0, fmt.Errorf("shape %v is negative or larger than the limit of %s", shape, humanize.IBytes(MaxBytes))
		}
	}
	return int(size), nil
}

// makeBoolean turns every true element of an I1 array into 1.
func makeBoolean(a *ir.Array) {
	if a.Type == ir.I1 {
		for i, b := range a.Data {
			a.Data[i] = min(b, 1)
		}
	}
}
