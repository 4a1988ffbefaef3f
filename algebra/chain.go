package algebra

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/pivot"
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

	derived *pivot.Result
}

// An Obstacle is why a chain has no summary.
type Obstacle struct {
	Fold    *ir.Stage
	Subterm string // with r1, r2, … for the results of the chain's folds
	Reason  string // a predicate of the subterm
	// Status is No if no law leads further, and Unknown if the search was cut short.
	Status Status
}

// mostFolds is the longest chain that is tried.
const mostFolds = 12

// A member is a fold with its loop along the axis of a chain.
type member struct {
	stage *ir.Stage
	axis  int
}

// Chains is [Survey.Chains] of a graph in normal form.
func (a *Algebra) Chains(g *ir.Graph) []*Chain { return a.Survey(g).Chains() }

// Chains returns the graph's chains, which overlap: for each reduction, the one
// that leads up to it, and then the unions of those that share a fold.
func (v *Survey) Chains() []*Chain {
	var chains, derived []*Chain
	seen := map[string]bool{}
	try := func(members []member) *Chain {
		key := fmt.Sprint(members)
		if len(members) < 2 || len(members) > mostFolds || seen[key] {
			return nil
		}
		seen[key] = true
		c := v.derive(members)
		if c != nil {
			chains = append(chains, c)
		}
		return c
	}
	for _, s := range v.graph.Stages {
		// Where a chain is blocked, its later folds may still share a pass.
		for members := v.leadingTo(s); len(members) > 1; members = members[1:] {
			if c := try(members); c != nil && c.Summary != nil {
				derived = append(derived, c)
				break
			}
		}
	}
	for _, family := range families(derived) {
		// The statistics of a row make a smaller state without the products that use them.
		shape := family[0].Folds[0].Outputs[0].Tensor.Shape
		statistics := slices.DeleteFunc(slices.Clone(family), func(c *Chain) bool {
			return !ir.SameIndex(c.Folds[len(c.Folds)-1].Outputs[0].Tensor.Shape, shape)
		})
		try(v.withSiblings(v.union(statistics)))
		try(v.union(family))
	}
	return chains
}

// derive returns the chain of some folds, or nil if other stages stand between them.
func (v *Survey) derive(members []member) *Chain {
	between, ok := v.between(members)
	if !ok {
		return nil
	}
	c := &Chain{Between: slices.SortedFunc(maps.Values(between), v.inOrder)}
	c.Between = slices.Compact(c.Between)
	var folds []pivot.Fold
	for _, m := range members {
		facts := v.Facts(m.stage)
		c.Folds, c.Axes = append(c.Folds, m.stage), append(c.Axes, m.axis)
		folds = append(folds, pivot.Fold{Stage: m.stage, Axis: m.axis, Forms: facts.forms, Merge: facts.merge(), Trail: facts.trail()})
	}
	derived, obstacle := pivot.Derive(v.algebra.book, v.ranges, folds, between)
	if obstacle == nil {
		c.Summary, c.derived = derived.Summary, derived
		return c
	}
	c.Obstacle = &Obstacle{obstacle.Fold, pivot.NewNamer(c.Folds...).Write(obstacle.Subterm), obstacle.Reason, No}
	if obstacle.Exhausted {
		c.Obstacle.Status = Unknown
	}
	return c
}

func (v *Survey) inOrder(a, b *ir.Stage) int { return cmp.Compare(v.position[a], v.position[b]) }

// families groups the chains that are linked by common folds.
func families(chains []*Chain) (groups [][]*Chain) {
	home := map[*ir.Stage]int{}
	for _, c := range chains {
		at := len(groups)
		groups = append(groups, nil)
		for _, s := range c.Folds {
			if old, ok := home[s]; ok {
				groups[at], groups[old] = append(groups[old], groups[at]...), nil
			}
		}
		groups[at] = append(groups[at], c)
		for _, relative := range groups[at][max(len(groups[at])-mostFolds, 0):] {
			for _, s := range relative.Folds {
				home[s] = at
			}
		}
	}
	return slices.DeleteFunc(groups, func(group []*Chain) bool { return len(group) == 0 })
}

// union returns the folds of some chains in order, or nil if they disagree on an axis.
func (v *Survey) union(chains []*Chain) (members []member) {
	for _, c := range chains {
		for i, s := range c.Folds {
			members = append(members, member{s, c.Axes[i]})
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(v.inOrder(a.stage, b.stage), cmp.Compare(a.axis, b.axis)) })
	members = slices.Compact(members)
	for i := 1; i < len(members); i++ {
		if members[i].stage == members[i-1].stage {
			return nil
		}
	}
	return members
}
