package pipeline

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// Schedule returns the schedule that [Compile] would generate code for. It works on any machine.
func Schedule(g *ir.Graph, options Options) (*realize.Schedule, error) {
	b := &build{Options: options, graph: g}
	if err := b.simplify(); err != nil {
		return nil, err
	}
	err := b.choose()
	return b.schedule, err
}
