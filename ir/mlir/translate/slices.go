package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A box is the part of an array that a slice names.
type box struct {
	shape   []ir.Affine // without the dimensions of size 1 that the slice drops
	steps   []ir.Affine // from the offsets, where variable i is dimension i of shape
	offsets []*ir.Expr
	sizes   []*ir.Expr // those of shape, which has 0 for one that varies in a nest
}

// readBox reads the offsets, sizes and strides of a slice of some rank, whose
// own type is t and whose dynamic entries are the operands from next on.
func (b *builder) readBox(rank int, t *syntax.Type, next int) (x box) {
	x.offsets = b.mixed("static_offsets", rank, &next)
	sizes, strides := b.mixed("static_sizes", rank, &next), b.mixed("static_strides", rank, &next)
	x.steps = make([]ir.Affine, rank)
	kept := t.Shape
	for dim, stated := range b.ints("static_sizes") {
		// Which of several dimensions of size 1 is dropped makes no difference.
		if stated == 1 && (len(kept) == 0 || kept[0] != 1 && len(kept) < rank-dim) {
			continue
		}
		x.steps[dim] = ir.Var(len(x.shape)).Times(b.stride(strides[dim]))
		var size ir.Affine
		if b.loops == nil || b.isInvariant(sizes[dim]) {
			size = b.size(sizes[dim])
		}
		x.shape, x.sizes, kept = append(x.shape, size), append(x.sizes, sizes[dim]), kept[min(len(kept), 1):]
	}
	b.checkShape(b.dtype(t), x.shape)
	return x
}

// fixedIndex returns where the box's elements lie in an array, which must hold them.
func (b *builder) fixedIndex(x box, operand int) []ir.Affine {
	index := b.sizeList(x.offsets)
	for dim, step := range x.steps {
		index[dim] = index[dim].Add(step)
	}
	b.inRange(x.shape, index, shapeOf(b.operand(operand)), b.op.Operands[operand].Name)
	return index
}

// moves reports whether the box's offsets depend on the data.
func (x box) moves() bool {
	return slices.ContainsFunc(x.offsets, func(e *ir.Expr) bool { return e.Op != ir.OpConst && e.Op != ir.OpIndex })
}

func (b *builder) slice() []value {
	source := b.array(0)
	x := b.readBox(len(shapeOf(source)), b.resultType(), 1)
	if t, ok := source.(*ir.Tensor); ok && x.moves() {
		index := make([]*ir.Expr, len(x.steps))
		for dim, step := range x.steps {
			index[dim] = b.compute(ir.OpAdd, x.offsets[dim], indexValue(step))
		}
		return b.result(x.shape, ir.Gather(t, index...))
	}
	results := b.window(source, x.shape, b.fixedIndex(x, 0))
	if v, ok := results[0].(*view); ok && ir.LoopsOf(x.steps...).Len() < len(x.shape) {
		v.repeats = true
	}
	return results
}

func (b *builder) insertSlice() []value {
	patch, base := b.array(0), b.array(1)
	t, shape := describe(base)
	x := b.readBox(len(shape), b.op.Operands[0].Type, 2)
	if have, _ := describe(patch); have != t {
		b.fail("elements of %s cannot be stored as %s", have, t)
	}
	b.sameShape(shapeOf(patch), x.shape)
	if x.moves() && !domain(x.shape).isEmpty() {
		return b.result(shape, b.overlayMoving(base, x, patch))
	}
	return []value{b.overlay(b.resultName(0), base, b.fixedIndex(x, 1), patch)}
}

// overlayMoving returns an element of base with patch put in a box whose offsets are data.
func (b *builder) overlayMoving(base value, x box, patch value) *ir.Expr {
	inside, index := truth(true), slices.Repeat([]*ir.Expr{number(0)}, len(x.shape))
	for dim, step := range x.steps {
		_, reach := domain(x.shape).extremes(step)
		ends := []*ir.Expr{x.offsets[dim], b.compute(ir.OpAdd, x.offsets[dim], indexValue(reach))}
		b.checkIndex(ends, slices.Repeat(shapeOf(base)[dim:dim+1], 2))
		distance := b.compute(ir.OpSub, ir.IndexValue(ir.Var(dim)), x.offsets[dim])
		inside = ir.Apply(ir.OpAnd, inside, b.compute(ir.OpLeU, distance, indexValue(reach)))
		if id, ok := step.AsVar(); ok {
			index[id] = b.compute(ir.OpMinU, distance, indexValue(reach))
		} else if !step.IsFixed() {
			b.fail("a stride other than 1 is not supported where an offset depends on the data")
		}
	}
	return ir.Apply(ir.OpSelect, inside, b.load(patch, index), whole(base))
}

func (b *builder) pad() []value {
	source, next := b.array(0), 1
	from := shapeOf(source)
	low, high := b.sizeList(b.mixed("static_low", len(from), &next)), b.sizeList(b.mixed("static_high", len(from), &next))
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
	e, padding := element(source, index), b.generated(shape)
	if e.Type != padding.Type {
		b.fail("elements of %s cannot be padded with %s", e.Type, padding.Type)
	}
	return b.result(shape, ir.Guard(inside, e, padding))
}

func (b *builder) concat() []value {
	t, from := describe(b.array(0))
	axis := b.dimension("dim", len(from))
	shape := slices.Clone(from)
	shape[axis] = ir.Affine{}
	var e *ir.Expr
	for i := range b.op.Operands {
		piece := b.array(i)
		have, sizes := describe(piece)
		if have != t || len(sizes) != len(from) {
			b.fail("its operands must have one element type and one rank")
		}
		b.sameShape(slices.Concat(sizes[:axis], sizes[axis+1:]), slices.Concat(from[:axis], from[axis+1:]))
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
	return b.result(shape, e)
}
