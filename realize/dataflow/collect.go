package dataflow

import (
	"context"
	"errors"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/realize/directive"
)

// fewestCollected is how many operations are worth replacing by the FMA and its loads.
const fewestCollected = 3

// Collect turns each run of sums and products by constants into a difference and an
// FMA, whose coefficients are computed at compile time. That is what becomes of a
// batch normalization. Scaling the filters instead would leave the sums, and a second copy of them.
func Collect(g *Graph, step directive.Step) error {
	n, err := g.Find(step.Names[0])
	if err != nil {
		return err
	}
	lines := linesOf(g, n)
	if len(lines) == 0 {
		return errors.New("the stage has no run of sums and products by constants, on a value that nothing else uses")
	}
	var all claim
	for _, l := range lines {
		all.drift, all.changes = all.drift+l.Drift, append(all.changes, l.X.Tensor)
	}
	var claims []claim
	for i := range max(len(n.Stage.Sources), 1) { // each op that was inlined has its own contract
		all.stage = &ir.Stage{Outputs: n.Stage.Outputs, Sources: n.Stage.Sources[i:]}
		claims = append(claims, all)
	}
	refusal := g.license(claims...)
	if refusal == nil && slices.ContainsFunc(lines, func(l *algebra.Line) bool { return !holds(g, n, l) }) {
		refusal = unsafe("a slope is zero or not a normal number, or an offset is so large that it rounds the value")
	}
	if refusal != nil && !overrides(g, step, refusal) {
		return refusal
	}
	for _, l := range lines {
		written, collected := l.Steps[len(l.Steps)-1], centred(g, n, l)
		if refusal != nil { // later steps may name the coefficients
			collected = ir.Apply(ir.OpSelect, ir.Const(ir.I1, 0), collected, written)
		}
		g.restage(n, replace(n.Stage, func(e *ir.Expr) *ir.Expr {
			if e.Key() == written.Key() {
				return collected
			}
			return nil
		}))
	}
	if refusal == nil {
		g.Spent = append(g.Spent, Drift{SourceOf(n.Stage), all.drift})
	}
	return nil
}

// centred returns the value of a node's line. A centre that varies gets a stage of its own.
func centred(g *Graph, n *Node, l *algebra.Line) *ir.Expr {
	if l.Centre == nil {
		return ir.Apply(ir.OpFMA, l.X, l.Slope(), l.Offset)
	}
	centre := l.Centre
	if centre.Loops() != 0 {
		value, shape, index := ownDomain(n.Stage, centre, n.Axis)
		t := &ir.Tensor{Name: g.freshName(n.Name + ".centre"), Type: centre.Type, Shape: shape}
		g.add(&Node{Stage: ir.NewMap(t, value, n.Stage.Sources...), Axis: -1})
		centre = ir.Read(t, index...)
	}
	return ir.Apply(ir.OpFMA, ir.Apply(ir.OpSub, l.X, centre), l.Slope(), l.At(centre))
}

// linesOf returns the longest lines in a node's values. Each starts from a
// tensor that nothing else reads, and shares no step: a source may compute one
// value twice, and count on the two being equal.
func linesOf(g *Graph, n *Node) []*algebra.Line {
	if g.Nodes(); n.Role != Ordinary || n.constant || len(n.Stage.Checks) > 0 || !slices.ContainsFunc(n.Inputs, g.IsKnown) || !n.Stage.IsRegular() {
		return nil
	}
	uses, reads, fixed := map[ir.Key]int{}, map[*ir.Tensor]int{}, map[ir.Key]bool{}
	isFixed := func(e *ir.Expr) bool { return fixed[e.Key()] }
	var all []*ir.Expr
	ir.Walk(func(e *ir.Expr) {
		all, fixed[e.Key()] = append(all, e), e.Op == ir.OpConst || e.Op == ir.OpRead && g.IsKnown(e.Tensor) || e.Op >= ir.OpAdd && e.Type.IsFloat()
		reads[e.Tensor]++
		for _, arg := range e.Args {
			uses[arg.Key()]++
			fixed[e.Key()] = isFixed(e) && isFixed(arg)
		}
	}, n.Stage.Exprs()...)
	for _, out := range n.Stage.Outputs {
		uses[out.Value.Key()]++
	}
	var lines []*algebra.Line
	for _, e := range slices.Backward(all) {
		if isFixed(e) || !slices.ContainsFunc(e.Args, isFixed) || !e.Type.IsFloat() {
			continue
		}
		l := g.Algebra.Line(e, isFixed)
		if l == nil || len(l.Steps) < fewestCollected || l.X.Op != ir.OpRead || reads[l.X.Tensor] > 1 || g.Escapes(l.X.Tensor, []*Node{n}) {
			continue
		}
		shared := slices.ContainsFunc(append([]*ir.Expr{l.X}, l.Steps[:len(l.Steps)-1]...), func(e *ir.Expr) bool { return uses[e.Key()] > 1 })
		coefficients := l.Slope().Loops() | l.Offset.Loops()
		if !shared && coefficients != e.Loops() && !slices.ContainsFunc(lines, func(longer *algebra.Line) bool { return longer.X == l.X }) {
			lines = append(lines, l)
		}
	}
	return lines
}

// holds computes a line's coefficients, and reports whether they meet its conditions.
func holds(g *Graph, n *Node, l *algebra.Line) bool {
	part, seen := &ir.Graph{}, map[*Node]bool{}
	var include func(*ir.Stage)
	include = func(stage *ir.Stage) {
		for _, t := range stage.Inputs() {
			if p := g.producer[t]; p != nil && !seen[p] {
				seen[p] = true
				include(p.Stage)
			}
		}
		part.Stages = append(part.Stages, stage)
	}
	condition := l.Holds()
	include(&ir.Stage{Loops: loopsOf(n.Stage, condition), Checks: []ir.Check{{Cond: condition}}})
	_, err := interp.Run(context.Background(), part, nil)
	return err == nil
}

// loopsOf returns a stage's loops, with one iteration left of those that e does not use.
func loopsOf(s *ir.Stage, e *ir.Expr) []ir.Loop {
	loops := slices.Clone(s.Loops)
	for l := range (s.AllLoops() &^ e.Loops()).All {
		loops[l].Hi = ir.Fixed(1)
	}
	return loops
}
