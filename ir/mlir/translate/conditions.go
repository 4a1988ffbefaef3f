package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/poly"
)

// affineBranches translates the sides of the op on the points that take each.
func affineBranches(tr *translator, s build.Split, terminator string) (results []value) {
	op := tr.op
	results = each(op.Results, func(v *syntax.Value) value { return ir.Const(tr.op.dtype(v.Type), 0) })
	first := true
	for side, pieces := range slices.Backward([][]poly.Set{s.Yes, s.No}) {
		if len(results) == 0 && (side >= len(op.Regions) || len(op.Regions[side]) == 0) {
			continue
		}
		for _, piece := range pieces {
			tr.nest.Where(piece, func() {
				defer tr.env.unwind(tr.env)
				yielded := tr.run(tr.op.block(op.Op, side), nil, terminator)
				if len(yielded) != len(results) {
					tr.fail("a side yields %d values for %d results", len(yielded), len(results))
				}
				for i, v := range yielded {
					if tr.conform(v, op.Results[i].Type); first {
						results[i] = tr.op.yielded(v)
					} else {
						results[i] = ir.Guard(piece, tr.op.yielded(v), tr.op.yielded(results[i]))
					}
				}
				first = false
			})
		}
	}
	return results
}

func affineIf(tr *translator) []value {
	return inNest(tr, func() []value {
		next := 0
		conditions, culprit := tr.nest.AffineIndex(applyMap(tr, attribute[syntax.Set](tr.op, "condition").Map, &next))
		if culprit != nil {
			tr.fail("a condition that %s is not supported", tr.nest.WhyNotAffine(culprit))
		}
		return affineBranches(tr, build.SplitBy(conditions...), "affine.yield")
	})
}

// storesElements reports whether an op has a loop or a store of one element inside.
func storesElements(op *syntax.Op) bool {
	for inner := range op.Tree {
		if inner.Name == "memref.store" || inner.Name == "affine.store" || inner.IsLoop() || inner.Name == "scf.while" {
			return true
		}
	}
	return false
}
