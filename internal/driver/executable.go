package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/realize"
)

// An Executable is a graph that can be called, from any number of goroutines.
type Executable struct {
	Graph *ir.Graph // as it was read

	// These are zero if the graph is interpreted.
	Target   ir.Target
	Budget   realize.Budget
	Choice   *costpolicy.Choice // nil too if the plan was given
	Schedule *realize.Schedule
	code     *lower.Executable

	results []ir.Array // without data
	first   *State     // for calls that keep no state, so it never changes

	mu    sync.Mutex
	lists [][][]byte // those that earlier calls passed their data in; a sync.Pool would lose them to the collector
}

// Compile generates code for a graph with static shapes. On a machine that runs
// no code of ours, the executable interprets the graph.
func Compile(g *ir.Graph, options Options) (*Executable, error) {
	return (&build{Options: options, graph: g}).compile()
}

func (b *build) compile() (*Executable, error) {
	if err := checkInitial(b.graph); err != nil {
		return nil, err
	}
	e := &Executable{Graph: b.graph, first: NewState()}
	for _, port := range b.graph.Results {
		e.results = append(e.results, ir.Array{Type: port.Tensor.Type, Shape: sizes(port), Unsigned: port.Unsigned})
	}
	if b.Interpret {
		return e, nil
	}
	if err := b.through("loops"); err != nil {
		return nil, err
	}
	code, err := lower.Compile(b.loops, b.Target)
	switch {
	case errors.Is(err, lower.ErrNotNative) && b.Target.ISA == ir.Host().ISA:
	case err != nil:
		return nil, err
	default:
		e.Target, e.Budget, e.Choice, e.Schedule, e.code = b.Target, b.space.Budget, b.choice, b.schedule, code
	}
	return e, nil
}

func sizes(port ir.Port) []int {
	shape, _ := (&ir.Tensor{Shape: port.Shape}).Sizes()
	return shape
}

// IsNative reports whether calls run machine code.
func (e *Executable) IsNative() bool { return e.code != nil }

// CodeBytes returns the size of native code.
func (e *Executable) CodeBytes() int { return e.code.CodeBytes() }

// NewResults returns arrays for the results of a call.
func (e *Executable) NewResults() []*ir.Array {
	results := make([]*ir.Array, len(e.results))
	for i, r := range e.results {
		results[i] = ir.NewArray(r.Type, slices.Clone(r.Shape)...)
		results[i].Unsigned = r.Unsigned
	}
	return results
}

// CheckResults returns an error unless the arrays can take the results of a call.
func (e *Executable) CheckResults(results []*ir.Array) error {
	if len(results) != len(e.results) {
		return fmt.Errorf("@%s has %d results, and was given arrays for %d", e.Graph.Name, len(e.results), len(results))
	}
	for i, a := range results {
		if err := fits(a, ir.Parameter{Type: e.results[i].Type, Shape: e.results[i].Shape, Unsigned: e.results[i].Unsigned}); err != nil {
			return fmt.Errorf("result%d of @%s %w", i, e.Graph.Name, err)
		}
	}
	return nil
}

// Call computes the results of a first call: each time, the globals have their initial values.
func (e *Executable) Call(ctx context.Context, inputs, results []*ir.Array) error {
	return e.callWith(ctx, e.first, false, inputs, results)
}

// Advance is a call that finds the globals in a state and, if it succeeds, leaves their new values there.
func (e *Executable) Advance(ctx context.Context, s *State, inputs, results []*ir.Array) error {
	return e.callWith(ctx, s, true, inputs, results)
}

func (e *Executable) callWith(ctx context.Context, s *State, keep bool, inputs, results []*ir.Array) error {
	if len(e.Graph.State) == 0 {
		return e.call(ctx, inputs, results)
	}
	if err := s.begin(ctx, e.Graph, inputs, results); err != nil {
		return err
	}
	defer s.end()
	err := e.call(ctx, s.inputs, s.results)
	if err == nil && keep {
		s.commit(e.Graph)
	}
	return err
}

// call takes the globals among its inputs and results.
func (e *Executable) call(ctx context.Context, inputs, results []*ir.Array) error {
	if e.IsNative() {
		list := appendData(appendData(e.takeList(), inputs), results)
		defer e.keepList(list)
		return e.code.Call(ctx, list[:len(inputs)], list[len(inputs):])
	}
	computed, err := interp.Run(ctx, stateAsPorts(e.Graph), slices.Clone(inputs)) // or every caller's list would be on the heap
	for i, a := range computed {
		copy(results[i].Data, a.Data)
	}
	return err
}

func (e *Executable) takeList() (list [][]byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if n := len(e.lists); n > 0 {
		list, e.lists = e.lists[n-1], e.lists[:n-1]
	}
	return list
}

func (e *Executable) keepList(list [][]byte) {
	clear(list)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lists = append(e.lists, list[:0])
}

// Profile is a call of native code that times each kernel.
func (e *Executable) Profile(ctx context.Context, inputs, results []*ir.Array) ([]lower.KernelTime, error) {
	if err := e.first.begin(ctx, e.Graph, inputs, results); err != nil {
		return nil, err
	}
	defer e.first.end()
	return e.code.Profile(ctx, appendData(nil, e.first.inputs), appendData(nil, e.first.results))
}

func appendData(all [][]byte, list []*ir.Array) [][]byte {
	for _, a := range list {
		all = append(all, a.Data)
	}
	return all
}

// Close frees the code and its threads.
func (e *Executable) Close() {
	if e.IsNative() {
		e.code.Close()
	}
}
