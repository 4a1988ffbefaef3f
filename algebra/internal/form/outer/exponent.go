package outer

// Let f(x + y) = f(x)·f(y), and let f increase. With p and q the greatest a and b along the sum,
//
//	Σk f(a[i,k] + b[k,j] - m[i,j]) = f(p[i] + q[j] - m[i,j]) · Σk f(a[i,k] - p[i])·f(b[k,j] - q[j])
//
// No factor under the sum is above 1, so each term loses at most one underflow,
// and the guard asks that the sum be far above that. It fails where the extremes of a and b never meet.

import (
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// A pivoted is a sum whose exponentials are measured from pivots. It is the product of its scales and its rest.
type pivoted struct {
	*sum
	*form.Builder
	used rules.Citations

	pivots    map[ir.Key]*ir.Expr // of the operands of the exponents
	reach     *ir.Expr            // the magnitudes of the pivots, as they count in the exponents
	scales    []*ir.Expr          // each exponential, at the pivots
	rest      *ir.Expr
	roundings float64 // that a term meets besides those of the source
}

// byExponents returns the form of a sum of products of exponentials, or nil.
func (s *sum) byExponents() (*properties.BoundedEquiv, rules.Citations) {
	p := s.pivot("apart")
	if p == nil {
		return nil, nil
	}
	tiny, holds := ir.Number(s.Type(), form.SmallestNormal(s.Type())), atMost(p.reach, largestArgument(s.Type()))
	if len(p.scales) > 1 { // one may be large where another has underflowed
		for i := range p.scales {
			holds = joined(ir.OpAnd, holds, atMost(tiny, p.scales[i]), atMost(tiny, joined(ir.OpMul, p.scales[:i+1]...)))
		}
	}
	value := form.Unless(holds, joined(ir.OpMul, joined(ir.OpMul, p.scales...), p.rest))
	return s.finish(p.Builder, value, p.roundings*s.roundoff()), p.used
}

// pivot writes the stages of such a sum up to its rest. It returns nil if no exponential separates.
func (s *sum) pivot(name string) *pivoted {
	t := s.Type()
	if !t.IsFloat() {
		return nil
	}
	p := &pivoted{sum: s, Builder: form.NewBuilder(s.Fold, name), pivots: map[ir.Key]*ir.Expr{}}
	var bounded, others, late []*ir.Expr
	for _, factor := range s.factors(s.term) {
		if parts := p.split(factor); parts != nil {
			bounded = append(bounded, parts...)
		} else if s.varies(factor) {
			others = append(others, factor)
		} else {
			late = append(late, factor)
		}
	}
	if bounded == nil || len(others) > 1 || len(late) > 1 { // their products could underflow unseen
		return nil
	}
	over, floor := s.Stage.Reductions(), ir.Number(t, s.Points(s.Stage.Reductions())*float64(len(bounded)+1)*form.SmallestNormal(t))
	if others != nil {
		floor = ir.Apply(ir.OpMul, floor, p.fold(ir.OpMax, abs(others[0]), ir.Number(t, 1)))
	}
	factors := p.tables(slices.Concat(bounded, others))
	product := joined(ir.OpMul, factors...)
	total := p.Builder.Fold(p.fresh(), form.List(product.Loops()&^over), form.List(over), ir.Apply(ir.OpAdd, ir.Acc(t, 0), product), s.Identity)
	p.rest = joined(ir.OpMul, append(late, total)...)
	holds := atMost(floor, abs(total))
	if late != nil {
		holds = joined(ir.OpAnd, holds, atMost(ir.Number(t, form.SmallestNormal(t)), abs(p.rest)))
	}
	p.rest = form.Unless(holds, p.rest)
	return p
}

// factors returns those of a product that couples indices. What varies with the same loops stays together.
func (s *sum) factors(e *ir.Expr) []*ir.Expr {
	var factors []*ir.Expr
	for queue := []*ir.Expr{e}; len(queue) > 0; queue = queue[1:] {
		switch e := queue[0]; {
		case len(factors)+len(queue) > mostProducts || !s.varies(e) || !rules.Contains(e, couples):
			factors = append(factors, e)
		case e.Op == ir.OpMul:
			queue = append(queue, e.Args...)
		case e.Op == ir.OpDiv && !s.varies(e.Args[1]):
			queue, factors = append(queue, e.Args[0]), append(factors, form.Reciprocal(e.Args[1]))
		default:
			factors = append(factors, e)
		}
	}
	return factors
}

// linear writes an exponent as a polynomial in its parts that couple no indices.
func linear(e *ir.Expr) ring.Poly {
	return ring.Expand(e, func(e *ir.Expr) bool { return e.Op != ir.OpConvert && rules.Contains(e, couples) })
}

// split returns the factors of an exponential about its pivots, or nil if e is none that separates.
func (p *pivoted) split(e *ir.Expr) (factors []*ir.Expr) {
	if len(e.Args) != 1 || !p.varies(e) || !rules.Contains(e, couples) || !p.Book.Is(e.Op, e.Type, properties.Increasing) {
		return nil
	}
	laws := p.Book.Homomorphisms(e, 0, ir.OpMul)
	law := slices.IndexFunc(laws, func(h rules.Homomorphism) bool { return h.Inner == ir.OpAdd && len(h.Law.When) == 0 })
	parts := slices.DeleteFunc(linear(e.Args[0]), func(m ring.Monomial) bool {
		return !slices.ContainsFunc(m.Product, func(x ring.Power) bool { return p.varies(x.Base) })
	})
	tangled := func(m ring.Monomial) bool {
		return len(m.Product) > 1 || m.Product[0].Exp != 1 || m.Product[0].Base.Loops() == e.Loops() || p.pivots[m.Product[0].Base.Key()] != nil
	}
	if law < 0 || len(parts) == 0 || slices.ContainsFunc(parts, tangled) {
		return nil
	}
	known := map[ir.Key]*ir.Expr{}
	for _, m := range parts {
		x, by, from := m.Product[0].Base, ir.OpMax, math.Inf(-1)
		if m.Coef.Sign() < 0 {
			by, from = ir.OpMin, math.Inf(1)
		}
		pivot, times := p.fold(by, x, ir.Number(e.Type, from)), ring.Monomial{Coef: m.Coef}
		p.pivots[x.Key()], known[x.Key()] = pivot, pivot
		p.reach = joined(ir.OpAdd, p.reach, abs(times.Scale(pivot, e.Type)))
		factors = append(factors, e.WithArgs(times.Scale(ir.Apply(ir.OpSub, x, pivot), e.Type)))
	}
	scale := rules.Replace(e, known, nil)
	if p.varies(scale) { // an operand has cancelled, and so has no pivot
		return nil
	}
	p.scales = append(p.scales, scale)
	// An exponent that counts is within the range of the type. It is rounded three times here, and in the scale as in the source.
	p.roundings += exponentRange(e.Type)*(3+operations(scale.Args[0])) + float64(len(parts)+1)*(accuracy.Roundings(e.WithArgs(ir.Param(e.Type, 0)))+2)
	p.used.Law(laws[law].Law)
	p.used.Facts(p.Book, e.Op, e.Type, properties.Increasing)
	return factors
}

// exponentRange returns the natural logarithm of how far below 1 the normal numbers reach.
func exponentRange(t ir.DType) float64 { return -math.Log(form.SmallestNormal(t)) }

func operations(e *ir.Expr) (count float64) {
	ir.Walk(func(e *ir.Expr) { count += float64(min(len(e.Args), 1)) }, e)
	return count
}

// fold adds a stage that folds a value along the sum.
func (p *pivoted) fold(by ir.Op, x, start *ir.Expr) *ir.Expr {
	over := x.Loops() & p.Stage.Reductions()
	return p.Builder.Fold(p.fresh(), form.List(x.Loops()&^over), form.List(over), ir.Apply(by, ir.Acc(x.Type, 0), x), start)
}

// tables multiplies each factor into an earlier one that has all of its loops, or the other way round, and stores the products.
func (p *pivoted) tables(factors []*ir.Expr) (tables []*ir.Expr) {
	for _, factor := range factors {
		nests := func(e *ir.Expr) bool { return e.Loops()&^factor.Loops() == 0 || factor.Loops()&^e.Loops() == 0 }
		if i := slices.IndexFunc(tables, nests); i >= 0 {
			tables[i] = ir.Apply(ir.OpMul, tables[i], factor)
		} else {
			tables = append(tables, factor)
		}
	}
	for i, e := range tables {
		if len(tables) > 1 && e.Op != ir.OpRead {
			tables[i] = p.Map(p.fresh(), form.List(e.Loops()), e)
		}
	}
	return tables
}

func (p *pivoted) fresh() string { return fmt.Sprint(len(p.Stages())) }
