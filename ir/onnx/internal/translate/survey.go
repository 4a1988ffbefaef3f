package translate

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
)

// Survey returns the graph of an [ir.Survey]. The outputs of the nodes that it
// skips become further arguments, if the model declares their types and shapes.
func Survey(m *format.Model) (*ir.Graph, error) { return read(m, true, (*translator).survey) }

func (tr *translator) survey(s *scope) *ir.Graph {
	g, declared, named := tr.model.Graph, map[string]*format.Value{}, map[string]size{}
	tr.Open(&build.Opening{})
	for _, v := range Arguments(tr.model) {
		s.values[v.Name] = tr.argument(v, tr.symbolic(v, named), nil)
	}
	tr.constants(g, s)
	for _, v := range slices.Concat(g.Values, g.Outputs) {
		if v.Shape != nil {
			declared[v.Name] = v
		}
	}
	var unread []*ir.Tensor
	for _, n := range g.Nodes {
		failure := build.Catch(func() { tr.node(n, s) })
		if failure == nil {
			continue
		}
		source := sourceOf(n)
		tr.Skipped = append(tr.Skipped, ir.Skipped{Source: source, Reason: strings.TrimPrefix(failure.Message, source.Op+": ")})
		for _, name := range n.Inputs {
			if x := s.values[name].tensor; x != nil && x.Type.DType() != 0 {
				unread = append(unread, x.Tensor())
			}
		}
		for _, name := range n.Outputs {
			if v := declared[name]; v != nil {
				_ = build.Catch(func() { s.values[name] = tr.argument(v, tr.symbolic(v, named), nil) }) // then its readers are skipped too
			}
		}
	}
	for _, v := range g.Outputs {
		_ = build.Catch(func() { tr.result(v, s) }) // as its node was skipped
	}
	return tr.Finish(unread...)
}

// symbolic returns a declared shape, with one symbol for each name of a size.
func (tr *translator) symbolic(v *format.Value, named map[string]size) []size {
	shape := ir.Shape(v.Shape...)
	for d, name := range v.SizeNames {
		if symbol, ok := named[name]; ok && name != "" {
			shape[d] = symbol
		} else if v.Shape[d] < 0 {
			shape[d] = tr.Symbol()
			named[name] = shape[d]
		}
	}
	return shape
}

func sourceOf(n *format.Node) ir.Source {
	return ir.Source{Op: format.Printable(n.Operator.String()), Name: format.Printable(n.Label()), Span: n.Span}
}
