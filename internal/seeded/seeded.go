// Package seeded invents the arguments and weights that a user did not give.
//
// Plain random numbers make a deep model overflow, or take the root of a
// negative variance, and then every compiler agrees on NaN. So each tensor is
// drawn for its role, which is read off the way that the graph uses it: a factor
// of a contraction is scaled by its fan-in, a gain is near 1, a bias is small,
// and what a root, logarithm or division is applied to is positive.
package seeded

import (
	"math"
	"math/rand/v2"

	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/ir"
)

// Counts says how many tensors of each kind were invented.
type Counts struct{ Args, Elided, Uniform int }

// Fill gives elements to the graph's elided constants, in place. If uniform is
// set, it also replaces the weights whose elements are all one value. It returns
// the arguments, with an invented one in the place of each that is nil.
func Fill(g *ir.Graph, given []*ir.Array, uniform bool, seed uint64) ([]*ir.Array, Counts) {
	var counts Counts
	rng, roles := rand.New(rand.NewPCG(seed, 0)), findRoles(g)
	args := make([]*ir.Array, len(g.Args))
	copy(args, given)
	for i, port := range g.Args {
		if args[i] == nil {
			args[i] = roles[port.Tensor].draw(rng, port.Tensor, 1)
			args[i].Shape, _ = (&ir.Tensor{Shape: port.Shape}).Sizes()
			counts.Args++
		}
	}
	for _, s := range g.Stages {
		for _, t := range s.Inputs() {
			role := roles[t]
			if t.Elided {
				t.Data, t.Elided = role.draw(rng, t, 1), false
				counts.Elided++
			} else if v, ok := uniformValue(t); ok && uniform && role.kind != plain && arrays.IsFinite(v) {
				t.Data = role.draw(rng, t, max(v, 1))
				counts.Uniform++
			}
		}
	}
	return args, counts
}

// uniformValue returns the value of a float constant that repeats one.
func uniformValue(t *ir.Tensor) (v float64, ok bool) {
	if t.Data == nil || !t.Type.IsFloat() || elements(t) < 2 {
		return 0, false
	}
	for i := range t.Data.Len() {
		if t.Data.Bits(i) != t.Data.Bits(0) {
			return 0, false
		}
	}
	return t.Data.Float(0), true
}

func elements(t *ir.Tensor) int {
	sizes, _ := t.Sizes()
	return (&ir.Array{Shape: sizes}).Len()
}

// draw returns elements for t. Positive ones are near the given size, so that
// a divisor that counts the terms of a mean stays as large.
func (r role) draw(rng *rand.Rand, t *ir.Tensor, size float64) *ir.Array {
	shape, _ := t.Sizes()
	if !t.Type.IsFloat() || r.kind == plain {
		return arrays.Random(rng, t.Type, shape...)
	}
	return arrays.Generate(t.Type, shape, map[kind]func() float64{
		bias:     func() float64 { return 0.1 * rng.NormFloat64() },
		gain:     func() float64 { return 0.5 + rng.Float64() },
		factor:   func() float64 { return rng.NormFloat64() / math.Sqrt(r.fanIn) },
		positive: func() float64 { return size * (0.5 + rng.Float64()) },
	}[r.kind])
}
