package realize

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// A tileWriter writes the code of one kernel:
//
//	parallel for each tile
//	    nests that need no block
//	    for each block: the nests that feed the stream, and its steps
//	    the finish
//	    if the guard fails: for each fold as written, for each block: its feeders and itself
//	    nests that need the stream's results
type tileWriter struct {
	*writer
	kernel     *Kernel
	counts     []ir.Affine // of the pieces along each axis of the grid
	task       ir.Affine
	piece      map[int]ir.Affine // which piece of each axis this is
	firstBlock ir.Affine
	private    map[privateKey]*loop.Buffer
}

type privateKey struct {
	tensor   *ir.Tensor
	previous bool
}

func (w *writer) write(k *Kernel) loop.Block {
	if k.statements != nil {
		return w.writeNest(k)
	}
	t := &tileWriter{writer: w, kernel: k, private: map[privateKey]*loop.Buffer{}}
	buffers := slices.DeleteFunc(k.privateBuffers(), func(b lifetime) bool {
		i := k.operandOf(b.tensor)
		if i < 0 || !slices.ContainsFunc(k.Operands[i].spans, span.isEndless) {
			return false
		}
		buffer := w.newBuffer(b.tensor, 0, loop.Private, 0)
		buffer.Shape, t.private[privateKey{b.tensor, b.previous}] = k.tileShape(k.Operands[i]), buffer
		return true
	})
	lengths := map[*ir.Tensor]int{}
	for _, b := range buffers {
		lengths[b.tensor] = b.bytes / b.tensor.Type.Size()
	}
	w.program.PrivateBytes = max(w.program.PrivateBytes, place(buffers))
	for _, b := range buffers {
		t.private[privateKey{b.tensor, b.previous}] = w.newBuffer(b.tensor, lengths[b.tensor], loop.Private, b.offset)
	}
	code := w.Block(func() {
		for i := range k.Grid {
			t.counts = append(t.counts, t.count(i))
		}
		if k.Parts() > 1 {
			parts := t.parts()
			parts.Parallel, parts.Label = true, k.label()+" in parts"
		}
		tasks := ir.Fixed(1)
		for _, count := range t.counts {
			tasks = w.Times(tasks, count)
		}
		tiles := w.For(ir.Affine{}, tasks, func(task ir.Affine) {
			t.task, t.piece = task, t.pieces(task)
			t.tile()
		})
		tiles.Parallel, tiles.Label = true, k.label()
	})
	if isDynamic(t.counts...) { // the variables that count the tiles are in one statement with them
		return loop.Block{&loop.If{Then: code}}
	}
	return code
}

// pieces returns the place of a task in the grid.
func (t *tileWriter) pieces(task ir.Affine) map[int]ir.Affine {
	pieces := map[int]ir.Affine{}
	for i := range slices.Backward(t.kernel.Grid) {
		task, pieces[i] = t.DivMod(task, t.counts[i])
	}
	return pieces
}

func (t *tileWriter) tile() {
	if root := t.kernel.Root(); root.irregular {
		t.inOrder(root.members[0].Stage)
		return
	}
	t.phase(beforeBlocks)
	if t.kernel.summary() != nil {
		t.SetFlag(t.flag(), 0)
	}
	if t.kernel.Parts() > 1 {
		t.joinParts()
	} else if t.kernel.Streamed() != nil {
		t.blocks(func() {
			if t.kernel.skips {
				t.unlessMasked(t.block)
			} else {
				t.block()
			}
		})
	}
	t.phase(afterBlocks)
	if applied := t.kernel.summary(); applied != nil {
		if t.kernel.Streamed() != nil {
			for _, conds := range t.schedule.uncovered(applied, t.kernel.axisSize(StreamAxis), t.kernel.Block) {
				t.If(conds, func() { t.SetFlag(t.flag(), 1) })
			}
		}
		t.guard(applied, t.foldsAsWritten)
	}
	t.phase(lastly)
}

func (t *tileWriter) block() {
	for _, o := range t.kernel.Operands {
		// A state that is read after it has been overwritten is copied first.
		if t.private[privateKey{o.Tensor, true}] != nil {
			t.copyTile(o.Tensor, t.viewOf(o.Tensor, true))
		}
	}
	t.phase(eachBlock)
}

func (t *tileWriter) phase(p nestPhase) {
	for _, n := range t.kernel.Nests {
		switch {
		case n.phase != p:
		case n.IsFallback(): // that of a form, which stands just after it
			t.SetFlag(t.flag(), 0)
			t.guard(n.members[0].rewrite, func() { t.nest(n, nil) })
		default:
			t.nest(n, nil)
		}
	}
}

func (t *tileWriter) blocks(body func()) {
	t.For(ir.Affine{}, t.count(StreamAxis), func(block ir.Affine) {
		t.piece[StreamAxis] = block
		body()
	})
}

