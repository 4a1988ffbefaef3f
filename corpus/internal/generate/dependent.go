package generate

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

func largest(x value, d int) value { return x.Reduce("arith.maximumf", math.Inf(-1), d) }

// A relative is a term that depends on an earlier reduction of x along
// dimension d. One pass can reduce most of them, but not all.
var relatives = []func(g *generator, x value, d int) value{
	func(_ *generator, x value, d int) value { return x.Softmax(d) },
	func(g *generator, x value, d int) value {
		return x.Sub(largest(x, d)).Apply(oneOf(g, "math.exp", "math.exp2", "math.tanh"))
	},
	func(_ *generator, x value, d int) value {
		return x.Reduce("arith.minimumf", math.Inf(1), d).Sub(x).Apply("math.exp")
	},
	func(_ *generator, x value, d int) value { // the terms of an entropy
		shifted := x.Sub(largest(x, d))
		e := shifted.Apply("math.exp")
		return e.Div(e.Sum(d)).Mul(shifted.Sub(e.Sum(d).Apply("math.log")))
	},
	func(g *generator, x value, d int) value {
		centred := x.Sub(x.Mean(d))
		power := centred
		for range g.below(4) {
			power = power.Mul(centred)
		}
		return power
	},
	func(g *generator, x value, d int) value { // the terms of a covariance
		y := g.tensor(x.Elem, x.Shape...)
		return x.Sub(x.Mean(d)).Mul(y.Sub(y.Mean(d)))
	},
	func(_ *generator, x value, d int) value { return x.Sub(x.Mean(d)).Apply("math.absf") },
	func(_ *generator, x value, d int) value {
		scaled := x.Div(largest(x.Apply("math.absf"), d))
		return scaled.Mul(scaled)
	},
	func(g *generator, x value, d int) value {
		if g.oneIn(2) {
			x = x.Sub(x.Mean(d))
		}
		return x.Mul(x.Mul(x).Mean(d).With("arith.addf", 1e-3).Apply("math.rsqrt"))
	},
}

func dependentReduction(g *generator, x value) []value {
	if !x.Elem.IsFloat() || x.Rank() == 0 {
		return nil
	}
	if g.oneIn(4) && x.Rank() > 1 && x.Rank() <= 3 {
		x = product(g, x)[0]
	}
	d := x.Rank() - 1 - oneOf(g, 0, 0, 1, 2)%x.Rank()
	if g.oneIn(6) && x.Rank() > 1 {
		x = g.mask(x, d)
	}
	term := oneOf(g, relatives...)(g, x, d)
	results := []value{term}
	switch g.below(6) {
	case 0, 1:
		results[0] = term.Sum(d)
	case 2:
		results[0] = largest(term, d)
	case 3:
		if contracted := product(g, term); contracted != nil {
			results = contracted
		}
	case 4:
		results = append(results, term.Mul(g.tensor(x.Elem, x.Shape...)).Sum(d))
	}
	return results
}

// mask hides the elements beyond a diagonal, which may leave nothing in a row.
func (g *generator) mask(x value, d int) value {
	return g.Map(x.Elem, func(in []scalar) scalar {
		visible := g.Compare(oneOf(g, "sle", "slt", "sge"), g.Index(d), g.Index((d+x.Rank()-1)%x.Rank()))
		hidden := math.Inf(-1)
		if x.Elem != ir.F16 {
			hidden = oneOf(g, hidden, -1e4)
		}
		return g.Select(visible, in[0], g.Const(x.Elem, hidden))
	}, x)
}
