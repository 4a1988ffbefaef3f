package realize_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// byIndex returns an array whose elements are a function of their places.
func byIndex(value func(i int) float64, sizes ...int) *ir.Array {
	i := -1
	return arrays.Generate(ir.F32, sizes, func() float64 { i++; return value(i) })
}

// checkEveryForm holds each element to a share of the interpreter's, in the chosen plan and in each form that is offered.
func checkEveryForm(t *testing.T, source string, share float64, args ...*ir.Array) {
	t.Helper()
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	g := graphOf(source, "")
	space, want := spaceOf(g, machine(ir.AVX2), ""), interpret(t, g, args)
	plans := []realize.Plan{must(costpolicy.Choose(space))}
	for _, offer := range space.Program.Offers() {
		if offer.Step.Verb == "replace" {
			plans = append(plans, realize.Plan{offer.Step})
		}
	}
	for _, plan := range plans {
		got := must(execute(t, space, plan, args, want, true))[0]
		for i := range got.Len() {
			if x, y := got.Float(i), want[0].Float(i); !(math.Abs(x-y) <= share*math.Abs(y)) {
				t.Fatalf("element %d is %g, want %g, by\n%s", i, x, y, plan)
			}
		}
	}
}

func TestAMaskOfProductsHidesAnOutlier(t *testing.T) {
	f := builder.New("main")
	mask := f.Arg(ir.F32, 64, 1).Mul(f.Arg(ir.F32, 64)).Apply("arith.negf").With("arith.addf", 1)
	odd := func(i int) float64 { return float64(i % 2) }
	values := byIndex(func(int) float64 { return 1 }, 64, 4)
	values.SetFloat(4, 1e10)
	checkEveryForm(t, f.Return(mask.Matmul(f.Arg(ir.F32, 64, 4))), 1e-4, byIndex(odd, 64, 1), byIndex(odd, 64), values)
}

func TestAMaskOfSumsHidesAnOutlier(t *testing.T) {
	f := builder.New("main")
	groups := f.Arg(ir.F32, 256, 4)
	mask := groups.Matmul(groups.Transpose(1, 0)).Apply("arith.negf").With("arith.addf", 1)
	values := byIndex(func(int) float64 { return 1 }, 256, 4)
	values.SetFloat(4, 1e10)
	oneHot := byIndex(func(i int) float64 { return float64(int(1) >> ((i/4 + i) % 4)) }, 256, 4)
	checkEveryForm(t, f.Return(mask.Matmul(f.Arg(ir.F32, 256, 4))), 1e-4, oneHot, values)
}

func TestACovarianceCentresItsOperandsFirst(t *testing.T) {
	f := builder.New("main")
	x, y := f.Arg(ir.F32, 64, 32), f.Arg(ir.F32, 64, 201)
	covariance := x.Sub(x.Mean(0)).Transpose(1, 0).Matmul(y.Sub(y.Mean(0)))
	data := func(width int) *ir.Array {
		return byIndex(func(i int) float64 { return 250001 + float64(i/width%3) }, 64, width)
	}
	checkEveryForm(t, f.Return(covariance.Sum(1)), 1e-5, data(32), data(201))
}

// carried returns a loop that makes %next of %last, %x0 and a constant %c, and then a map of what it stores.
func carried(n int, c, step, then string) string {
	p := &text{elem: "f32", sizes: map[rune]int{'i': n}}
	y := p.loops(p.arg("x", "i"), fmt.Sprintf(`%%c = arith.constant %s : T;affine.for %%i = 1 to %d {;%%last = affine.load %%y[%%i - 1] : MEMREF
%%x0 = affine.load %%y[%%i] : MEMREF;%s;affine.store %%next, %%y[%%i] : MEMREF;}`, c, n, step))
	return p.result(p.generic("i", "", "0.0", then, y))
}

func TestChunksOfAnAverageStayWhereItRests(t *testing.T) {
	const average = "%gap = arith.subf %x0, %last : T;%part = arith.mulf %gap, %c : T;%next = arith.addf %last, %part : T"
	for _, level := range []float64{5, 7} {
		at := func(int) float64 { return level }
		checkEveryForm(t, carried(20000, "1.0e-5", average, "%out = arith.negf %a0 : T"), 2e-5, byIndex(at, 20000))
		checkEveryForm(t, carried(600, "0.01", average, "%out = math.floor %a0 : T"), 0, byIndex(at, 600))
		checkEveryForm(t, carried(600, "0.01", average, "%out = math.ceil %a0 : T"), 0, byIndex(at, 600))
	}
}

func TestChunksKeepRoundingByAnOffset(t *testing.T) {
	const step = `%slope = arith.constant 0.999 : T;%kept = arith.mulf %last, %slope : T;%sum = arith.addf %kept, %x0 : T
%far = arith.addf %sum, %c : T;%next = arith.subf %far, %c : T`
	x := byIndex(func(int) float64 { return 0 }, 600)
	x.SetFloat(0, 100)
	checkEveryForm(t, carried(600, "12582912.0", step, "%out = arith.negf %a0 : T"), 0, x)
}

func TestAFoldThatRoundsByAnOffsetHasNoPieces(t *testing.T) {
	for offset, want := range map[string]bool{"%x0": true, "%c": false} {
		p := &text{elem: "f32", sizes: map[rune]int{'b': 2, 'i': 600}}
		step := `%c = arith.constant 12582912.0 : T;%slope = arith.constant 0.999 : T;%kept = arith.mulf %acc, %slope : T;%x0 = arith.negf %a0 : T
%far = arith.addf %kept, %c : T;%out = arith.subf %far, ` + offset + " : T"
		g := graphOf(p.result(p.generic("b", "i", "100.0", step, p.arg("x", "bi"))), "")
		pieces, _ := algebra.New(properties.Prelude()).Of(g.Stages[len(g.Stages)-1]).Pieces()
		if (pieces != nil) != want {
			t.Errorf("less %s, it has pieces: %t", offset, !want)
		}
	}
}
