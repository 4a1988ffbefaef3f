package eviction_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/tools/eviction"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

func subjectOf(t *testing.T, compute func(x builder.Value) builder.Value) (*eviction.Subject, *measure.Program) {
	t.Helper()
	if !ir.AVX2.Runs() {
		t.Skip("this machine has no AVX2")
	}
	f := builder.New("main")
	r := driver.Request{Name: "test.mlir", Text: []byte(f.Return(compute(f.Arg(ir.F32, 64, 64)))), ISA: ir.AVX2, Policy: "analytic"}
	options, err := r.Options()
	if err != nil {
		t.Fatal(err)
	}
	p, err := measure.Load(t.Context(), r, false)
	if err != nil {
		t.Fatal(err)
	}
	s, err := eviction.Compile(p, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s, p
}

// crowded has two kernels, each with more constants than there are registers.
func crowded(x builder.Value) builder.Value {
	y := x.Apply("math.tanh").Apply("math.exp")
	return y.Matmul(y).Apply("math.log").Apply("math.erf")
}

// play ends an episode, and returns the last reward and how many steps it took.
func play(t *testing.T, env *eviction.Env, act func() eviction.Action) (reward costpolicy.Reward, steps int) {
	t.Helper()
	for ; !env.Done(); steps++ {
		if reward != (costpolicy.Reward{}) {
			t.Fatalf("step %d had the reward %v", steps, reward)
		}
		var err error
		if reward, err = env.Step(t.Context(), act()); err != nil {
			t.Fatal(err)
		}
	}
	return reward, steps
}

func TestRandomEpisodesAgreeWithTheInterpreter(t *testing.T) {
	s, p := subjectOf(t, crowded)
	env, rng := eviction.NewEnv(s), rand.New(rand.NewPCG(1, 2))
	for range 3 {
		env.Reset()
		var answers []int
		reward, _ := play(t, env, func() eviction.Action {
			a := env.Mask()[1+rng.IntN(len(env.Mask())-1)]
			answers = append(answers, *a.Candidate)
			return a
		})
		if reward.Speed == 0 {
			t.Error("other code was not timed")
		}
		replayed := s.Allocate(func(*lower.Eviction) (next int) { next, answers = answers[0], answers[1:]; return next })
		if err := s.Revise(replayed...); err != nil || len(answers) > 0 {
			t.Fatal(err, answers)
		}
		if verdicts, err := measure.Verify(t.Context(), s.Executable, p.Inputs, 1e-4); err != nil || !verdicts[0].Passed {
			t.Fatal(err, verdicts)
		}
	}
}

func TestTheHeuristicGetsNoReward(t *testing.T) {
	s, _ := subjectOf(t, crowded)
	env := eviction.NewEnv(s)
	stopped, functions := play(t, env, func() eviction.Action { return eviction.Action{Kind: "stop"} })
	env.Reset()
	echoed, evictions := play(t, env, func() eviction.Action { return env.Mask()[1+env.Eviction.Heuristic] })
	if none := (costpolicy.Reward{}); stopped != none || echoed != none || functions < 2 || evictions <= functions {
		t.Errorf("%d stops got %v, and %d evictions %v", functions, stopped, evictions, echoed)
	}
}

func TestForksAndMaskedActionsChangeNothing(t *testing.T) {
	s, _ := subjectOf(t, crowded)
	env, twin := eviction.NewEnv(s), eviction.NewEnv(s)
	for !env.Done() {
		fork, n := *env, len(env.Eviction.Candidates)
		for _, a := range []eviction.Action{{}, {Kind: "evict"}, {Kind: "evict", Candidate: &n}, {Kind: "evict", Candidate: new(-1)}, {Kind: "stop", Candidate: new(0)}} {
			if _, err := env.Step(t.Context(), a); !errors.Is(err, costpolicy.ErrMasked) {
				t.Fatalf("%v got %v", a, err)
			}
		}
		for _, step := range []struct {
			*eviction.Env
			candidate int
		}{{env, 0}, {&fork, n - 1}, {twin, 0}} {
			if _, err := step.Step(t.Context(), eviction.Action{Kind: "evict", Candidate: &step.candidate}); err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(env.Observation, twin.Observation) {
			t.Fatalf("got %+v, want %+v", env.Eviction, twin.Eviction)
		}
	}
}

func TestEnoughRegistersLeaveNothingToDecide(t *testing.T) {
	s, _ := subjectOf(t, builder.Value.ReLU)
	env := eviction.NewEnv(s)
	if _, err := env.Step(t.Context(), eviction.Action{Kind: "stop"}); !env.Done() || len(env.Mask()) > 0 || !errors.Is(err, costpolicy.ErrMasked) {
		t.Errorf("got %v, with the mask %v", err, env.Mask())
	}
}
