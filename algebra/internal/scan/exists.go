package scan

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// exists reports whether an expression can be evaluated throughout a box: it cannot
// fail, and each read is in range wherever the expression's own guards let it be made.
func exists(e *ir.Expr, box poly.Set) bool {
	var within func(*ir.Expr, poly.Set, map[ir.Key]bool) bool
	within = func(e *ir.Expr, known poly.Set, seen map[ir.Key]bool) bool {
		if seen[e.Key()] {
			return true
		}
		seen[e.Key()] = true
		switch e.Op {
		case ir.OpGuard:
			return within(e.Args[0], known.And(e.Index...), map[ir.Key]bool{}) && within(e.Args[1], known.And(otherwise(e.Index)...), map[ir.Key]bool{})
		case ir.OpRead:
			for d, a := range e.Index {
				if !form.Implies(known, a) || !form.Implies(known, e.Tensor.Shape[d].Sub(a).Plus(-1)) {
					return false
				}
			}
		default:
		}
		return !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !within(arg, known, seen) })
	}
	mayFail := func(e *ir.Expr) bool { return e.Op == ir.OpGather || !e.Type.IsFloat() && e.Op.Info().Divisors != nil }
	return !rules.Contains(e, mayFail) && within(e, box, map[ir.Key]bool{})
}

// otherwise returns what is known where not all of some conditions hold.
func otherwise(conditions []ir.Affine) []ir.Affine {
	if len(conditions) > 1 {
		return nil
	}
	return []ir.Affine{ir.Fixed(-1).Sub(conditions[0])}
}
