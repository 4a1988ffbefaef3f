package polybench_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/corpus/internal/polybench"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/realize"
)

// untimed finds every plan as fast as the baseline.
type untimed struct{}

func (untimed) Measure(_ context.Context, _ realize.Plan, plans []realize.Plan, _ int) ([]costpolicy.Measurement, error) {
	all := make([]costpolicy.Measurement, len(plans))
	for i := range all {
		all[i].Failure = "not timed"
	}
	return all, nil
}

func TestAnAgentsActionsKeepEveryBit(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	taken := map[string]bool{}
	for i, k := range polybench.Kernels() {
		if testing.Short() && i%4 != 0 {
			continue
		}
		p, rng := k.Standard("SMALL"), rand.New(rand.NewPCG(1, uint64(i)))
		module, err := lawloom.Parse(k.Name+".mlir", []byte(p.MLIR()))
		check(t, err)
		options := lawloom.Options{Threads: 2, Drift: "exact", Plan: realize.Plan{}}
		run := func() []*ir.Array {
			program, err := module.Compile(options)
			check(t, err)
			defer func() { check(t, program.Close()) }()
			results, err := program.Call(t.Context(), p.Args()...)
			check(t, err)
			return results
		}
		want := run()
		lab, err := module.Lab(options, p.Args()...)
		check(t, err)
		env, err := costpolicy.NewEnv(lab.Space, untimed{}, costpolicy.EnvOptions{AsWritten: i%2 == 0})
		check(t, err)
		for steps := 0; !env.Done() && steps < 16; steps++ {
			actions := env.Mask().Actions
			action := actions[rng.IntN(len(actions))]
			_, err := env.Step(t.Context(), action)
			check(t, err)
			taken[action.Kind] = true
		}
		lab.Close()
		options.Plan = env.Plan()
		if err := arrays.Compare(run(), want, 0); err != nil {
			t.Errorf("%s: %v\n%s", k.Name, err, options.Plan)
		}
	}
	for _, kind := range []string{"transform", "unroll", "parallelize"} {
		if !taken[kind] {
			t.Errorf("no episode took %s", kind)
		}
	}
}
