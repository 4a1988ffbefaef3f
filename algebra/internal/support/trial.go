package support

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/ir"
)

// A trial follows one supposition through a block.
type trial struct {
	*block
	suspect  *suspect
	supposed span
	limit    float64             // on the magnitudes of operands,
	finite   map[*ir.Tensor]bool // but for these, which need only be finite
}

// An outcome is what is known of a value throughout the block. One that is known is not NaN.
type outcome struct {
	span
	known bool
	given []Bound
}

func (o outcome) is(v float64) bool { return o.known && o.lo == v && o.hi == v }

// also returns the outcome on further grounds.
func (o outcome) also(given []Bound) outcome {
	if o.given = slices.Clip(o.given); len(o.given) == 0 {
		o.given, given = given, nil
	}
	for i, b := range given {
		if !slices.ContainsFunc(o.given, func(a Bound) bool { return a.Step == b.Step && a.Value.Key() == b.Value.Key() }) {
			o.given = append(slices.Grow(o.given, len(given)-i), b)
		}
	}
	return o
}

// either returns what is known of a value that is one of two.
func either(a, b outcome) outcome {
	return outcome{span{min(a.lo, b.lo), max(a.hi, b.hi)}, a.known && b.known, a.given}.also(b.given)
}

// run returns the bounds under which the block changes no state, if there are any.
func (t *trial) run() (m Mask, ok bool) {
	clear(t.stored)
	clear(t.seen)
	var all outcome
	for i, step := range t.steps {
		for j, value := range t.values[i] {
			out, o := step.Stage.Outputs[j], t.of(i, value)
			switch {
			case step.Carries:
				state, given, kept := t.state(i, ir.Read(out.Tensor, out.Index...), t.combiners[i][j], o)
				if !kept {
					return m, false
				}
				o, all = state, all.also(given)
			case t.combiners[i] != nil:
				o = total(step.Stage, t.combiners[i][j].Op, t.of(i, out.Init.Subst(out.Index)), o)
			}
			t.stored[out.Tensor] = o
		}
	}
	for _, b := range all.given {
		switch step := t.steps[b.Step]; {
		case t.suspect.places[place{b.Step, b.Value.Key()}]:
			region, limits := regionOf(b.Value, step.Stage.Bounds)
			if b.Region = region; region != nil && b.Lo == 0 {
				b.Region = region.complement()
			}
			if limits != nil {
				b.Region = combine(false, b.Region, atLeastZero(limits...))
			}
			m.Where = append(m.Where, b)
		case b.Value.Loops()&step.Along != 0:
			m.Operands = append(m.Operands, b)
		default:
			m.Last = append(m.Last, b)
		}
	}
	return m, true
}

// direction is 1 for a maximum, -1 for a minimum, and otherwise 0.
func direction(op ir.Op) float64 {
	switch op {
	case ir.OpMax, ir.OpMaxNum:
		return 1
	case ir.OpMin, ir.OpMinNum:
		return -1
	default:
		return 0
	}
}

// state returns what may be taken of the last state of a fold, and the grounds on which a term keeps it.
func (t *trial) state(step int, read *ir.Expr, c *fold.Combiner, term outcome) (state outcome, given []Bound, kept bool) {
	sign, identity := direction(c.Op), c.Identity.Type.Float(c.Identity.Bits)
	if sign == 0 || !read.Type.IsFloat() {
		return t.bounded(step, read), term.given, term.is(identity)
	}
	// An extreme has to end halfway from the terms to zero: room for exp to vanish, and for ordinary data.
	nearest := max(sign*term.lo, sign*term.hi)
	floor := max(read.Type.Float(read.Type.FromFloat(nearest/2)), -largest(read.Type))
	if floor == 0 {
		floor = read.Type.Float(1) // the least above zero
	}
	ends := []float64{sign * floor, sign * largest(read.Type)}
	if state = assume(step, read, span{slices.Min(ends), slices.Max(ends)}); math.IsInf(nearest, -1) {
		return state, term.given, term.known
	}
	return state, term.also(state.given).given, term.known && nearest <= 0
}

