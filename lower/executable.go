package lower

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/lawloom/lawloom/ir/loop"
)

var errClosed = errors.New("the executable is closed")

// An Executable is a compiled program. It is safe for concurrent use: calls that
// overlap each have a workspace of their own, and take turns with the worker threads.
type Executable struct {
	mu      sync.RWMutex
	machine *machine // nil once closed
	body    []kernel
	ports   []port
	size    int
	cleanup runtime.Cleanup

	functions []*Function // if it is revisable
}

// Call runs the program. Each buffer must have exactly the size of its argument
// or result, and needs no alignment; a result must overlap no other buffer, unless it is in place.
// After an error, such as the context's, the contents of the results are unspecified.
// A call that finds an idle workspace allocates nothing.
func (e *Executable) Call(ctx context.Context, args, results [][]byte) error {
	return e.call(ctx, nil, args, results, nil)
}

// CallAt is [Executable.Call] for a program with symbols, given their values.
func (e *Executable) CallAt(ctx context.Context, sizes []int, args, results [][]byte) error {
	return e.call(ctx, sizes, args, results, nil)
}

// Takes reports whether the program is for a call with these values of its symbols.
func (e *Executable) Takes(sizes []int) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.machine == nil {
		return false
	}
	c, err := e.machine.acquire()
	if err != nil {
		return false
	}
	defer e.machine.release(c)
	return c.enterSizes(sizes) && !slices.ContainsFunc(e.ports, func(p port) bool { return p.result && p.shape != nil && p.bytes(sizes) > loop.MostBytes })
}

// CodeBytes returns the size of the machine code, with the constants in it.
func (e *Executable) CodeBytes() int { return e.size }

// A KernelTime is how long a top-level statement of a program took.
type KernelTime struct {
	Label string
	Time  time.Duration
}

// Profile is like [Executable.Call], and returns the time of each kernel, in order.
func (e *Executable) Profile(ctx context.Context, args, results [][]byte) ([]KernelTime, error) {
	return e.ProfileAt(ctx, nil, args, results)
}

// ProfileAt is [Executable.Profile] for a program with symbols. It leaves out the kernels that are not for these sizes.
func (e *Executable) ProfileAt(ctx context.Context, sizes []int, args, results [][]byte) ([]KernelTime, error) {
	times := make([]KernelTime, len(e.body))
	if err := e.call(ctx, sizes, args, results, times); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(times, func(k KernelTime) bool { return k.Label == "" }), nil
}

// Close waits for the calls that are under way, and frees the code, memory and
// threads. Later calls fail, and closing again does nothing.
func (e *Executable) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.machine != nil {
		e.cleanup.Stop()
		e.machine.close()
		e.machine = nil
	}
}

func (e *Executable) call(ctx context.Context, sizes []int, args, results [][]byte, times []KernelTime) error {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.machine == nil {
		return errClosed
	}
	c, err := e.machine.acquire()
	if err != nil {
		return err
	}
	defer e.machine.release(c)
	if !c.enterSizes(sizes) {
		return fmt.Errorf("the program is not for the sizes %v", slices.Clone(sizes))
	}
	if err := e.check(sizes, args, results); err != nil {
		return err
	}
	if err := c.point(args, results); err != nil {
		return err
	}
	return c.run(ctx, e.body, times)
}

func (e *Executable) check(sizes []int, args, results [][]byte) error {
	if m := e.machine; len(args) < m.args || len(results) < m.results {
		return fmt.Errorf("got %d arguments and %d results, and needs %d and %d", len(args), len(results), m.args, m.results)
	}
	for _, p := range e.ports {
		kind, buffers := "argument", args
		if p.result {
			kind, buffers = "result", results
		}
		if got := len(buffers[p.place]); got != p.bytes(sizes) {
			return fmt.Errorf("%s %d (%s) has %d bytes, and needs %d", kind, p.place, p.name, got, p.bytes(sizes))
		}
	}
	for _, p := range e.ports {
		if !p.result || p.inPlace {
			continue
		}
		i, result := p.place, results[p.place]
		if j := firstOverlap(result, args); j >= 0 {
			return fmt.Errorf("result %d overlaps argument %d", i, j)
		}
		if j := firstOverlap(result, results[:i]); j >= 0 {
			return fmt.Errorf("result %d overlaps result %d", i, j)
		}
	}
	return nil
}

// firstOverlap returns which of the others shares a byte with a buffer, or -1.
func firstOverlap(buffer []byte, others [][]byte) int {
	start := func(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
	for i, other := range others {
		if max(start(buffer), start(other)) < min(start(buffer)+uintptr(len(buffer)), start(other)+uintptr(len(other))) {
			return i
		}
	}
	return -1
}
