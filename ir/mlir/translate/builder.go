// Package translate turns a tree of MLIR ops into a stage graph.
//
// It runs a function symbolically. A scalar becomes an expression, a tensor
// becomes an [ir.Tensor], and a memref becomes a view of a buffer whose contents
// are a tensor that each write replaces. Each op that makes or changes a whole
// array adds a stage. Calls are followed.
//
// The functions that translate an op give up by calling fail, which unwinds to
// [builder.step]. There a strict builder stops, and a tolerant one records the
// reason, takes the op's results as unknown, and goes on.
package translate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// The limits on a program.
const (
	MaxTensorBytes = 1 << 36
	MaxRank        = 32
	MaxInlined     = 1 << 20 // ops translated a second or later time
)

// A value is a scalar *ir.Expr, an *ir.Tensor or a *view.
type value any

// A builder makes one graph.
type builder struct {
	*program
	graph       *ir.Graph
	tolerant    bool
	isProcedure bool // whether its arguments may have any layout that their types allow

	op        *syntax.Op // the op being translated
	values    map[*syntax.Value]value
	calls     []*syntax.Op // the functions that are open
	body      *body        // the stage whose scalar code is being read, if any
	loops     *loopNest    // the nest that is being read, if any
	main      *ir.Stage    // the stage that stands for op, if it is not the last one
	names     map[string]int
	globals   map[*syntax.Op]value
	producers map[*ir.Tensor]*ir.Stage
	listed    map[*ir.Tensor][]*ir.Expr // the tensors whose elements were given one by one
	escaped   []*ir.Tensor              // read by ops that were skipped
	addresses int                       // how many buffers have one
	sizes
}

func newBuilder(p *program, name string, tolerant bool) *builder {
	return &builder{
		program: p, graph: &ir.Graph{Name: name}, tolerant: tolerant,
		values: map[*syntax.Value]value{}, names: map[string]int{}, globals: map[*syntax.Op]value{},
		listed: map[*ir.Tensor][]*ir.Expr{}, producers: map[*ir.Tensor]*ir.Stage{},
		sizes: sizes{least: map[int]int{}, bound: map[int]ir.Affine{}, computed: map[ir.Key]ir.Affine{}, meanings: map[int]*ir.Expr{}},
	}
}

func (b *builder) errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(b.op.NameSpan, "%s: %s", b.op.Name, fmt.Sprintf(format, args...))
}

func (b *builder) fail(format string, args ...any) { panic(b.errorf(format, args...)) }

func (b *builder) translate(op *syntax.Op) {
	b.main = nil
	first, repeated := len(b.graph.Stages), b.seen[op]
	b.evaluate(op)
	b.seen[op] = true
	if repeated || len(b.graph.Stages) == first {
		return
	}
	if main := cmp.Or(b.main, b.lastStage()); main.Span() == op.Span {
		main.Sources[0].Part = false
	}
}

func (b *builder) lastStage() *ir.Stage { return b.graph.Stages[len(b.graph.Stages)-1] }

// evaluate gives values to the results of op.
func (b *builder) evaluate(op *syntax.Op) {
	outer := b.op
	b.op = op
	results := b.apply()
	b.op = op
	if len(results) != len(op.Results) {
		b.fail("expected %d results, not %d", len(results), len(op.Results))
	}
	for i, r := range op.Results {
		b.conform(results[i], r.Type)
		b.values[r] = results[i]
	}
	b.op = outer
}

// lookup returns what a value of the text stands for. To a tolerant builder,
// one that it has not computed is a further argument.
func (b *builder) lookup(v *syntax.Value) value {
	if b.values[v] == nil {
		if !b.tolerant {
			b.fail("%s is not defined in this function", v.Name)
		}
		b.values[v] = b.unknown(v.Name, v.Type, nil)
	}
	return b.values[v]
}

// unknown adds an argument of a type, with symbols for its dynamic sizes unless a shape is given.
func (b *builder) unknown(name string, t *syntax.Type, shape []ir.Affine) value {
	if t == nil {
		b.fail("the type of %s is not known", name)
	}
	dtype := b.dtype(t)
	if shape == nil {
		shape = b.shapeOf(t, b.symbol)
	}
	tensor := b.argument(b.newTensor(name, dtype, shape))
	switch {
	case t.IsTensor():
		return tensor
	case t.IsMemRef():
		v := b.declared(tensor, t)
		v.buffer.unasked = b.isProcedure && isOpen(t.Layout)
		return v
	}
	return ir.Read(tensor)
}

