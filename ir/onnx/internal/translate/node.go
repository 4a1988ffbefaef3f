package translate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// A node is what the definition of an op reads its operands from. An input or attribute
// that the definition never asks for might have changed the result, and so is refused.
type node struct {
	*translator
	source *format.Node
	scope  *scope
	opset  int

	attributes map[string]*format.Attribute
	unasked    map[string]bool
	asked      map[int]bool // inputs
	outputs    map[int]datum

	widens bool        // whether floats of 16 bits are read as floats of 32
	first  format.Type // of the first float that was read
}

func newNode(tr *translator, source *format.Node, s *scope) *node {
	n := &node{
		translator: tr, source: source, scope: s, opset: s.opsets[source.Domain],
		attributes: map[string]*format.Attribute{}, unasked: map[string]bool{}, asked: map[int]bool{}, outputs: map[int]datum{},
	}
	for _, a := range source.Attributes {
		name := a.Name
		if a.Reference != "" {
			a = s.attributes[a.Reference]
		}
		if a != nil {
			n.attributes[name], n.unasked[name] = a, true
		}
	}
	return n
}

// define runs the definition of the node's op.
func (n *node) define() {
	define := opOf(n.source.Operator)
	n.Require(define != nil, "this op is not supported")
	n.Require(n.opset > 0, "the model does not import its domain")
	n.Require(len(n.source.Outputs) > 0, "it has no output")
	n.Call(n.source.Outputs[0])
	if y := define(n); y != nil {
		n.set(0, y)
	}
	if len(n.unasked) > 0 {
		n.Fail("the attribute %s is not supported", slices.Min(slices.Collect(maps.Keys(n.unasked))))
	}
	for i := range n.source.Inputs {
		if !n.asked[i] && n.has(i) {
			n.Fail("its input %d is not supported", i)
		}
	}
}

// set gives an output.
func (n *node) set(i int, y *value) {
	if n.widens && y.Type == format.Float && n.first.IsHalf() {
		y = y.Cast(n.first)
	}
	n.outputs[i] = datum{tensor: y}
}

// wants reports whether an output has a name.
func (n *node) wants(i int) bool { return i < len(n.source.Outputs) && n.source.Outputs[i] != "" }

// stored returns an output, with a stage of its own.
func (n *node) stored(i int) datum {
	d, ok := n.outputs[i]
	n.Require(ok, "its output %d is not supported", i)
	if n.Call(n.source.Outputs[i]); d.tensor != nil {
		d.tensor.Tensor()
	}
	return d
}

// has reports whether an optional input is given.
func (n *node) has(i int) bool {
	n.asked[i] = true
	if i >= len(n.source.Inputs) || n.source.Inputs[i] == "" {
		return false
	}
	d := n.lookup(n.source.Inputs[i], n.scope)
	return d.tensor != nil || d.sequence != nil
}

func (n *node) datum(i int) datum {
	n.Require(n.has(i), "it needs an input %d", i)
	return n.lookup(n.source.Inputs[i], n.scope)
}

func (n *node) input(i int) *value {
	x := n.datum(i).tensor
	n.Require(x != nil, "its input %d must be a tensor", i)
	if x.Type.IsFloat() {
		n.first = cmp.Or(n.first, x.Type)
	}
	if n.widens {
		return widened(x)
	}
	return x
}

func widened(x *value) *value { return x.Cast(wider(x.Type)) }

// wider returns the type in which sums of a type are kept.
func wider(t format.Type) format.Type {
	if t.IsHalf() {
		return format.Float
	}
	return t
}

// optional returns an input, or nil.
func (n *node) optional(i int) *value {
	if !n.has(i) {
		return nil
	}
	return n.input(i)
}

// inputs returns all, of which there is one at least.
func (n *node) inputs() []*value {
	return tensor.Each(tensor.Span(0, max(len(n.source.Inputs), 1)), n.input)
}

