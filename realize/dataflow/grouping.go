package dataflow

import "slices"

// Groups knows which nodes of a graph have to run as one, because they share a kernel.
type Groups struct {
	graph *Graph
	// spanned has, for a place among the nodes, the last place of any group that begins there or before.
	spanned map[int]int
}

// Place makes a group of some nodes, which are in order.
func (gs Groups) Place(nodes []*Node) {
	last := nodes[len(nodes)-1].Position
	for place := nodes[0].Position; place < last; place++ {
		gs.spanned[place] = max(gs.spanned[place], last)
	}
	for _, n := range nodes {
		n.group = nodes
	}
}

// FeedsItself reports whether a path leaves some nodes and comes back to them, so
// that they could not run as one unit. Only a kernel leads back in the order of
// the nodes, so the search ends at the first place after them that none spans.
func (gs Groups) FeedsItself(nodes []*Node) bool {
	g := gs.graph
	g.Nodes()
	end := 0
	for _, n := range nodes {
		unit := n.Unit()
		end = max(end, unit[len(unit)-1].Position)
	}
	for gs.spanned[end] > end {
		end = gs.spanned[end]
	}
	seen := map[*Node]bool{}
	var returns func(from *Node, outside bool) bool
	returns = func(from *Node, outside bool) bool {
		for _, r := range g.Readers(from) {
			if slices.Contains(nodes, r) {
				if outside {
					return true
				}
				continue
			} else if r.Position > end {
				continue
			}
			unit := r.Unit()
			if r.group != nil {
				unit = r.group
			}
			for _, next := range unit {
				if !seen[next] {
					if seen[next] = true; returns(next, true) {
						return true
					}
				}
			}
		}
		return false
	}
	return slices.ContainsFunc(nodes, func(n *Node) bool { return returns(n, false) })
}

// IsPlaced reports whether the node is in a committed kernel.
func (n *Node) IsPlaced() bool { return n.group != nil }

// GuardsWithin returns the unplaced guards that both need and feed some nodes, and so belong in their kernel.
func (gs Groups) GuardsWithin(nodes []*Node) (guards []*Node) {
	g := gs.graph
	within := map[*Node]bool{}
	for _, n := range nodes {
		for _, member := range n.Unit() {
			within[member] = true
		}
	}
	var needs func(*Node) bool
	needs = func(n *Node) bool {
		if _, seen := within[n]; seen || !n.Guards || n.group != nil {
			return within[n]
		}
		within[n] = false
		for _, p := range g.Producers(n) {
			within[n] = needs(p) || within[n]
		}
		if within[n] {
			guards = append(guards, n)
		}
		return within[n]
	}
	for _, n := range nodes {
		for _, p := range g.Producers(n) {
			needs(p)
		}
	}
	return guards
}
