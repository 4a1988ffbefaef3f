package bylaw

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/indexed"
)

// This file matches terms. The search backtracks: each function hands every way in which
// its part matches to a continuation, until that accepts one.

// A matcher looks for the left side of a law in a source.
type matcher struct {
	*source
	law  *indexed.Law
	miss Miss // the nearest so far
}

// A state is a match so far. Its slices are copied before they are changed.
type state struct {
	progress int
	depth    int         // of the law's folds around the part at hand
	loops    []ir.Affine // the source's loop for each of the law's indices
	taken    ir.LoopSet  // all those
	sizes    []*ir.Affine
	values   [][]*ir.Expr // for each variable, the factors of an element. Its dimensions are the loops from firstDim
	types    [2]ir.DType  // of the law's integers and of its floats, once they are known
	partial  []*ir.Expr   // what the source computes by the law's functions that are not defined everywhere

	// These are about the outermost fold.
	whole    network    // as the source has it
	scales   []*ir.Expr // factors of the source that are left over
	divisors []*ir.Expr // constant factors of the law that the source lacks
}

type next func(state) bool

func with[T any](all []T, i int, v T) []T {
	all = slices.Clone(all)
	all[i] = v
	return all
}

func without[T any](all []T, i int) []T { return slices.Concat(all[:i], all[i+1:]) }

// fail notes why a match goes no further, if none has come so far. Expressions are named in the words of their own side.
func (m *matcher) fail(s state, format string, args ...any) bool {
	if s.progress > m.miss.Progress {
		m.miss = Miss{Progress: s.progress, Reason: func() string { return fmt.Sprintf(format, args...) }}
	}
	return false
}

// A quote is a part of the law, to be printed.
type quote struct {
	law *indexed.Law
	e   *ir.Expr
}

func (q quote) String() string { return q.law.Format(q.e) }

func (m *matcher) differs(s state, p, e *ir.Expr) bool {
	return m.fail(s, "it has %v where the law has %v", e, quote{m.law, p})
}

// root matches the whole left side against the stage.
func (m *matcher) root(done next) bool {
	law := m.law
	s := state{loops: make([]ir.Affine, len(law.Indices)), sizes: make([]*ir.Affine, len(law.Sizes)), values: make([][]*ir.Expr, len(law.Vars))}
	outermost, constants := m.outermost()
	if (outermost != nil) != (m.Combiner != nil) || outermost != nil && outermost.Op != m.Op || len(m.Stage.Loops) > mostSourceLoops {
		return false
	}
	complete := func(s state) bool {
		if i := slices.Index(s.sizes, nil); i >= 0 {
			return m.fail(s, "the left side does not settle the size %s", law.Sizes[i])
		}
		return done(s)
	}
	return m.assign(s, law.Free, m.Parallel(), func(s state) bool {
		if outermost == nil {
			return m.term(s, law.Left, m.Stage.Outputs[0].Value, complete)
		}
		s.progress, s.divisors = s.progress+1, constants
		return m.typed(s, outermost.Term, m.Term, func(s state) bool {
			return m.fold(s, outermost, inner{m.Stage.Reductions(), m.Term, m.Op}, complete)
		})
	})
}

// outermost returns the fold that the left side is, or is a constant multiple of, or nil.
func (m *matcher) outermost() (_ *indexed.Fold, constants []*ir.Expr) {
	f := m.law.Folds[m.law.Left.Tensor]
	if f != nil || m.law.Exact {
		return f, nil
	}
	factors := reader(asItIs).factors(m.law.Left)
	if i := slices.IndexFunc(factors, func(p *ir.Expr) bool { return !m.isConstant(p) }); i >= 0 {
		f, constants = m.law.Folds[factors[i].Tensor], without(factors, i)
	}
	if f == nil || f.Op != ir.OpAdd || slices.ContainsFunc(constants, func(p *ir.Expr) bool { return !m.isConstant(p) }) {
		return nil, nil
	}
	return f, constants
}

// isConstant reports whether a part of the law is made of numbers and sizes.
func (m *matcher) isConstant(p *ir.Expr) bool {
	return p.Loops() == 0 && !rules.Contains(p, func(p *ir.Expr) bool { return p.Op == ir.OpRead })
}

