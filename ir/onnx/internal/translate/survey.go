package translate

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
)

// survey translates the nodes that it can. The outputs of the others become
// further arguments, if the model declares their types and shapes.
func (tr *translator) survey(s *scope, named map[string]size) *ir.Graph {
	g, declared := tr.model.Graph, map[string]*format.Value{}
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

func sourceOf(n *format.Node) ir.Source {
	return ir.Source{Op: format.Printable(n.Operator.String()), Name: format.Printable(n.Label()), Span: n.Span}
}
