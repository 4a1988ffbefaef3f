// Package measure runs compiled programs, to time them and to check them.
//
// [Load] gives a program the arrays to run on. [Time], [ProfileOf] and [Verify] take one
// executable. A [Comparer] times many plans beside a baseline in this process, and a
// [Runner] has that done elsewhere: by package child, or on the workers of package queue.
package measure

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

// ErrNotNative says that there is nothing to time, since the program would be interpreted.
var ErrNotNative = errors.New("this machine cannot run generated code, which needs x86-64 with AVX2")

// Timing is how long a program takes.
type Timing struct {
	Median time.Duration // of a whole warm call
	Calls  int
}

// fewestCalls is the fewest of which a median leaves out an outlier.
const fewestCalls = 3

// Time calls native code for at least the duration, after it has warmed up.
func Time(ctx context.Context, code *driver.Executable, inputs []*ir.Array, duration time.Duration) (Timing, error) {
	s := &sampler{ctx: ctx, code: code, inputs: inputs, results: code.NewResults()}
	if err := s.warmUp(duration); err != nil {
		return Timing{}, err
	}
	err := repeat(fewestCalls, duration, s.call)
	return s.timing(), err
}

// A sampler collects the times of calls.
type sampler struct {
	ctx             context.Context
	code            *driver.Executable
	inputs, results []*ir.Array

	calls   []time.Duration
	clocked [][]lower.KernelTime // of each statement of the body, in other calls
}

func (s *sampler) warmUp(duration time.Duration) error {
	err := repeat(1, duration/10, s.call)
	s.calls = s.calls[:0]
	return err
}

func (s *sampler) call() error {
	start := time.Now()
	err := s.code.Call(s.ctx, s.inputs, s.results)
	s.calls = append(s.calls, time.Since(start))
	return err
}

func (s *sampler) timing() Timing { return Timing{median(s.calls), len(s.calls)} }

func (s *sampler) clockKernels() error {
	times, err := s.code.Profile(s.ctx, s.inputs, s.results)
	s.clocked = append(s.clocked, times)
	return err
}

// medianOf returns the median time of the statements [first, end) together.
func (s *sampler) medianOf(first, end int) time.Duration {
	samples := make([]time.Duration, len(s.clocked))
	for i, times := range s.clocked {
		for _, t := range times[first:end] {
			samples[i] += t.Time
		}
	}
	return median(samples)
}

// repeat runs a step at least that often and that long.
func repeat(count int, duration time.Duration, step func() error) error {
	for start := time.Now(); count > 0 || time.Since(start) < duration; count-- {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
