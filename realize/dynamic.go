package realize

// A size may be a symbol. Every int that stands for it here is then its nominal
// value, which is good for costs and for nothing else. What is legal, and what
// code is written, follows from the size itself: a loop over it always has a
// tail, and a span may reach as far as it does. Steps that lay things out by
// count (split, spread, prefetch, panels) are not taken there.

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// endless is beyond any size.
const endless = 1 << 44

var errDynamic = errors.New("this step needs sizes that are known")

// reach returns a number that a size does not exceed.
func reach(size ir.Affine) int {
	if size.IsFixed() {
		return size.Const
	}
	return endless
}

func isDynamic(sizes ...ir.Affine) bool {
	return slices.ContainsFunc(sizes, func(size ir.Affine) bool { return !size.IsFixed() })
}

func nominal(sizes []ir.Affine) []int {
	numbers, _ := (&ir.Tensor{Shape: sizes}).Sizes()
	return numbers
}

func sizesOf(s *ir.Stage) []ir.Affine {
	sizes := make([]ir.Affine, len(s.Loops))
	for l, loop := range s.Loops {
		sizes[l] = loop.Hi
	}
	return sizes
}

// symbolsOf returns one more than the highest symbol in a stage.
func symbolsOf(s *ir.Stage) (count int) {
	note := func(list []ir.Affine) {
		for _, a := range list {
			a.EachSymbol(func(id int) { count = max(count, id+1) })
		}
	}
	note(sizesOf(s))
	for _, out := range s.Outputs {
		note(out.Index)
		note(out.Tensor.Shape)
	}
	ir.Walk(func(e *ir.Expr) {
		if note(e.Index); e.Tensor != nil {
			note(e.Tensor.Shape)
		}
	}, s.Exprs()...)
	return count
}

func (k *Kernel) isDynamic() bool {
	return slices.ContainsFunc(k.Nests, func(n *Nest) bool { return isDynamic(n.sizes...) }) ||
		slices.ContainsFunc(k.Operands, func(o Operand) bool { return isDynamic(o.Tensor.Shape...) })
}

// axisSize returns the size of what an axis cuts into pieces.
func (k *Kernel) axisSize(i int) ir.Affine {
	if i == StreamAxis {
		n := k.Streamed()
		return n.sizes[n.StreamLoop]
	}
	return k.Root().sizes[k.Grid[i].Loop]
}

// count returns the number of pieces of an axis, which is at least one.
func (t *tileWriter) count(axis int) ir.Affine {
	size, piece := t.kernel.axisSize(axis), t.kernel.axis(axis).size
	if size.IsFixed() {
		return ir.Fixed(t.kernel.Pieces(axis))
	}
	return t.Max(size.Plus(piece-1).FloorDiv(piece), ir.Fixed(1))
}

// isOpen reports whether the lengths that a span has within a size are known only at run time.
func (k *Kernel) isOpen(s span, size ir.Affine) bool {
	return isDynamic(size) || s.axis != NoAxis && isDynamic(k.axisSize(s.axis))
}

// openRange returns the indices of such a span in the current piece.
func (t *tileWriter) openRange(s span, size ir.Affine) emit.Range {
	lo, end := t.start(s), size
	if s.axis != NoAxis {
		end = t.Min(t.piece[s.axis].Times(s.step).Plus(s.hi+1), size)
	} else if !s.isEndless() {
		end = t.Min(ir.Fixed(s.hi+1), size)
	}
	return emit.Range{Lo: lo, Size: t.Max(end.Sub(lo), ir.Affine{})}
}

// tileShape returns the dimensions of a private operand's buffer. One is a
// symbol where the tile holds all that there is of a dynamic size.
func (k *Kernel) tileShape(o Operand) []ir.Affine {
	shape := ir.Shape(k.tileSizes(o)...)
	for d, s := range o.spans {
		if s.isEndless() {
			shape[d] = o.Tensor.Shape[d]
		}
	}
	return shape
}

// denseView returns the layout of a shape that has one dimension innermost and the others in order.
func denseView(shape []ir.Affine, inner int) *emit.View {
	known := make([]int, len(shape))
	for d, size := range shape {
		if known[d] = size.Const; !size.IsFixed() {
			known[d] = 1
		}
	}
	v := &emit.View{}
	if v.Strides, _ = strides(known, inner); !isDynamic(shape...) {
		return v
	}
	v.Pitches = make([][]ir.Affine, len(shape))
	for d := range shape {
		for e, size := range shape {
			if d != inner && (e > d || e == inner) && !size.IsFixed() {
				v.Pitches[d] = append(v.Pitches[d], size)
			}
		}
	}
	return v
}

// These bound the search for how many blocks a drift budget allows.
const fewBlocks, mostBlocks = 64, 1 << 30

// uncovered returns when a summary's drift is not within the budget, if its axis has a dynamic
// size and blocks of a length: where every condition of one list is >= 0. Its guard must then fail.
func (s *Schedule) uncovered(r *rewrite, size ir.Affine, block int) (cases [][]ir.Affine) {
	if size.IsFixed() {
		return nil
	}
	fits := func(blocks int) bool { return s.checkDrift(r, blocks, 1) == nil }
	// One block fits. A few may have no bound; beyond those, each adds to it.
	fewest, most := 2, 1
	for fewest < fewBlocks && !fits(fewest) {
		fewest++
	}
	if fits(fewest) {
		most = fewest
		for step := mostBlocks; step > 0; step /= 2 {
			if fits(most + step) {
				most += step
			}
		}
	}
	cases = append(cases, []ir.Affine{size.Times(-1)}, []ir.Affine{size.Plus(-most*block - 1)})
	if fewest > 2 {
		cases = append(cases, []ir.Affine{size.Plus(-block - 1), ir.Fixed((fewest - 1) * block).Sub(size)})
	}
	return cases
}
