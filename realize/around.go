package realize

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Around returns the space of a few stages alone, with their surroundings as
// far as the nearest folds. A rewrite can be costed there without planning the
// whole graph again.
func (sp *Space) Around(stages []*ir.Stage) *Space {
	producers, consumers := sp.edges()
	inside := map[*ir.Stage]bool{}
	var upstream, downstream func(*ir.Stage)
	upstream = func(s *ir.Stage) {
		for _, t := range s.Inputs() {
			if p := producers[t]; p != nil && !inside[p] {
				if inside[p] = true; p.IsMap() {
					upstream(p)
				}
			}
		}
	}
	seen := map[*ir.Stage]bool{}
	downstream = func(s *ir.Stage) {
		for _, out := range s.Outputs {
			for _, c := range consumers[out.Tensor] {
				if c.IsMap() && !seen[c] {
					inside[c], seen[c] = true, true
					downstream(c)
				}
			}
		}
	}
	for _, s := range stages {
		inside[s] = true
	}
	for _, s := range stages {
		upstream(s)
	}
	for _, s := range stages {
		downstream(s)
	}
	return newSpace(sp.subgraph(inside), sp.derived, sp.Target, sp.Budget)
}

// subgraph returns some stages as a graph, whose results are whatever the rest needs.
func (sp *Space) subgraph(inside map[*ir.Stage]bool) *ir.Graph {
	producers, consumers := sp.edges()
	part := &ir.Graph{Name: sp.graph.Name}
	for _, s := range sp.graph.Stages {
		if !inside[s] {
			continue
		}
		part.Stages = append(part.Stages, s)
		for _, t := range s.Inputs() {
			if t.Data == nil && !inside[producers[t]] {
				part.Args = append(part.Args, ir.Port{Tensor: t})
			}
		}
		for _, out := range s.Outputs {
			if portOf(sp.graph.Results, out.Tensor) >= 0 || slices.ContainsFunc(consumers[out.Tensor], func(c *ir.Stage) bool { return !inside[c] }) {
				part.Results = append(part.Results, ir.Port{Tensor: out.Tensor})
			}
		}
	}
	return part
}

func portOf(ports []ir.Port, t *ir.Tensor) int {
	return slices.IndexFunc(ports, func(p ir.Port) bool { return p.Tensor == t })
}