// typed requires e to have the type that the law's kind has throughout.
func (m *matcher) typed(s state, p, e *ir.Expr, then next) bool {
	kind := kindOf(p.Type)
	switch {
	case p.Type == ir.I1 && e.Type == ir.I1:
		return then(s)
	case p.Type == ir.I1 || kindOf(e.Type) != kind || e.Type == ir.I1 || !slices.Contains(m.law.Types, e.Type) || cmp.Or(s.types[kind], e.Type) != e.Type:
		return m.fail(s, "it computes %v in %s, which is not the law's type", quote{m.law, p}, e.Type)
	}
	s.types[kind] = e.Type
	return then(s)
}

func kindOf(t ir.DType) int {
	if t.IsFloat() {
		return 1
	}
	return 0
}

// term matches a part of the law, p, against one of the source, e.
func (m *matcher) term(s state, p, e *ir.Expr, then next) bool {
	return m.spend() && m.typed(s, p, e, func(s state) bool {
		regroups := !m.law.Exact || !p.Type.IsFloat()
		switch f := m.law.Folds[p.Tensor]; {
		case f != nil:
			return m.nested(s, f, p, e, then)
		case p.Op == ir.OpRead:
			return m.variable(s, p, []*ir.Expr{e}, then)
		case m.isConstant(p) || p.Op == ir.OpIndex || p.Op == ir.OpGuard || p.Op == ir.OpConvert && p.Args[0].Op == ir.OpIndex:
			return m.known(s, p, m.see(e)) && then(s) || m.differs(s, p, m.see(e))
		case p.Op == ir.OpNeg:
			return m.term(s, p.Args[0], negated(m.seeNegation(e)), then)
		case regroups && (p.Op == ir.OpMul || wholePower(p) > 0):
			return m.factors(s, reader(asItIs).factors(p), reader(m.see).factors(e), false, then)
		case regroups && (p.Op == ir.OpSub || p.Op == ir.OpFMA):
			return m.run(s, ir.OpAdd, p, e, then)
		case regroups && m.commutes(p) && m.Book.Is(p.Op, e.Type, properties.Associative):
			return m.run(s, p.Op, p, e, then)
		}
		return m.application(s, p, m.see(e), then)
	})
}

func (m *matcher) seeNegation(e *ir.Expr) *ir.Expr {
	if seen := m.see(e); seen.Op == ir.OpNeg {
		return seen
	}
	return e
}

// application matches the same function of matching operands.
func (m *matcher) application(s state, p, e *ir.Expr, then next) bool {
	if p.Op == ir.OpSelect && e.Op == ir.OpGuard {
		e = ir.Apply(ir.OpSelect, e.WithArgs(truth(true), truth(false)), e.Args[0], e.Args[1])
	}
	if p.Op != e.Op {
		return m.differs(s, p, e)
	}
	if s.progress++; e.Type.IsFloat() && (e.Op == ir.OpDiv || e.Op.Info().Domain != nil) {
		s.partial = append(slices.Clip(s.partial), e)
	}
	return m.terms(s, p.Args, e.Args, then) || m.commutes(e) && m.terms(s, p.Args, []*ir.Expr{e.Args[1], e.Args[0]}, then)
}

func (m *matcher) terms(s state, ps, es []*ir.Expr, then next) bool {
	if len(ps) == 0 {
		return then(s)
	}
	return m.term(s, ps[0], es[0], func(s state) bool { return m.terms(s, ps[1:], es[1:], then) })
}

// run matches the operands of an associative operator, in any order. They are first taken as the source groups them.
// A group that follows just one index is never opened, so that it is rounded as written.
func (m *matcher) run(s state, op ir.Op, p, e *ir.Expr, then next) bool {
	never, couples := func(*ir.Expr) bool { return false }, func(e *ir.Expr) bool { return (e.Loops() & s.taken).Len() > 1 }
	ps, es := reader(asItIs).operands(op, p, never), reader(m.see).operands(op, e, never)
	if len(es) == 1 {
		return m.differs(s, p, m.see(e))
	}
	all := func(s state, _ []*ir.Expr) bool { return then(s) }
	if s.progress++; m.pair(s, ps, es, all) {
		return true
	}
	ps, es = reader(asItIs).operands(op, p, func(*ir.Expr) bool { return true }), reader(m.see).operands(op, e, couples)
	return len(ps) > 2 && len(ps) == len(es) && m.pair(s, ps, es, all)
}

