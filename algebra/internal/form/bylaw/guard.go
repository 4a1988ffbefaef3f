package bylaw

// The result is used only where all of this holds. Elsewhere it is NaN, and its tile runs as written.
//
//   - Its error bound is a small share of its own magnitude. That of the source's terms together is no less.
//     So nothing has cancelled that matters, a sum of zeros is zero, and a sum of terms of one sign has it.
//   - Every element of every variable is finite, and so is each value of a partial function on the left
//     side (domain.go). The law says nothing otherwise, and the right side need not meet the NaN that the source does.
//   - The law's conditions hold, and a size that is known only at run time is at least 1.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties"
)

// form returns the stages that stand for the source.
func (w *writer) form() *properties.BoundedEquiv {
	out := w.Stage.Outputs[0].Tensor
	other := &properties.BoundedEquiv{Fidelity: properties.KeepsExactness}
	w.refuseWrapping()
	tests := w.conditions()
	x := w.rightSide()
	if w.rounds {
		w.refuseJumps()
		tests = append(tests, w.finiteness()...)
	}
	if x.err != nil || w.rounds && out.Type.IsFloat() {
		tests = append(tests, w.accuracy(x, other, w.Graph.Demand(w.Book, out))...)
	}
	result := ir.Cast(ir.OpConvert, out.Type, x.v)
	switch {
	case len(tests) > 0 && !out.Type.IsFloat():
		w.refuse("it needs a guard, which only a float result can have")
	case len(tests) > 0:
		for _, test := range tests {
			result = form.Unless(test, result)
		}
		other.Finite = []*ir.Tensor{out}
	}
	if w.refusal != "" {
		return nil
	} else if w.Combiner != nil {
		result = ir.Apply(w.Op, ir.Acc(out.Type, 0), result)
	}
	other.Stages = w.b.Finish(nil, result)
	return other
}

// rightSide returns the right side, scaled and folded further as the source has the left.
func (w *writer) rightSide() number {
	x := w.value(w.law.Right)
	for _, p := range w.divisors {
		x = w.apply(ir.OpDiv, x, w.value(p))
	}
	if len(w.scales) > 0 {
		x = w.apply(ir.OpMul, x, w.product(w.scales))
	}
	if rest := w.whole.over &^ w.taken; rest != 0 && w.refusal == "" {
		x = w.combine("batch", w.Op, rest, x)
	}
	return x
}

// conditions returns those of the law that are left for run time.
func (w *writer) conditions() (tests []*ir.Expr) {
	for _, p := range w.law.When {
		switch c := w.Book.Simplify(w.value(p).v); {
		case c.Op != ir.OpConst:
			tests = append(tests, w.everywhere(c))
		case c.Bits == 0:
			w.refuse("a condition of the law does not hold")
		}
	}
	for _, size := range w.sizes {
		if !size.IsFixed() {
			tests = append(tests, condition{Affine: size.Plus(-1)}.holds())
		}
	}
	return tests
}

// everywhere returns whether a test holds at every value of the loops that do not index the result.
func (w *writer) everywhere(test *ir.Expr) *ir.Expr {
	if over := test.Loops() &^ w.Parallel(); over != 0 && w.refusal == "" {
		return w.combine("all", ir.OpAnd, over, number{v: test}).v
	}
	return test
}

// finiteness returns the tests that the source meets only finite numbers.
func (w *writer) finiteness() (tests []*ir.Expr) {
	var values []*ir.Expr
	for _, e := range w.partial {
		values = append(values, w.witnesses(e)...)
	}
	for i, v := range w.law.Vars {
		var index []ir.Affine
		for _, size := range v.Shape {
			index = append(index, ir.Var(w.loop(w.index(size), ir.LoopsOf(index...))))
		}
		values = append(values, elementOf(w.values[i], index)...)
	}
	for _, e := range values {
		if !e.Type.IsFloat() || w.refusal != "" {
			continue
		}
		size := abs(w.inRange(e))
		if size.Type.Bits() < ir.F32.Bits() {
			size = ir.Cast(ir.OpConvert, ir.F32, size)
		}
		infinity, bits := form.Bits(ir.Number(size.Type, math.Inf(1))), form.Bits(size)
		if over := e.Loops() &^ w.Parallel(); over != 0 {
			bits = w.combine("finite", ir.OpMax, over, number{v: bits}).v
		}
		tests = append(tests, ir.Apply(ir.OpLt, bits, w.Book.Simplify(infinity)))
	}
	return tests
}

