package isel

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/ir/scalar"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

func knownMask(lanes int, bits uint16) vec {
	return vec{Type: loop.Type{Elem: ir.I1}, bits: bits}.first(lanes)
}

func everyLane(lanes int) vec { return knownMask(lanes, math.MaxUint16) }

func (x vec) known() bool { return x.reg == nil }

func (x vec) all() bool { return x == everyLane(x.Lanes) }

func (x vec) none() bool { return x.known() && x.bits == 0 }

func (x vec) has(lane int) bool { return x.bits>>lane&1 != 0 }

// leading returns how many lanes are true, if they are known to be the first ones, and otherwise 0.
func (x vec) leading() int {
	if !x.known() || x.bits&(x.bits+1) != 0 {
		return 0
	}
	return bits.Len16(x.bits)
}

// not costs nothing until the result is needed in a register, which it seldom is.
func not(m vec) vec {
	if m.known() {
		return knownMask(m.Lanes, ^m.bits)
	}
	m.negated = !m.negated
	return m
}

func (s *selector) prefix(lanes int, length ir.Affine) vec {
	lo, hi := s.extremes(length)
	if lo >= lanes || hi <= 0 || lo == hi {
		return knownMask(lanes, 1<<min(max(lo, 0), lanes)-1)
	}
	n := s.index(length)
	if !fits32(lo) || !fits32(hi) {
		n = s.extremum(ir.OpMax, s.extremum(ir.OpMin, n, s.integer(lanes)), s.integer(0))
	}
	t := loop.Type{Elem: ir.I32, Lanes: lanes}
	return s.compare(ir.OpLt, s.ramp(t, sum{}, 1), s.ramp(t, sum{n, 0}, 0))
}

var predicates = [...]int{ir.OpEq: x86.Equal, ir.OpLt: x86.Less, ir.OpLe: x86.LessEqual, ir.OpLtU: x86.Less, ir.OpLeU: x86.LessEqual}

func (s *selector) compare(op ir.Op, a, b vec) vec {
	unsigned := op == ir.OpLtU || op == ir.OpLeU
	switch {
	case a.Elem.IsFloat():
		return s.compareFloats(predicates[op], a, b)
	case s.isa == ir.AVX512 && unsigned:
		return s.test(x86.Kpcmpu, predicates[op], a, b)
	case s.isa == ir.AVX512:
		return s.test(x86.Kpcmp, predicates[op], a, b)
	case unsigned:
		a, b = s.op(x86.Vxor, a, s.signs(a)), s.op(x86.Vxor, b, s.signs(b))
	}
	switch predicates[op] {
	case x86.Equal:
		return s.test(x86.Vpcmpeq, 0, a, b)
	case x86.Less:
		return s.test(x86.Vpcmpgt, 0, b, a)
	}
	return not(s.test(x86.Vpcmpgt, 0, a, b))
}

func (s *selector) unordered(a, b vec) vec { return s.compareFloats(x86.Unordered, a, b) }

func (s *selector) compareFloats(predicate int, a, b vec) vec {
	if s.isa == ir.AVX512 {
		return s.test(x86.Kcmp, predicate, a, b)
	}
	return s.test(x86.Vcmp, predicate, a, b)
}

// test applies an op that yields a mask.
func (s *selector) test(pair x86.Pair, imm int, args ...vec) vec {
	in, m := instruction(pair.Of(args[0].lane()), ir.I1, imm, args...)
	if s.isa == ir.AVX512 {
		in.Class = mir.Mask
	} else {
		in.Size, m.wide = in.Width, args[0].lane() == 8
	}
	m.reg = s.pure(in)
	return m
}

// register returns a mask as instructions take it: with AVX2, in lanes of that many bytes.
func (s *selector) register(m vec, lane int) *mir.Inst {
	switch {
	case m.known() && s.isa == ir.AVX512:
		return s.constant(mir.Mask, binary.LittleEndian.AppendUint16(nil, m.bits))
	case m.known():
		return s.tabulate(m.as(integerOf(lane)).Type, func(lane int) uint64 { return -uint64(m.bits >> lane & 1) }).reg
	case m.negated && m.reg.Op != nil && m.reg.Op.Compares:
		opposite := *m.reg
		opposite.Imm ^= x86.Negated
		m.reg = s.pure(opposite)
	case m.negated && s.isa == ir.AVX512:
		m.reg = s.maskOp(x86.Knot, m.reg)
	case m.negated:
		m.reg = s.apply(ir.OpNot, m.raw()).reg
	}
	if s.isa == ir.AVX512 {
		return m.reg
	}
	return s.convert(m.raw(), integerOf(lane), false).reg
}

func (s *selector) maskOp(op *x86.Op, args ...*mir.Inst) *mir.Inst {
	in := mir.Inst{Op: op, Class: mir.Mask}
	copy(in.Args[:], args)
	return s.pure(in)
}

// plain returns a value in the one form that a carry of its type has.
func (s *selector) plain(x vec) vec {
	if x.Elem != ir.I1 {
		return x
	}
	return vec{Type: x.Type, reg: s.register(x, 4)}
}

// guard returns a mask for an access to elements of that size. If the register
// has room for more of them than there are lanes, the mask is false for those.
func (s *selector) guard(m vec, size int) *mir.Inst {
	reg := s.register(m, size)
	switch all := everyLane(m.Lanes); {
	case m.known() || m.Lanes*size >= xmmBytes:
		return reg
	case s.isa == ir.AVX512:
		return s.maskOp(x86.Kand, reg, s.register(all, size))
	default:
		return s.vector(x86.Vand[0], xmmBytes, 0, reg, s.register(all, size))
	}
}

