package arrayfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
)

func TestReadArgs(t *testing.T) {
	t.Chdir(t.TempDir())
	of := func(size int) *ir.Array { return counted(ir.F32, size) }
	for name, set := range map[string]arrayfile.Set{
		"positions.npz": {"arg0": of(1), "arr_2": of(2)}, "own.safetensors": {"y": of(3), "%x": of(4)}, "sigil.npz": {"%arg0": of(5), "1": of(6)},
		"x.npy": {"": of(7)}, "y.NPY": {"": of(8)}, "arg1.npy": {"": of(9)}, "a.npy": {"": of(10)}, "b.npy": {"": of(11)}, "1.npy": {"": of(12)},
	} {
		if err := arrayfile.Write(name, set); err != nil {
			t.Fatal(err)
		}
	}
	// Each array is known by its size.
	for _, c := range []struct {
		own, paths string
		want       map[int]int
		failure    string
	}{
		{own: "%x %y %z", paths: "positions.npz y.NPY", want: map[int]int{0: 1, 1: 8, 2: 2}},
		{own: "%x %y", paths: "own.safetensors", want: map[int]int{0: 4, 1: 3}},
		{own: "%x %y", paths: "y.NPY x.npy", want: map[int]int{0: 7, 1: 8}},
		{own: "%x %y", paths: "b.npy a.npy", want: map[int]int{0: 11, 1: 10}},
		{own: "%x %y %z", paths: "b.npy a.npy x.npy", want: map[int]int{0: 7, 1: 11, 2: 10}},
		{own: "%x %y %z", paths: "a.npy positions.npz", want: map[int]int{0: 1, 1: 10, 2: 2}},
		{own: "%arg1 %arg0", paths: "arg1.npy a.npy", want: map[int]int{0: 10, 1: 9}},
		{own: "%1 %arg0", paths: "sigil.npz", want: map[int]int{0: 6, 1: 5}},
		{own: "%0 %1", paths: "1.npy a.npy", want: map[int]int{0: 12, 1: 10}},
		{own: "%x %y", paths: "y.NPY arg1.npy", failure: "arg1.npy: y is given twice: it is in y.NPY too"},
		{own: "%x %w", paths: "own.safetensors", failure: `"y" is not named for an argument`},
		{own: "%x", paths: "a.npy x.npy", failure: "a.npy: every argument has an array already"},
	} {
		files, err := arrayfile.ReadArgs(strings.Fields(c.paths), strings.Fields(c.own))
		var got map[int]int
		if err == nil {
			got = map[int]int{}
		}
		for _, file := range files {
			for position, a := range file {
				got[position] = a.Len()
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%s for (%s): %v\n%s", c.paths, c.own, err, diff)
		}
	}
}