// pair matches each of some parts of the law against another of the source's, and hands on the rest of those.
func (m *matcher) pair(s state, ps, es []*ir.Expr, then func(state, []*ir.Expr) bool) bool {
	if len(ps) == 0 {
		return then(s, es)
	}
	for i, e := range es {
		tried := slices.ContainsFunc(es[:i], func(other *ir.Expr) bool { return other.Key() == e.Key() })
		if !tried && m.term(s, ps[0], e, func(s state) bool { return m.pair(s, ps[1:], without(es, i), then) }) {
			return true
		}
	}
	return len(es) == 0 && m.fail(s, "it lacks the factor %v", quote{m.law, ps[0]})
}

// factors matches two products. A variable takes any number of the source's factors, but one at least.
// If the product is the term of the outermost sum, a factor that follows none of the law's indices may leave it.
func (m *matcher) factors(s state, ps, es []*ir.Expr, outermost bool, then next) bool {
	var variables, others []*ir.Expr
	for _, p := range ps {
		switch {
		case p.Op == ir.OpRead && m.law.Folds[p.Tensor] == nil:
			variables = append(variables, p)
		case outermost && p.Type.IsFloat() && m.isConstant(p):
			s.divisors = append(slices.Clip(s.divisors), p)
		default:
			others = append(others, p)
		}
	}
	slices.SortStableFunc(variables, func(a, b *ir.Expr) int { return a.Loops().Len() - b.Loops().Len() })
	return m.pair(s, others, es, func(s state, rest []*ir.Expr) bool {
		return m.share(s, variables, make([][]*ir.Expr, len(variables)), rest, outermost, then)
	})
}

// share gives each factor to the group of a variable that has all its indices.
func (m *matcher) share(s state, variables []*ir.Expr, groups [][]*ir.Expr, es []*ir.Expr, outermost bool, then next) bool {
	if len(es) == 0 {
		return m.variables(s, variables, groups, then)
	}
	e := es[0]
	follows := m.normal(e).Loops() & s.taken
	if outermost && follows&s.whole.over == 0 && !mayFail(e) {
		left, scale := s, e
		if e.Loops()&s.taken != follows { // a map that broadcasts
			scale = m.normal(e)
		}
		if left.scales = append(slices.Clip(s.scales), scale); m.share(left, variables, groups, es[1:], outermost, then) {
			return true
		}
	}
	for i, p := range variables {
		if follows&^ir.LoopsOf(s.indices(p.Index)...) == 0 && m.spend() &&
			m.share(s, variables, with(groups, i, append(slices.Clip(groups[i]), e)), es[1:], outermost, then) {
			return true
		}
	}
	return m.fail(s, "its factor %v has no place in the law", m.see(e))
}

func (m *matcher) variables(s state, ps []*ir.Expr, groups [][]*ir.Expr, then next) bool {
	switch {
	case len(ps) == 0:
		return then(s)
	case len(groups[0]) == 0:
		return m.fail(s, "it lacks the factor %v", quote{m.law, ps[0]})
	}
	return m.variable(s, ps[0], groups[0], func(s state) bool { return m.variables(s, ps[1:], groups[1:], then) })
}

// known reports whether e is the value of a part of the law that has no variables.
func (m *matcher) known(s state, p, e *ir.Expr) bool {
	if !s.knows(p) {
		return false
	}
	p = p.Rewrite(func(p *ir.Expr) *ir.Expr {
		if p = p.WithIndex(s.indices(p.Index)); p.Op == ir.OpIndex && p.Index[0].IsFixed() {
			return ir.Const(ir.I64, uint64(p.Index[0].Const))
		}
		return p
	})
	if p = m.Book.Simplify(p); p.Op == ir.OpConst {
		return e.Op == ir.OpConst && p.Type.Float(p.Bits) == e.Type.Float(e.Bits) && (p.Type.IsFloat() || p.Type.Int(p.Bits) == e.Type.Int(e.Bits))
	}
	see := reader(m.see)
	if p.Type == ir.I1 {
		same := func(a, b condition) bool { return a.nonZero == b.nonZero && a.Equal(b.Affine) }
		wanted, have := see.conditions(p, true), see.conditions(see.unnegated(e))
		return len(wanted) > 0 && len(have) == len(wanted) &&
			!slices.ContainsFunc(wanted, func(a condition) bool {
				return !slices.ContainsFunc(have, func(b condition) bool { return same(a, b) })
			})
	}
	if p.Op == ir.OpConvert && e.Op == ir.OpConvert {
		p, e = p.Args[0], e.Args[0]
	}
	a, isIndex := see.index(p)
	b, isOther := see.index(e)
	return isIndex && isOther && a.Equal(b)
}
