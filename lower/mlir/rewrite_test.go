package mlir_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	writer "github.com/lawloom/lawloom/lower/mlir"
)

// outline stands for a generator: it writes one op that takes a region's arguments and defines its results.
func outline(r *writer.Region) (writer.Code, error) {
	var args, argTypes, results, resultTypes []string
	for _, v := range r.Args {
		args, argTypes = append(args, v.Name), append(argTypes, v.Type())
	}
	for _, v := range r.Results {
		if v.Kind != "memref" {
			results, resultTypes = append(results, v.Name), append(resultTypes, v.Type())
		}
	}
	join := func(list []string) string { return strings.Join(list, ", ") }
	line := fmt.Sprintf("%s = \"new.code\"(%s) : (%s) -> (%s)\n", join(results), join(args), join(argTypes), join(resultTypes))
	return writer.Code{Body: strings.TrimPrefix(line, " = ")}, nil
}

func TestReplaceSplicesRegions(t *testing.T) {
	expand := strings.NewReplacer("TT", "tensor<4xf32>", "MM", "memref<4xf32>").Replace
	for name, c := range map[string]struct{ before, after string }{
		"line ends and a shared line": {
			"func.func @f(%x: TT) -> TT {\r\n\t%e = tensor.empty() : TT\r\n\t%a = linalg.exp ins(%x : TT) outs(%e : TT) -> TT return %a : TT\r\n}",
			"func.func @f(%x: TT) -> TT {\r\n\t%a = \"new.code\"(%x) : (TT) -> (TT) return %a : TT\r\n}",
		},
		"a use that only an unknown op's text shows": {
			"func.func @f(%x: TT) {\n%a = linalg.exp ins(%x : TT) outs(%x : TT) -> TT\n%b = linalg.abs ins(%a : TT) outs(%a : TT) -> TT\nmy.op %b { keep %a }\nreturn\n}",
			"func.func @f(%x: TT) {\n%a, %b = \"new.code\"(%x) : (TT) -> (TT, TT)\nmy.op %b { keep %a }\nreturn\n}",
		},
		"a name that an unknown op may hide": {
			"func.func @f(%x: TT) {\n%c = arith.constant 1.0 : f32\nmy.isolated(%c: f32, %y: TT) {\n%a = linalg.fill ins(%c : f32) outs(%y : TT) -> TT\nmy.yield %a\n}\nreturn\n}",
			"func.func @f(%x: TT) {\n%c = arith.constant 1.0 : f32\nmy.isolated(%c: f32, %y: TT) {\n%a = \"new.code\"(%c, %y) : (f32, TT) -> (TT)\nmy.yield %a\n}\nreturn\n}",
		},
		"memory behind a tensor that is freed": {
			"func.func @f(%m: MM) -> TT {\n%t = bufferization.to_tensor %m restrict : MM to TT\n%a = linalg.exp ins(%t : TT) outs(%t : TT) -> TT\nmemref.dealloc %m : MM\n%b = linalg.abs ins(%a : TT) outs(%a : TT) -> TT\nreturn %b : TT\n}",
			"func.func @f(%m: MM) -> TT {\n%t = bufferization.to_tensor %m restrict : MM to TT\n%a = \"new.code\"(%t) : (TT) -> (TT)\nmemref.dealloc %m : MM\n%b = \"new.code\"(%a) : (TT) -> (TT)\nreturn %b : TT\n}",
		},
		"an allocation that a loop hands back": {
			"func.func @f(%n: index, %o: MM) {\n%m = memref.alloc() : MM\nscf.for %i = %n to %n step %n iter_args(%p = %o) -> MM {\nlinalg.abs ins(%p : MM) outs(%m : MM)\nscf.yield %m : MM\n}\nreturn\n}", "",
		},
		"a tensor that is freed": {
			"func.func @f(%t: TT) -> TT {\n%a = linalg.exp ins(%t : TT) outs(%t : TT) -> TT\nbufferization.dealloc_tensor %t : TT\n%b = linalg.abs ins(%a : TT) outs(%a : TT) -> TT\nreturn %b : TT\n}",
			"func.func @f(%t: TT) -> TT {\n%a = \"new.code\"(%t) : (TT) -> (TT)\nbufferization.dealloc_tensor %t : TT\n%b = \"new.code\"(%a) : (TT) -> (TT)\nreturn %b : TT\n}",
		},
		"memory behind a tensor that a call may change": {
			"func.func @f(%m: MM) -> TT {\n%t = bufferization.to_tensor %m restrict : MM to TT\n%a = linalg.exp ins(%t : TT) outs(%t : TT) -> TT\ncall @g() : () -> ()\n%b = linalg.abs ins(%a : TT) outs(%a : TT) -> TT\nreturn %b : TT\n}",
			"func.func @f(%m: MM) -> TT {\n%t = bufferization.to_tensor %m restrict : MM to TT\n%a = \"new.code\"(%t) : (TT) -> (TT)\ncall @g() : () -> ()\n%b = \"new.code\"(%a) : (TT) -> (TT)\nreturn %b : TT\n}",
		},
		"unused results, of which one is freed early": {
			"func.func @f(%x: MM) {\n%a = memref.alloc() : MM\n%b = memref.alloc() : MM\nlinalg.exp ins(%x : MM) outs(%a : MM)\nmemref.dealloc %a : MM\nlinalg.abs ins(%x : MM) outs(%b : MM)\nreturn\n}",
			"func.func @f(%x: MM) {\n%b = memref.alloc() : MM\n\"new.code\"(%x, %b) : (MM, MM) -> ()\nreturn\n}",
		},
		"a buffer whose other half is being filled": {
			"func.func @f(%x: f32) {\n%m = memref.alloc() : memref<8xf32>\n%h = memref.subview %m[0] [4] [1] : memref<8xf32> to MM\nmy.start %m\nlinalg.fill ins(%x : f32) outs(%h : MM)\nmy.wait\nreturn\n}",
			"func.func @f(%x: f32) {\n%m = memref.alloc() : memref<8xf32>\n%h = memref.subview %m[0] [4] [1] : memref<8xf32> to MM\nmy.start %m\n\"new.code\"(%x, %h) : (f32, MM) -> ()\nmy.wait\nreturn\n}",
		},
		"a nest beside an async region": {
			"func.func @f(%x: f32, %m: MM) {\n%t = async.execute {\naffine.store %x, %m[3] : MM\nasync.yield\n}\naffine.for %i = 0 to 3 { affine.store %x, %m[%i] : MM }\nreturn\n}", "",
		},
		"arguments that an unknown op declares anew": {
			"func.func @f(%a: MM, %b: MM) {\nmy.launch args(%a = %b, %b = %b) {\nlinalg.exp ins(%a : MM) outs(%b : MM)\n}\nreturn\n}", "",
		},
		"a function that an unknown op calls": {
			"func.func @f(%a: MM, %b: MM) {\nlinalg.exp ins(%a : MM) outs(%b : MM)\nreturn\n}\nfunc.func @g(%m: MM) {\nmy.call @\"f\"(%m, %m)\nreturn\n}", "",
		},
		"a new op of a known dialect": {
			"func.func @f() {\n%m = memref.alloc() : MM\n%p = vector.novel %m\nlinalg.exp ins(%p : MM) outs(%m : MM)\nreturn\n}", "",
		},
		"a view that a later block defines": {
			"func.func @f() {\n%m = memref.alloc() : MM\ncf.br ^b\n^a:\nlinalg.exp ins(%p : MM) outs(%m : MM)\nreturn\n^b:\n%p = memref.cast %m : MM to MM\ncf.br ^a\n}", "",
		},
		"a declaration with a namesake that allocates": {
			"module {\nfunc.func @g() -> MM {\n%m = memref.alloc() : MM\nreturn %m : MM\n}\n}\nmodule {\nfunc.func private @g() -> MM\nfunc.func @f(%x: MM) {\n%p = call @g() : () -> MM\nlinalg.exp ins(%p : MM) outs(%x : MM)\nreturn\n}\n}", "",
		},
		"other output around a function": {
			"$ mlir-opt a.mlir\nfunc @f(%x: MM) {\nlinalg.exp ins(%x : MM) outs(%x : MM)\nreturn\n}\nDone {\n",
			"$ mlir-opt a.mlir\nfunc @f(%x: MM) {\n\"new.code\"(%x) : (MM) -> ()\nreturn\n}\nDone {\n",
		},
		"a sparse tensor": {
			"func.func @f(%x: tensor<4xf32, #my.sparse>, %y: TT) -> TT {\n%a = linalg.exp ins(%x : tensor<4xf32, #my.sparse>) outs(%y : TT) -> TT\nreturn %a : TT\n}", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := mlir.Parse("test.mlir", []byte(expand(c.before)))
			if err != nil {
				t.Fatal(err)
			}
			want, wantRemarks := c.after, 0
			if want == "" {
				want, wantRemarks = c.before, 1
			}
			if got, remarks, err := writer.Replace(file, "", outline); string(got) != expand(want) || len(remarks) != wantRemarks || err != nil {
				t.Errorf("got %q, %v, %v", got, remarks, err)
			}
		})
	}
}

