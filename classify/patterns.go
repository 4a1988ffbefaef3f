package classify

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A pattern is matched from its leaves up. A formula without a relation matches
// single stages and chains; a relation joins two disjoint matches that stand in it.

const (
	// longestLink is the most maps that may stand between two related matches.
	longestLink = 12
	// longestFork is the most between a match and the input that it shares with one beside it.
	longestFork = 2
	// mostJoins bounds the matches that one match is joined with.
	mostJoins = 32
)

// A match is stages that satisfy a formula, in the graph's order.
type match struct {
	stages []*ir.Stage
	why    func() *properties.Derivation
}

func (f *finder) addPatterns() {
	for _, pattern := range f.theory.Classes {
		if !pattern.Formula.Relates() {
			continue
		}
		matches := f.matches(pattern.Formula)
		sets := make([][]*ir.Stage, len(matches))
		for i, m := range matches {
			sets[i] = m.stages
		}
		for _, i := range maximal(sets) {
			f.addMatch(pattern, matches[i])
		}
	}
}

// addMatch names a pattern in the region that has the match's folds, or in a new one.
func (f *finder) addMatch(pattern *properties.Class, m match) {
	region := f.byFolds[f.foldsKey(m.stages)]
	if region == nil || slices.ContainsFunc(linesOf(m.stages), func(line int) bool { return !slices.Contains(region.Lines, line) }) {
		region = f.add(m.stages, Verdicts{Properties: []string{}})
	}
	if !slices.Contains(region.Classes, pattern.Name) {
		region.Classes = append(region.Classes, pattern.Name)
		region.patterns = append(region.patterns, func() *properties.Derivation {
			claim := fmt.Sprintf("%s: yes, being %s", pattern.Name, pattern.Formula)
			return &properties.Derivation{Claim: claim, Span: pattern.Span, Because: m.why().Because}
		})
	}
}

func (f *finder) matches(formula *properties.Formula) []match {
	if !formula.Relates() {
		return f.units(formula)
	}
	if formula.Kind == properties.InClass {
		return f.matches(formula.Class.Formula)
	}
	left, right := f.matches(formula.Args[0]), f.matches(formula.Args[1])
	switch formula.Kind {
	case properties.AnyOf:
		return append(left, right...)
	case properties.AllOf:
		return f.intersect(left, right)
	default:
		return f.join(formula, left, right)
	}
}

// units returns the stages and chains that satisfy a formula.
func (f *finder) units(formula *properties.Formula) (found []match) {
	try := func(stages []*ir.Stage, profile *algebra.Profile) {
		if verdict := profile.Satisfies(formula); verdict.Status == algebra.Yes {
			found = append(found, match{stages, func() *properties.Derivation {
				return &properties.Derivation{Claim: lineList(shownLines(stages)), Because: []*properties.Derivation{verdict.Derivation()}}
			}})
		}
	}
	for _, s := range f.graph.Stages {
		try([]*ir.Stage{s}, f.analysis.Stage(s))
	}
	for _, c := range f.chains {
		if c.Summary != nil {
			try(f.sorted(slices.Concat(c.Folds, c.Between)), f.analysis.Chain(c))
		}
	}
	return found
}

// intersect returns the matches of which the other side has one with the same folds.
func (f *finder) intersect(left, right []match) (both []match) {
	key := func(m match) string {
		if slices.ContainsFunc(m.stages, func(s *ir.Stage) bool { return !f.isMap(s) }) {
			return f.foldsKey(m.stages)
		}
		return fmt.Sprint(m.stages)
	}
	others := map[string]match{}
	for _, m := range right {
		others[key(m)] = m
	}
	for _, m := range left {
		if other, ok := others[key(m)]; ok {
			both = append(both, f.combine("both", m, other, nil))
		}
	}
	return both
}

func (f *finder) combine(claim string, a, b match, link []*ir.Stage) match {
	return match{f.sorted(slices.Concat(a.stages, link, b.stages)), func() *properties.Derivation {
		return &properties.Derivation{Claim: claim, Because: []*properties.Derivation{a.why(), b.why()}}
	}}
}

