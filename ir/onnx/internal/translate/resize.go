package translate

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// A kernel gives the weight of a sample at some distance, which is 0 from its radius on.
type kernel struct {
	radius int
	weight func(distance *value) *value
}

var linear = kernel{1, func(d *value) *value { return relu(d.Neg().Add(1)) }}

// defaultCubic is the parameter of the cubic kernel that PyTorch uses.
const defaultCubic = -0.75

func cubic(a float64) kernel {
	return kernel{2, func(d *value) *value {
		near, far := d.Mul(a+2).Sub(a+3).Mul(d).Mul(d).Add(1), d.Sub(5).Mul(d).Add(8).Mul(d).Sub(4).Mul(a)
		return d.AtMost(1).Select(near, d.Less(2).Select(far, 0))
	}}
}

// samples returns the places around each coordinate, along a new last axis.
func samples(at *value, radius int) *value {
	return at.Apply(ir.OpFloor).Unsqueeze(-1).Add(at.Graph().Iota(ir.Fixed(2*radius), 1).Sub(radius - 1).Cast(at.Type))
}

// nearestIndex returns the index on an axis that is nearest to a whole float. That of NaN is 0.
func nearestIndex(at *value, whole size) *value {
	return at.Apply(ir.OpMaxNum, 0).Min(whole.Plus(-1)).Cast(format.Int64)
}

// A resizing is what Resize does to one axis.
type resizing struct {
	axis        int
	from, to    size
	scale       *value
	first, last *value // of the region of interest, or nil
}

func resize(n *node) *value {
	x, mode := n.input(0), n.choice("mode", "nearest", "linear", "cubic")
	transform, rounding := "asymmetric", "floor"
	if n.opset >= 11 {
		transform = n.choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
			"align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize")
		rounding = n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	}
	k, outside := cubic(n.float("cubic_coeff_a", defaultCubic)), n.float("extrapolation_value", 0)
	if n.ignore("antialias", "exclude_outside"); mode == "linear" {
		k = linear
	}
	precision := format.Double
	if mode == "nearest" { // which element is nearest must be as in ONNX Runtime and PyTorch
		precision = format.Float
	}
	y, inside, crops := x, n.Number(format.Bool, 1), transform == "tf_crop_and_resize"
	repeats := transform == "asymmetric" && rounding == "floor" || transform == "half_pixel" && rounding != "floor" && rounding != "ceil"
	for _, r := range n.resizings(x, crops) {
		scale, known := r.scale.Number()
		if n.opset < 11 && scale < 1 {
			rounding = "ceil"
		} else if n.opset < 11 {
			rounding = "floor"
		}
		switch {
		case r.from.Equal(r.to) && (scale == 1 || !known) && !crops && transform != "tf_half_pixel_for_nn":
		case mode == "nearest" && repeats && scale >= 1 && scale == math.Trunc(scale):
			y = y.Repeat(r.axis, int(scale), r.to)
		default:
			at := r.coordinates(transform, precision)
			if mode == "nearest" {
				y = gather(y, nearestIndex(rounded(at, rounding), r.from), r.axis)
			} else {
				y = n.interpolated(asFloat(y), r, at, k)
			}
			if crops {
				inside = inside.And(at.AtLeast(0).And(at.AtMost(r.from.Plus(-1))).Along(r.axis, x.Rank()))
			}
		}
	}
	return inside.Select(y, outside).Cast(x.Type)
}

func rounded(at *value, mode string) *value {
	switch mode {
	case "round_prefer_floor":
		return at.Sub(0.5).Apply(ir.OpCeil)
	case "round_prefer_ceil":
		return at.Add(0.5).Apply(ir.OpFloor)
	}
	return at.Apply(ir.OpNamed(mode))
}

