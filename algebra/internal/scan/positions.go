package scan

// What a term says of positions, however it is spelled.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// mostSeen bounds the reads that are looked through, since every fold of a program is asked.
const mostSeen = 32

// mayMove reports, at little cost, whether a term, the maps behind it or their nearest fold could tie a loop to the result's position.
func mayMove(f *form.Fold, term *ir.Expr, j int) bool {
	slides := func(a ir.Affine) bool { return ir.LoopsOf(a).Has(j) && ir.LoopsOf(a)&f.Parallel() != 0 }
	if rules.Contains(term, func(e *ir.Expr) bool { return slices.ContainsFunc(e.Index, slides) }) {
		return true
	}
	found, queue, sums := false, []*ir.Expr{term}, 0
	for i := 0; i < min(len(queue), mostSeen) && !found; i++ {
		ir.Walk(func(e *ir.Expr) {
			found = found || e.Op == ir.OpIndex && !isPhase(e.Index[0]) || e.Op == ir.OpGuard && ir.LoopsOf(e.Index...).Len() > 1 && sums == 0
			s := f.Graph.Producer(e.Tensor)
			if s == nil || i == 0 && !e.Loops().Has(j) || !s.IsMap() && sums > 0 {
				return
			}
			if queue = append(queue, s.Outputs[0].Value); !s.IsMap() {
				sums++
			}
		}, queue[i])
	}
	return found
}

// isPhase reports whether an index repeats too soon to be a position along a scan, as that of a field in a byte does.
func isPhase(a ir.Affine) bool {
	return !slices.ContainsFunc(a.Terms, func(t ir.Term) bool { return t.Kind != ir.TermMod || t.By >= shortest })
}

// isPositional reports whether a map follows from positions alone, through at most so many others.
func isPositional(g *form.Graph, s *ir.Stage, depth int) bool {
	return !slices.ContainsFunc(s.Inputs(), func(t *ir.Tensor) bool {
		p := g.Producer(t)
		return depth == 0 || p == nil || !p.IsMap() || !g.IsConstant(t) || !isPositional(g, p, depth-1)
	})
}

// positionalDepth is enough for an iota that is cast, shifted, compared and cast again.
const positionalDepth = 5

// reveal returns e with the values of maps, and perhaps of sums, in place of the reads that are wanted or
// positional, and with guards in place of its comparisons of positions.
func (s *split) reveal(e *ir.Expr, wanted func(read *ir.Expr) bool) *ir.Expr {
	g, room := s.fold.Graph, mostSeen
	open := func(e *ir.Expr) *ir.Expr {
		p := g.Producer(e.Tensor)
		switch {
		case p == nil || e.Op != ir.OpRead || room == 0:
		case p.IsMap() && (wanted(e) || isPositional(g, p, positionalDepth)):
			s.through[p], room = true, room-1
			return p.At(e.Tensor, e.Index)
		case s.sums != nil && wanted(e) && s.sumBehind(e) != nil:
			s.through[p], room = true, room-1
			return s.sumBehind(e)
		}
		return s.asGuard(e)
	}
	for { // the nearest first, so that a long way to one operand does not hide another
		next := e.Rewrite(open)
		if next.Key() == e.Key() {
			return e
		}
		e = next
	}
}

// mostInner bounds the reductions of the sums that are revealed, and so the loops of a form.
const mostInner = 8

// sumBehind returns the sum that a read stands for, or nil. It is written as its term, in new
// loops for its reductions, times a placeholder whose number is the set of those loops.
// That has a meaning only as a factor of the fold's own term.
func (s *split) sumBehind(read *ir.Expr) *ir.Expr {
	p := s.fold.Graph.Producer(read.Tensor)
	if s.sums[read.Key()] != nil || p == nil || len(p.Outputs) > 1 || p.Reductions() == 0 {
		return s.sums[read.Key()]
	}
	sum := foldOf(s.fold.Book, s.fold.Graph, p)
	if sum == nil || sum.Op != ir.OpAdd || !sum.HasTerms() || !s.isIdentity(p.Outputs[0].Init) || s.opened+p.Reductions().Len() > mostInner {
		return nil
	}
	at, loops := form.Values{}, ir.LoopSet(0)
	for d, a := range p.Outputs[0].Index {
		if id, plain := a.AsVar(); plain {
			at[id] = read.Index[d]
		}
	}
	for id := range p.Reductions().All {
		at[id] = ir.Var(s.LoopTo(sum.Size(id)))
		loops, s.opened = loops|ir.LoopsOf(at[id]), s.opened+1
	}
	s.sums[read.Key()] = ir.Apply(ir.OpMul, ir.Param(read.Type, int(loops)), at.In(sum.Term))
	return s.sums[read.Key()]
}

func hasSum(e *ir.Expr) bool {
	return rules.Contains(e, func(e *ir.Expr) bool { return e.Op == ir.OpParam })
}

