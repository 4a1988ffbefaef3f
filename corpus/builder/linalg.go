package builder

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An Operand is a tensor and where each point of a generic's loops finds its element.
type Operand struct {
	Value
	Index []ir.Affine
}

// At returns the tensor as an operand.
func (v Value) At(index ...ir.Affine) Operand { return Operand{v, index} }

// A Body computes the outputs' next elements from the elements of the inputs and then the outputs.
type Body func(x []Scalar) []Scalar

// Generic writes a linalg.generic. The loops that its first output does not use are reductions.
func (f *Func) Generic(loops int, ins, outs []Operand, body Body) []Value {
	all, kinds := slices.Concat(ins, outs), slices.Repeat([]string{"reduction"}, loops)
	for loop := range ir.LoopsOf(outs[0].Index...).All {
		kinds[loop] = "parallel"
	}
	values, types := make([]Value, len(all)), make([]ir.DType, len(all))
	for i, operand := range all {
		values[i], types[i] = operand.Value, operand.Elem
	}
	maps := join(all, func(o Operand) string {
		return fmt.Sprintf("affine_map<(%s) -> (%s)>", join(ir.Vars(loops), ir.Affine.String), join(o.Index, ir.Affine.String))
	})
	inputs, results := "", slices.Clone(values[len(ins):])
	if len(ins) > 0 {
		inputs = fmt.Sprintf("ins(%s) ", operands(values[:len(ins)]...))
	}

	name, count, resultTypes := f.fresh(), "", join(results, Value.Type)
	if len(outs) > 1 {
		count, resultTypes = fmt.Sprint(":", len(outs)), "("+resultTypes+")"
	}
	f.line("%s%s = linalg.generic {indexing_maps = [%s], iterator_types = [%s]} %souts(%s) {",
		name, count, maps, join(kinds, func(kind string) string { return `"` + kind + `"` }), inputs, operands(results...))
	f.region(types, "linalg.yield", body)
	f.line("} -> %s", resultTypes)
	for i := range results {
		if results[i].Name = name; len(outs) > 1 {
			results[i].Name += fmt.Sprint("#", i)
		}
	}
	return results
}

// Named writes a named op such as "matmul", which may be followed by its attributes.
func (f *Func) Named(op string, out Value, ins ...Value) Value {
	return f.tensor(out.Elem, out.Shape, "linalg.%s ins(%s) outs(%s) ->", op, operands(ins...), operands(out))
}

// Window returns the name of a convolution or pooling op with its attributes.
func Window(op string, strides, dilations []int) string {
	return fmt.Sprintf("%s {dilations = dense<%s> : vector<%dxi64>, strides = dense<%s> : vector<%[3]dxi64>}",
		op, list(dilations), len(strides), list(strides))
}

// Full returns a tensor with every element v.
func (f *Func) Full(t ir.DType, v float64, shape ...int) Value {
	scalar, out := f.Const(t, v), f.Empty(t, shape...)
	return f.tensor(t, shape, "linalg.fill ins(%s : %s) outs(%s) ->", scalar.Name, t, operands(out))
}

// Transpose returns the tensor whose dimension i is dimension order[i] of v.
func (v Value) Transpose(order ...int) Value {
	shape := make([]int, len(order))
	for i, d := range order {
		shape[i] = v.Shape[d]
	}
	out := v.Func.Empty(v.Elem, shape...)
	out.Name = v.Func.emit("linalg.transpose ins(%s) outs(%s) permutation = %s", operands(v), operands(out), list(order))
	return out
}

// Broadcast repeats v along the added dimensions of the shape.
func (v Value) Broadcast(shape []int, added ...int) Value {
	out := v.Func.Empty(v.Elem, shape...)
	out.Name = v.Func.emit("linalg.broadcast ins(%s) outs(%s) dimensions = %s", operands(v), operands(out), list(added))
	return out
}

// ReduceInto writes a linalg.reduce, whose body gets the element and then the running value.
func (v Value) ReduceInto(out Value, dimensions []int, body Body) Value {
	f := v.Func
	out.Name = f.emit("linalg.reduce ins(%s) outs(%s) dimensions = %s", operands(v), operands(out), list(dimensions))
	x, acc := Scalar{f.fresh(), v.Elem}, Scalar{f.fresh(), out.Elem}
	f.line("(%s: %s, %s: %s) {", x.Name, x.Type(), acc.Name, acc.Type())
	f.depth++
	f.line("linalg.yield %s : %s", names(body([]Scalar{x, acc})), out.Elem)
	f.depth--
	f.line("}")
	return out
}
