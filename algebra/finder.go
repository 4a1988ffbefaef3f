package algebra

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/online"
	"github.com/lawloom/lawloom/ir"
)

// Which folds could share a pass? Trying every set is too many, so sets are proposed in
// three rounds, and package online says of each whether it has a summary:
//
//  1. For each fold, those whose results lead up to it (ancestors.go). If they are
//     blocked, the earliest is dropped, and the rest are tried again.
//  2. The unions of the chains that share a fold, as a variance and a kurtosis do their mean.
//  3. Those unions with the folds that run along the same data beside them (siblings.go).

// mostFolds is the longest chain that is tried. A state of more would not stay in registers.
const mostFolds = 12

// A member is a fold with its loop along the axis of a chain.
type member struct {
	stage *ir.Stage
	axis  int
}

func (m member) extent() ir.Affine { return m.stage.Loops[m.axis].Hi }

// Deriving a chain takes about its folds squared in steps. A short one is always
// tried. The longer ones share a budget, which grows with each fold of the graph;
// where it runs out, a fold is chained only to the latest of those before it. A
// short chain covers a kurtosis or an entropy, and the first steps pay for seven of the longest.
const (
	shortChain                = 4
	firstSteps, stepsEachFold = 1024, 32
)

// A finder finds the chains of one graph.
type finder struct {
	analysis *Analysis
	position map[*ir.Stage]int
	inputs   map[*ir.Stage][]*ir.Tensor
	settled  map[settledQuery][]*ir.Stage
}

func newFinder(analysis *Analysis) *finder {
	f := &finder{analysis, map[*ir.Stage]int{}, map[*ir.Stage][]*ir.Tensor{}, map[settledQuery][]*ir.Stage{}}
	for i, s := range analysis.graph.Stages {
		f.position[s], f.inputs[s] = i, s.Inputs()
	}
	return f
}

func (f *finder) chains() []*Chain {
	var chains, derived []*Chain
	seen, steps := map[string]bool{}, firstSteps
	try := func(members []member) *Chain {
		key := fmt.Sprint(members)
		if len(members) < 2 || len(members) > mostFolds || seen[key] {
			return nil
		}
		seen[key] = true
		return f.derive(members)
	}
	for _, s := range f.analysis.graph.Stages {
		if f.analysis.isFold(s) {
			steps += stepsEachFold
		}
		// Where a chain is blocked, its later folds may still share a pass.
		for members := f.leadingTo(s); len(members) > 1; members = members[1:] {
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
	for _, members := range f.unions(derived) {
		if c := try(members); c != nil && c.Summary != nil {
			chains = append(chains, c)
		}
	}
	return chains
}

// unions returns the larger sets of folds that may share a pass with some chains.
func (f *finder) unions(chains []*Chain) (sets [][]member) {
	if len(chains) == 0 {
		return nil
	}
	// The statistics of a row make a smaller state without the products that use them.
	statistics := slices.DeleteFunc(slices.Clone(chains), func(c *Chain) bool {
		return !ir.SameIndex(c.Folds[0].Outputs[0].Tensor.Shape, c.Folds[len(c.Folds)-1].Outputs[0].Tensor.Shape)
	})
	chained := newLinks(chains)
	for _, family := range slices.Concat(newLinks(statistics).groups(), chained.groups()) {
		sets = append(sets, f.ordered(family))
	}
	for _, family := range f.abreast(chains) {
		if slices.ContainsFunc(family, chained.has) {
			sets = append(sets, family)
		}
	}
	return sets
}

// derive returns the chain of some folds, or nil if other stages stand between them.
func (f *finder) derive(members []member) *Chain {
	between, ok := f.between(members)
	if !ok {
		return nil
	}
	c := &Chain{Between: slices.SortedFunc(maps.Values(between), f.inOrder)}
	c.Between = slices.Compact(c.Between)
	var folds []online.Fold
	for _, m := range members {
		facts := f.analysis.Facts(m.stage)
		c.Folds, c.Axes = append(c.Folds, m.stage), append(c.Axes, m.axis)
		folds = append(folds, online.Fold{Stage: m.stage, Axis: m.axis, Combiners: facts.combiners, Merge: facts.merge(), Citations: facts.citations()})
	}
	derived, obstacle := online.Derive(f.analysis.algebra.book, online.Graph{Ranges: f.analysis.ranges, Between: between, Align: f.align}, folds)
	if obstacle == nil {
		c.Summary, c.derived = derived.Summary, derived
		return c
	}
	names := online.NewNamer(c.Folds...)
	c.Obstacle = &Obstacle{obstacle.Fold, names.Write(obstacle.Subterm), obstacle.Reason, No, names.Meanings(obstacle.Subterm, c.Folds)}
	if obstacle.Exhausted || f.analysis.Facts(obstacle.Fold).exhausted {
		c.Obstacle.Status = Unknown
	}
	return c
}

func (f *finder) inOrder(a, b *ir.Stage) int { return cmp.Compare(f.position[a], f.position[b]) }

// ordered sorts folds into the graph's order. It returns nil if one is there along two axes.
func (f *finder) ordered(members []member) []member {
	slices.SortFunc(members, func(a, b member) int { return f.inOrder(a.stage, b.stage) })
	for i := 1; i < len(members); i++ {
		if members[i].stage == members[i-1].stage {
			return nil
		}
	}
	return members
}

// mostAligned is how many maps are written out to compare two expressions: more
// than the casts, scale and shift that front ends put between a fold and its data.
const mostAligned = 8

// align writes out the maps that only one of two expressions reads, the latest
// first. So x / n is seen to be a multiple of x, whether or not it has a stage.
func (f *finder) align(a, b *ir.Expr) (_, _ *ir.Expr) {
	for range mostAligned {
		ours, theirs := f.mapsRead(a), f.mapsRead(b)
		unshared := slices.DeleteFunc(slices.Concat(ours, theirs), func(s *ir.Stage) bool {
			return slices.Contains(ours, s) && slices.Contains(theirs, s)
		})
		if len(unshared) == 0 {
			break
		}
		latest := slices.MaxFunc(unshared, f.inOrder)
		inline := func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpRead && f.analysis.producers[e.Tensor] == latest {
				return latest.At(e.Tensor, e.Index)
			}
			return e
		}
		a, b = a.Rewrite(inline), b.Rewrite(inline)
	}
	return a, b
}

func (f *finder) mapsRead(e *ir.Expr) (stages []*ir.Stage) {
	ir.Walk(func(e *ir.Expr) {
		if s := f.analysis.producers[e.Tensor]; e.Op == ir.OpRead && s != nil && s.IsMap() {
			stages = append(stages, s)
		}
	}, e)
	return stages
}
