package bylaw

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
)

// This file finds what a law's sizes and variables stand for.

// index returns one of the law's in the source's loops and sizes. An unknown size counts as 0.
func (s state) index(a ir.Affine) ir.Affine {
	return a.Replace(func(kind ir.TermKind, id int) ir.Affine {
		switch {
		case kind == ir.TermVar:
			return s.loops[id]
		case s.sizes[id] == nil:
			return ir.Fixed(0)
		}
		return *s.sizes[id]
	})
}

func (s state) indices(index []ir.Affine) []ir.Affine {
	all := make([]ir.Affine, len(index))
	for i, a := range index {
		all[i] = s.index(a)
	}
	return all
}

// unknown returns the sizes in an index that are not known yet, once for each occurrence.
func (s state) unknown(a ir.Affine) (sizes []int) {
	a.EachSymbol(func(id int) {
		if s.sizes[id] == nil {
			sizes = append(sizes, id)
		}
	})
	return sizes
}

// knows reports whether all the sizes in a part of the law are known.
func (s state) knows(p *ir.Expr) bool {
	all := true
	ir.Walk(func(p *ir.Expr) {
		all = all && !slices.ContainsFunc(p.Index, func(a ir.Affine) bool { return len(s.unknown(a)) > 0 })
	}, p)
	return all
}

// solve reports whether an index of the law can equal one of the source. If that settles a size, it is noted.
func (s *state) solve(a, actual ir.Affine) bool {
	unknown, rest := s.unknown(a), actual.Sub(s.index(a))
	if len(unknown) == 0 {
		return rest.Equal(ir.Affine{})
	}
	i := slices.IndexFunc(a.Terms, func(t ir.Term) bool { return t.Kind == ir.TermSymbol && t.ID == unknown[0] })
	if len(unknown) > 1 || i < 0 || ir.LoopsOf(rest) != 0 {
		return false
	}
	size, whole := quotient(rest, a.Terms[i].Coef)
	if !whole || size.IsFixed() && size.Const < 1 {
		return false
	}
	s.sizes = with(s.sizes, unknown[0], &size)
	return true
}

// quotient returns a / n, and whether that is exact.
func quotient(a ir.Affine, n int) (ir.Affine, bool) {
	if n < 0 {
		a, n = a.Times(-1), -n
	}
	q := a.FloorDiv(n)
	return q, q.Times(n).Equal(a)
}

// variable matches an element of a variable against a product. The first to be met says what the variable is.
func (m *matcher) variable(s state, p *ir.Expr, factors []*ir.Expr, then next) bool {
	if !s.knows(p) || len(p.Index) > ir.MaxLoops-firstDim {
		return m.fail(s, "the sizes in %v are not settled by the ranges around it", quote{m.law, p})
	}
	v, index := slices.Index(m.law.Vars, p.Tensor), s.indices(p.Index)
	if s.values[v] == nil {
		var value []*ir.Expr
		for _, e := range factors {
			tabulated := tabulate(e, index)
			if tabulated.Loops()&s.taken != 0 {
				tabulated = tabulate(m.normal(e), index)
			}
			if value = append(value, tabulated); tabulated.Loops()&s.taken != 0 || mayFail(tabulated) {
				return m.differs(s, p, m.see(e))
			}
		}
		s.values = with(s.values, v, value)
	}
	if !slices.Equal(m.signature(elementOf(s.values[v], index)), m.signature(factors)) {
		return m.fail(s, "it has %v where the law has %v, after another value for %s", m.see(factors[0]), quote{m.law, p}, p.Tensor.Name)
	}
	for d, a := range index {
		if size := p.Tensor.Shape[d]; s.whole.multiplies && p.Type.IsFloat() &&
			(!always(a, m.domain.Loops) || !always(s.index(size).Sub(a).Plus(-1), m.domain.Loops)) {
			return m.fail(s, "its mask multiplies elements that lie outside %s", p.Tensor.Name)
		}
	}
	s.progress++
	return then(s)
}

// tabulate returns e in terms of the dimensions of a variable that is read at an index, as far as it can.
// A dimension takes the place of each multiple of its index, as told by the first loop in that.
func tabulate(e *ir.Expr, index []ir.Affine) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		all := slices.Clone(e.Index)
		for i := range all {
			for d, at := range index {
				all[i] = inTermsOf(all[i], at, ir.Var(firstDim+d))
			}
		}
		return e.WithIndex(all)
	})
}

func inTermsOf(a, at, dim ir.Affine) ir.Affine {
	if len(at.Terms) == 0 || at.Terms[0].Kind != ir.TermVar {
		return a
	}
	pivot := at.Terms[0]
	if pivot.Coef*pivot.Coef == 1 { // which also reaches into quotients
		vars := ir.Vars(ir.MaxLoops)
		vars[pivot.ID] = ir.Var(pivot.ID).Add(dim.Sub(at).Times(pivot.Coef))
		return a.Subst(vars)
	}
	if stride, linear := a.Stride(pivot.ID); linear && stride%pivot.Coef == 0 {
		return a.Add(dim.Sub(at).Times(stride / pivot.Coef))
	}
	return a
}

// elementOf returns the factors of a variable's element.
func elementOf(value []*ir.Expr, index []ir.Affine) []*ir.Expr {
	at := form.Values{}
	for d, a := range index {
		at[firstDim+d] = a
	}
	factors := make([]*ir.Expr, len(value))
	for i, e := range value {
		factors[i] = at.In(e)
	}
	return factors
}

// signature is equal for products that differ only in their spelling.
func (m *matcher) signature(factors []*ir.Expr) []ir.Key {
	var all []*ir.Expr
	for _, e := range factors {
		if e = m.normal(e.Simplify(m.domain.Bounds)); e.Type == ir.I1 || m.law.Exact && e.Type.IsFloat() {
			all = append(all, e)
		} else {
			all = append(all, reader(asItIs).factors(e)...)
		}
	}
	slices.SortFunc(all, byKey)
	keys := make([]ir.Key, len(all))
	for i, e := range all {
		keys[i] = e.Key()
	}
	return keys
}
