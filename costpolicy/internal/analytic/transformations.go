package analytic

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A transformation is some steps on a loop, which may make what is inside it faster.
type transformation struct {
	name        string
	always      bool    // whether it is taken wherever it is legal
	leastCycles float64 // of a run of the loop, for it to be worth trying
	// apply takes the steps, and returns the context in which the loop is planned again.
	apply func(loopAt, context) (next context, legal bool)
}

// fewestCycles is the time of a whole call below which a loop is not worth a search.
const fewestCycles = 2000

// transformations yields those that are to be tried on a loop. Each opens the way for a hull, for
// threads, for independent work beside a recurrence, or for reuse, where a dependence is in the way.
func (n nestPlanner) transformations(at loopAt, in context) iter.Seq[transformation] {
	s, members, d := at.statement(), at.members(), at.depth
	var all []transformation
	add := func(name string, leastCycles float64, apply func(loopAt, context) (context, bool)) {
		all = append(all, transformation{name: name, leastCycles: max(leastCycles, fewestCycles/in.runs), apply: apply})
	}
	step := func(verb string, settled int, loops ...int) func(loopAt, context) (context, bool) {
		return func(at loopAt, in context) (context, bool) {
			in.settled, in.distributed = max(in.settled, settled), 0
			return in, at.take(verb, directive.Loops(loops...)...)
		}
	}
	if len(members) > 1 && d >= max(in.tiles, in.distributed) {
		all = append(all, transformation{name: fmt.Sprintf("distribute d%d", d), always: true, apply: func(at loopAt, in context) (context, bool) {
			in.distributed = d + 1
			return in, at.take("distribute", directive.Cut{Loop: d})
		}})
	}
	if !in.shared && n.Threads > 1 && !s.Marks[d].Parallel && s.Trips(d) > 1 {
		add(fmt.Sprintf("parallelize d%d", d), 2*parallelLaunch, func(at loopAt, in context) (context, bool) {
			in.settled, in.tiles = max(in.settled, d+1), max(in.tiles, d+1)
			return in, at.take("parallelize", directive.Cut{Loop: d})
		})
	}
	if d < in.settled {
		return slices.Values(all)
	}
	if len(members) == 1 {
		add(fmt.Sprintf("partition d%d", d), 0, step("partition", 0, d))
	}
	for _, child := range firstOfEach(members, d+1) {
		if child.Depth() > d+1 {
			add(fmt.Sprintf("interchange %s d%d d%d", child.Name, d+1, d), 0, func(at loopAt, in context) (context, bool) {
				return step("interchange", d+1, d+1, d)(loopAt{at.Kernel, child.Name, d}, in)
			})
		}
	}
	if s.Depth() > d+1 {
		for _, size := range n.stripSizes(at) {
			add(fmt.Sprintf("jam d%d=%d", d, size), 0, func(at loopAt, in context) (context, bool) { return jam(at, size, in) })
		}
	}
	if n.repeatsSweeps(at) {
		add(fmt.Sprintf("tile through d%d", d), 0, n.tileThroughTime)
	}
	return slices.Values(all)
}

// abreast is how many independent chains keep the vector units busy.
const abreast = int(latency*vectorUnits) &^ 1

// longestStrip is how many contiguous bytes are enough for the prefetchers: they stop at the end of a page.
const longestStrip = page

// stripSizes returns how many iterations of a loop might run side by side: enough to hide each
// other's latency, alone or in vectors, or if they are neighbours in memory, a row for each thread.
func (n nestPlanner) stripSizes(at loopAt) []int {
	s := at.statement()
	lanes, trips := s.MaxLanes, s.Trips(at.depth)
	pieces := ceilDiv(ceilDiv(trips*s.Step.Type.Size(), longestStrip), n.Threads) * n.Threads
	options := []int{abreast, 2 * lanes}
	if element, _ := s.Store(); len(element.Index) > 0 && ir.LoopsOf(element.Index[len(element.Index)-1]).Has(at.depth) {
		options = append(options, ceilDiv(ceilDiv(trips, pieces), lanes)*lanes)
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(options, func(size int) bool { return size >= trips }))))
}

