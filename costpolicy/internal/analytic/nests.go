package analytic

// The plan of a loop nest is found from the outside in, by rules. A loop is
// distributed as far as it can be. What is then alone in its loops gets lanes, a
// register tile and cache tiles. What is not lies on a cycle: its loop is tiled
// through time if it repeats a sweep, or shared out if it is parallel, and
// otherwise stays as it is around the plans of its children. So does a loop whose
// dependences the budget cannot pay for.

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A nestPlanner takes steps on one kernel. Steps change its statements, so it refers to them by name.
type nestPlanner struct {
	*model
	kernel *kernel.Kernel
	limit  int // on the [realize.Statements.Steps]
}

// The budget of a nest, in the steps of its questions. Once it is spent the plan stays as it is.
const (
	nestSteps, stepsEachStatement = 1 << 26, 1 << 19
	// stepsEachQuestion, times the depth cubed, is about what two accesses take to compare.
	stepsEachQuestion = 256
	// longestBody is the most statements in a loop that are compared at all.
	longestBody = 512
)

func (n *nestPlanner) left() int { return n.limit - n.kernel.Statements.Steps() }

// allowStatement leaves enough for a statement that is alone in its loops, whatever the others have taken.
func (n *nestPlanner) allowStatement() { n.limit += max(stepsEachStatement-n.left(), 0) }

// affords reports whether enough is left to compare the statements of a loop once. Pairs that
// differ only by constants share their questions, unless the statements are to be moved apart.
func (n *nestPlanner) affords(name string, loop int, apart bool) bool {
	members, depth := n.inside(name, loop), 0
	if len(members) > longestBody || n.left() <= 0 {
		return false
	}
	for _, s := range members {
		depth = max(depth, s.Depth())
	}
	all, questions := n.kernel.Statements.Conflicts(members[0], loop)
	if apart {
		questions = all
	}
	return stepsEachQuestion*questions*depth*depth*depth <= n.left()
}

// parallelPoints is how many points one run of a loop needs to be worth waking the threads.
const parallelPoints = 30_000

func (p *planner) arrangeNest(k *kernel.Kernel) choice {
	n := &nestPlanner{&p.model, k.Clone(), k.Statements.Steps() + nestSteps}
	n.children(namesOf(k.Statements.Inside(nil, -1)), 0)
	return choice{n.kernel, parallelLaunch} // it has no rival
}

func namesOf(statements []*polyhedral.Statement) []string {
	names := make([]string, len(statements))
	for i, s := range statements {
		names[i] = s.Name
	}
	return names
}

func (n *nestPlanner) find(name string) *polyhedral.Statement { return n.kernel.Statements.Find(name) }

func (n *nestPlanner) inside(name string, loop int) []*polyhedral.Statement {
	return n.kernel.Statements.Inside(n.find(name), loop)
}

// do takes a step, and reports whether it was legal and within the budget.
func (n *nestPlanner) do(verb, name string, loops ...directive.Cut) bool {
	return n.left() > 0 && realize.Take(n.kernel, directive.Step{Verb: verb, Names: []string{name}, Loops: loops}) == nil
}

// attempt keeps the steps that a function takes only if it reports success.
func (n *nestPlanner) attempt(steps func() bool) bool {
	before := n.kernel.Clone()
	if steps() {
		return true
	}
	n.kernel = before
	return false
}

func loopsAt(loops ...int) []directive.Cut {
	cuts := make([]directive.Cut, len(loops))
	for i, l := range loops {
		cuts[i].Loop = l
	}
	return cuts
}

// firstOfEach returns one statement of each loop at a depth that holds some of those named.
func (n *nestPlanner) firstOfEach(names []string, depth int) (firsts []string) {
	named := map[string]bool{}
	for _, name := range names {
		named[name] = true
	}
	var before *polyhedral.Statement
	for _, s := range n.kernel.Statements.Inside(nil, -1) {
		if named[s.Name] && s.Depth() > depth && (before == nil || !before.Shares(s, depth)) {
			firsts = append(firsts, s.Name)
		}
		before = s
	}
	return firsts
}

