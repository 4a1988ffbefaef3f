package properties

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// findSides says how a law is matched, or notes why it will never rewrite anything.
//
// The algebra expands arithmetic as a polynomial, and consults laws at the functions in it. So a side is matched
// if a function is at its top, or if it passes through the other side. Failing that, arithmetic around a function is matched.
func (l *Law) findSides() {
	if l.matched(l.Left, l.Right) || l.matched(l.Right, l.Left) || l.Exact && len(l.When) == 0 && l.binds(l.Left) {
		return
	}
	for i, side := range []*ir.Expr{l.Left, l.Right} {
		l.Arithmetic[i] = l.binds(side) && !isPolynomial(side)
	}
	switch {
	case l.Arithmetic != [2]bool{}:
	case isPolynomial(l.Left) && isPolynomial(l.Right):
		l.Note = "never applied: arithmetic is expanded by the ring laws alone"
	default:
		l.Note = "never applied: no side has both a function call and all the variables"
	}
}

func (l *Law) matched(from, to *ir.Expr) bool {
	passes := len(to.Args) == 2 && to.Args[0].Op == from.Op && to.Args[1].Op == from.Op &&
		slices.ContainsFunc(from.Args, func(arg *ir.Expr) bool { return len(arg.Args) == 2 })
	return l.binds(from) && (passes || !isArithmetic(from))
}

// binds reports whether a side has every variable that the law uses.
func (l *Law) binds(side *ir.Expr) bool {
	count := func(roots ...*ir.Expr) int {
		seen := map[uint64]bool{}
		ir.Walk(func(e *ir.Expr) {
			if e.Op == ir.OpParam {
				seen[e.Bits] = true
			}
		}, roots...)
		return len(seen)
	}
	return count(side) == count(append([]*ir.Expr{l.Left, l.Right}, l.When...)...)
}

// isArithmetic reports whether e is a variable, a number, or topped by an operation of a field.
func isArithmetic(e *ir.Expr) bool {
	return len(e.Args) == 0 || e.Op == ir.OpDiv && e.Type.IsFloat() ||
		slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpNeg, ir.OpMul, ir.OpFMA}, e.Op)
}

func isPolynomial(e *ir.Expr) bool {
	return isArithmetic(e) && !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !isPolynomial(arg) })
}
