package kernel

// Fusion at tile grain is bounds inference. The root's tiled loops, and the
// streamed loop, each range over one piece of an axis. Going back through the
// nests, every read widens the part of its tensor that must exist, and that
// part in turn fixes the ranges of the loops that produce it. A window widens
// it by a halo, which neighbouring tiles both compute; a reduction, or an index
// that cannot be followed, widens it to everything. Any such widening is
// correct for a private buffer. What other kernels will read must instead be
// divided among the tiles exactly, and a tiling that does not is refused.

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// resolve infers the range of every loop and the extent of every private buffer.
func (k *Kernel) resolve() error {
	k.root, k.streamed = k.Root().Body, nil
	if n := k.Streamed(); n != nil {
		k.streamed = n.Body
	}
	total, loops := 0, 0
	for _, o := range k.Operands {
		total += len(o.Tensor.Shape)
	}
	for _, n := range k.Nests {
		loops += len(n.Extents)
	}
	rest, numbers := slices.Repeat([]Interval{{Axis: Unneeded}}, total+loops), make([]int, 2*loops)
	region := rest[:total]
	for i, o := range k.Operands {
		k.Operands[i].Region, rest = rest[:len(o.Tensor.Shape)], rest[len(o.Tensor.Shape):]
	}
	for _, n := range k.Nests {
		l := len(n.Extents)
		n.Region, n.Tile, n.Axes, rest, numbers = rest[:l:l], numbers[:l:l], numbers[l:2*l:2*l], rest[l:], numbers[2*l:]
	}
	// A state may be read, as it was, by a nest before the one that writes it.
	for again, summarizes := true, k.Summary() != nil; again; {
		var before []Interval
		if summarizes {
			before = slices.Clone(region)
		}
		for _, n := range slices.Backward(k.Nests) {
			infer(k, n)
		}
		again = summarizes && !slices.Equal(before, region)
	}
	for i, n := range k.Nests {
		for l, s := range n.Region {
			n.Tile[l], n.Axes[l] = s.Length(n.Extents[l]), s.Axis
		}
		n.Phase = phaseOf(k, n, k.Nests[:i])
	}
	if k.cutStrips(); k.Hull != nil { // the dependences say which of its tiles run in parallel
		return nil
	}
	return checkOutputs(k)
}

// infer sets a nest's ranges from what is needed of its outputs, and passes its own needs on.
func infer(k *Kernel, n *Nest) {
	for l := range n.Region {
		n.Region[l] = Interval{Axis: Unneeded}
	}
	owed := n == k.Root()
	for _, a := range n.Accesses {
		if !a.Write {
			continue
		}
		o := k.Operands[a.Operand]
		owed = owed || o.Scope == Output
		for d, index := range a.Index {
			if l, plain := index.AsVar(); plain {
				n.Region[l] = n.Region[l].Union(o.Region[d], sizes.Reach(n.Sizes[l]))
			}
		}
	}
	for l, size := range n.Sizes {
		switch extent := sizes.Reach(size); {
		case l == n.StreamLoop:
			n.Region[l] = k.piece(StreamAxis)
		case !n.Tileable().Has(l):
			n.Region[l] = Whole(extent)
		case owed || n.Region[l].Axis == Unneeded:
			n.Region[l] = n.Region[l].Union(share(k, n, l), extent)
		}
	}
	for _, a := range n.Accesses {
		o := k.Operands[a.Operand]
		if o.writer < 0 {
			continue
		}
		for d, size := range o.Tensor.Shape {
			o.Region[d] = o.Region[d].Union(a.IntervalOf(d, n.Region, sizes.Reach(size)), sizes.Reach(size))
		}
	}
}

// share returns the part of a loop that falls to one tile.
func share(k *Kernel, n *Nest, loop int) Interval {
	for i, c := range k.Grid {
		if n.Classes[loop] == c.Loop && n.Sizes[loop].Equal(k.root.Sizes[c.Loop]) {
			return k.piece(i)
		}
	}
	return Whole(sizes.Reach(n.Sizes[loop]))
}

func phaseOf(k *Kernel, n *Nest, earlier []*Nest) Phase {
	switch {
	case k.Block == 0:
		return BeforeBlocks
	case n.Role == dataflow.AsWritten:
		return OnFailure
	case n.Role == dataflow.Finishing:
		return AfterBlocks
	case n.Role == dataflow.Blockwise || slices.Contains(n.Axes, StreamAxis):
		return EachBlock
	case slices.ContainsFunc(earlier, func(e *Nest) bool { return e.Phase > BeforeBlocks && n.Reads(e) }):
		return Lastly
	}
	return BeforeBlocks
}

// checkOutputs refuses a tiling under which two tiles would write the same element.
func checkOutputs(k *Kernel) error {
	for _, o := range k.Operands {
		for i, c := range k.Grid {
			if o.Scope == Output && !slices.Contains(o.Region, k.piece(i)) {
				return fmt.Errorf("%s is needed outside the kernel, and tiles along d%d would share elements of it", o.Tensor.Name, c.Loop)
			}
		}
	}
	return nil
}
