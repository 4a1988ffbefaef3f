package pivot

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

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
func (r *reduction) bindings(of func(*deviation) (w, shift *ir.Expr)) (values []*ir.Expr) {
	for _, d := range r.deviations {
		w, shift := of(d)
		values = append(values, w, shift)
	}
	return values
}

// atRest returns e where no pivot moves.
func (r *reduction) atRest(e *ir.Expr) *ir.Expr {
	if !contains(e, isShift) {
		return e
	}
	return r.book.Fold(rules.Bind(e, r.bindings(func(d *deviation) (w, shift *ir.Expr) { return nil, d.rest() })...))
}

// running returns e as a step computes it, from this block's pivots and the last block's.
func (r *reduction) running(e *ir.Expr) *ir.Expr {
	return rules.Bind(e, r.bindings(func(d *deviation) (w, shift *ir.Expr) {
		return d.at(d.pivot.read()), d.between(d.pivot.previous(), d.pivot.read())
	})...)
}

// deviate puts a deviation and its shift wherever a pivot is called for. A sum
// always is: it may cancel, or bring an argument into range. A product is only
// if it scales by extremes, as a source does to avoid overflow.
func (r *reduction) deviate(term *ir.Expr) *ir.Expr {
	return term.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op < ir.OpAdd || e.Op > ir.OpDiv || !e.Type.IsFloat() {
			return e
		}
		side := slices.IndexFunc(e.Args, func(arg *ir.Expr) bool { return r.colour(arg) == late })
		if side < 0 || r.colour(e.Args[1-side]) != data || contains(e.Args[side], canFail) {
			return e
		}
		d, value := &deviation{meeting: e, side: side}, e.Args[side]
		if !d.additive() && contains(value, func(e *ir.Expr) bool { return r.results[e.Tensor] != nil && r.direction(e) == 0 }) {
			return e
		}
		// In x - (max + c) the maximum is the pivot, and the rest only an offset.
		if part := r.extremePart(d, value); part != nil && part != value {
			d = r.register(&deviation{meeting: d.at(part), side: side})
			return d.shifted(d.shifted(d.w, d.shift), d.between(part, value))
		}
		d = r.register(d)
		return d.shifted(d.w, d.shift)
	})
}

// canFail reports whether an operation may stop the program when given a mere estimate.
func canFail(e *ir.Expr) bool {
	divides := e.Op == ir.OpDiv || e.Op == ir.OpDivU || e.Op.IsComposite()
	return e.Op == ir.OpGather || divides && !e.Type.IsFloat()
}

// register gives a deviation its placeholders and its pivot, unless it is known already.
func (r *reduction) register(d *deviation) *deviation {
	for _, old := range r.deviations {
		if old.meeting.Key() == d.meeting.Key() {
			return old
		}
	}
	t, n := d.meeting.Type, 2*len(r.deviations)
	d.w, d.shift, r.deviations = ir.Param(t, n), ir.Param(t, n+1), append(r.deviations, d)
	value := d.meeting.Args[d.side]
	safe := r.keepValid(d, value)
	d.pivot = r.rows(rolePivot, safe)
	d.pivot.define(safe, nil, nil)
	d.pivot.shown = r.book.Fold(r.estimate(value, nil))
	if !d.additive() {
		r.boundScale(d, value)
	} else if sign := r.extremeSign(d, value); sign != 0 {
		oneSided := rules.Range{Lo: min(math.Inf(sign), 0), Hi: max(math.Inf(sign), 0)}
		d.anchor = extreme
		r.ranges.Assume(d.w, oneSided)
		r.ranges.Assume(d.shift, oneSided)
	} else if r.isMean(d, value) {
		d.anchor = central
	}
	return d
}

// estimate returns a late value as the blocks seen so far suggest it. A sum is
// scaled up to the whole axis, so that on the last block every estimate is exact.
// If adjust is not nil, it may change the estimate of each result.
func (r *reduction) estimate(e *ir.Expr, adjust func(read, estimate *ir.Expr) *ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Op != ir.OpRead:
		case r.results[e.Tensor] != nil:
			value := r.estimate(r.results[e.Tensor].finish.At(e.Tensor, e.Index), nil)
			if adjust != nil {
				return adjust(e, value)
			}
			return value
		case r.isSum(e.Tensor):
			axis, wide := ir.LoopSet(1)<<r.Axis, max(e.Type, ir.F32)
			seen := ir.Cast(ir.OpConvert, wide, r.count(e.Loops(), axis).read())
			return ir.Apply(ir.OpMul, e, ir.Cast(ir.OpConvert, e.Type, ir.Apply(ir.OpDiv, r.extent(axis, wide), seen)))
		}
		return e
	})
}

// keepValid returns the estimate of a late value, kept away from where no term
// could be measured from it: an infinite extreme, or a scale of zero. The guard
// checks that the final value needed no such help.
func (r *reduction) keepValid(d *deviation, value *ir.Expr) *ir.Expr {
	limit := limitsOf(value.Type)
	if !d.additive() {
		return r.estimate(value, func(read, estimate *ir.Expr) *ir.Expr {
			if !read.Type.IsFloat() || r.direction(read) < 0 || r.ranges.Of(r.results[read.Tensor].term).Lo < 0 {
				return estimate
			}
			tiny := ir.Number(read.Type, limitsOf(read.Type).tiny)
			r.require(ir.Apply(ir.OpLe, tiny, read))
			return ir.Apply(ir.OpMax, estimate, tiny)
		})
	}
	read, slope := r.linearIn(value)
	if read == nil || r.direction(read) == 0 {
		return r.estimate(value, nil)
	}
	r.require(isFinite(value))
	if slope*r.direction(read) > 0 {
		return ir.Apply(ir.OpMax, r.estimate(value, nil), ir.Number(value.Type, -limit.largest))
	}
	return ir.Apply(ir.OpMin, r.estimate(value, nil), ir.Number(value.Type, limit.largest))
}

