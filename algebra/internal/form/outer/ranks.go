package outer

// Let the term t be a sum of products g. Their sums are accurate against M = Σ|g|, which
// may be far above the result's own terms, Σ|t|. But t² separates as well, and with a
// bound T on every |t|,
//
//	Σ|t| ≥ Σt² / T
//
// So the guard passes where M ≤ growth · Σt² / T, and the bound is growth times that of the sums.

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/separate"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

const (
	// mostProducts bounds the products of a term, since the guard sums each pair of them.
	mostProducts = 9
	// mostGrowth leaves room for the fourth powers of weighted normal data, which need about 25.
	mostGrowth = 64
	// spareRoundings is how many roundings beyond the source's a lenient guard may cost: half the default budget.
	spareRoundings = 1 << 13
	// roundingAgain is the charge for a law that computes with what it has rounded, as in a summary.
	roundingAgain = 8
)

// sides is two sets of loops of which no read uses both.
type sides [2]ir.LoopSet

// sides returns the widest such pairs that have an index of the result on one side.
func (s *sum) sides() (all []sides) {
	apart := func(loops ir.LoopSet) ir.LoopSet {
		far := s.term.Loops()
		ir.Walk(func(e *ir.Expr) {
			if used := ir.LoopsOf(e.Index...); used&loops != 0 {
				far &^= used
			}
		}, s.term)
		return far
	}
	for id := range (s.Parallel() & s.term.Loops()).All {
		if far := apart(1 << id); far != 0 && !slices.Contains(all, sides{far, apart(far)}) && !slices.Contains(all, sides{apart(far), far}) {
			all = append(all, sides{far, apart(far)})
		}
	}
	return all
}

func (p sides) variation(e *ir.Expr) separate.Variation { return p.of(ir.LoopsOf(e.Index...)) }

// of returns the sides that some loops are on.
func (p sides) of(loops ir.LoopSet) (v separate.Variation) {
	for i, kind := range []separate.Variation{separate.Data, separate.Late} {
		if loops&p[i] != 0 {
			v |= kind
		}
	}
	return v
}

// A ranked is a sum on its way to the sums of its products.
type ranked struct {
	*sum
	*form.Builder
	used   rules.Citations
	wanted []*ir.Expr // the steps of folds along the sum, from acc 0. Placeholder i stands for the result of step i
	depth  float64    // the most roundings in one of them
	holds  *ir.Expr   // what the guard tests besides the growth
}

// byRanks returns the form of a sum whose term is a few products across two sides, or nil.
func (s *sum) byRanks(across sides) (*properties.BoundedEquiv, rules.Citations) {
	r := &ranked{sum: s, Builder: form.NewBuilder(s.Fold, "apart")}
	poly, separator := r.separate(s.term, across)
	if poly != nil && s.Type().IsFloat() && !separator.UsedLaws {
		poly, separator = r.separate(r.centred(across), across)
	}
	if poly == nil || len(poly) == 1 && !separator.UsedLaws {
		return nil, nil
	}
	poly, roundings := r.tabulate(poly)
	if poly == nil {
		return nil, nil
	}
	if !s.Type().IsFloat() {
		return s.finish(r.Builder, r.resolve(r.total(poly)), 0), r.used
	}
	if separator.RoundsAgain {
		roundings *= roundingAgain
	}
	growth, terms := ir.Param(s.Type(), mostPlaceholders), s.Points(s.Stage.Reductions())
	value := r.resolve(r.guarded(poly, growth))
	roundings += r.depth
	limit := min(mostGrowth, (terms+spareRoundings)/roundings)
	value = rules.Replace(value, map[ir.Key]*ir.Expr{growth.Key(): ir.Number(s.Type(), limit)}, nil)
	return s.finish(r.Builder, value, max(limit*roundings*s.roundoff()-terms*s.Type().Roundoff(), 0)), r.used
}

// mostPlaceholders is beyond the number of any fold that is wanted.
const mostPlaceholders = 1 << 16

// separate returns a term as a few products, or nil if it is none or if floats would lose what no guard sees.
func (r *ranked) separate(term *ir.Expr, across sides) (ring.Poly, *separate.Separator) {
	separator := separate.New(r.Book, r.Book.Ranges(nil).Fork(&r.used), r.Type(), across.variation)
	separator.Freeze()
	poly, err := separator.Separate(term)
	if err != nil || separator.Unbounded != "" || len(poly) > mostProducts {
		return nil, separator
	}
	return poly, separator
}

// centred returns the term with both operands of each difference measured from the mean of the
// one that varies along the sum. A large offset that they share then cancels first, as in the source.
func (r *ranked) centred(across sides) *ir.Expr {
	over := r.Stage.Reductions()
	return r.term.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpAdd && e.Op != ir.OpSub || !e.Type.IsFloat() || r.varies(e.Args[0]) == r.varies(e.Args[1]) {
			return e
		}
		side, args := slices.IndexFunc(e.Args, r.varies), slices.Clone(e.Args)
		x, own, other := args[side], across.of(args[side].Loops()), across.of(args[1-side].Loops())
		if own&other != 0 || own == 0 || other == 0 || across.of(x.Loops()&^over) != 0 {
			return e
		}
		share := form.Times(x, 1/r.Points(x.Loops()&over))
		mean := r.Builder.Fold(r.fresh(), form.List(x.Loops()&^over), form.List(x.Loops()&over), ir.Apply(ir.OpAdd, ir.Acc(x.Type, 0), share), ir.Const(x.Type, 0))
		args[side], args[1-side] = ir.Apply(ir.OpSub, x, mean), ir.Apply(e.Op, args[1-side], mean)
		return e.WithArgs(args...)
	})
}

