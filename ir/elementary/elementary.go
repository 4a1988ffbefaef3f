// Package elementary defines each composite op by its expansion into primitives.
package elementary

import "github.com/lawloom/lawloom/ir"

// Expand returns e with its composites replaced by primitives.
func Expand(e *ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Op == ir.OpRem && !e.Type.IsFloat():
			return ir.Apply(ir.OpSub, e.Args[0], ir.Apply(ir.OpMul, ir.Apply(ir.OpDiv, e.Args...), e.Args[1]))
		case e.Op == ir.OpRemU:
			return ir.Apply(ir.OpSub, e.Args[0], ir.Apply(ir.OpMul, ir.Apply(ir.OpDivU, e.Args...), e.Args[1]))
		}
		return e
	})
}
