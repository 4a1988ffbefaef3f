package costpolicy_test

import (
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

func analyticPlan(space *realize.Space) (realize.Plan, error) {
	choice, err := costpolicy.Analytic().Choose(space)
	return choice.Plan, err
}

func spaceOn(threads int, text string, budget realize.Budget) *realize.Space {
	target := trainedOn
	target.Threads = threads
	return spaceFor(target, text, budget)
}

func stepsOf(plan realize.Plan, verb string) []directive.Step {
	return slices.DeleteFunc(slices.Clone(plan), func(s directive.Step) bool { return s.Verb != verb })
}

func TestAnyProductGetsARegisterTileAndPacking(t *testing.T) {
	for _, name := range []string{"matmul", "min_plus"} {
		plan := must(analyticPlan(spaceOf(sample(name, 256, 512, 1024), realize.Budget{})))
		unrolled := stepsOf(plan, "unroll")
		if len(stepsOf(plan, "pack")) == 0 || len(stepsOf(plan, "tile")) == 0 || len(unrolled) == 0 || len(unrolled[0].Loops) < 2 {
			t.Errorf("%s:\n%s", name, plan)
		}
	}
}

func TestARowIsFinishedInOneKernel(t *testing.T) {
	for _, name := range []string{"softmax", "layer_norm", "log_softmax"} {
		if plan := must(analyticPlan(spaceOf(sample(name, 1024, 2048), realize.Budget{}))); len(stepsOf(plan, "fuse")) != 1 {
			t.Errorf("%s:\n%s", name, plan)
		}
	}
}

func TestTheDriftBudgetDecidesWhetherLawsApply(t *testing.T) {
	for drift, online := range map[string]int{"": 1, "1e-3": 1, "1e-8": 0, "reorder": 0, "exact": 0} {
		space := spaceOf(sample("attention", 1, 256, 8192, 32), realize.Budget{Drift: must(properties.ParseContract(drift))})
		plan := must(analyticPlan(space))
		if len(stepsOf(plan, "online")) != online || (len(must(space.Apply(plan)).Drifts()) > 0) != (online > 0) {
			t.Errorf("drift %q:\n%s", drift, plan)
		}
	}
}

func TestOneLongSumIsSharedAmongThreads(t *testing.T) {
	f := builder.New("main")
	plan := must(analyticPlan(spaceOf(f.Return(f.Arg(ir.F32, 1_000_003).Sum(0)), realize.Budget{})))
	if len(stepsOf(plan, "rfactor")) != 1 || len(stepsOf(plan, "tile")) == 0 {
		t.Error(plan)
	}
}

func TestTheMemoryBudgetIsMetOrTheSmallestIsNamed(t *testing.T) {
	text := sample("mlp", 1024, 256, 2048)
	_, err := analyticPlan(spaceOf(text, realize.Budget{Memory: 1}))
	if err == nil {
		t.Fatal("one byte was enough")
	}
	smallest := must(strconv.Atoi(regexp.MustCompile(`\((\d+) bytes\)`).FindStringSubmatch(err.Error())[1]))
	for _, budget := range []int{smallest, 256 << 10, 2 << 20} {
		space := spaceOf(text, realize.Budget{Memory: budget})
		if used := must(space.Apply(must(analyticPlan(space)))).Workspace(); used > budget {
			t.Errorf("%d bytes used of %d", used, budget)
		}
	}
}

func TestPreferencesLeanThePlan(t *testing.T) {
	choose := func(text string, wishes ...properties.Preference) (realize.Plan, int) {
		space := spaceOf(text, realize.Budget{Prefer: wishes})
		plan := must(analyticPlan(space))
		return plan, must(space.Apply(plan)).Workspace()
	}
	_, usual := choose(sample("mlp", 1024, 256, 2048))
	if _, frugal := choose(sample("mlp", 1024, 256, 2048), properties.PreferMemory); frugal >= usual {
		t.Errorf("%d bytes when memory is preferred, %d otherwise", frugal, usual)
	}
	stored, _ := choose(sample("softmax", 64, 512), properties.PreferStore)
	if recomputed, _ := choose(sample("softmax", 64, 512), properties.PreferRecompute); len(stepsOf(recomputed, "inline")) <= len(stepsOf(stored, "inline")) {
		t.Errorf("recompute:\n%sstore:\n%s", recomputed, stored)
	}
}

func TestTheChoiceIsDeterministic(t *testing.T) {
	for _, s := range corpus.Samples() {
		var sizes []int
		for _, size := range s.Sizes {
			sizes = append(sizes, size.Limit)
		}
		text := s.At(sizes...).Text
		first, second := must(analyticPlan(spaceOf(text, realize.Budget{}))), must(analyticPlan(spaceOf(text, realize.Budget{})))
		if first.String() != second.String() {
			t.Errorf("%s:\n%s\n%s", s.Name, first, second)
		}
	}
}

func TestOnlyTheCrowdedLayersAreFusedForMemory(t *testing.T) {
	f := builder.New("main")
	x := f.Arg(ir.F32, 2048, 128)
	for _, width := range []int{2048, 128, 128, 128, 128} {
		x = x.Matmul(f.Arg(ir.F32, x.Shape[1], width)).ReLU()
	}
	space := spaceOf(f.Return(x), realize.Budget{Memory: 3 << 20})
	schedule := must(space.Apply(must(analyticPlan(space))))
	if used := schedule.Workspace(); used > 3<<20 || schedule.Kernels.SharedBytes() == 0 {
		t.Errorf("%d bytes used\n%s", used, schedule)
	}
}

func TestAFewLongRowsAreNotSplit(t *testing.T) {
	for rows, splits := range map[int]bool{1: true, 3: true, 4: false} {
		plan := must(analyticPlan(spaceOf(sample("logsumexp", rows, 1<<19), realize.Budget{Drift: must(properties.ParseContract("reorder"))})))
		if len(stepsOf(plan, "rfactor")) > 0 != splits {
			t.Errorf("%d rows:\n%s", rows, plan)
		}
	}
}

// residualBlocks is a small convolutional network, whose activations shrink as its channels grow.
func residualBlocks(side int) string {
	f := builder.New("main")
	convolve := func(x builder.Value, channels, stride int) builder.Value {
		op, n := builder.Window("conv_2d_nchw_fchw", []int{stride, stride}, []int{1, 1}), x.Shape[2]/stride
		padded := x.Pad([]int{0, 0, 1, 1}, []int{0, 0, 1, 1}, 0)
		return f.Named(op, f.Full(ir.F32, 0, 1, channels, n, n), padded, f.Arg(ir.F32, channels, x.Shape[1], 3, 3))
	}
	x := f.Arg(ir.F32, 1, 3, side, side)
	for _, channels := range []int{16, 32} {
		x = convolve(x, channels, 2).ReLU()
		x = convolve(convolve(x, channels, 1).ReLU(), channels, 1).Add(x).ReLU()
	}
	return f.Return(x)
}

func TestATightBudgetIsFoundAndNamed(t *testing.T) {
	skipIfShort(t)
	const enough = 134668 // less than any plan needs that does not divide the budget
	choose := func(memory int) error {
		_, err := analyticPlan(spaceOf(residualBlocks(64), realize.Budget{Memory: memory, Drift: must(properties.ParseContract("reorder"))}))
		return err
	}
	err := choose(64 << 10)
	if err == nil {
		t.Fatal("half was enough")
	}
	named := must(strconv.Atoi(regexp.MustCompile(`\((\d+) bytes\)`).FindStringSubmatch(err.Error())[1]))
	if err := choose(named); err != nil || named > enough {
		t.Errorf("%d bytes were named: %v", named, err)
	}
}

func TestALargeResultBypassesTheCachesOnOneThreadToo(t *testing.T) {
	for elements, want := range map[int]int{1 << 16: 0, 5 << 20: 1} {
		f := builder.New("main")
		x := f.Arg(ir.F32, elements)
		plan := must(analyticPlan(spaceOn(1, f.Return(x.Add(x)), realize.Budget{})))
		if len(stepsOf(plan, "nontemporal")) != want {
			t.Errorf("%d elements:\n%s", elements, plan)
		}
	}
}

func TestAWindowOverMainMemoryTakesOneRowAtATime(t *testing.T) {
	for _, side := range []int{99, 114, 147} {
		plan := must(analyticPlan(spaceOf(sample("max_pool", 16, 64, side, side, 3, 2), realize.Budget{})))
		if first := stepsOf(plan, "unroll")[0]; slices.ContainsFunc(first.Loops, func(l directive.Cut) bool { return l.Loop == 1 }) {
			t.Errorf("side %d:\n%s", side, plan)
		}
	}
}

func TestBlocksAreShortEnoughToSkipWhatIsMasked(t *testing.T) {
	for _, c := range []struct {
		sizes []int
		least float64
	}{
		{[]int{8, 1024, 1024, 64}, 0.4},
		{[]int{12, 256, 256, 64}, 0.25},
		{[]int{8, 40, 1024, 48}, 0.8},
		{[]int{4, 5, 3014, 20}, 0.8},
	} {
		space := spaceOn(2, sample("causal_attention", c.sizes...), realize.Budget{})
		plan, most := must(analyticPlan(space)), 0.0
		for _, k := range must(space.Apply(plan)).Kernels.InOrder() {
			most = max(most, k.SkippedShare())
		}
		if most < c.least {
			t.Errorf("%v: %.2f of the blocks are skipped, want %.2f:\n%s", c.sizes, most, c.least, plan)
		}
	}
}
