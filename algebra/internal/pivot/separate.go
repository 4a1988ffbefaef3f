package pivot

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/ring"
)

// Bounds on the rewriting of one reduction.
const (
	mostSteps = 2000
	mostDepth = 24 // laws applied inside one another
)

type outcome struct {
	poly ring.Poly
	err  error
}

// separate returns e as a polynomial whose atoms are not mixed. What is not
// mixed to begin with stays one atom, and so is rounded as the source rounds it.
func (r *reduction) separate(e *ir.Expr) (ring.Poly, error) {
	if r.colour(e) != mixed {
		return ring.Atom(e), nil
	}
	if known, ok := r.separated[e.Key()]; ok {
		return known.poly, known.err
	}
	// Until it is settled, a rewrite that leads back here has failed.
	r.separated[e.Key()] = outcome{err: blocked(e, "does not separate by any law")}
	poly, err := r.expand(e)
	r.separated[e.Key()] = outcome{poly, err}
	return poly, err
}

func (r *reduction) expand(e *ir.Expr) (ring.Poly, error) {
	if r.steps++; r.steps > mostSteps || r.depth > mostDepth {
		return nil, exhausted(e, "was still being rewritten when the steps ran out")
	}
	poly, err := ring.Apply(e, r.separate)
	switch {
	case err == nil:
		if e.Type.IsFloat() && r.dropsOperand(e, poly) {
			r.forfeitBound("an operand cancels, and with it any NaN that it would give")
		}
		r.multipliedSums = r.multipliedSums || r.multipliesSums(e)
		return poly, nil
	case !errors.Is(err, ring.ErrNotRing):
		return poly, expansionError(e, err)
	case e.Op == ir.OpDiv && e.Type.IsFloat():
		return nil, expansionError(e, err)
	case e.Op == ir.OpConvert || e.Op == ir.OpConvertU:
		return nil, blocked(e, "rounds a value that depends on an earlier result")
	case e.Op == ir.OpRead:
		return nil, blocked(e, "is an earlier result that varies along another loop of the reduction")
	}
	err = r.rewrite(e, func(next *ir.Expr) (err error) {
		poly, err = r.separate(next)
		return err
	})
	if err == nil || isExhausted(err) {
		return poly, err
	}
	for _, arg := range e.Args { // blame the innermost
		if _, inner := r.separate(arg); inner != nil {
			return nil, inner
		}
	}
	return nil, err
}

// dropsOperand reports whether an atom has cancelled in the expansion of a ring
// operation, as in y/y or y - y, and taken with it any NaN that it would give.
func (r *reduction) dropsOperand(e *ir.Expr, poly ring.Poly) bool {
	for i, arg := range e.Args {
		side := 1
		if e.Op == ir.OpDiv && i == 1 {
			side = -1
		} else if e.Op == ir.OpPow || e.Op == ir.OpPowI {
			return false
		}
		operand, _ := r.separate(arg)
		for _, m := range operand {
			for _, power := range m.Product {
				if !slices.ContainsFunc(poly, func(kept ring.Monomial) bool { return kept.Exponent(power.Base)*power.Exp*side > 0 }) {
					return true
				}
			}
		}
	}
	return false
}

// rewrite applies each law to the top of e, until goOn accepts the outcome.
// Those that lose accuracy there come last.
func (r *reduction) rewrite(e *ir.Expr, goOn func(*ir.Expr) error) error {
	failure := blocked(e, "does not separate by any law")
	r.depth++
	defer func() { r.depth-- }()
	take := func(u use) bool {
		err := goOn(r.book.Instance(u.Rule, u.values))
		if err == nil {
			r.record(u)
		} else if isExhausted(err) {
			failure = exhausted(e, err.Error())
		}
		return err == nil
	}
	var lossy []use
	for _, rule := range r.book.Rules(e.Op, rules.OperandType(e)) {
		for _, lateFirst := range []bool{false, true} {
			u, ok := use{Rule: rule, values: make([]*ir.Expr, len(rule.Law.Vars))}, false
			if !r.match(rule.From, e, u.values, lateFirst) {
				continue
			}
			if u.guards, ok = r.discharge(rule.Conditions(u.values)); !ok {
				if rule.Shape() > 0 { // any other matches every use of its function
					failure = blocked(e, "matches law "+rule.Law.Name+", whose side condition is not known to hold")
				}
				continue
			}
			switch u.loss = r.book.LossWithin(rule, r.unguarded(rule.To, u.values)); {
			case u.loss == "":
				if take(u) {
					return nil
				}
			case r.out.Tensor.Type.IsFloat():
				lossy = append(lossy, u)
			default:
				failure = blocked(e, "matches only where "+u.loss)
			}
		}
	}
	if slices.ContainsFunc(lossy, take) {
		return nil
	}
	return failure
}

