package ir

import (
	"math"
	"slices"
)

// Bounds gives the least and greatest value of a variable, if they are known.
type Bounds func(id int) (lo, hi int, ok bool)

// Range returns bounds on a, both inclusive. They need not be tight.
func (a Affine) Range(bounds Bounds) (lo, hi int, ok bool) {
	lo, hi = a.Const, a.Const
	for _, t := range a.Terms {
		least, most, ok := t.atomRange(bounds)
		if !ok {
			return 0, 0, false
		}
		lo += min(t.Coef*least, t.Coef*most)
		hi += max(t.Coef*least, t.Coef*most)
	}
	return lo, hi, true
}

func (t Term) atomRange(bounds Bounds) (lo, hi int, ok bool) {
	switch t.Kind {
	case TermVar:
		return bounds(t.ID)
	case TermFloorDiv:
		lo, hi, ok = t.Of.Range(bounds)
		return floorDiv(lo, t.By), floorDiv(hi, t.By), ok
	case TermMod:
		return 0, t.By - 1, true
	default:
		return 0, 0, false
	}
}

// Simplify removes the quotients and remainders that the bounds decide, and
// joins n*(x floordiv n) + x mod n back into x. This is what makes a reshape
// and its inverse cancel.
func (a Affine) Simplify(bounds Bounds) Affine {
	if len(a.Terms) == 0 || a.Terms[len(a.Terms)-1].Of == nil {
		return a
	}
	sum := Fixed(a.Const)
	for _, t := range a.Terms {
		if t.Of == nil {
			sum = sum.Add(Affine{Terms: []Term{t}})
			continue
		}
		atom, remainder := divideWithin(t.Of.Simplify(bounds), t.By, bounds)
		if t.Kind == TermMod {
			atom = remainder
		}
		sum = sum.Add(atom.Times(t.Coef))
	}
	return sum.rejoin(bounds)
}

// divideWithin returns a floordiv n and a mod n.
func divideWithin(a Affine, n int, bounds Bounds) (quotient, remainder Affine) {
	whole, rest := a.divide(n)
	if lo, hi, ok := rest.Range(bounds); ok && floorDiv(lo, n) == floorDiv(hi, n) {
		return whole.Plus(floorDiv(lo, n)), rest.Plus(-n * floorDiv(lo, n))
	}
	// With 0 <= r < g, (g*x + r) floordiv (g*m) is x floordiv m.
	for _, t := range rest.Terms {
		g := gcd(n, t.Coef)
		if g == 1 {
			continue
		}
		x, r := rest.divide(g)
		if lo, hi, ok := r.Range(bounds); ok && lo >= 0 && hi < g {
			quotient, remainder = divideWithin(x, n/g, bounds)
			return whole.Add(quotient), remainder.Times(g).Add(r)
		}
	}
	return a.FloorDiv(n), a.Mod(n)
}

// rejoin rewrites x mod n as x - n*(x floordiv n) wherever that cancels a term.
func (a Affine) rejoin(bounds Bounds) Affine {
	for _, t := range a.Terms {
		if t.Kind != TermMod {
			continue
		}
		quotient, _ := divideWithin(*t.Of, t.By, bounds)
		other := quotient.Times(t.Coef * t.By)
		cancels := slices.ContainsFunc(other.Terms, func(q Term) bool {
			return q.Of != nil && slices.ContainsFunc(a.Terms, func(u Term) bool { return u.Coef == q.Coef && compareAtoms(u, q) == 0 })
		})
		if cancels {
			return a.Sub(Affine{Terms: []Term{t}}).Add(t.Of.Times(t.Coef)).Sub(other).rejoin(bounds)
		}
		// x mod (n*m) is n*((x floordiv n) mod m) + x mod n.
		for _, u := range a.Terms {
			if u.Kind == TermMod && u.Coef == t.Coef*t.By && u.Of.Equal(quotient) {
				parts := Affine{Terms: []Term{t}}.Add(Affine{Terms: []Term{u}})
				return a.Sub(parts).Add(t.Of.Mod(t.By * u.By).Times(t.Coef)).Simplify(bounds)
			}
		}
	}
	return a
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// MostSize is the greatest value of a symbol in code that runs: a terabyte.
const MostSize = 1 << 40

// Limits is [Affine.Range] for code that runs, where every variable has bounds and no symbol
// exceeds [MostSize]. Bounds far beyond any address are cut off, so that they cannot overflow.
func (a Affine) Limits(bounds Bounds) (lo, hi int) {
	lo, hi = a.Const, a.Const
	roughLo, roughHi := float64(lo), float64(hi) // which do not wrap around
	for _, t := range a.Terms {
		least, most := 0, MostSize
		if t.Kind == TermFloorDiv {
			least, most = t.Of.Limits(bounds)
			least, most = floorDiv(least, t.By), floorDiv(most, t.By)
		} else if t.Kind != TermSymbol {
			least, most, _ = t.atomRange(bounds)
		}
		if t.Coef < 0 {
			least, most = most, least
		}
		lo, hi = lo+t.Coef*least, hi+t.Coef*most
		roughLo, roughHi = roughLo+float64(t.Coef)*float64(least), roughHi+float64(t.Coef)*float64(most)
	}
	const far = 1 << 61
	if roughHi-roughLo > far {
		if math.Abs(roughLo) > far {
			lo = -far
		}
		if math.Abs(roughHi) > far {
			hi = far
		}
	}
	return lo, hi
}
