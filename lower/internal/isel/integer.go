package isel

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// integerFormula computes a primitive of i32 or i64 that is no single instruction.
func (s *selector) integerFormula(op ir.Op, args ...vec) vec {
	a, b := args[0], args[len(args)-1]
	switch op {
	case ir.OpNeg:
		return s.apply(ir.OpSub, s.like(a, 0), a)
	case ir.OpNot:
		return s.with(ir.OpXor, a, -1)
	case ir.OpFMA:
		return s.apply(ir.OpAdd, s.apply(ir.OpMul, a, args[1]), b)
	case ir.OpAbs:
		return s.negatedIf(s.negative(a), a)
	case ir.OpMin:
		return s.choose(s.compare(ir.OpLt, a, b), a, b)
	case ir.OpMax:
		return s.choose(s.compare(ir.OpLt, a, b), b, a)
	case ir.OpMinU:
		return s.choose(s.compare(ir.OpLtU, a, b), a, b)
	case ir.OpMaxU:
		return s.choose(s.compare(ir.OpLtU, a, b), b, a)
	case ir.OpShr:
		sign := s.negative(a)
		return s.apply(ir.OpXor, s.apply(ir.OpShrU, s.apply(ir.OpXor, a, sign), b), sign)
	case ir.OpMul:
		high := func(a, b vec) vec { return s.typed(x86.Vpmuludq, ir.I64, 0, s.with(ir.OpShrU, a, 32), b) }
		cross := s.apply(ir.OpAdd, high(a, b), high(b, a))
		return s.apply(ir.OpAdd, s.typed(x86.Vpmuludq, ir.I64, 0, a, b), s.with(ir.OpShl, cross, 32))
	case ir.OpDiv, ir.OpDivU:
		return s.integerQuotient(a, b, op == ir.OpDivU)
	default:
		panic(s.lacks(op, a))
	}
}

// negative returns -1 in the lanes where x is negative, and 0 in the others.
func (s *selector) negative(x vec) vec { return s.lanes(s.with(ir.OpLt, x, 0), x.lane()) }

// negatedIf returns -x in the lanes where sign is -1, and x where it is 0.
func (s *selector) negatedIf(sign, x vec) vec {
	return s.apply(ir.OpSub, s.apply(ir.OpXor, x, sign), sign)
}

// integerQuotient never traps. An f64 has digits enough to divide 32-bit
// integers; wider ones go through the general registers, lane by lane.
func (s *selector) integerQuotient(a, b vec, unsigned bool) vec {
	if a.Elem == ir.I32 {
		return s.widely(func(x []vec) vec {
			quotient := s.apply(ir.OpDiv, s.convert(x[0], ir.F64, unsigned), s.convert(x[1], ir.F64, unsigned))
			return s.convert(quotient, ir.I32, unsigned)
		}, a, b)
	}
	if !unsigned {
		magnitude := s.integerQuotient(s.apply(ir.OpAbs, a), s.apply(ir.OpAbs, b), true)
		return s.negatedIf(s.negative(s.apply(ir.OpXor, a, b)), magnitude)
	}
	b = s.with(ir.OpMaxU, b, 1)
	blocks := make([]*mir.Inst, a.bytes()/xmmBytes)
	for lane := range a.Lanes {
		quotient := s.divide(s.laneOf(a, lane), s.laneOf(b, lane))
		if block := &blocks[lane/2]; *block == nil {
			*block = s.vector(x86.VmovqFromInt, xmmBytes, 0, quotient)
		} else {
			*block = s.vector(x86.Insert[3], xmmBytes, 1, *block, quotient)
		}
	}
	a.reg = s.concatenate(xmmBytes, blocks...)
	return a
}

// laneOf returns a lane of an i64 vector in a general register.
func (s *selector) laneOf(x vec, lane int) *mir.Inst {
	return s.scalar(x86.Extract[3], lane%2, s.part(x.reg, x.bytes(), xmmBytes, lane/2))
}

// narrowInteger computes a primitive of i8 or i16. Extending the sign keeps the unsigned order too.
func (s *selector) narrowInteger(op ir.Op, args ...vec) vec {
	elem, wide := args[0].Elem, asHeld(args)
	switch op {
	case ir.OpMax, ir.OpMin, ir.OpMaxU, ir.OpMinU, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpNot, ir.OpShr:
		return s.apply(op, wide...).as(elem)
	case ir.OpShrU:
		wide[0] = s.zeroExtended(args[0])
	default:
		for i := 0; i < len(args) && op.Info().Unsigned != nil; i++ {
			wide[i] = s.zeroExtended(args[i])
		}
	}
	if op == ir.OpDivU { // the signed one is quicker
		op = ir.OpDiv
	}
	return s.wrap(s.apply(op, wide...), elem)
}

func (s *selector) zeroExtended(x vec) vec {
	return s.with(ir.OpAnd, x.as(ir.I32), math.Exp2(float64(x.Elem.Bits()))-1)
}

// wrap returns the low bits of an i32 as a narrow integer.
func (s *selector) wrap(x vec, to ir.DType) vec {
	spare := float64(32 - to.Bits())
	return s.with(ir.OpShr, s.with(ir.OpShl, x, spare), spare).as(to)
}
