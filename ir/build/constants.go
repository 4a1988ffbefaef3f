package build

import (
	"context"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// Front ends compute sizes in every way that they compute data: in i32, through
// floats, in small tensors, in buffers. Once the arguments' shapes are fixed, such
// a size is a constant all the same, and the interpreter finds it.

// The most work that one size may take: ample for arithmetic on shapes, and too little for that on data.
const (
	mostFoldedStages = 1 << 10
	mostFoldedPoints = 1 << 12 // of one stage, or one tensor
)

// ConstantFold returns a scalar as a constant, if it follows from the program and the fixed sizes alone.
func (b *Builder) ConstantFold(e *ir.Expr) *ir.Expr {
	if e.Op == ir.OpConst || e.Op == ir.OpIndex || e.Loops() != 0 || e.UsesAcc() {
		return e
	}
	result := &ir.Tensor{Type: e.Type}
	last := ir.NewMap(result, e)
	g := &ir.Graph{Results: []ir.Port{{Tensor: result}}}
	if !b.addClosed(g, last, map[*ir.Stage]bool{}) {
		return e
	}
	values, err := interp.Run(context.Background(), g, nil)
	if err != nil { // it has a symbol, or fails when the program runs
		return e
	}
	return ir.Const(e.Type, values[0].Bits(0))
}

// addClosed adds a stage to g after all that it reads, unless that is an argument or too much.
func (b *Builder) addClosed(g *ir.Graph, s *ir.Stage, added map[*ir.Stage]bool) bool {
	if added[s] {
		return true
	}
	added[s] = true
	isLarge := func(out ir.Output) bool { return !isSmall(out.Tensor.Shape) }
	if s.IsNest() || len(added) > mostFoldedStages || slices.ContainsFunc(s.Outputs, isLarge) || !isSmall(each(s.Loops, func(l ir.Loop) ir.Affine { return l.Hi })) {
		return false
	}
	for _, t := range s.Inputs() {
		if t.Data == nil && (b.producers[t] == nil || !b.addClosed(g, b.producers[t], added)) {
			return false
		}
	}
	g.Stages = append(g.Stages, s)
	return true
}

func isSmall(shape []ir.Affine) bool {
	points := 1.0
	for _, size := range shape {
		points *= float64(max(size.Const, 1))
	}
	return points <= mostFoldedPoints && all(shape, ir.Affine.IsFixed)
}
