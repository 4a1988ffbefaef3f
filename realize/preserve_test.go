package realize_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/loop"
)

func TestARangeRemovesACheck(t *testing.T) {
	type scalar = builder.Scalar
	lookUp := func(op string, constant float64) func(builder.Value, scalar) scalar {
		return func(table builder.Value, x scalar) scalar {
			f := table.Func
			return table.Extract(f.Cast("arith.index_cast", 0, f.Op(op, x, f.Const(ir.I32, constant))))
		}
	}
	divide := func(least float64) func(builder.Value, scalar) scalar {
		return func(table builder.Value, x scalar) scalar {
			f := table.Func
			return f.Op("arith.remsi", x, f.Op("arith.maxsi", x, f.Const(ir.I32, least)))
		}
	}
	for _, c := range []struct {
		name    string
		body    func(table builder.Value, x scalar) scalar
		checked bool
	}{
		{"masked index", lookUp("arith.andi", 15), false},
		{"mask too wide", lookUp("arith.andi", 16), true},
		{"unsigned remainder", lookUp("arith.remui", 16), false},
		{"signed remainder", lookUp("arith.remsi", 16), true},
		{"positive divisor", divide(1), false},
		{"divisor from zero", divide(0), true},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, rng := builder.New("main"), rand.New(rand.NewPCG(5, 6))
			table, x := f.Arg(ir.I32, 16), f.Arg(ir.I32, 37)
			g := graphOf(f.Return(f.Map(ir.I32, func(x []scalar) scalar { return c.body(table, x[0]) }, x)), "")
			args := []*ir.Array{arrays.Random(rng, ir.I32, 16), arrays.Random(rng, ir.I32, 37)}
			eachISA(t, func(t *testing.T, target ir.Target) {
				space := spaceOf(g, target, "")
				plan, checked := must(costpolicy.Choose(space)), false
				for stmt := range must(space.Apply(plan)).Loops().Body.All {
					_, fails := stmt.(*loop.Fail)
					checked = checked || fails
				}
				if checked != c.checked {
					t.Errorf("checked: got %v, want %v", checked, c.checked)
				}
				if !checked {
					check(t, space, plan, args, interpret(t, g, args), 0)
				}
			})
		})
	}
}

func TestOnlyAnExponentialBelowItsExtremeIsShortened(t *testing.T) {
	type value = builder.Value
	largest := func(x value, d int) value { return x.Reduce("arith.maximumf", math.Inf(-1), d) }
	smallest := func(x value) value { return x.Reduce("arith.minimumf", math.Inf(1), 1) }
	for _, c := range []struct {
		name     string
		exponent func(x value) value
		short    bool
	}{
		{"below the maximum", func(x value) value { return x.Sub(largest(x, 1)) }, true},
		{"of a column", func(x value) value { return x.Sub(largest(x, 0)) }, true},
		{"scaled", func(x value) value { return x.Sub(largest(x, 1)).With("arith.divf", 0.7) }, true},
		{"above the minimum", func(x value) value { return smallest(x).Sub(x) }, true},
		{"negated", func(x value) value { return x.Sub(largest(x, 1)).With("arith.mulf", -1) }, false},
		{"less the minimum", func(x value) value { return x.Sub(smallest(x)) }, false},
		{"another row's maximum", func(x value) value { return x.Transpose(1, 0).Sub(largest(x, 1)) }, false},
		{"the maximum of a part", func(x value) value { return x.Sub(largest(x.Slice([]int{0, 0}, []int{21, 20}, []int{1, 1}), 1)) }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := builder.New("main")
			g := graphOf(f.Return(c.exponent(f.Arg(ir.F32, 21, 21).With("arith.mulf", 90)).Apply("math.exp")), "")
			args := []*ir.Array{arrays.Random(rand.New(rand.NewPCG(5, 6)), ir.F32, 21, 21)}
			eachISA(t, func(t *testing.T, target ir.Target) {
				space := spaceOf(g, target, "exact")
				plan, short := must(costpolicy.Choose(space)), true
				for stmt := range must(space.Apply(plan)).Loops().Body.All {
					if v, ok := stmt.(*loop.Value); ok && v.Op == ir.OpScale {
						short = false
					}
				}
				if short != c.short {
					t.Errorf("shortened: got %v, want %v\n%s", short, c.short, plan)
				}
				check(t, space, plan, args, interpret(t, g, args), 0)
			})
		})
	}
}
