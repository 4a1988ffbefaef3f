package dataflow

// What a value preserves makes its code shorter, and changes none of its bits.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
)

// Shorten returns a node's stage with the short expansion of each function whose operand is never positive.
func Shorten(g *Graph, n *Node, stage *ir.Stage) *ir.Stage {
	return replace(stage, func(e *ir.Expr) *ir.Expr {
		if e.Op.IsComposite() && isNotPositive(g, n, e.Args[0]) {
			return elementary.ExpandNotPositive(e)
		}
		return nil
	})
}

func isNotPositive(g *Graph, n *Node, e *ir.Expr) bool {
	positive := func(x *ir.Expr) bool { return x.Op == ir.OpConst && x.Type.Float(x.Bits) > 0 }
	switch {
	case !e.Type.IsFloat():
		return false
	case (e.Op == ir.OpMul || e.Op == ir.OpDiv) && positive(e.Args[1]):
		return isNotPositive(g, n, e.Args[0])
	case e.Op == ir.OpMul && positive(e.Args[0]):
		return isNotPositive(g, n, e.Args[1])
	}
	for side, arg := range e.Args {
		fold := g.producer[arg.Tensor]
		if e.Op != ir.OpSub || arg.Op != ir.OpRead || fold == nil || !fold.Stage.IsRegular() {
			continue
		}
		if fold.Stage.IsMap() { // an extreme may be clamped, as a pivot is
			clamp, args := fold.Stage.At(arg.Tensor, arg.Index), slices.Clone(e.Args)
			if clamp.Op != [...]ir.Op{ir.OpMin, ir.OpMax}[side] || clamp.Args[1].Op != ir.OpConst {
				continue
			}
			if args[side] = clamp.Args[0]; isNotPositive(g, n, e.WithArgs(args...)) {
				return true
			}
		}
		along, ok := g.Algebra.NeverPositive(e, n.Stage, fold.Stage)
		// A running extreme has seen the current block, and none after it.
		if ok && (fold.Role == Ordinary || fold.Role == Blockwise && n.Role == Blockwise && n.Rewrite == fold.Rewrite && slices.Equal(along, []int{n.Axis})) {
			return true
		}
	}
	return false
}

// Divides reports whether e is an integer op that fails if its second operand is zero.
func Divides(e *ir.Expr) bool { return !e.Type.IsFloat() && slices.Contains(e.Op.Info().Divisors, 1) }
