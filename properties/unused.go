package properties

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// note says why a true law will never rewrite anything, or returns "".
//
// The algebra expands arithmetic as a polynomial, and consults laws only at the
// functions in it. So a side is matched if a function is at its top. Arithmetic
// is matched only where it passes through the other side, or is unfolded by an exact law.
func (l *Law) note() string {
	switch {
	case l.matched(l.Left, l.Right), l.matched(l.Right, l.Left), l.Exact && len(l.When) == 0 && l.binds(l.Left):
		return ""
	case isPolynomial(l.Left) && isPolynomial(l.Right):
		return "never applied: arithmetic is expanded by the ring laws alone"
	case isArithmetic(l.Left) && isArithmetic(l.Right):
		return "never applied: put a function call alone on one side, as arithmetic is not matched"
	case isArithmetic(l.Left) || isArithmetic(l.Right):
		return "never applied: one side is not a function call, and the other lacks some of the variables"
	}
	return "never applied: neither side has all the variables"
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
