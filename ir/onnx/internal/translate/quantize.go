package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// spread returns a scale or zero point for all of x, for each position of an axis, or for each block along it.
func spread(parameter, x *value, axis, block int) *value {
	switch {
	case parameter.IsSingle():
		return parameter.Reshape()
	case block > 0:
		return parameter.Repeat(axis, block, x.Size(axis)).OfShape(x.Shape()...)
	}
	return parameter.OfShape(x.Size(axis)).Along(axis, x.Rank())
}

// zeroPoint returns an optional input, which is 0 of a type by default.
func (n *node) zeroPoint(i int, t format.Type) *value {
	if !n.has(i) {
		return n.Number(t, 0)
	}
	return n.input(i)
}

// less returns x - zero, which is x if that is known to be 0.
func less(x, zero *value) *value {
	if isZero(zero) {
		return x
	}
	return x.Sub(zero.Cast(x.Type))
}

// quantized rounds x, which is in units of the scale, to the type of a zero point.
func quantized(x, zero *value) *value {
	x.Graph().Require(!zero.Type.IsFloat() && zero.Type.Bits() <= 16, "to quantize to %s is not supported", zero.Type)
	least, greatest := zero.Type.Limits()
	x = x.Apply(ir.OpRoundEven).Add(zero.Cast(x.Type))
	x = x.Apply(ir.OpMaxNum, zero.Like(least).Cast(x.Type)).Apply(ir.OpMinNum, zero.Like(greatest).Cast(x.Type))
	return x.Cast(format.Int32).Cast(zero.Type)
}

func dequantized(x, scale, zero *value) *value {
	if x.Type.Bits() > 16 { // a float holds the difference of narrower ones exactly
		x, zero = less(x.Cast(format.Int32), zero), x.Like(0)
	}
	return less(x.Cast(format.Float), zero).Mul(scale.Cast(format.Float))
}

func quantizeLinear(n *node) *value {
	x, scale, axis, block := n.input(0), n.input(1), n.int("axis", 1), n.int("block_size", 0)
	zero, precision := n.zeroPoint(2, n.typed("output_dtype", format.Uint8)), n.typed("precision", scale.Type)
	n.ignore("saturate") // of the floats of 8 bits
	ratio := x.Cast(precision).Div(spread(scale, x, axis, block).Cast(precision))
	return quantized(ratio.Cast(format.Float), spread(zero, x, axis, block))
}

func dequantizeLinear(n *node) *value {
	x, scale, axis, block := n.input(0), n.input(1), n.int("axis", 1), n.int("block_size", 0)
	n.Require(!x.Type.IsFloat(), "it does not take the type %s", x.Type)
	y := dequantized(x, spread(scale, x, axis, block), spread(n.zeroPoint(2, x.Type), x, axis, block)).Cast(n.typed("output_dtype", scale.Type))
	if block > 0 {
		return y.Uncut()
	}
	return y
}

// dynamicallyQuantized spreads the range of x, with 0 in it, over the values of a byte.
func dynamicallyQuantized(x *value) (y, scale, zero *value) {
	all := tensor.Span(0, x.Rank())
	least, greatest := x.Reduce(ir.OpMin, all...).Reshape().Min(0), x.Reduce(ir.OpMax, all...).Reshape().Max(0)
	scale = greatest.Equal(least).Select(1, greatest.Sub(least).Div(255))
	zero = quantized(least.Neg().Div(scale), x.Graph().Number(format.Uint8, 0))
	return quantized(x.Div(scale), zero), scale, zero
}

func dynamicQuantizeLinear(n *node) *value {
	y, scale, zero := dynamicallyQuantized(n.input(0))
	n.set(1, scale)
	n.set(2, zero)
	return y
}

// signed returns weights of 8 bits and their zero point as int8, with the same difference.
func signed(weights, zero *value) (*value, *value) {
	if weights.Like(zero).Type != format.Uint8 {
		return weights, zero
	}
	return weights.Apply(ir.OpXor, 128).Bitcast(format.Int8), zero.Apply(ir.OpXor, 128).Bitcast(format.Int8)
}

