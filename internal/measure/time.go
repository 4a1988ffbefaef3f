// Package measure runs compiled programs, to time them and to check them.
//
// [Load] gives a program the arrays to run on. [Time] and [Verify] take one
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
	Median  time.Duration // of a whole warm call
	Calls   int
	Kernels []lower.KernelTime // the median of each, from other calls
}

// Time calls native code for at least the duration, after it has warmed up.
func Time(ctx context.Context, code *driver.Executable, inputs []*ir.Array, duration time.Duration) (Timing, error) {
	results := code.NewResults()
	var times []time.Duration
	call := func() error {
		start := time.Now()
		err := code.Call(ctx, inputs, results)
		times = append(times, time.Since(start))
		return err
	}
	if err := repeat(1, duration/10, call); err != nil {
		return Timing{}, err
	}
	times = times[:0]
	if err := repeat(3, duration, call); err != nil {
		return Timing{}, err
	}
	kernels, err := profile(ctx, code, inputs, results, duration/10)
	return Timing{median(times), len(times), kernels}, err
}

// profile returns the median time of each kernel, over calls for at least the duration.
func profile(ctx context.Context, code *driver.Executable, inputs, results []*ir.Array, duration time.Duration) ([]lower.KernelTime, error) {
	var profiles [][]lower.KernelTime
	err := repeat(1, duration, func() error {
		profile, err := code.Profile(ctx, inputs, results)
		profiles = append(profiles, profile)
		return err
	})
	if err != nil {
		return nil, err
	}
	kernels := slices.Clone(profiles[0])
	for k := range kernels {
		var samples []time.Duration
		for _, profile := range profiles {
			samples = append(samples, profile[k].Time)
		}
		kernels[k].Time = median(samples)
	}
	return kernels, nil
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
