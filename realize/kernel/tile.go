package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// Tile cuts loops of the root into tiles of these sizes, which run in parallel.
func (k *Kernel) Tile(grid []directive.Cut) error {
	root, seen := k.Root(), ir.LoopSet(0)
	k.Grid, k.part = nil, 0
	for _, c := range grid {
		if c.Loop < 0 || c.Size < 1 || seen.Has(c.Loop) || !root.Tileable().Has(c.Loop) {
			return fmt.Errorf("%s is not tile_localizable along d%d, or that loop is named twice", root.Name, c.Loop)
		}
		if seen |= 1 << c.Loop; c.Size < root.Longest(c.Loop) {
			k.Grid = append(k.Grid, c)
		}
	}
	return k.resolve()
}

// ChunkOf returns by what the root divides its loop of a class, to find the chunk that another nest has made, or else 1.
// Only tiles that are multiples of that need no more than their own chunks.
func (k *Kernel) ChunkOf(class int) int {
	root := k.Root()
	for _, a := range root.Accesses {
		for _, index := range a.Index {
			for _, t := range index.Terms {
				if t.Kind != ir.TermFloorDiv || k.Operands[a.Operand].Scope != Private {
					continue
				} else if l, plain := t.Of.AsVar(); plain && root.Classes[l] == class {
					return t.By
				}
			}
		}
	}
	return 1
}

// Stream cuts a reduction loop of a nest into blocks of a size. In a kernel
// with a summary, that is the summary's axis.
func (k *Kernel) Stream(n *Nest, loop, size int) error {
	if n.StreamLoop != loop || loop < 0 {
		if err := startStream(k, n, loop); err != nil {
			return err
		}
	}
	blocks := axis{n.Extents[loop], max(min(size, n.Longest(loop)), 1)}
	if r := k.Summary(); r != nil {
		if err := r.CheckDrift(blocks.pieces(), 1); err != nil {
			return err
		}
	}
	k.Block, k.part = blocks.size, 0
	return k.resolve()
}

func startStream(k *Kernel, n *Nest, loop int) error {
	switch {
	case k.Streamed() != nil || len(k.Rewrites()) > 0:
		return errors.New("the kernel streams another loop, or holds a rewrite that has no such axis")
	case loop < 0 || !n.Reductions.Has(loop) || len(n.Code.Points) > 0 || !n.streamable:
		return errors.New("only a reduction that stores nothing but its results is streamable")
	case slices.ContainsFunc(n.Accesses, func(a Access) bool { return a.Write && k.isPacked(a.Operand) }):
		return errors.New("the state of a stream is not packed")
	case n.Reductions&(1<<loop-1) != 0 && n.Reductions&^n.free != 0:
		return fmt.Errorf("d%d is not the outermost reduction, and is not reorderable under this contract", loop)
	}
	carried := *n.Body
	carried.StreamLoop = loop
	if !n.isBox { // which folds onto what is stored
		carried.carry()
		k.set.describe(&carried)
	}
	n.Body = &carried
	k.index()
	return nil
}

// SplitK deals the blocks of a summary out to parallel parts, each of about
// that many elements of the axis, for a kernel with too few tiles to keep the
// threads busy. The parts' states are joined in order, so the bits do not
// depend on which thread took which. Streaming or tiling again undoes it.
func (k *Kernel) SplitK(size int) error {
	r := k.Summary()
	switch {
	case hasSymbols(k):
		return sizes.ErrDynamic
	case r == nil || r.Join == nil || k.Skips:
		return errors.New("only a summary whose states are mergeable is split among threads, and not one that skips blocks")
	case slices.ContainsFunc(k.Operands, func(o Operand) bool { return o.Scope == Output && k.Nests[o.writer].Phase <= EachBlock }):
		return errors.New("every part would write something that is needed outside the kernel")
	}
	for _, stage := range r.Join.Stages {
		for _, t := range stage.Inputs() {
			if state, _ := r.Side(t); state == nil && k.OperandOf(t) < 0 {
				return errors.New("the merge reads " + t.Name + ", which the kernel does not hold")
			}
		}
	}
	trial := k.Tiling
	trial.part = max(size/k.Block, 1)
	if err := r.CheckDrift(k.Pieces(StreamAxis), trial.Parts()); err != nil {
		return err
	}
	k.part = trial.part
	return nil
}
