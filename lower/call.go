package lower

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/native"
	"github.com/lawloom/lawloom/lower/internal/pool"
)

// piecesPerThread is the fewest pieces that a thread's share of a parallel loop
// is cut into, if it has that many iterations, so that there is something to steal.
const piecesPerThread = 4

// A call is the state of one run of a program. It is reused by later ones.
type call struct {
	machine  *machine
	table    []unsafe.Pointer
	operands []unsafe.Pointer // of the function that is running
	vars     []int
	threads  []thread
	arenas   native.Memory // the shared one, and then each thread's

	ctx     context.Context
	stopped atomic.Bool
	err     error // written by whoever set stopped

	// The sweep that is under way, and how its iterations make pieces.
	function       *function
	lo, hi, length int
}

func (c *call) bind(slot int, buffers [][]byte) {
	for i, data := range buffers {
		c.table[slot+i] = unsafe.Pointer(unsafe.SliceData(data))
	}
}

// run runs kernels. If times is not nil, it gets the time of each.
func (c *call) run(ctx context.Context, kernels []kernel, times []KernelTime) error {
	c.ctx = ctx
	for i, k := range kernels {
		switch {
		case k.isPassedOver(c):
		case times == nil:
			c.steps(k.steps)
		default:
			start := time.Now()
			c.steps(k.steps)
			times[i] = KernelTime{k.label, time.Since(start)}
		}
	}
	return c.err
}

func (c *call) steps(steps []step) {
	for _, s := range steps {
		if c.stopped.Load() {
			return
		}
		s.run(c)
	}
}

// goesOn reports whether the call is neither stopped nor cancelled. Its check of
// the stack is also where the Go runtime preempts a thread that runs generated code.
//
//go:noinline
func (c *call) goesOn() bool {
	if c.stopped.Load() {
		return false
	}
	err := c.ctx.Err()
	if err != nil {
		c.stop(err)
	}
	return err == nil
}

func (c *call) stop(err error) {
	if c.stopped.CompareAndSwap(false, true) {
		c.err = err
	}
}

// enter runs generated code until it ends or the call is stopped, and reports whether to go on.
func (c *call) enter(f *function, on thread, first, count int) bool {
	for c.goesOn() {
		switch code := native.Call(c.machine.code.At(f.offset), on.stack, unsafe.SliceData(c.operands), on.private, unsafe.SliceData(c.vars), first, count); {
		case code == 0:
			return true
		case code < 0: // it has paused, and this resumes it
			count = code
		default:
			c.stop(diag.Errorf(f.fails[code-1].Span, "%s", f.fails[code-1].Message))
		}
	}
	return false
}

// Do runs a piece of the current sweep.
func (c *call) Do(thread, piece int) bool {
	first := c.lo + piece*c.length
	return c.enter(c.function, c.threads[thread], first, min(c.length, c.hi-first))
}

// pointAt finds the operands of the function that runs next.
func (c *call) pointAt(f *function) {
	for i, place := range f.operands {
		c.operands[i] = unsafe.Add(c.table[place.Slot], place.Offset)
	}
}

func (s *invoke) run(c *call) {
	c.pointAt(s.function)
	c.enter(s.function, c.threads[0], 0, 0)
}

func (s *sweep) run(c *call) {
	c.pointAt(s.function)
	c.function, c.lo, c.hi, c.length = s.function, s.lo.Eval(c.vars), s.hi.Eval(c.vars), s.batch
	n := max(c.hi-c.lo, 0)
	if !s.parallel || len(c.threads) == 1 {
		pool.RunInOrder(c, (n+c.length-1)/c.length)
		return
	}
	c.length = max(min(s.batch, n/(piecesPerThread*len(c.threads))), n/pool.MaxPieces+1)
	c.machine.pool.Run(c, (n+c.length-1)/c.length)
}

func (s *repeat) run(c *call) {
	for i, hi := s.lo.Eval(c.vars), s.hi.Eval(c.vars); i < hi && c.goesOn(); i++ {
		c.vars[s.depth] = i
		c.steps(s.body)
	}
}

func (s *define) run(c *call) {
	value := s.of[0].Eval(c.vars)
	for _, a := range s.of[1:] {
		switch n := a.Eval(c.vars); s.op {
		case ir.OpMin:
			value = min(value, n)
		case ir.OpMul:
			value *= n
		case ir.OpDivU:
			value /= n
		case ir.OpRemU:
			value %= n
		default:
			value = max(value, n)
		}
	}
	c.vars[s.depth] = value
}

// isPassedOver reports whether a kernel is for other sizes than those of a call.
func (k kernel) isPassedOver(c *call) bool {
	return slices.ContainsFunc(k.conds, func(a ir.Affine) bool { return a.At(c.vars) < 0 })
}

func (s *choose) run(c *call) {
	if slices.ContainsFunc(s.conds, func(a ir.Affine) bool { return a.Eval(c.vars) < 0 }) {
		c.steps(s.otherwise)
	} else {
		c.steps(s.then)
	}
}
