// Package eviction lets something other than the register allocator's heuristic choose what to evict, and times the outcome.
//
// A [Subject] is a compiled program whose registers can be allocated again. An [Env] offers its
// evictions one at a time. The command in study measures what spills cost, and learns a policy.
package eviction

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

// turn is how long a variant runs before the next has its turn, once it is warm.
const turn = 300 * time.Microsecond

// A Subject is a program under the plan that its options choose. It is not safe for concurrent use.
type Subject struct {
	*driver.Executable

	inputs, results []*ir.Array
}

// A Variant is allocations of some functions. The others have the heuristic's.
type Variant []*lower.Allocation

// Times are the seconds of a call's kernels, by label.
type Times map[string]float64

// Total returns those of the call.
func (t Times) Total() (seconds float64) {
	for _, s := range t {
		seconds += s
	}
	return seconds
}

// Compile returns a subject, which must be closed.
func Compile(p *measure.Program, options driver.Options) (*Subject, error) {
	options.Revisable = true
	code, err := driver.Compile(p.Graph, options)
	if err != nil {
		return nil, err
	} else if !code.IsNative() {
		return nil, measure.ErrNotNative
	}
	if err := measure.FitsBeside(p.Graph, false, code.Schedule.Workspace()); err != nil {
		code.Close()
		return nil, err
	}
	return &Subject{Executable: code, inputs: p.Inputs, results: code.NewResults()}, nil
}

// Allocate allocates every function, in order.
func (s *Subject) Allocate(choose lower.Chooser) (v Variant) {
	for _, f := range s.Functions() {
		v = append(v, f.Allocate(choose))
	}
	return v
}

// Check returns an error unless a variant's results are the heuristic's, bit for bit.
func (s *Subject) Check(ctx context.Context, v Variant) error {
	want := s.NewResults()
	if err := s.call(ctx, nil, want); err != nil {
		return err
	}
	got := s.NewResults()
	if err := s.call(ctx, v, got); err != nil {
		return err
	}
	for i := range want {
		if !bytes.Equal(got[i].Data, want[i].Data) && !sameButForNaNs(got[i], want[i]) {
			return fmt.Errorf("internal error: result%d depends on what is evicted", i)
		}
	}
	return nil
}

// sameButForNaNs allows for payloads, which depend on the form of an instruction.
func sameButForNaNs(a, b *ir.Array) bool {
	for i := range a.Len() {
		if a.Bits(i) != b.Bits(i) && (!math.IsNaN(a.Float(i)) || !math.IsNaN(b.Float(i))) {
			return false
		}
	}
	return true
}

func (s *Subject) call(ctx context.Context, v Variant, results []*ir.Array) error {
	if err := s.Revise(v...); err != nil {
		return err
	}
	return s.Call(ctx, s.inputs, results)
}

// Time runs variants by turns, for some rounds. A machine's speed drifts, so each kernel
// gets its time in the first variant, multiplied by the median of its ratios to that within a round.
func (s *Subject) Time(ctx context.Context, rounds int, variants ...Variant) ([]Times, error) {
	turns := make([][]Times, len(variants))
	for round := range rounds {
		for j := range variants {
			i := (j + round) % len(variants)
			times, err := s.turn(ctx, variants[i])
			if err != nil {
				return nil, err
			}
			turns[i] = append(turns[i], times)
		}
	}
	all := make([]Times, len(variants))
	for i := range all {
		all[i] = Times{}
		for label, first := range lowerQuartile(turns[0]) {
			ratios := make([]float64, rounds)
			for round := range ratios {
				ratios[round] = turns[i][round][label] / turns[0][round][label]
			}
			slices.Sort(ratios)
			all[i][label] = first * ratios[rounds/2]
		}
	}
	return all, nil
}

// turn has no need to warm up: the first calls are outside the quartile, or too long to notice.
func (s *Subject) turn(ctx context.Context, v Variant) (Times, error) {
	if err := s.Revise(v...); err != nil {
		return nil, err
	}
	var calls []Times
	for start := time.Now(); len(calls) == 0 || time.Since(start) < turn; {
		kernels, err := s.Profile(ctx, s.inputs, s.results)
		if err != nil {
			return nil, err
		}
		times := Times{}
		for _, k := range kernels {
			times[k.Label] += max(k.Time, 1).Seconds()
		}
		calls = append(calls, times)
	}
	return lowerQuartile(calls), nil
}

func lowerQuartile(all []Times) Times {
	quartile, samples := Times{}, make([]float64, len(all))
	for label := range all[0] {
		for i, times := range all {
			samples[i] = times[label]
		}
		slices.Sort(samples)
		quartile[label] = samples[(len(samples)-1)/4]
	}
	return quartile
}
