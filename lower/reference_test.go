package lower_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/guarded"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
)

// An evaluator runs loop IR one lane at a time, as its documentation reads.
type evaluator struct {
	memory map[*loop.Buffer]*ir.Array
	vars   [256]int
	values map[*loop.Value][]uint64
}

func evaluate(p *loop.Program, args, results [][]byte) error {
	e := &evaluator{memory: map[*loop.Buffer]*ir.Array{}, values: map[*loop.Value][]uint64{}}
	for _, b := range p.Buffers {
		e.memory[b] = ir.NewArray(b.Type, b.Len)
		switch b.Kind {
		case loop.Argument:
			e.memory[b].Data = args[b.Place]
		case loop.Result:
			e.memory[b].Data = results[b.Place]
		case loop.Constant:
			e.memory[b].Data = b.Data
		default:
		}
	}
	return e.block(slices.Concat(p.Prologue, p.Body))
}

func (e *evaluator) index(a ir.Affine) int { return a.Eval(e.vars[:]) }

func (e *evaluator) active(mask *loop.Value, lane int) bool {
	return mask == nil || e.values[mask][lane] != 0
}

func (e *evaluator) block(b loop.Block) error {
	for _, s := range b {
		if err := e.stmt(s); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluator) stmt(s loop.Stmt) error {
	switch s := s.(type) {
	case *loop.Value:
		lanes := make([]uint64, s.Type.Lanes)
		for lane := range lanes {
			lanes[lane] = e.lane(s, lane)
		}
		e.values[s] = lanes
	case *loop.Let:
		var of []int
		for _, a := range s.Of {
			of = append(of, e.index(a))
		}
		e.vars[s.Var] = map[ir.Op]int{ir.OpMin: slices.Min(of), ir.OpMax: slices.Max(of)}[s.Op]
	case *loop.Store:
		for lane, bits := range e.values[s.Value] {
			if e.active(s.Mask, lane) && (lane == 0 || s.Stride != 0) {
				e.memory[s.Buffer].SetBits(e.index(s.Offset)+lane*s.Stride, bits)
			}
		}
	case *loop.For:
		return e.loop(s)
	case *loop.If:
		fails := slices.ContainsFunc(s.Conds, func(a ir.Affine) bool { return e.index(a) < 0 })
		if fails || s.Any != nil && !slices.Contains(e.values[s.Any], 1) {
			return e.block(s.Else)
		}
		return e.block(s.Then)
	case *loop.Fail:
		return diag.Errorf(s.Span, "%s", s.Message)
	}
	return nil
}

func (e *evaluator) loop(f *loop.For) error {
	for _, c := range f.Carries {
		e.values[c.State] = e.values[c.Init]
	}
	for i, hi := e.index(f.Lo), e.index(f.Hi); i < hi; i++ {
		e.vars[f.Var] = i
		if err := e.block(f.Body); err != nil {
			return err
		}
		var next [][]uint64
		for _, c := range f.Carries {
			next = append(next, e.values[c.Next])
		}
		for j, c := range f.Carries {
			e.values[c.State] = next[j]
		}
	}
	return nil
}

func (e *evaluator) lane(v *loop.Value, lane int) uint64 {
	at := e.index(v.Offset)
	switch {
	case !e.active(v.Mask, lane), v.Kind == loop.Prefix && lane >= at:
		return 0
	case v.Kind == loop.Prefix:
		return 1
	case v.Kind == loop.Splat:
		return v.Bits
	case v.Kind == loop.Ramp:
		return v.Type.Elem.FromInt(int64(at + lane*v.Stride))
	case v.Kind == loop.Load:
		return e.memory[v.Buffer].Bits(at + lane*v.Stride)
	case v.Kind == loop.Gather:
		return e.memory[v.Buffer].Bits(at + int(e.values[v.Args[0]][lane]))
	case v.Kind == loop.Shuffle:
		return e.values[v.Args[v.Pick[lane]/v.Type.Lanes]][v.Pick[lane]%v.Type.Lanes]
	}
	var args []uint64
	for _, arg := range v.Args {
		args = append(args, e.values[arg][lane])
	}
	return interp.Apply(v.Op, v.Type.Elem, v.Args[0].Type.Elem, args...)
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
	if err := compile(t, b.Program, target).Call(t.Context(), args, got); fmt.Sprint(err) != fmt.Sprint(wantErr) {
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
