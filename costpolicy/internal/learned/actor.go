package learned

// The policy network. An LSTM reads the producer's features and then the
// consumer's, and a dense trunk adds the decision and the moves made so far. One
// head scores the kinds of move and the accesses, and gives the state's value.
// Another is applied to each loop alike, so that it serves any number of them:
// it scores the loop for each kind, that kind's options, and each level of an order.

import (
	"math/rand/v2"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
)

const (
	embedWidth, memoryWidth, trunkWidth, loopWidth = 48, 24, 64, 40

	historyWidth = int(episode.Hint) + 1
	// levels is how many levels of an order have scores of their own. Any deeper ones share the last.
	levels = 5
)

// The outputs of the first head.
const (
	kindScores   = 0
	accessScores = kindScores + int(episode.Kinds)
	splitScores  = accessScores + feature.Accesses
	valueOutput  = splitScores + episode.Options
	headWidth    = valueOutput + 1
)

// The outputs for each loop. The kinds from Parallelize to Interchange each have a score, and then their options.
const (
	levelScores   = int(episode.Interchange-episode.Parallelize+1) * (1 + episode.Options)
	loopHeadWidth = levelScores + levels
)

// A View is what the policy sees of a state.
type View struct {
	Producer, Consumer, Decision feature.Vector // each may be nil
	Loops                        []feature.Vector
	History                      [historyWidth]float32
}

// Observe returns the view of a state that is not done.
func (d *Describer) Observe(s *episode.State) *View {
	view := &View{}
	v, nest := s.Place()
	if v != nil {
		view.Consumer = d.Describe(v.Features(nest), &v.Nests[nest])
		if producer := v.Producer(nest); producer >= 0 {
			view.Producer = d.Describe(v.Features(producer), &v.Nests[producer])
		}
	}
	if decision := s.Decision(); decision != nil {
		view.Decision = feature.Decision(s.Planner().Target, decision)
		return view
	}
	for l := range v.Nests[nest].Extents {
		view.Loops = append(view.Loops, feature.Loop(s.Planner(), v.Audit, &v.Nests[nest], l))
	}
	for _, m := range s.History {
		view.History[episode.Stop] += 0.25 // which is never made twice, so its place counts all the moves
		view.History[m.Kind]++
	}
	return view
}

// FitScales sets those of loops and decisions, which only the policy sees.
func (m *Model) FitScales(views []*View) {
	var loops, decisions []feature.Vector
	for _, v := range views {
		if loops = append(loops, v.Loops...); v.Decision != nil {
			decisions = append(decisions, v.Decision)
		}
	}
	m.LoopScale.Fit(loops)
	m.DecisionScale.Fit(decisions)
}

// An Actor is the policy network.
type Actor struct {
	Params nn.Params
	// Enumerates has an interchange chosen from the list of swaps, and not level by level.
	Enumerates bool

	model                          *Model
	embed                          nn.Dense
	memory                         nn.LSTM
	first, second, head            nn.Dense
	loop, context, loopSecond, out nn.Dense
}

func newActor(m *Model) *Actor {
	a := &Actor{model: m}
	p := &a.Params
	a.embed, a.memory = p.Dense(nestWidth, embedWidth), p.LSTM(embedWidth, memoryWidth)
	a.first = p.Dense(memoryWidth+embedWidth+feature.DecisionWidth+historyWidth, trunkWidth)
	a.second, a.head = p.Dense(trunkWidth, trunkWidth), p.Dense(trunkWidth, headWidth)
	a.loop, a.context = p.Dense(feature.LoopWidth, loopWidth), p.Dense(trunkWidth, loopWidth)
	a.loopSecond, a.out = p.Dense(loopWidth, loopWidth), p.Dense(loopWidth, loopHeadWidth)
	return a
}

// Randomize starts the network afresh, with every choice nearly even.
func (a *Actor) Randomize(rng *rand.Rand) {
	for _, p := range a.Params {
		clear(p.Data)
	}
	for _, layer := range []nn.Dense{a.embed, a.memory.Dense, a.first, a.second, a.loop, a.context, a.loopSecond} {
		layer.Randomize(rng, 1.2)
	}
	a.head.Randomize(rng, 0.05)
	a.out.Randomize(rng, 0.05)
}

// Apply returns the scores of each view. With a tape, they take gradients.
func (a *Actor) Apply(t *nn.Tape, views ...*View) []Scores {
	var producers, consumers, decisions, loops []feature.Vector
	var histories [][]float32
	var owners []int
	for i, v := range views {
		producers, consumers, decisions = append(producers, v.Producer), append(consumers, v.Consumer), append(decisions, v.Decision)
		histories, loops = append(histories, v.History[:]), append(loops, v.Loops...)
		for range v.Loops {
			owners = append(owners, i)
		}
	}
	m := a.model
	producer, consumer := t.ReLU(a.embed.Apply(t, m.NestScale.Stack(producers...))), t.ReLU(a.embed.Apply(t, m.NestScale.Stack(consumers...)))
	trunk := t.Join(a.memory.Apply(t, producer, consumer), consumer, m.DecisionScale.Stack(decisions...), nn.Stack(historyWidth, histories...))
	trunk = t.ReLU(a.second.Apply(t, t.ReLU(a.first.Apply(t, trunk))))
	head := a.head.Apply(t, trunk)
	each := t.ReLU(t.AddRows(a.loop.Apply(t, m.LoopScale.Stack(loops...)), a.context.Apply(t, trunk), owners))
	each = a.out.Apply(t, t.ReLU(a.loopSecond.Apply(t, each)))

	scores, first := make([]Scores, len(views)), 0
	for i, v := range views {
		scores[i], first = Scores{head, each, i * headWidth, first * loopHeadWidth}, first+len(v.Loops)
	}
	return scores
}
