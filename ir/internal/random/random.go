// Package random makes small seeded stage graphs, for tests.
package random

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// mostElements keeps tensors small enough to be evaluated a point at a time.
const mostElements = 1500

// Graph returns a graph of about that many stages, and arguments on which it runs without error.
func Graph(rng *rand.Rand, stages int) (*ir.Graph, []*ir.Array) {
	b := &builder{Rand: rng}
	b.pool = append(b.pool, b.input(b.factors(b.pick(1, 6, 24, 48, 144, 360))...))
	for range stages {
		x := b.pool[len(b.pool)-1-min(b.IntN(len(b.pool)), b.IntN(3))]
		if count(sizes(x)) <= mostElements {
			makers[b.IntN(len(makers))](b, x)
		}
	}
	for i, s := range b.graph.Stages {
		for _, out := range s.Outputs {
			if i == len(b.graph.Stages)-1 || b.IntN(4) == 0 {
				b.graph.Results = append(b.graph.Results, ir.Port{Tensor: out.Tensor, Shape: out.Tensor.Shape})
			}
		}
	}
	return &b.graph, b.args
}

type builder struct {
	*rand.Rand
	graph ir.Graph
	args  []*ir.Array
	pool  []*ir.Tensor // those of type F32
	names int
}

var makers = []func(*builder, *ir.Tensor){
	(*builder).reshape, (*builder).reshape, (*builder).reshape, (*builder).transpose, (*builder).slice,
	(*builder).broadcast, (*builder).pad, (*builder).insert, (*builder).gather, (*builder).combine,
	(*builder).combine, (*builder).reduce, (*builder).argmax, (*builder).window, (*builder).scan,
	(*builder).repeat, (*builder).siblings,
}

func (b *builder) pick(choices ...int) int { return choices[b.IntN(len(choices))] }

func sizes(t *ir.Tensor) []int {
	sizes, _ := t.Sizes()
	return sizes
}

func count(sizes []int) int { return (&ir.Array{Shape: sizes}).Len() }

// factors returns a shape of n elements.
func (b *builder) factors(n int) []int {
	var shape []int
	for range b.IntN(4) {
		if f := b.pick(1, 2, 2, 3, 4, 6, 12); n%f == 0 {
			shape, n = append(shape, f), n/f
		}
	}
	return append(shape, n)
}

func (b *builder) tensor(t ir.DType, sizes ...int) *ir.Tensor {
	b.names++
	return &ir.Tensor{Name: fmt.Sprint("t", b.names), Type: t, Shape: ir.Shape(sizes...)}
}

// input returns a new argument, constant, splat or fill.
func (b *builder) input(sizes ...int) *ir.Tensor {
	t, a := b.tensor(ir.F32, sizes...), ir.NewArray(ir.F32, sizes...)
	for i := range a.Len() {
		a.SetFloat(i, b.NormFloat64())
	}
	switch b.IntN(8) {
	case 0:
		t.Data = a
	case 1:
		t.Data = ir.NewArray(ir.F32)
		t.Data.SetFloat(0, b.NormFloat64())
	case 2:
		b.graph.Stages = append(b.graph.Stages, ir.NewMap(t, ir.Apply(ir.OpExp, b.number())))
	default:
		b.graph.Args, b.args = append(b.graph.Args, ir.Port{Tensor: t, Shape: t.Shape}), append(b.args, a)
	}
	return t
}

func (b *builder) number() *ir.Expr { return ir.Number(ir.F32, b.NormFloat64()) }

func whole(t *ir.Tensor) *ir.Expr { return ir.Read(t, ir.Vars(len(t.Shape))...) }

func (b *builder) add(s *ir.Stage) {
	s.Sources = []ir.Source{{Op: s.Name()}}
	b.graph.Stages = append(b.graph.Stages, s)
	for _, out := range s.Outputs {
		if out.Tensor.Type == ir.F32 && len(out.Tensor.Shape) > 0 {
			b.pool = append(b.pool, out.Tensor)
		}
	}
}

func (b *builder) define(shape []int, value *ir.Expr) {
	b.add(ir.NewMap(b.tensor(value.Type, shape...), value))
}

// reshaped returns the element of x that has the place of the variables in another shape.
func reshaped(x *ir.Tensor, shape []int) *ir.Expr {
	var flat ir.Affine
	for d, size := range shape {
		flat = flat.Times(size).Add(ir.Var(d))
	}
	index := make([]ir.Affine, len(x.Shape))
	for d, size := range slices.Backward(sizes(x)) {
		index[d], flat = flat.Mod(max(size, 1)), flat.FloorDiv(max(size, 1))
	}
	return ir.Read(x, index...)
}

