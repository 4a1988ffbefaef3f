// Package randomdata invents the arguments and weights that a user did not give.
//
// Plain random numbers make a deep model overflow, or take the root of a
// negative variance, and then every compiler agrees on NaN. So each tensor is
// drawn for its role, which is read off the way that the graph uses it: a factor
// of a contraction is scaled by its fan-in, a gain is near 1, a bias is small,
// and what a root, logarithm or division is applied to is positive.
package randomdata

import (
	"math"
	"math/rand/v2"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// Values are the arguments of a graph, and which of its tensors were invented.
type Values struct {
	Args []*ir.Array
	// These count the invented arguments, elided weights and weights that were all one value.
	Inputs, Elided, Uniform int

	graph     *ir.Graph
	found     finder
	constants map[*ir.Tensor]bool // the invented ones
}

// Fill invents an argument for each given one that is nil, and gives elements to
// the graph's elided constants, in place. If uniform is set, it also replaces
// the weights whose elements are all one value.
func Fill(g *ir.Graph, given []*ir.Array, uniform bool, seed uint64) *Values {
	v := &Values{Args: make([]*ir.Array, len(g.Args)), graph: g, found: findRoles(g), constants: map[*ir.Tensor]bool{}}
	rng := rand.New(rand.NewPCG(seed, 0))
	copy(v.Args, given)
	for i, port := range g.Args {
		if v.Args[i] == nil {
			v.Args[i] = v.found.roles[port.Tensor].draw(rng, port.Tensor, 0)
			v.Args[i].Shape, _ = (&ir.Tensor{Shape: port.Shape}).Sizes()
			v.Inputs++
		}
	}
	for _, s := range g.Stages {
		for _, t := range s.Inputs() {
			role := v.found.roles[t]
			if t.Elided {
				t.Data, t.Elided, v.constants[t] = role.drawWeights(rng, t), false, true
				v.Elided++
			} else if old, ok := uniformValue(t); ok && uniform && role.kind != plain && arrays.IsFinite(old) {
				t.Data, v.constants[t] = role.draw(rng, t, old), true
				v.Uniform++
			}
		}
	}
	return v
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

// period is after how many elements a large weight repeats. It is a prime, so that no two rows of a usual shape are alike.
const period = 65521

// drawWeights returns the elements of an elided constant. Many bytes take all their values, as quantized weights do.
func (r role) drawWeights(rng *rand.Rand, t *ir.Tensor) *ir.Array {
	if elements(t) < period/64 {
		return r.draw(rng, t, 0)
	}
	shape, _ := t.Sizes()
	a, part := ir.NewArray(t.Type, shape...), r.draw(rng, &ir.Tensor{Type: t.Type, Shape: ir.Shape(min(elements(t), period))}, 0)
	for i := 0; t.Type == ir.I8 && i < len(part.Data); i++ {
		part.Data[i] = byte(rng.Uint32())
	}
	for rest := a.Data; len(rest) > 0; {
		rest = rest[copy(rest, part.Data):]
	}
	return a
}

// draw returns elements for t. If they were all one value, old, that may be part of a
// formula: the offset of a hard sigmoid, or the number of terms in a mean. So
// biases and large divisors stay near it.
func (r role) draw(rng *rand.Rand, t *ir.Tensor, old float64) *ir.Array {
	shape, _ := t.Sizes()
	if !t.Type.IsFloat() || r.kind == plain {
		return arrays.Random(rng, t.Type, shape...)
	}
	return arrays.Generate(t.Type, shape, map[kind]func() float64{
		bias:     func() float64 { return old + 0.1*rng.NormFloat64() },
		gain:     func() float64 { return 0.5 + rng.Float64() },
		factor:   func() float64 { return rng.NormFloat64() / math.Sqrt(r.fanIn) },
		positive: func() float64 { return max(old, 1) * (0.5 + rng.Float64()) },
	}[r.kind])
}
