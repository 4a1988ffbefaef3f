package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// scatter stores each of the node's updates, in order, at the index that goes with its own.
func (n *node) scatter(x, updates *value, index func(at []size) []*ir.Expr) *value {
	combining := map[string]ir.Op{"add": ir.OpAdd, "mul": ir.OpMul, "max": ir.OpMax, "min": ir.OpMin}
	f, combines := combining[n.choice("reduction", "none", "add", "mul", "max", "min")]
	y := x.Variable()
	n.input(1).Tensor()
	x.Like(updates).Tensor()
	n.Nest(func(nest tensor.Nest) {
		nest.For(updates.Shape(), func(at []size) {
			update := element(updates, at...)
			if combines {
				update = nest.Gather(y, index(at)).Apply(f, update)
			}
			nest.Scatter(y, index(at), update)
		})
	})
	return y.Value()
}

func scatterElements(n *node) *value {
	x, indices := n.input(0), n.input(1)
	axis := x.OfRank(indices.Rank()).Axis(n.int("axis", 0))
	return n.scatter(x, n.input(2).OfShape(indices.Shape()...), func(at []size) []*ir.Expr {
		return tensor.With(computed(at), axis, indexAt(indices, x.Size(axis), at...))
	})
}

func scatterND(n *node) *value {
	x, indices := n.input(0), n.input(1)
	depth, lists := n.fixed(indices.Size(-1)), indices.Rank()-1
	n.Require(depth <= x.Rank(), "its indices do not fit a tensor of rank %d", x.Rank())
	updates := n.input(2).OfShape(slices.Concat(indices.Shape()[:lists], x.Shape()[depth:])...)
	return n.scatter(x, updates, func(at []size) (index []*ir.Expr) {
		for d := range depth {
			index = append(index, indexAt(indices, x.Size(d), append(at[:lists:lists], ir.Fixed(d))...))
		}
		return append(index, computed(at[lists:])...)
	})
}

// tensorScatter writes into a cache.
func tensorScatter(n *node) *value {
	cache, update, circular := n.input(0), n.input(1), n.choice("mode", "linear", "circular") == "circular"
	axis, start := cache.Axis(n.int("axis", -2)), n.Number(format.Int64, 0)
	if n.has(2) {
		start = n.input(2).Along(0, cache.Rank())
	}
	from := n.Iota(cache.Size(axis), 1).Along(axis, cache.Rank()).Sub(start)
	if circular {
		from = wrapped(from.Apply(ir.OpRem, cache.Size(axis)), cache.Size(axis))
	} else if n.has(2) {
		fits := start.AtLeast(0).And(start.AtMost(cache.Size(axis).Sub(update.Size(axis)))).Reduce(ir.OpMin, 0)
		n.Check(fits.Reshape().At(), build.OutOfRange)
	}
	return overwritten(cache, update, from, axis)
}

// overwritten returns x with elements of an update. From says which along an axis, and is out of range for none.
func overwritten(x, update, from *value, axis int) *value {
	count := update.OfShape(tensor.With(x.Shape(), axis, update.Size(axis))...).Size(axis)
	if !x.Graph().Assume(count.Plus(-1)) {
		return x
	}
	vars, inside := ir.Vars(x.Rank()), from.AtLeast(0).And(from.Less(count))
	index := tensor.With(computed(vars), axis, inside.Select(from, 0).Expand(x.Shape()).At(vars...))
	return inside.Select(x.Graph().Map(update.Type, x.Shape(), update.Gather(x.Shape(), index...)), x)
}
