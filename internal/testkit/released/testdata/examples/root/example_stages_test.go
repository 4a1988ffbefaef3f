package lawloom_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// matvecGraph reads the function for a matrix of two rows.
func matvecGraph() *ir.Graph {
	return must(must(mlir.Parse("matvec.mlir", []byte(matvec))).Graph("main", [][]int{{2, 3}, {3}}))
}

// The reader and the interpreter need no laws, and generate no code.
func Example_interpret() {
	m, x := lawloom.Wrap([]float32{1, 2, 3, 4, 5, 6}, 2, 3), lawloom.Wrap([]float32{1, 10, 100}, 3)
	results := must(interp.Run(context.Background(), matvecGraph(), []*ir.Array{m, x}))
	fmt.Println(lawloom.Elements[float32](results[0]))
	// Output: [321 654]
}

// These are the stages of Compile, one by one. A plan can be kept as text, or edited.
func Example_stages() {
	target := ir.Host()
	space := must(realize.NewSpace(normal.Form(matvecGraph()), properties.Prelude(), target, realize.Budget{}))
	text := must(costpolicy.Choose(space)).String()
	schedule := must(space.Apply(must(realize.ParsePlan("matvec.plan", []byte(text)))))

	m, x, y := lawloom.Wrap([]float32{1, 2, 3, 4, 5, 6}), lawloom.Wrap([]float32{1, 10, 100}), ir.NewArray(ir.F32, 2)
	code, err := lower.Compile(schedule.Loops(), target)
	if err == nil {
		defer code.Close()
		err = code.Call(context.Background(), [][]byte{m.Data, x.Data}, [][]byte{y.Data})
	}
	fmt.Println(errors.Is(err, lower.ErrNotNative) || lawloom.Elements[float32](y)[1] == 654)
	// Output: true
}

// The empty plan is legal. The code may be for another machine.
func Example_object() {
	target := ir.Target{ISA: ir.AVX512, Threads: 1, L1: 32 << 10, L2: 1 << 20, L3: 32 << 20}
	space := must(realize.NewSpace(normal.Form(matvecGraph()), properties.Prelude(), target, realize.Budget{}))
	object, _, err := lower.Build(must(space.Apply(nil)).Loops(), target, lower.Signature{
		Name:    "matvec",
		Args:    []lower.Port{{Type: ir.F32, Shape: []int{2, 3}}, {Position: 1, Type: ir.F32, Shape: []int{3}}},
		Results: []lower.Port{{Type: ir.F32, Shape: []int{2}}},
	})
	fmt.Printf("%.4q %v\n", object, err)
	// Output: "\x7fELF" <nil>
}

// An error starts with its place in the text.
func ExampleParse() {
	_, err := lawloom.Parse("bad.mlir", []byte("func.func @main() {\n  return %x : f32\n}"))
	fmt.Printf("%.20s\n", err)
	// Output: bad.mlir:2:10: error
}

func ExampleProgram_Call_cancelled() {
	program := must(must(lawloom.Parse("matvec.mlir", []byte(matvec))).Compile(lawloom.Options{}))
	defer program.Close()

	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := program.Call(ctx, ir.NewArray(ir.F32, 1000, 3), ir.NewArray(ir.F32, 3))
	fmt.Println(err)
	// Output: context canceled
}
