package polyhedral

// From sets of points to loops. A loop's bounds are the conditions that all of
// its statements meet, once their inner loops are projected away. It may visit
// more points than one of them has, so each statement at last tests whatever
// the loops around it have not made sure of.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// An Extent is the range of a loop, in the variables of those outside it.
type Extent struct {
	Lower, Upper []ir.Affine // it runs from the greatest of the first to the least of the second
	Conditions   poly.Set    // the same, as conditions on its variable

	endless bool // whether its statements end at sizes that cannot be compared
}

// shadow returns what holds of a statement's outermost loops, and perhaps of one more.
func (s *Statement) shadow(depth, also int) poly.Set {
	set := s.Domain()
	for loop := s.Depth() - 1; loop >= depth; loop-- {
		if loop != also {
			set = set.Without(loop)
		}
	}
	return set
}

// ExtentOf returns a range that covers a loop of some statements, in terms of the outermost loops.
func ExtentOf(statements []*Statement, loop, depth int, known poly.Set) (e Extent) {
	least, most := poly.Unbounded, -poly.Unbounded
	var candidates poly.Set
	seen := map[ir.Key]bool{}
	statements = slices.DeleteFunc(slices.Clone(statements), func(s *Statement) bool {
		repeats := seen[s.points]
		seen[s.points] = true
		return repeats
	})
	for _, s := range statements {
		lo, hi := s.Domain().Range(ir.Var(loop))
		least, most, candidates = min(least, lo), max(most, hi), candidates.And(s.shadow(depth, loop)...)
	}
	clear(seen)
	candidates = slices.DeleteFunc(candidates, func(c ir.Affine) bool {
		key := poly.KeyOf(poly.Set{c})
		repeats := seen[key]
		seen[key] = true
		stride, linear := c.Stride(loop)
		return repeats || stride == 0 || !linear || slices.ContainsFunc(statements, func(s *Statement) bool { return !s.Domain().Implies(c) })
	})
	ends := func(sign int) bool {
		return slices.ContainsFunc(candidates, func(c ir.Affine) bool { stride, _ := c.Stride(loop); return stride*sign < 0 })
	}
	if least > -poly.Unbounded || !ends(-1) {
		e.endless, candidates = least == -poly.Unbounded, candidates.And(ir.Var(loop).Plus(-least))
	}
	if most < poly.Unbounded || !ends(1) {
		e.endless, candidates = e.endless || most == poly.Unbounded, candidates.And(ir.Fixed(most).Sub(ir.Var(loop)))
	}
	e.Conditions = candidates.Simplify(known)
	for _, c := range e.Conditions {
		stride, _ := c.Stride(loop)
		if rest := c.Sub(ir.Var(loop).Times(stride)); stride > 0 {
			e.Lower = append(e.Lower, rest.Times(-1).Plus(stride-1).FloorDiv(stride))
		} else {
			e.Upper = append(e.Upper, rest.FloorDiv(-stride))
		}
	}
	return e
}

// Untested returns the statement's conditions on its outermost loops that are not yet known.
func (s *Statement) Untested(depth int, known poly.Set) poly.Set {
	return slices.DeleteFunc(s.Domain(), func(c ir.Affine) bool { return ir.LoopsOf(c)>>depth != 0 }).Simplify(known)
}
