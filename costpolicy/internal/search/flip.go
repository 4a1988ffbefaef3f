package search

import (
	"math"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
)

// A flip is another answer to a decision, and how much it is worth trying.
type flip struct {
	at     *episode.State
	move   episode.Move
	weight float64
}

// closeCall is the logarithm of the gain at which the analytic model is thought to be wrong half as often as at none.
const closeCall = 0.2

// flipsOf returns those of a branch. Each weighs more for the time of its kernel, and if the analytic model found it close.
func flipsOf(b *Branch) (flips []flip) {
	for _, place := range b.Start.Outline.Places() {
		at := b.Start.Reconsider(place)
		d, weight, moves := at.Decision(), 0.1, at.Moves()[1:]
		if d.Gain > 0 {
			weight = 1 / (1 + math.Pow(math.Log(d.Gain)/closeCall, 2))
		}
		share := 0.0
		if class := b.Start.Outline.ClassOf(d.Name); class >= 0 {
			share = b.Share(class)
		}
		for _, m := range moves {
			flips = append(flips, flip{at, m, weight * (share + 1/float64(1+len(b.Sites))) / float64(len(moves))})
		}
	}
	return flips
}

// flipped returns the branch after a flip that is drawn from those left to another, or nil.
func (s *Search) flipped(b *Branch) *Branch {
	if b.flips == nil {
		b.flips = flipsOf(b)
		for i := 0; s.guide != nil && i < len(b.flips); i++ {
			b.flips[i].weight *= 0.1 + s.guide.Chance(b.flips[i].at, b.flips[i].move)
		}
	}
	if i := weighted(s.rng, b.flips, func(f flip) float64 { return f.weight }); i >= 0 {
		b.flips[i].weight = 0
		if other := b.flips[i].at.Step(b.flips[i].move); other != nil {
			return s.branch(other)
		}
	}
	return nil
}

// mayFlip draws whether a trial is to be of a new outline.
func (s *Search) mayFlip() bool {
	return s.rng.Float64() < flipRate*float64(min(len(s.start.Outline.Decisions), mostFlips))
}