// refuseJumps refuses a left side whose roundings decide something, since the real numbers would decide otherwise.
func (w *writer) refuseJumps() {
	w.law.Walk(func(p *ir.Expr) {
		jumps := p.Op.Info().Jumps != nil || p.Op.IsComparison() || p.Op.IsCast() && !p.Type.IsFloat()
		if jumps && w.has(p, func(p *ir.Expr) bool { return p.Op.Info().Rounds || elementary.Ulps(p.Op, ir.F64) > 0 }) {
			w.refuse("its left side applies " + p.Op.String() + " to what it has rounded, which has no bound")
		}
	}, w.law.Left)
}

// has reports whether some float in a part of the law is made by an operation of some kind.
func (w *writer) has(p *ir.Expr, kind func(*ir.Expr) bool) (found bool) {
	w.law.Walk(func(p *ir.Expr) {
		if f := w.law.Folds[p.Tensor]; f != nil {
			p = ir.Apply(f.Op, p, p)
		}
		found = found || p.Type.IsFloat() && len(p.Args) > 0 && kind(p)
	}, p)
	return found
}

// The error that a guard lets through, as a share of the result. An F64 has 29 bits more than an F32, so
// for narrower results that can be small, and still allow for much cancellation. An F64 result keeps half its digits.
const narrowTolerance, wideTolerance = 0x1p-16, 0x1p-26

// safety covers the roundings of the bound itself, and the second order of those that it counts.
const safety = 1 + 1.0/16

// accuracy returns the test that a result is near enough, and sets what the form then promises.
func (w *writer) accuracy(x number, other *properties.BoundedEquiv, demand properties.Fidelity) []*ir.Expr {
	t := w.Stage.Outputs[0].Tensor.Type
	own := w.roundingsAsWritten() * t.Roundoff()
	tolerance, negligible := min((own+w.Budget)/2, wideTolerance), 0.0
	if other.Fidelity = properties.KeepsSigns; t != ir.F64 {
		tolerance, negligible = min((own+w.Budget)/2, narrowTolerance), form.SmallestNormal(ir.F32)*ir.F32.Roundoff()/4
		// Within a quarter of a rounding, a result that the type can hold is met exactly.
		if demand == properties.KeepsExactness && !w.isFractional() {
			tolerance, other.Fidelity = t.Roundoff()/4, demand
		}
	}
	const lastRoundings = 2 // to the result's type, and onto the initial value
	if other.Drift = max(tolerance+lastRoundings*t.Roundoff()-own, 0); x.err == nil {
		return nil
	}
	return []*ir.Expr{ir.Apply(ir.OpLe, x.err, sum(form.Times(abs(x.v), tolerance/safety), wide(negligible)))}
}

// roundingsAsWritten returns how many the source's own bound allows for, at least.
func (w *writer) roundingsAsWritten() (count float64) {
	n := w.whole
	if n.op != ir.OpAdd || len(n.conditions) > 0 || n.multiplies {
		return 1
	}
	for _, group := range n.groups {
		points := 1.0
		for id := range group.All {
			if size := w.ends[id].Hi; size.IsFixed() {
				points *= float64(size.Const)
			}
		}
		count += points
	}
	return count
}

// isFractional reports whether the source may round a term to a short number that it is not.
func (w *writer) isFractional() bool {
	fractional := func(e *ir.Expr) bool {
		return e.Type.IsFloat() && (e.Op == ir.OpDiv || e.Op == ir.OpSqrt || elementary.Ulps(e.Op, ir.F64) > 0 && e.Op.IsComposite() && wholePower(e) == 0)
	}
	factors := slices.Concat(slices.Concat(w.values...), w.scales)
	return w.has(w.law.Left, fractional) || slices.ContainsFunc(factors, func(e *ir.Expr) bool { return rules.Contains(e, fractional) })
}
