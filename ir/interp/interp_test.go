package interp_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

var d0, d1, d2 = ir.Var(0), ir.Var(1), ir.Var(2)

func tensor(name string, t ir.DType, sizes ...int) *ir.Tensor {
	return &ir.Tensor{Name: name, Type: t, Shape: ir.Shape(sizes...)}
}

func constant(name string, t ir.DType, values []float64, sizes ...int) *ir.Tensor {
	c := tensor(name, t, sizes...)
	c.Data = ir.NewArray(t, len(values))
	for i, v := range values {
		c.Data.SetFloat(i, v)
	}
	return c
}

// graphOf returns a graph whose results are the outputs of s, placed at line 2 of f.mlir.
func graphOf(s *ir.Stage) *ir.Graph {
	s.Sources = []ir.Source{{Span: (&diag.File{Name: "f.mlir", Text: "\nop"}).Span(1, 3)}}
	g := &ir.Graph{Stages: []*ir.Stage{s}}
	for _, out := range s.Outputs {
		g.Results = append(g.Results, ir.Port{Tensor: out.Tensor, Shape: out.Tensor.Shape})
	}
	return g
}

func TestStages(t *testing.T) {
	x := constant("x", ir.F32, []float64{1, 2, 3, 4, 5, 6}, 2, 3)
	v := constant("v", ir.F32, []float64{1, 2, 3}, 3)
	at := constant("at", ir.I64, []float64{2, 0, 7}, 3)
	zero, acc := ir.Number(ir.F32, 0), ir.Acc(ir.F32, 0)
	add := func(a, b *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAdd, a, b) }
	out := func(sizes ...int) *ir.Tensor { return tensor("out", ir.F32, sizes...) }
	fold := func(loops []ir.Loop, t *ir.Tensor, value, init *ir.Expr, index ...ir.Affine) *ir.Stage {
		return &ir.Stage{Loops: loops, Outputs: []ir.Output{{Tensor: t, Index: index, Value: value, Init: init}}}
	}
	box := func(sizes ...int) []ir.Loop { return ir.Box(ir.Shape(sizes...)...) }
	scan := out(3)

	for name, test := range map[string]struct {
		stage *ir.Stage
		want  []float64
	}{
		"product": {fold(box(2, 2, 3), out(2, 2), add(acc, ir.Apply(ir.OpMul, ir.Read(x, d0, d2), ir.Read(x, d1, d2))), ir.Number(ir.F32, 100), d0, d1),
			[]float64{114, 132, 132, 177}},
		"empty fold":   {fold(box(3, 0), out(3), add(acc, ir.Read(v, d1.Plus(9))), ir.Read(v, d0), d0), []float64{1, 2, 3}},
		"last store":   {fold(box(2, 3), out(2), ir.Read(x, d0, d1), nil, d0), []float64{3, 6}},
		"overlapping":  {fold(box(2, 3), out(4), add(acc, ir.Read(x, d0, d1)), zero, d0.Add(d1)), []float64{1, 6, 8, 6}},
		"strided":      {fold(box(2), out(4), ir.Read(v, d0), ir.Number(ir.F32, 9), d0.Times(2).Plus(1)), []float64{9, 1, 9, 2}},
		"triangle":     {fold([]ir.Loop{{Hi: ir.Fixed(3)}, {Hi: d0.Plus(1)}}, out(3), add(acc, ir.Read(v, d1)), zero, d0), []float64{1, 3, 6}},
		"own output":   {fold([]ir.Loop{{Lo: ir.Fixed(1), Hi: ir.Fixed(3)}}, scan, add(acc, ir.Read(scan, d0.Plus(-1))), ir.Read(v, d0), d0), []float64{1, 3, 6}},
		"reshape":      {ir.NewMap(out(6), ir.Read(x, d0.Mod(2), d0.FloorDiv(2))), []float64{1, 4, 2, 5, 3, 6}},
		"splat":        {ir.NewMap(out(2), ir.Read(constant("s", ir.F32, []float64{7}, 5), d0.Plus(3))), []float64{7, 7}},
		"pad":          {ir.NewMap(out(5), ir.Guard([]ir.Affine{d0.Plus(-1), ir.Fixed(3).Sub(d0)}, ir.Read(v, d0.Plus(-1)), zero)), []float64{0, 1, 2, 3, 0}},
		"lazy gather":  {ir.NewMap(out(3), ir.Guard([]ir.Affine{d0.Plus(-2)}, zero, ir.Gather(v, ir.Read(at, d0)))), []float64{3, 1, 0}},
		"lazy divisor": {ir.NewMap(tensor("q", ir.I64, 3), ir.Guard([]ir.Affine{d0.Plus(-1)}, ir.Apply(ir.OpDiv, ir.Number(ir.I64, 8), ir.IndexValue(d0)), ir.IndexValue(d0))), []float64{0, 8, 4}},
		"swap": {&ir.Stage{Loops: box(1, 3), Outputs: []ir.Output{
			{Tensor: out(1), Index: ir.Vars(1), Value: ir.Acc(ir.F32, 1), Init: zero},
			{Tensor: tensor("other", ir.F32, 1), Index: ir.Vars(1), Value: acc, Init: ir.Number(ir.F32, 5)},
		}}, []float64{5, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			results, err := interp.Run(t.Context(), graphOf(test.stage), nil)
			if err != nil {
				t.Fatal(err)
			}
			var got []float64
			for _, a := range results {
				for i := range a.Len() {
					got = append(got, a.Float(i))
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFailures(t *testing.T) {
	v, out := constant("v", ir.I64, []float64{1, 2, -1}, 3), tensor("out", ir.I64, 3)
	positive := ir.Apply(ir.OpLt, ir.Number(ir.I64, 0), ir.Read(v, d0))
	for want, s := range map[string]*ir.Stage{
		"index -1 is out of range":   ir.NewMap(out, ir.Gather(v, ir.Read(v, d0))),
		"index 3 is out of range":    ir.NewMap(out, ir.Read(v, d0.Plus(1))),
		"integer division by zero":   ir.NewMap(out, ir.Apply(ir.OpRem, ir.Read(v, d0), ir.IndexValue(d0))),
		"a size is not known":        ir.NewMap(out, ir.IndexValue(ir.Symbol(0))),
		"the elements of w are not":  ir.NewMap(out, ir.Read(tensor("w", ir.I64, 3), d0)),
		"100% of v must be positive": {Loops: ir.Box(v.Shape...), Checks: []ir.Check{{Cond: positive, Message: "100% of v must be positive"}}},
	} {
		_, err := interp.Run(t.Context(), graphOf(s), nil)
		if err == nil || !strings.HasPrefix(err.Error(), "f.mlir:2:1: error: "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestArgumentsAreChecked(t *testing.T) {
	x := tensor("x", ir.F32, 3)
	g := graphOf(ir.NewMap(tensor("out", ir.F32, 3), ir.Read(x, d0)))
	g.Args = []ir.Port{{Tensor: x, Shape: x.Shape}}
	for _, args := range [][]*ir.Array{nil, {nil}, {ir.NewArray(ir.F32, 2)}, {ir.NewArray(ir.I32, 3)}} {
		if _, err := interp.Run(t.Context(), g, args); err == nil {
			t.Errorf("Run accepted %v", args)
		}
	}
}

func TestCancellation(t *testing.T) {
	endless := &ir.Stage{Loops: ir.Box(ir.Fixed(1 << 50)), Outputs: []ir.Output{{Tensor: tensor("out", ir.I64), Value: ir.IndexValue(d0)}}}
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := interp.Run(ctx, graphOf(endless), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want cancellation", err)
	}
}

// A fading context is cancelled from its third look on.
type fading struct {
	context.Context
	looks int
}

func (f *fading) Err() error {
	if f.looks++; f.looks > 2 {
		return context.Canceled
	}
	return nil
}

func TestLoopsWithoutPointsAreCancelled(t *testing.T) {
	loops := []ir.Loop{{Hi: ir.Fixed(1 << 50)}, {Lo: d0}}
	empty := &ir.Stage{Loops: loops, Outputs: []ir.Output{{Tensor: tensor("out", ir.I64), Value: ir.IndexValue(d0)}}}
	if _, err := interp.Run(&fading{Context: t.Context()}, graphOf(empty), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want cancellation", err)
	}
}
