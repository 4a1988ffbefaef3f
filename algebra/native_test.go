package algebra_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
)

// Every summary that has a drift bound is one that the realizer can compile.
func TestSummariesRunNatively(t *testing.T) {
	target := ir.Target{ISA: ir.AVX2, Threads: 2, L1: 32 << 10, L2: 1 << 20, L3: 32 << 20}
	if !target.ISA.Runs() {
		t.Skip("this machine does not run AVX2")
	}
	const n = 100
	drift, _ := properties.ParseContract("5e-3")
	for _, test := range formulas {
		if test.want != bounded && test.want != measured {
			continue
		}
		t.Run(test.formula, func(t *testing.T) {
			g, args := spell(t, test.formula, ir.F32, ir.Fixed(n), nil), mild(rand.New(rand.NewPCG(1, 2)), ir.F32, n)
			space, err := realize.NewSpace(g, properties.Prelude(), target, realize.Budget{Drift: drift})
			if err != nil {
				t.Fatal(err)
			}
			step := slices.MaxFunc(space.Program.Offers(), func(a, b dataflow.Offer) int { return len(a.Stages) - len(b.Stages) }).Step
			first := step.Names[0] + ":s1"
			plan := realize.Plan{step, {Verb: "fuse", Names: []string{first}}, {Verb: "stream", Names: []string{first}, Loops: []directive.Cut{{Loop: 1, Size: 16}}}}
			got := ir.NewArray(ir.F32, rows)
			runPlan(t, space, plan, [][]byte{args[0].Data, args[1].Data, args[2].Data}, got)
			if err := arrays.Compare([]*ir.Array{got}, []*ir.Array{asWritten(t, g, args)[g.Results[0].Tensor]}, 2e-5); err != nil {
				t.Errorf("%v, in\n%s", err, plan)
			}
		})
	}
}

// Every form is one that the realizer can compile, for each instruction set.
func TestFormsRunNatively(t *testing.T) {
	n, random := product(9, 21, 15), rand.New(rand.NewPCG(1, 2))
	extended := func(name, dims string) *ir.Expr { return ir.Cast(ir.OpConvert, ir.I32, n.read(name, ir.I8, dims, nil)) }
	drift, _ := properties.ParseContract("2e-2")
	type example struct {
		form      string
		stage     *ir.Stage
		tolerance float64
	}
	examples := []example{
		{"winograd2", convolutions["channels last"], 1e-5},
		{"winograd4", convolutions["padded"], 1e-5},
		{"separable", pool.fold("c h w", ir.OpMax, pool.read("a", ir.F32, "c 2h+y 2w+x", f32(-1))), 0},
		{"bf16", contractions["padded"], 1e-2},
	}
	for _, dot := range ir.Dots() {
		if d := dot.Info().Dot; !d.Sum.IsFloat() {
			examples = append(examples, example{d.Form, n.fold("i j", ir.OpAdd, op("mul", extended("a", "i k"), extended("b", "k j"))), 0})
		}
	}
	for _, test := range examples {
		s, out := test.stage, test.stage.Outputs[0].Tensor
		g := &ir.Graph{Stages: []*ir.Stage{s}, Results: []ir.Port{{Tensor: out, Shape: out.Shape}}}
		v := filled(s, func() float64 { return 40 * random.NormFloat64() })
		var args [][]byte
		for _, in := range s.Inputs() {
			g.Args, args = append(g.Args, ir.Port{Tensor: in, Shape: in.Shape}), append(args, v[in].Data)
		}
		want, target := v.run(t, s)[out], ir.Host()
		for _, target.ISA = range []ir.ISA{ir.AVX2, ir.AVX512} {
			t.Run(test.form+" with "+string(target.ISA), func(t *testing.T) {
				if !target.Runs() {
					t.Skip("this machine does not run it")
				}
				space, err := realize.NewSpace(g, properties.Prelude(), target, realize.Budget{Drift: drift})
				if err != nil {
					t.Fatal(err)
				}
				got := ir.NewArray(out.Type, want.Shape...)
				runPlan(t, space, realize.Plan{{Verb: "replace", Names: []string{out.Name, test.form}}}, args, got)
				if err := arrays.Compare([]*ir.Array{got}, []*ir.Array{want}, test.tolerance); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

// runPlan compiles a plan for a graph with one result, and calls it.
func runPlan(t *testing.T, space *realize.Space, plan realize.Plan, args [][]byte, result *ir.Array) {
	t.Helper()
	schedule, err := space.Apply(plan)
	if err != nil {
		t.Fatal(err)
	}
	executable, err := lower.Compile(schedule.Loops(), space.Target)
	if err != nil {
		t.Fatal(err)
	}
	defer executable.Close()
	if err := executable.Call(t.Context(), args, [][]byte{result.Data}); err != nil {
		t.Fatal(err)
	}
}
