package analytic

// The plan of a statement that is alone in its loops.

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/directive"
)

// alone plans a statement's loops from a depth on. It tries its lanes from the
// cheapest, for which it would rather split a loop. If none is legal, it overlaps the rows of a recurrence.
func (n *nestPlanner) alone(name string, depth int) {
	s := n.find(name)
	var lanes []int
	for loop := s.Depth() - 1; loop >= depth; loop-- {
		if s.Trips(loop) > 1 && (s.Merge != nil || !s.Reductions().Has(loop)) {
			lanes = append(lanes, loop)
		}
	}
	cost := func(loop int) float64 {
		if s.Reductions().Has(loop) {
			return laneCost(s, loop) + 0.5 // its lanes have to be merged
		}
		return laneCost(s, loop)
	}
	slices.SortStableFunc(lanes, func(a, b int) int { return cmp.Compare(cost(a), cost(b)) })
	for i, lane := range lanes {
		if n.attempt(func() bool { return n.product(name, depth, lane) }) || n.attempt(func() bool { return n.sweep(name, depth, lane) }) {
			return
		}
		if i == 0 && n.splitAtPivot(name, depth) {
			return
		}
	}
	if !n.shareOut(name, depth) && s.Depth()-depth > 2 {
		n.alone(name, depth+1)
		return
	}
	n.attempt(func() bool { return n.overlap(name, depth) })
}

// splitAtPivot splits the outermost loop that a pivot keeps from being parallel, and plans its pieces.
func (n *nestPlanner) splitAtPivot(name string, depth int) bool {
	for loop := depth; loop < n.find(name).Depth(); loop++ {
		if !n.isParallel(name, loop, loop) && n.do("partition", name, loopsAt(loop)...) {
			if loop > depth {
				n.parallelize(name+".0", depth)
			}
			n.children([]string{name + ".0", name + ".1", name + ".2"}, loop)
			return true
		}
	}
	return false
}

// shareOut makes the outermost loop parallel that can be.
func (n *nestPlanner) shareOut(name string, depth int) bool {
	for loop := depth; loop < n.find(name).Depth(); loop++ {
		if n.find(name).Trips(loop) > 1 && n.isParallel(name, loop, loop) {
			return n.parallelize(name, loop)
		}
	}
	return false
}

// tileSide is the side of a product's tile: a multiple of every register tile, and
// short enough that its diagonal wastes little, and its rows stay in the first cache.
const tileSide = 48

// rowsAtOnce is how many rows a fold reads side by side, when it uses each only once.
const rowsAtOnce = 8

