package mlir_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

// around puts ops on line 2 of a function with arguments of several types.
func around(ops string) string {
	return "func.func @main(%v: tensor<4xf32>, %m: tensor<4x6xf32>, %k: tensor<4xi32>, %b: memref<8xf32>, %f: f32, %i: index) {\n" + ops + "\nreturn }"
}

func generic(in, out, body string) string {
	return fmt.Sprintf(`%%0 = linalg.generic {indexing_maps = [affine_map<%s>, affine_map<%s>], iterator_types = ["parallel"]} `+
		`ins(%%m : tensor<4x6xf32>) outs(%%v : tensor<4xf32>) { ^bb0(%%x: f32, %%y: f32): %s } -> tensor<4xf32>`, in, out, body)
}

const (
	yield  = "linalg.yield %x : f32"
	window = "memref<3x2xf32, strided<[1, 1]>>"
	arena  = "%a = memref.alloc() : memref<16xi8> %c = arith.constant 4 : index %0 = memref.view %a[%c][] : memref<16xi8> to memref<2xf32> "
)

var invalid = []struct{ ops, want string }{
	{"%0 = arith.addf %f, %g : f32", "2:21: error: %g is not defined"},
	{"%0 = arith.addf %f, %f : f64", "2:26: error: %f has type f32, not f64"},
	{"%f = arith.negf %f : f32", "%f is already defined on line 1"},
	{"%0:2 = arith.negf %f : f32", "has 1 results here, but 2 are named"},
	{"%0 = arith.addi %f, %f : f32", "2:6: error: arith.addi: operand 1 cannot have type f32"},
	{"%0 = arith.addf %f : f32", "expected 2 operands, not 1"},
	{"%0 = arith.extf %f : f32 to f16", "cannot convert f32 to f16"},
	{"%0 = arith.truncf %f upward : f32 to f16", "only rounding to nearest even"},
	{"%0 = arith.cmpf slt, %f, %f : f32", "unknown predicate slt"},
	{"%0 = arith.constant [1]", "2:21: error: expected a number or a dense constant"},
	{"%0 = arith.constant 256 : i8", "256 is not a value of type i8"},
	{"%0 = arith.constant 1.0 : f80", "the type f80 is not supported"},
	{"%0 = arith.constant dense<[1, 2]> : tensor<3xi8>", "2:27: error: this list has 2 elements"},
	{"%0 = arith.constant dense<[[1], [2]]> : tensor<2xi8>", "expected a number"},
	{`%0 = arith.constant dense<"0x010203"> : tensor<2xi16>`, "has 3 bytes, but tensor<2xi16> needs 4"},
	{`%0 = arith.constant dense<"0x01020"> : tensor<2xi8>`, "hexadecimal bytes"},
	{`%0 = arith.constant dense<"0x01zz"> : tensor<2xi8>`, "hexadecimal bytes"},
	{"%0 = arith.constant dense<1> : tensor<?xi8>", "a constant cannot have type"},
	{"%0 = tensor.empty() : tensor<4000000000x4000000000x4000000000xf32>", "larger than the limit of 64 GiB"},
	{"%0 = tensor.empty() : tensor<" + strings.Repeat("1x", 33) + "f32>", "rank 33 is above the limit"},
	{"%0 = tensor.empty(%i) : tensor<?xf32>", "depends on the data"},
	{"%0 = tensor.empty() : " + strings.Repeat("tensor<", 300), "nesting is deeper than the limit"},
	{"%0 = tensor.cast %v : tensor<4xf32> to tensor<5xf32>", "a value of 4xf32 cannot have type tensor<5xf32>"},
	{"%0 = tensor.extract_slice %v[2] [2] [2] : tensor<4xf32> to tensor<2xf32>", "index 2*d0 + 2 is out of range for dimension 0 of %v"},
	{"%0 = tensor.extract_slice %v[-1] [2] [1] : tensor<4xf32> to tensor<2xf32>", "out of range"},
	{"%0 = tensor.extract_slice %m[0, 0] [2, 3] [1, 1] : tensor<4x6xf32> to tensor<3xf32>", "cannot have type"},
	{"%0 = tensor.insert_slice %v into %m[1, 0] [4, 1] [1, 1] : tensor<4xf32> into tensor<4x6xf32>", "out of range"},
	{"%0 = tensor.expand_shape %v [[0, 1]] output_shape [2, 3] : tensor<4xf32> into tensor<2x3xf32>", "same number of elements"},
	{"%0 = tensor.collapse_shape %m [[1, 0]] : tensor<4x6xf32> into tensor<24xf32>", "in order"},
	{"%0 = tensor.collapse_shape %v [] : tensor<4xf32> into tensor<f32>", "same number of elements"},
	{"%0 = tensor.concat dim(0) %v, %k : (tensor<4xf32>, tensor<4xi32>) -> tensor<8xf32>", "one element type"},
	{"%0 = tensor.extract %m[%i] : tensor<4x6xf32>", "expected 2 indices, not 1"},
	{"%0 = memref.subview %b[5] [4] [1] : memref<8xf32> to memref<4xf32>", "out of range"},
	{"%0 = memref.reinterpret_cast %b to offset: [1], sizes: [2, 4], strides: [4, 1] : memref<8xf32> to memref<2x4xf32>", "out of range"},
	{generic("(i) -> (i, i + 3)", "(i) -> (i)", yield), "2:6: error: linalg.generic: index d0 + 3 is out of range for dimension 1 of %m, which has size 6"},
	{generic("(i) -> (i, (i * 5) mod 8)", "(i) -> (i)", yield), "out of range"},
	{generic("(i) -> (i, 0)", "(i) -> (i + 1)", yield), "out of range for dimension 0 of %v"},
	{generic("(i) -> (0, i)", "(i) -> (i)", yield), "loop d0 has extent 6 by %m, but dimension 0 of %v has size 4"},
	{generic("(i) -> (0, 0)", "(i) -> (0)", yield), "no operand gives the extent of loop d0"},
	{generic("(i) -> (i)", "(i) -> (i)", yield), "%m has rank 2, but is indexed with rank 1"},
	{generic("(i) -> (i, i * i)", "(i) -> (i)", yield), "multiplies or divides by a variable"},
	{generic("(i) -> (i, i mod 0)", "(i) -> (i)", yield), "multiplies or divides by a variable"},
	{generic("(i) -> (i, i * 4294967296 * 4294967296)", "(i) -> (i)", yield), "huge numbers"},
	{generic("(i) -> (i, j)", "(i) -> (i)", yield), "j is not a dimension"},
	{generic("(i) -> (i, 0)", "(i) -> (i)", "linalg.yield %i : index"), "the body yields i64 for elements of type f32"},
	{generic("(i) -> (i, 0)", "(i) -> (i)", "%j = linalg.index 1 : index "+yield), "no dimension 1"},
	{generic("(i) -> (i, 0)", "(i) -> (i)", "memref.store %x, %b[%i] : memref<8xf32> "+yield), "only scalar ops"},
	{generic("(i) -> (i, 0)", "(i) -> (i)", "%z = tensor.insert_slice %v into %m[0, %i] [4, 1] [1, 1] : tensor<4xf32> into tensor<4x6xf32> "+yield), "only scalar ops"},
	{generic("(i) -> (i, 0)", "(i) -> (i)", "%z = my.op %x : f32 "+yield), "my.op: this op is not supported"},
	{"%0 = linalg.matvec ins(%m, %v : tensor<4x6xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>", "loop d1 has extent 6"},
	{"%0 = linalg.conv_1d ins(%v, %v : tensor<4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>", "out of range"},
	{"%0 = linalg.exp ins(%k : tensor<4xi32>) outs(%k : tensor<4xi32>) -> tensor<4xi32>", "exp does not apply to i32"},
	{"%0 = linalg.transpose ins(%m : tensor<4x6xf32>) outs(%m : tensor<4x6xf32>) permutation = [1, 1]", "distinct dimensions"},
	{"%0 = linalg.pack %v inner_dims_pos = [0] inner_tiles = [6] into %m : tensor<4xf32> -> tensor<4x6xf32>", "out of range"},
	{"%0 = linalg.nonsense ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>", "linalg.nonsense: this op is not supported"},
	{"%0 = linalg.generic #trait ins(%v : tensor<4xf32>)", "the alias #trait is not defined"},
	{`%0 = "carry"(%i, %i) : (index, index) -> i1`, "carry: this op is not supported"},
	{arena + "%1 = memref.view %a[%c][] : memref<16xi8> to memref<1xi32>", "views of f32 and of i32 that overlap"},
	{arena + "%1 = memref.view %a[%c][] : memref<16xi8> to memref<4xf32>", "bytes 4 to 20 are out of range"},
	{arena + "%1 = memref.load %a[%c] : memref<16xi8>", "only through its views"},
	{arena + "%z = arith.constant 12 : index %1 = memref.view %a[%z][] : memref<16xi8> to memref<1xi32> " +
		"%2 = memref.reinterpret_cast %0 to offset: [0], sizes: [3], strides: [1] : memref<2xf32> to memref<3xf32>", "views of i32 and of f32 that overlap"},
	{"%0 = memref.alloc() : " + window + " linalg.fill ins(%f : f32) outs(%0 : " + window + ")", "may overlap each other"},
	{"%0 = memref.alloc() : " + window + " memref.store %f, %0[%i, %i] : " + window, "may overlap each other"},
	{"%0 = memref.alloc() : " + window + " affine.for %j = 0 to 3 { affine.store %f, %0[%j, 0] : " + window + " }", "may overlap each other"},
	{"%0 = arith.addf %f, %f upward : f32", "only rounding to nearest even"},
	{"%0 = unrealized_conversion_cast %f, %f : f32, f32 to f32", "expected 1 operand, not 2"},
	{"linalg.copy(%b, %b) {inputPermutation = affine_map<(i) -> (i)>} : memref<8xf32>, memref<8xf32>", "with a permutation"},
	{"Time: 3 ms", `but found "Time"`},
	{"%0 = affine.apply affine_map<(i) -> (i mod 0)>(%i)", "is not supported"},
	{"%0 = affine.linearize_index [%i] by (2, 3) : index", "2 sizes for 1 indices"},
	{"%0 = tensor.gather %m[%k] gather_dims([0]) : (tensor<4x6xf32>, tensor<4xi32>) -> tensor<6xf32>", "lists of 1 integers"},
	{"%0 = linalg.winograd_input_transform fmr(F_4_3) ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>", "rank 4 to rank 6"},
	{"call @missing() : () -> ()", "@missing is not defined"},
	{"call @main() : () -> ()", "recursive"},
	{"scf.for %j = %i to %i step %i { }", "its step must be a constant"},
	{`"open() : () -> ()`, "this string is not closed"},
}

