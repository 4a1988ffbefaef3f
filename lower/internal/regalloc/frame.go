package regalloc

import (
	"encoding/binary"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// transfers are the ops that move a value of each class.
var transfers = [mir.Classes]struct{ move, load, store *x86.Op }{
	mir.Integer: {x86.Mov, x86.Mov, x86.MovStore},
	mir.Vector:  {x86.Vmovaps, x86.Vmovups, x86.VmovupsStore},
	mir.Mask:    {x86.Kmov, x86.Kmov, x86.KmovStore},
}

// A frame hands out stack slots. Each class has a queue of them, and the one
// that was handed out longest ago is the likeliest to be free again.
type frame struct {
	size  int
	slots [mir.Classes][]slot
}

type slot struct {
	offset    int32
	busyUntil int
}

// slotsTried bounds the search for a free slot.
const slotsTried = 4

// reserve returns a slot that nothing else uses between two positions.
func (f *frame) reserve(class mir.Class, bytes, from, to int) int32 {
	for range min(slotsTried, len(f.slots[class])) {
		s := f.slots[class][0]
		free := s.busyUntil < from
		if free {
			s.busyUntil = to
		}
		if f.slots[class] = append(f.slots[class][1:], s); free {
			return s.offset
		}
	}
	offset := roundUp(f.size, bytes)
	f.size = offset + bytes
	f.slots[class] = append(f.slots[class], slot{int32(offset), to})
	return int32(offset)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func (a *allocator) reserveSlot(v *value, until int) {
	bytes := 8
	if v.Class == mir.Vector {
		bytes = a.isa.VectorBytes()
	}
	v.slot = a.frame.reserve(v.Class, bytes, v.born, until)
}

func (v *value) inMemory() bool { return v.slot != 0 || v.Kind == mir.Constant }

// spill sees to it that v has been in memory since its definition.
func (a *allocator) spill(v *value) {
	if !v.inMemory() {
		a.reserveSlot(v, v.last)
		a.spills = append(a.spills, v)
	}
}

func inFrame(slot int32) x86.Mem { return x86.Mem{Base: x86.RSP, Disp: slot} }

func store(slot int32, from x86.Reg, v *value) x86.Inst {
	return x86.Inst{Op: transfers[v.Class].store, Width: v.Size, Mem: inFrame(slot), Regs: [4]x86.Reg{1: from}}
}

// copyTo emits the instruction that gives a register the contents of v.
func (a *allocator) copyTo(r x86.Reg, v *value) {
	if v.reg == 0 || v.IsZero() {
		a.emit(a.load(r, v))
	} else {
		a.emit(x86.Inst{Op: transfers[v.Class].move, Width: v.Size, Regs: [4]x86.Reg{r, v.reg}})
	}
}

// load returns the instruction that fetches a value from memory, or makes a constant anew.
func (a *allocator) load(r x86.Reg, v *value) x86.Inst {
	op, made := transfers[v.Class].load, int32(0)
	if v.Kind == mir.Constant {
		made = tag(v.Inst)
	}
	switch {
	case v.Class == mir.Integer && v.Kind == mir.Constant:
		if n := int64(binary.LittleEndian.Uint64([]byte(v.Data))); n == int64(int32(n)) {
			return x86.Inst{Op: x86.MovImm, For: made, Regs: [4]x86.Reg{r}, Imm: int32(n)}
		}
	case v.Class != mir.Vector:
	case v.IsZero():
		return x86.Inst{Op: x86.Vxor[0], For: made, Regs: [4]x86.Reg{r, r, r}}
	case v.Repeats(4):
		op = x86.Broadcast[2]
	case v.Repeats(8):
		op = x86.Broadcast[3]
	}
	return x86.Inst{Op: op, For: made, Width: v.Size, Regs: [4]x86.Reg{r}, Mem: a.operand(v, op, v.Size)}
}

// operand returns where op can read a value that is in memory.
func (a *allocator) operand(v *value, op *x86.Op, width uint8) x86.Mem {
	switch {
	case v.Kind != mir.Constant:
		return inFrame(v.slot)
	case a.isa == ir.AVX512 && v.Repeats(op.Broadcast):
		return x86.Mem{Constant: v.Data[:op.Broadcast], Broadcast: true}
	}
	bytes := op.MemoryBytes(int(width))
	return x86.Mem{Constant: strings.Repeat(v.Data, max(bytes/len(v.Data), 1))[:bytes]}
}
