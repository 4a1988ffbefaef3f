package scan

import (
	"iter"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

const (
	// far stands for the end of a range that has none.
	far = math.MaxInt32
	// mostPieces allows a window, and what is on either side of it.
	mostPieces = 3
	// mostThresholds bounds the ranges in which a term is evaluated, before equal neighbours are joined.
	mostThresholds = 8
)

// A split is a fold as pieces along one of its reductions.
type split struct {
	*form.Builder
	fold      *form.Fold
	along     int        // the loop over j
	others    ir.LoopSet // the other reductions
	position  ir.Affine  // p, in the parallel loops
	pieces    []piece    // but for those whose term is the identity
	through   map[*ir.Stage]bool
	citations rules.Citations

	sums   map[ir.Key]*ir.Expr // by their reads; nil if none is to be revealed
	opened int                 // the count of their reductions
}

// A piece is the term where lo <= j - p < hi and from <= j < to. It exists throughout [from, to).
type piece struct {
	term     *ir.Expr
	lo, hi   int
	from, to int
}

// splits yields the readings of a fold along a reduction: as that loop itself,
// the same with the sums in its term revealed, and as a window that slides.
func splits(f *form.Fold, j int, w Way) iter.Seq[*split] {
	start := func() *split {
		b := form.NewBuilder(f, string(w))
		return &split{Builder: b, fold: f, along: j, others: f.Stage.Reductions() &^ (1 << j), through: map[*ir.Stage]bool{}, citations: f.Grounds()}
	}
	return func(yield func(*split) bool) {
		s := start()
		mayMix := func(read *ir.Expr) bool {
			return read.Loops().Has(j) && f.Points(read.Loops()&f.Parallel()) >= leastOverlap
		}
		wide := s.reveal(f.Term, mayMix)
		if s.cut(f.Term, wide) && !yield(s) {
			return
		}
		if s = start(); w == Chunks && f.Op == ir.OpAdd {
			s.sums = map[ir.Key]*ir.Expr{}
			if s.cut(f.Term, s.reveal(f.Term, mayMix)) && s.opened > 0 && !yield(s) {
				return
			}
		}
		for _, index := range form.Indices(wide) {
			if sign, rest, ok := s.moving(index); ok {
				if s = start(); s.cut(s.slid(sign, rest, f.Term, wide)) {
					yield(s)
				}
				return
			}
		}
	}
}

// moving returns an index as sign · j + rest, if it is that for a rest in the parallel loops.
func (s *split) moving(index ir.Affine) (sign int, rest ir.Affine, ok bool) {
	sign, _ = index.Stride(s.along)
	rest = index.Sub(ir.Var(s.along).Times(sign))
	return sign, rest, sign*sign == 1 && !rest.IsFixed() && ir.LoopsOf(rest)&^s.fold.Parallel() == 0
}

// slid makes the values of an index the positions j, and returns two terms in those.
func (s *split) slid(sign int, rest ir.Affine, term, wide *ir.Expr) (_, _ *ir.Expr) {
	old := s.along
	least, most, _ := rest.Add(ir.Var(old).Times(sign)).Range(s.Bounds)
	s.along = s.Loop(most - least + 1)
	offset := ir.Var(s.along).Plus(least).Sub(rest).Times(sign)
	within := []ir.Affine{offset, ir.Fixed(s.Extent(old) - 1).Sub(offset)}
	restate := func(e *ir.Expr) *ir.Expr { return ir.Guard(within, form.Values{old: offset}.In(e), s.fold.Identity) }
	return restate(term), restate(wide)
}

// isMixed reports whether something varies with both j and p.
func (s *split) isMixed(e *ir.Expr) bool {
	return e.Loops().Has(s.along) && e.Loops()&ir.LoopsOf(s.position) != 0
}

// cut finds the pieces of a term, given the same with all its maps revealed, and reports whether it has any.
func (s *split) cut(term, wide *ir.Expr) bool {
	thresholds, ok := s.thresholds(wide)
	if !ok {
		return false
	}
	clear(s.through)
	term = s.reveal(term, s.isMixed)
	if _, ok = s.thresholds(term); !ok {
		return false
	}
	var pieces []piece
	for i, lo := range thresholds[:len(thresholds)-1] {
		p := piece{s.decide(term, lo), lo, thresholds[i+1], 0, s.Extent(s.along)}
		if last := len(pieces) - 1; last >= 0 && pieces[last].term.Key() == p.term.Key() {
			pieces[last].hi = p.hi
		} else {
			pieces = append(pieces, p)
		}
	}
	for _, p := range pieces {
		if p = s.trimmed(p); p.from < p.to && !s.isIdentity(p.term) {
			s.pieces = append(s.pieces, p)
		}
	}
	whole := func(p piece) bool { return p.lo == -far && p.hi == far }
	return len(s.pieces) > 0 && len(s.pieces) <= mostPieces && !slices.ContainsFunc(s.pieces, whole)
}

// thresholds finds p, and returns in order the values of j - p at which a condition
// of a term changes, between two that are far. All must compare j with the same p.
func (s *split) thresholds(term *ir.Expr) (all []int, ok bool) {
	all, ok = []int{-far, far}, true
	ir.Walk(func(e *ir.Expr) {
		for _, c := range e.Index {
			if e.Op != ir.OpGuard || !ir.LoopsOf(c).Has(s.along) || ir.LoopsOf(c)&s.fold.Parallel() == 0 {
				continue
			}
			sign, rest, moves := s.moving(c)
			p := rest.Plus(-rest.Const).Times(-sign)
			if s.position.IsFixed() {
				s.position = p
			}
			ok = ok && moves && p.Equal(s.position) && max(rest.Const, -rest.Const) < far/2
			all = append(all, -sign*rest.Const+(1-sign)/2)
		}
	}, term)
	all = slices.Compact(slices.Sorted(slices.Values(all)))
	return all, ok && len(all) > 2 && len(all) <= mostThresholds
}

// decide returns what a term is where j - p has a value.
func (s *split) decide(term *ir.Expr, distance int) *ir.Expr {
	return term.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpGuard {
			return s.settle(e)
		}
		var open []ir.Affine
		for _, c := range e.Index {
			if sign, rest, moves := s.moving(c); !moves {
				open = append(open, c)
			} else if sign*distance+rest.Const < 0 {
				return e.Args[1]
			}
		}
		return ir.Guard(open, e.Args[0], e.Args[1])
	})
}

