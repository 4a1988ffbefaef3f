package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// inNest translates an op as part of a nest, which it starts unless one is open.
func inNest(tr *translator, translate func() []value) []value {
	if tr.nest != nil {
		return translate()
	}
	if tr.arith.Body != nil {
		tr.fail("it is not supported inside a Linalg op")
	}
	if tr.graph.Tolerant && holdsLinalg(tr.op.Op) {
		tr.fail(linalgInLoops)
	}
	op, outer := tr.op, tr.env
	defer func() {
		tr.nest, tr.idle = nil, nil
		tr.graph.LeaveNest()
		tr.env.unwind(outer)
		for inner := range op.Tree {
			for _, block := range slices.Concat(inner.Regions...) {
				tr.env.forget(block)
			}
		}
	}()
	hoistInvariants(tr)
	tr.nest = tr.graph.OpenNest()
	tr.nest.NamesArguments = tr.isExcerpt
	results := translate()
	tr.op = op
	tr.main = tr.nest.Close(each(results, readAll))
	return results
}

// hoistInvariants gives a stage to each float that the op uses and that was
// computed before it, or its formula would be part of every statement.
func hoistInvariants(tr *translator) {
	for inner := range tr.op.Tree {
		for _, v := range inner.Operands {
			if e, ok := tr.env.values[v].(*ir.Expr); ok && inner != tr.op.Op && isComputedFloat(e) {
				tr.env.rebind(v, ir.Read(tr.graph.Define(v.Name, nil, e)))
			}
		}
	}
}

func isComputedFloat(e *ir.Expr) bool { return e.Type.IsFloat() && e.Op >= ir.OpAdd }

// assign stores at an index of a view's buffer.
func assign(tr *translator, v *view, index []ir.Affine, e *ir.Expr) {
	tr.memory.checkWritable(v.buffer)
	noteStore(tr, v, tr.nest.Store(v.buffer.Variable, index, e))
}

// scatter is assign for a computed index, where control gets here.
func scatter(tr *translator, v *view, index []*ir.Expr, e *ir.Expr) {
	tr.memory.checkWritable(v.buffer)
	if m, taken := v.buffer.Variable, tr.arith.Body.Taken; taken != nil {
		e = ir.Apply(ir.OpSelect, taken, e, tr.nest.Load(tr.resultName(0), m, ir.Gather(m.Contents, index...)))
	}
	noteStore(tr, v, tr.nest.Scatter(v.buffer.Variable, index, e))
}

func noteStore(tr *translator, v *view, st *ir.Statement) {
	if tr.graph.Tolerant && v.buffer.unwritten == nil { // others may read it
		tr.escaped = append(tr.escaped, st.Tensor)
	}
}

// fetch returns what is now at an index of a variable.
func fetch(tr *translator, m *build.Variable, index []ir.Affine) *ir.Expr {
	return tr.nest.Load(tr.resultName(0), m, ir.Read(m.Contents, index...))
}

// extractFrom is fetch for a tensor. An integer that the program spells out may be a bound or an index.
func extractFrom(tr *translator, t *ir.Tensor, index []ir.Affine) *ir.Expr {
	if !t.Type.IsFloat() {
		if e := tr.graph.ConstantFold(ir.Read(t, index...)); e.Op == ir.OpConst {
			return e
		}
	}
	return fetch(tr, &build.Variable{Contents: t}, index)
}

// nestRule returns the rule for an op that a nest allows and a body does not, or nil.
func nestRule(tr *translator) rule {
	r := tr.rule()
	switch tr.op.Name {
	case "memref.subview":
		return movingSlice
	case "tensor.insert":
		return insertInNest
	case "tensor.insert_slice":
		return insertSliceInNest
	case "tm_tensor.scan", "tm_tensor.scatter", "tm_tensor.sort", "tm_tensor.topk", "vector.reduction", "vector.store",
		"affine.for", "scf.for", "scf.forall", "scf.while", "scf.if", "func.call", "tensor.cast", "memref.cast", "memref.assume_alignment", "memref.memory_space_cast":
		return r
	case "memref.alloc", "memref.alloca", "memref.collapse_shape", "memref.expand_shape", "memref.transpose", "memref.reinterpret_cast":
		return func(tr *translator) []value { return beforeNest(tr, r) }
	}
	if r != nil && isOnWholeArrays(tr.op.Op) {
		return func(tr *translator) []value { return asWhole(tr, r) }
	}
	return nil
}

// isOnWholeArrays reports whether an op makes a tensor, or writes all of a memref.
func isOnWholeArrays(op *syntax.Op) bool {
	switch op.Dialect() {
	case "affine", "scf", "ml_program":
		return false
	case "bufferization":
		return true
	}
	return op.IsLinalg() || op.Name == "memref.copy" || slices.ContainsFunc(op.Results, func(v *syntax.Value) bool { return isTensor(v.Type) })
}

// beforeNest translates an op as if it stood before the nest. All the iterations
// share an allocation: none may count on what it finds there.
func beforeNest(tr *translator, r rule) []value {
	for _, operand := range tr.operands(0) {
		if v, ok := operand.(*view); ok && v.moving != nil {
			tr.fail("it is not supported on a view that moves with a loop")
		}
		if e, ok := operand.(*ir.Expr); ok && !tr.nest.IsInvariant(e) {
			tr.fail("a size that varies inside a loop is not supported")
		}
	}
	inside, n := tr.arith.Body, tr.nest
	tr.arith.Body, tr.nest = nil, nil
	results := r(tr)
	tr.arith.Body, tr.nest = inside, n
	return results
}
