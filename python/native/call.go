package main

// #include "native.h"
import "C"

import (
	"context"
	"runtime/cgo"
	"time"

	"github.com/lawloom/lawloom"
)

// patience is how long Python goes without handling its signals: too short for a person to notice.
const patience = 50 * time.Millisecond

// A run is a call in progress. It has a goroutine of its own, so that Python's
// thread can leave to handle a signal, and then wait again or cancel it.
type run struct {
	cancel context.CancelFunc

	done    chan struct{} // closed once the rest is set
	results []*lawloom.Array
	err     error
}

func start(call *C.lawloom_call) *run {
	ctx, cancel := context.WithCancel(context.Background())
	r := &run{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.results, r.err = guarded(func() ([]*lawloom.Array, error) { return compute(ctx, call) })
	}()
	return r
}

// compute returns the results, unless the caller has room for them.
func compute(ctx context.Context, call *C.lawloom_call) ([]*lawloom.Array, error) {
	arrays, err := borrow(&call.arrays)
	if err != nil {
		return nil, err
	}
	compiled := cgo.Handle(call.program).Value().(caller)
	if results := arrays[call.inputs:]; len(results) > 0 {
		return nil, compiled.CallInto(ctx, results, arrays[:call.inputs]...)
	}
	return compiled.Call(ctx, arrays...)
}

func runOf(call *C.lawloom_call) *run { return cgo.Handle(call.running).Value().(*run) }

// lawloom_advance starts a call or goes on waiting for it, and reports whether it is done.
//
//export lawloom_advance
func lawloom_advance(call *C.lawloom_call) C.bool {
	if call.running == 0 {
		call.running = C.uintptr_t(cgo.NewHandle(start(call)))
	}
	select {
	case <-runOf(call).done:
		return true
	case <-time.After(patience):
		return false
	}
}

// lawloom_results replies for a call that is done, or returns nil if there is nothing to say.
//
//export lawloom_results
func lawloom_results(call *C.lawloom_call) *C.char {
	r := runOf(call)
	if r.err == nil && len(r.results) == 0 {
		return nil
	}
	loans := make([]*loan, len(r.results))
	for i, a := range r.results {
		loans[i] = lend(a)
	}
	return reply(loans, r.err)
}

// lawloom_end cancels a call, if it was started and is not done. Afterwards nothing touches its arrays.
//
//export lawloom_end
func lawloom_end(call *C.lawloom_call) {
	if call.running != 0 {
		r := runOf(call)
		r.cancel()
		<-r.done
		cgo.Handle(call.running).Delete()
	}
}
