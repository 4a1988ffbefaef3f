package ir

import "cmp"

// NominalSize is what costs assume of a dynamic size that has no typical value. Most such sizes are large, and a
// square of this one is beyond any first cache, so that tiles pay. It is a multiple of two of the widest vectors and
// of 3 and 5 rows, so that no usual register tile loses for a tail that the true size may not have.
const NominalSize = 32 * 3 * 5

// Typical returns symbol id, which costs take to be n. It equals [Symbol] of that id, and may have any value.
func Typical(id, n int) Affine {
	return Affine{Terms: []Term{{Coef: 1, Kind: TermSymbol, ID: id, By: n}}}
}

// Nominally returns a with the value that costs assume in place of each symbol.
func (a Affine) Nominally() Affine {
	return a.replace(func(t Term) Affine {
		if t.Kind == TermSymbol {
			return Fixed(cmp.Or(t.By, NominalSize))
		}
		return Var(t.ID)
	})
}

// Nominal returns a size as costs see it. One with symbols is at least 1, since it need not be 0.
func (a Affine) Nominal() int {
	if a.IsFixed() {
		return a.Const
	} else if _, ok := a.AsSymbol(); ok {
		return cmp.Or(a.Terms[0].By, NominalSize)
	}
	return max(a.Nominally().Const, 1)
}
