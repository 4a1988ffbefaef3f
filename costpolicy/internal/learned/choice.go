package learned

// A move is chosen in parts: its kind, then its loop or access, then its option;
// or for an interchange, the loop of each level in turn. Each part is a softmax
// over those of the network's outputs that the state leaves open.

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
)

// Scores are the outputs of the network for one view: those of the first head, and then those of each loop.
type Scores struct {
	head, loops       *nn.Matrix
	headAt, loopsFrom int
}

func (s Scores) place(output int) (*nn.Matrix, int) {
	if output < headWidth {
		return s.head, s.headAt + output
	}
	return s.loops, s.loopsFrom + output - headWidth
}

func (s Scores) at(output int) float64 {
	m, i := s.place(output)
	return float64(m.Data[i])
}

func (s Scores) push(output int, gradient float64) {
	m, i := s.place(output)
	m.Grad[i] += float32(gradient)
}

// Value returns the reward that the network expects from here on.
func (s Scores) Value() float64 { return s.at(valueOutput) }

// PushValue adds to the gradient of the value.
func (s Scores) PushValue(gradient float64) { s.push(valueOutput, gradient) }

func (s Scores) softmax(outputs []int) []float64 {
	p, largest, sum := make([]float64, len(outputs)), math.Inf(-1), 0.0
	for _, output := range outputs {
		largest = max(largest, s.at(output))
	}
	for i, output := range outputs {
		p[i] = math.Exp(max(s.at(output)-largest, -40))
		sum += p[i]
	}
	for i := range p {
		p[i] /= sum
	}
	return p
}

// A Choice is the parts of one move.
type Choice []Part

// A Part is some outputs, and the place of the one that was taken.
type Part struct {
	Outputs []int
	Taken   int
}

// LogChance returns the logarithm of the probability of a choice.
func (s Scores) LogChance(c Choice) (sum float64) {
	for _, part := range c {
		sum += math.Log(s.softmax(part.Outputs)[part.Taken])
	}
	return sum
}

// Entropy returns the sum of the entropies of a choice's parts.
func (s Scores) Entropy(c Choice) (sum float64) {
	for _, part := range c {
		sum += stat.Entropy(s.softmax(part.Outputs))
	}
	return sum
}

// Push adds the gradient of a loss that is some times a choice's LogChance, and some times its Entropy.
func (s Scores) Push(c Choice, perLogChance, perEntropy float64) {
	for _, part := range c {
		p := s.softmax(part.Outputs)
		entropy := stat.Entropy(p)
		for i, output := range part.Outputs {
			s.push(output, -p[i]*(perLogChance+perEntropy*(math.Log(p[i])+entropy)))
		}
		s.push(part.Outputs[part.Taken], perLogChance)
	}
}

func loopOutput(loop, output int) int { return headWidth + loop*loopHeadWidth + output }

func partOf(m episode.Move, part int) int { return [...]int{int(m.Kind), m.Target, m.Option}[part] }

// outputOf returns the output that scores one part of a listed move: 0 its kind, 1 its target and 2 its option.
func outputOf(m episode.Move, part int) int {
	switch onLoop := m.Kind >= episode.Parallelize && m.Kind <= episode.Interchange; {
	case part > 0 && onLoop:
		return loopOutput(m.Target, int(m.Kind-episode.Parallelize)*(1+episode.Options)+(part-1)*(1+m.Option))
	case part == 1 && m.Kind == episode.Pack:
		return accessScores + min(m.Target, feature.Accesses-1)
	case part == 2 && m.Kind == episode.Split:
		return splitScores + m.Option
	}
	return kindScores + int(m.Kind)
}

// choose makes a move part by part. Pick returns the place of one of the outputs. It is also given,
// for each, a test of whether a move agrees with it.
func (a *Actor) choose(s *episode.State, moves []episode.Move, pick func(outputs []int, agrees func(int, episode.Move) bool) int) (episode.Move, Choice) {
	var choice Choice
	ask := func(outputs []int, agrees func(int, episode.Move) bool) int {
		if len(outputs) == 1 {
			return 0
		}
		choice = append(choice, Part{outputs, pick(outputs, agrees)})
		return choice[len(choice)-1].Taken
	}
	for part := range 3 {
		field := func(m episode.Move) int { return partOf(m, part) }
		var values, outputs []int
		for _, m := range moves {
			if !slices.Contains(values, field(m)) {
				values, outputs = append(values, field(m)), append(outputs, outputOf(m, part))
			}
		}
		taken := values[ask(outputs, func(i int, m episode.Move) bool { return field(m) == values[i] })]
		if moves = slices.DeleteFunc(slices.Clone(moves), func(m episode.Move) bool { return field(m) != taken }); moves[0].Kind == episode.Interchange && !a.Enumerates {
			return episode.Reorder(moves[0].Order, point(s.Groups(), ask)), choice
		}
	}
	return moves[0], choice
}

