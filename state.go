package lawloom

import (
	"context"
	"sync/atomic"

	"github.com/lawloom/lawloom/internal/driver"
)

// A State is what a program keeps from one call to the next: the arguments of [Options.State],
// and its mutable globals. The calls of one state take turns, and those of many run side by
// side, with the same code and weights. A call that returns an error changes nothing.
//
// An argument starts as zeros. A dynamic size that it shares with an input, such as that
// of a batch, is the first call's. Any other is 0, so a cache starts empty.
//
// Where a result is its argument with more appended, or with some rows overwritten, a call writes only those.
type State struct {
	program *Program
	arrays  *driver.State
	closed  atomic.Bool
}

// NewState returns a state in which no call has been made.
func (p *Program) NewState() *State {
	return &State{program: p, arrays: driver.NewState(p.function, p.graph)}
}

// Call is [Program.Call] in this state.
func (s *State) Call(ctx context.Context, inputs ...*Array) ([]*Array, error) {
	return s.call(ctx, nil, true, inputs)
}

// CallInto is [Program.CallInto] in this state. It allocates only where an array outgrows its room, which then doubles.
func (s *State) CallInto(ctx context.Context, results []*Array, inputs ...*Array) error {
	_, err := s.call(ctx, results, false, inputs)
	return err
}

// call returns the results that it is to allocate, or else writes to those given.
func (s *State) call(ctx context.Context, results []*Array, allocate bool, inputs []*Array) (fresh []*Array, err error) {
	p := s.program
	if err := ctx.Err(); err != nil {
		return nil, err
	} else if s.closed.Load() {
		return nil, ErrClosed
	} else if err := p.function.CheckInputs(inputs); err != nil {
		return nil, err
	}
	if len(p.function.Kept()) > 0 { // their shapes choose the code
		if inputs, err = s.arrays.Begin(ctx, inputs); err != nil {
			return nil, err
		}
		defer s.arrays.End()
	}
	c, err := p.cache.acquire(ctx, inputs)
	if err != nil {
		return nil, err
	}
	defer p.cache.release(c)
	if allocate {
		fresh = c.code.NewResults(inputs...)
		results = fresh
	} else if err := c.code.CheckResults(results, inputs...); err != nil {
		return nil, err
	}
	if err := c.code.Advance(ctx, s.arrays, inputs, results); err != nil {
		return nil, err
	}
	return fresh, nil
}

// Ports lists the arrays of the state, with their declared shapes. A global's name starts with @.
// A program that is compiled for each shape finds its globals in the first call.
func (s *State) Ports() []Port {
	var ports []Port
	for _, p := range s.arrays.Parameters() {
		ports = append(ports, newPort(p.Name, p))
	}
	return ports
}

// Get returns a copy of one of the [State.Ports].
func (s *State) Get(name string) (*Array, error) { return s.arrays.Get(name) }

// Set makes one of the [State.Ports] a copy of an array.
func (s *State) Set(name string, a *Array) error { return s.arrays.Set(name, a) }

// Truncate cuts each array that grows to its first elements along that dimension, as to take back
// some tokens. It fails if one is shorter, or if none grows. The other arrays stay as they are.
func (s *State) Truncate(length int) error { return s.arrays.Truncate(length) }

// Clone returns another state with copies of the arrays, as to go on from one prompt in several ways.
func (s *State) Clone() (*State, error) {
	arrays, err := s.arrays.Clone()
	if err != nil {
		return nil, err
	}
	return &State{program: s.program, arrays: arrays}, nil
}

// Reset makes the state as it was new.
func (s *State) Reset() error { return s.arrays.Reset() }

// Close waits for a call that uses the arrays, and frees them, as the collector would later.
// Closing again does nothing. The error is always nil.
func (s *State) Close() error {
	s.closed.Store(true)
	s.arrays.Close()
	return nil
}
