package support

// Rounding is monotone. So where an operation is monotone in each operand, its
// values at the corners, rounded as the program rounds them, bound all others.

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// A span is the numbers from lo to hi, both included. It does not tell the zeros apart.
type span struct{ lo, hi float64 }

func (s span) hasZero() bool { return s.lo <= 0 && 0 <= s.hi }

func (s span) covers(other span) bool { return s.lo <= other.lo && other.hi <= s.hi }

func (s span) isFinite() bool { return !math.IsInf(s.lo, 0) && !math.IsInf(s.hi, 0) }

// largest returns the greatest finite number of a float type.
func largest(t ir.DType) float64 { return t.Float(t.FromFloat(math.Inf(1)) - 1) }

// leastNormal returns the least positive number of a float type that has all its digits.
func leastNormal(t ir.DType) float64 { return t.Float(1) / (2 * t.Roundoff()) }

// isExact reports whether v is a number that both the type and a float64 hold.
func isExact(t ir.DType, v float64) bool {
	if t.IsFloat() {
		return !math.IsNaN(v)
	}
	limit := math.Ldexp(1, min(t.Bits()-1, 52))
	return -limit <= v && v < limit
}

// apply returns what is known of an operation, given that of its operands.
func apply(e *ir.Expr, args []outcome) outcome {
	if len(args) == 0 {
		return outcome{}
	}
	from, all := e.Args[0].Type, outcome{known: true}
	for _, o := range args {
		if !from.IsFloat() && ((e.Op == ir.OpAnd || e.Op == ir.OpMul) && o.is(0) || e.Op == ir.OpOr && o.is(-1)) {
			return o
		}
		all.known = all.known && o.known
		all = all.also(o.given)
	}
	if converts := e.Op == ir.OpConvert || e.Op == ir.OpConvertU; converts && !from.IsFloat() && e.Type.IsFloat() && !all.known {
		limit := e.Type.Float(e.Type.FromFloat(math.Ldexp(1, from.Bits())))
		return outcome{span: span{-limit, limit}, known: true}
	}
	if !all.known || !isMonotone(e, args) {
		return outcome{}
	}
	all.span = span{math.Inf(1), math.Inf(-1)}
	for corner := range 1 << len(args) {
		v := at(e, args, corner)
		all.span, all.known = span{min(all.lo, v), max(all.hi, v)}, all.known && isExact(e.Type, v)
	}
	if e.Op == ir.OpAbs && args[0].hasZero() {
		all.lo = 0
	}
	return all
}

// isMonotone reports whether the corners of the operands bound an operation, and show any NaN.
func isMonotone(e *ir.Expr, args []outcome) bool {
	x, y, from := args[0], args[len(args)-1], e.Args[0].Type
	points := x.lo == x.hi && y.lo == y.hi
	switch e.Op {
	case ir.OpAdd, ir.OpSub, ir.OpNeg, ir.OpAbs, ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum, ir.OpLt, ir.OpLe:
		return true
	case ir.OpMul, ir.OpFMA:
		return (x.isFinite() || !args[1].hasZero()) && (args[1].isFinite() || !x.hasZero())
	case ir.OpDiv:
		return from.IsFloat() && !y.hasZero()
	case ir.OpConvert:
		return e.Type.IsFloat() || !from.IsFloat() && (points || isExact(e.Type, x.lo) && isExact(e.Type, x.hi))
	case ir.OpConvertU:
		return !from.IsFloat() && (points || x.lo >= 0 && e.Type.IsFloat())
	case ir.OpEq, ir.OpNot, ir.OpAnd, ir.OpOr, ir.OpXor:
		return points
	default:
		domain := e.Op.Info().Domain
		return e.Op.Info().Monotone && (domain == nil || domain.Lo < x.lo && x.hi <= domain.Hi)
	}
}

// at returns an operation's value at a corner of its operands. Of integers it does not wrap.
func at(e *ir.Expr, args []outcome, corner int) float64 {
	ends, bits := make([]float64, len(args)), make([]uint64, len(args))
	for i, o := range args {
		if ends[i] = o.lo; corner>>i&1 != 0 {
			ends[i] = o.hi
		}
		bits[i] = e.Args[i].Type.FromFloat(ends[i])
	}
	if exact := e.Op.Info().Float; exact != nil && !e.Type.IsFloat() && !e.Op.IsComparison() {
		return exact(ends[0], ends[len(ends)-1])
	}
	return e.Type.Float(interp.Apply(e.Op, e.Type, e.Args[0].Type, bits...))
}
