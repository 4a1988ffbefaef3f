package generate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

func transpose(g *generator, x value) []value {
	if x.Rank() < 2 {
		return nil
	}
	order := g.shuffled(x.Rank())
	slices.Reverse(order[x.Rank()-2:])
	return []value{x.Transpose(order...)}
}

func broadcast(g *generator, x value) []value {
	if x.Rank() >= maxRank {
		return nil
	}
	d := g.below(x.Rank() + 1)
	return []value{x.Broadcast(slices.Insert(slices.Clone(x.Shape), d, g.size(g.maxElements/count(x.Shape))), d)}
}

func collapse(g *generator, x value) []value {
	if x.Rank() < 2 {
		return nil
	}
	d := g.below(x.Rank() - 1)
	return []value{x.Collapse(d, 2+g.below(x.Rank()-d-1))}
}

func expand(g *generator, x value) []value {
	if x.Rank() == 0 || x.Rank() >= maxRank {
		return nil
	}
	return []value{g.split(x, g.below(x.Rank()))}
}

// split writes dimension d as two.
func (g *generator) split(x value, d int) value {
	var divisors []int
	for n := 1; n <= x.Shape[d]; n++ {
		if x.Shape[d]%n == 0 {
			divisors = append(divisors, n)
		}
	}
	outer := oneOf(g, divisors...)
	return x.Expand(d, outer, x.Shape[d]/outer)
}

// part chooses a strided box within a shape.
func (g *generator) part(shape []int) (offsets, sizes, strides []int) {
	for _, n := range shape {
		offset, size, stride := 0, n, 1
		if g.oneIn(2) {
			offset, stride = g.below((n+1)/2), oneOf(g, 1, 1, 2, 3)
			size = (n-1-offset)/stride + 1
			size -= g.below((size + 1) / 2)
		}
		offsets, sizes, strides = append(offsets, offset), append(sizes, size), append(strides, stride)
	}
	return offsets, sizes, strides
}

func slice(g *generator, x value) []value { return []value{x.Slice(g.part(x.Shape))} }

// insert replaces a part of x by other data, or by a function of that part.
func insert(g *generator, x value) []value {
	offsets, sizes, strides := g.part(x.Shape)
	if g.oneIn(2) {
		part := x.Slice(offsets, sizes, strides)
		changed := g.Map(x.Elem, func(in []scalar) scalar { return g.binary(in[0], g.constant(x.Elem)) }, part)
		return []value{x.Insert(changed, offsets, strides)}
	}
	return []value{x.Insert(g.tensor(x.Elem, sizes...), offsets, strides)}
}

func pad(g *generator, x value) []value {
	if x.Rank() == 0 {
		return nil
	}
	var low, high []int
	for range x.Shape {
		low, high = append(low, oneOf(g, 0, 0, 1, 2)), append(high, oneOf(g, 0, 1, 1, 3))
	}
	return []value{x.Pad(low, high, g.number(x.Elem))}
}

func concat(g *generator, x value) []value {
	if x.Rank() == 0 {
		return nil
	}
	d, parts := g.below(x.Rank()), []value{x}
	for range 1 + g.below(2) {
		shape := slices.Clone(x.Shape)
		if g.oneIn(2) {
			shape[d] = g.size(shape[d])
		}
		parts = slices.Insert(parts, g.below(len(parts)+1), g.tensor(x.Elem, shape...))
	}
	return []value{g.Concat(d, parts...)}
}

// gather looks x up along one dimension, at positions that are data.
func gather(g *generator, x value) []value {
	if x.Rank() == 0 {
		return nil
	}
	d, shape := g.below(x.Rank()), slices.Clone(x.Shape)
	shape[d] = g.size(g.maxElements * x.Shape[d] / count(x.Shape))
	t := oneOf(g, ir.I64, ir.I32)
	positions := g.tensor(t, shape[d]).At(ir.Var(d))
	if g.oneIn(2) {
		positions = g.tensor(t, shape...).At(ir.Vars(len(shape))...)
	}
	out := g.Empty(x.Elem, shape...).At(ir.Vars(len(shape))...)
	return g.Generic(len(shape), []operand{positions}, []operand{out}, func(args []scalar) []scalar {
		index := make([]scalar, len(shape))
		for i := range index {
			index[i] = g.Index(i)
		}
		index[d] = g.Cast("arith.index_cast", 0, g.Op("arith.remui", args[0], g.Const(t, float64(x.Shape[d]))))
		return []scalar{x.Extract(index...)}
	})
}
