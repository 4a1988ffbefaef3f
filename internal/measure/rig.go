package measure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/internal/pipeline"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

const (
	// warmUp outlasts the spinning of the other plan's idle threads.
	warmUp = 700 * time.Microsecond
	// A turn is at least so long, and has at least so many calls unless they are slow.
	turn, fewestCalls, slowCall = 1500 * time.Microsecond, 3, 20 * time.Millisecond
	// hopeless is the slow-down at which a plan gets no further calls.
	hopeless = 3
)

// A Rig is a [costpolicy.Measurer] in this process. It is not safe for concurrent use.
type Rig struct {
	program *pipeline.Prepared
	inputs  []*ir.Array

	// The latest baseline, its results, and the arrays that every timed call writes.
	plan          string
	baseline      *pipeline.Executable
	want, results []*ir.Array
}

// NewRig returns a rig for a program and the inputs to run it on.
func NewRig(program *pipeline.Prepared, inputs []*ir.Array) *Rig {
	return &Rig{program: program, inputs: inputs}
}

// Close frees the code that the rig keeps.
func (r *Rig) Close() {
	if r.baseline != nil {
		r.baseline.Close()
		r.baseline = nil
	}
}

// Measure implements [costpolicy.Measurer].
func (r *Rig) Measure(ctx context.Context, baseline realize.Plan, plans []realize.Plan, rounds int) ([]costpolicy.Measurement, error) {
	if err := r.setBaseline(ctx, baseline); err != nil {
		return nil, err
	}
	measurements := make([]costpolicy.Measurement, len(plans))
	for i, plan := range plans {
		m, err := r.measure(ctx, plan, max(rounds, 1))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if measurements[i] = m; err != nil {
			measurements[i] = costpolicy.Measurement{Failure: err.Error()}
		}
	}
	return measurements, nil
}

func (r *Rig) setBaseline(ctx context.Context, plan realize.Plan) error {
	text := plan.String()
	if r.baseline != nil && text == r.plan {
		return nil
	}
	r.Close()
	code, err := r.program.Compile(plan)
	if err != nil {
		return err
	} else if !code.IsNative() {
		return errors.New("this machine cannot run generated code, which needs x86-64 with AVX2")
	}
	r.want, r.results = code.NewResults(), code.NewResults()
	if err := code.Call(ctx, r.inputs, r.want); err != nil {
		code.Close()
		return err
	}
	r.plan, r.baseline = text, code
	return nil
}

func (r *Rig) measure(ctx context.Context, plan realize.Plan, rounds int) (m costpolicy.Measurement, err error) {
	code, err := r.program.Compile(plan)
	if err != nil {
		return m, err
	}
	defer code.Close()
	if err := r.check(ctx, code); err != nil {
		return m, err
	}
	var ratios []float64
	var baselines []time.Duration
	for range rounds {
		baseline, err := r.turn(ctx, r.baseline, time.Hour)
		if err != nil {
			return m, err
		}
		own, err := r.turn(ctx, code, hopeless*baseline)
		if err != nil {
			return m, err
		}
		ratios, baselines = append(ratios, own.Seconds()/baseline.Seconds()), append(baselines, baseline)
	}
	slices.Sort(ratios)
	m.CodeBytes, m.BaselineSeconds = code.CodeBytes(), median(baselines).Seconds()
	m.Seconds = m.BaselineSeconds * (ratios[(rounds-1)/2] + ratios[rounds/2]) / 2
	m.Shares, err = r.shares(ctx, code)
	return m, err
}

// check compares a plan's results with the baseline's.
func (r *Rig) check(ctx context.Context, code *pipeline.Executable) error {
	for i, a := range r.results {
		for j, b := range r.want[i].Data {
			a.Data[j] = ^b // so that what the plan does not write is wrong
		}
	}
	if err := code.Call(ctx, r.inputs, r.results); err != nil {
		return err
	}
	for i, want := range r.want {
		if bytes.Equal(r.results[i].Data, want.Data) {
			continue
		}
		if d := arrays.Diff(r.results[i], want); !d.Within(Tolerance(code)) {
			return fmt.Errorf("element %d of result%d is %s, and %s under the baseline", d.At, i, arrays.Element(r.results[i], d.At), arrays.Element(want, d.At))
		}
	}
	return nil
}

// turn warms code up, and returns its median call. It gives up once that is plainly over a limit.
func (r *Rig) turn(ctx context.Context, code *pipeline.Executable, limit time.Duration) (time.Duration, error) {
	var times []time.Duration
	call := func() error {
		start := time.Now()
		err := code.Call(ctx, r.inputs, r.results)
		times = append(times, max(time.Since(start), 1))
		return err
	}
	if err := repeat(1, warmUp, call); err != nil {
		return 0, err
	}
	count := fewestCalls
	if least := slices.Min(times); least > limit || least > slowCall {
		count = 1
	}
	times = times[:0]
	if err := repeat(count, turn, call); err != nil {
		return 0, err
	}
	return median(times), nil
}

// shares returns the share of a call that each kernel takes, if there are several.
func (r *Rig) shares(ctx context.Context, code *pipeline.Executable) (map[string]float64, error) {
	if len(code.Schedule.Loads()) < 2 {
		return nil, nil
	}
	kernels, err := profile(ctx, code, r.inputs, r.results, turn/2)
	if err != nil {
		return nil, err
	}
	shares, total := map[string]float64{}, 0.0
	for _, k := range kernels {
		total += k.Time.Seconds()
	}
	for _, k := range kernels {
		name, _, _ := strings.Cut(k.Label, " ")
		shares[name] += k.Time.Seconds() / max(total, 1e-12)
	}
	return shares, nil
}
