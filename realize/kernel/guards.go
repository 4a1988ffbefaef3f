package kernel

// A plan need not name the stages of a form's guard. Those that it leaves
// out are placed where they have to run, and get lanes by their operands' layout.

import (
	"slices"

	"github.com/lawloom/lawloom/realize/dataflow"
)

// giveLanes lays the loop of a node's nest across the lanes along which most of its accesses are contiguous.
func giveLanes(k *Kernel, node *dataflow.Node) {
	n := k.NestOf(node.Name)
	most := 0
	for l := range n.Extents {
		shape, contiguous := n.PlainShape(), 0
		for _, a := range n.Accesses {
			if d := a.dimensionOf(l); d >= 0 && d == k.Operands[a.Operand].Inner {
				contiguous += 1 << (2 * a.Loops.Len()) // the largest operand counts most
			}
		}
		if shape.Lane = l; contiguous > most && k.Reshape(n, shape) == nil {
			most = contiguous
		}
	}
}

// GroupNamed is [Set.Group] for the nodes that a plan names.
func (s *Set) GroupNamed(nodes ...*dataflow.Node) (*Kernel, error) {
	guards := s.Graph.Groups.GuardsWithin(nodes)
	k, err := s.Group(slices.Concat(nodes, guards)...)
	if err != nil {
		return nil, err
	}
	for _, n := range guards {
		giveLanes(k, n)
	}
	return k, nil
}
