package pivot

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// mostTerms bounds a closure.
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

// sum returns the sum of g over the axis, as a formula in the state.
func (r *reduction) sum(g *ir.Expr) (*ir.Expr, error) {
	licence, ok := r.book.Ring(g.Type)
	if !ok {
		return nil, blocked(g, "cannot be regrouped: no law says that products distribute over sums")
	}
	r.account.Trail.Add(licence...)
	general, err := r.separate(r.deviate(g))
	if err != nil {
		return nil, err
	}
	final, err := general.Substitute(func(atom *ir.Expr) (ring.Poly, error) { return ring.Atom(r.atRest(atom)), nil })
	if err != nil {
		return nil, expansionError(g, err)
	}
	terms, err := r.close(final)
	if err != nil {
		return nil, expansionError(g, err)
	}
	r.keep(terms, g.Type)
	if g.Type.IsFloat() {
		r.judge(g, final, terms)
	}
	var value *ir.Expr
	for _, part := range final.Collect(r.isData) {
		total := r.extent(r.Stage.Reductions(), g.Type)
		if len(part.Product) > 0 {
			total = terms.find(part.Product).place.read()
			r.guardRange(part, terms)
		}
		scaled := scale(part.Coef, total)
		r.guardCoefficient(part.Coef, scaled)
		value = plus(value, scaled)
	}
	return cmp.Or(value, ir.Const(g.Type, 0)), nil
}

// close returns the terms of p, and every term that moving them brings in.
func (r *reduction) close(p ring.Poly) (terms closure, err error) {
	include := func(p ring.Poly, one bool) {
		for _, part := range p.Collect(r.isData) {
			if terms.find(part.Product) == nil && (one || len(part.Product) > 0) {
				terms = append(terms, &term{Product: part.Product})
			}
		}
	}
	include(p, false) // the finish knows how many elements there are
	shifted := r.bindings(func(d *deviation) (w, shift *ir.Expr) { return d.shifted(d.w, d.shift), nil })
	r.moving, r.separated = true, map[ir.Key]outcome{}
	for i := 0; i < len(terms); i++ {
		if len(terms) > mostTerms {
			return nil, exhausted(terms[0].Poly().Expr(r.form.Identity.Type), "keeps bringing in new terms when its pivot moves")
		}
		terms[i].move, err = terms[i].Poly().Substitute(func(atom *ir.Expr) (ring.Poly, error) {
			return r.separate(rules.Bind(atom, shifted...))
		})
		if err != nil {
			return nil, err
		}
		include(terms[i].move, true)
	}
	return terms, nil
}

// rowLoops returns the loops along which some earlier result varies.
func (r *reduction) rowLoops() (loops ir.LoopSet) {
	ir.Walk(func(e *ir.Expr) {
		if r.results[e.Tensor] != nil {
			loops |= e.Loops()
		}
	}, r.inline(r.form.Term))
	return loops
}

// keep gives each term of a closure its step.
func (r *reduction) keep(terms closure, t ir.DType) {
	// Coefficients come first, as they are computed once for a row and then read.
	for _, u := range terms {
		for _, m := range u.move {
			for _, power := range m.Product {
				r.coefficient(power.Base)
			}
		}
	}
	values := make([]*ir.Expr, len(terms))
	for i, u := range terms {
		if len(u.Product) == 0 {
			u.place = r.count(r.rowLoops(), r.Stage.Reductions())
		} else {
			u.place, values[i] = r.state(ir.OpAdd, r.checkedProduct(u.Product, t))
			u.place.forms[0].Term = r.arrange(u.Product).Poly().Expr(t)
		}
	}
	for i, u := range terms {
		if values[i] != nil {
			u.place.define(values[i], r.form.Identity, r.moved(u, terms, r.coefficient))
			u.place.shown = r.book.Fold(r.moved(u, terms, r.running))
		}
	}
}

// arrange returns a product as a step computes it. What other folds may share comes
// first: the factors with the fewest loops beyond the row's, and of those the pivoted.
func (r *reduction) arrange(p ring.Product) ring.Product {
	shared := r.Stage.Reductions() | r.rowLoops()
	rank := func(power ring.Power) int {
		rank := 2 * (r.running(power.Base).Loops() &^ shared).Len()
		if !contains(power.Base, isParam) {
			rank++
		}
		return rank
	}
	p = slices.Clone(p)
	slices.SortStableFunc(p, func(a, b ring.Power) int { return cmp.Compare(rank(a), rank(b)) })
	for i := range p {
		p[i].Base = r.running(p[i].Base)
	}
	return p
}

// moved returns a term's sum over the earlier blocks, relative to this block's
// pivots. The corrections are added up first, so that the bulk is rounded once.
func (r *reduction) moved(u *term, terms closure, coefficient func(*ir.Expr) *ir.Expr) *ir.Expr {
	t := r.form.Identity.Type
	var own, corrections *ir.Expr
	for _, part := range u.move.Collect(r.isData) {
		source := terms.find(part.Product)
		if moved := scale(r.moveBy(part, coefficient), ir.Cast(ir.OpConvert, t, source.place.previous())); source == u {
			own = moved
		} else {
			corrections = plus(corrections, moved)
		}
	}
	return plus(own, corrections)
}

// moveBy returns the multiplier of one part of a move, with its atoms written by a function.
func (r *reduction) moveBy(part ring.Multiple, coefficient func(*ir.Expr) *ir.Expr) ring.Poly {
	times, _ := part.Coef.Substitute(func(atom *ir.Expr) (ring.Poly, error) { return ring.Atom(coefficient(atom)), nil })
	return times
}

// coefficient returns an atom of a move as a read of a step of its own.
func (r *reduction) coefficient(atom *ir.Expr) *ir.Expr {
	if !contains(atom, isShift) {
		return atom
	}
	value := r.withinReach(atom, r.book.Fold(r.running(atom)))
	p := r.rows(roleMove, value)
	p.define(p.acc(), ir.Number(atom.Type, 0), value)
	return p.read()
}

// plus adds two expressions, of which nil stands for 0.
func plus(a, b *ir.Expr) *ir.Expr {
	switch {
	case a == nil || b == nil:
		return cmp.Or(a, b)
	case b.Op == ir.OpNeg:
		return ir.Apply(ir.OpSub, a, b.Args[0])
	}
	return ir.Apply(ir.OpAdd, a, b)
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
