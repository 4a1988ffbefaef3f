package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/delta"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/loop"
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

	symbols int    // how many the graph has
	usual   []int  // their values where no inputs are given
	first   *State // for calls that keep no state, so it never changes

	open, stored *ir.Graph // with the globals as ports, and then with all state as it is stored
	layouts      []delta.Layout

	mu    sync.Mutex
	lists [][][]byte // those that earlier calls passed their data in; a sync.Pool would lose them to the collector
}

// Compile generates code for a graph, for all the sizes that its symbols may have. On a
// machine that runs no code of ours, the executable interprets the graph.
func Compile(g *ir.Graph, options Options) (e *Executable, err error) {
	compile := func() { e, err = (&build{Options: options, graph: g}).compile() }
	if len(g.Stages) < manyStages {
		compile()
	} else {
		ram.Churn(len(g.Stages)*bytesEachStage, compile)
	}
	return e, err
}

// manyStages is the size from which compiling a graph leaves tens of megabytes of garbage.
const manyStages = 100

// bytesEachStage is about the least that compiling holds for a stage.
const bytesEachStage = 12 << 10

func (b *build) compile() (_ *Executable, err error) {
	defer ram.Guard(&err)()
	if err := checkInitial(b.graph); err != nil {
		return nil, err
	}
	e := &Executable{Graph: b.graph, symbols: b.graph.Symbols(), usual: b.Sizes, first: NewState(nil, nil), open: stateAsPorts(b.graph), stored: b.ports()}
	e.layouts = b.layouts
	if b.Interpret {
		return e, nil
	}
	if len(b.graph.Stages) >= manyStages {
		b.originals = loop.Originals{}
	}
	if err := b.toLoops(); err != nil {
		return nil, err
	}
	loops := b.loops
	if b.Bare { // so that their memory serves for the packed weights
		b.normal, b.space, b.choice, b.schedule, b.loops, b.originals = nil, nil, nil, nil, nil, nil
	}
	compile := lower.Compile
	if b.Revisable {
		compile = lower.CompileRevisable
	}
	code, err := compile(loops, b.Target)
	switch {
	case errors.Is(err, lower.ErrNotNative) && b.Target.ISA == ir.Host().ISA:
	case err != nil:
		return nil, err
	case b.Bare:
		e.Graph, e.open, e.stored, e.code = portsOnly(e.Graph), portsOnly(e.open), nil, code
	default:
		e.Target, e.Budget, e.Choice, e.Schedule, e.code = b.Target, b.space.Budget, b.choice, b.schedule, code
	}
	return e, nil
}

// portsOnly returns a graph without the stages of its calls.
func portsOnly(g *ir.Graph) *ir.Graph {
	bare := *g
	bare.Stages = slices.Clone(g.Stages[:len(g.State)])
	return &bare
}

// IsNative reports whether calls run machine code.
func (e *Executable) IsNative() bool { return e.code != nil }

// CodeBytes returns the size of native code.
func (e *Executable) CodeBytes() int { return e.code.CodeBytes() }

// Functions returns those of native code that was compiled to be Revisable.
func (e *Executable) Functions() []*lower.Function { return e.code.Functions() }

// Revise is [lower.Executable.Revise].
func (e *Executable) Revise(allocations ...*lower.Allocation) error {
	return e.code.Revise(allocations...)
}

// fewSymbols is how many a call can work out without allocating.
const fewSymbols = 64

// sizesOf returns the symbols of a call, in some room if they fit, and whether the graph holds for it.
func (e *Executable) sizesOf(room *[fewSymbols]int, inputs []*ir.Array) ([]int, bool) {
	if e.symbols == 0 || len(inputs) == 0 {
		return e.usual, true
	}
	values := slices.Grow(room[:0], e.symbols)[:e.symbols]
	return values, e.Graph.ReadSizes(values, func(i int) []int { return inputs[i].Shape })
}

// Takes reports whether the code is for a call with these inputs, which have the function's types.
// It is not if their sizes are outside what the graph assumes, or no variant keeps the memory budget.
func (e *Executable) Takes(inputs []*ir.Array) bool {
	values, ok := e.sizesOf(new([fewSymbols]int), inputs)
	return ok && (!e.IsNative() || e.code.Takes(values))
}

