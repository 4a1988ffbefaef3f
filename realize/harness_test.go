package realize_test

import (
	"testing"

	"github.com/lawloom/lawloom/internal/testkit/guarded"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// machine is a fixed target, so that the plans under test do not depend on the host.
func machine(isa ir.ISA) ir.Target {
	return ir.Target{ISA: isa, Threads: 2, L1: 32 << 10, L2: 1 << 20, L3: 32 << 20}
}

// eachISA runs a test for each instruction set that this machine executes.
func eachISA(t *testing.T, test func(t *testing.T, target ir.Target)) {
	for _, isa := range []ir.ISA{ir.AVX2, ir.AVX512} {
		t.Run(string(isa), func(t *testing.T) {
			if !isa.Runs() {
				t.Skipf("this machine does not run %s", isa)
			}
			test(t, machine(isa))
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func graphOf(text, entry string) *ir.Graph {
	return must(must(mlir.Parse("test.mlir", []byte(text))).Graph(entry, nil))
}

func spaceOf(g *ir.Graph, target ir.Target, drift string) *realize.Space {
	budget := realize.Budget{Drift: must(properties.ParseContract(drift))}
	return must(realize.NewSpace(normal.Form(g), properties.Prelude(), target, budget))
}

func interpret(t *testing.T, g *ir.Graph, args []*ir.Array) []*ir.Array {
	return must(interp.Run(t.Context(), g, args))
}

// execute runs a plan, by way of its text, with a guard page against one end of every argument and result.
func execute(t *testing.T, space *realize.Space, plan realize.Plan, args, like []*ir.Array, atEnd bool) ([]*ir.Array, error) {
	t.Helper()
	schedule, err := space.Apply(must(realize.ParsePlan("test.plan", []byte(plan.String()))))
	if err != nil {
		t.Fatalf("%v\n%s", err, plan)
	}
	program := schedule.Loops()
	if err := program.Verify(); err != nil {
		t.Fatalf("%v\n%s", err, plan)
	}
	executable := must(lower.Compile(program, space.Target))
	defer executable.Close()
	var in, out [][]byte
	for i, a := range args {
		in = append(in, guarded.Bytes(t, len(a.Data), atEnd))
		copy(in[i], a.Data)
	}
	var results []*ir.Array
	for i, a := range like {
		out = append(out, guarded.Bytes(t, len(a.Data), atEnd))
		for j := range out[i] {
			out[i][j] = 0xa5 // an element that is never written must not pass for a zero
		}
		results = append(results, &ir.Array{Type: a.Type, Shape: a.Shape, Data: out[i]})
	}
	return results, executable.CallAt(t.Context(), symbolsIn(space, args), in, out)
}

// symbolsIn returns the values that some arguments give to the symbols of a graph.
func symbolsIn(space *realize.Space, args []*ir.Array) []int {
	g := space.Program.Source
	sizes := make([]int, g.Symbols())
	if len(sizes) > 0 && !g.ReadSizes(sizes, func(i int) []int { return args[i].Shape }) {
		panic("the graph does not take these shapes")
	}
	return sizes
}

// check compares a plan's results with those wanted. A tolerance of 0 asks for the same bits.
func check(t *testing.T, space *realize.Space, plan realize.Plan, args, want []*ir.Array, tolerance float64) {
	t.Helper()
	for _, atEnd := range []bool{true, false} {
		got, err := execute(t, space, plan, args, want, atEnd)
		if err == nil {
			err = arrays.Compare(got, want, tolerance)
		}
		if err != nil {
			t.Fatalf("%v\n%s%s", err, plan, must(space.Apply(plan)))
		}
	}
}

func toleranceOf(drift string) float64 {
	if drift == "exact" {
		return 0
	}
	return 2e-4
}
