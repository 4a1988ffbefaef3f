package codegen

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/kernel"
)

func (t *tileWriter) flag(word int) emit.Flag {
	return emit.Flag{Buffer: t.private[privateKey{kernel.Flags, false}], Word: ir.Fixed(word)}
}

// guard tests that a rewrite's values are finite, and if not runs its fallback.
func (t *tileWriter) guard(r *dataflow.Rewrite, fallback func()) {
	if r.Void {
		t.SetFlag(t.flag(kernel.Failed), 1)
	}
	for _, o := range t.kernel.Operands {
		if slices.Contains(r.Finite, o.Tensor) && o.Tensor.Type.IsFloat() {
			t.checkFinite(o)
		}
	}
	t.rare = true
	t.IfFlag(t.flag(kernel.Failed), fallback)
	t.rare = false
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
	var stripped []*kernel.Nest
	for _, n := range t.kernel.Nests {
		switch {
		case !n.IsFallback() || n.Members[0].Rewrite != r:
		case n.Strips != 0:
			stripped = append(stripped, n)
		default:
			t.nest(n, nil)
		}
	}
	if stripped == nil {
		return
	}
	last := stripped[len(stripped)-1]
	for l := range last.Strips.All {
		rows := t.rangeOf(last.Region[l], last.Sizes[l])
		t.For(ir.Affine{}, rows.Size.Plus(kernel.StripRows-1).FloorDiv(kernel.StripRows), func(i ir.Affine) {
			done := i.Times(kernel.StripRows)
			t.strip = emit.Range{Lo: t.Name(rows.Lo.Add(done)), Size: t.Min(rows.Size.Sub(done), ir.Fixed(kernel.StripRows)), Most: kernel.StripRows}
			t.piece[kernel.StripAxis] = t.strip.Lo
			for _, n := range stripped {
				t.nest(n, nil)
			}
		})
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
	n.Code = emit.Body{Reductions: n.Parallel(), Folds: []emit.Fold{sum}, Guard: ir.Apply(ir.OpEq, acc, zero), Flag: t.flag(kernel.Failed)}
	t.nest(n, nil)
}

// feeds reports whether an ordinary nest of a block is needed by another, directly or through its like.
func feeds(k *kernel.Kernel, n, other *kernel.Nest) bool {
	return n.Phase == kernel.EachBlock && n.Role == dataflow.Ordinary && slices.ContainsFunc(k.Nests[slices.Index(k.Nests, n)+1:], func(r *kernel.Nest) bool {
		return r.Reads(n) && (r == other || feeds(k, r, other))
	})
}
