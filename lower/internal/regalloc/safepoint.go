package regalloc

import (
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A function pauses by storing its live registers in its frame, and returning the
// number of the safepoint, negated. Called again on the same stack with that in R8,
// it finds the frame as it left it, and goes on. Everything that safepoints need
// is in the frame, so they change nothing about the allocation of registers.

// The words of a metered function's frame that follow its scratch memory.
const (
	fuelSlot = mir.ScratchBytes + 8*iota
	borrowedSlot
	meteredBytes
)

// resume is the label of the code that finds the safepoint to go on from.
const resume = -1

// A safepoint is a place where the function may pause.
type safepoint struct {
	pause, back int32 // labels
	holds       assignment
}

// startOrResume is what a metered function begins with.
func (a *allocator) startOrResume(fuel int32) {
	a.frame.size = meteredBytes
	a.emit(x86.Inst{Op: x86.MovImm, Regs: [4]x86.Reg{x86.RAX}, Imm: fuel})
	a.emit(storeWord(fuelSlot, x86.RAX))
	a.emit(x86.Inst{Op: x86.CmpImm, Regs: [4]x86.Reg{x86.R8}})
	a.emit(x86.Inst{Op: x86.Jl, Imm: resume})
}

func storeWord(slot int32, from x86.Reg) x86.Inst {
	return x86.Inst{Op: x86.MovStore, Mem: inFrame(slot), Regs: [4]x86.Reg{1: from}}
}

// withScratch lends an integer register that does not hold v. It leaves the flags as use does.
func (a *allocator) withScratch(v *value, use func(x86.Reg)) {
	if free := a.usable[mir.Integer] &^ a.busy; free != 0 {
		use(free.pick())
		return
	}
	r := (a.usable[mir.Integer] &^ only(v.reg)).pick()
	a.emit(storeWord(borrowedSlot, r))
	use(r)
	a.emit(x86.Inst{Op: x86.Mov, Regs: [4]x86.Reg{r}, Mem: inFrame(borrowedSlot)})
}

// pay takes a fixed amount of fuel.
func (a *allocator) pay(work int32) {
	a.emit(x86.Inst{Op: x86.AddImm, Mem: inFrame(fuelSlot), Imm: -work})
	a.pauseIfSpent()
}

// payForLoop takes the fuel for all the iterations of a loop that is not empty.
func (a *allocator) payForLoop(loop *mir.Loop) {
	count := a.of(loop.Carries[0].State)
	a.withScratch(count, func(scratch x86.Reg) {
		work := x86.Inst{Op: x86.ImulImm, Regs: [4]x86.Reg{scratch, count.reg}, Imm: -loop.Work}
		if count.reg == 0 {
			work.Mem = inFrame(count.slot)
		}
		a.emit(work)
		a.emit(x86.Inst{Op: x86.AddStore, Mem: inFrame(fuelSlot), Regs: [4]x86.Reg{1: scratch}})
	})
	a.pauseIfSpent()
}

// strips surrounds the loop that inner emits with one that gives it its count a strip at a time.
func (a *allocator) strips(loop *mir.Loop, r *region, inner func()) {
	count, next := a.of(loop.Carries[0].State), a.newLabel()
	left := a.frame.reserve(mir.Integer, 8, r.start, r.end)
	a.withScratch(count, func(scratch x86.Reg) {
		a.copyTo(scratch, count)
		a.emit(storeWord(left, scratch))
	})
	a.emit(x86.Inst{Op: x86.Label, Imm: next})
	a.withScratch(count, func(scratch x86.Reg) {
		a.emit(x86.Inst{Op: x86.MovImm, Regs: [4]x86.Reg{scratch}, Imm: loop.Strip})
		a.emit(x86.Inst{Op: x86.Cmp, Regs: [4]x86.Reg{scratch}, Mem: inFrame(left)})
		a.emit(x86.Inst{Op: x86.Cmovg, For: tag(count.Inst), Regs: [4]x86.Reg{scratch}, Mem: inFrame(left)})
		if count.reg == 0 {
			a.emit(storeWord(count.slot, scratch))
		} else {
			a.emit(x86.Inst{Op: x86.Mov, Regs: [4]x86.Reg{count.reg, scratch}})
		}
	})
	inner()
	a.emit(x86.Inst{Op: x86.AddImm, Mem: inFrame(left), Imm: -loop.Strip})
	a.emit(x86.Inst{Op: x86.Jg, Imm: next})
}

func (a *allocator) pauseIfSpent() {
	s := safepoint{a.newLabel(), a.newLabel(), a.holds}
	a.emit(x86.Inst{Op: x86.Jl, Imm: s.pause})
	a.emit(x86.Inst{Op: x86.Label, Imm: s.back})
	a.safepoints = append(a.safepoints, s)
}

// pauses returns the code that leaves the function at each safepoint, and comes back to it.
func (a *allocator) pauses() []x86.Inst {
	var leave, back []x86.Inst
	width := a.isa.VectorBytes()
	first := roundUp(a.frame.size, width)
	for i, s := range a.safepoints {
		code, other, slot := int32(-1-i), a.newLabel(), first
		leave = append(leave, x86.Inst{Op: x86.Label, Imm: s.pause})
		back = append(back, x86.Inst{Op: x86.CmpImm, Regs: [4]x86.Reg{x86.R8}, Imm: code}, x86.Inst{Op: x86.Jne, Imm: other})
		for r, v := range s.holds {
			if v != nil {
				leave = append(leave, store(int32(slot), x86.Reg(r), v))
				back = append(back, x86.Inst{Op: transfers[v.Class].load, Width: v.Size, Regs: [4]x86.Reg{x86.Reg(r)}, Mem: inFrame(int32(slot))})
				slot += width
			}
		}
		a.frame.size = max(a.frame.size, slot)
		leave = append(leave, x86.Inst{Op: x86.MovImm, Regs: [4]x86.Reg{x86.RAX}, Imm: code}, x86.Inst{Op: x86.Jmp, Imm: exit})
		back = append(back, x86.Inst{Op: x86.Jmp, Imm: s.back}, x86.Inst{Op: x86.Label, Imm: other})
	}
	return append(append(leave, x86.Inst{Op: x86.Label, Imm: resume}), back...)
}