func (b *builder) argument(t *ir.Tensor) *ir.Tensor {
	b.graph.Args = append(b.graph.Args, ir.Port{Tensor: t, Shape: t.Shape})
	return t
}

// dtype returns the type of a scalar, or of the elements of a tensor or memref.
func (b *builder) dtype(t *syntax.Type) ir.DType {
	if t.IsTensor() || t.IsMemRef() {
		t = t.Elem
	}
	dtype, ok := t.DType()
	if !ok {
		b.fail("the type %s is not supported", t)
	}
	return dtype
}

// conform fails unless v can have the type that the text gives it.
func (b *builder) conform(v value, t *syntax.Type) {
	_, isTensor := v.(*ir.Tensor)
	_, isMemRef := v.(*view)
	dtype, shape := describe(v)
	ok := isTensor == t.IsTensor() && isMemRef == t.IsMemRef() && dtype == b.dtype(t) && (t.Unranked || len(shape) == len(t.Shape))
	for d, size := range t.Shape {
		ok = ok && (size == syntax.Dynamic || b.unify(shape[d], ir.Fixed(size)))
	}
	if !ok {
		b.fail("a value of %s cannot have type %s", b.format(dtype, shape), t)
	}
}

// describe returns the element type and the shape of a value.
func describe(v value) (ir.DType, []ir.Affine) {
	switch v := v.(type) {
	case *ir.Tensor:
		return v.Type, v.Shape
	case *view:
		return v.buffer.contents.Type, v.shape
	}
	return v.(*ir.Expr).Type, nil
}

func shapeOf(v value) []ir.Affine {
	_, shape := describe(v)
	return shape
}

// newTensor returns a tensor with a name of its own: name, or else name.1, name.2, ….
func (b *builder) newTensor(name string, t ir.DType, shape []ir.Affine) *ir.Tensor {
	b.checkShape(t, shape)
	return &ir.Tensor{Name: b.uniqueName(name), Type: t, Shape: b.resolveAll(shape)}
}

func (b *builder) uniqueName(name string) string {
	unique := name
	for b.names[unique] > 0 {
		unique = name + "." + strconv.Itoa(b.names[name])
		b.names[name]++
	}
	b.names[unique]++
	return unique
}

// resultName returns the name for result i of the op, or for what it would be.
// Inside a callee it is like @relu%3.
func (b *builder) resultName(i int) string {
	callee := ""
	if len(b.calls) > 1 {
		callee = symbolName(b.calls[len(b.calls)-1])
	}
	if i < len(b.op.Results) && b.op.Results[i].Name != "" {
		return callee + b.op.Results[i].Name
	}
	return callee + "%line" + strconv.Itoa(b.op.Span.Line())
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

// emit adds a stage. Its source is a part of the op, until translate picks the
// one stage that stands for it.
func (b *builder) emit(s *ir.Stage) *ir.Stage {
	if b.body != nil {
		b.fail(onlyScalars)
	}
	s.Sources = []ir.Source{{Op: b.op.Name, Span: b.op.Span, Part: true}}
	b.graph.Stages = append(b.graph.Stages, s)
	for _, out := range s.Outputs {
		b.producers[out.Tensor] = s
	}
	return s
}

// define adds the map whose element at variables d0, d1, … is e.
func (b *builder) define(name string, shape []ir.Affine, e *ir.Expr) *ir.Tensor {
	t := b.newTensor(name, e.Type, shape)
	b.emit(ir.NewMap(t, e))
	return t
}

// result is define for the op's only result.
func (b *builder) result(shape []ir.Affine, e *ir.Expr) []value {
	return []value{b.define(b.resultName(0), shape, e)}
}

// finish makes distinct stage outputs of the results, and returns the graph.
func (b *builder) finish(results []value) *ir.Graph {
	g := b.graph
	free := g.Producers()
	for i, v := range results {
		t, _ := v.(*ir.Tensor)
		if view, ok := v.(*view); ok && view.isWhole() {
			t = view.buffer.contents
		}
		if shape := shapeOf(v); free[t] == nil {
			t = b.define("%result"+strconv.Itoa(i), shape, element(v, ir.Vars(len(shape))))
		}
		delete(free, t)
		g.Results = append(g.Results, ir.Port{Tensor: t, Shape: t.Shape})
	}
	if b.tolerant {
		b.keepAlive(free)
	}
	b.resolveGraph()
	return g
}
