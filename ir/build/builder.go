// Package build constructs stage graphs, for the reader of any format.
//
// A [Builder] names tensors, adds stages and checks shapes. Its [Sizes] learns
// which symbols are equal, and its [Arith] folds the integer arithmetic from which
// sizes and indices come. A [Nest] turns loops and stores into the statements of one stage.
//
// A graph is open if its symbols are sizes of the arguments: see [ReadOpen]. What the reader
// asks about them is then decided, and recorded as an assumption, and products of them
// become separate loops.
//
// What cannot be built is refused by a panic with a diagnostic at the reader's
// [Cursor], which unwinds to [Catch].
package build

import (
	"strconv"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
)

// The limits on a tensor, which keep every size and offset far inside 64 bits.
const (
	MaxTensorBytes = 1 << 36
	MaxRank        = 32
)

// OnlyScalars is the message for an op that would add a stage inside a [Body].
const OnlyScalars = "only scalar ops are supported inside a body or under a condition"

// A Cursor tells which op a reader is at.
type Cursor interface {
	Source() ir.Source
	Errorf(format string, args ...any) *diag.Diagnostic
}

// A Builder is a graph under construction.
type Builder struct {
	*ir.Graph
	Sizes *Sizes
	Arith *Arith
	// Tolerant says that the graph is only to be classified. It then takes for
	// granted what would be checked of symbols when the program runs.
	Tolerant bool

	at        Cursor
	nest      *Nest // the one that is open, if any
	names     map[string]int
	producers map[*ir.Tensor]*ir.Stage
	listed    map[*ir.Tensor][]*ir.Expr // the tensors whose elements were given one by one
	reshapes  map[*ir.Tensor]*ir.Tensor // the source of each [Builder.Reshape]
}

// New starts a graph.
func New(name string, at Cursor, tolerant bool) *Builder {
	sizes := &Sizes{
		least: map[int]int{}, bound: map[int]ir.Affine{}, computed: map[ir.Key]ir.Affine{}, meanings: map[int]*ir.Expr{},
		products: map[int][]ir.Affine{}, answers: map[string]bool{},
	}
	return &Builder{
		Graph: &ir.Graph{Name: name}, Sizes: sizes, Arith: &Arith{sizes: sizes}, Tolerant: tolerant,
		at: at, names: map[string]int{}, producers: map[*ir.Tensor]*ir.Stage{}, listed: map[*ir.Tensor][]*ir.Expr{},
		reshapes: map[*ir.Tensor]*ir.Tensor{},
	}
}

// Finish returns the graph, with all that has been learnt of its symbols.
func (b *Builder) Finish() *ir.Graph {
	if b.Sizes.open && !b.Tolerant && len(b.Sizes.bound) > 0 { // there will be another reading
		return b.Graph
	}
	b.Sizes.resolveGraph(b.Graph)
	if b.factor(); !b.Tolerant {
		b.Assumes = b.Sizes.assumptions()
	}
	return b.Graph
}

func (b *Builder) fail(format string, args ...any) { panic(b.at.Errorf(format, args...)) }

// Catch runs f, and returns the diagnostic with which it gave up, if it did.
func Catch(f func()) (failure *diag.Diagnostic) {
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			if failure, ok = r.(*diag.Diagnostic); !ok {
				panic(r)
			}
		}
	}()
	f()
	return nil
}

// Argument makes a tensor the next argument of the graph.
func (b *Builder) Argument(t *ir.Tensor) *ir.Tensor {
	b.Args = append(b.Args, ir.Port{Tensor: t, Shape: t.Shape})
	return t
}

// NewTensor returns a tensor with a name of its own: name, or else name.1, name.2, ….
func (b *Builder) NewTensor(name string, t ir.DType, shape []ir.Affine) *ir.Tensor {
	b.CheckShape(t, shape)
	return &ir.Tensor{Name: b.uniqueName(name), Type: t, Shape: b.Sizes.ResolveAll(shape)}
}

