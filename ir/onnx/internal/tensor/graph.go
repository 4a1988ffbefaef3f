// Package tensor is arithmetic on whole tensors, as in NumPy, that writes stages.
//
// A [Value] is a tensor of a [Graph] with one of ONNX's types. Its methods broadcast,
// reshape and reduce, and check types, ranks and ranges as they go: what is wrong is
// refused as package build does it. A chain of elementwise methods makes one stage.
//
// Models compute their shapes with the ops that they use on data. So those ops make
// stages too, [Value.Sizes] evaluates them on demand, in symbols where it must,
// and [Graph.Finish] drops the stages that nothing else has read.
package tensor

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
)

// A Size is the extent of a dimension, or an index into one.
type Size = ir.Affine

// A Graph is a stage graph under construction.
type Graph struct {
	*build.Builder

	at    build.Cursor
	name  string // of the next tensors
	known evaluator
}

// NewGraph starts a graph. See [build.New].
func NewGraph(name string, at build.Cursor, tolerant bool) *Graph {
	g := &Graph{Builder: build.New(name, at, tolerant), at: at}
	g.known = evaluator{g: g, given: map[*ir.Tensor]*ir.Array{}, elements: map[place]*ir.Expr{}}
	return g
}

// Fail refuses the current op.
func (g *Graph) Fail(format string, args ...any) { panic(g.at.Errorf(format, args...)) }

// Require refuses the current op unless something holds.
func (g *Graph) Require(holds bool, format string, args ...any) {
	if !holds {
		g.Fail(format, args...)
	}
}

// Call names the next tensors, with only such characters as a plan can spell.
func (g *Graph) Call(name string) {
	g.name = "%" + strings.TrimLeft(strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name), "_")
	if g.name == "%" {
		g.name = "%t"
	}
}

// held returns the type that holds elements of t.
func (g *Graph) held(t format.Type) ir.DType {
	g.Require(t.DType() != 0, "the type %s is not supported", t)
	return t.DType()
}

func (g *Graph) stored(t format.Type, shape []Size) *Value {
	tensor := g.NewTensor(g.name, g.held(t), shape)
	return &Value{Type: t, g: g, shape: tensor.Shape, tensor: tensor}
}

// Input adds an argument. If its contents are given, sizes may depend on them.
func (g *Graph) Input(t format.Type, shape []Size, contents *ir.Array) *Value {
	v := g.stored(t, shape)
	g.known.given[g.Argument(v.tensor)] = contents
	return v
}

// Constant returns a tensor with these contents.
func (g *Graph) Constant(t format.Type, contents *ir.Array) *Value {
	g.held(t)
	v := g.stored(t, ir.Shape(contents.Shape...))
	if v.tensor.Data = contents; contents.Len() == 1 {
		v.element, v.trivial = ir.Const(contents.Type, contents.Bits(0)), true
	}
	return v
}

// Elided returns a constant whose elements the model leaves out.
func (g *Graph) Elided(t format.Type, shape []int) *Value {
	v := g.stored(t, ir.Shape(shape...))
	v.tensor.Elided = true
	return v
}

// Output makes a value the next result.
func (g *Graph) Output(v *Value) {
	t := v.Tensor()
	if g.Producer(t) == nil || slices.ContainsFunc(g.Results, func(p ir.Port) bool { return p.Tensor == t }) {
		t = g.Define(g.name, t.Shape, ir.Read(t, ir.Vars(len(t.Shape))...))
	}
	g.Results = append(g.Results, ir.Port{Tensor: t, Shape: t.Shape, Unsigned: v.Type.IsUnsigned() && v.Type != format.Bool})
}

// Finish returns the graph, with the stages that its results, its checks or the other tensors need.
func (g *Graph) Finish(others ...*ir.Tensor) *ir.Graph {
	needed := map[*ir.Stage]bool{}
	for _, port := range g.Results {
		needed[g.Producer(port.Tensor)] = true
	}
	for _, t := range others {
		needed[g.Producer(t)] = true
	}
	for _, s := range slices.Backward(g.Stages) {
		if needed[s] = needed[s] || len(s.Checks) > 0; needed[s] {
			for _, t := range s.Inputs() {
				needed[g.Producer(t)] = true
			}
		}
	}
	g.Stages = slices.DeleteFunc(g.Stages, func(s *ir.Stage) bool { return !needed[s] })
	return g.Builder.Finish()
}

// checkReads fails if an expression reads out of range, other than under a guard.
// Only [Value.Padded] and its like write guards, and they keep their reads in range.
func (g *Graph) checkReads(domain []Size, root *ir.Expr) {
	seen := map[*ir.Expr]bool{}
	for stack := []*ir.Expr{root}; len(stack) > 0; {
		e := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[e] || e.Op == ir.OpGuard {
			continue
		}
		if seen[e], stack = true, append(stack, e.Args...); e.Op == ir.OpRead {
			g.InRange(domain, e.Index, e.Tensor.Shape, e.Tensor.Name)
		}
	}
}

// Each returns what f gives for each item of a list.
func Each[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

// With returns a copy of a list in which others take the place of one item.
func With[T any](list []T, at int, others ...T) []T {
	return slices.Concat(list[:at], others, list[at+1:])
}

// Span returns lo, lo+1, …, hi-1.
func Span(lo, hi int) (list []int) {
	for i := lo; i < hi; i++ {
		list = append(list, i)
	}
	return list
}