// total returns what is known of a fold within the block.
func total(s *ir.Stage, op ir.Op, start, term outcome) outcome {
	o, t := either(start, term), s.Outputs[0].Tensor.Type
	if direction(op) != 0 {
		return o
	}
	// Rounding a sum moves it by no more than the term that was added, so it at most doubles.
	scale := 1.0
	for l := range s.Reductions().All {
		_, most := s.Loops[l].Hi.Limits(nil)
		scale *= float64(most)
	}
	reach := 2 * (scale*max(-term.lo, term.hi) + max(-start.lo, start.hi))
	o.span, o.known = span{-reach, reach}, o.known && op == ir.OpAdd && t.IsFloat() && reach <= largest(t)
	return o
}

func assume(step int, e *ir.Expr, s span) outcome {
	return outcome{s, true, []Bound{{Step: step, Value: e, Lo: s.lo, Hi: s.hi}}}
}

// bounded takes an operand to be within the limit.
func (t *trial) bounded(step int, e *ir.Expr) outcome {
	if !e.Type.IsFloat() {
		return outcome{}
	}
	limit := largest(e.Type)
	if !t.finite[e.Tensor] {
		limit = min(limit, t.limit)
	}
	return assume(step, e, span{-limit, limit})
}

// of returns what is known of a value in a step.
func (t *trial) of(step int, e *ir.Expr) outcome {
	at := place{step, e.Key()}
	o, done := t.seen[at]
	switch {
	case done:
	case t.suspect.places[at]:
		o = assume(step, e, t.supposed)
	default:
		o = t.derive(step, e)
	}
	t.seen[at] = o
	return o
}

func (t *trial) derive(step int, e *ir.Expr) outcome {
	switch e.Op {
	case ir.OpConst:
		v := e.Type.Float(e.Bits)
		return outcome{span: span{v, v}, known: isExact(e.Type, v)}
	case ir.OpIndex:
		lo, hi := e.Index[0].Limits((&reader{bounds: t.steps[step].Stage.Bounds}).anySize)
		return outcome{span: span{float64(lo), float64(hi)}, known: isExact(e.Type, float64(lo)) && isExact(e.Type, float64(hi))}
	case ir.OpRead, ir.OpGather:
		if t.isReady(e) {
			return t.bounded(step, e)
		}
		return t.stored[e.Tensor]
	case ir.OpSelect:
		return t.choose(step, t.of(step, e.Args[0]), e.Args[1], e.Args[2])
	case ir.OpGuard:
		return t.guard(step, e)
	default:
	}
	args := make([]outcome, len(e.Args))
	for i, arg := range e.Args {
		args[i] = t.of(step, arg)
	}
	o := apply(e, args)
	switch {
	case o.known || !e.Type.IsFloat() || len(args) == 0:
	case e.Op == ir.OpDiv && args[0].is(0) && t.isTestable(step, e.Args[1]):
		return args[0].also(assume(step, ir.Apply(ir.OpAbs, e.Args[1]), span{leastNormal(e.Type), math.Inf(1)}).given)
	case (e.Op == ir.OpDiv || e.Op.Info().Domain != nil) && e.Loops() != t.steps[step].Stage.AllLoops() && t.isTestable(step, e):
		return t.bounded(step, e) // no bound on the magnitudes would keep its operands within its domain
	}
	return o
}

func (t *trial) choose(step int, condition outcome, then, otherwise *ir.Expr) outcome {
	switch {
	case condition.is(truth.lo):
		return condition.then(t.of(step, then))
	case condition.is(falsity.lo):
		return condition.then(t.of(step, otherwise))
	}
	return either(t.of(step, then), t.of(step, otherwise))
}

// then returns what follows from an outcome, with the grounds of that first.
func (o outcome) then(next outcome) outcome {
	return outcome{next.span, next.known, o.given}.also(next.given)
}

// guard asks nothing of a side alone, whose reads may be out of range where it is not taken.
func (t *trial) guard(step int, e *ir.Expr) outcome {
	var condition outcome
	if c := conditionOf(e); t.suspect.places[place{step, c.Key()}] {
		condition = t.of(step, c)
	}
	o := t.choose(step, condition, e.Args[0], e.Args[1])
	switch {
	case len(o.given) == len(condition.given):
		return o
	case t.isReady(e):
		return t.bounded(step, e)
	}
	return outcome{}
}