// point orders each group of loops from the outside in: each level points at one of the loops that are left.
func point(groups [][]int, ask func([]int, func(int, episode.Move) bool) int) [][]int {
	for _, group := range groups {
		for level := range group {
			left, outputs := group[level:], []int{}
			for _, l := range left {
				outputs = append(outputs, loopOutput(l, levelScores+min(level, levels-1)))
			}
			taken := ask(outputs, func(i int, m episode.Move) bool {
				return m.Order[slices.IndexFunc(m.Order, func(l int) bool { return slices.Contains(left, l) })] == left[i]
			})
			left[0], left[taken] = left[taken], left[0]
		}
	}
	return groups
}

// Sample draws a move of a state.
func (a *Actor) Sample(s *episode.State, moves []episode.Move, scores Scores, rng *rand.Rand) (episode.Move, Choice) {
	return a.choose(s, moves, func(outputs []int, _ func(int, episode.Move) bool) int {
		left := rng.Float64()
		for i, chance := range scores.softmax(outputs) {
			if left -= chance; left < 0 {
				return i
			}
		}
		return len(outputs) - 1
	})
}

// Chances yields the moves of a nest but Stop, each with its chance among those. With level
// pointers there is one interchange, to the likeliest order that is not the present one.
func (a *Actor) Chances(s *episode.State, menu *Menu) iter.Seq2[episode.Move, float64] {
	moves := menu.Moves[1:]
	// The moves are sorted by the parts of a choice, so that those which agree so far are a range.
	moves = slices.SortedStableFunc(slices.Values(moves), func(a, b episode.Move) int { return cmp.Or(int(a.Kind-b.Kind), a.Target-b.Target) })
	var divide func(moves []episode.Move, part int, chance float64, yield func(episode.Move, float64) bool) bool
	divide = func(moves []episode.Move, part int, chance float64, yield func(episode.Move, float64) bool) bool {
		if part == 1 && moves[0].Kind == episode.Interchange && !a.Enumerates {
			return yield(likeliestOrder(s, moves[0], menu.Scores), chance)
		} else if part == 3 {
			return yield(moves[0], chance)
		}
		var firsts, outputs []int
		for i, m := range moves {
			if i == 0 || partOf(m, part) != partOf(moves[i-1], part) {
				firsts, outputs = append(firsts, i), append(outputs, outputOf(m, part))
			}
		}
		firsts = append(firsts, len(moves))
		for i, own := range menu.softmax(outputs) {
			if chance*own > unlikely && !divide(moves[firsts[i]:firsts[i+1]], part+1, chance*own, yield) {
				return false
			}
		}
		return true
	}
	return func(yield func(episode.Move, float64) bool) { divide(moves, 0, 1, yield) }
}

// unlikely is the chance below which a move is not proposed.
const unlikely = 1e-3

func likeliestOrder(s *episode.State, swap episode.Move, scores Scores) episode.Move {
	m := episode.Reorder(swap.Order, point(s.Groups(), func(outputs []int, _ func(int, episode.Move) bool) int {
		return floats.MaxIdx(scores.softmax(outputs))
	}))
	if v, nest := s.Place(); slices.Equal(m.Order, v.Nests[nest].Order) {
		return swap
	}
	return m
}

// Explain returns the choice that leads to one of a state's moves, or with level pointers to any of its interchanges.
func (a *Actor) Explain(s *episode.State, moves []episode.Move, m episode.Move) Choice {
	_, choice := a.choose(s, moves, func(outputs []int, agrees func(int, episode.Move) bool) int {
		i := 0
		for i < len(outputs)-1 && !agrees(i, m) {
			i++
		}
		return i
	})
	return choice
}
