// Package translate turns the nodes of an ONNX model into stages.
//
// Each op is a row of [ops]: its definition, in the arithmetic of package tensor or by
// other ops. Softmax, the norms and attention are written out in full, and nothing
// tells the compiler what they were. Functions are inlined, and loops are unrolled.
package translate

import (
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

type (
	value = tensor.Value
	size  = tensor.Size
)

// Name is what the one function of a model is called.
const Name = "main"

// The limits on what functions and loops add to a model.
const (
	mostRepeats = 1 << 17 // nodes, which take minutes to plan
	deepestCall = 64
)

// A datum is what a name stands for: a tensor, or else a sequence of them.
type datum struct {
	tensor   *value
	sequence []*value
}

// A scope holds the names of one graph or function.
type scope struct {
	values     map[string]datum
	outer      *scope
	opsets     format.Opsets
	attributes map[string]*format.Attribute // of the call, in a function
}

func (s *scope) find(name string) (datum, bool) {
	for ; s != nil; s = s.outer {
		if d, ok := s.values[name]; ok {
			return d, true
		}
	}
	return datum{}, false
}

// A translator is the [build.Cursor] of its graph.
type translator struct {
	*tensor.Graph
	model *format.Model
	at    ir.Source

	depth, repeats int
	seen           map[*format.Node]bool
}

func (tr *translator) Source() ir.Source { return tr.at }

func (tr *translator) Errorf(text string, args ...any) *diag.Diagnostic {
	d := diag.Errorf(tr.at.Span, text, args...)
	d.Message = format.Printable(tr.at.Op + ": " + d.Message)
	return d
}

// Arguments returns the inputs of a model that are not also constants.
func Arguments(m *format.Model) []*format.Value {
	constant := map[string]bool{}
	for _, t := range m.Graph.Initializers {
		constant[t.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(m.Graph.Inputs), func(v *format.Value) bool { return constant[v.Name] })
}

// Graph is [ir.Function.Graph], with a binding for each argument.
func Graph(m *format.Model, parameters []ir.Parameter, args []ir.Binding) (*ir.Graph, error) {
	return build.ReadOpen(tensor.Each(args, func(arg ir.Binding) []int { return arg.Shape }), parameters, func(o *build.Opening) (*ir.Graph, error) {
		return read(m, false, func(tr *translator, s *scope) *ir.Graph { return tr.main(s, tr.Open(o), args) })
	})
}

func read(m *format.Model, tolerant bool, main func(*translator, *scope) *ir.Graph) (g *ir.Graph, err error) {
	tr := &translator{model: m, seen: map[*format.Node]bool{}}
	tr.Graph = tensor.NewGraph(Name, tr, tolerant)
	if failure := build.Catch(func() { g = main(tr, &scope{values: map[string]datum{}, opsets: m.Opsets}) }); failure != nil {
		return nil, failure
	}
	return g, nil
}

func (tr *translator) main(s *scope, shapes [][]size, args []ir.Binding) *ir.Graph {
	g := tr.model.Graph
	tr.Sizes.KeepStatic()
	for i, v := range Arguments(tr.model) {
		s.values[v.Name] = tr.argument(v, shapes[i], args[i].Value)
	}
	tr.constants(g, s)
	for _, n := range g.Nodes {
		tr.node(n, s)
	}
	for _, v := range g.Outputs {
		tr.result(v, s)
	}
	return tr.Finish()
}

func (tr *translator) argument(v *format.Value, shape []size, contents *ir.Array) datum {
	tr.at = ir.Source{Op: "input", Name: v.Name, Span: v.Span, Minor: true}
	tr.Call(v.Name)
	return datum{tensor: tr.Input(v.Type, shape, contents)}
}

func (tr *translator) result(v *format.Value, s *scope) {
	tr.at = ir.Source{Op: "output", Name: v.Name, Span: v.Span, Minor: true}
	tr.Call(v.Name)
	x := tr.lookup(v.Name, s).tensor
	tr.Require(x != nil, "a sequence cannot be a result")
	tr.Require(x.Type == v.Type, "it is declared as %s, but computed as %s", v.Type, x.Type)
	tr.Output(x)
}

// constants names the initializers of a graph. One of a type that is not supported fails where it is used.
func (tr *translator) constants(g *format.Graph, s *scope) {
	for _, t := range g.Initializers {
		if tr.Call(t.Name); t.Elided {
			s.values[t.Name] = datum{tensor: tr.Elided(t.Type, t.Array.Shape)}
		} else if t.Array != nil {
			s.values[t.Name] = datum{tensor: tr.Constant(t.Type, t.Array)}
		} else {
			s.values[t.Name] = datum{tensor: &value{Type: t.Type}}
		}
	}
}

func (tr *translator) lookup(name string, s *scope) datum {
	d, ok := s.find(name)
	tr.Require(ok, "nothing before it gives %q", name)
	if d.tensor != nil && d.tensor.Type.DType() == 0 {
		tr.Fail("%q has the type %s, which is not supported", name, d.tensor.Type)
	}
	return d
}

// node translates one, and names its outputs.
func (tr *translator) node(source *format.Node, s *scope) {
	outer := tr.at
	tr.at = sourceOf(source)
	if tr.seen[source] {
		tr.repeat()
	}
	tr.seen[source] = true
	n, first := newNode(tr, source, s), len(tr.Stages)
	if f := tr.model.Functions[source.Operator]; f != nil && opOf(source.Operator) == nil {
		n.call(f)
	} else {
		n.define()
	}
	for i, name := range source.Outputs {
		if name != "" {
			s.values[name] = n.stored(i)
		}
	}
	tr.elect(tr.Stages[first:])
	tr.at = outer
}

func (tr *translator) repeat() {
	if tr.repeats++; tr.repeats > mostRepeats {
		tr.Fail("loops and functions repeat more than the limit of %d nodes", mostRepeats)
	}
}

// elect picks the stage that stands for the current node: its last fold or nest, or else its last stage.
func (tr *translator) elect(stages []*ir.Stage) {
	var main *ir.Stage
	weight := func(s *ir.Stage) int {
		switch {
		case s == nil || s.Span() != tr.at.Span || len(s.Outputs) == 0:
			return 0
		case s.IsNest() || s.Reductions() != 0:
			return 3
		case computes(s) && tr.ReshapeOf(s) == nil:
			return 2
		}
		return 1
	}
	for _, s := range stages {
		if weight(s) >= max(weight(main), 1) {
			main = s
		}
	}
	if main != nil {
		main.Sources[0].Part, main.Sources[0].Minor = false, weight(main) == 1
	}
}

// computes reports whether a stage does more than arrange data.
func computes(s *ir.Stage) (found bool) {
	ir.Walk(func(e *ir.Expr) { found = found || e.Op == ir.OpGather || e.Op >= ir.OpAdd }, s.Exprs()...)
	return found
}

// body translates a graph or function inside a node, and returns its outputs.
func (tr *translator) body(g *format.Graph, s *scope) []datum {
	tr.depth++
	defer func() { tr.depth-- }()
	tr.Require(tr.depth <= deepestCall, "functions and subgraphs nest deeper than the limit of %d", deepestCall)
	tr.repeat()
	tr.constants(g, s)
	for _, n := range g.Nodes {
		tr.node(n, s)
	}
	return tensor.Each(g.Outputs, func(v *format.Value) datum { return tr.lookup(v.Name, s) })
}
