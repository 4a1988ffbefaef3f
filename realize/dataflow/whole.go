package dataflow

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// A whole is a small whole number, of whatever type: the same number as an I32, and bounds on it.
// They follow from the expression and not from the data, so that a plan suits any weights.
type whole struct {
	value  *ir.Expr
	lo, hi int
}

// deepestWhole is how far asWhole looks into an expression.
const deepestWhole = 8

// asWhole returns e as a whole number, if it is always a small one, and never -0.
func asWhole(e *ir.Expr, depth int) (w whole, ok bool) {
	if w, ok = wholeOfParts(e, depth); ok {
		limit := 1 << (min(e.Type.Bits(), 16) - 1)
		if e.Type.IsFloat() {
			limit = int(min(1/e.Type.Roundoff(), 1<<15))
		}
		if -limit <= w.lo && w.hi < limit {
			return w, true
		}
	}
	return whole{ir.Cast(ir.OpConvert, ir.I32, e), math.MinInt8, math.MaxInt8}, e.Type == ir.I8
}

// wholeOfParts is asWhole, but for whether the number fits its type.
func wholeOfParts(e *ir.Expr, depth int) (_ whole, ok bool) {
	if e.Op == ir.OpConst {
		x := e.Type.Float(e.Bits)
		return whole{number(int(x)), int(x), int(x)}, e.Type != ir.I1 && math.Abs(x) < 1<<15 && e.Type.FromFloat(float64(int(x))) == e.Bits
	}
	if e.Op < ir.OpAdd || depth == 0 || e.Type == ir.I1 {
		return whole{}, false
	}
	x, ok := asWhole(e.Args[0], depth-1)
	y, both := x, ok
	if len(e.Args) == 2 {
		y, both = asWhole(e.Args[1], depth-1)
	}
	switch fixed := both && y.lo == y.hi && y.lo >= 0; {
	case e.Op == ir.OpConvert, e.Op == ir.OpConvertU && x.lo >= 0:
		return x, ok
	case e.Op == ir.OpConvertU:
		return whole{ir.Cast(ir.OpConvertU, ir.I32, e.Args[0]), 0, math.MaxUint8}, e.Args[0].Type == ir.I8
	case e.Op == ir.OpAnd && fixed:
		return whole{ir.Cast(ir.OpConvert, ir.I32, e), 0, y.hi}, true
	case e.Op == ir.OpShr && fixed:
		return whole{ir.Cast(ir.OpConvert, ir.I32, e), x.lo >> y.lo, x.hi >> y.lo}, ok
	case e.Op == ir.OpShrU && fixed && y.lo > 0:
		return whole{ir.Cast(ir.OpConvert, ir.I32, e), 0, math.MaxUint8 >> y.lo}, e.Type == ir.I8
	case e.Op == ir.OpSub && y.lo == y.hi:
		return whole{plus(x.value, -y.lo), x.lo - y.lo, x.hi - y.lo}, ok && both
	case e.Op == ir.OpSub:
		return whole{ir.Apply(ir.OpSub, x.value, y.value), x.lo - y.hi, x.hi - y.lo}, ok && both
	case e.Op == ir.OpAdd:
		return whole{ir.Apply(ir.OpAdd, x.value, y.value), x.lo + y.lo, x.hi + y.hi}, ok && both
	}
	return whole{}, false
}
