package translate

import (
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
	v := b.declared(zeros, t)
	v.buffer.unwritten = zeros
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
