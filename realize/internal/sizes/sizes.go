// Package sizes is arithmetic on sizes that may be symbols.
//
// An int that stands for a symbol is its nominal value, which is good for costs
// and for nothing else. What is legal, and what code is written, follows from the
// size itself: a loop over it always has a tail, and a tile may reach as far as it
// does. Steps that lay things out by count are refused there.
package sizes

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Endless is beyond any size.
const Endless = 1 << 44

// ErrDynamic refuses a step that lays things out by count.
var ErrDynamic = errors.New("this step needs sizes that are known")

// Reach returns a number that a size does not exceed.
func Reach(size ir.Affine) int {
	if size.IsFixed() {
		return size.Const
	}
	return Endless
}

// AnyDynamic reports whether any of the sizes has a symbol.
func AnyDynamic(sizes ...ir.Affine) bool {
	return slices.ContainsFunc(sizes, func(size ir.Affine) bool { return !size.IsFixed() })
}

// Nominal returns the sizes as costs see them.
func Nominal(sizes []ir.Affine) []int {
	numbers, _ := (&ir.Tensor{Shape: sizes}).Sizes()
	return numbers
}

// OfLoops returns the sizes of a regular stage's loops.
func OfLoops(s *ir.Stage) []ir.Affine {
	sizes := make([]ir.Affine, len(s.Loops))
	for l, loop := range s.Loops {
		sizes[l] = loop.Hi
	}
	return sizes
}

// Symbols returns one more than the highest symbol in a stage.
func Symbols(s *ir.Stage) (count int) {
	note := func(list []ir.Affine) {
		for _, a := range list {
			a.EachSymbol(func(id int) { count = max(count, id+1) })
		}
	}
	note(OfLoops(s))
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

// Volume returns the product of some extents.
func Volume(extents []int) int {
	n := 1
	for _, extent := range extents {
		n *= extent
	}
	return n
}

// Elements returns the nominal size of a tensor.
func Elements(t *ir.Tensor) int {
	sizes, _ := t.Sizes()
	return Volume(sizes)
}

// RoundUp returns the least multiple of a unit that is at least n.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
