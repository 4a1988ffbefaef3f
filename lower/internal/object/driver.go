package object

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A Driver writes the steps of the plain entry. The variables of its indices are the symbols again, and then go by depth.
type Driver struct {
	w *writer
	r *routine // in which rbx holds the job
}

const (
	badWorkspace = 1    // the error code
	maxThreads   = 4096 // keeps the size of a workspace from overflowing
)

// run writes the plain entry. Within the object it has a local name, which no other object can take over.
func (w *writer) run() {
	w.routine(symbol{name: w.local("run")}, 0, func(r *routine) {
		w.takeSizes(r)
		args, results := make([]x86.Mem, len(w.Args)), make([]x86.Mem, len(w.Results))
		for _, ports := range [][]x86.Mem{args, results} {
			for i := range ports {
				ports[i] = r.param()
			}
		}
		workspace, size, parallel := r.param(), r.param(), r.param()
		w.deriveSizes(r, r.exit)
		r.move(rbx, address(r.reserve(w.jobTable()/word+len(w.Table))))
		w.startJob(r, workspace, size, parallel)

		inWorkspace := func(offset ir.Affine) x86.Mem {
			r.move(rax, offset)
			r.do(x86.Add, rax, workspace)
			return r.variable(rax)
		}
		r.move(at(rbx, jobLanes), inWorkspace(w.fixedBytes))
		written := w.written()
		for _, arg := range written {
			contents := args[arg]
			if offset, apart := w.updates[arg]; apart {
				contents = inWorkspace(offset)
			}
			results = append(results, contents)
		}
		globals, giveState := w.takeState(r)
		for _, g := range globals {
			args, results = append(args, g.before), append(results, g.after)
		}
		for i, slot := range w.Table {
			to := at(rbx, w.jobTable()+word*i)
			switch {
			case slot.Kind == loop.Shared:
				r.move(to, inWorkspace(slot.Start))
			case slot.Kind == loop.Argument:
				r.move(to, args[slot.Place])
			case slot.Kind == loop.Result:
				r.move(to, results[slot.Place])
			case len(slot.Data) > 0:
				r.move(to, address(w.constant(w.local("constant"), slot.Data, cacheLine)))
			default:
				r.move(to, workspace) // no byte of it is read
			}
		}

		w.Steps(&Driver{w, r})
		for i, arg := range written {
			if _, apart := w.updates[arg]; apart {
				r.copyBytes(args[arg], results[len(w.Results)+i], w.args[arg].bytes)
			}
		}
		r.move(rax, 0)
		giveState()
	})
	w.export(w.prefix + "_run")
}

func (r *routine) copyBytes(to, from any, count ir.Affine) {
	r.move(rcx, count)
	r.move(rdi, to)
	r.move(rsi, from)
	r.do(x86.Rep)
	r.do(x86.Movsb)
}

// export gives the last function a global name too.
func (w *writer) export(name string) {
	s := w.symbols[len(w.symbols)-1]
	s.name, s.global = name, true
	w.symbols = append(w.symbols, s)
}

// startJob hands on the symbols, settles the number of threads, and checks and aligns the workspace.
func (w *writer) startJob(r *routine, workspace, size, parallel x86.Mem) {
	counted := r.label()
	if n := w.Code.AllSymbols(); n > 0 {
		r.copyBytes(address(variable(0)), address(r.symbols), ir.Fixed(word*n))
	}
	r.move(at(rbx, jobLaneBytes), w.laneBytes)
	r.move(at(rbx, jobError), 0)
	r.move(at(rbx, jobParallel), parallel)
	r.move(rdi, 1)
	r.branch(rax, x86.Je, 0, counted)
	r.branch(at(rax, parallelRun), x86.Je, 0, counted)
	r.move(rdi, at(rax, parallelThreads))
	r.here(counted)
	w.sizeFor(r)
	r.move(rsi, rax)
	r.move(at(rbx, jobThreads), rdi)

	r.move(rax, badWorkspace)
	r.move(rdx, size)
	r.do(x86.Cmp, rdx, rsi)
	r.do(x86.Jb, r.exit)
	r.branch(workspace, x86.Je, 0, r.exit)
	r.do(x86.AddImm, workspace, cacheLine-1)
	r.do(x86.AndImm, workspace, -cacheLine)
}

// sizeFor brings a number of threads in rdi within bounds, and computes the size of their workspace into rax.
func (w *writer) sizeFor(r *routine) {
	r.move(rcx, 1)
	r.most(rdi, rcx)
	r.move(rcx, maxThreads)
	r.least(rdi, rcx)
	base := r.index(w.baseBytes())
	defer r.release(base)
	r.move(rax, w.laneBytes)
	r.do(x86.Imul, rax, rdi)
	r.do(x86.Add, rax, base)
}

// Invoke calls a function once.
func (d *Driver) Invoke(f *Function) { d.Sweep(f, ir.Fixed(0), ir.Fixed(1), 0) }

// Sweep calls a function for the iterations [lo, hi). Threads take at most batch
// of them at a time; if that is 0, they run in order.
func (d *Driver) Sweep(f *Function, lo, hi ir.Affine, batch int) {
	first, end := d.r.index(lo), d.r.index(hi)
	defer d.r.release(first)
	for i, place := range f.Operands {
		d.r.move(rax, at(rbx, d.w.jobTable()+word*place.Slot))
		d.r.apply(x86.Add, rax, place.Offset)
		d.r.move(at(rbx, d.w.jobOperands()+word*i), rax)
	}
	function, firstError := d.w.add(f)
	d.r.call(address(named(d.w.local("sweep"))), rbx, function, firstError, first, end, batch)
	d.r.branch(rax, x86.Jne, 0, d.r.exit)
}

// Repeat runs the steps that body writes, with a variable over [lo, hi).
func (d *Driver) Repeat(depth int, lo, hi ir.Affine, body func()) {
	r := d.r
	first, end := d.r.index(lo), d.r.index(hi)
	defer r.release(first)
	r.move(variable(depth), first)
	next, done := r.mark(), r.label()
	r.move(rax, variable(depth))
	r.do(x86.Cmp, rax, end)
	r.do(x86.Jge, done)
	body()
	r.do(x86.AddImm, variable(depth), 1)
	r.do(x86.Jmp, next)
	r.here(done)
}

// Define sets a variable to an op of some indices, as a [loop.Let] does.
func (d *Driver) Define(depth int, op ir.Op, of []ir.Affine) {
	d.r.combine(of, func(operand x86.Mem) { d.r.operate(op, operand) })
	d.r.move(variable(depth), rax)
}

// Choose runs the steps that then writes if every condition is >= 0, and otherwise the others.
func (d *Driver) Choose(conds []ir.Affine, then, otherwise func()) {
	r := d.r
	fails, done := r.label(), r.label()
	r.require(conds, fails)
	then()
	r.do(x86.Jmp, done)
	r.here(fails)
	otherwise()
	r.here(done)
}
