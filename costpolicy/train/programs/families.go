package programs

import (
	"slices"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
)

type (
	value  = builder.Value
	scalar = builder.Scalar
)

// A family writes programs that the samples lack: with constant weights, other layouts, and random structure.
type family struct {
	name  string
	build func(drawer, *builder.Func) value
}

var families = []family{
	{"linear", drawer.linear},
	{"contraction", drawer.contraction},
	{"weighted_conv", drawer.convolution},
	{"channels_last_conv", drawer.channelsLast},
	{"elementwise", drawer.elementwise},
	{"reduction", drawer.reduction},
}

func (d drawer) write(f family) string {
	function := builder.New("main")
	return function.Return(f.build(d, function))
}

// weights returns a tensor that is mostly a constant.
func (d drawer) weights(f *builder.Func, shape ...int) value {
	if d.IntN(4) == 0 {
		return f.Arg(d.element, shape...)
	}
	return f.Elided(d.element, shape...)
}

func (d drawer) activate(x value) value {
	switch d.IntN(4) {
	case 0:
		return x.ReLU()
	case 1:
		return x.Apply("math.tanh")
	case 2:
		return x.Div(x.Apply("arith.negf").Apply("math.exp").With("arith.addf", 1))
	}
	return x
}

// linear is one or two dense layers.
func (d drawer) linear(f *builder.Func) value {
	x := f.Arg(d.element, d.size(1, 512), d.size(16, 2048))
	for range d.oneOf(1, 1, 2) {
		if width := d.size(8, 2048); d.IntN(2) == 0 {
			x = x.Matmul(d.weights(f, x.Shape[1], width))
		} else {
			x = x.Matmul(d.weights(f, width, x.Shape[1]).Transpose(1, 0)).Add(d.weights(f, width))
		}
		x = d.activate(x)
	}
	return x
}

// contraction sums products of two tensors, whose dimensions are in any order.
func (d drawer) contraction(f *builder.Func) value {
	parallel, extents := 2+d.IntN(2), []int{}
	var loops [3][]int // of the two factors, and the result
	for l := range parallel + d.oneOf(1, 1, 2) {
		extents = append(extents, d.size(3, 512))
		for operand := range loops {
			if l < parallel && (operand == 2 || operand == l%2 || l == 2 && d.IntN(2) == 0) || l >= parallel && operand < 2 {
				loops[operand] = append(loops[operand], l)
			}
		}
	}
	var operands []builder.Operand
	for operand, own := range loops {
		d.Shuffle(len(own), func(i, j int) { own[i], own[j] = own[j], own[i] })
		var shape []int
		var index []ir.Affine
		for _, l := range own {
			shape, index = append(shape, extents[l]), append(index, ir.Var(l))
		}
		if operand < 2 {
			operands = append(operands, f.Arg(d.element, shape...).At(index...))
		} else {
			operands = append(operands, f.Full(d.element, 0, shape...).At(index...))
		}
	}
	return f.Generic(len(extents), operands[:2], operands[2:], func(x []scalar) []scalar {
		return []scalar{f.Op("arith.addf", x[2], f.Op("arith.mulf", x[0], x[1]))}
	})[0]
}

// window draws a square image's batch, channels and side, and the side and stride of a window and of its result.
func (d drawer) window() (batch, channels, side, window, stride, result int) {
	side, window, stride = d.size(7, 112), d.oneOf(1, 1, 3, 3, 3, 5), d.oneOf(1, 1, 1, 2)
	return d.oneOf(1, 1, 1, 2, 4), d.size(3, 512), side, window, stride, (side-1)/stride + 1
}

func (d drawer) convolution(f *builder.Func) value {
	batch, channels, side, window, stride, result := d.window()
	sides, filters := []int{0, 0, window / 2, window / 2}, d.size(8, 512)
	op := builder.Window("conv_2d_nchw_fchw", []int{stride, stride}, []int{1, 1})
	image, bias := f.Arg(d.element, batch, channels, side, side).Pad(sides, sides, 0), d.weights(f, filters)
	return d.activate(f.Named(op, bias.Broadcast([]int{batch, filters, result, result}, 0, 2, 3), image, d.weights(f, filters, channels, window, window)))
}

func (d drawer) channelsLast(f *builder.Func) value {
	batch, channels, side, window, stride, result := d.window()
	sides, name, filters := []int{0, window / 2, window / 2, 0}, "conv_2d_nhwc_hwcf", []int{window, window, channels, d.size(8, 512)}
	if window > 1 && d.IntN(3) == 0 {
		name, filters = "depthwise_conv_2d_nhwc_hwc", filters[:3]
	}
	image, zeros := f.Arg(d.element, batch, side, side, channels).Pad(sides, sides, 0), f.Full(d.element, 0, batch, result, result, filters[len(filters)-1])
	return d.activate(f.Named(builder.Window(name, []int{stride, stride}, []int{1, 1}), zeros, image, d.weights(f, filters...)))
}

// tensor returns an argument of two to four dimensions.
func (d drawer) tensor(f *builder.Func) value {
	shape := make([]int, 2+d.IntN(3))
	for i := range shape {
		shape[i] = d.size(2, []int{4096, 384, 96}[len(shape)-2])
	}
	return f.Arg(d.element, shape...)
}

// combine applies some maps, whose other operands are whole, broadcast or transposed.
func (d drawer) combine(x value, count int) value {
	for range count {
		shape, order := slices.Clone(x.Shape), d.Perm(x.Rank())
		var other value
		switch d.IntN(5) {
		case 0:
			for i, dimension := range order {
				shape[dimension] = x.Shape[i]
			}
			other = x.Func.Arg(d.element, shape...).Transpose(order...)
		case 1, 2:
			for _, dimension := range order[:1+d.IntN(len(order)-1)] {
				shape[dimension] = 1
			}
			other = d.weights(x.Func, shape...)
		default:
			other = x.Func.Arg(d.element, shape...)
		}
		x = x.Apply([]string{"arith.addf", "arith.mulf", "arith.subf", "arith.maximumf"}[d.IntN(4)], other)
	}
	return x
}

func (d drawer) elementwise(f *builder.Func) value {
	return d.activate(d.combine(d.tensor(f), 1+d.IntN(3)))
}

// reduction folds any dimension of a map, and may use the result on the map again.
func (d drawer) reduction(f *builder.Func) value {
	x := d.combine(d.tensor(f), d.IntN(2))
	switch dimension := d.IntN(x.Rank()); d.IntN(4) {
	case 0:
		return x.Sub(x.Mean(dimension))
	case 1:
		return x.Reduce("arith.maximumf", 0, dimension)
	case 2:
		return x.Softmax(dimension)
	default:
		return x.Mul(x).Sum(dimension)
	}
}
