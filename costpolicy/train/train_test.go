package train

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/train/programs"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var target = ir.Target{Model: "Simulated-1-1", ISA: ir.AVX512, Threads: 2, L1: 32 << 10, L2: 1 << 20, L3: 32 << 20}

func product(seed uint64) programs.Program {
	rng := rand.New(rand.NewPCG(seed, 0))
	return programs.Program{Data: []byte(corpus.MustFind("batch_matmul").Text(2+rng.IntN(3), 24+rng.IntN(64), 32+rng.IntN(64), 64+rng.IntN(64)))}
}

// A simulator is a machine on which a second thread costs far more than the analytic model thinks.
type simulator struct {
	space *realize.Space
	calls *int
}

func (s simulator) seconds(plan realize.Plan) (total float64, shares map[string]float64) {
	planner, shares := analytic.New(s.space), map[string]float64{}
	for _, k := range must(s.space.Apply(plan)).Kernels.InOrder() {
		seconds := 1e-5 // of a loop nest
		if k.Nodes()[0].IsConstant() {
			continue
		} else if analytic.IsArrangeable(k) {
			seconds = planner.Audit(k).Cycles * analytic.SecondsPerCycle
		}
		if k.Tasks() > 1 {
			seconds *= 5
		}
		shares[k.Root().Name], total = seconds, total+seconds
	}
	for name := range shares {
		shares[name] /= total
	}
	return total, shares
}

func (s simulator) Measure(ctx context.Context, baseline realize.Plan, plans []realize.Plan, _ int) (all []costpolicy.Measurement, _ error) {
	for _, plan := range plans {
		*s.calls++
		var m costpolicy.Measurement
		m.BaselineSeconds, _ = s.seconds(baseline)
		m.Seconds, m.Shares = s.seconds(plan)
		all = append(all, m)
	}
	return all, ctx.Err()
}

func simulated(dir string, count int, calls *int) Options {
	return Options{Dir: dir, Program: product, Programs: count, Trials: 20, Machines: []Machine{{
		Target: target, Batch: 2,
		Open: func(program programs.Program, target ir.Target) (costpolicy.Measurer, func(), error) {
			return simulator{must(spaceOf(program, target)), calls}, func() {}, nil
		},
	}}}
}

func TestTrainingLearnsWhatTheAnalyticModelGetsWrong(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains several times or at length")
	}
	result := must(Run(t.Context(), simulated(t.TempDir(), 40, new(0))))
	policy, gain := must(costpolicy.ParsePolicy(must(os.ReadFile(result.Policy)))), 0.0
	const unseen = 10
	for seed := range uint64(unseen) {
		machine := simulator{space: must(spaceOf(product(1000+seed), target))}
		before, _ := machine.seconds(must(costpolicy.Analytic().Choose(machine.space)).Plan)
		after, _ := machine.seconds(must(policy.Choose(machine.space)).Plan)
		gain += math.Log(before/after) / unseen
	}
	if math.Exp(gain) < 1.5 {
		t.Errorf("the policy is %.2f times as fast as the analytic model", math.Exp(gain))
	}
}

func TestAStoppedRunGoesOnToTheSameWeights(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains several times or at length")
	}
	whole, parts, calls := t.TempDir(), t.TempDir(), 0
	want := must(os.ReadFile(must(Run(t.Context(), simulated(whole, 10, new(0)))).Policy))
	for _, stage := range []string{"measuring programs", "fitting the cost model", "measuring programs", "imitating", "reinforcing"} {
		ctx, cancel := context.WithCancel(t.Context())
		options := simulated(parts, 10, &calls)
		options.Progress = func(now string, _, _ int) {
			if now == stage {
				cancel()
			}
		}
		if _, err := Run(ctx, options); !errors.Is(err, context.Canceled) {
			t.Fatalf("stopped while %s: %v", stage, err)
		}
		cancel()
		// As if it had been killed while it wrote.
		path, cut := filepath.Join(parts, target.Model+logSuffix), compress([]byte(`{"seed": 7}`+"\n"))
		must(0, os.WriteFile(path, append(must(os.ReadFile(path)), cut[:1+len(stage)]...), 0o666))
	}
	if got := must(os.ReadFile(must(Run(t.Context(), simulated(parts, 10, &calls))).Policy)); !bytes.Equal(got, want) || calls > 10*20+2*2 {
		t.Errorf("after %d measurements, the weights are the same: %v", calls, bytes.Equal(got, want))
	}
}

func TestLaterStagesAreRedoneWhenTheirInputsChange(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains several times or at length")
	}
	dir := t.TempDir()
	redone := func(options Options) (stages []string) {
		options.Progress = func(stage string, done, total int) {
			if done == total && (stage == "imitating" || stage == "reinforcing") {
				stages = append(stages, stage)
			}
		}
		must(Run(t.Context(), options))
		return stages
	}
	listed := simulated(dir, 7, new(0))
	listed.ListInterchanges = true
	for i, step := range []struct {
		Options
		stages int
	}{{simulated(dir, 5, new(0)), 2}, {simulated(dir, 5, new(0)), 0}, {Options{Dir: dir}, 0}, {simulated(dir, 7, new(0)), 2}, {listed, 2}} {
		if stages := redone(step.Options); len(stages) != step.stages {
			t.Errorf("run %d did %q", i, stages)
		}
	}
}

func TestEachKindOfMachineMeasuresForItself(t *testing.T) {
	dir, calls := t.TempDir(), 0
	must(Run(t.Context(), simulated(dir, 4, new(0))))
	other := simulated(dir, 4, &calls)
	other.Machines[0].Target.L2 *= 2
	if must(Run(t.Context(), other)); calls != 4*other.Trials {
		t.Errorf("a machine with another cache measured %d plans", calls)
	}
}

func TestOptionsThatCannotMeasureAreRefused(t *testing.T) {
	for i, spoil := range []func(*Options){
		func(o *Options) { o.Programs = -3 }, func(o *Options) { o.Trials = 0 },
		func(o *Options) { o.Program = nil }, func(o *Options) { o.Machines[0].Open = nil },
	} {
		options := simulated(t.TempDir(), 4, new(0))
		spoil(&options)
		if _, err := Run(t.Context(), options); err == nil || len(must(os.ReadDir(options.Dir))) > 0 {
			t.Errorf("options %d: %v", i, err)
		}
	}
}
