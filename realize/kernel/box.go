package kernel

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// BoxOf returns the loops of a statement from one on as a nest, in the shape that their marks say. That
// is a map, a fold onto the element's old value, or a running fold. Each loop outside has one iteration.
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
	switch {
	case st.Running(first) >= 0:
		b.run(write, step)
	case b.Reductions != 0:
		b.Code.Folds, b.Code.States = []emit.Fold{{Init: element, Step: step, Identity: st.Identity, Merge: st.Merge}}, []emit.Write{write}
	default:
		write.Value = step.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpAcc {
				return element
			}
			return e
		})
		b.Code.Points = []emit.Write{write}
	}
	if b.takeStock(s.isa); b.IsRunning() { // the read of its initial value is once for each row, and the store at each point
		b.Touches[0] = Access{Tensor: write.Tensor, Index: write.Index, Loops: element.Loops(), Write: true}
	}
	b.Divided, b.Selectors = b.Divided|dividedIn(element.Index), 0
	return b
}

// run makes the body a fold, in its order, that starts from the element before the first and stores every state.
func (b *Body) run(write emit.Write, step *ir.Expr) {
	element := ir.Read(write.Tensor, write.Index...)
	loop, previous := polyhedral.RunsAlong(element, step)
	step = step.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Op == ir.OpAcc:
			return element
		case e.Key() == previous.Key():
			return write.Value
		}
		return e
	})
	b.Reductions, b.merges = 1<<loop, false
	b.free, b.tileable = b.Parallel(), b.tileable&^b.Reductions
	b.Code.Reductions, b.Code.Folds, b.Code.Trail = b.Reductions, []emit.Fold{{Init: previous, Step: step}}, []emit.Write{write}
}

// IsRunning reports whether the body is a fold that stores every state.
func (b *Body) IsRunning() bool { return len(b.Code.Trail) > 0 }
