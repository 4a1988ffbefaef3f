package online

// In x - r the late value r is not known until the end. Its pivot p is r as computed
// from the blocks so far, with sums scaled up to the whole axis, and so is r on the last block.
// The term is then written in the deviation x - p, and a shift that stands for any later change of p.
//
// Every pivot is right over the reals. This file also finds what a pivot is to the data that
// it meets, their extreme or their mean, since only that bounds the terms in floats.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/separate"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// The pivots of one sum.
type pivots struct {
	deviations []*deviation

	book    *rules.Book
	ranges  *rules.Ranges // which learn those of the deviations
	sep     *separate.Separator
	slots   allocator
	results map[*ir.Tensor]*result
	align   func(a, b *ir.Expr) (_, _ *ir.Expr)
}

// A deviation is a place where data meets a late value, which a pivot stands in for.
// Deviation i is ir.Param(2i) in a term, and its shift is ir.Param(2i + 1).
type deviation struct {
	meeting  *ir.Expr // data and late under +, -, * or /
	side     int      // which operand is late
	anchor   anchor
	w, shift *ir.Expr
	pivot    place
}

// An anchor is how a late value is related to the data that it meets.
type anchor uint8

const (
	unrelated anchor = iota
	extreme          // it is their maximum or minimum: deviations and shifts have one sign
	central          // it is their mean
)

func isParam(e *ir.Expr) bool { return e.Op == ir.OpParam }
func isShift(e *ir.Expr) bool { return isParam(e) && e.Bits%2 == 1 }

func (d *deviation) additive() bool { return d.meeting.Op == ir.OpAdd || d.meeting.Op == ir.OpSub }

// fromExtreme reports whether a deviation is a distance from the data's maximum or minimum.
func (d *deviation) fromExtreme() bool { return d.additive() && d.anchor == extreme }

// at returns the meeting with another value in the late operand's place.
func (d *deviation) at(value *ir.Expr) *ir.Expr {
	args := slices.Clone(d.meeting.Args)
	args[d.side] = value
	return d.meeting.WithArgs(args...)
}

// shifted returns a deviation moved by a shift.
func (d *deviation) shifted(w, by *ir.Expr) *ir.Expr {
	if d.additive() {
		return ir.Apply(ir.OpAdd, w, by)
	}
	return ir.Apply(ir.OpMul, w, by)
}

// between returns the shift that takes the deviation from one pivot to another.
func (d *deviation) between(from, to *ir.Expr) *ir.Expr {
	if inverts := d.meeting.Op == ir.OpSub || d.meeting.Op == ir.OpDiv; inverts && d.side == 1 {
		from, to = to, from
	}
	if d.additive() {
		return ir.Apply(ir.OpSub, to, from)
	}
	return ir.Apply(ir.OpDiv, to, from)
}

// rest returns the shift that moves nothing.
func (d *deviation) rest() *ir.Expr {
	if d.additive() {
		return ir.Number(d.meeting.Type, 0)
	}
	return ir.Number(d.meeting.Type, 1)
}

// bindings lists a value, or nil, for the placeholders of each deviation.
func (ps *pivots) bindings(of func(*deviation) (w, shift *ir.Expr)) (values []*ir.Expr) {
	for _, d := range ps.deviations {
		w, shift := of(d)
		values = append(values, w, shift)
	}
	return values
}

// atRest returns e where no pivot moves.
func (ps *pivots) atRest(e *ir.Expr) *ir.Expr {
	if !rules.Contains(e, isShift) {
		return e
	}
	return ps.book.Simplify(rules.Bind(e, ps.bindings(func(d *deviation) (w, shift *ir.Expr) { return nil, d.rest() })...))
}

// running returns e as a step computes it, from this block's pivots and the last block's.
func (ps *pivots) running(e *ir.Expr) *ir.Expr {
	return rules.Bind(e, ps.bindings(func(d *deviation) (w, shift *ir.Expr) {
		return d.at(d.pivot.read()), d.between(d.pivot.previous(), d.pivot.read())
	})...)
}

