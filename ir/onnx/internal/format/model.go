// Package format decodes the protocol buffers of an ONNX file.
//
// [Decode] gives a [Model] with only the fields that decide what it computes, and
// copies no weight that is stored as raw bytes. Since the file has no lines, it also
// writes a listing with one for each input and node, into which their spans point.
package format

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Model is a whole file.
type Model struct {
	Graph     *Graph
	Opsets    Opsets
	Functions map[Operator]*Function
	Files     []string // those of its external data, sorted

	functions []*Function // in the file's order
}

// Opsets holds the version of each domain that is imported. ONNX's own is "".
type Opsets map[string]int

// An Operator names an op or a local function.
type Operator struct{ Domain, Type, Overload string }

// String returns the type, after the domain unless that is ONNX's own.
func (o Operator) String() string {
	if o.Domain == "" {
		return o.Type
	}
	return o.Domain + "." + o.Type
}

// A Graph is nodes in an order in which they can run.
type Graph struct {
	Name            string
	Inputs, Outputs []*Value
	Initializers    []*Tensor
	Nodes           []*Node
	Values          []*Value // what is declared of the others
}

// A Function is an op that the model defines.
type Function struct {
	Operator
	Graph
	Opsets   Opsets
	Defaults []*Attribute
}

// A Value is a name and what is declared of it.
type Value struct {
	Name string
	Type Type // Undefined for what is no tensor
	// Shape has -1 for a dynamic size, whose name may be in SizeNames. It is nil if the rank is not declared.
	Shape     []int
	SizeNames []string
	Span      ir.Span
}

// A Node is one use of an op. An input or output that is left out has the name "".
type Node struct {
	Operator
	Name            string
	Inputs, Outputs []string
	Attributes      []*Attribute
	Span            ir.Span
}

// An Attribute is a named constant of a node. One number or string is a list of one.
type Attribute struct {
	Name      string
	Reference string // in a function, the attribute of the call that it stands for

	Floats  []float64
	Ints    []int
	Strings []string
	Tensor  *Tensor
	Graph   *Graph
}

// Decode reads a model, and finds its external data.
func Decode(in ir.Input) (*Model, error) {
	d := &decoder{name: in.Name, files: files{dir: in.Dir}}
	m := d.model(field{data: in.Data, wire: lengthDelimited})
	switch {
	case d.err != nil:
	case m.Graph == nil:
		d.damaged(len(in.Data), "it has no graph")
	case len(m.Opsets) == 0:
		d.damaged(len(in.Data), "it imports no opset")
	}
	if d.err != nil {
		return nil, d.err
	}
	m.Files = slices.Sorted(maps.Keys(d.files.byName))
	list(in.Name, m)
	return m, nil
}

// The numbers of the fields below are those of onnx.proto.

func (d *decoder) model(message field) *Model {
	m := &Model{Opsets: Opsets{}, Functions: map[Operator]*Function{}}
	for f := range d.fields(message) {
		switch f.number {
		case 7:
			m.Graph = d.graph(f)
		case 8:
			d.opset(f, m.Opsets)
		case 25:
			function := d.function(f)
			m.Functions[function.Operator], m.functions = function, append(m.functions, function)
		}
	}
	return m
}

func (d *decoder) opset(message field, into Opsets) {
	domain, version := "", 0
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			domain = d.domain(f)
		case 2:
			version = d.integer(f)
		}
	}
	into[domain] = version
}

func (d *decoder) domain(f field) string {
	if name := d.text(f); name != "ai.onnx" {
		return name
	}
	return ""
}

func (d *decoder) graph(message field) *Graph {
	g := &Graph{}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			g.Nodes = append(g.Nodes, d.node(f))
		case 2:
			g.Name = d.text(f)
		case 5:
			g.Initializers = append(g.Initializers, d.tensor(f, true))
		case 11:
			g.Inputs = append(g.Inputs, d.value(f))
		case 12:
			g.Outputs = append(g.Outputs, d.value(f))
		case 13:
			g.Values = append(g.Values, d.value(f))
		case 15:
			d.fail("it has a sparse initializer, which is not supported")
		}
	}
	return g
}

