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
		lane, known := p.lanes[key]
		if !known {
			lane = p.freeLane(s, k, n.Stage.Outputs[0].Index)
			p.lanes[key] = lane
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

// freeLane returns the best lanes for a kernel of one nest, if its outputs and its open inputs may have any layout.
func (p *planner) freeLane(s *realize.Schedule, k *kernel.Kernel, index []ir.Affine) int {
	n, best, least := k.Root(), -1, math.Inf(1)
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
			best, least = lane, cycles
		}
	}
	return best
}
