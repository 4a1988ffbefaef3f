package lower

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/isel"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/regalloc"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A unit is a task on its way to machine code.
type unit struct {
	name    string
	task    isel.Task
	twin    *loop.Twin                  // that the task is for, or nil
	places  map[*loop.Buffer]isel.Place // by its operands
	target  ir.Target
	quantum int // 0 if it never pauses

	fingerprint loop.Fingerprint
	original    *unit        // the first with that fingerprint, which alone has code
	allFails    []*loop.Fail // with those that cannot be reached

	machine *mir.Func
	insts   []x86.Inst
	code    []byte
	stack   int
	err     error
	*function
}

// A function is what remains of a unit at run time.
type function struct {
	offset   int          // in the program's code
	operands []isel.Place // the addresses that it is given
	fails    []*loop.Fail
}

// passes take a task from loop IR to machine IR, to instructions, and to bytes.
var passes = []struct {
	name   string
	run    func(*unit)
	verify func(*unit) error // checks what it leaves
}{
	{"select", func(u *unit) { u.machine, u.fails, u.err = isel.Select(u.task, u.places, u.target) }, verifyMachineIR},
	{"prune", func(u *unit) { mir.Prune(u.machine) }, verifyMachineIR},
	{"merge-masks", func(u *unit) { mir.MergeMasks(u.machine) }, verifyMachineIR}, // before fold-loads, since it moves no load
	{"sink-loads", func(u *unit) { mir.SinkLoads(u.machine) }, verifyMachineIR},   // before fold-loads, after which it would sink arithmetic too
	{"fold-loads", func(u *unit) { mir.FoldLoads(u.machine, u.target.ISA) }, verifyMachineIR},
	{"prune", func(u *unit) { mir.Prune(u.machine) }, verifyMachineIR},
	{"meter", (*unit).meter, verifyMachineIR}, // last, since it counts instructions
	{"allocate", func(u *unit) { u.insts, u.stack, _ = regalloc.Allocate(u.machine, u.target.ISA, nil) }, verifyAllocation},
	{"assemble", func(u *unit) { u.code = x86.Assemble(u.insts, u.target.ISA) }, nil},
}

func verifyMachineIR(u *unit) error  { return mir.Verify(u.machine, u.target.ISA) }
func verifyAllocation(u *unit) error { return regalloc.Verify(u.machine, u.insts) }

func (u *unit) meter() {
	if u.quantum > 0 {
		mir.Meter(u.machine, u.quantum)
	}
}

// compile runs the passes, and in any test verifies each. A broken invariant in one becomes an error that names it.
func (u *unit) compile() {
	var current string
	defer func() {
		if fault := recover(); fault != nil {
			u.err = fmt.Errorf("internal error in pass %s: %v", current, fault)
		}
		if u.err != nil {
			u.err = fmt.Errorf("generating code for %s: %w", u.name, u.err)
		}
	}()
	for _, pass := range passes {
		current = pass.name
		if pass.run(u); u.err != nil {
			return
		}
		if testing.Testing() && pass.verify != nil {
			if err := pass.verify(u); err != nil {
				panic(err)
			}
		}
	}
}

// generated is a program as functions, and the steps that call them.
type generated struct {
	layout
	units          []*unit
	prologueUnits  int // those come first
	prologue, body []kernel
	vars           int // the symbols, and the most index variables that the steps define at once
	width          int // the most operands of a function
}

// quantum is about how many instructions run between two pauses. That is tens of
// microseconds, and a few milliseconds if most of them wait for memory.
const quantum = 1 << 18

// settings say what code is generated for.
type settings struct {
	quantum   int
	linked    bool // whether Go calls only the prologue
	listed    bool // whether the instructions are kept
	revisable bool // whether the machine IR is
}

func generate(p *loop.Program, target ir.Target, s settings) (*generated, error) {
	if isa := target.ISA; isa != ir.AVX2 && isa != ir.AVX512 {
		return nil, fmt.Errorf("unknown instruction set %q", isa)
	}
	if err := p.Verify(); err != nil {
		return nil, err
	}
	g := split(p)
	for i, u := range g.units {
		if u.target = target; !s.linked || i < g.prologueUnits {
			u.quantum = s.quantum
		}
	}
	inParallel(g.units, func(u *unit) { u.identify(g.places) })
	originals := map[loop.Fingerprint]*unit{}
	for _, u := range g.units {
		u.original = cmp.Or(originals[u.fingerprint], u)
		originals[u.fingerprint], g.width = u.original, max(g.width, len(u.operands))
	}
	inParallel(g.units, func(u *unit) {
		if u.original == u {
			u.compile()
		}
		if !s.listed {
			u.insts = nil
		}
		if !s.revisable {
			u.machine = nil
		}
	})
	for _, u := range g.units {
		if u.err != nil {
			return nil, u.err
		} else if u.original != u {
			u.adopt(u.original)
		}
	}
	for _, u := range g.units {
		u.renameFails()
	}
	return g, nil
}

func inParallel(units []*unit, do func(*unit)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(units)) {
		workers.Go(func() {
			for i := next.Add(1); i <= int64(len(units)); i = next.Add(1) {
				do(units[i-1])
			}
		})
	}
	workers.Wait()
}
