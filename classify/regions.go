package classify

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A finder finds the regions of one graph in normal form. They are the forms that save work; the maximal
// chains of dependent reductions; reductions side by side; each stage with the
// maps that belong to it alone; and the matches of patterns.
type finder struct {
	theory    *properties.Theory
	analysis  *algebra.Analysis
	graph     *ir.Graph
	chains    []*algebra.Chain
	position  map[*ir.Stage]int
	feeds     map[*ir.Stage][]*ir.Stage // the stages that read each one's outputs
	needs     map[*ir.Stage][]*ir.Stage // the stages whose outputs each one reads
	consumers map[*ir.Tensor][]*ir.Stage

	regions []*Region
	byFolds map[string]*Region
}

func newFinder(theory *properties.Theory, analysis *algebra.Analysis, g *ir.Graph) *finder {
	f := &finder{
		theory: theory, analysis: analysis, graph: g, chains: analysis.Chains(), consumers: g.Consumers(),
		position: map[*ir.Stage]int{}, feeds: map[*ir.Stage][]*ir.Stage{}, needs: map[*ir.Stage][]*ir.Stage{},
		byFolds: map[string]*Region{},
	}
	for i, s := range g.Stages {
		f.position[s] = i
		for _, out := range s.Outputs {
			for _, reader := range f.consumers[out.Tensor] {
				if reader != s && !slices.Contains(f.needs[reader], s) {
					f.feeds[s], f.needs[reader] = append(f.feeds[s], reader), append(f.needs[reader], s)
				}
			}
		}
	}
	return f
}

func (f *finder) find() (regions []*Region, refused []*Refusal) {
	saved := map[*ir.Stage]bool{}
	for _, saving := range f.analysis.Savings() {
		saved[saving.Written[len(saving.Written)-1]] = true
		region, cost := f.add(saving.Written, verdictsOf(f.analysis.Saving(saving))), algebra.CostOf(saving.Stages)
		region.Form, region.Derived = saving.Name, &cost
		region.realizations, region.folds = []properties.Realization{saving.Class()}, spansOf(saving.Written[len(saving.Written)-1:])
	}
	for _, s := range f.graph.Stages {
		if !saved[s] && f.analysis.IsRecurrence(s) {
			f.add([]*ir.Stage{s}, verdictsOf(f.analysis.Recurrence(s)))
		}
	}
	derived := f.maximalChains(func(c *algebra.Chain) bool { return c.Summary != nil })
	// A part of a chain may have an error bound where the whole has none.
	bounded := f.maximalChains(func(c *algebra.Chain) bool { return hasBound(f.analysis.Chain(c)) })
	taken := map[*ir.Stage]bool{}
	for _, i := range slices.Compact(slices.Sorted(slices.Values(append(derived, bounded...)))) {
		for _, s := range f.addChain(f.chains[i]) {
			taken[s] = true
		}
	}
	f.addSiblings()
	blamed := map[*ir.Stage]bool{}
	for _, i := range f.maximalChains(func(c *algebra.Chain) bool { return c.Summary == nil }) {
		if c := f.chains[i]; !blamed[c.Obstacle.Fold] {
			blamed[c.Obstacle.Fold], refused = true, append(refused, f.refuse(c))
		}
	}
	f.addSequences(taken)
	f.addPatterns()
	return f.regions, refused
}

func hasBound(p *algebra.Profile) bool {
	return p.Property(properties.PropertyBoundedEquiv).Status == algebra.Yes
}

// maximalChains returns the places of the chosen chains that lie in no other chosen one.
func (f *finder) maximalChains(choose func(*algebra.Chain) bool) []int {
	sets := make([][]*ir.Stage, len(f.chains))
	for i, c := range f.chains {
		if choose(c) {
			sets[i] = c.Folds
		}
	}
	return maximal(sets)
}

// maximal returns the places of the sets that are not empty and lie in no other.
func maximal(sets [][]*ir.Stage) (places []int) {
	holding := map[*ir.Stage][]int{}
	for i, set := range sets {
		for _, s := range set {
			holding[s] = append(holding[s], i)
		}
	}
	for i, set := range sets {
		covers := func(j int) bool {
			larger := len(sets[j]) > len(set) || len(sets[j]) == len(set) && j < i
			return larger && !slices.ContainsFunc(set, func(s *ir.Stage) bool { return !slices.Contains(sets[j], s) })
		}
		if len(set) > 0 && !slices.ContainsFunc(holding[set[len(set)-1]], covers) {
			places = append(places, i)
		}
	}
	return places
}

