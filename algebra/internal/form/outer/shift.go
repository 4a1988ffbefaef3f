package outer

import (
	"maps"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// These bound the search for a shift that cancels.
const (
	mostMaps = 4 // between a fold and the map where it does
	mostLaws = 4 // applied inside one another
)

// Unshift returns the form of a map that uses a sum of exponentials less their greatest exponent m,
// and m itself, with the declarations that allow it, or nil. The laws must show that its value is the
// same for every m. It then takes the m at which the pivots' scale is 1, and the maximum is never computed.
func Unshift(root *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	g := root.Graph
	if !root.Stage.Outputs[0].Tensor.Type.IsFloat() || !isAfterOuterFolds(g, root.Stage) {
		return nil, nil
	}
	inlined := 0
	value, between := root.Inline(root.Stage.Outputs[0].Value, func(s *ir.Stage) bool {
		inlined++
		return inlined <= 4*mostMaps && len(outerFoldsBefore(g, s, mostMaps)) > 0
	})
	var folds []*ir.Expr
	ir.Walk(func(e *ir.Expr) {
		if s := g.Producer(e.Tensor); e.Op == ir.OpRead && s != nil && isOuterFold(g, s) {
			folds = append(folds, e)
		}
	}, value)
	if len(folds) != 2 {
		return nil, nil
	}
	for i, total := range folds {
		if other, citations := unshift(root, value, total, folds[1-i]); other != nil {
			through := map[*ir.Stage]bool{}
			for _, s := range slices.Concat(between, other.Through) {
				through[s] = true
			}
			other.Through = g.InOrder(through)
			return other, citations
		}
	}
	return nil, nil
}

// isOuterFold reports whether a stage folds what couples indices.
func isOuterFold(g *form.Graph, s *ir.Stage) bool {
	return s.Reductions() != 0 && len(s.Outputs) == 1 && g.IsOuter(s)
}

func isAfterOuterFolds(g *form.Graph, s *ir.Stage) bool {
	return len(outerFoldsBefore(g, s, mostMaps)) == 2
}

// outerFoldsBefore returns such folds that have as many results as a map, and lead to it through a few others.
func outerFoldsBefore(g *form.Graph, s *ir.Stage, depth int) (folds []*ir.Stage) {
	for _, t := range s.Inputs() {
		p := g.Producer(t)
		switch {
		case p == nil || len(t.Shape) != len(s.Loops):
		case isOuterFold(g, p):
			folds = append(folds, p)
		case depth > 0 && p.Reductions() == 0:
			folds = append(folds, outerFoldsBefore(g, p, depth-1)...)
		}
	}
	set := map[*ir.Stage]bool{}
	for _, p := range folds {
		set[p] = true
	}
	return g.InOrder(set)
}

// whereFinite returns e without the choices that replace an extreme where it is infinite.
// The guard fails there, since an infinite extreme needs an infinite pivot or a sum of zeros.
func whereFinite(e *ir.Expr, extreme *ir.Tensor) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpSelect {
			return e
		}
		test, x := e.Args[0], e.Args[2]
		if test.Op == ir.OpNot {
			test, x = test.Args[0], e.Args[1]
		}
		if x.Op == ir.OpRead && x.Tensor == extreme && needsInfinity(test, x) {
			return x
		}
		return e
	})
}

// needsInfinity reports whether a test holds only where x is infinite.
func needsInfinity(test, x *ir.Expr) bool {
	if test.Op == ir.OpOr {
		return needsInfinity(test.Args[0], x) && needsInfinity(test.Args[1], x)
	}
	isInfinite := func(e *ir.Expr) bool { return e.Op == ir.OpConst && math.IsInf(e.Type.Float(e.Bits), 0) }
	isX := func(e *ir.Expr) bool { return e.Key() == x.Key() || e.Key() == abs(x).Key() }
	return test.Op == ir.OpEq && slices.ContainsFunc(test.Args, isInfinite) && slices.ContainsFunc(test.Args, isX)
}

