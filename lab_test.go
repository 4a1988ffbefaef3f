package lawloom

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/realize"
)

const openProduct = `
func.func @main(%a: tensor<?x96xf32>, %b: tensor<96x96xf32>) -> tensor<?x96xf32> {
  %c = linalg.matmul ins(%a, %b : tensor<?x96xf32>, tensor<96x96xf32>) outs(%a : tensor<?x96xf32>) -> tensor<?x96xf32>
  return %c : tensor<?x96xf32>
}`

func TestATunedPlanHoldsForAllSizes(t *testing.T) {
	if !ir.Host().Runs() {
		t.Skip("this machine runs no generated code")
	}
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	module, err := Parse("product.mlir", []byte(openProduct))
	check(err)
	for _, specialize := range []bool{false, true} {
		options := Options{Weights: map[int]*Array{1: arrays.Random(rng, ir.F32, 96, 96)}, Specialize: specialize}
		lab, err := module.Lab(options, arrays.Random(rng, ir.F32, 100, 96))
		check(err)
		defer lab.Close()
		best, err := costpolicy.Tune(t.Context(), lab.Space, lab.Measurer, costpolicy.TuneOptions{Trials: 4})
		if check(err); best.Plan.IsDynamic() == specialize || len(best.Failures) > 0 {
			t.Fatalf("with Specialize %t, the failures are %q and the plan is\n%s", specialize, best.Failures, best.Plan)
		}
		options.Plan = best.Plan
		p, err := module.Compile(options)
		check(err)
		defer p.Close()
		lengths, own := []int{100, 0, 1, 30, 67, 399, 450}, 0
		if specialize {
			lengths, own = lengths[:1], 1
		}
		for _, n := range lengths {
			inputs := []*Array{arrays.Random(rng, ir.F32, n, 96)}
			g, err := p.function.Graph(inputs)
			check(err)
			want, err := interp.Run(t.Context(), g, inputs)
			check(err)
			got, err := p.Call(t.Context(), inputs...)
			check(err)
			check(arrays.Compare(got, want, 1e-4))
		}
		if len(p.cache.byShape) != own {
			t.Errorf("with Specialize %t, %d shapes have code of their own", specialize, len(p.cache.byShape))
		}
	}
}

func TestCompileRefusesABadPlanForAllSizes(t *testing.T) {
	module, err := Parse("product.mlir", []byte(openProduct))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		steps, want string
		specialize  bool
	}{{"sizes s0=8", "cannot be specialized", true}, {"sizes s0=8; tile %c d7=2", "no d7", false}} {
		plan, _ := realize.ParseSteps("<steps>", c.steps)
		if _, err := module.Compile(Options{Plan: plan, Specialize: c.specialize}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.steps, err, c.want)
		}
	}
}
