package outer

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// longSum is from how many terms a sum is taken in two rounds, which saves it most of its roundings.
const longSum = 256

// total returns the sum of a polynomial.
func (r *ranked) total(poly ring.Poly) (total *ir.Expr) {
	t := r.Type()
	for _, m := range poly {
		inner, late := m.Split(r.varies)
		x := inner.Poly().Expr(t)
		repeats := new(big.Rat).SetFloat64(r.Points(r.Stage.Reductions() &^ x.Loops()))
		if len(inner) > 0 {
			x = r.want(ir.OpAdd, x)
		}
		total = joined(ir.OpAdd, total, ring.Monomial{Coef: repeats.Mul(repeats, m.Coef), Product: late}.Scale(x, t))
	}
	return total
}

// greatest returns the greatest magnitude of a value along the sum.
func (r *ranked) greatest(x *ir.Expr) *ir.Expr {
	if !r.varies(x) {
		return abs(x)
	}
	return r.want(ir.OpMax, abs(x))
}

// want returns the placeholder for a fold of a value from zero, along those loops of the sum that it uses.
func (r *ranked) want(by ir.Op, x *ir.Expr) *ir.Expr {
	step := ir.Apply(by, ir.Acc(x.Type, 0), x)
	i := slices.IndexFunc(r.wanted, func(e *ir.Expr) bool { return e.Key() == step.Key() })
	if i < 0 {
		i, r.wanted = len(r.wanted), append(r.wanted, step)
	}
	return ir.Param(x.Type, i)
}

// resolve adds a stage for the wanted folds of each domain, and returns e with their results.
func (r *ranked) resolve(e *ir.Expr) *ir.Expr {
	results := make([]*ir.Expr, len(r.wanted))
	for first, step := range r.wanted {
		if results[first] != nil {
			continue
		}
		var places []int
		var ops []ir.Op
		var values []*ir.Expr
		for i, other := range r.wanted {
			if other.Loops() == step.Loops() {
				places, ops, values = append(places, i), append(ops, other.Op), append(values, other.Args[1])
			}
		}
		for i, result := range r.foldAll(ops, values) {
			results[places[i]] = result
		}
	}
	return rules.Bind(e, results...)
}

// foldAll folds some values of the same loops side by side. A long fold goes piece by piece.
func (r *ranked) foldAll(ops []ir.Op, values []*ir.Expr) []*ir.Expr {
	loops := values[0].Loops()
	dims, over := form.List(loops&r.Parallel()), form.List(loops&^r.Parallel())
	round := func(dims, over []int, values []*ir.Expr) []*ir.Expr {
		steps, starts := make([]*ir.Expr, len(values)), make([]*ir.Expr, len(values))
		for i, x := range values {
			steps[i], starts[i] = ir.Apply(ops[i], ir.Acc(x.Type, i), x), ir.Const(x.Type, 0)
		}
		return r.Folds(r.fresh()+"s", dims, over, steps, starts)
	}
	terms := r.Points(loops &^ r.Parallel())
	if terms < longSum || loops == r.Stage.AllLoops() || !r.Type().IsFloat() || r.Room() < 2 {
		r.depth = max(r.depth, terms)
		return round(dims, over, values)
	}
	cut := over[0]
	extent, inner := r.Extent(cut), terms/float64(r.Extent(cut))
	length := min(int(math.Exp2(max(math.Ceil(math.Log2(math.Sqrt(terms)/inner)), 0))), extent)
	pieces := (extent + length - 1) / length
	piece, within := r.Loop(pieces), r.Loop(length)
	place := ir.Var(piece).Times(length).Add(ir.Var(within))
	for i, x := range values {
		values[i] = form.OrZero([]ir.Affine{ir.Fixed(extent - 1).Sub(place)}, form.Values{cut: place}.In(x))
	}
	r.depth = max(r.depth, float64(length)*inner+float64(pieces))
	return round(dims, []int{piece}, round(append([]int{piece}, dims...), append([]int{within}, over[1:]...), values))
}

func (r *ranked) fresh() string { return fmt.Sprint(len(r.Stages())) }
