package train

// The teacher is a greedy search under the cost model. At each place it scores
// every move, and the policy learns to give its chances to those that gain most.

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
)

const (
	imitationEpochs       = 12
	imitationRate         = 3e-3
	demonstrationsPerStep = 32
	mostTaught            = 2000  // programs
	mostKernels           = 12    // of each
	smallProgram          = 4     // kernels: in a larger one, each other answer takes too long to plan
	leastGain             = 0.005 // for which the teacher makes a move
	mostAnswers           = 6
	randomOrders          = 4 // that the teacher tries besides the swaps
)

// A demonstration is a state, and the moves that the teacher would make there.
type demonstration struct {
	view    *learned.View
	choices []learned.Choice
	weights []float64 // which add up to 1
}

func viewsOf(demonstrations []demonstration) (views []*learned.View) {
	for _, l := range demonstrations {
		views = append(views, l.view)
	}
	return views
}

// teach walks through some kernels of one program, and if that is small through its decisions.
func teach(m *learned.Model, r *record, rng *rand.Rand) (demonstrations []demonstration, err error) {
	start, err := r.start()
	if err != nil || len(start.Kernels) == 0 {
		return nil, err
	}
	t := &teacher{Scorer: m.Scorer(), actor: m.Actor, rng: rng}
	for _, place := range start.Outline.Places() {
		if len(start.Outline.Kernels) <= smallProgram && start.IsWhollyArranged() {
			t.show(start.Reconsider(place), t.Plan)
		}
	}
	taught := 0
	for _, class := range rng.Perm(len(start.Kernels)) {
		if taught < mostKernels && start.SecondsOf(class) >= 2*leastShare*start.Seconds() {
			for s := start.Revisit(class); !s.Done(); {
				s = t.show(s, func(s *episode.State) *learned.Prediction { return t.Kernel(s.Kernels[class]) })
			}
			taught++
		}
	}
	return t.demonstrations, nil
}

type teacher struct {
	*learned.Scorer
	actor          *learned.Actor
	rng            *rand.Rand
	demonstrations []demonstration
}

// show demonstrates the best moves of a state, and returns the state after the very best.
func (t *teacher) show(s *episode.State, predict func(*episode.State) *learned.Prediction) *episode.State {
	type answer struct {
		move episode.Move
		next *episode.State
		gain float64
	}
	moves, now := s.Moves(), predict(s)
	var answers []answer
	for _, move := range slices.Concat(moves[1:], otherOrders(t.actor, s, moves, t.rng)) {
		next := s.Step(move)
		if next == nil || slices.ContainsFunc(answers, func(a answer) bool { return slices.Equal(a.next.Kernels, next.Kernels) }) {
			continue
		}
		if gain := predict(next).Gain(now, learned.Caution); gain >= leastGain {
			answers = append(answers, answer{move, next, gain})
		}
	}
	slices.SortStableFunc(answers, func(a, b answer) int { return cmp.Compare(b.gain, a.gain) })
	if answers = answers[:min(len(answers), mostAnswers)]; len(answers) == 0 {
		answers = []answer{{moves[0], s.Step(moves[0]), leastGain}}
	}
	l, total := demonstration{view: t.Observe(s)}, 0.0
	for _, a := range answers {
		total += a.gain * a.gain
	}
	for _, a := range answers {
		l.choices, l.weights = append(l.choices, t.actor.Explain(s, moves, a.move)), append(l.weights, a.gain*a.gain/total)
	}
	if len(moves) > 1 {
		t.demonstrations = append(t.demonstrations, l)
	}
	return answers[0].next
}

// otherOrders returns some interchanges that level pointers can make in one move.
func otherOrders(actor *learned.Actor, s *episode.State, moves []episode.Move, rng *rand.Rand) (orders []episode.Move) {
	i := slices.IndexFunc(moves, func(m episode.Move) bool { return m.Kind == episode.Interchange })
	for i >= 0 && !actor.Enumerates && len(orders) < randomOrders {
		groups := s.Groups()
		for _, group := range groups {
			rng.Shuffle(len(group), func(i, j int) { group[i], group[j] = group[j], group[i] })
		}
		orders = append(orders, episode.Reorder(moves[i].Order, groups))
	}
	return orders
}

func (r *run) imitate(ctx context.Context, m *learned.Model) ([]Curve, error) {
	m.Actor.Enumerates = r.ListInterchanges
	records := r.log.sorted(false)
	taught, err := inParallel(ctx, r, "searching for the policy to imitate", min(len(records), mostTaught), func(i int) ([]demonstration, error) {
		return teach(m, records[i*max(len(records), mostTaught)/mostTaught], source("teach", i))
	})
	if err != nil {
		return nil, err
	}
	aside := max(len(taught)/validateEvery, 1)
	validation, training := slices.Concat(taught[:aside]...), slices.Concat(taught[aside:]...)
	m.FitScales(viewsOf(training))

	rng := source("imitate", 0)
	m.Actor.Randomize(rng)
	adam, curves := nn.NewAdam(m.Actor.Params, costDecay), []Curve{{Name: "training loss"}, {Name: "validation loss"}}
	for epoch := 0; epoch < imitationEpochs && ctx.Err() == nil; epoch++ {
		rng.Shuffle(len(training), func(i, j int) { training[i], training[j] = training[j], training[i] })
		total := 0.0
		for batch := range slices.Chunk(training, demonstrationsPerStep) {
			total += imitationLoss(&nn.Tape{}, m.Actor, batch) * float64(len(batch))
			adam.Step(cooled(imitationRate, epoch, imitationEpochs))
		}
		curves[0].Values = append(curves[0].Values, total/math.Max(float64(len(training)), 1))
		curves[1].Values = append(curves[1].Values, imitationLoss(nil, m.Actor, validation))
		r.Progress("imitating", epoch+1, imitationEpochs)
	}
	return curves, ctx.Err()
}

// imitationLoss returns the mean cross-entropy of the policy against the teacher. With a tape, it also finds the gradients.
func imitationLoss(t *nn.Tape, actor *learned.Actor, demonstrations []demonstration) (loss float64) {
	for i, scores := range actor.Apply(t, viewsOf(demonstrations)...) {
		for j, choice := range demonstrations[i].choices {
			weight := demonstrations[i].weights[j] / float64(len(demonstrations))
			if loss -= weight * scores.LogChance(choice); t != nil {
				scores.Push(choice, -weight, 0)
			}
		}
	}
	if t != nil {
		t.Backward()
	}
	return loss
}
