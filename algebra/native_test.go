package algebra_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// Every summary that has a drift bound is one that the realizer can compile.
func TestSummariesRunNatively(t *testing.T) {
	target := ir.Target{ISA: ir.AVX2, Threads: 2, L1: 32 << 10, L2: 1 << 20, L3: 32 << 20}
	if !target.ISA.Runs() {
		t.Skip("this machine does not run AVX2")
	}
	const n = 100
	drift, _ := properties.ParseContract("1e-3")
	for _, test := range formulas {
		if test.want != bounded {
			continue
		}
		t.Run(test.formula, func(t *testing.T) {
			g, args := spell(t, test.formula, ir.F32, ir.Fixed(n), nil), mild(rand.New(rand.NewPCG(1, 2)), ir.F32, n)
			space, err := realize.NewSpace(g, properties.Prelude(), target, realize.Budget{Drift: drift})
			if err != nil {
				t.Fatal(err)
			}
			step := slices.MaxFunc(space.Rewrites(), func(a, b realize.Rewrite) int { return len(a.Stages) - len(b.Stages) }).Step
			first := step.Names[0] + ":s1"
			schedule, err := space.Apply(realize.Plan{step, {Verb: "fuse", Names: []string{first}}, {Verb: "stream", Names: []string{first}, Loops: []realize.Cut{{Loop: 1, Size: 16}}}})
			if err != nil {
				t.Fatal(err)
			}
			executable, err := lower.Compile(schedule.Loops(), target)
			if err != nil {
				t.Fatal(err)
			}
			defer executable.Close()
			got := ir.NewArray(ir.F32, rows)
			if err := executable.Call(t.Context(), [][]byte{args[0].Data, args[1].Data, args[2].Data}, [][]byte{got.Data}); err != nil {
				t.Fatal(err)
			}
			if err := arrays.Compare([]*ir.Array{got}, []*ir.Array{asWritten(t, g, args)[g.Results[0].Tensor]}, 2e-5); err != nil {
				t.Errorf("%v, in\n%s", err, schedule)
			}
		})
	}
}
