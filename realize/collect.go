package realize

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// fewestCollected is how many operations are worth replacing by an FMA and its two loads.
const fewestCollected = 3

// collect turns each run of sums and products by constants into one FMA, whose
// coefficients are computed at compile time. That is what becomes of a batch
// normalization. Scaling the filters instead would leave an addition, which is
// no faster, and a second copy of them.
func (s *Schedule) collect(step Step) error {
	n, err := s.node(step.Names[0])
	if err != nil {
		return err
	}
	lines := s.linesOf(n)
	if len(lines) == 0 {
		return errors.New("the stage has no run of sums and products by constants, on a value that nothing else uses")
	}
	drift := 0.0
	for _, l := range lines {
		drift += l.Drift
	}
	for i := range max(len(n.Stage.Sources), 1) { // each op that was inlined has its own contract
		if err := s.space.Budget.covers(drift, &ir.Stage{Outputs: n.Stage.Outputs, Sources: n.Stage.Sources[i:]}); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(lines, func(l *algebra.Line) bool { return !s.holds(n, l) }) {
		return errors.New("a slope is zero or not a normal number, or an offset is not finite")
	}
	for _, l := range lines {
		last := l.Steps[len(l.Steps)-1].Key()
		if s.magnifies(n, func(e *ir.Expr) bool { return e.Key() == last }, map[*ir.Tensor]bool{}) {
			return errors.New("the value goes on to a function that jumps or ends, where no drift is small")
		}
	}
	for _, l := range lines {
		fused := ir.Apply(ir.OpFMA, l.X, l.Slope(), l.Offset)
		s.restage(n, replace(n.Stage, func(e *ir.Expr) *ir.Expr {
			if e.Key() == l.Steps[len(l.Steps)-1].Key() {
				return fused
			}
			return nil
		}))
	}
	s.spent = append(s.spent, Drift{sourceOf(n.Stage), drift})
	return nil
}

// abrupt lists the functions that jump, or whose domain ends.
var abrupt = []ir.Op{
	ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRound, ir.OpRoundEven, ir.OpRem, ir.OpEq, ir.OpBitcast, ir.OpAtan2,
	ir.OpSqrt, ir.OpRsqrt, ir.OpPow, ir.OpLog, ir.OpLog2, ir.OpLog10, ir.OpLog1p, ir.OpAsin, ir.OpAcos, ir.OpAcosh, ir.OpAtanh,
}

// magnifies reports whether the last bit of some values of a node can make a
// large difference, there or in the maps that follow. As written, (x - low) * k
// is never below zero for x >= low, and a root or an index may count on that.
func (s *Schedule) magnifies(n *Node, changes func(*ir.Expr) bool, seen map[*ir.Tensor]bool) (found bool) {
	moved := map[ir.Key]bool{}
	moves := func(e *ir.Expr) bool { return moved[e.Key()] }
	ir.Walk(func(e *ir.Expr) {
		follows := slices.ContainsFunc(e.Args, moves)
		moved[e.Key()] = follows || changes(e)
		switch {
		case !follows:
		case e.Op == ir.OpConvert || e.Op == ir.OpConvertU:
			found = found || !e.Type.IsFloat() || !e.Args[0].Type.IsFloat()
		case e.Op == ir.OpSelect: // one that chooses the value itself is taken for a kink, as in a rectifier
			found = found || !slices.ContainsFunc(e.Args[1:], moves)
		default:
			found = found || slices.Contains(abrupt, e.Op)
		}
	}, n.Stage.Exprs()...)
	for _, out := range n.Stage.Outputs {
		t := out.Tensor
		if found || seen[t] || !n.Stage.IsMap() || !moves(out.Value) {
			continue
		}
		seen[t] = true
		found = !t.Type.IsFloat() && s.isResult(t) || slices.ContainsFunc(s.readers[t], func(r *Node) bool {
			return s.magnifies(r, func(e *ir.Expr) bool { return e.Tensor == t }, seen)
		})
	}
	return found
}

// linesOf returns the longest lines in a node's values. Each starts from a
// tensor that nothing else reads, and shares no step: a source may compute one
// value twice, and count on the two being equal.
func (s *Schedule) linesOf(n *Node) []*algebra.Line {
	if s.Nodes(); n.role != ordinary || n.constant || len(n.Stage.Checks) > 0 || !slices.ContainsFunc(n.inputs, s.known) || !n.Stage.IsRegular() {
		return nil
	}
	uses, reads, fixed := map[ir.Key]int{}, map[*ir.Tensor]int{}, map[ir.Key]bool{}
	isFixed := func(e *ir.Expr) bool { return fixed[e.Key()] }
	var all []*ir.Expr
	ir.Walk(func(e *ir.Expr) {
		all, fixed[e.Key()] = append(all, e), e.Op == ir.OpConst || e.Op == ir.OpRead && s.known(e.Tensor) || e.Op >= ir.OpAdd && e.Type.IsFloat()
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
		l := s.space.algebra.Line(e, isFixed)
		if l == nil || len(l.Steps) < fewestCollected || l.X.Op != ir.OpRead || reads[l.X.Tensor] > 1 || s.escapes(l.X.Tensor, []*Node{n}) {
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
func (s *Schedule) holds(n *Node, l *algebra.Line) bool {
	g, seen := &ir.Graph{}, map[*Node]bool{}
	var include func(*ir.Stage)
	include = func(stage *ir.Stage) {
		for _, t := range stage.Inputs() {
			if p := s.producer[t]; p != nil && !seen[p] {
				seen[p] = true
				include(p.Stage)
			}
		}
		g.Stages = append(g.Stages, stage)
	}
	smallest := ir.Number(l.X.Type, smallestNormal[l.X.Type])
	finite := func(e *ir.Expr) *ir.Expr {
		return ir.Apply(ir.OpLt, ir.Apply(ir.OpAbs, e), ir.Number(e.Type, math.Inf(1)))
	}
	condition := finite(l.Offset)
	for _, slope := range l.Slopes {
		condition = ir.Apply(ir.OpAnd, condition, ir.Apply(ir.OpAnd, finite(slope), ir.Apply(ir.OpLe, smallest, ir.Apply(ir.OpAbs, slope))))
	}
	include(&ir.Stage{Loops: loopsOf(n.Stage, condition), Checks: []ir.Check{{Cond: condition}}})
	_, err := interp.Run(context.Background(), g, nil)
	return err == nil
}

var smallestNormal = map[ir.DType]float64{ir.F32: 0x1p-126, ir.F64: 0x1p-1022}

// loopsOf returns a stage's loops, with one iteration left of those that e does not use.
func loopsOf(s *ir.Stage, e *ir.Expr) []ir.Loop {
	loops := slices.Clone(s.Loops)
	for l := range (s.AllLoops() &^ e.Loops()).All {
		loops[l].Hi = ir.Fixed(1)
	}
	return loops
}
