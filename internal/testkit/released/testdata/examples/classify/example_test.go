package classify_test

import (
	"fmt"
	"log"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

func ExampleGraphs() {
	file, err := mlir.Parse("softmax.mlir", []byte(`
func.func @main(%x: tensor<4x?xf32>) -> tensor<4x?xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<4x?xf32>) outs(%x : tensor<4x?xf32>) -> tensor<4x?xf32>
  return %y : tensor<4x?xf32>
}`))
	if err != nil {
		log.Fatal(err)
	}
	region := classify.Graphs(properties.Prelude(), file.Graphs()...).Regions[0]
	fmt.Println(region.Lines, region.Classes)
	for _, formula := range region.Summary.Merge {
		fmt.Println(formula)
	}
	// Output:
	// [3] [online_reducible reorderable_numeric tile_local]
	// s1 = maxnum(left.s1, right.s1)
	// s2 = exp(left.p - p) * left.s2 + exp(right.p - p) * right.s2
}
