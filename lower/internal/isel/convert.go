package isel

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// conversions holds the instruction from one type to another: signed, and unsigned.
var conversions = map[[2]ir.DType]struct{ signed, unsigned *x86.Op }{
	{ir.I32, ir.I64}: {x86.Vpmovsxdq, x86.Vpmovzxdq},
	{ir.I32, ir.F32}: {x86.Vcvtdq2ps, x86.Vcvtudq2ps},
	{ir.I32, ir.F64}: {x86.Vcvtdq2pd, x86.Vcvtudq2pd},
	{ir.I64, ir.I32}: {x86.Vpmovqd, x86.Vpmovqd},
	{ir.I64, ir.F32}: {x86.Vcvtqq2ps, x86.Vcvtuqq2ps},
	{ir.I64, ir.F64}: {x86.Vcvtqq2pd, x86.Vcvtuqq2pd},
	{ir.F32, ir.I32}: {x86.Vcvttps2dq, x86.Vcvttps2udq},
	{ir.F32, ir.I64}: {x86.Vcvttps2qq, x86.Vcvttps2uqq},
	{ir.F32, ir.F64}: {x86.Vcvtps2pd, x86.Vcvtps2pd},
	{ir.F64, ir.I32}: {x86.Vcvttpd2dq, x86.Vcvttpd2udq},
	{ir.F64, ir.I64}: {x86.Vcvttpd2qq, x86.Vcvttpd2uqq},
	{ir.F64, ir.F32}: {x86.Vcvtpd2ps, x86.Vcvtpd2ps},
}

// convert computes OpConvert, or OpConvertU if the integer side is unsigned.
func (s *selector) convert(x vec, to ir.DType, unsigned bool) vec {
	result := x.as(to)
	switch from := x.Elem; {
	case from == to:
		return x
	case from == ir.I1 && unsigned:
		return s.choose(x, s.like(result, 1), s.like(result, 0))
	case from == ir.I1:
		return s.choose(x, s.like(result, -1), s.like(result, 0))
	case from.IsFloat() && from != held(from):
		return s.convert(x.as(ir.F32), to, unsigned)
	case from != held(from) && unsigned:
		return s.convert(s.zeroExtended(x), to, false)
	case from == ir.I8 && to == ir.I16:
		return result
	case from != held(from):
		return s.convert(x.as(ir.I32), to, false)
	case to == ir.I1:
		return s.with(ir.OpEq, s.with(ir.OpAnd, s.convert(x, ir.I32, false), 1), 1)
	case to == ir.I8 || to == ir.I16:
		return s.wrap(s.convert(x, ir.I32, false), to)
	case to == ir.F16 || to == ir.BF16:
		return s.round(s.oddF32(x, unsigned), to)
	}
	op := conversions[[2]ir.DType{x.Elem, to}].signed
	if unsigned {
		op = conversions[[2]ir.DType{x.Elem, to}].unsigned
	}
	if op.In(s.isa) {
		return s.typed(op, to, 0, x)
	}
	return s.convertByFormula(x, to, unsigned)
}

// convertByTable matches the conversion of the low bits of an i32, perhaps with a constant added.
// If there is a lane for each of their values, a permutation looks the result up, and ignores the other bits.
func (s *selector) convertByTable(v *loop.Value) (_ vec, ok bool) {
	x, offset := v.Args[0], 0.0
	if is(x, ir.OpAdd) && x.Args[1].Kind == loop.Splat {
		x, offset = x.Args[0], s.values[x.Args[1]].number()
	}
	entries := v.Type.Lanes
	if v.Op != ir.OpConvert || v.Type.Elem != ir.F32 || x.Type.Elem != ir.I32 || 4*entries <= xmmBytes || !is(x, ir.OpAnd) ||
		x.Args[1].Kind != loop.Splat || x.Args[1].Bits != uint64(entries-1) {
		return vec{}, false
	}
	table := s.tabulate(v.Type, func(lane int) uint64 { return ir.F32.FromFloat(float64(int32(lane + int(offset)))) })
	return s.typed(x86.Vpermps, ir.F32, 0, s.values[x.Args[0]], table), true
}

// convertByFormula does the conversions that AVX2 lacks.
func (s *selector) convertByFormula(x vec, to ir.DType, unsigned bool) vec {
	switch {
	case x.Elem == ir.I64 && to == ir.I32:
		return s.halves(x, 0)
	case x.Elem == ir.I64 && to == ir.F32:
		return s.convert(s.oddF64(x, unsigned), to, false)
	case x.Elem == ir.I64:
		return s.fromDigits(s.convert(s.halves(x, 1), to, unsigned), 1<<32, s.convert(s.halves(x, 0), to, true))
	case x.Elem == ir.I32:
		high, low := s.with(ir.OpShrU, x, 16), s.with(ir.OpAnd, x, 0xffff)
		return s.fromDigits(s.convert(high, to, false), 1<<16, s.convert(low, to, false))
	case to == ir.I32:
		large := s.with(ir.OpXor, s.convert(s.with(ir.OpSub, x, 1<<31), to, false), -1<<31)
		return s.choose(s.with(ir.OpLt, x, 1<<31), s.convert(x, to, false), large)
	}
	// Adding this to a small whole number leaves it in the low bits, as an integer.
	const lastBitIsOne = 3 << 51
	whole := s.apply(ir.OpTrunc, s.convert(x, ir.F64, false))
	high := s.apply(ir.OpFloor, s.with(ir.OpMul, whole, 0x1p-32))
	low := s.fromDigits(high, -1<<32, whole)
	return s.apply(ir.OpOr,
		s.with(ir.OpShl, s.with(ir.OpAdd, high, lastBitIsOne).raw(), 32),
		s.with(ir.OpAnd, s.with(ir.OpAdd, low, lastBitIsOne).raw(), 1<<32-1))
}

