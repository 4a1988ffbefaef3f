package x86

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// A Reg is a register. The zero Reg is none.
type Reg uint8

// The registers of each class are numbered from its first, and all are below 64.
const (
	K0 Reg = 8
	V0 Reg = 32
)

// The general registers that have a role.
const (
	RAX Reg = 16 + iota
	RCX
	RDX
	_
	RSP
	_
	RSI
	RDI
	R8
)

// number returns what the encoding calls the register.
func (r Reg) number() byte {
	switch {
	case r >= V0:
		return byte(r - V0)
	case r >= RAX:
		return byte(r - RAX)
	}
	return byte(r) & 7
}

// A Mem is the address Base + Index*Scale + Disp, or that of a constant.
type Mem struct {
	Base, Index Reg
	Scale       uint8
	Broadcast   bool
	Disp        int32
	Constant    string // its bytes
}

// An Inst is an instruction.
type Inst struct {
	Op    *Op
	Regs  [4]Reg // by operand; the one that is left out is Mem
	For   int32  // if not 0, one more than the ID of the machine IR's value that it is there for
	Mem   Mem
	Imm   int32
	Width uint8 // the vector length, in bytes
	Mask  Reg
	Zero  bool // whether the lanes that Mask leaves out are cleared, and not kept
}

func (in *Inst) width() int { return in.Op.width(int(in.Width)) }

func (in *Inst) needsEVEX() bool {
	return in.Op.evex && (!in.Op.vex || in.width() == 64 || in.Mask != 0 || in.Mem.Broadcast || slices.Max(in.Regs[:]) >= V0+16)
}

// String writes the instruction in Intel's syntax. A constant is shown by its
// value, as in [=0x3f800000].
func (in *Inst) String() string {
	op := in.Op
	switch {
	case op == Label:
		return fmt.Sprintf(".L%d:", in.Imm)
	case op == Align:
		return fmt.Sprintf(".balign %d", in.Imm)
	case op.IsJump():
		return fmt.Sprintf("%s .L%d", op, in.Imm)
	}
	var operands []string
	for i, o := range op.operands {
		if in.Regs[i] == 0 {
			operands = append(operands, in.memoryText(o))
		} else {
			operands = append(operands, in.Regs[i].name(o.bytes(in.width())))
		}
	}
	if in.Mask != 0 {
		operands[0] += " {" + in.Mask.name(0) + "}"
	}
	if in.Zero {
		operands[0] += " {z}"
	}
	if op.immediate != 0 {
		operands = append(operands, fmt.Sprint(in.Imm))
	}
	name := op.names[0]
	if in.needsEVEX() {
		name = op.names[1]
	}
	return strings.TrimSpace(name + " " + strings.Join(operands, ", "))
}

func (r Reg) name(bytes int) string {
	n := r.number()
	switch {
	case r >= V0:
		return fmt.Sprintf("%cmm%d", "xyz"[bytes/32], n)
	case r >= R8 && bytes == 4:
		return fmt.Sprintf("r%dd", n)
	case r >= R8:
		return fmt.Sprintf("r%d", n)
	case r >= RAX:
		return []string{"e", "r"}[bytes/8] + []string{"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"}[n]
	}
	return fmt.Sprintf("k%d", n)
}

var sizeNames = map[int]string{1: "byte", 2: "word", 4: "dword", 8: "qword", 16: "xmmword", 32: "ymmword", 64: "zmmword"}

func (in *Inst) memoryText(o operand) string {
	m := in.Mem
	address := m.Base.name(8)
	if m.Constant != "" {
		address = "=" + constantText(m.Constant)
	}
	if m.Index != 0 {
		indexBytes := 8
		if o.field == 'T' {
			indexBytes = o.bytes(in.width())
		}
		address += fmt.Sprintf(" + %d*%s", m.Scale, m.Index.name(indexBytes))
	}
	if m.Disp != 0 {
		address += strings.Replace(fmt.Sprintf(" + %d", m.Disp), "+ -", "- ", 1)
	}
	size := in.Op.MemoryBytes(in.width())
	switch {
	case in.Op == Lea:
		return "[" + address + "]"
	case m.Broadcast:
		return fmt.Sprintf("%s ptr [%s]{1to%d}", sizeNames[in.Op.Broadcast], address, size/in.Op.Broadcast)
	}
	return fmt.Sprintf("%s ptr [%s]", sizeNames[size], address)
}

// constantText lists 32-bit words, or just the first if all are the same.
func constantText(data string) string {
	var words []string
	for word := range slices.Chunk([]byte(data), 4) {
		words = append(words, fmt.Sprintf("%#x", binary.LittleEndian.Uint32(append(word, 0, 0, 0))))
	}
	if len(words) > 1 && len(slices.Compact(slices.Clone(words))) == 1 {
		return words[0] + " ..."
	}
	return strings.Join(words, " ")
}
