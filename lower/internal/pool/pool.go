// Package pool shares the pieces of a loop among threads.
//
// The caller is thread 0, and works too. Each thread starts with the same
// contiguous share on every run, so that it finds its data in its own cache. It
// takes pieces from the front of its share; when that is empty it steals the
// back half of another. So nobody waits for a thread that is slow to wake.
package pool

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lawloom/lawloom/lower/internal/native"
)

// MaxPieces is the most pieces that a job can have.
const MaxPieces = math.MaxInt32

// A thread that waits spins for this long before it sleeps, which bridges the
// gaps within a call and between calls in a row. Now and then it lets other goroutines run.
const (
	spinTime      = 500 * time.Microsecond
	spinsPerYield = 1024
)

// A Job is work in numbered pieces.
type Job interface {
	// Do runs a piece on a thread, and reports whether to go on.
	Do(thread, piece int) bool
}

// A Pool is a caller's place and some worker goroutines.
type Pool struct {
	// gate holds the number of the latest job, whether workers may still join it, and how many are in it.
	gate    atomic.Uint64
	job     Job
	threads []thread
	workers sync.WaitGroup
	taken   atomic.Bool
	closed  atomic.Bool
}

const (
	gateOpen    = 1 << 31
	gateJob     = 1 << 32
	gateWorkers = gateOpen - 1
)

type thread struct {
	share  atomic.Uint64 // its pieces, as a span
	asleep atomic.Bool
	alarm  chan struct{}
	_      [104]byte // keeps each share in cache lines of its own
}

// A span is the pieces [first, end), in one word.
func span(first, end int) uint64 { return uint64(first) | uint64(end)<<32 }

func ends(span uint64) (first, end int) { return int(uint32(span)), int(span >> 32) }

// New returns a pool of that many threads, the caller's among them.
func New(threads int) *Pool {
	p := &Pool{threads: make([]thread, threads)}
	for i := range p.threads {
		p.threads[i].alarm = make(chan struct{}, 1)
	}
	for i := 1; i < threads; i++ {
		p.workers.Go(func() { p.serve(i) })
	}
	return p
}

// Close ends the workers. No job may be running.
func (p *Pool) Close() {
	p.closed.Store(true)
	p.gate.Add(gateJob)
	p.wake(len(p.threads))
	p.workers.Wait()
}

// Run does the pieces of a job, or some of them if one says to stop. While the
// workers are busy with another caller's job, it does them all on thread 0.
func (p *Pool) Run(job Job, pieces int) {
	threads := min(len(p.threads), pieces)
	if threads <= 1 || !p.taken.CompareAndSwap(false, true) {
		RunInOrder(job, pieces)
		return
	}
	p.job = job
	for i := range p.threads {
		p.threads[i].share.Store(span(pieces*min(i, threads)/threads, pieces*min(i+1, threads)/threads))
	}
	p.gate.Add(gateJob + gateOpen)
	p.wake(threads)
	p.work(0)
	p.gate.And(^uint64(gateOpen))
	p.threads[0].await(func() bool { return p.gate.Load()&gateWorkers == 0 })
	p.job = nil
	p.taken.Store(false)
}

// RunInOrder does the pieces of a job on thread 0, until one says to stop.
func RunInOrder(job Job, pieces int) {
	for piece := range pieces {
		if !job.Do(0, piece) {
			return
		}
	}
}

func (p *Pool) wake(threads int) {
	for i := 1; i < threads; i++ {
		p.threads[i].wake()
	}
}

func (p *Pool) serve(me int) {
	for seen := uint64(0); !p.closed.Load(); {
		p.threads[me].await(func() bool { return p.gate.Load()/gateJob != seen || p.closed.Load() })
		gate := p.gate.Load()
		for gate&gateOpen != 0 && !p.gate.CompareAndSwap(gate, gate+1) {
			gate = p.gate.Load()
		}
		if seen = gate / gateJob; gate&gateOpen != 0 {
			p.work(me)
			p.gate.Add(^uint64(0))
			p.threads[0].wake()
		}
	}
}

func (p *Pool) work(me int) {
	share := &p.threads[me].share
	for {
		mine := share.Load()
		switch first, end := ends(mine); {
		case first == end && !p.steal(me):
			return
		case first < end && share.CompareAndSwap(mine, span(first+1, end)) && !p.job.Do(me, first):
			return
		}
	}
}

// steal moves half of another thread's share to an empty one, and reports whether there was any.
func (p *Pool) steal(me int) bool {
	for i := 1; i < len(p.threads); {
		share := &p.threads[(me+i)%len(p.threads)].share
		theirs := share.Load()
		first, end := ends(theirs)
		if middle := (first + end) / 2; first == end {
			i++
		} else if share.CompareAndSwap(theirs, span(first, middle)) {
			p.threads[me].share.Store(span(middle, end))
			return true
		}
	}
	return false
}

// await returns once a condition holds. Whoever makes it hold must then call wake.
func (t *thread) await(condition func() bool) {
	var deadline time.Time
	for spins := 1; !condition(); spins++ {
		switch {
		case spins%spinsPerYield != 0:
			native.Pause()
		case deadline.IsZero():
			deadline = time.Now().Add(spinTime)
		case time.Now().Before(deadline):
			runtime.Gosched()
		default:
			t.asleep.Store(true)
			if !condition() || !t.asleep.CompareAndSwap(true, false) {
				<-t.alarm
			}
		}
	}
}

func (t *thread) wake() {
	if t.asleep.Load() && t.asleep.CompareAndSwap(true, false) {
		t.alarm <- struct{}{}
	}
}
