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
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compile(t *testing.T, text string, options lawloom.Options) *lawloom.Program {
	t.Helper()
	module, err := lawloom.Parse("test.mlir", []byte(text))
	check(t, err)
	program, err := module.Compile(options)
	check(t, err)
	t.Cleanup(func() { check(t, program.Close()) })
	return program
}

// wantEverywhere runs a program under each configuration that this machine has.
func wantEverywhere(t *testing.T, text string, laws *properties.Theory, args, want []*ir.Array, tolerance float64) {
	t.Helper()
	for _, options := range []lawloom.Options{{}, {ISA: ir.AVX2}, {Threads: 1}, {Drift: "reorder"}, {Drift: "exact"}} {
		configuration := fmt.Sprintf("%+v", options)
		options.Laws = laws
		got, err := compile(t, text, options).Call(t.Context(), args...)
		check(t, err)
		if err := arrays.Compare(got, want, tolerance); err != nil {
			t.Errorf("%s: %v", configuration, err)
		}
	}
}

func TestCases(t *testing.T) {
	for i, c := range append(cases.All(t), cases.Defaults(t)...) {
		if testing.Short() && i%3 != 0 {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			laws, err := properties.LoadText(properties.Prelude(), c.Name+".laws", []byte(c.Laws))
			check(t, err)
			wantEverywhere(t, c.Text, laws, c.Args, c.Want, c.Tolerance)
		})
	}
}

func TestSamples(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, sample := range corpus.Samples() {
		sizes := sample.RandomSizes(rng)
		t.Run(fmt.Sprint(sample.Name, sizes), func(t *testing.T) {
			p := sample.At(sizes...)
			file, err := mlir.Parse(sample.Name, []byte(p.Text))
			check(t, err)
			g, err := file.Graph(p.Entry, nil)
			check(t, err)
			want, err := interp.Run(t.Context(), g, p.Args)
			check(t, err)
			wantEverywhere(t, p.Text, nil, p.Args, want, 2e-4)
		})
	}
}

func TestConcurrentCallsWithManyShapes(t *testing.T) {
	program := compile(t, matvec, lawloom.Options{})
	var group sync.WaitGroup
	for id := range 16 {
		group.Go(func() {
			for rows := range 12 {
				m := slices.Repeat([]float32{float32(id), 1, 2}, rows)
				results, err := program.Call(t.Context(), lawloom.Wrap(m, rows, 3), lawloom.Wrap([]float32{100, 10, 1}, 3))
				if want := slices.Repeat([]float32{float32(100*id + 12)}, rows); err != nil || !slices.Equal(lawloom.Elements[float32](results[0]), want) {
					t.Errorf("%d rows: got %v, %v; want %v", rows, results, err, want)
				}
			}
		})
	}
	group.Wait()
}

func TestBadCalls(t *testing.T) {
	program := compile(t, matvec, lawloom.Options{})
	floats := func(n int, shape ...int) *ir.Array { return lawloom.Wrap(make([]float32, n), shape...) }
	m, x, y := floats(9, 3, 3), floats(3, 3), floats(3, 3)
	for want, c := range map[string]struct{ results, inputs []*ir.Array }{
		"takes 2 inputs, and was given 1":                                  {[]*ir.Array{y}, []*ir.Array{m}},
		"%x of @main is tensor<3xf32>, but no array":                       {[]*ir.Array{y}, []*ir.Array{m, nil}},
		"%m of @main is tensor<?x3xf32>, but the array given is tensor<3x": {[]*ir.Array{y}, []*ir.Array{floats(6, 3, 2), x}},
		"but the array given is tensor<3xf64>":                             {[]*ir.Array{y}, []*ir.Array{m, lawloom.Wrap(make([]float64, 3), 3)}},
		"has 8 bytes of data":                                              {[]*ir.Array{y}, []*ir.Array{m, floats(2, 3)}},
		"has 0 bytes of data":                                              {[]*ir.Array{y}, []*ir.Array{floats(0, 1<<62, 3), x}},
		"has 1 results, and was given arrays for 0":                        {nil, []*ir.Array{m, x}},
		"result0 of @main is tensor<3xf32>, but":                           {[]*ir.Array{floats(2, 2)}, []*ir.Array{m, x}},
		"has no element type":                                              {[]*ir.Array{y}, []*ir.Array{m, {Type: 99}}},
		"overlap":                                                          {[]*ir.Array{x}, []*ir.Array{m, x}},
	} {
		if err := program.CallInto(t.Context(), c.results, c.inputs...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := program.Call(cancelled, m, x); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling, got %v", err)
	}
	check(t, program.Close())
	if _, err := program.Call(t.Context(), m, x); !errors.Is(err, lawloom.ErrClosed) {
		t.Errorf("after closing, got %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	module, err := lawloom.Parse("matvec.mlir", []byte(matvec))
	check(t, err)
	for want, options := range map[string]lawloom.Options{
		"@other":                    {Entry: "other"},
		`drift "small"`:             {Drift: "small"},
		"negative":                  {Memory: -1},
		"-2 shapes":                 {MaxShapes: -2},
		"threads":                   {Threads: -1},
		`"neon"`:                    {ISA: "neon"},
		`no argument "w"`:           {NamedWeights: named{"w": ir.NewArray(ir.F32, 3)}},
		"x of @main is given twice": {Weights: map[int]*ir.Array{1: ir.NewArray(ir.F32, 3)}, NamedWeights: named{"x": ir.NewArray(ir.F32, 3)}},
		"there is no arg2":          {Weights: map[int]*ir.Array{2: ir.NewArray(ir.F32, 3)}},
	} {
		if _, err := module.Compile(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestEachLoopBoundHasItsOwnCode(t *testing.T) {
	program := compile(t, `func.func @main(%n: i32, %x: f32) -> f32 {
  %end = arith.index_cast %n : i32 to index
  %r = affine.for %i = 0 to %end iter_args(%s = %x) -> f32 {
    %t = arith.addf %s, %x : f32
    affine.yield %t : f32
  }
  return %r : f32
}`, lawloom.Options{})
	for _, n := range []float64{3, 40, -1, 0, 3} {
		end, x := ir.NewArray(ir.I32), ir.NewArray(ir.F32)
		end.SetFloat(0, n)
		x.SetFloat(0, 1)
		got, err := program.Call(t.Context(), end, x)
		if check(t, err); got[0].Float(0) != max(n, 0)+1 {
			t.Errorf("%v iterations give %v", n, got[0].Float(0))
		}
	}
}
