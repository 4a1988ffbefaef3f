package kernel

import (
	"github.com/lawloom/lawloom/ir"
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
					c.Sizes = append(c.Sizes, min(s.Reach(index, loop), sizes.Reach(t.Shape[d])))
				}
				c.Sizes = padded(c.Sizes, c.Inner, t.Type)
				copies, bytes = append(copies, c), bytes+sizes.RoundUp(sizes.Volume(c.Sizes)*t.Type.Size(), arena.CacheLine)
			}
		}
	}
	return copies, bytes
}
