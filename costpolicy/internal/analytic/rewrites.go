package analytic

import (
	"cmp"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
)

// worthwhile is the share of the time that a rewrite has to save. Below it the
// model cannot tell, and the program stays as written.
const worthwhile = 0.02

// chooseRewrites costs each rewrite in its own surroundings, and takes those that save the most.
func (p *planner) chooseRewrites(space *realize.Space) []directive.Step {
	type candidate struct {
		dataflow.Offer
		saving float64
	}
	rewrites, sharing := contest(space.Program.Offers())
	var candidates []candidate
	costs := map[string]float64{} // by the signature of the surroundings, and the step
	cost := func(around *realize.Space, key string, steps ...directive.Step) float64 {
		if _, known := costs[key]; !known {
			s, err := p.store(around, steps)
			if err == nil {
				costs[key], err = p.formKernels(s, true)
			}
			if err != nil {
				costs[key] = math.NaN() // which is neither better nor worse
			}
		}
		return costs[key]
	}
	for _, r := range rewrites {
		stages, online := rivalsOf(r, rewrites, sharing)
		around := space.Around(stages, online)
		start := around.Start()
		key, step := p.graphSignature(start), stepSignature(start, r.Step, online)
		with, without := cost(around, key+step, r.Step), cost(around, key)
		if gain := without / with; gain > 0 && !math.IsInf(gain, 0) {
			p.gains[r.Step.String()] = gain
		}
		if with < without*(1-worthwhile) {
			candidates = append(candidates, candidate{r, without - with})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.saving, a.saving) })
	var steps []directive.Step
	trial := space.Start()
	for _, c := range candidates {
		if trial.Do(c.Step) == nil {
			steps = append(steps, c.Step)
		}
	}
	return steps
}

// mostSummaries is how many of the summaries that hold one fold are costed. At most one of them can be taken.
const mostSummaries = 16

// contest returns the rewrites that are to be costed, and for each stage the places of those that replace it.
// Where a fold is in too many summaries, the shortest of them are left out.
func contest(all []dataflow.Offer) (rewrites []dataflow.Offer, sharing map[*ir.Stage][]int) {
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(all[b].Stages) - len(all[a].Stages) })
	summaries, leftOut := map[*ir.Stage]int{}, make([]bool, len(all))
	for _, i := range order {
		if all[i].Step.Verb != "online" {
			continue
		}
		if leftOut[i] = slices.ContainsFunc(all[i].Stages, func(s *ir.Stage) bool { return summaries[s] == mostSummaries }); !leftOut[i] {
			for _, s := range all[i].Stages {
				summaries[s]++
			}
		}
	}
	sharing = map[*ir.Stage][]int{}
	for i, r := range all {
		if !leftOut[i] {
			for _, s := range r.Stages {
				sharing[s] = append(sharing[s], len(rewrites))
			}
			rewrites = append(rewrites, r)
		}
	}
	return rewrites, sharing
}

// rivalsOf returns the stages of the rewrites that share one with r, and whether
// any of those is a summary. Rivals are costed in the same surroundings, so that
// their savings compare.
func rivalsOf(r dataflow.Offer, all []dataflow.Offer, sharing map[*ir.Stage][]int) (stages []*ir.Stage, online bool) {
	for _, shared := range r.Stages {
		for _, i := range sharing[shared] {
			online = online || all[i].Step.Verb == "online"
			for _, s := range all[i].Stages {
				if !slices.Contains(stages, s) {
					stages = append(stages, s)
				}
			}
		}
	}
	return stages, online
}
