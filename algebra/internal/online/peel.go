package online

// A maximum needs no pivot. If f is increasing, the greatest f(x, r) is f of the greatest x,
// so the functions around the data are peeled off one by one, until a plain fold is left:
//
//	max (x - r) / s   =   (max (x - r)) / s   =   (max x - r) / s       when s > 0
//
// Each step is licensed by a homomorphism, or by a fact that f is monotone. If only the
// end can tell the sign of s, both extremes are kept, and the finish chooses.

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/separate"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// extreme returns the fold of a term by an idempotent operator, as a formula in the state.
func (r *reduction) extreme(op ir.Op, term *ir.Expr) (*ir.Expr, error) {
	slots, finite := len(r.state.slots), len(r.summary.Finite)
	value, err := r.peel(op, term)
	if err == nil {
		return value, nil
	}
	for _, outer := range []ir.Op{ir.OpAdd, ir.OpMul} {
		r.state.slots, r.summary.Finite = r.state.slots[:slots], r.summary.Finite[:finite]
		if parts := r.regroup(outer, term); parts != nil {
			if value, again := r.peel(op, ir.Apply(outer, parts...)); again == nil {
				return value, nil
			}
		}
	}
	return nil, err
}

// product returns the product of a term whose late factor can be taken out.
func (r *reduction) product(term *ir.Expr) (*ir.Expr, error) {
	parts := r.regroup(ir.OpMul, term)
	if parts == nil {
		return nil, separate.Blocked(term, "is not a product of data and an earlier result")
	}
	power := ir.Apply(ir.OpPowI, parts[1], r.slots.extent(r.Stage.Reductions(), ir.I64))
	return ir.Apply(ir.OpMul, r.slots.plainFold(ir.OpMul, parts[0]), power), nil
}

// regroup returns the data and the late operand from which op makes a term, or
// nil. That is right over the reals, but it has no pivot, and it rounds an extreme
// differently, so the error model is told that nothing bounds it.
func (r *reduction) regroup(op ir.Op, term *ir.Expr) []*ir.Expr {
	licence, ok := r.book.Ring(term.Type)
	if !ok || !term.Type.IsFloat() {
		return nil
	}
	parts := r.sep.Operands(op, term)
	if parts != nil {
		r.account.Citations.Add(licence...)
		r.account.Inexact = true
		r.sep.ForfeitBound("its term is regrouped with no pivot, and would round differently")
	}
	return parts
}