func (b *Builder) uniqueName(name string) string {
	unique := name
	for b.names[unique] > 0 {
		unique = name + "." + strconv.Itoa(b.names[name])
		b.names[name]++
	}
	b.names[unique]++
	return unique
}

// Elided returns a weight whose contents the file does not give.
func (b *Builder) Elided(name string, t ir.DType, shape []ir.Affine) *ir.Tensor {
	weight := b.NewTensor(name, t, shape)
	weight.Elided = true
	return weight
}

// Emit adds a stage. Its source is a part of the op, until the reader picks the
// one stage that stands for it.
func (b *Builder) Emit(s *ir.Stage) *ir.Stage {
	if b.Arith.Body != nil {
		b.fail(OnlyScalars)
	}
	if n := b.nest; n != nil && n.whole && !n.canPrecede(s) {
		n.asScalars(func() { n.inline(s) })
		return s
	}
	s.Sources = []ir.Source{b.at.Source()}
	s.Sources[0].Part = true
	b.Stages = append(b.Stages, s)
	for _, out := range s.Outputs {
		b.producers[out.Tensor] = s
	}
	return s
}

// Last returns the stage that was added last.
func (b *Builder) Last() *ir.Stage { return b.Stages[len(b.Stages)-1] }

// Producer returns the stage that defines a tensor, or nil.
func (b *Builder) Producer(t *ir.Tensor) *ir.Stage { return b.producers[t] }

// Define adds the map whose element at variables d0, d1, … is e.
func (b *Builder) Define(name string, shape []ir.Affine, e *ir.Expr) *ir.Tensor {
	t := b.NewTensor(name, e.Type, shape)
	b.Emit(ir.NewMap(t, e))
	return t
}

// Check makes the program fail unless cond holds.
func (b *Builder) Check(cond *ir.Expr, message string) {
	check := ir.Check{Cond: b.Arith.Speculate(cond, 1), Message: message}
	switch {
	case cond.Op == ir.OpConst && cond.Bits == 1:
	case b.Sizes.open && b.Arith.Body == nil && b.assumeTrue(cond):
	case b.Arith.Body != nil && b.Arith.Body.inNest:
		b.nest.check(check)
	case b.Arith.Body != nil:
		b.Arith.Body.Checks = append(b.Arith.Body.Checks, check)
	default:
		b.Emit(&ir.Stage{Checks: []ir.Check{check}})
	}
}

// Known returns the element that a read gives, if the program spells it out, and otherwise the read.
func (b *Builder) Known(read *ir.Expr) *ir.Expr {
	t := read.Tensor
	position, ok := Linearize(read.Index, t.Shape)
	switch {
	case !ok || !position.IsFixed() || b.Arith.Body != nil && b.Arith.Body.Domain.IsEmpty():
		return read
	case t.Data != nil:
		return ir.Const(t.Type, t.Data.Bits(position.Const%t.Data.Len()))
	case b.listed[t] != nil:
		return b.listed[t][position.Const]
	}
	return read
}

// List adds the tensor that has these elements, in row-major order.
func (b *Builder) List(name string, t ir.DType, shape []ir.Affine, elements []*ir.Expr) *ir.Tensor {
	position, _ := Linearize(ir.Vars(len(shape)), shape)
	var choose func(lo, hi int) *ir.Expr
	choose = func(lo, hi int) *ir.Expr {
		middle := (lo + hi) / 2
		switch hi - lo {
		case 0:
			return ir.Const(t, 0)
		case 1:
			return elements[lo]
		}
		return ir.Guard([]ir.Affine{position.Plus(-middle)}, choose(middle, hi), choose(lo, middle))
	}
	result := b.Define(name, shape, choose(0, len(elements)))
	if b.producers[result] != nil {
		b.listed[result] = elements
	}
	return result
}
