package algebra

import (
	"github.com/lawloom/lawloom/algebra/internal/demand"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Demand is the fidelity that an operation of a stage asks of a tensor that reaches it.
type Demand struct {
	Fidelity properties.Fidelity
	Op       ir.Op
	Stage    *ir.Stage
}

// Demands returns a function that gives the highest demand on a tensor of a graph.
func (a *Algebra) Demands(g *ir.Graph) func(*ir.Tensor) Demand {
	finder := demand.New(a.book, g)
	return func(t *ir.Tensor) Demand { return Demand(finder.Of(t)) }
}
