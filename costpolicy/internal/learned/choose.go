package learned

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
)

// Caution is how many standard deviations among the networks are taken off a gain.
const Caution = 1.0

const (
	proposals  = 48  // kernels scored
	mostFlips  = 2   // other outlines scored
	likelyFlip = 0.1 // the least chance at which the policy's other answer to a decision is tried
	// The least gain for which a proposal replaces the analytic plan, on a CPU that was trained on and on any other.
	knownMargin, foreignMargin = 0.02, 0.2
	// The least for another outline. The model's errors cancel between variants of one kernel, but not between other kernels.
	flipMargin = 0.2
)

// Suits reports whether a program is like those of the training data: no larger,
// with fixed sizes, no loop nest and no other types, and planned for time alone.
func (m *Model) Suits(space *realize.Space) bool {
	s := space.Start()
	operations, bytes := s.Work()
	return operations <= m.MostOperations && bytes <= m.MostBytes && len(s.Graph.Nodes()) <= m.MostStages &&
		!slices.ContainsFunc(Types(s), func(name string) bool { return !slices.Contains(m.Types, name) }) &&
		!slices.ContainsFunc(space.Budget.Prefer, func(p properties.Preference) bool { return p != properties.PreferLatency }) &&
		!slices.ContainsFunc(s.Graph.Nodes(), func(n *dataflow.Node) bool {
			return n.Stage.IsNest() || slices.ContainsFunc(n.Stage.Loops, func(l ir.Loop) bool { return !l.Hi.IsFixed() })
		})
}

// Types returns the type of each tensor that a program reads.
func Types(s *realize.Schedule) (names []string) {
	for _, n := range s.Graph.Nodes() {
		for _, t := range n.Stage.Inputs() {
			names = append(names, t.Type.String())
		}
	}
	return names
}

// An Agent is a model at work on one program. It remembers what it has seen.
type Agent struct {
	*Scorer
	rng    *rand.Rand
	scores map[place]menu
}

// A place is what the policy's view depends on.
type place struct {
	variant *episode.Variant
	nest    int
	history [episode.Kinds]uint8
}

type menu struct {
	moves []episode.Move
	Scores
}

// Agent returns one that draws its moves from a source of random numbers.
func (m *Model) Agent(rng *rand.Rand) *Agent { return &Agent{m.Scorer(), rng, map[place]menu{}} }

// Draw returns a move that the policy proposes for a nest.
func (a *Agent) Draw(s *episode.State) episode.Move {
	var at place
	at.variant, at.nest = s.Place()
	for _, m := range s.History {
		at.history[m.Kind]++
	}
	known, ok := a.scores[at]
	if !ok {
		known = menu{s.Moves(), a.model.Actor.Apply(nil, Observe(s))[0]}
		a.scores[at] = known
	}
	m, _ := a.model.Actor.Sample(s, known.moves, known.Scores, a.rng)
	return m
}

// A Flip is another answer to a decision, and the policy's chance of giving it.
type Flip struct {
	At     *episode.State
	Move   episode.Move
	Chance float64
}

// Flips returns the other answers to each decision of a state's outline, the likeliest first.
func (a *Agent) Flips(s *episode.State) (flips []Flip) {
	var states []*episode.State
	var views []*View
	for i := range s.Outline.Decisions {
		states = append(states, s.Reconsider(i))
		views = append(views, Observe(states[i]))
	}
	for i, scores := range a.model.Actor.Apply(nil, views...) {
		moves := states[i].Moves()
		for _, m := range moves[1:] {
			flips = append(flips, Flip{states[i], m, math.Exp(scores.LogChance(a.model.Actor.Explain(states[i], moves, m)))})
		}
	}
	slices.SortStableFunc(flips, func(a, b Flip) int { return cmp.Compare(b.Chance, a.Chance) })
	return flips
}

// Choose returns the best of the policy's proposals by the cost model, if that is
// clearly better than the start, and otherwise the start. It also returns the
// predicted seconds of both, which are 0 if the start is far from the training data.
func (m *Model) Choose(start *episode.State) (best *episode.State, seconds, startSeconds float64) {
	a := m.Agent(rand.New(rand.NewPCG(0, 0)))
	baseline := a.Plan(start)
	if baseline.Far || len(start.Kernels) == 0 || !start.IsWhollyArranged() {
		return start, 0, 0
	}
	best = start
	consider := func(s *episode.State, least float64) {
		if p := a.Plan(s); !p.Far && p.Gain(baseline, Caution) > max(a.Plan(best).Gain(baseline, Caution), least) {
			best = s
		}
	}
	tried := 0
	for _, flip := range a.Flips(start) {
		if tried++; tried > mostFlips || flip.Chance < likelyFlip {
			break
		}
		if s := flip.At.Step(flip.Move); s != nil && s.IsWhollyArranged() {
			consider(s, flipMargin)
		}
	}
	consider(a.refine(best), 0)
	margin := foreignMargin
	if slices.Contains(m.CPUs, start.Planner().Model) {
		margin = knownMargin
	}
	if a.Plan(best).Gain(baseline, Caution) < margin {
		best = start
	}
	return best, a.Plan(best).Seconds(), baseline.Seconds()
}

// refine shares the proposals among the kernels, by their times. Each walk through a kernel starts from the best so far.
func (a *Agent) refine(s *episode.State) *episode.State {
	total := a.Plan(s).Seconds()
	for i, v := range s.Kernels {
		first, most := a.Kernel(v), 0.0
		quota := int(proposals * first.Seconds() / total)
		end := a.Scored() + quota
		for draws, walk := 0, s.Revisit(i); a.Scored() < end && draws < 8*quota; draws++ {
			if walk.Done() {
				if walk = s.Revisit(i); walk.Done() {
					break
				}
			}
			next := walk.Step(a.Draw(walk))
			if next == nil {
				continue
			}
			walk = next
			if p := a.Kernel(walk.Kernels[i]); !p.Far && p.Gain(first, Caution) > most {
				s, most = walk, p.Gain(first, Caution)
			}
		}
	}
	return s
}
