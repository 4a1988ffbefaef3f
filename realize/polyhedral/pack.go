package polyhedral

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/directive"
)

// Pack has a statement read a tensor from a copy, which is made before each run of a loop.
func (n *Schedule) Pack(s *Statement, tensor string, loop int) (*Schedule, error) {
	accesses := s.Accesses()[1:]
	i := slices.IndexFunc(accesses, func(a poly.Access) bool { return a.Tensor.Name == tensor })
	if i < 0 {
		return nil, directive.Invalid("%s does not read %s", s.Name, tensor)
	}
	t := accesses[i].Tensor
	if loop >= s.Depth() || len(s.PackedReads(t, loop)) == 0 || slices.ContainsFunc(s.Marks, func(m Mark) bool { return slices.Contains(m.Packs, t) }) {
		return nil, errors.New("what is packed is read along the lanes at evenly spaced places, and is packed once")
	}
	return n.change([]*Statement{s}, func(s *Statement) { s.Marks[loop].Packs = append(slices.Clip(s.Marks[loop].Packs), t) })
}

// Lane returns the loop that lies across the lanes, or -1.
func (s *Statement) Lane() int {
	return slices.IndexFunc(s.Marks, func(m Mark) bool { return m.Lanes })
}

// PackedReads returns the reads of a tensor that a copy before a loop serves: those
// that move with the lanes, and in even steps with the loops from that one on.
func (s *Statement) PackedReads(t *ir.Tensor, loop int) (reads []*ir.Expr) {
	_, step := s.Store()
	divides := func(a ir.Affine) bool {
		return slices.ContainsFunc(a.Terms, func(t ir.Term) bool { return t.Of != nil && ir.LoopsOf(*t.Of)>>loop != 0 })
	}
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpRead && e.Tensor == t && s.Lane() >= 0 && e.Loops().Has(s.Lane()) && !slices.ContainsFunc(e.Index, divides) {
			reads = append(reads, e)
		}
	}, step)
	return reads
}

// checkPacks says why a copy could be out of date when it is read, or has no size, or returns nil.
func (n *Schedule) checkPacks(s *Statement) error {
	for loop, m := range s.Marks {
		if len(m.Packs) == 0 {
			continue
		}
		if loop > s.Band() || len(n.members(s, loop)) > 1 || slices.ContainsFunc(s.Marks[loop:], func(m Mark) bool { return m.Parallel }) {
			return errors.New("a copy is made inside any parallel loop and outside the register tile, for a statement that is alone in its loop")
		}
		if slices.ContainsFunc(m.Packs, func(t *ir.Tensor) bool { return !s.hasBoundedCopy(t, loop) }) {
			return errors.New("a copy has a fixed size, so it is made inside a tile of each dynamic loop")
		}
		for d, pairs := range n.within(s, loop, loop) {
			if d.FromWrite && !d.ToWrite && !d.Updates && slices.Contains(m.Packs, d.Tensor) && !pairs.isEmpty() {
				return violation{d, fmt.Sprintf("would not be in a copy made before d%d", loop)}
			}
		}
	}
	return nil
}

func (s *Statement) hasBoundedCopy(t *ir.Tensor, loop int) bool {
	for _, read := range s.PackedReads(t, loop) {
		for d, index := range read.Index {
			if !t.Shape[d].IsFixed() && s.Reach(index, loop) == poly.Unbounded {
				return false
			}
		}
	}
	return true
}

// Reach bounds how many elements an index passes over, while each loop from a depth on covers its extent.
func (s *Statement) Reach(index ir.Affine, depth int) int {
	count := 1
	for l := range (ir.LoopsOf(index) &^ (1<<depth - 1)).All {
		e, longest := ExtentOf([]*Statement{s}, l, depth, nil), poly.Unbounded
		for _, lo := range e.Lower {
			for _, hi := range e.Upper {
				if length := hi.Sub(lo); length.IsFixed() {
					longest = min(longest, max(length.Const, 0))
				}
			}
		}
		stride, _ := index.Stride(l)
		count = min(count+max(stride, -stride)*longest, poly.Unbounded)
	}
	return count
}
