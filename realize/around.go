package realize

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Around returns the space of some stages with just what a rewrite of them
// affects, so that it can be costed without planning the whole graph again.
// The intermediates that come from outside may be given any layout.
//
// A summary lets its neighbours fuse, so it gets its surroundings as far as the
// nearest folds. A single fold gets only the maps that lead to a result, whose
// layout is fixed.
func (sp *Space) Around(stages []*ir.Stage, neighbours bool) *Space {
	producers, consumers := sp.edges()
	inside := map[*ir.Stage]bool{}
	var upstream func(*ir.Stage)
	upstream = func(s *ir.Stage) {
		for _, t := range s.Inputs() {
			if p := producers[t]; p != nil && !inside[p] && (neighbours || sp.isConstant(p)) {
				if inside[p] = true; p.IsMap() {
					upstream(p)
				}
			}
		}
	}
	kept := map[*ir.Stage]bool{}
	var downstream func(*ir.Stage) bool
	downstream = func(s *ir.Stage) bool {
		keep, seen := kept[s]
		if seen {
			return keep
		}
		for _, out := range s.Outputs {
			keep = keep || portOf(sp.graph.Results, out.Tensor) >= 0
			for _, c := range consumers[out.Tensor] {
				if c.IsMap() && (downstream(c) || neighbours) {
					inside[c], keep = true, true
				}
			}
		}
		kept[s] = keep
		return keep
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

// isConstant reports whether a stage is a map of constants.
func (sp *Space) isConstant(s *ir.Stage) bool {
	producers, _ := sp.edges()
	return s.IsMap() && !slices.ContainsFunc(s.Inputs(), func(t *ir.Tensor) bool {
		return t.Data == nil && (producers[t] == nil || !sp.isConstant(producers[t]))
	})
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
