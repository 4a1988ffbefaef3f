package running

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
)

// An estimate is the error of a value in a step or a merge, to first order. Nil stands for zero throughout.
type estimate struct {
	value *ir.Expr
	// slopes has its derivative in each state that rounds: the earlier piece's, and then the later's.
	// They keep their signs, or else m + (x - m) / n would seem to magnify the error of m.
	slopes []*ir.Expr
	// Its own roundings come to relative · |value| + absolute, in units of the roundoff.
	relative float64
	absolute *ir.Expr
}

func (e estimate) isExact() bool { return e.slopes == nil && e.relative == 0 && e.absolute == nil }

func (e estimate) slope(operand int) *ir.Expr {
	if e.slopes == nil {
		return nil
	}
	return e.slopes[operand]
}

// own returns the error of the roundings since the states.
func (e estimate) own() *ir.Expr {
	if e.relative == 0 {
		return e.absolute
	}
	return rules.Plus(e.absolute, times(ir.Number(e.value.Type, e.relative), abs(e.value)))
}

// floor returns, in units of the roundoff, the smallest normal number: more than an underflow can lose.
func floor(t ir.DType) float64 {
	if t == ir.F64 {
		return 0x1p-1022 / t.Roundoff()
	}
	return 0x1p-126 / t.Roundoff()
}

// estimates returns those of expressions in so many states. What uses no state is
// data, which the source rounds in the same way, and so is exact.
func estimates(roots []*ir.Expr, states int, rounds func(state int) bool) (all []estimate, err error) {
	found := map[ir.Key]estimate{}
	ir.Walk(func(e *ir.Expr) {
		args, varies := make([]estimate, len(e.Args)), false
		for i, arg := range e.Args {
			known, ok := found[arg.Key()]
			known.value = arg
			args[i], varies = known, varies || ok
		}
		switch {
		case e.Op == ir.OpAcc || e.Op == ir.OpParam:
			found[e.Key()] = ofState(e, states, rounds(int(e.Bits)))
		case varies && err == nil:
			found[e.Key()], err = ofOperation(e, args)
		}
	}, roots...)
	for _, e := range roots {
		known := found[e.Key()]
		known.value = e
		all = append(all, known)
	}
	return all, err
}

func ofState(e *ir.Expr, states int, rounds bool) estimate {
	if !rounds {
		return estimate{value: e}
	}
	slopes, operand := make([]*ir.Expr, 2*states), int(e.Bits)
	if e.Op == ir.OpParam {
		operand += states
	}
	slopes[operand] = ir.Number(e.Type, 1)
	return estimate{value: e, slopes: slopes}
}

func ofOperation(e *ir.Expr, args []estimate) (estimate, error) {
	exact := !slices.ContainsFunc(args, func(arg estimate) bool { return !arg.isExact() })
	roundings := 2 * elementary.Ulps(e.Op, e.Type)
	switch {
	case e.Op.IsComparison(), exact && (roundings == 0 || !e.Type.IsFloat()):
		return estimate{value: e}, nil
	case e.Type.IsFloat() && e.Type != ir.F32 && e.Type != ir.F64:
		return estimate{}, fmt.Errorf("it rounds in %s, which is too narrow to measure errors in", e.Type)
	case e.Op == ir.OpFMA:
		product, _ := ofOperation(ir.Apply(ir.OpMul, e.Args[0], e.Args[1]), args[:2]) // which has its derivatives
		result, err := ofOperation(ir.Apply(ir.OpAdd, product.value, e.Args[2]), []estimate{product, args[2]})
		result.value = e
		return result, err
	}
	if choose := chooser(e); choose != nil {
		return ofChoice(e, args[len(args)-2], args[len(args)-1], choose), nil
	}
	result, partials := estimate{value: e, relative: roundings}, derivatives(e)
	for i, arg := range args {
		if arg.isExact() {
			continue
		}
		if partials == nil {
			return estimate{}, fmt.Errorf("it takes %s of a value that it has rounded", e.Op)
		}
		result.slopes = zip(result.slopes, arg.slopes, func(sum, slope *ir.Expr) *ir.Expr { return rules.Plus(sum, times(partials[i], slope)) })
		own := arg.own()
		switch {
		case e.Op == ir.OpMul || e.Op == ir.OpDiv || e.Op == ir.OpNeg || e.Op == ir.OpAbs:
			result.relative, own = result.relative+arg.relative, arg.absolute
		case (e.Op == ir.OpExp || e.Op == ir.OpExp2) && own != nil: // of -inf, as an empty piece has, it is exactly 0
			most := ir.Number(e.Type, 1/e.Type.Roundoff())
			own = ir.Apply(ir.OpSelect, ir.Apply(ir.OpLt, own, most), own, most)
		}
		if e.Op != ir.OpAbs {
			own = times(abs(partials[i]), own)
		}
		result.absolute = rules.Plus(result.absolute, own)
	}
	if e.Op.Info().Underflows {
		result.absolute = rules.Plus(result.absolute, ir.Number(e.Type, floor(e.Type)))
	}
	return result, nil
}

