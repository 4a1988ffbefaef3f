package equation

import (
	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/ir"
)

// Core returns an equation over the reals in few functions. Of those on floats,
// there remain + - * /, neg, the maxima and minima, floor, sqrt, exp, log,
// powf, fpowi, sin, cos, atan, erf, the comparisons and select.
func (c Equation) Core() Equation {
	return c.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op.Info().Definition != "" && (e.Type.IsFloat() || e.Op == ir.OpFMA) {
			return grammar.Define(e.Op, e.Args...)
		}
		return e
	})
}
