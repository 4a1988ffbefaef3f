package dataflow

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

func fallbackNode(name string, stage *ir.Stage, axis int) *Node {
	return &Node{Name: name + ".written", Stage: stage, Role: AsWritten, Axis: axis, KeepsProducts: true}
}

// fallbackOf returns the nodes that compute a fold as written, with the stages that its form sees
// through. Those that are maps are inlined. Each of the others gets tensors of its own,
// of which a tile holds only what it needs, and touches that only if its guard fails.
func fallbackOf(fold *ir.Stage, through []*ir.Stage) []*Node {
	stages := []*ir.Stage{fold}
	for _, s := range slices.Backward(through) {
		if !s.IsMap() || slices.ContainsFunc(stages, func(r *ir.Stage) bool { return gathersFrom(r, s) }) {
			stages = append(stages, s)
			continue
		}
		for i, reader := range stages {
			stages[i] = substitute(reader, s)
		}
	}
	var nodes []*Node
	own := map[*ir.Tensor]*ir.Tensor{}
	for _, s := range slices.Backward(stages[1:]) {
		s = readingOwn(s, own)
		for i, out := range s.Outputs {
			own[out.Tensor] = &ir.Tensor{Name: fold.Name() + ":" + out.Tensor.Name, Type: out.Tensor.Type, Shape: out.Tensor.Shape}
			s.Outputs[i].Tensor = own[out.Tensor]
		}
		nodes = append(nodes, fallbackNode(s.Name(), s, -1))
	}
	return append(nodes, fallbackNode(fold.Name(), readingOwn(stages[0], own), -1))
}

// readingOwn returns a copy of a stage that reads other tensors in place of some.
func readingOwn(s *ir.Stage, own map[*ir.Tensor]*ir.Tensor) *ir.Stage {
	return s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
		return e.Rewrite(func(e *ir.Expr) *ir.Expr {
			switch t := own[e.Tensor]; {
			case t == nil:
				return e
			case e.Op == ir.OpGather:
				return ir.Gather(t, e.Args...)
			default:
				return ir.Read(t, e.Index...)
			}
		})
	})
}
