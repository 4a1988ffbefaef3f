package algebra

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// A Line is an expression restated as Slope*(X - Centre) + Offset by the laws of a ring.
//
// The centre is where the line is zero, as nearly as a float can be, and the offset is what the
// source yields there. So nothing cancels that the source kept: every intermediate of the source
// is a line too, and at the centre it is no larger than at X, but for the size of the result.
//
// It is within its drift under the condition that [Line.Holds] returns.
type Line struct {
	X *ir.Expr
	// Slopes has the slope after each factor of the source. The last is the line's.
	Slopes []*ir.Expr
	// Centre is nil if no step follows a sum, as zero then serves.
	Centre *ir.Expr
	Offset *ir.Expr
	Steps  []*ir.Expr // the source's operations, from X outwards
	Drift  float64

	sides []int // which operand of each step leads to X
}

// Slope returns the coefficient of X.
func (l *Line) Slope() *ir.Expr { return l.Slopes[len(l.Slopes)-1] }

// At returns the source's operations applied to another value than X.
func (l *Line) At(x *ir.Expr) *ir.Expr {
	for i := range l.Steps {
		x = l.step(i, x)
	}
	return x
}

// Holds returns the condition on the coefficients. Every slope is a normal number, the offset is
// finite, and X - Centre cannot overflow: then an infinite X gives what it gave as written, too.
// And the source does not round X by way of an offset, which the line would undo.
func (l *Line) Holds() *ir.Expr {
	t := l.X.Type
	holds := ir.Const(ir.I1, 1)
	size := func(e *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAbs, e) }
	require := func(op ir.Op, a, b *ir.Expr) { holds = ir.Apply(ir.OpAnd, holds, ir.Apply(op, size(a), size(b))) }
	infinity := ir.Number(t, math.Inf(1))
	require(ir.OpLt, l.Offset, infinity)
	if l.Centre != nil { // below half an ulp of the largest number
		require(ir.OpLt, ir.Apply(ir.OpMul, l.Centre, ir.Number(t, 2/t.Roundoff())), infinity)
	}
	for _, slope := range l.Slopes {
		require(ir.OpLt, slope, infinity)
		require(ir.OpLe, ir.Number(t, form.SmallestNormal(t)), slope)
	}
	offset, largest := ir.Const(t, 0), ir.Const(t, 0) // of the steps so far, at the scale of the last
	for i, step := range l.Steps {
		if offset = l.step(i, offset); !isSum(step) {
			largest = size(l.step(i, largest))
			continue
		}
		require(ir.OpLt, offset, ir.Number(t, rules.MagicNumber(t)))
		require(ir.OpLe, largest, ir.Apply(ir.OpMul, offset, ir.Number(t, rules.Dwarfs)))
		largest = ir.Apply(ir.OpMax, largest, size(offset))
	}
	return holds
}

func (l *Line) step(i int, x *ir.Expr) *ir.Expr {
	args := slices.Clone(l.Steps[i].Args)
	args[l.sides[i]] = x
	return l.Steps[i].WithArgs(args...)
}

// Line collects the sums, products and quotients by fixed values at the top of
// a float expression. It returns nil if the theory does not make its type a ring.
func (a *Algebra) Line(e *ir.Expr, fixed func(*ir.Expr) bool) *Line {
	if _, ring := a.book.Ring(e.Type); !ring || e.Type != ir.F32 && e.Type != ir.F64 {
		return nil
	}
	l := &Line{X: e, Slopes: []*ir.Expr{ir.Number(e.Type, 1)}}
	for side := varyingSide(e, fixed); side >= 0; side = varyingSide(l.X, fixed) {
		l.Steps, l.sides, l.X = append(l.Steps, l.X), append(l.sides, side), l.X.Args[side]
	}
	slices.Reverse(l.Steps)
	slices.Reverse(l.sides)
	for i, step := range l.Steps {
		switch {
		case step.Op == ir.OpSub && l.sides[i] == 1:
			l.Slopes = append(l.Slopes, ir.Apply(ir.OpNeg, l.Slope()))
		case !isSum(step):
			l.Slopes = append(l.Slopes, l.step(i, l.Slope()))
		}
	}
	l.Offset = l.At(ir.Const(e.Type, 0))
	if first := slices.IndexFunc(l.Steps, isSum); first >= 0 && first < len(l.Steps)-1 {
		l.Centre = l.root()
		l.Offset = l.At(l.Centre)
	}
	// Beyond the source's error, the result meets a rounding for each step of the offset and of the slope, and two of its own.
	l.Drift = float64(len(l.Steps)+len(l.Slopes)+1) * e.Type.Roundoff()
	return l
}

func isSum(e *ir.Expr) bool { return e.Op == ir.OpAdd || e.Op == ir.OpSub }

// varyingSide returns the operand in which an operation is a line, or -1.
func varyingSide(e *ir.Expr, fixed func(*ir.Expr) bool) int {
	switch e.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv:
		if left, right := fixed(e.Args[0]), fixed(e.Args[1]); right && !left {
			return 0
		} else if left && !right && e.Op != ir.OpDiv {
			return 1
		}
	case ir.OpNeg:
		return 0
	default:
	}
	return -1
}

var inverses = map[ir.Op]ir.Op{ir.OpAdd: ir.OpSub, ir.OpSub: ir.OpAdd, ir.OpMul: ir.OpDiv, ir.OpDiv: ir.OpMul}

// root undoes the steps from a result of zero. A large mean comes in last, and so is rounded once.
func (l *Line) root() *ir.Expr {
	x := ir.Const(l.X.Type, 0)
	for i, step := range slices.Backward(l.Steps) {
		if step.Op == ir.OpNeg || step.Op == ir.OpSub && l.sides[i] == 1 { // its own inverse
			x = l.step(i, x)
		} else {
			x = ir.Apply(inverses[step.Op], x, step.Args[1-l.sides[i]])
		}
	}
	return x
}
