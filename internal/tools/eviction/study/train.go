package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/sampleuv"

	"github.com/lawloom/lawloom/internal/tools/eviction"
	"github.com/lawloom/lawloom/lower"
)

// An example is a function whose evictions matter, and its share of its program's instructions.
type example struct {
	*lower.Function
	heuristic lower.Traffic
	share     float64
}

// leastAtStake is the share of a program's time that a function's spills must cost, for it to be an example.
const leastAtStake = 0.003

// explored is how many of a function's evictions a pass tries all the answers to.
const explored = 8

// train is policy iteration, from the heuristic on. Each pass finds what every answer to some evictions
// costs at the prices, if the policy answers the rest, and fits the weights to all such trials so far.
func (s *study) train(ctx context.Context) error {
	var examples []example
	err := s.each(ctx, training, isas, func(_ string, subject *eviction.Subject) error {
		usual, total := subject.Allocate(nil), 0.0
		for _, t := range kernelTraffic(subject, usual) {
			total += t.Instructions
		}
		for i, f := range subject.Functions() {
			e, asked := example{f, usual[i].Traffic, usual[i].Instructions / total}, false
			f.Allocate(func(e *lower.Eviction) int { asked = true; return e.Heuristic })
			if asked && e.share*s.policy.Prices.share(e.heuristic) >= leastAtStake {
				examples = append(examples, e)
			}
		}
		return nil
	})
	if err != nil {
		return err
	} else if len(examples) == 0 {
		return errors.New("no function spills enough to learn from: use more --programs")
	}
	weights := (&policy{Body: map[string]float64{"heuristic": 1}, Head: map[string]float64{"heuristic": 1}}).weights()
	s.policy.setWeights(weights)
	var trials []trial
	rng, least := rand.New(rand.NewPCG(1, 1)), 0.0
	for pass := range s.Passes {
		for _, e := range examples {
			trials = append(trials, s.explore(e, chooser(weights), rng)...)
		}
		if weights, err = fit(trials); err != nil {
			return err
		}
		slowdown := 0.0
		for _, e := range examples {
			slowdown += s.slowdown(e, chooser(weights)) / float64(len(examples))
		}
		fmt.Fprintf(os.Stderr, "pass %d: %d evictions of %d functions; at the prices, the policy saves %.2f%%\n", pass+1, len(trials), len(examples), -100*slowdown)
		if slowdown < least {
			least = slowdown
			s.policy.setWeights(weights)
		}
	}
	return s.writePolicy()
}

func (s *study) slowdown(e example, choose lower.Chooser) float64 {
	return e.share * s.policy.Prices.slowdown(e.Allocate(choose).Traffic, e.heuristic)
}

// A trial is an eviction, and how much slower each answer leaves the program than the best does.
type trial struct {
	*lower.Eviction
	regrets []float64
}

// explore draws evictions by how often they run, and tries every answer to each.
func (s *study) explore(e example, choose lower.Chooser, rng *rand.Rand) (trials []trial) {
	var evictions []*lower.Eviction
	var answers []int
	var runs []float64
	e.Allocate(func(asked *lower.Eviction) int {
		evictions, answers, runs = append(evictions, asked), append(answers, choose(asked)), append(runs, asked.Runs)
		return answers[len(answers)-1]
	})
	draws := sampleuv.NewWeighted(runs, rng)
	for range min(explored, len(evictions)) {
		at, _ := draws.Take()
		t := trial{Eviction: evictions[at]}
		for answer := range t.Candidates {
			given := slices.Concat(answers[:at], []int{answer})
			t.regrets = append(t.regrets, s.slowdown(e, func(asked *lower.Eviction) (next int) {
				if len(given) == 0 {
					return choose(asked)
				}
				next, given = given[0], given[1:]
				return next
			}))
		}
		floats.AddConst(-floats.Min(t.regrets), t.regrets)
		trials = append(trials, t)
	}
	return trials
}

// decay is the penalty on the squares of the weights, where the regret of random answers is 1.
const decay = 1e-4

// fit returns the weights with the least expected regret, if answers are drawn by the softmax of their scores.
func fit(trials []trial) ([]float64, error) {
	scale := math.SmallestNonzeroFloat64
	for _, t := range trials {
		scale += stat.Mean(t.regrets, nil)
	}
	regret := func(gradient, weights []float64) float64 {
		floats.ScaleTo(gradient, 2*decay, weights)
		sum := decay * floats.Dot(weights, weights)
		for _, t := range trials {
			odds := scores(weights, t.Eviction)
			floats.AddConst(-floats.LogSumExp(odds), odds)
			for i := range odds {
				odds[i] = math.Exp(odds[i])
			}
			expected := floats.Dot(odds, t.regrets)
			sum += expected / scale
			for i := range odds {
				x := features(t.Eviction, i)
				floats.AddScaled(partOf(gradient, t.Eviction), odds[i]*(t.regrets[i]-expected)/scale, x[:])
			}
		}
		return sum
	}
	start := make([]float64, 2*len(featureNames))
	result, err := optimize.Minimize(optimize.Problem{
		Func: func(weights []float64) float64 { return regret(make([]float64, len(weights)), weights) },
		Grad: func(gradient, weights []float64) { regret(gradient, weights) },
	}, start, &optimize.Settings{MajorIterations: 100, GradientThreshold: 1e-5}, &optimize.LBFGS{})
	if err != nil {
		return nil, err
	}
	return result.X, nil
}
