package build

import (
	"cmp"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Domain is the extents of a box of loops.
type Domain []ir.Affine

// Bounds is an [ir.Bounds].
func (d Domain) Bounds(id int) (lo, hi int, ok bool) {
	return 0, d[id].Const - 1, d[id].IsFixed() && d[id].Const > 0
}

// IsEmpty reports whether some extent is 0.
func (d Domain) IsEmpty() bool { return slices.ContainsFunc(d, ir.Affine{}.Equal) }

// filled returns the conditions on symbols under which the domain has points.
func (d Domain) filled() []ir.Affine {
	return each(slices.DeleteFunc(slices.Clone(d), ir.Affine.IsFixed), func(extent ir.Affine) ir.Affine { return extent.Plus(-1) })
}

// Simplify drops the quotients and remainders of an index that make no difference in the domain.
func (d Domain) Simplify(index []ir.Affine) []ir.Affine {
	return each(index, func(a ir.Affine) ir.Affine { return a.Simplify(d.Bounds) })
}

// largestIndex leaves room in 64 bits to add a few indices.
const largestIndex = 1 << 60

// magnitude bounds every number that arises in computing a, without overflowing itself.
func (d Domain) magnitude(a ir.Affine) float64 {
	sum := math.Abs(float64(a.Const))
	for _, t := range a.Terms {
		atom := 1.0
		if t.Of != nil {
			atom = max(d.magnitude(*t.Of), float64(t.By))
		} else if t.Kind == ir.TermVar {
			atom = float64(max(d[t.ID].Const, 1))
		}
		sum += math.Abs(float64(t.Coef)) * atom
	}
	return sum
}

// mostPoints is how many points are tried one by one, where intervals are too coarse.
const mostPoints = 1 << 20

// Within reports whether 0 <= a < size is certain all over the domain.
func (d Domain) Within(a, size ir.Affine) bool {
	if d.IsEmpty() {
		return true
	}
	if id, ok := a.AsVar(); ok && d[id].Equal(size) {
		return true
	}
	lo, hi, ok := a.Range(d.Bounds)
	if !ok || !size.IsFixed() || d.magnitude(a) > largestIndex {
		return false
	}
	if lo >= 0 && hi < size.Const {
		return true
	}
	loops, points := slices.Collect(ir.LoopsOf(a).All), 1
	for _, id := range loops {
		if points *= d[id].Const; points > mostPoints {
			return false
		}
	}
	vars := make([]int, len(d))
	for point := range points {
		for _, id := range loops {
			vars[id], point = point%d[id].Const, point/d[id].Const
		}
		if v := a.Eval(vars); v < 0 || v >= size.Const {
			return false
		}
	}
	return true
}

// Extremes returns bounds on a in terms of symbols.
func (d Domain) Extremes(a ir.Affine) (lo, hi ir.Affine) {
	lo, hi = ir.Fixed(a.Const), ir.Fixed(a.Const)
	for _, t := range a.Terms {
		var least, most ir.Affine
		switch t.Kind {
		case ir.TermVar:
			most = d[t.ID].Plus(-1)
		case ir.TermSymbol:
			least, most = ir.Symbol(t.ID), ir.Symbol(t.ID)
		case ir.TermFloorDiv:
			least, most = d.Extremes(*t.Of)
			least, most = least.FloorDiv(t.By), most.FloorDiv(t.By)
		case ir.TermMod:
			most = ir.Fixed(t.By - 1)
		}
		if t.Coef < 0 {
			least, most = most, least
		}
		lo, hi = lo.Add(least.Times(t.Coef)), hi.Add(most.Times(t.Coef))
	}
	return lo, hi
}

// Pin simplifies an index, with 0 for each loop of extent 1.
func (d Domain) Pin(index []ir.Affine) []ir.Affine {
	vars := ir.Vars(len(d))
	for id, extent := range d {
		if extent.Equal(ir.Fixed(1)) {
			vars[id] = ir.Affine{}
		}
	}
	return d.Simplify(ir.SubstAll(index, vars))
}

// Covers reports whether an index visits each element of a shape exactly once.
func (d Domain) Covers(index, shape []ir.Affine) bool {
	var used ir.LoopSet
	for dim, a := range index {
		if id, ok := a.AsVar(); ok && !used.Has(id) {
			used |= 1 << id
		} else if !a.Equal(ir.Affine{}) || !shape[dim].Equal(ir.Fixed(1)) {
			return false
		}
	}
	return used.Len() == len(d)
}

// Disjoint reports whether two indices evidently never meet over the domain.
func (d Domain) Disjoint(x, y []ir.Affine) bool {
	for dim := range x {
		xLo, xHi, xKnown := x[dim].Range(d.Bounds)
		yLo, yHi, yKnown := y[dim].Range(d.Bounds)
		if xKnown && yKnown && (xHi < yLo || yHi < xLo) {
			return true
		}
	}
	return false
}

// Invert returns the point of the domain that an index sends to the element
// d0, d1, … of a shape, and the conditions under which there is one.
func (d Domain) Invert(index, shape []ir.Affine) (point, conditions []ir.Affine, ok bool) {
	point = make([]ir.Affine, len(d))
	var solved ir.LoopSet
	solve := func(a, position ir.Affine) bool {
		// Take the loops as the digits of position, from the one with the largest stride down.
		loops := slices.Collect(ir.LoopsOf(a).All)
		stride := func(id int) int { n, _ := a.Stride(id); return n }
		slices.SortFunc(loops, func(i, j int) int { return cmp.Compare(stride(j), stride(i)) })
		rest := position.Sub(a.Subst(make([]ir.Affine, len(d))))
		for k, id := range loops {
			if stride(id) <= 0 || solved.Has(id) || k+1 < len(loops) && !d.nests(a, loops[k+1:], stride(id)) {
				return false
			}
			solved |= 1 << id
			point[id], rest = rest.FloorDiv(stride(id)), rest.Mod(stride(id))
			conditions = append(conditions, point[id], d[id].Sub(point[id]).Plus(-1))
		}
		conditions = append(conditions, rest, rest.Times(-1))
		return true
	}
	ok = true
	for dim, a := range index {
		ok = ok && solve(a, ir.Var(dim))
	}
	if flat, static := Linearize(index, shape); !ok && static { // a reshaped view is simple again in the flat buffer
		position, _ := Linearize(ir.Vars(len(shape)), shape)
		solved, conditions = 0, nil
		ok = solve(flat.Simplify(d.Bounds), position)
	}
	for id, extent := range d {
		ok = ok && (solved.Has(id) || extent.Equal(ir.Fixed(1)))
	}
	return point, conditions, ok
}

// nests reports whether these loops together move a by less than a stride.
func (d Domain) nests(a ir.Affine, loops []int, stride int) bool {
	for _, id := range loops {
		step, _ := a.Stride(id)
		if stride -= step * (d[id].Const - 1); !d[id].IsFixed() {
			return false
		}
	}
	return stride > 0
}
