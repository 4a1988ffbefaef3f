package isel

import (
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// An index is added up from its outermost term inwards, so that each partial
// sum belongs to the outermost loop that it can. Adding a multiple of a loop's
// variable gives a counter of that loop, and the constant is left for the
// displacement. So a[64*i + 4*k + 3], with k the inner loop, costs one
// addition for each k, which all its unrolled copies share.

// A variable is an index variable: the value of a Let, or the variable of a loop.
type variable struct {
	Var
	serial int // tells it from others of the same ID
	value  *mir.Inst
	loop   *scope
}

// A sum is a register, or nil for none, plus a constant.
type sum struct {
	reg      *mir.Inst
	constant int
}

// LoopVar returns the variable of a loop.
func LoopVar(f *loop.For, bounds ir.Bounds) Var {
	lo, _ := f.Lo.Limits(bounds)
	_, hi := f.Hi.Limits(bounds)
	return Var{f.Var, lo, max(lo, hi-1)}
}

// LetVar returns the variable that a Let defines.
func LetVar(let *loop.Let, bounds ir.Bounds) Var {
	los, his := make([]int, len(let.Of)), make([]int, len(let.Of))
	for i, a := range let.Of {
		los[i], his[i] = a.Limits(bounds)
	}
	switch {
	case let.From != nil, let.Op == ir.OpDivU:
		return Var{let.Var, 0, max(his[0], 0)}
	case let.Op == ir.OpRemU:
		return Var{let.Var, 0, max(min(his[0], his[1]-1), 0)}
	case let.Op == ir.OpMul:
		return Var{let.Var, 0, int(min(float64(max(his[0], 0))*float64(max(his[1], 0)), 1<<52))}
	case let.Op == ir.OpMin:
		return Var{let.Var, slices.Min(los), slices.Min(his)}
	}
	return Var{let.Var, slices.Max(los), slices.Max(his)}
}

func (s *selector) bind(v Var, value *mir.Inst) *variable {
	bound := &variable{Var: v, value: value}
	if earlier := s.vars[v.ID]; earlier != nil {
		bound.serial = earlier.serial + 1
	}
	s.vars[v.ID] = bound
	return bound
}

func (s *selector) bounds(id int) (lo, hi int, ok bool) { return s.vars[id].Lo, s.vars[id].Hi, true }

// extremes returns bounds on an index, both inclusive.
func (s *selector) extremes(a ir.Affine) (lo, hi int) { return a.Limits(s.bounds) }

func (s *selector) let(let *loop.Let) {
	if let.From != nil {
		s.bind(LetVar(let, s.bounds), s.laneOf(s.values[let.From], 0))
		return
	}
	value := s.index(let.Of[0])
	for _, a := range let.Of[1:] {
		switch operand := s.index(a); let.Op {
		case ir.OpMul:
			value = s.scalar(x86.Imul, 0, value, operand)
		case ir.OpDivU:
			value = s.divide(value, operand)
		case ir.OpRemU:
			value = s.scalar(x86.Sub, 0, value, s.scalar(x86.Imul, 0, s.divide(value, operand), operand))
		default:
			value = s.extremum(let.Op, value, operand)
		}
	}
	s.bind(LetVar(let, s.bounds), value)
}

// extremum returns the OpMin or OpMax of two integers, without using the flags.
func (s *selector) extremum(op ir.Op, a, b *mir.Inst) *mir.Inst {
	difference := s.scalar(x86.Sub, 0, a, b)
	shortfall := s.scalar(x86.And, 0, s.scalar(x86.SarImm, 63, difference), difference)
	if op == ir.OpMin {
		return s.addScaled(b, shortfall, 1)
	}
	return s.addScaled(a, shortfall, -1)
}

func fits32(n int) bool { return n == int(int32(n)) }

func isPowerOfTwo(n int) bool { return n > 0 && n&(n-1) == 0 }

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

func (s *selector) scalar(op *x86.Op, imm int, args ...*mir.Inst) *mir.Inst {
	in := mir.Inst{Op: op, Class: mir.Integer, Imm: int32(imm)}
	copy(in.Args[:], args)
	return s.pure(in)
}

// word returns element i of an array of integers that does not change.
func (s *selector) word(array *mir.Inst, i int) *mir.Inst {
	return s.pure(mir.Inst{Op: x86.Mov, Class: mir.Integer, Mem: mir.Address{Base: array, Disp: int32(8 * i)}})
}

func (s *selector) lea(a mir.Address) *mir.Inst {
	return s.pure(mir.Inst{Op: x86.Lea, Class: mir.Integer, Mem: a})
}

// addScaled returns base + x*n. A nil integer is zero.
func (s *selector) addScaled(base, x *mir.Inst, n int) *mir.Inst {
	switch {
	case x == nil:
		return base
	case base == nil && n == 1:
		return x
	case base == nil && fits32(n):
		return s.scalar(x86.ImulImm, n, x)
	case base == nil:
		return s.scalar(x86.Imul, 0, x, s.integer(n))
	case n == -1:
		return s.scalar(x86.Sub, 0, base, x)
	case !isPowerOfTwo(n) || n > 8:
		x, n = s.addScaled(nil, x, n), 1
	}
	return s.lea(mir.Address{Base: base, Index: x, Scale: uint8(n)})
}

func (s *selector) total(x sum) *mir.Inst {
	switch {
	case x.reg == nil:
		return s.integer(x.constant)
	case x.constant == 0:
		return x.reg
	case fits32(x.constant):
		return s.lea(mir.Address{Base: x.reg, Disp: int32(x.constant)})
	}
	return s.addScaled(x.reg, s.integer(x.constant), 1)
}

func (s *selector) sum(a ir.Affine) sum {
	a = byQuotients(a)
	return sum{s.addTerms(nil, a.Terms, 1), a.Const}
}

// byQuotients writes x mod n as x - n*(x floordiv n), of which the first part
// can step with its loop and the second often merges with a quotient that is there
// already. What remains are the remainders that one instruction computes.
func byQuotients(a ir.Affine) ir.Affine {
	for _, t := range a.Terms {
		if t.Kind != ir.TermMod {
			continue
		}
		expanded := t.Of.Sub(t.Of.FloorDiv(t.By).Times(t.By)).Times(t.Coef)
		other := a.Sub(ir.Affine{Terms: []ir.Term{t}}).Add(expanded)
		if !isPowerOfTwo(t.By) || !fits32(t.By) || divisions(other) < divisions(a) {
			return byQuotients(other)
		}
	}
	return a
}

func divisions(a ir.Affine) (n int) {
	for _, t := range a.Terms {
		if t.Of != nil {
			n += 1 + divisions(*t.Of)
		}
	}
	return n
}

func (s *selector) index(a ir.Affine) *mir.Inst { return s.total(s.sum(a)) }

// addTerms returns base + scale*terms, plus some other values.
func (s *selector) addTerms(base *mir.Inst, terms []ir.Term, scale int, others ...*mir.Inst) *mir.Inst {
	type addend struct {
		rank, times int
		value       *mir.Inst
		loop        *scope
	}
	addends := make([]addend, len(terms))
	for i, t := range terms {
		if n := t.Coef * scale; t.Kind == ir.TermVar && s.vars[t.ID].loop != nil && fits32(n) {
			body := s.vars[t.ID].loop
			addends[i] = addend{rank: 2 * body.depth, times: n, loop: body}
		} else {
			value := s.atom(t)
			addends[i] = addend{rank: 2*s.homes[value.ID].depth + 1, times: n, value: value}
		}
	}
	for _, value := range others {
		addends = append(addends, addend{rank: 2*s.homes[value.ID].depth + 1, times: 1, value: value})
	}
	slices.SortStableFunc(addends, func(a, b addend) int { return a.rank - b.rank })
	for _, a := range addends {
		if a.loop != nil {
			base = s.stepping(a.loop, base, a.times)
		} else {
			base = s.addScaled(base, a.value, a.times)
		}
	}
	return base
}

// stepping returns base + step*v, where v is the variable of an open loop and base comes from outside it.
func (s *selector) stepping(body *scope, base *mir.Inst, step int) *mir.Inst {
	key := counterKey{base, step}
	if body.counters[key] == nil {
		init := sum{s.addScaled(base, body.first.reg, step), body.first.constant * step}
		body.counters[key] = s.counter(body, s.total(init), step)
	}
	return body.counters[key]
}

func (s *selector) atom(t ir.Term) *mir.Inst {
	switch {
	case t.Kind == ir.TermVar && s.vars[t.ID].loop != nil:
		return s.stepping(s.vars[t.ID].loop, nil, 1)
	case t.Kind == ir.TermVar:
		return s.vars[t.ID].value
	case t.Kind == ir.TermSymbol:
		return s.word(s.symbols, t.ID)
	case t.Kind == ir.TermFloorDiv:
		return s.quotient(*t.Of, t.By)
	}
	return s.scalar(x86.AndImm, t.By-1, s.index(*t.Of))
}

// quotient returns a / n rounded down.
func (s *selector) quotient(a ir.Affine, n int) *mir.Inst {
	if isPowerOfTwo(n) {
		return s.scalar(x86.SarImm, log2(n), s.index(a))
	}
	lo, hi := s.extremes(a)
	lift := (max(-lo, 0) + n - 1) / n // how many times n makes the dividend non-negative
	lifted, most := a.Plus(lift*n), max(hi, 0)+lift*n
	if !fits32(most) || !fits32(n) {
		return s.total(sum{s.divide(s.index(lifted), s.integer(n)), -lift})
	}
	// The reciprocal, rounded up, is off by too little to matter in this range.
	// The product with it is an index like any other, and so steps with its loop.
	shift := bits.Len(uint(most)) + bits.Len(uint(n))
	return s.scalar(x86.SarImm, shift, s.index(lifted.Times(1<<shift/n+1).Plus(-lift<<shift)))
}

// divide returns a / b, unsigned, for a b that is never zero.
func (s *selector) divide(a, b *mir.Inst) *mir.Inst {
	return s.pure(mir.Inst{Kind: mir.Divide, Class: mir.Integer, Args: [3]*mir.Inst{a, b}})
}