// integerProduct is the matrix product of x - xZero and y - yZero. It is multiplied
// out, which changes no bit, so that the operands of its one large sum keep 8 bits.
func integerProduct(x, xZero, y, yZero *value) *value {
	switch {
	case y.Rank() == 1:
		return integerProduct(x, xZero, y.Unsqueeze(1), yZero).Pick(-1, size{})
	case x.Rank() == 1:
		return integerProduct(x.Unsqueeze(0), xZero, y, yZero).Pick(-2, size{})
	}
	x.Graph().Require(x.Type.Bits() <= 8 && y.Type.Bits() <= 8, "its operands must have 8 bits")
	y, yZero = signed(y, yZero)
	sum := x.MatMul(y, format.Int32)
	if !isZero(yZero) {
		sum = sum.Sub(x.Cast(format.Int32).Sum(-1).Mul(yZero.Cast(format.Int32)))
	}
	if !isZero(xZero) {
		sum = sum.Sub(perRow(xZero).Cast(format.Int32).Mul(less(y.Cast(format.Int32), yZero).Sum(-2)))
	}
	return sum
}

// perRow returns a parameter of a matrix, of which a vector has one for each row.
func perRow(parameter *value) *value {
	if parameter.Rank() == 1 {
		return parameter.Unsqueeze(1)
	}
	return parameter
}

func matMulInteger(n *node) *value {
	x, y := n.input(0), n.input(1)
	return integerProduct(x, n.zeroPoint(2, x.Type), y, n.zeroPoint(3, y.Type))
}

func qLinearMatMul(n *node) *value {
	sum := integerProduct(n.input(0), n.input(2), n.input(3), n.input(5))
	scale := perRow(widened(n.input(1))).Mul(widened(n.input(4))).Div(perRow(widened(n.input(6))))
	return quantized(sum.Cast(scale.Type).Mul(scale), perRow(n.input(7)))
}

// integerConv is the convolution of x - xZero and w - wZero, multiplied out as [integerProduct] is.
func (n *node) integerConv(x, xZero, w, wZero *value) *value {
	n.Require(x.Type.Bits() <= 8 && w.Type.Bits() <= 8, "its operands must have 8 bits")
	w, wZero = signed(w, wZero)
	if xZero = xZero.Reshape(); !isZero(wZero) {
		w = less(w.Cast(format.Int16), spread(wZero, w, 0, 0))
	}
	sum := n.convolve(x, w, xZero, format.Int32)
	totals := w.Cast(format.Int32).Sum(tensor.Span(1, w.Rank())...).Reshape(w.Size(0))
	return sum.Sub(totals.Mul(xZero.Cast(format.Int32)).Along(1, sum.Rank()))
}

func convInteger(n *node) *value {
	x, w := n.input(0), n.input(1)
	return n.integerConv(x, n.zeroPoint(2, x.Type), w, n.zeroPoint(3, w.Type))
}

func qLinearConv(n *node) *value {
	sum := n.biased(n.integerConv(n.input(0), n.input(2), n.input(3), n.input(5)), 8)
	scale := n.input(1).Reshape().Mul(spread(n.input(4), sum, 1, 0)).Div(n.input(6).Reshape())
	return quantized(sum.Cast(scale.Type).Mul(scale), n.input(7).Reshape())
}

// real returns the numbers that an input stands for, by the scale and the zero point after it.
func (n *node) real(i int) *value {
	return dequantized(n.input(i), n.input(i+1).Reshape(), n.zeroPoint(i+2, n.input(i).Type).Reshape())
}

// requantized returns y by the scale and the zero point from an input on, in the type of the first input.
func (n *node) requantized(y *value, i int) *value {
	return quantized(y.Div(n.input(i).Reshape()), n.zeroPoint(i+1, n.input(0).Type).Reshape())
}

func qLinear(f ir.Op) op {
	return func(n *node) *value { return n.requantized(n.real(0).Apply(f, n.real(3)), 6) }
}

func qLinearGlobalAveragePool(n *node) *value {
	x := n.real(0)
	if n.flag("channels_last") {
		return n.requantized(x.Mean(tensor.Span(1, x.Rank()-1)...), 3)
	}
	return n.requantized(x.Mean(tensor.Span(2, x.Rank())...), 3)
}

