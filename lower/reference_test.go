package lower_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/internal/testkit/guarded"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/lower/internal/evaluator"
)

// evaluate runs a whole program without generated code.
func evaluate(p *loop.Program, args, results [][]byte) error {
	memory := map[*loop.Buffer][]byte{}
	for _, b := range p.Buffers {
		switch b.Kind {
		case loop.Argument:
			memory[b] = args[b.Place]
		case loop.Result:
			memory[b] = results[b.Place]
		default:
		}
	}
	return evaluator.Run(slices.Concat(p.Prologue, p.Body), memory)
}

// onEachISA runs a test on the instruction sets that this machine has.
func onEachISA(t *testing.T, test func(*testing.T, ir.Target)) {
	for _, isa := range []ir.ISA{ir.AVX2, ir.AVX512} {
		t.Run(string(isa), func(t *testing.T) { test(t, targetFor(t, isa)) })
	}
}

func targetFor(t testing.TB, isa ir.ISA) ir.Target {
	if !isa.Runs() {
		t.Skipf("this machine has no %s", isa)
	}
	target := ir.Host()
	target.ISA = isa
	return target
}

func compile(t testing.TB, p *loop.Program, target ir.Target) *lower.Executable {
	t.Helper()
	e, err := lower.Compile(p, target)
	if err != nil {
		t.Fatalf("%v\n%s", err, p)
	}
	t.Cleanup(e.Close)
	return e
}

// agree checks that the generated code does as the evaluator does, with a guard
// page against one end of each buffer.
func agree(t *testing.T, b *builder, target ir.Target, atEnd bool) {
	t.Helper()
	agreeWith(t, compile(t, b.Program, target), b, target, atEnd)
}

func agreeWith(t *testing.T, e *lower.Executable, b *builder, target ir.Target, atEnd bool) {
	t.Helper()
	guard := func(data []byte) []byte { return append(guarded.Bytes(t, len(data), atEnd)[:0], data...) }
	var args, got, want [][]byte
	for _, a := range b.args {
		args = append(args, guard(a.Data))
	}
	for _, r := range b.results {
		blank := slices.Repeat([]byte{1}, r.Len*r.Type.Size())
		got, want = append(got, guard(blank)), append(want, blank)
	}
	wantErr := evaluate(b.Program, args, want)
	if err := e.Call(t.Context(), args, got); fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Fatalf("got error %v, want %v\n%s", err, wantErr, b.Program)
	}
	for i, r := range b.results {
		if wantErr != nil {
			break
		}
		if err := differ(&ir.Array{Type: r.Type, Data: got[i]}, &ir.Array{Type: r.Type, Data: want[i]}, r.Len); err != nil {
			t.Fatalf("%s%v\n%s", r.Name, err, b.explain(r, target))
		}
	}
}

func differ(got, want *ir.Array, n int) error {
	for i := range n {
		if got.Bits(i) != want.Bits(i) && (!math.IsNaN(got.Float(i)) || !math.IsNaN(want.Float(i))) {
			return fmt.Errorf("[%d] is %#x (%v), want %#x (%v)", i, got.Bits(i), got.Float(i), want.Bits(i), want.Float(i))
		}
	}
	return nil
}
