// Package arrayfile reads and writes the contents of tensors.
//
// The file formats are NumPy's .npy and .npz, and .safetensors. MLIR's integers
// are signless, so an unsigned array is read as the integers of its width, and marked.
package arrayfile

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/internal/ram"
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

type format struct {
	decode func([]byte) (Set, error)
	encode func(w *bytes.Buffer, set Set, order []string) error
}

var formats = map[string]format{
	".npy":         {decodeNPY, encodeNPY},
	".npz":         {decodeNPZ, encodeNPZ},
	".safetensors": {decodeSafetensors, encodeSafetensors},
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// formatOf goes by the extension. Any other name, such as a pipe's, is that of a .npz file.
func formatOf(path string) format {
	if f, ok := formats[extension(path)]; ok {
		return f
	}
	return formats[".npz"]
}

// CheckOutput returns an error unless a path says in which format to write, and that holds so many arrays.
func CheckOutput(path string, count int) error {
	if extension(path) == ".npy" && count != 1 {
		return fmt.Errorf("%s: a .npy file holds one array, and there are %d: use .npz", path, count)
	}
	if _, known := formats[extension(path)]; known {
		return nil
	}
	target, err := atomicfile.Target(path)
	if target != "" {
		return fmt.Errorf("%s: the extension is not .npz, .safetensors or .npy", path)
	}
	return err
}

// Read returns the arrays of a file.
func Read(path string) (Set, error) {
	if info, err := os.Stat(path); err == nil {
		if err := ram.Check(path+" and its arrays", 2*uint64(info.Size())); err != nil {
			return nil, err
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(path, data)
}

// Decode returns the arrays of the file with this name and these contents.
func Decode(name string, data []byte) (set Set, err error) {
	defer func() {
		// The library for .safetensors slices by offsets that it takes from the file unchecked.
		if recover() != nil {
			set, err = nil, fmt.Errorf("%s: malformed header", name)
		}
	}()
	if set, err = formatOf(name).decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return set, nil
}

// Encode returns the contents of a file with this name that holds the arrays. If the
// format keeps an order, it is that of the names given, or without any that of the alphabet.
func Encode(name string, set Set, order ...string) ([]byte, error) {
	if err := CheckOutput(name, len(set)); err != nil {
		return nil, err
	}
	const headerBytes = 1 << 10 // usually enough, and then the buffer is never copied
	size := 0
	for _, a := range set {
		size += headerBytes + len(a.Data)
	}
	data := bytes.NewBuffer(make([]byte, 0, size))
	if order == nil {
		order = slices.Sorted(maps.Keys(set))
	}
	if err := formatOf(name).encode(data, set, order); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data.Bytes(), nil
}

// Write replaces a file with the arrays, or leaves it as it was.
func Write(path string, set Set) error {
	data, err := Encode(path, set)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}

// makeBoolean turns every true element of an I1 array into 1.
func makeBoolean(a *ir.Array) {
	if a.Type == ir.I1 {
		for i, b := range a.Data {
			a.Data[i] = min(b, 1)
		}
	}
}
