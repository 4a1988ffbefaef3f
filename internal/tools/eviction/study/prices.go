package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/internal/tools/eviction"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

// prices are the times that the lack of registers adds, in units of a function's average instruction.
type prices struct {
	Spill  float64 `json:"spill"`
	Reload float64 `json:"reload"`
	Remade float64 `json:"remade"`
}

// added returns how many more of each an allocation has than the heuristic's, for each instruction of that.
func added(t, heuristic lower.Traffic) []float64 {
	n := heuristic.Instructions
	return []float64{(t.Spills - heuristic.Spills) / n, (t.Reloads - heuristic.Reloads) / n, (t.Remade - heuristic.Remade) / n}
}

// slowdown returns by what share an allocation should be slower than the heuristic's.
func (p prices) slowdown(t, heuristic lower.Traffic) float64 {
	return floats.Dot([]float64{p.Spill, p.Reload, p.Remade}, added(t, heuristic))
}

// share returns how much of a function's time should go with enough registers.
func (p prices) share(t lower.Traffic) float64 { return -p.slowdown(lower.Traffic{}, t) }

// erratic returns a chooser that answers a share of the evictions at random.
func erratic(rng *rand.Rand, share float64) lower.Chooser {
	return func(e *lower.Eviction) int {
		if rng.Float64() < share {
			return rng.IntN(len(e.Candidates))
		}
		return e.Heuristic
	}
}

const (
	// leastSeconds is the shortest kernel whose time is not mostly that of calling it.
	leastSeconds = 5e-6
	// leastChange is the share of instructions that an allocation must add, to be worth timing.
	leastChange = 0.01
)

// calibrate fits the prices to the measured times of random allocations.
func (s *study) calibrate(ctx context.Context) error {
	var counts, slowdowns []float64
	rng := rand.New(rand.NewPCG(1, 1))
	err := s.each(ctx, training, isas, func(_ string, subject *eviction.Subject) error {
		variants := []eviction.Variant{subject.Allocate(nil)}
		for _, share := range []float64{0.1, 0.3, 0.6, 1} {
			variants = append(variants, subject.Allocate(erratic(rng, share)))
		}
		var times []eviction.Times
		for label, before := range kernelTraffic(subject, variants[0]) {
			for i, v := range variants {
				after := kernelTraffic(subject, v)[label]
				if after.Instructions < before.Instructions*(1+leastChange) {
					continue
				}
				if times == nil {
					var err error
					if times, err = subject.Time(ctx, s.Rounds, variants...); err != nil {
						return err
					}
				}
				if times[0][label] >= leastSeconds {
					counts, slowdowns = append(counts, added(after, before)...), append(slowdowns, times[i][label]/times[0][label]-1)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	} else if len(slowdowns) < 10 {
		return fmt.Errorf("only %d allocations differ enough to be timed: use more --programs", len(slowdowns))
	}
	var fit, predicted mat.VecDense
	x := mat.NewDense(len(slowdowns), 3, counts)
	if err := fit.SolveVec(x, mat.NewVecDense(len(slowdowns), slowdowns)); err != nil {
		return err
	}
	predicted.MulVec(x, &fit)
	fmt.Fprintf(os.Stderr, "%d allocations, on average %.1f%% slower; the prices' correlation with that is %.2f\n",
		len(slowdowns), 100*stat.Mean(slowdowns, nil), stat.Correlation(predicted.RawVector().Data, slowdowns, nil))
	s.policy.CPU, s.policy.Prices = ir.Host().CPU, prices{rounded(fit.AtVec(0)), rounded(fit.AtVec(1)), rounded(fit.AtVec(2))}
	return s.writePolicy()
}

// kernelTraffic adds up that of each kernel's functions. The variant has an allocation for every function.
func kernelTraffic(s *eviction.Subject, v eviction.Variant) map[string]lower.Traffic {
	all := map[string]lower.Traffic{}
	for i, f := range s.Functions() {
		for _, label := range f.Kernels {
			all[label] = all[label].Plus(v[i].Traffic)
		}
	}
	return all
}
