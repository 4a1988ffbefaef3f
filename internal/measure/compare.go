package measure

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/realize"
)

const (
	// warmUp outlasts the spinning of the other plan's idle threads.
	warmUp = 600 * time.Microsecond
	// turn is short, so that whatever disturbs one plan is likely to last into the turn of the other.
	turn = 700 * time.Microsecond
	// A round gives each plan so many turns. If they were disturbed, there may be some extra ones.
	turnsEach, extraTurns = 2, 3
	// steady is by how much the times of undisturbed turns may differ.
	steady = 1.1
	// hopeless is the slow-down at which a plan is not worth timing well.
	hopeless = 2
	// A kernel's share is the median of so many calls, if they take no longer than clocking.
	clockedCalls, clocking = 11, 70 * time.Millisecond
	// remembered is how many of the baseline's latest turns say what it usually takes.
	remembered = 64
)

// A Comparer is a [costpolicy.Measurer] in this process, which times each plan and the baseline
// by turns. It is not safe for concurrent use.
type Comparer struct {
	program *driver.Prepared
	inputs  []*ir.Array

	// The latest baseline, its results, and the arrays that every timed call writes.
	plan          string
	baseline      *driver.Executable
	want, results []*ir.Array
	usual         []float64 // the seconds of its latest turns

	times []time.Duration // of a turn
}

// NewComparer returns one for a program and the inputs to run it on.
func NewComparer(program *driver.Prepared, inputs []*ir.Array) *Comparer {
	return &Comparer{program: program, inputs: inputs}
}

// Close frees the code that it keeps.
func (c *Comparer) Close() {
	if c.baseline != nil {
		c.baseline.Close()
		c.baseline = nil
	}
}

// Measure implements [costpolicy.Measurer].
func (c *Comparer) Measure(ctx context.Context, baseline realize.Plan, plans []realize.Plan, rounds int) ([]costpolicy.Measurement, error) {
	if err := c.setBaseline(ctx, baseline); err != nil {
		return nil, err
	}
	measurements := make([]costpolicy.Measurement, len(plans))
	for i, plan := range plans {
		m, err := c.measure(ctx, plan, rounds)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if measurements[i] = m; err != nil {
			measurements[i] = costpolicy.Measurement{Failure: err.Error()}
		}
	}
	return measurements, nil
}

func (c *Comparer) setBaseline(ctx context.Context, plan realize.Plan) error {
	text := plan.String()
	if c.baseline != nil && text == c.plan {
		return nil
	}
	c.Close()
	code, err := c.program.Compile(plan)
	if err != nil {
		return err
	} else if !code.IsNative() {
		return ErrNotNative
	}
	c.want, c.results = code.NewResults(), code.NewResults()
	if err := code.Call(ctx, c.inputs, c.want); err != nil {
		code.Close()
		return err
	}
	c.plan, c.baseline, c.usual = text, code, nil
	return nil
}

func (c *Comparer) measure(ctx context.Context, plan realize.Plan, rounds int) (m costpolicy.Measurement, err error) {
	code, err := c.program.Compile(plan)
	if err != nil {
		return m, err
	}
	defer code.Close()
	if err := c.check(ctx, code); err != nil {
		return m, err
	}
	if m.Seconds, m.BaselineSeconds, err = c.compare(ctx, code, max(rounds*turnsEach, 1)); err != nil {
		return m, err
	}
	m.CodeBytes = code.CodeBytes()
	m.Shares, err = c.shares(ctx, code)
	return m, err
}