// plus returns x plus an input, if that is given.
func (n *node) plus(x *value, i int) *value {
	if !n.has(i) {
		return x
	}
	return x.Add(n.input(i))
}

// needsConstant refuses an input that depends on data.
func (n *node) needsConstant(i int, isConstant bool) {
	if !isConstant {
		panic(n.Errorf("%q decides a shape, so it must follow from constants and from the shapes of the inputs", n.source.Inputs[i]).
			WithHint("an input that is given in --weights is a constant"))
	}
}

// sizes returns the elements of an input that decides a shape.
func (n *node) sizes(i int) []size {
	list, ok := n.input(i).Sizes()
	n.needsConstant(i, ok)
	return list
}

// size is sizes for an input of one element.
func (n *node) size(i int) size {
	list := n.sizes(i)
	n.Require(len(list) == 1, "its input %d must have one element", i)
	return list[0]
}

func (n *node) numbers(i int) []float64 {
	list, ok := n.input(i).Numbers()
	n.needsConstant(i, ok)
	return list
}

// fixed returns a size that must be no symbol.
func (n *node) fixed(s size) int {
	s = n.Sizes.Resolve(s)
	n.Require(s.IsFixed(), "a size that it needs is not known before the shapes of the inputs are")
	return s.Const
}

// list returns what older opsets have in an attribute and newer ones in an input, or nil.
func (n *node) list(name string, i int) []size {
	if n.has(i) {
		return n.sizes(i)
	}
	return ir.Shape(n.ints(name)...)
}

func (n *node) fixedList(name string, i int) []int { return tensor.Each(n.list(name, i), n.fixed) }

// ignore accepts attributes that make no difference.
func (n *node) ignore(names ...string) {
	for _, name := range names {
		delete(n.unasked, name)
	}
}

// attribute returns one, which is empty if the node does not have it.
func (n *node) attribute(name string) *format.Attribute {
	n.ignore(name)
	if a := n.attributes[name]; a != nil {
		return a
	}
	return &format.Attribute{}
}

// single returns the one item of an attribute, or a default.
func single[T any](n *node, name string, items []T, otherwise T) T {
	if n.attributes[name] == nil {
		return otherwise
	}
	n.Require(len(items) == 1, "its attribute %s must be one %T", name, otherwise)
	return items[0]
}

func (n *node) ints(name string) []int {
	return tensor.Each(n.attribute(name).Ints, func(i int) int { return max(-tensor.Unbounded, min(i, tensor.Unbounded)) })
}

func (n *node) int(name string, otherwise int) int { return single(n, name, n.ints(name), otherwise) }

func (n *node) flag(name string) bool { return n.int(name, 0) != 0 }

func (n *node) float(name string, otherwise float64) float64 {
	return single(n, name, n.attribute(name).Floats, otherwise)
}

// largestCount is above any stride, window or number of heads. Its product with a size cannot overflow.
const largestCount = 1 << 22

// count returns an attribute that must be there, and be positive.
func (n *node) count(name string) int {
	count := n.int(name, 0)
	n.Require(0 < count && count <= largestCount, "its attribute %s must be between 1 and %d", name, largestCount)
	return count
}

// choice returns an attribute that is one of some words, by default the first.
func (n *node) choice(name string, words ...string) string {
	word := single(n, name, n.attribute(name).Strings, words[0])
	n.Require(slices.Contains(words, word), "the %s %q is not supported", name, word)
	return word
}

// typed returns the type that an attribute names.
func (n *node) typed(name string, otherwise format.Type) format.Type {
	t := cmp.Or(format.Type(n.int(name, 0)), otherwise)
	n.Require(t.DType() != 0, "the type %s is not supported", t)
	return t
}

func (n *node) graph(name string) *format.Graph {
	g := n.attribute(name).Graph
	n.Require(g != nil, "it needs the attribute %s", name)
	return g
}
