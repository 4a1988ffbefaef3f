package builder

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Empty returns a tensor whose elements are undefined.
func (f *Func) Empty(t ir.DType, shape ...int) Value { return f.tensor(t, shape, "tensor.empty() :") }

// Dense returns a constant tensor.
func (f *Func) Dense(a *ir.Array) Value {
	return f.tensor(a.Type, a.Shape, `arith.constant dense<"0x%X"> :`, a.Data)
}

// Elided returns a constant tensor whose elements have been left out of the text.
func (f *Func) Elided(t ir.DType, shape ...int) Value {
	return f.tensor(t, shape, "arith.constant dense_resource<__elided__> :")
}

// Collapse joins that many dimensions into one, starting at dimension d.
func (v Value) Collapse(d, count int) Value {
	size := (&ir.Array{Shape: v.Shape[d : d+count]}).Len()
	shape := slices.Replace(slices.Clone(v.Shape), d, d+count, size)
	return v.Func.tensor(v.Elem, shape, "tensor.collapse_shape %s %s : %s into", v.Name, groups(v.Rank(), d, count), v.Type())
}

// Expand splits dimension d.
func (v Value) Expand(d int, sizes ...int) Value {
	shape := slices.Replace(slices.Clone(v.Shape), d, d+1, sizes...)
	return v.Func.tensor(v.Elem, shape, "tensor.expand_shape %s %s output_shape %s : %s into",
		v.Name, groups(len(shape), d, len(sizes)), list(shape), v.Type())
}

// groups returns the reassociation with one group of count dimensions from first, and the others alone.
func groups(rank, first, count int) string {
	var all [][]int
	for d := range rank {
		if d <= first || d >= first+count {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], d)
	}
	return list(all)
}

// Slice returns a strided part of the tensor.
func (v Value) Slice(offsets, sizes, strides []int) Value {
	return v.Func.tensor(v.Elem, sizes, "tensor.extract_slice %s%s %s %s : %s to", v.Name, list(offsets), list(sizes), list(strides), v.Type())
}

// Insert returns the tensor with a strided part replaced.
func (v Value) Insert(part Value, offsets, strides []int) Value {
	return v.Func.tensor(v.Elem, v.Shape, "tensor.insert_slice %s into %s%s %s %s : %s into",
		part.Name, v.Name, list(offsets), list(part.Shape), list(strides), part.Type())
}

// Pad surrounds the tensor with a value.
func (v Value) Pad(low, high []int, value float64) Value {
	f, out := v.Func, Value{Func: v.Func, Elem: v.Elem}
	for d, size := range v.Shape {
		out.Shape = append(out.Shape, low[d]+size+high[d])
	}
	out.Name = f.emit("tensor.pad %s low%s high%s {", v.Name, list(low), list(high))
	f.region(make([]ir.DType, v.Rank()), "tensor.yield", func([]Scalar) []Scalar { return []Scalar{f.Const(v.Elem, value)} })
	f.line("} : %s to %s", v.Type(), out.Type())
	return out
}

// Concat joins tensors along dimension d.
func (f *Func) Concat(d int, parts ...Value) Value {
	shape := slices.Clone(parts[0].Shape)
	for _, part := range parts[1:] {
		shape[d] += part.Shape[d]
	}
	return f.tensor(parts[0].Elem, shape, "tensor.concat dim(%d) %s : (%s) ->",
		d, join(parts, func(v Value) string { return v.Name }), join(parts, Value.Type))
}
