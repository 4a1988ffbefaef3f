package polyhedral

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// isFree reports whether a dependence is between updates of an element that may come in any order.
func (d dependence) isFree() bool {
	from, to := d.from.Merge, d.to.Merge
	return d.Updates && from != nil && to != nil && from.Key() == to.Key()
}

// keepsOrder reports whether the schedule runs the earlier point of each of a dependence's pairs first.
func (d dependence) keepsOrder(pairs pairs) bool {
	if d.isFree() {
		return true
	}
	for loop := range poly.Shared(d.from.Place, d.to.Place) {
		if !pairs.implies(poly.Step(loop)) {
			return false
		}
		if pairs = pairs.and(poly.Step(loop).Times(-1), poly.Step(loop)); pairs.isEmpty() {
			return true
		}
	}
	return slices.Compare(d.from.Place, d.to.Place) < 0 || pairs.isEmpty() // as it can be between the pieces of a split
}

// A violation is a dependence that forbids a step, and what would become of it.
type violation struct {
	dependence
	fate string
}

// Error gives the distances in the source's loops. They are slow to find, and a search reads few refusals.
func (v violation) Error() string {
	var distances []string
	for loop := range poly.Shared(v.from.source.Place, v.to.source.Place) {
		if lo, hi := v.Distance(loop); lo == hi {
			distances = append(distances, fmt.Sprint(lo))
		} else {
			distances = append(distances, fmt.Sprintf("%d..%d", lo, hi))
		}
	}
	verbs := map[bool]string{false: "reads", true: "writes"}
	return fmt.Sprintf("%s %s an element of %s that %s %s later, at a distance of (%s) in the source's loops, and that %s",
		v.from.Name, verbs[v.FromWrite], v.Tensor.Name, v.to.Name, verbs[v.ToWrite], strings.Join(distances, ", "), v.fate)
}

// within yields the distinct dependences inside one of a statement's loops, each
// with its pairs that are in the same run of a loop at some depth.
func (n *Schedule) within(s *Statement, loop, depth int) iter.Seq2[dependence, pairs] {
	return func(yield func(dependence, pairs) bool) {
		members := n.members(s, loop)
		for d := range distinctOf(n.between(members, members)) {
			if !yield(d, n.pairsOf(d).agreeing(depth)) {
				return
			}
		}
	}
}

// Conflicts counts the pairs of accesses that a step on one of a statement's
// loops has to compare, and how many of those pairs differ.
func (n *Schedule) Conflicts(s *Statement, loop int) (all, distinct int) {
	var sources []int
	for _, member := range n.members(s, loop) {
		sources = append(sources, member.written)
	}
	return n.analysis.Conflicts(sources)
}

// Carried says why the iterations of a loop are not independent, or returns nil.
// The loop is asked as if it were moved out to a depth.
func (n *Schedule) Carried(s *Statement, loop, depth int) error {
	for d, pairs := range n.within(s, loop, depth) {
		if pairs.moves(loop) {
			return violation{d, fmt.Sprintf("is carried by d%d", loop)}
		}
	}
	return nil
}

// IsForward reports whether no dependence goes backwards along a loop, within
// one run of the loop at some depth. Loops that all are can be tiled together.
func (n *Schedule) IsForward(s *Statement, loop, depth int) bool {
	for d, pairs := range n.within(s, loop, depth) {
		if !d.isFree() && !pairs.implies(poly.Step(loop)) {
			return false
		}
	}
	return true
}

// checkMarks says why a statement's loops cannot run as they are marked, or returns nil.
func (n *Schedule) checkMarks(s *Statement) error {
	threads := 0
	for loop, m := range s.Marks {
		if !m.Parallel {
			continue
		}
		if threads++; threads > 1 || loop >= s.Band() {
			return errors.New("a parallel loop lies outside every other that is parallel, unrolled or in lanes")
		}
		if n.Inside(s, loop)[0] != s {
			continue // it is checked once, for the first
		}
		if err := n.Carried(s, loop, loop); err != nil {
			return err
		}
	}
	if err := n.checkPacks(s); err != nil {
		return err
	}
	if s.Band() == s.Depth() {
		return nil
	}
	if len(n.Inside(s, s.Band())) > 1 {
		return fmt.Errorf("d%d holds other statements too: distribute it first", s.Band())
	}
	return n.CheckBox(s, s.Band())
}

// Band returns the outermost loop of the statement's register tile, or its depth if it has none.
func (s *Statement) Band() int {
	if loop := slices.IndexFunc(s.Marks, func(m Mark) bool { return m.Lanes || m.Copies > 1 }); loop >= 0 {
		return loop
	}
	return s.Depth()
}

// CheckBox says why a box of a statement's points, in its loops from one on, is
// not a map, a fold or a running one, or returns nil. The box lies within the domain, so it
// holds any mixture of the coordinates of two of its points.
func (n *Schedule) CheckBox(s *Statement, first int) error {
	if _, loops := s.Computed(); loops>>first != 0 {
		return fmt.Errorf("where %s stores is computed anew within d%d", s.Name, first)
	}
	var mixtures poly.Set
	for _, c := range s.Domain() {
		for loop := first; loop < s.Depth(); loop++ {
			stride, linear := c.Stride(loop)
			if !linear {
				return fmt.Errorf("a condition divides d%d, so its points are not a range", loop)
			}
			if stride != 0 && ir.LoopsOf(c)>>first != 1<<(loop-first) {
				across := poly.Step(loop).Times(stride)
				mixtures = mixtures.And(c.Add(across), poly.AtLater(c).Sub(across))
			}
		}
	}
	running := s.Running(first)
	for d, pairs := range n.within(s, first, first) {
		for loop := first; loop < s.Depth(); loop++ {
			folds := d.Updates && s.Reductions().Has(loop) || loop == running && !s.Marks[loop].Lanes
			if !folds && pairs.and(mixtures...).moves(loop) {
				return violation{d, fmt.Sprintf("is carried by d%d, within the register tile", loop)}
			}
		}
	}
	return nil
}
