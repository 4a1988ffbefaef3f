package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// scfIf translates an scf.if. Unless its condition is known,
// both sides are computed, and a select chooses. Whatever could
// fail is made harmless on the side that is not taken.
func scfIf(tr *translator) []value {
	op, cond := tr.op.Op, tr.graph.ConstantFold(tr.scalar(0, ir.I1))
	side := func(i int) []value {
		if i >= len(op.Regions) || len(op.Regions[i]) == 0 {
			return nil
		}
		return tr.run(tr.op.block(op, i), nil, "scf.yield")
	}
	isOpen := tr.graph.IsOpen() && tr.arith.Body == nil && holdsWholeArrays(op)
	if cond.Op != ir.OpConst && tr.arith.Body == nil && yieldsOneTensor(op) && (tr.graph.Tolerant || isOpen && asksForOne(cond) && onlyGathers(op)) {
		return idleBroadcast(tr, cond, side(0), side(1))
	}
	if isOpen {
		cond = tr.graph.Settle(cond)
	}
	if cond.Op == ir.OpConst {
		return side(int(1 - cond.Bits))
	}
	if tr.arith.Body == nil && (storesElements(op) || !tr.graph.Tolerant && !tr.isExcerpt && holdsWholeArrays(op)) {
		return inNest(tr, func() []value { return scfIf(tr) })
	}
	if tr.nest != nil && !slices.ContainsFunc(op.Results, isArray) {
		if s, ok := tr.nest.Split(cond); ok {
			return affineBranches(tr, s, "scf.yield")
		}
	}
	outer := tr.arith.Body
	var yielded [2][]value
	var checks []ir.Check
	idle, sides := tr.idle, [2]idleness{{}, {}}
	for i, taken := range []*ir.Expr{cond, ir.Apply(ir.OpNot, cond)} {
		tr.arith.Body, tr.idle = tr.arith.Under(taken), sides[i]
		if i == 0 && tr.nest != nil && len(op.Results) == 0 {
			tr.nest.WherePossible(cond, func() { yielded[i] = side(i) })
		} else {
			yielded[i] = side(i)
		}
		checks, tr.arith.Body, tr.idle = append(checks, tr.arith.Body.Checks...), outer, idle
	}
	for _, check := range checks {
		tr.graph.Check(check.Cond, check.Message)
	}
	if len(yielded[0]) != len(yielded[1]) {
		tr.fail("its sides yield %d and %d values", len(yielded[0]), len(yielded[1]))
	}
	results := make([]value, len(yielded[0]))
	for i := range results {
		then, _ := yielded[0][i].(*ir.Tensor)
		if otherwise, _ := yielded[1][i].(*ir.Tensor); then != nil && otherwise != nil && tr.nest != nil {
			results[i] = chooseTensor(tr, cond, [2]*ir.Tensor{then, otherwise}, sides, i)
		} else {
			results[i] = scalarOp(tr, "arith.select", []*ir.Expr{cond, tr.op.yielded(yielded[0][i]), tr.op.yielded(yielded[1][i])}, 0)
		}
	}
	return results
}

func holdsWholeArrays(op *syntax.Op) bool {
	for inner := range op.Tree {
		if isOnWholeArrays(inner) {
			return true
		}
	}
	return slices.ContainsFunc(op.Results, isArray)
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

// asksForOne reports whether a condition is that a size is 1.
func asksForOne(cond *ir.Expr) bool {
	_, y, ok := build.Equation(cond)
	return ok && y.Equal(ir.Fixed(1))
}

// onlyGathers reports whether an op with regions has no arithmetic on data.
func onlyGathers(op *syntax.Op) bool {
	for inner := range op.Tree {
		if isScalarOp(inner.Name) && inner.Name != "arith.constant" {
			return false
		}
	}
	return true
}

// idleBroadcast translates an scf.if that broadcasts a tensor where one of its
// sizes is 1, as TOSA's lowering does for each dynamic size. If the size that it
// is broadcast to is that same size, both sides hold the same elements.
func idleBroadcast(tr *translator, cond *ir.Expr, then, otherwise []value) []value {
	const different = "its sides yield different tensors, which needs sizes that are known"
	if len(then) != 1 || len(otherwise) != 1 {
		tr.fail("each side must yield one value")
	}
	copied, _ := then[0].(*ir.Tensor)
	source, _ := otherwise[0].(*ir.Tensor)
	s := tr.graph.Producer(copied)
	if s == nil || source == nil || s.Span().Start < tr.op.Span.Start || s.Span().End > tr.op.Span.End || len(s.Outputs) != 1 || !s.IsMap() {
		tr.fail(different)
	}
	vars := ir.Vars(len(copied.Shape))
	read := s.At(copied, vars)
	if read.Op != ir.OpRead || read.Tensor != source || !ir.SameIndex(tr.sizes.ResolveAll(copied.Shape), tr.sizes.ResolveAll(source.Shape)) {
		tr.fail(different)
	}
	for dim, a := range read.Index {
		last := build.Index(source.Shape[dim].Plus(-1))
		if !a.Equal(vars[dim]) && (!a.Equal(ir.Affine{}) || !tr.arith.AgreeWhere(cond, build.Int(0), last)) {
			tr.fail(different)
		}
	}
	s.Outputs[0].Value = ir.Read(source, s.Outputs[0].Index...)
	return then
}

// cfAssert translates cf.assert. That two sizes are equal is learnt, not checked.
func cfAssert(tr *translator) []value {
	cond := tr.scalar(0, ir.I1)
	if x, y, ok := build.Equation(cond); !ok || tr.arith.Body != nil || !tr.graph.Unify(x, y) {
		tr.graph.Check(cond, tr.op.Attrs.Word("msg"))
	}
	return nil
}