// deviate puts a deviation and its shift wherever a pivot is called for. A sum
// always is: it may cancel, or bring an argument into range. A product is only
// if it scales by extremes, as a source does to avoid overflow.
func (ps *pivots) deviate(term *ir.Expr) *ir.Expr {
	return term.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op < ir.OpAdd || e.Op > ir.OpDiv || !e.Type.IsFloat() {
			return e
		}
		side := slices.IndexFunc(e.Args, ps.sep.IsLate)
		if side < 0 || ps.sep.Variation(e.Args[1-side]) != separate.Data || rules.Contains(e.Args[side], canFail) {
			return e
		}
		d, value := &deviation{meeting: e, side: side}, e.Args[side]
		if !d.additive() && rules.Contains(value, func(e *ir.Expr) bool { return ps.results[e.Tensor] != nil && ps.direction(e) == 0 }) {
			return e
		}
		// In x - (max + c) the maximum is the pivot, and the rest only an offset.
		if part := ps.extremePart(d, value); part != nil && part != value {
			d = ps.register(&deviation{meeting: d.at(part), side: side})
			return d.shifted(d.shifted(d.w, d.shift), d.between(part, value))
		}
		d = ps.register(d)
		return d.shifted(d.w, d.shift)
	})
}

// canFail reports whether an operation may stop the program when given a mere estimate.
func canFail(e *ir.Expr) bool {
	divides := e.Op == ir.OpDiv || e.Op == ir.OpDivU || e.Op.IsComposite()
	return e.Op == ir.OpGather || divides && !e.Type.IsFloat()
}

// register gives a deviation its placeholders and its pivot, unless it is known already.
func (ps *pivots) register(d *deviation) *deviation {
	for _, old := range ps.deviations {
		if old.meeting.Key() == d.meeting.Key() {
			return old
		}
	}
	t, n := d.meeting.Type, 2*len(ps.deviations)
	d.w, d.shift, ps.deviations = ir.Param(t, n), ir.Param(t, n+1), append(ps.deviations, d)
	value := d.meeting.Args[d.side]
	safe := ps.keepValid(d, value)
	d.pivot = ps.slots.rows(rolePivot, safe)
	d.pivot.define(safe, nil, nil)
	d.pivot.shown = ps.book.Simplify(ps.estimate(value, nil))
	if !d.additive() {
		ps.boundScale(d, value)
	} else if sign := ps.extremeSign(d, value); sign != 0 {
		oneSided := rules.Range{Lo: min(math.Inf(sign), 0), Hi: max(math.Inf(sign), 0)}
		d.anchor = extreme
		ps.ranges.Assume(d.w, oneSided)
		ps.ranges.Assume(d.shift, oneSided)
	} else if ps.isMean(d, value) {
		d.anchor = central
	}
	return d
}

// estimate returns a late value as the blocks seen so far suggest it. A sum is
// scaled up to the whole axis, so that on the last block every estimate is exact.
// If adjust is not nil, it may change the estimate of each result.
func (ps *pivots) estimate(e *ir.Expr, adjust func(read, estimate *ir.Expr) *ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Op != ir.OpRead:
		case ps.results[e.Tensor] != nil:
			value := ps.estimate(ps.results[e.Tensor].finish.At(e.Tensor, e.Index), nil)
			if adjust != nil {
				return adjust(e, value)
			}
			return value
		case ps.slots.isSum(e.Tensor):
			axis, wide := ir.LoopSet(1)<<ps.slots.axis, max(e.Type, ir.F32)
			seen := ir.Cast(ir.OpConvert, wide, ps.slots.count(e.Loops(), axis).read())
			return ir.Apply(ir.OpMul, e, ir.Cast(ir.OpConvert, e.Type, ir.Apply(ir.OpDiv, ps.slots.extent(axis, wide), seen)))
		}
		return e
	})
}

