package translate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
)

// Supported returns the names of the ops of a domain, sorted.
func Supported(domain string) []string { return slices.Sorted(maps.Keys(ops[domain])) }

// Unsupported returns one error that lists the ops that a model uses and that have no definition, or nil.
func Unsupported(m *format.Model) error {
	var firsts []*format.Node
	uses := map[format.Operator]int{}
	for queue := []*format.Graph{m.Graph}; len(queue) > 0; queue = queue[1:] {
		for n := range queue[0].Tree {
			switch uses[n.Operator]++; {
			case uses[n.Operator] > 1 || opOf(n.Operator) != nil:
			case m.Functions[n.Operator] != nil:
				queue = append(queue, &m.Functions[n.Operator].Graph)
			default:
				firsts = append(firsts, n)
			}
		}
	}
	if firsts == nil {
		return nil
	}
	var list []string
	for _, n := range firsts {
		where := fmt.Sprint("line ", n.Span.Line())
		if uses[n.Operator] > 1 {
			where += fmt.Sprintf(" and %d more", uses[n.Operator]-1)
		}
		list = append(list, fmt.Sprintf("%s (%s)", n.Operator, where))
	}
	return diag.Errorf(firsts[0].Span, "these ops are not supported: %s", format.Printable(strings.Join(list, ", ")))
}

// Sizing returns the names whose elements, and not just whose shapes, some shape in a model depends on.
func Sizing(m *format.Model) map[string]bool {
	return (&sizers{m, map[*format.Graph]map[string]bool{}}).of(m.Graph)
}

type sizers struct {
	model *format.Model
	found map[*format.Graph]map[string]bool
}

func (s *sizers) of(g *format.Graph) map[string]bool {
	if s.found[g] != nil {
		return s.found[g]
	}
	names := map[string]bool{}
	s.found[g] = names
	for _, n := range slices.Backward(slices.Collect(g.Tree)) {
		feeds := n.Type != "Shape" && n.Type != "Size" && slices.ContainsFunc(n.Outputs, func(name string) bool { return names[name] })
		f := s.model.Functions[n.Operator]
		for i, name := range n.Inputs {
			inside := f != nil && i < len(f.Inputs) && s.of(&f.Graph)[f.Inputs[i].Name]
			if name != "" && (feeds || inside || slices.Contains(sizing[n.Type], i)) {
				names[name] = true
			}
		}
	}
	return names
}
