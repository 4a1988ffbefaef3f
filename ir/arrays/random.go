package arrays

import (
	"math/rand/v2"

	"github.com/lawloom/lawloom/ir"
)

// Generate returns the array whose elements are successive values of next, rounded to the type.
func Generate(t ir.DType, shape []int, next func() float64) *ir.Array {
	a := ir.NewArray(t, shape...)
	for i := range a.Len() {
		a.SetFloat(i, next())
	}
	return a
}

// Random returns an array of standard normal floats, or of integers that are 0 or 1.
func Random(rng *rand.Rand, t ir.DType, shape ...int) *ir.Array {
	if t.IsFloat() {
		return Generate(t, shape, rng.NormFloat64)
	}
	return Generate(t, shape, func() float64 { return float64(rng.IntN(2)) })
}
