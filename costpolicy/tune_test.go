package costpolicy_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

func TestTuningKeepsTheFastestPlanThatDidNotFail(t *testing.T) {
	skipIfShort(t)
	for name, policy := range map[string]*costpolicy.Policy{"guided": nil, "evolutionary": costpolicy.Analytic()} {
		for _, text := range []string{sample("matmul", 96, 200, 128), sample("mlp", 48, 256, 1024)} {
			space := spaceOf(text, realize.Budget{})
			baseline := must(analyticPlan(space))
			machine := &simulator{space: space, fails: func(p realize.Plan) bool {
				return crc32.ChecksumIEEE([]byte(p.String()))%5 == 0 && p.String() != baseline.String()
			}}
			tuned := must(costpolicy.Tune(t.Context(), space, machine, costpolicy.TuneOptions{Trials: 40, Batch: 3, Policy: policy}))
			before, _ := machine.seconds(baseline)
			after, _ := machine.seconds(tuned.Plan)
			if tuned.Trials != 40 || len(tuned.Failures) == 0 || machine.fails(tuned.Plan) || after >= before || tuned.Speedup != before/after {
				t.Errorf("%s: from %g s to %g s: %+v", name, before, after, tuned)
			}
			for _, text := range machine.plans {
				plan := must(realize.ParsePlan("", []byte(text)))
				if seconds, _ := machine.seconds(plan); seconds < after && !machine.fails(plan) {
					t.Errorf("%s: this was faster:\n%s", name, plan)
				}
			}
		}
	}
}

func TestABatchMayBeAskedForBeforeAnythingIsKnown(t *testing.T) {
	skipIfShort(t)
	for _, text := range []string{sample("mlp", 48, 256, 1024), sample("attention", 2, 64, 256, 32), string(must(os.ReadFile("../realize/testdata/smooth.mlir")))} {
		for _, policy := range []*costpolicy.Policy{nil, costpolicy.Analytic()} {
			space := spaceOf(text, realize.Budget{})
			machine := &simulator{space: space, fails: func(realize.Plan) bool { return true }}
			tuned := must(costpolicy.Tune(t.Context(), space, machine, costpolicy.TuneOptions{Trials: 40, Batch: 20, Policy: policy}))
			if len(tuned.Failures) != 40 || tuned.Plan.String() != must(analyticPlan(space)).String() {
				t.Errorf("%+v", tuned)
			}
		}
	}
}

func TestThePolicysChoiceIsAmongTheFirstTrials(t *testing.T) {
	skipIfShort(t)
	for _, text := range learnedOn(t, trainedOn)[:5] {
		space := spaceOf(text, realize.Budget{})
		machine := &simulator{space: space}
		must(costpolicy.Tune(t.Context(), space, machine, costpolicy.TuneOptions{Trials: 2}))
		if chosen := must(costpolicy.Choose(space)).String(); !slices.Contains(machine.plans, chosen) {
			t.Errorf("never tried:\n%s", chosen)
		}
	}
}

func TestAnInterruptedSearchKeepsItsBest(t *testing.T) {
	space := spaceOf(sample("matmul", 96, 200, 128), realize.Budget{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last costpolicy.Tuned
	tuned, err := costpolicy.Tune(ctx, space, &simulator{space: space}, costpolicy.TuneOptions{Trials: 1000, Progress: func(best costpolicy.Tuned) {
		if last = best; best.Speedup > 1 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) || tuned.Speedup <= 1 || tuned.Plan.String() != last.Plan.String() {
		t.Errorf("%+v, %v", tuned, err)
	}
}

func TestEveryTrialKeepsToTheMemoryBudget(t *testing.T) {
	for text, memory := range map[string]int{sample("attention", 2, 256, 1024, 32): 64 << 10, sample("mlp", 256, 64, 512): 300 << 10} {
		space := spaceOf(text, realize.Budget{Memory: memory})
		machine := &simulator{space: space} // which panics at a plan that the space refuses
		if tuned := must(costpolicy.Tune(t.Context(), space, machine, costpolicy.TuneOptions{Trials: 15})); tuned.Trials != 15 {
			t.Errorf("%+v", tuned)
		}
	}
}

func TestASearchEndsWhenNothingIsLeftToTry(t *testing.T) {
	for _, text := range []string{sample("transpose", 1, 2), "func.func @main(%a: tensor<3xf32>) -> tensor<3xf32> { return %a : tensor<3xf32> }", "func.func @main() { return }"} {
		space, measurer := labOf(t, text, "")
		if tuned := must(costpolicy.Tune(t.Context(), space, measurer, costpolicy.TuneOptions{Trials: 1e6})); tuned.Trials > 100 || len(tuned.Failures) > 0 {
			t.Errorf("%+v", tuned)
		}
	}
	if _, err := costpolicy.Tune(t.Context(), nil, nil, costpolicy.TuneOptions{}); err == nil {
		t.Error("a search without limits was accepted")
	}
}

type recorder struct {
	costpolicy.Measurer
	plans []string
}

func (r *recorder) Measure(ctx context.Context, baseline realize.Plan, plans []realize.Plan, _ int) ([]costpolicy.Measurement, error) {
	for _, plan := range plans {
		r.plans = append(r.plans, plan.String())
	}
	return r.Measurer.Measure(ctx, baseline, plans, 1)
}

func TestLoopNestsAreTuned(t *testing.T) {
	space, measurer := labOf(t, string(must(os.ReadFile("../realize/testdata/smooth.mlir"))), "")
	r := &recorder{Measurer: measurer}
	tuned := must(costpolicy.Tune(t.Context(), space, r, costpolicy.TuneOptions{Trials: 12}))
	distinct := slices.Compact(slices.Sorted(slices.Values(r.plans)))
	if len(tuned.Failures) > 0 || len(distinct) < 12 || !strings.Contains(tuned.Plan.String(), ":s0") {
		t.Errorf("%d plans: %+v", len(distinct), tuned)
	}
}

// layers returns a network of equal dense layers.
func layers(count int) string {
	f := builder.New("main")
	x := f.Arg(ir.F32, 40, 192).ReLU().Softmax(1)
	for range count {
		x = x.Matmul(f.Elided(ir.F32, 192, 192)).Softmax(0)
	}
	return f.Return(x)
}

func TestEqualLayersShareTheirTrials(t *testing.T) {
	skipIfShort(t)
	for name, policy := range map[string]*costpolicy.Policy{"guided": nil, "evolutionary": costpolicy.Analytic()} {
		space := spaceOf(layers(12), realize.Budget{})
		machine := &simulator{space: space}
		tuned := must(costpolicy.Tune(t.Context(), space, machine, costpolicy.TuneOptions{Trials: 10, Policy: policy}))
		// The steps of the kernels without their names, and how many kernels have them.
		kinds := func(plan realize.Plan) map[string]int {
			counts := map[string]int{}
			for _, k := range must(space.Apply(plan)).Kernels.InOrder() {
				text := ""
				for _, step := range realize.StepsOf(k) {
					text += fmt.Sprint(step.Verb, step.Loops)
				}
				counts[text]++
			}
			return counts
		}
		tried := map[string]int{}
		for _, text := range machine.plans {
			maps.Copy(tried, kinds(must(realize.ParsePlan("", []byte(text)))))
		}
		if most := slices.Max(slices.Collect(maps.Values(kinds(tuned.Plan)))); most < 10 || len(tried) < 3*tuned.Trials || tuned.Speedup <= 1 {
			t.Errorf("%s: %d variants were tried, and %d layers agree, at a speed-up of %.2f", name, len(tried), most, tuned.Speedup)
		}
	}
}
