package lawloom_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
)

// matvec takes a matrix with any number of rows.
const matvec = `
func.func @main(%m: tensor<?x3xf32>, %x: tensor<3xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %m, %c0 : tensor<?x3xf32>
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %y = linalg.matvec ins(%m, %x : tensor<?x3xf32>, tensor<3xf32>) outs(%init : tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}`

func Example() {
	module, err := lawloom.Parse("matvec.mlir", []byte(matvec))
	if err != nil {
		log.Fatal(err)
	}
	program, err := module.Compile(lawloom.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	m, x := []float32{1, 2, 3, 4, 5, 6}, []float32{1, 10, 100}
	results, err := program.Call(context.Background(), lawloom.Wrap(m, 2, 3), lawloom.Wrap(x, 3))
	fmt.Println(lawloom.Elements[float32](results[0]), err)
	// Output: [321 654] <nil>
}

// Weights are fixed when the program is compiled, and results go to the caller's memory.
func ExampleProgram_CallInto() {
	module, err := lawloom.Parse("matvec.mlir", []byte(matvec))
	if err != nil {
		log.Fatal(err)
	}
	weights := map[int]*lawloom.Array{0: lawloom.Wrap([]float32{1, 2, 3, 4, 5, 6}, 2, 3)}
	program, err := module.Compile(lawloom.Options{Weights: weights, Drift: "exact", Threads: 1})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	x, y := []float32{1, 0, -1}, make([]float32, 2)
	err = program.CallInto(context.Background(), []*lawloom.Array{lawloom.Wrap(y, 2)}, lawloom.Wrap(x, 3))
	fmt.Println(y, err)
	// Output: [-2 -2] <nil>
}

// One pass can compute a variance, but a mean absolute deviation takes two.
func ExampleModule_Classify() {
	for _, name := range []string{"variance", "mean_deviation"} {
		module, err := lawloom.Parse(name, []byte(corpus.MustFind(name).At(8, 1000).Text))
		if err != nil {
			log.Fatal(err)
		}
		passes := 0
		for _, region := range module.Classify(nil).Regions {
			if slices.Contains(region.Classes, "online_reducible") {
				passes++
			}
		}
		fmt.Println(name, passes)
	}
	// Output:
	// variance 1
	// mean_deviation 2
}

// An agent of your own makes a plan. This one takes the last action of each mask.
func ExampleModule_Lab() {
	module := must(lawloom.Parse("matvec.mlir", []byte(matvec)))
	m, x := lawloom.Wrap([]float32{1, 2, 3, 4, 5, 6}, 2, 3), lawloom.Wrap([]float32{1, 10, 100}, 3)
	lab := must(module.Lab(lawloom.Options{}, m, x))
	defer lab.Close()

	env := must(costpolicy.NewEnv(lab.Space, lab.Measurer, costpolicy.EnvOptions{AsWritten: true}))
	for !env.Done() && ir.Host().Runs() {
		actions := env.Mask().Actions
		must(env.Step(context.Background(), actions[len(actions)-1]))
	}

	program := must(module.Compile(lawloom.Options{Plan: env.Plan()}))
	defer program.Close()
	fmt.Println(lawloom.Elements[float32](must(program.Call(context.Background(), m, x))[0]))
	// Output: [321 654]
}
