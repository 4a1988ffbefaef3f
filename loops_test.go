package lawloom_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
)

var functions = regexp.MustCompile(`(?ms)^func\.func @(\w+).*?^}$`)

// interpreted returns random arguments for a function, and its results.
func interpreted(t *testing.T, rng *rand.Rand, file *mlir.File, entry string) (args, results []*ir.Array) {
	t.Helper()
	g, err := file.Graph(entry, nil)
	check(t, err)
	check(t, g.Verify())
	for _, port := range g.Args {
		shape, _ := port.Tensor.Sizes()
		args = append(args, arrays.Generate(port.Tensor.Type, shape, func() float64 { return 8 * rng.NormFloat64() }))
	}
	results, err = interp.Run(t.Context(), g, args)
	check(t, err)
	return args, results
}

// The tests of ir/mlir hold the interpreter to upstream on these files, and this one holds machine code to the interpreter.
func TestLoopsOfFrontEndsCompile(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, name := range []string{"scatters", "carried", "tiled", "frontends"} {
		text, err := os.ReadFile("ir/mlir/testdata/" + name + ".mlir")
		check(t, err)
		for _, function := range functions.FindAllStringSubmatch(string(text), -1) {
			t.Run(function[1], func(t *testing.T) {
				file, err := mlir.Parse(name, []byte(function[0]))
				check(t, err)
				args, want := interpreted(t, rng, file, function[1])
				got, err := compile(t, function[0], lawloom.Options{}).Call(t.Context(), args...)
				check(t, err)
				check(t, arrays.Compare(got, want, 1e-4))
			})
		}
	}
}

func TestRewrittenLoopsMeanWhatTheyDid(t *testing.T) {
	upstream.SkipIfShort(t)
	rng := rand.New(rand.NewPCG(7, 8))
	for _, name := range []string{"scatters", "carried", "tiled"} {
		text, err := os.ReadFile("ir/mlir/testdata/" + name + ".mlir")
		check(t, err)
		file, err := mlir.Parse(name, text)
		check(t, err)
		var calls []upstream.Call
		var want [][]*ir.Array
		for _, function := range functions.FindAllStringSubmatch(string(text), -1) {
			args, results := interpreted(t, rng, file, function[1])
			calls, want = append(calls, upstream.Call{Entry: function[1], Args: args}), append(want, results)
		}
		module, err := lawloom.Parse(name, text)
		check(t, err)
		rewritten, _, err := module.Rewrite(lawloom.ToLoops, lawloom.Options{})
		check(t, err)
		for i, got := range upstream.RunAll(t, string(rewritten), calls) {
			if err := arrays.Compare(got, want[i], 1e-4); err != nil {
				t.Errorf("@%s: %v", calls[i].Entry, err)
			}
		}
	}
}

func TestAScatterOutOfRangeIsAnError(t *testing.T) {
	program := compile(t, `func.func @main(%at: memref<3xindex>, %table: memref<4x32xf32>, %f: f32) {
  affine.for %e = 0 to 3 { affine.for %d = 0 to 32 { %k = affine.load %at[%e] : memref<3xindex>
    memref.store %f, %table[%k, %d] : memref<4x32xf32>
  } }
  return
}`, lawloom.Options{})
	for _, bad := range []int64{4, -1, 1 << 62} {
		_, err := program.Call(t.Context(), lawloom.Wrap([]int64{3, bad, 0}, 3), ir.NewArray(ir.F32, 4, 32), ir.NewArray(ir.F32))
		if err == nil || !strings.Contains(err.Error(), "test.mlir:3:") || !strings.Contains(err.Error(), "out of range") {
			t.Errorf("a store to row %d gives %v", bad, err)
		}
	}
}
