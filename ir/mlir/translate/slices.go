package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A subset is the part of an array that a slice names.
type subset struct {
	shape   []ir.Affine // without the dimensions of size 1 that the slice drops
	steps   []ir.Affine // from the offsets, where variable i is dimension i of shape
	offsets []*ir.Expr
	sizes   []*ir.Expr // those of shape, which has 0 for one that varies in a nest
}

// readSubset reads the offsets, sizes and strides of a slice of some rank, whose
// own type is t and whose dynamic entries are the operands from next on.
func readSubset(tr *translator, rank int, t *syntax.Type, next int) (x subset) {
	x.offsets = tr.mixed("static_offsets", rank, &next)
	sizes, strides := tr.mixed("static_sizes", rank, &next), tr.mixed("static_strides", rank, &next)
	x.steps = make([]ir.Affine, rank)
	kept := t.Shape
	for dim, stated := range tr.op.ints("static_sizes") {
		// Which of several dimensions of size 1 is dropped makes no difference.
		if stated == 1 && (len(kept) == 0 || kept[0] != 1 && len(kept) < rank-dim) {
			continue
		}
		x.steps[dim] = ir.Var(len(x.shape)).Times(fixedStride(tr, strides[dim]))
		var size ir.Affine
		if tr.nest == nil || tr.nest.IsInvariant(sizes[dim]) {
			size = tr.graph.Size(sizes[dim])
		}
		x.shape, x.sizes, kept = append(x.shape, size), append(x.sizes, sizes[dim]), kept[min(len(kept), 1):]
	}
	tr.graph.CheckShape(tr.op.dtype(t), x.shape)
	return x
}

// fixedIndex returns where the subset's elements lie in an array, which must hold them.
func fixedIndex(tr *translator, x subset, operand int) []ir.Affine {
	index := tr.graph.SizeList(x.offsets)
	for dim, step := range x.steps {
		index[dim] = index[dim].Add(step)
	}
	tr.graph.InRange(x.shape, index, shapeOf(tr.operand(operand)), tr.op.Operands[operand].Name)
	return index
}

// moves reports whether only the data can tell that the subset lies within a shape.
func (x subset) moves(tr *translator, shape []ir.Affine) bool {
	var index []ir.Affine
	for dim, e := range x.offsets {
		if e.Op != ir.OpConst && e.Op != ir.OpIndex {
			return true
		}
		index = append(index, tr.graph.Size(e).Add(x.steps[dim]))
	}
	return tr.graph.MayLeave(x.shape, index, shape)
}

// index returns where the subset's elements lie, whatever its offsets are.
func (x subset) index(tr *translator) []*ir.Expr {
	index := make([]*ir.Expr, len(x.steps))
	for dim, step := range x.steps {
		if offset, ok := build.AffineOf(x.offsets[dim]); ok {
			index[dim] = build.Index(offset.Add(step))
		} else {
			index[dim] = tr.arith.Apply(ir.OpAdd, x.offsets[dim], build.Index(step))
		}
	}
	return index
}

func extractSlice(tr *translator) []value {
	source := tr.array(0)
	x := readSubset(tr, len(shapeOf(source)), tr.op.resultType(), 1)
	if t, ok := source.(*ir.Tensor); ok && x.moves(tr, t.Shape) {
		return tr.result(x.shape, ir.Gather(t, x.index(tr)...))
	}
	results := window(tr, source, x.shape, fixedIndex(tr, x, 0))
	if v, ok := results[0].(*view); ok && ir.LoopsOf(x.steps...).Len() < len(x.shape) {
		v.repeats = true
	}
	return results
}

// readInsertion returns where an op puts a patch in its second operand, and that patch.
func readInsertion(tr *translator) (x subset, patch value) {
	patch = tr.array(0)
	t, shape := describe(tr.array(1))
	x = readSubset(tr, len(shape), tr.op.Operands[0].Type, 2)
	if have, _ := describe(patch); have != t {
		tr.fail("elements of %s cannot be stored as %s", have, t)
	}
	tr.graph.SameShape(shapeOf(patch), x.shape)
	return x, patch
}

