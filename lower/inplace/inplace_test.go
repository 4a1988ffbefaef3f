package inplace_test

import (
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/inplace"
)

func TestShare(t *testing.T) {
	x := &loop.Buffer{Type: ir.F32, Len: 64, Kind: loop.Argument}
	y := &loop.Buffer{Type: ir.F32, Len: 64, Kind: loop.Result}
	vector, i := loop.Type{Elem: ir.F32, Lanes: 8}, ir.Var(0).Times(8)
	load := func(at ir.Affine, mask *loop.Value) loop.Stmt {
		return &loop.Value{Kind: loop.Load, Type: vector, Access: loop.Access{Buffer: x, Offset: at, Stride: 1, Mask: mask}}
	}
	store := func(at ir.Affine, mask *loop.Value) loop.Stmt {
		return &loop.Store{Access: loop.Access{Buffer: y, Offset: at, Stride: 1, Mask: mask}, Value: &loop.Value{Type: vector}}
	}
	serial := func(body ...loop.Stmt) loop.Stmt { return &loop.For{Hi: ir.Fixed(7), Body: body} }
	parallel := func(body ...loop.Stmt) loop.Stmt { return &loop.For{Hi: ir.Fixed(7), Parallel: true, Body: body} }
	five, unknown := &loop.Value{Kind: loop.Prefix, Access: loop.Access{Offset: ir.Fixed(5)}}, &loop.Value{Kind: loop.Apply}
	rows, never := ir.Var(0).Times(5), []ir.Affine{ir.Fixed(-1)}
	gather := &loop.Value{Kind: loop.Gather, Type: vector, Access: loop.Access{Buffer: x}}
	endless := &loop.For{Var: 1, Hi: ir.Fixed(1 << 30), Body: loop.Block{load(i, nil)}}
	for name, c := range map[string]struct {
		body loop.Block
		want bool
	}{
		"a map":                        {loop.Block{parallel(load(i, nil), store(i, nil))}, true},
		"a read after its write":       {loop.Block{parallel(store(i, nil), load(i, nil))}, false},
		"reading behind":               {loop.Block{serial(load(i, nil), store(i.Plus(1), nil))}, false},
		"reading ahead":                {loop.Block{serial(load(i.Plus(1), nil), store(i, nil))}, true},
		"reading ahead on threads":     {loop.Block{parallel(load(i.Plus(1), nil), store(i, nil))}, false},
		"two threads read one element": {loop.Block{parallel(load(i, nil), load(i.Plus(8), nil), store(i, nil))}, false},
		"all reads first":              {loop.Block{parallel(load(i.Plus(1), nil)), parallel(store(i, nil))}, true},
		"two loops on threads":         {loop.Block{&loop.If{Then: loop.Block{parallel(load(i.Plus(1), nil)), parallel(store(i, nil))}}}, true},
		"a later kernel reads":         {loop.Block{parallel(store(i, nil)), parallel(load(i, nil))}, false},
		"short rows":                   {loop.Block{parallel(load(rows, five), store(rows, five))}, true},
		"masks of data":                {loop.Block{parallel(load(rows, unknown), store(rows, unknown))}, false},
		"a fallback":                   {loop.Block{serial(store(i, nil), &loop.If{Any: unknown, Then: loop.Block{load(i, nil)}})}, false},
		"the other branch":             {loop.Block{serial(store(i, nil), &loop.If{Any: unknown, Else: loop.Block{load(i, nil)}})}, false},
		"a branch never taken":         {loop.Block{serial(store(i, nil), &loop.If{Conds: never, Then: loop.Block{load(i, nil)}})}, true},
		"a gather":                     {loop.Block{serial(gather, store(i, nil))}, false},
		"too many steps":               {loop.Block{serial(endless, store(i, nil))}, false},
	} {
		got := inplace.Share(&loop.Program{Buffers: []*loop.Buffer{x, y}, Body: c.body}, 0, 0)
		if got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
		for s := range c.body.All {
			if v, ok := s.(*loop.Value); ok && (v.Buffer == y) != got {
				t.Errorf("%s: a load is of the wrong buffer", name)
			}
		}
	}
}
