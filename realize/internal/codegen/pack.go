package codegen

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// copied is a read of a statement, and the copy that serves it.
type copied struct {
	read   *ir.Expr
	tensor *ir.Tensor
	view   *emit.View
}

// pack makes the copies that are due before a statement's next loop, and returns all that there are by then.
func (w *statementWriter) pack(s *polyhedral.Statement, at position) []copied {
	all, depth := at.copies, len(at.vars)
	if depth == s.Depth() || len(s.Marks[depth].Packs) == 0 {
		return all
	}
	copies, _ := kernel.CopiesOf(s)
	for _, c := range copies {
		if c.Loop != depth {
			continue
		}
		from := c.Read.Tensor
		p := kernel.Packing{From: from, To: &ir.Tensor{Name: s.Name + "." + from.Name, Type: from.Type, Shape: from.Shape}}
		view, ranges := denseView(ir.Shape(c.Sizes...), c.Inner), make([]emit.Range, len(c.Sizes))
		view.Buffer = w.newBuffer(p.To, sizes.Volume(c.Sizes), loop.Private, c.Place)
		var filled []ir.Affine
		for d, index := range c.Read.Index {
			lo, hi := w.corners(s, index, at)
			lo, hi = w.Name(w.Max(lo, ir.Affine{})), w.Min(hi, from.Shape[d].Plus(-1))
			ranges[d], view.Origin, filled = rangeBetween(lo, hi), append(view.Origin, lo), append(filled, hi.Sub(lo))
		}
		all = append(slices.Clip(all), copied{c.Read, p.To, view})
		w.If(filled, func() { w.Box(w.emitted(w.copier(p, c.Inner, s.MaxLanes), ranges, all)) })
	}
	return all
}

// corners returns the least and the greatest value of an index, while the loops that are not open cover their extents.
func (w *statementWriter) corners(s *polyhedral.Statement, index ir.Affine, at position) (lo, hi ir.Affine) {
	least, most := make([]ir.Affine, s.Depth()), make([]ir.Affine, s.Depth())
	for l := range ir.LoopsOf(index).All {
		if l < len(at.vars) {
			least[l], most[l] = at.vars[l], at.vars[l]
			continue
		}
		least[l], most[l] = w.ends(polyhedral.ExtentOf([]*polyhedral.Statement{s}, l, len(at.vars), nil), at)
		if stride, _ := index.Stride(l); stride < 0 {
			least[l], most[l] = most[l], least[l]
		}
	}
	return index.Subst(least), index.Subst(most)
}

// rangeBetween returns the range that has both ends.
func rangeBetween(lo, hi ir.Affine) emit.Range {
	r := emit.Range{Lo: lo, Size: hi.Sub(lo).Plus(1)}
	if r.Size.IsFixed() {
		r.Sizes = []int{r.Size.Const}
	}
	return r
}

// copier returns a nest that makes a copy with a dimension innermost. Where the tensor has another, it transposes in registers.
func (w *writer) copier(p kernel.Packing, inner, lanes int) *kernel.Nest {
	n := kernel.NewNest(w.kernels.CopyBody(p))
	n.MaxLanes, n.Lane = lanes, inner
	if last := w.graph.InnerOf(p.From); last != inner {
		n.Order = append([]int{inner}, slices.Delete(n.Order, inner, inner+1)...)
		n.Unroll[last] = n.Lanes(inner)
	}
	return n
}

// preparedTile is about how many elements one task of the prologue packs.
const preparedTile = 1 << 16

