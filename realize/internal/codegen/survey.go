package codegen

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/kernel"
)

// surveyBlocks writes the loop in which each task of the survey tests a stripe of the blocks, in the rows of one slot.
func (t *tileWriter) surveyBlocks() *loop.For {
	s, axis := t.survey, t.kernel.SkipAxis()
	return t.For(ir.Affine{}, ir.Fixed(s.Slots*kernel.Stripes), func(task ir.Affine) {
		fault := emit.Flag{Buffer: t.views[s.Faults].Buffer, Word: task}
		slot, stripe := t.DivMod(task, ir.Fixed(kernel.Stripes))
		rows, blocks := ir.Fixed(1), t.count(axis)
		for _, i := range s.Axes {
			rows = t.Times(rows, t.counts[i])
		}
		each := t.Name(blocks.Plus(kernel.Stripes - 1).FloorDiv(kernel.Stripes))
		first := t.Times(stripe, each)
		t.SetFlag(fault, 0)
		t.For(ir.Affine{}, rows.Sub(slot).Plus(s.Slots-1).FloorDiv(s.Slots), func(round ir.Affine) {
			row := t.Name(round.Times(s.Slots).Add(slot))
			t.piece = map[int]ir.Affine{}
			for _, i := range slices.Backward(s.Axes) {
				row, t.piece[i] = t.DivMod(row, t.counts[i])
			}
			t.For(first, t.Min(first.Add(each), blocks), func(block ir.Affine) {
				t.piece[axis] = block
				t.testAll(s.Bounds, fault, false)
			})
		})
	})
}

// readSurvey notes whether the survey found a fault in what this tile reads.
func (t *tileWriter) readSurvey() {
	var row ir.Affine
	for _, i := range t.survey.Axes {
		row = t.Times(row, t.counts[i]).Add(t.piece[i])
	}
	slot := t.Name(row.Mod(t.survey.Slots))
	t.SetFlag(t.flag(kernel.Doubted), 0)
	for stripe := range kernel.Stripes {
		fault := emit.Flag{Buffer: t.views[t.survey.Faults].Buffer, Word: slot.Times(kernel.Stripes).Plus(stripe)}
		t.IfFlag(fault, func() { t.SetFlag(t.flag(kernel.Doubted), 1) })
	}
}
