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

// A value is what the allocator knows of an instruction's result.
type value struct {
	*mir.Inst
	born, last int    // the positions of its definition and of its last use
	uses       []int  // the positions of those still to come, in order
	room       [2]int // for uses, since most values have few
	feeds      *value // the state of the carry whose next value it is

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
}

// liveness numbers the instructions in order, and lists the uses of each value.
// A value from outside a loop is also used at the loop's end, so that it
// survives for the next iteration.
type liveness struct {
	values  []value
	regions map[*mir.Inst]*region
	loops   []*region // those open while numbering

	now     int
	skipped []*region // the branches whose Then is being allocated, outermost first
}

func analyze(f *mir.Func) *liveness {
	l := &liveness{values: make([]value, f.Insts), regions: map[*mir.Inst]*region{}}
	l.number(f.Body)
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

func (l *liveness) tick() int {
	l.now++
	return l.now
}

func (l *liveness) number(b mir.Block) {
	for _, in := range b {
		l.of(in).born = l.tick()
		for _, operand := range in.Operands() {
			if operand != nil {
				l.use(l.of(operand), 1)
			}
		}
		switch {
		case in.Loop != nil:
			l.regions[in] = l.numberLoop(in.Loop)
		case in.Branch != nil:
			r := &region{start: l.now}
			l.number(in.Branch.Then)
			r.middle = l.tick()
			l.number(in.Branch.Else)
			r.end, l.regions[in] = l.tick(), r
		}
	}
}

func (l *liveness) numberLoop(loop *mir.Loop) *region {
	r := &region{start: l.now, weights: map[*value]int{}, innermost: true}
	for _, c := range loop.Carries {
		l.use(l.of(c.Init), 1)
		l.of(c.State).born = r.start
	}
	if len(l.loops) > 0 {
		l.loops[len(l.loops)-1].innermost = false
	}
	l.loops = append(l.loops, r)
	l.tick()
	for _, c := range loop.Carries {
		l.use(l.of(c.State), 1)
	}
	l.number(loop.Body)
	r.end = l.tick()
	for _, c := range loop.Carries {
		next := l.of(c.Next)
		if l.use(next, 1); next.born > r.start {
			next.feeds = l.of(c.State)
		}
		if c.Exit != nil {
			l.of(c.Exit).born = r.end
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
