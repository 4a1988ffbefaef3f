// Package translate turns a tree of MLIR ops into a stage graph.
//
// It runs a function symbolically. A scalar becomes an expression, a tensor
// becomes an [ir.Tensor], and a memref becomes a view of a buffer whose contents
// are a tensor that each write replaces. Each op that makes or changes a whole
// array adds a stage, through package build. Calls are followed.
//
// The rules that translate an op give up by calling fail, which unwinds to
// [translator.step]. There a strict translator stops, and a tolerant one records the
// reason, takes the op's results as unknown, and goes on.
package translate

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// maxInlined bounds the ops that are translated a second or later time, since calls can double them at each level.
const maxInlined = 1 << 20

// A value is a scalar *ir.Expr, an *ir.Tensor or a *view.
type value any

// A translator runs one function. Its parts hold all that it has learnt, and the
// rules, one for each op, are plain functions of it.
type translator struct {
	*program
	op     decoder // the op being translated
	env    environment
	memory memory

	graph *build.Builder
	sizes *build.Sizes // the graph's
	arith *build.Arith // the graph's
	nest  *build.Nest  // the loop nest that is being read, if any

	idle idleness // in the open side of a condition

	gathers int // the work that selects may still spend on looking for those

	globals     globals
	opened      [][]ir.Affine // the shapes of the entry's arguments, if they are given
	isProcedure bool          // whether its arguments may have any layout that their types allow
	main        *ir.Stage     // the stage that stands for op, if it is not the last one
	escaped     []*ir.Tensor  // read by ops that were skipped
}

func newTranslator(p *program, name string, tolerant bool) *translator {
	tr := &translator{program: p, env: environment{values: map[*syntax.Value]value{}}, globals: globals{values: map[*syntax.Op]value{}}}
	tr.graph = build.New(name, &tr.op, tolerant)
	tr.sizes, tr.arith = tr.graph.Sizes, tr.graph.Arith
	tr.memory = memory{graph: tr.graph, op: &tr.op, takesViews: p.isExcerpt}
	return tr
}

func (tr *translator) fail(format string, args ...any) { tr.op.fail(format, args...) }

func (tr *translator) translate(op *syntax.Op) {
	tr.main = nil
	first, repeated := len(tr.graph.Stages), tr.seen[op] || op.Repeats
	tr.evaluate(op)
	tr.seen[op] = true
	if repeated || len(tr.graph.Stages) == first {
		return
	}
	if main := cmp.Or(tr.main, tr.graph.Last()); main.Span() == op.Span {
		main.Sources[0].Part = false
	}
}

// evaluate gives values to the results of op.
func (tr *translator) evaluate(op *syntax.Op) {
	if op.Name == "tosa.const_shape" { // which only TOSA uses, and its conversion leaves behind
		return
	}
	outer := tr.op
	tr.op.Op = op
	results := tr.apply()
	tr.op.Op = op
	if len(results) != len(op.Results) {
		tr.fail("expected %d results, not %d", len(results), len(op.Results))
	}
	for i, r := range op.Results {
		tr.conform(results[i], r.Type)
		tr.env.values[r] = results[i]
	}
	tr.op = outer
}

// lookup returns what a value of the text stands for. To a tolerant translator,
// one that it has not computed is a further argument.
func (tr *translator) lookup(v *syntax.Value) value {
	if tr.env.values[v] == nil {
		if !tr.graph.Tolerant {
			tr.fail("%s is not defined in this function", v.Name)
		}
		tr.env.values[v] = tr.unknown(v.Name, v.Type, nil)
	}
	return tr.env.values[v]
}

// unknown adds an argument of a type, with symbols for its dynamic sizes unless a shape is given.
func (tr *translator) unknown(name string, t *syntax.Type, shape []ir.Affine) value {
	if t == nil {
		tr.fail("the type of %s is not known", name)
	}
	dtype := tr.op.dtype(t)
	if shape == nil {
		shape = tr.typeShape(t, tr.graph.Symbol)
	}
	tensor := tr.graph.Argument(tr.graph.NewTensor(name, dtype, shape))
	switch {
	case isTensor(t):
		return tensor
	case t.IsMemRef():
		v := tr.memory.declared(tensor, t)
		v.buffer.unasked = tr.isProcedure && isOpen(t.Layout)
		return v
	}
	return ir.Read(tensor)
}

// conform fails unless v can have the type that the text gives it.
func (tr *translator) conform(v value, t *syntax.Type) {
	_, isValue := v.(*ir.Tensor)
	_, isMemRef := v.(*view)
	dtype, shape := describe(v)
	ok := isValue == isTensor(t) && isMemRef == t.IsMemRef() && dtype == tr.op.dtype(t) && (t.Unranked || len(shape) == len(t.Shape))
	for d, size := range t.Shape {
		ok = ok && (size == syntax.Dynamic || tr.graph.Unify(shape[d], ir.Fixed(size)))
	}
	if !ok {
		tr.fail("a value of %s cannot have type %s", tr.graph.Format(dtype, shape), t)
	}
}

// describe returns the element type and the shape of a value.
func describe(v value) (ir.DType, []ir.Affine) {
	switch v := v.(type) {
	case *ir.Tensor:
		return v.Type, v.Shape
	case *view:
		return v.buffer.Contents.Type, v.shape
	}
	return v.(*ir.Expr).Type, nil
}

func shapeOf(v value) []ir.Affine {
	_, shape := describe(v)
	return shape
}

// resultName returns the name for result i of the op, or for what it would be.
// Inside a callee it is like @relu%3.
func (tr *translator) resultName(i int) string {
	callee := ""
	if len(tr.env.calls) > 1 {
		callee = symbolName(tr.env.function())
	}
	if i < len(tr.op.Results) && tr.op.Results[i].Name != "" {
		return callee + tr.op.Results[i].Name
	}
	return callee + "%line" + strconv.Itoa(tr.op.Span.Line())
}

// symbolName returns @name, with nothing in it that would need quotes.
func symbolName(op *syntax.Op) string {
	return "@" + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '$' {
			return r
		}
		return '_'
	}, Name(op))
}

// result adds the map that is the op's only result.
func (tr *translator) result(shape []ir.Affine, e *ir.Expr) []value {
	return []value{tr.graph.Define(tr.resultName(0), shape, e)}
}

// finish makes distinct stage outputs of the results, and returns the graph.
func (tr *translator) finish(results []value) *ir.Graph {
	g := tr.graph
	free := g.Producers()
	for i, v := range results {
		t, _ := v.(*ir.Tensor)
		if view, ok := v.(*view); ok && view.isEntire() {
			t = view.buffer.Contents
		}
		if shape := shapeOf(v); free[t] == nil {
			t = tr.graph.Define("%result"+strconv.Itoa(i), shape, element(v, ir.Vars(len(shape))))
		}
		delete(free, t)
		g.Results = append(g.Results, ir.Port{Tensor: t, Shape: t.Shape})
	}
	if tr.graph.Tolerant {
		tr.keepAlive(free)
	}
	return tr.graph.Finish()
}