// join returns the pairs of matches that stand in a relation.
func (f *finder) join(formula *properties.Formula, left, right []match) (joined []match) {
	holding := map[*ir.Stage][]int{}
	for i, m := range right {
		for _, s := range m.stages {
			holding[s] = append(holding[s], i)
		}
	}
	for _, a := range left {
		var partners []int
		neighbours := f.readers(a.stages)
		if formula.Kind == properties.Beside {
			neighbours = f.fellowReaders(a.stages)
		}
		for _, path := range neighbours {
			reader := path[len(path)-1]
			for _, i := range holding[reader] {
				if len(partners) < mostJoins && !slices.Contains(partners, i) && f.related(formula.Kind, a, right[i], path) {
					partners, joined = append(partners, i), append(joined, f.combine(formula.String(), a, right[i], path[1:]))
				}
			}
		}
	}
	return joined
}

// related reports whether two matches, linked by a path, stand in a relation.
func (f *finder) related(kind properties.FormulaKind, a, b match, path []*ir.Stage) bool {
	if slices.ContainsFunc(a.stages, func(s *ir.Stage) bool { return slices.Contains(b.stages, s) }) {
		return false
	}
	switch kind {
	case properties.Beside:
		return !f.reaches(a.stages, b.stages) && !f.reaches(b.stages, a.stages)
	case properties.Within:
		return movesWithReduction(path)
	default:
		return true
	}
}

// readers returns paths from one of the stages, through maps, to each stage that reads it so.
func (f *finder) readers(stages []*ir.Stage) (paths [][]*ir.Stage) {
	seen := map[*ir.Stage]bool{}
	for _, s := range stages {
		seen[s], paths = true, append(paths, []*ir.Stage{s})
	}
	for i := 0; i < len(paths); i++ {
		path := paths[i]
		if last := path[len(path)-1]; len(path) == 1 || f.isMap(last) && len(path) <= longestLink {
			for _, next := range f.feeds[last] {
				if !seen[next] {
					seen[next], paths = true, append(paths, append(slices.Clip(path), next))
				}
			}
		}
	}
	return paths[len(stages):]
}

// fellowReaders pairs one of the stages with each stage that reads a tensor
// that it reads, either of them directly or through a few maps.
func (f *finder) fellowReaders(stages []*ir.Stage) (paths [][]*ir.Stage) {
	for _, s := range stages {
		for _, before := range f.withMaps(s, longestFork) {
			for _, t := range before.Inputs() {
				for _, reader := range f.consumers[t][:min(len(f.consumers[t]), mostJoins)] {
					for _, other := range f.beyondMaps(reader, longestFork) {
						paths = append(paths, []*ir.Stage{s, other})
					}
				}
			}
		}
	}
	return paths
}

// withMaps returns a stage and the maps that lead to it, up to that many deep.
func (f *finder) withMaps(s *ir.Stage, depth int) []*ir.Stage {
	stages := []*ir.Stage{s}
	for _, from := range f.needs[s] {
		if depth > 0 && f.isMap(from) {
			stages = append(stages, f.withMaps(from, depth-1)...)
		}
	}
	return stages
}

// beyondMaps returns a stage and, if it is a map, what reads it through up to that many maps.
func (f *finder) beyondMaps(s *ir.Stage, depth int) []*ir.Stage {
	stages := []*ir.Stage{s}
	for _, next := range f.feeds[s] {
		if depth > 0 && f.isMap(s) && len(stages) < mostJoins {
			stages = append(stages, f.beyondMaps(next, depth-1)...)
		}
	}
	return stages
}

// reaches reports whether one of some stages depends on one of the sources.
func (f *finder) reaches(sources, stages []*ir.Stage) bool {
	seen := map[*ir.Stage]bool{}
	var visit func(s *ir.Stage) bool
	visit = func(s *ir.Stage) bool {
		if seen[s] || f.position[s] < f.position[sources[0]] {
			return false
		}
		seen[s] = true
		return slices.Contains(sources, s) || slices.ContainsFunc(f.needs[s], visit)
	}
	return slices.ContainsFunc(stages, visit)
}

// movesWithReduction reports whether the last stage of a path reads another
// element of the first at each point of its reductions.
func movesWithReduction(path []*ir.Stage) bool {
	moving := path[len(path)-1].Reductions()
	for i := len(path) - 1; i > 0; i-- {
		var next ir.LoopSet
		ir.Walk(func(e *ir.Expr) {
			for _, out := range path[i-1].Outputs {
				for d, a := range e.Index {
					if e.Tensor == out.Tensor && ir.LoopsOf(a)&moving != 0 {
						next |= ir.LoopsOf(out.Index[d])
					}
				}
			}
		}, path[i].Exprs()...)
		moving = next
	}
	return moving != 0
}
