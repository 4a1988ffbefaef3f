package dataflow

import (
	"maps"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// mostAround is how many stages before a rewrite, and how many after it, are costed with it.
// One with several readers counts for more, since it is in the surroundings of other rewrites too.
const mostAround, sharedWeight = 32, 6

// Around returns the program of some stages with just what a rewrite of them
// affects, so that it can be costed without planning the whole graph again.
// The intermediates that come from outside may be given any layout.
//
// A summary lets its neighbours fuse, so it gets its surroundings as far as the
// nearest folds. A single fold gets only the maps that lead to a result, whose
// layout is fixed. A long run of maps, as that of a residual stream, is cut short.
func (p *Program) Around(stages []*ir.Stage, neighbours bool) *Program {
	e, inside := p.edges, map[*ir.Stage]bool{}
	for _, s := range stages {
		inside[s] = true
	}
	core := slices.Clone(stages)
	if neighbours {
		core = append(core, p.mapsBetween(inside)...)
	}
	before := e.nearest(core, func(s *ir.Stage) (producers []*ir.Stage) {
		if !inside[s] && !s.IsMap() {
			return nil
		}
		for _, t := range s.Inputs() {
			if p := e.producers[t]; p != nil && (neighbours || e.constant[p]) {
				producers = append(producers, p)
			}
		}
		return producers
	})
	after := e.nearest(core, func(s *ir.Stage) []*ir.Stage {
		return slices.DeleteFunc(e.readers(s), func(c *ir.Stage) bool { return !e.isMap[c] })
	})
	slices.SortFunc(after, e.inOrder)
	kept := map[*ir.Stage]bool{}
	for _, s := range slices.Backward(after) {
		isResult := slices.ContainsFunc(s.Outputs, func(out ir.Output) bool { return e.results[out.Tensor] })
		if neighbours || isResult || slices.ContainsFunc(e.readers(s), func(c *ir.Stage) bool { return kept[c] }) {
			kept[s], core = true, append(core, s)
		}
	}
	for _, s := range slices.Concat(core, before) {
		inside[s] = true
	}
	part := p.subgraph(inside)
	return &Program{part, p.Contracts, p.derived, edgesOf(part)}
}

// mapsBetween returns those of the chains that lie among some folds.
func (p *Program) mapsBetween(folds map[*ir.Stage]bool) (between []*ir.Stage) {
	for _, c := range p.chains() {
		if !slices.ContainsFunc(c.Folds, func(s *ir.Stage) bool { return !folds[s] }) {
			between = append(between, c.Between...)
		}
	}
	slices.SortFunc(between, p.edges.inOrder)
	return slices.Compact(between)
}

// nearest returns the first other stages that a search by breadth finds from some.
func (e *edges) nearest(from []*ir.Stage, next func(*ir.Stage) []*ir.Stage) []*ir.Stage {
	found, room := slices.Clone(from), mostAround
	for i := 0; i < len(found) && room > 0; i++ {
		for _, s := range next(found[i]) {
			if room <= 0 || slices.Contains(found, s) {
				continue
			}
			weight := 1
			if slices.ContainsFunc(s.Outputs, func(out ir.Output) bool { return len(e.consumers[out.Tensor]) > 1 }) {
				weight = sharedWeight
			}
			found, room = append(found, s), room-weight
		}
	}
	return found[len(from):]
}

// subgraph returns some stages as a graph, whose results are whatever the rest needs.
func (p *Program) subgraph(inside map[*ir.Stage]bool) *ir.Graph {
	e := p.edges
	part := &ir.Graph{Name: p.Source.Name, Assumes: p.Source.Assumes, Stages: slices.SortedFunc(maps.Keys(inside), e.inOrder)}
	for _, s := range part.Stages {
		for _, t := range s.Inputs() {
			if t.Data == nil && !inside[e.producers[t]] {
				part.Args = append(part.Args, ir.Port{Tensor: t})
			}
		}
		for _, out := range s.Outputs {
			if e.results[out.Tensor] || slices.ContainsFunc(e.consumers[out.Tensor], func(c *ir.Stage) bool { return !inside[c] }) {
				part.Results = append(part.Results, ir.Port{Tensor: out.Tensor})
			}
		}
	}
	return part
}
