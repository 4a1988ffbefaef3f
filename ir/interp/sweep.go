package interp

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lawloom/lawloom/ir"
)

// A stage means its points taken one at a time, in lexicographic order. That
// is too slow for a whole model, so the interpreter takes one liberty.
//
// Call a loop independent if it alone indexes some dimension of every output,
// in a stage that reads its outputs only through Acc. Points that differ in
// such a loop touch different elements, so their order cannot matter. The
// independent loops are flattened and cut into batches; the points of a batch
// are the lanes of a row, and batches go to all cores. Within a batch, the
// other loops run in their own order. A stage with no independent loop is one
// batch of one lane, which is the definition itself.

const (
	batchLanes    = 256
	workPerListen = 1 << 15 // steps, each for one lane, between two looks for cancellation
)

// A listener counts work, and now and then asks whether it is still wanted.
type listener struct {
	ctx  context.Context
	work int
}

func (l *listener) listen(work int) error {
	if l.work += work; l.work < workPerListen {
		return nil
	}
	l.work = 0
	return l.ctx.Err()
}

// independent returns the loops whose iterations can be lanes.
func independent(s *ir.Stage) ir.LoopSet {
	if slices.ContainsFunc(s.Inputs(), s.Defines) {
		return 0
	}
	set := s.AllLoops()
	for i, l := range s.Loops {
		if outer := ir.LoopsOf(l.Lo, l.Hi); outer != 0 {
			set &^= outer | 1<<i
		}
	}
	for _, out := range s.Outputs {
		var alone ir.LoopSet
		for _, a := range out.Index {
			if len(a.Terms) == 1 && a.Terms[0].Kind == ir.TermVar {
				alone |= ir.LoopsOf(a)
			}
		}
		set &= alone
	}
	return set
}

// sweep visits every point of a stage whose outputs are allocated.
func (values memory) sweep(ctx context.Context, s *ir.Stage) error {
	p, err := compile(s, values)
	if err != nil {
		return err
	}
	lanes := 1
	for i, l := range s.Loops {
		if extent := l.Hi.Sub(l.Lo); p.lanes.Has(i) || extent.IsFixed() && extent.Const <= 0 {
			lanes *= max(extent.Const, 0)
		}
	}
	batches := (lanes + batchLanes - 1) / batchLanes

	// Batches are handed out in order and each one taken is finished, so the
	// earliest batch that fails is always among those that ran.
	var next atomic.Int64
	var workers sync.WaitGroup
	var mu sync.Mutex
	failed, failure := batches, ctx.Err()
	for range min(runtime.GOMAXPROCS(0), batches) {
		workers.Go(func() {
			m := newMachine(ctx, p, min(lanes, batchLanes))
			for batch := int(next.Add(1)) - 1; batch < batches; batch = int(next.Add(1)) - 1 {
				first := batch * batchLanes
				if err := m.runBatch(first, min(batchLanes, lanes-first)); err != nil {
					next.Store(int64(batches))
					mu.Lock()
					if batch < failed {
						failed, failure = batch, err
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return failure
}

// A machine runs a program on one batch at a time.
type machine struct {
	*program
	listener
	rows    []row
	point   []int // the variables of the loops that are not lanes
	visited int   // points of this batch so far
}

func newMachine(ctx context.Context, p *program, width int) *machine {
	m := &machine{program: p, listener: listener{ctx: ctx}, rows: make([]row, p.registers), point: make([]int, len(p.stage.Loops))}
	room := make(row, p.registers*width)
	for r := range m.rows {
		m.rows[r] = room[r*width:][:width:width]
	}
	for r, bits := range p.constants {
		fill(m.rows[r], bits)
	}
	return m
}

// runBatch runs n lanes, from number first of the flattened independent loops.
func (m *machine) runBatch(first, n int) error {
	if err := m.ctx.Err(); err != nil {
		return err
	}
	if n != len(m.rows[0]) {
		for r := range m.rows {
			m.rows[r] = m.rows[r][:n]
		}
	}
	period := 1
	for i, l := range slices.Backward(m.stage.Loops) {
		if m.lanes.Has(i) {
			count(m.rows[i], l, first, period)
			period *= l.Hi.Const - l.Lo.Const
		}
	}
	m.visited = 0
	if err := m.runLoops(0); err != nil || m.visited == 0 {
		return err
	}
	return m.runSteps(m.final)
}

// count fills a row with the variable of a loop that advances every period lanes.
func count(out row, l ir.Loop, first, period int) {
	v, left := l.Lo.Const+first/period%(l.Hi.Const-l.Lo.Const), period-first%period
	for i := range out {
		out[i] = uint64(v)
		if left--; left == 0 {
			if v, left = v+1, period; v == l.Hi.Const {
				v = l.Lo.Const
			}
		}
	}
}

// runLoops runs the loops from depth inwards, those that are lanes aside.
func (m *machine) runLoops(depth int) error {
	for m.lanes.Has(depth) {
		depth++
	}
	if depth == len(m.point) {
		return m.runPoint()
	}
	l := m.stage.Loops[depth]
	for v, end := l.Lo.Eval(m.point), l.Hi.Eval(m.point); v < end; v++ {
		m.point[depth] = v
		if err := m.runLoops(depth + 1); err != nil {
			return err
		}
		if err := m.listen(1); err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) runPoint() error {
	m.work += len(m.later) * len(m.rows[0])
	if m.visited++; m.visited == 1 {
		return m.runSteps(m.first)
	}
	return m.runSteps(m.later)
}

func (m *machine) runSteps(steps []step) error {
	for _, run := range steps {
		if err := run(m); err != nil {
			return err
		}
	}
	return nil
}
