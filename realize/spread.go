package realize

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// Spread deals the blocks of a summary out to parallel parts, each of about
// that many elements of the axis, for a kernel with too few tiles to keep the
// threads busy. The parts' states are joined in order, so the bits do not
// depend on which thread took which. Streaming or tiling again undoes it.
func (k *Kernel) Spread(size int) error {
	r := k.summary()
	switch {
	case k.isDynamic():
		return errDynamic
	case r == nil || r.join == nil || k.skips:
		return errors.New("only a summary whose states are mergeable is spread, and not one that skips blocks")
	case slices.ContainsFunc(k.Operands, func(o Operand) bool { return o.Home == Output && k.Nests[o.writer].phase <= eachBlock }):
		return errors.New("every part would write something that is needed outside the kernel")
	}
	for _, stage := range r.join.Stages {
		for _, t := range stage.Inputs() {
			if state, _ := r.side(t); state == nil && k.operandOf(t) < 0 {
				return errors.New("the merge reads " + t.Name + ", which the kernel does not hold")
			}
		}
	}
	trial := *k
	trial.part = max(size/k.Block, 1)
	if err := k.schedule.checkDrift(r, k.Pieces(StreamAxis), trial.Parts()); err != nil {
		return err
	}
	k.part = trial.part
	return nil
}

// Parts returns into how many parallel parts each tile's blocks are divided.
func (k *Kernel) Parts() int {
	if k.part == 0 {
		return 1
	}
	return axis{k.Pieces(StreamAxis), k.part}.pieces()
}

// PartSize returns the size that the kernel was spread with, or 0.
func (k *Kernel) PartSize() int { return k.part * k.Block }

// side returns the state that a tensor of the join stands for, and 0 for its
// earlier side or 1 for its later.
func (r *rewrite) side(t *ir.Tensor) (state *ir.Tensor, side int) {
	for _, s := range r.join.State {
		if i := slices.Index([]*ir.Tensor{s.Left, s.Right}, t); i >= 0 {
			return s.Tensor, i
		}
	}
	return nil, 0
}

// partStates returns the buffers in which the parts leave their states. Each
// is named by the state's later side, and has a slot for every part of every tile.
func (k *Kernel) partStates(moment int) []lifetime {
	if k.Parts() == 1 {
		return nil
	}
	var buffers []lifetime
	for _, s := range k.summary().join.State {
		bytes := k.slotLength(s.Tensor) * k.Tasks() * k.Parts() * s.Tensor.Type.Size()
		buffers = append(buffers, lifetime{tensor: s.Right, bytes: bytes, first: moment, last: moment})
	}
	return buffers
}

func (k *Kernel) slotLength(state *ir.Tensor) int {
	return roundUp(volume(k.tileSizes(k.Operands[k.operandOf(state)])), cacheLine/state.Type.Size())
}

// slot returns the view of a part's state, laid out as the thread's own is.
func (t *tileWriter) slot(state *ir.Tensor, part ir.Affine) *emit.View {
	k, join := t.kernel, t.kernel.summary().join
	v := *t.viewOf(state, false)
	for _, s := range join.State {
		if s.Tensor == state {
			v.Buffer = t.views[s.Right].Buffer
		}
	}
	v.Base = t.task.Times(k.Parts()).Add(part).Times(k.slotLength(state))
	return &v
}

// parts writes the loop in which each part of each tile runs its blocks, and leaves its state.
func (t *tileWriter) parts() *loop.For {
	k := t.kernel
	return t.For(ir.Affine{}, ir.Fixed(k.Tasks()*k.Parts()), func(task ir.Affine) {
		t.task = t.Name(task.FloorDiv(k.Parts()))
		t.piece = t.pieces(t.task)
		part := t.Name(task.Mod(k.Parts()))
		t.phase(beforeBlocks)
		t.firstBlock = part.Times(k.part)
		t.For(t.firstBlock, t.Min(t.firstBlock.Plus(k.part), ir.Fixed(k.Pieces(StreamAxis))), func(block ir.Affine) {
			t.piece[StreamAxis] = block
			t.block()
		})
		t.firstBlock = ir.Affine{}
		t.leaveState(part)
	})
}

func (t *tileWriter) leaveState(part ir.Affine) {
	for _, s := range t.kernel.summary().join.State {
		t.copyTile(s.Tensor, t.slot(s.Tensor, part))
	}
}

// joinParts merges the parts' states, one after another, into the thread's own.
func (t *tileWriter) joinParts() {
	k, r := t.kernel, t.kernel.summary()
	t.For(ir.Fixed(1), ir.Fixed(k.Parts()), func(part ir.Affine) {
		for _, stage := range r.join.Stages {
			for _, out := range stage.Outputs {
				n := t.sweepOver(k.Operands[k.operandOf(out.Tensor)], stage.At(out.Tensor, ir.Vars(len(out.Index))))
				t.nest(n, func(x *ir.Tensor) *emit.View {
					if state, side := r.side(x); state != nil {
						return t.slot(state, part.Plus(side-1))
					}
					return nil
				})
			}
		}
		t.leaveState(part)
	})
}
