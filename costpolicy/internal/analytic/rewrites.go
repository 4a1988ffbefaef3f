package analytic

import (
	"cmp"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
)

// worthwhile is the share of the time that a rewrite has to save. Below it the
// model cannot tell, and the program stays as written.
const worthwhile = 0.02

// fallingBack is the share of the source's time that a fragile rewrite is charged for the tiles that
// fail its guard. Such a tile takes about twice the source's, and one in four is taken to fail.
const fallingBack = 0.5

// chooseRewrites costs each rewrite in its own surroundings, and takes those that are required and then those that save the most.
func (p *planner) chooseRewrites(space *realize.Space) []directive.Step {
	type candidate struct {
		steps    []directive.Step
		saving   float64
		required bool
	}
	rewrites, sharing := contest(latest(slices.DeleteFunc(space.Program.Offers(), func(r dataflow.Offer) bool {
		return r.Faster != "" || (p.cannotPay(r) || space.Hinders(r)) && !space.Requires(r)
	})))
	var candidates []candidate
	costs := map[string]float64{} // by the signature of the surroundings, and the step
	futile, kept := map[string]bool{}, map[string]weights{}
	cost := func(around *realize.Space, key string, steps ...directive.Step) float64 {
		if _, known := costs[key]; !known {
			s, err := p.store(around, steps)
			if err == nil {
				kept[key] = weightsOf(s)
				costs[key], err = p.formKernels(s, true)
			}
			if err != nil {
				costs[key] = math.NaN() // which is neither better nor worse
			}
		}
		return costs[key]
	}
	var last surroundings
	for _, r := range rewrites {
		stages, online := rivalsOf(r, rewrites, sharing)
		if !slices.Equal(stages, last.stages) || online != last.online {
			around := space.Around(stages, online)
			start := around.Start()
			last = surroundings{stages, online, around, start, p.graphSignature(start)}
		}
		around, key, step := last.space, last.key, stepSignature(last.start, r.Step, online || len(stages) > 1)
		if _, known := futile[key+step]; !known {
			futile[key+step] = p.addsTooMuch(last, r)
		}
		required := space.Requires(r)
		if futile[key+step] && !required {
			continue
		}
		steps := together(around, r, rewrites, sharing)
		with, without := cost(around, key+step, steps...), cost(around, key)
		if r.Fragile {
			with += fallingBack * without
		}
		if r.Class == properties.Scannable && isQuadratic(r.Stages[0]) {
			without *= outgrown
		}
		if gain := without / with; gain > 0 && !math.IsInf(gain, 0) {
			p.gains[r.Step.String()] = gain
		}
		if required || with < without*(1-worthwhile) && !p.inflates(kept[key], kept[key+step]) {
			candidates = append(candidates, candidate{steps, without - with, required})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(bit(b.required)-bit(a.required), cmp.Compare(b.saving, a.saving))
	})
	var steps []directive.Step
	trial := space.Start()
	for _, c := range candidates {
		for _, step := range c.steps {
			if trial.Do(step) != nil {
				break
			}
			steps = append(steps, step)
		}
	}
	return steps
}

// The surroundings of some stages, which rivals share.
type surroundings struct {
	stages []*ir.Stage
	online bool
	space  *realize.Space
	start  *realize.Schedule
	key    string
}

// addsTooMuch reports whether a summary computes a product over again, and that takes longer
// at the peak rate than the launches and the traffic that it could save. It is not worth costing.
func (p *planner) addsTooMuch(in surroundings, r dataflow.Offer) bool {
	if r.Step.Verb != "online" || p.price != 0 || p.largest > 0 {
		return false
	}
	after := in.space.Start()
	if after.Do(r.Step) != nil {
		return false
	}
	shortest := points(slices.MinFunc(r.Stages, func(a, b *ir.Stage) int { return cmp.Compare(points(a), points(b)) }))
	products := func(s *realize.Schedule) (terms float64) {
		for _, n := range s.Graph.Nodes() {
			if !n.IsFallback() && !n.IsConstant() && points(n.Stage) > shortest && !n.Stage.IsMap() {
				terms += points(n.Stage) * float64(len(n.Stage.Outputs))
			}
		}
		return terms
	}
	saving := 0.0
	for _, s := range r.Stages {
		saving += parallelLaunch + 3*shortest*float64(s.Outputs[0].Tensor.Type.Size())*mainMemory/float64(p.Threads)
	}
	return (products(after)-products(in.start))/float64(vectorUnits*p.Threads*p.ISA.VectorBytes()/4) > saving
}

// cannotPay reports whether a rewrite is fragile and ends in a product, which its tallies would
// compute twice more. Unless memory has a price, that is not worth costing.
func (p *planner) cannotPay(r dataflow.Offer) bool {
	return r.Fragile && p.price == 0 && points(r.Stages[len(r.Stages)-1]) > points(r.Stages[0])
}

// bypassed returns the folds that a form sees through.
func bypassed(r dataflow.Offer) []*ir.Stage {
	if r.Step.Verb != "replace" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Stages[1:]), (*ir.Stage).IsMap)
}

// together returns a rewrite's step, and those of the like forms that see through one
// of the same folds and can be taken with it. That fold is saved only if they all are.
func together(around *realize.Space, r dataflow.Offer, all []dataflow.Offer, sharing map[*ir.Stage][]int) []directive.Step {
	steps := []directive.Step{r.Step}
	var trial *realize.Schedule
	for _, fold := range bypassed(r) {
		for _, i := range sharing[fold] {
			other := all[i]
			if !slices.Contains(bypassed(other), fold) || other.Step.Names[1] != r.Step.Names[1] || slices.Contains(r.Stages, other.Stages[0]) {
				continue
			}
			if trial == nil {
				trial = around.Start()
				_ = trial.Do(r.Step) // if it is refused, so is its costing
			}
			if trial.Do(other.Step) == nil {
				steps = append(steps, other.Step)
			}
		}
	}
	return steps
}

// mostBypasses is how many of the forms that see through one fold are costed.
const mostBypasses = 4

// latest leaves out the earliest forms where too many see through one fold, as along a chain of products.
func latest(all []dataflow.Offer) (kept []dataflow.Offer) {
	forms := map[*ir.Stage]int{}
	for _, r := range slices.Backward(all) {
		if folds := bypassed(r); !slices.ContainsFunc(folds, func(s *ir.Stage) bool { return forms[s] == mostBypasses }) {
			for _, s := range folds {
				forms[s]++
			}
			kept = append(kept, r)
		}
	}
	slices.Reverse(kept)
	return kept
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
