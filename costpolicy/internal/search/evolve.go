package search

import (
	"math"
	"math/rand/v2"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
)

// rank draws a place in a list that has the best first. Each is so many times as likely as the one before.
func rank(rng *rand.Rand, length int, falloff float64) int {
	i := 0
	for i < length-1 && rng.Float64() < falloff {
		i++
	}
	return i
}

// evolve returns a new outline, or in one of the fastest a mutation of one of the fastest variants of each kernel.
func (s *Search) evolve() (*branch, *episode.State) {
	ranked := s.ranked()
	if len(ranked) == 0 {
		state := Random(s.rng, s.start)
		return s.branch(state), state
	}
	if s.rng.Float64() < flipRate {
		if other := flip(s.rng, ranked[rank(s.rng, len(ranked), 0.3)].start); other != nil {
			return s.branch(other), other
		}
	}
	// An outline that is behind may only have had fewer trials.
	b := ranked[weighted(s.rng, ranked, func(b *branch) float64 {
		return math.Exp(-math.Log(b.time()/ranked[0].time())/(0.02+0.1/math.Sqrt(float64(b.tried)))) / math.Sqrt(1+float64(b.tried)/100)
	})]
	state := b.start
	for _, sites := range b.byKernel() { // of those that are timed together, one changes
		changed := 0
		if len(sites) > 1 {
			changed = weighted(s.rng, sites, func(i int) float64 { return math.Exp(b.sites[i].timed[0].time) })
		}
		for j, i := range sites {
			if state = state.With(i, b.sites[i].timed[0].variant); j == changed {
				state = state.With(i, s.child(state, i, b.sites[i]))
			}
		}
	}
	return b, state
}

// child returns an untried variant a few moves from a fast one, or else the fastest. It
// mostly passes over those that the analytic model thinks much slower.
func (s *Search) child(state *episode.State, kernel int, site *site) *episode.Variant {
	for range attempts {
		parent := site.timed[rank(s.rng, len(site.timed), 0.6)].variant
		at := state.With(kernel, parent)
		for range 1 + rank(s.rng, 4, 0.45) {
			if next := mutate(s.rng, at, kernel, s.randomMove); next != nil {
				at = next
			}
		}
		v := at.Kernels[kernel]
		if slower := v.Cycles / parent.Cycles; !site.asked[v] && s.rng.Float64() < math.Pow(1.15/slower, 4) {
			return v
		}
	}
	return site.timed[0].variant
}

func (s *Search) randomMove(at *episode.State) episode.Move { return randomMove(s.rng, at) }
