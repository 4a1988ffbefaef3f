package nest

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/poly"
	"github.com/lawloom/lawloom/ir"
)

// isFree reports whether a dependence is between updates of an element that may come in any order.
func (n *Nest) isFree(i int) bool {
	d := n.dependences[i]
	from, to := n.Statements[d.From].Merge, n.Statements[d.To].Merge
	return d.Updates && from != nil && to != nil && from.Key() == to.Key()
}

// keepsOrder reports whether the schedule runs the earlier point of each of a dependence's pairs first.
func (n *Nest) keepsOrder(i int) bool {
	from, to, pairs := n.Statements[n.dependences[i].From], n.Statements[n.dependences[i].To], n.pairs[i]
	if n.isFree(i) {
		return true
	}
	for loop := range poly.Shared(from.Place, to.Place) {
		if !pairs.agreeing(loop).implies(poly.Step(loop)) {
			return false
		}
		if pairs.agreeing(loop + 1).isEmpty() {
			return true
		}
	}
	return slices.Compare(from.Place, to.Place) < 0
}

// violation describes a dependence, with its distances in the source's loops.
func (n *Nest) violation(i int, fate string) error {
	d := &n.dependences[i]
	from, to := n.Statements[d.From], n.Statements[d.To]
	var distances []string
	for loop := range poly.Shared(from.source.Place, to.source.Place) {
		if lo, hi := d.Distance(loop); lo == hi {
			distances = append(distances, fmt.Sprint(lo))
		} else {
			distances = append(distances, fmt.Sprintf("%d..%d", lo, hi))
		}
	}
	verbs := map[bool]string{false: "reads", true: "writes"}
	return fmt.Errorf("%s %s an element of %s that %s %s later, at a distance of (%s) in the source's loops, and that %s",
		from.Name, verbs[d.FromWrite], d.Tensor.Name, to.Name, verbs[d.ToWrite], strings.Join(distances, ", "), fate)
}

// within yields each dependence inside one of a statement's loops, with its
// pairs that are in the same run of a loop at some depth.
func (n *Nest) within(s *Statement, loop, depth int) iter.Seq2[int, pairs] {
	return func(yield func(int, pairs) bool) {
		for i, d := range n.dependences {
			if s.shares(n.Statements[d.From], loop) && s.shares(n.Statements[d.To], loop) && !yield(i, n.pairs[i].agreeing(depth)) {
				return
			}
		}
	}
}

// Carried says why the iterations of a loop are not independent, or returns nil.
// The loop is asked as if it were moved out to a depth.
func (n *Nest) Carried(s *Statement, loop, depth int) error {
	for i, pairs := range n.within(s, loop, depth) {
		if pairs.moves(loop) {
			return n.violation(i, fmt.Sprintf("is carried by d%d", loop))
		}
	}
	return nil
}

// IsForward reports whether no dependence goes backwards along a loop, within
// one run of the loop at some depth. Loops that all are can be tiled together.
func (n *Nest) IsForward(s *Statement, loop, depth int) bool {
	for i, pairs := range n.within(s, loop, depth) {
		if !n.isFree(i) && !pairs.implies(poly.Step(loop)) {
			return false
		}
	}
	return true
}

// checkMarks says why a statement's loops cannot run as they are marked, or returns nil.
func (n *Nest) checkMarks(s *Statement) error {
	threads := 0
	for loop, m := range s.Marks {
		if !m.Parallel {
			continue
		}
		if threads++; threads > 1 || loop >= s.band() {
			return errors.New("a parallel loop lies outside every other that is parallel, unrolled or in lanes")
		}
		if n.Inside(s, loop)[0] != s {
			continue // it is checked once, for the first
		}
		if err := n.Carried(s, loop, loop); err != nil {
			return err
		}
	}
	if s.band() == s.Depth() {
		return nil
	}
	if len(n.Inside(s, s.band())) > 1 {
		return fmt.Errorf("d%d holds other statements too: distribute it first", s.band())
	}
	if err := s.checkShape(); err != nil {
		return err
	}
	return n.checkBox(s, s.band())
}

// band returns the outermost loop of the statement's register tile, or its depth if it has none.
func (s *Statement) band() int {
	if loop := slices.IndexFunc(s.Marks, func(m Mark) bool { return m.Lanes || m.Copies > 1 }); loop >= 0 {
		return loop
	}
	return s.Depth()
}

// mostCopies bounds a register tile, and so the size of the code.
const mostCopies = 256

func (s *Statement) checkShape() error {
	copies, reductions := 1, s.Reductions()
	for loop, m := range s.Marks {
		if copies *= min(max(m.Copies, 1), mostCopies+1); copies > mostCopies {
			return fmt.Errorf("a register tile has at most %d copies", mostCopies)
		}
		if reductions.Has(loop) && s.Merge == nil && (m.Lanes || m.Copies > 1 && reductions>>(loop+1) != 0) {
			return fmt.Errorf("d%d is a reduction that is not reorderable under this contract", loop)
		}
		indices := slices.Clone(s.source.Index)
		ir.Walk(func(e *ir.Expr) { indices = append(indices, e.Index...) }, s.Step)
		if m.Lanes && !isLinear(ir.SubstAll(indices, s.origin), loop) {
			return fmt.Errorf("an index divides d%d, so its elements are not evenly spaced", loop)
		}
	}
	return nil
}

func isLinear(indices []ir.Affine, loop int) bool {
	return !slices.ContainsFunc(indices, func(a ir.Affine) bool { _, linear := a.Stride(loop); return !linear })
}

// checkBox says why a box of a statement's points, in its loops from one on, is
// not a map or a fold, or returns nil. The box lies within the domain, so it
// holds any mixture of the coordinates of two of its points.
func (n *Nest) checkBox(s *Statement, first int) error {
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
	for i, pairs := range n.within(s, first, first) {
		for loop := first; loop < s.Depth(); loop++ {
			folds := n.dependences[i].Updates && s.Reductions().Has(loop)
			if !folds && pairs.and(mixtures...).moves(loop) {
				return n.violation(i, fmt.Sprintf("is carried by d%d, within the register tile", loop))
			}
		}
	}
	return nil
}
