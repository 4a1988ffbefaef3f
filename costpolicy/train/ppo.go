package train

// Proximal policy optimization, with generalized advantage estimation.

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
)

const (
	ppoRate, entropyBonus  = 3e-4, 0.03
	clip, discount, lambda = 0.2, 1.0, 0.95 // the usual ones of PPO and GAE, but that episodes are too short to discount
	ppoEpochs              = 3
	stepsPerUpdate         = 256
)

// A step is a move that the policy made, and what came of it.
type step struct {
	view                     *learned.View
	choice                   learned.Choice
	logChance, value, reward float64
	advantage, target        float64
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
