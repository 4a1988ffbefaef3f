package driver

import (
	"cmp"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// Prepared is a graph whose properties have been derived, so that many plans
// can be compiled for it quickly. It is not safe for concurrent use.
type Prepared struct{ build build }

// Prepare does the part of [Compile] that does not depend on the plan.
func Prepare(g *ir.Graph, options Options) (*Prepared, error) {
	p := &Prepared{build{Options: options, graph: g}}
	return p, cmp.Or(p.build.simplify(), p.build.derive())
}

// Space returns the legal plans.
func (p *Prepared) Space() *realize.Space { return p.build.space }

// Compile generates the code of a plan.
func (p *Prepared) Compile(plan realize.Plan) (*Executable, error) {
	b := p.build
	b.Plan = &plan
	return b.compile()
}
