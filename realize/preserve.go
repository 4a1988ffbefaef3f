package realize

// What a value preserves makes its code shorter, and changes none of its bits.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties"
)

// shorten returns a node's stage with the short expansion of each function whose operand is never positive.
func (s *Schedule) shorten(n *Node, stage *ir.Stage) *ir.Stage {
	return replace(stage, func(e *ir.Expr) *ir.Expr {
		if e.Op.IsComposite() && s.isNotPositive(n, e.Args[0]) {
			return elementary.ExpandNotPositive(e)
		}
		return nil
	})
}

func (s *Schedule) isNotPositive(n *Node, e *ir.Expr) bool {
	positive := func(x *ir.Expr) bool { return x.Op == ir.OpConst && x.Type.Float(x.Bits) > 0 }
	switch {
	case !e.Type.IsFloat():
		return false
	case (e.Op == ir.OpMul || e.Op == ir.OpDiv) && positive(e.Args[1]):
		return s.isNotPositive(n, e.Args[0])
	case e.Op == ir.OpMul && positive(e.Args[0]):
		return s.isNotPositive(n, e.Args[1])
	}
	for side, arg := range e.Args {
		fold := s.producer[arg.Tensor]
		if e.Op != ir.OpSub || arg.Op != ir.OpRead || fold == nil || !fold.Stage.IsRegular() {
			continue
		}
		if fold.Stage.IsMap() { // an extreme may be clamped, as a pivot is
			clamp, args := fold.Stage.At(arg.Tensor, arg.Index), slices.Clone(e.Args)
			if clamp.Op != [...]ir.Op{ir.OpMin, ir.OpMax}[side] || clamp.Args[1].Op != ir.OpConst {
				continue
			}
			if args[side] = clamp.Args[0]; s.isNotPositive(n, e.WithArgs(args...)) {
				return true
			}
		}
		along, ok := s.space.algebra.NeverPositive(e, n.Stage, fold.Stage)
		// A running extreme has seen the current block, and none after it.
		if ok && (fold.role == ordinary || fold.role == blockwise && n.role == blockwise && n.rewrite == fold.rewrite && slices.Equal(along, []int{n.axis})) {
			return true
		}
	}
	return false
}

// rangesOf returns what a body preserves of its gathers' indices and its integer divisors.
func (d *derived) rangesOf(b *Body) map[ir.Key]properties.Interval {
	ranges := map[ir.Key]properties.Interval{}
	bounds := func(l int) (lo, hi int, ok bool) {
		return 0, b.Extents[l] - 1, b.Extents[l] > 0 && b.sizes[l].IsFixed()
	}
	ir.Walk(func(e *ir.Expr) {
		checked := e.Args
		if slices.Contains(divisions, e.Op) && !e.Type.IsFloat() {
			checked = checked[1:]
		} else if e.Op != ir.OpGather {
			return
		}
		for _, x := range checked {
			ranges[d.primitives(x).Key()] = d.algebra.Range(x, bounds)
		}
	}, b.source.Exprs()...)
	return ranges
}

var divisions = []ir.Op{ir.OpDiv, ir.OpDivU, ir.OpRem, ir.OpRemU, ir.OpFloorDiv, ir.OpCeilDiv, ir.OpCeilDivU}
