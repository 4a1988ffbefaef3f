package build

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// Front ends compute sizes from sizes with minima, selects, narrow integers and floats.
// In an open graph the result is affine all the same, once each comparison is decided and
// each number is assumed to fit its type.

// A quantity is a constant, or else a multiple of an affine expression.
type quantity struct {
	constant *ir.Expr
	of       ir.Affine
	over     int // what it is divided by, or 0 for a constant that is no such fraction
}

// isExact reports whether a float holds the quantity itself, and not just the nearest number.
func (q quantity) isExact() bool { return bits.OnesCount(uint(q.over)) == 1 }

// largestDivisor is enough for scales such as 1/32 or 1.5, and keeps cross products modest.
const largestDivisor = 1 << 10

func constantQuantity(e *ir.Expr) quantity {
	if !e.Type.IsFloat() { // one beyond any size compares as any other does
		return quantity{e, ir.Fixed(int(max(-2*largestCoefficient, min(e.Type.Int(e.Bits), 2*largestCoefficient)))), 1}
	}
	for over := 1; over <= largestDivisor; over *= 2 {
		if x := e.Type.Float(e.Bits) * float64(over); x == math.Trunc(x) && math.Abs(x) <= largestCoefficient {
			return quantity{e, ir.Fixed(int(x)), over}
		}
	}
	return quantity{constant: e}
}

// Settle returns a scalar as a constant or an index, if it follows from the program and the sizes alone.
func (b *Builder) Settle(e *ir.Expr) *ir.Expr {
	if e = b.ConstantFold(e); !b.Sizes.open || e.Loops() != 0 || e.Op == ir.OpIndex || isLocal(indicesIn(e)...) {
		return e
	}
	assumed := b.Sizes.assumed
	switch q, ok := (&settler{b, map[ir.Key]quantity{}}).quantity(e); {
	case ok && q.constant != nil:
		return q.constant
	case ok && e.Type == ir.I64:
		return Index(q.of)
	}
	if len(b.Sizes.products) == 0 { // whose factors stay as they are assumed
		b.Sizes.setAssumed(assumed)
	}
	return e
}

type settler struct {
	*Builder
	done map[ir.Key]quantity
}

func (s *settler) quantity(e *ir.Expr) (q quantity, ok bool) {
	if q, ok = s.done[e.Key()]; !ok && len(s.done) < mostFoldedPoints {
		if q, ok = s.compute(e); ok {
			s.done[e.Key()] = q
		}
	}
	return q, ok
}

func (s *settler) compute(e *ir.Expr) (quantity, bool) {
	switch e.Op {
	case ir.OpConst:
		return constantQuantity(e), true
	case ir.OpIndex:
		return s.fitted(e.Type, s.Sizes.Resolve(e.Index[0]), 1)
	case ir.OpRead:
		if known := s.Known(e); known.Key() != e.Key() {
			return s.quantity(known)
		} else if from := s.producers[e.Tensor]; from != nil && from.IsMap() {
			return s.quantity(from.At(e.Tensor, e.Index))
		}
	case ir.OpGuard:
		if all(e.Index, s.Decide) {
			return s.quantity(e.Args[0])
		}
		return s.quantity(e.Args[1])
	case ir.OpSelect:
		if cond, ok := s.quantity(e.Args[0]); ok {
			return s.quantity(e.Args[2-cond.constant.Bits])
		}
	default:
		if e.Op >= ir.OpAdd {
			return s.operation(e)
		}
	}
	return quantity{}, false
}

func (s *settler) operation(e *ir.Expr) (q quantity, ok bool) {
	args := make([]quantity, len(e.Args))
	for i, arg := range e.Args {
		if args[i], ok = s.quantity(arg); !ok {
			return q, false
		}
	}
	if constants := each(args, func(q quantity) *ir.Expr { return q.constant }); !slices.Contains(constants, nil) {
		value, err := interp.Eval(e.WithArgs(constants...))
		return constantQuantity(ir.Const(e.Type, value)), err == nil
	}
	op, x, y := e.Op, args[0], args[len(args)-1]
	if signed, unsigned := signedOps[op]; unsigned || op == ir.OpConvertU {
		if op = signed; !unsigned {
			op = ir.OpConvert
		}
		if !s.Assume(x.of) || !s.Assume(y.of) {
			return q, false
		}
	}
	switch rounds := op == ir.OpConvert && !e.Type.IsFloat() || op == ir.OpTrunc; {
	case op == ir.OpFloor, rounds && (x.over == 1 || s.Assume(x.of)):
		return s.fitted(e.Type, x.of.FloorDiv(x.over), 1)
	case op == ir.OpCeil:
		return s.fitted(e.Type, x.of.Plus(x.over-1).FloorDiv(x.over), 1)
	case rounds || !x.isExact() || !y.isExact() || x.over*y.over > largestDivisor:
		return q, false
	}
	return s.arithmetic(op, e.Type, x, y)
}

