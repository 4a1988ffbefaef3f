package codegen

// A stream that skips blocks tests each before it runs, and a kernel that is trimmed those at its ends:
//
//	for each block: if no mask's bounds all hold, run it
//	if some block was skipped, and a bound on the last state does not hold: run all the blocks afresh
//
// So a row that is masked throughout, or an operand that is not finite, gets what it would without skipping.

import (
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/kernel"
)

// attempts runs the blocks, and runs them again with no test if those that were left out turn out to count.
func (t *tileWriter) attempts(masks []algebra.Mask, blocks func(attempt ir.Affine)) {
	again, skipped := t.flag(kernel.Again), t.flag(kernel.Skipped)
	if t.survey != nil {
		t.readSurvey()
	}
	t.SetFlag(again, 1)
	t.For(ir.Affine{}, ir.Fixed(2), func(attempt ir.Affine) {
		t.IfFlag(again, func() {
			t.SetFlag(again, 0)
			t.SetFlag(skipped, 0)
			t.SetFlag(t.flag(kernel.Fresh), 1)
			blocks(attempt)
			t.IfFlag(skipped, func() {
				var last []algebra.Bound
				for _, m := range masks {
					last = append(last, m.Last...)
				}
				t.testAll(last, again, false)
			})
		})
	})
}

// unmaskedBlocks runs the blocks of a stream that change something. The last
// is needed if none has set the state up, or if an epilogue waits for it.
func (t *tileWriter) unmaskedBlocks(masks []algebra.Mask) {
	needed, fresh := t.flag(kernel.Needed), t.flag(kernel.Fresh)
	t.attempts(masks, func(attempt ir.Affine) {
		t.blocks(func() {
			t.SetFlag(needed, 1)
			t.If([]ir.Affine{attempt.Times(-1)}, func() { t.testBlock(masks) })
			t.If([]ir.Affine{t.piece[kernel.StreamAxis].Plus(1).Sub(t.count(kernel.StreamAxis))}, func() {
				if n := t.kernel.Streamed(); n.LastOnly && len(n.Code.After) > 0 {
					t.SetFlag(needed, 1)
				}
				t.IfFlag(fresh, func() { t.SetFlag(needed, 1) })
			})
			t.ifNeeded(func() {
				t.fresh = fresh
				t.block()
				t.fresh = emit.Flag{}
				t.SetFlag(fresh, 0)
			})
		})
	})
}

// ifNeeded runs a block, or notes that one has been left out.
func (t *tileWriter) ifNeeded(block func()) {
	t.UnlessFlag(t.flag(kernel.Needed), func() { t.SetFlag(t.flag(kernel.Skipped), 1) })
	t.IfFlag(t.flag(kernel.Needed), block)
}

// testBlock clears the flag that a block is needed, if a mask hides it.
func (t *tileWriter) testBlock(masks []algebra.Mask) {
	needed, nests := t.flag(kernel.Needed), t.kernel.BlockNests()
	for _, m := range masks {
		var margins []ir.Affine
		for _, b := range m.Where {
			if b.Region != nil {
				margins = append(margins, t.margin(nests[b.Step], b.Region))
			}
		}
		scanned := slices.DeleteFunc(slices.Clone(m.Where), func(b algebra.Bound) bool { return b.Region != nil })
		t.If(margins, func() {
			t.IfFlag(needed, func() {
				t.SetFlag(needed, 0)
				t.testAll(scanned, needed, true) // one element tells of most blocks that they are needed
				t.testAll(slices.Concat(scanned, slices.DeleteFunc(slices.Clone(m.Operands), t.survey.Covers)), needed, false)
				if t.survey != nil {
					t.IfFlag(t.flag(kernel.Doubted), func() { t.testAll(m.Operands, needed, false) })
				}
			})
		})
	}
}

// margin returns an index that is >= 0 only if the nest's part of this block is within a region.
func (t *tileWriter) margin(n *kernel.Nest, r *algebra.Region) ir.Affine {
	ranges := make([]emit.Range, len(n.Region))
	for l, s := range n.Region {
		ranges[l] = t.rangeOf(s, n.Sizes[l])
	}
	return kernel.Margin(r, func(a ir.Affine) ir.Affine {
		least, _ := poly.Corners(a, func(l int) (first, last ir.Affine) { return ranges[l].Lo, ranges[l].Lo.Add(ranges[l].Size).Plus(-1) })
		return least
	}, t.Min, t.Max)
}

