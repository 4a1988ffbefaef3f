package lawloom

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lawloom/lawloom/internal/pipeline"
)

// ErrClosed is the error of a call after [Program.Close].
var ErrClosed = errors.New("lawloom: the program is closed")

// A Program is a compiled function. It is safe for concurrent use. On a machine
// without AVX2, it computes the same results in an interpreter, far more slowly.
type Program struct {
	function *pipeline.Function
	options  pipeline.Options
	static   bool

	calls   sync.RWMutex // held for reading by each call, and for writing to close
	closed  bool
	byShape sync.Map // of compilations, by the inputs' shapes
}

// A compilation does its work once, however many calls wait for it.
type compilation = func() (*pipeline.Executable, error)

// Call returns the function's results. The inputs are its arguments in order,
// without the weights, and are only read: a function without results yields
// what its arguments would finally hold.
func (p *Program) Call(ctx context.Context, inputs ...*Array) (results []*Array, err error) {
	err = p.with(inputs, func(code *pipeline.Executable) error {
		results = code.NewResults()
		return code.Call(ctx, inputs, results)
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// CallInto is [Program.Call] with the caller's arrays for the results, which
// must share no memory with each other or with the inputs. After an error their
// contents are undefined.
func (p *Program) CallInto(ctx context.Context, results []*Array, inputs ...*Array) error {
	return p.with(inputs, func(code *pipeline.Executable) error {
		if err := code.CheckResults(results); err != nil {
			return err
		}
		return code.Call(ctx, inputs, results)
	})
}

// with keeps the code for the inputs alive while it is used.
func (p *Program) with(inputs []*Array, use func(*pipeline.Executable) error) error {
	p.calls.RLock()
	defer p.calls.RUnlock()
	if p.closed {
		return ErrClosed
	}
	if err := p.function.CheckInputs(inputs); err != nil {
		return err
	}
	code, err := p.specialize(inputs)
	if err != nil {
		return err
	}
	return use(code)
}

func (p *Program) specialize(inputs []*Array) (*pipeline.Executable, error) {
	key := ""
	if !p.static {
		for _, a := range inputs {
			key += fmt.Sprint(a.Shape)
		}
	}
	found, ok := p.byShape.Load(key)
	if !ok {
		found, _ = p.byShape.LoadOrStore(key, sync.OnceValues(func() (*pipeline.Executable, error) {
			g, err := p.function.Graph(inputs)
			if err != nil {
				return nil, err
			}
			return pipeline.Compile(g, p.options)
		}))
	}
	return found.(compilation)()
}

// Close waits for the calls in progress, and frees the code for every shape.
func (p *Program) Close() error {
	p.calls.Lock()
	defer p.calls.Unlock()
	p.closed = true
	for _, compiled := range p.byShape.Range {
		if code, err := compiled.(compilation)(); err == nil {
			code.Close()
		}
	}
	p.byShape.Clear()
	return nil
}
