package translate

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// conditional translates an scf.if. Unless its condition is known, it must hold
// scalar code or loops: both sides are computed, and a select chooses. Whatever could
// fail is made harmless on the side that is not taken.
func (b *builder) conditional() []value {
	op, cond := b.op, b.settle(b.scalar(0, ir.I1))
	side := func(i int) []value {
		if i >= len(op.Regions) || len(op.Regions[i]) == 0 {
			return nil
		}
		return b.run(b.block(op, i), nil, "scf.yield")
	}
	if cond.Op == ir.OpConst {
		return side(int(1 - cond.Bits))
	}
	if b.tolerant && b.body == nil && yieldsOneTensor(op) {
		return b.idleBroadcast(cond, side(0), side(1))
	}
	if b.body == nil && storesElements(op) {
		return b.inNest(b.conditional)
	}
	if b.loops != nil {
		if s, ok := b.affineCondition(cond, new(mostParts)); ok {
			return b.branches(s, "scf.yield")
		}
	}
	outer := b.body
	var yielded [2][]value
	var checks []ir.Check
	for i, taken := range []*ir.Expr{cond, ir.Apply(ir.OpNot, cond)} {
		b.body = &body{domain: cmp.Or(outer, &body{}).domain, taken: b.harmless(taken, 0)}
		if i == 0 && b.loops != nil && len(op.Results) == 0 {
			b.wherePossible(cond, func() { yielded[i] = side(i) })
		} else {
			yielded[i] = side(i)
		}
		checks, b.body = append(checks, b.body.checks...), outer
	}
	for _, check := range checks {
		b.check(check.Cond, check.Message)
	}
	if len(yielded[0]) != len(yielded[1]) {
		b.fail("its sides yield %d and %d values", len(yielded[0]), len(yielded[1]))
	}
	results := make([]value, len(yielded[0]))
	for i := range results {
		results[i] = b.scalarOp("arith.select", []*ir.Expr{cond, b.yielded(yielded[0][i]), b.yielded(yielded[1][i])}, 0)
	}
	return results
}

// yieldsOneTensor reports whether that is all that an op with regions does.
func yieldsOneTensor(op *syntax.Op) bool {
	for inner := range op.Tree {
		if slices.ContainsFunc(inner.Operands, func(v *syntax.Value) bool { return v.Type.IsMemRef() }) {
			return false
		}
	}
	return len(op.Results) == 1 && op.Results[0].Type.IsTensor()
}

// idleBroadcast translates an scf.if that broadcasts a tensor where one of its
// sizes is 1, as TOSA's lowering does for each dynamic size. If the size that it
// is broadcast to is that same size, both sides hold the same elements.
func (b *builder) idleBroadcast(cond *ir.Expr, then, otherwise []value) []value {
	const different = "its sides yield different tensors, which needs sizes that are known"
	if len(then) != 1 || len(otherwise) != 1 {
		b.fail("each side must yield one value")
	}
	copied, _ := then[0].(*ir.Tensor)
	source, _ := otherwise[0].(*ir.Tensor)
	s := b.producers[copied]
	if s == nil || source == nil || s.Span().Start < b.op.Span.Start || s.Span().End > b.op.Span.End || len(s.Outputs) != 1 || !s.IsMap() {
		b.fail(different)
	}
	vars := ir.Vars(len(copied.Shape))
	read := s.At(copied, vars)
	if read.Op != ir.OpRead || read.Tensor != source || !ir.SameIndex(b.resolveAll(copied.Shape), b.resolveAll(source.Shape)) {
		b.fail(different)
	}
	for dim, a := range read.Index {
		last := indexValue(source.Shape[dim].Plus(-1))
		if !a.Equal(vars[dim]) && (!a.Equal(ir.Affine{}) || !b.agreeWhere(cond, number(0), last)) {
			b.fail(different)
		}
	}
	s.Outputs[0].Value = ir.Read(source, s.Outputs[0].Index...)
	return then
}

// harmless returns e, but a constant on a side of an scf.if that is not taken.
func (b *builder) harmless(e *ir.Expr, otherwise uint64) *ir.Expr {
	if b.body == nil || b.body.taken == nil || e.Op == ir.OpConst && e.Bits == otherwise {
		return e
	}
	return ir.Apply(ir.OpSelect, b.body.taken, e, ir.Const(e.Type, otherwise))
}

func (b *builder) yielded(v value) *ir.Expr {
	e, ok := v.(*ir.Expr)
	if !ok {
		b.fail("its body must yield scalars")
	}
	return e
}

// assert translates cf.assert. That two sizes are equal is learnt, not checked.
func (b *builder) assert() []value {
	cond := b.scalar(0, ir.I1)
	if x, y, ok := equation(cond); !ok || b.body != nil || !b.unify(x, y) {
		b.check(cond, b.op.Attrs.Word("msg"))
	}
	return nil
}

// check makes the program fail unless cond holds.
func (b *builder) check(cond *ir.Expr, message string) {
	check := ir.Check{Cond: b.harmless(cond, 1), Message: message}
	switch {
	case cond.Op == ir.OpConst && cond.Bits == 1:
	case b.loops != nil && b.body != nil:
		b.fail("an assertion inside a loop is not supported")
	case b.body != nil:
		b.body.checks = append(b.body.checks, check)
	default:
		b.emit(&ir.Stage{Checks: []ir.Check{check}})
	}
}
