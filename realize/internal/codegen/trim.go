package codegen

import (
	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/kernel"
)

// trimmedNests runs the nests from the first block that is needed to the last.
func (t *tileWriter) trimmedNests(masks []algebra.Mask) {
	nests, first := t.kernel.Nests, t.kernel.FirstTrimmed()
	size, _ := t.kernel.AxisSize(kernel.TrimAxis)
	t.attempts(masks, func(attempt ir.Affine) {
		t.nests(nests[:first], kernel.BeforeBlocks)
		last := t.count(kernel.TrimAxis).Plus(-1)
		t.search(masks, attempt, ir.Affine{}, last, 1, func(lo ir.Affine) {
			t.search(masks, attempt, last, lo, -1, func(hi ir.Affine) {
				t.SetFlag(t.flag(kernel.Fresh), 0)
				start := lo.Times(kernel.TrimBlock)
				t.trimmed = &emit.Range{Lo: start, Size: t.Min(hi.Plus(1).Times(kernel.TrimBlock), size).Sub(start), Typical: size.Nominal()}
				t.nests(nests[first:], kernel.BeforeBlocks)
				t.trimmed = nil
			})
		})
	})
}

// search goes through the blocks in a direction, for as long as none has run, and calls found at those that are needed. The last is.
func (t *tileWriter) search(masks []algebra.Mask, attempt, from, to ir.Affine, direction int, found func(block ir.Affine)) {
	steps := to.Sub(from).Times(direction)
	t.For(ir.Affine{}, steps.Plus(1), func(i ir.Affine) {
		t.IfFlag(t.flag(kernel.Fresh), func() {
			block := t.Name(from.Add(i.Times(direction)))
			t.piece[kernel.TrimAxis] = block
			t.SetFlag(t.flag(kernel.Needed), 1)
			t.If([]ir.Affine{attempt.Times(-1), steps.Sub(i).Plus(-1)}, func() { t.testBlock(masks) })
			t.ifNeeded(func() { found(block) })
		})
	})
}

// trim narrows the box of a nest to the blocks that are needed. It then prefetches nothing: that is paced by a known length.
func (t *tileWriter) trim(n *kernel.Nest, box *emit.Box) {
	l := t.kernel.TrimmedLoop(n)
	if l < 0 {
		return
	}
	if box.Ranges[l], box.Ahead = *t.trimmed, nil; n.Sizes[l].IsFixed() && kernel.TrimBlock%n.Step(l) == 0 {
		box.Ranges[l].Sizes = []int{kernel.TrimBlock, n.Sizes[l].Const} // any other leaves the remainder of one of these
	}
}
