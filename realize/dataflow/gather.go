package dataflow

// Inlining a map into a gather. The map's reads become gathers at the computed
// place. Their range checks stand in for that of the gather that is gone.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Gathers reports whether the node reads an output of another at computed places.
func (n *Node) Gathers(from *Node) bool { return gathersFrom(n.Stage, from.Stage) }

func gathersFrom(reader, source *ir.Stage) (found bool) {
	ir.Walk(func(e *ir.Expr) { found = found || e.Op == ir.OpGather && source.Defines(e.Tensor) }, reader.Exprs()...)
	return found
}

// canGather reports whether n is a map that the stages which gather from it could compute for themselves.
func canGather(g *Graph, n *Node) bool {
	special := func(r *Node) bool { return r.Gathers(n) && (r.Role != Ordinary || !r.Stage.IsRegular()) }
	if !isReconstructable(g, n) || slices.ContainsFunc(g.Readers(n), special) {
		return false
	}
	return !slices.ContainsFunc(n.Stage.Outputs, func(out ir.Output) bool { return !checksItself(valueOf(n.Stage, out.Tensor), out.Tensor.Shape) })
}

// valueOf returns the value of a map's output, in that tensor's own coordinates.
func valueOf(s *ir.Stage, t *ir.Tensor) *ir.Expr { return s.At(t, ir.Vars(len(t.Shape))) }

// computedIn returns the dimensions of a tensor at which a stage's gathers are not affine and in range.
func computedIn(s *ir.Stage, t *ir.Tensor) (dims ir.LoopSet) {
	ir.Walk(func(e *ir.Expr) {
		for d, arg := range e.Args {
			if e.Tensor == t && (arg.Op != ir.OpIndex || !isWithin(arg.Index[0], t.Shape[d], s.Bounds)) {
				dims |= 1 << d
			}
		}
	}, s.Exprs()...)
	return dims
}

func isWithin(a, size ir.Affine, bounds ir.Bounds) bool {
	lo, hi, known := a.Range(bounds)
	return known && lo >= 0 && size.IsFixed() && hi < size.Const
}

// checksItself reports whether a value, gathered, would fail exactly outside a shape.
func checksItself(value *ir.Expr, shape []ir.Affine) bool {
	return checksAlong(value, shape, 1<<len(shape)-1)
}

// checksAlong is checksItself where only some coordinates are computed: the indices are
// linear in those, and each of them indexes some dimension of its own size.
func checksAlong(value *ir.Expr, shape []ir.Affine, computed ir.LoopSet) bool {
	var checked ir.LoopSet
	plain := true
	ir.Walk(func(e *ir.Expr) {
		plain = plain && e.Op != ir.OpGuard && e.Op != ir.OpGather && !Divides(e)
		for d, a := range e.Index {
			plain = plain && !slices.ContainsFunc(a.Terms, func(t ir.Term) bool { return t.Kind == ir.TermSymbol || t.Of != nil && ir.LoopsOf(*t.Of)&computed != 0 })
			if l, ok := a.AsVar(); ok && e.Op == ir.OpRead && e.Tensor.Shape[d].Equal(shape[l]) {
				checked |= 1 << l
			}
		}
	}, value)
	return plain && computed&^checked == 0
}

// gathered returns a value with computed integers in place of its variables.
// A read whose indices are then still affine, and in range within some bounds, stays a read.
func gathered(value *ir.Expr, at []*ir.Expr, bounds ir.Bounds) *ir.Expr {
	compute := func(a ir.Affine) *ir.Expr {
		if l, plain := a.AsVar(); plain {
			return at[l]
		}
		sum := ir.Const(ir.I64, uint64(a.Const))
		for _, t := range a.Terms {
			if t.Of == nil {
				sum = ir.Apply(ir.OpAdd, sum, ir.Apply(ir.OpMul, at[t.ID], ir.Const(ir.I64, uint64(t.Coef))))
				continue
			}
			part := ir.Affine{Terms: []ir.Term{t}}.Replace(func(_ ir.TermKind, l int) ir.Affine { return at[l].Index[0] })
			if len(a.Terms) == 1 {
				return ir.IndexValue(part.Plus(a.Const))
			}
			sum = ir.Apply(ir.OpAdd, sum, ir.IndexValue(part))
		}
		return sum
	}
	return value.Rewrite(func(e *ir.Expr) *ir.Expr {
		if ir.LoopsOf(e.Index...) == 0 {
			return e
		}
		if affine := affineIn(e, at, bounds); affine != nil {
			return e.WithIndex(affine)
		}
		var index []*ir.Expr
		for _, a := range e.Index {
			index = append(index, compute(a))
		}
		if e.Op == ir.OpIndex {
			return index[0]
		}
		return ir.Gather(e.Tensor, index...)
	})
}

// affineIn returns the indices of a read with some integers in place of its variables, or nil unless they are affine and in range.
func affineIn(e *ir.Expr, at []*ir.Expr, bounds ir.Bounds) []ir.Affine {
	vars := make([]ir.Affine, len(at))
	for l := range ir.LoopsOf(e.Index...).All {
		if e.Op != ir.OpRead || at[l].Op != ir.OpIndex {
			return nil
		}
		vars[l] = at[l].Index[0]
	}
	index := ir.SubstAll(e.Index, vars)
	for d, a := range index {
		if !isWithin(a, e.Tensor.Shape[d], bounds) {
			return nil
		}
	}
	return index
}
