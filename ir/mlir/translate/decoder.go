package translate

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A decoder takes an op apart, and fails at it if it is malformed. It is the [build.Cursor].
type decoder struct{ *syntax.Op }

func (o decoder) Source() ir.Source {
	return ir.Source{Op: o.Name, Span: o.Span, Minor: o.Dialect() != "linalg"}
}

func (o decoder) Errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(o.NameSpan, "%s: %s", o.Name, fmt.Sprintf(format, args...))
}

func (o decoder) fail(format string, args ...any) { panic(o.Errorf(format, args...)) }

// resultType returns the type of the op's only result.
func (o decoder) resultType() *syntax.Type {
	if len(o.Results) != 1 {
		o.fail("expected one result")
	}
	return o.Results[0].Type
}

// attribute returns the attribute of the current op that has a name, and must be a T.
func attribute[T any](o decoder, name string) T { return as[T](o, name, o.Attrs.Get(name)) }

// as returns a, which is or is in the attribute of that name, as a T.
func as[T any](o decoder, name string, a syntax.Attr) T {
	t, ok := a.(T)
	if !ok {
		o.fail("the attribute %s is missing or malformed", name)
	}
	return t
}

func (o decoder) integer(name string) int {
	return o.intsOf(name, syntax.List{o.Attrs.Get(name)})[0]
}

// ints returns a list of integers, written as an array or as a dense constant.
func (o decoder) ints(name string) []int { return o.intsOf(name, o.Attrs.Get(name)) }

func (o decoder) intsOf(name string, a syntax.Attr) (ints []int) {
	if e, ok := a.(*syntax.Elements); ok && len(e.Type.Shape) == 1 && e.Type.Shape[0] <= build.MaxRank {
		if t, data := o.decode(e); data != nil && !t.IsFloat() {
			for i := range e.Type.Shape[0] {
				ints = append(ints, int(t.Int(data.Bits(i%data.Len()))))
			}
			return ints
		}
	}
	for _, item := range as[syntax.List](o, name, a) {
		n, ok := as[syntax.Number](o, name, item).Int()
		if !ok {
			o.fail("the attribute %s holds something other than integers", name)
		}
		ints = append(ints, n)
	}
	return ints
}

// dimensions returns an attribute that lists distinct dimensions below a rank.
func (o decoder) dimensions(name string, rank int) []int {
	dims := o.ints(name)
	var seen ir.LoopSet
	for _, d := range dims {
		if d < 0 || d >= rank || seen.Has(d) {
			o.fail("%s must list distinct dimensions below %d, but is %v", name, rank, dims)
		}
		seen |= 1 << d
	}
	return dims
}

func (o decoder) dimension(name string, rank int) int {
	d := o.integer(name)
	if d < 0 || d >= rank {
		o.fail("there is no dimension %d in rank %d", d, rank)
	}
	return d
}

func (o decoder) permutation(name string, rank int) []int {
	dims := o.dimensions(name, rank)
	if len(dims) != rank {
		o.fail("%s must have %d entries", name, rank)
	}
	return dims
}

// countDynamic returns how many operands a list such as [0, %i] takes.
func (o decoder) countDynamic(name string) int {
	return len(slices.DeleteFunc(o.ints(name), func(n int) bool { return n != syntax.Dynamic }))
}

// enumeration returns the position in cases of an attribute that is a keyword
// or that position itself, or -1.
func (o decoder) enumeration(name string, cases []string) int {
	if _, ok := o.Attrs.Get(name).(syntax.Number); ok {
		if i := o.integer(name); 0 <= i && i < len(cases) {
			return i
		}
	}
	return slices.Index(cases, o.Attrs.Word(name))
}

// block returns the only block of the op's region number i, which must not be empty.
func (o decoder) block(op *syntax.Op, i int) *syntax.Block {
	switch {
	case i >= len(op.Regions) || len(op.Regions[i]) == 0 || len(op.Regions[i][0].Ops) == 0:
		o.fail("a body is missing")
	case len(op.Regions[i]) > 1:
		panic(o.Errorf("branches between blocks are not supported").WithHint("make loops of them first: mlir-opt --lift-cf-to-scf"))
	}
	return op.Regions[i][0]
}

// dtype returns the type of a scalar, or of the elements of a tensor or memref.
func (o decoder) dtype(t *syntax.Type) ir.DType {
	if isTensor(t) || t.IsMemRef() {
		t = t.Elem
	}
	dtype, ok := DType(t)
	if !ok {
		o.fail("the type %s is not supported", t)
	}
	return dtype
}

func (o decoder) yielded(v value) *ir.Expr {
	e, ok := v.(*ir.Expr)
	if !ok {
		o.fail("its body must yield scalars")
	}
	return e
}