// jam moves strips of a loop inside the next one, where their iterations are independent. If the loop
// itself carries a dependence, each iteration runs a little behind the one before: a wavefront.
func jam(at loopAt, size int, in context) (context, bool) {
	carries := !at.isParallel()
	if carries && size > abreast || !carries && at.deeper(1).isParallel() || !at.take("tile", directive.Cut{Loop: at.depth, Size: size}) {
		return in, false
	}
	strip, inner := at.depth+1, at.depth+2
	in.tiles, in.settled = strip, inner
	for range 2 { // the first skew may only make the loops permutable
		if carries && !at.take("skew", directive.Loops(strip, inner)...) {
			break
		}
		trial := loopAt{at.Clone(), at.name, inner}
		if trial.take("interchange", directive.Loops(inner, strip)...) && (!carries || trial.isParallel()) {
			*at.Kernel = *trial.Kernel
			return in, true
		}
	}
	return in, false
}

// The steps of time in a tile: with that many, the memory's share of the time is small beside the second cache's.
// With fewer than the second number, or fewer iterations of a loop, a tile is mostly its slanted edges.
const stepsPerTile, fewestSteps = 16, 4

// repeatsSweeps reports whether each iteration of a loop stores the same elements again, and more of them than the second caches hold.
func (n nestPlanner) repeatsSweeps(at loopAt) bool {
	members := at.members()
	return members[0].Trips(at.depth) >= fewestSteps && workingSet(members, at.depth+1) > usableSecond*float64(n.L2*n.Threads) &&
		!slices.ContainsFunc(members, func(s *polyhedral.Statement) bool { return s.Depth() < at.depth+2 || s.Reductions()>>at.depth != 1 })
}

// tileThroughTime tiles such a loop together with those of its sweeps, which it joins and
// skews for that. The tiles are then numbered by wavefronts, whose tiles are independent.
func (n nestPlanner) tileThroughTime(at loopAt, in context) (context, bool) {
	members, time, deepest := at.members(), at.depth, 0
	if !n.affords(at, true) {
		return in, false
	}
	for _, s := range members {
		deepest = max(deepest, s.Depth())
	}
	swept, room := workingSet(members, time+1), usableSecond*float64(n.L2)
	for _, s := range members {
		for range deepest - s.Depth() {
			if !(loopAt{at.Kernel, s.Name, time}).take("wrap", directive.Cut{Loop: time + 1}) {
				return in, false
			}
		}
	}
	// Loops are taken into the tile until a few iterations of each fit the cache. The innermost stays whole, for its lanes.
	depth, side := time+1, 0.0
	for ; depth < max(deepest-1, time+2) && side < fewestSteps; depth++ {
		longest := 1
		for _, s := range at.members() {
			longest = max(longest, s.Trips(depth))
		}
		if longest <= fewestSteps || !align(at, depth) { // a tile would hold the whole sweep
			return in, false
		}
		swept /= float64(longest)
		side = math.Pow(room/swept, 1/float64(depth-time)) - 2 // less the halo
	}
	cuts := []directive.Cut{{Loop: time, Size: stepsPerTile}}
	for loop := time + 1; loop < depth; loop++ {
		cuts = append(cuts, directive.Cut{Loop: loop, Size: max(int(side), fewestSteps)})
	}
	if !at.take("tile", cuts...) {
		return in, false
	}
	if n.Threads > 1 && !in.shared {
		at.take("skew", directive.Loops(time+1, time)...)
	}
	in.tiles, in.settled = depth+1, depth+1 // past the loops over tiles, and that of time within one
	return in, true
}

// align joins the loops at a depth inside one, and skews the result until it can be tiled with those from that one on.
func align(outer loopAt, depth int) bool {
	firsts := firstOfEach(outer.members(), depth)
	first := loopAt{outer.Kernel, firsts[0].Name, depth}
	for _, s := range firsts[1:] {
		join := directive.Step{Verb: "join", Names: []string{first.name, s.Name}, Loops: directive.Loops(depth)}
		if realize.Take(outer.Kernel, join) != nil && (!(loopAt{outer.Kernel, s.Name, depth}).take("shift", join.Loops...) || realize.Take(outer.Kernel, join) != nil) {
			return false
		}
	}
	for by := depth - 1; by >= outer.depth; by-- {
		if !outer.Statements.IsForward(first.statement(), depth, by) && !first.take("skew", directive.Loops(by, depth)...) {
			return false
		}
	}
	return true
}