func (d *decoder) function(message field) *Function {
	fn := &Function{Opsets: Opsets{}}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			fn.Type = d.text(f)
		case 4:
			fn.Inputs = append(fn.Inputs, &Value{Name: d.text(f)})
		case 5:
			fn.Outputs = append(fn.Outputs, &Value{Name: d.text(f)})
		case 7:
			fn.Nodes = append(fn.Nodes, d.node(f))
		case 9:
			d.opset(f, fn.Opsets)
		case 10:
			fn.Domain = d.domain(f)
		case 11:
			fn.Defaults = append(fn.Defaults, d.attribute(f))
		case 13:
			fn.Overload = d.text(f)
		}
	}
	return fn
}

func (d *decoder) node(message field) *Node {
	n := &Node{}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			n.Inputs = append(n.Inputs, d.text(f))
		case 2:
			n.Outputs = append(n.Outputs, d.text(f))
		case 3:
			n.Name = d.text(f)
		case 4:
			n.Type = d.text(f)
		case 5:
			n.Attributes = append(n.Attributes, d.attribute(f))
		case 7:
			n.Domain = d.domain(f)
		case 8:
			n.Overload = d.text(f)
		}
	}
	return n
}

func (d *decoder) attribute(message field) *Attribute {
	a, kind := &Attribute{}, 0
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			a.Name = d.text(f)
		case 2, 7:
			for bits := range d.numbers(f, fixed32) {
				a.Floats = append(a.Floats, ir.F32.Float(bits))
			}
		case 3, 8:
			a.Ints = d.appendIntegers(a.Ints, f)
		case 4, 9:
			a.Strings = append(a.Strings, d.text(f))
		case 5:
			a.Tensor = d.tensor(f, false)
		case 6:
			a.Graph = d.graph(f)
		case 20:
			kind = d.integer(f)
		case 21:
			a.Reference = d.text(f)
		}
	}
	switch { // a writer of proto3 leaves out a zero
	case kind == 1 && a.Floats == nil:
		a.Floats = []float64{0}
	case kind == 2 && a.Ints == nil:
		a.Ints = []int{0}
	case kind == 3 && a.Strings == nil:
		a.Strings = []string{""}
	}
	return a
}

func (d *decoder) value(message field) *Value {
	v := &Value{}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			v.Name = d.text(f)
		case 2:
			d.valueType(f, v)
		}
	}
	return v
}

func (d *decoder) valueType(message field, v *Value) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			d.tensorType(f, v)
		case 9: // an optional value, which must then be given
			for inner := range d.fields(f) {
				d.valueType(inner, v)
			}
		}
	}
}

func (d *decoder) tensorType(message field, v *Value) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			v.Type = Type(d.integer(f))
		case 2:
			v.Shape, v.SizeNames = []int{}, nil
			for dimension := range d.fields(f) {
				size, name := d.dimension(dimension)
				v.Shape, v.SizeNames = append(v.Shape, size), append(v.SizeNames, name)
			}
		}
	}
}

func (d *decoder) dimension(message field) (size int, name string) {
	size = -1
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			size, name = max(d.integer(f), -1), ""
		case 2:
			size, name = -1, d.text(f)
		}
	}
	return size, name
}

// Label returns what a user would call the node: its name, or else that of its first output.
func (n *Node) Label() string {
	if len(n.Outputs) == 0 {
		return n.Name
	}
	return cmp.Or(n.Name, n.Outputs[0])
}

// Tree yields the nodes of the graph, each before those of the graphs in its attributes.
func (g *Graph) Tree(yield func(*Node) bool) { g.walk(yield) }

func (g *Graph) walk(yield func(*Node) bool) bool {
	for _, n := range g.Nodes {
		if !yield(n) {
			return false
		}
		for _, a := range n.Attributes {
			if a.Graph != nil && !a.Graph.walk(yield) {
				return false
			}
		}
	}
	return true
}
