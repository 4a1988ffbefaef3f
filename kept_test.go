package lawloom_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/delta"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/properties"
)

// A keeper is a way to make %new of %old, some rows %x and a position %p.
type keeper struct {
	method     delta.Method
	state, row string // shapes
	body       string // in which STATE and ROW are their types
}

// text is the whole function. Its first result sums both states, once the new one is
// written. After that it fails if %at[1] is not 0.
func (k keeper) text() string {
	return strings.NewReplacer("STATE", "tensor<"+k.state+"xi32>", "ROW", "tensor<"+k.row+"xi32>").Replace(`
func.func @main(%old: STATE, %x: ROW, %at: tensor<2xi32>) -> (STATE, tensor<1xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %at0 = tensor.extract %at[%c0] : tensor<2xi32>
  %p = arith.index_cast %at0 : i32 to index
` + k.body + `
  %zero = arith.constant dense<0> : tensor<i32>
  %a = linalg.reduce { arith.addi } ins(%new : STATE) outs(%zero : tensor<i32>) dimensions = [0, 1, 2]
  %b = linalg.reduce { arith.xori } ins(%old : STATE) outs(%a : tensor<i32>) dimensions = [0, 1, 2]
  %sum = tensor.extract %b[] : tensor<i32>
  %sums = tensor.from_elements %sum : tensor<1xi32>
  %at1 = tensor.extract %at[%c1] : tensor<2xi32>
  %i = arith.index_cast %at1 : i32 to index
  %picked = tensor.extract %sums[%i] : tensor<1xi32>
  %y = tensor.from_elements %picked : tensor<1xi32>
  return %new, %y : STATE, tensor<1xi32>
}`)
}

const sizesOfBoth = `%n = tensor.dim %old, %c1 : STATE
  %m = tensor.dim %x, %c1 : ROW
  %total = arith.addi %n, %m : index
`

var keepers = map[string]keeper{
	"concat":           {delta.Append, "2x?x16", "2x?x16", `%new = tensor.concat dim(1) %old, %x : (STATE, ROW) -> STATE`},
	"concat, one row":  {delta.Append, "2x?x16", "2x1x16", `%new = tensor.concat dim(1) %old, %x : (STATE, ROW) -> STATE`},
	"concat, first":    {delta.Append, "?x2x3", "?x2x3", `%new = tensor.concat dim(0) %old, %x : (STATE, ROW) -> STATE`},
	"concat, last":     {delta.Append, "1x3x?", "1x3x?", `%new = tensor.concat dim(2) %old, %x, %x : (STATE, ROW, ROW) -> STATE`},
	"concat, a batch":  {delta.Append, "?x?x16", "?x1x16", `%new = tensor.concat dim(1) %old, %x : (STATE, ROW) -> STATE`},
	"concat, in front": {delta.Whole, "2x?x16", "2x?x16", `%new = tensor.concat dim(1) %x, %old : (STATE, ROW) -> STATE`},
	"two insertions": {delta.Append, "2x?x16", "2x?x16", sizesOfBoth + `%empty = tensor.empty(%total) : STATE
  %half = tensor.insert_slice %x into %empty[0, %n, 0] [2, %m, 16] [1, 1, 1] : ROW into STATE
  %new = tensor.insert_slice %old into %half[0, 0, 0] [2, %n, 16] [1, 1, 1] : STATE into STATE`},
	"changed, then appended to": {delta.Whole, "2x?x16", "2x?x16", `%twice = arith.addi %old, %old : STATE
  %new = tensor.concat dim(1) %twice, %x : (STATE, ROW) -> STATE`},
	"unchanged":     {delta.Append, "2x8x16", "2x1x16", `%new = tensor.cast %old : STATE to STATE`},
	"a fixed place": {delta.Patch, "2x8x16", "2x2x16", `%new = tensor.insert_slice %x into %old[0, 3, 0] [2, 2, 16] [1, 1, 1] : ROW into STATE`},
	"a moving place": {delta.Patch, "2x8x16", "2x2x16", `%q = arith.minui %p, %c2 : index
  %new = tensor.insert_slice %x into %old[0, %q, 0] [2, 2, 16] [1, 1, 1] : ROW into STATE`},
	"a ring": {delta.Patch, "2x8x16", "2x1x16", `%c8 = arith.constant 8 : index
  %q = arith.remui %p, %c8 : index
  %new = tensor.insert_slice %x into %old[0, %q, 0] [2, 1, 16] [1, 1, 1] : ROW into STATE`},
	"a scatter that adds": {delta.Patch, "2x100x16", "2x1x16", `%c16 = arith.constant 16 : index
  %new = scf.for %k = %c0 to %c16 step %c1 iter_args(%t = %old) -> STATE {
    %u = tensor.extract %t[%c1, %p, %k] : STATE
    %v = tensor.extract %x[%c0, %c0, %k] : ROW
    %w = arith.addi %u, %v : i32
    %next = tensor.insert %w into %t[%c1, %p, %k] : STATE
    scf.yield %next : STATE
  }`},
	"a window that slides": {delta.Whole, "2x8x16", "2x1x16", `%rest = tensor.extract_slice %old[0, 1, 0] [2, 7, 16] [1, 1, 1] : STATE to tensor<2x7x16xi32>
  %new = tensor.concat dim(1) %rest, %x : (tensor<2x7x16xi32>, ROW) -> STATE`},
}

