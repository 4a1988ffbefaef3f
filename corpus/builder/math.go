package builder

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Map writes an elementwise generic with a result of type t. Its inputs are broadcast as in NumPy.
func (f *Func) Map(t ir.DType, body func(x []Scalar) Scalar, inputs ...Value) Value {
	var shape []int
	for _, v := range inputs {
		shape = append(slices.Repeat([]int{1}, max(v.Rank()-len(shape), 0)), shape...)
		for d, size := range v.Shape {
			if size != 1 {
				shape[len(shape)-v.Rank()+d] = size
			}
		}
	}
	rank, ins := len(shape), make([]Operand, len(inputs))
	for i, v := range inputs {
		ins[i] = v.At(ir.Vars(rank)[rank-v.Rank():]...)
		for d, size := range v.Shape {
			if size != shape[rank-v.Rank()+d] {
				ins[i].Index[d] = ir.Fixed(0)
			}
		}
	}
	out := f.Empty(t, shape...).At(ir.Vars(rank)...)
	return f.Generic(rank, ins, []Operand{out}, func(x []Scalar) []Scalar { return []Scalar{body(x[:len(ins)])} })[0]
}

// Apply applies a scalar op, such as math.exp, to each element of v and the others.
func (v Value) Apply(op string, others ...Value) Value {
	return v.Func.Map(v.Elem, func(x []Scalar) Scalar { return v.Func.Op(op, x...) }, append([]Value{v}, others...)...)
}

// With applies a binary op to each element and a constant.
func (v Value) With(op string, constant float64) Value {
	return v.Func.Map(v.Elem, func(x []Scalar) Scalar { return v.Func.Op(op, x[0], v.Func.Const(v.Elem, constant)) }, v)
}

// Add returns v + w.
func (v Value) Add(w Value) Value { return v.Apply("arith.addf", w) }

// Sub returns v - w.
func (v Value) Sub(w Value) Value { return v.Apply("arith.subf", w) }

// Mul returns v * w.
func (v Value) Mul(w Value) Value { return v.Apply("arith.mulf", w) }

// Div returns v / w.
func (v Value) Div(w Value) Value { return v.Apply("arith.divf", w) }

// along returns the tensor as the input of a reduction along dimension d, which
// may count from the end, and the shape and index of a result that keeps d with size 1.
func (v Value) along(d int) (in []Operand, shape []int, index []ir.Affine) {
	d = (d + v.Rank()) % v.Rank()
	shape, index = slices.Clone(v.Shape), ir.Vars(v.Rank())
	shape[d], index[d] = 1, ir.Fixed(0)
	return []Operand{v.At(ir.Vars(v.Rank())...)}, shape, index
}

// Reduce folds dimension d with a binary op, and keeps it with size 1. A negative d counts from the end.
func (v Value) Reduce(op string, init float64, d int) Value {
	f := v.Func
	in, shape, index := v.along(d)
	out := f.Full(v.Elem, init, shape...).At(index...)
	return f.Generic(v.Rank(), in, []Operand{out}, func(x []Scalar) []Scalar { return []Scalar{f.Op(op, x...)} })[0]
}

// Sum is [Value.Reduce] by addition.
func (v Value) Sum(d int) Value { return v.Reduce("arith.addf", 0, d) }

// Mean is the sum over the number of its terms.
func (v Value) Mean(d int) Value {
	return v.Sum(d).With("arith.divf", float64(v.Shape[(d+v.Rank())%v.Rank()]))
}

// Max returns the maximum along dimension d, and the first position that has it.
func (v Value) Max(d int) (largest, position Value) {
	f := v.Func
	in, shape, index := v.along(d)
	outs := []Operand{f.Full(v.Elem, math.Inf(-1), shape...).At(index...), f.Full(ir.I64, 0, shape...).At(index...)}
	results := f.Generic(v.Rank(), in, outs, func(x []Scalar) []Scalar {
		here := f.Cast("arith.index_cast", ir.I64, f.Index((d+v.Rank())%v.Rank()))
		return []Scalar{f.Op("arith.maximumf", x[0], x[1]), f.Select(f.Compare("ogt", x[0], x[1]), here, x[2])}
	})
	return results[0], results[1]
}

// Softmax normalizes the exponentials along dimension d.
func (v Value) Softmax(d int) Value {
	largest, _ := v.Max(d)
	e := v.Sub(largest).Apply("math.exp")
	return e.Div(e.Sum(d))
}

// Matmul multiplies two matrices, or two batches of them.
func (v Value) Matmul(w Value) Value {
	last, op := v.Rank()-1, "matmul"
	if v.Rank() == 3 {
		op = "batch_matmul"
	}
	return v.Func.Named(op, v.Func.Full(v.Elem, 0, append(v.Shape[:last:last], w.Shape[last])...), v, w)
}

// ReLU replaces negative elements by zero.
func (v Value) ReLU() Value {
	f := v.Func
	return f.Map(v.Elem, func(x []Scalar) Scalar {
		zero := f.Const(v.Elem, 0)
		return f.Select(f.Compare("ugt", x[0], zero), x[0], zero)
	}, v)
}