func TestAnnotateAFillWithoutInsAndOuts(t *testing.T) {
	const text = "func @f(%x: f32, %m: memref<4xf32>) {\nlinalg.fill(%x, %m) : f32, memref<4xf32>\nreturn\n}"
	file, err := mlir.Parse("test.mlir", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	got, _, err := writer.Annotate(file, "", func(ir.Source) (string, error) { return "lawloom.a = []", nil })
	if err != nil || string(got) != strings.Replace(text, "%m) :", "%m) {lawloom.a = []} :", 1) {
		t.Errorf("got %s, %v", got, err)
	}
}

// FuzzReplace checks that no value loses its definition when regions are
// replaced, and that refusing them all changes no byte.
func FuzzReplace(f *testing.F) {
	paths, _ := filepath.Glob("../../internal/driver/testdata/rewrite/*.mlir")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := mlir.Parse("fuzz.mlir", text)
		if err != nil {
			return
		}
		if same, _, _ := writer.Replace(file, "", func(*writer.Region) (writer.Code, error) { return writer.Code{}, errors.New("no") }); string(same) != string(text) {
			t.Errorf("the text has become\n%s", same)
		}
		replaced, _, _ := writer.Replace(file, "", outline)
		if _, err := mlir.Parse("replaced.mlir", replaced); err != nil && strings.Contains(err.Error(), "is not defined") {
			t.Errorf("%v\n%s", err, replaced)
		}
		if _, _, err := writer.Annotate(file, "", func(ir.Source) (string, error) { return "lawloom.a = []", nil }); err != nil {
			t.Error(err)
		}
	})
}
