package polyhedral

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/directive"
)

const (
	// mostLoops bounds a statement's depth, and so the time that a question about it takes.
	mostLoops = 16
	// LargestFactor bounds a skew or a shift. One that is solved for, and would
	// be larger, is not mending a distance but keeping two loops apart.
	LargestFactor = 64
	// LargestTile keeps every bound far from overflow.
	LargestTile = 1 << 20
)

func distinct(loops []int) error {
	if len(slices.Compact(slices.Sorted(slices.Values(loops)))) < len(loops) {
		return errors.New("a loop is named twice")
	}
	return nil
}

// perfect returns the statements of a band of loops, if each of them lies in all of it.
func (n *Schedule) perfect(s *Statement, loops ...int) ([]*Statement, error) {
	outer, inner := slices.Min(loops), slices.Max(loops)
	if err := distinct(loops); err != nil {
		return nil, err
	}
	if inside := n.Inside(s, outer); len(inside) == len(n.Inside(s, inner)) {
		return inside, nil
	}
	return nil, fmt.Errorf("d%d holds statements that are not in d%d: distribute or join first", outer, inner)
}

// Interchange puts some loops in this order, in the places that they have
// together. A statement that is only in the outer ones keeps its variables, and
// so runs beside the iteration that has the same values: before it or after.
func (n *Schedule) Interchange(s *Statement, order []int) (*Schedule, error) {
	outer, inner := slices.Min(order), slices.Max(order)
	if err := distinct(order); err != nil {
		return nil, err
	}
	moved, all := n.Inside(s, inner), n.Inside(s, outer)
	if len(moved) < len(all) && slices.ContainsFunc(s.Marks[outer:inner+1], func(m Mark) bool { return m.Parallel }) {
		return nil, errors.New("the loops of an imperfect nest are interchanged before they are made parallel")
	}
	placed := func(shift int) (*Schedule, error) {
		return n.change(all, func(other *Statement) {
			if other.Shares(s, inner) {
				vars, marks := ir.Vars(other.Depth()), slices.Clone(other.Marks)
				for i, place := range slices.Sorted(slices.Values(order)) {
					vars[order[i]], other.Marks[place] = ir.Var(place), marks[order[i]]
				}
				other.restate(vars)
			}
			if other.Shares(s, outer+1) {
				other.Place[outer+1] += shift
			}
		})
	}
	next, err := placed(0)
	if reach := all[len(all)-1].Place[outer+1] - all[0].Place[outer+1] + 1; len(moved) < len(all) {
		for _, shift := range []int{reach, -reach} {
			if other, refusal := placed(shift); err != nil && refusal == nil {
				return other, nil
			}
		}
	}
	return next, err
}

// Tile adds a loop over the pieces of each of some loops, in this order, outside them all.
func (n *Schedule) Tile(s *Statement, cuts []directive.Cut) (*Schedule, error) {
	var loops []int
	for _, c := range cuts {
		if loops = append(loops, c.Loop); c.Size > LargestTile {
			return nil, fmt.Errorf("a tile has at most %d iterations", LargestTile)
		}
	}
	inside, err := n.perfect(s, loops...)
	if err != nil {
		return nil, err
	}
	first := slices.Min(loops)
	return n.deepen(inside, first, len(cuts), len(cuts) > 1, func(s *Statement) {
		for i, c := range cuts {
			within := ir.Var(c.Loop + len(cuts)).Sub(ir.Var(first + i).Times(c.Size))
			s.added = s.added.And(within, ir.Fixed(c.Size-1).Sub(within))
		}
	})
}

// Wrap puts a loop of one iteration around a loop, so that it can join a deeper nest.
func (n *Schedule) Wrap(s *Statement, loop int) (*Schedule, error) {
	return n.deepen(n.Inside(s, loop), loop, 1, false, func(s *Statement) { s.added = s.added.Equal(ir.Var(loop), ir.Affine{}) })
}

func (n *Schedule) deepen(statements []*Statement, loop, count int, reorders bool, tie func(*Statement)) (*Schedule, error) {
	if slices.ContainsFunc(statements, func(s *Statement) bool { return s.Depth()+count > mostLoops }) {
		return nil, fmt.Errorf("a statement has at most %d loops", mostLoops)
	}
	scope := statements
	if !reorders {
		scope = nil
	}
	return n.changeAmong(scope, statements, func(s *Statement) {
		s.insert(loop, count)
		tie(s)
	})
}

// Reverse runs a loop backwards.
func (n *Schedule) Reverse(s *Statement, loop int) (*Schedule, error) {
	return n.change(n.Inside(s, loop), func(s *Statement) { s.redefine(loop, ir.Var(loop).Times(-1)) })
}

// Skew adds a multiple of one loop to another. A factor of 0 is solved for: it
// is the least with which no dependence that the first loop carries goes
// backwards along the other, or if none does, with which all of them go forwards.
func (n *Schedule) Skew(s *Statement, by, loop, factor int) (*Schedule, error) {
	inside, err := n.perfect(s, by, loop)
	if by < loop {
		inside, err = n.Inside(s, loop), nil
	}
	if err != nil {
		return nil, err
	}
	reaches := func(factor, least int) bool {
		for d, pairs := range n.within(s, max(by, loop), min(by, loop)) {
			advance := poly.Step(loop).Add(poly.Step(by).Times(factor))
			if !d.isFree() && !pairs.and(poly.Step(by).Plus(-1)).implies(advance.Plus(-least)) {
				return false
			}
		}
		return true
	}
	if factor == 0 {
		least := 0
		if reaches(0, 0) {
			least = 1
		}
		if !reaches(LargestFactor, least) {
			return nil, fmt.Errorf("%w: no factor up to %d makes every dependence along d%d go forwards along d%d", directive.ErrNoSolution, LargestFactor, by, loop)
		}
		for factor = 1; !reaches(factor, least); {
			factor++
		}
	}
	if factor > LargestFactor {
		return nil, fmt.Errorf("a factor is at most %d", LargestFactor)
	}
	scope := inside
	if by < loop { // each run of the loop is only renumbered
		scope = nil
	}
	return n.changeAmong(scope, inside, func(s *Statement) { s.redefine(loop, ir.Var(loop).Sub(ir.Var(by).Times(factor))) })
}

