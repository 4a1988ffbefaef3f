package demand

// A comparison is a kink, and no jump, if both of its outcomes give the same
// value where its operands are equal. To see that, one operand is put in the
// place of the other, and the value is simplified once for each outcome:
//
//	select(x > 0, x, 0.1 * x)    0 and 0: a kink
//	x * convert(x > 0)           0 and 0: a kink
//	select(x > 1, x, 0)          1 and 0: a jump
//
// What cannot be shown equal counts as a jump.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// mostThresholds is how many comparisons of one value are tried, each at the cost of the whole value.
// A piecewise function with more counts as a jump, which is safe.
const mostThresholds = 64

// isThreshold reports whether e is a comparison of floats that a small move can turn.
// A test for NaN or for an infinity is none.
func isThreshold(e *ir.Expr, moved set) bool {
	infinite := func(x *ir.Expr) bool { return x.Op == ir.OpConst && math.IsInf(x.Type.Float(x.Bits), 0) }
	return e.Op.IsComparison() && e.Args[0].Type.IsFloat() && moved.has(e) &&
		e.Args[0].Key() != e.Args[1].Key() && !slices.ContainsFunc(e.Args, infinite)
}

// jumps reports whether a value may jump at one of its comparisons.
func jumps(value *ir.Expr, moved set) bool {
	var thresholds []*ir.Expr
	ir.Walk(func(e *ir.Expr) {
		if isThreshold(e, moved) {
			thresholds = append(thresholds, e)
		}
	}, value)
	return len(thresholds) > mostThresholds || slices.ContainsFunc(thresholds, func(c *ir.Expr) bool {
		return !meets(value, c, c.Args[0], c.Args[1]) && !meets(value, c, c.Args[1], c.Args[0])
	})
}

// meets reports whether both outcomes of a comparison give one value, with an operand replaced by the other.
func meets(value, comparison, from, to *ir.Expr) bool {
	if from.Op == ir.OpConst {
		return false
	}
	given := func(outcome uint64) *ir.Expr {
		return rules.Replace(value, map[ir.Key]*ir.Expr{comparison.Key(): ir.Const(ir.I1, outcome), from.Key(): to, to.Key(): to}, simplify)
	}
	return same(given(0), given(1))
}

// same reports whether two expressions are one, or are constants that differ by rounding.
func same(a, b *ir.Expr) bool {
	if a.Op != ir.OpConst || b.Op != ir.OpConst || !a.Type.IsFloat() {
		return a.Key() == b.Key()
	}
	const roundings = 4 // two on each side, as of a constant and of a product with it
	x, y := a.Type.Float(a.Bits), b.Type.Float(b.Bits)
	return x == y || math.Abs(x-y) <= roundings*a.Type.Roundoff()*min(math.Abs(x), math.Abs(y))
}

// simplify returns an operation on simplified operands in its simplest form, for finite numbers.
func simplify(e *ir.Expr) *ir.Expr {
	if e.Op < ir.OpAdd {
		return e
	}
	is := func(i int, value float64) bool {
		return e.Args[i].Op == ir.OpConst && e.Args[i].Type.Float(e.Args[i].Bits) == value
	}
	tie := len(e.Args) == 2 && same(e.Args[0], e.Args[1])
	switch op := e.Op; {
	case op.IsComparison() && tie: // it turns here too, so either outcome is possible
		return e
	case !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return arg.Op != ir.OpConst }):
		if bits, err := interp.Eval(e); err == nil {
			return ir.Const(e.Type, bits&^signOfZero(e.Type, bits))
		}
	case op == ir.OpSelect && is(0, 0):
		return e.Args[2]
	case op == ir.OpSelect && (e.Args[0].Op == ir.OpConst || same(e.Args[1], e.Args[2])):
		return e.Args[1]
	case (op == ir.OpMul || op == ir.OpAnd) && (is(0, 0) || is(1, 0)), op == ir.OpDiv && is(0, 0), op == ir.OpSub && tie:
		return ir.Const(e.Type, 0)
	case op == ir.OpFMA && (is(0, 0) || is(1, 0)):
		return e.Args[2]
	case op == ir.OpAdd && is(0, 0), op == ir.OpMul && is(0, 1):
		return e.Args[1]
	case (op == ir.OpAdd || op == ir.OpSub) && is(1, 0), (op == ir.OpMul || op == ir.OpDiv) && is(1, 1):
		return e.Args[0]
	case tie && slices.Contains([]ir.Op{ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum}, op):
		return e.Args[0]
	}
	return e
}

// signOfZero returns the bits of a float that is zero, which are at most its sign, and otherwise 0.
func signOfZero(t ir.DType, bits uint64) uint64 {
	if t.IsFloat() && t.Float(bits) == 0 {
		return bits
	}
	return 0
}
