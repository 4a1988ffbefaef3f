// Package search looks for a faster plan by measuring.
//
// [Search.Next] gives a plan to measure, and [Search.Tell] takes the result. Kernels are
// timed apart, so one trial tries a variant of each. Equal kernels are searched as one: what
// is measured of any holds for all, and in one trial each of them tries another variant.
// Without a model, the search is evolutionary: it mutates the fastest variants so far. With
// one, it breeds many variants for each trial and measures the most promising, by the
// cost model and what the trials have shown of that model's errors.
//
// Times are logarithms, as shares of a call of the start's plan.
package search

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/realize"
)

const (
	// flipRate is the share of the trials that answer a decision otherwise, for each decision up to mostFlips.
	flipRate, mostFlips = 0.04, 8
	// attempts bounds the looking for something that has not been tried.
	attempts = 40
	// failed is the time that a failure counts as.
	failed = 5
	// mostAtOnce is how many variants the equal kernels of one trial try.
	mostAtOnce = 6
	// slight is the share of a call below which kernels are not searched.
	slight = 0.002
)

// A Search is the trials of one program. It is not safe for concurrent use.
type Search struct {
	start    *episode.State
	rng      *rand.Rand
	guide    *guide         // or nil
	pending  *episode.State // what was suggested, until it is tried
	branches []*Branch
	sites    map[*episode.Family]*Site
	asked    map[string]bool // the plans of all the trials
	told     []*Trial
}

// A Trial is a plan to measure.
type Trial struct {
	Plan    realize.Plan
	Speedup float64 // once it has been told; 0 if it failed

	branch   *Branch
	variants [][]*episode.Variant // of each class, whose kernels take them in turn
}

// New starts a search. With a model, it breeds about so many variants for each trial.
func New(start *episode.State, rng *rand.Rand, model *learned.Model, brood int) *Search {
	s := &Search{start: start, rng: rng, sites: map[*episode.Family]*Site{}, asked: map[string]bool{}}
	if model != nil && len(start.Kernels) > 0 {
		s.guide = newGuide(model, start, brood)
	}
	// One kernel's time is the call's. Several have to be timed first.
	if s.branch(start); len(start.Outline.Kernels) == 1 && start.IsWhollyArranged() {
		s.Tell(s.Uniform(start), 1, nil)
	}
	return s
}

// Mixed returns a trial in which the kernels of each class take some variants in turn, or nil if it is over the budget.
func (s *Search) Mixed(outline *episode.State, variants [][]*episode.Variant) *Trial {
	b := s.branch(outline)
	t := &Trial{branch: b, variants: variants}
	schedule := b.Start.Schedule(t.variant)
	for class, site := range b.Sites {
		for _, v := range variants[class] {
			site.asked[v] = true
		}
	}
	b.tried++
	if budget := outline.Planner().Space.Budget.Memory; budget > 0 && schedule.Workspace() > budget {
		return nil
	}
	t.Plan = schedule.Plan()
	return t
}

// Uniform returns a trial of a state's plan, or nil if that has been asked for or is over the budget.
func (s *Search) Uniform(state *episode.State) *Trial {
	return s.ifNew(s.Mixed(state, slices.Collect(slices.Chunk(state.Kernels, 1))))
}

func (s *Search) ifNew(t *Trial) *Trial {
	if t == nil {
		return nil
	}
	text := t.Plan.String()
	if s.asked[text] {
		return nil
	}
	s.asked[text] = true
	return t
}

// SuggestChoice makes the plan that the model would choose the next to be tried, once the start has been.
func (s *Search) SuggestChoice() {
	if s.guide != nil {
		if advised, err := s.start.Advised(s.guide.Advice(s.start.Planner())); err == nil {
			s.pending = s.guide.Refine(advised)
		}
	}
}

// Next returns a plan that has not been tried, or nil if it finds none.
func (s *Search) Next() *Trial {
	if len(s.asked) == 0 {
		return s.Uniform(s.start)
	}
	if state := s.pending; state != nil {
		s.pending = nil
		if t := s.Uniform(state); t != nil {
			return t
		}
	}
	const combineEvery = 5
	if len(s.asked)%combineEvery == 0 {
		if t := s.Combined(); t != nil {
			return t
		}
	}
	for range attempts {
		choose, vary := s.evolve, s.child
		if s.guide != nil {
			choose, vary = s.propose, s.mostHopeful
		}
		if t := s.ifNew(s.explore(choose(), vary)); t != nil {
			return t
		}
	}
	return nil
}

// explore returns a trial of new variants for the kernels that count. Of those that are timed together, one changes.
// Where there are enough, some are controls and stay as they start, and some try their fastest variant again.
func (s *Search) explore(b *Branch, vary func(b *Branch, class int) *episode.Variant) *Trial {
	variants, controlled := make([][]*episode.Variant, len(b.Sites)), b.hasControls()
	for classes := range b.timedTogether {
		changed := classes[max(weighted(s.rng, classes, b.Share), 0)]
		for _, class := range classes {
			site, first, phase := b.Sites[class], b.Start.Kernels[class], s.rng.IntN(mostAtOnce)
			for slot := range min(len(b.Start.Outline.Classes[class]), mostAtOnce) {
				v := first
				switch role := (slot + phase) % mostAtOnce; {
				case !site.asked[first] || controlled && role%3 == 0:
				case class != changed || b.Share(class) < slight || controlled && role == 1:
					v = b.fastest(class)
				default:
					v = vary(b, class)
				}
				site.asked[v], variants[class] = true, append(variants[class], v)
			}
		}
	}
	return s.Mixed(b.Start, variants)
}

// Combined returns a trial of the fastest variant of each kernel, or nil if there has been one.
func (s *Search) Combined() *Trial {
	ranked := s.ranked()
	if len(ranked) == 0 {
		return nil
	}
	state := ranked[0].Start
	for class := range state.Kernels {
		state = state.With(class, ranked[0].fastest(class))
	}
	return s.Uniform(state)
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
