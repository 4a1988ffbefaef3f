package lawloom_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/realize"
)

// Each of these would run for hours.
var endless = map[string]string{
	"a recurrence": `func.func @main(%x: f32) -> f32 {
  %y = affine.for %i = 0 to 1000000000000 iter_args(%s = %x) -> f32 {
    %t = math.fma %s, %s, %x : f32
    affine.yield %t : f32
  }
  return %y : f32
}`,
	"a nest of short loops": `func.func @main(%x: f32) -> f32 {
  %m = memref.alloca() : memref<f32>
  affine.for %a = 0 to 100 { affine.for %b = 0 to 100 { affine.for %c = 0 to 100 {
  affine.for %d = 0 to 100 { affine.for %e = 0 to 100 { affine.for %f = 0 to 100 {
    %s = affine.load %m[] : memref<f32>
    %t = math.fma %s, %s, %x : f32
    affine.store %t, %m[] : memref<f32>
  }}}}}}
  %y = affine.load %m[] : memref<f32>
  return %y : f32
}`,
	"one reduction": `func.func @main(%x: f32) -> tensor<f32> {
  %a = tensor.splat %x : tensor<32768xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %y = linalg.generic {
    indexing_maps = [affine_map<(i, j, k) -> (i)>, affine_map<(i, j, k) -> (j)>, affine_map<(i, j, k) -> (k)>, affine_map<(i, j, k) -> ()>],
    iterator_types = ["reduction", "reduction", "reduction"]
  } ins(%a, %a, %a : tensor<32768xf32>, tensor<32768xf32>, tensor<32768xf32>) outs(%zero : tensor<f32>) {
  ^bb0(%p: f32, %q: f32, %r: f32, %sum: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %k = linalg.index 2 : index
    %ij = arith.xori %i, %j : index
    %ijk = arith.xori %ij, %k : index
    %n = arith.index_cast %ijk : index to i32
    %f = arith.sitofp %n : i32 to f32
    %t = math.fma %f, %p, %q : f32
    %u = arith.addf %sum, %t : f32
    linalg.yield %u : f32
  } -> tensor<f32>
  return %y : tensor<f32>
}`,
}

// A collection must end before the call does, so one that waits for it makes the test time out.
func TestAnyCallLetsTheCollectorRunAndCanBeCancelled(t *testing.T) {
	const plenty = 1 << 60
	for name, text := range endless {
		for _, options := range []lawloom.Options{{}, {Drift: "exact"}, {Plan: realize.Plan{}}} {
			program, ctx, done := compile(t, text, options), &countdown{Context: t.Context()}, make(chan error, 1)
			ctx.left.Store(plenty)
			go func() {
				_, err := program.Call(ctx, lawloom.Wrap([]float32{0.125}))
				done <- err
			}()
			for ctx.left.Load() > plenty-10 && len(done) == 0 {
				runtime.Gosched()
			}
			runtime.GC()
			ctx.left.Store(0)
			if err := <-done; !errors.Is(err, context.Canceled) {
				t.Errorf("%s, with %+v: got %v", name, options, err)
			}
		}
	}
}
