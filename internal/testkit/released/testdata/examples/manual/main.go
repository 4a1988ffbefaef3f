package main

import (
	"context"
	"fmt"
	"log"

	"github.com/lawloom/lawloom"
)

const text = `
func.func @main(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<?x4xf32>) outs(%x : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}`

func main() {
	module, err := lawloom.Parse("softmax.mlir", []byte(text))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(module.Classify(nil).Ops[0].Name)

	program, err := module.Compile(lawloom.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	x := []float32{7, 7, 7, 7, 0, 0, -1000, -1000}
	results, err := program.Call(context.Background(), lawloom.Wrap(x, 2, 4))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", lawloom.Elements[float32](results[0]))
}
