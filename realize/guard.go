package realize

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// guardFlag is the word in which a tile notes that its guard has failed.
var guardFlag = &ir.Tensor{Name: "guard", Type: ir.I32}

func (t *tileWriter) flag() *loop.Buffer { return t.private[privateKey{guardFlag, false}] }

// guard tests that a rewrite's values are finite, and if not runs its fallback.
func (t *tileWriter) guard(r *rewrite, fallback func()) {
	if r.void {
		t.SetFlag(t.flag(), 1)
	}
	for _, o := range t.kernel.Operands {
		if slices.Contains(r.finite, o.Tensor) && o.Tensor.Type.IsFloat() {
			t.checkFinite(o)
		}
	}
	t.IfFlag(t.flag(), fallback)
}

// foldsAsWritten makes one pass over the blocks for each fold that a summary stands for.
func (t *tileWriter) foldsAsWritten() {
	k := t.kernel
	for _, fold := range k.Nests {
		if fold.phase != onFailure {
			continue
		}
		t.blocks(func() {
			for _, n := range k.Nests {
				if n == fold || k.feeds(n, fold) {
					t.nest(n, nil)
				}
			}
		})
	}
}

// feeds reports whether an ordinary nest of a block is needed by another, directly or through its like.
func (k *Kernel) feeds(n, other *Nest) bool {
	return n.phase == eachBlock && n.role == ordinary && slices.ContainsFunc(k.Nests[slices.Index(k.Nests, n)+1:], func(r *Nest) bool {
		return r.reads(n) && (r == other || k.feeds(r, other))
	})
}

// checkedAtOnce is how many vectors the guard tests side by side.
const checkedAtOnce = 4

// checkFinite sets the guard's flag if the tile's part of an operand holds a NaN
// or an infinity. Such an element, less itself, is NaN, and so is then the sum.
func (t *tileWriter) checkFinite(o Operand) {
	x := ir.Read(o.Tensor, ir.Vars(len(o.spans))...)
	n := t.sweepOver(o, x)
	if n.Lane >= 0 {
		n.Unroll[n.Lane] = checkedAtOnce
	}
	acc, zero := ir.Acc(x.Type, 0), ir.Const(x.Type, 0)
	sum := emit.Fold{
		Init: zero, Step: ir.Apply(ir.OpAdd, acc, ir.Apply(ir.OpSub, x, x)),
		Identity: zero, Merge: ir.Apply(ir.OpAdd, acc, ir.Param(x.Type, 0)),
	}
	n.code = emit.Body{Reductions: n.parallel(), Folds: []emit.Fold{sum}, Guard: ir.Apply(ir.OpEq, acc, zero), Flag: t.flag()}
	t.nest(n, nil)
}
