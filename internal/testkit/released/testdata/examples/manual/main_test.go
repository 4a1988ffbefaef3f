package main

import (
	"context"
	"fmt"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/properties"
)

// main.go is the program of the released page on Go.
func Example() {
	main()
	// Output:
	// linalg.softmax
	// [0.25 0.25 0.25 0.25 0.50 0.50 0.00 0.00]
}

const exp = `func.func @main(%x: tensor<8x512xf32>) -> tensor<8x512xf32> {
  %y = linalg.exp ins(%x : tensor<8x512xf32>) outs(%x : tensor<8x512xf32>) -> tensor<8x512xf32>
  return %y : tensor<8x512xf32>
}`

// The middle lines are the released README's.
func Example_readme() {
	ctx, text, x := context.Background(), []byte(exp), make([]float32, 8*512)

	module, err := lawloom.Parse("model.mlir", text)
	program, err := module.Compile(lawloom.Options{})
	defer program.Close()
	results, err := program.Call(ctx, lawloom.Wrap(x, 8, 512)) // x is a []float32, and is not copied
	y := lawloom.Elements[float32](results[0])

	fmt.Println(len(y), y[0], err)
	// Output: 4096 1 <nil>
}

// The middle lines are those of the released page on Go, under "Rewriting MLIR".
func Example_rewrite() {
	module, _ := lawloom.Parse("model.mlir", []byte(exp))

	laws, err := properties.Load(properties.Prelude(), "mine.laws")
	text, remarks, err := module.Rewrite(lawloom.ToLoops, lawloom.Options{Laws: laws})

	fmt.Println(laws != nil, len(text) > len(exp), remarks, err)
	// Output: true true [] <nil>
}
