package driver_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// MLIR has no dot products, so each is written out. Whole numbers of 8 bits are exact in all of them.
func TestRewrittenDotProductsAgreeWithUpstream(t *testing.T) {
	upstream.SkipIfShort(t)
	drift, _ := properties.ParseContract("2e-2")
	for _, op := range ir.Dots() {
		d, rng := op.Info().Dot, rand.New(rand.NewPCG(1, 2))
		in := d.Elem
		if in.IsFloat() {
			in = d.Sum
		}
		source := strings.NewReplacer("IN", in.String(), "SUM", d.Sum.String()).Replace(`
func.func @main(%a: tensor<5x19xIN>, %b: tensor<19x9xIN>, %c: tensor<5x9xSUM>) -> tensor<5x9xSUM> {
  %r = linalg.matmul ins(%a, %b : tensor<5x19xIN>, tensor<19x9xIN>) outs(%c : tensor<5x9xSUM>) -> tensor<5x9xSUM>
  return %r : tensor<5x9xSUM>
}`)
		file, err := mlir.Parse("test.mlir", []byte(source))
		if err != nil {
			t.Fatal(err)
		}
		plan, err := realize.ParsePlan("test.plan", fmt.Appendf(nil, "lawloom plan 1\nreplace %%r %s", d.Form))
		if err != nil {
			t.Fatal(err)
		}
		text, remarks, err := driver.Rewrite(file, "", driver.Options{Theory: properties.Prelude(), Target: ir.Host(), Drift: drift, Plan: &plan}, driver.ToLoops)
		if err != nil || len(remarks) > 0 {
			t.Fatal(op, err, remarks)
		}
		next := func() float64 { return float64(rng.IntN(256) - 128) }
		args := []*ir.Array{arrays.Generate(in, []int{5, 19}, next), arrays.Generate(in, []int{19, 9}, next), arrays.Generate(d.Sum, []int{5, 9}, next)}
		if err := arrays.Compare(upstream.Run(t, string(text), "main", args...), upstream.Run(t, source, "main", args...), 0); err != nil {
			t.Errorf("%s: %v", op, err)
		}
	}
}