// unshift is [Unshift] for a value in which it is known which read is the sum and which the shift.
func unshift(root *form.Fold, value, total, shift *ir.Expr) (*properties.BoundedEquiv, rules.Citations) {
	g, book := root.Graph, root.Book
	stage, extreme := g.Producer(total.Tensor), g.Producer(shift.Tensor)
	f := &form.Fold{Combiner: fold.CombinerOf(book, stage, 0), Stage: stage, Book: book, Graph: g}
	if f.Combiner == nil || !root.HasTerms() || !f.HasStaticReductions() || stage.Outputs[0].Init == nil || !rules.IsConstant(stage.Outputs[0].Init, 0) {
		return nil, nil
	}
	s := sumOf(f, func(s *ir.Stage) bool {
		return g.IsOuter(s) || slices.Contains(outerFoldsBefore(g, s, mostMaps), extreme)
	})
	if s == nil {
		return nil, nil
	}
	s.term, value = whereFinite(s.term, shift.Tensor), whereFinite(value, shift.Tensor)
	p := s.pivot("unshifted")
	if p == nil || len(p.scales) != 1 {
		return nil, nil
	}
	top, through := p.greatestExponent(extreme)
	if top == nil {
		return nil, nil
	}
	vars := make([]ir.Affine, ir.MaxLoops)
	copy(vars, fold.LoopsAt(stage, stage.Outputs[0], total.Index))
	sum := ir.Read(&ir.Tensor{Name: total.Tensor.Name + ":rest", Type: total.Type})
	with := func(sum, m *ir.Expr) *ir.Expr {
		return rules.Replace(value, map[ir.Key]*ir.Expr{total.Key(): sum, shift.Key(): m}, nil)
	}
	reads := func(e *ir.Expr) bool { return e.Tensor == shift.Tensor }
	scale, rest := p.scales[0].Subst(vars), p.rest.Subst(vars)
	next := with(rest, rules.Replace(top, p.pivots, nil).Subst(vars))
	poly := (&canceller{book, book.Ranges(nil).Fork(&p.used), reads}).expand(with(ir.Apply(ir.OpMul, sum, scale), shift), mostLaws)
	failsWithGuard := slices.ContainsFunc(book.Contagious(with(sum, shift)), func(e *ir.Expr) bool { return e.Key() == sum.Key() })
	if rules.Contains(poly.Expr(value.Type), reads) || rules.Contains(next, reads) || !failsWithGuard {
		return nil, nil
	}
	out := root.Stage.Outputs[0]
	out.Value = next
	stages := append(p.Stages(), &ir.Stage{Loops: root.Stage.Loops, Outputs: []ir.Output{out}, Sources: root.Stage.Sources})
	if work(stages...)*leastGain > s.workAsWritten() {
		return nil, nil
	}
	// The map's own operands are larger by up to the range of exponents, which counts as an error of the sum.
	roundings := p.roundings + exponentRange(total.Type)*(operations(value)+accuracy.Roundings(value))
	s.grounds.Add(p.used...)
	return &properties.BoundedEquiv{
		Stages: stages, Through: slices.Concat(s.through, through, []*ir.Stage{stage, extreme}),
		Finite: []*ir.Tensor{out.Tensor}, Drift: roundings * s.roundoff(),
	}, s.grounds
}

// greatestExponent returns the term of a fold, in the sum's loops, and the maps that it is written
// through, if the sum's exponent is that term less the fold's result, and so is 0 at most. Otherwise it returns nil.
func (p *pivoted) greatestExponent(extreme *ir.Stage) (*ir.Expr, []*ir.Stage) {
	var exponent, shift *ir.Expr
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpRead && extreme.Defines(e.Tensor) {
			shift = e
		} else if e.Op == p.scales[0].Op && rules.Replace(e, maps.Clone(p.pivots), nil).Key() == p.scales[0].Key() {
			exponent = e.Args[0]
		}
	}, p.term)
	term, direction := fold.Extreme(p.Book, extreme, 0)
	own, theirs, init := form.List(p.Stage.Reductions()), form.List(extreme.Reductions()), extreme.Outputs[0].Init
	if shift == nil || exponent == nil || direction == 0 || len(own) != len(theirs) || init == nil || !isFarthest(init, -direction) {
		return nil, nil
	}
	vars := fold.LoopsAt(extreme, extreme.Outputs[0], shift.Index)
	for i, id := range theirs {
		if vars[id] = ir.Var(own[i]); !extreme.Loops[id].Hi.Equal(p.Stage.Loops[own[i]].Hi) {
			return nil, nil
		}
	}
	term, through := p.Inline(term.Subst(vars), p.Graph.IsOuter)
	poly := linear(exponent)
	slope := poly.Coefficient(ring.Product{{Base: shift, Exp: 1}})
	if slope == nil || slope.Sign() != -direction || !poly.Equal(ring.Atom(shift).Sub(linear(term)).Mul(ring.Constant(slope))) {
		return nil, nil
	}
	return term, through
}

// isFarthest reports whether e is a constant that no finite number lies beyond, in a direction.
func isFarthest(e *ir.Expr, direction int) bool {
	beyond := e.Type.Float(e.Bits + 1)
	return e.Op == ir.OpConst && e.Type.Float(e.Bits)*float64(direction) > 0 && (math.IsInf(beyond, 0) || math.IsNaN(beyond))
}
