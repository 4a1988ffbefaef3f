package x86

import (
	"encoding/binary"
	"fmt"

	"github.com/lawloom/lawloom/ir"
)

// Alignment is what the address of assembled code must be a multiple of. So is its length.
const Alignment = 64

// nops holds the recommended no-op of each length.
var nops = [...]string{
	1: "\x90",
	2: "\x66\x90",
	3: "\x0f\x1f\x00",
	4: "\x0f\x1f\x40\x00",
	5: "\x0f\x1f\x44\x00\x00",
	6: "\x66\x0f\x1f\x44\x00\x00",
	7: "\x0f\x1f\x80\x00\x00\x00\x00",
	8: "\x0f\x1f\x84\x00\x00\x00\x00\x00",
	9: "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

// A reference is a distance, from the end of an instruction, that is not known yet.
type reference struct {
	in      *Inst
	at, end int
}

// encodeAll returns code whose references are still to be filled in, and where its labels are.
func encodeAll(insts []Inst, isa ir.ISA) (code []byte, labels map[int32]int, references []reference) {
	code, labels = make([]byte, 0, 8*len(insts)), map[int32]int{}
	for i := range insts {
		switch in := &insts[i]; {
		case in.Op == Label:
			labels[in.Imm] = len(code)
		case in.Op == Mark:
		case in.Op == Align:
			code = pad(code, int(in.Imm))
		case !in.Op.In(isa) || isa != ir.AVX512 && in.needsEVEX():
			panic(fmt.Sprintf("%s has no %s", isa, in))
		default:
			var at int
			if code, at = in.encode(code); in.Op.IsJump() || in.Mem.Constant != "" {
				references = append(references, reference{in, at, len(code)})
			}
		}
	}
	return pad(code, Alignment), labels, references
}

// Assemble returns the instructions as machine code, followed by the constants
// that they name. It panics on one that the instruction set lacks.
func Assemble(insts []Inst, isa ir.ISA) []byte {
	code, labels, references := encodeAll(insts, isa)
	constants := map[string]int{}
	for _, r := range references {
		data := r.in.Mem.Constant
		target, placed := constants[data]
		if data == "" {
			target = labels[r.in.Imm]
		} else if !placed {
			code = pad(code, len(data))
			target, constants[data] = len(code), len(code)
			code = append(code, data...)
		}
		binary.LittleEndian.PutUint32(code[r.at:], uint32(target-r.end))
	}
	return pad(code, Alignment)
}

// A Relocation asks a linker to write Symbol + Addend - At into the four bytes at At.
type Relocation struct {
	Symbol     string
	At, Addend int
}

// AssembleForLinker is like [Assemble], but takes each constant for the name of a symbol.
func AssembleForLinker(insts []Inst, isa ir.ISA) (code []byte, relocations []Relocation) {
	code, labels, references := encodeAll(insts, isa)
	for _, r := range references {
		if symbol := r.in.Mem.Constant; symbol != "" {
			relocations = append(relocations, Relocation{symbol, r.at, r.at - r.end})
		} else {
			binary.LittleEndian.PutUint32(code[r.at:], uint32(labels[r.in.Imm]-r.end))
		}
	}
	return code, relocations
}

// pad appends no-ops up to a multiple of a power of two.
func pad(code []byte, multiple int) []byte {
	for len(code)%multiple != 0 {
		code = append(code, nops[min(-len(code)&(multiple-1), len(nops)-1)]...)
	}
	return code
}