func (f *finder) isMap(s *ir.Stage) bool {
	return s.Reductions() == 0 && f.analysis.Facts(s).Streamable != nil
}

// sorted returns stages in the graph's order, each once.
func (f *finder) sorted(stages []*ir.Stage) []*ir.Stage {
	slices.SortFunc(stages, func(a, b *ir.Stage) int { return cmp.Compare(f.position[a], f.position[b]) })
	return slices.Compact(stages)
}

// add records a region, unless it has no line, and returns it.
func (f *finder) add(stages []*ir.Stage, verdicts Verdicts) *Region {
	region := &Region{Lines: linesOf(stages), Verdicts: verdicts, Written: algebra.CostOf(stages), shown: shownLines(stages)}
	region.ops = spansOf(stages)
	if len(region.Lines) > 0 {
		f.regions = append(f.regions, region)
	}
	return region
}

// foldsKey identifies the stages of a region that are not maps.
func (f *finder) foldsKey(stages []*ir.Stage) string {
	var places []int
	for _, s := range stages {
		if !f.isMap(s) {
			places = append(places, f.position[s])
		}
	}
	slices.Sort(places)
	return fmt.Sprint(places)
}

// addChain records the region of a chain, and returns its stages.
func (f *finder) addChain(c *algebra.Chain) []*ir.Stage {
	stages, profile := f.surround(c), f.analysis.Chain(c)
	region, formulas := f.add(stages, verdictsOf(profile)), profile.Formulas()
	cost := c.CostInOnePass(stages)
	region.Axis, region.Summary, region.Derived = axisOf(c.Folds[0], c.Axes[0]), &formulas, &cost
	region.realizations, region.folds = []properties.Realization{properties.OnePass}, spansOf(c.Folds)
	if slices.Contains(region.Classes, string(properties.RestrictedSupport)) {
		region.realizations = append(region.realizations, properties.RestrictedSupport)
	}
	for i, s := range c.Folds[1:] {
		if s.Span() == c.Folds[i].Span() {
			region.compound = append(region.compound, s.Span().Line())
		}
	}
	f.byFolds[f.foldsKey(c.Folds)], f.byFolds[f.foldsKey(stages)] = region, region
	return stages
}

// addSiblings records the groups of independent folds that no chain holds.
func (f *finder) addSiblings() {
	siblings := f.analysis.Siblings()
	var sets [][]*ir.Stage
	for _, c := range slices.Concat(f.chains, siblings) {
		if sets = append(sets, c.Folds); c.Summary == nil {
			sets[len(sets)-1] = nil
		}
	}
	for _, i := range maximal(sets) {
		if i >= len(f.chains) {
			c := siblings[i-len(f.chains)]
			region := f.add(f.surround(c), verdictsOf(f.analysis.Chain(c)))
			region.Axis, f.byFolds[f.foldsKey(c.Folds)] = axisOf(c.Folds[0], c.Axes[0]), region
		}
	}
}

// surround returns a chain's stages with those that join its pass: before it, the
// stages that compute an element for it alone, and after it, the maps that finish a result.
func (f *finder) surround(c *algebra.Chain) []*ir.Stage {
	stages, rank := slices.Concat(c.Folds, c.Between), len(c.Folds[0].Loops)
	outside := func(s *ir.Stage) bool { return !slices.Contains(stages, s) }
	ends := map[*ir.Stage]bool{} // a fold that computes the elements has operands of another shape
	for i := 0; i < len(stages); i++ {
		for _, s := range f.needs[stages[i]] {
			perElement := f.analysis.Facts(s).Streamable != nil && len(s.Outputs[0].Tensor.Shape) == rank && f.spans(s, c)
			if !ends[stages[i]] && outside(s) && perElement && !slices.ContainsFunc(f.feeds[s], outside) {
				stages, ends[s], i = append(stages, s), !f.isMap(s), 0
			}
		}
	}
	finished := slices.Concat(c.Folds, c.Between)
	for i := 0; i < len(finished); i++ {
		for _, s := range f.feeds[finished[i]] {
			small := len(s.Loops) < rank
			if outside(s) && f.isMap(s) && small && !slices.ContainsFunc(f.needs[s], outside) {
				stages, finished = append(stages, s), append(finished, s)
			}
		}
	}
	return f.sorted(stages)
}