// fromDigits returns high*radix + low, rounded once.
func (s *selector) fromDigits(high vec, radix float64, low vec) vec {
	return s.apply(ir.OpFMA, high, s.like(high, radix), low)
}

// halves returns the low (0) or high (1) 32 bits of each 64-bit lane.
func (s *selector) halves(x vec, which int) vec {
	words := unspecified(x.bytes() / 4)
	for lane := range x.Lanes {
		words[lane] = 2*lane + which
	}
	return vec{Type: x.as(ir.I32).Type, reg: s.permuteOne(x.reg, words)}
}

// oddF64 returns an i64 as an f64 that rounds to a narrower float as it does itself.
func (s *selector) oddF64(x vec, unsigned bool) vec {
	const spare = 1<<11 - 1 // the bits that an f64 may have no room for
	sticky := s.with(ir.OpAdd, s.with(ir.OpAnd, x, spare), spare)
	odd := s.with(ir.OpAnd, s.apply(ir.OpOr, x, sticky), ^spare)
	magnitude := x
	if !unsigned {
		magnitude = s.apply(ir.OpAbs, x)
	}
	return s.convert(s.choose(s.with(ir.OpLtU, magnitude, 1<<53), x, odd), ir.F64, unsigned)
}

// oddF32 returns a number as an f32 that rounds to a 16-bit float as it does itself.
func (s *selector) oddF32(x vec, unsigned bool) vec {
	switch x.Elem {
	case ir.I32:
		return s.widely(func(x []vec) vec { return s.oddF32(s.convert(x[0], ir.F64, unsigned), false) }, x)
	case ir.I64:
		return s.oddF32(s.oddF64(x, unsigned), false)
	case ir.F64:
		nearest := s.convert(x, ir.F32, false)
		wide := s.convert(nearest, ir.F64, false)
		return s.toOdd(nearest, wide, s.apply(ir.OpSub, x, wide))
	default:
		return x
	}
}

func (s *selector) bitcast(x vec, to ir.DType) vec {
	switch {
	case x.Elem == to:
		return x
	case to.Bits() == 16:
		return s.unpack(s.pack(x), x.as(to).Type)
	}
	return x.as(to)
}

// packedBytes returns the size of the register that holds a vector as memory does.
func packedBytes(t loop.Type) int { return max(t.Lanes*t.Elem.Size(), xmmBytes) }

// unpack returns the vector whose elements a register holds as memory does.
func (s *selector) unpack(packed *mir.Inst, t loop.Type) vec {
	x := vec{Type: t, reg: packed}
	switch t.Elem {
	case ir.I1:
		x = s.unpack(packed, x.as(ir.I8).Type)
		return not(s.with(ir.OpEq, x, 0))
	case ir.I8:
		return s.typed(x86.Vpmovsxbd, t.Elem, 0, x)
	case ir.I16:
		return s.typed(x86.Vpmovsxwd, t.Elem, 0, x)
	case ir.F16:
		return s.typed(x86.Vcvtph2ps, t.Elem, 0, x)
	case ir.BF16:
		return s.with(ir.OpShl, s.typed(x86.Vpmovsxwd, ir.I32, 0, x), 16).as(t.Elem)
	default:
		return x
	}
}

// pack is the inverse of unpack.
func (s *selector) pack(x vec) *mir.Inst {
	narrowed := func(op *x86.Op, imm int) *mir.Inst {
		in, _ := instruction(op, x.Elem, imm, x)
		in.Size = uint8(packedBytes(x.Type))
		return s.pure(in)
	}
	switch {
	case x.Elem == held(x.Elem):
		return x.reg
	case x.Elem == ir.I1:
		return s.pack(s.convert(x, ir.I8, true))
	case x.Elem == ir.F16:
		return narrowed(x86.Vcvtps2ph, x86.ToNearest)
	case x.Elem == ir.BF16:
		return s.pack(s.with(ir.OpShr, x.raw(), 16).as(ir.I16))
	case s.isa == ir.AVX512 && x.Elem == ir.I16:
		return narrowed(x86.Vpmovdw, 0)
	case s.isa == ir.AVX512:
		return narrowed(x86.Vpmovdb, 0)
	}
	words := s.vector(x86.Vpackssdw, xmmBytes, 0, x.reg, s.part(x.reg, x.bytes(), xmmBytes, x.bytes()/xmmBytes-1))
	if x.Elem == ir.I16 {
		return words
	}
	return s.vector(x86.Vpacksswb, xmmBytes, 0, words, words)
}
