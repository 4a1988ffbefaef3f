// Package inplace lets a program write the new contents of an argument over the old.
//
// That is right if no element is read as the argument once it has been written as
// the result. All sizes are fixed, so [Share] finds out by following the loops that
// touch either, with addresses and no data. In y[i] = 2*x[i] each element is read
// and then written, and they may share. In y[i] = x[i-1] they may not.
//
// Where data decide, everything that might happen is taken to: both branches of a
// test, and every lane of a mask.
package inplace

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// The walk gives up after so many steps for each element, and the few more that a small
// array may need. Larger arrays are not tried, so that the steps can be counted in an int32.
const (
	stepsEach   = 64
	spareSteps  = 1 << 20
	maxSteps    = 1 << 30
	maxElements = 1 << 28
)

// Share has a program without symbols read a result's buffer in place of an argument's, if the
// caller may then pass the argument as that result. It reports whether it did.
func Share(p *loop.Program, arg, result int) bool {
	old, updated := only(p, loop.Argument, arg), only(p, loop.Result, result)
	if old == nil || updated == nil || old.Type != updated.Type || old.Len != updated.Len || old.Len > maxElements {
		return false
	}
	w := &walker{old: old, updated: updated, steps: min(spareSteps+stepsEach*old.Len, maxSteps), firstTask: 1}
	// Only the kernels from the first write to the last read can be in conflict.
	kernels := w.relevant(p.Body)
	for len(kernels) > 0 && !touches(kernels[0], w.writes) {
		kernels = kernels[1:]
	}
	for len(kernels) > 0 && !touches(kernels[len(kernels)-1], w.reads) {
		kernels = kernels[:len(kernels)-1]
	}
	if len(kernels) > 0 {
		if w.marks = make([]int32, old.Len); !w.block(kernels) {
			return false
		}
	}
	for s := range p.Body.All {
		if v, ok := s.(*loop.Value); ok && v.Buffer == old {
			v.Buffer = updated
		} else if hint, ok := s.(*loop.Prefetch); ok && hint.Buffer == old {
			hint.Buffer = updated
		}
	}
	return true
}

// only returns the one buffer of a kind at a place, or nil.
func only(p *loop.Program, kind loop.BufferKind, place int) *loop.Buffer {
	found := slices.DeleteFunc(slices.Clone(p.Buffers), func(b *loop.Buffer) bool { return b.Kind != kind || b.Place != place })
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

const written = -1

// A walker follows statements in order. Its methods report whether sharing is still possible.
type walker struct {
	old, updated *loop.Buffer
	steps        int // those that are left
	vars         []int

	// Each iteration of a parallel loop is a task, and they are numbered from 1 through the
	// whole program. Those from firstTask on may run in any order.
	task, firstTask int32
	marks           []int32 // for each element: written, or else the first of those tasks to read it, or less
}

func (w *walker) reads(s loop.Stmt) bool {
	v, ok := s.(*loop.Value)
	return ok && v.Buffer == w.old
}

func (w *walker) writes(s loop.Stmt) bool {
	store, ok := s.(*loop.Store)
	return ok && store.Buffer == w.updated
}

func touches(s loop.Stmt, access func(loop.Stmt) bool) bool {
	for inner := range (loop.Block{s}).All {
		if access(inner) {
			return true
		}
	}
	return false
}

// relevant returns a copy of a block with only the accesses, and what leads to them.
func (w *walker) relevant(b loop.Block) (kept loop.Block) {
	for _, s := range b {
		if _, defines := s.(*loop.Let); !defines && !touches(s, w.reads) && !touches(s, w.writes) {
			continue
		}
		switch inner := s.(type) {
		case *loop.For:
			s = &loop.For{Var: inner.Var, Lo: inner.Lo, Hi: inner.Hi, Parallel: inner.Parallel, Body: w.relevant(inner.Body)}
		case *loop.If:
			s = &loop.If{Conds: inner.Conds, Any: inner.Any, Then: w.relevant(inner.Then), Else: w.relevant(inner.Else)}
		}
		kept = append(kept, s)
	}
	return kept
}

func (w *walker) block(b loop.Block) bool {
	for _, s := range b {
		if w.steps--; w.steps < 0 || !w.stmt(s) {
			return false
		}
	}
	return true
}

func (w *walker) stmt(s loop.Stmt) bool {
	switch s := s.(type) {
	case *loop.Let:
		value := s.Of[0].Eval(w.vars)
		for _, a := range s.Of[1:] {
			if s.Op == ir.OpMin {
				value = min(value, a.Eval(w.vars))
			} else {
				value = max(value, a.Eval(w.vars))
			}
		}
		w.set(s.Var, value)
		return s.From == nil
	case *loop.Value:
		return s.Kind == loop.Load && w.access(s.Access, s.Type.Lanes, w.read)
	case *loop.Store:
		return w.access(s.Access, s.Value.Type.Lanes, w.write)
	case *loop.For:
		return w.loop(s)
	case *loop.If:
		if slices.ContainsFunc(s.Conds, func(a ir.Affine) bool { return a.Eval(w.vars) < 0 }) {
			return w.block(s.Else)
		}
		return w.block(s.Then) && (s.Any == nil || w.block(s.Else))
	}
	return false
}

func (w *walker) set(id, value int) {
	for len(w.vars) <= id {
		w.vars = append(w.vars, 0)
	}
	w.vars[id] = value
}

func (w *walker) loop(f *loop.For) bool {
	for i, hi := f.Lo.Eval(w.vars), f.Hi.Eval(w.vars); i < hi; i++ {
		if w.set(f.Var, i); f.Parallel {
			w.task++
		}
		if !w.block(f.Body) {
			return false
		}
	}
	if f.Parallel {
		w.firstTask = w.task + 1
	}
	return true
}

func (w *walker) access(a loop.Access, lanes int, visit func(mark *int32) bool) bool {
	at := a.Offset.Eval(w.vars)
	for lane := range min(lanes, w.mostLanes(a.Mask, lanes)) {
		if e := at + lane*a.Stride; e >= 0 && e < len(w.marks) && !visit(&w.marks[e]) {
			return false
		}
	}
	return true
}

// mostLanes returns the lane from which on a mask is surely false.
func (w *walker) mostLanes(mask *loop.Value, lanes int) int {
	if mask != nil && mask.Kind == loop.Prefix {
		return mask.Offset.Eval(w.vars)
	}
	return lanes
}

func (w *walker) read(mark *int32) bool {
	if *mark != written && *mark < w.firstTask {
		*mark = w.task
	}
	return *mark != written
}

func (w *walker) write(mark *int32) bool {
	races := *mark >= w.firstTask && *mark != w.task
	*mark = written
	return !races
}
