package lawloom_test

import (
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/properties"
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

func TestALostRequirementFailsCompileAndRewrite(t *testing.T) {
	module, err := lawloom.Parse("softmax.mlir", []byte(`func.func @main(%x: tensor<4x100xf32>) -> tensor<4x100xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<4x100xf32>) outs(%x : tensor<4x100xf32>) -> tensor<4x100xf32>
  return %y : tensor<4x100xf32>
}`))
	if err != nil {
		t.Fatal(err)
	}
	laws, err := properties.LoadText(properties.Prelude(), "once.laws", []byte("policy once for online_reducible { require one_pass }"))
	if err != nil {
		t.Fatal(err)
	}
	for drift, lost := range map[string]bool{"": false, "reorder": true} {
		options := lawloom.Options{Laws: laws, Drift: drift}
		program, compiling := module.Compile(options)
		if compiling == nil {
			program.Close()
		}
		_, _, rewriting := module.Rewrite(lawloom.ToLoops, options)
		for _, err := range []error{compiling, rewriting} {
			if lost != (err != nil) || lost && !strings.HasPrefix(err.Error(), "softmax.mlir:2:3: error: policy once requires one_pass") {
				t.Errorf("with the drift %q: %v", drift, err)
			}
		}
	}
}
