// Package separate rewrites a term g(x, r) into a sum of products u(x) · v(r), by
// the laws of a theory, so that the factors v can leave a sum over x.
//
// The caller says which leaves are data, x, and which are late, r. A part that has
// only one kind is an atom, and is never opened. A mixed part is expanded if it is
// arithmetic. If it is a function, each law with that function at the top of a side
// is tried, and the first whose other side separates is kept:
//
//	exp(x - r) · y    is a product, and y is data
//	exp(x - r)        matches exp(a + b) = exp(a) · exp(b), with a = x and b = -r
//	exp(x) · exp(-r)  is a product of atoms, so the whole is (exp(x) · y) · exp(-r)
//
// Operands are matched by meaning, so x - r fits a + b (match.go). Where that fails, the laws
// that have a sum or a product on top are tried (arithmetic.go). The outcome is
// right over the reals. What it may lose in floats is gathered in [Caveats] (accuracy.go).
package separate

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// Bounds on one separator. They only end a search among laws that lead round in a circle.
const (
	mostSteps = 2000 // mixed parts that are opened
	mostDepth = 24   // laws applied inside one another
)

// A Variation says what an expression depends on. One that depends on neither kind has 0.
type Variation uint8

// The variations.
const (
	Data  Variation = 1 // the place along the sum
	Late  Variation = 2 // values that do not vary along it, and are to leave it
	Mixed           = Data | Late
)

// A Separator separates the terms of one fold.
type Separator struct {
	Caveats
	// UsedLaws says that more than the ring laws were needed, and RoundsAgain that
	// one of them computes with what it has rounded, inside an atom.
	UsedLaws, RoundsAgain bool

	book   *rules.Book
	ranges *rules.Ranges
	own    func(*ir.Expr) Variation
	float  bool // whether the result is, so that a guard can make it NaN
	frozen bool

	variations   map[ir.Key]Variation
	separated    map[ir.Key]outcome
	steps, depth int

	applied        []rules.Rule // before it was frozen
	multipliedSums bool
}

// New returns a separator for a fold of type t. Own gives the variation of an
// expression, its operands aside. The laws that are used go to ranges.Used.
func New(book *rules.Book, ranges *rules.Ranges, t ir.DType, own func(*ir.Expr) Variation) *Separator {
	return &Separator{book: book, ranges: ranges, own: own, float: t.IsFloat(), variations: map[ir.Key]Variation{}, separated: map[ir.Key]outcome{}}
}

// Freeze says that the terms from now on are not the source's, so that no side condition can wait for run time.
func (s *Separator) Freeze() { s.frozen, s.separated = true, map[ir.Key]outcome{} }

// Variation returns what e depends on.
func (s *Separator) Variation(e *ir.Expr) Variation {
	v, ok := s.variations[e.Key()]
	if !ok {
		v = s.own(e)
		for _, arg := range e.Args {
			v |= s.Variation(arg)
		}
		s.variations[e.Key()] = v
	}
	return v
}

// HasData reports whether e varies along the sum.
func (s *Separator) HasData(e *ir.Expr) bool { return s.Variation(e)&Data != 0 }

// IsLate reports whether e depends on late values, and on no data.
func (s *Separator) IsLate(e *ir.Expr) bool { return s.Variation(e) == Late }

// Spend counts a step of rewriting e, and fails once there have been too many.
func (s *Separator) Spend(e *ir.Expr) error {
	if s.steps++; s.steps > mostSteps || s.depth > mostDepth {
		return Exhausted(e, "was still being rewritten when the steps ran out")
	}
	return nil
}

type outcome struct {
	poly ring.Poly
	err  error
}

// Separate returns e as a polynomial whose atoms are not mixed. What is not
// mixed to begin with stays one atom, and so is rounded as the source rounds it.
func (s *Separator) Separate(e *ir.Expr) (ring.Poly, error) {
	if s.Variation(e) != Mixed {
		return ring.Atom(e), nil
	}
	if known, ok := s.separated[e.Key()]; ok {
		return known.poly, known.err
	}
	// Until it is settled, a rewrite that leads back here has failed.
	s.separated[e.Key()] = outcome{err: Blocked(e, "does not separate by any law")}
	poly, err := s.expand(e)
	if err != nil && !isExhausted(err) && s.rewriteArithmetic(e, func(next *ir.Expr) (err error) { poly, err = s.Separate(next); return err }) {
		err = nil
	}
	s.separated[e.Key()] = outcome{poly, err}
	return poly, err
}

