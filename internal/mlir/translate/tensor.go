package translate

import (
	"slices"

	"github.com/lawloom/lawloom/internal/mlir/syntax"
	"github.com/lawloom/lawloom/ir"
)

// empty translates the ops that leave their elements undefined. Here they are zero.
func (b *builder) empty() []value {
	t := b.resultType()
	if !isArray(b.op.Results[0]) {
		return []value{ir.Const(b.dtype(t), 0)}
	}
	zeros := b.define(b.resultName(0), b.resultShape(0), ir.Const(b.dtype(t), 0))
	if !t.IsMemRef() {
		return []value{zeros}
	}
	v := newBuffer(zeros)
	v.buffer.foreign, v.buffer.unwritten = !isRowMajor(t.Layout, v.shape), zeros
	return []value{v}
}

func (b *builder) allocTensor() []value {
	for _, v := range b.operands(0) {
		if _, isCopied := v.(*ir.Tensor); isCopied {
			return []value{v}
		}
	}
	return b.empty()
}

func (b *builder) splat() []value {
	return b.result(b.resultShape(1), b.scalar(0, b.dtype(b.resultType())))
}

func (b *builder) generate() []value {
	shape := b.resultShape(0)
	return b.result(shape, b.generated(shape))
}

// generated returns what the op's region yields at each position of a shape.
func (b *builder) generated(shape []ir.Affine) *ir.Expr {
	t := b.dtype(b.resultType())
	b.checkShape(t, shape)
	values, checks := b.runBody(b.block(b.op, 0), shape, each(ir.Vars(len(shape)), ir.IndexValue), "tensor.yield")
	if len(values) != 1 || values[0].Type != t {
		b.fail("its body must yield one %s", t)
	}
	if len(checks) > 0 {
		b.fail("an assertion in its body is not supported")
	}
	return values[0]
}

func (b *builder) fromElements() []value {
	shape, t := b.resultShape(len(b.op.Operands)), b.dtype(b.resultType())
	elements := make([]*ir.Expr, len(b.op.Operands))
	if b.checkShape(t, shape); b.product(shape...).Const != len(elements) {
		b.fail("%s needs %s elements, not %d", b.resultType(), b.product(shape...), len(elements))
	}
	for i := range elements {
		elements[i] = b.scalar(i, t)
	}
	position, _ := linearize(ir.Vars(len(shape)), shape)
	var choose func(lo, hi int) *ir.Expr
	choose = func(lo, hi int) *ir.Expr {
		middle := (lo + hi) / 2
		switch hi - lo {
		case 0:
			return ir.Const(t, 0)
		case 1:
			return elements[lo]
		}
		return ir.Guard([]ir.Affine{position.Plus(-middle)}, choose(middle, hi), choose(lo, middle))
	}
	result := b.define(b.resultName(0), shape, choose(0, len(elements)))
	b.listed[result] = elements
	return []value{result}
}

func (b *builder) dim() []value {
	shape, dim := shapeOf(b.array(0)), b.size(b.scalar(1, ir.I64))
	if !dim.IsFixed() || dim.Const < 0 || dim.Const >= len(shape) {
		b.fail("the dimension must be a constant below %d", len(shape))
	}
	if v, ok := b.operand(0).(*view); ok && v.moving != nil {
		return []value{v.moving.sizes[dim.Const]}
	}
	return []value{indexValue(b.resolve(shape[dim.Const]))}
}

func (b *builder) rank() []value { return []value{number(len(shapeOf(b.array(0))))} }

// load returns source[index]: a plain read if the index is affine and certainly
// in range, and otherwise a gather, which is checked.
func (b *builder) load(source value, index []*ir.Expr) *ir.Expr {
	var d domain
	if b.body != nil {
		d = b.resolveAll(b.body.domain)
	}
	shape := b.resolveAll(shapeOf(source))
	if affine, ok := b.certain(d, index, shape); ok {
		return b.known(element(source, affine))
	}
	index = each(index, func(e *ir.Expr) *ir.Expr { return b.harmless(e, 0) })
	v, ok := source.(*view)
	if !ok {
		return ir.Gather(source.(*ir.Tensor), index...)
	}
	if !v.isWhole() {
		b.checkIndex(index, shape)
	}
	return ir.Gather(v.buffer.contents, each(v.index, func(a ir.Affine) *ir.Expr { return b.valueOf(a, index) })...)
}

// certain returns an index as affine expressions, if it is that and stays within a shape.
func (b *builder) certain(d domain, index []*ir.Expr, shape []ir.Affine) ([]ir.Affine, bool) {
	affine := make([]ir.Affine, len(index))
	for dim, e := range index {
		a, ok := affineOf(e)
		if affine[dim] = b.resolve(a); !ok || !d.within(affine[dim], shape[dim]) {
			return nil, false
		}
	}
	return affine, true
}

const outOfRange = "an index is out of range"

func (b *builder) checkIndex(index []*ir.Expr, shape []ir.Affine) {
	for dim, e := range index {
		b.check(b.compute(ir.OpLtU, e, indexValue(shape[dim])), outOfRange)
	}
}

// known returns the element that a read gives, if the text spells it out, and otherwise the read.
func (b *builder) known(read *ir.Expr) *ir.Expr {
	t := read.Tensor
	position, ok := linearize(read.Index, t.Shape)
	switch {
	case !ok || !position.IsFixed() || b.body != nil && b.body.domain.isEmpty():
		return read
	case t.Data != nil:
		return ir.Const(t.Type, t.Data.Bits(position.Const%t.Data.Len()))
	case b.listed[t] != nil:
		return b.listed[t][position.Const]
	}
	return read
}

func (b *builder) insert() []value {
	destination := b.array(1)
	t, shape := describe(destination)
	return b.insertAt(destination, b.scalar(0, t), b.indices(2, len(shape)))
}

// insertAt replaces one element of an array.
func (b *builder) insertAt(destination value, x *ir.Expr, index []*ir.Expr) []value {
	shape := shapeOf(destination)
	b.checkIndex(index, shape)
	here := truth(true)
	for dim, e := range index {
		if equal := ir.Apply(ir.OpEq, ir.IndexValue(ir.Var(dim)), e); dim == 0 {
			here = equal
		} else {
			here = ir.Apply(ir.OpAnd, here, equal)
		}
	}
	if v, ok := destination.(*view); ok && v.repeats {
		b.fail("a store into a memref whose elements overlap is not supported")
	}
	return b.deliver(destination, b.compute(ir.OpSelect, here, x, whole(destination)))
}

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
