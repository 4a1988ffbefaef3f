package bylaw

import (
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// This file tests that the source's partial functions are defined, without a visit to every term.

// witnesses returns values that are all finite only if e is at every term. The operand of log(x[i] * y[j]) lies
// between products of extremes, and since rounding keeps an order, so does what the source computes.
func (w *writer) witnesses(e *ir.Expr) []*ir.Expr {
	operand := e.Args[len(e.Args)-1]
	switch seen := w.see(operand); {
	case e.Op == ir.OpDiv && !w.couples(seen):
		return []*ir.Expr{e.WithArgs(ir.Number(e.Type, 1), operand)}
	case e.Op == ir.OpDiv && seen.Op == ir.OpMul:
		return append(w.witnesses(e.WithArgs(e.Args[0], seen.Args[0])), w.witnesses(e.WithArgs(e.Args[0], seen.Args[1]))...)
	case e.Op == ir.OpDiv:
		lo, hi := w.extremes(seen)
		return []*ir.Expr{ir.Apply(ir.OpLog, ir.Apply(ir.OpMax, lo, negated(hi)))}
	case e.Op.Info().Monotone && w.couples(seen):
		lo, hi := w.extremes(seen)
		return []*ir.Expr{e.WithArgs(lo), e.WithArgs(hi)}
	}
	return []*ir.Expr{e}
}

// couples reports whether e follows more of the law's indices than any one of its reads does.
func (w *writer) couples(e *ir.Expr) bool {
	all := e.Loops() & w.taken
	return all != 0 && !rules.Contains(e, func(part *ir.Expr) bool { return ir.LoopsOf(part.Index...)&w.taken == all })
}

// extremes bounds a part of the source over the loops that do not index the result.
func (w *writer) extremes(e *ir.Expr) (lo, hi *ir.Expr) {
	seen := w.see(e)
	if !w.couples(seen) || seen.Op != ir.OpAdd && seen.Op != ir.OpSub && seen.Op != ir.OpMul || !w.spend() {
		x, over := number{v: w.inRange(e)}, e.Loops()&^w.Parallel()
		if over == 0 {
			return x.v, x.v
		}
		return w.combine("least", ir.OpMin, over, x).v, w.combine("most", ir.OpMax, over, x).v
	}
	a, b := w.extremes(seen.Args[0])
	c, d := w.extremes(seen.Args[1])
	lo = seen.WithArgs(a, c)
	hi = lo
	for _, corner := range []*ir.Expr{seen.WithArgs(a, d), seen.WithArgs(b, c), seen.WithArgs(b, d)} {
		lo, hi = ir.Apply(ir.OpMin, lo, corner), ir.Apply(ir.OpMax, hi, corner)
	}
	return lo, hi
}
