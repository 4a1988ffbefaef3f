package regalloc

import (
	"slices"

	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// loopAlignment is what the address of an innermost loop is a multiple of.
const loopAlignment = 32

// A head is where values are at the top of a loop's body. The zero head stands for no loop.
type head struct {
	loop          *region
	holds         assignment
	used, carries regSet
}

func (h *head) start() int {
	if h.loop == nil {
		return 0
	}
	return h.loop.start
}

func (h *head) end() int {
	if h.loop == nil {
		return never
	}
	return h.loop.end
}

// wants returns the register where v must be at the end of the body, if any.
func (h *head) wants(v *value) x86.Reg {
	if v.feeds != nil && v.feeds.born == h.start() {
		v = v.feeds
	}
	if v.born > h.start() {
		return 0
	}
	return x86.Reg(max(slices.Index(h.holds[:], v), 0))
}

func (h *head) put(v *value, r x86.Reg) {
	h.holds[r] = v
	h.used |= only(r)
}

func (a *allocator) loop(in *mir.Inst) {
	loop, r, outer := in.Loop, a.regions[in], a.head
	h := a.enter(loop, r)
	a.emit(x86.Inst{Op: x86.Mark, For: tag(in)})
	done := a.newLabel()
	if loop.MayBeEmpty {
		a.inPlace(x86.CmpImm, a.of(loop.Carries[0].State), 0)
		a.emit(x86.Inst{Op: x86.Jle, Imm: done})
	}
	if loop.Strip == 0 {
		a.iterations(in, h)
	} else {
		a.strips(loop, r, func() { a.iterations(in, h) })
	}
	a.emit(x86.Inst{Op: x86.Label, Imm: done})
	a.head, a.now = outer, r.end
	a.leave(loop)
}

// iterations emits a loop whose head has been set up, and whose count is positive.
func (a *allocator) iterations(in *mir.Inst, h *head) {
	loop, r, top := in.Loop, h.loop, a.newLabel()
	if loop.Work != 0 {
		a.payForLoop(loop)
	}
	if r.innermost {
		a.emit(x86.Inst{Op: x86.Align, Imm: loopAlignment})
	}
	a.emit(x86.Inst{Op: x86.Label, Imm: top})
	a.head, a.now = h, r.start+1
	for reg := range h.carries.all {
		a.define(h.holds[reg], reg)
	}
	a.releaseDead()
	a.block(loop.Body)

	a.now, a.runs = r.end-1, a.positions[r.end].runs // the next values are still needed
	a.storeCarries(loop, func(c *mir.Carry) *mir.Inst { return c.Next }, func(state *value) bool { return h.wants(state) == 0 })
	a.moveToHead(loop, h, func(c *mir.Carry) *mir.Inst { return c.Next })
	for _, c := range slices.Backward(loop.Carries) { // the count is last, for the jump to fuse with
		if c.Step != 0 {
			a.inPlace(x86.AddImm, a.of(c.State), c.Step)
		}
	}
	a.emit(x86.Inst{Op: x86.Jne, For: tag(in), Imm: top})
	a.runs = a.of(in).runs
}

// inPlace applies an op with an immediate to an integer, wherever that is.
func (a *allocator) inPlace(op *x86.Op, v *value, imm int32) {
	out := x86.Inst{Op: op, For: tag(v.Inst), Regs: [4]x86.Reg{v.reg}, Imm: imm}
	if v.reg == 0 {
		out.Mem = a.operand(v, op, 0)
	}
	a.emit(out)
}

// enter decides on a loop's head, and emits the code that sets it up.
func (a *allocator) enter(loop *mir.Loop, r *region) *head {
	initial := func(c *mir.Carry) *mir.Inst { return c.Init }
	residents := a.residents(loop, r)
	inMemory := func(state *value) bool { return !slices.Contains(residents, state) }
	for _, c := range loop.Carries {
		if state := a.of(c.State); inMemory(state) {
			until := r.end
			if c.Exit != nil {
				until = max(until, a.of(c.Exit).last)
			}
			a.reserveSlot(state, until)
		}
	}
	a.now = r.start - 1 // the initial values are still needed
	a.storeCarries(loop, initial, inMemory)
	a.now = r.start
	h := a.seat(loop, r, residents)
	for reg := range a.busy.all {
		if v := a.holds[reg]; h.holds[reg] != v && a.isLive(v) {
			a.spill(v)
		}
	}
	a.moveToHead(loop, h, initial)
	return h
}

// seat chooses the registers of a loop's head, so that as little as possible moves.
func (a *allocator) seat(loop *mir.Loop, r *region, residents []*value) *head {
	h := &head{loop: r}
	for _, v := range slices.Concat(residents, a.bystanders(r)) {
		if v.reg != 0 {
			h.put(v, v.reg)
		}
	}
	for _, c := range loop.Carries {
		state, from := a.of(c.State), a.of(c.Init).reg
		if from != 0 && !h.used.has(from) && slices.Contains(residents, state) {
			h.put(state, from)
		}
	}
	for _, v := range residents {
		if !slices.Contains(h.holds[:], v) {
			h.put(v, (a.usable[v.Class]&^h.used).pick(only(a.head.wants(v)), ^(a.busy|a.head.used), ^a.busy))
		}
	}
	for reg := range h.used.all {
		if h.holds[reg].born == r.start {
			h.carries |= only(reg)
		}
	}
	return h
}

// bystanders returns the values that a loop does not use, but has room to leave in their registers.
func (a *allocator) bystanders(r *region) []*value {
	var all []*value
	for reg := range a.busy.all {
		if v := a.holds[reg]; r.weights[v] == 0 && a.isLive(v) {
			all = append(all, v)
		}
	}
	slices.SortStableFunc(all, func(v, w *value) int { return a.nextUse(v) - a.nextUse(w) })
	demand := r.demand
	return slices.DeleteFunc(all, func(v *value) bool {
		demand[v.Class]++
		return demand[v.Class] >= a.usable[v.Class].len() // one is kept spare, for a copy
	})
}

// storeCarries gives the carries that live in memory their initial or next values.
func (a *allocator) storeCarries(loop *mir.Loop, source func(*mir.Carry) *mir.Inst, inMemory func(*value) bool) {
	for _, c := range loop.Carries {
		if state := a.of(c.State); inMemory(state) && a.of(source(c)).slot != state.slot {
			a.pinned = 0
			a.emit(store(state.slot, a.fetch(source(c)), state))
		}
	}
}

// moveToHead gives the other carries theirs, and puts the invariants where the head has them.
func (a *allocator) moveToHead(loop *mir.Loop, h *head, source func(*mir.Carry) *mir.Inst) {
	wanted := h.holds
	for _, c := range loop.Carries {
		if r := slices.Index(h.holds[:], a.of(c.State)); r >= 0 {
			wanted[r] = a.of(source(c))
		}
	}
	a.arrange(&wanted)
	a.adopt(&h.holds)
}

// leave hands the place of each carry to its value after the loop.
func (a *allocator) leave(loop *mir.Loop) {
	for _, c := range loop.Carries {
		switch state := a.of(c.State); {
		case c.Exit == nil:
		case state.reg == 0:
			a.of(c.Exit).slot = state.slot
		default:
			r := state.reg
			a.release(r)
			a.define(a.of(c.Exit), r)
		}
	}
	a.releaseDead()
}

func (a *allocator) branch(in *mir.Inst) {
	b, r := in.Branch, a.regions[in]
	otherwise, done := a.newLabel(), a.newLabel()
	a.inPlace(x86.CmpImm, a.of(in.Args[0]), in.Imm)
	a.emit(x86.Inst{Op: x86.Jl, Imm: otherwise})
	before := a.holds

	a.skipped = append(a.skipped, r)
	a.releaseDead()
	a.block(b.Then)
	a.now, a.runs = r.middle, a.positions[r.middle].runs
	if b.Rare && !fails(b.Then) {
		a.restore(before)
	}
	a.skipped = a.skipped[:len(a.skipped)-1]
	afterThen := a.holds
	if len(b.Else) > 0 && !fails(b.Then) {
		a.emit(x86.Inst{Op: x86.Jmp, Imm: done})
	}

	a.emit(x86.Inst{Op: x86.Label, Imm: otherwise})
	a.adopt(&before)
	a.releaseDead()
	a.block(b.Else)
	a.now = r.end
	a.emit(x86.Inst{Op: x86.Label, Imm: done})
	if !fails(b.Then) {
		a.join(&afterThen)
	}
	a.releaseDead()
}

func fails(b mir.Block) bool { return len(b) > 0 && b[len(b)-1].Kind == mir.Fail }

// restore brings back what is still needed of an earlier assignment, so that
// the path which skips a rare branch pays nothing for it.
func (a *allocator) restore(earlier assignment) {
	for r, v := range earlier {
		if v != nil && !a.isLive(v) {
			earlier[r] = nil
		}
	}
	a.arrange(&earlier)
	a.adopt(&earlier)
}

// join keeps in registers only what another path leaves in the same ones.
func (a *allocator) join(other *assignment) {
	for r, v := range other {
		if v == a.holds[r] {
			continue
		}
		if v != nil && a.isLive(v) {
			a.spill(v)
		}
		a.evict(x86.Reg(r))
	}
}
