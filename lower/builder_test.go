package lower_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
)

var allTypes = []ir.DType{ir.I1, ir.I8, ir.I16, ir.I32, ir.I64, ir.F16, ir.BF16, ir.F32, ir.F64}

// A builder writes a program by hand, a statement at a time.
type builder struct {
	*loop.Program
	args    []*ir.Array
	results []*loop.Buffer
	block   *loop.Block
	lanes   int
	vars    int

	streaming bool // whether stores carry that hint
}

func newBuilder(lanes int) *builder {
	p := &loop.Program{Name: "test"}
	return &builder{Program: p, block: &p.Body, lanes: lanes}
}

// mostLanes returns how many elements of each of the types fit a register.
func mostLanes(isa ir.ISA, types ...ir.DType) int {
	size := 4
	for _, t := range types {
		size = max(size, t.Size())
	}
	return isa.VectorBytes() / size
}

func (b *builder) buffer(kind loop.BufferKind, t ir.DType, n, place int) *loop.Buffer {
	buffer := &loop.Buffer{Name: fmt.Sprint(kind, place), Type: t, Len: n, Kind: kind, Place: place}
	b.Buffers = append(b.Buffers, buffer)
	return buffer
}

func (b *builder) arg(a *ir.Array) *loop.Buffer {
	b.args = append(b.args, a)
	return b.buffer(loop.Argument, a.Type, a.Len(), len(b.args)-1)
}

func (b *builder) result(t ir.DType, n int) *loop.Buffer {
	b.results = append(b.results, b.buffer(loop.Result, t, n, len(b.results)))
	return b.results[len(b.results)-1]
}

// buffers returns plain memory for a call.
func (b *builder) buffers() (args, results [][]byte) {
	for _, a := range b.args {
		args = append(args, a.Data)
	}
	for _, r := range b.results {
		results = append(results, ir.NewArray(r.Type, r.Len).Data)
	}
	return args, results
}

func (b *builder) add(s loop.Stmt) { *b.block = append(*b.block, s) }

func (b *builder) within(block *loop.Block, build func()) {
	outer := b.block
	b.block = block
	build()
	b.block = outer
}

// kernel builds statements that make one kernel together.
func (b *builder) kernel(build func()) {
	group := &loop.If{}
	b.add(group)
	b.within(&group.Then, build)
}

// fold builds a loop whose body returns the next values of its carries, and returns their states.
func (b *builder) fold(lo, hi ir.Affine, inits []*loop.Value, body func(i ir.Affine, states []*loop.Value) []*loop.Value) []*loop.Value {
	f := &loop.For{Var: b.vars, Lo: lo, Hi: hi}
	b.add(f)
	var states []*loop.Value
	for _, init := range inits {
		states = append(states, &loop.Value{Kind: loop.Carried, Type: init.Type})
	}
	b.vars++
	b.within(&f.Body, func() {
		for i, next := range body(ir.Var(f.Var), states) {
			f.Carries = append(f.Carries, loop.Carry{State: states[i], Init: inits[i], Next: next})
		}
	})
	b.vars = f.Var
	return states
}

// each builds a loop over [0, n) that carries nothing.
func (b *builder) each(n int, body func(i ir.Affine)) *loop.For {
	b.fold(ir.Fixed(0), ir.Fixed(n), nil, func(i ir.Affine, _ []*loop.Value) []*loop.Value {
		body(i)
		return nil
	})
	return (*b.block)[len(*b.block)-1].(*loop.For)
}

func (b *builder) value(t ir.DType, v loop.Value) *loop.Value {
	v.Type = loop.Type{Elem: t, Lanes: b.lanes}
	b.add(&v)
	return &v
}

func (b *builder) splat(t ir.DType, bits uint64) *loop.Value {
	return b.value(t, loop.Value{Kind: loop.Splat, Bits: bits})
}

func (b *builder) number(t ir.DType, x float64) *loop.Value { return b.splat(t, t.FromFloat(x)) }

func (b *builder) ramp(t ir.DType, start ir.Affine, stride int) *loop.Value {
	return b.value(t, loop.Value{Kind: loop.Ramp, Access: loop.Access{Offset: start, Stride: stride}})
}

func (b *builder) prefix(n ir.Affine) *loop.Value {
	return b.value(ir.I1, loop.Value{Kind: loop.Prefix, Access: loop.Access{Offset: n}})
}

