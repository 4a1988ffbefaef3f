package ir_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
)

func TestVerify(t *testing.T) {
	vector := func(name string) *ir.Tensor { return &ir.Tensor{Name: name, Type: ir.F32, Shape: ir.Shape(4)} }
	x, y, z := vector("x"), vector("y"), vector("z")
	for want, spoil := range map[string]func(g *ir.Graph, first *ir.Output){
		"<nil>":                  func(*ir.Graph, *ir.Output) {},
		"y is read before":       func(g *ir.Graph, _ *ir.Output) { g.Stages[0], g.Stages[1] = g.Stages[1], g.Stages[0] },
		"x is read before":       func(_ *ir.Graph, out *ir.Output) { out.Value = ir.Read(vector("x"), ir.Var(0)) },
		"x is defined twice":     func(_ *ir.Graph, out *ir.Output) { out.Tensor = vector("x") },
		"outside its 1 loops":    func(_ *ir.Graph, out *ir.Output) { out.Value = ir.Read(x, ir.Var(1)) },
		"with another rank":      func(_ *ir.Graph, out *ir.Output) { out.Value = ir.Read(x) },
		"stored with rank 0":     func(_ *ir.Graph, out *ir.Output) { out.Index = nil },
		"stands for one of f32":  func(_ *ir.Graph, out *ir.Output) { out.Init = ir.Const(ir.I32, 0) },
		"acc1 is no output's":    func(_ *ir.Graph, out *ir.Output) { out.Value = ir.Acc(ir.F32, 1) },
		"the result z is repeat": func(g *ir.Graph, _ *ir.Output) { g.Results = append(g.Results, g.Results[0]) },
	} {
		g := &ir.Graph{
			Args: []ir.Port{{Tensor: x}}, Results: []ir.Port{{Tensor: z}},
			Stages: []*ir.Stage{ir.NewMap(y, ir.Read(x, ir.Var(0))), ir.NewMap(z, ir.Read(y, ir.Var(0)))},
		}
		spoil(g, &g.Stages[0].Outputs[0])
		if got := fmt.Sprint(g.Verify()); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
