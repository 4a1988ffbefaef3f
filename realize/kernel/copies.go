package kernel

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/internal/arena"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A Copy is what one read of a statement touches in a run of a loop, in a buffer of the thread's own.
type Copy struct {
	Read  *ir.Expr
	Loop  int
	Sizes []int // of the buffer
	Inner int   // the dimension along the lanes
	Place int   // in the thread's arena
}

// CopiesOf returns those that a statement's packs make, and the bytes that they take together.
func CopiesOf(s *polyhedral.Statement) (copies []Copy, bytes int) {
	for loop, m := range s.Marks {
		for _, t := range m.Packs {
			for _, read := range s.PackedReads(t, loop) {
				c := Copy{Read: read, Loop: loop, Inner: Access{Index: read.Index}.dimensionOf(s.Lane()), Place: bytes}
				for d, index := range read.Index {
					c.Sizes = append(c.Sizes, min(reachIn(s, index, loop), t.Shape[d].Const))
				}
				c.Sizes = padded(c.Sizes, c.Inner, t.Type)
				copies, bytes = append(copies, c), bytes+sizes.RoundUp(sizes.Volume(c.Sizes)*t.Type.Size(), arena.CacheLine)
			}
		}
	}
	return copies, bytes
}

// reachIn bounds how many elements an index passes over, while each loop from a depth on covers its extent.
func reachIn(s *polyhedral.Statement, index ir.Affine, depth int) int {
	count := 1
	for l := range (ir.LoopsOf(index) &^ (1<<depth - 1)).All {
		e, longest := polyhedral.ExtentOf([]*polyhedral.Statement{s}, l, depth, nil), poly.Unbounded
		for _, lo := range e.Lower {
			for _, hi := range e.Upper {
				if length := hi.Sub(lo); length.IsFixed() {
					longest = min(longest, max(length.Const, 0))
				}
			}
		}
		stride, _ := index.Stride(l)
		count = min(count+max(stride, -stride)*longest, poly.Unbounded)
	}
	return count
}
