package lower

import (
	"errors"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/native"
	"github.com/lawloom/lawloom/lower/internal/regalloc"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

type (
	// A Chooser returns which of an eviction's candidates does without a register. Every answer gives right code.
	Chooser = regalloc.Chooser
	// An Eviction is a place where there is a register too few, with its Candidates and the Heuristic's answer.
	Eviction = regalloc.Eviction
	// A Candidate describes a value that could lose its register.
	Candidate = regalloc.Candidate
	// Traffic counts a function's Instructions, and those of them that the lack of registers adds, each as often as it is thought to run.
	Traffic = regalloc.Traffic
)

// CompileRevisable is [Compile] for an executable whose registers can be allocated again. Only its
// code changes then, and its memory stays where it is, so that small differences can be timed.
func CompileRevisable(p *loop.Program, target ir.Target) (*Executable, error) {
	return compile(p, target, settings{quantum: quantum, revisable: true})
}

// A Function is one that the calls of a revisable executable run.
type Function struct {
	Kernels []string // the label of each that uses it

	users   []*function
	machine *mir.Func
	isa     ir.ISA
	code    []byte // as it was compiled
}

// An Allocation is a function with registers.
type Allocation struct {
	Traffic

	of    *Function
	insts []x86.Inst
	stack int
	code  []byte // once it has been needed
}

// revisable returns the functions of the body, and makes room on the stack for any allocation of them.
func (g *generated) revisable() (functions []*Function) {
	byOriginal := map[*unit]*Function{}
	for _, u := range g.units[g.prologueUnits:] {
		f := byOriginal[u.original]
		if f == nil {
			f = &Function{machine: u.original.machine, isa: u.target.ISA, code: u.original.code}
			byOriginal[u.original], functions = f, append(functions, f)
			// A slot for each value and for each register at a pause, with as much again for alignment.
			u.original.stack += 2 * f.isa.VectorBytes() * (f.machine.Insts + 64)
		}
		f.Kernels, f.users = append(f.Kernels, u.name), append(f.users, u.function)
	}
	return functions
}

// Functions returns those of a revisable executable, in the order of their first use.
func (e *Executable) Functions() []*Function { return e.functions }

// Allocate gives the function registers. A nil chooser stands for the heuristic. It is safe for concurrent use.
func (f *Function) Allocate(choose Chooser) *Allocation {
	a := &Allocation{of: f}
	a.insts, a.stack, a.Traffic = regalloc.Allocate(f.machine, f.isa, choose)
	if testing.Testing() {
		if err := regalloc.Verify(f.machine, a.insts); err != nil {
			panic(err)
		}
	}
	return a
}

// Code returns the machine code, which must not be changed.
func (a *Allocation) Code() []byte {
	if a.code == nil {
		a.code = x86.Assemble(a.insts, a.of.isa)
	}
	return a.code
}

// Revise has later calls run some allocations of the executable's functions, and the others as they were compiled.
func (e *Executable) Revise(allocations ...*Allocation) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.machine == nil {
		return errClosed
	}
	revised := map[*Function][]byte{}
	for _, a := range allocations {
		if !slices.Contains(e.functions, a.of) || a.stack+native.StackOverhead > e.machine.stackBytes {
			return errors.New("the allocation is not for this executable")
		}
		revised[a.of] = a.Code()
	}
	if len(e.functions) == 0 {
		return nil
	}
	var code []byte
	offsets := make([]int, len(e.functions))
	for i, f := range e.functions {
		own, ok := revised[f]
		if !ok {
			own = f.code
		}
		offsets[i], code = len(code), append(code, own...)
	}
	loaded, err := native.Load(code)
	if err != nil {
		return err
	}
	e.machine.code.Free()
	e.machine.code = loaded
	for i, f := range e.functions {
		for _, user := range f.users {
			user.offset = offsets[i]
		}
	}
	return nil
}
