package driver

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// Schedule returns the schedule that [Compile] would generate code for, and its plan as a file. It works on any machine.
func Schedule(g *ir.Graph, options Options) (_ *realize.Schedule, plan string, _ error) {
	b := &build{Options: options, graph: g}
	if err := b.simplify(); err != nil {
		return nil, "", err
	}
	if err := b.choose(); err != nil {
		return nil, "", err
	}
	plan, err := b.showPlan()
	return b.schedule, plan, err
}
