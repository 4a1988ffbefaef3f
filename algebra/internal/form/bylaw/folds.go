package bylaw

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties/indexed"
)

// This file matches folds: their loops, their sizes and their conditions.

// nested matches a fold inside the left side. It takes all the loops of the source's.
func (m *matcher) nested(s state, f *indexed.Fold, p, e *ir.Expr, then next) bool {
	depth := s.depth
	s.depth++
	in := m.open(e, s.depth)
	if in.term == nil || in.op != f.Op {
		return m.differs(s, p, m.see(e))
	}
	s.progress++
	return m.fold(s, f, in, func(s state) bool { s.depth = depth; return then(s) })
}

func (m *matcher) fold(s state, f *indexed.Fold, in inner, then next) bool {
	pattern, outermost := m.flattened(network{op: f.Op}, f), s.depth == 0
	return m.networks(reader(m.see).within(network{op: f.Op}, in), 0, s.depth, func(n network) bool {
		if have, want := n.over.Len(), pattern.over.Len(); have < want || have > want && !outermost {
			return m.fail(s, "it folds over %s, and the law over %d", english.Plural(have, "index", "indices"), want)
		}
		s := s
		if outermost {
			s.whole = n
		}
		s.whole.multiplies = s.whole.multiplies || n.multiplies
		return m.assign(s, pattern.over, n.over, func(s state) bool {
			return m.masks(s, pattern, n, func(s state, factors []*ir.Expr) bool {
				if f.Op == ir.OpAdd {
					return m.factors(s, pattern.factors, factors, outermost, then)
				}
				return m.pair(s, pattern.factors, factors, func(s state, rest []*ir.Expr) bool {
					return len(rest) == 0 && m.term(s, pattern.term, n.term, then) || len(rest) > 0 && m.fail(s, "it has a mask that the law lacks")
				})
			})
		})
	})
}

// parts returns those of a network that could be folds of its own kind: its term, or its factors.
func (n network) parts() []*ir.Expr {
	if n.op != ir.OpAdd {
		return []*ir.Expr{n.term}
	}
	return n.factors
}

// lacking returns the network without one of its parts, and whether that occurs only once.
func (n network) lacking(i int) (_ network, once bool) {
	if n.op != ir.OpAdd {
		return n, true
	}
	part := n.factors[i]
	n.factors = without(n.factors, i)
	return n, !slices.ContainsFunc(n.factors, func(e *ir.Expr) bool { return e.Key() == part.Key() })
}

// flattened returns a network of the law with a fold in it, and all the like folds in that.
func (m *matcher) flattened(n network, f *indexed.Fold) network {
	n = reader(asItIs).within(n, inner{over: f.Over, term: f.Term})
	for _, where := range f.Where {
		reader(asItIs).require(&n, f.Term.Type, where)
	}
	for id := range f.Over.All {
		if end := m.law.Indices[id].End; ir.LoopsOf(end) != 0 {
			n.conditions = append(n.conditions, condition{Affine: end.Sub(ir.Var(id)).Plus(-1)})
		}
	}
	for i, p := range n.parts() {
		if in := m.law.Folds[p.Tensor]; in != nil && in.Op == f.Op && in.Over&n.over == 0 {
			if rest, once := n.lacking(i); once {
				return m.flattened(rest, in)
			}
		}
	}
	return n
}

// networks visits a network of the source, and then those with further folds opened, among its parts from the first on.
func (m *matcher) networks(n network, first, depth int, visit func(network) bool) bool {
	if !m.spend() || len(n.factors) > mostFactors {
		return false
	} else if visit(n) {
		return true
	}
	for i := first; i < len(n.parts()); i++ {
		rest, once := n.lacking(i)
		if in := m.open(n.parts()[i], depth); once && in.op == n.op && in.term != nil && in.over&n.over == 0 &&
			m.networks(reader(m.see).within(rest, in), i, depth, visit) {
			return true
		}
	}
	return false
}

// assign gives each of some of the law's indices another of the source's loops.
func (m *matcher) assign(s state, indices, loops ir.LoopSet, then next) bool {
	for id := range indices.All {
		index := m.law.Indices[id]
		for loop := range loops.All {
			next := s
			next.loops, next.taken = with(s.loops, id, ir.Var(loop)), s.taken|1<<loop
			if m.spend() && m.assign(next, indices&^(1<<id), loops&^(1<<loop), func(s state) bool {
				return m.sized(s, index, loop, then)
			}) {
				return true
			}
		}
		return false
	}
	return then(s)
}

