package interval

import (
	"cmp"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Satisfy looks for values of ir.Param(i), of type vars[i], at which a condition
// is true. It tries at most that many boxes, and returns the point that came nearest.
//
// A box is dropped if the condition is false all over it, and is otherwise
// ranked by how narrowly its middle misses. Each round halves the best box of
// every depth, so that a few large boxes are opened beside the many small ones
// about an extreme. Nothing is left to chance.
func Satisfy(condition *ir.Expr, vars []ir.DType, steps int) (point []float64, found bool) {
	s := &search{Formulas: Compile(condition), vars: vars}
	for _, n := range s.nodes {
		if n.Op == ir.OpParam {
			s.free = append(s.free, int(n.Bits))
		}
	}
	// An inequality that is tight at infinity would draw the search there, so moderate values come first.
	passes := []struct {
		reach    float64
		relative bool
	}{{10, false}, {1e4, false}, {1e4, true}, {inf, true}}
	var nearest cell
	for i, pass := range passes {
		share := steps / len(passes)
		s.relative, s.steps = pass.relative, share-share/4
		best := s.polished(s.run(pass.reach), share/4)
		if best.miss == 0 {
			return s.middle(best.box), true
		}
		if i == 0 || !pass.relative && best.miss < nearest.miss {
			nearest = best
		}
	}
	return s.middle(nearest.box), false
}

type search struct {
	*Formulas
	vars     []ir.DType
	free     []int // the variables that the condition has
	relative bool  // whether a comparison misses by a fraction of its operands
	steps    int
}

// A cell is a box, and by how much its middle misses.
type cell struct {
	box  []Range
	miss float64
}

// mostWaiting bounds the cells of one depth. The worst of more would never get their turn.
const mostWaiting = 512

// run searches the values up to some magnitude, and returns the best cell.
func (s *search) run(reach float64) cell {
	box := make([]Range, len(s.vars))
	for i, t := range s.vars {
		box[i] = Range{Lo: max(Whole(t).Lo, -reach), Hi: min(Whole(t).Hi, reach)}
	}
	best := cell{box, s.missOf(box)}
	waiting := [][]cell{{best}} // by depth, each with its best last
	for opened := len(s.free) > 0; opened; {
		opened = false
		bar := inf
		for depth := 0; depth < len(waiting) && s.steps > 0 && best.miss > 0; depth++ {
			last := len(waiting[depth]) - 1
			if last < 0 || waiting[depth][last].miss > bar {
				continue
			}
			c := waiting[depth][last]
			waiting[depth], bar, opened = waiting[depth][:last], c.miss, true
			if depth+1 == len(waiting) {
				waiting = append(waiting, nil)
			}
			for _, half := range s.halves(c.box, depth) {
				s.steps--
				if s.Over(half); s.values[len(s.values)-1].Is(0) {
					continue
				}
				next := cell{half, s.missOf(half)}
				if waiting[depth+1] = inserted(waiting[depth+1], next); next.miss < best.miss {
					best = next
				}
			}
		}
	}
	return best
}

// polished moves the middle of a cell downhill, one variable at a time, by strides
// that double while they help and shrink while they do not. It follows an edge
// where conditions meet, which would take many boxes.
func (s *search) polished(c cell, steps int) cell {
	point, strides := make([]Range, len(c.box)), make([]float64, len(c.box))
	for i, v := range s.middle(c.box) {
		point[i], strides[i] = Point(v), max(math.Abs(v), 0x1p-20)/16
	}
	for step := 0; step < steps && len(s.free) > 0 && c.miss > 0; step++ {
		i := s.free[step%len(s.free)]
		old, whole, miss := point[i], Whole(s.vars[i]), inf
		if point[i] = Point(centre(Point(old.Lo+strides[i]), s.vars[i])); whole.holds(point[i].Lo) {
			miss = s.missOf(point)
		}
		switch {
		case miss < c.miss:
			c.miss, strides[i] = miss, 2*strides[i]
		case point[i] == old: // too short to count, so it starts again
			strides[i] = math.Copysign(1+math.Abs(old.Lo)/16, -strides[i])
		default:
			point[i], strides[i] = old, -0.7*strides[i] // about half, once both ways have failed
		}
	}
	return cell{point, c.miss}
}

// inserted adds a cell to those in order. Of equals, the older comes out first.
func inserted(cells []cell, c cell) []cell {
	at, _ := slices.BinarySearchFunc(cells, c, func(a, b cell) int { return cmp.Compare(b.miss, a.miss) })
	cells = slices.Insert(cells, at, c)
	return cells[max(len(cells)-mostWaiting, 0):]
}

// halves cuts a box along the variable whose turn it is, or the next that can be cut.
func (s *search) halves(box []Range, depth int) [][]Range {
	for k := range s.free {
		i := s.free[(depth+k)%len(s.free)]
		r, cut := box[i], centre(box[i], s.vars[i])
		after := cut
		if !s.vars[i].IsFloat() {
			cut = min(cut, r.Hi-1)
			after = cut + 1
		}
		if r.Lo <= cut && cut < r.Hi && r.Lo < after {
			low, high := slices.Clone(box), slices.Clone(box)
			low[i].Hi, high[i].Lo = cut, after
			return [][]Range{high, low}
		}
	}
	return nil
}

// centre returns a value of a type in the middle of a range: by the exponent, if it spans more than four.
func centre(r Range, t ir.DType) float64 {
	near, far := abs(r).Lo, r.Magnitude()
	v := r.Lo/2 + r.Hi/2
	switch {
	case r.Lo < 0 && r.Hi > 0:
		v = 0
	case far > 16*max(near, 1):
		v = math.Copysign(math.Sqrt(max(near, 1))*math.Sqrt(far), v)
	case t.IsFloat() && far < 0x1p-8 && far > 16*near:
		v = math.Copysign(max(math.Sqrt(near)*math.Sqrt(far), far*far), v)
	}
	if t.IsFloat() {
		return t.Float(t.FromFloat(v))
	}
	return math.Floor(v)
}

func (s *search) middle(box []Range) []float64 {
	point := make([]float64, len(box))
	for i, r := range box {
		point[i] = centre(r, s.vars[i])
	}
	return point
}

func (s *search) missOf(box []Range) float64 {
	point := make([]Range, 0, 8)
	for i, r := range box {
		point = append(point, Point(centre(r, s.vars[i])))
	}
	s.Over(point)
	budget := 4 * len(s.nodes)
	return s.miss(len(s.nodes)-1, 1, &budget)
}

// miss returns how far a truth is from a wanted value, which is 0 only if it has
// that for certain. Parts that are shared are visited again, within a budget.
func (s *search) miss(i int, want float64, budget *int) float64 {
	const barely = math.SmallestNonzeroFloat64
	n := &s.nodes[i]
	switch *budget--; {
	case *budget < 0:
		return inf
	case n.Op == ir.OpNot:
		return s.miss(n.args[0], 1-want, budget)
	case n.Op == ir.OpAnd || n.Op == ir.OpOr:
		x, y := s.miss(n.args[0], want, budget), s.miss(n.args[1], want, budget)
		if (n.Op == ir.OpAnd) == (want == 1) {
			return math.Hypot(x, y) // which has no crease where one of them is met
		}
		return min(x, y)
	case !n.Op.IsComparison():
		return max(s.values[i].Hi-want, want-s.values[i].Lo)
	}
	x, y := s.values[n.args[0]], s.values[n.args[1]]
	switch {
	case x.Partial || y.Partial:
		return inf
	case s.values[i].Is(want):
		return 0
	}
	gap := max(x.Hi-y.Lo, y.Hi-x.Lo)
	if s.relative && !x.Is(0) && !y.Is(0) {
		gap /= min(x.Magnitude(), y.Magnitude())
	}
	if s.relative {
		gap = math.Log1p(gap)
	}
	if math.IsNaN(gap) {
		return inf
	}
	return max(gap, barely)
}
