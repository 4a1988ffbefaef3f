package isel

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

const leastNormal = 0x1p-126

// dot computes a dot product, by its instruction or else a product at a time.
func (s *selector) dot(op ir.Op, a, b, sum vec) vec {
	d := op.Info().Dot
	switch rule := x86.DotRules[op]; {
	case s.target.HasDot(op):
		return s.typed(rule.Whole, d.Sum, 0, sum, a, b)
	case rule.Products != nil:
		return s.apply(ir.OpAdd, sum, s.typed(rule.Products, d.Sum, 0, a, b))
	}
	with := func(op ir.Op, x vec, n int) vec { return s.with(op, x, float64(n)) }
	normal := func(x vec) vec { return s.flushed(x.as(ir.F32), x.as(ir.F32), leastNormal) }
	if d.Sum.IsFloat() {
		sum = normal(sum)
	}
	for i := range d.Group() {
		if x, y := ir.Unpack(d, 0, i, a, with), ir.Unpack(d, 1, i, b, with); d.Sum.IsFloat() {
			sum = s.flushedFMA(normal(x), normal(y), sum)
		} else {
			sum = s.apply(ir.OpFMA, x, y, sum)
		}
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
