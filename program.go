package lawloom

import (
	"context"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
)

// ErrClosed is the error of a call after [Program.Close] or [State.Close].
var ErrClosed = driver.ErrClosed

// A Program is a compiled function. It is safe for concurrent use, and its
// threads sleep between calls. On a machine without AVX2, it computes the same
// results in an interpreter, far more slowly.
//
// Mutable globals, and the arguments of [Options.State], keep their values from one call to
// the next. A program's own calls use one [State], and [Program.NewState] makes more.
type Program struct {
	function *driver.Function
	cache    *cache
	graph    *ir.Graph // as it was compiled before any call, or nil
	own      *State
}

// Call returns the function's results. The inputs are its arguments in order,
// without the weights, and are only read: a function without results yields
// what its arguments would finally hold.
//
// Once the context is done, the call returns its error within milliseconds,
// whatever it computes. No thread touches the arrays after a call has returned.
func (p *Program) Call(ctx context.Context, inputs ...*Array) ([]*Array, error) {
	return p.own.Call(ctx, inputs...)
}

// CallInto is [Program.Call] with the caller's arrays for the results, such as
// those of an earlier call. They must share no memory with each other, the inputs
// or the weights. After an error their contents are undefined.
//
// It allocates nothing, once as many calls have overlapped before.
func (p *Program) CallInto(ctx context.Context, results []*Array, inputs ...*Array) error {
	return p.own.CallInto(ctx, results, inputs...)
}

// Close waits for the calls and compilations in progress, and frees the code,
// memory and threads. Closing again does nothing. The error is always nil.
func (p *Program) Close() error {
	p.cache.close()
	return p.own.Close()
}
