package lower_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
)

// pipeline uses every kind of buffer, and parallel loops within serial control.
func pipeline(seed int) *builder {
	const rows, width = 64, 8
	b := newBuilder(width)
	b.SharedBytes, b.PrivateBytes = 4*rows*width, 128
	in, out := b.arg(randomArray(seeded(seed), ir.I32, rows*width)), b.result(ir.I32, rows*width)
	constant, packed := b.buffer(loop.Constant, ir.I32, width, 0), b.buffer(loop.Packed, ir.I32, width, 0)
	shared, private := b.buffer(loop.Shared, ir.I32, rows*width, 0), b.buffer(loop.Private, ir.I32, width, 64)
	constant.Data = randomArray(seeded(0), ir.I32, width).Data
	move := func(to *loop.Buffer, at ir.Affine, from *loop.Buffer, source ir.Affine, plus *loop.Value) {
		b.store(to, at.Times(width), 1, nil, b.apply(ir.OpAdd, b.load(from, source.Times(width), 1, nil), plus))
	}
	var zero ir.Affine
	b.within(&b.Prologue, func() {
		b.kernel(func() { move(packed, zero, constant, zero, b.number(ir.I32, 1)) })
	})
	first := b.each(rows, func(i ir.Affine) {
		move(private, zero, in, i, b.load(packed, zero, 1, nil))
		move(shared, i, private, zero, b.ramp(ir.I32, i, 1))
	})
	first.Parallel, first.Label = true, "first"
	b.each(6, func(block ir.Affine) {
		b.add(&loop.Let{Var: 100, Op: ir.OpMin, Of: []ir.Affine{block.Times(20).Plus(20), ir.Fixed(rows)}})
		b.add(&loop.Let{Var: 101, Op: ir.OpMax, Of: []ir.Affine{block.Times(20), ir.Fixed(1)}})
		move(out, zero, shared, block, b.ramp(ir.I32, ir.Var(100), 0))
		odd := &loop.If{Conds: []ir.Affine{block.Mod(2).Plus(-1)}}
		b.add(odd)
		for stride, arm := range []*loop.Block{&odd.Then, &odd.Else} {
			b.within(arm, func() {
				f := b.each(0, func(i ir.Affine) {
					move(out, i, shared, i.Times(-1).Plus(rows-1), b.ramp(ir.I32, block.Add(ir.Var(101)), stride))
				})
				f.Lo, f.Hi, f.Parallel = ir.Var(101), ir.Var(100), true
			})
		}
	})
	return b
}

func host(t *testing.T) ir.Target { return targetFor(t, ir.Host().ISA) }

func TestParallelLoopsWithinSerialControl(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		for _, target.Threads = range []int{0, 1, 2, 7} {
			agree(t, pipeline(1), target, true)
		}
	})
}

func TestConcurrentCallsUnderCollectionAndProfiling(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	e := compile(t, pipeline(0).Program, host(t))
	var callers sync.WaitGroup
	for seed := range 16 {
		callers.Go(func() {
			b := pipeline(seed)
			args, want := b.buffers()
			if err := evaluate(b.Program, args, want); err != nil {
				t.Error(err)
			}
			for range 300 {
				// Fresh buffers keep the collector busy, and these are not aligned.
				arg, got := append(make([]byte, 1, 4096), args[0]...)[1:], make([]byte, len(want[0])+3)[3:]
				if err := e.Call(t.Context(), [][]byte{arg}, [][]byte{got}); err != nil || !bytes.Equal(got, want[0]) {
					t.Errorf("caller %d got a wrong answer (%v)", seed, err)
					return
				}
			}
		})
	}
	callers.Wait()
}

// Signals arrive while generated code holds its own values in every register.
func TestLongCallsSurviveSignals(t *testing.T) {
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	target := host(t)
	b := newBuilder(mostLanes(target.ISA))
	b.product(6, 4, 24, 4*b.lanes, 64, 1)
	args, want := b.buffers()
	if err := evaluate(b.Program, args, want); err != nil {
		t.Fatal(err)
	}
	b.Body[0].(*loop.For).Hi = ir.Fixed(100_000)
	e, done := compile(t, b.Program, target), make(chan error)
	_, got := b.buffers()
	go func() { done <- e.Call(t.Context(), args, got) }()
	for {
		select {
		case err := <-done:
			if err != nil || !bytes.Equal(got[0], want[0]) {
				t.Errorf("wrong answer (%v)", err)
			}
			return
		default:
			runtime.GC()
		}
	}
}

func TestWarmCallsAllocateNothing(t *testing.T) {
	b := pipeline(1)
	e := compile(t, b.Program, host(t))
	args, results := b.buffers()
	call := func() {
		if err := e.Call(context.Background(), args, results); err != nil {
			t.Fatal(err)
		}
	}
	if n := testing.AllocsPerRun(100, call); n != 0 {
		t.Errorf("a call allocates %v times", n)
	}
}