// resizings reads the scales or else the sizes, either of which may be an empty tensor.
func (n *node) resizings(x *value, crops bool) []resizing {
	axes, policy := n.axesOrAll(n.ints("axes"), x.Rank()), n.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
	scales, sizes := n.attribute("scales").Floats, []size(nil)
	if n.has(1) && n.opset < 11 { // from then on it is the region of interest
		scales = n.numbers(1)
	} else if n.has(2) {
		scales = n.numbers(2)
	}
	if n.has(3) {
		sizes = n.sizes(3)
	}
	n.Require(len(scales)+len(sizes) == len(axes) && len(scales)*len(sizes) == 0, "it needs either a scale or a size for each of %d axes", len(axes))
	if len(sizes) > 0 && policy != "stretch" {
		for i, axis := range axes {
			scales = append(scales, float64(n.fixed(sizes[i]))/float64(n.fixed(x.Size(axis))))
		}
		common := map[string]float64{"not_larger": slices.Min(scales), "not_smaller": slices.Max(scales)}[policy]
		for i, axis := range axes {
			scales[i], sizes[i] = common, ir.Fixed(int(min(common*float64(x.Size(axis).Const)+0.5, tensor.Unbounded)))
		}
	}
	var list []resizing
	for i, axis := range axes {
		r, unit := resizing{axis: axis, from: x.Size(axis)}, n.Number(format.Double, 1)
		if len(scales) == 0 {
			r.to, r.scale = sizes[i], unit.Like(sizes[i]).Div(r.from)
			if times := r.to.Nominal() / max(r.from.Nominal(), 1); !r.from.IsFixed() && r.from.Times(times).Equal(r.to) {
				r.scale = unit.Like(times)
			}
		} else if r.to, r.scale = n.rescaled(r.from, scales[i]), unit.Like(scales[i]); len(sizes) > 0 {
			r.to = sizes[i]
		}
		if crops {
			region := n.input(1).OfShape(ir.Fixed(2 * len(axes)))
			r.first, r.last = region.Pick(0, ir.Fixed(i)), region.Pick(0, ir.Fixed(len(axes)+i))
		}
		list = append(list, r)
	}
	// The last axis is gathered element by element, so it is resized while the others are shortest.
	if r := len(list) - 1; r > 0 && list[r].to.Nominal() > list[r].from.Nominal() {
		slices.Reverse(list)
	}
	return list
}

// rescaled rounds down a product of 32 bits, in which a scale such as 0.7 was meant.
func (n *node) rescaled(whole size, scale float64) size {
	n.Require(scale > 0 && scale <= largestCount, "a scale of %v is not supported", scale)
	if scale == math.Trunc(scale) {
		return whole.Times(int(scale))
	}
	sizes, _ := n.Scalar(whole).Cast(format.Float).Mul(scale).Sizes()
	return sizes[0]
}

// coordinates returns the place in the input of each element of the result.
func (r resizing) coordinates(transform string, t format.Type) *value {
	at := r.scale.Graph().Iota(r.to, 1).Cast(t)
	if r.scale = r.scale.Cast(t); r.first != nil {
		r.first, r.last = r.first.Cast(t), r.last.Cast(t)
	}
	centered, end := at.Add(0.5).Div(r.scale).Sub(0.5), at.Like(r.from.Plus(-1))
	single := func() bool { return at.Graph().Same(r.to, one) }
	switch {
	case transform == "asymmetric" || (transform == "align_corners" || transform == "pytorch_half_pixel") && single():
		return at.Div(r.scale)
	case transform == "align_corners":
		return at.Mul(end).Div(r.to.Plus(-1))
	case transform == "tf_half_pixel_for_nn":
		return at.Add(0.5).Div(r.scale)
	case transform == "half_pixel_symmetric":
		return centered.Add(at.Like(r.from).Sub(at.Like(r.to).Div(r.scale)).Div(2))
	case transform != "tf_crop_and_resize":
		return centered
	case single():
		return at.Add(r.first.Add(r.last).Mul(end).Div(2))
	}
	return at.Mul(r.last.Sub(r.first)).Mul(end).Div(r.to.Plus(-1)).Add(r.first.Mul(end))
}

// interpolated resamples one axis at some coordinates.
func (n *node) interpolated(x *value, r resizing, at *value, k kernel) *value {
	stretch := 1.0
	if n.flag("antialias") {
		scale, ok := r.scale.Number()
		n.Require(ok && scale*largestCount >= 1, "it needs a scale that is known, and not tiny, to filter by")
		stretch = min(scale, 1)
	}
	places := samples(at, int(math.Ceil(float64(k.radius)/stretch)))
	weights := k.weight(places.Sub(at.Unsqueeze(-1)).Abs().Mul(stretch))
	if n.flag("exclude_outside") {
		weights = places.AtLeast(0).And(places.Less(r.from)).Select(weights, 0)
	}
	if n.flag("exclude_outside") || stretch < 1 {
		weights = weights.Div(weights.Sum(1))
	}
	shape, rank := tensor.With(x.Shape(), r.axis, r.to), x.Rank()
	domain, tap := slices.Concat(shape, places.Shape()[1:]), []size{ir.Var(r.axis), ir.Var(rank)}
	sample := x.Gather(domain, tensor.With(computed(ir.Vars(rank)), r.axis, nearestIndex(places, r.from).At(tap...))...)
	return n.Total(x.Type, ir.OpAdd, shape, domain[rank:], ir.Apply(ir.OpMul, sample, weights.Cast(x.Type).At(tap...)))
}
