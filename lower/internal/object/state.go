package object

import (
	"slices"

	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A global has two buffers in the object's writable data. A call reads one and
// writes the other, and only if it succeeds do they change places. The first
// call reads the initial value, which is a constant.

// A global is some state during a call.
type global struct {
	current       x86.Mem // holds the address of its contents, or null before any call has succeeded
	before, after x86.Mem // variables that hold addresses
}

// takeState waits until no other call has the state, and returns where that is.
// The code of giveState keeps the new contents, unless a jump to the exit leads there.
func (w *writer) takeState(r *routine) (globals []global, giveState func()) {
	if len(w.State) == 0 {
		return nil, func() {}
	}
	// The lock is free at 0. It is no ticket lock, whose queue stalls when threads outnumber cores.
	lock := w.zeros(w.local("lock"), word)
	wait, try := r.label(), r.label()
	r.do(x86.Jmp, try)
	r.here(wait)
	r.do(x86.Rep)
	r.do(x86.Nop) // which is pause
	r.here(try)
	r.branch(lock, x86.Jne, 0, wait)
	r.move(rax, 1)
	r.do(x86.Xchg, lock, rax)
	r.branch(rax, x86.Jne, 0, wait)

	for _, initial := range w.State {
		globals = append(globals, w.findGlobal(r, initial.Data))
	}
	exit := r.exit
	r.exit = r.label()
	return globals, func() {
		for _, g := range globals {
			r.move(rcx, g.after)
			r.move(g.current, rcx)
		}
		r.here(r.exit)
		r.move(rcx, 0)
		r.move(lock, rcx)
		r.exit = exit
	}
}

func (w *writer) findGlobal(r *routine, initial []byte) global {
	current := w.zeros(w.local("current"), word)
	one, other := w.zeros(w.local("state"), len(initial)), w.zeros(w.local("state"), len(initial))
	first := other
	if slices.ContainsFunc(initial, func(b byte) bool { return b != 0 }) {
		first = w.constant(w.local("initial"), initial, cacheLine)
	}
	begun, chosen := r.label(), r.label()
	r.move(rsi, current)
	r.branch(rsi, x86.Jne, 0, begun)
	r.move(rsi, address(first))
	r.here(begun)
	r.move(rdi, address(one))
	r.do(x86.Cmp, rdi, rsi)
	r.do(x86.Jne, chosen)
	r.move(rdi, address(other))
	r.here(chosen)
	return global{current, r.variable(rsi), r.variable(rdi)}
}
