package costpolicy_test

import (
	"bytes"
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

// learnedOn returns the held-out programs, of the first few, for which the policy replaces the analytic plan.
func learnedOn(t *testing.T, target ir.Target) (texts []string) {
	for seed := range uint64(40) {
		text := programs.HeldOut(seed).Text
		space := spaceFor(target, text, realize.Budget{})
		choice, plain := must(costpolicy.Learned().Choose(space)), must(analyticPlan(space))
		if choice.Learned == (choice.Plan.String() == plain.String()) || choice.Seconds <= 0 ||
			choice.Learned != strings.HasPrefix(choice.Account(), "// chosen by the learned policy, and predicted to take ") {
			t.Errorf("seed %d: %+v\n%s", seed, choice, choice.Account())
		}
		if choice.Learned {
			texts = append(texts, text)
		}
	}
	return texts
}

func TestAnUnknownCPUNeedsAClearerGain(t *testing.T) {
	skipIfShort(t)
	other := trainedOn
	other.Model = "AMD-26-2"
	known, unknown := learnedOn(t, trainedOn), learnedOn(t, other)
	if len(unknown) >= len(known) || slices.ContainsFunc(unknown, func(text string) bool { return !slices.Contains(known, text) }) {
		t.Errorf("%d plans are the policy's on its own CPU, and %d on another", len(known), len(unknown))
	}
}

func TestEachVendorHasItsOwnWeights(t *testing.T) {
	for cpu, file := range map[string]string{"AMD-25-17": "amd", "Intel-6-106": "intel", "Intel-6-207": "intel", "": "amd"} {
		target, own := trainedOn, must(costpolicy.ParsePolicy(must(os.ReadFile("weights/"+file+".policy"))))
		target.Model = cpu
		space := spaceFor(target, sample("matmul", 96, 200, 128), realize.Budget{})
		if got, want := must(costpolicy.Learned().Choose(space)), must(own.Choose(space)); got.Seconds != want.Seconds || strings.Contains(got.Account(), "far from") {
			t.Errorf("%q: %s, and by %s.policy: %s", cpu, got.Account(), file, want.Account())
		}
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

func TestFarFromTheTrainingDataThePlanIsAnalytic(t *testing.T) {
	text, wide := sample("matmul", 37, 200, 50), trainedOn
	wide.Threads = 64
	for name, space := range map[string]*realize.Space{
		"a huge program": spaceOf(sample("matmul", 4096, 4096, 4096), realize.Budget{}),
		"many threads":   spaceFor(wide, text, realize.Budget{}),
		"integers":       spaceOf(integerProduct, realize.Budget{}),
		"a preference":   spaceOf(text, realize.Budget{Prefer: []properties.Preference{properties.PreferMemory}}),
		"a loop nest":    spaceOf(string(must(os.ReadFile("../realize/testdata/smooth.mlir"))), realize.Budget{}),
	} {
		choice := must(costpolicy.Learned().Choose(space))
		if choice.Plan.String() != must(analyticPlan(space)).String() || !strings.Contains(choice.Account(), "far from") {
			t.Errorf("%s: %s", name, choice.Account())
		}
	}
}

const integerProduct = `func.func @main(%a: tensor<37x200xi64>, %b: tensor<200x50xi64>, %c: tensor<37x50xi64>) -> tensor<37x50xi64> {
  %r = linalg.matmul ins(%a, %b : tensor<37x200xi64>, tensor<200x50xi64>) outs(%c : tensor<37x50xi64>) -> tensor<37x50xi64>
  return %r : tensor<37x50xi64>
}`

func TestWeightsThatOverflowLeaveTheAnalyticPlan(t *testing.T) {
	data := must(os.ReadFile("weights/amd.policy"))
	copy(data[len(data)-4:], []byte{0, 0, 0, 0x70}) // the last bias of the cost model
	space := spaceOf(sample("matmul", 96, 200, 128), realize.Budget{})
	if choice := must(must(costpolicy.ParsePolicy(data)).Choose(space)); choice.Learned || !(choice.Seconds > 0 && choice.Seconds < 1) {
		t.Errorf("%+v", choice)
	}
}

func TestWeightsAreSmallAndDamageIsRefused(t *testing.T) {
	data := must(os.ReadFile("weights/amd.policy"))
	if size := len(data) + len(must(os.ReadFile("weights/intel.policy"))); size >= 2e6 {
		t.Errorf("the weights have %d bytes", size)
	}
	for want, damaged := range map[string][]byte{
		"must begin with":     bytes.Replace(data, []byte("policy 1"), []byte("policy 2"), 1),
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
