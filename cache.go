package lawloom

import (
	"context"
	"encoding/binary"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
)

// A cache holds a function's code for all sizes, if it has any, and that for the shapes
// which it was last called with and which that code does not take.
//
// Each compilation has a goroutine of its own. So a call can be cancelled while
// it waits for one, and the work is not lost to other calls and later ones.
type cache struct {
	function *driver.Function
	options  driver.Options
	limit    int

	compilers chan struct{}  // holds a token for each compilation under way, or cancelled calls could pile them up
	holds     sync.WaitGroup // counts the users of all compilations

	mu      sync.Mutex
	closed  bool
	general *compilation // or nil
	byShape map[string]*compilation
	ready   []*compilation // those with code, from the one that was used longest ago
}

// A compilation is the code for some shapes.
type compilation struct {
	key   string
	users int // its calls, and first its goroutine and then the cache; the last one frees it

	done chan struct{} // closed once the rest is set
	code *driver.Executable
	err  error
}

func newCache(function *driver.Function, options driver.Options, limit int) *cache {
	return &cache{
		function: function, options: options, limit: limit,
		compilers: make(chan struct{}, runtime.GOMAXPROCS(0)), byShape: map[string]*compilation{},
	}
}

// acquire returns code for checked inputs, which lasts until it is released.
// An input whose shape is static may be nil.
func (c *cache) acquire(ctx context.Context, inputs []*Array) (*compilation, error) {
	if general := c.holdGeneral(); general != nil {
		if general.code.Takes(inputs) {
			return general, nil
		}
		c.release(general)
	}
	key := make([]byte, 0, 256)
	for i, a := range inputs {
		if c.function.Args[c.function.Inputs[i]].Bounds {
			key = append(key, a.Data...)
		}
		for d, size := range c.function.Args[c.function.Inputs[i]].Shape {
			if size < 0 {
				key = binary.AppendUvarint(key, uint64(a.Shape[d]))
			}
		}
	}
	found, err := c.find(key, nil)
	if found == nil && err == nil {
		found, err = c.start(ctx, key, inputs)
	}
	if err != nil {
		return nil, err
	}
	select {
	case <-found.done:
		err = found.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		c.release(found)
		return nil, err
	}
	return found, nil
}

// generalize compiles the function for all sizes, before any call. It returns the graph.
func (c *cache) generalize() (*ir.Graph, error) {
	code, err := c.compile(c.function.GeneralGraph)
	if err != nil {
		return nil, err
	}
	c.general = &compilation{code: code}
	c.hold(c.general)
	return code.Graph, nil
}

func (c *cache) holdGeneral() *compilation {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.general != nil {
		c.hold(c.general)
	}
	return c.general
}

// find adds a user to the compilation for a key. If there is none, that is fresh, which may be nil.
func (c *cache) find(key []byte, fresh *compilation) (*compilation, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.byShape[string(key)]
	switch {
	case c.closed:
		return nil, ErrClosed
	case found == nil && fresh == nil:
		return nil, nil
	case found == nil:
		found, c.byShape[fresh.key] = fresh, fresh
		c.hold(found)
	}
	if i := slices.Index(c.ready, found); i >= 0 {
		c.ready = append(slices.Delete(c.ready, i, i+1), found)
	}
	c.hold(found)
	return found, nil
}

func (c *cache) hold(used *compilation) {
	used.users++
	c.holds.Add(1)
}

// start begins a compilation, unless another call does so first.
func (c *cache) start(ctx context.Context, key []byte, inputs []*Array) (*compilation, error) {
	select {
	case c.compilers <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	fresh := &compilation{key: string(key), done: make(chan struct{})}
	found, err := c.find(key, fresh)
	if found != fresh {
		<-c.compilers
		return found, err
	}
	shapes := make([]*Array, len(inputs)) // the arrays are the caller's again once it is cancelled
	for i, a := range inputs {
		if a != nil {
			shapes[i] = &Array{Type: a.Type, Shape: slices.Clone(a.Shape)}
			if c.function.Args[c.function.Inputs[i]].Bounds {
				shapes[i].Data = slices.Clone(a.Data)
			}
		}
	}
	go func() {
		fresh.code, fresh.err = c.compile(func() (*ir.Graph, error) { return c.function.Graph(shapes) })
		<-c.compilers
		if dropped := c.admit(fresh); dropped != nil {
			c.release(dropped)
		}
	}()
	return fresh, nil
}

func (c *cache) compile(graph func() (*ir.Graph, error)) (code *driver.Executable, err error) {
	defer func() {
		if fault := recover(); fault != nil { // no caller could recover from it on this goroutine
			err = fmt.Errorf("lawloom: internal error in compiling @%s: %v\n%s", c.function.Name, fault, debug.Stack())
		}
	}()
	g, err := graph()
	if err != nil {
		return nil, err
	}
	if g.StateErr != nil {
		return nil, g.StateErr
	}
	return driver.Compile(g, c.options)
}

// admit ends a compilation, and returns the one that is not to be kept, if any.
// A failure is not kept: it may pass, and must not push out good code.
func (c *cache) admit(fresh *compilation) (dropped *compilation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(fresh.done)
	switch {
	case fresh.err != nil || c.closed:
		dropped = fresh
	case len(c.ready) == c.limit:
		dropped = c.ready[0]
		c.ready = append(slices.Delete(c.ready, 0, 1), fresh)
	default:
		c.ready = append(c.ready, fresh)
		return nil
	}
	delete(c.byShape, dropped.key)
	return dropped
}

func (c *cache) release(used *compilation) {
	defer c.holds.Done()
	c.mu.Lock()
	used.users--
	last := used.users == 0
	c.mu.Unlock()
	if last && used.code != nil {
		used.code.Close()
	}
}

func (c *cache) close() {
	c.mu.Lock()
	ready := c.ready
	if c.general != nil {
		ready = append(ready, c.general)
	}
	c.closed, c.general, c.ready, c.byShape = true, nil, nil, nil
	c.mu.Unlock()
	for _, kept := range ready {
		c.release(kept)
	}
	c.holds.Wait()
}
