package driver_test

import (
	"slices"
	"testing"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

// Only @n is state: @step is never written, and @last is never read.
const counter = `memref.global "private" @n : memref<2xi32> = dense<[10, 20]>
memref.global "private" @step : memref<2xi32> = dense<[1, 2]>
ml_program.global private mutable @last(0 : i32) : i32
func.func private @add(%from: memref<2xi32>, %to: memref<2xi32>) {
  linalg.add ins(%from, %to : memref<2xi32>, memref<2xi32>) outs(%to : memref<2xi32>)
  return
}
func.func @main() -> i32 {
  %c1 = arith.constant 1 : index
  %n = memref.get_global @n : memref<2xi32>
  %step = memref.get_global @step : memref<2xi32>
  call @add(%step, %n) : (memref<2xi32>, memref<2xi32>) -> ()
  %second = memref.load %n[%c1] : memref<2xi32>
  ml_program.global_store @last = %second : i32
  return %second : i32
}`

func TestOnlyAdvanceKeepsState(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := mlir.Parse("counter.mlir", []byte(counter))
	must(err)
	g, err := file.Graph("", nil)
	if must(err); len(g.State) != 1 || g.State[0].Name != "n" {
		t.Fatalf("the state is %v", g.State)
	}
	var got []uint64
	state := driver.NewState(nil, nil)
	for _, interpret := range []bool{false, true} {
		code, err := driver.Compile(g, driver.Options{Theory: properties.Prelude(), Target: ir.Host(), Interpret: interpret})
		must(err)
		results := code.NewResults()
		for range 2 {
			must(code.Advance(t.Context(), state, nil, results))
			got = append(got, results[0].Bits(0))
			must(code.Call(t.Context(), nil, results))
			got = append(got, results[0].Bits(0))
		}
		code.Close()
	}
	if want := []uint64{22, 22, 24, 22, 26, 22, 28, 22}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
