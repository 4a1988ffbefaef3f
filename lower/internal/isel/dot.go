package isel

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

const leastNormal = 0x1p-126

// dot computes a dot product, by its instruction, by that of a wider one, or else a product at a time.
func (s *selector) dot(op ir.Op, a, b, sum vec) vec {
	d := op.Info().Dot
	switch rule := x86.DotRules[op]; {
	case s.target.HasDot(op):
		return s.typed(rule.Whole, d.Sum, 0, sum, a, b)
	case rule.Products != nil:
		return s.apply(ir.OpAdd, sum, s.typed(rule.Products, d.Sum, 0, a, b))
	case op == ir.OpDotI8:
		// Multiplying by one and zero widens every other byte, and cannot saturate.
		for _, picks := range []uint64{0x0001_0001, 0x0100_0100} {
			x, y := s.typed(x86.Vpmaddubsw, ir.I32, 0, a, s.fill(a, picks)), s.typed(x86.Vpmaddubsw, ir.I32, 0, s.fill(b, picks), b)
			sum = s.dot(ir.OpDotI16, x, y, sum)
		}
		return sum
	}
	with := func(op ir.Op, x vec, n int) vec { return s.with(op, x, float64(n)) }
	normal := func(x vec) vec { return s.flushed(x.as(ir.F32), x.as(ir.F32), leastNormal) }
	sum = normal(sum)
	for i := range d.Group() {
		sum = s.flushedFMA(normal(ir.Unpack(d, 0, i, a, with)), normal(ir.Unpack(d, 1, i, b, with)), sum)
	}
	return sum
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
