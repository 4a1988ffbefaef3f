package analytic

// A panel is the part of an operand that runs along the lanes and the reductions of a nest, and
// that one register tile after another goes over: the weights of a product.

import "github.com/lawloom/lawloom/realize/kernel"

func isPanel(n *kernel.Nest, a *kernel.Access, lane int) bool {
	return lane >= 0 && a.Loops.Has(lane) && a.Loops&n.Reductions != 0 && a.Loops != allLoops(n) && !n.IsFallback()
}

// panelRate is the bytes a cycle that a core can stream from its second cache while it also
// prefetches from further away: the two share the buffers for misses.
const panelRate = 24

// starving returns the cycles that a nest's register tiles wait for the panels of constants that the first cache does not hold, given their own.
func (e *estimator) starving(shape kernel.Shape, cycles float64) float64 {
	n, bytes := e.nest, 0.0
	for i := range n.Accesses {
		if a := &n.Accesses[i]; isPanel(n, a, e.lane) && e.isConstant(a) && !e.nest.Reductions.Has(e.lane) && a.Loops&n.Reductions == n.Reductions {
			vector := float64(e.lanes * e.kernel.Operands[a.Operand].Tensor.Type.Size())
			if vector*float64(shape.Unroll[e.lane])*product(n.Tile, n.Reductions) > usableFirst*float64(e.L1) {
				bytes += vector * e.times(shape.Order, a.Loops)
			}
		}
	}
	return max(bytes/panelRate-cycles, 0) / 2
}

func (e *estimator) isConstant(a *kernel.Access) bool {
	return e.kernel.Operands[a.Operand].Scope == kernel.Prepacked || e.kernel.IsKnown(a.Operand)
}

// filling returns the cycles for which a thread waits for its first panels of constants, given the
// arithmetic of a block. Only the later ones are fetched behind that.
func (m *model) filling(k *kernel.Kernel, busy float64) (cycles float64) {
	for _, n := range k.Nests {
		for i := range n.Accesses {
			if a := &n.Accesses[i]; k.Operands[a.Operand].Scope == kernel.Prepacked && isPanel(n, a, n.Lane) {
				o := &k.Operands[a.Operand]
				cycles += min(footprintOf(o, a, n.Tile).bytes*m.firstCycles(o), busy*float64(max(sharers(k, n, a), 1)))
			}
		}
	}
	return cycles
}
