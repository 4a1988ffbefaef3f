package mlir_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
)

func TestLoopsAgreeWithUpstream(t *testing.T) {
	for _, name := range []string{"loops", "scatters", "carried", "tiled"} {
		t.Run(name, func(t *testing.T) {
			text := testdata(t, name+".mlir")
			agree(t, text, randomCalls(t, text), 0, spellings(t, text)...)
		})
	}
}

// inLoop returns a function whose fourth line is inside a loop over %i.
func inLoop(ops string) string {
	return `func.func @main(%a: memref<8xf32>, %at: memref<8xindex>, %f: f32, %t: tensor<8xf32>) {
  %c0 = arith.constant 0 : index %c1 = arith.constant 1 : index
  affine.for %i = 0 to 8 { %k = affine.load %at[%i] : memref<8xindex>
    ` + ops + `
  }
  return
}`
}

func TestWhatIsNotAffineGetsAReason(t *testing.T) {
	for ops, want := range map[string]string{
		"affine.store %f, %a[%i + 1] : memref<8xf32>":                               "an index reaches 8, which is out of range for dimension 0 of %a, of size 8",
		"%x = affine.load %a[%i - 2] : memref<8xf32>":                               "an index reaches -2",
		"affine.for %j = 0 to %k { }":                                               "a bound that depends on data",
		"scf.for %j = %c0 to %c1 step %i { }":                                       "its step must be a constant other than 0",
		"affine.for %j = 0 to 8 step 0 { }":                                         "its step must be a constant other than 0",
		"affine.for %j = max affine_map<(d0) -> (d0, 3)>(%i) to 8 step 2 { }":       "differ by multiples of its step",
		"%n = arith.constant -1 : index scf.for %j = %c0 to %c1 step %n { }":        "it would never reach its upper bound",
		"%u = tensor.extract_slice %t[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>": "out of range for dimension 0 of %t, in some iteration",
		"%u = tensor.extract_slice %t[0] [%i] [1] : tensor<8xf32> to tensor<?xf32> %v = tensor.cast %u : tensor<?xf32> to tensor<2xf32>": "two sizes must be equal",
		"%u = tensor.empty(%k) : tensor<?xf32>": "a size that depends on data",
		"%u = memref.subview %a[%i] [2] [1] : memref<8xf32> to memref<2xf32, strided<[1], offset: ?>> linalg.fill ins(%f : f32) outs(%u : memref<2xf32, strided<[1], offset: ?>>)": "out of range",
		"%u = memref.subview %a[1] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 1>> %v = memref.subview %a[0] [4] [1] : memref<8xf32> to memref<4xf32> " +
			"linalg.copy ins(%v : memref<4xf32>) outs(%u : memref<4xf32, strided<[1], offset: 1>>)": "may not overlap another of its operands",
		"%u = affine.for %j = 0 to 8 iter_args(%v = %f) -> f32 { }": "yields 0 values for 1 results",
		"%m = memref.alloc(%i) : memref<?xf32>":                     "a size that varies inside a loop",
		"%w = arith.index_cast %i : index to i8 %c = arith.constant 64 : i8 %p = arith.muli %w, %c : i8 " +
			"%q = arith.index_cast %p : i8 to index affine.for %j = 0 to %q { }": "a bound that is not affine",
	} {
		f := parse(t, inLoop(ops))
		if _, err := f.Graph("main", nil); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "test.mlir:4:") {
			t.Errorf("%s\ngot  %v\nwant %s, on line 4", ops, err, want)
		}
		f.Graphs()
	}
}

func TestLoopsFailWhereTheyRun(t *testing.T) {
	f := parse(t, inLoop("%x = memref.load %a[%k] : memref<8xf32> affine.store %x, %a[%i] : memref<8xf32>"))
	at := ir.NewArray(ir.I64, 8)
	at.SetBits(5, 8)
	_, err := interpret(t, f, "main", ir.NewArray(ir.F32, 8), at, ir.NewArray(ir.F32), ir.NewArray(ir.F32, 8))
	if err == nil || !strings.Contains(err.Error(), "test.mlir:4:") || !strings.Contains(err.Error(), "index 8 is out of range") {
		t.Errorf("a gather out of range gives %v", err)
	}

	f = parse(t, inLoop(`%c = arith.cmpi ule, %k, %i : index cf.assert %c, "too far"`))
	_, err = interpret(t, f, "main", ir.NewArray(ir.F32, 8), at, ir.NewArray(ir.F32), ir.NewArray(ir.F32, 8))
	if err == nil || !strings.Contains(err.Error(), "test.mlir:4:") || !strings.Contains(err.Error(), "too far") {
		t.Errorf("a false assertion gives %v", err)
	}

	g, err := parse(t, `func.func @main(%a: memref<f32>, %f: f32) {
  affine.for %i = 0 to 1000000000000 { affine.store %f, %a[] : memref<f32> }
  return
}`).Graph("main", nil)
	if err != nil {
		t.Fatal(err)
	}
	g.Stages[0].Outputs[0].Init = nil // so that the nest itself has to notice
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := interp.Run(ctx, g, []*ir.Array{ir.NewArray(ir.F32), ir.NewArray(ir.F32)}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled nest gives %v", err)
	}
}

