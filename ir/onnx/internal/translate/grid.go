package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// gridSample is one fold over the samples around each point, along all axes together.
func gridSample(n *node) *value {
	x, corners := n.input(0), n.flag("align_corners")
	mode, padding := n.choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic"), n.choice("padding_mode", "zeros", "border", "reflection")
	sizes, rank := spatial(x), x.Rank()
	grid := n.input(1).OfRank(rank)
	grid.OfShape(tensor.With(tensor.With(grid.Shape(), 0, x.Size(0)), rank-1, ir.Fixed(len(sizes)))...)
	shape := slices.Concat(x.Shape()[:2], grid.Shape()[1:rank-1])
	index, inside, weight := computed(ir.Vars(2)), build.Bool(true), asFloat(x).Like(1)
	var over []size
	for d, whole := range sizes {
		at := grid.Pick(-1, ir.Fixed(len(sizes)-1-d)).Add(1)
		if corners {
			at = at.Div(2).Mul(whole.Plus(-1))
		} else {
			at = at.Mul(whole).Sub(1).Div(2)
		}
		k := cubic(defaultCubic)
		if mode != "cubic" && mode != "bicubic" {
			k, at = linear, confined(at, whole, padding, corners)
		}
		places := samples(at, k.radius)
		weights := k.weight(places.Sub(at.Unsqueeze(-1)).Abs())
		if mode == "nearest" {
			places = at.Apply(ir.OpRoundEven).Unsqueeze(-1)
			weights = places.Like(1).Expand(places.Shape())
		}
		places = confined(places, whole, padding, corners)
		tap := append(tensor.With(ir.Vars(rank), 1), ir.Var(rank+d))
		index, over = append(index, nearestIndex(places, whole).At(tap...)), append(over, places.Size(-1))
		inside = n.Arith.Apply(ir.OpAnd, inside, places.AtLeast(0).And(places.Less(whole)).At(tap...))
		weight = weight.Mul(weights.Cast(weight.Type).At(tap...))
	}
	sample := ir.Apply(ir.OpSelect, inside, asFloat(x).Gather(slices.Concat(shape, over), index...), weight.Like(0).At())
	return n.Total(weight.Type, ir.OpAdd, shape, over, weight.Mul(sample).Element()).Cast(x.Type)
}

// confined brings coordinates onto an axis, unless what lies outside it is zeros.
func confined(at *value, whole size, padding string, corners bool) *value {
	if padding == "zeros" {
		return at
	}
	if edge, span := -0.5, whole; padding == "reflection" && !at.Graph().Same(whole, one) {
		if corners {
			edge, span = 0, whole.Plus(-1)
		}
		phase := at.Sub(edge).Abs().Apply(ir.OpRem, span.Times(2))
		at = phase.Min(phase.Neg().Add(span.Times(2))).Add(edge)
	}
	return at.Max(0).Min(whole.Plus(-1))
}

func affineGrid(n *node) *value {
	sizes, corners := n.sizes(1), n.flag("align_corners")
	n.Require(len(sizes) == 4 || len(sizes) == 5, "its size must have 4 or 5 elements")
	rank := len(sizes) - 2
	theta := n.input(0).OfShape(sizes[0], ir.Fixed(rank), ir.Fixed(rank+1))
	column := func(i int) *value {
		return theta.Pick(2, ir.Fixed(i)).Reshape(slices.Concat(sizes[:1], tensor.Ones(rank), ir.Shape(rank))...)
	}
	grid := column(rank)
	for d, whole := range sizes[2:] {
		at := n.Iota(whole, rank+1-d).Cast(theta.Type).Mul(2)
		if corners && !n.Same(whole, one) {
			at = at.Div(whole.Plus(-1))
		} else if !corners {
			at = at.Add(1).Div(whole)
		}
		grid = grid.Add(column(rank - 1 - d).Mul(at.Sub(1)))
	}
	return grid
}