// children plans the loops at a depth around some statements.
func (n *nestPlanner) children(names []string, depth int) {
	var paid []string
	for _, name := range n.firstOfEach(names, depth) {
		members := namesOf(n.inside(name, depth))
		if len(members) == 1 {
			n.allowStatement()
		}
		if !n.affords(name, depth, false) {
			n.children(members, depth+1)
			continue
		}
		if paid = append(paid, members...); len(members) > 1 {
			n.do("distribute", name, loopsAt(depth)...)
		}
	}
	for _, name := range n.firstOfEach(paid, depth) {
		members := namesOf(n.inside(name, depth))
		if len(members) == 1 {
			n.allowStatement()
		}
		switch next, tiled := n.tileThroughTime(name, depth); {
		case tiled:
			n.children(members, next)
		case len(members) == 1:
			n.alone(name, depth)
		case n.isParallel(name, depth, depth):
			n.children(members, n.sink(name, depth))
		default:
			n.turn(members, depth)
			n.children(members, depth+1)
		}
	}
}

// turn has each fold in a sequential loop run along that loop, if its own walks
// across rows. It then updates all the later elements as each one is finished.
func (n *nestPlanner) turn(names []string, depth int) {
	for _, name := range names {
		if s := n.find(name); s.Depth() == depth+2 && len(n.inside(name, depth+1)) == 1 && s.Reductions().Has(depth+1) && laneCost(s, depth) < laneCost(s, depth+1) {
			n.do("interchange", name, loopsAt(depth+1, depth)...)
		}
	}
}

func (n *nestPlanner) isParallel(name string, loop, depth int) bool {
	return n.left() > 0 && n.kernel.Statements.Carried(n.find(name), loop, depth) == nil
}

// parallelize shares a loop out if it has enough work, and no loop around it has been.
func (n *nestPlanner) parallelize(name string, loop int) bool {
	work := 0.0
	for _, s := range n.inside(name, loop) {
		work += pointsFrom(s, loop)
	}
	return n.Threads > 1 && work >= parallelPoints && n.find(name).Trips(loop) > 1 && n.do("parallelize", name, loopsAt(loop)...)
}

// pointsFrom bounds the points of one run of a statement's loop.
func pointsFrom(s *polyhedral.Statement, loop int) float64 {
	points := 1.0
	for ; loop < s.Depth(); loop++ {
		points *= float64(s.Trips(loop))
	}
	return points
}

// sink moves a parallel loop inside the cycle that it holds, a few iterations at
// a time, so that they can fill lanes and hide each other's latency. It returns
// the depth from which the statements are still to be planned.
func (n *nestPlanner) sink(name string, depth int) int {
	s, strided := n.find(name), 0.0
	for _, member := range n.inside(name, depth) {
		strided = max(strided, laneCost(member, depth)/float64(len(member.Accesses())))
	}
	if s.Depth() > depth+1 && n.isParallel(name, depth+1, depth+1) { // that one will sink
		n.parallelize(name, depth)
		return depth + 1
	}
	size := 2 * s.MaxLanes
	if strided <= 1 {
		size = n.chunk(s.Trips(depth), s.MaxLanes)
	}
	if s.Trips(depth) > size && n.do("tile", name, directive.Cut{Loop: depth, Size: size}) {
		n.parallelize(name, depth)
		depth++
	}
	if n.find(name).Depth() > depth+1 && n.do("interchange", name, loopsAt(depth+1, depth)...) {
		return depth
	}
	n.parallelize(name, depth)
	return depth + 1
}

// longestChunk is how many contiguous elements are enough for the prefetchers.
const longestChunk = 512

// chunk returns the size of the pieces in which the threads share a contiguous loop.
func (n *nestPlanner) chunk(trips, granule int) int {
	pieces := ceilDiv(ceilDiv(trips, longestChunk), n.Threads) * n.Threads
	return ceilDiv(ceilDiv(trips, pieces), granule) * granule
}

