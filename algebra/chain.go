package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/online"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Chain is reductions along one axis, of which some use the results of others.
// Every stage on a path between two of them is a map or another of them.
type Chain struct {
	Folds   []*ir.Stage // in the graph's order
	Axes    []int       // for each fold, its loop along the axis
	Between []*ir.Stage // the maps on those paths, in the graph's order
	// Summary computes all the folds in one pass. It is nil if there is an Obstacle.
	Summary  *properties.Summary
	Obstacle *Obstacle

	derived *online.Result
}

// An Obstacle is why a chain has no summary.
type Obstacle struct {
	Fold    *ir.Stage
	Subterm string // with r1, r2, … for the results of the chain's folds
	Reason  string // a predicate of the subterm
	// Status is No if no law leads further, and Unknown if the search was cut short.
	Status Status
	Where  []string // what each name in the subterm stands for
}

// Chains is [Analysis.Chains] of a graph in normal form.
func (a *Algebra) Chains(g *ir.Graph) []*Chain { return a.Analyze(g).Chains() }

// Chains returns the graph's chains, which overlap: for each reduction, the one
// that leads up to it; then the unions of those that share a fold; and last
// those with the folds that run along the same data beside them.
func (an *Analysis) Chains() []*Chain { return newFinder(an).chains() }

// Siblings returns the groups of folds that run along the same data side by
// side, none using another's result. Such a group needs no law to share a pass.
func (an *Analysis) Siblings() []*Chain { return newFinder(an).siblings() }

func (c *Chain) members() (members []member) {
	for i, s := range c.Folds {
		members = append(members, member{s, c.Axes[i]})
	}
	return members
}

// dependent reports whether some fold of a derived chain uses another's result.
func (c *Chain) dependent() bool {
	return slices.ContainsFunc(c.derived.Folds, func(a online.Account) bool { return a.Dependent })
}

// Fidelity returns what the chain's summary keeps of one of its folds.
func (c *Chain) Fidelity(fold *ir.Stage) properties.Fidelity {
	if c.derived.Folds[slices.Index(c.Folds, fold)].Inexact {
		return properties.KeepsSigns
	}
	return properties.KeepsExactness
}
