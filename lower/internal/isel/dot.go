package isel

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

const leastNormal = 0x1p-126

// dot computes OpDotI16 or OpDotBF16.
func (s *selector) dot(op ir.Op, a, b, sum vec) vec {
	switch native := s.target.HasDot(op); {
	case op == ir.OpDotI16 && native:
		return s.typed(x86.Vpdpwssd, ir.I32, 0, sum, a, b)
	case op == ir.OpDotI16:
		return s.apply(ir.OpAdd, sum, s.typed(x86.Vpmaddwd, ir.I32, 0, a, b))
	case native:
		return s.typed(x86.Vdpbf16ps, ir.F32, 0, sum, a, b)
	}
	normal := func(x vec) vec { return s.flushed(x.as(ir.F32), x.as(ir.F32), leastNormal) }
	high := func(x vec) vec { return normal(s.with(ir.OpAnd, x, -1<<16)) }
	low := func(x vec) vec { return normal(s.with(ir.OpShl, x, 16)) }
	return s.flushedFMA(low(a), low(b), s.flushedFMA(high(a), high(b), normal(sum)))
}

// flushedFMA asks whether the result is too small once it is rounded to a full
// significand, as the instruction does. Twice the result has room for one.
func (s *selector) flushedFMA(a, b, c vec) vec {
	twice := s.apply(ir.OpFMA, s.apply(ir.OpAdd, a, a), b, s.apply(ir.OpAdd, c, c))
	return s.flushed(s.apply(ir.OpFMA, a, b, c), twice, 2*leastNormal)
}

// flushed returns x, or the zero of its sign where a measure of it is below a limit.
func (s *selector) flushed(x, measure vec, limit float64) vec {
	small := s.with(ir.OpLt, s.apply(ir.OpAbs, measure), limit)
	return s.choose(small, s.op(x86.Vand, x, s.signs(x)), x)
}
