package build

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Indices come from a file, and must not overflow or grow without end. Sums of
// mostTerms numbers of largestCoefficient stay far inside 64 bits, and that number
// is above the elements of any tensor.
const (
	largestCoefficient = 16 * MaxTensorBytes
	mostTerms          = 256
)

// Modest reports whether a is small enough to compute with: it has few terms,
// and numbers whose sums cannot overflow.
func Modest(a ir.Affine) bool { return termCount(a) <= mostTerms }

func termCount(a ir.Affine) int {
	small := func(n int) bool { return -largestCoefficient <= n && n <= largestCoefficient }
	n := len(a.Terms)
	for _, t := range a.Terms {
		if !small(t.Coef) || !small(t.By) {
			return mostTerms + 1
		}
		if t.Of != nil {
			n += termCount(*t.Of)
		}
	}
	if !small(a.Const) {
		return mostTerms + 1
	}
	return n
}

// Product returns a * b, if one of them is a constant and the result is [Modest].
func Product(a, b ir.Affine) (ir.Affine, bool) {
	if a.IsFixed() {
		a, b = b, a
	}
	fits := func(n int) bool { return n == 0 || max(b.Const, -b.Const) <= largestCoefficient/max(n, -n) }
	ok := b.IsFixed() && Modest(a) && Modest(b) && fits(a.Const)
	for _, t := range a.Terms {
		ok = ok && fits(t.Coef)
	}
	if !ok {
		return ir.Affine{}, false
	}
	return a.Times(b.Const), true
}

// Divides reports whether a can be divided by b: a positive constant whose
// product with any divisor in a is modest.
func Divides(a, b ir.Affine) bool {
	largest := 1
	for _, t := range a.Terms {
		largest = max(largest, t.By)
	}
	return b.IsFixed() && 0 < b.Const && b.Const <= largestCoefficient/largest
}

// Linearize returns the row-major position of an index in a shape, if that is affine.
func Linearize(index, shape []ir.Affine) (position ir.Affine, ok bool) {
	for dim, a := range index {
		if position, ok = Product(position, shape[dim]); !ok {
			return position, false
		}
		position = position.Add(a)
	}
	return position, true
}

// Delinearize is the inverse of [Linearize].
func Delinearize(position ir.Affine, shape []ir.Affine) (index []ir.Affine, ok bool) {
	index = make([]ir.Affine, len(shape))
	outermost := slices.IndexFunc(shape, func(size ir.Affine) bool { return !size.Equal(ir.Fixed(1)) })
	if outermost < 0 || Domain(shape).IsEmpty() {
		return index, true
	}
	for dim := len(shape) - 1; dim > outermost; dim-- {
		if !shape[dim].IsFixed() {
			return nil, false
		}
		index[dim], position = position.Mod(shape[dim].Const), position.FloorDiv(shape[dim].Const)
	}
	index[outermost] = position
	return index, true
}

// isNatural reports whether a is evidently not negative, as loops and sizes are not.
func isNatural(a ir.Affine) bool {
	return a.Const >= 0 && all(a.Terms, func(t ir.Term) bool {
		return t.Coef > 0 && (t.Kind != ir.TermFloorDiv || isNatural(*t.Of))
	})
}

func each[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

func all[T any](list []T, f func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !f(item) })
}
