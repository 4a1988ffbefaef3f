package realize

import (
	"errors"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// Prefetch has a nest, as it computes, bring into the cache the part of an
// operand that is needed next: this tile's if only later nests touch it, and
// otherwise that of the next block or tile.
func (k *Kernel) Prefetch(n *Nest, operand int) error {
	o := k.Operands[operand]
	if k.isDynamic() {
		return errDynamic
	}
	if o.Home == Private || n.irregular || len(o.Tensor.Shape) == 0 || slices.Contains(n.prefetches, o.Tensor) {
		return errors.New("only an operand in memory is prefetched, and only once")
	}
	n.prefetches = append(slices.Clip(n.prefetches), o.Tensor)
	return nil
}

// Bypass has a nest store what leaves the kernel past the caches, which spares
// reading each line before it is written.
func (k *Kernel) Bypass(n *Nest) error {
	if !slices.ContainsFunc(n.Accesses, func(a Access) bool { return a.Write && k.Operands[a.Operand].Home == Output }) {
		return errors.New("the stage stores nothing that leaves the kernel")
	}
	n.bypass = true
	return nil
}

// Hints returns how many tensors the nest prefetches, and whether it stores past the caches.
func (n *Nest) Hints() (prefetches int, bypass bool) { return len(n.prefetches), n.bypass }

// footprint returns the part of an operand that a tile and block touch, and the first nest that does.
func (k *Kernel) footprint(operand int) (spans []span, first *Nest) {
	shape := k.Operands[operand].Tensor.Shape
	spans = slices.Repeat([]span{{axis: unneeded}}, len(shape))
	for _, n := range slices.Backward(k.inRunningOrder()) {
		for _, a := range n.Accesses {
			if a.Operand != operand {
				continue
			}
			first = n
			for d, size := range shape {
				spans[d] = spans[d].union(a.spanOf(d, n.spans, size.Const), size.Const)
			}
		}
	}
	return spans, first
}

// lookahead returns the box that a nest prefetches of a tensor.
func (t *tileWriter) lookahead(n *Nest, tensor *ir.Tensor) emit.Lookahead {
	k := t.kernel
	spans, first := k.footprint(k.operandOf(tensor))
	view, order := t.view(tensor), k.inRunningOrder()
	moves := func(axis int) bool { return slices.ContainsFunc(spans, func(s span) bool { return s.axis == axis }) }
	box, pieces := emit.Lookahead{Buffer: view.Buffer, Runs: 1}, t.piece
	if moves(StreamAxis) && n.PerBlock() {
		pieces = maps.Clone(pieces)
		pieces[StreamAxis] = pieces[StreamAxis].Plus(1)
	} else {
		if moves(StreamAxis) || slices.Index(order, first) <= slices.Index(order, n) {
			// The tiles that share this part of the operand share the fetching of the next.
			for i := len(k.Grid) - 1; i >= 0 && !moves(i); i-- {
				box.Runs *= k.Pieces(i)
			}
			box.Run, pieces = t.task.Mod(box.Runs), t.pieces(t.task.Plus(box.Runs))
		}
		if blocks := k.Pieces(StreamAxis); n.PerBlock() {
			box.Run, box.Runs = box.Run.Times(blocks).Add(t.piece[StreamAxis]), box.Runs*blocks
		}
		box.Run = t.Name(box.Run)
	}
	type side struct{ size, stride int }
	var sides []side
	start := make([]ir.Affine, len(spans))
	for d, s := range spans {
		if start[d] = ir.Fixed(s.lo); s.axis != NoAxis {
			start[d] = pieces[s.axis].Times(s.step).Plus(s.lo)
		}
		size := s.length(tensor.Shape[d].Const)
		if view.PanelWidth > 0 && d == view.PanelDim {
			sides, size = append(sides, side{(size + view.PanelWidth - 1) / view.PanelWidth, view.PanelStride}), view.PanelWidth
		}
		sides = append(sides, side{size, view.Strides[d]})
	}
	box.Start = t.Name(view.Offset(start))

	// Merge the sides that follow each other in memory, from the innermost out.
	slices.SortStableFunc(sides, func(a, b side) int { return a.stride - b.stride })
	merged := []side{{1, 1}}
	for _, s := range sides {
		if last := &merged[len(merged)-1]; s.stride == last.size*last.stride {
			last.size *= s.size
		} else if s.size > 1 {
			merged = append(merged, s)
		}
	}
	line := cacheLine / tensor.Type.Size()
	if len(merged) > 1 && merged[1].stride%line != 0 {
		merged[0].size += line - 1 // rows start anywhere in a line
	}
	merged[0] = side{(merged[0].size + line - 1) / line, line}
	for _, s := range slices.Backward(merged) {
		box.Sizes, box.Strides = append(box.Sizes, s.size), append(box.Strides, s.stride)
	}
	box.Far = volume(box.Sizes)*cacheLine > t.schedule.space.Target.L1/4
	return box
}
