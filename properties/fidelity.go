package properties

// A Fidelity says what a rewrite keeps besides a small error. Each keeps what the
// lower ones do, and a rewrite that equations nothing has the lowest.
type Fidelity uint8

const (
	// KeepsMagnitudes is an error that is small against the result's own terms.
	KeepsMagnitudes Fidelity = iota
	// KeepsSigns is proof that a sum of zeros is zero, and that one of terms of one
	// sign has that sign. A root, a logarithm or a quotient of the result needs it.
	KeepsSigns
	// KeepsExactness is proof that what is exact in any order, as a sum of small whole
	// numbers is, stays exact. A comparison, a rounding or an index needs it.
	KeepsExactness
)
