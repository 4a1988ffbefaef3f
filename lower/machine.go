package lower

import (
	"context"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/isel"
	"github.com/lawloom/lawloom/lower/internal/native"
	"github.com/lawloom/lawloom/lower/internal/pool"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// The table of addresses from which functions get their operands begins with the arenas.
// The arguments, the results and the constants follow.
const (
	sharedSlot = iota
	packedSlot
	stagingSlot // the packed buffers that only the prologue reads
	firstArgumentSlot
)

// A layout says where the buffers are.
type layout struct {
	places        map[*loop.Buffer]isel.Place
	args, results int
	constants     []*loop.Buffer
	readByBody    map[*loop.Buffer]bool

	packedBytes, stagingBytes int
}

func layOut(p *loop.Program) layout {
	l := layout{places: map[*loop.Buffer]isel.Place{}, readByBody: map[*loop.Buffer]bool{}}
	for stmt := range p.Body.All {
		switch stmt := stmt.(type) {
		case *loop.Value:
			l.readByBody[stmt.Buffer] = true
		case *loop.Prefetch:
			l.readByBody[stmt.Buffer] = true
		}
	}
	for _, port := range portsOf(p) {
		if port.result {
			l.results = max(l.results, port.place+1)
		} else {
			l.args = max(l.args, port.place+1)
		}
	}
	for _, b := range p.Buffers {
		switch b.Kind {
		case loop.Argument:
			l.places[b] = isel.Place{Slot: firstArgumentSlot + b.Place}
		case loop.Result:
			l.places[b] = isel.Place{Slot: firstArgumentSlot + l.args + b.Place}
		case loop.Constant:
			l.places[b] = isel.Place{Slot: firstArgumentSlot + l.args + l.results + len(l.constants)}
			l.constants = append(l.constants, b)
		case loop.Packed:
			slot, bytes := packedSlot, &l.packedBytes
			if !l.readByBody[b] {
				slot, bytes = stagingSlot, &l.stagingBytes
			}
			l.places[b] = isel.Place{Slot: slot, Offset: *bytes, Aligned: true}
			*bytes += aligned(b.Len * b.Type.Size())
		case loop.Shared:
			l.places[b] = isel.Place{Slot: sharedSlot, Offset: b.Place, Aligned: true}
		case loop.Private:
			l.places[b] = isel.Place{Slot: isel.PrivateSlot, Offset: b.Place, Aligned: true}
		}
	}
	return l
}

func aligned(bytes int) int { return (bytes + x86.Alignment - 1) &^ (x86.Alignment - 1) }

// A machine is a loaded program: its code, its memory and its threads.
type machine struct {
	code          native.Memory
	pool          *pool.Pool
	workers       []thread         // by their number in the pool; the first is not used
	table         []unsafe.Pointer // what each call's table starts as
	args, results int
	vars, width   int

	sharedBytes, privateBytes, stackBytes int

	mu    sync.Mutex
	owned []native.Memory
	idle  []*call
}

// A thread is the memory that one thread needs to itself.
type thread struct{ stack, private unsafe.Pointer }

func load(p *loop.Program, g *generated, threads int) (_ *machine, err error) {
	if !slices.ContainsFunc(slices.Concat(p.Prologue, p.Body), holdsParallel) {
		threads = 1
	}
	m := &machine{
		pool: pool.New(threads), workers: make([]thread, threads),
		table: make([]unsafe.Pointer, firstArgumentSlot+g.args+g.results), args: g.args, results: g.results, vars: g.vars, width: g.width,
		sharedBytes: p.SharedBytes, privateBytes: p.PrivateBytes,
	}
	defer func() {
		if err != nil {
			m.close()
		}
	}()
	var code []byte
	for _, u := range g.units {
		u.offset, code = len(code), append(code, u.code...)
		u.offset = u.original.offset
		m.stackBytes = max(m.stackBytes, u.stack+native.StackOverhead)
	}
	if m.code, err = native.Load(code); err != nil {
		return nil, err
	}
	m.owned = append(m.owned, m.code)
	for _, b := range g.constants {
		m.table = append(m.table, unsafe.Pointer(unsafe.SliceData(b.Data)))
	}
	if m.table[packedSlot], err = m.allocate(g.packedBytes); err != nil {
		return nil, err
	}
	for i := 1; i < threads; i++ {
		if m.workers[i], err = m.newThread(); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// allocate returns memory that lasts until the machine is closed.
func (m *machine) allocate(bytes int) (unsafe.Pointer, error) {
	memory, err := native.Allocate(bytes)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owned = append(m.owned, memory)
	return memory.At(0), err
}

func (m *machine) newThread() (thread, error) {
	start, err := m.allocate(m.stackBytes + max(m.privateBytes, 1))
	if err != nil {
		return thread{}, err
	}
	top := unsafe.Add(start, m.stackBytes)
	return thread{stack: top, private: top}, nil
}

func (m *machine) close() {
	m.pool.Close()
	for _, memory := range m.owned {
		memory.Free()
	}
}

// acquire returns the state for a call: that of an earlier one, if any is over.
func (m *machine) acquire() (c *call, err error) {
	m.mu.Lock()
	if n := len(m.idle); n > 0 {
		c, m.idle = m.idle[n-1], m.idle[:n-1]
	}
	m.mu.Unlock()
	if c != nil {
		return c, nil
	}
	c = &call{machine: m, table: slices.Clone(m.table), operands: make([]unsafe.Pointer, m.width), vars: make([]int, m.vars), threads: slices.Clone(m.workers)}
	if c.table[sharedSlot], err = m.allocate(m.sharedBytes); err != nil {
		return nil, err
	}
	c.threads[0], err = m.newThread()
	return c, err
}

func (m *machine) release(c *call) {
	clear(c.table[firstArgumentSlot:][:m.args+m.results])
	clear(c.operands)
	c.ctx, c.err = nil, nil
	c.stopped.Store(false)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.idle = append(m.idle, c)
}

// run runs kernels on checked buffers. If times is not nil, it gets the time of each.
func (m *machine) run(ctx context.Context, kernels []kernel, args, results [][]byte, times []KernelTime) error {
	c, err := m.acquire()
	if err != nil {
		return err
	}
	defer m.release(c)
	c.ctx = ctx
	c.bind(firstArgumentSlot, args[:min(len(args), m.args)])
	c.bind(firstArgumentSlot+m.args, results[:min(len(results), m.results)])
	for i, k := range kernels {
		if times == nil {
			c.steps(k.steps)
			continue
		}
		start := time.Now()
		c.steps(k.steps)
		times[i] = KernelTime{k.label, time.Since(start)}
	}
	return c.err
}
