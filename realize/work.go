package realize

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// Work returns what a call has to do at the least: the floating-point
// operations of the program as written, an elementary function counting as one,
// and the bytes of its arguments, constants and results.
func (s *Schedule) Work() (flops, bytes float64) {
	g, counted := s.Graph.Source, map[*ir.Tensor]bool{}
	producers := g.Producers()
	for _, stage := range g.Stages {
		flops += operationsOf(stage, isFloating)
		for _, t := range stage.Inputs() {
			if producers[t] == nil && !counted[t] {
				counted[t], bytes = true, bytes+float64(sizes.Elements(t)*t.Type.Size())
			}
		}
	}
	for _, port := range g.Results {
		bytes += float64(sizes.Elements(port.Tensor) * port.Tensor.Type.Size())
	}
	return flops, bytes
}

func operationsOf(stage *ir.Stage, counts func(ir.Op, ir.DType) bool) (flops float64) {
	points := 1.0
	for l := range stage.Loops {
		points *= float64(stage.Length(l))
	}
	count := func(value *ir.Expr, points float64) {
		ir.Walk(func(e *ir.Expr) {
			if counts(e.Op, e.Type) {
				flops += points * operationsEach(e.Op)
			}
		}, value)
	}
	for _, out := range stage.Outputs {
		count(out.Value, points)
	}
	for _, s := range stage.Statements {
		count(s.Value, poly.Set(s.Domain()).Volume(len(s.Loops)))
	}
	return flops
}

func isFloating(op ir.Op, t ir.DType) bool { return t.IsFloat() && op >= ir.OpAdd && op != ir.OpSelect }

// isArithmetic also counts dot products, and sums, products and extrema of integers. Those of 64 bits are taken for indices.
func isArithmetic(op ir.Op, t ir.DType) bool {
	return isFloating(op, t) || op.IsDot() || t != ir.I1 && t != ir.I64 && op >= ir.OpAdd && op <= ir.OpMinU
}

// operationsEach returns how many operations a primitive counts as.
func operationsEach(op ir.Op) float64 {
	switch {
	case op.IsDot():
		return 2 * float64(op.Info().Dot.Group())
	case op == ir.OpFMA:
		return 2
	}
	return 1
}

// Savings are the operations that no call does, counted as [Schedule.Work] counts, but with those on integers and without while loops.
type Savings struct {
	Written float64 // all those of the program
	Folded  float64 // those that depend only on constants, and run at compile time
	Removed float64 // by laws: the plan takes a cheaper form, or skips the terms that a mask hides
}

// Savings returns what a complete schedule saves.
func (s *Schedule) Savings() (saved Savings) {
	skipped, early := map[ir.Span]float64{}, 0.0
	for _, k := range s.Kernels.InOrder() {
		for _, n := range k.Nodes() {
			if n.IsConstant() {
				early += knownOperations(n)
			}
		}
		share := k.SkippedShare()
		for _, nest := range maskedNests(k) {
			for _, n := range nest.Members {
				for _, source := range n.Stage.Sources {
					skipped[source.Span] = share
				}
			}
		}
	}
	written, left := 0.0, 0.0
	for _, n := range s.space.Start().Graph.Nodes() {
		if saved.Written += knownOperations(n); n.IsConstant() {
			saved.Folded += knownOperations(n)
		} else {
			written += knownOperations(n)
		}
	}
	rewritten := s.space.Start()
	rewritten.Graph.Given = true
	for _, step := range s.rewrites {
		if v, _ := verbOf(step); v.phase == applyingLaws {
			_ = rewritten.Do(step) // it has been taken in this order before
		}
	}
	for _, n := range rewritten.Graph.Nodes() {
		if !n.IsConstant() && !n.IsFallback() {
			left += knownOperations(n) * (1 - skipped[n.Stage.Span()])
		}
	}
	saved.Folded = min(saved.Folded, early) // a plan may widen its weights in each call
	saved.Removed = max(written-left, 0)    // a guard or a single pass may add some
	return saved
}

func knownOperations(n *dataflow.Node) float64 {
	if n.Stage.HasWhile() {
		return 0
	}
	return operationsOf(n.Stage, isArithmetic)
}
