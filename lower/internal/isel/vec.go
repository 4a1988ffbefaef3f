package isel

import (
	"encoding/binary"
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// xmmBytes is the size of the smallest vector register, and of the blocks that shuffles work within.
const xmmBytes = 16

// A vec is a register, seen as a value of the loop IR.
type vec struct {
	loop.Type
	reg *mir.Inst

	// The rest is for an I1, which has no register when its lanes are known.
	bits    uint16 // those lanes
	negated bool   // whether the register holds the opposite
	wide    bool   // whether it has 64-bit lanes, with AVX2
}

// lane returns the bytes that an element takes in a register.
func (x vec) lane() int {
	if x.wide || x.Elem == ir.I64 || x.Elem == ir.F64 {
		return 8
	}
	return 4
}

// bytes returns the size of the register.
func (x vec) bytes() int { return max(x.Lanes*x.lane(), xmmBytes) }

// as returns the same register, seen as another type.
func (x vec) as(elem ir.DType) vec {
	return vec{Type: loop.Type{Elem: elem, Lanes: x.Lanes}, reg: x.reg}
}

// raw returns the same register, seen as integers.
func (x vec) raw() vec { return x.as(integerOf(x.lane())) }

// first returns the first lanes alone.
func (x vec) first(lanes int) vec {
	x.Lanes, x.bits = lanes, x.bits&(1<<lanes-1)
	return x
}

func integerOf(lane int) ir.DType {
	if lane == 8 {
		return ir.I64
	}
	return ir.I32
}

// held returns the type that a register holds elements as.
func held(t ir.DType) ir.DType {
	switch t {
	case ir.I1, ir.I8, ir.I16:
		return ir.I32
	case ir.F16, ir.BF16:
		return ir.F32
	default:
		return t
	}
}

// uniform returns the bits of every lane of x, if it is such a constant.
func (x vec) uniform() (bits uint64, ok bool) {
	if !x.reg.Repeats(x.lane()) {
		return 0, false
	}
	var word [8]byte
	copy(word[:], x.reg.Data[:x.lane()])
	return binary.LittleEndian.Uint64(word[:]), true
}

// number returns the value of every lane of x, or NaN if it is not such a constant.
func (x vec) number() float64 {
	if bits, ok := x.uniform(); ok {
		return held(x.Elem).Float(bits)
	}
	return math.NaN()
}

// tabulate returns the constant whose lane i holds bits(i), as far as the register goes.
func (s *selector) tabulate(t loop.Type, bits func(lane int) uint64) vec {
	x := vec{Type: t}
	var data [72]byte
	for at := 0; at < x.bytes(); at += x.lane() {
		binary.LittleEndian.PutUint64(data[at:], bits(at/x.lane()))
	}
	x.reg = s.constant(mir.Vector, data[:x.bytes()])
	return x
}

// fill returns the constant of x's type whose register holds the bits in every lane.
func (s *selector) fill(x vec, bits uint64) vec {
	return s.tabulate(x.Type, func(int) uint64 { return bits })
}

// like returns the constant of x's type that is nearest to a number.
func (s *selector) like(x vec, number float64) vec { return s.fill(x, held(x.Elem).FromFloat(number)) }

// signs returns the constant of x's type that has only the top bit of each lane.
func (s *selector) signs(x vec) vec { return s.fill(x, 1<<(8*x.lane()-1)) }

func (s *selector) splat(t loop.Type, bits uint64) vec {
	switch t.Elem {
	case ir.I1:
		return knownMask(t.Lanes, uint16(-bits))
	case held(t.Elem):
		return s.fill(vec{Type: t}, bits)
	default:
		return s.like(vec{Type: t}, t.Elem.Float(bits))
	}
}

func (s *selector) ramp(t loop.Type, start sum, stride int) vec {
	steps := s.tabulate(t, func(lane int) uint64 { return uint64(start.constant + lane*stride) })
	if start.reg == nil {
		return steps
	}
	low := s.vector(x86.VmovqFromInt, xmmBytes, 0, start.reg)
	x := vec{Type: t, reg: s.vector(x86.Broadcast[log2(steps.lane())], steps.bytes(), 0, low)}
	if steps.reg.IsZero() {
		return x
	}
	return s.apply(ir.OpAdd, x, steps)
}

// vector returns the result of a pure op on registers of that many bytes.
func (s *selector) vector(op *x86.Op, bytes, imm int, args ...*mir.Inst) *mir.Inst {
	in := mir.Inst{Op: op, Class: mir.Vector, Size: uint8(bytes), Width: uint8(bytes), Imm: int32(imm)}
	copy(in.Args[:], args)
	return s.pure(in)
}

// instruction returns an op on vectors whose result has elements of some type.
func instruction(op *x86.Op, elem ir.DType, imm int, args ...vec) (mir.Inst, vec) {
	result := vec{Type: loop.Type{Elem: elem, Lanes: args[0].Lanes}}
	in := mir.Inst{Op: op, Class: mir.Vector, Size: uint8(result.bytes()), Width: uint8(result.bytes()), Imm: int32(imm)}
	for i, arg := range args {
		in.Args[i], in.Width = arg.reg, max(in.Width, uint8(arg.bytes()))
	}
	return in, result
}

func (s *selector) typed(op *x86.Op, elem ir.DType, imm int, args ...vec) vec {
	in, result := instruction(op, elem, imm, args...)
	result.reg = s.pure(in)
	return result
}

// op applies the row of a pair that suits the operands, for a result of the first one's type.
func (s *selector) op(pair x86.Pair, args ...vec) vec { return s.opImm(pair, 0, args...) }

func (s *selector) opImm(pair x86.Pair, imm int, args ...vec) vec {
	return s.typed(pair.Of(args[0].lane()), args[0].Elem, imm, args...)
}

// part returns the i-th piece of a register, of 16 or 32 bytes, in a register of its own.
func (s *selector) part(whole *mir.Inst, wholeBytes, bytes, i int) *mir.Inst {
	if i == 0 {
		return whole
	}
	op := x86.Vextract128
	if bytes > xmmBytes {
		op = x86.Vextract256
	}
	return s.pure(mir.Inst{
		Op: op, Class: mir.Vector, Size: uint8(bytes), Width: uint8(wholeBytes), Imm: int32(i), Args: [3]*mir.Inst{whole},
	})
}

// concatenate joins one, two or four registers of that many bytes each.
func (s *selector) concatenate(bytes int, parts ...*mir.Inst) *mir.Inst {
	if len(parts) == 1 {
		return parts[0]
	}
	half, op := len(parts)/2, x86.Vinsert128
	if half*bytes > xmmBytes {
		op = x86.Vinsert256
	}
	return s.vector(op, len(parts)*bytes, 1, s.concatenate(bytes, parts[:half]...), s.concatenate(bytes, parts[half:]...))
}

// widely computes a formula on 32-bit lanes that needs 64-bit ones on the way:
// by halves, if those would not fit a register.
func (s *selector) widely(formula func(x []vec) vec, args ...vec) vec {
	lanes, bytes := args[0].Lanes, args[0].bytes()
	if 8*lanes <= s.isa.VectorBytes() {
		return formula(args)
	}
	var results [2]vec
	for i := range results {
		halves := make([]vec, len(args))
		for j, arg := range args {
			halves[j] = arg.first(lanes / 2)
			halves[j].reg = s.part(arg.reg, bytes, bytes/2, i)
		}
		results[i] = formula(halves)
	}
	return vec{Type: loop.Type{Elem: results[0].Elem, Lanes: lanes}, reg: s.concatenate(bytes/2, results[0].reg, results[1].reg)}
}
