package lower_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
)

// A watched context counts how often it is asked, and is cancelled after a limit.
type watched struct {
	context.Context
	asked, limit atomic.Int64
}

func watch(t *testing.T, limit int64) *watched {
	w := &watched{Context: t.Context()}
	w.limit.Store(limit)
	return w
}

func (w *watched) Err() error {
	if w.asked.Add(1) > w.limit.Load() {
		return context.Canceled
	}
	return nil
}

// counting returns a kernel that adds 1 to its result at each point of a nest, whose bounds are given the loop around them.
func counting(bounds ...func(outer ir.Affine) ir.Affine) *builder {
	b := newBuilder(1)
	out := b.result(ir.I64, 1)
	var nest func(depth int, outer ir.Affine, total *loop.Value) *loop.Value
	nest = func(depth int, outer ir.Affine, total *loop.Value) *loop.Value {
		if depth == len(bounds) {
			return b.apply(ir.OpAdd, total, b.splat(ir.I64, 1))
		}
		return b.fold(ir.Fixed(0), bounds[depth](outer), []*loop.Value{total}, func(i ir.Affine, states []*loop.Value) []*loop.Value {
			return []*loop.Value{nest(depth+1, i, states[0])}
		})[0]
	}
	b.kernel(func() { b.store(out, ir.Fixed(0), 1, nil, nest(0, ir.Fixed(0), b.splat(ir.I64, 0))) })
	return b
}

func upTo(n int) func(ir.Affine) ir.Affine { return func(ir.Affine) ir.Affine { return ir.Fixed(n) } }

func upToOuter(plus int) func(ir.Affine) ir.Affine {
	return func(outer ir.Affine) ir.Affine { return outer.Plus(plus) }
}

// A point takes an instruction at least, and a few at most.
func TestPausesFollowTheWork(t *testing.T) {
	const n = 1 << 24
	four := upTo(4)
	for name, c := range map[string]struct {
		*builder
		points int
	}{
		"one loop":            {counting(upTo(n + 1)), n + 1},
		"short inner loops":   {counting(upTo(n/2), upTo(2)), n},
		"long inner loops":    {counting(upTo(2), upTo(n/2)), n},
		"only short loops":    {counting(four, four, four, four, four, four, four, four, four, four, four, four), n},
		"a triangle":          {counting(upTo(1<<12), upToOuter(1)), 1 << 11 * (1<<12 + 1)},
		"mostly empty loops":  {counting(upTo(1<<20), upToOuter(1<<12-1<<20+1)), 1 << 11 * (1<<12 + 1)},
		"bounds that mislead": {counting(upTo(n/2), func(i ir.Affine) ir.Affine { return i.Mod(1 << 30).Sub(i).Plus(2) }), n},
	} {
		ctx := watch(t, n)
		_, results := c.buffers()
		err := compile(t, c.Program, host(t)).Call(ctx, nil, results)
		if got := (&ir.Array{Type: ir.I64, Data: results[0]}).Bits(0); err != nil || got != uint64(c.points) {
			t.Errorf("%s: counted %d points of %d (%v)", name, got, c.points, err)
		}
		if asked, quanta := int(ctx.asked.Load()), c.points/lower.Quantum; asked < quanta || asked > 16*quanta {
			t.Errorf("%s: %d pauses for %d points", name, asked, c.points)
		}
	}
}

func TestAnArmThatIsNotTakenCostsNoPauses(t *testing.T) {
	const n = 1 << 22
	for _, length := range []int{100, 5000} {
		b := newBuilder(1)
		flag, out := b.arg(ir.NewArray(ir.I1, 1)), b.result(ir.I64, length)
		b.each(2, func(ir.Affine) {
			b.each(n/2, func(ir.Affine) {
				rare := &loop.If{Any: b.load(flag, ir.Fixed(0), 1, nil)}
				b.add(rare)
				b.within(&rare.Then, func() {
					for at := range length {
						b.store(out, ir.Fixed(at), 1, nil, b.splat(ir.I64, 1))
					}
				})
			})
		})
		args, results := b.buffers()
		if err := compile(t, b.Program, host(t)).Call(watch(t, 20*n/lower.Quantum), args, results); err != nil {
			t.Errorf("an arm of %d stores: %v", length, err)
		}
	}
}

