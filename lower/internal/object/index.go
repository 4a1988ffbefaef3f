package object

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// Computing an index that is no number changes rax, rcx, rdx and rsi.

// variable returns where a variable of the steps is, while rbx holds the job.
func variable(depth int) x86.Mem { return at(rbx, jobVars+word*depth) }

func (r *routine) symbol(id int) x86.Mem { return past(r.symbols, word*id) }

// index computes an index into a new word of the frame.
func (r *routine) index(a ir.Affine) x86.Mem {
	sum := r.variable(a.Const)
	for _, t := range a.Terms {
		r.atom(t)
		r.apply(x86.Imul, rax, t.Coef)
		r.do(x86.Add, rax, sum)
		r.move(sum, rax)
	}
	return sum
}

// atom computes what a term multiplies, into rax.
func (r *routine) atom(t ir.Term) {
	switch t.Kind {
	case ir.TermVar:
		r.move(rax, variable(t.ID))
	case ir.TermSymbol:
		r.move(rax, r.symbol(t.ID))
	case ir.TermFloorDiv, ir.TermMod:
		r.move(rax, *t.Of)
		r.move(rcx, t.By)
		r.divide(rcx)
		r.move(rsi, rdx)
		r.do(x86.SarImm, rsi, 63) // -1 if the quotient was rounded up
		if t.Kind == ir.TermMod {
			r.move(rax, rdx)
			r.do(x86.And, rsi, rcx)
		}
		r.do(x86.Add, rax, rsi)
	}
}

// combine folds some indices into rax, by a step that combines rax with an operand.
func (r *routine) combine(of []ir.Affine, step func(operand x86.Mem)) {
	value := r.index(of[0])
	defer r.release(value)
	for _, a := range of[1:] {
		operand := r.index(a)
		r.move(rax, value)
		step(operand)
		r.move(value, rax)
	}
	r.move(rax, value)
}

// operate replaces rax by an op of it and an operand. Those of a division are not negative.
func (r *routine) operate(op ir.Op, operand x86.Mem) {
	switch op {
	case ir.OpMin:
		r.least(rax, operand)
	case ir.OpMul:
		r.do(x86.Imul, rax, operand)
	case ir.OpDivU:
		r.divide(operand)
	case ir.OpRemU:
		r.divide(operand)
		r.move(rax, rdx)
	default:
		r.most(rax, operand)
	}
}

// require jumps unless every condition is >= 0.
func (r *routine) require(conditions []ir.Affine, fails label) {
	for _, a := range conditions {
		r.move(rax, a)
		r.branch(rax, x86.Jl, 0, fails)
	}
}
