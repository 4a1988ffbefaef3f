package object

import "github.com/lawloom/lawloom/lower/internal/x86"

// A job is the state of a call that all its threads see. These are the offsets of its words.
const (
	jobParallel = word * iota // the caller's parallel-for
	jobThreads
	jobLanes
	jobLaneBytes
	jobError

	// The sweep that is under way.
	jobFunction
	jobFirstError
	jobTasks
	jobPiece // how many iterations a task takes at a time

	jobVars // and after those, the table
)

func (w *writer) jobOperands() int { return jobVars + word*w.Vars }
func (w *writer) jobTable() int    { return w.jobOperands() + word*w.Width }

// A lane is a thread's part of the workspace: its share of a loop's iterations, and its private arena.
const (
	laneNext    = 0
	laneEnd     = word
	lanePrivate = cacheLine
)

// The fields of lawloom_parallel.
const (
	parallelThreads = word * iota
	parallelRun
	parallelContext
)

const (
	// piecesPerTask is the fewest pieces that a share is cut into, so that there is something to steal.
	piecesPerTask = 4
	// defaultMXCSR rounds to nearest, keeps subnormal numbers and masks every exception.
	defaultMXCSR = 0x1f80
)

// sweep writes the routine that runs the iterations [lo, hi) of a function, and
// returns the job's error. Threads take at most batch of them at a time; if that
// is 0, they run in order.
func (w *writer) sweep() {
	w.routine(symbol{name: w.local("sweep")}, 0, func(r *routine) {
		job, function, firstError, lo, hi, batch := r.param(), r.param(), r.param(), r.param(), r.param(), r.param()
		const count, tasks, share = r12, r13, r14
		deal, alone := r.label(), r.label()
		r.move(rbx, job)
		r.move(at(rbx, jobFunction), function)
		r.move(at(rbx, jobFirstError), firstError)
		r.move(rax, 0)
		r.move(count, hi)
		r.do(x86.Sub, count, lo)
		r.branch(count, x86.Jle, 0, r.exit)

		r.move(tasks, 1)
		r.move(at(rbx, jobPiece), count)
		r.branch(batch, x86.Je, 0, deal)
		r.move(tasks, at(rbx, jobThreads))
		r.least(tasks, count)
		r.branch(tasks, x86.Je, 1, deal)
		r.do(x86.ImulImm, rcx, tasks, piecesPerTask)
		r.move(rax, count)
		r.divide(rcx)
		r.least(rax, batch)
		r.move(rcx, 1)
		r.most(rax, rcx)
		r.move(at(rbx, jobPiece), rax)

		// Each task starts with the same contiguous share on every call, and so finds its data in its own cache.
		r.here(deal)
		r.move(at(rbx, jobTasks), tasks)
		r.do(x86.Lea, rax, x86.Mem{Base: count, Index: tasks, Scale: 1, Disp: -1})
		r.divide(tasks)
		r.move(share, rax)
		r.move(rdi, at(rbx, jobLanes))
		r.move(rax, lo)
		next := r.mark()
		r.move(at(rdi, laneNext), rax)
		r.do(x86.Add, rax, share)
		r.least(rax, hi)
		r.move(at(rdi, laneEnd), rax)
		r.do(x86.Add, rdi, at(rbx, jobLaneBytes))
		r.do(x86.AddImm, tasks, -1)
		r.do(x86.Jne, next)

		work := address(named(w.local("work")))
		r.branch(at(rbx, jobTasks), x86.Je, 1, alone)
		r.move(r12, at(rbx, jobParallel))
		r.call(at(r12, parallelRun), at(r12, parallelContext), work, rbx, at(rbx, jobTasks))
		r.here(alone) // and whatever the parallel-for has left undone
		r.call(work, rbx, 0)
		r.move(rax, at(rbx, jobError))
	})
}

// work writes the task of a parallel-for. It takes pieces from its own share,
// and then from each of the others, until none is left or some piece has failed.
func (w *writer) work() {
	w.routine(symbol{name: w.local("work")}, 0, func(r *routine) {
		job, lane := r.param(), r.param()
		findLane := func(to x86.Reg) {
			r.move(to, lane)
			r.do(x86.Imul, to, at(rbx, jobLaneBytes))
			r.do(x86.Add, to, at(rbx, jobLanes))
		}
		r.move(rbx, job)
		findLane(rsi)
		private, lanesLeft := r.variable(address(at(rsi, lanePrivate))), r.variable(at(rbx, jobTasks))
		callersMXCSR := r.reserve(1)
		r.do(x86.Stmxcsr, callersMXCSR)
		r.do(x86.Ldmxcsr, r.variable(defaultMXCSR))

		take, empty, done := r.mark(), r.label(), r.label()
		r.branch(at(rbx, jobError), x86.Jne, 0, done)
		const first, count = r12, r13
		findLane(rsi)
		r.move(first, at(rbx, jobPiece))
		r.do(x86.Lock)
		r.do(x86.Xadd, at(rsi, laneNext), first)
		r.move(count, at(rsi, laneEnd))
		r.do(x86.Sub, count, first)
		r.do(x86.Jle, empty)
		r.least(count, at(rbx, jobPiece))
		r.call(at(rbx, jobFunction), address(at(rbx, w.jobOperands())), private, address(at(rbx, jobVars)), first, count)
		r.move(rbx, job)
		r.branch(rax, x86.Je, 0, take)
		r.do(x86.Add, rax, at(rbx, jobFirstError))
		r.move(at(rbx, jobError), rax)

		r.here(empty)
		r.move(rax, lane)
		r.do(x86.AddImm, rax, 1)
		r.divide(at(rbx, jobTasks))
		r.move(lane, rdx)
		r.do(x86.AddImm, lanesLeft, -1)
		r.do(x86.Jne, take)

		r.here(done)
		r.do(x86.Ldmxcsr, callersMXCSR)
	})
}
