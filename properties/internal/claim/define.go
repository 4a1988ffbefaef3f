package claim

import "github.com/lawloom/lawloom/ir"

// Core returns a claim over the reals in few functions. Of those on floats,
// there remain + - * /, neg, the maxima and minima, floor, sqrt, exp, log,
// powf, fpowi, sin, cos, atan, erf, the comparisons and select.
func (c Claim) Core() Claim {
	return c.Rewrite(func(e *ir.Expr) *ir.Expr {
		if define := definitions[e.Op]; define != nil && e.Type.IsFloat() {
			return define(e.Args[0], e.Args[len(e.Args)-1])
		}
		if e.Op == ir.OpFMA {
			return add(mul(e.Args[0], e.Args[1]), e.Args[2])
		}
		return e
	})
}

type term = *ir.Expr

// definitions gives functions of x, or of x and y, with the domains that they have over the reals.
var definitions = map[ir.Op]func(x, y term) term{
	ir.OpAbs:      func(x, _ term) term { return abs(x) },
	ir.OpCopySign: func(x, y term) term { return signed(abs(x), y) },
	ir.OpCeil:     func(x, _ term) term { return neg(floor(neg(x))) },
	ir.OpTrunc:    func(x, _ term) term { return trunc(x) },
	ir.OpRound:    func(x, _ term) term { return signed(floor(add(abs(x), number(0.5))), x) },
	ir.OpRoundEven: func(x, _ term) term {
		up := floor(add(x, number(0.5)))
		return choose(equal(up, add(x, number(0.5))), mul(number(2), floor(half(up))), up)
	},
	ir.OpRem:   func(x, y term) term { return sub(x, mul(y, trunc(div(x, y)))) },
	ir.OpRsqrt: func(x, _ term) term { return div(number(1), sqrt(x)) },
	ir.OpCbrt: func(x, _ term) term {
		return choose(equal(x, number(0)), x, signed(exp(div(log(abs(x)), number(3))), x))
	},
	ir.OpExp2:  func(x, _ term) term { return exp(mul(x, log(number(2)))) },
	ir.OpExpm1: func(x, _ term) term { return sub(exp(x), number(1)) },
	ir.OpLog2:  func(x, _ term) term { return div(log(x), log(number(2))) },
	ir.OpLog10: func(x, _ term) term { return div(log(x), log(number(10))) },
	ir.OpLog1p: func(x, _ term) term { return log(add(number(1), x)) },
	ir.OpTan:   func(x, _ term) term { return div(ir.Apply(ir.OpSin, x), ir.Apply(ir.OpCos, x)) },
	ir.OpAsin:  func(x, _ term) term { return asin(x) },
	ir.OpAcos:  func(x, _ term) term { return sub(asin(number(1)), asin(x)) },
	ir.OpAtan2: func(y, x term) term {
		behind := ir.Apply(ir.OpAnd, equal(y, number(0)), ir.Apply(ir.OpLt, x, number(0)))
		return choose(behind, mul(number(2), asin(number(1))), twiceAtan(div(y, add(sqrt(add(mul(x, x), mul(y, y))), x))))
	},
	ir.OpSinh:  func(x, _ term) term { return half(sub(exp(x), exp(neg(x)))) },
	ir.OpCosh:  func(x, _ term) term { return half(add(exp(x), exp(neg(x)))) },
	ir.OpTanh:  func(x, _ term) term { return sub(number(1), div(number(2), add(exp(add(x, x)), number(1)))) },
	ir.OpAsinh: func(x, _ term) term { return signed(log(add(abs(x), sqrt(add(mul(x, x), number(1))))), x) },
	ir.OpAcosh: func(x, _ term) term { return log(add(x, mul(sqrt(sub(x, number(1))), sqrt(add(x, number(1)))))) },
	ir.OpAtanh: func(x, _ term) term { return half(log(div(add(number(1), x), sub(number(1), x)))) },
	ir.OpErfc:  func(x, _ term) term { return sub(number(1), ir.Apply(ir.OpErf, x)) },
}

func number(v float64) term    { return ir.Number(ir.F64, v) }
func add(x, y term) term       { return ir.Apply(ir.OpAdd, x, y) }
func sub(x, y term) term       { return ir.Apply(ir.OpSub, x, y) }
func mul(x, y term) term       { return ir.Apply(ir.OpMul, x, y) }
func div(x, y term) term       { return ir.Apply(ir.OpDiv, x, y) }
func equal(x, y term) term     { return ir.Apply(ir.OpEq, x, y) }
func choose(c, x, y term) term { return ir.Apply(ir.OpSelect, c, x, y) }
func neg(x term) term          { return ir.Apply(ir.OpNeg, x) }
func floor(x term) term        { return ir.Apply(ir.OpFloor, x) }
func sqrt(x term) term         { return ir.Apply(ir.OpSqrt, x) }
func exp(x term) term          { return ir.Apply(ir.OpExp, x) }
func log(x term) term          { return ir.Apply(ir.OpLog, x) }
func half(x term) term         { return mul(x, number(0.5)) }
func abs(x term) term          { return ir.Apply(ir.OpMax, x, neg(x)) }
func trunc(x term) term        { return signed(floor(abs(x)), x) }
func twiceAtan(x term) term    { return mul(number(2), ir.Apply(ir.OpAtan, x)) }
func asin(x term) term         { return twiceAtan(div(x, add(number(1), sqrt(sub(number(1), mul(x, x)))))) }

// signed returns x, negated where like is negative.
func signed(x, like term) term { return choose(ir.Apply(ir.OpLt, like, number(0)), neg(x), x) }
