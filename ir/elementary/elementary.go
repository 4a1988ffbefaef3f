// Package elementary defines each composite op by its expansion into primitives.
//
// The interpreter and every back end use the same [Expand], so they agree bit
// for bit. An expansion has no branches, no tables in memory and no hardware
// estimates, and it is right over the whole range of its type: [Ulps] says how
// closely. Infinities, NaN and signed zeros are as in C.
package elementary

import "github.com/lawloom/lawloom/ir"

// A function is a composite of floats.
type function struct {
	// single expands it in f32. If it is nil, f32 goes through double.
	single, double expansion
	ulps32, ulps64 float64
}

// An expansion ignores the operand that it does not have.
type expansion func(x, y value) value

func unary(f func(value) value) expansion { return func(x, _ value) value { return f(x) } }

func both(f expansion, ulps32, ulps64 float64) function { return function{f, f, ulps32, ulps64} }

func rare(f expansion, ulps64 float64) function { return function{nil, f, 1, ulps64} }

var functions = map[ir.Op]function{
	ir.OpRem:      both(fmod, 0, 0),
	ir.OpCopySign: both(copySign, 0, 0),
	ir.OpRound:    both(unary(round), 0, 0),
	ir.OpRsqrt:    both(unary(rsqrt), 1.5, 1.5),
	ir.OpCbrt:     rare(unary(cbrt), 1.5),
	ir.OpPow:      both(pow, 2, 2),
	ir.OpPowI:     both(powI, 1, 1),

	ir.OpExp:   both(unary(exp), 1.5, 1.5),
	ir.OpExp2:  both(unary(exp2), 1.5, 1.5),
	ir.OpExpm1: both(unary(expm1), 2, 2.5),
	ir.OpLog:   both(unary(log), 1.5, 1.5),
	ir.OpLog2:  both(unary(log2), 2.5, 2),
	ir.OpLog10: rare(unary(log10), 1),
	ir.OpLog1p: both(unary(log1p), 2, 2),

	ir.OpSin:   both(unary(sin), 1, 2),
	ir.OpCos:   both(unary(cos), 1, 2),
	ir.OpTan:   both(unary(tan), 1, 4),
	ir.OpAsin:  rare(unary(asin), 3),
	ir.OpAcos:  rare(unary(acos), 3),
	ir.OpAtan:  rare(unary(atan), 2),
	ir.OpAtan2: rare(atan2, 2),

	ir.OpSinh:  rare(unary(sinh), 4),
	ir.OpCosh:  rare(unary(cosh), 2),
	ir.OpTanh:  {unary(tanhSingle), unary(tanhDouble), 6, 4},
	ir.OpAsinh: rare(unary(asinh), 3),
	ir.OpAcosh: rare(unary(acosh), 3),
	ir.OpAtanh: rare(unary(atanh), 4),

	ir.OpErf:  {unary(erfSingle), unary(erfDouble), 6, 2},
	ir.OpErfc: rare(unary(erfc), 6),
}

var integerFunctions = map[ir.Op]expansion{
	ir.OpRem:      rem,
	ir.OpRemU:     remU,
	ir.OpFloorDiv: floorDiv,
	ir.OpCeilDiv:  ceilDiv,
	ir.OpCeilDivU: ceilDivU,
	ir.OpPow:      integerPow,
	ir.OpCtlz:     unary(leadingZeros),
	ir.OpCttz:     unary(trailingZeros),
	ir.OpCtpop:    unary(ones),
}

// Expand returns e with its composites replaced by primitives. A constant
// operand may shorten an expansion, as the 2 of powf(x, 2) does, but the result
// is what it would be if the operand were not known.
func Expand(e *ir.Expr) *ir.Expr { return e.Rewrite(ExpandRoot) }

// ExpandRoot is [Expand] for an expression whose operands have been expanded.
func ExpandRoot(e *ir.Expr) *ir.Expr {
	if !e.Op.IsComposite() {
		return e
	}
	return expansionOf(e.Op, e.Type)(value{e.Args[0]}, value{e.Args[len(e.Args)-1]}).Expr
}

// ExpandNotPositive returns a shorter expansion of one composite, which has the
// same bits wherever its operand is not positive, or nil if there is none.
func ExpandNotPositive(e *ir.Expr) *ir.Expr {
	if e.Op != ir.OpExp && e.Op != ir.OpExp2 || e.Type != ir.F32 && e.Type != ir.F64 {
		return nil
	}
	return decay(e.Op, value{e.Args[0]}).Expr
}

func expansionOf(op ir.Op, t ir.DType) expansion {
	f, ofFloats := functions[op]
	switch {
	case !t.IsFloat() && integerFunctions[op] != nil:
		return integerFunctions[op]
	case !t.IsFloat() || !ofFloats:
		panic("elementary: " + op.String() + " is not defined for " + t.String())
	case t == ir.F64:
		return f.double
	case t != ir.F32:
		return through(ir.F32, expansionOf(op, ir.F32))
	case f.single == nil:
		return through(ir.F64, f.double)
	}
	return f.single
}

// through computes f in a wider type, and rounds the result.
func through(wide ir.DType, f expansion) expansion {
	return func(x, y value) value {
		if y.Type.IsFloat() {
			y = y.convert(wide)
		}
		return f(x.convert(wide), y).convert(x.Type)
	}
}

// Ulps bounds the error of a primitive or composite with a result of type t,
// in units in the last place of the true result. One such unit is at most
// 2*t.Roundoff() of a normal number. The bound is 0 for an exact op.
//
// For ir.OpPowI, multiply the bound by the magnitude of the power; it holds
// where the power of that magnitude is a normal number.
func Ulps(op ir.Op, t ir.DType) float64 {
	f := functions[op]
	switch {
	case !t.IsFloat():
		return 0
	case op.IsDot(): // it rounds after each product
		return 0.5 * float64(op.Info().Dot.Group())
	case op.Info().Rounds:
		return 0.5
	case t == ir.F64:
		return f.ulps64
	case t == ir.F32:
		return f.ulps32
	}
	return min(f.ulps32, 1)
}