func (b *builder) load(from *loop.Buffer, at ir.Affine, stride int, mask *loop.Value) *loop.Value {
	return b.value(from.Type, loop.Value{Kind: loop.Load, Access: loop.Access{Buffer: from, Offset: at, Stride: stride, Mask: mask}})
}

func (b *builder) gather(from *loop.Buffer, at ir.Affine, indices, mask *loop.Value) *loop.Value {
	access := loop.Access{Buffer: from, Offset: at, Mask: mask}
	return b.value(from.Type, loop.Value{Kind: loop.Gather, Args: []*loop.Value{indices}, Access: access})
}

func (b *builder) store(to *loop.Buffer, at ir.Affine, stride int, mask, x *loop.Value) {
	b.add(&loop.Store{Access: loop.Access{Buffer: to, Offset: at, Stride: stride, Mask: mask}, Value: x, Streaming: b.streaming})
}

func (b *builder) shuffle(pick []int, args ...*loop.Value) *loop.Value {
	return b.value(args[0].Type.Elem, loop.Value{Kind: loop.Shuffle, Pick: pick, Args: args})
}

func (b *builder) cast(op ir.Op, to ir.DType, args ...*loop.Value) *loop.Value {
	return b.value(to, loop.Value{Kind: loop.Apply, Op: op, Args: args})
}

func (b *builder) apply(op ir.Op, args ...*loop.Value) *loop.Value {
	if op.IsComparison() {
		return b.cast(op, ir.I1, args...)
	}
	return b.cast(op, args[len(args)-1].Type.Elem, args...)
}

// explain returns the kernels that write a buffer, as loop IR and as code.
func (b *builder) explain(written *loop.Buffer, target ir.Target) string {
	writes := func(kernel loop.Stmt) bool {
		return slices.ContainsFunc(slices.Collect(loop.Block{kernel}.All), func(s loop.Stmt) bool {
			store, ok := s.(*loop.Store)
			return ok && store.Buffer == written
		})
	}
	p := *b.Program
	p.Body = slices.DeleteFunc(slices.Clone(p.Body), func(s loop.Stmt) bool { return !writes(s) })
	_, kernels, _ := strings.Cut(p.String(), "body:")
	listing, _ := lower.Listing(&p, target)
	return kernels + listing
}

// corners returns the values of a type at which ops tend to go wrong.
func corners(t ir.DType) []uint64 {
	top := uint64(1) << (t.Bits() - 1)
	values := []uint64{0, 1, 2, 3, 7, 8, 16, 31, 32, 63, 64, top - 1, top, top + 1, math.MaxUint64, math.MaxUint64 - 2}
	if t.IsFloat() {
		infinity := t.FromFloat(math.Inf(1))
		values = []uint64{0, 1, infinity - 1, infinity, infinity + 1, t.FromFloat(math.NaN()), infinity & -infinity}
		for _, x := range []float64{0.5, 1, 1.5, 2.5, 255} {
			values = append(values, t.FromFloat(x))
		}
		for _, x := range values {
			values = append(values, x|top)
		}
	}
	for i := range values {
		values[i] = t.FromInt(int64(values[i]))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

var cornersOf = func() (all [ir.F64 + 1][]uint64) {
	for _, t := range allTypes {
		all[t] = corners(t)
	}
	return all
}()

// randomBits returns a corner, any bits, a modest number, or one with few
// significant digits and a little more, which lies near ties of narrower types.
func randomBits(rng *rand.Rand, t ir.DType) uint64 {
	sparse := float64(rng.Int64()>>(63-rng.IntN(27))) * math.Exp2(float64(rng.IntN(36)))
	switch rng.IntN(8) {
	case 0:
		return oneOf(rng, cornersOf[t]...)
	case 1, 2:
		return t.FromInt(rng.Int64() - rng.Int64())
	case 3, 4:
		return t.FromInt(int64(t.FromFloat(sparse)) + rng.Int64N(3) - 1)
	}
	return t.FromFloat(rng.NormFloat64() * 8)
}

func randomArray(rng *rand.Rand, t ir.DType, n int) *ir.Array {
	a := ir.NewArray(t, n)
	for i := range n {
		a.SetBits(i, randomBits(rng, t))
	}
	return a
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }
