package x86

import (
	"encoding/binary"
	"math/bits"
)

// fields are the register numbers that an instruction's prefix and ModRM byte hold.
type fields struct {
	reg, vvvv, rm, index, is4 byte

	hasRM, inMemory, hasIs4 bool
}

func (in *Inst) fields() fields {
	f := fields{reg: in.Op.extension}
	for i, o := range in.Op.operands {
		n := in.Regs[i].number()
		switch o.field {
		case 'V', 'G':
			f.reg = n
		case 'H', 'B':
			f.vvvv = n
		case 'L':
			f.is4, f.hasIs4 = n, true
		default:
			f.rm, f.hasRM, f.inMemory = n, true, in.Regs[i] == 0
		}
	}
	if f.inMemory {
		f.rm, f.index = in.Mem.Base.number(), in.Mem.Index.number()
	}
	return f
}

// encode appends an instruction. If that refers to a label or a constant, it
// also returns where the 32-bit distance is to be filled in.
func (in *Inst) encode(code []byte) (_ []byte, distanceAt int) {
	op, f, unit := in.Op, in.fields(), 1
	switch {
	case in.needsEVEX():
		code = in.evexPrefix(code, f)
		if in.Mem.Broadcast {
			unit = op.Broadcast
		} else if f.inMemory {
			unit = op.MemoryBytes(in.width())
		}
	case op.vex:
		code = in.vexPrefix(code, f)
	default:
		code = in.legacyPrefix(code, f)
	}
	opcode, immediate := op.opcode, op.immediate
	if immediate == 'z' && in.Imm == int32(int8(in.Imm)) {
		opcode, immediate = opcode|2, 'b'
	}
	code = append(code, opcode)
	switch {
	case f.inMemory:
		code = in.Mem.encode(code, f, int32(unit))
		distanceAt = len(code) - 4
	case f.hasRM || op.extension != 0:
		code = append(code, 0xC0|f.reg&7<<3|f.rm&7)
	default:
		distanceAt = len(code)
	}
	switch {
	case f.hasIs4:
		code = append(code, f.is4<<4)
	case immediate == 'b':
		code = append(code, byte(in.Imm))
	case immediate != 0:
		code = binary.LittleEndian.AppendUint32(code, uint32(in.Imm))
	}
	return code, distanceAt
}

// rxb returns the fourth bit of each of three register numbers, as REX orders them.
func (f fields) rxb() byte { return f.reg>>3&1<<2 | f.index>>3&1<<1 | f.rm>>3&1 }

func (in *Inst) legacyPrefix(code []byte, f fields) []byte {
	if rex := in.Op.w[0]<<3 | f.rxb(); rex != 0 {
		code = append(code, 0x40|rex)
	}
	if in.Op.space != 0 {
		code = append(code, 0x0F)
	}
	return code
}

func (in *Inst) vexPrefix(code []byte, f fields) []byte {
	op := in.Op
	last := ^f.vvvv&15<<3 | byte(in.width()/32)<<2 | op.prefix
	if op.space == 1 && op.w[0] == 0 && f.rxb()&3 == 0 {
		return append(code, 0xC5, ^f.rxb()>>2<<7|last)
	}
	return append(code, 0xC4, ^f.rxb()<<5|op.space, op.w[0]<<7|last)
}

func (in *Inst) evexPrefix(code []byte, f fields) []byte {
	// The fifth bit of a register in ModRM.rm goes where an index's fourth would,
	// and that of a vector index where vvvv's would.
	op, rxb, v := in.Op, f.rxb()|f.rm>>4<<1, (f.vvvv|f.index)>>4
	last := byte(in.width()/32)<<5 | ^v&1<<3 | in.Mask.number()
	if in.Zero {
		last |= 0x80
	}
	if in.Mem.Broadcast {
		last |= 0x10
	}
	return append(code, 0x62, ^rxb<<5|^f.reg&16|op.space, op.w[1]<<7|^f.vvvv&15<<3|4|op.prefix, last)
}

// encode appends ModRM, SIB and the displacement. A one-byte displacement counts in units.
func (m *Mem) encode(code []byte, f fields, unit int32) []byte {
	const (
		withSIB  = 4 // in ModRM.rm; and in SIB.index, no index
		relative = 5 // in ModRM.rm with no displacement: relative to the next instruction
	)
	reg, base := f.reg&7<<3, f.rm&7
	if m.Constant != "" {
		return append(code, reg|relative, 0, 0, 0, 0)
	}
	mode, short := byte(2), m.Disp/unit
	if m.Disp == 0 && base != relative {
		mode = 0
	} else if int32(int8(short))*unit == m.Disp {
		mode = 1
	}
	switch {
	case m.Index != 0:
		code = append(code, mode<<6|reg|withSIB, byte(bits.TrailingZeros8(m.Scale))<<6|f.index&7<<3|base)
	case base == withSIB:
		code = append(code, mode<<6|reg|withSIB, withSIB<<3|base)
	default:
		code = append(code, mode<<6|reg|base)
	}
	switch mode {
	case 1:
		return append(code, byte(short))
	case 2:
		return binary.LittleEndian.AppendUint32(code, uint32(m.Disp))
	}
	return code
}
