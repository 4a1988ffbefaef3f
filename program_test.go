package lawloom_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

var (
	soak   = flag.Duration("soak", 0, "how long TestManyCallers goes on")
	rounds = flag.Int("rounds", 100, "how often TestCompileAndCloseLeakNothing compiles")
)

func needNative(t *testing.T) {
	if !ir.Host().Runs() {
		t.Skip("this machine runs no generated code")
	}
}

// product takes any number of rows, and has parallel loops once there are some dozens.
const product = `
func.func @main(%a: tensor<?x128xf32>, %b: tensor<128x128xf32>) -> tensor<?x128xf32> {
  %c = linalg.matmul ins(%a, %b : tensor<?x128xf32>, tensor<128x128xf32>) outs(%a : tensor<?x128xf32>) -> tensor<?x128xf32>
  return %c : tensor<?x128xf32>
}`

func compileProduct(t *testing.T, options lawloom.Options) *lawloom.Program {
	ones := ir.NewArray(ir.F32, 128, 128)
	for i := range ones.Len() {
		ones.SetFloat(i, 1)
	}
	options.Weights = map[int]*ir.Array{1: ones}
	return compile(t, product, options)
}

// productCase returns an input whose rows are each one number, and its exact result.
func productCase(rows, first int) (a, want *ir.Array) {
	a, want = ir.NewArray(ir.F32, rows, 128), ir.NewArray(ir.F32, rows, 128)
	for i := range a.Len() {
		a.SetFloat(i, float64(first+i/128))
		want.SetFloat(i, 129*a.Float(i))
	}
	return a, want
}

func TestWarmCallIntoAllocatesNothing(t *testing.T) {
	needNative(t)
	sample := corpus.MustFind("mlp").At(33, 65, 257)
	a, _ := productCase(200, 0)
	for program, inputs := range map[*lawloom.Program][]*ir.Array{
		compile(t, sample.Text, lawloom.Options{}): sample.Args,
		compileProduct(t, lawloom.Options{}):       {a},
	} {
		results, err := program.Call(t.Context(), inputs...)
		check(t, err)
		call := func() { check(t, program.CallInto(t.Context(), results, inputs...)) }
		if len(inputs) == 1 { // and neither do the lists
			call = func() { check(t, program.CallInto(t.Context(), []*ir.Array{results[0]}, a)) }
		}
		if n := testing.AllocsPerRun(50, call); n != 0 {
			t.Errorf("a call allocates %v times", n)
		}
	}
}

// A countdown is a context that is cancelled once it has been asked so many times.
type countdown struct {
	context.Context
	left atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellingStopsACallMidway(t *testing.T) {
	const threads = 2
	sample := corpus.MustFind("attention").At(8, 129, 129, 16)
	program := compile(t, sample.Text, lawloom.Options{Threads: threads})
	want, err := program.Call(t.Context(), sample.Args...)
	check(t, err)

	ctx := &countdown{Context: t.Context()}
	ctx.left.Store(3)
	if _, err := program.Call(ctx, sample.Args...); !errors.Is(err, context.Canceled) || ctx.left.Load() < -2*threads {
		t.Errorf("got %v, after asking a cancelled context %d times", err, -ctx.left.Load())
	}
	if got, err := program.Call(t.Context(), sample.Args...); err != nil || !bytes.Equal(got[0].Data, want[0].Data) {
		t.Errorf("the next call went wrong (%v)", err)
	}
}

// workers returns the state of each worker goroutine, such as "running".
func workers() (states []string) {
	stacks := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, "pool.(*Pool).serve") {
			states = append(states, stack[strings.Index(stack, "[")+1:strings.Index(stack, "]")])
		}
	}
	return states
}

