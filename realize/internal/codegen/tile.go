package codegen

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/arena"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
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
	kernel     *kernel.Kernel
	counts     []ir.Affine // of the pieces along each axis of the grid
	task       ir.Affine
	piece      map[int]ir.Affine // which piece of each axis this is
	firstBlock ir.Affine
	rare       bool           // whether this is the code for a guard that fails
	fresh      emit.Flag      // in its place, where blocks are skipped
	survey     *kernel.Survey // or nil
	trimmed    *emit.Range    // what is left of a trimmed axis, or nil
	strip      emit.Range     // the rows that a fallback is at
	private    map[privateKey]*loop.Buffer
}

type privateKey struct {
	tensor   *ir.Tensor
	previous bool
}

func (w *writer) write(k *kernel.Kernel) loop.Block {
	if k.Statements != nil {
		return w.writeNest(k)
	}
	t := &tileWriter{writer: w, kernel: k, survey: k.Survey(), private: map[privateKey]*loop.Buffer{}}
	var open []openBuffer
	buffers := slices.DeleteFunc(kernel.PrivateBuffers(k), func(b arena.Buffer) bool {
		i := k.OperandOf(b.Tensor)
		if i < 0 || !slices.ContainsFunc(k.Operands[i].Region, kernel.Interval.IsEndless) {
			return false
		}
		buffer := w.newBuffer(b.Tensor, 0, loop.Private, 0)
		buffer.Shape, t.private[privateKey{b.Tensor, b.Previous}] = kernel.TileShape(k.Operands[i]), buffer
		open = append(open, openBuffer{b, buffer})
		return true
	})
	lengths := map[*ir.Tensor]int{}
	for _, b := range buffers {
		lengths[b.Tensor] = b.Bytes / b.Tensor.Type.Size()
	}
	w.needPrivate(arena.Place(buffers), open)
	for _, b := range buffers {
		t.private[privateKey{b.Tensor, b.Previous}] = w.newBuffer(b.Tensor, lengths[b.Tensor], loop.Private, b.Offset)
	}
	code := w.Block(func() {
		for i := range k.Grid {
			t.counts = append(t.counts, t.count(i))
		}
		if t.survey != nil {
			survey := t.surveyBlocks()
			survey.Parallel, survey.Label = true, k.Label()+" surveyed"
		}
		if k.Parts() > 1 {
			parts := t.parts()
			parts.Parallel, parts.Label = true, k.Label()+" in parts"
		}
		tasks := ir.Fixed(1)
		for _, count := range t.counts {
			tasks = w.Times(tasks, count)
		}
		tiles := w.For(ir.Affine{}, tasks, func(task ir.Affine) {
			t.task, t.piece = task, t.pieces(task)
			t.tile()
		})
		tiles.Parallel, tiles.Label = true, k.Label()
	})
	if sizes.AnyDynamic(t.counts...) { // the variables that count the tiles are in one statement with them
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
	if root := t.kernel.Root(); root.Irregular {
		t.inOrder(root.Members[0].Stage)
		return
	}
	if t.kernel.IsTrimmed() {
		t.trimmedNests(t.kernel.Masks())
		return
	}
	t.phase(kernel.BeforeBlocks)
	if t.kernel.Summary() != nil {
		t.SetFlag(t.flag(kernel.Failed), 0)
	}
	switch {
	case t.kernel.Parts() > 1:
		t.joinParts()
	case t.kernel.Skips && len(t.kernel.Masks()) > 0: // later steps may have moved them out of the blocks
		t.unmaskedBlocks(t.kernel.Masks())
	case t.kernel.Streamed() != nil:
		t.blocks(t.block)
	}
	t.phase(kernel.AfterBlocks)
	if applied := t.kernel.Summary(); applied != nil {
		if t.kernel.Streamed() != nil {
			for _, conds := range applied.Uncovered(t.kernel.AxisSize(kernel.StreamAxis)) {
				t.If(conds, func() { t.SetFlag(t.flag(kernel.Failed), 1) })
			}
		}
		t.guard(applied, t.foldsAsWritten)
	}
	t.phase(kernel.Lastly)
}

func (t *tileWriter) block() {
	for _, o := range t.kernel.Operands {
		// A state that is read after it has been overwritten is copied first.
		if t.private[privateKey{o.Tensor, true}] != nil {
			t.copyTile(o.Tensor, t.viewOf(o.Tensor, true))
		}
	}
	t.phase(kernel.EachBlock)
}

func (t *tileWriter) phase(p kernel.Phase) { t.nests(t.kernel.Nests, p) }

// nests runs those of some nests that are in a phase.
func (t *tileWriter) nests(nests []*kernel.Nest, p kernel.Phase) {
	for _, n := range nests {
		switch {
		case n.Phase != p:
		case n.IsFallback(): // that of a form, which stands just after it
			if r := n.Members[0].Rewrite; n.Members[0] == r.Nodes[len(r.Nodes)-1] {
				t.SetFlag(t.flag(kernel.Failed), 0)
				t.guard(r, func() { t.formAsWritten(r) })
			}
		default:
			t.nest(n, nil)
		}
	}
}

func (t *tileWriter) blocks(body func()) {
	t.For(ir.Affine{}, t.count(kernel.StreamAxis), func(block ir.Affine) {
		t.piece[kernel.StreamAxis] = block
		body()
	})
}

// copyTile copies the tile's part of an operand to another place.
func (t *tileWriter) copyTile(x *ir.Tensor, to *emit.View) {
	o, from := t.kernel.Operands[t.kernel.OperandOf(x)], x
	o.Tensor = &ir.Tensor{Name: x.Name + ".copy", Type: x.Type, Shape: x.Shape}
	t.nest(t.sweepOver(o, ir.Read(from, ir.Vars(len(o.Region))...)), func(x *ir.Tensor) *emit.View {
		if x == from {
			return nil
		}
		return to
	})
}

// sweepOver returns a nest that computes a value for each element that the tile holds of an operand.
func (t *tileWriter) sweepOver(o kernel.Operand, value *ir.Expr) *kernel.Nest {
	n := kernel.NewNest(t.kernels.MapBody(o.Tensor, value))
	if n.Region = o.Region; o.Inner >= 0 {
		n.Lane, n.Order = o.Inner, append(slices.Delete(n.Order, o.Inner, o.Inner+1), o.Inner)
	}
	return n
}

// nest writes one nest for the current tile and block. If special is not nil,
// it may give a tensor another view than its own.
func (t *tileWriter) nest(n *kernel.Nest, special func(*ir.Tensor) *emit.View) {
	t.Add(t.Block(func() {
		e := &emit.Box{
			Body: n.Code, Order: n.Order, Unroll: n.Unroll, Lane: n.Lane, Lanes: n.Lanes(n.Lane),
			Registers: t.target.ISA.Registers(), Nontemporal: n.Nontemporal, Rare: t.rare,
		}
		for l, s := range n.Region {
			if e.Ranges = append(e.Ranges, t.rangeOf(s, n.Sizes[l])); !n.Reductions.Has(l) && slices.Equal(e.Ranges[l].Sizes, []int{0}) {
				return
			}
		}
		if n.PerBlock() {
			e.Blocked, e.Fresh = n.MergesBlocks(), t.fresh
			if e.First = t.firstBlock.Sub(t.piece[kernel.StreamAxis]); n.LastOnly {
				e.Last = t.piece[kernel.StreamAxis].Plus(1).Sub(t.count(kernel.StreamAxis))
			}
		}
		// Views are made here, where the variables that they define are visible throughout the nest.
		views := map[privateKey]*emit.View{}
		for _, a := range n.Touches {
			key, x := privateKey{a.Tensor, a.Previous}, a.Tensor
			if p := n.PackOf(x); p != nil {
				x = p.To
			}
			if views[key] == nil && special != nil {
				views[key] = special(x)
			}
			if views[key] == nil {
				views[key] = t.viewOf(x, a.Previous && !n.IsFallback())
			}
		}
		e.View = func(x *ir.Tensor, previous bool) *emit.View { return views[privateKey{x, previous}] }
		for _, tensor := range n.Prefetches {
			if t.kernel.Streams(n, t.kernel.OperandOf(tensor)) {
				e.Streams = append(e.Streams, t.view(tensor).Buffer)
				continue
			}
			for _, f := range footprints(t.kernel, t.kernel.OperandOf(tensor)) {
				e.Ahead = append(e.Ahead, t.lookahead(n, tensor, f))
			}
		}
		for l := range n.Strips.All {
			e.Ranges[l] = t.strip
		}
		if t.trimmed != nil {
			t.trim(n, e)
		}
		if _, _, inPlace := t.kernel.Surrounds(n, n.Lane); inPlace {
			t.border(n, e)
			return
		}
		t.Box(e)
	})...)
}

// viewOf returns where the tile finds a tensor's elements, or those of the block before.
func (t *tileWriter) viewOf(x *ir.Tensor, previous bool) *emit.View {
	operand := t.kernel.OperandOf(x)
	if v := t.paddedView(operand); v != nil {
		return v
	}
	buffer := t.private[privateKey{x, previous}]
	if buffer == nil {
		buffer = t.private[privateKey{x, false}]
	}
	if buffer == nil {
		return t.view(x)
	}
	return t.tileView(t.kernel.Operands[operand], buffer)
}

// tileView returns the view of a private operand in a buffer.
func (t *tileWriter) tileView(o kernel.Operand, buffer *loop.Buffer) *emit.View {
	v := denseView(kernel.TileShape(o), o.Inner)
	v.Buffer = buffer
	for _, s := range o.Region {
		v.Origin = append(v.Origin, t.start(s))
	}
	return v
}

// inOrder writes an irregular stage as it stands.
func (t *tileWriter) inOrder(stage *ir.Stage) {
	for _, out := range stage.Outputs {
		if out.Init != nil && !out.Tensor.InPlace {
			fill := kernel.NewNest(t.kernels.MapBody(out.Tensor, out.Init))
			fill.Code.Span = stage.Span()
			for _, size := range fill.Sizes {
				fill.Region = append(fill.Region, kernel.Whole(sizes.Reach(size)))
			}
			t.nest(fill, nil)
		}
	}
	t.InOrder(stage.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr { return t.graph.Primitives(e) }), func(x *ir.Tensor, _ bool) *emit.View { return t.view(x) })
}
