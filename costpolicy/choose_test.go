package costpolicy_test

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/costpolicy/train/programs"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// learnedOn returns the small held-out programs, of the first few, for which the policy replaces the analytic plan.
func learnedOn(t *testing.T, target ir.Target) (texts []string) {
	for seed := range uint64(40) {
		p := programs.HeldOut(seed)
		if p.IsModel() || p.Family == "triangle" || p.Family == "sweeps" { // which the simulator cannot time
			continue
		}
		space := spaceFor(target, string(p.Data), realize.Budget{})
		choice, plain := must(costpolicy.Learned().Choose(space)), must(analyticPlan(space))
		if choice.Learned == (choice.Plan.String() == plain.String()) || choice.Seconds <= 0 ||
			choice.Learned != strings.HasPrefix(choice.Account(), "// chosen by the learned policy, and predicted to take ") {
			t.Errorf("seed %d: %+v\n%s", seed, choice, choice.Account())
		}
		if choice.Learned {
			texts = append(texts, string(p.Data))
		}
	}
	return texts
}

func heldOutModel(architecture string) programs.Program {
	for seed := uint64(4); ; seed += 5 {
		if p := programs.HeldOut(seed); strings.HasPrefix(p.Family, architecture) {
			return p
		}
	}
}

func TestThePolicyPlansWholeModelsOnAnyMachine(t *testing.T) {
	skipIfShort(t)
	changed := map[string]bool{}
	for _, p := range []programs.Program{heldOutModel("googlenet"), heldOutModel("electra")} {
		for _, target := range []ir.Target{
			trainedOn,
			{Model: "Intel-6-207", ISA: ir.AVX512, Threads: 16, L1: 48 << 10, L2: 2 << 20, L3: 300 << 20, VNNI: true},
			{Model: "AMD-25-1", ISA: ir.AVX2, Threads: 1, L1: 32 << 10, L2: 512 << 10, L3: 32 << 20},
		} {
			space := spaceOfGraph(target, must(p.Graph()), realize.Budget{})
			choice := must(costpolicy.Learned().Choose(space))
			if isAnalytic := choice.Plan.String() == must(analyticPlan(space)).String(); choice.Learned == isAnalytic || choice.Learned && choice.Schedule.Plan().String() != choice.Plan.String() {
				t.Errorf("%s on %s: %s", p.Family, target.Model, choice.Account())
			}
			changed[target.Model] = changed[target.Model] || choice.Learned
		}
	}
	if slices.Contains(slices.Collect(maps.Values(changed)), false) {
		t.Errorf("on some machine no plan is the policy's: %v", changed)
	}
}

func TestTheNameOfTheCPUDoesNotDecide(t *testing.T) {
	other, text := trainedOn, sample("mlp", 48, 256, 1024)
	other.Model = "Other-1-1"
	if got, want := must(costpolicy.Learned().Choose(spaceFor(other, text, realize.Budget{}))), must(costpolicy.Learned().Choose(spaceOf(text, realize.Budget{}))); got.Seconds != want.Seconds {
		t.Errorf("%s, and under the other name %s", want.Account(), got.Account())
	}
}

func TestTheLearnedPlanIsTheSameEachTimeAndKeepsToABudget(t *testing.T) {
	skipIfShort(t)
	for _, text := range learnedOn(t, trainedOn) {
		space := spaceOf(text, realize.Budget{})
		meanwhile := make(chan realize.Plan)
		go func() { meanwhile <- must(new(costpolicy.Policy).Choose(spaceOf(text, realize.Budget{}))).Plan }()
		if once, again := must(costpolicy.Choose(space)), <-meanwhile; once.String() != again.String() {
			t.Errorf("first\n%s\nand then\n%s", once, again)
		}
		tight := spaceOf(text, realize.Budget{Memory: 1 + must(space.Apply(must(analyticPlan(space)))).Workspace()})
		if _, err := tight.Apply(must(costpolicy.Choose(tight))); err != nil {
			t.Error(err)
		}
	}
}

func TestAPreferenceForMemoryLeavesTheAnalyticPlan(t *testing.T) {
	space := spaceOf(sample("mlp", 48, 256, 1024), realize.Budget{Prefer: []properties.Preference{properties.PreferMemory}})
	if choice := must(costpolicy.Learned().Choose(space)); choice.Plan.String() != must(analyticPlan(space)).String() || !strings.Contains(choice.Account(), "weighs only time") {
		t.Error(choice.Account())
	}
}

func TestWeightsThatOverflowStillGiveAPlanAndATime(t *testing.T) {
	data := must(os.ReadFile("weights/learned.policy"))
	for i := len(data) / 2 &^ 3; i > 0; i -= 4 {
		copy(data[len(data)-i:], []byte{0, 0, 0, 0x70})
	}
	space := spaceOf(sample("matmul", 96, 200, 128), realize.Budget{})
	choice := must(must(costpolicy.ParsePolicy(data)).Choose(space))
	if _, err := space.Apply(choice.Plan); err != nil || !(choice.Seconds > 0 && choice.Seconds < 1) {
		t.Errorf("%+v, %v", choice, err)
	}
}

func TestWeightsAreSmallAndDamageIsRefused(t *testing.T) {
	data := must(os.ReadFile("weights/learned.policy"))
	if size := len(data); size >= 1e6 {
		t.Errorf("the weights have %d bytes", size)
	}
	for want, damaged := range map[string][]byte{
		"must begin with":     bytes.Replace(data, []byte("policy 2"), []byte("policy 3"), 1),
		"does not describe":   bytes.Replace(data, []byte(`{"`), []byte(`["`), 1),
		"cut short":           data[:len(data)-1],
		"bytes follow":        append(slices.Clip(data), 0),
		"not a finite number": append(slices.Clip(data[:len(data)-4]), 0xff, 0xff, 0xff, 0x7f),
	} {
		if _, err := costpolicy.ParsePolicy(damaged); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
