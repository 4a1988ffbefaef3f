package object

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A Driver writes the steps of the plain entry. Its indices number the variables by depth.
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
		args, results := make([]x86.Mem, len(w.Args)), make([]x86.Mem, len(w.Results))
		for _, ports := range [][]x86.Mem{args, results} {
			for i := range ports {
				ports[i] = r.param()
			}
		}
		workspace, size, parallel := r.param(), r.param(), r.param()
		r.move(rbx, address(r.reserve(w.jobTable()/word+len(w.Table))))
		w.startJob(r, workspace, size, parallel)

		inWorkspace := func(offset int) x86.Mem {
			r.move(rax, workspace)
			r.apply(x86.Add, rax, offset)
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
				r.move(to, workspace)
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
				r.move(rdi, args[arg])
				r.move(rsi, results[len(w.Results)+i])
				r.move(rcx, w.Args[arg].bytes())
				r.do(x86.Rep)
				r.do(x86.Movsb)
			}
		}
		r.move(rax, 0)
		giveState()
	})
	w.export(w.prefix + "_run")
}

// export gives the last function a global name too.
func (w *writer) export(name string) {
	s := w.symbols[len(w.symbols)-1]
	s.name, s.global = name, true
	w.symbols = append(w.symbols, s)
}

// startJob settles the number of threads, and checks and aligns the workspace.
func (w *writer) startJob(r *routine, workspace, size, parallel x86.Mem) {
	counted := r.label()
	r.move(at(rbx, jobError), 0)
	r.move(at(rbx, jobParallel), parallel)
	r.move(rdi, 1)
	r.branch(rax, x86.Je, 0, counted)
	r.branch(at(rax, parallelRun), x86.Je, 0, counted)
	r.move(rdi, at(rax, parallelThreads))
	r.here(counted)
	w.sizeFor(r, rdi, rsi)
	r.move(at(rbx, jobThreads), rdi)

	r.move(rax, badWorkspace)
	r.move(rdx, size)
	r.do(x86.Cmp, rdx, rsi)
	r.do(x86.Jb, r.exit)
	r.branch(workspace, x86.Je, 0, r.exit)
	r.do(x86.AddImm, workspace, cacheLine-1)
	r.do(x86.AndImm, workspace, -cacheLine)
}

// sizeFor brings a number of threads within bounds, and computes the size of their workspace.
func (w *writer) sizeFor(r *routine, threads, size x86.Reg) {
	r.move(rcx, 1)
	r.most(threads, rcx)
	r.move(rcx, maxThreads)
	r.least(threads, rcx)
	r.move(size, w.laneBytes)
	r.do(x86.Imul, size, threads)
	r.apply(x86.Add, size, w.baseBytes())
}

// Invoke calls a function once.
func (d *Driver) Invoke(f *Function) { d.Sweep(f, ir.Fixed(0), ir.Fixed(1), 0) }

// Sweep calls a function for the iterations [lo, hi). Threads take at most batch
// of them at a time; if that is 0, they run in order.
func (d *Driver) Sweep(f *Function, lo, hi ir.Affine, batch int) {
	first, end := d.index(lo), d.index(hi)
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
	first, end := d.index(lo), d.index(hi)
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

// Define sets a variable to the OpMin or OpMax of some indices.
func (d *Driver) Define(depth int, op ir.Op, of []ir.Affine) {
	r, extremum := d.r, d.r.most
	if op == ir.OpMin {
		extremum = r.least
	}
	value := d.index(of[0])
	defer r.release(value)
	for _, a := range of[1:] {
		r.move(rax, d.index(a))
		extremum(rax, value)
		r.move(value, rax)
	}
	r.move(variable(depth), value)
}

// Choose runs the steps that then writes if every condition is >= 0, and otherwise the others.
func (d *Driver) Choose(conds []ir.Affine, then, otherwise func()) {
	r := d.r
	fails, done := r.label(), r.label()
	for _, a := range conds {
		value := d.index(a)
		r.branch(value, x86.Jl, 0, fails)
		r.release(value)
	}
	then()
	r.do(x86.Jmp, done)
	r.here(fails)
	otherwise()
	r.here(done)
}

func variable(depth int) x86.Mem { return at(rbx, jobVars+word*depth) }

// index computes an index into a new word of the frame.
func (d *Driver) index(a ir.Affine) x86.Mem {
	r := d.r
	sum := r.variable(a.Const)
	for _, t := range a.Terms {
		d.atom(t)
		r.apply(x86.Imul, rax, t.Coef)
		r.do(x86.Add, rax, sum)
		r.move(sum, rax)
	}
	return sum
}

// atom computes what a term multiplies, into rax.
func (d *Driver) atom(t ir.Term) {
	r := d.r
	if t.Kind == ir.TermVar {
		r.move(rax, variable(t.ID))
		return
	}
	dividend := d.index(*t.Of)
	defer r.release(dividend)
	r.move(rax, dividend)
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
