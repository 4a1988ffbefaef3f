package rules

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Adding a large number and taking it away again is how a source rounds without a
// rounding op. Over the reals it does nothing, so no rewrite may go by the reals there.

// MagicNumber returns the magnitude from which a sum of type t keeps at most one bit of a fraction.
func MagicNumber(t ir.DType) float64 { return 0.25 / t.Roundoff() }

// Dwarfs is how many times an offset must exceed a later one to have been put there for
// its rounding. In f32, that rounding is then the default budget's share of the later one.
const Dwarfs = 1 << 14

// UndoesOffset reports whether e takes from a state what has just been added to it, as in (acc + c) - c.
func UndoesOffset(e *ir.Expr) bool {
	inner, last := offsetOf(e)
	if inner == nil {
		return false
	}
	_, first := offsetOf(inner)
	magnitude := func(c *ir.Expr) float64 { return math.Abs(c.Type.Float(c.Bits)) }
	return first != nil && (first.Key() == last.Key() || first.Op == ir.OpConst && last.Op == ir.OpConst && magnitude(first) == magnitude(last))
}

// offsetOf returns the part of a sum of floats that uses a state and the part that does not, or nils.
func offsetOf(e *ir.Expr) (moving, offset *ir.Expr) {
	switch side := slices.IndexFunc(e.Args, (*ir.Expr).UsesAcc); {
	case !e.Type.IsFloat() || side < 0:
	case e.Op == ir.OpFMA && !e.Args[2].UsesAcc():
		return e.Args[side], e.Args[2]
	case (e.Op == ir.OpAdd || e.Op == ir.OpSub) && !e.Args[1-side].UsesAcc():
		return e.Args[side], e.Args[1-side]
	}
	return nil, nil
}
