package lawloom

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// sum fails to compile for vectors of different lengths.
const sum = `
func.func @main(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %c = linalg.add ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%a : tensor<?xf32>) -> tensor<?xf32>
  return %c : tensor<?xf32>
}`

func compileSum(t *testing.T, maxShapes int) *Program {
	module, err := Parse("sum.mlir", []byte(sum))
	if err != nil {
		t.Fatal(err)
	}
	p, err := module.Compile(Options{Specialize: true, MaxShapes: maxShapes, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func vectors(m, n int) []*Array {
	return []*Array{Wrap(make([]float32, m), m), Wrap(make([]float32, n), n)}
}

func mustAcquire(t *testing.T, p *Program, n int) *compilation {
	t.Helper()
	c, err := p.cache.acquire(t.Context(), vectors(n, n))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// isFreed reports whether native code for vectors of a length has been closed.
func isFreed(t *testing.T, c *compilation, n int) bool {
	if !c.code.IsNative() {
		t.Skip("an interpreter has nothing to free")
	}
	return c.code.Call(t.Context(), vectors(n, n), c.code.NewResults()) != nil
}

func TestCacheKeepsTheLatestShapes(t *testing.T) {
	p := compileSum(t, 2)
	use := func(n int) *compilation {
		c := mustAcquire(t, p, n)
		p.cache.release(c)
		return c
	}
	one, two := use(1), use(2)
	use(1)
	three := use(3)
	if _, err := p.Call(t.Context(), vectors(4, 5)...); err == nil {
		t.Error("vectors of different lengths were added")
	}
	if !slices.Equal(p.cache.ready, []*compilation{one, three}) || len(p.cache.byShape) != 2 || use(2) == two {
		t.Errorf("the cache holds %v", p.cache.byShape)
	}
}

func TestCodeOutlivesTheCacheWhileInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := compileSum(t, 1)
		evicted, kept := mustAcquire(t, p, 1), mustAcquire(t, p, 2)
		defer p.cache.release(kept)
		closed := false
		go func() { closed = p.Close() == nil }()
		synctest.Wait()
		if _, err := p.Call(t.Context(), vectors(2, 2)...); !errors.Is(err, ErrClosed) || closed {
			t.Errorf("while closing, a call gives %v, and Close has returned: %t", err, closed)
		}
		freedEarly := evicted.users == 0 || kept.users == 0
		p.cache.release(evicted)
		if freedEarly || !isFreed(t, evicted, 1) || isFreed(t, kept, 2) {
			t.Error("code was not freed by its last user")
		}
	})
}

func TestCallsLeaveWhileTheyWaitForCode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := compileSum(t, 0)
		wantCancelled := func(n int) {
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				synctest.Wait()
				cancel()
			}()
			if _, err := p.Call(ctx, vectors(n, n)...); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}
		// One compilation never ends, and every compiler is taken.
		p.cache.byShape["\x01\x01"] = &compilation{users: 1, done: make(chan struct{})}
		for range cap(p.cache.compilers) {
			p.cache.compilers <- struct{}{}
		}
		wantCancelled(1)
		wantCancelled(2)
	})
}

func TestOneCompilationTakesEveryLength(t *testing.T) {
	module, err := Parse("sum.mlir", []byte(sum))
	if err != nil {
		t.Fatal(err)
	}
	p, err := module.Compile(Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	for _, n := range []int{0, 1, 17, 100_003} {
		x := Wrap(slices.Repeat([]float32{1.5}, n), n)
		got, err := p.Call(t.Context(), x, x)
		if err != nil || !slices.Equal(Elements[float32](got[0]), slices.Repeat([]float32{3}, n)) || len(p.cache.byShape) > 0 {
			t.Errorf("length %d: error %v, with code for %d shapes", n, err, len(p.cache.byShape))
		}
	}
	if _, err := p.Call(t.Context(), vectors(3, 4)...); err == nil || !strings.Contains(err.Error(), "sum.mlir:3") {
		t.Errorf("unequal lengths give %v", err)
	}
}
