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

// evolve returns a new outline, or one of the fastest.
func (s *Search) evolve() *Branch {
	ranked := s.ranked()
	if len(ranked) == 0 {
		return s.branches[0]
	}
	if s.mayFlip() {
		if b := s.flipped(ranked[rank(s.rng, len(ranked), 0.3)]); b != nil {
			return b
		}
	}
	// An outline that is behind may only have had fewer trials.
	return ranked[max(weighted(s.rng, ranked, func(b *Branch) float64 {
		return math.Exp(-math.Log(b.time()/ranked[0].time())/(0.02+0.1/math.Sqrt(float64(b.tried)))) / math.Sqrt(1+float64(b.tried)/100)
	}), 0)]
}

// child returns an untried variant a few moves from a fast one, or else the fastest. It
// mostly passes over those that the analytic model thinks much slower.
func (s *Search) child(b *Branch, kernel int) *episode.Variant {
	site := b.Sites[kernel]
	for range attempts {
		parent := b.Start.Kernels[kernel]
		if len(site.Timed) > 0 {
			parent = site.Timed[rank(s.rng, len(site.Timed), 0.6)].Variant
		}
		at := b.Start.With(kernel, parent)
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
	return b.fastest(kernel)
}

func (s *Search) randomMove(at *episode.State) episode.Move { return randomMove(s.rng, at) }