func qGemm(n *node) *value {
	sum := n.plus(integerProduct(n.transposed(0, "transA"), n.input(2), n.transposed(3, "transB"), n.input(5)), 6)
	y := sum.Cast(format.Float).Mul(scaled(n.input(1).Mul(n.input(4)), n.float("alpha", 1)))
	if !n.has(7) {
		return y
	}
	return n.requantized(y, 7)
}

func dynamicQuantizeMatMul(n *node) *value {
	x, scale, zero := dynamicallyQuantized(n.input(0))
	sum := integerProduct(x, zero, n.input(1), n.zeroPoint(3, n.input(1).Type))
	return n.plus(sum.Cast(scale.Type).Mul(scale.Mul(n.input(2))), 4)
}

func matMulIntegerToFloat(n *node) *value {
	x, y, scale := n.input(0), n.input(1), n.input(2).Mul(n.input(3))
	return n.plus(integerProduct(x, n.zeroPoint(4, x.Type), y, n.zeroPoint(5, y.Type)).Cast(scale.Type).Mul(scale), 6)
}

// unpacked returns the first fields of so many bits in the bytes of each row, from the lowest up.
func (n *node) unpacked(bytes *value, bits int, count size) *value {
	n.Require(bits == 2 || bits == 4 || bits == 8, "elements of %d bits are not supported", bits)
	fields := bytes.OfType(format.Uint8).Repeat(-1, 8/bits, count)
	if bits == 8 {
		return fields
	}
	shifts := n.Map(format.Int64, []size{count}, ir.IndexValue(ir.Var(0).Mod(8/bits).Times(bits))).Cast(format.Uint8)
	return fields.Apply(ir.OpShr, shifts).And(1<<bits - 1).Uncut()
}

// matMulNBits multiplies by weights of a few bits, with a scale and a zero point for each block of a column.
func matMulNBits(n *node) *value {
	x, depth, columns := n.input(0), ir.Fixed(n.count("K")), ir.Fixed(n.count("N"))
	bits, block := n.int("bits", 4), n.count("block_size")
	n.ignore("accuracy_level") // which allows less accuracy
	rows := func(x *value) *value { return x.Reshape(columns, n.Quotient(x.Shape(), columns)) }
	weights, scales := n.unpacked(rows(n.input(1)), bits, depth), rows(n.input(2))
	zeros := scales.Like(1 << (bits - 1)).Expand(scales.Shape())
	if given := n.optional(3); given != nil && given.Type.IsFloat() {
		zeros = rows(given)
	} else if given != nil {
		zeros = n.unpacked(rows(given), bits, scales.Size(1)).Cast(scales.Type)
	}
	weights = weights.Cast(scales.Type).Sub(zeros.Repeat(1, block, depth)).Mul(scales.Repeat(1, block, depth)).Uncut()
	return n.plus(product(x, weights.Move(0, 1)), 5)
}

// gatherBlockQuantized is a Gather from a table that DequantizeLinear would give, of which it dequantizes only what it takes.
func gatherBlockQuantized(n *node) *value {
	table, indices, scales, bits := n.input(0), n.input(1), n.input(2), n.int("bits", 4)
	axis, along, block := table.Axis(n.int("gather_axis", 0)), table.Axis(n.int("quantize_axis", 1)), n.int("block_size", 128)
	n.Require(axis < along, "its gather_axis must come before its quantize_axis")
	along += indices.Rank() - 1
	codes := table
	if table.Type.Bits() == 4 { // which shows the compiler how narrow the table is
		codes = table.Cast(format.Int8)
	}
	x, scales, zeros := gather(codes, indices, axis), gather(scales, indices, axis), n.Number(table.Type, 0)
	if n.has(3) {
		zeros = gather(n.input(3), indices, axis)
	}
	if table.Type == format.Uint8 {
		if x = n.unpacked(x, bits, x.Size(-1).Times(8/max(bits, 1))); n.has(3) {
			zeros = n.unpacked(zeros, bits, scales.Size(-1))
		} else {
			zeros = x.Like(1 << (bits - 1))
		}
	}
	return dequantized(x, spread(scales, x, along, block), spread(zeros, x, along, block)).Cast(scales.Type).Uncut()
}
