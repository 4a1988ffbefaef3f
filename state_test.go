package lawloom_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lawloom/lawloom"
)

func callForNumber(t *testing.T, program *lawloom.Program, inputs ...*lawloom.Array) int32 {
	t.Helper()
	results, err := program.Call(t.Context(), inputs...)
	check(t, err)
	if len(results) != 1 {
		t.Fatalf("got %d results", len(results))
	}
	return lawloom.Elements[int32](results[0])[0]
}

const increment = `
func.func private @increment(%m: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %old = memref.load %m[] : memref<i32>
  %new = arith.addi %old, %one : i32
  memref.store %new, %m[] : memref<i32>
  return %new : i32
}`

// Each of these gives 1, 2, 3.
var counters = map[string]string{
	"a tensor": `ml_program.global private mutable @n(dense<0> : tensor<2xi32>) : tensor<2xi32>
func.func @main() -> tensor<2xi32> {
  %one = arith.constant dense<1> : tensor<2xi32>
  %old = ml_program.global_load @n : tensor<2xi32>
  %new = arith.addi %old, %one : tensor<2xi32>
  ml_program.global_store @n = %new : tensor<2xi32>
  return %new : tensor<2xi32>
}`,
	"a scalar, whose old value is returned": `ml_program.global private mutable @n(1 : i32) : i32
func.func @main() -> i32 {
  %one = arith.constant 1 : i32
  %old = ml_program.global_load @n : i32
  %new = arith.addi %old, %one : i32
  ml_program.global_store @n = %new : i32
  return %old : i32
}`,
	"two that change places": `ml_program.global private mutable @a(dense<1> : tensor<i32>) : tensor<i32>
ml_program.global private mutable @b(dense<2> : tensor<i32>) : tensor<i32>
func.func @main() -> tensor<i32> {
  %a = ml_program.global_load @a : tensor<i32>
  %b = ml_program.global_load @b : tensor<i32>
  %sum = arith.addi %a, %b : tensor<i32>
  ml_program.global_store @a = %b : tensor<i32>
  ml_program.global_store @b = %sum : tensor<i32>
  return %a : tensor<i32>
}`,
	"no initial value": `ml_program.global private mutable @n : tensor<i32>
func.func @main() -> tensor<i32> {
  %one = arith.constant dense<1> : tensor<i32>
  %old = ml_program.global_load @n : tensor<i32>
  %new = arith.addi %old, %one : tensor<i32>
  ml_program.global_store @n = %new : tensor<i32>
  return %new : tensor<i32>
}`,
	"uninitialized, and passed between callees": `memref.global "private" @n : memref<i32> = uninitialized
func.func private @find() -> memref<i32> {
  %n = memref.get_global @n : memref<i32>
  return %n : memref<i32>
}
func.func @main() -> i32 {
  %n = call @find() : () -> memref<i32>
  %new = call @increment(%n) : (memref<i32>) -> i32
  return %new : i32
}` + increment,
	"written by Linalg through a view": `memref.global "private" @n : memref<4xi32> = dense<[9, 9, 0, 1]>
func.func @main() -> memref<1xi32, strided<[1], offset: 2>> {
  %n = memref.get_global @n : memref<4xi32>
  %sum = memref.subview %n[2] [1] [1] : memref<4xi32> to memref<1xi32, strided<[1], offset: 2>>
  %step = memref.subview %n[3] [1] [1] : memref<4xi32> to memref<1xi32, strided<[1], offset: 3>>
  linalg.add ins(%sum, %step : memref<1xi32, strided<[1], offset: 2>>, memref<1xi32, strided<[1], offset: 3>>)
    outs(%sum : memref<1xi32, strided<[1], offset: 2>>)
  return %sum : memref<1xi32, strided<[1], offset: 2>>
}`,
	"named inside a loop": `memref.global "private" @n : memref<3xi32> = dense<0>
func.func @main() -> memref<3xi32> {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 3 {
    %n = memref.get_global @n : memref<3xi32>
    %old = affine.load %n[%i] : memref<3xi32>
    %new = arith.addi %old, %one : i32
    affine.store %new, %n[%i] : memref<3xi32>
  }
  %n = memref.get_global @n : memref<3xi32>
  return %n : memref<3xi32>
}`,
	"a position in a table": `ml_program.global private mutable @at(dense<0> : tensor<index>) : tensor<index>
func.func @main() -> tensor<1xi32> {
  %table = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %one = arith.constant dense<1> : tensor<index>
  %old = ml_program.global_load @at : tensor<index>
  %at = tensor.extract %old[] : tensor<index>
  %slice = tensor.extract_slice %table[%at] [1] [1] : tensor<3xi32> to tensor<1xi32>
  %new = arith.addi %old, %one : tensor<index>
  ml_program.global_store @at = %new : tensor<index>
  return %slice : tensor<1xi32>
}`,
	"set up by the first call": `memref.global "private" @first : memref<i1> = dense<true>
memref.global "private" @n : memref<i32> = dense<40>
func.func @main() -> i32 {
  %false = arith.constant false
  %zero = arith.constant 0 : i32
  %flag = memref.get_global @first : memref<i1>
  %n = memref.get_global @n : memref<i32>
  %first = memref.load %flag[] : memref<i1>
  scf.if %first {
    memref.store %zero, %n[] : memref<i32>
    memref.store %false, %flag[] : memref<i1>
  }
  %new = call @increment(%n) : (memref<i32>) -> i32
  return %new : i32
}` + increment,
}

