package regalloc

import (
	"math/bits"

	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A regSet is a set of registers.
type regSet uint64

func only(r x86.Reg) regSet { return 1 << r }

func regRange(first x86.Reg, n int) regSet { return (1<<n - 1) << first }

func (s regSet) has(r x86.Reg) bool { return s&only(r) != 0 }

func (s regSet) len() int { return bits.OnesCount64(uint64(s)) }

func (s regSet) all(yield func(x86.Reg) bool) {
	for s != 0 && yield(s.pick()) {
		s &= s - 1
	}
}

// pick returns a register of s, from the first of the preferred sets that has one.
func (s regSet) pick(preferred ...regSet) x86.Reg {
	for _, p := range preferred {
		if s&p != 0 {
			s &= p
			break
		}
	}
	return x86.Reg(bits.TrailingZeros64(uint64(s)))
}

// An assignment is the value that each register holds.
type assignment [64]*value

func (a *allocator) free(class mir.Class) regSet { return a.usable[class] &^ a.busy &^ a.pinned }

func (a *allocator) assign(v *value, r x86.Reg) {
	a.holds[r], v.reg = v, r
	a.busy |= only(r)
}

// release empties a register whose value is dead or has another home.
func (a *allocator) release(r x86.Reg) {
	if v := a.holds[r]; v != nil {
		a.holds[r], v.reg = nil, 0
		a.busy &^= only(r)
	}
}

// evict empties a register, and keeps its value in memory if it is still needed.
func (a *allocator) evict(r x86.Reg) {
	if v := a.holds[r]; v != nil && a.isLive(v) {
		a.spill(v)
	}
	a.release(r)
}

// adopt makes an assignment the current one, without any code.
func (a *allocator) adopt(holds *assignment) {
	for r := range a.busy.all {
		a.release(r)
	}
	for r, v := range holds {
		if v != nil {
			a.assign(v, x86.Reg(r))
		}
	}
}

func (a *allocator) releaseDead() {
	for r := range a.busy.all {
		if !a.isLive(a.holds[r]) {
			a.release(r)
		}
	}
}

// define records that the code so far leaves v in r.
func (a *allocator) define(v *value, r x86.Reg) {
	a.assign(v, r)
	v.definedIn, v.definedAt = r, len(a.code)
	// The next value of a carry that lives in memory can go straight there.
	if state := v.feeds; state != nil && a.head.wants(v) == 0 && !a.isLive(state) {
		v.slot = state.slot
		a.spills = append(a.spills, v)
	}
}

// pin keeps an instruction's operands in the registers where they are.
func (a *allocator) pin(in *mir.Inst) {
	for _, operand := range in.Operands() {
		if operand != nil {
			a.pinned |= only(a.of(operand).reg)
		}
	}
}

// retire releases the operands that the instruction is the last to use, and returns their registers.
func (a *allocator) retire(in *mir.Inst) (freed regSet) {
	for _, operand := range in.Operands() {
		if operand == nil {
			continue
		}
		if v := a.of(operand); v.reg != 0 && !a.isLive(v) {
			freed |= only(v.reg)
			a.release(v.reg)
		}
	}
	return freed
}

// fetch returns the pinned register of an operand, which may be nil, loading it if need be.
func (a *allocator) fetch(in *mir.Inst) x86.Reg {
	if in == nil {
		return 0
	}
	v := a.of(in)
	if v.reg == 0 {
		r := a.take(v, 0)
		a.copyTo(r, v)
		a.assign(v, r)
	}
	a.pinned |= only(v.reg)
	return v.reg
}

// overwritable returns a register that holds v, for result to replace it in.
func (a *allocator) overwritable(v, result *value) x86.Reg {
	r := v.reg
	if r == 0 || a.isLive(v) && (a.free(v.Class) != 0 || !v.inMemory()) {
		r = a.take(result, 0)
		a.copyTo(r, v)
	}
	a.evict(r)
	return r
}

// take returns an empty register for v. It prefers the one where the loop wants
// v, then that of a carry which v has just replaced, then one that the loop has no plans for.
func (a *allocator) take(v *value, freed regSet) x86.Reg {
	if a.free(v.Class) == 0 {
		a.evict(a.victim(v.Class))
	}
	return a.free(v.Class).pick(only(a.head.wants(v)), freed&a.head.carries, ^a.head.used)
}

// arrange emits the moves that put each value in its register, all at once.
// A value may be wanted in several. The caller adopts an assignment afterwards.
func (a *allocator) arrange(wanted *assignment) {
	var moves, loads regSet
	for r, v := range wanted {
		switch {
		case v == nil || v.reg == x86.Reg(r):
		case v.reg == 0 || v.IsZero():
			loads |= only(x86.Reg(r))
		default:
			moves |= only(x86.Reg(r))
		}
	}
	for moves != 0 {
		ready := moves
		for r := range moves.all {
			ready &^= only(wanted[r].reg)
		}
		for r := range ready.all {
			a.copyTo(r, wanted[r])
		}
		if ready == 0 { // only cycles are left: one value goes round through memory
			ready = only(moves.pick())
			a.spill(wanted[moves.pick()])
			loads |= ready
		}
		moves &^= ready
	}
	for r := range loads.all {
		a.emit(a.load(r, wanted[r]))
	}
}