func TestIdleWorkersSleep(t *testing.T) {
	needNative(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	program := compileProduct(t, lawloom.Options{})
	a, _ := productCase(500, 0)
	_, err := program.Call(t.Context(), a)
	check(t, err)
	for len(workers()) == 0 {
		time.Sleep(time.Millisecond) // the caller may have done all the work before the worker first ran
	}
	if len(workers()) != 1 {
		t.Fatalf("the workers are %q", workers())
	}
	for !strings.HasPrefix(workers()[0], "chan receive") {
		time.Sleep(time.Millisecond) // a worker that never sleeps makes the test time out
	}
}

// A usage is what the process holds, after a collection.
type usage struct{ goroutines, heap, resident, mappings int }

func measureUsage(t *testing.T) usage {
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	u := usage{goroutines: runtime.NumGoroutine(), heap: int(stats.HeapAlloc)}
	if runtime.GOOS == "linux" {
		pages, err := os.ReadFile("/proc/self/statm")
		check(t, err)
		_, err = fmt.Sscan(string(pages), new(int), &u.resident)
		check(t, err)
		maps, err := os.ReadFile("/proc/self/maps")
		check(t, err)
		u.resident, u.mappings = u.resident*os.Getpagesize(), bytes.Count(maps, []byte("r-xp"))
	}
	return u
}

// wantFlat allows for the slack of the Go runtime. Every program has a mapping for its code.
func wantFlat(t *testing.T, before usage) {
	t.Helper()
	after := measureUsage(t)
	t.Logf("from %+v to %+v", before, after)
	if after.goroutines > before.goroutines+2 || after.mappings > before.mappings || after.heap > before.heap+1<<20 {
		t.Errorf("the process grew from %+v to %+v", before, after)
	}
}

// Callers share one program, with more shapes than it keeps, while others are cancelled and the collector never rests.
func TestManyCallers(t *testing.T) {
	t.Run("once", func(t *testing.T) { callMany(t, false, []int{96, 1, 130, 200, 2, 31, 65, 0, 77}) })
	t.Run("for each shape", func(t *testing.T) { callMany(t, true, []int{96, 97, 130, 200}) })
}

func callMany(t *testing.T, specialize bool, shapes []int) {
	const callers, fewestCalls = 64, 8
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	warm := compileProduct(t, lawloom.Options{})
	first, _ := productCase(1, 0)
	_, err := warm.Call(t.Context(), first)
	check(t, errors.Join(err, warm.Close()))
	before := measureUsage(t)

	program := compileProduct(t, lawloom.Options{Specialize: specialize, MaxShapes: len(shapes) - 1})
	collecting, stop := context.WithCancel(t.Context())
	var collector, group sync.WaitGroup
	var collections, calls atomic.Int64
	collector.Go(func() {
		for ; collecting.Err() == nil; collections.Add(1) {
			runtime.GC()
		}
	})
	end := time.Now().Add(*soak)
	for id := range callers {
		group.Go(func() {
			for round := 0; round < fewestCalls || time.Now().Before(end); round++ {
				a, want := productCase(shapes[(id+round/4)%len(shapes)], id)
				ctx, cancelled := &countdown{Context: t.Context()}, (id+round)%8 == 0
				if ctx.left.Store(1 << 60); cancelled {
					ctx.left.Store(2)
				}
				got, err := program.Call(ctx, a)
				if calls.Add(1); cancelled && errors.Is(err, context.Canceled) {
					continue
				}
				if err != nil || !bytes.Equal(got[0].Data, want.Data) {
					t.Errorf("caller %d got a wrong answer (%v)", id, err)
					return
				}
			}
		})
	}
	group.Wait()
	stop()
	collector.Wait()
	check(t, program.Close())
	t.Logf("%d calls beside %d collections", calls.Load(), collections.Load())
	wantFlat(t, before)
}

func TestCompileAndCloseLeakNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("a leak shows only over many rounds")
	}
	sample := corpus.MustFind("softmax").At(64, 1024)
	round := func() {
		module, err := lawloom.Parse("softmax.mlir", []byte(sample.Text))
		check(t, err)
		program, err := module.Compile(lawloom.Options{})
		check(t, err)
		_, err = program.Call(t.Context(), sample.Args...)
		check(t, errors.Join(err, program.Close()))
	}
	for range 1 + *rounds/100 {
		round()
	}
	before := measureUsage(t)
	for range *rounds {
		round()
	}
	wantFlat(t, before)
}

func TestElidedWeightsAreRefused(t *testing.T) {
	module, err := lawloom.Parse("f.mlir", []byte(`func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = arith.constant dense_resource<__elided__> : tensor<4xf32>
  %y = arith.mulf %x, %w : tensor<4xf32>
  return %y : tensor<4xf32>
}`))
	check(t, err)
	if _, err := module.Compile(lawloom.Options{}); err == nil || !strings.Contains(err.Error(), "f.mlir:") {
		t.Errorf("got %v", err)
	}
}

func TestAPolicyThatSelectsBySizeHoldsAtDynamicSizes(t *testing.T) {
	module, err := lawloom.Parse("sum.mlir", []byte(`
func.func @main(%x: tensor<?xf32>, %start: tensor<f32>) -> tensor<f32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<?xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}`))
	check(t, err)
	path := filepath.Join(t.TempDir(), "careful.laws")
	check(t, os.WriteFile(path, []byte("policy careful for remat_admissible { drift exact }"), 0o666))
	laws, err := properties.Load(properties.Prelude(), path)
	check(t, err)
	program, err := module.Compile(lawloom.Options{Laws: laws})
	check(t, err)
	defer program.Close()
	x := slices.Repeat([]float32{1}, 1000)
	x[0] = 1 << 24 // to which each 1 in turn adds nothing
	results, err := program.Call(t.Context(), lawloom.Wrap(x, len(x)), lawloom.Wrap([]float32{0}))
	check(t, err)
	if got := results[0].Float(0); got != 1<<24 {
		t.Errorf("the sum is %.0f, and in order it is %d", got, 1<<24)
	}
}
