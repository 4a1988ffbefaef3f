package tensor

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
)

// A State is one result of a fold.
type State struct {
	Type format.Type
	// Init is over the result's coordinates. Step is over those and then the
	// reduction's, and reads the state by [ir.Acc].
	Init, Step *ir.Expr
}

// Fold returns tensors of a shape, each element of which takes a step at every point of further loops.
func (g *Graph) Fold(shape, over []Size, states ...State) []*Value {
	domain := g.Sizes.ResolveAll(slices.Concat(shape, over))
	g.Require(len(domain) <= ir.MaxLoops, "it has more than the limit of %d loops", ir.MaxLoops)
	g.CheckShape(ir.I8, over)
	s := &ir.Stage{Loops: ir.Box(domain...)}
	results := Each(states, func(state State) *Value {
		g.checkReads(shape, state.Init)
		g.checkReads(domain, state.Step)
		v := g.stored(state.Type, shape)
		s.Outputs = append(s.Outputs, ir.Output{Tensor: v.tensor, Index: ir.Vars(len(shape)), Init: state.Init, Value: state.Step})
		return v
	})
	g.Emit(s)
	return results
}

// Combine returns op(x, y) on a type, for a step of a fold.
func (g *Graph) Combine(t format.Type, op ir.Op, x, y *ir.Expr) *ir.Expr {
	return ir.Apply(g.opOn(t, op), x, y)
}

// Total is Fold for one state that combines terms by addition, multiplication, max or min.
func (g *Graph) Total(t format.Type, op ir.Op, shape, over []Size, term *ir.Expr) *Value {
	least, greatest := t.Limits()
	identity := map[ir.Op]*ir.Expr{ir.OpAdd: ir.Number(term.Type, 0), ir.OpMul: ir.Number(term.Type, 1), ir.OpMax: least, ir.OpMin: greatest}[op]
	if logical, ok := map[ir.Op]ir.Op{ir.OpMax: ir.OpOr, ir.OpMin: ir.OpAnd}[op]; ok && t == format.Bool {
		op = logical
	}
	return g.Fold(shape, over, State{t, identity, g.Combine(t, op, ir.Acc(term.Type, 0), term)})[0]
}

// reduction returns the loops of a fold over some axes, which stay with size 1, and the element at each point.
func (v *Value) reduction(axes []int) (shape, over []Size, element *ir.Expr) {
	shape, index := v.Shape(), ir.Vars(v.Rank())
	for _, axis := range slices.Sorted(slices.Values(v.g.Axes(axes, v.Rank()))) {
		index[axis] = ir.Var(v.Rank() + len(over))
		over, shape[axis] = append(over, shape[axis]), one
	}
	return shape, over, v.At(index...)
}

// Reduce is [Graph.Total] over some axes, which stay with size 1.
func (v *Value) Reduce(op ir.Op, axes ...int) *Value {
	if len(axes) == 0 {
		return v
	}
	shape, over, element := v.reduction(axes)
	return v.g.Total(v.Type, op, shape, over, element)
}

// Sum adds along some axes, which stay with size 1.
func (v *Value) Sum(axes ...int) *Value { return v.Reduce(ir.OpAdd, axes...) }

// Mean averages along some axes, which stay with size 1.
func (v *Value) Mean(axes ...int) *Value {
	return v.Sum(axes...).Div(v.g.Product(Each(axes, v.Size)...))
}

// Extreme returns the states of a fold that finds the greatest or least of its terms, as op
// says, and the position that goes with it: the first of several, or else the last.
func (g *Graph) Extreme(t format.Type, op ir.Op, last bool, term, position, start *ir.Expr) []State {
	best, beats := ir.Acc(term.Type, 0), ir.OpLt
	if last {
		beats = ir.OpLe
	}
	worst, other := t.Limits()
	better := g.Combine(t, beats, best, term)
	if op == ir.OpMin {
		worst, better = other, g.Combine(t, beats, term, best)
	}
	return []State{
		{t, worst, ir.Apply(ir.OpSelect, better, term, best)},
		{format.Int64, start, ir.Apply(ir.OpSelect, better, position, ir.Acc(ir.I64, 1))},
	}
}

// ArgExtreme returns the positions that [Graph.Extreme] finds along an axis, which stays with size 1.
func (v *Value) ArgExtreme(op ir.Op, axis int, last bool) *Value {
	shape, over, element := v.reduction([]int{axis})
	return v.g.Fold(shape, over, v.g.Extreme(v.Type, op, last, element, ir.IndexValue(ir.Var(v.Rank())), ir.Const(ir.I64, 0))...)[1]
}

// Contract returns the sums of the products of two elements, both converted to a type.
func (g *Graph) Contract(t format.Type, shape, over []Size, x *Value, atX []Size, y *Value, atY []Size) *Value {
	left, right := g.convert(x.At(atX...), x.Type, t), g.convert(y.At(atY...), y.Type, t)
	return g.Total(t, ir.OpAdd, shape, over, g.Combine(t, ir.OpMul, left, right))
}

// MatMul returns the matrix product as NumPy defines it, computed in a type.
func (v *Value) MatMul(w *Value, t format.Type) *Value {
	switch {
	case w.Rank() == 1:
		return v.MatMul(w.Unsqueeze(1), t).Pick(-1, Size{})
	case v.Rank() == 1:
		return v.Unsqueeze(0).MatMul(w, t).Pick(-2, Size{})
	}
	v.g.Require(v.g.Unify(v.Size(-1), w.Size(-2)), "the shapes %v and %v cannot be multiplied", v.Shape(), w.Shape())
	batch := v.g.BroadcastShape(v.Shape()[:v.Rank()-2], w.Shape()[:w.Rank()-2])
	n := len(batch)
	index := func(x *Value, row, column int) []Size {
		return append(Pinned(ir.Vars(n)[n+2-x.Rank():], x.Shape()[:x.Rank()-2]), ir.Var(row), ir.Var(column))
	}
	return v.g.Contract(t, append(batch, v.Size(-2), w.Size(-1)), []Size{v.Size(-1)}, v, index(v, n, n+2), w, index(w, n+2, n+1))
}
