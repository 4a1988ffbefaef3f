package train

// Proximal policy optimization, with generalized advantage estimation. An
// episode's return is its log speed-up by the cost model, less that model's doubt.
// It is paid move by move, as the change that each makes: without discounting the
// sum is the terminal reward, and each move gets its own credit.

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
)

const (
	ppoRate, entropyBonus  = 1e-3, 0.03
	mostRounds             = 60
	clip, discount, lambda = 0.2, 1.0, 0.95 // the usual ones of PPO and GAE, but that episodes are too short to discount
	ppoEpochs              = 4
	programsPerRound       = 40
	episodesEach           = 6
	stepsPerUpdate         = 256
	// rewardScale brings a usual return to about 1, and worstReturn is the least that one counts as.
	rewardScale, worstReturn = 5, -0.3
	movePrice                = 0.002 // so that of two episodes with one result the shorter wins
)

// A step is a move that the policy made, and what came of it.
type step struct {
	view                     *learned.View
	choice                   learned.Choice
	logChance, value, reward float64
	advantage, target        float64
}

// play runs an episode, and returns its steps and its return. A move that is refused is drawn again.
func play(actor *learned.Actor, scorer *learned.Scorer, start *episode.State, rng *rand.Rand) (steps []step, gain float64) {
	baseline := scorer.Plan(start)
	for s := start; !s.Done(); {
		moves := s.Moves()
		if len(moves) == 1 {
			s = s.Step(moves[0])
			continue
		}
		view := learned.Observe(s)
		scores := actor.Apply(nil, view)[0]
		var next *episode.State
		for tries := 0; next == nil && tries < episode.Patience; tries++ {
			move, choice := actor.Sample(s, moves, scores, rng)
			if next = s.Step(move); next == nil || !next.IsWhollyArranged() {
				next = nil
				continue
			}
			before, price := gain, movePrice*float64(min(move.Kind, 1))
			if p := scorer.Plan(next); p.Far {
				gain = worstReturn
			} else {
				gain = max(p.Gain(baseline, learned.Caution), worstReturn)
			}
			steps = append(steps, step{view: view, choice: choice, logChance: scores.LogChance(choice), value: scores.Value(), reward: rewardScale * (gain - before - price)})
		}
		if next == nil {
			next = s.Step(moves[0])
		}
		s = next
	}
	estimateAdvantages(steps)
	return steps, gain
}

// estimateAdvantages sets each step's advantage, and the target of its value.
func estimateAdvantages(steps []step) {
	advantage, later := 0.0, 0.0
	for i, s := range slices.Backward(steps) {
		advantage = s.reward + discount*later - s.value + discount*lambda*advantage
		steps[i].advantage, steps[i].target, later = advantage, advantage+s.value, s.value
	}
}

// ppoLoss returns the clipped loss of some steps, and their mean entropy. With a tape, it also finds the gradients.
func ppoLoss(t *nn.Tape, actor *learned.Actor, steps []step) (loss, entropy float64) {
	var views []*learned.View
	for _, s := range steps {
		views = append(views, s.view)
	}
	weight := 1 / float64(len(steps))
	for i, scores := range actor.Apply(t, views...) {
		s := &steps[i]
		ratio, miss := math.Exp(scores.LogChance(s.choice)-s.logChance), scores.Value()-s.target
		free, clipped, own := ratio*s.advantage, min(max(ratio, 1-clip), 1+clip)*s.advantage, scores.Entropy(s.choice)
		loss, entropy = loss+weight*(miss*miss/2-min(free, clipped)-entropyBonus*own), entropy+weight*own
		if t == nil {
			continue
		} else if clipped < free {
			free = 0
		}
		scores.Push(s.choice, -weight*free, -weight*entropyBonus)
		scores.PushValue(weight * miss)
	}
	if t != nil {
		t.Backward()
	}
	return loss, entropy
}

type experience struct {
	steps   []step
	returns []float64
}

func (r *run) reinforce(ctx context.Context, m *learned.Model) ([]Curve, error) {
	records, rng := r.log.sorted(), source("ppo", 0)
	adam, curves := nn.NewAdam(m.Actor.Params, 0), []Curve{{Name: "mean log speed-up"}, {Name: "entropy"}}
	rounds := min(mostRounds, 1+len(records)/programsPerRound)
	for round := range rounds {
		drawn := rng.Perm(len(records))
		played, err := inParallel(ctx, r, "", min(programsPerRound, len(records)), func(i int) (e experience, _ error) {
			scorer, rng := m.Scorer(), source("play", round*programsPerRound+i)
			start, err := begin(&records[drawn[i]], scorer)
			for start != nil && len(e.returns) < episodesEach {
				steps, gain := play(m.Actor, scorer, start, rng)
				e.steps, e.returns = append(e.steps, steps...), append(e.returns, gain)
			}
			return e, err
		})
		if err != nil {
			return nil, err
		}
		var all experience
		for _, e := range played {
			all.steps, all.returns = append(all.steps, e.steps...), append(all.returns, e.returns...)
		}
		if len(all.steps) > 1 {
			entropy := update(m.Actor, adam, rng, all.steps, cooled(ppoRate, round, rounds))
			curves[0].Values, curves[1].Values = append(curves[0].Values, stat.Mean(all.returns, nil)), append(curves[1].Values, entropy)
		}
		r.Progress("reinforcing", round+1, rounds)
	}
	return curves, ctx.Err()
}

// update improves the policy on some steps, and returns their mean entropy.
func update(actor *learned.Actor, adam *nn.Adam, rng *rand.Rand, steps []step, rate float64) (mean float64) {
	advantages := make([]float64, len(steps))
	for i, s := range steps {
		advantages[i] = s.advantage
	}
	middle, spread := stat.MeanStdDev(advantages, nil)
	for i := range steps {
		steps[i].advantage = (steps[i].advantage - middle) / max(spread, 1e-6)
	}
	for range ppoEpochs {
		rng.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
		for batch := range slices.Chunk(steps, stepsPerUpdate) {
			_, entropy := ppoLoss(&nn.Tape{}, actor, batch)
			mean += entropy * float64(len(batch)) / float64(ppoEpochs*len(steps))
			adam.Step(rate)
		}
	}
	return mean
}
