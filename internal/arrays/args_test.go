package arrays_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/ir"
)

func TestReadArgs(t *testing.T) {
	t.Chdir(t.TempDir())
	of := func(size int) *ir.Array { return counted(ir.F32, size) }
	for name, set := range map[string]arrays.Set{
		"named.npz": {"arg1": of(1), "arr_5": of(5)}, "arg4.npy": {"": of(4)}, "x.npy": {"": of(2)}, "other.npz": {"x": of(1)},
	} {
		if err := arrays.Write(name, set); err != nil {
			t.Fatal(err)
		}
	}
	taken := map[int]*ir.Array{0: of(0)}
	got, err := arrays.ReadArgs([]string{"named.npz", "arg4.npy", "x.npy"}, taken)
	if diff := cmp.Diff(map[int]*ir.Array{1: of(1), 2: of(2), 4: of(4), 5: of(5)}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for want, paths := range map[string][]string{"arg4 is given twice": {"arg4.npy", "arg4.npy"}, `"x" is not named`: {"other.npz"}} {
		if _, err := arrays.ReadArgs(paths, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
