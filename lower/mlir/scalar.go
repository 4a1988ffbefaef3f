package mlir

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// plain writes the op that a source would have, with MLIR's meaning where that leaves cases open.
func (w *writer) plain(op ir.Op, args ...value) value {
	x, t := args[0], args[0].typ
	operands := list(each(args, value.String))
	switch integer := !t.elem.IsFloat(); {
	case op == ir.OpSelect:
		return value{w.pure("arith.select %s : %s%s", operands, conditionType(t), args[1].typ), args[1].typ}
	case op == ir.OpPowI:
		return value{w.pure("math.fpowi %s : %s, %s", operands, t, args[1].typ), t}
	case op == ir.OpScale:
		return w.scale(x, args[1])
	case op.IsDot():
		return w.dot(op.Info().Dot, x, args[1], args[2])
	case op == ir.OpNot:
		return w.plain(ir.OpXor, x, w.integer(t, -1))
	case op == ir.OpNeg && integer:
		return w.plain(ir.OpSub, w.integer(t, 0), x)
	case op == ir.OpFMA && integer:
		return w.plain(ir.OpAdd, w.plain(ir.OpMul, x, args[1]), args[2])
	}
	result := value{w.pure("%s %s : %s", op.Spellings(t.elem)[0], operands, t), t}
	if op.IsComparison() {
		result.elem = ir.I1
	}
	return result
}

func conditionType(t typ) string {
	if t.lanes == 0 {
		return ""
	}
	return t.String() + ", "
}

// total writes a primitive with the meaning that the loop IR gives it for every
// operand. Lanes that a mask has left out hold anything, and must do no harm.
func (w *writer) total(op ir.Op, args ...value) value {
	x, y := args[0], args[len(args)-1]
	t := x.typ
	bits, constant := w.bits[y.name]
	switch {
	case (op == ir.OpDiv || op == ir.OpDivU) && !t.elem.IsFloat() && (!constant || bits == 0 || t.elem.Int(bits) == -1):
		if t.elem == ir.I1 {
			return x
		}
		traps := w.plain(ir.OpEq, y, w.integer(t, 0))
		if op == ir.OpDiv {
			lowest := w.plain(ir.OpEq, x, w.splat(t, 1<<(t.elem.Bits()-1)))
			traps = w.plain(ir.OpOr, traps, w.plain(ir.OpAnd, lowest, w.plain(ir.OpEq, y, w.integer(t, -1))))
		}
		return w.plain(op, x, w.plain(ir.OpSelect, traps, w.integer(t, 1), y))
	case (op == ir.OpShl || op == ir.OpShr || op == ir.OpShrU) && (!constant || bits >= uint64(t.elem.Bits())):
		most := w.integer(t, t.elem.Bits()-1)
		shifted := w.plain(op, x, w.plain(ir.OpMinU, y, most))
		if op == ir.OpShr {
			return shifted
		}
		return w.plain(ir.OpSelect, w.plain(ir.OpLeU, y, most), shifted, w.integer(t, 0))
	case (op == ir.OpMaxNum || op == ir.OpMinNum) && (!constant || t.elem.Float(bits) == 0): // maxnumf may return either zero
		number := func(a, b value) value { return w.plain(ir.OpSelect, w.plain(ir.OpEq, a, a), a, b) }
		return w.plain(op-ir.OpMaxNum+ir.OpMax, number(x, y), number(y, x))
	}
	return w.plain(op, args...)
}

// cast writes OpConvert, OpConvertU or OpBitcast.
func (w *writer) cast(op ir.Op, x value, to ir.DType) value {
	from, sign, name := x.elem, "si", ""
	if op == ir.OpConvertU {
		sign = "ui"
	}
	switch {
	case from == to:
		return x
	case op == ir.OpBitcast:
		name = "bitcast"
	case from.IsFloat() && to.IsFloat() && from.Bits() == to.Bits():
		return w.cast(op, w.cast(op, x, ir.F32), to)
	case from.IsFloat() && to.IsFloat() && from.Bits() < to.Bits():
		name = "extf"
	case from.IsFloat() && to.IsFloat():
		name = "truncf"
	case from.IsFloat():
		name = "fpto" + sign
	case to.IsFloat():
		name = sign + "tofp"
	case from.Bits() < to.Bits():
		name = "ext" + sign
	default:
		name = "trunci"
	}
	return value{w.pure("arith.%s %s : %s to %s", name, x, x.typ, x.of(to)), x.of(to)}
}

// scale multiplies by two powers of two, each of which is a normal number. Adding
// a number whose last bit is worth 1 leaves the sum of their exponent fields in the low bits of n.
func (w *writer) scale(x, n value) value {
	if x.elem.Bits() < 32 {
		return w.cast(ir.OpConvert, w.scale(w.cast(ir.OpConvert, x, ir.F32), w.cast(ir.OpConvert, n, ir.F32)), x.elem)
	}
	word, fraction, bias := x.of(ir.I32), 23, 127.0
	if x.elem == ir.F64 {
		word, fraction, bias = x.of(ir.I64), 52, 1023
	}
	sum := w.cast(ir.OpBitcast, w.plain(ir.OpAdd, n, w.splat(x.typ, x.elem.FromFloat(math.Ldexp(1, fraction)+2*bias))), word.elem)
	half := w.plain(ir.OpShrU, sum, w.integer(word, 1))
	for _, field := range []value{half, w.plain(ir.OpSub, sum, half)} {
		x = w.plain(ir.OpMul, x, w.cast(ir.OpBitcast, w.plain(ir.OpShl, field, w.integer(word, fraction)), x.elem))
	}
	return x
}

// dot adds the products one at a time. Unlike the instruction that a dot product
// of floats stands for, it keeps subnormal numbers.
func (w *writer) dot(d *ir.Dot, x, y, sum value) value {
	with := func(op ir.Op, x value, n int) value { return w.plain(op, x, w.integer(x.typ, n)) }
	for i := range d.Group() {
		a, b := ir.Unpack(d, 0, i, x, with), ir.Unpack(d, 1, i, y, with)
		sum = w.plain(ir.OpFMA, w.cast(ir.OpBitcast, a, d.Sum), w.cast(ir.OpBitcast, b, d.Sum), sum)
	}
	return sum
}

// respell converts a scalar between a type as the source spells it, such as index or ui8, and the signless one.
func (w *writer) respell(name, from, to string) string {
	switch {
	case from == to:
		return name
	case from == "index" || to == "index":
		return w.pure("arith.index_cast %s : %s to %s", name, from, to)
	}
	return w.pure("builtin.unrealized_conversion_cast %s : %s to %s", name, from, to)
}
