package pivot

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// peel returns the fold of e by an idempotent operator, as a formula in the
// state. Each function that passes through the operator is moved out as the
// source wrote it. Rounding never reverses an order, so no bit changes.
func (r *reduction) peel(op ir.Op, e *ir.Expr) (*ir.Expr, error) {
	switch r.steps++; {
	case !r.isData(e):
		return e, nil
	case r.colour(e) == data:
		state := r.plainState(op, e)
		if e.Type.IsFloat() && !slices.Contains(r.summary.Finite, state.Tensor) {
			r.summary.Finite = append(r.summary.Finite, state.Tensor)
		}
		return state, nil
	case r.steps > mostSteps || r.depth > mostDepth:
		return nil, exhausted(e, "was still being rewritten when the steps ran out")
	case e.Op == op:
		return r.peelOperands(e, op)
	}
	side := slices.IndexFunc(e.Args, r.isData)
	failure := blocked(e, "does not pass through "+op.String()+" by any law")
	if side >= 0 && !slices.ContainsFunc(e.Args[side+1:], r.isData) {
		for _, passage := range r.book.Passages(e.Op, side, op, rules.OperandType(e)) {
			if !r.book.Is(passage.Inner, e.Args[side].Type, properties.Associative, properties.Commutative, properties.Idempotent, properties.Identity) {
				continue
			}
			guards, ok := r.discharge(passage.Conditions(e, side))
			if ok {
				r.pass(passage, e, guards)
				return r.peelOperands(e, passage.Inner)
			}
			failure = blocked(e, "matches law "+passage.Law.Name+", whose side condition is not known to hold")
		}
	}
	return r.unfold(op, e, failure)
}

// peelOperands returns e with each operand folded by op.
func (r *reduction) peelOperands(e *ir.Expr, op ir.Op) (_ *ir.Expr, err error) {
	args := make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		if args[i], err = r.peel(op, arg); err != nil {
			return nil, err
		}
	}
	return e.WithArgs(args...), nil
}

// pass records that e's function has left the fold. An elementary function is
// only nearly monotone as computed, so it is charged.
func (r *reduction) pass(passage rules.Passage, e *ir.Expr, guards []*ir.Expr) {
	r.require(guards...)
	r.account.Trail.Law(passage.Law)
	if e.Op.IsComposite() && !passage.Law.Exact {
		drift := properties.Roundings(e) * e.Type.Roundoff()
		r.drifts = append(r.drifts, func(int) float64 { return drift })
	}
}

// unfold peels e after an exact law has written it as the operator itself, as
// |a| is max(a, -a).
func (r *reduction) unfold(op ir.Op, e *ir.Expr, failure error) (*ir.Expr, error) {
	for _, rule := range r.book.Rules(e.Op, rules.OperandType(e)) {
		values := make([]*ir.Expr, len(rule.Law.Vars))
		if rule.To.Op != op || !rule.Law.Exact || len(rule.Law.When) > 0 || !r.match(rule.From, e, values, false) {
			continue
		}
		r.account.Trail.Law(rule.Law)
		r.depth++
		defer func() { r.depth-- }()
		return r.peel(op, rules.Bind(rule.To, values...))
	}
	return nil, failure
}
