package online

import (
	"cmp"
	"math"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/separate"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A reduction is one output of a fold that uses earlier results. All its
// expressions are in that fold's loop variables.
type reduction struct {
	*chain
	Fold
	combiner *fold.Combiner
	out      ir.Output
	account  *Account
	ranges   *rules.Ranges
	sep      *separate.Separator
	slots    allocator
}

func (c *chain) newReduction(f Fold, output int, account *Account) *reduction {
	r := &reduction{chain: c, Fold: f, combiner: f.Combiners[output], out: f.Stage.Outputs[output], account: account}
	r.ranges, r.slots = c.graph.Ranges.Fork(&account.Citations), allocator{c.state, c.book, f.Stage, f.Axis, r.out.Index}
	r.sep = separate.New(c.book, r.ranges, r.out.Tensor.Type, func(e *ir.Expr) (v separate.Variation) {
		if isShift(e) || c.results[e.Tensor] != nil {
			v = separate.Late
		}
		if isParam(e) && !isShift(e) || ir.LoopsOf(e.Index...)&f.Stage.Reductions() != 0 {
			v |= separate.Data
		}
		return v
	})
	return r
}

// reduce returns the fold of a term over the whole axis, as a formula in the state.
func (r *reduction) reduce(term *ir.Expr) (*ir.Expr, error) {
	switch op := r.combiner.Op; {
	case !r.combiner.Commutes:
	case r.sep.Variation(term) == separate.Data:
		return r.slots.plainFold(op, term), nil
	case op == ir.OpAdd:
		return deriveSum(r, r.withNaN(term))
	case r.book.Is(op, term.Type, properties.Idempotent, properties.Commutative):
		return r.extreme(op, term)
	case op == ir.OpMul && term.Type.IsFloat():
		return r.product(term)
	}
	return nil, separate.Blocked(term, "is folded by an operator through which no law moves an earlier result")
}

// finish defines the output from the value that reduce found, under the caveats that it met.
func (r *reduction) finish(value *ir.Expr) *result {
	if r.sep.Unbounded != "" {
		r.account.Unbounded = cmp.Or(r.account.Unbounded, r.sep.Unbounded)
		r.charge(func(_, _ int) float64 { return math.Inf(1) })
	}
	holds := r.book.Simplify(all(r.sep.Guards...))
	if r.sep.Unsafe { // the finish keeps its reads, by which a stored plan may join it to others
		holds, r.summary.AsWritten = ir.Apply(ir.OpAnd, ir.Const(ir.I1, 0), holds), true
	}
	vars := fold.LoopsAt(r.Stage, r.out, ir.Vars(len(r.out.Index)))
	value = startingFrom(r.inline(r.out.Init), r.combiner, value.Subst(vars))
	done := &result{fold: r.Fold, out: r.out, finish: ir.NewMap(r.out.Tensor, value, r.Stage.Sources...)}
	if holds.Op != ir.OpConst || holds.Bits == 0 {
		value = ir.Apply(ir.OpSelect, holds.Subst(vars), value, ir.Number(value.Type, math.NaN()))
	}
	r.publish(ir.NewMap(r.out.Tensor, value, r.Stage.Sources...))
	return done
}

// all returns the conjunction of conditions.
func all(conditions ...*ir.Expr) *ir.Expr {
	every := ir.Const(ir.I1, 1)
	for _, condition := range conditions {
		every = ir.Apply(ir.OpAnd, every, condition)
	}
	return every
}

// charge adds a bound to those of which the fold's drift is the worst.
func (r *reduction) charge(drift func(blocks, pieces int) float64) {
	r.drifts[r.Stage] = append(r.drifts[r.Stage], drift)
}
