package measure

import (
	"context"
	"math"
	"time"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/realize"
)

// A Profile is how long a program takes, and where.
type Profile struct {
	Timing
	Kernels []KernelProfile // those that a call runs, in order
	Samples int             // of how many calls each kernel's time is the median
}

// A KernelProfile is what a kernel does, and how long it takes.
type KernelProfile struct {
	realize.Load
	Median time.Duration
}

const (
	// rounds is the fewest samples of a kernel. With so many, a median is within a few percent on a noisy machine.
	rounds = 21
	// patience is how much longer than was asked the rounds may take. Then those of [fewestCalls] have to do.
	patience = 4 * time.Second
	// clockedShare is how many times as long the plain calls go on as those that read the clock at each kernel.
	clockedShare = 10
)

// ProfileOf times native code for at least the duration. Plain calls and calls
// that time each kernel take turns, so that both meet the same noise.
func ProfileOf(ctx context.Context, code *driver.Executable, inputs []*ir.Array, duration time.Duration) (*Profile, error) {
	s := &sampler{ctx: ctx, code: code, inputs: inputs, results: code.NewResults()}
	if err := s.warmUp(duration); err != nil {
		return nil, err
	}
	start := time.Now()
	for round := 0; round < rounds && (round < fewestCalls || time.Since(start)-duration < patience); round++ {
		if err := repeat(1, duration/rounds, s.call); err != nil {
			return nil, err
		}
		if err := repeat(1, duration/rounds/clockedShare, s.clockKernels); err != nil {
			return nil, err
		}
	}
	p := &Profile{Timing: s.timing(), Samples: len(s.clocked)}
	loops, first := code.Schedule.LoopsByKernel(), 0
	for _, load := range code.Schedule.Loads() {
		end := first + len(loops[load.Kernel])
		p.Kernels, first = append(p.Kernels, KernelProfile{load, s.medianOf(first, end)}), end
	}
	return p, nil
}

// Doubt says what shows that other work on the machine has disturbed the times, or returns "".
func (p *Profile) Doubt() string {
	const (
		agreed   = 1.25                  // the ratio within which two measurements of one thing agree
		shortest = 20 * time.Microsecond // below this, reading the clock and starting a call are much of it
	)
	var total time.Duration
	for _, k := range p.Kernels {
		total += k.Median
	}
	if most := max(total, p.Median); most > shortest && float64(most) > agreed*float64(min(total, p.Median)) {
		return "The kernels' times do not add up to that of a call. If the machine was busy, measure again when it is idle."
	}
	return ""
}

// Roofs are what this machine does at best. Those of its caches are measured when they are first needed.
type Roofs struct {
	lower.Roofline

	target     ir.Target
	bandwidths map[int]float64 // by the bytes that are read over and over
}

// RoofsOf measures the peaks of arithmetic and of memory.
func RoofsOf(target ir.Target) (*Roofs, error) {
	peak, err := lower.Peak(target)
	return &Roofs{peak, target, map[int]float64{}}, err
}

// Bandwidth returns the GB/s at which so many bytes are read, from the nearest cache that holds them.
func (r *Roofs) Bandwidth(bytes float64) float64 {
	size := int(min(bytes, math.MaxInt32))
	if _, known := r.bandwidths[size]; !known {
		cached, _ := lower.CacheBandwidth(r.target, size) // 0 if it fails, where memory's has to do
		r.bandwidths[size] = max(cached, r.GBPerSecond)
	}
	return r.bandwidths[size]
}

// A Limit is the least time that a kernel could take, by each of the roofs.
type Limit struct{ Arithmetic, Traffic float64 }

// Seconds returns the least time.
func (l Limit) Seconds() float64 { return max(l.Arithmetic, l.Traffic) }

// Limit returns that of a kernel, in a call with some [realize.Schedule.Traffic]. What kernels hand to each
// other may still be in a cache that holds just that. The rest is there only if all of the call's is.
func (r *Roofs) Limit(load realize.Load, traffic float64) Limit {
	const giga = 1e9
	own := math.Ldexp(1, math.Ilogb(max(load.Bytes, 1))) // so that few sizes are measured; rounding down can only raise the roof
	return Limit{load.Issued / r.GFLOPS / giga, max(load.Bytes/r.Bandwidth(own), (load.Bytes-load.Handed)/r.Bandwidth(traffic)) / giga}
}
