package factor

// The guard of a regrouped network. Each check turns a value into NaN, which
// reaches just the results that depend on it. Those are then computed as written.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
)

func atLeast(x *ir.Expr, bound float64) *ir.Expr {
	return ir.Apply(ir.OpLe, ir.Number(x.Type, bound), ir.Apply(ir.OpAbs, x))
}

// longestLoop is more than any size that is known only at run time.
const longestLoop = 1 << 40

// unlessUnderflowed checks a sum of products that further factors may scale up. Either the
// sum is so large that underflows in all of its terms cost it one rounding, or no term underflows.
func (w *writer) unlessUnderflowed(sum *ir.Expr, factors []*ir.Expr, over ir.LoopSet) *ir.Expr {
	tiny, terms := form.SmallestNormal(sum.Type), w.points(over)
	for id := range over.All {
		if !w.domain.Loops[id].Hi.IsFixed() {
			terms *= longestLoop / nominalExtent
		}
	}
	least := ir.Apply(ir.OpMul, w.leastOf(factors[0], over), w.leastOf(factors[1], over))
	return form.Unless(ir.Apply(ir.OpOr, atLeast(sum, terms*tiny), atLeast(least, 2*tiny)), sum)
}

// leastOf returns at most the least magnitude other than zero along some loops, which is infinity if there is none.
func (w *writer) leastOf(x *ir.Expr, over ir.LoopSet) *ir.Expr {
	t, bits := x.Type, form.Bits(ir.Apply(ir.OpAbs, x))
	one, start := ir.Const(bits.Type, 1), ir.Const(bits.Type, t.FromFloat(math.Inf(1))-1)
	less := ir.Apply(ir.OpSub, bits, one) // so that the bits of zero are the greatest
	before := len(w.Stages())
	for _, o := range w.openings {
		if o.sum != nil && len(w.Stages()) == before {
			less = w.FoldBeside(*o.sum, x, ir.OpMinU, less, start)
		}
	}
	w.guard = append(w.guard, w.Stages()[before:]...)
	return ir.Cast(ir.OpBitcast, t, ir.Apply(ir.OpAdd, w.extreme(ir.OpMinU, less, start, over), one))
}

// extreme folds a value over those of some loops that it uses, in a stage of the guard.
func (w *writer) extreme(by ir.Op, x, start *ir.Expr, over ir.LoopSet) *ir.Expr {
	if over &= x.Loops(); over == 0 {
		return ir.Apply(by, start, x)
	}
	read := w.Fold(w.fresh(), form.List(x.Loops()&^over), form.List(over), ir.Apply(by, ir.Acc(x.Type, 0), x), start)
	w.guard = append(w.guard, w.Stages()[len(w.Stages())-1])
	return read
}

// mostHidden is how far a distributed sum may lie below its parts: in f32, one rounding of those is then a thousandth of it.
const mostHidden = 1 << 14

// added returns the sum of two parts of a distributed sum. The source adds them first, and where they cancel exactly
// there, as in a mask, a large factor of both is hidden. Here that factor would be left as the parts' rounding.
func (w *writer) added(a, b *ir.Expr) *ir.Expr {
	sum := ir.Apply(w.Op, a, b)
	if !w.underflows() {
		return sum
	}
	return form.Unless(ir.Apply(ir.OpLe, ir.Apply(ir.OpAbs, a), form.Times(ir.Apply(ir.OpAbs, sum), mostHidden)), sum)
}

// unlessExact checks that no innermost sum could have cancelled exactly. Nothing
// cancels in positive terms, unless their sum is added to something or summed again.
func (w *writer) unlessExact(result *ir.Expr) *ir.Expr {
	alone := !w.adds && !slices.ContainsFunc(w.openings, func(o opening) bool { return !o.stage.IsMap() && o.sum == nil })
	if alone && w.Stage.IsMap() { // these are the source's own terms
		return result
	}
	for _, o := range w.openings {
		if o.sum == nil {
			continue
		}
		before := len(w.Stages())
		holds, positive := w.Rounds(*o.sum, w.Parallel())
		if alone {
			holds = ir.Apply(ir.OpOr, holds, positive)
		}
		result, w.guard = form.Unless(holds, result), append(w.guard, w.Stages()[before:]...)
	}
	return result
}

// mostCancellation is how far an extreme of sums may lie below what cancels in it. It keeps ten leaves within the default budget.
const mostCancellation = 256

// unlessCancelled checks an extreme of sums. Let P and N bound the positive and the negative
// part of any sum. Then the magnitudes in a sum s add up to at most |s| + 2·min(P, N).
func (w *writer) unlessCancelled(result *ir.Expr) *ir.Expr {
	zero := ir.Const(result.Type, 0)
	positive, negative := zero, zero
	for _, leaf := range w.leaves {
		inner := ^w.Parallel()
		positive = ir.Apply(ir.OpAdd, positive, w.extreme(ir.OpMax, leaf.expr, zero, inner))
		negative = ir.Apply(ir.OpSub, negative, w.extreme(ir.OpMin, leaf.expr, zero, inner))
	}
	cancels := ir.Apply(ir.OpMin, positive, negative)
	return form.Unless(ir.Apply(ir.OpLe, cancels, form.Times(ir.Apply(ir.OpAbs, result), mostCancellation)), result)
}

// unlessEmpty checks that no fold of a dynamic size is empty, which would hide the infinities beside it.
func (w *writer) unlessEmpty(result *ir.Expr) *ir.Expr {
	var filled []ir.Affine
	for _, l := range w.domain.Loops[len(w.Stage.Loops):] {
		if !l.Hi.IsFixed() {
			filled = append(filled, l.Hi.Plus(-1))
		}
	}
	return ir.Guard(filled, result, ir.Number(result.Type, math.NaN()))
}
