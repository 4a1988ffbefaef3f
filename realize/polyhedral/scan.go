package polyhedral

// From sets of points to loops. A loop's bounds are the conditions that all of
// its statements meet, once their inner loops are projected away. It may visit
// more points than one of them has, so each statement at last tests whatever
// the loops around it have not made sure of.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// An extent is the range of a loop, in the variables of those outside it.
type extent struct {
	lower, upper []ir.Affine // it runs from the greatest of the first to the least of the second
	conditions   poly.Set    // the same, as conditions on its variable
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

// extentOf returns a range that covers a loop of some statements, in terms of the outermost loops.
func extentOf(statements []*Statement, loop, depth int, known poly.Set) (e extent) {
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
	e.conditions = candidates.And(ir.Var(loop).Plus(-least), ir.Fixed(most).Sub(ir.Var(loop))).Simplify(known)
	for _, c := range e.conditions {
		stride, _ := c.Stride(loop)
		if rest := c.Sub(ir.Var(loop).Times(stride)); stride > 0 {
			e.lower = append(e.lower, rest.Times(-1).Plus(stride-1).FloorDiv(stride))
		} else {
			e.upper = append(e.upper, rest.FloorDiv(-stride))
		}
	}
	return e
}

// untested returns the statement's conditions on its outermost loops that are not yet known.
func (s *Statement) untested(depth int, known poly.Set) poly.Set {
	return slices.DeleteFunc(s.Domain(), func(c ir.Affine) bool { return ir.LoopsOf(c)>>depth != 0 }).Simplify(known)
}

// String writes the loops as they now are, with each statement's name.
func (n *Schedule) String() string {
	var out strings.Builder
	n.print(&out, n.Inside(nil, -1), 0, nil)
	return out.String()
}

func (n *Schedule) print(out *strings.Builder, statements []*Statement, depth int, known poly.Set) {
	indent := strings.Repeat("  ", depth+1)
	for _, child := range Children(statements, depth) {
		s := child[0]
		if s.Depth() == depth {
			store := ir.Read(s.source.Tensor, ir.SubstAll(s.source.Index, s.origin)...)
			fmt.Fprintf(out, "%s%s: %s = %s", indent, s.Name, store, s.source.Value.Subst(s.origin))
			if conditions := s.untested(depth, known); len(conditions) > 0 {
				fmt.Fprintf(out, " where %s >= 0", list("min", conditions))
			}
			out.WriteString("\n")
			continue
		}
		e := extentOf(child, depth, depth, known)
		fmt.Fprintf(out, "%sfor d%d from %s to %s%s\n", indent, depth, list("max", e.lower), list("min", e.upper), s.Marks[depth])
		n.print(out, child, depth+1, known.And(e.conditions...))
	}
}

func list(function string, items []ir.Affine) string {
	texts := make([]string, len(items))
	for i, a := range items {
		texts[i] = a.String()
	}
	if len(items) == 1 {
		return texts[0]
	}
	return function + "(" + strings.Join(texts, ", ") + ")"
}

// String returns the words that follow a loop's bounds.
func (m Mark) String() (text string) {
	if m.Parallel {
		text += ", in parallel"
	}
	if m.Lanes {
		text += ", in lanes"
	}
	if m.Copies > 1 {
		text += fmt.Sprintf(", %d at a time", m.Copies)
	}
	return text
}
