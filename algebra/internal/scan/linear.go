package scan

// In a ring, steps of the form a · acc + b compose into one of the same form. Its b is
// what the source's steps make of zero, and its a is the product of theirs.
//
// In floats that product is kept in F64. An a near 1 would round the same way at each step,
// where the source's roundings vary with its data. It is flushed before it is subnormal, where
// it would stay and be slow. The guard passes a chunk if no |a| is over 1, so that nothing that was lost can grow
// again; if the new state is finite; and if the old one, times what may have been flushed,
// is less than a rounding of the new or than the allowance for underflow.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// harmlessState times the smallest normal f32 is 2⁻¹¹⁷, which any rewrite may lose to underflow.
const harmlessState = 0x1p9

// composed returns the summary of a step whose derivative by the state is a slope.
func composed(step, slope *ir.Expr) summary {
	t := step.Type
	product, whole := ir.Apply(ir.OpMul, ir.Acc(slope.Type, 1), slope), ir.Cast(ir.OpConvert, t, ir.Param(slope.Type, 1))
	s := summary{
		starts: []*ir.Expr{ir.Const(t, 0), ir.Number(slope.Type, 1)}, steps: []*ir.Expr{step, product},
		apply: []*ir.Expr{ir.Apply(ir.OpAdd, ir.Apply(ir.OpMul, ir.Acc(t, 0), whole), ir.Param(t, 0))},
	}
	if !t.IsFloat() {
		return s
	}
	abs := func(e *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAbs, e) }
	atMost := func(x *ir.Expr, limit float64) *ir.Expr { return ir.Apply(ir.OpLe, abs(x), ir.Number(x.Type, limit)) }
	tiny := form.SmallestNormal(t)
	s.adds = slope.Type == t // with a wider product, a chunk rounds less than its steps do
	s.steps[1] = ir.Apply(ir.OpSelect, atMost(product, tiny), ir.Const(slope.Type, 0), product)
	s.starts, s.steps = append(s.starts, s.starts[0]), append(s.steps, form.Larger(ir.Acc(t, 2), abs(ir.Cast(ir.OpConvert, t, slope))))
	s.fails = func(summary, before, after []*ir.Expr) *ir.Expr {
		finite := ir.Apply(ir.OpLt, abs(after[0]), ir.Number(t, math.Inf(1)))
		unseen := ir.Apply(ir.OpLe, form.Times(abs(before[0]), tiny/t.Roundoff()), abs(after[0]))
		passes := ir.Apply(ir.OpAnd, ir.Apply(ir.OpAnd, atMost(summary[2], 1), finite), ir.Apply(ir.OpOr, atMost(before[0], harmlessState), unseen))
		return ir.Apply(ir.OpNot, passes)
	}
	return s
}

// slopeOf returns the a of a step that is a · acc + b, however it is spelled, or nil. That of floats is in F64.
func slopeOf(step *ir.Expr) *ir.Expr {
	t := step.Type
	zero, slopes := widened(ir.Const(t, 0)), map[ir.Key]*ir.Expr{}
	ir.Walk(func(e *ir.Expr) {
		var args []*ir.Expr
		for _, arg := range e.Args {
			if args = append(args, slopes[arg.Key()]); e.UsesAcc() && slopes[arg.Key()] == nil {
				return
			}
		}
		if !e.UsesAcc() {
			slopes[e.Key()] = zero
		} else if e.Type == t && !rules.UndoesOffset(e) {
			slopes[e.Key()] = derivative(e, args)
		}
	}, step)
	return slopes[step.Key()]
}

func widened(e *ir.Expr) *ir.Expr {
	switch {
	case !e.Type.IsFloat():
		return e
	case e.Op == ir.OpConst:
		return ir.Number(ir.F64, e.Type.Float(e.Bits))
	}
	return ir.Cast(ir.OpConvert, ir.F64, e)
}

// isSign reports whether a slope is always 0, 1 or -1, so that chunks only regroup a sum.
func isSign(slope *ir.Expr) bool {
	switch slope.Op {
	case ir.OpNeg, ir.OpGuard, ir.OpSelect:
		return !slices.ContainsFunc(slope.Args, func(arg *ir.Expr) bool { return arg.Type == slope.Type && !isSign(arg) })
	default:
		return rules.IsConstant(slope, 0) || rules.IsConstant(slope, 1) || rules.IsConstant(slope, -1)
	}
}

// derivative returns the slope of an operation that uses the state, given those of its operands, or nil.
func derivative(e *ir.Expr, slopes []*ir.Expr) *ir.Expr {
	switch e.Op {
	case ir.OpAcc:
		return widened(ir.Number(e.Type, 1))
	case ir.OpNeg:
		return ir.Apply(e.Op, slopes...)
	case ir.OpGuard:
		return ir.Guard(e.Index, slopes[0], slopes[1])
	case ir.OpSelect:
		return ir.Apply(e.Op, e.Args[0], slopes[1], slopes[2])
	case ir.OpAdd, ir.OpSub:
		return sumOf(e.Op, slopes[0], slopes[1])
	case ir.OpMul, ir.OpFMA:
		product := widened(ir.Const(e.Type, 0))
		for side, arg := range e.Args[:2] {
			switch other := widened(e.Args[1-side]); {
			case !arg.UsesAcc():
			case other.UsesAcc():
				return nil
			case rules.IsConstant(slopes[side], 1):
				product = other
			default:
				product = ir.Apply(ir.OpMul, slopes[side], other)
			}
		}
		if e.Op == ir.OpFMA {
			return sumOf(ir.OpAdd, product, slopes[2])
		}
		return product
	case ir.OpDiv:
		if e.Type.IsFloat() && !e.Args[1].UsesAcc() {
			return ir.Apply(e.Op, slopes[0], widened(e.Args[1]))
		}
	default:
	}
	return nil
}

func sumOf(op ir.Op, x, y *ir.Expr) *ir.Expr {
	switch {
	case rules.IsConstant(y, 0):
		return x
	case op == ir.OpAdd && rules.IsConstant(x, 0):
		return y
	}
	return ir.Apply(op, x, y)
}
