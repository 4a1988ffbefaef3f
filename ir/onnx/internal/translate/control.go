package translate

import (
	"maps"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// call inlines a function of the model.
func (n *node) call(f *format.Function) {
	n.Require(len(n.source.Inputs) <= len(f.Inputs), "the function takes %d inputs", len(f.Inputs))
	s := &scope{values: map[string]datum{}, opsets: f.Opsets, attributes: map[string]*format.Attribute{}}
	for _, a := range f.Defaults {
		s.attributes[a.Name] = a
	}
	maps.Copy(s.attributes, n.attributes)
	for i, v := range f.Inputs {
		if s.values[v.Name] = (datum{}); n.has(i) {
			s.values[v.Name] = n.datum(i)
		}
	}
	n.yield(n.body(&f.Graph, s))
}

// inner translates a graph in an attribute, which sees the names around the node.
func (n *node) inner(g *format.Graph, args ...datum) []datum {
	n.Require(len(args) == len(g.Inputs), "its graph takes %d inputs, and is given %d", len(g.Inputs), len(args))
	s := &scope{values: map[string]datum{}, outer: n.scope, opsets: n.scope.opsets, attributes: n.scope.attributes}
	for i, v := range g.Inputs {
		s.values[v.Name] = args[i]
	}
	defer n.Call(n.source.Outputs[0])
	return n.body(g, s)
}

func (n *node) yield(outputs []datum) *value {
	maps.Insert(n.outputs, slices.All(outputs))
	return nil
}

func (n *node) tensorOf(d datum) *value {
	n.Require(d.tensor != nil, "it needs a tensor where it has a sequence")
	return d.tensor
}

// chosen returns one list or the other by a condition on data. Both have been computed.
func (n *node) chosen(condition *value, yes, no []datum) []datum {
	n.Require(len(yes) == len(no), "its graphs give %d and %d outputs", len(yes), len(no))
	return tensor.Each(tensor.Span(0, len(yes)), func(i int) datum {
		x, y := n.tensorOf(yes[i]), n.tensorOf(no[i])
		n.Require(slices.EqualFunc(x.Shape(), y.Shape(), n.Unify), "whether a result has the shape %v or %v depends on data", x.Shape(), y.Shape())
		result := condition.Select(x, y)
		result.Tensor()
		return datum{tensor: result}
	})
}

func ifOp(n *node) *value {
	condition, then, otherwise := n.input(0).Reshape(), n.graph("then_branch"), n.graph("else_branch")
	switch holds, known := condition.Decided(); {
	case !known:
		return n.yield(n.chosen(condition, n.inner(then), n.inner(otherwise)))
	case holds != 0:
		return n.yield(n.inner(then))
	}
	return n.yield(n.inner(otherwise))
}

// loop unrolls. Once its condition depends on data, it takes all its trips, and the later ones may change nothing.
func loop(n *node) *value {
	body, trips, going := n.graph("body"), tensor.Unbounded, n.Number(format.Bool, 1)
	if n.has(0) {
		trips = n.fixed(n.size(0))
	}
	if n.has(1) {
		going = n.input(1).Reshape()
	}
	carried := tensor.Each(tensor.Span(2, len(n.source.Inputs)), n.datum)
	n.Require(len(body.Outputs) > len(carried), "its body gives too few outputs")
	scanned := make([][]*value, len(body.Outputs)-1-len(carried))
	for trip := range trips {
		goes, known := going.Decided()
		if known && goes == 0 {
			break
		}
		n.Require(known || trips < tensor.Unbounded && len(scanned) == 0,
			"its condition depends on data, which needs a trip count and no scan outputs")
		outputs := n.inner(body, append([]datum{{tensor: n.Scalar(ir.Fixed(trip))}, {tensor: going}}, carried...)...)
		if next := outputs[1 : 1+len(carried)]; known {
			carried = next
		} else {
			carried = n.chosen(going, next, carried)
		}
		for i := range scanned {
			scanned[i] = append(scanned[i], n.tensorOf(outputs[1+len(carried)+i]))
		}
		if n.has(1) {
			going = going.And(n.tensorOf(outputs[0]).Reshape())
		}
	}
	for i, list := range scanned {
		carried = append(carried, n.stacked(list, 0, body.Outputs[len(body.Outputs)-len(scanned)+i]))
	}
	return n.yield(carried)
}

// stacked joins what each trip gave. If there was none, that has the type and shape that are declared.
func (n *node) stacked(list []*value, axis int, declared *format.Value) datum {
	if len(list) > 0 {
		return datum{tensor: tensor.Stack(axis, list...)}
	}
	shape := tensor.Each(declared.Shape, func(s int) size { return ir.Fixed(max(s, 0)) })
	return datum{tensor: n.Number(declared.Type, 0).Expand(slices.Insert(shape, n.Axis(axis, len(shape)+1), size{}))}
}

func scan(n *node) *value {
	n.Require(n.opset >= 9, "its form with a batch, before opset 9, is not supported")
	body, all := n.graph("body"), n.inputs()
	states := len(all) - n.count("num_scan_inputs")
	n.Require(states >= 0 && len(body.Outputs) >= states, "it has too few inputs or outputs")
	option := func(name string, i int) int { return append(n.ints(name), make([]int, i+1)...)[i] }
	n.ignore("scan_output_axes", "scan_output_directions")
	for i, x := range all[states:] {
		if x = x.Move(option("scan_input_axes", i), 0); option("scan_input_directions", i) != 0 {
			x = x.Reverse(0)
		}
		all[states+i] = x
		n.Require(n.Unify(x.Size(0), all[states].Size(0)), "its inputs differ in length")
	}
	carried, scanned := tensor.Each(tensor.Span(0, states), n.datum), make([][]*value, len(body.Outputs)-states)
	for trip := range n.fixed(all[states].Size(0)) {
		for _, x := range all[states:] {
			carried = append(carried, datum{tensor: x.Pick(0, ir.Fixed(trip))})
		}
		outputs := n.inner(body, carried...)
		for i := range scanned {
			scanned[i] = append(scanned[i], n.tensorOf(outputs[states+i]))
		}
		carried = outputs[:states]
	}
	for i, list := range scanned {
		if option("scan_output_directions", i) != 0 {
			slices.Reverse(list)
		}
		carried = append(carried, n.stacked(list, option("scan_output_axes", i), body.Outputs[states+i]))
	}
	return n.yield(carried)
}
