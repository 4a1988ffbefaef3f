package online

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/separate"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// mostTerms bounds a closure, which some laws never complete. Each term takes a register
// for its sum, so more than the largest register file could not be worth a pass.
const mostTerms = 32

// A term is a product of data whose sum is part of the state.
type term struct {
	ring.Product
	move  ring.Poly // the term after a shift of every pivot, in the terms before it
	place place
}

// A closure is a set of terms that no move leaves.
type closure []*term

func (c closure) find(p ring.Product) *term {
	key := p.Key()
	if at := slices.IndexFunc(c, func(t *term) bool { return t.Key() == key }); at >= 0 {
		return c[at]
	}
	return nil
}

// A sum is the derivation of a reduction that adds its terms.
type sum struct {
	*reduction
	pivots *pivots
	term   *ir.Expr        // as written
	source map[ir.Key]bool // its parts

	final ring.Poly // the term, separated, once the pivots have come to rest
	terms closure
}

// deriveSum returns the sum of a term over the axis, as a formula in the state.
// Only the first three steps can be blocked, and the rest write what those found.
func deriveSum(r *reduction, term *ir.Expr) (*ir.Expr, error) {
	s := &sum{reduction: r, term: term, source: map[ir.Key]bool{}}
	s.pivots = &pivots{book: r.book, ranges: r.ranges, sep: r.sep, slots: r.slots, results: r.results, align: r.graph.Align}
	ir.Walk(func(e *ir.Expr) { s.source[e.Key()] = true }, term)
	for _, step := range []func() error{s.license, s.separate, s.close} {
		if obstacle, blocked := errors.AsType[*separate.Obstacle](separate.ExpansionError(term, step())); blocked {
			obstacle.Subterm = s.pivots.asWritten(obstacle.Subterm)
			return nil, obstacle
		}
	}
	s.keep()
	if term.Type.IsFloat() {
		s.judge()
	}
	return s.total(), nil
}

func (s *sum) license() error {
	licence, ok := s.book.Ring(s.term.Type)
	if !ok {
		return separate.Blocked(s.term, "cannot be regrouped: no law says that products distribute over sums")
	}
	s.account.Citations.Add(licence...)
	return nil
}

// separate finds the final form of the term. The side conditions of its laws are checked at the end too.
func (s *sum) separate() error {
	moving, err := s.sep.Separate(s.pivots.deviate(s.term))
	if err != nil {
		return err
	}
	guards := s.sep.Guards
	s.sep.Guards = nil
	for _, guard := range guards {
		s.sep.Require(s.pivots.atRest(guard))
	}
	s.final, err = moving.Substitute(func(atom *ir.Expr) (ring.Poly, error) { return ring.Atom(s.pivots.atRest(atom)), nil })
	return err
}

// total returns the final form with each product of data replaced by its sum, and guards it.
func (s *sum) total() (value *ir.Expr) {
	for _, part := range s.final.Collect(s.sep.HasData) {
		total := s.slots.extent(s.Stage.Reductions(), s.term.Type)
		if len(part.Product) > 0 {
			total = s.terms.find(part.Product).place.read()
			s.guardRange(part)
		}
		scaled := scale(part.Coef, total)
		s.guardCoefficient(part.Coef, scaled)
		s.sep.Require(s.inPhase(scaled)...)
		value = rules.Plus(value, scaled)
	}
	return cmp.Or(value, ir.Const(s.term.Type, 0))
}

// close finds the terms of the final form, and every term that moving them brings in.
func (s *sum) close() (err error) {
	include := func(p ring.Poly, one bool) {
		for _, part := range p.Collect(s.sep.HasData) {
			if s.terms.find(part.Product) == nil && (one || len(part.Product) > 0) {
				s.terms = append(s.terms, &term{Product: part.Product})
			}
		}
	}
	include(s.final, false) // the finish knows how many elements there are
	shifted := s.pivots.bindings(func(d *deviation) (w, shift *ir.Expr) { return d.shifted(d.w, d.shift), nil })
	s.sep.Freeze()
	for i := 0; i < len(s.terms); i++ {
		if len(s.terms) > mostTerms {
			return separate.Exhausted(s.terms[0].Poly().Expr(s.term.Type), "keeps bringing in new terms when its pivot moves")
		}
		s.terms[i].move, err = s.terms[i].Poly().Substitute(func(atom *ir.Expr) (ring.Poly, error) {
			return s.sep.Separate(rules.Bind(atom, shifted...))
		})
		if err != nil {
			return err
		}
		include(s.terms[i].move, true)
	}
	return nil
}