func TestPausesChangeNoResult(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		for seed := range programCount() / 2 {
			b, quantum := generate(seed, target.ISA), []int{1, 200, 3000}[seed%3]
			args, want := b.buffers()
			_, got := b.buffers()
			e, err := lower.CompileWithQuantum(b.Program, target, quantum)
			if err != nil {
				t.Fatal(err)
			}
			err, wantErr := e.Call(t.Context(), args, got), evaluate(b.Program, args, want)
			if e.Close(); fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Fatalf("seed %d: got error %v, want %v", seed, err, wantErr)
			}
			for i, r := range b.results {
				if err := differ(&ir.Array{Type: r.Type, Data: got[i]}, &ir.Array{Type: r.Type, Data: want[i]}, r.Len); err != nil && wantErr == nil {
					t.Fatalf("seed %d: %s%v", seed, r.Name, err)
				}
			}
		}
	})
}

// Each of these would run for days.
func TestAnyLoopCanBeCancelled(t *testing.T) {
	const forever = 1 << 50
	tiles := newBuilder(1)
	tiles.each(2, func(ir.Affine) { tiles.each(forever, func(ir.Affine) {}) }).Parallel = true
	idle := newBuilder(1)
	idle.each(forever, func(ir.Affine) { idle.each(0, func(ir.Affine) {}).Parallel = true })
	for name, b := range map[string]*builder{
		"a recurrence": counting(upTo(forever)), "empty inner loops": counting(upTo(forever), upToOuter(-forever+2)),
		"huge tiles": tiles, "empty parallel loops": idle,
	} {
		e := compile(t, b.Program, host(t))
		_, results := b.buffers()
		for range 2 { // the second finds what the first has left on the stacks
			if err := e.Call(watch(t, 5), nil, results); !errors.Is(err, context.Canceled) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestACallAfterACancelledOneStartsAfresh(t *testing.T) {
	b := counting(upTo(1 << 22))
	e := compile(t, b.Program, host(t))
	_, results := b.buffers()
	if err := e.Call(watch(t, 3), nil, results); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if err := e.Call(t.Context(), nil, results); err != nil || !bytes.Equal(results[0], []byte{2: 0x40, 7: 0}) {
		t.Errorf("got %v (%v)", results[0], err)
	}
}

// The call ends only after the collections have, so a collector that waits for it makes the test time out.
func TestTheCollectorDoesNotWaitForACall(t *testing.T) {
	b := counting(upTo(1 << 50))
	e, ctx, done := compile(t, b.Program, host(t)), watch(t, 1<<60), make(chan error)
	_, results := b.buffers()
	go func() { done <- e.Call(ctx, nil, results) }()
	for ctx.asked.Load() == 0 {
		runtime.Gosched()
	}
	runtime.GC()
	runtime.GC()
	ctx.limit.Store(0)
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// The prologue ends only once a flag is set, after the collections.
func TestTheCollectorDoesNotWaitForAPrologue(t *testing.T) {
	target := host(t)
	for name, run := range map[string]func(*builder) error{
		"Compile": func(b *builder) error { _, err := lower.Compile(b.Program, target); return err },
		"Build":   func(b *builder) error { _, _, err := lower.Build(b.Program, target, b.signature("f")); return err },
	} {
		b := newBuilder(1)
		flag := b.buffer(loop.Constant, ir.I1, 1, 0)
		flag.Data = []byte{0}
		b.within(&b.Prologue, func() {
			b.fold(ir.Fixed(0), ir.Fixed(1), nil, func(ir.Affine, []*loop.Value) []*loop.Value {
				b.fold(ir.Fixed(0), ir.Fixed(1<<50), []*loop.Value{b.splat(ir.I32, 0)}, func(_ ir.Affine, states []*loop.Value) []*loop.Value {
					b.add(&loop.If{Any: b.load(flag, ir.Fixed(0), 1, nil), Then: loop.Block{&loop.Fail{Message: "flagged"}}})
					return states
				})
				return nil
			})
		})
		done := make(chan error)
		go func() { done <- run(b) }()
		for range 20 {
			runtime.GC()
		}
		flag.Data[0] = 1
		if err := <-done; err == nil || !strings.Contains(err.Error(), "flagged") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
