package rules

import "github.com/lawloom/lawloom/ir"

// Adding a large number and taking it away again is how a source rounds without a
// rounding op. Over the reals it does nothing, so no rewrite may go by the reals there.

// MagicNumber returns the magnitude from which a sum of type t keeps at most one bit of a fraction.
func MagicNumber(t ir.DType) float64 { return 0.25 / t.Roundoff() }

// Dwarfs is how many times an offset must exceed a later one to have been put there for
// its rounding. In f32, that rounding is then the default budget's share of the later one.
const Dwarfs = 1 << 14