func (b *builder) reshape(x *ir.Tensor) {
	shape := b.factors(count(sizes(x)))
	b.define(shape, reshaped(x, shape))
}

func (b *builder) transpose(x *ir.Tensor) {
	shape, index := sizes(x), ir.Vars(len(x.Shape))
	for d, from := range b.Perm(len(shape)) {
		shape[d], index[from] = x.Shape[from].Const, ir.Var(d)
	}
	b.define(shape, ir.Read(x, index...))
}

// part returns the shape of a strided slice of x, sometimes empty or reversed, and its index into x.
func (b *builder) part(x *ir.Tensor) ([]int, []ir.Affine) {
	shape, index := sizes(x), ir.Vars(len(x.Shape))
	d, step := b.IntN(len(shape)), b.pick(1, 1, 2, 3)
	start := min(b.pick(0, 1, shape[d]/2), shape[d])
	shape[d] = min((shape[d]-start+step-1)/step, b.pick(1, max(shape[d]/2, 1), shape[d], shape[d]))
	index[d] = index[d].Times(step).Plus(start)
	if b.IntN(6) == 0 {
		index[d] = x.Shape[d].Plus(-1).Sub(index[d])
	}
	return shape, index
}

func (b *builder) slice(x *ir.Tensor) {
	shape, index := b.part(x)
	b.define(shape, ir.Read(x, index...))
}

func (b *builder) insert(x *ir.Tensor) {
	shape, index := b.part(x)
	value := whole(b.input(shape...))
	if b.IntN(3) == 0 {
		value = ir.Apply(ir.OpSub, ir.Acc(ir.F32, 0), value)
	}
	out := ir.Output{Tensor: b.tensor(ir.F32, sizes(x)...), Index: index, Value: value, Init: whole(x)}
	b.add(&ir.Stage{Loops: ir.Box(ir.Shape(shape...)...), Outputs: []ir.Output{out}})
}

func (b *builder) broadcast(x *ir.Tensor) {
	d := b.IntN(len(x.Shape) + 1)
	b.define(slices.Insert(sizes(x), d, b.pick(1, 2, 3)), ir.Read(x, slices.Delete(ir.Vars(len(x.Shape)+1), d, d+1)...))
}

func (b *builder) pad(x *ir.Tensor) {
	shape, index := sizes(x), ir.Vars(len(x.Shape))
	d := b.IntN(len(shape))
	before := b.pick(0, 1, shape[d])
	shape[d], index[d] = shape[d]+before+b.pick(0, 1, shape[d]), index[d].Plus(-before)
	outside := ir.Number(ir.F32, 0)
	if b.IntN(3) == 0 {
		outside = whole(b.input(shape...))
	}
	b.define(shape, ir.Guard([]ir.Affine{index[d], x.Shape[d].Plus(-1).Sub(index[d])}, ir.Read(x, index...), outside))
}

func (b *builder) gather(x *ir.Tensor) {
	var args []*ir.Expr
	for d, size := range sizes(x) {
		at := ir.IndexValue(ir.Var(d))
		switch b.IntN(3) {
		case 0:
			at = ir.Apply(ir.OpRemU, ir.Apply(ir.OpMul, at, ir.Number(ir.I64, 5)), ir.Number(ir.I64, float64(size)))
		case 1:
			at = ir.Apply(ir.OpSelect, ir.Apply(ir.OpLt, whole(x), b.number()), at, ir.Number(ir.I64, 0))
		}
		args = append(args, at)
	}
	b.define(sizes(x), ir.Gather(x, args...))
}

// partner returns the element of another tensor at the same place as that of x.
func (b *builder) partner(x *ir.Tensor) *ir.Expr {
	if y := b.pool[b.IntN(len(b.pool))]; count(sizes(y)) == count(sizes(x)) {
		return reshaped(y, sizes(x))
	}
	return whole(b.input(sizes(x)...))
}

func (b *builder) arithmetic(x, y *ir.Expr) *ir.Expr {
	return ir.Apply([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMax}[b.IntN(4)], x, y)
}

func (b *builder) combine(x *ir.Tensor) {
	out := ir.Output{Tensor: b.tensor(ir.F32, sizes(x)...), Index: ir.Vars(len(x.Shape)), Init: b.partner(x)}
	out.Value = b.arithmetic(whole(x), []*ir.Expr{b.partner(x), ir.Acc(ir.F32, 0)}[b.IntN(2)])
	s := &ir.Stage{Loops: ir.Box(x.Shape...), Outputs: []ir.Output{out}}
	if b.IntN(5) == 0 {
		s.Checks = []ir.Check{{Cond: ir.Apply(ir.OpNot, ir.Apply(ir.OpLt, out.Value, out.Value)), Message: "less than itself"}}
	}
	b.add(s)
}

