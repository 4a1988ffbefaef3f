package regalloc

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// never is the position of a use that does not come.
const never = math.MaxInt

// nestingWeight is how many uses in a loop's body a use in an inner loop is worth.
const nestingWeight = 8

// A loop is thought to run its most trips, or usualTrips if that is above mostTrips, as a dynamic size makes it.
const mostTrips, usualTrips = 1 << 24, 64

// rareShare is how often a rare branch is thought to be taken.
const rareShare = 1.0 / 32

// A position has an instruction, or the start or end of a block, and is thought to be passed so often.
type position struct {
	in   *mir.Inst
	runs float64
}

// A value is what the allocator knows of an instruction's result.
type value struct {
	*mir.Inst
	born, last int     // the positions of its definition and of its last use
	uses       []int   // the positions of those still to come, in order
	room       [2]int  // for uses, since most values have few
	runs       float64 // how often it is thought to be made
	feeds      *value  // the state of the carry whose next value it is

	reg       x86.Reg // where it is now, if in a register
	slot      int32   // its place in the frame, or 0
	definedIn x86.Reg
	definedAt int // the length of the code just after its definition
}

// A region is what is known of a loop or branch before it is allocated.
type region struct {
	start, middle, end int // middle is where Else begins

	outer   []*value       // the values from outside that a loop uses
	weights map[*value]int // how much it uses those, and its carries
	// demand is the most registers that a loop could fill, leaving aside the values that only pass through.
	demand    [mir.Classes]int
	innermost bool
	depth     int // of a loop, from 1
}

// liveness numbers the instructions in order, and lists the uses of each value.
// A value from outside a loop is also used at the loop's end, so that it
// survives for the next iteration.
type liveness struct {
	values    []value
	regions   map[*mir.Inst]*region
	positions []position
	loops     []*region // those open while numbering

	now     int
	skipped []*region // the branches whose Then is being allocated, outermost first
}

func analyze(f *mir.Func) *liveness {
	l := &liveness{values: make([]value, f.Insts), regions: map[*mir.Inst]*region{}}
	l.positions = append(make([]position, 0, f.Insts+1), position{runs: 1})
	l.number(f.Body, 1)
	l.measureDemand()
	return l
}

func (l *liveness) of(in *mir.Inst) *value {
	v := &l.values[in.ID]
	if v.Inst == nil {
		v.Inst, v.uses = in, v.room[:0]
	}
	return v
}

func (l *liveness) tick(in *mir.Inst, runs float64) int {
	l.now, l.positions = l.now+1, append(l.positions, position{in, runs})
	return l.now
}

func (l *liveness) number(b mir.Block, runs float64) {
	for _, in := range b {
		l.of(in).born, l.of(in).runs = l.tick(in, runs), runs
		for _, operand := range in.Operands() {
			if operand != nil {
				l.use(l.of(operand), 1)
			}
		}
		switch {
		case in.Loop != nil:
			l.regions[in] = l.numberLoop(in.Loop, runs)
		case in.Branch != nil:
			r, taken := &region{start: l.now}, 0.5
			if in.Branch.Rare {
				taken = rareShare
			}
			l.number(in.Branch.Then, runs*taken)
			r.middle = l.tick(nil, runs*taken)
			l.number(in.Branch.Else, runs*(1-taken))
			r.end, l.regions[in] = l.tick(nil, runs), r
		}
	}
}

func (l *liveness) numberLoop(loop *mir.Loop, entries float64) *region {
	r := &region{start: l.now, weights: map[*value]int{}, innermost: true, depth: len(l.loops) + 1}
	runs := entries * float64(max(loop.Trips, 1))
	if loop.Trips > mostTrips {
		runs = entries * usualTrips
	}
	for _, c := range loop.Carries {
		l.use(l.of(c.Init), 1)
		l.of(c.State).born, l.of(c.State).runs = r.start, runs
	}
	if len(l.loops) > 0 {
		l.loops[len(l.loops)-1].innermost = false
	}
	l.loops = append(l.loops, r)
	l.tick(nil, runs)
	for _, c := range loop.Carries {
		l.use(l.of(c.State), 1)
	}
	l.number(loop.Body, runs)
	r.end = l.tick(nil, runs)
	for _, c := range loop.Carries {
		next := l.of(c.Next)
		if l.use(next, 1); next.born > r.start {
			next.feeds = l.of(c.State)
		}
		if c.Exit != nil {
			l.of(c.Exit).born, l.of(c.Exit).runs = r.end, entries
		}
	}
	l.loops = l.loops[:len(l.loops)-1]
	for _, v := range r.outer {
		l.use(v, min(r.weights[v]*nestingWeight, math.MaxInt32/nestingWeight))
	}
	return r
}

func (l *liveness) use(v *value, weight int) {
	if v.last != l.now {
		v.uses, v.last = append(v.uses, l.now), l.now
	}
	if len(l.loops) == 0 {
		return
	}
	if r := l.loops[len(l.loops)-1]; v.born <= r.start {
		if v.born < r.start && r.weights[v] == 0 {
			r.outer = append(r.outer, v)
		}
		r.weights[v] += weight
	}
}

func (l *liveness) measureDemand() {
	live := make([][mir.Classes]int32, l.now+1) // after each position
	for i := range l.values {
		if v := &l.values[i]; v.last > 0 {
			live[v.born][v.Class]++
			live[v.last][v.Class]--
		}
	}
	for at := range l.now {
		for class, n := range live[at] {
			live[at+1][class] += n
		}
	}
	for in, r := range l.regions {
		if in.Loop == nil {
			continue
		}
		// What is live at the head, other than the carries, stays so throughout.
		for _, now := range live[r.start:r.end] {
			for class, n := range now {
				r.demand[class] = max(r.demand[class], int(n-live[r.start][class]))
			}
		}
		for v := range r.weights {
			r.demand[v.Class]++
		}
	}
}

// nextUse returns where v is next used on the path that is being allocated.
func (l *liveness) nextUse(v *value) int {
	for len(v.uses) > 0 && v.uses[0] <= l.now {
		v.uses = v.uses[1:]
	}
	uses := v.uses
	for _, r := range slices.Backward(l.skipped) {
		if len(uses) > 0 && r.middle <= uses[0] && uses[0] < r.end {
			after, _ := slices.BinarySearch(uses, r.end)
			uses = uses[after:]
		}
	}
	if len(uses) == 0 {
		return never
	}
	return uses[0]
}

func (l *liveness) isLive(v *value) bool { return l.nextUse(v) != never }
