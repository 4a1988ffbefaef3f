package lower

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/native"
	"github.com/lawloom/lawloom/lower/internal/pool"
)

// A machine is a loaded program: its code, its memory and its threads.
type machine struct {
	code          native.Memory
	pool          *pool.Pool
	workers       []thread         // by their number in the pool; the first is not used
	table         []unsafe.Pointer // what each call's table starts as
	args, results int
	vars, width   int

	stackBytes int

	sizes  loop.Program // without buffers and code
	starts []ir.Affine  // of the table's last entries

	mu    sync.Mutex
	owned []native.Memory
	idle  []*call // all of them, once no call is under way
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
		sizes: *p, starts: g.starts,
	}
	m.sizes.Buffers, m.sizes.Prologue, m.sizes.Body = nil, nil, nil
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
	for _, b := range g.constants {
		m.table = append(m.table, unsafe.Pointer(unsafe.SliceData(b.Data)))
	}
	m.table = append(m.table, make([]unsafe.Pointer, len(g.starts))...)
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
	start, err := m.allocate(m.stackBytes + 1) // so that its top is within it
	if err != nil {
		return thread{}, err
	}
	return thread{stack: unsafe.Add(start, m.stackBytes)}, nil
}

func (m *machine) close() {
	m.pool.Close()
	m.code.Free()
	for _, memory := range m.owned {
		memory.Free()
	}
	for _, c := range m.idle {
		c.arenas.Free()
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
