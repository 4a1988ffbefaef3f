package support

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// A suspect is a value that might be a mask, wherever the steps compute it.
type suspect struct {
	example *ir.Expr
	places  map[place]bool
	values  []span // to suppose of it
	affine  bool
}

// A place is an expression in the loops of a step.
type place struct {
	step int
	key  ir.Key
}

// Elements of an additive mask are beyond one of these: the powers of two just short of 1e9 and 1e4, which
// models use where they do not use an infinity or the lowest number. The nearer allows only small operands.
var farAway = []float64{1 << 29, 1 << 13}

var truth, falsity = span{-1, -1}, span{0, 0}

// suspects returns the conditions and the reads that could be masks, each before its parts.
func (b *block) suspects() (all []*suspect) {
	byShape := map[ir.Key]*suspect{}
	b.hasFold = slices.ContainsFunc(b.steps, func(s Step) bool { return !s.Carries && s.Stage.Reductions() != 0 })
	b.hasExtreme = b.hasFold && b.meetsExtreme()
	for i, step := range b.steps {
		for _, e := range slices.Backward(unguarded(b.values[i])) {
			if e.Op == ir.OpGuard {
				e = conditionOf(e)
			}
			if e.Type != ir.I1 && e.Op != ir.OpRead || e.Loops()&step.Along == 0 && !b.mayHideAll(i, e) || !b.isReady(e) {
				continue
			}
			shape := shapeOf(e)
			if values := b.valuesOf(i, e); byShape[shape] == nil && values != nil && len(all) < mostSuspects {
				region, _ := regionOf(e, step.Stage.Bounds)
				byShape[shape] = &suspect{e, map[place]bool{}, values, region != nil}
				all = append(all, byShape[shape])
			}
			if s := byShape[shape]; s != nil {
				s.places[place{i, e.Key()}] = true
			}
		}
	}
	return all
}

// mayHideAll reports whether a value that all blocks share is worth suspecting: data that a map applies to a fold's results.
func (b *block) mayHideAll(step int, e *ir.Expr) bool {
	return b.hasFold && b.steps[step].Along != 0 && (e.Type == ir.I1 || b.combiners[step] == nil) && e.Loops() != 0 && readsData(e)
}

// valuesOf returns what is worth supposing of a value. To look through numbers
// pays only where a map applies them, and the block has a fold of its own to save.
func (b *block) valuesOf(step int, e *ir.Expr) (values []span) {
	switch {
	case e.Type == ir.I1 && (b.hasFold || !rules.Contains(e, func(e *ir.Expr) bool { return e.Tensor != nil && e.Type.IsFloat() })):
		return []span{falsity, truth}
	case e.Type == ir.I1 || !b.hasFold || b.combiners[step] != nil || b.isExtreme(e):
		return nil
	case e.Loops()&b.steps[step].Along != 0 || !e.Type.IsFloat():
		values = []span{{0, 0}, {1, 1}}
	}
	for _, far := range farAway {
		far = e.Type.Float(e.Type.FromFloat(far))
		if e.Type.IsFloat() && b.hasExtreme {
			values = append(values, span{math.Inf(-1), -far}, span{far, math.Inf(1)})
		}
	}
	return values
}

// meetsExtreme reports whether the block carries a maximum or a minimum, or reads one.
func (b *block) meetsExtreme() bool {
	for i, s := range b.steps {
		if s.Carries && slices.ContainsFunc(b.combiners[i], func(c *fold.Combiner) bool { return direction(c.Op) != 0 }) ||
			slices.ContainsFunc(b.values[i], func(e *ir.Expr) bool { return rules.Contains(e, b.isExtreme) }) {
			return true
		}
	}
	return false
}

func (b *block) isExtreme(e *ir.Expr) bool {
	if e.Op != ir.OpRead {
		return false
	}
	s := b.producer(e.Tensor)
	return s != nil && s.Reductions() != 0 && slices.ContainsFunc(s.Outputs, func(out ir.Output) bool {
		return out.Tensor == e.Tensor && out.Value != nil && direction(out.Value.Op) != 0
	})
}

// addsNothingTo reports whether the suspect is a part of a mask, and no cheaper to test.
func (s *suspect) addsNothingTo(mask *suspect) bool {
	return (mask.affine || !s.affine) && rules.Contains(mask.example, func(e *ir.Expr) bool { return e.Key() == s.example.Key() })
}

// unguarded returns the parts of some values that are computed at every point, operands first.
func unguarded(roots []*ir.Expr) (parts []*ir.Expr) {
	seen := map[ir.Key]bool{}
	var visit func(*ir.Expr)
	visit = func(e *ir.Expr) {
		if seen[e.Key()] {
			return
		}
		if seen[e.Key()] = true; e.Op != ir.OpGuard {
			for _, arg := range e.Args {
				visit(arg)
			}
		}
		parts = append(parts, e)
	}
	for _, e := range roots {
		visit(e)
	}
	return parts
}

// conditionOf returns whether a guard takes its inside.
func conditionOf(guard *ir.Expr) *ir.Expr {
	return ir.Guard(guard.Index, ir.Const(ir.I1, 1), ir.Const(ir.I1, 0))
}

// shapeOf returns a key that does not depend on how the loops are numbered.
func shapeOf(e *ir.Expr) ir.Key {
	vars, seen := make([]ir.Affine, ir.MaxLoops), ir.LoopSet(0)
	ir.Walk(func(e *ir.Expr) {
		for _, index := range e.Index {
			index.EachVar(func(id int) {
				if !seen.Has(id) {
					vars[id], seen = ir.Var(seen.Len()), seen|1<<id
				}
			})
		}
	}, e)
	return e.Subst(vars).Key()
}
