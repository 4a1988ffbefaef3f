package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// splitParts translates [planar.Split].
func splitParts(tr *translator) (parts []value) {
	source := tr.tensor(0)
	if len(source.Shape) == 0 || len(tr.op.Results) != 2 || !tr.graph.Unify(source.Shape[len(source.Shape)-1], ir.Fixed(2)) {
		tr.fail("its operand must have a last dimension of 2")
	}
	shape := slices.Clip(source.Shape[:len(source.Shape)-1])
	for i, r := range tr.op.Results {
		e := ir.Read(source, append(ir.Vars(len(shape)), ir.Fixed(i))...)
		if r.Type.IsTensor() {
			parts = append(parts, tr.graph.Define(tr.resultName(i), shape, e))
		} else {
			parts = append(parts, e)
		}
	}
	return parts
}

// joinParts translates [planar.Join].
func joinParts(tr *translator) []value {
	re, im := tr.operand(0), tr.operand(1)
	shape := slices.Clip(shapeOf(re))
	tr.graph.SameShape(shape, shapeOf(im))
	return tr.result(append(shape, ir.Fixed(2)), ir.Guard([]ir.Affine{ir.Var(len(shape)).Plus(-1)}, readAll(im), readAll(re)))
}
