package analytic

import (
	"math"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// rowMajorBias is how much faster a stage has to run before its outputs leave row-major order.
const rowMajorBias = 1.04

// chooseLayouts goes forwards through the graph. Each stage takes the lanes that
// suit it and the layouts of its inputs, and leaves its outputs contiguous along them.
func (p *planner) chooseLayouts(s *realize.Schedule) {
	for _, n := range s.Graph.Nodes() {
		if n.IsFallback() || n.IsOnline() || n.IsConstant() || len(n.Stage.Outputs) == 0 || len(n.Stage.Outputs[0].Index) < 2 {
			continue
		}
		k, err := s.Kernels.Group(n)
		if err != nil || len(k.Root().Extents) == 0 {
			continue
		}
		key := p.signature(k)
		for _, o := range k.Operands {
			key += strconv.FormatBool(s.Graph.IsOpen(o.Tensor))
		}
		lanes, known := p.lanes[key]
		if !known {
			lanes = p.freeLanes(s, k, n.Stage.Outputs[0].Index)
			p.lanes[key] = lanes
		}
		lane := lanes.best
		if lanes.gain > 1/beyondAdvice {
			p.decide(Decision{Question: Question{Topic: Layout, Name: n.Name}, Stage: n.Stage, Gain: lanes.gain}, func(int) bool { lane = lanes.second; return true })
		}
		for _, a := range k.Root().Accesses {
			t := k.Operands[a.Operand].Tensor
			if d := along(a, lane); d >= 0 && (a.Write && d < len(a.Index)-1 || s.Graph.IsOpen(t)) {
				// If it is refused, the tensor stays row-major.
				_ = s.Do(directive.Step{Verb: "layout", Names: []string{t.Name}, Loops: []directive.Cut{{Loop: d}}})
			}
		}
	}
}

// along returns the dimension whose index is a loop, or -1.
func along(a kernel.Access, loop int) int {
	return slices.IndexFunc(a.Index, func(index ir.Affine) bool { return loop >= 0 && index.Equal(ir.Var(loop)) })
}

// A laneChoice is a stage's best lanes, and the speed-up of the best that would lay a tensor out otherwise, or 0.
type laneChoice struct {
	best, second int
	gain         float64
}

// freeLanes returns the best lanes for a kernel of one nest, if its outputs and its open inputs may have any layout.
func (p *planner) freeLanes(s *realize.Schedule, k *kernel.Kernel, index []ir.Affine) laneChoice {
	n, best, second, least, next := k.Root(), -1, -1, math.Inf(1), math.Inf(1)
	for _, lane := range laneLoops(n) {
		e := p.estimator(k, n, lane)
		for i, a := range n.Accesses {
			if e.patterns[i] == Far && (a.Write || s.Graph.IsOpen(k.Operands[a.Operand].Tensor) && along(a, lane) >= 0) {
				e.patterns[i] = Contiguous
			}
		}
		cycles := e.assumePacked()
		_, own := e.bestShape()
		if cycles += own; lane >= 0 && !n.Reductions.Has(lane) && !index[len(index)-1].Equal(ir.Var(lane)) {
			cycles *= rowMajorBias
		}
		if cycles < least {
			best, second, least, next = lane, best, cycles, least
		} else if cycles < next {
			second, next = lane, cycles
		}
	}
	if !slices.ContainsFunc(n.Accesses, func(a kernel.Access) bool {
		t, last := k.Operands[a.Operand].Tensor, len(a.Index)-1
		inner := func(lane int) int { return (along(a, lane) + last + 1) % (last + 1) }
		return last > 0 && (a.Write && s.Graph.IsIntermediate(t) || s.Graph.IsOpen(t)) && inner(best) != inner(second)
	}) {
		return laneChoice{best: best}
	}
	return laneChoice{best, second, least / next}
}
