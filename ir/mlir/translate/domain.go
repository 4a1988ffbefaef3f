package translate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A domain is the extents of a box of loops.
type domain []ir.Affine

// bounds is an [ir.Bounds].
func (d domain) bounds(id int) (lo, hi int, ok bool) {
	return 0, d[id].Const - 1, d[id].IsFixed() && d[id].Const > 0
}

func (d domain) isEmpty() bool { return slices.ContainsFunc(d, ir.Affine{}.Equal) }

func (d domain) simplify(index []ir.Affine) []ir.Affine {
	return each(index, func(a ir.Affine) ir.Affine { return a.Simplify(d.bounds) })
}

// magnitude bounds every number that arises in computing a, without overflowing itself.
func (d domain) magnitude(a ir.Affine) float64 {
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

// within reports whether 0 <= a < size is certain all over the domain.
func (d domain) within(a, size ir.Affine) bool {
	if d.isEmpty() {
		return true
	}
	if id, ok := a.AsVar(); ok && d[id].Equal(size) {
		return true
	}
	lo, hi, ok := a.Range(d.bounds)
	if !ok || !size.IsFixed() || d.magnitude(a) > 1<<60 {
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

// extremes returns bounds on a in terms of symbols.
func (d domain) extremes(a ir.Affine) (lo, hi ir.Affine) {
	lo, hi = ir.Fixed(a.Const), ir.Fixed(a.Const)
	for _, t := range a.Terms {
		var least, most ir.Affine
		switch t.Kind {
		case ir.TermVar:
			most = d[t.ID].Plus(-1)
		case ir.TermSymbol:
			least, most = ir.Symbol(t.ID), ir.Symbol(t.ID)
		case ir.TermFloorDiv:
			least, most = d.extremes(*t.Of)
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

// inRange fails if an index leaves a shape somewhere in the domain. What
// depends on symbols is left to a check.
func (b *builder) inRange(d domain, index, shape []ir.Affine, what string) {
	d = b.resolveAll(d)
	for i, a := range b.resolveAll(index) {
		size := b.resolve(shape[i])
		if d.within(a, size) {
			continue
		}
		lo, hi := d.extremes(a)
		message := fmt.Sprintf("index %s is out of range for dimension %d of %s, which has size %s", a, i, what, size)
		if lo.IsFixed() && hi.IsFixed() && size.IsFixed() {
			b.fail("%s", message)
		}
		b.require(lo, message)
		b.require(size.Sub(hi).Plus(-1), message)
	}
}

// pin simplifies an index, with 0 for each loop of extent 1.
func (d domain) pin(index []ir.Affine) []ir.Affine {
	vars := ir.Vars(len(d))
	for id, extent := range d {
		if extent.Equal(ir.Fixed(1)) {
			vars[id] = ir.Affine{}
		}
	}
	return d.simplify(ir.SubstAll(index, vars))
}

// covers reports whether an index visits each element of a shape exactly once.
func (d domain) covers(index, shape []ir.Affine) bool {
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

// disjoint reports whether two indices evidently never meet over the domain.
func (d domain) disjoint(x, y []ir.Affine) bool {
	for dim := range x {
		xLo, xHi, xKnown := x[dim].Range(d.bounds)
		yLo, yHi, yKnown := y[dim].Range(d.bounds)
		if xKnown && yKnown && (xHi < yLo || yHi < xLo) {
			return true
		}
	}
	return false
}

// invert returns the point of the domain that an index sends to the element
// d0, d1, … of a shape, and the conditions under which there is one.
func (d domain) invert(index, shape []ir.Affine) (point, conditions []ir.Affine, ok bool) {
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
	if flat, static := linearize(index, shape); !ok && static { // a reshaped view is simple again in the flat buffer
		position, _ := linearize(ir.Vars(len(shape)), shape)
		solved, conditions = 0, nil
		ok = solve(flat.Simplify(d.bounds), position)
	}
	for id, extent := range d {
		ok = ok && (solved.Has(id) || extent.Equal(ir.Fixed(1)))
	}
	return point, conditions, ok
}

// nests reports whether these loops together move a by less than a stride.
func (d domain) nests(a ir.Affine, loops []int, stride int) bool {
	for _, id := range loops {
		step, _ := a.Stride(id)
		if stride -= step * (d[id].Const - 1); !d[id].IsFixed() {
			return false
		}
	}
	return stride > 0
}
