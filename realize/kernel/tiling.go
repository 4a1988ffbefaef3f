package kernel

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// A Tiling is how the loops of a kernel are cut: into tiles along each axis of a
// grid, which run in parallel, and into blocks along the streamed axis, which run in sequence.
type Tiling struct {
	Grid  []directive.Cut // the root's loops that are tiled, the slowest first
	Block int             // the size of a block of the streamed axis, or 0 if there is none

	part           int   // the blocks of one parallel part, or 0 if they all run in sequence
	root, streamed *Body // whose loops the axes are
	trim           *trim // or nil until it is asked for
}

// loopOf returns the body and the loop that an axis cuts, and the size of its pieces.
func (t *Tiling) loopOf(i int) (b *Body, loop, size int) {
	switch i {
	case StreamAxis:
		return t.streamed, t.streamed.StreamLoop, max(t.Block, 1)
	case TrimAxis:
		return t.trim.body, t.trim.loop, TrimBlock
	}
	return t.root, t.Grid[i].Loop, t.Grid[i].Size
}

func (t *Tiling) axis(i int) axis {
	b, loop, size := t.loopOf(i)
	return axis{b.Extents[loop], size}
}

// AxisSize returns the size of what an axis cuts into pieces, and that of a piece.
func (t *Tiling) AxisSize(i int) (whole ir.Affine, piece int) {
	b, loop, size := t.loopOf(i)
	return b.Sizes[loop], size
}

// BlocksPerPart returns how many blocks run in sequence, where a tile has several parts.
func (t *Tiling) BlocksPerPart() int { return t.part }

// An axis is a range that is cut into pieces.
type axis struct{ extent, size int }

func (a axis) pieces() int { return max((a.extent+a.size-1)/a.size, 1) }

// Pieces returns how many tiles or blocks an axis is cut into.
func (t *Tiling) Pieces(axis int) int {
	if axis == NoAxis || axis == StreamAxis && t.Block == 0 {
		return 1
	}
	return t.axis(axis).pieces()
}

// Tasks returns the number of tiles.
func (t *Tiling) Tasks() int {
	tasks := 1
	for i := range t.Grid {
		tasks *= t.Pieces(i)
	}
	return tasks
}

// Parts returns into how many parallel parts each tile's blocks are divided.
func (t *Tiling) Parts() int {
	if t.part == 0 {
		return 1
	}
	return axis{t.Pieces(StreamAxis), t.part}.pieces()
}

// PartSize returns the size that the stream was split with, or 0.
func (t *Tiling) PartSize() int { return t.part * t.Block }

// piece returns the interval of exactly one piece of an axis.
func (t *Tiling) piece(axis int) Interval {
	size := t.axis(axis).size
	return Interval{axis, size, 0, size - 1}
}

// IsOpen reports whether the lengths that an interval has within a size are known only at run time.
func (t *Tiling) IsOpen(s Interval, size ir.Affine) bool {
	if s.Axis == NoAxis {
		return !size.IsFixed()
	}
	whole, _ := t.AxisSize(s.Axis)
	return sizes.AnyDynamic(size, whole)
}
