package codegen

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/kernel"
)

// slot returns the view of a part's state, laid out as the thread's own is.
func (t *tileWriter) slot(state *ir.Tensor, part ir.Affine) *emit.View {
	k, join := t.kernel, t.kernel.Summary().Join
	v := *t.viewOf(state, false)
	for _, s := range join.State {
		if s.Tensor == state {
			v.Buffer = t.views[s.Right].Buffer
		}
	}
	v.Base = t.task.Times(k.Parts()).Add(part).Times(kernel.SlotLength(k, state))
	return &v
}

// parts writes the loop in which each part of each tile runs its blocks, and leaves its state.
func (t *tileWriter) parts() *loop.For {
	k := t.kernel
	return t.For(ir.Affine{}, ir.Fixed(k.Tasks()*k.Parts()), func(task ir.Affine) {
		t.task = t.Name(task.FloorDiv(k.Parts()))
		t.piece = t.pieces(t.task)
		part := t.Name(task.Mod(k.Parts()))
		t.phase(kernel.BeforeBlocks)
		t.firstBlock = part.Times(k.BlocksPerPart())
		t.For(t.firstBlock, t.Min(t.firstBlock.Plus(k.BlocksPerPart()), ir.Fixed(k.Pieces(kernel.StreamAxis))), func(block ir.Affine) {
			t.piece[kernel.StreamAxis] = block
			t.block()
		})
		t.firstBlock = ir.Affine{}
		t.leaveState(part)
	})
}

func (t *tileWriter) leaveState(part ir.Affine) {
	for _, s := range t.kernel.Summary().Join.State {
		t.copyTile(s.Tensor, t.slot(s.Tensor, part))
	}
}

// joinParts merges the parts' states, one after another, into the thread's own.
func (t *tileWriter) joinParts() {
	k, r := t.kernel, t.kernel.Summary()
	t.For(ir.Fixed(1), ir.Fixed(k.Parts()), func(part ir.Affine) {
		for _, stage := range r.Join.Stages {
			for _, out := range stage.Outputs {
				n := t.sweepOver(k.Operands[k.OperandOf(out.Tensor)], stage.At(out.Tensor, ir.Vars(len(out.Index))))
				t.nest(n, func(x *ir.Tensor) *emit.View {
					if state, side := r.Side(x); state != nil {
						return t.slot(state, part.Plus(side-1))
					}
					return nil
				})
			}
		}
		t.leaveState(part)
	})
}
