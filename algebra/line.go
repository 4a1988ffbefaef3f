package algebra

import "github.com/lawloom/lawloom/ir"

// A Line is an expression restated as Slope*X + Offset by the laws of a ring.
// It holds within its drift where every one of Slopes is a normal number, and
// the offset is finite: then an infinite X gives what it gave as written, too.
type Line struct {
	X *ir.Expr
	// Slopes has the slope after each factor of the source. The last is the line's.
	Slopes []*ir.Expr
	Offset *ir.Expr
	Steps  []*ir.Expr // the source's operations, from X outwards
	Drift  float64
}

// Slope returns the coefficient of X.
func (l *Line) Slope() *ir.Expr { return l.Slopes[len(l.Slopes)-1] }

// Line collects the sums, products and quotients by fixed values at the top of
// a float expression. It returns nil if the theory does not make its type a ring.
func (a *Algebra) Line(e *ir.Expr, fixed func(*ir.Expr) bool) *Line {
	if _, ring := a.book.Ring(e.Type); !ring || e.Type != ir.F32 && e.Type != ir.F64 {
		return nil
	}
	l := lineOf(e, fixed)
	// A term meets the roundings of the later steps as before, and at worst those of the slope and of the FMA.
	l.Drift = float64(len(l.Steps)) * e.Type.Roundoff()
	return l
}

func lineOf(e *ir.Expr, fixed func(*ir.Expr) bool) *Line {
	side := -1
	switch e.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv:
		if left, right := fixed(e.Args[0]), fixed(e.Args[1]); right && !left {
			side = 0
		} else if left && !right && e.Op != ir.OpDiv {
			side = 1
		}
	case ir.OpNeg:
		side = 0
	default:
	}
	if side < 0 {
		return &Line{X: e, Slopes: []*ir.Expr{ir.Number(e.Type, 1)}, Offset: ir.Number(e.Type, 0)}
	}
	l := lineOf(e.Args[side], fixed)
	at := func(x *ir.Expr) *ir.Expr {
		args := append([]*ir.Expr{}, e.Args...)
		args[side] = x
		return e.WithArgs(args...)
	}
	switch {
	case e.Op == ir.OpSub && side == 1:
		l.Slopes = append(l.Slopes, ir.Apply(ir.OpNeg, l.Slope()))
	case e.Op != ir.OpAdd && e.Op != ir.OpSub:
		l.Slopes = append(l.Slopes, at(l.Slope()))
	}
	l.Offset, l.Steps = at(l.Offset), append(l.Steps, e)
	return l
}