// asGuard returns a comparison of positions as a guard, and anything else as it is.
func (s *split) asGuard(e *ir.Expr) *ir.Expr {
	if !e.Op.IsComparison() {
		return e
	}
	if conditions := s.conditions(e.Op, e.Args[0], e.Args[1]); conditions != nil {
		return ir.Guard(conditions, ir.Const(ir.I1, 1), ir.Const(ir.I1, 0))
	}
	return e
}

// conditions returns what is >= 0 just where a comparison holds, or nil.
func (s *split) conditions(op ir.Op, left, right *ir.Expr) []ir.Affine {
	switch signed := op == ir.OpLt || op == ir.OpLe; {
	case signed && left.Op == ir.OpAbs:
		above, below := s.conditions(op, left.Args[0], right), s.conditions(op, ir.Apply(ir.OpNeg, left.Args[0]), right)
		if above == nil || below == nil {
			return nil
		}
		return slices.Concat(above, below)
	case !signed && op != ir.OpEq && (s.mayBeNegative(left) || s.mayBeNegative(right)):
		return nil
	}
	x, xKnown := s.asIndex(left)
	y, yKnown := s.asIndex(right)
	switch {
	case !xKnown || !yKnown:
		return nil
	case op == ir.OpEq:
		return []ir.Affine{y.Sub(x), x.Sub(y)}
	case op == ir.OpLt || op == ir.OpLtU:
		return []ir.Affine{y.Sub(x).Plus(-1)}
	}
	return []ir.Affine{y.Sub(x)}
}

func (s *split) mayBeNegative(e *ir.Expr) bool {
	a, _ := s.asIndex(e)
	return !s.isNatural(a)
}

func (s *split) isNatural(a ir.Affine) bool {
	least, _ := s.Range(a)
	return s.ProvesWithin(ir.LoopsOf(a), least)
}

// asIndex returns the index that an expression equals, if nothing in it wraps or rounds.
func (s *split) asIndex(e *ir.Expr) (a ir.Affine, ok bool) {
	known, seen := map[ir.Key]ir.Affine{}, 0
	if rules.Contains(e, func(*ir.Expr) bool { seen++; return seen > mostSeen }) {
		return a, false
	}
	ir.Walk(func(e *ir.Expr) {
		args := make([]ir.Affine, len(e.Args))
		for i, arg := range e.Args {
			if args[i], ok = known[arg.Key()]; !ok {
				return
			}
		}
		if a, ok = indexOf(e, args); ok && (e.Op != ir.OpConvertU || s.isNatural(a)) && s.holds(e.Type, a) {
			known[e.Key()] = a
		}
	}, e)
	a, ok = known[e.Key()]
	return a, ok
}

// holds reports whether a type holds every value of an index. If that depends on the sizes, it adds to their limits.
func (s *split) holds(t ir.DType, a ir.Affine) bool {
	least, most := s.Range(a)
	if t == ir.I64 && (!least.IsFixed() || !most.IsFixed()) {
		lo, hi := a.Limits(s.Bounds)
		return max(-lo, hi) < ir.MostSize<<16
	}
	for _, magnitude := range []ir.Affine{most, least.Times(-1)} {
		if room := ir.Fixed(int(wholeBelow(t)) - 1).Sub(magnitude); room.IsFixed() && room.Const < 0 {
			return false
		} else if !s.Proves(room) && !slices.ContainsFunc(s.limits, room.Equal) {
			s.limits = append(s.limits, room)
		}
	}
	return true
}

// wholeBelow returns a magnitude below which a type holds every whole number, and a product of two cannot overflow an int.
func wholeBelow(t ir.DType) float64 {
	if t.IsFloat() {
		return min(1/t.Roundoff(), math.MaxInt32)
	}
	return min(math.Ldexp(1, t.Bits()-1), math.MaxInt32)
}

// indexOf returns the value of an operation on some indices, if that is an index.
func indexOf(e *ir.Expr, args []ir.Affine) (a ir.Affine, ok bool) {
	switch e.Op {
	case ir.OpIndex:
		return e.Index[0], true
	case ir.OpConst:
		v := e.Type.Float(e.Bits)
		if ok = v == math.Trunc(v) && math.Abs(v) < math.MaxInt32; ok {
			a = ir.Fixed(int(v))
		}
		return a, ok
	case ir.OpAdd:
		return args[0].Add(args[1]), true
	case ir.OpSub:
		return args[0].Sub(args[1]), true
	case ir.OpNeg:
		return args[0].Times(-1), true
	case ir.OpConvert, ir.OpConvertU:
		return args[0], true
	case ir.OpMul:
		if args[0].IsFixed() {
			return args[1].Times(args[0].Const), true
		}
		return args[0].Times(args[1].Const), args[1].IsFixed()
	default:
		return a, false
	}
}