var keepOld = map[string]string{"old": "result0"}

func randomInts(r *rand.Rand, shape ...int) *lawloom.Array {
	a := ir.NewArray(ir.I32, shape...)
	for i := range a.Len() {
		a.SetBits(i, uint64(1+r.IntN(1000)))
	}
	return a
}

func sameInts(a, b *lawloom.Array) bool {
	return slices.Equal(a.Shape, b.Shape) && slices.Equal(a.Data, b.Data)
}

// firstAlong is what Truncate leaves of an array.
func firstAlong(a *lawloom.Array, axis, n int) *lawloom.Array {
	shape := slices.Clone(a.Shape)
	shape[axis] = n
	cut, run := ir.NewArray(a.Type, shape...), (&ir.Array{Shape: shape[axis+1:]}).Len()
	for i := range cut.Len() {
		cut.SetBits(i, a.Bits(i/(n*run)*a.Shape[axis]*run+i%(n*run)))
	}
	return cut
}

// The interpreter, given each state whole, says what is right after any sequence of uses.
func TestAStateIsItsResultPassedBack(t *testing.T) {
	for name, k := range keepers {
		for _, options := range []lawloom.Options{{State: keepOld}, {State: keepOld, Specialize: true}} {
			if options.Specialize && testing.Short() {
				continue
			}
			t.Run(fmt.Sprint(name, "/", options.Specialize), func(t *testing.T) { useAtRandom(t, k, compile(t, k.text(), options)) })
		}
	}
}

func useAtRandom(t *testing.T, k keeper, program *lawloom.Program) {
	r, state := rand.New(rand.NewPCG(1, 2)), program.NewState()
	source := must(driver.Open(must(mlir.Parse("test.mlir", []byte(k.text()))), "", nil))
	declared := state.Ports()[0].Shape
	axis := strings.Count(k.state[:max(strings.LastIndex(k.state, "?"), 0)], "x")
	shaped := func(shape []int, length int) []int {
		shape = slices.Clone(shape)
		for d := range shape {
			if shape[d] < 0 && d == axis {
				shape[d] = length
			} else if shape[d] < 0 {
				shape[d] = 3
			}
		}
		return shape
	}
	want := randomInts(r, shaped(declared, 2)...)
	check(t, state.Set("old", want))
	for step := range 40 {
		x, at := randomInts(r, shaped(program.Inputs()[0].Shape, r.IntN(4))...), lawloom.Wrap([]int32{r.Int32N(100), 0}, 2)
		switch r.IntN(12) {
		case 0, 1:
			lawloom.Elements[int32](at)[1] = 1
			if _, err := state.Call(t.Context(), x, at); err == nil {
				t.Fatalf("step %d does not fail", step)
			}
		case 2:
			twin := must(state.Clone())
			must(state.Call(t.Context(), x, at))
			check(t, state.Close())
			state = twin
		case 3:
			want = randomInts(r, shaped(declared, r.IntN(5))...)
			check(t, state.Set("old", want))
		case 4:
			if declared[axis] < 0 && step > 5 {
				want = firstAlong(want, axis, r.IntN(want.Shape[axis]+1))
				check(t, state.Truncate(want.Shape[axis]))
			}
		default:
			args := []*ir.Array{want, x, at}
			results := must(interp.Run(t.Context(), must(source.Graph(args)), args))
			if want = results[0]; !sameInts(must(state.Call(t.Context(), x, at))[0], results[1]) {
				t.Fatalf("step %d gives a wrong sum", step)
			}
		}
		if got := must(state.Get("old")); !sameInts(got, want) {
			t.Fatalf("after step %d the state is %v%v, want %v%v", step, got.Shape, lawloom.Elements[int32](got), want.Shape, lawloom.Elements[int32](want))
		}
	}
}

