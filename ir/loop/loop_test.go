package loop

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/ir"
)

// An example sums the rows of a matrix. Its parts are at hand, to be broken.
type example struct {
	*Program
	in, out             *Buffer
	rows, columns       *For
	zero, mask, x, next *Value
	swapped             *Value
	store               *Store
}

func newExample() *example {
	floats := Type{ir.F32, 4}
	e := &example{
		in:  &Buffer{Name: "in", Type: ir.F32, Len: 30, Kind: Argument},
		out: &Buffer{Name: "out", Type: ir.F32, Len: 3, Kind: Result},
	}
	state := &Value{Kind: Carried, Type: floats}
	e.zero = &Value{Kind: Splat, Type: floats}
	e.mask = &Value{Kind: Prefix, Type: Type{ir.I1, 4}, Access: Access{Offset: ir.Var(2)}}
	e.x = &Value{Kind: Load, Type: floats, Access: Access{Buffer: e.in, Offset: ir.Var(0).Times(10).Add(ir.Var(1).Times(4)), Stride: 1, Mask: e.mask}}
	e.next = &Value{Kind: Apply, Type: floats, Op: ir.OpAdd, Args: []*Value{state, e.x}}
	e.columns = &For{Var: 1, Hi: ir.Fixed(3), Carries: []Carry{{state, e.zero, e.next}}, Body: Block{
		&Let{Var: 2, Op: ir.OpMin, Of: []ir.Affine{ir.Fixed(4), ir.Var(1).Times(-4).Plus(10)}}, e.mask, e.x, e.next,
	}}
	e.swapped = &Value{Kind: Shuffle, Type: floats, Args: []*Value{state}, Pick: []int{1, 0, 3, 2}}
	e.store = &Store{Access: Access{Buffer: e.out, Offset: ir.Var(0)}, Value: e.swapped}
	e.rows = &For{Hi: ir.Fixed(3), Parallel: true, Label: "sum", Body: Block{
		e.zero, e.columns, e.swapped,
		&If{Conds: []ir.Affine{ir.Var(0)}, Then: Block{e.store}, Else: Block{&Fail{Message: "negative"}}},
	}}
	e.Program = &Program{Name: "rows", Buffers: []*Buffer{e.in, e.out}, Body: Block{e.rows}}
	return e
}

func TestString(t *testing.T) {
	const want = `program rows  # 0 shared bytes, 0 private
argument in: 30xf32 at 0
result out: 3xf32 at 0
body:
  parallel for d0 = 0 .. 3  # sum
    %0: f32x4 = splat 0
    for d1 = 0 .. 3 carrying %1 = %0
      let d2 = min(4, -4*d1 + 10)
      %2: i1x4 = prefix d2
      %3: f32x4 = load in[10*d0 + 4*d1] where %2
      %4: f32x4 = add %1, %3
      next %4
    %5: f32x4 = shuffle %1 [1 0 3 2]
    if d0 >= 0
      store out[d0 by 0] = %5
    else
      fail "negative"
`
	if diff := cmp.Diff(want, newExample().String()); diff != "" {
		t.Error(diff)
	}
}

func TestVerify(t *testing.T) {
	if err := newExample().Verify(); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*example){
		"operand f32x4 add is not in scope":     func(e *example) { e.store.Value = e.next },
		"d1 is not in scope":                    func(e *example) { e.store.Offset = ir.Var(1) },
		"d2 is not in scope":                    func(e *example) { e.store.Offset = ir.Var(2).FloorDiv(2) },
		"d0 is already defined":                 func(e *example) { e.columns.Var = 0 },
		"s0 is a size that is not known":        func(e *example) { e.rows.Hi = ir.Symbol(0) },
		"defined twice":                         func(e *example) { e.rows.Body = append(e.rows.Body, e.zero) },
		"should be i1x4":                        func(e *example) { e.mask.Type.Lanes = 8 },
		"no register holds":                     func(e *example) { e.zero.Type.Lanes = 3 },
		"the bits do not fit":                   func(e *example) { e.zero.Bits = 1 << 32 },
		"holds f64, not f32":                    func(e *example) { e.in.Type = ir.F64 },
		"it is not a primitive":                 func(e *example) { e.next.Op = ir.OpPow },
		"it is not defined on f32":              func(e *example) { e.next.Op = ir.OpXor },
		"it has 2 operands, and needs 3":        func(e *example) { e.next.Op = ir.OpFMA },
		"a comparison is i1":                    func(e *example) { e.next.Op = ir.OpLt },
		"must pick a lane":                      func(e *example) { e.swapped.Pick[0] = 4 },
		"next value of a carry":                 func(e *example) { e.columns.Carries[0].Next = e.mask },
		"initial value of a carry":              func(e *example) { e.columns.Carries[0].Init = nil },
		"argument in is only read":              func(e *example) { e.store.Buffer = e.in },
		"not one of the program's":              func(e *example) { e.Buffers = e.Buffers[:1] },
		"the prologue cannot see argument in":   func(e *example) { e.Prologue, e.Body = e.Body, nil },
		"buffer out does not fit its arena":     func(e *example) { e.out.Kind = Shared },
		"buffer out is not aligned":             func(e *example) { e.out.Kind, e.out.Place = Private, 4 },
		"buffer in has 0 of its 120 bytes":      func(e *example) { e.in.Kind = Constant },
		"a parallel loop carries nothing":       func(e *example) { e.rows.Parallel, e.columns.Parallel = false, true },
		"lies only within serial loops":         func(e *example) { e.rows.Body = Block{&For{Var: 1, Parallel: true}} },
		"kernel 1: for d0 sum: for d1: initial": func(e *example) { e.Body, e.rows.Body = Block{e.zero, e.rows}, e.rows.Body[1:] },
		"defined before a parallel loop": func(e *example) {
			e.Body, e.rows.Body = Block{&If{Then: Block{e.zero, e.rows}}}, e.rows.Body[1:]
		},
	} {
		e := newExample()
		spoil(e)
		if err := e.Verify(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
