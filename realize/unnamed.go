package realize

// A plan need not name the stages of a form's guard. Those that it leaves
// out are placed where they have to run, and get lanes by their operands' layout.

import "slices"

// GuardsWithin returns the unplaced guards that both need and feed some nodes, and so belong in their kernel.
func (s *Schedule) GuardsWithin(nodes []*Node) (guards []*Node) {
	within := map[*Node]bool{}
	for _, n := range nodes {
		for _, member := range n.unit() {
			within[member] = true
		}
	}
	var needs func(*Node) bool
	needs = func(n *Node) bool {
		if _, seen := within[n]; seen || !n.guards || n.kernel != nil {
			return within[n]
		}
		within[n] = false
		for _, p := range s.Producers(n) {
			within[n] = needs(p) || within[n]
		}
		if within[n] {
			guards = append(guards, n)
		}
		return within[n]
	}
	for _, n := range nodes {
		for _, p := range s.Producers(n) {
			needs(p)
		}
	}
	return guards
}

// giveLanes lays the loop of a node's nest across the lanes along which most of its accesses are contiguous.
func (k *Kernel) giveLanes(node *Node) {
	n := k.nestOf(node.Name)
	most := 0
	for l := range n.Extents {
		shape, contiguous := n.plainShape(), 0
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

// groupNamed is [Schedule.Group] for the nodes that a plan names.
func (s *Schedule) groupNamed(nodes ...*Node) (*Kernel, error) {
	guards := s.GuardsWithin(nodes)
	k, err := s.Group(slices.Concat(nodes, guards)...)
	if err != nil {
		return nil, err
	}
	for _, n := range guards {
		k.giveLanes(n)
	}
	return k, nil
}