func TestAGlobalKeepsItsValue(t *testing.T) {
	for name, text := range counters {
		t.Run(name, func(t *testing.T) {
			one, other := compile(t, text, lawloom.Options{}), compile(t, text, lawloom.Options{})
			for want := int32(1); want <= 3; want++ {
				if a, b := callForNumber(t, one), callForNumber(t, other); a != want || b != want {
					t.Errorf("two programs give %d and %d, want %d", a, b, want)
				}
			}
		})
	}
}

// tally counts its calls, but for those with one element. It fails if the first element is not 0.
const tally = `memref.global "private" @n : memref<i32> = dense<0>
func.func @main(%x: tensor<?xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %n = memref.get_global @n : memref<i32>
  %size = tensor.dim %x, %c0 : tensor<?xi32>
  %counts = arith.cmpi ne, %size, %c1 : index
  scf.if %counts {
    %new = func.call @increment(%n) : (memref<i32>) -> i32
  }
  %first = tensor.extract %x[%c0] : tensor<?xi32>
  %fine = arith.cmpi eq, %first, %zero : i32
  cf.assert %fine, "not zero"
  %now = memref.load %n[] : memref<i32>
  return %now : i32
}` + increment

func zeros(n int) *lawloom.Array { return lawloom.Wrap(make([]int32, n), n) }

func TestShapesShareTheState(t *testing.T) {
	program := compile(t, tally, lawloom.Options{MaxShapes: 1})
	var got []int32
	for _, n := range []int{1, 2, 3, 1, 2, 1} {
		got = append(got, callForNumber(t, program, zeros(n)))
	}
	if want := []int32{0, 1, 2, 2, 3, 3}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFailedOrCancelledCallChangesNoGlobal(t *testing.T) {
	program, want := compile(t, tally, lawloom.Options{}), int32(0)
	if _, err := program.Call(t.Context(), lawloom.Wrap([]int32{1, 0}, 2)); err == nil || !strings.Contains(err.Error(), "not zero") {
		t.Errorf("got %v", err)
	}
	for asks := range int64(12) {
		ctx := &countdown{Context: t.Context()}
		ctx.left.Store(asks)
		if _, err := program.Call(ctx, zeros(2)); err == nil {
			want++
		} else if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		if got := callForNumber(t, program, zeros(1)); got != want {
			t.Errorf("the count is %d after %d calls that succeeded", got, want)
		}
	}
}

func TestOverlappingCallsLoseNoUpdate(t *testing.T) {
	const callers, calls = 8, 200
	program, seen := compile(t, tally, lawloom.Options{}), make([]int32, callers*calls)
	var group sync.WaitGroup
	for id := range callers {
		group.Go(func() {
			for i := range calls {
				result := lawloom.Wrap(seen[id*calls+i:][:1])
				if err := program.CallInto(t.Context(), []*lawloom.Array{result}, zeros(2+id%3)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	if slices.Sort(seen); seen[0] != 1 || seen[len(seen)-1] != callers*calls || len(slices.Compact(seen)) != callers*calls {
		t.Error("the calls did not each see another count")
	}
}

func TestWarmCallsWithStateAllocateNothing(t *testing.T) {
	needNative(t)
	program := compile(t, counters["a tensor"], lawloom.Options{})
	results, err := program.Call(t.Context())
	check(t, err)
	if n := testing.AllocsPerRun(50, func() { check(t, program.CallInto(t.Context(), results)) }); n != 0 {
		t.Errorf("a call allocates %v times", n)
	}
}

func TestStateThatCannotBeKeptIsRefused(t *testing.T) {
	for want, text := range map[string]string{
		"f.mlir:5:3: error: ml_program.global_store: @log would change from 1xi32 to 2xi32": `
ml_program.global private mutable @log(dense<7> : tensor<1xi32>) : tensor<?xi32>
func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> { %old = ml_program.global_load @log : tensor<?xi32>
  %new = tensor.concat dim(0) %old, %x : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  ml_program.global_store @log = %new : tensor<?xi32>
  return %new : tensor<?xi32>
}`,
		"f.mlir:2:1: error: cannot compile without the elided constant @w": `
ml_program.global private mutable @w(#ml_program.extern) : tensor<1xi32>
func.func @main(%x: tensor<1xi32>) -> tensor<1xi32> {
  %old = ml_program.global_load @w : tensor<1xi32>
  ml_program.global_store @w = %x : tensor<1xi32>
  return %old : tensor<1xi32>
}`,
	} {
		module, err := lawloom.Parse("f.mlir", []byte(text))
		check(t, err)
		program, err := module.Compile(lawloom.Options{})
		if err == nil {
			_, err = program.Call(t.Context(), zeros(1))
			check(t, program.Close())
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
