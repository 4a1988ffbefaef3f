package main

// #include "native.h"
import "C"

import (
	"context"
	"encoding/json"
	"runtime/cgo"

	"github.com/lawloom/lawloom"
)

// A caller is a program or a state.
type caller interface {
	Call(ctx context.Context, inputs ...*lawloom.Array) ([]*lawloom.Array, error)
	CallInto(ctx context.Context, results []*lawloom.Array, inputs ...*lawloom.Array) error
}

// A state is what a handle of Python's stands for.
type state struct{ *lawloom.State }

func (s state) release() { s.Close() }

// An order is something to do to a state, or for "new" to a program.
type order struct {
	Verb, Name string
	Length     int
}

func (o order) obey(target any, arrays []*lawloom.Array) (any, error) {
	if o.Verb == "new" {
		return cgo.NewHandle(state{target.(*program).NewState()}), nil
	}
	switch s := target.(state); o.Verb {
	case "ports":
		return ports(s.Ports()), nil
	case "get":
		a, err := s.Get(o.Name)
		if err != nil {
			return nil, err
		}
		return lend(a), nil
	case "set":
		return nil, s.Set(o.Name, arrays[0])
	case "clone":
		twin, err := s.Clone()
		if err != nil {
			return nil, err
		}
		return cgo.NewHandle(state{twin}), nil
	case "truncate":
		return nil, s.Truncate(o.Length)
	case "reset":
		return nil, s.Reset()
	default:
		return nil, s.Close()
	}
}

// lawloom_state obeys an order. The arrays are those that it needs.
//
//export lawloom_state
func lawloom_state(h C.uintptr_t, text *C.char, arrays *C.lawloom_arrays) *C.char {
	return reply(guarded(func() (any, error) {
		var o order
		if err := json.Unmarshal([]byte(C.GoString(text)), &o); err != nil {
			return nil, err
		}
		borrowed, err := borrow(arrays)
		if err != nil {
			return nil, err
		}
		return o.obey(cgo.Handle(h).Value(), borrowed)
	}))
}