// rowLoops returns the loops along which some earlier result varies.
func (s *sum) rowLoops() (loops ir.LoopSet) {
	ir.Walk(func(e *ir.Expr) {
		if s.results[e.Tensor] != nil {
			loops |= e.Loops()
		}
	}, s.term)
	return loops
}

// keep gives each term its step.
func (s *sum) keep() {
	t := s.term.Type
	// Coefficients come first, as they are computed once for a row and then read.
	for _, u := range s.terms {
		for _, m := range u.move {
			for _, power := range m.Product {
				s.coefficient(power.Base)
			}
		}
	}
	values := make([]*ir.Expr, len(s.terms))
	for i, u := range s.terms {
		if len(u.Product) == 0 {
			u.place = s.slots.count(s.rowLoops(), s.Stage.Reductions())
		} else {
			u.place, values[i] = s.slots.fold(ir.OpAdd, s.withinReach(s.checkedProduct(u.Product, t)))
			u.place.combiners[0].Term = s.arrange(u.Product).Poly().Expr(t)
		}
	}
	for i, u := range s.terms {
		if values[i] != nil {
			u.place.define(values[i], s.combiner.Identity, s.moved(u, s.coefficient))
			u.place.shown = s.book.Simplify(s.moved(u, s.pivots.running))
		}
	}
}

// arrange returns a product as a step computes it. What other folds may share comes
// first: the factors with the fewest loops beyond the row's, and of those the pivoted.
func (s *sum) arrange(p ring.Product) ring.Product {
	shared := s.Stage.Reductions() | s.rowLoops()
	rank := func(power ring.Power) int {
		rank := 2 * (s.pivots.running(power.Base).Loops() &^ shared).Len()
		if !rules.Contains(power.Base, isParam) {
			rank++
		}
		return rank
	}
	p = slices.Clone(p)
	slices.SortStableFunc(p, func(a, b ring.Power) int { return cmp.Compare(rank(a), rank(b)) })
	for i := range p {
		p[i].Base = s.pivots.running(p[i].Base)
	}
	return p
}

// moved returns a term's sum over the earlier blocks, relative to this block's
// pivots. The corrections are added up first, so that the bulk is rounded once.
func (s *sum) moved(u *term, coefficient func(*ir.Expr) *ir.Expr) *ir.Expr {
	t := s.term.Type
	var own, corrections *ir.Expr
	for _, part := range u.move.Collect(s.sep.HasData) {
		source := s.terms.find(part.Product)
		if moved := scale(s.moveBy(part, coefficient), ir.Cast(ir.OpConvert, t, source.place.previous())); source == u {
			own = moved
		} else {
			corrections = rules.Plus(corrections, moved)
		}
	}
	return rules.Plus(own, corrections)
}

// moveBy returns the multiplier of one part of a move, with its atoms written by a function.
func (s *sum) moveBy(part ring.Multiple, coefficient func(*ir.Expr) *ir.Expr) ring.Poly {
	times, _ := part.Coef.Substitute(func(atom *ir.Expr) (ring.Poly, error) { return ring.Atom(coefficient(atom)), nil })
	return times
}

// coefficient returns an atom of a move as a read of a step of its own.
func (s *sum) coefficient(atom *ir.Expr) *ir.Expr {
	if !rules.Contains(atom, isShift) {
		return atom
	}
	value := s.withinReach(s.book.Simplify(s.pivots.running(atom)))
	p := s.slots.rows(roleMove, value)
	p.define(p.acc(), ir.Number(atom.Type, 0), value)
	return p.read()
}

// scale returns coefficient * e. A lone divisor divides, as it does in the source.
func scale(coefficient ring.Poly, e *ir.Expr) *ir.Expr {
	if len(coefficient) == 1 {
		m := coefficient[0]
		if !slices.ContainsFunc(m.Product, func(p ring.Power) bool { return p.Exp < 0 }) || len(m.Product) == 1 && m.Product[0].Exp == -1 {
			return m.Scale(e, e.Type)
		}
		if m.Coef.Sign() < 0 { // so that a sum subtracts it
			return ir.Apply(ir.OpNeg, scale(coefficient.Neg(), e))
		}
	}
	return ir.Apply(ir.OpMul, coefficient.Expr(e.Type), e)
}
