package kernel

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// A Body is what one loop nest computes: a stage, or several that share their
// loops and hand values over in registers. It does not change.
type Body struct {
	Name       string
	Extents    []int // nominal, where a size is dynamic
	Reductions ir.LoopSet
	MaxLanes   int    // how many values of its widest type fit a register
	Work       []Work // its arithmetic
	Folds      int    // how many values it carries through the reductions
	Chain      int    // the most operations between one state of a fold and the next

	// Selectors are short loops whose value chooses among formulas. Unrolled
	// whole, they choose at compile time, and the formulas share their operands.
	Selectors ir.LoopSet

	// StreamLoop is the loop that runs one block at a time, or -1.
	StreamLoop int

	Sizes      []ir.Affine // of the loops
	Members    []*dataflow.Node
	places     [][]ir.Affine // the body's loop for each loop of each member
	Role       dataflow.Role
	Irregular  bool       // a stage that runs as written, with no loops to arrange
	free       ir.LoopSet // the loops that the contract lets run in any order
	tileable   ir.LoopSet
	Divided    ir.LoopSet // the loops that an index divides
	merges     bool       // every fold has an identity and a merge
	streamable bool
	isBox      bool // it is that of a statement, and not of a stage
	LastOnly   bool // what follows the folds waits for the last block

	// Padding is not nil if the body only surrounds a tensor with a constant.
	Padding *Padding

	source  emit.Body // with composite ops, and with every output written
	Code    emit.Body // primitives, and only the writes that something needs
	Touches []Access  // what its code reads and writes, but for their operands
}

// Work is how many operations of one kind vary with a set of loops.
type Work struct {
	Loops ir.LoopSet
	Op    ir.Op
	Type  ir.DType
	Count int
}

// An Access is a read or a write of a nest.
type Access struct {
	Operand int         // its place in the kernel's Operands
	Index   []ir.Affine // nil for a gather, which may touch anything
	Loops   ir.LoopSet  // the loops that it varies with
	Write   bool
	Guarded bool
	// Row is, for a gather, the loops that step through a row at a computed place: only its last index moves with them, by one.
	Row    ir.LoopSet
	Absent float64 // the share of the nest that is in pieces without it

	Tensor   *ir.Tensor
	Previous bool
}

// IsFallback reports whether the body runs only when a rewrite's guard fails.
func (b *Body) IsFallback() bool { return b.Role == dataflow.AsWritten }

// Licenses returns the loops that the contract lets run in any order, and
// whether the folds are mergeable and streamable.
func (b *Body) Licenses() (reorderable ir.LoopSet, mergeable, streamable bool) {
	return b.free, b.Folds > 0 && b.merges, b.Folds > 0 && b.streamable
}

// MergesBlocks reports whether each block of the stream may be folded from the identity.
func (b *Body) MergesBlocks() bool { return b.StreamLoop >= 0 && b.merges && b.Reductions&^b.free == 0 }

// IsCopy reports whether the body packs an operand for another.
func (b *Body) IsCopy() bool { return len(b.Members) == 0 && !b.isBox }

// Widens reports whether the body widens narrow constants for another.
func (b *Body) Widens() bool { return len(b.Members) > 0 && b.Members[0].Widens }

// Parallel returns the loops that are not reductions.
func (b *Body) Parallel() ir.LoopSet { return (1<<len(b.Extents) - 1) &^ b.Reductions }

// Tileable returns the loops that can be cut into independent tiles.
func (b *Body) Tileable() ir.LoopSet { return b.tileable & b.Parallel() &^ b.Selectors }

// longestDynamic bounds a piece of a loop whose size is not known, and so the buffers that hold one.
const longestDynamic = 1 << 16

// Longest returns the largest piece that is worth cutting from a loop.
func (b *Body) Longest(loop int) int {
	if b.Sizes[loop].IsFixed() {
		return b.Extents[loop]
	}
	return max(b.Extents[loop], longestDynamic)
}
