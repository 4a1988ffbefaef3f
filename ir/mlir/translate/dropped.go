package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// Front ends pad and shift by loading first, in range or not, and selecting afterwards.
// So each side of a select reads at its computed indices only where it is chosen.

func selectOp(tr *translator, x []*ir.Expr) *ir.Expr {
	if tr.gathers == 0 || x[0].Op == ir.OpConst || x[1].Type == ir.I64 && tr.arith.AgreeWhere(x[0], x[1], x[2]) {
		return tr.arith.Apply(ir.OpSelect, x...)
	}
	var needed [3]map[ir.Key]bool
	for i, e := range x {
		needed[i] = map[ir.Key]bool{}
		ir.Walk(func(e *ir.Expr) { needed[i][e.Key()] = true }, e)
		tr.gathers = max(tr.gathers-len(needed[i]), 0)
	}
	side := func(i int, taken *ir.Expr) *ir.Expr {
		return x[i].Rewrite(func(e *ir.Expr) *ir.Expr {
			switch {
			case e.Tensor == nil || needed[0][e.Key()] || needed[3-i][e.Key()]:
				return e
			case e.Op == ir.OpGather:
				return onlyWhere(tr, taken, e)
			case tr.nest != nil:
				return tr.nest.Regather(e, func(gather *ir.Expr) *ir.Expr { return onlyWhere(tr, taken, gather) })
			}
			return e
		})
	}
	return tr.arith.Apply(ir.OpSelect, x[0], side(1, x[0]), side(2, ir.Apply(ir.OpNot, x[0])))
}

// selectWork is how many operations the selects after a gather may look through for it, which keeps a long chain of them linear.
const selectWork = 1 << 12

// onlyWhere returns a gather whose doubtful indices are 0 unless a condition holds.
func onlyWhere(tr *translator, taken, gather *ir.Expr) *ir.Expr {
	var d build.Domain
	if tr.arith.Body != nil {
		d = tr.sizes.ResolveAll(tr.arith.Body.Domain)
	}
	index := slices.Clone(gather.Args)
	for dim, e := range index {
		if _, safe := tr.graph.Certain(d, index[dim:dim+1], tr.sizes.ResolveAll(gather.Tensor.Shape[dim:dim+1])); !safe {
			index[dim] = ir.Apply(ir.OpSelect, taken, e, build.Int(0))
		}
	}
	return gather.WithArgs(index...)
}

// mayBeDropped reports whether the op's result reaches a side of a select.
func mayBeDropped(tr *translator) bool {
	function := tr.env.function()
	if function == nil || len(tr.op.Results) != 1 {
		return false
	}
	reached := map[*syntax.Value]bool{tr.op.Results[0]: true}
	isReached := func(v *syntax.Value) bool { return reached[v] }
	for op := range function.Tree {
		if !isScalarOp(op.Name) || !slices.ContainsFunc(op.Operands, isReached) {
			continue
		}
		if op.Name == "arith.select" && slices.ContainsFunc(op.Operands[1:], isReached) {
			return true
		}
		for _, r := range op.Results {
			reached[r] = true
		}
	}
	return false
}