func insertSlice(tr *translator) []value {
	x, patch := readInsertion(tr)
	base := tr.array(1)
	if shape := shapeOf(base); x.moves(tr, shape) && !build.Domain(x.shape).IsEmpty() {
		return tr.result(shape, overlayMoving(tr, base, x, patch))
	}
	return []value{tr.memory.overlay(tr.resultName(0), base, fixedIndex(tr, x, 1), patch)}
}

// overlayMoving returns an element of base with patch put in a subset whose offsets are data.
func overlayMoving(tr *translator, base value, x subset, patch value) *ir.Expr {
	inside, index := build.Bool(true), slices.Repeat([]*ir.Expr{build.Int(0)}, len(x.shape))
	for dim, step := range x.steps {
		_, reach := build.Domain(x.shape).Extremes(step)
		ends := []*ir.Expr{x.offsets[dim], tr.arith.Apply(ir.OpAdd, x.offsets[dim], build.Index(reach))}
		tr.graph.CheckIndex(ends, slices.Repeat(shapeOf(base)[dim:dim+1], 2))
		distance := tr.arith.Apply(ir.OpSub, ir.IndexValue(ir.Var(dim)), x.offsets[dim])
		if !reach.Plus(1).Equal(shapeOf(base)[dim]) { // one that spans a dimension starts at 0, or has failed its check
			inside = ir.Apply(ir.OpAnd, inside, tr.arith.Apply(ir.OpLeU, distance, build.Index(reach)))
		}
		if id, ok := step.AsVar(); ok {
			index[id] = tr.arith.Apply(ir.OpMinU, distance, build.Index(reach))
		} else if !step.IsFixed() {
			tr.fail("a stride other than 1 is not supported where an offset depends on the data")
		}
	}
	return ir.Apply(ir.OpSelect, inside, loadAt(tr, patch, index), readAll(base))
}

func tensorPad(tr *translator) []value {
	source, next := tr.array(0), 1
	from := shapeOf(source)
	low, high := tr.graph.SizeList(tr.mixed("static_low", len(from), &next)), tr.graph.SizeList(tr.mixed("static_high", len(from), &next))
	shape, index := make([]ir.Affine, len(from)), make([]ir.Affine, len(from))
	var inside []ir.Affine
	isPadded := func(amount ir.Affine) bool { return !amount.IsFixed() || amount.Const > 0 }
	for dim, size := range from {
		shape[dim], index[dim] = low[dim].Add(size).Add(high[dim]), ir.Var(dim).Sub(low[dim])
		if isPadded(low[dim]) {
			inside = append(inside, index[dim])
		}
		if isPadded(high[dim]) {
			inside = append(inside, size.Sub(index[dim]).Plus(-1))
		}
	}
	e, padding := element(source, index), generated(tr, shape)
	if e.Type != padding.Type {
		tr.fail("elements of %s cannot be padded with %s", e.Type, padding.Type)
	}
	return tr.result(shape, ir.Guard(inside, e, padding))
}

func tensorConcat(tr *translator) []value {
	t, from := describe(tr.array(0))
	axis := tr.op.dimension("dim", len(from))
	shape := slices.Clone(from)
	shape[axis] = ir.Affine{}
	var e *ir.Expr
	for i := range tr.op.Operands {
		piece := tr.array(i)
		have, sizes := describe(piece)
		if have != t || len(sizes) != len(from) {
			tr.fail("its operands must have one element type and one rank")
		}
		tr.graph.SameShape(slices.Concat(sizes[:axis], sizes[axis+1:]), slices.Concat(from[:axis], from[axis+1:]))
		index := ir.Vars(len(from))
		index[axis] = index[axis].Sub(shape[axis])
		switch {
		case shape[axis].Equal(ir.Affine{}):
			e = element(piece, index)
		case !sizes[axis].Equal(ir.Affine{}):
			e = ir.Guard(index[axis:axis+1], element(piece, index), e)
		}
		shape[axis] = shape[axis].Add(sizes[axis])
	}
	return tr.result(shape, e)
}
