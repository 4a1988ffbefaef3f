package search

import (
	"math/rand/v2"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
)

// weights are how often each kind of move is drawn, among those that a nest offers.
var weights = [episode.Kinds]float64{
	episode.Parallelize: 4, episode.Tile: 1.5, episode.Vectorize: 1, episode.Unroll: 5, episode.Interchange: 1.5,
	episode.Pack: 1, episode.Reverse: 0.3, episode.Hint: 0.7,
}

// weighted returns a place in a list, in proportion to a weight, or -1 if all weigh nothing.
func weighted[T any](rng *rand.Rand, list []T, weight func(T) float64) int {
	chosen, total := -1, 0.0
	for i, item := range list {
		w := weight(item)
		if total += w; rng.Float64()*total < w {
			chosen = i
		}
	}
	return chosen
}

// randomMove draws a kind, and then one of its moves. It is Stop only if there is no other.
func randomMove(rng *rand.Rand, s *episode.State) episode.Move {
	moves := s.Moves()
	var counts [episode.Kinds]float64
	for _, m := range moves {
		counts[m.Kind]++
	}
	m := moves[max(weighted(rng, moves, func(m episode.Move) float64 { return weights[m.Kind] / counts[m.Kind] }), 0)]
	if m.Kind == episode.Interchange {
		groups := s.Groups()
		group := groups[rng.IntN(len(groups))]
		rng.Shuffle(len(group), func(i, j int) { group[i], group[j] = group[j], group[i] })
		return episode.Reorder(m.Order, groups)
	}
	return m
}

// mutate returns a kernel after a move of one of its nests, which is drawn by its share of the time, or nil if that was refused.
func mutate(rng *rand.Rand, s *episode.State, kernel int, draw func(*episode.State) episode.Move) *episode.State {
	var places []*episode.State
	for at := s.Revisit(kernel); !at.Done(); at = at.Step(episode.Move{}) {
		places = append(places, at)
	}
	i := weighted(rng, places, func(at *episode.State) float64 {
		v, nest := at.Place()
		return v.Nests[nest].Share
	})
	if i < 0 {
		return nil
	}
	return places[i].Step(draw(places[i]))
}