// lanes returns a mask as integers of that many bytes: -1 for true and 0 for false.
func (s *selector) lanes(m vec, lane int) vec {
	x := m.as(integerOf(lane))
	if x.reg = s.register(m, lane); s.isa == ir.AVX512 {
		x.reg = s.vector(x86.MaskToLanes.Of(lane), x.bytes(), 0, x.reg)
	}
	return x
}

// maskOf is the inverse of lanes, for i32.
func (s *selector) maskOf(x vec) vec {
	if s.isa == ir.AVX512 {
		return s.test(x86.Pair{x86.Vpmovd2m}, 0, x)
	}
	return x.as(ir.I1)
}

// laneBits returns an integer whose bit i is lane i of a mask.
func (s *selector) laneBits(m vec) *mir.Inst {
	if m.known() {
		return s.integer(int(m.bits))
	}
	in := mir.Inst{Op: x86.KmovToInt, Class: mir.Integer, Args: [3]*mir.Inst{s.register(m, m.lane())}}
	found := 16
	if s.isa != ir.AVX512 {
		in.Op, in.Width, found = x86.Vmovmsk.Of(m.lane()), uint8(m.bytes()), m.bytes()/m.lane()
	}
	if found == m.Lanes {
		return s.pure(in)
	}
	return s.scalar(x86.AndImm, 1<<m.Lanes-1, s.pure(in))
}

// logic computes a primitive of i1, from its truth table.
func (s *selector) logic(op ir.Op, args ...vec) vec {
	a, b := args[0], args[len(args)-1]
	if op == ir.OpFMA {
		return s.xor(s.and(a, args[1]), b)
	}
	f := scalar.Of(op, ir.I1, ir.I1)
	negated := f(0, 0, 0)
	var x vec
	switch table := (f(1, 1, 0)<<2 | f(1, 0, 0)<<1 | f(0, 1, 0)) ^ 0b111*negated; table {
	case 0b000:
		x = s.xor(a, a)
	case 0b001:
		x = s.and(not(a), b)
	case 0b010:
		x = s.and(a, not(b))
	case 0b011:
		x = s.xor(a, b)
	case 0b100:
		x = s.and(a, b)
	case 0b101:
		x = b
	case 0b110:
		x = a
	default:
		x = s.or(a, b)
	}
	if negated == 1 {
		return not(x)
	}
	return x
}

func (s *selector) and(a, b vec) vec {
	switch {
	case a.known() && b.known():
		return knownMask(a.Lanes, a.bits&b.bits)
	case a.all() || b.none():
		return b
	case b.all() || a.none():
		return a
	case a.negated && b.negated:
		return not(s.combine(x86.Kor, x86.Vor, not(a), not(b)))
	case a.negated:
		return s.combine(x86.Kandn, x86.Vandn, not(a), b)
	case b.negated:
		return s.combine(x86.Kandn, x86.Vandn, not(b), a)
	}
	return s.combine(x86.Kand, x86.Vand, a, b)
}

func (s *selector) or(a, b vec) vec { return not(s.and(not(a), not(b))) }

func (s *selector) xor(a, b vec) vec {
	switch {
	case a.known() && b.known():
		return knownMask(a.Lanes, a.bits^b.bits)
	case a.negated:
		return not(s.xor(not(a), b))
	case b.negated:
		return not(s.xor(a, not(b)))
	}
	return s.combine(x86.Kxor, x86.Vxor, a, b)
}

// combine applies a bitwise op to two masks: the first with AVX-512, the second with AVX2.
func (s *selector) combine(onMasks *x86.Op, onLanes x86.Pair, a, b vec) vec {
	if s.isa == ir.AVX512 {
		return vec{Type: a.Type, reg: s.maskOp(onMasks, s.register(a, 4), s.register(b, 4))}
	}
	lane := max(a.lane(), b.lane())
	return s.test(onLanes, 0, s.lanes(a, lane), s.lanes(b, lane))
}

// choose computes OpSelect.
func (s *selector) choose(m, yes, no vec) vec {
	switch {
	case m.all():
		return yes
	case m.none():
		return no
	case m.negated:
		return s.choose(not(m), no, yes)
	case yes.Elem == ir.I1:
		return s.or(s.and(m, yes), s.and(not(m), no))
	case s.isa == ir.AVX512:
		// Only the first arm can take the mask itself, and turning round a mask from outside costs nothing here.
		if s.computedHere(no.reg) && !s.computedHere(yes.reg) && (m.known() || !s.computedHere(m.reg)) {
			m, yes, no = not(m), no, yes
		}
		in, x := instruction(x86.Vblendm.Of(yes.lane()), yes.Elem, 0, no, yes)
		in.Mask = s.register(m, yes.lane())
		x.reg = s.pure(in)
		return x
	case m.known():
		pick := make([]int, m.Lanes)
		for lane := range pick {
			pick[lane] = lane + m.Lanes*int(m.bits>>lane&1)
		}
		return s.shuffle(no, yes, pick)
	}
	lanes := s.lanes(m, yes.lane()).as(yes.Elem)
	switch {
	case no.reg.IsZero():
		return s.op(x86.Vand, lanes, yes)
	case yes.reg.IsZero():
		return s.op(x86.Vandn, lanes, no)
	}
	return s.typed(x86.Vblendvps, yes.Elem, 0, no, yes, lanes)
}
