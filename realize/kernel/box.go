package kernel

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// BoxOf returns the loops of a statement from one on as a nest, in the shape that their marks say. That
// is a map, or a fold onto the element's old value. Each loop outside has one iteration.
func (s *bodies) BoxOf(st *polyhedral.Statement, step *ir.Expr, first int) *Nest {
	element, _ := st.Store()
	extents := slices.Repeat([]int{1}, st.Depth())
	for l := first; l < len(extents); l++ {
		extents[l] = sizes.Endless
	}
	n := NewNest(s.boxBody(st, element, step, first, extents))
	for l := first; l < len(extents); l++ {
		n.Unroll[l] = max(st.Marks[l].Copies, 1)
	}
	if lane := st.Lane(); lane >= first {
		n.Lane = lane
	}
	return n
}

// boxBody returns the body that stores a step's value in an element. That no
// dependence is within it, but those of a fold, is for the caller to know.
func (s *bodies) boxBody(st *polyhedral.Statement, element, step *ir.Expr, first int, extents []int) *Body {
	b := &Body{Name: st.Name, Extents: extents, Sizes: ir.Shape(extents...), StreamLoop: -1, merges: st.Merge != nil, streamable: true, isBox: true}
	b.Reductions = st.Reductions() &^ (1<<first - 1)
	b.Code = emit.Body{Reductions: b.Reductions, Span: st.Span()}
	if b.free, b.tileable = b.Parallel(), b.Parallel()&^(1<<first-1); b.merges {
		b.free |= b.Reductions
	}
	write := emit.Write{Tensor: element.Tensor, Index: element.Index, Value: ir.Acc(element.Type, 0)}
	if b.Reductions != 0 {
		b.Code.Folds, b.Code.States = []emit.Fold{{Init: element, Step: step, Identity: st.Identity, Merge: st.Merge}}, []emit.Write{write}
	} else {
		write.Value = step.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpAcc {
				return element
			}
			return e
		})
		b.Code.Points = []emit.Write{write}
	}
	b.takeStock(s.isa)
	b.Divided, b.Selectors = b.Divided|dividedIn(element.Index), 0
	return b
}
