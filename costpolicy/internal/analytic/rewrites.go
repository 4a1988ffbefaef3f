package analytic

import (
	"cmp"
	"math"
	"slices"
	"strings"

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
	rewrites, sharing := contest(latest(slices.DeleteFunc(space.Program.Offers(), func(r dataflow.Offer) bool {
		return r.Faster != "" || (p.cannotPay(r) || space.Hinders(r)) && !space.Requires(r)
	})))
	var own, advised []candidate
	costs := map[string]costing{} // by the signature of the surroundings, and the step
	futile, q := map[string]bool{}, *p
	q.onlyTime, q.inquiry = true, inquiry{advice: p.advice}
	cost := func(around *realize.Space, key string, steps ...directive.Step) costing {
		if _, known := costs[key]; !known {
			costs[key] = q.cost(around, steps)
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
		after, before := cost(around, key+step, steps...), cost(around, key)
		with, without := after.cycles, before.cycles
		gain, seconds := p.advised(without/with, after.kernels, before.kernels)
		weigh := func(list []candidate, with float64) []candidate {
			with, without := charged(r, with, without)
			if required || with < without*(1-worthwhile) && !p.inflates(before.weights, after.weights) {
				return append(list, candidate{r.Step.String(), steps, without - with, seconds, required})
			}
			return list
		}
		if with, without := charged(r, with, without); without/with > 0 && !math.IsInf(without/with, 0) {
			p.gains[r.Step.String()] = without / with
		}
		if own = weigh(own, with); gain != without/with {
			with = without / gain
		}
		advised = weigh(advised, with)
	}
	steps, seconds := takeBest(space, advised)
	if p.advice != nil && !slices.EqualFunc(own, advised, func(a, b candidate) bool { return a.name == b.name && a.saving == b.saving }) {
		sorted := func(steps realize.Plan) []string { return slices.Sorted(strings.Lines(steps.String())) }
		if ownSteps, ownSeconds := takeBest(space, own); !slices.Equal(sorted(steps), sorted(ownSteps)) {
			p.credit(math.Abs(seconds - ownSeconds))
		}
	}
	return steps
}

// charged returns the cycles with a rewrite and without, after the charges for what other data or sizes would take.
func charged(r dataflow.Offer, with, without float64) (_, _ float64) {
	if r.Fragile {
		with += fallingBack * without
	}
	if r.Class == properties.Scannable && isQuadratic(r.Stages[0]) {
		without *= outgrown
	}
	return with, without
}

// A costing is the kernels of some stages after some steps.
type costing struct {
	kernels []choice
	cycles  float64 // NaN if a step is refused, which is neither better nor worse
	weights
}

func (p *planner) cost(around *realize.Space, steps []directive.Step) (c costing) {
	s, err := p.store(around, steps)
	if err == nil {
		c.weights = weightsOf(s)
		c.kernels, err = p.formKernels(s)
	}
	if c.cycles = costOf(c.kernels); err != nil {
		c.cycles = math.NaN()
	}
	return c
}

// A candidate is a rewrite that is worth taking, with the others that it needs.
type candidate struct {
	name     string
	steps    []directive.Step
	saving   float64 // in cycles
	seconds  float64 // the same by the advisers, if they were asked
	required bool
}

// takeBest returns the steps of the candidates that the better ones leave legal, and the sum of their seconds.
func takeBest(space *realize.Space, candidates []candidate) (steps []directive.Step, seconds float64) {
	trial := space.Start()
	for _, c := range slices.SortedStableFunc(slices.Values(candidates), func(a, b candidate) int {
		return cmp.Or(bit(b.required)-bit(a.required), cmp.Compare(b.saving, a.saving))
	}) {
		for i, step := range c.steps {
			if trial.Do(step) != nil {
				break
			} else if steps = append(steps, step); i == 0 {
				seconds += c.seconds
			}
		}
	}
	return steps, seconds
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