func generalGraph(t *testing.T, k keeper) *ir.Graph {
	function := must(driver.Open(must(mlir.Parse("test.mlir", []byte(k.text()))), "", nil))
	check(t, function.Keep(0, "result0"))
	return must(function.GeneralGraph())
}

func TestHowEachStateIsUpdated(t *testing.T) {
	for name, k := range keepers {
		g, layouts := delta.InPlace(generalGraph(t, k))
		if check(t, g.Verify()); layouts[0].Method != k.method {
			t.Errorf("%s has the method %d, want %d", name, layouts[0].Method, k.method)
		}
	}
}

// The code is given ones for the old state and zeros for the new, and must leave all but one row of those.
func TestCodeWritesOnlyWhatChanges(t *testing.T) {
	ints := func(n int, value int32) []byte { return lawloom.Wrap(slices.Repeat([]int32{value}, n), n).Data }
	for name, test := range map[string]struct {
		sizes       []int
		masks, rows int
	}{"concat, one row": {[]int{8}, 0, 9}, "a ring": {nil, 1, 8}} {
		code := must(driver.Compile(generalGraph(t, keepers[name]), driver.Options{Theory: properties.Prelude(), Target: ir.Host(), InPlace: true}))
		if code.Close(); !code.IsNative() {
			t.Skip("this machine runs no code of ours")
		}
		native, updated := must(lower.Compile(code.Schedule.Loops(), code.Target)), ir.NewArray(ir.I32, 32*test.rows)
		args, results := [][]byte{ints(32, 7), ints(2, 0), ints(32*8, 1), make([]byte, 8)}, [][]byte{ints(1, 0), updated.Data, make([]byte, 8)}
		check(t, native.CallAt(t.Context(), test.sizes, args[:3+test.masks], results[:2+test.masks]))
		native.Close()
		if written := slices.DeleteFunc(lawloom.Elements[int32](updated), func(n int32) bool { return n == 0 }); !slices.Equal(written, slices.Repeat([]int32{7}, 32)) {
			t.Errorf("%s writes %v", name, written)
		}
	}
}

var origin = lawloom.Wrap([]int32{0, 0}, 2)

func TestStatesRunSideBySide(t *testing.T) {
	program := compile(t, keepers["concat, a batch"].text(), lawloom.Options{State: keepOld})
	var callers sync.WaitGroup
	for n := range 8 {
		callers.Go(func() {
			state, batch := program.NewState(), 1+n%3
			x := lawloom.Wrap(slices.Repeat([]int32{int32(n)}, 16*batch), batch, 1, 16)
			for step := 1; step <= 1100; step++ { // past the size from which a buffer is mapped
				if results, err := state.Call(t.Context(), x, origin); err != nil || results[0].Bits(0) != uint64(16*batch*n*step) {
					t.Errorf("step %d of state %d gives %v, %v", step, n, results, err)
					return
				}
			}
		})
	}
	callers.Wait()
}

