package realize_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
)

// Each case makes an inner product A·B cancel exactly, in any order, beside a factor that would magnify its rounding.
func TestWhatAnInnerSumCancelsStaysCancelled(t *testing.T) {
	const n = 64
	type value = builder.Value
	causal := func(f *builder.Func, scores, v value) value {
		i, j, k := ir.Var(0), ir.Var(1), ir.Var(2)
		ins, out := []builder.Operand{scores.At(i, k), v.At(k, j)}, f.Full(ir.F32, 0, n, 2).At(i, j)
		return f.Generic(3, ins, []builder.Operand{out}, func(x []builder.Scalar) []builder.Scalar {
			return []builder.Scalar{f.Select(f.Compare("sle", f.Index(2), f.Index(0)), f.Op("arith.addf", x[2], f.Op("arith.mulf", x[0], x[1])), x[2])}
		})[0]
	}
	programs := map[string]struct {
		form  string
		depth int
		write func(f *builder.Func, a, b, v value) value
	}{
		"a long sum": {"regrouped", 300, func(_ *builder.Func, a, b, v value) value { return a.Matmul(b).Matmul(v) }},
		"a chain":    {"regrouped", 16, func(_ *builder.Func, a, b, v value) value { return a.Matmul(b).Matmul(v) }},
		"an update":  {"regrouped", 16, func(f *builder.Func, a, b, v value) value { return f.Arg(ir.F32, n, n).Add(a.Matmul(b)).Matmul(v) }},
		"a prefix":   {"chunked", 16, func(f *builder.Func, a, b, v value) value { return causal(f, a.Matmul(b), v) }},
	}
	set := func(a *ir.Array, value func(row, column int, old float64) float64) {
		for i := range a.Len() {
			a.SetFloat(i, value(i/a.Shape[1], i%a.Shape[1], a.Float(i)))
		}
	}
	hideThird := func(v *ir.Array) { v.SetFloat(2*3, 1.2345e12) }
	for name, prepare := range map[string]func(a, b, v *ir.Array){
		"whole numbers": func(a, b, v *ir.Array) {
			set(a, func(_, j int, x float64) float64 { return []float64{1, 2, -3, math.Round(9 * x)}[min(j, 3)] })
			set(b, func(j, k int, x float64) float64 {
				if k == 3 {
					return []float64{5, 8, 7, 0}[min(j, 3)]
				}
				return math.Round(9 * x)
			})
			hideThird(v)
		},
		"differences of a large offset": func(a, b, _ *ir.Array) {
			set(a, func(i, j int, _ float64) float64 { return map[int]float64{i % 15: 1, i%15 + 1: -1}[j] })
			set(b, func(_, _ int, x float64) float64 { return 1e6 + x })
		},
		"an average of two, which hides the long significands": func(a, b, v *ir.Array) {
			set(a, func(_, j int, _ float64) float64 { return []float64{1.0 / 3, 1.0 / 3, 0}[min(j, 2)] })
			set(b, func(j, k int, x float64) float64 {
				if k == 3 {
					return []float64{1, -1, x}[min(j, 2)]
				}
				return x
			})
			hideThird(v)
		},
		"equal columns": func(a, b, v *ir.Array) {
			set(a, func(i, j int, x float64) float64 { return []float64{x, a.Float(i * a.Shape[1]), x}[min(j, 2)] })
			set(b, func(j, k int, x float64) float64 {
				if k == 3 {
					return []float64{1, -1, 0}[min(j, 2)]
				}
				return x
			})
			hideThird(v)
		},
	} {
		for program, p := range programs {
			f := builder.New("main")
			g := graphOf(f.Return(p.write(f, f.Arg(ir.F32, n, p.depth), f.Arg(ir.F32, p.depth, n), f.Arg(ir.F32, n, 2))), "main")
			space, args := spaceOf(g, machine(ir.AVX2), ""), spoil(g, rand.New(rand.NewPCG(1, 1)), "ordinary")
			plan := lastForms(space, p.form)
			if len(plan) == 0 || !guardsHold(t, space, plan, args) {
				t.Fatalf("%s has no form whose guard holds on ordinary data", program)
			}
			if prepare(args[0], args[1], args[2]); len(args) > 3 {
				set(args[3], func(_, k int, x float64) float64 { return map[bool]float64{true: x}[k != 3] })
			}
			want := interpret(t, g, args)
			got := must(execute(t, space, plan, args, want, true))
			for i := range want[0].Len() {
				if x, y := got[0].Float(i), want[0].Float(i); !(math.Abs(x-y) <= 1e-3+1e-5*math.Abs(y)) {
					t.Errorf("%s of %s: element %d is %g, want %g", program, name, i, x, y)
					break
				}
			}
		}
	}
}