// prepare returns a kernel for the prologue that packs a constant for a nest.
// None is needed where the stage that computes the constant can store it packed.
func (w *writer) prepare(k *kernel.Kernel, n *kernel.Nest, p kernel.Packing) loop.Block {
	operand := k.OperandOf(p.To)
	inner, width := k.Operands[operand].Inner, panelWidth(k, n, operand)
	dims, _ := p.To.Sizes()
	extent, panels := dims[inner], 1
	if width > 0 {
		dims[inner], panels = width, (extent+width-1)/width
	}
	view, length := &emit.View{Strides: make([]int, len(dims)), PanelDim: inner, PanelWidth: width}, 1
	place := func(order []int) {
		for _, d := range slices.Backward(order) {
			view.Strides[d], length = length, length*dims[d]
		}
	}
	outer, within := readingOrder(n, operand, inner)
	place(within)
	view.PanelStride, length = length, length*panels
	place(outer)
	view.Buffer, w.views[p.To] = w.newBuffer(p.To, length, loop.Packed, 0), view
	if !k.Skips && w.storesPacked(p.From, inner, width) { // a skipped block is tested in the original
		w.views[p.From] = w.views[p.To]
		return nil
	}

	copier := w.copier(p, inner, n.Lanes(n.Lane))
	lanes := copier.Lanes(inner)
	packing := w.kernels.Alone(copier)
	rows := max(preparedTile*extent/max(sizes.Elements(p.To), 1), 1)
	cuts := []directive.Cut{{Loop: inner, Size: sizes.RoundUp(rows, max(width, lanes))}}
	if len(outer) > 0 && copier.Unroll[outer[0]] == 1 {
		cuts = slices.Insert(cuts, 0, directive.Cut{Loop: outer[0], Size: max(dims[outer[0]]*rows/min(cuts[0].Size, max(extent, 1)), 1)})
	}
	if err := packing.Tile(cuts); err != nil {
		panic("realize: a copy cannot be tiled: " + err.Error())
	}
	return w.writeOnce(packing)
}

// readingOrder returns the dimensions of an operand that stay the same while a register
// tile is computed, and the others in the order of its loops. So what that tile reads lies together.
func readingOrder(n *kernel.Nest, operand, inner int) (outer, within []int) {
	a := n.Accesses[slices.IndexFunc(n.Accesses, func(a kernel.Access) bool { return a.Operand == operand })]
	summed := n.Reductions
	if n.Widens() { // so that the copy serves one row as well
		summed = n.Members[0].Summed
	}
	for d, index := range a.Index {
		switch {
		case d == inner:
		case ir.LoopsOf(index)&summed == 0:
			outer = append(outer, d)
		default:
			within = append(within, d)
		}
	}
	depth := func(d int) int { return slices.IndexFunc(n.Order, (ir.LoopsOf(a.Index[d]) & n.Reductions).Has) }
	slices.SortStableFunc(within, func(d, e int) int { return depth(d) - depth(e) })
	return outer, append(within, inner)
}

// storesPacked reports whether a tensor has one reader, and a writer none of
// whose vectors would cross from one panel to the next.
func (w *writer) storesPacked(t *ir.Tensor, inner, width int) bool {
	producer := w.graph.Producer(t)
	if producer == nil || !w.graph.IsReadOnce(t) || len(w.kernels.Holding(producer.Name).Nests) != 1 {
		return false
	}
	n := w.kernels.Holding(producer.Name).Root()
	write := n.Accesses[slices.IndexFunc(n.Accesses, func(a kernel.Access) bool { return a.Write && a.Tensor == t })]
	if n.Irregular || n.Lane < 0 || n.IsCutAlong(n.Lane) || n.StreamLoop >= 0 || !write.Index[inner].Equal(ir.Var(n.Lane)) {
		return false
	}
	lanes := n.Lanes(n.Lane)
	return width%lanes == 0 && n.Region[n.Lane].Step%lanes == 0
}

// panelWidth returns the width of the panels that a prepared operand is cut
// into along its inner dimension, or 0 if the nest would not read them aligned.
func panelWidth(k *kernel.Kernel, n *kernel.Nest, operand int) int {
	if n.Lane < 0 || !readsPanels(k, n, operand, n.Step(n.Lane)) || n.Step(n.Lane) >= n.Extents[n.Lane] {
		return 0
	}
	return n.Step(n.Lane)
}

// readsPanels reports whether each register tile of a nest starts at a multiple of a width, along an operand's inner dimension.
func readsPanels(k *kernel.Kernel, n *kernel.Nest, operand, width int) bool {
	if n.Lane < 0 || n.IsCutAlong(n.Lane) {
		return false
	}
	inner := k.Operands[operand].Inner
	for _, a := range n.Accesses {
		if a.Operand == operand && !a.Index[inner].Equal(ir.Var(n.Lane)) {
			return false
		}
	}
	sp := n.Region[n.Lane]
	if k.IsTrimmed() && k.TrimmedLoop(n) == n.Lane {
		sp.Step = kernel.TrimBlock
	}
	return sp.Lo%width == 0 && sp.Step%width == 0 && !k.IsOpen(sp, n.Sizes[n.Lane])
}
