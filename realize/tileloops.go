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
	kernel  *Kernel
	task    ir.Affine
	piece   map[int]ir.Affine // which piece of each axis this is
	private map[privateKey]*loop.Buffer
}

type privateKey struct {
	tensor   *ir.Tensor
	previous bool
}

func (w *writer) write(k *Kernel) loop.Block {
	t := &tileWriter{writer: w, kernel: k, private: map[privateKey]*loop.Buffer{}}
	buffers := k.privateBuffers()
	lengths := map[*ir.Tensor]int{}
	for _, b := range buffers {
		lengths[b.tensor] = b.bytes / b.tensor.Type.Size()
	}
	w.program.PrivateBytes = max(w.program.PrivateBytes, place(buffers))
	for _, b := range buffers {
		t.private[privateKey{b.tensor, b.previous}] = w.newBuffer(b.tensor, lengths[b.tensor], loop.Private, b.offset)
	}
	return w.Block(func() {
		tiles := w.For(ir.Affine{}, ir.Fixed(k.Tasks()), func(task ir.Affine) {
			t.task, t.piece = task, t.pieces(task)
			t.tile()
		})
		tiles.Parallel, tiles.Label = true, k.label()
	})
}

// pieces returns the place of a task in the grid.
func (t *tileWriter) pieces(task ir.Affine) map[int]ir.Affine {
	pieces := map[int]ir.Affine{}
	for i := range slices.Backward(t.kernel.Grid) {
		pieces[i], task = t.Name(task.Mod(t.kernel.Pieces(i))), task.FloorDiv(t.kernel.Pieces(i))
	}
	return pieces
}

func (t *tileWriter) tile() {
	if root := t.kernel.Root(); root.irregular {
		t.inOrder(root.members[0].Stage)
		return
	}
	t.phase(beforeBlocks)
	if t.kernel.rewrite() != nil {
		t.SetFlag(t.private[privateKey{guardFlag, false}], 0)
	}
	if t.kernel.Streamed() != nil {
		t.blocks(func() {
			if m := t.kernel.findMask(); t.kernel.skips && m != nil {
				t.unlessMasked(m, t.block)
			} else {
				t.block()
			}
		})
	}
	t.phase(afterBlocks)
	if applied := t.kernel.rewrite(); applied != nil {
		t.guard(applied)
	}
	t.phase(lastly)
}

func (t *tileWriter) block() {
	t.keepPrevious()
	for _, n := range t.kernel.Nests {
		// A copy that only the fallback reads is made there.
		if n.phase == eachBlock && (!n.IsCopy() || t.kernel.feeds(n, func(r *Nest) bool { return r.phase == eachBlock })) {
			t.nest(n, nil)
		}
	}
}

func (t *tileWriter) phase(p nestPhase) {
	for _, n := range t.kernel.Nests {
		if n.phase == p {
			t.nest(n, nil)
		}
	}
}

func (t *tileWriter) blocks(body func()) {
	t.For(ir.Affine{}, ir.Fixed(t.kernel.Pieces(StreamAxis)), func(block ir.Affine) {
		t.piece[StreamAxis] = block
		body()
	})
}

// feeds reports whether a nest's output reaches a wanted nest through the ordinary nests of a block.
func (k *Kernel) feeds(n *Nest, wanted func(*Nest) bool) bool {
	return slices.ContainsFunc(k.Nests[slices.Index(k.Nests, n)+1:], func(r *Nest) bool {
		return r.reads(n) && (wanted(r) || r.phase == eachBlock && r.role == ordinary && k.feeds(r, wanted))
	})
}

// keepPrevious copies the states that are read after they have been overwritten.
func (t *tileWriter) keepPrevious() {
	for _, o := range t.kernel.Operands {
		if t.private[privateKey{o.Tensor, true}] == nil {
			continue
		}
		t.nest(t.sweepOver(o, ir.Read(o.Tensor, ir.Vars(len(o.spans))...)), func(e *emit.Nest) {
			e.Points = []emit.Write{{Index: e.Points[0].Index, Value: e.Points[0].Value}}
			current := e.View(o.Tensor, false)
			old := *current
			old.Buffer = t.private[privateKey{o.Tensor, true}]
			e.View = func(x *ir.Tensor, _ bool) *emit.View {
				if x == o.Tensor {
					return current
				}
				return &old
			}
		})
	}
}

// sweepOver returns a nest that computes a value for each element that the tile holds of an operand.
func (t *tileWriter) sweepOver(o Operand, value *ir.Expr) *Nest {
	n := newNest(t.schedule.mapBody(o.Tensor, value))
	if n.spans = o.spans; o.Inner >= 0 {
		n.Lane, n.Order = o.Inner, append(slices.Delete(n.Order, o.Inner, o.Inner+1), o.Inner)
	}
	return n
}

