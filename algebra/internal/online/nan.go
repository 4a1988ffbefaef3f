package online

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/separate"
	"github.com/lawloom/lawloom/ir"
)

// withNaN returns the term of a sum without the choices that replace a NaN, as in
// select(p != p, 0, p). Over the reals they do nothing. Where one would act, the NaN
// reaches the sum, whose guard then has the source's own folds computed.
func (r *reduction) withNaN(term *ir.Expr) *ir.Expr {
	done := map[*ir.Expr]*ir.Expr{}
	var strip func(e *ir.Expr) *ir.Expr
	strip = func(e *ir.Expr) *ir.Expr {
		switch {
		case done[e] != nil:
		case !e.Type.IsFloat() || r.sep.Variation(e)&separate.Late == 0:
			done[e] = e
		case testedForNaN(e) != nil:
			done[e] = strip(testedForNaN(e))
		case slices.Contains(keepNaN, e.Op):
			args := slices.Clone(e.Args)
			for i, arg := range args {
				args[i] = strip(arg)
			}
			done[e] = e.WithArgs(args...)
		default:
			done[e] = e
		}
		return done[e]
	}
	return strip(term)
}

// keepNaN lists operations whose result is NaN whenever an operand is.
var keepNaN = []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpNeg, ir.OpFMA, ir.OpConvert}

// testedForNaN returns x if e is select(x == x, x, …) or its mirror image, and otherwise nil.
func testedForNaN(e *ir.Expr) *ir.Expr {
	if e.Op != ir.OpSelect {
		return nil
	}
	test, x := e.Args[0], e.Args[1]
	if test.Op == ir.OpNot {
		test, x = test.Args[0], e.Args[2]
	}
	if test.Key() != ir.Apply(ir.OpEq, x, x).Key() {
		return nil
	}
	return x
}
