package lawloom

import (
	"context"
	"errors"

	"github.com/lawloom/lawloom/internal/driver"
)

// ErrClosed is the error of a call after [Program.Close].
var ErrClosed = errors.New("lawloom: the program is closed")

// A Program is a compiled function. It is safe for concurrent use, and its
// threads sleep between calls. On a machine without AVX2, it computes the same
// results in an interpreter, far more slowly.
//
// A mutable global keeps its value from one call to the next, and each program has
// its own. The calls of a function that changes one take turns, and a call that
// returns an error changes none.
type Program struct {
	function *driver.Function
	cache    *cache
	state    *driver.State
}

// Call returns the function's results. The inputs are its arguments in order,
// without the weights, and are only read: a function without results yields
// what its arguments would finally hold.
//
// Once the context is done, the call returns its error within milliseconds,
// whatever it computes. No thread touches the arrays after a call has returned.
func (p *Program) Call(ctx context.Context, inputs ...*Array) ([]*Array, error) {
	c, err := p.acquire(ctx, inputs)
	if err != nil {
		return nil, err
	}
	defer p.cache.release(c)
	results := c.code.NewResults(inputs...)
	if err := c.code.Advance(ctx, p.state, inputs, results); err != nil {
		return nil, err
	}
	return results, nil
}

// CallInto is [Program.Call] with the caller's arrays for the results, such as
// those of an earlier call. They must share no memory with each other, the inputs
// or the weights. After an error their contents are undefined.
//
// It allocates nothing, once as many calls have overlapped before.
func (p *Program) CallInto(ctx context.Context, results []*Array, inputs ...*Array) error {
	c, err := p.acquire(ctx, inputs)
	if err != nil {
		return err
	}
	defer p.cache.release(c)
	if err := c.code.CheckResults(results, inputs...); err != nil {
		return err
	}
	return c.code.Advance(ctx, p.state, inputs, results)
}

// acquire checks the inputs, and returns the code for their shapes.
func (p *Program) acquire(ctx context.Context, inputs []*Array) (*compilation, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := p.function.CheckInputs(inputs); err != nil {
		return nil, err
	}
	return p.cache.acquire(ctx, inputs)
}

// Close waits for the calls and compilations in progress, and frees the code,
// memory and threads. Closing again does nothing. The error is always nil.
func (p *Program) Close() error {
	p.cache.close()
	p.state.Reset()
	return nil
}