// arithmetic returns op(x, y) for exact operands.
func (s *settler) arithmetic(op ir.Op, t ir.DType, x, y quantity) (quantity, bool) {
	left, right, over := x.of.Times(y.over), y.of.Times(x.over), x.over*y.over
	switch op {
	case ir.OpEq:
		return constantQuantity(Bool(s.Same(left, right))), true
	case ir.OpLt:
		return constantQuantity(Bool(s.Decide(right.Sub(left).Plus(-1)))), true
	case ir.OpLe:
		return constantQuantity(Bool(s.Decide(right.Sub(left)))), true
	case ir.OpMax: // of two sizes, it is how a broadcast is spelled
		if _, ok := left.AsSymbol(); ok {
			if _, ok := right.AsSymbol(); ok {
				s.Same(left, right)
			}
		}
		return s.fitted(t, s.Max(left, right), over)
	case ir.OpMin:
		return s.fitted(t, s.Min(left, right), over)
	case ir.OpConvert:
		return s.fitted(t, x.of, x.over)
	case ir.OpNeg:
		return s.fitted(t, x.of.Times(-1), x.over)
	case ir.OpAbs:
		return s.fitted(t, s.Max(x.of, x.of.Times(-1)), x.over)
	default:
	}
	switch {
	case !Modest(left) || !Modest(right):
	case op == ir.OpAdd:
		return s.fitted(t, left.Add(right), over)
	case op == ir.OpSub:
		return s.fitted(t, left.Sub(right), over)
	case op == ir.OpMul:
		if product, ok := Product(x.of, y.of); ok {
			return s.fitted(t, product, over)
		} else if !x.of.IsFixed() && !y.of.IsFixed() {
			return s.fitted(t, s.Product(x.of, y.of), over)
		}
	case op == ir.OpDiv || op == ir.OpFloorDiv || op == ir.OpCeilDiv || op == ir.OpRem && !t.IsFloat():
		return s.division(op, t, left, right)
	}
	return quantity{}, false
}

func (s *settler) division(op ir.Op, t ir.DType, x, y ir.Affine) (quantity, bool) {
	if !y.IsFixed() {
		by := s.monomial(y)
		rest, ok := s.monomial(x).over(monomial{1, by.factors})
		if !ok || op == ir.OpRem || !all(by.factors, func(factor ir.Affine) bool { return s.Assume(factor.Plus(-1)) }) {
			return quantity{}, false
		}
		x, y = s.size(rest), ir.Fixed(by.number)
	}
	switch truncates := op == ir.OpDiv || op == ir.OpRem; {
	case !Divides(x, y):
	case t.IsFloat():
		return s.fitted(t, x, y.Const)
	case op == ir.OpCeilDiv:
		return s.fitted(t, x.Plus(y.Const-1).FloorDiv(y.Const), 1)
	case truncates && !s.Assume(x):
	case op == ir.OpRem:
		return s.fitted(t, x.Mod(y.Const), 1)
	default:
		return s.fitted(t, x.FloorDiv(y.Const), 1)
	}
	return quantity{}, false
}

// fitted returns a fraction as a number of a type, whose digits are assumed to be enough for the dividend.
// A float that is the nearest to such a fraction then lies between the same whole numbers.
func (s *settler) fitted(t ir.DType, a ir.Affine, over int) (quantity, bool) {
	most := float64(uint64(1)<<(t.Bits()-1) - 1)
	if t.IsFloat() {
		most = 0.5 / t.Roundoff()
	}
	common := gcd(over, a.Const)
	for _, term := range a.Terms {
		common = gcd(common, term.Coef)
	}
	if a, over = a.FloorDiv(common), over/common; t == ir.I1 || !Modest(a) || over > largestDivisor {
		return quantity{}, false
	}
	if most < largestCoefficient && !(s.Assume(ir.Fixed(int(most)).Sub(a)) && s.Assume(a.Plus(int(most)))) {
		return quantity{}, false
	}
	if a.IsFixed() {
		return constantQuantity(ir.Number(t, float64(a.Const)/float64(over))), true
	}
	return quantity{of: a, over: over}, true
}