// check compares a plan's results with the baseline's.
func (c *Comparer) check(ctx context.Context, code *driver.Executable) error {
	for i, a := range c.results {
		for j, b := range c.want[i].Data {
			a.Data[j] = ^b // so that what the plan does not write is wrong
		}
	}
	if err := code.Call(ctx, c.inputs, c.results); err != nil {
		return err
	}
	for i, want := range c.want {
		if bytes.Equal(c.results[i].Data, want.Data) {
			continue
		}
		if d := arrays.Diff(c.results[i], want); !d.Within(max(Tolerance(code), largestDrift(code.Schedule)+largestDrift(c.baseline.Schedule))) {
			return fmt.Errorf("element %d of result%d is %s, and %s under the baseline", d.At, i, arrays.Element(c.results[i], d.At), arrays.Element(want, d.At))
		}
	}
	return nil
}

// largestDrift returns how far the results of a schedule may drift from the source's. Two that take
// the same law may drift in opposite directions.
func largestDrift(s *realize.Schedule) (largest float64) {
	for _, drift := range s.Drifts() {
		largest = max(largest, drift.Bound)
	}
	return largest
}

// compare times some code and the baseline by turns. Other work on the machine can make a turn many times too long, and nothing
// makes one too short, so of a few turns the lower quartile counts. Over more the speed also drifts, and the median ratio of neighbours does.
func (c *Comparer) compare(ctx context.Context, code *driver.Executable, turns int) (seconds, baseline float64, err error) {
	var own, baselines, ratios []float64
	for len(own) < turns+extraTurns {
		second, secondErr := c.turn(ctx, c.baseline)
		first, firstErr := c.turn(ctx, code) // last, so that it is warm when its kernels are timed
		if err := cmp.Or(firstErr, secondErr); err != nil {
			return 0, 0, err
		}
		own, baselines = append(own, first.Seconds()), append(baselines, second.Seconds())
		c.usual = append(c.usual[max(len(c.usual)+1-remembered, 0):], second.Seconds())
		seconds, baseline, ratios = lowerQuartile(own), lowerQuartile(baselines), append(ratios, first.Seconds()/second.Seconds())
		if slices.Sort(ratios); len(ratios) > turnsEach+extraTurns {
			seconds = baseline * ratios[len(ratios)/2]
		}
		slices.Sort(own)
		if turns == 1 || len(own) >= turns && baseline <= steady*lowerQuartile(c.usual) && (own[1] <= steady*own[0] || seconds > hopeless*baseline) {
			break
		}
	}
	return seconds, baseline, nil
}

func lowerQuartile(times []float64) float64 {
	return slices.Sorted(slices.Values(times))[(len(times)-1)/4]
}

// turn warms code up, and returns its median call.
func (c *Comparer) turn(ctx context.Context, code *driver.Executable) (time.Duration, error) {
	call := func() error {
		start := time.Now()
		err := code.Call(ctx, c.inputs, c.results)
		c.times = append(c.times, max(time.Since(start), 1))
		return err
	}
	if err := repeat(1, warmUp, call); err != nil {
		return 0, err
	}
	c.times = c.times[:0]
	if err := repeat(1, turn, call); err != nil {
		return 0, err
	}
	return median(c.times), nil
}

// shares returns the share of a call that each kernel takes, if there are several.
func (c *Comparer) shares(ctx context.Context, code *driver.Executable) (map[string]float64, error) {
	if len(code.Schedule.Loads()) < 2 {
		return nil, nil
	}
	s := &sampler{ctx: ctx, code: code, inputs: c.inputs, results: c.results}
	start := time.Now()
	err := repeat(fewestCalls, turn, s.clockKernels)
	for err == nil && len(s.clocked) < clockedCalls && time.Since(start) < clocking {
		err = s.clockKernels()
	}
	if err != nil {
		return nil, err
	}
	kernels, shares, total := slices.Clone(s.clocked[0]), map[string]float64{}, 0.0
	for i := range kernels {
		kernels[i].Time = s.medianOf(i, i+1)
		total += kernels[i].Time.Seconds()
	}
	for _, k := range kernels {
		name, _, _ := strings.Cut(k.Label, " ")
		shares[name] += k.Time.Seconds() / max(total, 1e-12)
	}
	return shares, nil
}