// match binds a law's variables so that its pattern is e. A sum or product of
// two variables is matched by meaning, with data in one and late in the other.
func (r *reduction) match(pattern, e *ir.Expr, values []*ir.Expr, lateFirst bool) bool {
	args := e.Args
	switch {
	case pattern.Op == ir.OpConst:
		return rules.IsConstant(e, pattern.Type.Float(pattern.Bits))
	case pattern.Type != e.Type:
		return false
	case isParam(pattern):
		if values[pattern.Bits] == nil {
			values[pattern.Bits] = e
		}
		return values[pattern.Bits].Key() == e.Key()
	}
	if parts := r.split(pattern, e, lateFirst); parts != nil {
		args = parts
	} else if pattern.Op != e.Op {
		return false
	}
	if r.matchAll(pattern.Args, args, values, lateFirst) {
		return true
	}
	return len(args) == 2 && r.book.Is(pattern.Op, pattern.Type, properties.Commutative) &&
		r.matchAll(pattern.Args, []*ir.Expr{args[1], args[0]}, values, lateFirst)
}

// matchAll matches several patterns, and binds no variable unless all of them fit.
func (r *reduction) matchAll(patterns, args, values []*ir.Expr, lateFirst bool) bool {
	trial := slices.Clone(values)
	for i, pattern := range patterns {
		if !r.match(pattern, args[i], trial, lateFirst) {
			return false
		}
	}
	copy(values, trial)
	return true
}

// split returns the operands that the pattern's ring operation needs in order
// to give e, one free of late values and one free of data, or nil.
func (r *reduction) split(pattern, e *ir.Expr, lateFirst bool) []*ir.Expr {
	op := pattern.Op
	if op < ir.OpAdd || op > ir.OpDiv || op == ir.OpDiv && !e.Type.IsFloat() ||
		r.colour(e) != mixed || !isParam(pattern.Args[0]) || !isParam(pattern.Args[1]) {
		return nil
	}
	poly, err := r.separate(e)
	if err != nil {
		return nil
	}
	first, second, ok := r.summands(poly)
	if op == ir.OpMul || op == ir.OpDiv {
		if first, second, ok = r.factors(poly); ok {
			r.checkFactors(first, second)
		}
	}
	if lateFirst {
		first, second = second, first
	}
	if op == ir.OpSub {
		second = second.Neg()
	} else if op == ir.OpDiv && ok {
		second, ok = second.Inverse()
	}
	if !ok {
		return nil
	}
	return []*ir.Expr{first.Expr(e.Type), second.Expr(e.Type)}
}

func (r *reduction) isLate(e *ir.Expr) bool { return r.colour(e) == late }

// summands writes a polynomial as early + late.
func (r *reduction) summands(p ring.Poly) (early, later ring.Poly, ok bool) {
	for _, m := range p {
		lateFactors, _ := m.Split(r.isLate)
		dataFactors, _ := m.Split(r.isData)
		switch {
		case len(lateFactors) == 0:
			early = append(early, m)
		case len(dataFactors) == 0:
			later = append(later, m)
		default:
			return nil, nil, false
		}
	}
	return early, later, len(early) > 0 && len(later) > 0
}

// factors writes a polynomial as early * late.
func (r *reduction) factors(p ring.Poly) (early, later ring.Poly, ok bool) {
	if groups := p.Collect(r.isLate); len(groups) == 1 {
		return groups[0].Coef, groups[0].Poly(), len(groups[0].Product) > 0
	}
	if groups := p.Collect(r.isData); len(groups) == 1 {
		return groups[0].Poly(), groups[0].Coef, len(groups[0].Product) > 0
	}
	return nil, nil, false
}
