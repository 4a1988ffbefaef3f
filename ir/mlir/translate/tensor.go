package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// emptyOp translates the ops that leave their elements undefined. Here they are zero.
func emptyOp(tr *translator) []value {
	t := tr.op.resultType()
	if !isArray(tr.op.Results[0]) {
		return []value{ir.Const(tr.op.dtype(t), 0)}
	}
	zeros := tr.graph.Define(tr.resultName(0), tr.resultShape(0), ir.Const(tr.op.dtype(t), 0))
	if !t.IsMemRef() {
		return []value{zeros}
	}
	v := tr.memory.declared(zeros, t)
	v.buffer.unwritten = zeros
	return []value{v}
}

func allocTensor(tr *translator) []value {
	for _, v := range tr.operands(0) {
		if _, isCopied := v.(*ir.Tensor); isCopied {
			return []value{v}
		}
	}
	return emptyOp(tr)
}

func tensorSplat(tr *translator) []value {
	return tr.result(tr.resultShape(1), tr.scalar(0, tr.op.dtype(tr.op.resultType())))
}

func tensorGenerate(tr *translator) []value {
	shape := tr.resultShape(0)
	return tr.result(shape, generated(tr, shape))
}

// generated returns what the op's region yields at each position of a shape.
func generated(tr *translator, shape []ir.Affine) *ir.Expr {
	t := tr.op.dtype(tr.op.resultType())
	tr.graph.CheckShape(t, shape)
	values, checks := runBody(tr, tr.op.block(tr.op.Op, 0), shape, each(ir.Vars(len(shape)), ir.IndexValue), "tensor.yield")
	if len(values) != 1 || values[0].Type != t {
		tr.fail("its body must yield one %s", t)
	}
	if len(checks) > 0 {
		tr.fail("an assertion in its body is not supported")
	}
	return values[0]
}

func fromElements(tr *translator) []value {
	shape, t := tr.resultShape(len(tr.op.Operands)), tr.op.dtype(tr.op.resultType())
	elements := make([]*ir.Expr, len(tr.op.Operands))
	if tr.graph.CheckShape(t, shape); tr.graph.Product(shape...).Const != len(elements) {
		tr.fail("%s needs %s elements, not %d", tr.op.resultType(), tr.graph.Product(shape...), len(elements))
	}
	for i := range elements {
		elements[i] = tr.scalar(i, t)
	}
	return []value{tr.graph.List(tr.resultName(0), t, shape, elements)}
}

func dimOp(tr *translator) []value {
	shape, dim := shapeOf(tr.array(0)), tr.graph.Size(tr.scalar(1, ir.I64))
	if !dim.IsFixed() || dim.Const < 0 || dim.Const >= len(shape) {
		tr.fail("the dimension must be a constant below %d", len(shape))
	}
	if v, ok := tr.operand(0).(*view); ok && v.moving != nil {
		return []value{v.moving.sizes[dim.Const]}
	}
	size := tr.sizes.Resolve(shape[dim.Const])
	if tr.nest != nil {
		return []value{tr.nest.Scalar(size)}
	}
	return []value{build.Index(size)}
}

func rankOp(tr *translator) []value { return []value{build.Int(len(shapeOf(tr.array(0))))} }

// loadAt returns source[index]: a plain read if the index is affine and certainly
// in range, and otherwise a gather, which is checked.
func loadAt(tr *translator, source value, index []*ir.Expr) *ir.Expr {
	var d build.Domain
	if tr.arith.Body != nil {
		d = tr.sizes.ResolveAll(tr.arith.Body.Domain)
	}
	shape := tr.sizes.ResolveAll(shapeOf(source))
	if affine, ok := tr.graph.Certain(d, index, shape); ok {
		return tr.graph.Known(element(source, affine))
	}
	tr.gathers += selectWork
	index = each(index, func(e *ir.Expr) *ir.Expr { return tr.arith.Speculate(e, 0) })
	v, ok := source.(*view)
	if !ok {
		return ir.Gather(source.(*ir.Tensor), index...)
	}
	if !v.isEntire() {
		tr.graph.CheckIndex(index, shape)
	}
	return ir.Gather(v.buffer.Contents, each(v.index, func(a ir.Affine) *ir.Expr { return tr.arith.ValueOf(a, index) })...)
}

func tensorInsert(tr *translator) []value {
	destination := tr.array(1)
	t, shape := describe(destination)
	return insertAt(tr, destination, tr.scalar(0, t), tr.indices(2, len(shape)))
}

// insertAt replaces one element of an array.
func insertAt(tr *translator, destination value, x *ir.Expr, index []*ir.Expr) []value {
	shape := shapeOf(destination)
	tr.graph.CheckIndex(index, shape)
	here := build.Bool(true)
	for dim, e := range index {
		if equal := ir.Apply(ir.OpEq, ir.IndexValue(ir.Var(dim)), e); dim == 0 {
			here = equal
		} else {
			here = ir.Apply(ir.OpAnd, here, equal)
		}
	}
	if v, ok := destination.(*view); ok && v.repeats {
		tr.fail("a store into a memref whose elements overlap is not supported")
	}
	return tr.deliver(destination, tr.arith.Apply(ir.OpSelect, here, x, readAll(destination)))
}
