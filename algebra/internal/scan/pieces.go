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
	limits    []ir.Affine // conditions on the sizes, beyond which a position would wrap or round

	sums   map[ir.Key]*ir.Expr // by their reads; nil if none is to be revealed
	opened int                 // the count of their reductions
}

// A piece is the term where lo <= j - p < hi and from <= j < to. It exists throughout [from, to).
type piece struct {
	term     *ir.Expr
	lo, hi   int
	from, to ir.Affine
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
		if s = start(); w != Rows && f.Op == ir.OpAdd {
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
	return sign, rest, sign*sign == 1 && ir.LoopsOf(rest) != 0 && ir.LoopsOf(rest)&^s.fold.Parallel() == 0
}

// slid makes the values of an index the positions j, and returns two terms in those.
func (s *split) slid(sign int, rest ir.Affine, term, wide *ir.Expr) (_, _ *ir.Expr) {
	old := s.along
	least, most := s.Range(rest.Add(ir.Var(old).Times(sign)))
	s.along = s.LoopTo(most.Sub(least).Plus(1))
	offset := ir.Var(s.along).Add(least).Sub(rest).Times(sign)
	within := []ir.Affine{offset, s.Size(old).Plus(-1).Sub(offset)}
	restate := func(e *ir.Expr) *ir.Expr { return ir.Guard(within, form.Values{old: offset}.In(e), s.fold.Identity) }
	return restate(term), restate(wide)
}

// isMixed reports whether something varies with both j and p.
func (s *split) isMixed(e *ir.Expr) bool {
	return e.Loops().Has(s.along) && e.Loops()&ir.LoopsOf(s.position) != 0
}

// cut finds the pieces of a term, given the same with all its maps revealed, and reports whether it has any.
func (s *split) cut(term, wide *ir.Expr) bool {
	if _, ok := s.thresholds(s.pruned(wide)); !ok {
		return false
	}
	clear(s.through)
	term = s.pruned(s.reveal(term, s.isMixed))
	thresholds, ok := s.thresholds(term)
	if !ok {
		return false
	}
	var pieces []piece
	for i, lo := range thresholds[:len(thresholds)-1] {
		p := piece{s.decide(term, lo), lo, thresholds[i+1], ir.Affine{}, s.Size(s.along)}
		if last := len(pieces) - 1; last >= 0 && pieces[last].term.Key() == p.term.Key() {
			pieces[last].hi = p.hi
		} else {
			pieces = append(pieces, p)
		}
	}
	for _, p := range pieces {
		if p = s.trimmed(p); s.Proves(p.from.Sub(p.to)) || s.isIdentity(p.term) {
			continue
		}
		// With dynamic sizes, it may have kept a j that no result takes.
		if !s.fold.IsStatic() && !exists(p.term, s.Within(p.term.Loops(), form.Span{Loop: s.along, Lo: p.from, Hi: p.to})) {
			return false
		}
		s.pieces = append(s.pieces, p)
	}
	whole := func(p piece) bool { return p.lo == -far && p.hi == far }
	return len(s.pieces) > 0 && len(s.pieces) <= mostPieces && !slices.ContainsFunc(s.pieces, whole)
}

// pruned drops the conditions of a padded term that follow from the others, if only the symbols keep them from being simplified.
func (s *split) pruned(term *ir.Expr) *ir.Expr {
	if s.fold.IsStatic() {
		return term
	}
	var conditions []ir.Affine
	for ; term.Op == ir.OpGuard && s.isIdentity(term.Args[1]); term = term.Args[0] {
		conditions = append(conditions, term.Index...)
	}
	for i, c := range slices.Backward(conditions) {
		others := slices.Concat(conditions[:i], conditions[i+1:])
		if ir.LoopsOf(c)&s.fold.Parallel() != 0 && form.Implies(s.Within(ir.LoopsOf(conditions...)).And(others...), c) {
			conditions = others
		}
	}
	return ir.Guard(conditions, term, s.fold.Identity)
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
	atLeast := func(a, b ir.Affine) bool { return s.ProvesWithin(s.fold.Parallel(), a.Sub(b)) }
	// narrow reports whether the piece is within a range, once it has taken what it can of that.
	narrow := func(from, to ir.Affine) bool {
		if atLeast(p.from, from) && atLeast(to, p.to) {
			return true
		}
		length := to.Sub(from)
		takes := atLeast(from, p.from) && atLeast(p.to, to) && (length.IsFixed() || s.Proves(length))
		if takes {
			p.from, p.to = from, to
		}
		return takes
	}
	var open []ir.Affine
	for j := ir.Var(s.along); p.term.Op == ir.OpGuard && s.isIdentity(p.term.Args[1]); p.term = p.term.Args[0] {
		for _, c := range p.term.Index {
			from, to := j.Sub(c), c.Add(j).Plus(1)
			if (ir.LoopsOf(from) != 0 || !narrow(from, p.to)) && (ir.LoopsOf(to) != 0 || !narrow(p.from, to)) {
				open = append(open, c)
			}
		}
	}
	if !s.isIdentity(p.term) {
		p.term = ir.Guard(open, p.term, s.fold.Identity)
	}
	least, most := s.Range(s.position)
	if p.lo != -far {
		narrow(least.Plus(p.lo), p.to)
	}
	if p.hi != far {
		narrow(p.from, most.Plus(p.hi))
	}
	if atLeast(p.from, most.Plus(p.lo)) {
		p.lo = -far
	}
	if atLeast(least.Plus(p.hi), p.to) {
		p.hi = far
	}
	return p
}

func (p piece) length() ir.Affine { return p.to.Sub(p.from) }

// A prefix is a piece that is open at one end, with its terms numbered from that end.
type prefix struct {
	length ir.Affine
	at     func(number ir.Affine) ir.Affine // the j of a term
	last   ir.Affine                        // the number of the last term that a result takes, had it that many
}

func (s *split) prefixOf(p piece) prefix {
	if p.lo == -far {
		return prefix{p.length(), p.from.Add, s.position.Plus(p.hi - 1).Sub(p.from)}
	}
	return prefix{p.length(), p.to.Plus(-1).Sub, p.to.Plus(-1 - p.lo).Sub(s.position)}
}

func (p piece) isWindow() bool { return p.lo != -far && p.hi != far }

// rowOf returns the parallel loop with which the last term moves one at a time, and
// that loop's value at the row of a number, the rows being in the order of their last terms.
func (s *split) rowOf(p prefix) (loop int, at func(number ir.Affine) ir.Affine, ok bool) {
	t := p.last.Terms[0]
	if t.Kind != ir.TermVar || t.Coef*t.Coef != 1 || ir.LoopsOf(ir.Affine{Terms: p.last.Terms[1:]}) != 0 {
		return 0, nil, false
	}
	if t.Coef < 0 {
		return t.ID, s.Size(t.ID).Plus(-1).Sub, true
	}
	return t.ID, ir.Fixed(0).Add, true
}
