package lawloom_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/lawloom/lawloom"
)

func ExampleModule_Rewrite() {
	module, err := lawloom.Parse("twice.mlir", []byte(`
func.func @twice(%x: tensor<100xf32>, %z: tensor<4xcomplex<f32>>) -> (tensor<100xf32>, tensor<4xcomplex<f32>>) {
  %y = linalg.add ins(%x, %x : tensor<100xf32>, tensor<100xf32>) outs(%x : tensor<100xf32>) -> tensor<100xf32>
  %w = linalg.copy ins(%z : tensor<4xcomplex<f32>>) outs(%z : tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
  return %y, %w : tensor<100xf32>, tensor<4xcomplex<f32>>
}`))
	if err != nil {
		log.Fatal(err)
	}
	text, remarks, err := module.Rewrite(lawloom.ToLoops, lawloom.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(string(text), "linalg.add"), strings.Contains(string(text), "vector.store"))
	fmt.Println(remarks[0])
	// Output:
	// false true
	// twice.mlir:4:8: remark: linalg.copy is left alone: the type complex is not supported
}
