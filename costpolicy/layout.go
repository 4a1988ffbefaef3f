package costpolicy

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// rowMajorBias is how much faster a stage has to run before its outputs leave row-major order.
const rowMajorBias = 1.04

// chooseLayouts goes forwards through the graph. Each stage takes the lanes that
// suit it and the layouts of its inputs, and leaves its outputs contiguous along them.
func (p *planner) chooseLayouts(s *realize.Schedule) {
	for _, n := range s.Nodes() {
		if n.IsFallback() || n.IsOnline() || n.IsConstant() || len(n.Stage.Outputs) == 0 || len(n.Stage.Outputs[0].Index) < 2 {
			continue
		}
		k, err := s.Group(n)
		if err != nil || len(k.Root().Extents) == 0 {
			continue
		}
		key := p.signature(k)
		lane, known := p.lanes[key]
		if !known {
			lane = p.freeLane(k, n.Stage.Outputs[0].Index)
			p.lanes[key] = lane
		}
		for _, out := range n.Stage.Outputs {
			if d := slices.IndexFunc(out.Index, func(a ir.Affine) bool { return lane >= 0 && a.Equal(ir.Var(lane)) }); d >= 0 && d < len(out.Index)-1 {
				// If it is refused, the tensor stays row-major.
				_ = s.Do(realize.Step{Verb: "layout", Names: []string{out.Tensor.Name}, Loops: []realize.Cut{{Loop: d}}})
			}
		}
	}
}

// freeLane returns the best lanes for a kernel of one nest, if its outputs may have any layout.
func (p *planner) freeLane(k *realize.Kernel, index []ir.Affine) int {
	n, best, least := k.Root(), -1, math.Inf(1)
	for _, lane := range laneLoops(n) {
		e := p.estimator(k, n, lane)
		for i, a := range n.Accesses {
			if a.Write && e.patterns[i] == far {
				e.patterns[i] = contiguous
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
