package interval

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/scalar"
)

// discrete applies a function of integers or of truths. Of a division by zero it says nothing.
func (n *node) discrete(x, y Range) Range {
	t := n.Args[0].Type
	known := func(r Range) bool { return r.Lo == r.Hi && r.Magnitude() < exactly }
	if known(x) && known(y) && n.Op.IsPrimitive() {
		return valueOf(n.Type, scalar.Of(n.Op, n.Type, t)(t.FromInt(int64(x.Lo)), t.FromInt(int64(y.Lo)), 0))
	}
	if t == ir.I1 {
		return logical(n.Op, x, y)
	}
	natural := x.Lo >= 0 && y.Lo >= 0
	if n.Op == ir.OpLtU || n.Op == ir.OpLeU {
		x, y = unsigned(x, t), unsigned(y, t)
	}
	if n.Op.IsComparison() {
		return compare(n.Op, x, y)
	}
	r := everything
	switch shift := (Range{Lo: math.Exp2(y.Lo), Hi: math.Exp2(y.Hi)}); {
	case n.Op == ir.OpAdd, n.Op == ir.OpSub, n.Op == ir.OpMul, n.Op == ir.OpNeg, n.Op == ir.OpAbs, n.Op == ir.OpMax, n.Op == ir.OpMin:
		r = defined(n.Op, x, y, y)
	case n.Op == ir.OpDiv, n.Op == ir.OpDivU && natural:
		r = divided(math.Trunc, x, y)
	case n.Op == ir.OpFloorDiv:
		r = divided(math.Floor, x, y)
	case n.Op == ir.OpCeilDiv, n.Op == ir.OpCeilDivU && natural:
		r = divided(math.Ceil, x, y)
	case n.Op == ir.OpRem, n.Op == ir.OpRemU && natural:
		r = remainder(x, y)
	case n.Op == ir.OpRemU && y.Lo > 0:
		r = Range{Hi: y.Hi - 1}
	case n.Op == ir.OpShl && y.Lo >= 0 && y.Hi < float64(t.Bits()):
		r = corners(times, x, shift)
	case (n.Op == ir.OpShr || n.Op == ir.OpShrU && natural) && y.Lo >= 0 && y.Hi < float64(t.Bits()):
		r = divided(math.Floor, x, shift)
	case n.Op == ir.OpShrU && y.Lo >= 0 && y.Hi < float64(t.Bits()):
		r = divided(math.Floor, unsigned(x, t), shift)
	case n.Op == ir.OpNot:
		r = span(-1-x.Lo, -1-x.Hi)
	case n.Op == ir.OpAnd && x.Lo >= 0:
		r = Range{Hi: x.Hi}
	case n.Op == ir.OpAnd && y.Lo >= 0:
		r = Range{Hi: y.Hi}
	}
	if r = loosened(r); r.Partial || r.Lo < n.whole.Lo || r.Hi > n.whole.Hi || r.Hi == -n.whole.Lo { // it may wrap
		return n.whole
	}
	return r
}

// divided rounds a quotient. That of a huge dividend may already have been rounded past a whole number.
func divided(round func(float64) float64, x, y Range) Range {
	r := quotient(x, y)
	if x.Magnitude() >= exactly {
		r.Lo, r.Hi = math.Nextafter(r.Lo, -inf), math.Nextafter(r.Hi, inf)
	}
	return Range{round(r.Lo), round(r.Hi), r.Partial}
}

// unsigned reads the bits of signed integers as natural numbers.
func unsigned(x Range, t ir.DType) Range {
	switch count := math.Ldexp(1, t.Bits()); {
	case x.Lo >= 0:
		return x
	case x.Hi < 0:
		return loosened(Range{Lo: x.Lo + count, Hi: x.Hi + count})
	default:
		return Range{Hi: count}
	}
}

func logical(op ir.Op, x, y Range) Range {
	switch op {
	case ir.OpAnd:
		return Range{Lo: min(x.Lo, y.Lo), Hi: min(x.Hi, y.Hi)}
	case ir.OpOr:
		return Range{Lo: max(x.Lo, y.Lo), Hi: max(x.Hi, y.Hi)}
	default:
		return either
	}
}
