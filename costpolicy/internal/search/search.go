// Package search looks for a faster plan by measuring.
//
// [Search.Next] gives a plan to measure, and [Search.Tell] takes the result.
// Kernels are timed apart, so one trial tries a variant of each. Without a model,
// the search is evolutionary: it mutates the fastest variants so far. With one,
// it breeds many variants for each trial and measures the most promising, by the
// cost model and what the trials have shown of that model's errors.
//
// Times are logarithms, as shares of a call of the start's plan.
package search

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/realize"
)

const (
	// flipRate is the share of the trials that answer a decision otherwise.
	flipRate = 0.12
	// attempts bounds the looking for something that has not been tried.
	attempts = 40
	// failed is the time that a failure counts as.
	failed = 5
)

// A Search is the trials of one program. It is not safe for concurrent use.
type Search struct {
	start    *episode.State
	rng      *rand.Rand
	guide    *guide         // or nil
	pending  *episode.State // what [Search.Suggest] was given, until it is tried
	branches []*branch
	asked    map[string]bool // the plans of all the trials
	told     []*Trial
}

// A branch is an outline, and the search in each of its kernels.
type branch struct {
	start *episode.State
	sites []*site
	rest  float64 // the share of the kernels that have no site
	tried int
}

// A site is the search in one kernel, or in one hull of a loop nest.
type site struct {
	name   string  // of the kernel
	timed  []timed // the fastest first
	asked  map[*episode.Variant]bool
	belief *belief // if there is a guide
}

type timed struct {
	variant *episode.Variant
	time    float64
	count   float64
}

// A Trial is a plan to measure.
type Trial struct {
	Plan    realize.Plan
	Speedup float64 // once it has been told; 0 if it failed

	branch *branch
	state  *episode.State
}

// New starts a search. With a model, it breeds about so many variants for each trial.
func New(start *episode.State, rng *rand.Rand, model *learned.Model, brood int) *Search {
	s := &Search{start: start, rng: rng, asked: map[string]bool{}}
	if model != nil && len(start.Kernels) > 0 && !start.HasHulls() { // no network has seen a hull
		s.guide = newGuide(model, start, rng, brood)
	}
	// One kernel's time is the call's. Several have to be timed first.
	if b := s.branch(start); len(b.sites) == 1 && start.IsWhollyArranged() {
		s.Tell(s.trial(b, start), 1, nil)
	}
	return s
}

// branch returns that of a state's outline.
func (s *Search) branch(state *episode.State) *branch {
	if i := slices.IndexFunc(s.branches, func(b *branch) bool { return b.start.Outline == state.Outline }); i >= 0 {
		return s.branches[i]
	}
	b := &branch{start: state.Reconsider(0)}
	for _, v := range state.Kernels {
		b.sites = append(b.sites, &site{name: v.TimedAs(), asked: map[*episode.Variant]bool{}})
	}
	s.branches = append(s.branches, b)
	return b
}

// trial returns one of a state, or nil if that plan has been asked for or is over the budget.
func (s *Search) trial(b *branch, state *episode.State) *Trial {
	t := &Trial{Plan: state.Plan(), branch: b, state: state}
	for i, site := range b.sites {
		site.asked[state.Kernels[i]] = true
	}
	text, budget := t.Plan.String(), state.Planner().Space.Budget.Memory
	if b.tried++; s.asked[text] || budget > 0 && state.Workspace() > budget {
		return nil
	}
	s.asked[text] = true
	return t
}

// Suggest makes a plan the next to be tried, once the start has been.
func (s *Search) Suggest(state *episode.State) { s.pending = state }

// Next returns a plan that has not been tried, or nil if it finds none.
func (s *Search) Next() *Trial {
	if len(s.asked) == 0 {
		return s.trial(s.branches[0], s.start)
	}
	if state := s.pending; state != nil {
		s.pending = nil
		if t := s.trial(s.branch(state), state); t != nil {
			return t
		}
	}
	const combineEvery = 6
	if len(s.asked)%combineEvery == 0 {
		if t := s.Combined(); t != nil {
			return t
		}
	}
	for range attempts {
		var b *branch
		var state *episode.State
		if s.guide != nil {
			b, state = s.propose()
		} else {
			b, state = s.evolve()
		}
		if t := s.trial(b, state); t != nil {
			return t
		}
	}
	return nil
}