func (s *Separator) expand(e *ir.Expr) (ring.Poly, error) {
	if err := s.Spend(e); err != nil {
		return nil, err
	}
	poly, err := ring.Apply(e, s.Separate)
	switch {
	case err == nil:
		if e.Type.IsFloat() && s.dropsOperand(e, poly) {
			s.ForfeitBound("an operand cancels, and with it any NaN that it would give")
		}
		s.checkOffsets(e, poly)
		s.multipliedSums = s.multipliedSums || s.multipliesSums(e)
		return poly, nil
	case !errors.Is(err, ring.ErrNotRing):
		return poly, ExpansionError(e, err)
	case e.Op == ir.OpDiv && e.Type.IsFloat():
		return nil, ExpansionError(e, err)
	case e.Op == ir.OpConvert || e.Op == ir.OpConvertU:
		return nil, Blocked(e, "rounds a value that depends on an earlier result")
	case e.Op == ir.OpRead:
		return nil, Blocked(e, "is an earlier result that varies along another loop of the reduction")
	}
	err = s.rewrite(e, func(next *ir.Expr) (err error) {
		poly, err = s.Separate(next)
		return err
	})
	if err == nil || isExhausted(err) {
		return poly, err
	}
	for _, arg := range e.Args { // blame the innermost
		if _, inner := s.Separate(arg); inner != nil {
			return nil, inner
		}
	}
	return nil, err
}

// dropsOperand reports whether an atom has cancelled in the expansion of a ring
// operation, as in y/y or y - y, and taken with it any NaN that it would give.
func (s *Separator) dropsOperand(e *ir.Expr, poly ring.Poly) bool {
	for i, arg := range e.Args {
		side := 1
		if e.Op == ir.OpDiv && i == 1 {
			side = -1
		} else if e.Op == ir.OpPow || e.Op == ir.OpPowI {
			return false
		}
		operand, _ := s.Separate(arg)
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
func (s *Separator) rewrite(e *ir.Expr, goOn func(*ir.Expr) error) error {
	failure := Blocked(e, "does not separate by any law")
	s.depth++
	defer func() { s.depth-- }()
	take := func(u use) bool {
		s.book.Missed(u.Law, rules.Applied, rules.Fruitless)
		err := goOn(s.book.Instance(u.Rule, u.values))
		if err == nil {
			s.record(u)
		} else if isExhausted(err) {
			failure = Exhausted(e, err.Error())
		}
		return err == nil
	}
	var lossy []use
	for _, rule := range s.book.Rules(e.Op, rules.OperandType(e)) {
		for _, lateFirst := range []bool{false, true} {
			u, ok := use{Rule: rule, values: make([]*ir.Expr, len(rule.Law.Vars))}, false
			if !s.match(rule.From, e, u.values, lateFirst) {
				s.book.Missed(rule.Law, rules.Shaped, "a term has its function, but with other operands")
				continue
			}
			if u.guards, ok = s.Discharge(rule.Conditions(u.values)); !ok {
				if s.book.Missed(rule.Law, rules.Conditional, rules.Undischarged); rule.Shape() > 0 { // any other matches every use of its function
					failure = Blocked(e, "matches law "+rule.Law.Name+", whose side condition is not known to hold")
				}
				continue
			}
			if u.loss = s.book.LossWithin(rule, s.unguarded(rule.To, u.values)); u.loss != "" {
				lossy = append(lossy, u)
			} else if take(u) {
				return nil
			}
		}
	}
	if slices.ContainsFunc(lossy, take) {
		return nil
	}
	return failure
}

// Discharge reports whether a law's side conditions hold. One that can fail only
// at its boundary, and is settled by the end, is returned to be checked at run time.
func (s *Separator) Discharge(conditions []*ir.Expr) (guards []*ir.Expr, ok bool) {
	for _, condition := range conditions {
		switch {
		case s.ranges.Proves(condition, false):
		case s.frozen || s.HasData(condition) || !s.float || !s.ranges.Proves(condition, true):
			return nil, false
		default:
			guards = append(guards, condition)
		}
	}
	return guards, true
}

// Unfold writes e out by each exact law, as |a| is max(a, -a), and reports whether goOn accepted one.
func (s *Separator) Unfold(e *ir.Expr, goOn func(*ir.Expr) error) bool {
	s.depth++
	defer func() { s.depth-- }()
	for _, rule := range s.book.Rules(e.Op, rules.OperandType(e)) {
		values := make([]*ir.Expr, len(rule.Law.Vars))
		if rule.From == rule.Law.Left && rule.Law.Exact && len(rule.Law.When) == 0 && s.match(rule.From, e, values, false) && goOn(rules.Bind(rule.To, values...)) == nil {
			s.ranges.Used.Law(rule.Law)
			return true
		}
	}
	return false
}