// peel returns the fold of e by an idempotent operator, as a formula in the
// state. Each function that passes through the operator is moved out as the
// source wrote it. Rounding never reverses an order, so no bit changes.
func (r *reduction) peel(op ir.Op, e *ir.Expr) (*ir.Expr, error) {
	switch spent := r.sep.Spend(e); {
	case !r.sep.HasData(e):
		return e, nil
	case r.sep.Variation(e) == separate.Data:
		folded := r.slots.plainFold(op, e)
		if e.Type.IsFloat() && !slices.Contains(r.summary.Finite, folded.Tensor) {
			r.summary.Finite = append(r.summary.Finite, folded.Tensor)
		}
		return folded, nil
	case spent != nil:
		return nil, spent
	case e.Op == op, ring.Widens(e) && r.book.Is(op, e.Args[0].Type, properties.Identity):
		return r.peelOperands(e, op)
	}
	side := slices.IndexFunc(e.Args, r.sep.HasData)
	failure := separate.Blocked(e, "does not pass through "+op.String()+" by any law")
	if side < 0 || slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return r.sep.HasData(arg) && arg.Key() != e.Args[side].Key() }) {
		return r.unfold(op, e, failure)
	}
	var open []rules.Homomorphism
	for _, h := range r.book.Homomorphisms(e, side, op) {
		if !r.book.Is(h.Inner, e.Args[side].Type, properties.Associative, properties.Commutative, properties.Idempotent, properties.Identity) {
			continue
		}
		conditions := h.Conditions(e, side)
		if _, ok := r.sep.Discharge(conditions); ok {
			r.sep.Require(slices.DeleteFunc(conditions, r.sep.HasData)...) // what is positive may yet round to zero
			return r.pass(h, e)
		}
		open, failure = append(open, h), separate.Blocked(e, "matches law "+h.Law.Name+", whose side condition is not known to hold")
	}
	if one, other, ok := r.complementary(open, e, side); ok {
		return r.passEither(one, other, e, side)
	}
	if inner, opposite, ok := r.book.Monotone(e, op, &r.account.Citations); ok {
		return r.passMonotone(inner, opposite, e)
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

// pass moves e's function out of the fold. Only the extreme element is seen at
// the end, so the other operands must be finite: else one of the rest may give NaN.
func (r *reduction) pass(h rules.Homomorphism, e *ir.Expr) (*ir.Expr, error) {
	for _, arg := range e.Args {
		if arg.Type.IsFloat() && !r.sep.HasData(arg) && arg.Op != ir.OpConst {
			r.sep.Require(isFinite(arg))
		}
	}
	r.account.Citations.Law(h.Law)
	if !h.Law.Exact {
		r.chargeWobble(e)
	}
	return r.peelOperands(e, h.Inner)
}

// chargeWobble charges an elementary function, which is only nearly monotone as computed.
func (r *reduction) chargeWobble(e *ir.Expr) {
	if e.Op.IsComposite() {
		drift := accuracy.Roundings(e) * e.Type.Roundoff()
		r.charge(func(_, _ int) float64 { return drift })
	}
}

// complementary returns two homomorphisms whose conditions are a < b and b < a, for
// values that the end of the axis settles.
func (r *reduction) complementary(open []rules.Homomorphism, e *ir.Expr, side int) (one, other rules.Homomorphism, ok bool) {
	settled := func(c []*ir.Expr) bool {
		return len(c) == 1 && (c[0].Op == ir.OpLt || c[0].Op == ir.OpLe) && !r.sep.HasData(c[0]) && r.out.Tensor.Type.IsFloat()
	}
	for i, one := range open {
		for _, other := range open[:i] {
			a, b := one.Conditions(e, side), other.Conditions(e, side)
			if settled(a) && settled(b) && a[0].Key() == a[0].WithArgs(b[0].Args[1], b[0].Args[0]).Key() {
				return other, one, true
			}
		}
	}
	return one, other, false
}

// passEither keeps the state of both homomorphisms, and chooses between them at the end.
func (r *reduction) passEither(one, other rules.Homomorphism, e *ir.Expr, side int) (*ir.Expr, error) {
	holds := one.Conditions(e, side)[0]
	r.sep.Require(ir.Apply(ir.OpOr, holds, other.Conditions(e, side)[0]))
	then, err := r.pass(one, e)
	if err != nil {
		return nil, err
	}
	otherwise, err := r.pass(other, e)
	if err != nil {
		return nil, err
	}
	return ir.Apply(ir.OpSelect, holds, then, otherwise), nil
}

// passMonotone moves out a function that is monotone where it is defined. That
// it was defined for every element is checked at the opposite extreme.
func (r *reduction) passMonotone(inner, opposite ir.Op, e *ir.Expr) (*ir.Expr, error) {
	value, err := r.peelOperands(e, inner)
	if err != nil {
		return nil, err
	}
	far, err := r.peelOperands(e, opposite)
	if err != nil {
		return nil, err
	}
	r.sep.Require(ir.Apply(ir.OpEq, far, far))
	r.chargeWobble(e)
	return value, nil
}

// unfold peels e after an exact law has written it out.
func (r *reduction) unfold(op ir.Op, e *ir.Expr, failure error) (value *ir.Expr, err error) {
	if !r.sep.Unfold(e, func(next *ir.Expr) error { value, err = r.peel(op, next); return err }) {
		return nil, failure
	}
	return value, nil
}