// Tell takes a trial's speed-up over the start, and the shares of its kernels if it has several.
func (s *Search) Tell(t *Trial, speedup float64, shares map[string]float64) {
	t.Speedup, s.told = speedup, append(s.told, t)
	timeOf := func(name string) float64 {
		if speedup == 0 {
			return failed
		} else if shares == nil {
			return -math.Log(speedup)
		}
		return math.Log(max(shares[name], 1e-6) / speedup)
	}
	rest := 1 / speedup
	for name, sites := range t.branch.byKernel() {
		rest -= math.Exp(timeOf(name))
		for i, time := range t.apportion(sites, timeOf(name)) {
			t.branch.sites[sites[i]].tell(t.state.Kernels[sites[i]], time)
		}
	}
	if speedup > 0 && (t.branch.rest == 0 || rest < t.branch.rest) {
		t.branch.rest = max(rest, 0)
	}
}

// byKernel yields the places of the sites that are timed together.
func (b *branch) byKernel() iter.Seq2[string, []int] {
	return func(yield func(string, []int) bool) {
		var sites []int
		for i, site := range b.sites {
			if sites = append(sites, i); i+1 < len(b.sites) && b.sites[i+1].name == site.name {
				continue
			}
			if !yield(site.name, sites) {
				return
			}
			sites = nil
		}
	}
}

// apportion divides a kernel's time among its sites. A variant that has been timed keeps
// its time, and those that are new have the rest, each its share by the analytic model.
func (t *Trial) apportion(sites []int, time float64) []float64 {
	times, known, cycles := make([]float64, len(sites)), 0.0, 0.0
	for i, site := range sites {
		v, earlier := t.state.Kernels[site], t.branch.sites[site].timed
		if j := slices.IndexFunc(earlier, func(e timed) bool { return e.variant == v }); j >= 0 {
			times[i], known = earlier[j].time, known+math.Exp(earlier[j].time)
		} else {
			times[i], cycles = math.NaN(), cycles+v.Cycles*v.Runs
		}
	}
	for i, site := range sites {
		switch v := t.state.Kernels[site]; {
		case time == failed || len(sites) == 1:
			times[i] = time
		case cycles == 0:
			times[i] += time - math.Log(known)
		case math.IsNaN(times[i]):
			times[i] = math.Log(max(math.Exp(time)-known, 1e-6) * v.Cycles * v.Runs / cycles)
		}
	}
	return times
}

func (site *site) tell(v *episode.Variant, time float64) {
	if i := slices.IndexFunc(site.timed, func(t timed) bool { return t.variant == v }); i < 0 {
		site.timed = append(site.timed, timed{v, time, 1})
	} else if t := &site.timed[i]; time != failed { // a failure is then another kernel's
		t.count++
		t.time += (time - t.time) / t.count
	}
	slices.SortStableFunc(site.timed, func(a, b timed) int { return cmp.Compare(a.time, b.time) })
	if site.belief != nil {
		site.belief.stale = true
	}
}

// time returns the sum of the fastest variants, which is infinite until they have been measured.
func (b *branch) time() float64 {
	total := b.rest
	if total == 0 && len(b.sites) == 0 {
		return math.Inf(1)
	}
	for _, site := range b.sites {
		if len(site.timed) == 0 {
			return math.Inf(1)
		}
		total += math.Exp(site.timed[0].time)
	}
	return total
}

// ranked returns the branches that have been measured, the fastest first.
func (s *Search) ranked() []*branch {
	measured := slices.DeleteFunc(slices.Clone(s.branches), func(b *branch) bool { return math.IsInf(b.time(), 1) })
	slices.SortStableFunc(measured, func(a, b *branch) int { return cmp.Compare(a.time(), b.time()) })
	return measured
}

// Combined returns a trial of the fastest variant of each kernel, or nil if there has been one.
func (s *Search) Combined() *Trial {
	ranked := s.ranked()
	if len(ranked) == 0 {
		return nil
	}
	b, state := ranked[0], ranked[0].start
	for i, site := range b.sites {
		state = state.With(i, site.timed[0].variant)
	}
	return s.trial(b, state)
}

// Best returns at most so many of the trials that did not fail, the fastest first.
func (s *Search) Best(count int) []*Trial {
	best := slices.DeleteFunc(slices.Clone(s.told), func(t *Trial) bool { return t.Speedup == 0 })
	slices.SortStableFunc(best, func(a, b *Trial) int { return cmp.Compare(b.Speedup, a.Speedup) })
	return best[:min(count, len(best))]
}

// Batch returns at most so many trials, to be measured together.
func (s *Search) Batch(size int) (trials []*Trial) {
	for range size {
		if t := s.Next(); t != nil {
			trials = append(trials, t)
		}
	}
	return trials
}

// Plans returns those of some trials.
func Plans(trials []*Trial) (plans []realize.Plan) {
	for _, t := range trials {
		plans = append(plans, t.Plan)
	}
	return plans
}
