package algebra

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Chain is reductions along one axis, of which some use the results of others.
type Chain struct {
	Folds   []*ir.Stage
	Axes    []int
	Summary *properties.Summary
}

// Chains returns the chains of a graph in normal form.
func (a *Algebra) Chains(g *ir.Graph) []*Chain { return nil }