// copyTile copies the tile's part of an operand to another place.
func (t *tileWriter) copyTile(x *ir.Tensor, to *emit.View) {
	o, from := t.kernel.Operands[t.kernel.operandOf(x)], x
	o.Tensor = &ir.Tensor{Name: x.Name + ".copy", Type: x.Type, Shape: x.Shape}
	t.nest(t.sweepOver(o, ir.Read(from, ir.Vars(len(o.spans))...)), func(x *ir.Tensor) *emit.View {
		if x == from {
			return nil
		}
		return to
	})
}

// sweepOver returns a nest that computes a value for each element that the tile holds of an operand.
func (t *tileWriter) sweepOver(o Operand, value *ir.Expr) *Nest {
	n := newNest(t.schedule.mapBody(o.Tensor, value))
	if n.spans = o.spans; o.Inner >= 0 {
		n.Lane, n.Order = o.Inner, append(slices.Delete(n.Order, o.Inner, o.Inner+1), o.Inner)
	}
	return n
}

// nest writes one nest for the current tile and block. If special is not nil,
// it may give a tensor another view than its own.
func (t *tileWriter) nest(n *Nest, special func(*ir.Tensor) *emit.View) {
	t.Add(t.Block(func() {
		e := &emit.Nest{
			Body: n.code, Order: n.Order, Unroll: n.Unroll, Lane: n.Lane, Lanes: n.Lanes(n.Lane),
			Registers: t.schedule.space.Target.ISA.Registers(), Bypass: n.bypass,
		}
		for l, s := range n.spans {
			if e.Ranges = append(e.Ranges, t.rangeOf(s, n.sizes[l])); !n.Reductions.Has(l) && slices.Equal(e.Ranges[l].Sizes, []int{0}) {
				return
			}
		}
		if n.PerBlock() {
			e.Blocked = n.StreamLoop >= 0 && n.merges && n.Reductions&^n.free == 0
			if e.First = t.firstBlock.Sub(t.piece[StreamAxis]); n.lastOnly {
				e.Last = t.piece[StreamAxis].Plus(1).Sub(t.count(StreamAxis))
			}
		}
		// Views are made here, where the variables that they define are visible throughout the nest.
		views := map[privateKey]*emit.View{}
		for _, a := range n.accesses {
			key, x := privateKey{a.tensor, a.previous}, a.tensor
			if p := n.packOf(x); p != nil {
				x = p.to
			}
			if views[key] == nil && special != nil {
				views[key] = special(x)
			}
			if views[key] == nil {
				views[key] = t.viewOf(x, a.previous && !n.IsFallback())
			}
		}
		e.View = func(x *ir.Tensor, previous bool) *emit.View { return views[privateKey{x, previous}] }
		for _, tensor := range n.prefetches {
			e.Ahead = append(e.Ahead, t.lookahead(n, tensor))
		}
		t.Nest(e)
	})...)
}

// viewOf returns where the tile finds a tensor's elements, or those of the block before.
func (t *tileWriter) viewOf(x *ir.Tensor, previous bool) *emit.View {
	buffer := t.private[privateKey{x, previous}]
	if buffer == nil {
		buffer = t.private[privateKey{x, false}]
	}
	if buffer == nil {
		return t.view(x)
	}
	o := t.kernel.Operands[t.kernel.operandOf(x)]
	v := denseView(t.kernel.tileShape(o), o.Inner)
	v.Buffer = buffer
	for _, s := range o.spans {
		v.Origin = append(v.Origin, t.start(s))
	}
	return v
}

// start returns the first index of a span in the current piece.
func (t *tileWriter) start(s span) ir.Affine {
	if s.axis == NoAxis {
		return ir.Fixed(max(s.lo, 0))
	}
	return t.Max(t.piece[s.axis].Times(s.step).Plus(s.lo), ir.Affine{})
}

// rangeOf returns the indices of a span in the current piece, and every length that they have in some piece.
func (t *tileWriter) rangeOf(s span, size ir.Affine) emit.Range {
	if t.kernel.isOpen(s, size) {
		return t.openRange(s, size)
	}
	extent := size.Const
	if s.axis == NoAxis {
		n := s.length(extent)
		return emit.Range{Lo: t.start(s), Size: ir.Fixed(n), Sizes: []int{n}}
	}
	r := emit.Range{Lo: t.start(s)}
	for i, pieces := 0, t.kernel.Pieces(s.axis); i < pieces; i++ {
		if n := max(min(s.step*i+s.hi+1, extent)-max(s.step*i+s.lo, 0), 0); !slices.Contains(r.Sizes, n) {
			r.Sizes = append(r.Sizes, n)
		}
		if s.step > 0 && s.step*i+s.lo >= 0 {
			i = max(i, (extent-s.hi-1)/s.step) // the pieces that neither end cuts short are all alike
		}
	}
	if r.Size = ir.Fixed(r.Sizes[0]); len(r.Sizes) > 1 {
		r.Size = t.Min(t.piece[s.axis].Times(s.step).Plus(s.hi+1), ir.Fixed(extent)).Sub(r.Lo)
		if slices.Contains(r.Sizes, 0) {
			r.Size = t.Max(r.Size, ir.Affine{})
		}
	}
	return r
}