// NewResults returns arrays for the results of a call that the code takes. Without symbols, it needs no inputs.
func (e *Executable) NewResults(inputs ...*ir.Array) []*ir.Array {
	values, _ := e.sizesOf(new([fewSymbols]int), inputs)
	results := make([]*ir.Array, len(e.returned()))
	for i, port := range e.returned() {
		results[i] = ir.NewArray(port.Tensor.Type, shapeAt(port, values)...)
		results[i].Unsigned = port.Unsigned
	}
	return results
}

func (e *Executable) returned() []ir.Port {
	return e.Graph.Results[:len(e.Graph.Results)-e.Graph.Replaced]
}

func shapeAt(port ir.Port, symbols []int) []int {
	shape := make([]int, len(port.Shape))
	for d, size := range port.Shape {
		shape[d] = size.At(symbols)
	}
	return shape
}

// CheckResults returns an error unless the arrays can take the results of such a call.
func (e *Executable) CheckResults(results []*ir.Array, inputs ...*ir.Array) error {
	if len(results) != len(e.returned()) {
		return fmt.Errorf("@%s has %d results, and was given arrays for %d", e.Graph.Name, len(e.returned()), len(results))
	}
	values, _ := e.sizesOf(new([fewSymbols]int), inputs)
	for i, a := range results {
		port := e.Graph.Results[i]
		if a != nil && a.Type == port.Tensor.Type && isWhole(a) && slices.EqualFunc(a.Shape, port.Shape, func(n int, size ir.Affine) bool { return n == size.At(values) }) {
			continue
		}
		err := fits(a, ir.Parameter{Type: port.Tensor.Type, Shape: shapeAt(port, values), Unsigned: port.Unsigned})
		return fmt.Errorf("result%d of @%s %w", i, e.Graph.Name, err)
	}
	return nil
}

// Call computes the results of a first call: each time, the globals have their initial values.
func (e *Executable) Call(ctx context.Context, inputs, results []*ir.Array) error {
	return e.callWith(ctx, e.first, false, inputs, results)
}

// Advance is a call that finds its state in s and, if it succeeds, leaves the new values there. If the graph
// replaces arguments, it comes between [State.Begin], which gives the inputs, and [State.End].
func (e *Executable) Advance(ctx context.Context, s *State, inputs, results []*ir.Array) error {
	return e.callWith(ctx, s, true, inputs, results)
}

func (e *Executable) callWith(ctx context.Context, s *State, keep bool, inputs, results []*ir.Array) error {
	values, ok := e.sizesOf(new([fewSymbols]int), inputs)
	switch {
	case !ok:
		return interp.ErrSizes
	case len(e.layouts) == 0:
		return e.call(ctx, values, inputs, results)
	case e.Graph.Replaced == 0:
		if err := s.lock(ctx); err != nil {
			return err
		}
		defer s.End()
	}
	err := s.lend(ctx, e, values, inputs, results)
	if err == nil {
		err = e.call(ctx, values, s.inputs, s.results)
	}
	if err == nil && keep {
		s.commit(e.Graph)
	}
	return err
}

// call takes the state among its inputs and results.
func (e *Executable) call(ctx context.Context, values []int, inputs, results []*ir.Array) error {
	if e.IsNative() {
		list := appendData(appendData(e.takeList(), inputs), results)
		defer e.keepList(list)
		return e.code.CallAt(ctx, values, list[:len(inputs)], list[len(inputs):])
	}
	computed, err := interp.Run(ctx, e.stored, slices.Clone(inputs)) // or every caller's list would be on the heap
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
	if err := e.first.lock(ctx); err != nil {
		return nil, err
	}
	defer e.first.End()
	values, _ := e.sizesOf(new([fewSymbols]int), inputs)
	if err := e.first.lend(ctx, e, values, inputs, results); err != nil {
		return nil, err
	}
	return e.code.ProfileAt(ctx, values, appendData(nil, e.first.inputs), appendData(nil, e.first.results))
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