// product plans a fold: its reduction goes innermost, in blocks, and its register tile reuses what it can.
func (n *nestPlanner) product(name string, depth, lane int) bool {
	s := n.find(name)
	reductions := slices.DeleteFunc(slices.Collect(s.Reductions().All), func(l int) bool { return l < depth })
	outputs := slices.DeleteFunc(slices.Collect((ir.LoopSet(1<<s.Depth()-1) &^ s.Reductions()).All), func(l int) bool { return l < depth })
	if len(reductions) == 0 {
		return false
	}
	// A loop is worth unrolling if some operand of the reduction does not move with it.
	reusing := slices.DeleteFunc(slices.Clone(outputs), func(l int) bool {
		return l == lane || !slices.ContainsFunc(s.Accesses(), func(a poly.Access) bool {
			return ir.LoopsOf(a.Index...).Has(reductions[len(reductions)-1]) && !ir.LoopsOf(a.Index...).Has(l)
		})
	})
	copies, sizes, wide := map[int]int{lane: 4}, map[int]int{}, n.ISA.Registers()/16
	last, alongReduction := reductions[len(reductions)-1], s.Reductions().Has(lane)
	switch count := len(reusing); {
	case alongReduction && count >= 2:
		copies = map[int]int{reusing[count-2]: 2 + wide, reusing[count-1]: 2 + wide}
		sizes = map[int]int{reusing[count-2]: tileSide, reusing[count-1]: tileSide}
	case alongReduction && count == 1:
		copies = map[int]int{reusing[0]: 4, lane: 2}
		sizes[reusing[0]] = tileSide
	case count >= 1 && !alongReduction:
		if copies = map[int]int{lane: 2 + wide, reusing[count-1]: 2 + 2*wide}; len(s.Accesses()) > 4 {
			copies[reusing[count-1]] = 1 + 2*wide // a further operand needs registers
		}
		sizes = map[int]int{lane: 4 * (2 + wide) * s.MaxLanes, reusing[count-1]: tileSide, last: tileSide}
	case !alongReduction:
		sizes = map[int]int{lane: n.chunk(s.Trips(lane), 4*s.MaxLanes), last: rowsAtOnce}
	}
	// Parallel tiles go first, and blocks of the reduction last.
	rank := func(l int) int { return 2*bit(s.Reductions().Has(l)) + bit(!n.isParallel(name, l, depth)) }
	order := slices.SortedStableFunc(slices.Values(slices.Concat(outputs, reductions)), func(a, b int) int { return rank(a) - rank(b) })
	if !slices.IsSorted(order) && !n.do("interchange", name, loopsAt(order...)...) {
		return false
	}
	var tiles, unrolled []directive.Cut
	for i, l := range order {
		if size := sizes[l]; size > 0 && (size < s.Trips(l) || len(tiles) == 0 && i == 0) {
			tiles = append(tiles, directive.Cut{Loop: depth + i, Size: size})
		}
	}
	if len(tiles) > 0 && !n.do("tile", name, tiles...) {
		return false
	}
	for i, l := range order {
		if copies[l] > 1 {
			unrolled = append(unrolled, directive.Cut{Loop: depth + len(tiles) + i, Size: copies[l]})
		}
	}
	if !n.do("vectorize", name, loopsAt(depth+len(tiles)+slices.Index(order, lane))...) || !n.do("unroll", name, unrolled...) {
		return false
	}
	n.shareOut(name, depth)
	return true
}

// sweep plans a statement whose lanes go innermost, with no register tile but a few vectors.
func (n *nestPlanner) sweep(name string, depth, lane int) bool {
	s, vectors := n.find(name), 2
	contiguous := laneCost(s, lane) <= float64(len(s.Accesses()))
	if contiguous {
		vectors = 4
	}
	if last := s.Depth() - 1; lane < last {
		size := vectors * s.MaxLanes
		if contiguous {
			size = n.chunk(s.Trips(lane), size)
		}
		if s.Trips(lane) > size && n.do("tile", name, directive.Cut{Loop: lane, Size: size}) {
			lane, last = lane+1, last+1
		}
		var order []int
		for loop := lane + 1; loop <= last; loop++ {
			order = append(order, loop)
		}
		if !n.do("interchange", name, loopsAt(append(order, lane)...)...) {
			return false
		}
		lane = last
	}
	if !n.do("vectorize", name, loopsAt(lane)...) {
		return false
	}
	n.do("unroll", name, directive.Cut{Loop: lane, Size: vectors})
	n.shareOut(name, depth)
	return true
}

// overlap runs a few rows of a recurrence side by side, each a little behind the one before.
func (n *nestPlanner) overlap(name string, depth int) bool {
	s := n.find(name)
	row, inner := s.Depth()-2, s.Depth()-1
	if row < depth || s.Reductions().Has(inner) || s.Marks[row].Parallel {
		return false
	}
	if s.Trips(row) > 2*rowsAtOnce {
		if !n.do("tile", name, directive.Cut{Loop: row, Size: rowsAtOnce}) {
			return false
		}
		row, inner = row+1, inner+1
	}
	for range 2 { // the first skew may only make the loops permutable
		if !n.isParallel(name, row, row) && !n.do("skew", name, loopsAt(row, inner)...) {
			return false
		}
		if n.attempt(func() bool {
			return n.do("interchange", name, loopsAt(inner, row)...) && n.isParallel(name, inner, inner)
		}) {
			return true
		}
	}
	return false
}
