package lower_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/lower/internal/isel"
)

// layers multiplies an argument by each factor in turn, through buffers of the shared arena.
func layers(factors ...float64) *builder {
	const n = 32
	b := newBuilder(4)
	from := b.arg(randomArray(seeded(1), ir.F32, n))
	for layer, factor := range factors {
		to := b.buffer(loop.Shared, ir.F32, n, b.SharedBytes)
		if b.SharedBytes += 4 * n; layer == len(factors)-1 {
			to = b.result(ir.F32, n)
		}
		b.each(n/b.lanes, func(i ir.Affine) {
			b.store(to, i.Times(b.lanes), 1, nil, b.apply(ir.OpMul, b.load(from, i.Times(b.lanes), 1, nil), b.number(ir.F32, factor)))
		}).Parallel = true
		from = to
	}
	return b
}

func TestEqualTasksShareAFunction(t *testing.T) {
	size := func(factors ...float64) int {
		agree(t, layers(factors...), host(t), false)
		return compile(t, layers(factors...).Program, host(t)).CodeBytes()
	}
	few, many, unequal := size(2, 2, 2), size(2, 2, 2, 2, 2, 2), size(2, 2, 3, 2, 2, 2)
	if many != few || unequal <= many {
		t.Errorf("the code has %d bytes for 3 layers, %d for 6, and %d if one of those differs", few, many, unequal)
	}
}

func TestSharedFunctionsKeepTheirOwnErrors(t *testing.T) {
	b := newBuilder(1)
	for i, message := range []string{"first", "second"} {
		flag := ir.NewArray(ir.I1, 1)
		flag.Data[0] = byte(i)
		b.kernel(func() {
			b.add(&loop.If{Conds: ir.Shape(-1), Then: loop.Block{&loop.Fail{Message: "unreachable"}}})
			b.add(&loop.If{Any: b.load(b.arg(flag), ir.Fixed(0), 1, nil), Then: loop.Block{&loop.Fail{Message: message}}})
		})
	}
	if listing, _ := lower.Listing(b.Program, host(t)); !strings.Contains(listing, "kernel 1: the function of kernel 0") {
		t.Errorf("no function is shared:\n%s", listing)
	}
	args, _ := b.buffers()
	if err := compile(t, b.Program, host(t)).Call(t.Context(), args, nil); err == nil || !strings.Contains(err.Error(), "second") {
		t.Errorf("got %v", err)
	}
}

func TestOverlappingBuffersStayOneMemory(t *testing.T) {
	b := newBuilder(4)
	b.SharedBytes = 128
	whole, half := b.buffer(loop.Shared, ir.F32, 32, 0), b.buffer(loop.Shared, ir.F32, 16, 64)
	b.kernel(func() {
		b.store(half, ir.Fixed(0), 1, nil, b.number(ir.F32, 1))
		before := b.load(half, ir.Fixed(0), 1, nil)
		b.store(whole, ir.Fixed(16), 1, nil, b.number(ir.F32, 5))
		b.store(b.result(ir.F32, 4), ir.Fixed(0), 1, nil, b.apply(ir.OpAdd, b.load(half, ir.Fixed(0), 1, nil), before))
	})
	_, results := b.buffers()
	if err := compile(t, b.Program, host(t)).Call(t.Context(), nil, results); err != nil {
		t.Fatal(err)
	}
	if got := (&ir.Array{Type: ir.F32, Data: results[0]}).Float(0); got != 6 {
		t.Errorf("got %v, want 6", got)
	}
}

// A field that the fingerprint left out would let different tasks share a function.
func TestFingerprintsKnowEveryField(t *testing.T) {
	for _, known := range []struct {
		of     any
		fields int
	}{
		{loop.Value{}, 8}, {loop.Access{}, 5}, {loop.Scaled{}, 3}, {loop.Let{}, 4}, {loop.Store{}, 3}, {loop.Prefetch{}, 3},
		{loop.For{}, 7}, {loop.If{}, 4}, {loop.Buffer{}, 9}, {isel.Task{}, 4}, {isel.Var{}, 3}, {isel.Place{}, 3},
	} {
		if kind := reflect.TypeOf(known.of); kind.NumField() != known.fields {
			t.Errorf("%s has %d fields: if code depends on a new one, describe it in share.go or ir/loop/fingerprint.go", kind, kind.NumField())
		}
	}
}