// keepValid returns the estimate of a late value, kept away from where no term
// could be measured from it: an infinite extreme, or a scale of zero. The guard
// checks that the final value needed no such help.
func (ps *pivots) keepValid(d *deviation, value *ir.Expr) *ir.Expr {
	limit := limitsOf(value.Type)
	if !d.additive() {
		return ps.estimate(value, func(read, estimate *ir.Expr) *ir.Expr {
			if !read.Type.IsFloat() || ps.direction(read) < 0 || ps.ranges.Of(ps.results[read.Tensor].term).Lo < 0 {
				return estimate
			}
			tiny := ir.Number(read.Type, limitsOf(read.Type).tiny)
			ps.sep.Require(ir.Apply(ir.OpLe, tiny, read))
			return ir.Apply(ir.OpMax, estimate, tiny)
		})
	}
	read, slope := ps.linearIn(value)
	if read == nil || ps.direction(read) == 0 {
		return ps.estimate(value, nil)
	}
	ps.sep.Require(isFinite(value))
	if slope*ps.direction(read) > 0 {
		return ir.Apply(ir.OpMax, ps.estimate(value, nil), ir.Number(value.Type, -limit.largest))
	}
	return ir.Apply(ir.OpMin, ps.estimate(value, nil), ir.Number(value.Type, limit.largest))
}

// direction returns 1 if a read is of a maximum of data, -1 if of a minimum, and otherwise 0.
func (ps *pivots) direction(read *ir.Expr) int { return ps.results[read.Tensor].direction }

// polynomial expands e in full, as if no cast rounded.
func polynomial(e *ir.Expr) ring.Poly {
	return ring.Expand(e.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.OpConvert && e.Type.IsFloat() {
			return e.Args[0]
		}
		return e
	}), func(*ir.Expr) bool { return true })
}

// linearIn returns the result of which a value is a constant multiple, and the sign of that constant.
func (ps *pivots) linearIn(value *ir.Expr) (read *ir.Expr, sign int) {
	p := polynomial(value)
	if len(p) != 1 || len(p[0].Product) != 1 || p[0].Product[0].Exp != 1 || ps.results[p[0].Product[0].Base.Tensor] == nil {
		return nil, 0
	}
	return p[0].Product[0].Base, p[0].Coef.Sign()
}

// termOf returns the term that a result folds, at this reduction's own point, or nil.
func (ps *pivots) termOf(read *ir.Expr) *ir.Expr {
	from := ps.results[read.Tensor]
	theirs, ours := slices.Collect(from.fold.Stage.Reductions().All), slices.Collect(ps.slots.stage.Reductions().All)
	if from.term == nil || len(theirs) != len(ours) {
		return nil
	}
	vars := fold.LoopsAt(from.fold.Stage, from.out, read.Index)
	for i, id := range theirs {
		if !from.fold.Stage.Loops[id].Hi.Equal(ps.slots.stage.Loops[ours[i]].Hi) || (id == from.fold.Axis) != (ours[i] == ps.slots.axis) {
			return nil
		}
		vars[id] = ir.Var(ours[i])
	}
	return from.term.Subst(vars)
}

// cancels reports whether an additive meeting vanishes when its late value is
// computed with a result replaced.
func (ps *pivots) cancels(d *deviation, value, read, by *ir.Expr, tolerance float64) bool {
	steady := rules.Replace(value, map[ir.Key]*ir.Expr{read.Key(): by}, nil)
	if d.meeting.Op == ir.OpAdd {
		steady = ir.Apply(ir.OpNeg, steady)
	}
	steady, x := ps.align(steady, d.meeting.Args[1-d.side])
	return polynomial(steady).Near(polynomial(x), tolerance)
}

