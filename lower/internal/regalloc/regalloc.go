// Package regalloc gives machine IR its registers and its frame.
//
// The allocator walks the function once, in order, and knows at each point
// which value each register holds. An operand that is in no register is read
// from memory, by the instruction itself if it can. When no register is free,
// the value that is needed last gives up its own, unless a [Chooser] picks another.
//
// Three choices keep the walk simple and the hot loops clean.
//
// A value that ever loses its register is stored once, right after its
// definition; the store is inserted in hindsight. From then on its slot is valid
// on every path, so dropping it from a register never needs code. A constant
// needs no store: its slot is the constant pool.
//
// Before a loop is entered, its demand for registers is known, and the
// allocator settles which values live in registers at its head: the carries and
// the invariants that it uses most, and then, if there is room, values that only
// pass through. So spills land outside the innermost loop that can do without
// them. The end of the body restores that assignment, which costs nothing when
// each next value was computed into its carry's register, as it is whenever that
// register is free.
//
// An op with several forms takes the one that needs the fewest moves. In
//
//	acc' = fma(a, b, acc)    p' = fma(p, x, 0.5)
//
// the first overwrites acc (vfmadd231), and the second overwrites p and reads the
// constant from memory (vfmadd213).
//
// A function is entered with the stack pointer 8 bytes below a multiple of 64,
// may change every other register, and returns its code in RAX.
package regalloc

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// exit is the label of the function's epilogue.
const exit = 0

type allocator struct {
	*liveness
	isa    ir.ISA
	choose Chooser // or nil
	usable [mir.Classes]regSet

	holds  assignment
	busy   regSet // the registers that hold a value
	pinned regSet // and those that the current instruction needs
	head   *head  // of the innermost loop

	frame      frame
	code       []x86.Inst
	spills     []*value
	safepoints []safepoint
	labels     int32
	traffic    Traffic
	runs       float64 // how often the code in hand is thought to run
}

// Allocate returns the function's instructions, and the bytes of stack that they use. It does not
// change the function. Without a chooser, the heuristic answers each [Eviction].
func Allocate(f *mir.Func, isa ir.ISA, choose Chooser) (code []x86.Inst, stack int, _ Traffic) {
	a := &allocator{liveness: analyze(f), isa: isa, choose: choose, head: &head{}, frame: frame{size: mir.ScratchBytes}}
	a.code = make([]x86.Inst, 0, f.Insts)
	a.usable = [...]regSet{
		mir.Integer: regRange(x86.RAX, 16) &^ only(x86.RSP),
		mir.Vector:  regRange(x86.V0, isa.Registers()),
		mir.Mask:    regRange(x86.K0+1, 7),
	}
	var pauses []x86.Inst
	if f.Fuel > 0 {
		a.startOrResume(f.Fuel)
	}
	if a.block(f.Body); f.Fuel > 0 {
		pauses = a.pauses()
	}

	stack = roundUp(a.frame.size, x86.Alignment) + x86.Alignment
	reserve := int32(stack - 8) // the return address is there already
	code = append(a.withSpills(x86.Inst{Op: x86.AddImm, Regs: [4]x86.Reg{x86.RSP}, Imm: -reserve}),
		x86.Inst{Op: x86.MovImm, Regs: [4]x86.Reg{x86.RAX}},
		x86.Inst{Op: x86.Label, Imm: exit},
		x86.Inst{Op: x86.AddImm, Regs: [4]x86.Reg{x86.RSP}, Imm: reserve},
		x86.Inst{Op: x86.Vzeroupper},
		x86.Inst{Op: x86.Ret},
	)
	return append(code, pauses...), stack, a.traffic
}

// withSpills returns the code after a first instruction, with a store after the
// definition of each spilled value.
func (a *allocator) withSpills(first x86.Inst) []x86.Inst {
	slices.SortStableFunc(a.spills, func(v, w *value) int { return v.definedAt - w.definedAt })
	code, done := append(make([]x86.Inst, 0, len(a.code)+len(a.spills)+8), first), 0
	for _, v := range a.spills {
		code = append(append(code, a.code[done:v.definedAt]...), store(v.slot, v.definedIn, v))
		a.traffic.count(&code[len(code)-1], v.runs, false)
		done = v.definedAt
	}
	return append(code, a.code[done:]...)
}

func (a *allocator) emit(in x86.Inst) {
	a.code = append(a.code, in)
	a.traffic.count(&in, a.runs, in.For != 0 && a.values[in.For-1].Kind == mir.Constant)
}

func (a *allocator) newLabel() int32 {
	a.labels++
	return a.labels
}

