package dataflow

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
)

// mostExpanded is how many expansions are remembered. A search leaves most of them behind as it moves on.
const mostExpanded = 1 << 14

// Primitives returns an expression as the code generator takes it. Nil stays nil.
func (d *derived) Primitives(e *ir.Expr) *ir.Expr {
	if len(d.expanded) > mostExpanded {
		clear(d.expanded)
	}
	return d.expand(e)
}

// expand remembers every subexpression, since a body shares most of its own with the one that it grew from.
func (d *derived) expand(e *ir.Expr) *ir.Expr {
	if e != nil && d.expanded[e] == nil {
		d.expanded[e] = elementary.ExpandRoot(compareByGuards(e.MapArgs(d.expand)))
	}
	return d.expanded[e]
}

// compareByGuards turns a comparison of indices into a guard, which needs no 64-bit lanes.
func compareByGuards(e *ir.Expr) *ir.Expr {
	if len(e.Args) != 2 || e.Args[0].Op != ir.OpIndex && e.Args[1].Op != ir.OpIndex {
		return e
	}
	x, xSmall := asIndex(e.Args[0])
	y, ySmall := asIndex(e.Args[1])
	holds := func(conds ...ir.Affine) *ir.Expr { return ir.Guard(conds, ir.Const(ir.I1, 1), ir.Const(ir.I1, 0)) }
	switch {
	case !xSmall || !ySmall:
		return e
	case e.Op == ir.OpAdd:
		return ir.IndexValue(x.Add(y))
	case e.Op == ir.OpSub:
		return ir.IndexValue(x.Sub(y))
	case e.Op == ir.OpLt:
		return holds(y.Sub(x).Plus(-1))
	case e.Op == ir.OpLe:
		return holds(y.Sub(x))
	case e.Op == ir.OpEq:
		return holds(y.Sub(x), x.Sub(y))
	}
	return e
}

// asIndex returns e as an index, if it is one or a constant too small to overflow one.
func asIndex(e *ir.Expr) (ir.Affine, bool) {
	if e.Op == ir.OpIndex {
		return e.Index[0], true
	}
	n := int(e.Bits)
	return ir.Fixed(n), e.Op == ir.OpConst && n == int(int32(n))
}