// testAll sets a flag unless some bounds hold throughout this tile and block, or only at their first points.
func (t *tileWriter) testAll(bounds []algebra.Bound, flag emit.Flag, first bool) {
	nests, done := t.kernel.BlockNests(), map[string]bool{}
	for _, b := range bounds {
		n := t.tester(nests[b.Step], b, flag, first)
		if key := fmt.Sprint(n.Code.Folds[0].Step.Key(), n.Region, n.Sizes); !done[key] {
			done[key] = true
			t.UnlessFlag(flag, func() { t.nest(n, nil) })
		}
	}
}

// tester returns the nest that tests one bound, over the loops of another nest that it uses.
func (t *tileWriter) tester(owner *kernel.Nest, b algebra.Bound, flag emit.Flag, first bool) *kernel.Nest {
	vars, domain := make([]ir.Affine, len(owner.Sizes)), &ir.Tensor{Name: "test", Type: ir.I32}
	var region []kernel.Interval
	for l := range b.Value.Loops().All {
		s := owner.Region[l]
		if first {
			s.Hi = s.Lo
		}
		vars[l], domain.Shape, region = ir.Var(len(region)), append(domain.Shape, owner.Sizes[l]), append(region, s)
	}
	acc, zero := ir.Acc(ir.I32, 0), ir.Const(ir.I32, 0)
	n := kernel.NewNest(t.kernels.MapBody(domain, ir.Apply(ir.OpSelect, holds(b).Subst(vars), acc, ir.Const(ir.I32, 1))))
	n.Region, n.Touches = region, slices.DeleteFunc(n.Touches, func(a kernel.Access) bool { return a.Write })
	for _, p := range owner.Packs { // what was packed before the blocks may be gone
		if !p.Prepacked && t.kernel.NestOf(p.To.Name).Phase == kernel.BeforeBlocks && !t.survey.Covers(b) {
			n.Packs = append(n.Packs, p)
		}
	}
	if l := t.contiguous(n); l >= 0 && !first {
		n.Lane, n.Order, n.Unroll[l] = l, append(slices.Delete(n.Order, l, l+1), l), checkedAtOnce
	}
	failed := emit.Fold{Init: zero, Step: n.Code.Points[0].Value, Identity: zero, Merge: ir.Apply(ir.OpOr, acc, ir.Param(ir.I32, 0))}
	n.Code = emit.Body{Reductions: n.Parallel(), Folds: []emit.Fold{failed}, Guard: ir.Apply(ir.OpEq, acc, zero), Flag: flag, Span: owner.Code.Span}
	return n
}

// holds returns whether a value is within its bound.
func holds(b algebra.Bound) *ir.Expr {
	x, lo, hi := b.Value, ir.Number(b.Value.Type, b.Lo), ir.Number(b.Value.Type, b.Hi)
	switch {
	case x.Type == ir.I1 && b.Lo == 0:
		return ir.Apply(ir.OpNot, x)
	case x.Type == ir.I1:
		return x
	case b.Lo == b.Hi:
		return ir.Apply(ir.OpEq, x, lo)
	case b.Lo == -b.Hi:
		return ir.Apply(ir.OpLe, ir.Apply(ir.OpAbs, x), hi)
	case math.IsInf(b.Hi, 1):
		return ir.Apply(ir.OpLe, lo, x)
	case math.IsInf(b.Lo, -1):
		return ir.Apply(ir.OpLe, x, hi)
	}
	return ir.Apply(ir.OpAnd, ir.Apply(ir.OpLe, lo, x), ir.Apply(ir.OpLe, x, hi))
}

// contiguous returns the loop along which a nest's largest read runs through memory, or else its last that can have lanes, or -1.
func (t *tileWriter) contiguous(n *kernel.Nest) int {
	best, most := -1, -1
	for l := range (n.Parallel() &^ n.Divided).All {
		weight := 0
		for _, a := range n.Touches {
			if p := n.PackOf(a.Tensor); p != nil {
				a.Tensor = p.To
			}
			inner := t.graph.InnerOf(a.Tensor)
			if i := t.kernel.OperandOf(a.Tensor); i >= 0 {
				inner = t.kernel.Operands[i].Inner
			}
			if len(a.Index) > 0 && ir.LoopsOf(a.Index[inner]).Has(l) {
				weight = max(weight, a.Loops.Len())
			}
		}
		if weight >= most {
			best, most = l, weight
		}
	}
	return best
}
