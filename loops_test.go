package lawloom_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
)

// The tests of ir/mlir hold the interpreter to upstream on these files, and this one holds machine code to the interpreter.
func TestLoopsOfFrontEndsCompile(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, name := range []string{"scatters", "carried", "tiled", "frontends"} {
		text, err := os.ReadFile("ir/mlir/testdata/" + name + ".mlir")
		check(t, err)
		for _, function := range regexp.MustCompile(`(?ms)^func\.func @(\w+).*?^}$`).FindAllStringSubmatch(string(text), -1) {
			t.Run(function[1], func(t *testing.T) {
				file, err := mlir.Parse(name, []byte(function[0]))
				check(t, err)
				g, err := file.Graph("", nil)
				check(t, err)
				check(t, g.Verify())
				var args []*ir.Array
				for _, port := range g.Args {
					shape, _ := port.Tensor.Sizes()
					args = append(args, arrays.Generate(port.Tensor.Type, shape, func() float64 { return 8 * rng.NormFloat64() }))
				}
				want, err := interp.Run(t.Context(), g, args)
				check(t, err)
				got, err := compile(t, function[0], lawloom.Options{}).Call(t.Context(), args...)
				check(t, err)
				check(t, arrays.Compare(got, want, 1e-4))
			})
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
