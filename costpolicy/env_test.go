package costpolicy_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/realize"
)

var stop = costpolicy.Action{Kind: "stop"}

func envOf(text string, budget realize.Budget, options costpolicy.EnvOptions) (*costpolicy.Env, *simulator) {
	machine := &simulator{space: spaceOf(text, budget)}
	return must(costpolicy.NewEnv(machine.space, machine, options)), machine
}

// wander takes actions of the mask to the end of an episode, a kind at a time, and returns the sum of the rewards.
func wander(t *testing.T, env *costpolicy.Env, rng *rand.Rand, each func(costpolicy.Action)) (total costpolicy.Reward) {
	for !env.Done() {
		mask, kinds := env.Mask(), map[string]int{}
		var action costpolicy.Action
		for _, a := range mask.Actions {
			kinds[a.Kind]++
		}
		sum := 0.0
		for _, a := range mask.Actions {
			if sum += 1 / float64(kinds[a.Kind]); rng.Float64()*sum < 1/float64(kinds[a.Kind]) {
				action = a
			}
		}
		reward, err := env.Step(t.Context(), action)
		if err != nil {
			t.Fatalf("%+v is in the mask: %v", action, err)
		}
		total.Speed, total.Workspace, total.CodeSize = total.Speed+reward.Speed, total.Workspace+reward.Workspace, total.CodeSize+reward.CodeSize
		each(action)
	}
	return total
}

func TestToStopEverywhereIsToKeepTheStart(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, s := range corpus.Samples() {
		text := s.Text(s.RandomSizes(rng)...)
		for _, asWritten := range []bool{false, true} {
			env, machine := envOf(text, realize.Budget{}, costpolicy.EnvOptions{AsWritten: asWritten})
			want := must(analyticPlan(machine.space))
			if asWritten {
				want = must(machine.space.Apply(nil)).Plan()
			}
			for !env.Done() {
				must(env.Step(t.Context(), stop))
			}
			if diff := cmp.Diff(want.String(), env.Plan().String()); diff != "" || len(machine.plans) > 0 {
				t.Errorf("%s: %d measurements\n%s", s.Name, len(machine.plans), diff)
			}
		}
	}
}

func TestWhateverTheMaskAllowsGivesTheInterpretersResults(t *testing.T) {
	skipIfShort(t)
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	rng, taken := rand.New(rand.NewPCG(2, 2)), map[string]bool{}
	var programs []corpus.Program
	for _, s := range slices.Concat(corpus.Samples(), corpus.Samples()) {
		programs = append(programs, s.At(s.RandomSizes(rng)...))
	}
	// This one is large enough to start with a law, which can be taken back.
	programs = append(programs, slices.Repeat([]corpus.Program{corpus.MustFind("attention").At(1, 64, 1024, 8)}, 6)...)
	for i, p := range programs {
		options, tolerance := lawloom.Options{Threads: 2}, 2e-4
		if i%3 == 0 {
			options.Drift, tolerance = "exact", 0
		}
		module := must(lawloom.Parse("test.mlir", []byte(p.Text)))
		lab := must(module.Lab(options))
		env := must(costpolicy.NewEnv(lab.Space, &simulator{space: lab.Space}, costpolicy.EnvOptions{AsWritten: i%2 == 0}))
		wander(t, env, rng, func(a costpolicy.Action) { taken[a.Kind] = true })
		options.Plan = env.Plan()
		program := must(module.Compile(options))
		want := must(interp.Run(t.Context(), must(must(mlir.Parse("test.mlir", []byte(p.Text))).Graph("", nil)), p.Args))
		if err := arrays.Compare(must(program.Call(t.Context(), p.Args...)), want, tolerance); err != nil {
			t.Errorf("%v\n%s%s", err, p.Text, options.Plan)
		}
		program.Close()
	}
	for _, kind := range []string{"parallelize", "tile", "vectorize", "unroll", "interchange", "pack", "reverse", "law", "inline", "fuse", "split", "store", "undo"} {
		if !taken[kind] {
			t.Errorf("no episode took %s", kind)
		}
	}
}

func TestActionsOverTheMemoryBudgetAreMasked(t *testing.T) {
	text, budget := sample("attention", 1, 128, 512, 32), realize.Budget{Memory: 96 << 10}
	for _, limit := range []realize.Budget{budget, {}} {
		env, _ := envOf(text, limit, costpolicy.EnvOptions{})
		rng, most := rand.New(rand.NewPCG(3, 3)), 0
		for range 2 {
			env.Reset()
			wander(t, env, rng, func(costpolicy.Action) { most = max(most, env.Observe().WorkspaceBytes) })
		}
		if (most > budget.Memory) != (limit.Memory == 0) {
			t.Errorf("under a budget of %d, a plan needed %d bytes", limit.Memory, most)
		}
	}
}

