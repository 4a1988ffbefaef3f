package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
	"github.com/lawloom/lawloom/costpolicy/train/programs"
)

// checkGradients compares each matrix's gradient with a central difference of the loss, along that gradient with its elements rescaled at random.
func checkGradients(t *testing.T, params nn.Params, loss func(*nn.Tape) float64) {
	t.Helper()
	nn.NewAdam(params, 0)
	loss(&nn.Tape{})
	rng := rand.New(rand.NewPCG(1, 1))
	for i, p := range params {
		direction, length, slope := make([]float64, len(p.Data)), 0.0, 0.0
		for j, g := range p.Grad {
			direction[j] = float64(g) * rng.Float64()
			length, slope = math.Hypot(length, direction[j]), slope+direction[j]*float64(g)
		}
		const step = 1e-3
		kept := slices.Clone(p.Data)
		at := func(distance float64) float64 {
			for j := range p.Data {
				p.Data[j] = kept[j] + float32(distance*direction[j]/length)
			}
			defer copy(p.Data, kept)
			return loss(nil)
		}
		if difference := (at(step) - at(-step)) / (2 * step); !(math.Abs(difference-slope/length) <= 0.03*math.Abs(difference)+1e-4) {
			t.Errorf("matrix %d: the slope is %g, and by differences %g", i, slope/length, difference)
		}
	}
}

// untrained returns a model with random weights, and a record of a program with several nests that it has been scaled to.
func untrained(t *testing.T) (*learned.Model, *record, *contest) {
	r := measured(t, programs.Program{Data: []byte(corpus.MustFind("attention").Text(3, 40, 600, 32))}).records[0]
	m, rng := learned.New(), rand.New(rand.NewPCG(2, 2))
	c := must(contestsOf(r, m))[0]
	m.NestScale.Fit(c.vectors)
	c.nests = m.NestScale.Stack(c.vectors...)
	for _, net := range m.Cost {
		net.Randomize(rng)
	}
	m.Actor.Randomize(rng)
	for _, p := range m.Actor.Params { // so that no input of a ReLU is exactly at its kink, and no head is flat
		for j := range p.Data {
			p.Data[j] += float32(0.05 * rng.NormFloat64())
		}
	}
	return m, r, c
}

func TestGradientsOfTheRankingLoss(t *testing.T) {
	m, _, c := untrained(t)
	checkGradients(t, m.Cost[0].Params, func(tape *nn.Tape) float64 {
		predicted, backward := c.predict(tape, m.Cost[0])
		loss, gradients := c.loss(predicted)
		if tape != nil {
			backward(gradients)
		}
		return loss
	})
}

func TestGradientsOfThePolicy(t *testing.T) {
	for _, enumerates := range []bool{false, true} {
		m, r, _ := untrained(t)
		m.Actor.Enumerates = enumerates
		rng, agent := rand.New(rand.NewPCG(3, 3)), m.Agent()
		var steps []step
		for start := must(r.start()); len(steps) < 60; {
			steps = append(steps, play(agent, start, 0, rng).steps...)
		}
		var demonstrations []demonstration
		var views []*learned.View
		for i := range steps {
			demonstrations, views = append(demonstrations, demonstration{steps[i].view, []learned.Choice{steps[i].choice}, []float64{1}}), append(views, steps[i].view)
		}
		m.FitScales(views)
		for i, scores := range m.Actor.Apply(nil, views...) {
			steps[i].logChance = scores.LogChance(steps[i].choice) + []float64{-0.5, 0, 0.5}[i%3] // on each side of the clip, and within it
		}
		checkGradients(t, m.Actor.Params, func(tape *nn.Tape) float64 { return imitationLoss(tape, m.Actor, demonstrations) })
		checkGradients(t, m.Actor.Params, func(tape *nn.Tape) float64 {
			loss, _ := ppoLoss(tape, m.Actor, steps)
			return loss
		})
	}
}

func TestAdvantagesAreDiscountedSumsOfSurprises(t *testing.T) {
	steps := []step{{reward: 0, value: 1}, {reward: 1, value: 2}, {reward: 3, value: 1}}
	estimateAdvantages(steps)
	// The surprises are 1, 0 and 2.
	for i, want := range []float64{1 + 0.95*0.95*2, 0.95 * 2, 2} {
		if s := steps[i]; math.Abs(s.advantage-want) > 1e-12 || math.Abs(s.target-want-s.value) > 1e-12 {
			t.Errorf("step %d: %+v", i, s)
		}
	}
}