// tabulate stores the costly atoms of a polynomial, and returns it in their reads and with no
// negative power, and the roundings in one of its terms. It returns nil if those have no bound.
func (r *ranked) tabulate(poly ring.Poly) (next ring.Poly, roundings float64) {
	t, written, stored := r.Type(), map[ir.Key]bool{}, map[ir.Key]*ir.Expr{}
	ir.Walk(func(e *ir.Expr) { written[e.Key()] = true }, r.term)
	bounded := true
	accurate := func(e *ir.Expr) *ir.Expr {
		next := r.accurate(e, written)
		bounded = bounded && next != nil
		return cmp.Or(next, e)
	}
	for _, m := range poly {
		product, own := ring.Constant(m.Coef), float64(len(poly)+2)
		for _, power := range m.Product {
			atom, exp := power.Base.Rewrite(accurate), power.Exp
			if !bounded {
				return nil, 0
			}
			if atom = ir.Cast(ir.OpConvert, t, atom); exp < 0 {
				atom, exp = form.Reciprocal(atom), -exp
			}
			if stored[atom.Key()] == nil {
				if stored[atom.Key()] = atom; len(atom.Args) > 0 {
					stored[atom.Key()] = r.Map(r.fresh(), form.List(atom.Loops()), atom)
				}
			}
			product = product.Mul(ring.Product{{Base: stored[atom.Key()], Exp: exp}}.Poly())
			own += float64(exp) * (accuracy.Roundings(atom) + 1)
		}
		next, roundings = next.Add(product), max(roundings, own)
	}
	return next, roundings
}

// accurate returns a part of an atom so that its error is small against itself, or nil. A function
// of what the source never rounds, as s·a in cos(s·(a - b)), is computed in a wider type.
func (r *ranked) accurate(atom *ir.Expr, written map[ir.Key]bool) *ir.Expr {
	if written[atom.Key()] || !atom.Type.IsFloat() || !atom.Op.IsComposite() {
		return atom
	}
	rounds := false
	for _, arg := range atom.Args {
		if arg.Type.IsFloat() {
			r.holds = joined(ir.OpAnd, r.holds, atMost(r.greatest(ir.Cast(ir.OpConvert, r.Type(), arg)), ir.Cast(ir.OpConvert, r.Type(), largestArgument(arg.Type))))
		}
		rounds = rounds || !written[arg.Key()] && (arg.Op != ir.OpNeg || !written[arg.Args[0].Key()]) && arg.Op != ir.OpConst
	}
	var widen func(*ir.Expr) *ir.Expr
	widen = func(e *ir.Expr) *ir.Expr {
		if e != atom && (written[e.Key()] || !ring.IsArithmetic(e) || e.Op.IsCast()) {
			return ir.Cast(ir.OpConvert, ir.F64, e)
		}
		args := make([]*ir.Expr, len(e.Args))
		for i, arg := range e.Args {
			if args[i] = arg; arg.Type.IsFloat() {
				args[i] = widen(arg)
			}
		}
		return ir.Apply(e.Op, args...)
	}
	wide := atom
	if rounds && atom.Type == ir.F64 {
		return nil
	} else if rounds {
		wide = widen(atom)
	}
	if short := elementary.ExpandSmall(atom.Op, wide.Args[0]); short != nil && atom.Type == ir.F32 {
		return short // the guard keeps its argument small
	}
	return ir.Cast(ir.OpConvert, atom.Type, wide)
}

// guarded returns the sum of a polynomial in floats, or NaN where it grows by more than a limit or may have underflowed.
func (r *ranked) guarded(poly ring.Poly, growth *ir.Expr) *ir.Expr {
	t, one := r.Type(), ir.Number(r.Type(), 1)
	var magnitudes ring.Poly
	var bound *ir.Expr
	var scale *ir.Expr // by which an underflow can be multiplied, at most
	for _, m := range poly {
		size := ring.Monomial{Coef: new(big.Rat).Abs(m.Coef), Product: mapped(m.Product, abs)}
		bound = joined(ir.OpAdd, bound, ring.Monomial{Coef: size.Coef, Product: mapped(m.Product, r.greatest)}.Scale(nil, t))
		coef, _ := size.Coef.Float64()
		own := ir.Number(t, max(coef, 1))
		for _, power := range m.Product {
			for range power.Exp {
				own = ir.Apply(ir.OpMul, own, ir.Apply(ir.OpMax, one, r.greatest(power.Base)))
			}
		}
		magnitudes, scale = append(magnitudes, size), joined(ir.OpAdd, scale, own)
	}
	squares := r.total(poly.Mul(poly))
	spread := r.total(magnitudes)
	floor := form.Times(ir.Apply(ir.OpMul, scale, scale), r.Points(r.Stage.Reductions())*form.SmallestNormal(t))
	holds := joined(ir.OpAnd, r.holds, atMost(floor, squares), ir.Apply(ir.OpLt, squares, ir.Number(t, math.Inf(1))),
		atMost(ir.Apply(ir.OpMul, ir.Apply(ir.OpDiv, spread, growth), bound), squares))
	return form.Unless(holds, r.total(poly))
}

// mapped returns a product with a function of each atom in its place.
func mapped(p ring.Product, of func(*ir.Expr) *ir.Expr) (next ring.Product) {
	for _, power := range p {
		next = append(next, ring.Power{Base: of(power.Base), Exp: power.Exp})
	}
	return next
}
