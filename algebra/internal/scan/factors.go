package scan

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// mostFactors bounds a product, and so the stages of its guard.
const mostFactors = 12

// A product is a term whose factors depend on j or on the row i, and on both only as decays.
// The sums that it is made of have been multiplied out, so it is summed over some further loops.
type product struct {
	inner   ir.LoopSet
	factors []*ir.Expr
	decays  []decay
	checked []*ir.Expr // what the decays are made of, which must be finite
	divides bool
}

// A decay is a function that turns sums into products, of a sum of something of i and something of j.
// So at any row it is its value at another, the pivot, times a move that does not depend on j.
type decay struct{ value, move *ir.Expr }

// A factorizer reads the terms of a split as products.
type factorizer struct {
	*split
	row, pivot int // the loop over i, and one that stands for another row
}

// productOf returns a term as a product, or nil.
func (f *factorizer) productOf(term *ir.Expr) *product {
	p := &product{inner: f.others}
	if !f.gather(p, term) {
		return nil
	}
	return p
}

func (f *factorizer) gather(p *product, e *ir.Expr) bool {
	switch t := e.Type; {
	case len(p.factors)+len(p.decays) >= mostFactors:
		return false
	case e.Op == ir.OpMul:
		return f.gather(p, e.Args[0]) && f.gather(p, e.Args[1])
	case e.Op == ir.OpParam:
		again := p.inner&ir.LoopSet(e.Bits) != 0 // the square of a sum is no sum of squares
		p.inner |= ir.LoopSet(e.Bits)
		return !again
	case e.Op == ir.OpDiv && t.IsFloat() && !f.isMixed(e.Args[1]) && (f.isMixed(e) || hasSum(e) || rules.IsConstant(e.Args[0], 0)):
		p.divides = true
		return f.gather(p, e.Args[0]) && f.gather(p, ir.Apply(ir.OpDiv, ir.Number(t, 1), e.Args[1]))
	case f.gatherMasked(p, e):
		return true
	case e.Op == ir.OpNeg && (f.isMixed(e) || hasSum(e)):
		return f.gather(p, e.Args[0]) && f.gather(p, ir.Number(t, -1))
	case !f.isMixed(e):
		p.factors = append(p.factors, e)
		return !hasSum(e)
	default:
		return t.IsFloat() && !hasSum(e) && f.gatherDecay(p, e)
	}
}

// gatherMasked adds the constant that a function is because its operand is an infinity, plus or minus something finite.
func (f *factorizer) gatherMasked(p *product, e *ir.Expr) bool {
	if len(e.Args) != 1 || !e.Type.IsFloat() || hasSum(e) {
		return false
	}
	sum := e.Args[0]
	side := slices.IndexFunc(sum.Args, isInfinite)
	if side < 0 || sum.Op != ir.OpAdd && sum.Op != ir.OpSub {
		return false
	}
	rest := sum.Args[1-side]
	if !f.isMixed(rest) {
		p.checked = append(p.checked, rest)
	} else if f.change(p, rest) == nil {
		return false
	}
	p.factors = append(p.factors, f.settle(e.WithArgs(f.settle(with(sum, 1-side, ir.Const(sum.Type, 0))))))
	return true
}

// gatherDecay adds a function of one mixed operand, if a law turns its sums into products.
func (f *factorizer) gatherDecay(p *product, e *ir.Expr) bool {
	side := slices.IndexFunc(e.Args, f.isMixed)
	if side < 0 {
		return false
	}
	args := slices.Clone(e.Args)
	if args[side] = f.change(p, args[side]); args[side] == nil || slices.ContainsFunc(slices.Delete(slices.Clone(args), side, side+1), f.varies) {
		return false
	}
	for _, law := range f.fold.Book.Homomorphisms(e, side, ir.OpMul) {
		conditions := law.Conditions(e, side)
		if law.Inner != ir.OpAdd || slices.ContainsFunc(conditions, f.varies) {
			continue
		}
		for _, holds := range conditions {
			p.checked = append(p.checked, form.Verdict(e.Type, holds))
		}
		p.checked = slices.Concat(p.checked, e.Args[:side], e.Args[side+1:])
		f.citations.Law(law.Law)
		p.decays = append(p.decays, decay{e, e.WithArgs(args...)})
		return true
	}
	return false
}

func isInfinite(e *ir.Expr) bool { return e.Op == ir.OpConst && math.IsInf(e.Type.Float(e.Bits), 0) }

func (f *factorizer) varies(e *ir.Expr) bool { return e.Loops().Has(f.row) || e.Loops().Has(f.along) }

// change returns how much greater a value is at row i than at the pivot, if that does not
// depend on j, or nil. One part alone may depend on i, so that nothing cancels that did not as written.
func (f *factorizer) change(p *product, e *ir.Expr) *ir.Expr {
	if a, ok := f.asIndex(e); ok {
		stride, linear := a.Stride(f.row)
		if !linear {
			return nil
		}
		return ir.Cast(ir.OpConvert, e.Type, ir.IndexValue(ir.Var(f.row).Sub(ir.Var(f.pivot)).Times(stride)))
	}
	if !f.isMixed(e) {
		p.checked = append(p.checked, e)
		return ir.Apply(ir.OpSub, e, form.Values{f.row: ir.Var(f.pivot)}.In(e))
	}
	side := slices.IndexFunc(e.Args, func(arg *ir.Expr) bool { return arg.Loops().Has(f.row) })
	if e.Op == ir.OpNeg {
		return with(e, 0, f.change(p, e.Args[0]))
	}
	if e.Op < ir.OpAdd || e.Op > ir.OpDiv || e.Args[1-side].Loops().Has(f.row) {
		return nil
	}
	other, inner := e.Args[1-side], f.change(p, e.Args[side])
	if e.Op == ir.OpDiv {
		p.checked = append(p.checked, ir.Apply(ir.OpDiv, ir.Number(e.Type, 1), other))
	}
	p.checked = append(p.checked, other)
	switch {
	case inner == nil || e.Op == ir.OpAdd || e.Op == ir.OpSub && side == 0:
		return inner
	case e.Op == ir.OpSub:
		return ir.Apply(ir.OpNeg, inner)
	case f.varies(other) || e.Op == ir.OpDiv && side == 1:
		return nil
	}
	return with(e, side, inner)
}

// with returns e with another operand, or nil if that is.
func with(e *ir.Expr, side int, arg *ir.Expr) *ir.Expr {
	if arg == nil {
		return nil
	}
	args := slices.Clone(e.Args)
	args[side] = arg
	return e.WithArgs(args...)
}

// vanishes reports whether the product is zero wherever its parts are finite.
func (p *product) vanishes() bool {
	return slices.ContainsFunc(p.factors, func(e *ir.Expr) bool { return rules.IsConstant(e, 0) })
}
