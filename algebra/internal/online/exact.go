package online

// A sum may be exact as written and not about a pivot, or not once a factor has left it:
// 7 * (1 / 7) rounds to 1, and a whole multiple of 7 times 1 / 7 need not be whole.
//
// An exponential of the distance from an extreme is the exception. At a float, exp is irrational
// but for exp(0), and exp2 but for whole powers. So where the terms are exact, each exponential is a
// power of two or has vanished. Every pivot is one of the data, so the same holds of the terms about
// it and of the moves, and none of them rounds. A late factor that meets the exponential
// first keeps its significand in every term, so it can just as well scale their sum.

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/separate"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// keepsExactness reports whether the sum is exact wherever the source's is in any order.
func (s *sum) keepsExactness() bool {
	if len(s.pivots.deviations) != 1 || !s.pivots.deviations[0].fromExtreme() || len(s.final) != 1 || len(s.terms) != 1 {
		return false
	}
	e, factors := unwidened(s.term), 1
	if weight := slices.IndexFunc(e.Args, func(arg *ir.Expr) bool { return s.sep.Variation(arg) == separate.Data }); e.Op == ir.OpMul && weight >= 0 {
		e, factors = unwidened(e.Args[1-weight]), 2
	}
	if scaled := slices.IndexFunc(e.Args, s.sep.HasData); (e.Op == ir.OpMul || e.Op == ir.OpDiv && scaled == 0) && !s.sep.HasData(e.Args[1-scaled]) {
		e = unwidened(e.Args[scaled])
	}
	if e.Op != ir.OpExp && e.Op != ir.OpExp2 || len(s.terms[0].Product) != factors {
		return false
	}
	// The operand is a multiple of the deviation alone. Any multiple of 0 is 0, but a whole number has to be computed as written.
	asWritten := func(p ring.Power) bool { return s.pivots.asWritten(p.Base).Key() == s.book.Simplify(e).Key() }
	return len(polynomial(s.pivots.atRest(s.pivots.deviate(e.Args[0])))) == 1 && (e.Op == ir.OpExp || slices.ContainsFunc(s.terms[0].Product, asWritten))
}

func unwidened(e *ir.Expr) *ir.Expr {
	for ring.Widens(e) {
		e = e.Args[0]
	}
	return e
}
