package ir_test

import (
	"testing"

	"github.com/lawloom/lawloom/ir"
)

func TestSplat(t *testing.T) {
	for _, test := range []struct {
		values []float64
		want   bool
	}{{nil, false}, {[]float64{2}, true}, {[]float64{2, 2, 2}, true}, {[]float64{2, 2, 3}, false}} {
		tensor := &ir.Tensor{Type: ir.F32, Data: ir.NewArray(ir.F32, len(test.values))}
		for i, v := range test.values {
			tensor.Data.SetFloat(i, v)
		}
		if got := tensor.Splat(); (got != nil) != test.want || test.want && got.Key() != ir.Number(ir.F32, 2).Key() {
			t.Errorf("%v: got %v", test.values, got)
		}
	}
}
