package pivot

import (
	"errors"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/ring"
)

// A reduction is one output of a fold that uses earlier results. All its
// expressions are in that fold's loop variables.
type reduction struct {
	*chain
	Fold
	form    *fold.Form
	out     ir.Output
	account *Account
	ranges  *rules.Ranges

	colours    map[ir.Key]colour
	deviations []*deviation
	separated  map[ir.Key]outcome
	source     map[ir.Key]bool // the parts of the term as written
	steps      int
	depth      int
	usedLaws   bool
	// What the guards must answer for: see laws.go.
	applied        []rules.Rule // to the source's term
	roundsAgain    bool
	multipliedSums bool

	moving bool       // whether terms are being moved, when no condition can wait for run time
	guards []*ir.Expr // conditions that the finish must check
}

func (c *chain) newReduction(f Fold, form *fold.Form, out ir.Output, account *Account) *reduction {
	return &reduction{
		chain: c, Fold: f, form: form, out: out, account: account, ranges: c.graph.Ranges.Fork(&account.Trail),
		colours: map[ir.Key]colour{}, separated: map[ir.Key]outcome{},
	}
}

// A colour says what an expression depends on.
type colour uint8

const (
	fixed colour = 0
	data  colour = 1 // the place along the reduction
	late  colour = 2 // the results of earlier folds
	mixed        = data | late
)

func (r *reduction) colour(e *ir.Expr) colour {
	c, ok := r.colours[e.Key()]
	if ok {
		return c
	}
	switch {
	case e.Op == ir.OpParam && isShift(e), r.results[e.Tensor] != nil:
		c = late
	case e.Op == ir.OpParam:
		c = data
	}
	if ir.LoopsOf(e.Index...)&r.Stage.Reductions() != 0 {
		c |= data
	}
	for _, arg := range e.Args {
		c |= r.colour(arg)
	}
	r.colours[e.Key()] = c
	return c
}

func (r *reduction) isData(e *ir.Expr) bool { return r.colour(e)&data != 0 }

// reduce returns the fold of a term over the whole axis, as a formula in the state.
func (r *reduction) reduce(term *ir.Expr) (*ir.Expr, error) {
	op, t := r.form.Op, term.Type
	switch {
	case !r.form.Commutes:
	case r.colour(term) == data:
		return r.plainState(op, term), nil
	case op == ir.OpAdd:
		return r.sum(term)
	case r.book.Is(op, t, properties.Idempotent, properties.Commutative):
		return r.extreme(op, term)
	case op == ir.OpMul && term.Type.IsFloat():
		return r.product(term)
	}
	return nil, blocked(term, "is folded by an operator through which no law moves an earlier result")
}

// finish defines the output from the value that reduce found.
func (r *reduction) finish(value *ir.Expr) *result {
	vars := make([]ir.Affine, len(r.Stage.Loops))
	for d, a := range r.out.Index {
		if id, ok := a.AsVar(); ok {
			vars[id] = ir.Var(d)
		}
	}
	value = startingFrom(r.inline(r.out.Init), r.form, value.Subst(vars))
	done := &result{fold: r.Fold, out: r.out, finish: ir.NewMap(r.out.Tensor, value, r.Stage.Sources...)}
	if holds := r.book.Fold(all(r.guards...)); holds.Op != ir.OpConst || holds.Bits == 0 {
		value = ir.Apply(ir.OpSelect, holds.Subst(vars), value, ir.Number(value.Type, math.NaN()))
	}
	r.publish(ir.NewMap(r.out.Tensor, value, r.Stage.Sources...))
	return done
}

// discharge reports whether a law's side conditions hold. One that can fail only
// at its boundary, and is settled by the end, is returned to be checked at run time.
func (r *reduction) discharge(conditions []*ir.Expr) (guards []*ir.Expr, ok bool) {
	for _, condition := range conditions {
		switch {
		case r.ranges.Proves(condition, false):
		case r.moving || r.isData(condition) || !r.out.Tensor.Type.IsFloat() || !r.ranges.Proves(condition, true):
			return nil, false
		default:
			guards = append(guards, r.atRest(condition))
		}
	}
	return guards, true
}

// require adds conditions that the finish must check.
func (r *reduction) require(conditions ...*ir.Expr) {
	for _, condition := range conditions {
		if !slices.ContainsFunc(r.guards, func(old *ir.Expr) bool { return old.Key() == condition.Key() }) {
			r.guards = append(r.guards, condition)
		}
	}
}

func blocked(subterm *ir.Expr, reason string) error {
	return &Obstacle{Subterm: subterm, Reason: reason}
}

func exhausted(subterm *ir.Expr, reason string) error {
	return &Obstacle{Subterm: subterm, Reason: reason, Exhausted: true}
}

func isExhausted(err error) bool {
	obstacle, ok := errors.AsType[*Obstacle](err)
	return ok && obstacle.Exhausted
}

// expansionError explains why the ring refused to expand e.
func expansionError(e *ir.Expr, err error) error {
	switch {
	case errors.Is(err, ring.ErrTooLarge):
		return exhausted(e, "expands to too many terms")
	case errors.Is(err, ring.ErrNotRing):
		return blocked(e, "divides by a sum of data and an earlier result")
	}
	return err
}

// obstacle returns an error of reduce with its subterm as the source spells it.
func (r *reduction) obstacle(err error) *Obstacle {
	obstacle, _ := errors.AsType[*Obstacle](err)
	meetings := r.bindings(func(d *deviation) (w, shift *ir.Expr) { return d.meeting, d.rest() })
	obstacle.Subterm = r.book.Fold(rules.Bind(obstacle.Subterm, meetings...))
	return obstacle
}

// all returns the conjunction of conditions.
func all(conditions ...*ir.Expr) *ir.Expr {
	every := ir.Const(ir.I1, 1)
	for _, condition := range conditions {
		every = ir.Apply(ir.OpAnd, every, condition)
	}
	return every
}

// contains reports whether a subexpression of e is of some kind.
func contains(e *ir.Expr, is func(*ir.Expr) bool) (found bool) {
	ir.Walk(func(e *ir.Expr) { found = found || is(e) }, e)
	return found
}
