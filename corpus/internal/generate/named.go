package generate

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
)

// accumulator returns the type in which products of type t are summed.
func (g *generator) accumulator(t ir.DType) ir.DType {
	switch t {
	case ir.I8, ir.I16:
		return oneOf(g, ir.I32, t)
	case ir.F16, ir.BF16:
		return oneOf(g, ir.F32, t)
	}
	return t
}

// product contracts the last dimension of x by a named op.
func product(g *generator, x value) []value {
	if x.Rank() == 0 || x.Rank() > 3 {
		return nil
	}
	last := x.Rank() - 1
	op, shape, other := [...]string{"dot", "matvec", "batch_matvec"}[last], slices.Clone(x.Shape[:last]), []int{x.Shape[last]}
	if last == 2 {
		other = []int{x.Shape[0], x.Shape[last]}
	}
	if !g.oneIn(5) {
		n := g.size(min(g.maxPoints/count(x.Shape), 257))
		op, shape, other = [...]string{"vecmat", "matmul", "batch_matmul"}[last], append(shape, n), append(other, n)
	}
	return []value{g.Named(op, g.initial(g.accumulator(x.Elem), 0, shape...), x, g.tensor(x.Elem, other...))}
}

// A windowOp slides over an image. In the layouts, n is the batch, c channels,
// f filters, and h and w are the image's or the window's own.
type windowOp struct {
	name, image, window, result string
	start                       float64
}

var windowOps = []windowOp{
	{"conv_2d_nchw_fchw", "nchw", "fchw", "nfhw", 0},
	{"conv_2d_nhwc_hwcf", "nhwc", "hwcf", "nhwf", 0},
	{"conv_2d_nhwc_fhwc", "nhwc", "fhwc", "nhwf", 0},
	{"depthwise_conv_2d_nchw_chw", "nchw", "chw", "nchw", 0},
	{"depthwise_conv_2d_nhwc_hwc", "nhwc", "hwc", "nhwc", 0},
	{"pooling_nchw_max", "nchw", "hw", "nchw", math.Inf(-1)},
	{"pooling_nchw_sum", "nchw", "hw", "nchw", 0},
	{"pooling_nhwc_min", "nhwc", "hw", "nhwc", math.Inf(1)},
	{"pooling_nhwc_sum", "nhwc", "hw", "nhwc", 0},
	{"conv_1d_nwc_wcf", "nwc", "wcf", "nwf", 0},
	{"conv_1d_ncw_fcw", "ncw", "fcw", "nfw", 0},
	{"pooling_nwc_max", "nwc", "w", "nwc", math.Inf(-1)},
}

func window(g *generator, x value) []value {
	op := oneOf(g, windowOps...)
	if x.Rank() == 0 || x.Rank() > len(op.image) || x.Elem == ir.I1 {
		return nil
	}
	for x.Rank() < len(op.image) {
		x = g.split(x, x.Rank()-1-g.below(x.Rank()))
	}
	low, high := make([]int, x.Rank()), make([]int, x.Rank())
	inWindow, inResult := map[rune]int{}, map[rune]int{}
	var strides, dilations []int
	points := count(x.Shape)
	for d, letter := range op.image {
		inWindow[letter], inResult[letter] = x.Shape[d], x.Shape[d]
		if letter == 'h' || letter == 'w' {
			size, stride, dilation := oneOf(g, 1, 3, 3, 2), oneOf(g, 1, 1, 2, 3), oneOf(g, 1, 1, 1, 2)
			reach := (size-1)*dilation + 1
			low[d] = oneOf(g, 0, reach/2)
			high[d] = max(low[d], reach-low[d]-x.Shape[d])
			inWindow[letter], inResult[letter] = size, (low[d]+x.Shape[d]+high[d]-reach)/stride+1
			strides, dilations, points = append(strides, stride), append(dilations, dilation), points*size
		}
	}
	inWindow['f'] = g.size(min(2*g.maxPoints/points, 65))
	inResult['f'] = inWindow['f']
	if !x.Elem.IsFloat() {
		op.start = 0
	}
	if slices.Max(high) > 0 {
		x = x.Pad(low, high, oneOf(g, op.start, op.start, g.number(x.Elem)))
	}
	out := g.initial(g.accumulator(x.Elem), op.start, spell(op.result, inResult)...)
	return []value{g.Named(builder.Window(op.name, strides, dilations), out, x, g.tensor(x.Elem, spell(op.window, inWindow)...))}
}

func spell(layout string, sizes map[rune]int) (shape []int) {
	for _, letter := range layout {
		shape = append(shape, sizes[letter])
	}
	return shape
}

func namedElementwise(g *generator, x value) []value {
	if x.Elem == ir.I1 {
		return nil
	}
	op, ins := oneOf(g, "add", "sub", "mul", "max", "min"), []value{x}
	switch {
	case !x.Elem.IsFloat() || !g.oneIn(2):
		ins = append(ins, g.tensor(x.Elem, x.Shape...))
	case x.Rank() > 0 && g.oneIn(2):
		op = oneOf(g, []string{"softmax dimension(0)", "softmax dimension(1)", "softmax dimension(2)"}[:min(x.Rank(), 3)]...)
	default:
		op = oneOf(g, "abs", "negf", "square", "tanh", "floor", "copy")
	}
	return []value{g.Named(op, g.Empty(x.Elem, x.Shape...), ins...)}
}

func namedReduce(g *generator, x value) []value {
	if x.Rank() == 0 {
		return nil
	}
	var shape, dimensions []int
	surely := g.below(x.Rank())
	for d, size := range x.Shape {
		if d == surely || g.oneIn(4) {
			dimensions = append(dimensions, d)
		} else {
			shape = append(shape, size)
		}
	}
	how := g.fold(x.Elem)
	return []value{x.ReduceInto(g.initial(x.Elem, how.start, shape...), dimensions, func(args []scalar) []scalar {
		return []scalar{how.step(g, args[0], args[1])}
	})}
}