// spans reports whether a stage's output has the extents of the loops of a chain's first fold.
func (f *finder) spans(s *ir.Stage, c *algebra.Chain) bool {
	rest := slices.Clone(s.Outputs[0].Tensor.Shape)
	for _, l := range c.Folds[0].Loops {
		at := slices.IndexFunc(rest, l.Hi.Equal)
		if at < 0 {
			return false
		}
		rest = slices.Delete(rest, at, at+1)
	}
	return true
}

func (f *finder) refuse(c *algebra.Chain) *Refusal {
	o := c.Obstacle
	return &Refusal{
		Lines: linesOf(slices.Concat(c.Folds, c.Between)), Axis: axisOf(c.Folds[0], c.Axes[0]),
		Line: o.Fold.Span().Line(), Subterm: o.Subterm, Reason: o.Reason, Status: o.Status.String(), Where: o.Where,
		profile: f.analysis.Chain(c), folds: spansOf(c.Folds), shown: shownLines(slices.Concat(c.Folds, c.Between)),
	}
}

// addSequences groups the stages that no chain has taken. A map joins the group
// of a stage that feeds it alone, or else the group of its only reader.
func (f *finder) addSequences(taken map[*ir.Stage]bool) {
	home := map[*ir.Stage]*ir.Stage{}
	for _, s := range f.graph.Stages {
		if taken[s] {
			continue
		}
		home[s] = s
		for _, from := range f.needs[s] {
			if f.isMap(s) && home[from] != nil && len(f.feeds[from]) == 1 && (home[s] == s || !f.isMap(home[from])) {
				home[s] = home[from]
			}
		}
	}
	groups := map[*ir.Stage][]*ir.Stage{}
	for _, s := range f.graph.Stages {
		if !taken[s] {
			groups[home[s]] = append(groups[home[s]], s)
		}
	}
	for _, s := range slices.Backward(f.graph.Stages) {
		if group := groups[s]; group != nil && f.isMap(s) {
			if next := f.feeds[group[len(group)-1]]; len(next) == 1 && home[next[0]] != nil {
				into := home[next[0]]
				groups[into], groups[s] = append(groups[into], group...), nil
				for _, moved := range group {
					home[moved] = into
				}
			}
		}
	}
	for _, s := range f.graph.Stages {
		if stages := f.sorted(groups[s]); len(stages) > 1 {
			f.addSequence(s, stages)
		}
	}
}

// addSequence records a group around its core, if it has a class.
func (f *finder) addSequence(core *ir.Stage, stages []*ir.Stage) {
	verdicts := verdictsOf(f.analysis.Sequence(stages))
	if len(verdicts.Classes) == 0 {
		return
	}
	region := f.add(stages, verdicts)
	for axis := range core.Reductions().All {
		region.Axis, f.byFolds[f.foldsKey(stages)] = axisOf(core, axis), region
		break
	}
}

func spansOf(stages []*ir.Stage) (ops []diag.Span) {
	for _, s := range stages {
		ops = append(ops, s.Span())
	}
	return ops
}

// linesOf returns the lines of the ops that stages came from.
func linesOf(stages []*ir.Stage) (lines []int) {
	for _, s := range stages {
		for _, source := range s.Sources {
			if line := source.Span.Line(); line > 0 {
				lines = append(lines, line)
			}
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// shownLines returns the lines of the stages' own ops, without the fills and
// reshapes that they absorbed, which distant stages often share.
func shownLines(stages []*ir.Stage) (lines []int) {
	for _, s := range stages {
		lines = append(lines, s.Span().Line())
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// axisOf names a stage's loop after the first dimension that it runs along.
func axisOf(s *ir.Stage, loop int) *Axis {
	axis := &Axis{Extent: s.Loops[loop].Hi.String()}
	ir.Walk(func(e *ir.Expr) {
		d := slices.IndexFunc(e.Index, func(a ir.Affine) bool { return ir.LoopsOf(a).Has(loop) })
		if axis.Name == "" && e.Op == ir.OpRead && d >= 0 {
			axis.Name = fmt.Sprintf("%s[%d]", e.Tensor.Name, d)
		}
	}, s.Outputs[0].Value)
	axis.Name = cmp.Or(axis.Name, ir.Var(loop).String())
	return axis
}
