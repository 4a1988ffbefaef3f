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

// Assemble returns the instructions as machine code, followed by the constants
// that they name. It panics on one that the instruction set lacks.
func Assemble(insts []Inst, isa ir.ISA) []byte {
	code := make([]byte, 0, 8*len(insts))
	labels := map[int32]int{}
	var references []reference
	for i := range insts {
		switch in := &insts[i]; {
		case in.Op == Label:
			labels[in.Imm] = len(code)
		case in.Op == Align:
			code = pad(code, int(in.Imm))
		case !in.Op.In(isa) || isa != ir.AVX512 && in.needsEVEX():
			panic(fmt.Sprintf("%s has no %s", isa, in))
		default:
			var at int
			if code, at = in.encode(code); in.Op.immediate == 'j' || in.Mem.Constant != "" {
				references = append(references, reference{in, at, len(code)})
			}
		}
	}
	code = pad(code, Alignment)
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

// pad appends no-ops up to a multiple of a power of two.
func pad(code []byte, multiple int) []byte {
	for len(code)%multiple != 0 {
		code = append(code, nops[min(-len(code)&(multiple-1), len(nops)-1)]...)
	}
	return code
}
