// Package outer sums a term that couples two indices only through a function of them, as
// cos(a[i] - b[j]) does, without evaluating that function at every pair.
//
// The laws in force rewrite the term as a few products u(a[i])·v(b[j]). What does not vary
// along the sum then leaves it, and the rest is a plain sum of products. There are two kinds:
//
//   - A function that turns sums into products, as exp does, gives one product. Each operand
//     is measured from its extreme, so that no factor overflows (exponent.go).
//   - Anything else gives several products, which may cancel. The guard bounds that (ranks.go).
//
// A sum of exponentials is often shifted by the maximum of its exponents, which costs as much
// as the sum. Where the shift cancels afterwards, any other will do, and [Unshift] drops it.
package outer

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// leastGain is by how much the operations must shrink, to pay for the tensors that hold the factors.
const leastGain = 2

// A sum is a fold by addition, with the maps that couple its indices written into its term.
type sum struct {
	*form.Fold
	term    *ir.Expr
	through []*ir.Stage
	grounds rules.Citations
}

// sumOf returns a fold as such a sum, or nil. It sees through the maps that are wanted.
func sumOf(f *form.Fold, wanted func(*ir.Stage) bool) *sum {
	if f.Op != ir.OpAdd || f.Type() == ir.F16 || f.Type() == ir.BF16 {
		return nil
	}
	s := &sum{Fold: f}
	s.term, s.through = f.Inline(f.Term, wanted)
	if !rules.Contains(s.term, func(e *ir.Expr) bool { return e.Op != ir.OpMul && s.varies(e) && couples(e) }) {
		return nil
	}
	grounds, isRing := f.Book.Ring(f.Type())
	if s.grounds = grounds; !isRing {
		return nil
	}
	s.grounds.Add(f.Grounds()...)
	return s
}

// varies reports whether e changes along the sum.
func (s *sum) varies(e *ir.Expr) bool { return e.Loops()&s.Stage.Reductions() != 0 }

// couples reports whether e varies with more loops than any one of its reads.
func couples(e *ir.Expr) bool {
	return e.Loops() != 0 && !rules.Contains(e, func(part *ir.Expr) bool { return ir.LoopsOf(part.Index...) == e.Loops() })
}

// Couples reports whether a fold is a sum of the kind that this package takes apart, if it can.
func Couples(f *form.Fold) bool { return f.Combiner != nil && sumOf(f, f.Graph.IsOuter) != nil }

// Separate returns the cheapest form of a sum whose term separates, with the declarations that allow it, or nil.
func Separate(f *form.Fold) (best *properties.BoundedEquiv, citations rules.Citations) {
	if !f.HasStaticReductions() { // the guards and the bounds count the terms
		return nil, nil
	}
	s := sumOf(f, f.Graph.IsOuter)
	if s == nil {
		return nil, nil
	}
	least := s.workAsWritten() / leastGain
	consider := func(other *properties.BoundedEquiv, used rules.Citations) {
		if other == nil {
			return
		}
		if cost := work(other.Stages...); cost <= least {
			best, citations, least = other, slices.Clone(s.grounds), cost
			citations.Add(used...)
		}
	}
	consider(s.byExponents())
	for _, sides := range s.sides() {
		consider(s.byRanks(sides))
	}
	return best, citations
}

// finish returns the form that adds a value to the fold's initial one.
func (s *sum) finish(b *form.Builder, value *ir.Expr, drift float64) *properties.BoundedEquiv {
	stages := b.Finish(nil, ir.Apply(ir.OpAdd, ir.Acc(s.Type(), 0), value))
	if !s.Type().IsFloat() {
		return &properties.BoundedEquiv{Stages: stages, Through: s.through, Fidelity: properties.KeepsExactness}
	}
	return &properties.BoundedEquiv{
		Stages: stages, Through: s.through, Finite: []*ir.Tensor{s.Stage.Outputs[0].Tensor},
		Drift: drift, Fidelity: properties.KeepsSigns,
	}
}

func (s *sum) workAsWritten() float64 {
	whole := *s.Stage
	whole.Outputs = []ir.Output{{Value: ir.Apply(ir.OpAdd, ir.Acc(s.Type(), 0), s.term)}}
	return work(&whole)
}

// work counts the issue slots of some stages, for each value only over the loops that it varies with.
func work(stages ...*ir.Stage) (slots float64) {
	for _, s := range stages {
		domain := form.Fold{Stage: s}
		ir.Walk(func(e *ir.Expr) {
			switch {
			case e.UsesAcc() && len(e.Args) > 0:
				slots += domain.Points(s.AllLoops())
			case len(e.Args) > 0:
				slots += e.Op.Slots(e.Type) * domain.Points(e.Loops())
			}
		}, s.Exprs()...)
	}
	return slots
}

// roundoff returns that of the narrowest float that the term computes with across indices.
func (s *sum) roundoff() float64 {
	u := s.Type().Roundoff()
	ir.Walk(func(e *ir.Expr) {
		if e.Type.IsFloat() && couples(e) {
			u = max(u, e.Type.Roundoff())
		}
	}, s.term)
	return u
}

// largestArgument bounds what a law may take apart. The source rounds a larger argument
// of a function so coarsely that half the digits of its terms would be other ones.
// In f32 it is the SmallAngle of package elementary.
func largestArgument(t ir.DType) *ir.Expr { return ir.Number(t, 1/math.Sqrt(t.Roundoff())) }

func abs(x *ir.Expr) *ir.Expr       { return ir.Apply(ir.OpAbs, x) }
func atMost(x, y *ir.Expr) *ir.Expr { return ir.Apply(ir.OpLe, x, y) }

// joined combines some values by an operator. Those that are nil are left out.
func joined(by ir.Op, values ...*ir.Expr) (all *ir.Expr) {
	for _, v := range values {
		if all == nil {
			all = v
		} else if v != nil {
			all = ir.Apply(by, all, v)
		}
	}
	return all
}