// checkFinite sets the guard's flag if the tile's part of an operand holds a NaN
// or an infinity. Such an element, less itself, is NaN, and so is then the sum.
func (t *tileWriter) checkFinite(o Operand) {
	x := ir.Read(o.Tensor, ir.Vars(len(o.spans))...)
	n := t.sweepOver(o, x)
	if n.Lane >= 0 {
		n.Unroll[n.Lane] = checkedAtOnce
	}
	t.nest(n, func(e *emit.Nest) {
		acc, zero := ir.Acc(x.Type, 0), ir.Const(x.Type, 0)
		e.Flag = t.private[privateKey{guardFlag, false}]
		e.Body = emit.Body{
			Reductions: n.parallel(), Results: []ir.Check{{Cond: ir.Apply(ir.OpEq, acc, zero)}},
			Folds: []emit.Fold{{Init: zero, Step: ir.Apply(ir.OpAdd, acc, ir.Apply(ir.OpSub, x, x)), Identity: zero, Merge: ir.Apply(ir.OpAdd, acc, ir.Param(x.Type, 0))}},
		}
	})
}

// checkedAtOnce is how many vectors the guard tests side by side.
const checkedAtOnce = 4

// guard tests that the rewrite's values are finite, and if not runs its folds as written.
func (t *tileWriter) guard(applied *rewrite) {
	for _, o := range t.kernel.Operands {
		if slices.Contains(applied.finite, o.Tensor) && o.Tensor.Type.IsFloat() {
			t.checkFinite(o)
		}
	}
	t.IfFlag(t.private[privateKey{guardFlag, false}], func() {
		for _, fold := range t.kernel.Nests {
			if fold.phase != onFailure {
				continue
			}
			t.blocks(func() {
				for _, n := range t.kernel.Nests {
					if n == fold || n.phase == eachBlock && n.role == ordinary && t.kernel.feeds(n, func(r *Nest) bool { return r == fold }) {
						t.nest(n, nil)
					}
				}
			})
		}
	})
}

// nest writes one nest for the current tile and block, after any last adjustment.
func (t *tileWriter) nest(n *Nest, adjust func(*emit.Nest)) {
	t.Add(t.Block(func() {
		e := &emit.Nest{Body: n.code, Order: n.Order, Unroll: n.Unroll, Lane: n.Lane, Lanes: n.Lanes(n.Lane)}
		for l, s := range n.spans {
			if e.Ranges = append(e.Ranges, t.rangeOf(s, n.Extents[l])); !n.Reductions.Has(l) && slices.Max(e.Ranges[l].Sizes) == 0 {
				return
			}
		}
		if n.PerBlock() {
			e.Blocked = n.StreamLoop >= 0 && n.merges && n.Reductions&^n.free == 0
			if e.First = t.piece[StreamAxis].Times(-1); n.lastOnly {
				e.Last = t.piece[StreamAxis].Plus(1 - t.kernel.Pieces(StreamAxis))
			}
		}
		// Views are made here, where the variables that they define are visible throughout the nest.
		views := map[privateKey]*emit.View{}
		for _, a := range n.accesses {
			if key := (privateKey{a.tensor, a.previous}); views[key] == nil {
				views[key] = t.viewFor(n, a)
			}
		}
		e.View = func(x *ir.Tensor, previous bool) *emit.View { return views[privateKey{x, previous}] }
		for _, tensor := range n.prefetches {
			e.Ahead = append(e.Ahead, t.lookahead(n, tensor))
		}
		if adjust != nil {
			adjust(e)
		}
		t.Nest(e)
	})...)
}

// viewFor returns where an access of a nest finds its elements.
func (t *tileWriter) viewFor(n *Nest, a Access) *emit.View {
	x := a.tensor
	if p := n.packOf(x); p != nil {
		x = p.to
	}
	buffer := t.private[privateKey{x, a.previous && !n.IsFallback()}]
	if buffer == nil {
		buffer = t.private[privateKey{x, false}]
	}
	if buffer == nil {
		return t.view(x)
	}
	o := t.kernel.Operands[t.kernel.operandOf(x)]
	v := &emit.View{Buffer: buffer}
	v.Strides, _ = strides(t.kernel.tileSizes(o), o.Inner)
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
	return t.Max(t.piece[s.axis].Times(s.scale*t.kernel.axis(s.axis).size).Plus(s.lo), ir.Affine{})
}

// rangeOf returns the indices of a span in the current piece, and every length that they have in some piece.
func (t *tileWriter) rangeOf(s span, extent int) emit.Range {
	if s.axis == NoAxis {
		n := t.kernel.length(s, extent)
		return emit.Range{Lo: t.start(s), Size: ir.Fixed(n), Sizes: []int{n}}
	}
	a := t.kernel.axis(s.axis)
	step, reach := s.scale*a.size, s.scale*(a.size-1)+s.hi+1
	limit := min(extent, s.scale*(a.extent-1)+s.hi+1)
	r := emit.Range{Lo: t.start(s)}
	for i := range a.pieces() {
		if n := max(min(step*i+reach, limit)-max(step*i+s.lo, 0), 0); !slices.Contains(r.Sizes, n) {
			r.Sizes = append(r.Sizes, n)
		}
	}
	if r.Size = ir.Fixed(r.Sizes[0]); len(r.Sizes) > 1 {
		r.Size = t.Min(t.piece[s.axis].Times(step).Plus(reach), ir.Fixed(limit)).Sub(r.Lo)
		if slices.Contains(r.Sizes, 0) {
			r.Size = t.Max(r.Size, ir.Affine{})
		}
	}
	return r
}
