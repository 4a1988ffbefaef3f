package codegen

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/kernel"
)

// surveyBlocks writes the loop in which each task of the survey tests a stripe of the blocks.
func (t *tileWriter) surveyBlocks() *loop.For {
	s, blocks := t.survey, t.kernel.Pieces(kernel.StreamAxis)
	each := (blocks + kernel.Stripes - 1) / kernel.Stripes
	return t.For(ir.Affine{}, ir.Fixed(s.Tasks), func(task ir.Affine) {
		fault := emit.Flag{Buffer: t.views[s.Faults].Buffer, Word: task}
		rest, stripe := t.DivMod(task, ir.Fixed(kernel.Stripes))
		t.piece = map[int]ir.Affine{}
		for _, i := range slices.Backward(s.Axes) {
			rest, t.piece[i] = t.DivMod(rest, t.counts[i])
		}
		t.SetFlag(fault, 0)
		t.For(stripe.Times(each), t.Min(stripe.Plus(1).Times(each), ir.Fixed(blocks)), func(block ir.Affine) {
			t.piece[kernel.StreamAxis] = block
			t.testAll(s.Bounds, fault, false)
		})
	})
}

// readSurvey notes whether the survey found a fault in what this tile reads.
func (t *tileWriter) readSurvey() {
	var row ir.Affine
	for _, i := range t.survey.Axes {
		row = row.Times(t.kernel.Pieces(i)).Add(t.piece[i])
	}
	t.SetFlag(t.flag(kernel.Doubted), 0)
	for stripe := range kernel.Stripes {
		fault := emit.Flag{Buffer: t.views[t.survey.Faults].Buffer, Word: row.Times(kernel.Stripes).Plus(stripe)}
		t.IfFlag(fault, func() { t.SetFlag(t.flag(kernel.Doubted), 1) })
	}
}