// folded returns output i of a fold of x along d, whose result depends on the order of the terms.
func (b *builder) folded(x *ir.Tensor, d, i int) ir.Output {
	shape, index := sizes(x), ir.Vars(len(x.Shape))
	if shape[d], index[d] = 1, ir.Fixed(0); b.IntN(2) == 0 {
		shape, index = slices.Delete(shape, d, d+1), slices.Delete(index, d, d+1)
	}
	value := ir.Apply(ir.OpFMA, ir.Acc(ir.F32, i), ir.Number(ir.F32, 0.75), whole(x))
	return ir.Output{Tensor: b.tensor(ir.F32, shape...), Index: index, Value: value, Init: whole(b.input(shape...))}
}

func (b *builder) reduce(x *ir.Tensor) {
	b.add(&ir.Stage{Loops: ir.Box(x.Shape...), Outputs: []ir.Output{b.folded(x, b.IntN(len(x.Shape)), 0)}})
}

func (b *builder) siblings(x *ir.Tensor) {
	first, second := b.folded(x, b.IntN(len(x.Shape)), 0), b.folded(x, b.IntN(len(x.Shape)), 1)
	if b.IntN(2) == 0 {
		first.Value = b.arithmetic(first.Value, ir.Acc(ir.F32, 1))
	}
	b.add(&ir.Stage{Loops: ir.Box(x.Shape...), Outputs: []ir.Output{first, second}})
}

func (b *builder) argmax(x *ir.Tensor) {
	d := b.IntN(len(x.Shape))
	best := b.folded(x, d, 1)
	best.Value = ir.Apply(ir.OpMax, ir.Acc(ir.F32, 1), whole(x))
	better := ir.Apply(ir.OpLt, ir.Acc(ir.F32, 1), whole(x))
	where := ir.Output{Tensor: b.tensor(ir.I64, sizes(best.Tensor)...), Index: best.Index, Init: ir.Number(ir.I64, -1)}
	where.Value = ir.Apply(ir.OpSelect, better, ir.IndexValue(ir.Var(d)), ir.Acc(ir.I64, 0))
	b.add(&ir.Stage{Loops: ir.Box(x.Shape...), Outputs: []ir.Output{where, best}})
}

func (b *builder) window(x *ir.Tensor) {
	shape, index, rank := sizes(x), ir.Vars(len(x.Shape)), len(x.Shape)
	d, step := b.IntN(rank), b.pick(1, 2)
	width := min(b.pick(2, 3), shape[d])
	shape[d], index[d] = (shape[d]-width)/step+1, index[d].Times(step).Add(ir.Var(rank))
	value := ir.Apply(ir.OpFMA, ir.Read(x, index...), ir.Read(b.input(width), ir.Var(rank)), ir.Acc(ir.F32, 0))
	out := ir.Output{Tensor: b.tensor(ir.F32, shape...), Index: ir.Vars(rank), Value: value, Init: b.number()}
	b.add(&ir.Stage{Loops: ir.Box(ir.Shape(append(shape, width)...)...), Outputs: []ir.Output{out}})
}

// scan accumulates along one dimension, over a triangle or by reading its own output.
func (b *builder) scan(x *ir.Tensor) {
	rank := len(x.Shape)
	d, index, loops := b.IntN(rank), ir.Vars(rank), ir.Box(x.Shape...)
	out := ir.Output{Tensor: b.tensor(ir.F32, sizes(x)...), Index: ir.Vars(rank), Init: whole(x)}
	if x.Shape[d].Const < 50 && b.IntN(2) == 0 {
		loops, index[d] = append(loops, ir.Loop{Hi: ir.Var(d)}), ir.Var(rank)
		out.Value = ir.Apply(ir.OpSub, ir.Read(x, index...), ir.Acc(ir.F32, 0))
	} else {
		loops[d].Lo, index[d] = ir.Fixed(1), index[d].Plus(-1)
		out.Value = ir.Apply(ir.OpSub, ir.Read(out.Tensor, index...), ir.Acc(ir.F32, 0))
	}
	b.add(&ir.Stage{Loops: loops, Outputs: []ir.Output{out}})
}

// repeat adds a copy of the stage that defines x.
func (b *builder) repeat(x *ir.Tensor) {
	if s := b.graph.Producers()[x]; s != nil {
		twin := &ir.Stage{Loops: s.Loops, Outputs: slices.Clone(s.Outputs), Checks: s.Checks}
		for i, out := range s.Outputs {
			twin.Outputs[i].Tensor = b.tensor(out.Tensor.Type, sizes(out.Tensor)...)
		}
		b.add(twin)
	}
}
