package arrays

import (
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Difference is how far an array is from the one wanted.
type Difference struct {
	// Error is the largest difference of two elements, over the largest finite
	// magnitude wanted. It is infinite if integers, NaNs or infinities differ.
	Error     float64
	At        int  // the element with that difference
	Identical bool // bit for bit, NaN payloads aside
}

// Diff measures two arrays of the same type and shape.
func Diff(got, want *ir.Array) Difference {
	d, largest := Difference{Identical: true}, 0.0
	for i := range want.Len() {
		g, w := got.Float(i), want.Float(i)
		if IsFinite(w) {
			largest = max(largest, math.Abs(w))
		}
		if got.Bits(i) == want.Bits(i) || math.IsNaN(g) && math.IsNaN(w) {
			continue
		}
		off := math.Abs(g - w)
		if !want.Type.IsFloat() || !IsFinite(off) {
			off = math.Inf(1)
		}
		if d.Identical || off > d.Error {
			d = Difference{Error: off, At: i}
		}
	}
	if d.Error > 0 {
		d.Error /= largest
	}
	return d
}

// Within reports whether the error is at most the tolerance. A tolerance of 0 asks for the same bits.
func (d Difference) Within(tolerance float64) bool {
	return d.Identical || tolerance > 0 && d.Error <= tolerance
}

// Compare returns an error for the first result that is not [Difference.Within] the tolerance.
func Compare(got, want []*ir.Array, tolerance float64) error {
	return CompareEach(got, want, slices.Repeat([]float64{tolerance}, len(want)))
}

// CompareEach is [Compare] with a tolerance for each result.
func CompareEach(got, want []*ir.Array, tolerances []float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("%d results, want %d", len(got), len(want))
	}
	for i, w := range want {
		g := got[i]
		if g.Type != w.Type || !slices.Equal(g.Shape, w.Shape) {
			return fmt.Errorf("result%d is %s, want %s", i, Describe(g), Describe(w))
		}
		if d := Diff(g, w); !d.Within(tolerances[i]) {
			return fmt.Errorf("element %d of result%d, a %s, is %v, want %v: an error of %.2g",
				d.At, i, Describe(w), Element(g, d.At), Element(w, d.At), d.Error)
		}
	}
	return nil
}

// IsFinite reports whether v is neither NaN nor infinite.
func IsFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