// laneCost returns the loads and stores for one vector of a statement whose lanes lie along a loop.
func laneCost(s *polyhedral.Statement, loop int) (moves float64) {
	for _, a := range s.Accesses() {
		far := a.Index == nil && len(a.Tensor.Shape) > 0
		for d, index := range a.Index {
			stride, _ := index.Stride(loop)
			far = far || stride != 0 && (d < len(a.Index)-1 || max(stride, -stride) > 2)
		}
		if moves++; far {
			moves += 2 * float64(s.MaxLanes)
		}
	}
	return moves
}

// The steps of time in a tile, and the fewest for which tiling pays.
const stepsPerTile, fewestSteps = 16, 4

// tileThroughTime tiles a loop that sweeps the same arrays again and again
// together with the loops of the sweep, which it fuses and skews for that. The
// tiles of each wavefront run in parallel. It returns the depth within a tile.
func (n *nestPlanner) tileThroughTime(name string, time int) (depth int, tiled bool) {
	members, deepest, bytes := n.inside(name, time), 0, map[*ir.Tensor]float64{}
	for _, s := range members {
		if deepest = max(deepest, s.Depth()); !s.Reductions().Has(time) || s.Depth() < time+2 || s.Reductions()>>(time+1) != 0 {
			return 0, false
		}
		bytes[s.Accesses()[0].Tensor] = max(bytes[s.Accesses()[0].Tensor], pointsFrom(s, time+1)*float64(s.Step.Type.Size()))
	}
	swept, room := 0.0, usableSecond*float64(n.L2)
	for _, b := range bytes {
		swept += b
	}
	if swept <= room*float64(n.Threads) || members[0].Trips(time) < fewestSteps || len(members) == 1 && n.isParallel(name, time+1, time) {
		return 0, false
	}
	if !n.affords(name, time, true) {
		return 0, false
	}
	names := namesOf(members)
	tiled = n.attempt(func() bool {
		for _, s := range members {
			for n.find(s.Name).Depth() < deepest {
				if !n.do("wrap", s.Name, loopsAt(time+1)...) {
					return false
				}
			}
		}
		// Loops are taken into the tile until a few iterations of each fit the cache. The innermost stays whole, for its lanes.
		var side float64
		for depth = time + 1; depth < max(deepest-1, time+2) && side < fewestSteps; depth++ {
			longest := 1
			for _, member := range names {
				longest = max(longest, n.find(member).Trips(depth))
			}
			if longest <= fewestSteps || !n.align(names, time, depth) { // a tile would hold the whole sweep
				return false
			}
			swept /= float64(longest)
			side = math.Pow(room/swept, 1/float64(depth-time)) - 2
		}
		cuts := []directive.Cut{{Loop: time, Size: stepsPerTile}}
		for loop := time + 1; loop < depth; loop++ {
			cuts = append(cuts, directive.Cut{Loop: loop, Size: max(int(side), fewestSteps)})
		}
		if !n.do("tile", name, cuts...) {
			return false
		}
		n.attempt(func() bool { return n.do("skew", name, loopsAt(time+1, time)...) && n.parallelize(name, time+1) })
		depth++ // past the loops over tiles, and that of time within one
		return true
	})
	return depth, tiled
}

// align fuses the loops at a depth around some statements, and skews the result
// until it can be tiled with those from an outer one on.
func (n *nestPlanner) align(names []string, outer, depth int) bool {
	firsts := n.firstOfEach(names, depth)
	for _, name := range firsts[1:] {
		fuse := directive.Step{Verb: "join", Names: []string{firsts[0], name}, Loops: loopsAt(depth)}
		if n.left() <= 0 || realize.Take(n.kernel, fuse) != nil && (!n.do("shift", name, loopsAt(depth)...) || realize.Take(n.kernel, fuse) != nil) {
			return false
		}
	}
	for by := depth - 1; by >= outer; by-- {
		if !n.kernel.Statements.IsForward(n.find(firsts[0]), depth, by) && !n.do("skew", firsts[0], loopsAt(by, depth)...) {
			return false
		}
	}
	return true
}
