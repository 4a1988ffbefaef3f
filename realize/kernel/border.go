package kernel

// A padded copy of a tile need not be a copy. Where nothing else reads the tile,
// its writer stores straight into the padded buffer, and the nest that pads it writes only the border.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// A Padding describes a body that only surrounds a tensor with a constant. Loop l is dimension l of what it writes.
type Padding struct {
	Fill *ir.Expr
	// Dimension d of the tensor lies along the loop Loops[d], from its iteration Shifts[d].
	Loops, Shifts []int
	// The body stores Fill wherever some loop l is outside [Lo[l], Hi[l]).
	Lo, Hi []int
}

// paddingOf returns the padding that a body's code is, or nil.
func paddingOf(b *Body) *Padding {
	code := &b.Code
	if len(code.Points) != 1 || len(code.Folds)+len(code.Checks)+len(code.After) > 0 {
		return nil
	}
	value, loops := code.Points[0].Value, len(b.Extents)
	if value.Op != ir.OpGuard || value.Args[0].Op != ir.OpRead || value.Args[1].Op != ir.OpConst {
		return nil
	}
	read := value.Args[0]
	if len(read.Index) != loops || !ir.SameIndex(code.Points[0].Index, ir.Vars(loops)) || sizes.AnyDynamic(b.Sizes...) || sizes.AnyDynamic(read.Tensor.Shape...) {
		return nil
	}
	p := &Padding{Fill: value.Args[1], Lo: make([]int, loops), Hi: slices.Clone(b.Extents)}
	for d, index := range read.Index {
		l, plain := index.Plus(-index.Const).AsVar()
		if !plain || slices.Contains(p.Loops, l) || index.Const > 0 || read.Tensor.Shape[d].Const-index.Const > b.Extents[l] {
			return nil
		}
		p.Loops, p.Shifts = append(p.Loops, l), append(p.Shifts, -index.Const)
	}
	for _, condition := range value.Index {
		switch l, at, ok := threshold(condition); {
		case !ok || !at.IsFixed():
			return nil
		case condition.Terms[0].Coef > 0:
			p.Lo[l] = max(p.Lo[l], at.Const)
		default:
			p.Hi[l] = min(p.Hi[l], at.Const)
		}
	}
	return p
}

// Surrounds returns the operand that a nest pads in place, and the one that holds it, if the nest has its lanes along a loop.
func (k *Kernel) Surrounds(n *Nest, lane int) (inside, outside int, ok bool) {
	if n.Padding == nil || len(n.Accesses) != 2 || len(n.Packs)+len(n.Prefetches) > 0 || n.Phase != BeforeBlocks || n.IsFallback() || k.Skips {
		return 0, 0, false
	}
	inside, outside = n.Accesses[0].Operand, n.Accesses[1].Operand
	in, out := &k.Operands[inside], &k.Operands[outside]
	if in.Scope != Private || out.Scope != Private || n.Padding.Loops[in.Inner] != lane {
		return 0, 0, false
	}
	for d, s := range in.Region {
		around, shift := out.Region[n.Padding.Loops[d]], n.Padding.Shifts[d]
		if s.Axis != around.Axis || s.Step != around.Step || s.Lo+shift < around.Lo || s.Hi+shift > around.Hi {
			return 0, 0, false
		}
	}
	writer := k.Nests[in.writer]
	for _, other := range k.Nests {
		for _, a := range other.Accesses {
			if other != n && (a.Operand == inside && (other != writer || !a.Write) || a.Operand == outside && (a.Write || a.Previous)) {
				return 0, 0, false
			}
		}
	}
	return inside, outside, writer.Phase == BeforeBlocks && writer.Padding == nil && !writer.IsFallback() && !writer.Irregular
}
