package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// A stage cannot store at a computed index. So a scatter is a fold, in which
// each element looks through the updates for those that land on it.

// scattered returns x after an update at each point of further loops at which a condition holds.
func (n *node) scattered(x *value, over []size, here, update *ir.Expr) *value {
	acc := ir.Acc(x.Type.DType(), 0)
	combining := map[string]ir.Op{"add": ir.OpAdd, "mul": ir.OpMul, "max": ir.OpMax, "min": ir.OpMin}
	if f, ok := combining[n.choice("reduction", "none", "add", "mul", "max", "min")]; ok {
		update = n.Combine(x.Type, f, acc, update)
	}
	return n.Fold(x.Shape(), over, tensor.State{Type: x.Type, Init: x.At(ir.Vars(x.Rank())...), Step: ir.Apply(ir.OpSelect, here, update, acc)})[0]
}

// checked is [wrapped], and makes the program fail if an index is out of range.
func (n *node) checked(indices *value, whole size) *value {
	indices = wrapped(indices, whole)
	inside := ir.Apply(ir.OpLtU, indices.At(ir.Vars(indices.Rank())...), build.Index(whole))
	n.Emit(&ir.Stage{Loops: ir.Box(indices.Shape()...), Checks: []ir.Check{{Cond: inside, Message: build.OutOfRange}}})
	return indices
}

func scatterElements(n *node) *value {
	x := n.input(0)
	axis, rank := x.Axis(n.int("axis", 0)), x.Rank()
	indices := n.checked(n.input(1).OfRank(rank), x.Size(axis))
	updates := n.input(2).OfType(x.Type).OfShape(indices.Shape()...)
	for d, spare := range x.Shape() {
		spare = spare.Sub(indices.Size(d))
		n.Require(d == axis || !spare.IsFixed() || spare.Const >= 0, "its indices are larger than its data along axis %d", d)
	}
	domain, at := append(x.Shape(), indices.Size(axis)), tensor.With(ir.Vars(rank), axis, ir.Var(rank))
	here := ir.Apply(ir.OpEq, indices.Padded(domain, at, build.Int(-1)), build.Index(ir.Var(axis)))
	return n.scattered(x, domain[rank:], here, updates.Padded(domain, at, x.Like(0).At()))
}

func scatterND(n *node) *value {
	x, indices := n.input(0), n.input(1)
	depth, over := n.fixed(indices.Size(-1)), indices.Shape()[:indices.Rank()-1]
	n.Require(depth <= x.Rank(), "its indices do not fit a tensor of rank %d", x.Rank())
	updates := n.input(2).OfType(x.Type).OfShape(slices.Concat(over, x.Shape()[depth:])...)
	vars := ir.Vars(x.Rank() + len(over))
	here := build.Bool(true)
	for d := range depth {
		at := n.checked(indices.Pick(-1, ir.Fixed(d)), x.Size(d)).At(vars[x.Rank():]...)
		here = n.Arith.Apply(ir.OpAnd, here, ir.Apply(ir.OpEq, at, build.Index(vars[d])))
	}
	return n.scattered(x, over, here, updates.At(slices.Concat(vars[x.Rank():], vars[depth:x.Rank()])...))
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
		n.checked(start.Less(0).Select(tensor.Unbounded, start), cache.Size(axis).Sub(update.Size(axis)).Plus(1))
	}
	return overwritten(cache, update, from, axis)
}

// overwritten returns x with elements of an update. From says which along an axis, and is out of range for none.
func overwritten(x, update, from *value, axis int) *value {
	count := update.OfShape(tensor.With(x.Shape(), axis, update.Size(axis))...).Size(axis)
	if count.Equal(size{}) {
		return x
	}
	vars, inside := ir.Vars(x.Rank()), from.AtLeast(0).And(from.Less(count))
	index := tensor.With(computed(vars), axis, inside.Select(from, 0).Expand(x.Shape()).At(vars...))
	return inside.Select(x.Graph().Map(update.Type, x.Shape(), update.Gather(x.Shape(), index...)), x)
}
