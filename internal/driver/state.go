package driver

import (
	"context"
	"errors"
	"slices"

	"github.com/lawloom/lawloom/internal/driver/internal/cell"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/delta"
)

// ErrClosed is the error of whatever uses a program or a state that is closed.
var ErrClosed = errors.New("lawloom: the program or its state is closed")

// A State holds what a function keeps between calls, for all its executables: the
// arguments that results replace, and the globals. Whatever uses it takes turns.
type State struct {
	function *Function // or nil, if it keeps no arguments

	turn    chan struct{} // holds a token during a call, and guards the rest
	closed  bool
	kept    []slot
	globals map[string]*slot
	latest  *ir.Graph // which tells what globals there are, or nil

	slots                 []*slot // of the call, and its arrays as written and as stored
	args, inputs, results []*ir.Array
}

// A slot is one array of a state.
type slot struct {
	cell.Cell
	given bool // whether it has a value of its own, and not one that stands for the initial
	grows int  // one more than the dimension along which calls change its size, or 0
}

// NewState returns the initial state of a function. The graph is one of its own, or nil if there is none yet.
func NewState(f *Function, g *ir.Graph) *State {
	s := &State{function: f, turn: make(chan struct{}, 1), globals: map[string]*slot{}}
	if f != nil {
		s.kept = make([]slot, len(f.Kept()))
	}
	if g != nil {
		s.learn(g)
	}
	return s
}

// learn notes what a graph tells of the state.
func (s *State) learn(g *ir.Graph) {
	s.latest = g
	for i := range s.kept {
		old, replacing := g.Args[len(g.Args)-len(s.kept)+i], g.Results[len(g.Results)-len(s.kept)+i]
		if axis, only := delta.Growth(old.Shape, replacing.Shape); axis >= 0 && only {
			s.kept[i].grows = axis + 1
		}
	}
}

func (s *State) lock(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.closed {
		<-s.turn
		return ErrClosed
	}
	return nil
}

// Begin waits for a turn, and returns some checked inputs followed by the kept arguments. Unless it fails, End must follow.
func (s *State) Begin(ctx context.Context, inputs []*ir.Array) ([]*ir.Array, error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	s.args = append(s.args, inputs...)
	for i := range s.kept {
		if err := s.fill(i, inputs); err != nil {
			s.End()
			return nil, err
		}
		if s.function.Args[s.function.Kept()[i]].Bounds {
			s.kept[i].Arrange(0)
		}
		s.args = append(s.args, s.kept[i].Value())
	}
	return s.args, nil
}

// End ends a turn.
func (s *State) End() {
	for _, list := range []*[]*ir.Array{&s.args, &s.inputs, &s.results} {
		clear(*list)
		*list = (*list)[:0]
	}
	s.slots = s.slots[:0]
	<-s.turn
}

// fill gives a kept argument zeros, unless it has a value. A dynamic size is that of an input that shares it, or else 0.
func (s *State) fill(i int, inputs []*ir.Array) error {
	if s.kept[i].given {
		return nil
	}
	f := s.function
	arg := f.Args[f.Kept()[i]]
	shape := slices.Clone(arg.Shape)
	for d := range shape {
		shape[d] = max(shape[d], 0)
		for j, input := range inputs {
			for e, size := range input.Shape {
				if arg.Shape[d] < 0 && s.shareSize(len(inputs)+i, d, j, e) {
					shape[d] = size
				}
			}
		}
	}
	return s.kept[i].Zero(arg.Type, arg.Unsigned, shape)
}

// shareSize reports whether dimension d of input i has the name or the symbol of dimension e of input j.
func (s *State) shareSize(i, d, j, e int) bool {
	a, b := s.function.Args[s.function.Inputs[i]].SizeNames, s.function.Args[s.function.Inputs[j]].SizeNames
	if a != nil && b != nil && a[d] != "" && a[d] == b[e] {
		return true
	}
	return s.latest != nil && !s.latest.Args[i].Shape[d].IsFixed() && s.latest.Args[i].Shape[d].Equal(s.latest.Args[j].Shape[e])
}

// global returns the slot of a graph's global i, with its initial value if it has had none.
func (s *State) global(ctx context.Context, g *ir.Graph, i int) (*slot, error) {
	if found := s.globals[g.State[i].Name]; found != nil {
		return found, nil
	}
	first, err := initial(ctx, g, i)
	if err != nil {
		return nil, err
	}
	fresh := &slot{given: true}
	if err := fresh.Set(first); err != nil {
		return nil, err
	}
	s.globals[g.State[i].Name] = fresh
	return fresh, nil
}

// lend puts the arrays of a call in the state's lists, in the order of the code's ports.
func (s *State) lend(ctx context.Context, e *Executable, symbols []int, inputs, results []*ir.Array) error {
	g := e.Graph
	s.inputs, s.results = append(s.inputs, inputs[:len(inputs)-g.Replaced]...), append(s.results, results...)
	for i := range s.kept {
		s.slots = append(s.slots, &s.kept[i])
	}
	for i := range g.State {
		global, err := s.global(ctx, g, i)
		if err != nil {
			return err
		}
		s.slots = append(s.slots, global)
	}
	for i, each := range s.slots {
		if err := each.Lend(e.layouts[i], e.open.Results[len(results)+i].Shape, symbols); err != nil {
			return err
		}
		s.inputs, s.results = append(s.inputs, &each.Old), append(s.results, &each.New)
	}
	for i, each := range s.slots {
		if e.layouts[i].Method == delta.Patch {
			s.inputs, s.results = append(s.inputs, &each.Stale), append(s.results, &each.Dirty)
		}
	}
	return nil
}

// commit keeps what a call of g has computed.
func (s *State) commit(g *ir.Graph) {
	for _, each := range s.slots {
		each.Commit()
		each.given = true
	}
	if g != s.latest {
		s.learn(g)
	}
}
