package object

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

const (
	rax = x86.RAX + iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	_
	_
	r12
	r13
	r14
	r15

	xmm0 = x86.V0
)

// The System V convention.
var (
	integerParams = []x86.Reg{rdi, rsi, rdx, rcx, r8, r9}
	calleeSaved   = []x86.Reg{rbx, r12, r13, r14, r15} // and rbp
)

const (
	floatParams = 8
	word        = 8
)

// A label is a place in a routine.
type label int32

// A routine is a function of the driver, while it is written. It follows the
// System V convention. Its variables are in its frame, which starts at a multiple of 64.
type routine struct {
	insts  []x86.Inst
	labels label
	exit   label // returns with rax

	symbols x86.Mem // where the first is

	used, frame              int // bytes: now, and at most
	integers, floats, passed int // the parameters taken so far: from registers, and from the stack
}

// routine adds a function, which can pass that many words to others.
func (w *writer) routine(s symbol, passes int, body func(*routine)) {
	r := &routine{}
	r.exit = r.label()
	r.reserve(passes)
	base := r.reserve(1) // generated functions do not keep rbp

	r.do(x86.Push, rbp)
	r.move(rbp, rsp)
	for _, reg := range calleeSaved {
		r.do(x86.Push, reg)
	}
	grow := len(r.insts)
	r.do(x86.AddImm, rsp, 0)
	r.do(x86.AndImm, rsp, -x86.Alignment)
	r.move(base, rbp)
	body(r)
	r.insts[grow].Imm = -int32(r.frame)
	r.here(r.exit)
	r.move(rbp, base)
	r.do(x86.Lea, rsp, at(rbp, -word*len(calleeSaved)))
	for _, reg := range slices.Backward(calleeSaved) {
		r.do(x86.Pop, reg)
	}
	r.do(x86.Pop, rbp)
	r.do(x86.Ret)

	code, relocations := x86.AssembleForLinker(r.insts, ir.AVX2)
	w.define(s, code, relocations)
	w.stack += r.frame + 2*x86.Alignment
}

// do adds an instruction. Its operands are registers, memory, labels and numbers that fit 32 bits.
func (r *routine) do(op *x86.Op, operands ...any) {
	in := x86.Inst{Op: op}
	for i, operand := range operands {
		switch o := operand.(type) {
		case x86.Reg:
			in.Regs[i] = o
		case x86.Mem:
			in.Mem = o
		case label:
			in.Imm = int32(o)
		default:
			in.Imm = int32(o.(int))
		}
	}
	r.insts = append(r.insts, in)
}

func at(base x86.Reg, offset int) x86.Mem { return x86.Mem{Base: base, Disp: int32(offset)} }

func past(m x86.Mem, bytes int) x86.Mem { return at(m.Base, int(m.Disp)+bytes) }

// An address is an operand of [routine.move] that stands for where some memory is.
type address x86.Mem

// move copies a word to a register or to memory, from a register, memory, an
// address, an index or any number. It changes rax if neither end is a register.
func (r *routine) move(to, from any) {
	if _, inMemory := to.(x86.Mem); inMemory {
		if _, inRegister := from.(x86.Reg); !inRegister {
			r.move(rax, from)
			from = rax
		}
		r.do(x86.MovStore, to, from)
		return
	}
	switch from := from.(type) {
	case address:
		r.do(x86.Lea, to, x86.Mem(from))
	case ir.Affine:
		if from.IsFixed() {
			r.move(to, from.Const)
			return
		}
		value := r.index(from)
		r.move(to, value)
		r.release(value)
	case int:
		low := int(int32(from))
		if low == from {
			r.do(x86.MovImm, to, from)
			return
		}
		r.do(x86.MovImm, to, (from-low)>>32)
		r.do(x86.ImulImm, to, to, 1<<16)
		r.do(x86.ImulImm, to, to, 1<<16)
		r.do(x86.AddImm, to, low)
	default:
		r.do(x86.Mov, to, from)
	}
}

// apply is an op of two operands whose second is any number. It changes rcx.
func (r *routine) apply(op *x86.Op, to x86.Reg, n int) {
	r.move(rcx, n)
	r.do(op, to, rcx)
}

// least and most replace a register by the extremum of it and another operand.
func (r *routine) least(to x86.Reg, other any) {
	r.do(x86.Cmp, to, other)
	r.do(x86.Cmovg, to, other)
}

func (r *routine) most(to x86.Reg, other any) {
	r.do(x86.Cmp, to, other)
	r.do(x86.Cmovl, to, other)
}

// divide leaves the quotient of rax in rax, rounded toward zero, and the remainder in rdx.
func (r *routine) divide(by any) {
	r.do(x86.Cqo)
	r.do(x86.Idiv, by)
}

func (r *routine) label() label {
	r.labels++
	return r.labels
}

func (r *routine) here(l label) { r.do(x86.Label, l) }

// mark returns a label for this place.
func (r *routine) mark() label {
	l := r.label()
	r.here(l)
	return l
}

// branch compares an operand with a small number, and makes a conditional jump.
func (r *routine) branch(operand any, jump *x86.Op, n int, to label) {
	r.do(x86.CmpImm, operand, n)
	r.do(jump, to)
}

// reserve returns words of the frame.
func (r *routine) reserve(words int) x86.Mem {
	start := r.used
	r.used += words * word
	r.frame = max(r.frame, r.used)
	return at(rsp, start)
}

// release gives back what has been reserved since some words, and those too.
func (r *routine) release(first x86.Mem) { r.used = int(first.Disp) }

// variable returns a word of the frame that starts as an operand of [routine.move].
func (r *routine) variable(value any) x86.Mem {
	m := r.reserve(1)
	r.move(m, value)
	return m
}

// param returns where the next integer or pointer parameter is kept. All are taken before anything else is done.
func (r *routine) param() x86.Mem {
	if r.integers == len(integerParams) {
		return r.stackParam()
	}
	r.integers++
	return r.variable(integerParams[r.integers-1])
}

func (r *routine) floatParam() x86.Mem {
	if r.floats == floatParams {
		return r.stackParam()
	}
	m := r.reserve(1)
	r.do(x86.StoreLow.Of(word), m, xmm0+x86.Reg(r.floats))
	r.floats++
	return m
}

func (r *routine) stackParam() x86.Mem {
	r.passed++
	return at(rbp, word*(1+r.passed)) // past rbp and the return address
}

// call passes operands of [routine.move] to the function whose address is another. Only the first may be an index.
func (r *routine) call(function any, args ...any) {
	for i, arg := range args {
		if i < len(integerParams) {
			r.move(integerParams[i], arg)
		} else {
			r.move(at(rsp, word*(i-len(integerParams))), arg)
		}
	}
	r.move(rax, function)
	r.do(x86.Call, rax)
}