// extremeSign returns the one sign that deviations have from a value, if it is
// the extreme of the very data that it meets, and otherwise 0.
func (ps *pivots) extremeSign(d *deviation, value *ir.Expr) int {
	read, sign := ps.linearIn(value)
	if read == nil || ps.termOf(read) == nil || !ps.cancels(d, value, read, ps.termOf(read), 0) {
		return 0
	}
	if d.meeting.Op == ir.OpSub && d.side == 1 {
		sign = -sign
	}
	return sign * ps.direction(read)
}

// extremePart returns the summand of a late value that is the extreme of the data, or nil.
func (ps *pivots) extremePart(d *deviation, value *ir.Expr) *ir.Expr {
	switch {
	case !d.additive():
	case ps.extremeSign(d, value) != 0:
		return value
	case value.Op == ir.OpAdd:
		if part := ps.extremePart(d, value.Args[1]); part != nil {
			return part
		}
		return ps.extremePart(d, value.Args[0])
	case value.Op == ir.OpSub:
		return ps.extremePart(d, value.Args[0])
	}
	return nil
}

// isMean reports whether a value is the mean of the very data that it meets.
func (ps *pivots) isMean(d *deviation, value *ir.Expr) bool {
	p := polynomial(value)
	if len(p) != 1 {
		return false
	}
	sums, _ := p[0].Split(ps.sep.IsLate)
	if len(sums) != 1 || sums[0].Exp != 1 || ps.results[sums[0].Base.Tensor] == nil {
		return false
	}
	read := sums[0].Base
	from, term := ps.results[read.Tensor], ps.termOf(read)
	if term == nil || from.direction != 0 || !rules.IsConstant(from.out.Init, 0) {
		return false
	}
	total := ir.Apply(ir.OpMul, term, ps.slots.extent(ps.slots.stage.Reductions(), term.Type))
	const roundings = 8 // that a constant 1/n may have met, as a product of several rounded factors
	return ps.cancels(d, value, read, total, roundings*max(value.Type.Roundoff(), ir.F32.Roundoff()))
}

// boundScale states the ranges of a multiplicative deviation and of its shift.
func (ps *pivots) boundScale(d *deviation, value *ir.Expr) {
	tiny := limitsOf(value.Type).tiny
	switch x := d.meeting.Args[0]; {
	case d.meeting.Op == ir.OpDiv && d.side == 1 && ps.isLargestMagnitude(value, x):
		d.anchor = extreme
		ps.ranges.Assume(d.w, rules.Range{Lo: max(float64(ps.ranges.Of(x).Sign())-1, -1), Hi: 1})
		ps.ranges.Assume(d.shift, rules.Range{Lo: tiny, Hi: 1})
	case ps.ranges.Of(value).Sign() != 0:
		ps.ranges.Assume(d.w, ps.ranges.Of(d.meeting))
		ps.ranges.Assume(d.shift, rules.Range{Lo: tiny, Hi: math.Inf(1)})
	}
}

// isLargestMagnitude reports whether a value is the maximum of |x|.
func (ps *pivots) isLargestMagnitude(value, x *ir.Expr) bool {
	if ps.results[value.Tensor] == nil || ps.direction(value) <= 0 {
		return false
	}
	term := ps.termOf(value)
	if term == nil || ps.ranges.Of(term).Lo < 0 {
		return false
	}
	term, x = ps.align(term, x)
	return term.Key() == x.Key() || term.Key() == magnitude(x).Key()
}

// of returns the deviation that a placeholder stands for.
func (ps *pivots) of(param *ir.Expr) *deviation { return ps.deviations[param.Bits/2] }

// asWritten returns e with the source's meetings in the place of their deviations.
func (ps *pivots) asWritten(e *ir.Expr) *ir.Expr {
	return ps.book.Simplify(rules.Bind(e, ps.bindings(func(d *deviation) (w, shift *ir.Expr) { return d.meeting, d.rest() })...))
}
