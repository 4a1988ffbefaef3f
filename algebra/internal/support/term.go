package support

// What the forms share: a term with its conditions in view, and the guard for the terms that are left out.

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties"
)

// A restriction is a condition without which the term of a fold is its identity, or else NaN.
type restriction struct {
	*form.Fold
	term      *ir.Expr // the fold's, through some maps
	through   []*ir.Stage
	condition *ir.Expr // a part of the term
	holds     bool     // its value where the term counts
}

// restrictions returns those of a fold, each condition before its parts.
func restrictions(f *form.Fold) (all []restriction) {
	if !f.HasTerms() {
		return nil
	}
	term, through := f.Inline(f.Term, func(s *ir.Stage) bool {
		// A product that others read must not become part of an FMA.
		return usesIndices(f.Graph, s, deepestCondition) && (s.Outputs[0].Value.Op != ir.OpMul || len(f.Graph.Readers(s.Outputs[0].Tensor)) == 1)
	})
	for _, e := range slices.Backward(unguarded([]*ir.Expr{term})) {
		if e.Type != ir.I1 || len(all) == mostSuspects || !rules.Contains(e, isIndexed) {
			continue
		}
		for _, holds := range []bool{true, false} {
			if r := (restriction{f, term, through, e, holds}); isNothing(f, r.where(!holds)) {
				all = append(all, r)
			}
		}
	}
	return all
}

// deepestCondition is how many maps may lie between a fold and the indices that restrict it.
const deepestCondition = 5

func isIndexed(e *ir.Expr) bool { return e.Op == ir.OpIndex }

func usesIndices(g *form.Graph, s *ir.Stage, depth int) bool {
	return s != nil && depth > 0 && s.IsMap() && (rules.Contains(s.Outputs[0].Value, isIndexed) ||
		slices.ContainsFunc(s.Inputs(), func(t *ir.Tensor) bool { return usesIndices(g, g.Producer(t), depth-1) }))
}

// where returns the term, given the value of the condition.
func (r restriction) where(value bool) *ir.Expr {
	known := ir.Const(ir.I1, 0)
	if value {
		known = ir.Const(ir.I1, 1)
	}
	return rules.Replace(r.term, map[ir.Key]*ir.Expr{r.condition.Key(): known}, settle)
}

// settle works out an operation whose constant operands decide it.
func settle(e *ir.Expr) *ir.Expr {
	var bits []uint64
	for _, arg := range e.Args {
		switch {
		case arg.Op != ir.OpConst:
		case e.Op == ir.OpSelect && arg == e.Args[0]:
			return e.Args[2-arg.Bits]
		case !e.Type.IsFloat() && (e.Op == ir.OpAnd || e.Op == ir.OpMul) && arg.Bits == 0:
			return arg
		default:
			bits = append(bits, arg.Bits)
		}
	}
	if len(bits) < len(e.Args) || !e.Op.IsPrimitive() || !e.Type.IsFloat() && e.Op.Info().Divisors != nil {
		return e
	}
	return ir.Const(e.Type, interp.Apply(e.Op, e.Type, e.Args[0].Type, bits...))
}

// isNothing reports whether a term is the fold's identity wherever it is not NaN.
func isNothing(f *form.Fold, term *ir.Expr) bool {
	identity := f.Type().Float(f.Identity.Bits)
	return rules.IsConstant(term, identity) || identity == 0 && vanishes(term, deepestCondition)
}

// vanishes reports whether a value has a factor of zero, within some depth.
func vanishes(e *ir.Expr, depth int) bool {
	switch {
	case e.Op == ir.OpConst || !e.Type.IsFloat() || depth == 0:
		return rules.IsConstant(e, 0)
	case e.Op == ir.OpMul:
		return vanishes(e.Args[0], depth-1) || vanishes(e.Args[1], depth-1)
	}
	return (e.Op == ir.OpDiv || e.Op == ir.OpNeg || e.Op == ir.OpConvert) && vanishes(e.Args[0], depth-1)
}

// start returns what a form's own fold starts from. If the terms that it leaves out may be NaN, as 0 * inf
// is, that is their fold: a guard, which makes the result NaN, so that it is computed again as written.
func start(f *form.Fold, b *form.Builder, leftOut *ir.Expr) (*ir.Expr, *properties.BoundedEquiv) {
	equiv := &properties.BoundedEquiv{Fidelity: properties.KeepsExactness}
	if leftOut.Op == ir.OpConst || !f.Type().IsFloat() {
		return f.Identity, equiv
	}
	step := ir.Apply(f.Op, ir.Acc(f.Type(), 0), leftOut)
	verdict := b.Fold(".guard", form.List(leftOut.Loops()&f.Parallel()), form.List(leftOut.Loops()&^f.Parallel()), step, f.Identity)
	equiv.Guard, equiv.Finite = b.Stages()[len(b.Stages())-1:], []*ir.Tensor{f.Stage.Outputs[0].Tensor}
	return verdict, equiv
}

// finish completes the form that folds another term over some loops.
func (r restriction) finish(b *form.Builder, over []int, term *ir.Expr) (*properties.BoundedEquiv, rules.Citations) {
	verdict, equiv := start(r.Fold, b, r.where(!r.holds))
	acc := ir.Acc(r.Type(), 0)
	if equiv.Finite != nil {
		dims := form.List(r.Parallel())
		over, term = nil, b.Fold("", dims, over, ir.Apply(r.Op, acc, term), b.Initial(dims, verdict))
	}
	equiv.Stages, equiv.Through = b.Finish(over, ir.Apply(r.Op, acc, term)), r.through
	return equiv, r.Grounds()
}
