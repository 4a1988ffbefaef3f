package analytic

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// What the loops around a hull mean for its cost: how often it runs, and how much of its
// data the last run has left in the caches. As within a kernel, a loop reuses its data if
// one of its iterations fits the cache.

// A context is the loops that are open around the one that is being planned.
type context struct {
	depth  int
	runs   float64 // how often the slowest thread comes here
	all    float64 // and all threads together
	shared bool    // whether one of the loops is parallel
	// The outermost loop of which an iteration fits the first cache, and the second; or the depth, if there is none.
	first, second int
	// Loops before the depth tiles are over tiles or shared out. Those before the other two have been so treated.
	tiles, distributed, settled int
}

// enter returns the context within a loop.
func (m *model) enter(at loopAt, in context) context {
	members, trips := at.members(), 1.0
	for _, s := range members {
		trips = max(trips, float64(s.Trips(at.depth)))
	}
	in.all *= trips
	if members[0].Marks[at.depth].Parallel {
		in.shared, trips = true, shareOut(trips, trips, m.Threads)
	}
	bytes := workingSet(members, at.depth+1)
	if in.depth, in.runs = in.depth+1, in.runs*trips; bytes > usableFirst*float64(m.L1) {
		in.first = in.depth
	}
	if bytes > usableSecond*float64(m.L2) {
		in.second = in.depth
	}
	return in
}

// touchedBy returns what a read of a statement touches in a typical run of the loop at a depth.
func touchedBy(s *polyhedral.Statement, t *ir.Tensor, index []ir.Affine, depth int) footprint {
	extents, typical := make([]int, s.Depth()), s.Typical(depth)
	for l := range extents {
		extents[l] = typical.Length(l)
	}
	return footprintOf(&kernel.Operand{Tensor: t, Inner: len(t.Shape) - 1}, &kernel.Access{Index: index, Loops: 1<<s.Depth() - 1}, extents)
}

// workingSet returns the cache that some statements take in a typical run of their loops at a depth.
func workingSet(statements []*polyhedral.Statement, depth int) (bytes float64) {
	most := map[*ir.Tensor]float64{}
	for _, s := range statements {
		for _, a := range s.Accesses() {
			own := touchedBy(s, a.Tensor, a.Index, min(depth, s.Depth())).bytes
			bytes, most[a.Tensor] = bytes+max(own-most[a.Tensor], 0), max(own, most[a.Tensor])
		}
	}
	return bytes
}

// A site is where a hull runs. Stages have none: they run once, and find nothing left of an earlier run.
type site struct {
	runs float64 // of the slowest thread, each counted by its share of the hull's points
	// For each operand, the share of its data that a run does not find in the first cache, and in the second.
	missed map[*ir.Tensor][2]float64
}

func (m *model) siteOf(k *kernel.Kernel, in context) *site {
	s, n := k.Hull.Statement, k.Root()
	own := &site{s.Points() / product(n.Extents, allLoops(n)) * in.runs / in.all, map[*ir.Tensor][2]float64{}}
	for operand, read := range k.Hull.Origins {
		var missed [2]float64
		for level, outer := range []int{in.first, in.second} {
			each := touchedBy(s, read.Tensor, read.Index, in.depth).cost
			for l := outer; l < in.depth; l++ {
				each *= float64(s.Trips(l))
			}
			missed[level] = min(touchedBy(s, read.Tensor, read.Index, outer).cost/max(each, 1), 1)
		}
		own.missed[operand] = missed
	}
	return own
}

// missed returns the shares of an operand that a kernel does not find in the first cache and in the second.
func (m *model) missed(k *kernel.Kernel, t *ir.Tensor) (first, second float64) {
	if k.Hull != nil {
		if shares, known := m.sites[k.Hull].missed[t]; known {
			return shares[0], shares[1]
		}
	}
	return 1, 1
}

// forwarding is the cycles from a store to a load of it.
const forwarding = 5

// recurrence returns the cycles that one iteration of a loop waits for the one before, if each
// of its statements needs what the last has stored: the longest way from there to its own store.
func recurrence(statements []*polyhedral.Statement) (cycles float64) {
	stored := map[*ir.Tensor]bool{}
	for _, s := range statements {
		element, _ := s.Store()
		stored[element.Tensor] = true
	}
	for _, s := range statements {
		after := map[ir.Key]float64{}
		ir.Walk(func(e *ir.Expr) {
			if e.Op == ir.OpAcc || stored[e.Tensor] {
				after[e.Key()] = forwarding
			}
			for _, arg := range e.Args {
				if before := after[arg.Key()]; before > 0 {
					after[e.Key()] = max(after[e.Key()], before+latency+e.Op.Slots(e.Type)-1)
				}
			}
		}, s.Step)
		cycles += after[s.Step.Key()]
	}
	return cycles
}