func TestWarmCallsOfAStateAllocateNothing(t *testing.T) {
	for _, name := range []string{"concat, one row", "a ring", "a window that slides"} {
		state := compile(t, keepers[name].text(), lawloom.Options{State: keepOld}).NewState()
		x, results := ir.NewArray(ir.I32, 2, 1, 16), []*lawloom.Array{ir.NewArray(ir.I32, 1)}
		call := func() { check(t, state.CallInto(t.Context(), results, x, origin)) }
		for range 65 {
			call()
		}
		if n := testing.AllocsPerRun(1, func() { call(); call(); call() }); n > 0 {
			t.Errorf("three calls of %s allocate %v times", name, n)
		}
	}
}

func TestTheLifeOfAState(t *testing.T) {
	program := compile(t, keepers["concat"].text(), lawloom.Options{State: map[string]string{"o*": "result0"}})
	if got := fmt.Sprint(program.Inputs(), program.Outputs(), program.NewState().Ports()); got != "[x: i32[2, ?, 16] at: i32[2]] [result1: i32[1]] [old: i32[2, ?, 16]]" {
		t.Errorf("the ports are %s", got)
	}
	state, x := program.NewState(), lawloom.Wrap(slices.Repeat([]int32{1}, 32), 2, 1, 16)
	length := func() int { return must(state.Get("old")).Shape[1] }
	named := map[string]*lawloom.Array{"x": x, "at": origin}
	must(program.CallNamed(t.Context(), named))
	if got := must(program.CallNamed(t.Context(), named))["result1"].Bits(0); got != 64 || length() != 0 {
		t.Errorf("the program's own state sums to %d, and another has %d rows", got, length())
	}
	must(state.CallNamed(t.Context(), named))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	named["old"] = x
	_, failed := state.Call(cancelled, x, origin)
	_, twice := state.CallNamed(t.Context(), named)
	_, unknown := state.Get("new")
	for want, err := range map[string]error{
		"canceled": failed, "%old of @main is state": twice, `no array "new"`: unknown,
		"has a length of 1, and cannot be cut to 2": state.Truncate(2), "cut to -1": state.Truncate(-1),
		"old is tensor<2x?x16xi32>, but": state.Set("old", origin), "no array was given": state.Set("old", nil),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || length() != 1 {
			t.Errorf("got %v and %d rows, want %q", err, length(), want)
		}
	}
	if check(t, state.Reset()); length() != 0 {
		t.Errorf("%d rows are left", length())
	}
	check(t, errors.Join(state.Close(), state.Close()))
	_, failed = state.Call(t.Context(), x, origin)
	if !errors.Is(failed, lawloom.ErrClosed) || !errors.Is(state.Reset(), lawloom.ErrClosed) {
		t.Errorf("a closed state gives %v", failed)
	}
}

func TestEachStateHasItsOwnGlobals(t *testing.T) {
	program := compile(t, counters["a tensor"], lawloom.Options{})
	a, next := program.NewState(), func(s *lawloom.State) uint64 { return must(s.Call(t.Context()))[0].Bits(0) }
	check(t, a.Set("@n", lawloom.Wrap([]int32{10, 20}, 2)))
	first, b := next(a), must(a.Clone())
	got := []uint64{first, next(a), next(b), must(b.Get("@n")).Bits(1), next(program.NewState()), uint64(callForNumber(t, program))}
	if check(t, a.Reset()); !slices.Equal(append(got, next(a)), []uint64{11, 12, 12, 22, 1, 1, 1}) || a.Truncate(0) == nil {
		t.Errorf("got %v", got)
	}
}

func TestStateThatDoesNotFitIsRefused(t *testing.T) {
	module := must(lawloom.Parse("test.mlir", []byte(keepers["concat"].text())))
	for want, options := range map[string]lawloom.Options{
		`no argument "past*"`:           {State: map[string]string{"past*": "result*"}},
		"no such result":                {State: map[string]string{"old": "present"}},
		"cannot replace it":             {State: map[string]string{"old": "result1"}},
		"replaces another argument":     {State: map[string]string{"old": "result0", "x": "result0"}},
		"replaced by two results":       {State: map[string]string{"old": "result0", "arg0": "result0"}},
		"weight, so it cannot be state": {State: keepOld, Weights: map[int]*lawloom.Array{0: ir.NewArray(ir.I32, 2, 1, 16)}},
	} {
		if _, err := module.Compile(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
