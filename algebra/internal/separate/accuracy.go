package separate

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// A law that is true over the reals may lose every digit in floats. The
// arithmetic that joins data to late values is expanded, and the guards see it
// cancel or underflow. What lies inside an atom they cannot see, so there a law
// must be accurate by itself. For max(a * c, 0) = (max(a + 1, 1) - 1) * c, they
// see the product, and not the difference.

// A use is a rule with values for its variables.
type use struct {
	rules.Rule
	values []*ir.Expr
	guards []*ir.Expr // its side conditions that must be checked at run time
	loss   string     // how it loses accuracy where no guard sees, if it does
}

// unguarded returns the largest parts of a law's side whose insides no guard sees.
func (s *Separator) unguarded(side *ir.Expr, values []*ir.Expr) (parts []*ir.Expr) {
	variation := func(e *ir.Expr) Variation { return s.Variation(rules.Bind(e, values...)) }
	// Two factors of data meet in a product of their own.
	multiplies := side.Op == ir.OpMul || side.Op == ir.OpDiv || side.Op == ir.OpFMA
	if !ring.IsArithmetic(side) || variation(side) != Mixed || multiplies && variation(side.Args[0])&variation(side.Args[1])&Data != 0 {
		return []*ir.Expr{side}
	}
	for _, arg := range side.Args {
		parts = append(parts, s.unguarded(arg, values)...)
	}
	return parts
}

// record notes a use that has led somewhere.
func (s *Separator) record(u use) {
	s.Require(u.guards...)
	s.ranges.Used.Law(u.Law)
	if s.UsedLaws = true; s.ranges.LosesNaN(u.Rule, u.values) {
		s.ForfeitBound("law " + u.Law.Name + " may give a number where the source gives NaN")
	}
	if u.loss != "" {
		s.Distrust(u.loss)
	}
	if !s.frozen {
		s.applied = append(s.applied, u.Rule)
	}
	inexact := func(part *ir.Expr) bool { return !accuracy.RoundsOnce(part) }
	s.RoundsAgain = s.RoundsAgain || !u.Law.Exact && slices.ContainsFunc(s.unguarded(u.To, u.values), inexact)
}

// FirstLoss says how a law that has split the source's term into a sum loses accuracy, or returns "".
func (s *Separator) FirstLoss() string {
	isSum := func(e *ir.Expr) bool { return e.Op == ir.OpAdd || e.Op == ir.OpSub || e.Op == ir.OpFMA }
	for _, rule := range s.applied {
		if rules.Contains(rule.To, isSum) && s.book.Loss(rule) != "" {
			return s.book.Loss(rule)
		}
	}
	return ""
}

// multipliesSums reports whether expanding e multiplies one sum by another.
func (s *Separator) multipliesSums(e *ir.Expr) bool {
	isSum := func(e *ir.Expr) bool {
		p, _ := s.Separate(e)
		return len(p) > 1
	}
	switch e.Op {
	case ir.OpMul, ir.OpFMA:
		return isSum(e.Args[0]) && isSum(e.Args[1])
	case ir.OpPow, ir.OpPowI:
		return isSum(e.Args[0])
	default:
		return false
	}
}

// checkFactors distrusts factors that are about to become atoms, if they are sums
// that may cancel as the source's did not: (x * s - y * s)² has the factor x² - 2xy + y².
func (s *Separator) checkFactors(factors ...ring.Poly) {
	switch {
	case !s.float || !slices.ContainsFunc(factors, func(p ring.Poly) bool { return len(p) > 1 && s.MayCancel(p) }):
	case s.multipliedSums:
		s.Distrust("a product of sums is expanded inside a function, where it may cancel")
	case s.FirstLoss() != "":
		s.Distrust(s.FirstLoss())
	}
}

// checkOffsets distrusts the expansion of a sum that takes away a constant by which the source has rounded.
func (s *Separator) checkOffsets(e *ir.Expr, poly ring.Poly) {
	if !e.Type.IsFloat() || e.Op != ir.OpAdd && e.Op != ir.OpSub && e.Op != ir.OpFMA {
		return
	}
	offset := func(p ring.Poly) (size float64) {
		if at := slices.IndexFunc(p, func(m ring.Monomial) bool { return len(m.Product) == 0 }); at >= 0 {
			size, _ = p[at].Coef.Float64()
		}
		return math.Abs(size)
	}
	addend, _ := s.Separate(e.Args[len(e.Args)-1])
	if left := offset(poly); offset(addend) > rules.Dwarfs*left || left >= rules.MagicNumber(e.Type) {
		s.Distrust("it rounds its terms by adding a large constant")
	}
}

// Signs compares the signs of a polynomial's monomials. They are not alike
// if they differ for certain, or by the sign of some data. If they differ only
// by the signs of late values, it returns for each a monomial with its sign.
func (s *Separator) Signs(p ring.Poly) (open []ring.Poly, alike bool) {
	var signed ring.Poly
	for _, m := range p {
		sign, unknown := m.Coef.Sign(), ring.Product{}
		for _, power := range m.Product {
			if known := s.ranges.Of(power.Base).Sign(); power.Exp%2 != 0 && known == 0 {
				unknown = append(unknown, ring.Power{Base: power.Base, Exp: 1})
			} else if power.Exp%2 != 0 {
				sign *= known
			}
		}
		signed = append(signed, ring.Int(sign).Mul(unknown.Poly())...)
	}
	weights := signed.Collect(s.HasData)
	if len(weights) != 1 {
		return nil, len(weights) == 0
	}
	kinds := weights[0].Coef.Collect(func(*ir.Expr) bool { return true })
	for _, kind := range kinds {
		if slices.ContainsFunc(kind.Coef, func(m ring.Monomial) bool { return m.Coef.Sign() != kind.Coef[0].Coef.Sign() }) {
			return nil, false
		}
		if len(kinds) > 1 {
			open = append(open, kind.Coef[:1].Mul(kind.Poly()))
		}
	}
	return open, true
}

// MayCancel reports whether the terms of a polynomial may differ in sign.
func (s *Separator) MayCancel(p ring.Poly) bool {
	open, alike := s.Signs(p)
	return !alike || open != nil
}