const bounded = `func.func @main(%n: i32, %unused: i32, %a: memref<?x4xf32>, %b: memref<?xf32>, %idle: memref<?xf32>) {
  %end = arith.index_cast %n : i32 to index
  affine.for %i = 0 to %end {
    %x = affine.load %a[%i * 2, 3] : memref<?x4xf32>
    affine.store %x, %b[%i + 1] : memref<?xf32>
  }
  return
}`

func entryOf(t *testing.T, f *mlir.File) *mlir.Function {
	t.Helper()
	entry, err := f.Function("")
	if err != nil {
		t.Fatal(err)
	}
	return entry.(*mlir.Function)
}

func TestBoundsDecideTheLeastShapes(t *testing.T) {
	f := parse(t, bounded)
	entry := entryOf(t, f)
	if args := entry.Signature().Args; !args[0].Bounds || args[1].Bounds {
		t.Fatalf("got %v", args)
	}
	five := &ir.Array{Type: entry.Signature().Args[0].Type, Data: []byte{5, 7: 0}}
	least, err := entry.LeastShapes([]ir.Binding{{Value: five}, {}, {Shape: []int{-1, 4}}, {Shape: []int{-1}}, {Shape: []int{-1}}})
	shapes := [][]int{{5}}
	for _, arg := range least[1:] {
		shapes = append(shapes, arg.Shape)
	}
	if got, want := fmt.Sprint(shapes, err), "[[5] [] [9 4] [6] [1]] <nil>"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	if _, err := f.Graph("", shapes); err != nil {
		t.Error(err)
	}
	shapes[0][0]++
	if _, err := f.Graph("", shapes); err == nil {
		t.Error("a sixth iteration is not refused")
	}
	if g := f.Graphs()[0]; len(g.Skipped) > 0 || !slices.ContainsFunc(g.Stages, (*ir.Stage).IsNest) {
		t.Errorf("the bound is no symbol: %v\n%s", g.Skipped, g)
	}
}

func TestAnIntegerIsFollowedToItsBound(t *testing.T) {
	const loop = " affine.for %i = 0 to %end { affine.store %f, %a[%i] : memref<8xf32> }"
	for _, ops := range []string{
		`%sum = affine.parallel (%i) = (0) to (symbol(%n)) reduce ("addf") -> f32 { affine.yield %f : f32 }`,
		"%m = memref.alloca(%n) : memref<?xf32> %end = memref.dim %m, %c0 : memref<?xf32>" + loop,
		"%p = arith.cmpi sgt, %n, %c0 : index %end = scf.if %p -> index { scf.yield %c0 : index } else { scf.yield %c0 : index }" + loop,
		"%p = arith.constant true %end, %u = scf.if %p -> (index, index) { scf.yield %n, %other : index, index } " +
			"else { scf.yield %c0, %other : index, index }" + loop,
	} {
		args := entryOf(t, parse(t, `func.func @main(%n: index, %other: index, %a: memref<8xf32>, %f: f32) {
  %c0 = arith.constant 0 : index
  `+ops+`
  return
}`)).Signature().Args
		if !args[0].Bounds || args[1].Bounds {
			t.Errorf("%s\ngot %v", ops, args)
		}
	}
}

func TestSymbolicSizesAreCheckedBeforeTheNest(t *testing.T) {
	g, err := parse(t, `func.func @main(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?xf32>
  affine.for %i = 1 to %n {
    %x = affine.load %a[%i] : memref<?xf32>
    affine.store %x, %b[%i - 1] : memref<?xf32>
  }
  return
}`).Graph("main", nil)
	if err != nil {
		t.Fatal(err)
	}
	for a := range 5 {
		for b := range 5 {
			holds, _ := interp.Eval(g.Stages[0].Checks[0].Cond.Rewrite(func(e *ir.Expr) *ir.Expr {
				if e.Op != ir.OpIndex {
					return e
				}
				return ir.Const(ir.I64, uint64(e.Index[0].Replace(func(_ ir.TermKind, id int) ir.Affine { return ir.Shape(a, b)[id] }).Const))
			}))
			if (holds == 1) != (b >= a-1) {
				t.Errorf("for sizes %d and %d the check gives %d", a, b, holds)
			}
		}
	}
}

// No copy is left that would make an iteration cost more than the elements that it changes.
func TestTensorsAreUpdatedInPlace(t *testing.T) {
	for name, want := range map[string]map[string]int{
		"carried": {"prefix": 3, "rows_at_data": 3, "recurrent": 4},
		"tiled":   {"whole_tiles": 1, "partial_tiles": 1, "partial_tiles_of_memrefs": 1, "two_levels": 1},
	} {
		f := parse(t, testdata(t, name+".mlir"))
		for entry, statements := range want {
			g, err := f.Graph(entry, nil)
			if err != nil {
				t.Fatal(err)
			}
			if nest := g.Stages[slices.IndexFunc(g.Stages, (*ir.Stage).IsNest)]; len(nest.Statements) != statements {
				t.Errorf("@%s should have %d statements:\n%s", entry, statements, nest)
			}
		}
	}
}

func TestATiledProductIsAProductAgain(t *testing.T) {
	f := parse(t, testdata(t, "tiled.mlir"))
	for _, entry := range []string{"whole_tiles", "partial_tiles", "partial_tiles_of_memrefs", "strided_windows"} {
		g, err := f.Graph(entry, nil)
		if err != nil {
			t.Fatal(err)
		}
		if g = normal.Form(g); slices.ContainsFunc(g.Stages, (*ir.Stage).IsNest) {
			t.Errorf("@%s keeps a nest:\n%s", entry, g)
		}
	}
}
