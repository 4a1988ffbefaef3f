package arrayfile_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
)

func counted(t ir.DType, shape ...int) *ir.Array {
	a := ir.NewArray(t, shape...)
	for i := range a.Len() {
		a.SetFloat(i, float64(i))
	}
	return a
}

// everyType is what testdata/make.py puts in each file.
func everyType() arrayfile.Set {
	set := arrayfile.Set{"bool": counted(ir.I1, 2), "scalar": counted(ir.F32), "empty": counted(ir.F32, 0, 3)}
	for name, t := range map[string]ir.DType{
		"int8": ir.I8, "uint8": ir.I8, "int16": ir.I16, "int32": ir.I32, "int64": ir.I64,
		"float16": ir.F16, "bfloat16": ir.BF16, "float32": ir.F32, "float64": ir.F64,
	} {
		set[name] = counted(t, 2, 3, 4)
	}
	set["uint8"].Unsigned = true
	return set
}

func wantFile(t *testing.T, path string, want arrayfile.Set) {
	t.Helper()
	got, err := arrayfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s: %s", path, diff)
	}
}

func TestRead(t *testing.T) {
	numpy := everyType()
	maps.Copy(numpy, arrayfile.Set{"fortran": counted(ir.F32, 2, 3, 4), "big": counted(ir.F64, 2, 3, 4)})
	wantFile(t, "testdata/plain.npz", numpy)
	wantFile(t, "testdata/compressed.npz", numpy)
	wantFile(t, "testdata/one.npy", arrayfile.Set{"": counted(ir.I16, 2, 3, 4)})
	wantFile(t, "testdata/version2.npy", arrayfile.Set{"": counted(ir.F32, 2, 3, 4)})
	wantFile(t, "testdata/version3.npy", arrayfile.Set{"": counted(ir.F32, 2, 3, 4)})
	wantFile(t, "testdata/all.safetensors", everyType())
}

func TestWriteThenRead(t *testing.T) {
	for name, set := range map[string]arrayfile.Set{"a.npz": everyType(), "a.safetensors": everyType(), "a.npy": {"": counted(ir.F16, 5)}} {
		path := filepath.Join(t.TempDir(), name)
		if err := arrayfile.Write(path, set); err != nil {
			t.Fatal(err)
		}
		wantFile(t, path, set)
	}
}

func TestFailedWriteKeepsTheFile(t *testing.T) {
	path, old := filepath.Join(t.TempDir(), "a.npy"), arrayfile.Set{"": counted(ir.F32, 3)}
	if err := arrayfile.Write(path, old); err != nil {
		t.Fatal(err)
	}
	if arrayfile.Write(path, everyType()) == nil {
		t.Error("a .npy file took many arrays")
	}
	wantFile(t, path, old)
}

func TestBadFiles(t *testing.T) {
	npy := func(shape string) string {
		header := "{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + ", }\n"
		return "\x93NUMPY\x01\x00" + string(rune(len(header))) + "\x00" + header
	}
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for _, c := range []struct{ name, data, want string }{
		{"a.npz", "text", "a.npz: not a .npz file"},
		{"a.npy", "", "a.npy: not a .npy file"},
		{"a.safetensors", "text", "not a .safetensors file"},
		{"a.npz", read("complex.npz"), `array "z": element type "<c8"`},
		{"a.npz", strings.Replace(read("plain.npz"), "\x01\x02\x03", "\x01\x02\x04", 1), "checksum"},
		{"a.pt", strings.ReplaceAll(read("plain.npz"), "float32.npy", "ab/data.pkl"), "torch.save"},
		{"a.npz", strings.ReplaceAll(read("plain.npz"), "float32.npy", "float64.npy"), `two arrays are named "float64"`},
		{"a.npy", strings.Replace(read("version3.npy"), "\x03", "\x04", 1), "version 4.0"},
		{"a.npy", npy("(4,)"), "needs 16 bytes"},
		{"a.npy", npy("(1000000000,)"), "needs 4000000000 bytes"},
		{"a.npy", npy("(4294967296, 4294967296)"), "limit of 16 GiB"},
		{"a.npy", npy("(-1,)"), "negative"},
		{"a.npy", npy("(4,)")[:30], "malformed header"},
	} {
		if _, err := arrayfile.Decode(c.name, []byte(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}