func load(text string) (*ir.Graph, error) {
	f, err := mlir.Parse("test.mlir", []byte(text))
	if err != nil {
		return nil, err
	}
	return f.Graph("", nil)
}

func TestInvalidProgramsAreRefusedInPlace(t *testing.T) {
	for _, c := range invalid {
		_, err := load(around(c.ops))
		if d, ok := errors.AsType[*diag.Diagnostic](err); !ok || d.Span.Line() != 2 || !strings.Contains(d.Error(), c.want) {
			t.Errorf("%s\ngot  %v\nwant %s, on line 2", c.ops, err, c.want)
		}
	}
}

func TestOtherInputGetsAdvice(t *testing.T) {
	for text, want := range map[string]string{
		"\x1f\x8b\x08":                      "is compressed",
		"\x1c\x00\x00\x00TFL3":              "is a TensorFlow Lite model\nhint: convert it first: python -m tf2onnx.convert --tflite test.mlir",
		"PK\x03\x04model/data.pkl":          "torch.onnx.export",
		"PK\x03\x04arg0.npy":                "not a program",
		"\x40\x00\x00\x00\x00\x00\x00\x00{": "is a safetensors file",
		"func.func @f() { %0 = \"vhlo.iota_v1\"() : () -> tensor<2xi32> return }": "--vhlo-legalize-to-stablehlo",
		"\xff\xfef\x00":      "is UTF-16",
		"ML\xefR\x0dMLIR22":  "hint: convert it first: mlir-opt",
		"":                   "has no func.func",
		"import torch\n":     `1:1: error: expected an op, such as linalg.generic, but found "import"`,
		"func.func @f() {\n": "the text ends",

		around("%0 = tosa.abs %v : (tensor<4xf32>) -> tensor<4xf32>"): "tosa-to-linalg",
		around("%0 = stablehlo.abs %v : tensor<4xf32>"):               "--stablehlo-legalize-to-linalg",
		around("%0 = torch.aten.abs %v : !torch.vtensor<[4],f32>"):    "torch-mlir-opt",

		"func.func @f() { return }\nfunc.func @g() { return }": "hint: choose the entry among @f, @g",
		around("") + "\n// -----\n" + around(""):               "these two are in parts 1 and 2",
	} {
		if _, err := load(text); err == nil || !strings.Contains(diag.Render(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAProcedureCannotPresumeItsCallersOffset(t *testing.T) {
	const text = `func.func @main(%x: memref<4xf32, strided<[1], offset: ?>>) {
  %offset = arith.constant 0 : index
  %y = memref.reinterpret_cast %x to offset: [%offset], sizes: [2], strides: [1] : memref<4xf32, strided<[1], offset: ?>> to memref<2xf32, strided<[1], offset: ?>>
  return
}`
	if _, _, err := entryOf(t, parse(t, text)).Procedure(nil); err == nil || !strings.Contains(err.Error(), "3:8: error: memref.reinterpret_cast: which elements of %x") {
		t.Errorf("got %v", err)
	}
	asked := strings.Replace(text, "%offset = arith.constant 0 : index",
		"%base, %offset, %size, %stride = memref.extract_strided_metadata %x : memref<4xf32, strided<[1], offset: ?>> -> memref<f32>, index, index, index", 1)
	if _, _, err := entryOf(t, parse(t, asked)).Procedure(nil); err != nil {
		t.Error(err)
	}
}

func TestCallsThatMultiplyAreRefused(t *testing.T) {
	text := "func.func private @f0() { return }\nfunc.func @main() { call @f60() : () -> ()\nreturn }\n"
	for i := range 60 {
		text += fmt.Sprintf("func.func private @f%d() { call @f%d() : () -> ()\ncall @f%[2]d() : () -> ()\nreturn }\n", i+1, i)
	}
	if _, err := load(text); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v, want the limit on inlining", err)
	}
}

func TestFailuresAtRunTime(t *testing.T) {
	const view = "%w = memref.subview %b[0] [2] [1] : memref<8xf32> to memref<2xf32>\n"
	for ops, want := range map[string]string{
		"%x = tensor.extract %v[%i] : tensor<4xf32>\n%j = arith.subi %i, %i : index\nmemref.store %x, %b[%j] : memref<8xf32>": "range",
		view + "%x = memref.load %w[%i] : memref<2xf32>":                                                                      "range",
		view + "memref.store %f, %w[%i] : memref<2xf32>":                                                                      "range",
		`linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%v : tensor<4xf32>) {
		^bb0(%x: f32): %c = arith.cmpf one, %x, %f : f32 cf.assert %c, "only checks" linalg.yield }`: "only checks",

		"%c = arith.cmpf one, %f, %f : f32\ncf.assert %c, \"caf\\C3\\A9 \\\"closed\\\"\"": `café "closed"`,
	} {
		four := ir.NewArray(ir.I64)
		four.SetBits(0, 4)
		_, err := interpret(t, parse(t, around(ops)), "",
			ir.NewArray(ir.F32, 4), ir.NewArray(ir.F32, 4, 6), ir.NewArray(ir.I32, 4), ir.NewArray(ir.F32, 8), ir.NewArray(ir.F32), four)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", ops, err, want)
		}
	}
}
