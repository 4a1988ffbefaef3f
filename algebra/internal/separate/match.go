package separate

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/ring"
)

// match binds a law's variables so that its pattern is e. A sum or product of
// two variables is matched by meaning, with data in one and late in the other.
func (s *Separator) match(pattern, e *ir.Expr, values []*ir.Expr, lateFirst bool) bool {
	args := e.Args
	switch {
	case pattern.Op == ir.OpConst:
		return rules.IsConstant(e, pattern.Type.Float(pattern.Bits))
	case pattern.Type != e.Type:
		return false
	case pattern.Op == ir.OpParam:
		if values[pattern.Bits] == nil {
			values[pattern.Bits] = e
		}
		return values[pattern.Bits].Key() == e.Key()
	}
	if parts := s.split(pattern, e, lateFirst); parts != nil {
		args = parts
	} else if pattern.Op != e.Op {
		return false
	}
	if s.matchAll(pattern.Args, args, values, lateFirst) {
		return true
	}
	return len(args) == 2 && s.book.Is(pattern.Op, pattern.Type, properties.Commutative) &&
		s.matchAll(pattern.Args, []*ir.Expr{args[1], args[0]}, values, lateFirst)
}

// matchAll matches several patterns, and binds no variable unless all of them fit.
func (s *Separator) matchAll(patterns, args, values []*ir.Expr, lateFirst bool) bool {
	bound := slices.Clone(values)
	for i, pattern := range patterns {
		if !s.match(pattern, args[i], bound, lateFirst) {
			return false
		}
	}
	copy(values, bound)
	return true
}

// split returns the operands that the pattern's ring operation needs in order
// to give e, one free of late values and one free of data, or nil.
func (s *Separator) split(pattern, e *ir.Expr, lateFirst bool) []*ir.Expr {
	op := pattern.Op
	if op < ir.OpAdd || op > ir.OpDiv || op == ir.OpDiv && !e.Type.IsFloat() ||
		s.Variation(e) != Mixed || pattern.Args[0].Op != ir.OpParam || pattern.Args[1].Op != ir.OpParam {
		return nil
	}
	poly, err := s.Separate(e)
	if err != nil {
		return nil
	}
	first, second, ok := s.summands(poly)
	if op == ir.OpMul || op == ir.OpDiv {
		if first, second, ok = s.factors(poly); ok {
			s.checkFactors(first, second)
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

// summands writes a polynomial as early + late.
func (s *Separator) summands(p ring.Poly) (early, later ring.Poly, ok bool) {
	for _, m := range p {
		lateFactors, _ := m.Split(s.IsLate)
		dataFactors, _ := m.Split(s.HasData)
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
func (s *Separator) factors(p ring.Poly) (early, later ring.Poly, ok bool) {
	if groups := p.Collect(s.IsLate); len(groups) == 1 {
		return groups[0].Coef, groups[0].Poly(), len(groups[0].Product) > 0
	}
	if groups := p.Collect(s.HasData); len(groups) == 1 {
		return groups[0].Poly(), groups[0].Coef, len(groups[0].Product) > 0
	}
	return nil, nil, false
}

// Operands returns the data and the late operand from which a ring operation makes e, or nil.
func (s *Separator) Operands(op ir.Op, e *ir.Expr) []*ir.Expr {
	return s.split(ir.Apply(op, ir.Param(e.Type, 0), ir.Param(e.Type, 1)), e, false)
}
