package interp

import (
	"context"
	"math"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/ir/scalar"
)

// A walker runs a loop nest as it is written: one point at a time, on one core.
type walker struct {
	listener
	layouts *compiler // which also holds the first failure
	point   [ir.MaxLoops]int
	ended   bool // whether the test of a while loop has just failed
}

// A block is actions to take in order.
type block []func()

func (b block) run() {
	for _, action := range b {
		action()
	}
}

// walk runs a nest whose outputs are allocated.
func (values memory) walk(ctx context.Context, s *ir.Stage) error {
	w := &walker{listener: listener{ctx: ctx}, layouts: &compiler{program: program{stage: s}, values: values}}
	if body := w.siblings(s.Statements, 0); w.layouts.err == nil {
		body.run()
	}
	return w.layouts.err
}

func (w *walker) fail(err error) {
	if w.layouts.err == nil {
		w.layouts.err = err
	}
}

// siblings compiles statements that share the loops outside a depth.
func (w *walker) siblings(statements []ir.Statement, depth int) (body block) {
	for group := range ir.Siblings(statements, depth) {
		if len(group[0].Loops) == depth {
			body = append(body, w.statement(&group[0]))
		} else {
			body = append(body, w.loop(group[0].Loops[depth], depth, w.siblings(group, depth+1)))
		}
	}
	return body
}

func (w *walker) loop(l ir.Loop, depth int, body block) func() {
	w.requireStatic(l.Lo, l.Hi)
	return func() {
		for v, end := l.Lo.Eval(w.point[:]), l.Hi.Eval(w.point[:]); v < end && w.layouts.err == nil; v++ {
			if err := w.listen(1); err != nil {
				w.fail(err)
			}
			w.point[depth] = v
			if body[0](); w.ended {
				w.ended = false
				return
			}
			body[1:].run()
		}
	}
}

func (w *walker) requireStatic(list ...ir.Affine) {
	for _, a := range list {
		w.layouts.requireStatic(a)
	}
}

func (w *walker) holds(conditions []ir.Affine) bool {
	for _, c := range conditions {
		if c.Eval(w.point[:]) < 0 {
			return false
		}
	}
	return true
}

func (w *walker) statement(s *ir.Statement) func() {
	w.requireStatic(s.Where...)
	e := &evaluation{walker: w, at: s.Source.Span, done: map[ir.Key]*uint64{}}
	value := e.value(elementary.Expand(s.Value))
	array, position := e.element(s.Tensor, s.Index)
	if s.Scatter != nil {
		array, position = e.computed(elementary.Expand(s.Scatter))
	}
	work := 1 + len(e.steps)
	return func() {
		if w.work += work; !w.holds(s.Where) {
			w.ended = s.While
			return
		}
		e.steps.run()
		w.ended = s.While && *value == 0
		if i, ok := position(); ok {
			array.SetBits(i, *value)
		}
	}
}

// An evaluation is the steps that compute an expression, each part of it once.
type evaluation struct {
	*walker
	at    diag.Span
	steps block
	done  map[ir.Key]*uint64
	outer *evaluation // if this is one side of a guard
}

func (e *evaluation) inRange(i, size int) bool {
	if i < 0 || i >= size {
		e.fail(diag.Errorf(e.at, "index %d is out of range for a dimension of size %d", i, size))
		return false
	}
	return true
}

// element returns the contents of t, and what finds t[index] in them.
func (e *evaluation) element(t *ir.Tensor, index []ir.Affine) (*ir.Array, func() (int, bool)) {
	e.requireStatic(index...)
	array, sizes, strides := e.layouts.layout(t)
	return array, func() (position int, ok bool) {
		for d := range index {
			i := index[d].Eval(e.point[:])
			if !e.inRange(i, sizes[d]) {
				return 0, false
			}
			position += i * strides[d]
		}
		return position, true
	}
}

// value returns where the steps leave the value of x.
func (e *evaluation) value(x *ir.Expr) *uint64 {
	for scope := e; scope != nil; scope = scope.outer {
		if known := scope.done[x.Key()]; known != nil {
			return known
		}
	}
	out := new(x.Bits)
	if x.Op != ir.OpConst {
		step := e.step(x, out)
		e.steps = append(e.steps, step)
	}
	e.done[x.Key()] = out
	return out
}

func (e *evaluation) step(x *ir.Expr, out *uint64) func() {
	e.requireStatic(x.Index...)
	switch x.Op {
	case ir.OpIndex:
		return func() { *out = uint64(x.Index[0].Eval(e.point[:])) }
	case ir.OpRead, ir.OpGather:
		array, position := e.element(x.Tensor, x.Index)
		if x.Op == ir.OpGather {
			array, position = e.computed(x)
		}
		return func() {
			if i, ok := position(); ok {
				*out = array.Bits(i)
			}
		}
	case ir.OpGuard:
		inside, outside := e.side(x.Args[0], out), e.side(x.Args[1], out)
		return func() {
			if e.holds(x.Index) {
				inside.run()
			} else {
				outside.run()
			}
		}
	case ir.OpAcc, ir.OpParam, ir.OpFirstBlock, ir.OpPrevious:
		e.fail(diag.Errorf(e.at, "%s has no meaning in a loop nest", x))
		return nil
	default:
		return e.primitive(x, out)
	}
}

func (e *evaluation) side(x *ir.Expr, out *uint64) block {
	inner := &evaluation{walker: e.walker, at: e.at, done: map[ir.Key]*uint64{}, outer: e}
	value := inner.value(x)
	return append(inner.steps, func() { *out = *value })
}

// computed is element for a gather.
func (e *evaluation) computed(x *ir.Expr) (*ir.Array, func() (int, bool)) {
	array, sizes, strides := e.layouts.layout(x.Tensor)
	index := make([]*uint64, len(x.Args))
	for d, arg := range x.Args {
		index[d] = e.value(arg)
	}
	return array, func() (position int, ok bool) {
		for d, i := range index {
			if !e.inRange(int(*i), sizes[d]) {
				return 0, false
			}
			position += int(*i) * strides[d]
		}
		return position, true
	}
}

func (e *evaluation) primitive(x *ir.Expr, out *uint64) func() {
	a, b, c := e.value(x.Args[0]), e.value(x.Args[min(1, len(x.Args)-1)]), e.value(x.Args[len(x.Args)-1])
	switch (typedOp{x.Op, x.Type}) { // what numerical kernels spend their time in
	case typedOp{ir.OpAdd, ir.F64}:
		return func() { *out = math.Float64bits(f64(*a) + f64(*b)) }
	case typedOp{ir.OpSub, ir.F64}:
		return func() { *out = math.Float64bits(f64(*a) - f64(*b)) }
	case typedOp{ir.OpMul, ir.F64}:
		return func() { *out = math.Float64bits(f64(*a) * f64(*b)) }
	}
	f, divides := scalar.Of(x.Op, x.Type, x.Args[0].Type), scalar.Divides(x)
	return func() {
		if divides && *b == 0 {
			e.fail(diag.Errorf(e.at, "%v", errDivision))
		}
		*out = f(*a, *b, *c)
	}
}
