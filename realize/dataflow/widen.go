package dataflow

import (
	"errors"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
)

// Widen keeps a sum of 16-bit floats in f32 until it ends, in a stage FOLD.sum, and rounds it once.
// A product that is only added is not rounded either, as in an FMA. That lowers the bound on the error.
func Widen(g *Graph, step directive.Step) error {
	n, err := g.Find(step.Names[0])
	if err != nil {
		return err
	}
	s := n.Stage
	if n.Role != Ordinary || len(s.Outputs) != 1 || s.Outputs[0].Init == nil || s.Reductions() == 0 || len(s.Checks) > 0 || !s.IsRegular() {
		return errNoHalfSum
	}
	out := s.Outputs[0]
	_, term, isSum := accumulation(AsSum(out.Value))
	switch {
	case !isSum || term.Type.Bits() != 16:
		return errNoHalfSum
	case !g.Contracts.Of(s).Reorders():
		return errors.New("a wider sum rounds otherwise, which this contract forbids")
	}
	wide := func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.OpConst {
			return ir.Number(ir.F32, e.Type.Float(e.Bits))
		}
		return ir.Cast(ir.OpConvert, ir.F32, e)
	}
	added := wide(term)
	if term.Op == ir.OpMul && !n.KeepsProducts {
		added = ir.Apply(ir.OpMul, wide(term.Args[0]), wide(term.Args[1]))
	}
	sum := &ir.Tensor{Name: g.freshName(n.Name + ".sum"), Type: ir.F32, Shape: out.Tensor.Shape}
	g.add(&Node{Axis: -1, Stage: &ir.Stage{Loops: s.Loops, Sources: s.Sources, Outputs: []ir.Output{
		{Tensor: sum, Index: out.Index, Init: wide(out.Init), Value: ir.Apply(ir.OpAdd, ir.Acc(ir.F32, 0), added)},
	}}})
	g.restage(n, ir.NewMap(out.Tensor, ir.Cast(ir.OpConvert, term.Type, ir.Read(sum, ir.Vars(len(sum.Shape))...)), s.Sources...))
	return nil
}

var errNoHalfSum = errors.New("the stage is no sum of 16-bit floats")