func (a *allocator) block(b mir.Block) {
	for _, in := range b {
		v := a.of(in)
		a.now, a.runs, a.pinned = v.born, v.runs, 0
		switch in.Kind {
		case mir.Param:
			a.define(v, x86.Reg(in.Imm))
		case mir.Copy:
			r := a.overwritable(a.of(in.Args[0]), v)
			a.retire(in)
			a.define(v, r)
		case mir.Divide:
			a.divide(in)
		case mir.Repeat:
			a.loop(in)
		case mir.Choose:
			a.branch(in)
		case mir.Pay:
			a.pay(in.Imm)
		case mir.Fail:
			a.emit(x86.Inst{Op: x86.MovImm, Regs: [4]x86.Reg{x86.RAX}, Imm: in.Imm})
			a.emit(x86.Inst{Op: x86.Jmp, Imm: exit})
		default:
			a.machine(in)
		}
	}
}

func (a *allocator) machine(in *mir.Inst) {
	op, args := a.bestForm(in)
	out := x86.Inst{Op: op, For: tag(in), Imm: in.Imm, Width: in.Width, Zero: in.Zero}
	overwritten := in.Merge
	if op.Tied {
		overwritten, args[0] = args[0], nil
	}
	a.pin(in)
	if in.Mem.Exists() {
		out.Mem = a.address(in.Mem)
	}
	out.Mask = a.fetch(in.Mask)
	for i, arg := range args {
		if arg != nil && i == op.MemorySource() && !in.Mem.Exists() && a.bestLeftInMemory(a.of(arg)) {
			out.Mem = a.operand(a.of(arg), op, in.Width)
		} else if arg != nil {
			out.Regs[op.FirstSource()+i] = a.fetch(arg)
		}
	}
	result := a.of(in)
	if overwritten != nil {
		out.Regs[0] = a.overwritable(a.of(overwritten), result)
	}
	freed := a.retire(in)
	if overwritten == nil && in.Class != mir.None {
		a.pinned = 0
		out.Regs[0] = a.take(result, freed)
	}
	a.emit(out)
	if in.Class != mir.None {
		a.define(result, out.Regs[0])
	}
}

// bestForm returns the form of an instruction that costs the fewest moves.
func (a *allocator) bestForm(in *mir.Inst) (op *x86.Op, args [3]*mir.Inst) {
	op, args = in.Op, in.Args
	if len(op.Forms) == 1 {
		return op, args
	}
	least := never
	for _, form := range in.Op.Forms {
		sources := in.Reordered(form)
		if in.Mem.Exists() && sources[form.Op.MemorySource()] != nil || form.Op.Tied && in.Merge != nil && sources[0] != in.Merge {
			continue
		}
		if cost := a.cost(form.Op, sources, a.of(in)); cost < least {
			op, args, least = form.Op, sources, cost
		}
	}
	return op, args
}

func (a *allocator) cost(op *x86.Op, sources [3]*mir.Inst, result *value) int {
	const move = 4 // and below that, how far the result lands from where a loop wants it
	cost := 0
	for i, source := range sources {
		if source == nil {
			continue
		}
		v := a.of(source)
		switch {
		case i > 0 || !op.Tied:
			if v.reg == 0 && i != op.MemorySource() {
				cost += move
			}
		case v.reg == 0 || a.isLive(v):
			cost += move + 2
		case v.reg == a.head.wants(result):
		case a.head.carries.has(v.reg):
			cost++
		default:
			cost += 2
		}
	}
	return cost
}

// bestLeftInMemory reports whether loading v would not pay: it is not used
// again in this iteration, or would push another value out.
func (a *allocator) bestLeftInMemory(v *value) bool {
	return v.reg == 0 && (a.nextUse(v) >= a.head.end() || a.free(v.Class) == 0)
}

func (a *allocator) address(m mir.Address) x86.Mem {
	out := x86.Mem{Base: x86.RSP, Index: a.fetch(m.Index), Scale: m.Scale, Disp: m.Disp, Broadcast: m.Broadcast}
	if m.Base != nil {
		out.Base = a.fetch(m.Base)
	}
	return out
}

// divide uses the one instruction that has no choice of registers.
func (a *allocator) divide(in *mir.Inst) {
	a.now-- // the operands are still needed
	a.evict(x86.RAX)
	a.evict(x86.RDX)
	a.now++
	a.pinned = only(x86.RAX) | only(x86.RDX)
	a.copyTo(x86.RAX, a.of(in.Args[0]))
	divisor := a.fetch(in.Args[1])
	a.emit(x86.Inst{Op: x86.MovImm, Regs: [4]x86.Reg{x86.RDX}})
	a.emit(x86.Inst{Op: x86.Div, For: tag(in), Regs: [4]x86.Reg{divisor}})
	a.retire(in)
	a.define(a.of(in), x86.RAX)
}
