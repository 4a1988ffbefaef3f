package codegen

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
)

func (t *tileWriter) flag() *loop.Buffer { return t.private[privateKey{kernel.GuardFlag, false}] }

// guard tests that a rewrite's values are finite, and if not runs its fallback.
func (t *tileWriter) guard(r *dataflow.Rewrite, fallback func()) {
	if r.Void {
		t.SetFlag(t.flag(), 1)
	}
	for _, o := range t.kernel.Operands {
		if slices.Contains(r.Finite, o.Tensor) && o.Tensor.Type.IsFloat() {
			t.checkFinite(o)
		}
	}
	t.IfFlag(t.flag(), fallback)
}

// foldsAsWritten makes one pass over the blocks for each fold that a summary stands for.
func (t *tileWriter) foldsAsWritten() {
	k := t.kernel
	for _, fold := range k.Nests {
		if fold.Phase != kernel.OnFailure {
			continue
		}
		t.blocks(func() {
			for _, n := range k.Nests {
				if n == fold || feeds(k, n, fold) {
					t.nest(n, nil)
				}
			}
		})
	}
}

// formAsWritten runs the fold that a form stands for, after the producers that the form sees through.
func (t *tileWriter) formAsWritten(r *dataflow.Rewrite) {
	for _, n := range t.kernel.Nests {
		if n.IsFallback() && n.Members[0].Rewrite == r {
			t.nest(n, nil)
		}
	}
}

// checkedAtOnce is how many vectors the guard tests side by side.
const checkedAtOnce = 4

// checkFinite sets the guard's flag if the tile's part of an operand holds a NaN
// or an infinity. Such an element, less itself, is NaN, and so is then the sum.
func (t *tileWriter) checkFinite(o kernel.Operand) {
	x := ir.Read(o.Tensor, ir.Vars(len(o.Region))...)
	n := t.sweepOver(o, x)
	if n.Lane >= 0 {
		n.Unroll[n.Lane] = checkedAtOnce
	}
	acc, zero := ir.Acc(x.Type, 0), ir.Const(x.Type, 0)
	sum := emit.Fold{
		Init: zero, Step: ir.Apply(ir.OpAdd, acc, ir.Apply(ir.OpSub, x, x)),
		Identity: zero, Merge: ir.Apply(ir.OpAdd, acc, ir.Param(x.Type, 0)),
	}
	n.Code = emit.Body{Reductions: n.Parallel(), Folds: []emit.Fold{sum}, Guard: ir.Apply(ir.OpEq, acc, zero), Flag: t.flag()}
	t.nest(n, nil)
}

// unlessMasked runs a block, or only checks its operands if it is masked throughout.
// The first block always runs, since it sets the state up.
func (t *tileWriter) unlessMasked(block func()) {
	m := kernel.FindMask(t.kernel)
	if m == nil { // later steps have moved it out of the blocks
		block()
		return
	}
	ranges := make([]emit.Range, len(m.Nest.Region))
	for l, s := range m.Nest.Region {
		ranges[l] = t.rangeOf(s, m.Nest.Sizes[l])
	}
	least := func(a ir.Affine) ir.Affine {
		sum := ir.Fixed(a.Const)
		for _, term := range a.Terms {
			if term.Kind != ir.TermVar { // it is made of symbols
				sum = sum.Add(ir.Affine{Terms: []ir.Term{term}})
				continue
			}
			end := ranges[term.ID].Lo
			if term.Coef < 0 {
				end = end.Add(ranges[term.ID].Size).Plus(-1)
			}
			sum = sum.Add(end.Times(term.Coef))
		}
		return sum
	}
	// The margin is >= 0 where all the conditions hold throughout, or where one fails throughout.
	var margin ir.Affine
	for i, c := range m.Guard.Index {
		own, combine := least(c), t.Min
		if !m.Holds {
			own, combine = least(c.Times(-1).Plus(-1)), t.Max
		}
		if i == 0 {
			margin = own
		}
		margin = combine(margin, own)
	}
	margin = t.Min(margin, t.piece[kernel.StreamAxis].Plus(-1))
	t.If([]ir.Affine{margin.Times(-1).Plus(-1)}, block)
	t.If([]ir.Affine{margin}, func() {
		for _, r := range m.Finite {
			o := kernel.Operand{Tensor: r.Read.Tensor, Inner: t.graph.InnerOf(r.Read.Tensor)}
			if i := t.kernel.OperandOf(o.Tensor); i >= 0 {
				o.Inner = t.kernel.Operands[i].Inner
			}
			for d, size := range o.Tensor.Shape {
				o.Region = append(o.Region, kernel.Access{Index: r.Read.Index}.IntervalOf(d, r.Nest.Region, sizes.Reach(size)))
			}
			t.checkFinite(o)
		}
	})
}

// feeds reports whether an ordinary nest of a block is needed by another, directly or through its like.
func feeds(k *kernel.Kernel, n, other *kernel.Nest) bool {
	return n.Phase == kernel.EachBlock && n.Role == dataflow.Ordinary && slices.ContainsFunc(k.Nests[slices.Index(k.Nests, n)+1:], func(r *kernel.Nest) bool {
		return r.Reads(n) && (r == other || feeds(k, r, other))
	})
}
