package train

// The teacher is a greedy search under the cost model. At each place it scores
// every move, and the policy learns to give its chances to those that gain most.

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
	"github.com/lawloom/lawloom/ir"
)

const (
	imitationEpochs       = 12
	imitationRate         = 3e-3
	demonstrationsPerStep = 32
	mostTaught            = 2000  // programs
	leastGain             = 0.005 // for which the teacher makes a move
	mostAnswers           = 6
	randomOrders          = 8 // that the teacher tries besides the swaps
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

// begin returns the start of an episode on a recorded program, or nil if the model would not be used for it.
func begin(r *record, scorer *learned.Scorer) (*episode.State, error) {
	space, err := spaceOf(r.Seed, r.Program, ir.Target(r.Machine))
	if err != nil {
		return nil, err
	}
	start, err := episode.Start(analytic.New(space), false)
	if err != nil || len(start.Kernels) == 0 || !start.IsWhollyArranged() || scorer.Plan(start).Far {
		return nil, err
	}
	return start, nil
}

// teach walks through one program.
func teach(m *learned.Model, r *record, rng *rand.Rand) (demonstrations []demonstration, err error) {
	scorer := m.Scorer()
	s, err := begin(r, scorer)
	for s != nil && !s.Done() {
		type answer struct {
			move episode.Move
			next *episode.State
			gain float64
		}
		moves, now := s.Moves(), scorer.Plan(s)
		var answers []answer
		for _, move := range slices.Concat(moves[1:], otherOrders(m.Actor, s, moves, rng)) {
			next := s.Step(move)
			if next == nil || !next.IsWhollyArranged() || slices.ContainsFunc(answers, func(a answer) bool { return slices.Equal(a.next.Kernels, next.Kernels) }) {
				continue
			}
			if p := scorer.Plan(next); !p.Far && p.Gain(now, learned.Caution) >= leastGain {
				answers = append(answers, answer{move, next, p.Gain(now, learned.Caution)})
			}
		}
		slices.SortStableFunc(answers, func(a, b answer) int { return cmp.Compare(b.gain, a.gain) })
		if answers = answers[:min(len(answers), mostAnswers)]; len(answers) == 0 {
			answers = []answer{{moves[0], s.Step(moves[0]), leastGain}}
		}
		l, total := demonstration{view: learned.Observe(s)}, 0.0
		for _, a := range answers {
			total += a.gain * a.gain
		}
		for _, a := range answers {
			l.choices, l.weights = append(l.choices, m.Actor.Explain(s, moves, a.move)), append(l.weights, a.gain*a.gain/total)
		}
		if s = answers[0].next; len(moves) > 1 {
			demonstrations = append(demonstrations, l)
		}
	}
	return demonstrations, err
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
	records := r.log.sorted()
	taught, err := inParallel(ctx, r, "searching for the policy to imitate", min(len(records), mostTaught), func(i int) ([]demonstration, error) {
		return teach(m, &records[i*max(len(records)/mostTaught, 1)], source("teach", i))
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
