package measure

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	turn   = 700 * time.Microsecond
	// A round gives each plan so many turns. If they were disturbed, there may be some extra ones.
	turnsEach, extraTurns = 2, 3
	// steady is by how much the times of undisturbed turns may differ.
	steady = 1.1
	// hopeless is the slow-down at which a plan is not worth timing well.
	hopeless = 2
	// remembered is how many of the baseline's latest turns say what it usually takes.
	remembered = 64
)

// A Rig is a [costpolicy.Measurer] in this process. It is not safe for concurrent use.
type Rig struct {
	program *driver.Prepared
	inputs  []*ir.Array

	// The latest baseline, its results, and the arrays that every timed call writes.
	plan          string
	baseline      *driver.Executable
	want, results []*ir.Array
	usual         []float64 // the seconds of its latest turns

	times []time.Duration // of a turn
}

// NewRig returns a rig for a program and the inputs to run it on.
func NewRig(program *driver.Prepared, inputs []*ir.Array) *Rig {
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
	r.plan, r.baseline, r.usual = text, code, nil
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
	if m.Seconds, m.BaselineSeconds, err = r.compare(ctx, code, rounds*turnsEach); err != nil {
		return m, err
	}
	m.CodeBytes = code.CodeBytes()
	m.Shares, err = r.shares(ctx, code)
	return m, err
}

// check compares a plan's results with the baseline's.
func (r *Rig) check(ctx context.Context, code *driver.Executable) error {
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

// compare times some code and the baseline by turns, and returns the lower quartile of each.
// Other work on the machine can make a turn many times too long, and nothing makes one too short.
func (r *Rig) compare(ctx context.Context, code *driver.Executable, turns int) (seconds, baseline float64, err error) {
	var own, baselines []float64
	for len(own) < turns+extraTurns {
		first, firstErr := r.turn(ctx, code)
		second, secondErr := r.turn(ctx, r.baseline)
		if err := cmp.Or(firstErr, secondErr); err != nil {
			return 0, 0, err
		}
		own, baselines = append(own, first.Seconds()), append(baselines, second.Seconds())
		r.usual = append(r.usual[max(len(r.usual)+1-remembered, 0):], second.Seconds())
		seconds, baseline = lowerQuartile(own), lowerQuartile(baselines)
		slices.Sort(own)
		if len(own) >= turns && baseline <= steady*lowerQuartile(r.usual) && (own[1] <= steady*own[0] || seconds > hopeless*baseline) {
			break
		}
	}
	return seconds, baseline, nil
}

func lowerQuartile(times []float64) float64 {
	return slices.Sorted(slices.Values(times))[(len(times)-1)/4]
}

// turn warms code up, and returns its median call.
func (r *Rig) turn(ctx context.Context, code *driver.Executable) (time.Duration, error) {
	call := func() error {
		start := time.Now()
		err := code.Call(ctx, r.inputs, r.results)
		r.times = append(r.times, max(time.Since(start), 1))
		return err
	}
	if err := repeat(1, warmUp, call); err != nil {
		return 0, err
	}
	r.times = r.times[:0]
	if err := repeat(1, turn, call); err != nil {
		return 0, err
	}
	return median(r.times), nil
}

// shares returns the share of a call that each kernel takes, if there are several.
func (r *Rig) shares(ctx context.Context, code *driver.Executable) (map[string]float64, error) {
	if len(code.Schedule.Loads()) < 2 {
		return nil, nil
	}
	kernels, err := profile(ctx, code, r.inputs, r.results, turn)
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
