package mlir_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

func TestFrontEndsAgreeWithUpstream(t *testing.T) {
	text := testdata(t, "frontends.mlir")
	agree(t, opt(t, text, "--convert-complex-to-standard"), randomCalls(t, text), 1e-6, spellings(t, text)...)
}

func array(t ir.DType, values []float64, shape ...int) *ir.Array {
	a := ir.NewArray(t, shape...)
	for i, v := range values {
		a.SetFloat(i, v)
	}
	return a
}

func wantResults(t *testing.T, text string, args []*ir.Array, want ...*ir.Array) {
	t.Helper()
	got, err := interpret(t, parse(t, text), "", args...)
	if err == nil {
		err = arrays.Compare(got, want, 1e-6)
	}
	if err != nil {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestComplexArgumentsArePairs(t *testing.T) {
	wantResults(t, `func.func private @over(%z: complex<f32>, %w: complex<f32>) -> complex<f32> {
  %q = complex.div %z, %w : complex<f32>
  return %q : complex<f32>
}
func.func @main(%z: tensor<?xcomplex<f32>>, %w: complex<f32>) -> tensor<?xcomplex<f32>> {
  %c0 = arith.constant 0 : index
  %first = tensor.extract %z[%c0] : tensor<?xcomplex<f32>>
  %q = call @over(%first, %w) : (complex<f32>, complex<f32>) -> complex<f32>
  %p = tensor.pad %z low[0] high[1] { ^bb0(%i: index): tensor.yield %q : complex<f32> } : tensor<?xcomplex<f32>> to tensor<?xcomplex<f32>>
  return %p : tensor<?xcomplex<f32>>
}`, []*ir.Array{array(ir.F32, []float64{1, 2, 3, 4}, 2, 2), array(ir.F32, []float64{0, 1}, 2)}, array(ir.F32, []float64{1, 2, 3, 4, 2, -1}, 3, 2))
}

func TestComplexProducts(t *testing.T) {
	wantResults(t, `func.func @main(%a: tensor<1x2xcomplex<f32>>, %x: tensor<2xcomplex<f32>>) -> tensor<1xcomplex<f32>> {
  %zero = arith.constant dense<(0.0, 0.0)> : tensor<1xcomplex<f32>>
  %y = linalg.matvec ins(%a, %x : tensor<1x2xcomplex<f32>>, tensor<2xcomplex<f32>>) outs(%zero : tensor<1xcomplex<f32>>) -> tensor<1xcomplex<f32>>
  return %y : tensor<1xcomplex<f32>>
}`, []*ir.Array{array(ir.F32, []float64{1, 2, 3, 4}, 1, 2, 2), array(ir.F32, []float64{0, 1, 2, 0}, 2, 2)}, array(ir.F32, []float64{4, 9}, 1, 2))
}

// Upstream rounds a literal with APFloat, and prints it as its bytes or as the number that they stand for.
func TestSmallFloatsRoundAsUpstreamDoes(t *testing.T) {
	var numbers []float64
	var literals []string
	for exponent := -20; exponent <= 17; exponent++ {
		for step := range 64 { // twice as fine as the finest type, so that it has every tie
			v := math.Ldexp(1+float64(step/2)/32, exponent) * float64(1-step%2*2)
			numbers, literals = append(numbers, v), append(literals, fmt.Sprintf("%.30e", v))
		}
	}
	var text strings.Builder
	names := strings.Fields("f8E5M2 f8E4M3 f8E3M4 f8E4M3FN f8E5M2FNUZ f8E4M3FNUZ f8E4M3B11FNUZ f6E3M2FN f6E2M3FN f4E2M1FN")
	for _, name := range names {
		fmt.Fprintf(&text, `func.func @%[1]s(%%x: tensor<%[2]dxf32>) -> (tensor<%[2]dx%[1]s>, tensor<%[2]dx%[1]s>, tensor<%[2]dxf32>, tensor<%[2]dxf32>) {
  %%known = arith.constant dense<[%[3]s]> : tensor<%[2]dx%[1]s>
  %%rounded = arith.truncf %%x : tensor<%[2]dxf32> to tensor<%[2]dx%[1]s>
  %%folded = arith.extf %%known : tensor<%[2]dx%[1]s> to tensor<%[2]dxf32>
  %%widened = arith.extf %%rounded : tensor<%[2]dx%[1]s> to tensor<%[2]dxf32>
  return %%known, %%rounded, %%folded, %%widened : tensor<%[2]dx%[1]s>, tensor<%[2]dx%[1]s>, tensor<%[2]dxf32>, tensor<%[2]dxf32>
}
`, name, len(numbers), strings.Join(literals, ", "))
	}
	ours, theirs := parse(t, text.String()), parse(t, opt(t, text.String(), "--canonicalize"))
	for _, name := range names {
		x := array(ir.F32, numbers, len(numbers))
		got, err := interpret(t, ours, name, x)
		want, theirErr := interpret(t, theirs, name, x)
		if err = cmp.Or(err, theirErr); err == nil {
			err = arrays.Compare(got, []*ir.Array{want[0], want[0], want[2], want[2]}, 0)
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestASelectMayDropAReadOutOfRange(t *testing.T) {
	const shift = `%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index %zero = arith.constant 0.0 : f32
    %p = arith.subi %i, %c1 : index
    %v = tensor.extract %x[%p] : tensor<3xf32>
    %twice = arith.addf %v, %v : f32
    %inside = arith.cmpi TEST, %i, %c0 : index
    %r = arith.select %inside, %twice, %zero : f32`
	x := []*ir.Array{array(ir.F32, []float64{1, 2, 3}, 3)}
	for _, body := range []string{
		"%y = tensor.generate { ^bb0(%i: index): " + shift + " tensor.yield %r : f32 } : tensor<3xf32>",
		"%y = affine.for %i = 0 to 3 iter_args(%t = %x) -> tensor<3xf32> { " + shift + " %u = tensor.insert %r into %t[%i] : tensor<3xf32> affine.yield %u : tensor<3xf32> }",
	} {
		text := "func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {\n" + body + "\nreturn %y : tensor<3xf32> }"
		wantResults(t, strings.Replace(text, "TEST", "sgt", 1), x, array(ir.F32, []float64{0, 2, 4}, 3))
		if _, err := interpret(t, parse(t, strings.Replace(text, "TEST", "sge", 1)), "", x...); err == nil || !strings.Contains(err.Error(), "index -1 is out of range") {
			t.Errorf("a read that is chosen gives %v", err)
		}
	}
}

func TestTorchScans(t *testing.T) {
	const text = `func.func @main(%x: tensor<3x2xi32>, %start: tensor<2xi32>) -> (tensor<3x2xi32>, tensor<2xi32>) {
  %e = tensor.empty() : tensor<3x2xi32>
  %r:2 = tm_tensor.scan dimension(0) inclusive(FLAG) ins(%x : tensor<3x2xi32>) outs(%e, %start : tensor<3x2xi32>, tensor<2xi32>) {
  ^bb0(%a: i32, %b: i32):
    %s = arith.subi %a, %b : i32
    tm_tensor.yield %s : i32
  } -> tensor<3x2xi32>, tensor<2xi32>
  return %r#0, %r#1 : tensor<3x2xi32>, tensor<2xi32>
}`
	args := []*ir.Array{array(ir.I32, []float64{1, 2, 3, 4, 5, 6}, 3, 2), array(ir.I32, []float64{10, 20}, 2)}
	wantResults(t, strings.Replace(text, "FLAG", "true", 1), args, array(ir.I32, []float64{1, 2, -2, -2, -7, -8}, 3, 2), array(ir.I32, []float64{-7, -8}, 2))
	wantResults(t, strings.Replace(text, "FLAG", "false", 1), args, array(ir.I32, []float64{10, 20, 9, 18, 6, 14}, 3, 2), array(ir.I32, []float64{6, 14}, 2))
}

func TestTorchScatters(t *testing.T) {
	wantResults(t, `func.func @main(%u: tensor<3x2xi32>, %at: tensor<3x1xi32>, %t: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false) ins(%u, %at : tensor<3x2xi32>, tensor<3x1xi32>) outs(%t : tensor<2x2xi32>) {
  ^bb0(%new: i32, %old: i32):
    %s = arith.subi %new, %old : i32
    tm_tensor.yield %s : i32
  } -> tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}`, []*ir.Array{array(ir.I32, []float64{1, 2, 3, 4, 50, 60}, 3, 2), array(ir.I32, []float64{1, 0, 1}, 3, 1), array(ir.I32, []float64{10, 20, 30, 40}, 2, 2)},
		array(ir.I32, []float64{-7, -16, 79, 98}, 2, 2))
}

func TestTorchSortsStably(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 3, 7, 16, 37} {
		keys, order := make([]float64, n), make([]float64, n)
		for i := range keys {
			keys[i], order[i] = float64(rng.IntN(6)), float64(i)
		}
		args := []*ir.Array{array(ir.F32, keys, 1, n), array(ir.I64, order, 1, n)}
		slices.SortStableFunc(order, func(i, j float64) int { return cmp.Compare(keys[int(j)], keys[int(i)]) })
		slices.SortFunc(keys, func(x, y float64) int { return cmp.Compare(y, x) })
		wantResults(t, `func.func @main(%x: tensor<1x?xf32>, %i: tensor<1x?xi64>) -> (tensor<1x?xf32>, tensor<1x?xi64>) {
  %r:2 = tm_tensor.sort dimension(1) outs(%x, %i : tensor<1x?xf32>, tensor<1x?xi64>) {
  ^bb0(%a: f32, %b: f32, %p: i64, %q: i64):
    %c = arith.cmpf oge, %a, %b : f32
    tm_tensor.yield %c : i1
  } -> tensor<1x?xf32>, tensor<1x?xi64>
  return %r#0, %r#1 : tensor<1x?xf32>, tensor<1x?xi64>
}`, args, array(ir.F32, keys, 1, n), array(ir.I64, order, 1, n))
	}
}

func TestTorchTopK(t *testing.T) {
	inf := math.Inf(1)
	args := []*ir.Array{array(ir.F32, []float64{4, inf, 2, inf, 4, 7, 2, inf, 9, inf}, 5, 2), array(ir.I32, []float64{9, 8, 7, 6, 5, 4, 3, 2, 1, 0}, 5, 2)}
	for ins, indices := range map[string][]float64{"%x : tensor<5x2xf32>": {1, 2, 3, 0, 0, 1}, "%x, %i : tensor<5x2xf32>, tensor<5x2xi32>": {3, 4, 7, 0, 5, 2}} {
		wantResults(t, strings.ReplaceAll(`func.func @main(%x: tensor<5x2xf32>, %i: tensor<5x2xi32>) -> (tensor<3x2xf32>, tensor<3x2xi32>) {
  %last = arith.constant dense<0x7F800000> : tensor<3x2xf32>
  %e = tensor.empty() : tensor<3x2xi32>
  %r:2 = tm_tensor.topk dimension(0) ins(INS) outs(%last, %e : tensor<3x2xf32>, tensor<3x2xi32>) {
  ^bb0(%a: f32, %b: f32):
    %c = arith.cmpf olt, %a, %b : f32
    tm_tensor.yield %c : i1
  } -> tensor<3x2xf32>, tensor<3x2xi32>
  return %r#0, %r#1 : tensor<3x2xf32>, tensor<3x2xi32>
}`, "INS", ins), args, array(ir.F32, []float64{2, 7, 2, inf, 4, inf}, 3, 2), array(ir.I32, indices, 3, 2))
	}
}

func TestTorchAttends(t *testing.T) {
	const text = `func.func @main(%q: tensor<1x3x4xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x1xf32>, %mask: tensor<1x3x2xMASK>) -> tensor<1x3x1xf32> {
  %e = tensor.empty() : tensor<1x3x1xf32>
  %r = tm_tensor.attention ins(%q, %k, %v, %mask : tensor<1x3x4xf32>, tensor<1x2x4xf32>, tensor<1x2x1xf32>, tensor<1x3x2xMASK>) outs(%e : tensor<1x3x1xf32>) -> tensor<1x3x1xf32>
  return %r : tensor<1x3x1xf32>
}`
	hidden := math.Inf(-1)
	for _, mask := range []*ir.Array{array(ir.I1, []float64{1, 1, 0, 1, 0, 0}, 1, 3, 2), array(ir.F32, []float64{0, 0, hidden, 0, hidden, hidden}, 1, 3, 2)} {
		args := []*ir.Array{array(ir.F32, slices.Repeat([]float64{1}, 12), 1, 3, 4), array(ir.F32, []float64{1, 1, 0, 0}, 1, 2, 4), array(ir.F32, []float64{10, 20}, 1, 2, 1), mask}
		wantResults(t, strings.ReplaceAll(text, "MASK", mask.Type.String()), args, array(ir.F32, []float64{(10*math.E + 20) / (math.E + 1), 20, 0}, 1, 3, 1))
	}
}
