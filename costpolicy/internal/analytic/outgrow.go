package analytic

// A plan is costed at typical sizes, and runs at any. What is cheap there
// but grows with the square of a dynamic size, where it need not, is charged more.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

const (
	// outgrown is by how much such a fold is charged over its typical time. A scan
	// then loses little where the size is short, and keeps its order where it is long.
	outgrown = 4
	// longSize is that at which the tiles are counted that would each repeat a pass over a whole axis.
	longSize = 1 << 13
)

// isQuadratic reports whether a stage has dynamic sizes both for its results and for their terms.
func isQuadratic(s *ir.Stage) bool {
	var dynamic ir.LoopSet
	for l, loop := range s.Loops {
		if !loop.Hi.IsFixed() {
			dynamic |= 1 << l
		}
	}
	return dynamic&s.Reductions() != 0 && dynamic&^s.Reductions() != 0
}

// repeats returns how many times over a nest is charged, if each tile of a dynamic axis has it cover
// all of that axis again. Where the tiles' own work does so too, that changes no order, and it is 1.
func repeats(k *kernel.Kernel, n *kernel.Nest) float64 {
	for i, c := range k.Grid {
		size := k.Root().Sizes[c.Loop]
		if size.IsFixed() || slices.Contains(n.Axes, i) || !covers(n, size) {
			continue
		}
		quadratic := func(other *kernel.Nest) bool {
			return !other.IsFallback() && slices.Contains(other.Axes, i) && covers(other, size)
		}
		if !slices.ContainsFunc(k.Nests, quadratic) {
			return max(float64(longSize/c.Size)/float64(k.Pieces(i)), 1)
		}
	}
	return 1
}

// covers reports whether, in each tile, a nest runs over all of a loop that grows with a size.
func covers(n *kernel.Nest, size ir.Affine) (found bool) {
	for l, own := range n.Sizes {
		if n.Region[l].IsEndless() || n.Axes[l] == kernel.StreamAxis {
			own.EachSymbol(func(a int) { size.EachSymbol(func(b int) { found = found || a == b }) })
		}
	}
	return found
}