// sized requires a loop to have the length of an index. One whose end moves is left to its condition,
// and one whose end has several unknown sizes to [matcher.masks].
func (m *matcher) sized(s state, index indexed.Index, loop int, then next) bool {
	if ir.LoopsOf(index.End) == 0 && len(s.unknown(index.End)) < 2 && !s.solve(index.End, m.domain.Loops[loop].Hi) {
		return m.fail(s, "a loop of %v does not suit %s < %s", m.domain.Loops[loop].Hi, index.Name, m.law.FormatIndex(index.End))
	}
	s.progress++
	return then(s)
}

// masks matches the conditions of two networks, and hands on the source's factors. Those include its further conditions.
func (m *matcher) masks(s state, pattern, n network, then func(state, []*ir.Expr) bool) bool {
	rest, factors, t := n.conditions, n.factors, m.typeOf(n)
	var missing []*ir.Expr
	for _, c := range pattern.conditions {
		i := slices.IndexFunc(rest, func(have condition) bool {
			return have.nonZero == c.nonZero && (s.solve(c.Affine, have.Affine) || c.nonZero && s.solve(c.Affine, have.Times(-1)))
		})
		switch {
		case i >= 0:
			rest = without(rest, i)
		case len(s.unknown(c.Affine)) > 0:
			return m.fail(s, "it lacks a condition on indices that the law has")
		case c.nonZero || !always(s.index(c.Affine), m.domain.Loops):
			missing = append(missing, condition{s.index(c.Affine), c.nonZero}.holds())
		}
	}
	if missing != nil {
		i := slices.IndexFunc(factors, func(e *ir.Expr) bool { return m.tabulates(e, missing) })
		if i < 0 {
			return m.fail(s, "it lacks a condition on indices that the law has")
		}
		factors, s.whole.multiplies = without(factors, i), true
	}
	for _, c := range rest {
		if c.nonZero || !always(c.Affine, m.domain.Loops) {
			factors = append(slices.Clip(factors), indicator(t, c.holds()))
		}
	}
	for id := range (pattern.over | m.law.Free).All {
		loop, _ := s.loops[id].AsVar()
		end, length := m.law.Indices[id].End, m.domain.Loops[loop].Hi
		covers := pattern.over.Has(id) && ir.LoopsOf(end) != 0 && len(s.unknown(end)) == 0 && always(length.Sub(s.index(end)), m.domain.Loops)
		if !covers && !s.solve(end, length) {
			return m.fail(s, "a loop of %v does not suit %s < %s", length, m.law.Indices[id].Name, m.law.FormatIndex(end))
		}
	}
	s.progress++
	return then(s, factors)
}

func (m *matcher) typeOf(n network) ir.DType {
	if parts := n.parts(); len(parts) > 0 {
		return parts[0].Type
	}
	return m.Stage.Outputs[0].Tensor.Type
}

// mostTabulated bounds the points at which a mask is compared with conditions: those of one of 4,096 squared.
const mostTabulated = 1 << 24

// tabulates reports whether a factor is made of constants, and is 1 just where some conditions hold, and 0 elsewhere.
func (m *matcher) tabulates(factor *ir.Expr, conditions []*ir.Expr) bool {
	wanted := truth(true)
	for _, c := range conditions {
		wanted = ir.Apply(ir.OpAnd, wanted, c)
	}
	factor = m.normal(factor)
	loops, whole := factor.Loops(), &form.Fold{Stage: m.domain}
	if loops != wanted.Loops() || !whole.IsStatic() || whole.Points(loops) > mostTabulated ||
		rules.Contains(factor, func(e *ir.Expr) bool { return e.Tensor != nil && e.Tensor.Data == nil }) {
		return false
	}
	m.steps += mostSteps / mostFactors
	b := form.NewBuilder(whole, "mask")
	agrees := ir.Apply(ir.OpEq, factor, indicator(factor.Type, wanted))
	all := b.Fold("", nil, form.List(loops), ir.Apply(ir.OpAnd, ir.Acc(ir.I1, 0), agrees), truth(true))
	results, err := interp.Run(context.Background(), &ir.Graph{Stages: b.Stages(), Results: []ir.Port{{Tensor: all.Tensor}}}, nil)
	return err == nil && results[0].Bits(0) != 0
}
