package kernel

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// A Shape is the arrangement of a nest's loops.
type Shape struct {
	Order  []int // from the outside in; the reductions come last
	Lane   int   // the loop that lies across the lanes, or -1
	Unroll []int // the copies of each loop in the register tile; of vectors, for the Lane loop
}

// mostCopies bounds a register tile, and so the size of the code.
const mostCopies = 1024

// PlainShape returns the loops in source order, one point at a time.
func (b *Body) PlainShape() Shape {
	shape := Shape{Lane: -1, Unroll: slices.Repeat([]int{1}, len(b.Extents))}
	shape.Order = slices.AppendSeq(slices.Collect(b.Parallel().All), b.Reductions.All)
	return shape
}

// Lanes returns the length of the vectors when a loop lies across them.
func (b *Body) Lanes(loop int) int {
	if loop < 0 {
		return 1
	}
	return min(b.MaxLanes, 1<<bits.Len(uint(max(b.Longest(loop)-1, 0))))
}

// Allows says why the properties of the body do not license a shape, or returns nil.
func (b *Body) Allows(shape Shape) error {
	var seen ir.LoopSet
	copies, parallel := 1, b.Parallel().Len()
	if len(shape.Order) != len(b.Extents) || len(shape.Unroll) != len(b.Extents) || shape.Lane >= len(b.Extents) {
		return directive.Invalid("%s has %d loops, and each must be named once", b.Name, len(b.Extents))
	}
	for i, l := range shape.Order {
		if l < 0 || l >= len(b.Extents) || seen.Has(l) {
			return directive.Invalid("d%d is not a loop that is named once", l)
		}
		if seen |= 1 << l; b.Reductions.Has(l) != (i >= parallel) {
			return errors.New("the reductions must be the innermost loops")
		}
		if copies *= min(shape.Unroll[l], mostCopies+1); copies < 1 || copies > mostCopies {
			return fmt.Errorf("a register tile has from 1 to %d copies", mostCopies)
		}
		for _, inner := range shape.Order[i+1:] {
			// Unrolling a loop moves its copies inside the loops that are not unrolled whole.
			jumps := inner < l || shape.Unroll[l] > 1 && shape.Unroll[inner] < sizes.Reach(b.Sizes[inner])
			if jumps && b.Reductions.Has(l) == b.Reductions.Has(inner) && (!b.free.Has(l) || !b.free.Has(inner)) {
				return fmt.Errorf("d%d and d%d are not reorderable under this contract", l, inner)
			}
		}
	}
	switch l := shape.Lane; {
	case l < 0:
		return nil
	case b.Divided.Has(l):
		return fmt.Errorf("an index divides d%d, so its elements are not evenly spaced", l)
	case !b.free.Has(l), b.Reductions.Has(l) && (!b.merges || b.Reductions&^b.free != 0):
		return fmt.Errorf("d%d is not reorderable under this contract", l)
	}
	return nil
}

// Reshape arranges the loops of a nest.
func (k *Kernel) Reshape(n *Nest, shape Shape) error {
	if err := n.Allows(shape); err != nil {
		return err
	}
	n.Shape = shape
	k.layOut()
	return nil
}

// Step returns how many iterations of a loop one register tile covers.
func (n *Nest) Step(loop int) int {
	if loop == n.Lane {
		return n.Unroll[loop] * n.Lanes(loop)
	}
	return n.Unroll[loop]
}
