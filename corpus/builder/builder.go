// Package builder writes Linalg programs as text, spelled as torch-mlir spells them.
//
// A [Func] collects ops. [Func.Generic] and the scalar ops write any
// linalg.generic; the methods of [Value] write the usual tensor ops with it.
// Nothing is checked: operands that do not fit give text that does not parse.
package builder

import (
	"fmt"
	"math"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// A Func is a function being written.
type Func struct {
	Name string
	Args []Value

	constants map[string]string // the name of each, by its text
	start     []string          // the lines that define them
	lines     []string
	depth     int // of regions
	values    int
}

// A Value is a tensor.
type Value struct {
	Func  *Func
	Name  string
	Elem  ir.DType
	Shape []int
}

// A Scalar is a number. Its type is an index if Elem is zero.
type Scalar struct {
	Name string
	Elem ir.DType
}

// New starts a function.
func New(name string) *Func { return &Func{Name: name, constants: map[string]string{}} }

// Arg adds an argument.
func (f *Func) Arg(t ir.DType, shape ...int) Value {
	f.Args = append(f.Args, Value{f, fmt.Sprint("%arg", len(f.Args)), t, shape})
	return f.Args[len(f.Args)-1]
}

// Return returns the text of the function with these results.
func (f *Func) Return(results ...Value) string {
	params := join(f.Args, func(v Value) string { return v.Name + ": " + v.Type() })
	return fmt.Sprintf("func.func @%s(%s) -> (%s) {\n%s%s  return %s\n}\n",
		f.Name, params, join(results, Value.Type), strings.Join(f.start, ""), strings.Join(f.lines, ""), operands(results...))
}

// Type returns the tensor's type.
func (v Value) Type() string {
	var sizes strings.Builder
	for _, size := range v.Shape {
		fmt.Fprintf(&sizes, "%dx", size)
	}
	return fmt.Sprintf("tensor<%s%s>", &sizes, v.Elem)
}

// Rank returns the number of dimensions.
func (v Value) Rank() int { return len(v.Shape) }

// Type returns the scalar's type.
func (s Scalar) Type() string {
	if s.Elem == 0 {
		return "index"
	}
	return s.Elem.String()
}

func (f *Func) line(format string, args ...any) {
	f.lines = append(f.lines, strings.Repeat("  ", f.depth+1)+fmt.Sprintf(format, args...)+"\n")
}

func (f *Func) fresh() string {
	f.values++
	return fmt.Sprint("%", f.values-1)
}

// emit writes an op with one result, and returns the result's name.
func (f *Func) emit(format string, args ...any) string {
	name := f.fresh()
	f.line("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

// tensor writes an op that ends with the type of its result.
func (f *Func) tensor(t ir.DType, shape []int, format string, args ...any) Value {
	v := Value{Func: f, Elem: t, Shape: shape}
	v.Name = f.emit("%s %s", fmt.Sprintf(format, args...), v.Type())
	return v
}

// region writes a block with arguments of these types, ended by the terminator.
func (f *Func) region(types []ir.DType, terminator string, body func(args []Scalar) []Scalar) {
	args := make([]Scalar, len(types))
	for i, t := range types {
		args[i] = Scalar{f.fresh(), t}
	}
	f.line("^bb0(%s):", join(args, func(s Scalar) string { return s.Name + ": " + s.Type() }))
	f.depth++
	results := body(args)
	f.line("%s %s : %s", terminator, names(results), join(results, Scalar.Type))
	f.depth--
}

// Const returns a constant, which is defined at the start of the function.
func (f *Func) Const(t ir.DType, v float64) Scalar {
	s := Scalar{Elem: t}
	text := literal(t, v) + " : " + s.Type()
	if f.constants[text] == "" {
		f.constants[text] = fmt.Sprintf("%%cst%d", len(f.constants))
		f.start = append(f.start, fmt.Sprintf("  %s = arith.constant %s\n", f.constants[text], text))
	}
	s.Name = f.constants[text]
	return s
}

func literal(t ir.DType, v float64) string {
	switch {
	case !t.IsFloat():
		return fmt.Sprint(int64(v))
	case math.IsInf(v, 0) || math.IsNaN(v):
		return fmt.Sprintf("0x%X", t.FromFloat(v))
	case t == ir.F64:
		return fmt.Sprintf("%.16e", v)
	}
	return fmt.Sprintf("%.8e", t.Float(t.FromFloat(v)))
}

// Op applies an op of arith or math whose result has the type of its last operand.
func (f *Func) Op(op string, args ...Scalar) Scalar {
	last := args[len(args)-1]
	return Scalar{f.emit("%s %s : %s", op, names(args), last.Type()), last.Elem}
}

// Compare compares two floats or two integers by a predicate such as "ogt" or "sle".
func (f *Func) Compare(predicate string, a, b Scalar) Scalar {
	op := "arith.cmpi"
	if a.Elem.IsFloat() {
		op = "arith.cmpf"
	}
	return Scalar{f.Op(op+" "+predicate+",", a, b).Name, ir.I1}
}

// Select returns a where the condition holds, and b elsewhere.
func (f *Func) Select(condition, a, b Scalar) Scalar { return f.Op("arith.select", condition, a, b) }

// Cast converts x by an op such as arith.extf.
func (f *Func) Cast(op string, t ir.DType, x Scalar) Scalar {
	s := Scalar{Elem: t}
	s.Name = f.emit("%s %s : %s to %s", op, x.Name, x.Type(), s.Type())
	return s
}

// Index returns the position in a loop of the enclosing generic.
func (f *Func) Index(loop int) Scalar { return Scalar{Name: f.emit("linalg.index %d : index", loop)} }

// Extract returns an element of a tensor.
func (v Value) Extract(index ...Scalar) Scalar {
	return Scalar{v.Func.emit("tensor.extract %s[%s] : %s", v.Name, names(index), v.Type()), v.Elem}
}

func join[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func names(scalars []Scalar) string { return join(scalars, func(s Scalar) string { return s.Name }) }

func operands(values ...Value) string {
	return join(values, func(v Value) string { return v.Name }) + " : " + join(values, Value.Type)
}

// list writes numbers, or lists of them, in brackets.
func list(items any) string { return strings.ReplaceAll(fmt.Sprint(items), " ", ", ") }
