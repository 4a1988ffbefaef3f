package emit

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// InOrder adds the loops of a stage exactly as written, one point at a time,
// for a stage that no property allows to be rearranged. Its expressions are
// primitives, and its outputs already hold their initial values.
func (b *Builder) InOrder(s *ir.Stage, view func(*ir.Tensor, bool) *View) {
	n := &Box{
		Body: Body{Span: s.Span()}, Lane: -1, Lanes: 1, View: view,
		Order: make([]int, len(s.Loops)), Unroll: slices.Repeat([]int{1}, len(s.Loops)),
	}
	b.Add(b.Block(func() {
		e := b.newEmitter(n)
		e.inOrder = true
		e.loopsInOrder(s, 0)
	})...)
}

func (e *emitter) loopsInOrder(s *ir.Stage, l int) {
	if l < len(s.Loops) {
		e.For(e.position(s.Loops[l].Lo), e.position(s.Loops[l].Hi), func(i ir.Affine) {
			e.open(l, i, 1, func() { e.loopsInOrder(s, l+1) })
		})
		return
	}
	in := context{state: &state{}}
	for _, out := range s.Outputs {
		in.state.acc = append(in.state.acc, e.eval(ir.Read(out.Tensor, out.Index...), in))
	}
	for _, c := range s.Checks {
		e.check(c, in)
	}
	var stores loop.Block
	for _, out := range s.Outputs {
		stores = append(stores, &loop.Store{Access: e.access(e.View(out.Tensor, false), out.Index), Value: e.eval(out.Value, in)})
	}
	e.Add(stores...)
}

// Locate computes the index of a store at one point, checks it against a shape,
// and returns it as index variables. Where it is nil, it is 0.
func (b *Builder) Locate(index []*ir.Expr, shape, point []ir.Affine, at ir.Span, view func(*ir.Tensor, bool) *View) []ir.Affine {
	vars := make([]ir.Affine, len(index))
	b.Add(b.Block(func() {
		e := b.newEmitter(&Box{
			Body: Body{Span: at}, Lane: -1, Lanes: 1, View: view,
			Order: make([]int, len(point)), Unroll: slices.Repeat([]int{1}, len(point)),
		})
		for l, base := range point {
			e.cursors[l] = cursor{scope: e.scope, base: base, copies: 1}
		}
		for dim, x := range index {
			if x == nil {
				continue
			}
			e.check(ir.Check{Cond: ir.Apply(ir.OpLtU, x, ir.IndexValue(shape[dim])), Message: "index out of range in a scatter"}, context{})
			id := b.newVar(interval{0, max(shape[dim].Const-1, 0), shape[dim].IsFixed()})
			b.Add(&loop.Let{Var: id, Op: ir.OpMin, Of: []ir.Affine{shape[dim].Plus(-1)}, From: e.eval(x, context{})})
			vars[dim] = ir.Var(id)
		}
	})...)
	return vars
}

// whileRadix is the trips of each of the counted loops that make up a while loop.
const whileRadix = 8

// While adds a loop that runs as long as a condition, which follows no loop, holds: [ir.MostWhile] times
// at most. It is short counted loops within each other that all test it, so that few trips are left once it fails.
func (b *Builder) While(cond *ir.Expr, view func(*ir.Tensor, bool) *View, body func()) {
	var level func(trips int)
	level = func(trips int) {
		if trips == 1 {
			body()
			return
		}
		b.For(ir.Affine{}, ir.Fixed(whileRadix), func(ir.Affine) {
			holds := b.newEmitter(&Box{Lane: -1, Lanes: 1, View: view}).eval(cond, context{})
			b.Add(&loop.If{Any: holds, Then: b.Block(func() { level(trips / whileRadix) })})
		})
	}
	level(ir.MostWhile)
}