// settle drops an operation that its constant operands decide. A float times zero stays, since it may be NaN.
func (s *split) settle(e *ir.Expr) *ir.Expr {
	constants := slices.DeleteFunc(slices.Clone(e.Args), func(arg *ir.Expr) bool { return arg.Op != ir.OpConst })
	switch {
	case e.Op < ir.OpAdd || len(constants) == 0:
		return e
	case e.Op == ir.OpSelect && e.Args[0].Op == ir.OpConst:
		return e.Args[2-e.Args[0].Bits]
	case e.Type.IsFloat() && len(constants) < len(e.Args):
		zero := rules.IsConstant(constants[0], 0)
		if (e.Op != ir.OpMul || zero) && (e.Op != ir.OpAdd || s.fold.Exact) {
			return e
		}
	}
	number := -1
	shallow := each(e.Args, func(arg *ir.Expr) *ir.Expr {
		if number++; arg.Op == ir.OpConst {
			return arg
		}
		return ir.Param(arg.Type, number)
	})
	return rules.Bind(s.fold.Book.Simplify(e.WithArgs(shallow...)), e.Args...)
}

// isIdentity reports whether a term adds nothing. Where the fold rounds, so does a zero of the other sign.
func (s *split) isIdentity(e *ir.Expr) bool {
	identity := s.fold.Identity
	return e.Key() == identity.Key() || !s.fold.Exact && rules.IsConstant(e, 0) && rules.IsConstant(identity, 0)
}

// trimmed narrows a piece to the j that some result takes and that are not padding, and drops the bounds that then say nothing.
func (s *split) trimmed(p piece) piece {
	var open []ir.Affine
	for ; p.term.Op == ir.OpGuard && s.isIdentity(p.term.Args[1]); p.term = p.term.Args[0] {
		for _, c := range p.term.Index {
			switch offset := ir.Fixed(c.Const); {
			case c.Equal(offset.Add(ir.Var(s.along))):
				p.from = max(p.from, -c.Const)
			case c.Equal(offset.Sub(ir.Var(s.along))):
				p.to = min(p.to, c.Const+1)
			default:
				open = append(open, c)
			}
		}
	}
	if !s.isIdentity(p.term) {
		p.term = ir.Guard(open, p.term, s.fold.Identity)
	}
	least, most, _ := s.position.Range(s.Bounds)
	p.from, p.to = max(p.from, least+p.lo), min(p.to, most+p.hi)
	if most+p.lo <= p.from {
		p.lo = -far
	}
	if least+p.hi >= p.to {
		p.hi = far
	}
	return p
}

// A prefix is a piece that is open at one end, with its terms numbered from that end.
type prefix struct {
	length int
	at     func(number ir.Affine) ir.Affine // the j of a term
	last   ir.Affine                        // the number of the last term that a result takes, had it that many
}

func (s *split) prefixOf(p piece) prefix {
	if p.lo == -far {
		return prefix{p.to - p.from, func(n ir.Affine) ir.Affine { return n.Plus(p.from) }, s.position.Plus(p.hi - 1 - p.from)}
	}
	return prefix{p.to - p.from, ir.Fixed(p.to - 1).Sub, ir.Fixed(p.to - 1 - p.lo).Sub(s.position)}
}

func (p piece) isWindow() bool { return p.lo != -far && p.hi != far }

// rowOf returns the parallel loop with which the last term moves one at a time, and
// that loop's value at the row of a number, the rows being in the order of their last terms.
func (s *split) rowOf(p prefix) (loop int, at func(number ir.Affine) ir.Affine, ok bool) {
	t := p.last.Terms[0]
	if len(p.last.Terms) > 1 || t.Kind != ir.TermVar || t.Coef*t.Coef != 1 {
		return 0, nil, false
	}
	if t.Coef < 0 {
		return t.ID, ir.Fixed(s.Extent(t.ID) - 1).Sub, true
	}
	return t.ID, ir.Fixed(0).Add, true
}
