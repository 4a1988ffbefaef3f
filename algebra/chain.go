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

// Deriving a chain takes about its folds squared in steps. A short one is always
// tried. The longer ones share a budget, which grows with each fold of the graph;
// where it runs out, a fold is chained only to the latest of those before it.
const (
	shortChain                = 4
	firstSteps, stepsEachFold = 1024, 32
)

// A member is a fold with its loop along the axis of a chain.
type member struct {
	stage *ir.Stage
	axis  int
}

func (m member) extent() ir.Affine { return m.stage.Loops[m.axis].Hi }

// Chains is [Analysis.Chains] of a graph in normal form.
func (a *Algebra) Chains(g *ir.Graph) []*Chain { return a.Analyze(g).Chains() }

// Chains returns the graph's chains, which overlap: for each reduction, the one
// that leads up to it; then the unions of those that share a fold; and last
// those with the folds that run along the same data beside them.
func (an *Analysis) Chains() []*Chain {
	var chains, derived []*Chain
	seen, steps := map[string]bool{}, firstSteps
	try := func(members []member) *Chain {
		key := fmt.Sprint(members)
		if len(members) < 2 || len(members) > mostFolds || seen[key] {
			return nil
		}
		seen[key] = true
		return an.derive(members)
	}
	for _, s := range an.graph.Stages {
		if an.isFold(s) {
			steps += stepsEachFold
		}
		// Where a chain is blocked, its later folds may still share a pass.
		for members := an.leadingTo(s); len(members) > 1; members = members[1:] {
			if n := len(members); n > shortChain && n*n > steps {
				continue
			} else if n > shortChain {
				steps -= n * n
			}
			c := try(members)
			if c == nil {
				continue
			}
			if chains = append(chains, c); c.Summary != nil {
				derived = append(derived, c)
				break
			}
		}
	}
	for _, members := range an.unions(derived) {
		if c := try(members); c != nil && c.Summary != nil {
			chains = append(chains, c)
		}
	}
	return chains
}

// unions returns the larger sets of folds that may share a pass with some chains.
func (an *Analysis) unions(chains []*Chain) (sets [][]member) {
	if len(chains) == 0 {
		return nil
	}
	// The statistics of a row make a smaller state without the products that use them.
	statistics := slices.DeleteFunc(slices.Clone(chains), func(c *Chain) bool {
		return !ir.SameIndex(c.Folds[0].Outputs[0].Tensor.Shape, c.Folds[len(c.Folds)-1].Outputs[0].Tensor.Shape)
	})
	chained := newLinks(chains)
	for _, family := range slices.Concat(newLinks(statistics).groups(), chained.groups()) {
		sets = append(sets, an.ordered(family))
	}
	for _, family := range an.abreast(chains) {
		if slices.ContainsFunc(family, chained.has) {
			sets = append(sets, family)
		}
	}
	return sets
}

// derive returns the chain of some folds, or nil if other stages stand between them.
func (an *Analysis) derive(members []member) *Chain {
	between, ok := an.between(members)
	if !ok {
		return nil
	}
	c := &Chain{Between: slices.SortedFunc(maps.Values(between), an.inOrder)}
	c.Between = slices.Compact(c.Between)
	var folds []pivot.Fold
	for _, m := range members {
		facts := an.Facts(m.stage)
		c.Folds, c.Axes = append(c.Folds, m.stage), append(c.Axes, m.axis)
		folds = append(folds, pivot.Fold{Stage: m.stage, Axis: m.axis, Forms: facts.forms, Merge: facts.merge(), Trail: facts.trail()})
	}
	derived, obstacle := pivot.Derive(an.algebra.book, pivot.Graph{Ranges: an.ranges, Between: between, Align: an.align}, folds)
	if obstacle == nil {
		c.Summary, c.derived = derived.Summary, derived
		return c
	}
	c.Obstacle = &Obstacle{obstacle.Fold, pivot.NewNamer(c.Folds...).Write(obstacle.Subterm), obstacle.Reason, No}
	if obstacle.Exhausted || an.Facts(obstacle.Fold).exhausted {
		c.Obstacle.Status = Unknown
	}
	return c
}

func (an *Analysis) inOrder(a, b *ir.Stage) int { return cmp.Compare(an.position[a], an.position[b]) }

// ordered sorts folds into the graph's order. It returns nil if one is there along two axes.
func (an *Analysis) ordered(members []member) []member {
	slices.SortFunc(members, func(a, b member) int { return an.inOrder(a.stage, b.stage) })
	for i := 1; i < len(members); i++ {
		if members[i].stage == members[i-1].stage {
			return nil
		}
	}
	return members
}

func (c *Chain) members() (members []member) {
	for i, s := range c.Folds {
		members = append(members, member{s, c.Axes[i]})
	}
	return members
}

// dependent reports whether some fold of a derived chain uses another's result.
func (c *Chain) dependent() bool {
	return slices.ContainsFunc(c.derived.Folds, func(a pivot.Account) bool { return a.Dependent })
}