// ofChoice is [ofOperation] for an operation that yields one of two operands.
func ofChoice(e *ir.Expr, first, second estimate, choose func(first, second *ir.Expr) *ir.Expr) estimate {
	either := func(a, b *ir.Expr) *ir.Expr {
		if a == nil && b == nil {
			return nil
		}
		return choose(orZero(a, e.Type), orZero(b, e.Type))
	}
	return estimate{
		value: e, slopes: zip(first.slopes, second.slopes, either),
		relative: max(first.relative, second.relative), absolute: either(first.absolute, second.absolute),
	}
}

// chooser returns what chooses between two values as e does between its last two operands, or nil.
// At a tie, a maximum, a minimum and the magnitude of a difference all take the second for the larger.
func chooser(e *ir.Expr) func(first, second *ir.Expr) *ir.Expr {
	switch e.Op {
	case ir.OpSelect:
		return func(a, b *ir.Expr) *ir.Expr { return e.WithArgs(e.Args[0], a, b) }
	case ir.OpGuard:
		return func(a, b *ir.Expr) *ir.Expr { return e.WithArgs(a, b) }
	case ir.OpMax, ir.OpMaxNum:
		return func(a, b *ir.Expr) *ir.Expr { return ifLess(e.Args[1], e.Args[0], a, b) }
	case ir.OpMin, ir.OpMinNum:
		return func(a, b *ir.Expr) *ir.Expr { return ifLess(e.Args[1], e.Args[0], b, a) }
	default:
		return nil
	}
}

// derivatives returns those of e in each operand, or nil if they are not known.
func derivatives(e *ir.Expr) []*ir.Expr {
	if !e.Type.IsFloat() {
		return nil
	}
	number := func(v float64) *ir.Expr { return ir.Number(e.Type, v) }
	over := func(v float64, divisor *ir.Expr) *ir.Expr { return ir.Apply(ir.OpDiv, number(v), divisor) }
	switch x := e.Args[0]; e.Op {
	case ir.OpAdd:
		return []*ir.Expr{number(1), number(1)}
	case ir.OpSub:
		return []*ir.Expr{number(1), number(-1)}
	case ir.OpNeg:
		return []*ir.Expr{number(-1)}
	case ir.OpAbs:
		return []*ir.Expr{ifLess(number(0), x, number(1), number(-1))}
	case ir.OpMul:
		return []*ir.Expr{e.Args[1], x}
	case ir.OpDiv:
		return []*ir.Expr{over(1, e.Args[1]), minus(nil, times(e, over(1, e.Args[1])))}
	case ir.OpSqrt:
		return []*ir.Expr{over(0.5, e)}
	case ir.OpExp:
		return []*ir.Expr{e}
	case ir.OpExp2:
		return []*ir.Expr{times(number(math.Ln2), e)}
	case ir.OpExpm1:
		return []*ir.Expr{rules.Plus(e, number(1))}
	case ir.OpLog:
		return []*ir.Expr{over(1, x)}
	case ir.OpLog2:
		return []*ir.Expr{over(math.Log2E, x)}
	case ir.OpLog1p:
		return []*ir.Expr{over(1, rules.Plus(x, number(1)))}
	default:
		return nil
	}
}

// zip joins two lists of slopes, either of which may be nil.
func zip(a, b []*ir.Expr, join func(a, b *ir.Expr) *ir.Expr) []*ir.Expr {
	if a == nil && b == nil {
		return nil
	}
	joined := make([]*ir.Expr, max(len(a), len(b)))
	for i := range joined {
		joined[i] = join(estimate{slopes: a}.slope(i), estimate{slopes: b}.slope(i))
	}
	return joined
}

func minus(a, b *ir.Expr) *ir.Expr {
	if b == nil {
		return a
	}
	return rules.Plus(a, times(ir.Number(b.Type, -1), b))
}

func times(a, b *ir.Expr) *ir.Expr {
	switch {
	case a == nil || b == nil:
		return nil
	case a.Op == ir.OpConst && b.Op == ir.OpConst:
		return ir.Number(a.Type, a.Type.Float(a.Bits)*b.Type.Float(b.Bits))
	case b.Op == ir.OpConst:
		return times(b, a)
	case rules.IsConstant(a, 1):
		return b
	case rules.IsConstant(a, -1) && b.Op == ir.OpNeg:
		return b.Args[0]
	case rules.IsConstant(a, -1):
		return ir.Apply(ir.OpNeg, b)
	}
	return ir.Apply(ir.OpMul, a, b)
}

func abs(e *ir.Expr) *ir.Expr {
	switch e.Op {
	case ir.OpConst:
		return ir.Number(e.Type, math.Abs(e.Type.Float(e.Bits)))
	case ir.OpNeg:
		return abs(e.Args[0])
	case ir.OpAbs, ir.OpExp, ir.OpExp2:
		return e
	default:
		return ir.Apply(ir.OpAbs, e)
	}
}

func ifLess(x, y, then, otherwise *ir.Expr) *ir.Expr {
	return ir.Apply(ir.OpSelect, ir.Apply(ir.OpLt, x, y), then, otherwise)
}

func orZero(e *ir.Expr, t ir.DType) *ir.Expr { return cmp.Or(e, ir.Const(t, 0)) }

func isInfinite(e *ir.Expr) bool { return e.Op == ir.OpConst && math.IsInf(e.Type.Float(e.Bits), 0) }