// direction returns 1 if a read is of a maximum of data, -1 if of a minimum, and otherwise 0.
func (r *reduction) direction(read *ir.Expr) int { return r.results[read.Tensor].direction }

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
func (r *reduction) linearIn(value *ir.Expr) (read *ir.Expr, sign int) {
	p := polynomial(value)
	if len(p) != 1 || len(p[0].Product) != 1 || p[0].Product[0].Exp != 1 || r.results[p[0].Product[0].Base.Tensor] == nil {
		return nil, 0
	}
	return p[0].Product[0].Base, p[0].Coef.Sign()
}

// termOf returns the term that a result folds, at this reduction's own point, or nil.
func (r *reduction) termOf(read *ir.Expr) *ir.Expr {
	from := r.results[read.Tensor]
	theirs, ours := slices.Collect(from.fold.Stage.Reductions().All), slices.Collect(r.Stage.Reductions().All)
	if from.term == nil || len(theirs) != len(ours) {
		return nil
	}
	vars := make([]ir.Affine, len(from.fold.Stage.Loops))
	for i, id := range theirs {
		if !from.fold.Stage.Loops[id].Hi.Equal(r.Stage.Loops[ours[i]].Hi) || (id == from.fold.Axis) != (ours[i] == r.Axis) {
			return nil
		}
		vars[id] = ir.Var(ours[i])
	}
	for d, a := range from.out.Index {
		if id, ok := a.AsVar(); ok {
			vars[id] = read.Index[d]
		}
	}
	return from.term.Subst(vars)
}

// cancels reports whether an additive meeting vanishes when its late value is
// computed with a result replaced.
func (r *reduction) cancels(d *deviation, value, read, by *ir.Expr, tolerance float64) bool {
	steady := value.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Key() == read.Key() {
			return by
		}
		return e
	})
	if d.meeting.Op == ir.OpAdd {
		steady = ir.Apply(ir.OpNeg, steady)
	}
	steady, x := r.graph.Align(steady, d.meeting.Args[1-d.side])
	return polynomial(steady).Near(polynomial(x), tolerance)
}

// extremeSign returns the one sign that deviations have from a value, if it is
// the extreme of the very data that it meets, and otherwise 0.
func (r *reduction) extremeSign(d *deviation, value *ir.Expr) int {
	read, sign := r.linearIn(value)
	if read == nil || r.termOf(read) == nil || !r.cancels(d, value, read, r.termOf(read), 0) {
		return 0
	}
	if d.meeting.Op == ir.OpSub && d.side == 1 {
		sign = -sign
	}
	return sign * r.direction(read)
}

// extremePart returns the summand of a late value that is the extreme of the data, or nil.
func (r *reduction) extremePart(d *deviation, value *ir.Expr) *ir.Expr {
	switch {
	case !d.additive():
	case r.extremeSign(d, value) != 0:
		return value
	case value.Op == ir.OpAdd:
		if part := r.extremePart(d, value.Args[1]); part != nil {
			return part
		}
		return r.extremePart(d, value.Args[0])
	case value.Op == ir.OpSub:
		return r.extremePart(d, value.Args[0])
	}
	return nil
}

// isMean reports whether a value is the mean of the very data that it meets.
func (r *reduction) isMean(d *deviation, value *ir.Expr) bool {
	p := polynomial(value)
	if len(p) != 1 {
		return false
	}
	sums, _ := p[0].Split(func(e *ir.Expr) bool { return r.colour(e) == late })
	if len(sums) != 1 || sums[0].Exp != 1 || r.results[sums[0].Base.Tensor] == nil {
		return false
	}
	read := sums[0].Base
	from, term := r.results[read.Tensor], r.termOf(read)
	if term == nil || from.direction != 0 || !rules.IsConstant(from.out.Init, 0) {
		return false
	}
	total := ir.Apply(ir.OpMul, term, r.extent(r.Stage.Reductions(), term.Type))
	return r.cancels(d, value, read, total, 8*max(value.Type.Roundoff(), ir.F32.Roundoff()))
}

// boundScale states the ranges of a multiplicative deviation and of its shift.
func (r *reduction) boundScale(d *deviation, value *ir.Expr) {
	tiny := limitsOf(value.Type).tiny
	switch x := d.meeting.Args[0]; {
	case d.meeting.Op == ir.OpDiv && d.side == 1 && r.isLargestMagnitude(value, x):
		d.anchor = extreme
		r.ranges.Assume(d.w, rules.Range{Lo: max(float64(r.ranges.Of(x).Sign())-1, -1), Hi: 1})
		r.ranges.Assume(d.shift, rules.Range{Lo: tiny, Hi: 1})
	case r.ranges.Of(value).Sign() != 0:
		r.ranges.Assume(d.w, r.ranges.Of(d.meeting))
		r.ranges.Assume(d.shift, rules.Range{Lo: tiny, Hi: math.Inf(1)})
	}
}

// isLargestMagnitude reports whether a value is the maximum of |x|.
func (r *reduction) isLargestMagnitude(value, x *ir.Expr) bool {
	if r.results[value.Tensor] == nil || r.direction(value) <= 0 {
		return false
	}
	term := r.termOf(value)
	if term == nil || r.ranges.Of(term).Lo < 0 {
		return false
	}
	term, x = r.graph.Align(term, x)
	return term.Key() == x.Key() || term.Key() == magnitude(x).Key()
}
