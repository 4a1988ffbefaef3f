package realize

// Fusion at tile grain is bounds inference. The root's tiled loops, and the
// streamed loop, each range over one piece of an axis. Going back through the
// nests, every read widens the part of its tensor that must exist, and that
// part in turn fixes the ranges of the loops that produce it. A window widens
// it by a halo, which neighbouring tiles both compute; a reduction, or an index
// that cannot be followed, widens it to everything. Any such widening is
// correct for a private buffer. What other kernels will read must instead be
// divided among the tiles exactly, and a tiling that does not is refused.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An axis is a range that is cut into pieces.
type axis struct{ extent, size int }

func (a axis) pieces() int { return max((a.extent+a.size-1)/a.size, 1) }

func (k *Kernel) axis(i int) axis {
	if i == StreamAxis {
		n := k.Streamed()
		return axis{n.Extents[n.StreamLoop], max(k.Block, 1)}
	}
	return axis{k.Root().Extents[k.Grid[i].Loop], k.Grid[i].Size}
}

// Pieces returns how many tiles or blocks an axis is cut into.
func (k *Kernel) Pieces(axis int) int {
	if axis == NoAxis || axis == StreamAxis && k.Block == 0 {
		return 1
	}
	return k.axis(axis).pieces()
}

// Tasks returns the number of tiles.
func (k *Kernel) Tasks() int {
	tasks := 1
	for i := range k.Grid {
		tasks *= k.Pieces(i)
	}
	return tasks
}

// Tile cuts loops of the root into tiles of these sizes, which run in parallel.
func (k *Kernel) Tile(grid []Cut) error {
	root, seen := k.Root(), ir.LoopSet(0)
	k.Grid, k.part = nil, 0
	for _, c := range grid {
		if c.Loop < 0 || c.Size < 1 || seen.Has(c.Loop) || !root.Tileable().Has(c.Loop) {
			return fmt.Errorf("%s is not tile_localizable along d%d, or that loop is named twice", root.Name, c.Loop)
		}
		if seen |= 1 << c.Loop; c.Size < root.Extents[c.Loop] {
			k.Grid = append(k.Grid, c)
		}
	}
	return k.resolve()
}

// Tileable returns the loops that can be cut into independent tiles.
func (b *Body) Tileable() ir.LoopSet { return b.tileable & b.parallel() &^ b.Selectors }

// Stream cuts a reduction loop of a nest into blocks of a size. In a kernel
// with a summary, that is the summary's axis.
func (k *Kernel) Stream(n *Nest, loop, size int) error {
	if n.StreamLoop != loop || loop < 0 {
		if err := k.startStream(n, loop); err != nil {
			return err
		}
	}
	blocks := axis{n.Extents[loop], max(min(size, n.Extents[loop]), 1)}
	if r := k.summary(); r != nil {
		if err := k.schedule.checkDrift(r, blocks.pieces(), 1); err != nil {
			return err
		}
	}
	k.Block, k.part = blocks.size, 0
	return k.resolve()
}

func (k *Kernel) startStream(n *Nest, loop int) error {
	switch {
	case k.Streamed() != nil || len(k.rewrites()) > 0:
		return errors.New("the kernel streams another loop, or holds a rewrite that has no such axis")
	case loop < 0 || !n.Reductions.Has(loop) || len(n.code.Points) > 0 || !n.streamable:
		return errors.New("only a reduction that stores nothing but its results is streamable")
	case n.Reductions&(1<<loop-1) != 0 && n.Reductions&^n.free != 0:
		return fmt.Errorf("d%d is not the outermost reduction, and is not reorderable under this contract", loop)
	}
	carried := *n.Body
	carried.StreamLoop = loop
	carried.carry()
	k.schedule.describe(&carried)
	n.Body = &carried
	k.index()
	return nil
}

// resolve infers the range of every loop and the extent of every private buffer.
func (k *Kernel) resolve() error {
	total := 0
	for _, o := range k.Operands {
		total += len(o.Tensor.Shape)
	}
	spans := slices.Repeat([]span{{axis: unneeded}}, total)
	rest := spans
	for i, o := range k.Operands {
		k.Operands[i].spans, rest = rest[:len(o.Tensor.Shape)], rest[len(o.Tensor.Shape):]
	}
	// A state may be read, as it was, by a nest before the one that writes it.
	for again := true; again; {
		before := slices.Clone(spans)
		for _, n := range slices.Backward(k.Nests) {
			k.infer(n)
		}
		again = k.summary() != nil && !slices.Equal(before, spans)
	}
	for i, n := range k.Nests {
		n.Tile, n.Axes = make([]int, len(n.spans)), make([]int, len(n.spans))
		for l, s := range n.spans {
			n.Tile[l], n.Axes[l] = s.length(n.Extents[l]), s.axis
		}
		n.phase = k.phaseOf(n, k.Nests[:i])
	}
	return k.checkOutputs()
}

// infer sets a nest's ranges from what is needed of its outputs, and passes its own needs on.
func (k *Kernel) infer(n *Nest) {
	n.spans = slices.Repeat([]span{{axis: unneeded}}, len(n.Extents))
	owed := n == k.Root()
	for _, a := range n.Accesses {
		if !a.Write {
			continue
		}
		o := k.Operands[a.Operand]
		owed = owed || o.Home == Output
		for d, index := range a.Index {
			if l, plain := index.AsVar(); plain {
				n.spans[l] = n.spans[l].union(o.spans[d], reach(n.sizes[l]))
			}
		}
	}
	for l, size := range n.sizes {
		switch extent := reach(size); {
		case l == n.StreamLoop:
			n.spans[l] = k.piece(StreamAxis)
		case !n.Tileable().Has(l):
			n.spans[l] = whole(extent)
		case owed || n.spans[l].axis == unneeded:
			n.spans[l] = n.spans[l].union(k.share(n, l), extent)
		}
	}
	for _, a := range n.Accesses {
		o := k.Operands[a.Operand]
		if o.writer < 0 {
			continue
		}
		for d, size := range o.Tensor.Shape {
			o.spans[d] = o.spans[d].union(a.spanOf(d, n.spans, reach(size)), reach(size))
		}
	}
}

// share returns the part of a loop that falls to one tile.
func (k *Kernel) share(n *Nest, loop int) span {
	for i, c := range k.Grid {
		if n.Classes[loop] == c.Loop && n.sizes[loop].Equal(k.axisSize(i)) {
			return k.piece(i)
		}
	}
	return whole(reach(n.sizes[loop]))
}

func (k *Kernel) phaseOf(n *Nest, earlier []*Nest) nestPhase {
	switch {
	case k.Block == 0:
		return beforeBlocks
	case n.role == asWritten:
		return onFailure
	case n.role == finishing:
		return afterBlocks
	case n.role == blockwise || slices.Contains(n.Axes, StreamAxis):
		return eachBlock
	case slices.ContainsFunc(earlier, func(e *Nest) bool { return e.phase > beforeBlocks && n.reads(e) }):
		return lastly
	}
	return beforeBlocks
}

// checkOutputs refuses a tiling under which two tiles would write the same element.
func (k *Kernel) checkOutputs() error {
	for _, o := range k.Operands {
		for i, c := range k.Grid {
			if o.Home == Output && !slices.Contains(o.spans, k.piece(i)) {
				return fmt.Errorf("%s is needed outside the kernel, and tiles along d%d would share elements of it", o.Tensor.Name, c.Loop)
			}
		}
	}
	return nil
}
