package analytic

import (
	"cmp"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// worthwhile is the share of the time that a rewrite has to save. Below it the
// model cannot tell, and the program stays as written.
const worthwhile = 0.02

// chooseRewrites costs each rewrite in its own surroundings, and takes those that save the most.
func (p *planner) chooseRewrites(space *realize.Space) []realize.Step {
	type candidate struct {
		realize.Rewrite
		saving float64
	}
	rewrites := space.Rewrites()
	var candidates []candidate
	costs := map[string]float64{} // by the signature of the surroundings, and the step
	cost := func(around *realize.Space, key string, steps ...realize.Step) float64 {
		if _, known := costs[key]; !known {
			_, cycles, err := p.plan(around, steps)
			if costs[key] = cycles; err != nil {
				costs[key] = math.NaN() // which is neither better nor worse
			}
		}
		return costs[key]
	}
	for _, r := range rewrites {
		stages, online := rivalsOf(r, rewrites)
		around := space.Around(stages, online)
		key, step := p.graphSignature(around.Start()), r.Step.String()
		if !online {
			step = r.Step.Names[1] // it is the same for every layer that looks alike
		}
		with, without := cost(around, key+step, r.Step), cost(around, key)
		if gain := without / with; gain > 0 && !math.IsInf(gain, 0) {
			p.gains[r.Step.String()] = gain
		}
		if with < without*(1-worthwhile) {
			candidates = append(candidates, candidate{r, without - with})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.saving, a.saving) })
	var steps []realize.Step
	trial := space.Start()
	for _, c := range candidates {
		if trial.Do(c.Step) == nil {
			steps = append(steps, c.Step)
		}
	}
	return steps
}

// rivalsOf returns the stages of the rewrites that share one with r, and whether
// any of those is a summary. Rivals are costed in the same surroundings, so that
// their savings compare.
func rivalsOf(r realize.Rewrite, all []realize.Rewrite) (stages []*ir.Stage, online bool) {
	for _, rival := range all {
		if !slices.ContainsFunc(rival.Stages, func(s *ir.Stage) bool { return slices.Contains(r.Stages, s) }) {
			continue
		}
		online = online || rival.Step.Verb == "online"
		for _, s := range rival.Stages {
			if !slices.Contains(stages, s) {
				stages = append(stages, s)
			}
		}
	}
	return stages, online
}
