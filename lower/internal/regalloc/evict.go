package regalloc

import (
	"slices"

	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A Chooser returns which of an eviction's candidates does without a register. Every answer gives right code.
type Chooser func(*Eviction) int

// An Eviction is a place where there is a register too few.
type Eviction struct {
	// Head says that a loop is about to be entered, and the loser stays in memory for all of it.
	// Otherwise an instruction needs a register, and the loser is fetched again when it is next used.
	Head       bool        `json:"head"`
	Class      string      `json:"class"`
	Depth      int         `json:"depth"` // in loops
	Runs       float64     `json:"runs"`  // how often the place is thought to be passed
	Candidates []Candidate `json:"candidates"`
	Heuristic  int         `json:"heuristic"` // the answer without a chooser
}

// A Candidate is a value that could lose. Distances are in instructions, and frequencies are multiples of the eviction's Runs.
type Candidate struct {
	NextUse int     `json:"next_use"`
	LastUse int     `json:"last_use"`
	Age     int     `json:"age"`
	Uses    int     `json:"uses"`   // that are left in this iteration
	Weight  int     `json:"weight"` // a carry's or invariant's uses in the loop, with more for those in inner loops
	Store   float64 `json:"store"`  // how often its store would run: 0 if it needs none
	Reload  float64 `json:"reload"` // how often its next use runs
	// Folds is the share of its Uses that can read it from memory themselves.
	Folds     float64 `json:"folds"`
	NextFolds bool    `json:"next_folds"`
	Constant  bool    `json:"constant"` // so it can be made anew
	Carry     bool    `json:"carry"`    // it is a carry of the loop, or has the register of one
	Resident  bool    `json:"resident"` // the next iteration expects it in a register
}

// carryWeight is how many uses of an invariant each use of a vector carry is
// worth. In memory it would cost a store too, and delay the next iteration.
const carryWeight = 4

var classNames = [mir.Classes]string{mir.Integer: "integer", mir.Vector: "vector", mir.Mask: "mask"}

// victim returns the register to empty.
func (a *allocator) victim(class mir.Class) x86.Reg {
	open, best, most := a.usable[class]&^a.pinned, x86.Reg(0), -1
	for r := range open.all {
		if distance := a.weightedDistance(r); distance > most {
			best, most = r, distance
		}
	}
	if a.choose == nil {
		return best
	}
	var values []*value
	for r := range open.all {
		values = append(values, a.holds[r])
	}
	return values[a.ask(a.head, values, slices.Index(values, a.holds[best]))].reg
}

// weightedDistance is how far off a register's next use is, and more so the cheaper it is to empty.
func (a *allocator) weightedDistance(r x86.Reg) int {
	v := a.holds[r]
	distance := min(a.nextUse(v)-a.now, never/64)
	switch {
	case a.head.carries.has(r): // a store and a load, in the way of every iteration
		return distance
	case v.inMemory() && !a.head.used.has(r):
		return distance * 32
	case v.inMemory() || v.born < a.head.start():
		return distance * 16
	}
	return distance * 8
}

// residents returns the carries and invariants that a loop keeps in registers.
func (a *allocator) residents(loop *mir.Loop, r *region) []*value {
	var kept []*value
	for _, c := range loop.Carries {
		kept = append(kept, a.of(c.State))
	}
	kept = append(kept, r.outer...)
	worth := func(v *value) int {
		if v.born == r.start && v.Class != mir.Integer {
			return r.weights[v] * carryWeight
		}
		return r.weights[v]
	}
	slices.SortStableFunc(kept, func(v, w *value) int { return worth(v) - worth(w) })
	for class, demand := range r.demand {
		over := demand - a.usable[class].len()
		if over <= 0 {
			continue
		}
		losers := slices.DeleteFunc(slices.Clone(kept), func(v *value) bool { return v.Class != mir.Class(class) })
		n := min(over+1, len(losers)) // one more, to load the others into
		for i := 0; a.choose != nil && i < n && n < len(losers); i++ {
			at := i + a.ask(&head{loop: r}, losers[i:], 0)
			loser := losers[at]
			losers = slices.Insert(slices.Delete(losers, at, at+1), i, loser)
		}
		kept = slices.DeleteFunc(kept, func(v *value) bool { return slices.Contains(losers[:n], v) })
	}
	return kept
}

// ask has the chooser pick one of some values, within the loop of a head or on entering it.
func (a *allocator) ask(h *head, values []*value, heuristic int) int {
	at := a.now
	if h != a.head {
		at = h.start() + 1
	}
	e := &Eviction{Head: h != a.head, Class: classNames[values[0].Class], Runs: a.positions[at].runs, Heuristic: heuristic}
	if h.loop != nil {
		e.Depth = h.loop.depth
	}
	e.Candidates = make([]Candidate, len(values))
	for i, v := range values {
		e.Candidates[i] = a.describe(v, h, at)
	}
	return a.choose(e)
}

func (a *allocator) describe(v *value, h *head, at int) Candidate {
	ahead := *v // nextUse forgets the uses up to now, and a loop has yet to read its initial values
	next, runs := min(a.nextUse(&ahead), len(a.positions)-1), a.positions[at].runs
	c := Candidate{
		NextUse: next - a.now, LastUse: max(v.last-a.now, 0), Reload: a.positions[next].runs / runs, NextFolds: a.folds(v, next),
		Constant: v.Kind == mir.Constant, Resident: slices.Contains(h.holds[:], v),
	}
	if !c.Constant {
		c.Age = max(a.now-v.born, 0)
	}
	if h.loop != nil {
		c.Weight, c.Carry = h.loop.weights[v], v.born == h.start() && v.Kind == mir.Carried || h.carries.has(v.reg)
	}
	if !v.inMemory() {
		c.Store = v.runs / runs
	}
	for _, use := range ahead.uses {
		if use >= h.end() {
			break
		}
		if c.Uses++; a.folds(v, use) {
			c.Folds++
		}
	}
	c.Folds /= float64(max(c.Uses, 1))
	return c
}

// folds reports whether the instruction at a position has a form that reads v from memory.
func (a *allocator) folds(v *value, at int) bool {
	in := a.positions[at].in
	return in != nil && in.Op != nil && !in.Mem.Exists() && slices.ContainsFunc(in.Op.Forms, func(form x86.Form) bool {
		source := form.Op.MemorySource()
		return source >= 0 && in.Reordered(form)[source] == v.Inst
	})
}
