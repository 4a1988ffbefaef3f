package driver

import (
	"context"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// stateAsPorts returns the graph of any call of g: it takes its globals as further
// arguments, and yields their new contents as further results.
func stateAsPorts(g *ir.Graph) *ir.Graph {
	if len(g.State) == 0 {
		return g
	}
	open := &ir.Graph{Name: g.Name, Args: slices.Clone(g.Args), Results: slices.Clone(g.Results), Stages: g.Stages[len(g.State):], Assumes: g.Assumes, Skipped: g.Skipped}
	for _, global := range g.State {
		open.Args = append(open.Args, ir.Port{Tensor: global.Before, Shape: global.Before.Shape})
		open.Results = append(open.Results, ir.Port{Tensor: global.After, Shape: global.After.Shape})
	}
	return open
}

// checkInitial returns an error unless the initial value of each global is known.
func checkInitial(g *ir.Graph) error {
	for _, s := range g.Stages[:len(g.State)] {
		for _, t := range s.Inputs() {
			if t.Data == nil {
				return diag.Errorf(s.Span(), "cannot compile without the elided constant %s", t)
			}
		}
	}
	return nil
}

// initial returns what global i of a graph holds before the first call.
func initial(ctx context.Context, g *ir.Graph, i int) (*ir.Array, error) {
	t := g.State[i].Before
	values, err := interp.Run(ctx, &ir.Graph{Stages: g.Stages[i : i+1], Results: []ir.Port{{Tensor: t, Shape: t.Shape}}}, nil)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// A State holds the globals of a function between calls, for all its executables.
// The calls that use it take turns.
type State struct {
	turn  chan struct{} // holds a token during a call, and guards the rest
	cells map[string]*cell

	inputs, results []*ir.Array // of the call
}

// A cell has two arrays for a global, so that a call which fails has changed nothing.
type cell struct{ now, next *ir.Array }

// NewState returns one in which each global has its initial value.
func NewState() *State {
	return &State{turn: make(chan struct{}, 1), cells: map[string]*cell{}}
}

// Reset lets go of the arrays, so that each global has its initial value again.
func (s *State) Reset() {
	s.turn <- struct{}{}
	clear(s.cells)
	s.end()
}

// begin waits for a turn, and puts the arrays of a call and of g's globals in the
// state's lists. Unless it fails, end must follow.
func (s *State) begin(ctx context.Context, g *ir.Graph, inputs, results []*ir.Array) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.inputs, s.results = append(s.inputs, inputs...), append(s.results, results...)
	for i, global := range g.State {
		if s.cells[global.Name] == nil {
			first, err := initial(ctx, g, i)
			if err != nil {
				s.end()
				return err
			}
			s.cells[global.Name] = &cell{first, ir.NewArray(first.Type, first.Shape...)}
		}
		c := s.cells[global.Name]
		s.inputs, s.results = append(s.inputs, c.now), append(s.results, c.next)
	}
	return nil
}

// commit keeps what a call of g has computed.
func (s *State) commit(g *ir.Graph) {
	for _, global := range g.State {
		c := s.cells[global.Name]
		c.now, c.next = c.next, c.now
	}
}

func (s *State) end() {
	clear(s.inputs)
	clear(s.results)
	s.inputs, s.results = s.inputs[:0], s.results[:0]
	<-s.turn
}
