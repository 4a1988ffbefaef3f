package upstream_test

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
)

const module = `
func.func @main(%x: tensor<?x2xf32>, %s: f32) -> (tensor<?x2xf32>, f32) {
  %y = math.expm1 %x : tensor<?x2xf32>
  %n = arith.negf %s : f32
  return %y, %n : tensor<?x2xf32>, f32
}
func.func @softmax(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = linalg.softmax dimension(0) ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func @less(%a: bf16, %b: tensor<bf16>) -> i1 {
  %e = tensor.extract %b[] : tensor<bf16>
  %c = arith.cmpf olt, %a, %e : bf16
  return %c : i1
}
func.func @fill(%m: memref<3xi16>, %v: i16) {
  linalg.fill ins(%v : i16) outs(%m : memref<3xi16>)
  return
}`

func array(t ir.DType, shape []int, values ...float64) *ir.Array {
	a := ir.NewArray(t, shape...)
	for i, v := range values {
		a.SetFloat(i, v)
	}
	return a
}

func TestRunAll(t *testing.T) {
	got := upstream.RunAll(t, module, []upstream.Call{
		{Entry: "main", Args: []*ir.Array{array(ir.F32, []int{1, 2}, 1e-20, math.Inf(-1)), array(ir.F32, nil, 3)}},
		{Entry: "main", Args: []*ir.Array{array(ir.F32, []int{0, 2}), array(ir.F32, nil, -1)}},
		{Entry: "softmax", Args: []*ir.Array{array(ir.F32, []int{2}, 7, 7)}},
		{Entry: "less", Args: []*ir.Array{array(ir.BF16, nil, 1), array(ir.BF16, nil, 2)}},
		{Entry: "fill", Args: []*ir.Array{array(ir.I16, []int{3}), array(ir.I16, nil, -5)}},
	})
	want := [][]*ir.Array{
		{array(ir.F32, []int{1, 2}, 1e-20, -1), array(ir.F32, nil, -3)},
		{array(ir.F32, []int{0, 2}), array(ir.F32, nil, 1)},
		{array(ir.F32, []int{2}, 0.5, 0.5)},
		{array(ir.I1, nil, 1)},
		{array(ir.I16, []int{3}, -5, -5, -5), array(ir.I16, nil, -5)},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOptReportsDiagnostics(t *testing.T) {
	if _, err := upstream.Opt(t, "nonsense"); err == nil || !strings.Contains(err.Error(), "nonsense") {
		t.Errorf("got %v, want mlir-opt's message", err)
	}
}
