package claim

import (
	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/ir"
)

// Core returns a claim over the reals in few functions. Of those on floats,
// there remain + - * /, neg, the maxima and minima, floor, sqrt, exp, log,
// powf, fpowi, sin, cos, atan, erf, the comparisons and select.
func (c Claim) Core() Claim {
	return c.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op.Info().Definition != "" && (e.Type.IsFloat() || e.Op == ir.OpFMA) {
			return grammar.Define(e.Op, e.Args...)
		}
		return e
	})
}