func TestRewardsAddUpToTheWholeImprovement(t *testing.T) {
	for _, everyStep := range []bool{false, true} {
		env, machine := envOf(sample("softmax", 64, 300), realize.Budget{}, costpolicy.EnvOptions{AsWritten: true, EveryStep: everyStep})
		before, _ := machine.seconds(env.Plan())
		workspace := env.Observe().WorkspaceBytes
		total := wander(t, env, rand.New(rand.NewPCG(4, 4)), func(costpolicy.Action) {})
		after, _ := machine.seconds(env.Plan())
		if math.Abs(total.Speed-math.Log(before/after)) > 1e-9 || (total.Workspace > 0) != (env.Observe().WorkspaceBytes < workspace) || total.CodeSize >= 0 {
			t.Errorf("%+v, from %g s to %g s", total, before, after)
		}
		if (len(machine.plans) > 2) != everyStep {
			t.Errorf("%d plans were measured", len(machine.plans))
		}
	}
}

func TestAFailedPlanEarnsNothing(t *testing.T) {
	env, machine := envOf(sample("softmax", 64, 300), realize.Budget{}, costpolicy.EnvOptions{AsWritten: true})
	start := env.Plan().String()
	machine.fails = func(plan realize.Plan) bool { return plan.String() != start }
	if total := wander(t, env, rand.New(rand.NewPCG(4, 4)), func(costpolicy.Action) {}); total.Speed >= 0 || total.CodeSize != 0 {
		t.Errorf("%+v", total)
	}
}

func TestAStreamsStateIsNotPacked(t *testing.T) {
	env, _ := envOf(sample("attention", 2, 64, 2048, 32), realize.Budget{}, costpolicy.EnvOptions{})
	packs := 0
	for ; !env.Done(); must(env.Step(t.Context(), stop)) {
		for _, a := range env.Mask().Actions { // which tries every move
			if a.Kind == "pack" {
				packs++
				must(env.Fork().Step(t.Context(), a))
			}
		}
	}
	if packs == 0 {
		t.Error("nothing could be packed")
	}
}

func TestAForkAndAMaskedActionLeaveAnEnvironmentAsItWas(t *testing.T) {
	env, _ := envOf(sample("batch_matmul", 3, 40, 24, 64), realize.Budget{}, costpolicy.EnvOptions{AsWritten: true})
	for env.Observe().Decision != nil {
		must(env.Step(t.Context(), stop))
	}
	plan, seen := env.Plan().String(), env.Observe()
	fork := env.Fork()
	must(fork.Step(t.Context(), costpolicy.Action{Kind: "interchange", Order: []int{2, 0, 1, 3}})) // which is no swap
	for _, masked := range []costpolicy.Action{
		{Kind: "jump"}, {Kind: "law"}, {Kind: "vectorize", Loop: 9}, {Kind: "unroll", Loop: 1, Size: -4}, {Kind: "pack", Tensor: "%none"},
		{Kind: "interchange"}, {Kind: "interchange", Order: []int{0, 1, 2, 3}}, {Kind: "interchange", Order: []int{3, 0, 1, 2}}, {Kind: "interchange", Order: []int{1, 1, 0, 3}},
	} {
		if _, err := env.Step(t.Context(), masked); !errors.Is(err, costpolicy.ErrMasked) {
			t.Errorf("%+v: %v", masked, err)
		}
	}
	if diff := cmp.Diff(seen, env.Observe()); diff != "" || env.Plan().String() != plan || !slices.Equal(fork.Observe().Consumer.Order, []int{2, 0, 1, 3}) {
		t.Errorf("%s\n%s", diff, fork.Plan())
	}
	i := slices.IndexFunc(seen.Consumer.Accesses, func(a costpolicy.Access) bool { return a.Tensor == "%arg1" })
	want := costpolicy.Access{Tensor: "%arg1", Matrix: [][]int{{1, 0, 0, 0}, {0, 0, 0, 1}, {0, 0, 1, 0}}, FootprintBytes: 3 * 24 * 64 * 4}
	if diff := cmp.Diff(want, seen.Consumer.Accesses[i]); diff != "" || seen.Consumer.Operations["fma"] != 3*40*24*64 || !slices.Contains(seen.Consumer.Properties, "mergeable") {
		t.Errorf("%s\n%+v", diff, seen.Consumer)
	}
}
