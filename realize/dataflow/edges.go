package dataflow

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// edges is how the stages of a graph hang together, for questions that should not have to search it.
type edges struct {
	producers       map[*ir.Tensor]*ir.Stage
	consumers       map[*ir.Tensor][]*ir.Stage
	args, results   map[*ir.Tensor]bool
	position        map[*ir.Stage]int
	isMap, constant map[*ir.Stage]bool // the second has the maps of constants
}

func edgesOf(g *ir.Graph) *edges {
	e := &edges{
		producers: g.Producers(), consumers: g.Consumers(), args: tensorsOf(g.Args), results: tensorsOf(g.Results),
		position: map[*ir.Stage]int{}, isMap: map[*ir.Stage]bool{}, constant: map[*ir.Stage]bool{},
	}
	for i, s := range g.Stages {
		e.position[s], e.isMap[s] = i, s.IsMap()
		e.constant[s] = e.isMap[s] && !slices.ContainsFunc(s.Inputs(), func(t *ir.Tensor) bool { return t.Data == nil && !e.constant[e.producers[t]] })
	}
	return e
}

func tensorsOf(ports []ir.Port) map[*ir.Tensor]bool {
	set := map[*ir.Tensor]bool{}
	for _, p := range ports {
		set[p.Tensor] = true
	}
	return set
}

func (e *edges) inOrder(a, b *ir.Stage) int { return e.position[a] - e.position[b] }

// readers returns the stages that read each output of one.
func (e *edges) readers(s *ir.Stage) (readers []*ir.Stage) {
	for _, out := range s.Outputs {
		readers = append(readers, e.consumers[out.Tensor]...)
	}
	return readers
}