// Shift delays a loop by some iterations. With 0, it takes the fewest that let it join the loop before it.
func (n *Schedule) Shift(s *Statement, loop, by int) (*Schedule, error) {
	if by > LargestTile {
		return nil, fmt.Errorf("a shift is at most %d", LargestTile)
	}
	if by == 0 {
		siblings := Children(n.Inside(s, loop-1), loop)
		own := slices.IndexFunc(siblings, func(child []*Statement) bool { return slices.Contains(child, s) })
		if own == 0 || siblings[own-1][0].Depth() <= loop {
			return nil, fmt.Errorf("%w: no loop comes just before d%d", directive.ErrNoSolution, loop)
		}
		for d := range distinctOf(n.between(siblings[own-1], siblings[own])) {
			if pairs := n.pairsOf(d).agreeing(loop); !pairs.isEmpty() {
				lo, _ := pairs.meter.Range(pairs.all(), poly.Step(loop))
				if by = max(by, -lo); by > LargestFactor {
					return nil, fmt.Errorf("%w: %w", directive.ErrNoSolution, violation{d, fmt.Sprintf("needs a shift of over %d", LargestFactor)})
				}
			}
		}
	}
	return n.changeAmong(nil, n.Inside(s, loop), func(s *Statement) { s.redefine(loop, ir.Var(loop).Plus(-by)) })
}

// Join moves the body of one statement's loop to the end of that of another's, beside it.
func (n *Schedule) Join(s, other *Statement, loop int) (*Schedule, error) {
	if poly.Shared(s.Place, other.Place) != loop || min(s.Depth(), other.Depth()) <= loop {
		return nil, fmt.Errorf("the statements are not in two loops d%d side by side", loop)
	}
	first, second := n.Inside(s, loop), n.Inside(other, loop)
	if both := slices.Concat(first, second); len(poly.Sizes(s.Domain().And(other.Domain()...)...)) > 0 && ExtentOf(both, loop, loop, nil).endless {
		return nil, fmt.Errorf("the two loops d%d end at dynamic sizes that cannot be compared", loop)
	}
	end := first[len(first)-1].Place[loop+1] + 1
	return n.changeAmong(n.members(s, loop-1), slices.Concat(first, second), func(moved *Statement) {
		if moved.Place[loop] != s.Place[loop] {
			moved.Place[loop], moved.Place[loop+1] = s.Place[loop], end+moved.Place[loop+1]-second[0].Place[loop+1]
		}
		moved.Marks[loop].Parallel = s.Marks[loop].Parallel || other.Marks[loop].Parallel
	})
}

// Distribute divides a loop into as many as its dependences allow.
func (n *Schedule) Distribute(s *Statement, loop int) (*Schedule, error) {
	inside, position := n.Inside(s, loop), map[*Statement]int{}
	for i, member := range inside {
		position[member] = i
	}
	var edges [][2]int
	binds := map[question]bool{}
	for d := range n.between(inside, inside) {
		edge := [2]int{position[d.from], position[d.to]}
		if d.from == d.to || len(edges) > 0 && edges[len(edges)-1] == edge {
			continue
		}
		if _, known := binds[d.question()]; !known {
			binds[d.question()] = !n.pairsOf(d).agreeing(loop).isEmpty()
		}
		if binds[d.question()] {
			edges = append(edges, edge)
		}
	}
	cycles, rank := poly.Cycles(len(inside), edges), map[int]int{}
	for place, cycle := range cycles {
		for _, i := range cycle {
			rank[inside[i].number] = place
		}
	}
	if len(cycles) == 1 {
		return nil, fmt.Errorf("the statements of d%d all depend on each other, or there is only one", loop)
	}
	moved := slices.DeleteFunc(n.Inside(s, loop-1), func(other *Statement) bool { return other.Place[loop] < s.Place[loop] })
	return n.changeAmong(nil, moved, func(other *Statement) {
		if own, divided := rank[other.number]; divided {
			other.Place[loop] += own
		} else {
			other.Place[loop] += len(cycles) - 1
		}
	})
}

// Parallelize shares the iterations of a loop among threads.
func (n *Schedule) Parallelize(s *Statement, loop int) (*Schedule, error) {
	return n.change(n.Inside(s, loop), func(s *Statement) { s.Marks[loop].Parallel = true })
}

// Vectorize lays one of a statement's loops across the lanes.
func (n *Schedule) Vectorize(s *Statement, loop int) (*Schedule, error) {
	return n.change([]*Statement{s}, func(s *Statement) {
		for l := range s.Marks {
			s.Marks[l].Lanes = l == loop
		}
	})
}

// Unroll sets a statement's register tile.
func (n *Schedule) Unroll(s *Statement, cuts []directive.Cut) (*Schedule, error) {
	return n.change([]*Statement{s}, func(s *Statement) {
		for l := range s.Marks {
			s.Marks[l].Copies = 0
		}
		for _, c := range cuts {
			s.Marks[c.Loop].Copies = c.Size
		}
	})
}