func TestBadCalls(t *testing.T) {
	b := pipeline(1)
	e := compile(t, b.Program, host(t))
	args, results := b.buffers()
	expect := func(want string, args, results [][]byte) {
		t.Helper()
		if err := e.Call(t.Context(), args, results); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	expect("got 0 arguments and 1 results, and needs 1 and 1", nil, results)
	expect("has 2047 bytes, and needs 2048", [][]byte{args[0][1:]}, results)
	expect("has 4096 bytes, and needs 2048", args, [][]byte{make([]byte, 4096)})
	both := make([]byte, 4095)
	expect("result 0 overlaps argument 0", [][]byte{both[:2048]}, [][]byte{both[2047:]})
	e.Close()
	e.Close()
	expect("closed", args, results)
}

// endless returns a loop that would run for days, unless an iteration fails.
func endless(parallel bool, failAt int, span diag.Span) *loop.Program {
	b := newBuilder(1)
	b.each(1<<50, func(i ir.Affine) {
		b.add(&loop.If{Conds: []ir.Affine{i.Plus(-failAt)}, Then: loop.Block{&loop.Fail{Span: span, Message: "100% wrong"}}})
	}).Parallel = parallel
	return b.Program
}

func TestFailuresAreDiagnostics(t *testing.T) {
	span := (&diag.File{Name: "f.mlir", Text: "one\ntwo"}).Span(4, 7)
	p := endless(false, 70_000, span)
	p.Body = slices.Concat(p.Body, endless(false, 0, diag.Span{}).Body)
	for _, parallel := range []bool{false, true} {
		p.Body[0].(*loop.For).Parallel = parallel
		e := compile(t, p, host(t))
		for range 2 {
			err := e.Call(t.Context(), nil, nil)
			if d, ok := errors.AsType[*diag.Diagnostic](err); !ok || d.Error() != "f.mlir:2:1: error: 100% wrong" {
				t.Errorf("got %v", err)
			}
		}
	}
	if _, err := lower.Compile(&loop.Program{Prologue: p.Body}, host(t)); err == nil {
		t.Error("a prologue that fails was compiled")
	}
}

func TestCancellationStopsALoop(t *testing.T) {
	for _, parallel := range []bool{false, true} {
		e := compile(t, endless(parallel, 1<<51, diag.Span{}), host(t))
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		if err := e.Call(ctx, nil, nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
}

func TestProfileNamesEachKernel(t *testing.T) {
	b := pipeline(1)
	args, results := b.buffers()
	times, err := compile(t, b.Program, host(t)).Profile(t.Context(), args, results)
	if err != nil || len(times) != 2 || times[0].Label != "first" || times[1].Label != "kernel 1" {
		t.Errorf("got %v, %v", times, err)
	}
}

func TestCompileRefuses(t *testing.T) {
	if _, err := lower.Compile(pipeline(1).Program, ir.Target{ISA: "neon"}); !errors.Is(err, lower.ErrNotNative) {
		t.Errorf("another instruction set gives %v", err)
	}
	b := newBuilder(16)
	b.kernel(func() { b.number(ir.F32, 1) })
	if _, err := lower.Listing(b.Program, ir.Target{ISA: ir.AVX2}); err == nil || !strings.Contains(err.Error(), "f32x16 does not fit") {
		t.Errorf("too many lanes give %v", err)
	}
	huge := pipeline(1).Program
	huge.PrivateBytes = 1 << 60
	if _, err := lower.Compile(huge, host(t)); err == nil || !strings.Contains(err.Error(), "cannot allocate") {
		t.Errorf("too large an arena gives %v", err)
	}
	b.add(&loop.Store{})
	if _, err := lower.Listing(b.Program, ir.Target{ISA: ir.AVX512}); err == nil {
		t.Error("a program that does not verify was compiled")
	}
}

// mappedBytes returns the size of the address space, and checks that no page is both writable and executable.
func mappedBytes(t *testing.T) (total uint64) {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Skip(err)
	}
	for line := range strings.Lines(string(maps)) {
		var start, end uint64
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err != nil || strings.Contains(access, "wx") {
			t.Errorf("%s: %v", line, err)
		}
		total += end - start
	}
	return total
}

func TestCloseFreesEverything(t *testing.T) {
	const rounds, arena = 300, 16 << 20
	b, target := pipeline(1), host(t)
	b.SharedBytes, b.PrivateBytes = arena, arena
	args, results := b.buffers()
	compile(t, b.Program, target) // so that there is code among the pages
	bytes, goroutines := mappedBytes(t), runtime.NumGoroutine()
	for range rounds {
		e := compile(t, b.Program, target)
		if err := e.Call(t.Context(), args, results); err != nil {
			t.Fatal(err)
		}
		e.Close()
	}
	// The Go heap reserves address space in large steps of its own.
	if grown := int64(mappedBytes(t) - bytes); grown > rounds*arena/8 || runtime.NumGoroutine() > goroutines+rounds/8 {
		t.Errorf("%d more bytes are mapped, and %d more goroutines run", grown, runtime.NumGoroutine()-goroutines)
	}
}

func TestPeakIsPositive(t *testing.T) {
	if peak, err := lower.Peak(host(t)); err != nil || !(peak.GFLOPS > 0 && peak.GBPerSecond > 0) {
		t.Errorf("got %+v, %v", peak, err)
	}
}
