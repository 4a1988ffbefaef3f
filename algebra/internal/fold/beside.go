package fold

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Match is the merge of a fold that lacks a combiner for some output.
type Match struct {
	properties.Widened
	Grounds   Grounds // the last, of those of its parts
	DropsNaN  bool    // whether, with a NaN or an infinity among the terms, its results may be finite and wrong
	Citations rules.Citations
}

// Grounds say how a merge was found.
type Grounds uint8

// The grounds.
const (
	ByOperator Grounds = iota
	BySummary
	ByClosure
	ByChoice
	ByInsertion
)

// Match returns the merge of a regular fold, or nil. Outputs that use none of
// each other's state merge side by side, each group in its own way. Given an
// initial value, constant returns the constant that it is, or nil.
//
// Without a merge, exhausted says whether the search was cut short.
func (m *Matcher) Match(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) (_ *Match, exhausted bool) {
	if slices.ContainsFunc(s.Outputs, func(out ir.Output) bool { return out.Init == nil && out.Value.UsesAcc() }) {
		return nil, false
	}
	found, exhausted := m.matchParts(s, groups(s), constant, m.matchGroup)
	if found != nil {
		return found, false
	}
	if counting := countingInFloats(s, constant); counting != nil {
		if found, _ = m.matchParts(counting, groups(counting), constant, m.matchGroup); found != nil && found.Rounds {
			return found, false
		}
	}
	return nil, exhausted
}

// A search finds the merge of some outputs that use no others' state.
type search func(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) (_ *Match, exhausted bool)

// matchParts puts together the merges of parts that cover a stage's outputs.
func (m *Matcher) matchParts(s *ir.Stage, parts [][]int, constant func(*ir.Expr) *ir.Expr, match search) (_ *Match, exhausted bool) {
	wide, n := *s, len(s.Outputs)
	wide.Outputs = slices.Clone(s.Outputs)
	merge := &properties.Mergeable{Identity: make([]*ir.Expr, n), Merge: make([]*ir.Expr, n), Exact: true}
	whole := &Match{Widened: properties.Widened{Stage: &wide, Merge: merge, Commutes: true}}
	for _, places := range parts {
		part, exhausted := match(subset(s, places), constant)
		if part == nil || !whole.include(part, places) {
			return nil, exhausted
		}
	}
	return whole, false
}

// include adds the merge of the outputs at some places. It reports whether
// that starts and steps as the earlier parts do, in the outputs that it shares with them.
func (whole *Match) include(part *Match, places []int) bool {
	wide, merge := whole.Stage, whole.Merge
	for _, out := range part.Stage.Outputs[len(places):] {
		if slices.ContainsFunc(wide.Outputs, func(old ir.Output) bool { return old.Tensor.Name == out.Tensor.Name }) {
			out.Tensor.Name += fmt.Sprint(".", len(wide.Outputs))
		}
		places, wide.Outputs = append(places, len(wide.Outputs)), append(wide.Outputs, out)
		merge.Identity, merge.Merge = append(merge.Identity, nil), append(merge.Merge, nil)
	}
	place := func(i int) int { return places[i] }
	for i, out := range part.Stage.Outputs {
		out.Value = renumber(out.Value, place)
		if at := place(i); merge.Merge[at] == nil {
			wide.Outputs[at], merge.Identity[at], merge.Merge[at] = out, part.Merge.Identity[i], renumber(part.Merge.Merge[i], place)
		} else if merge.Identity[at].Key() != part.Merge.Identity[i].Key() || wide.Outputs[at].Value.Key() != out.Value.Key() {
			return false
		}
	}
	if part.Spoiled != nil {
		whole.Spoil(renumber(part.Spoiled, place))
	}
	merge.Exact = merge.Exact && part.Merge.Exact && part.Spoiled == nil
	whole.Commutes, whole.Rounds, whole.DropsNaN = whole.Commutes && part.Commutes, whole.Rounds || part.Rounds, whole.DropsNaN || part.DropsNaN
	whole.Grounds = max(whole.Grounds, part.Grounds)
	whole.Citations.Add(part.Citations...)
	return true
}

// matchGroup is a search for outputs that share state. They may be masked, or
// be several summaries with a part in common, as two variances have one count.
func (m *Matcher) matchGroup(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) (_ *Match, exhausted bool) {
	found, exhausted := m.matchWhole(s, constant)
	if found != nil {
		return found, false
	}
	if inner, mask := unmasked(s); inner != nil {
		if found, _ = m.matchGroup(inner, constant); found != nil {
			for i, out := range found.Stage.Outputs {
				found.Stage.Outputs[i].Value = mask(out.Value, i)
			}
		}
	} else if parts := cones(s); len(parts) > 1 {
		found, _ = m.matchParts(s, parts, constant, m.matchWhole)
	}
	return found, exhausted && found == nil
}

func (m *Matcher) matchWhole(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) (_ *Match, exhausted bool) {
	combiners, _ := Combiners(m.book, s)
	if combiners == nil {
		return m.matchBody(s, constant)
	}
	combiner := combiners[0] // which uses no other output, and so is alone
	if combiner.Commutes {
		combiner.Citations.Facts(m.book, combiner.Op, combiner.Identity.Type, properties.Commutative)
	}
	return &Match{Widened: properties.Widened{Stage: s, Merge: Mergeable(combiners), Commutes: combiner.Commutes}, Citations: combiner.Citations}, false
}

// cone returns state i and those on which its step depends, however indirectly, in order.
func cone(steps []*ir.Expr, i int) []int {
	found := []int{i}
	for next := 0; next < len(found); next++ {
		ir.Walk(func(e *ir.Expr) {
			if e.Op == ir.OpAcc && !slices.Contains(found, int(e.Bits)) {
				found = append(found, int(e.Bits))
			}
		}, steps[found[next]])
	}
	slices.Sort(found)
	return found
}

// cones returns those of a stage's outputs that are within no other.
func cones(s *ir.Stage) (all [][]int) {
	var steps []*ir.Expr
	for _, out := range s.Outputs {
		steps = append(steps, out.Value)
	}
	for i := range steps {
		if slices.ContainsFunc(all, func(other []int) bool { return slices.Contains(other, i) }) {
			continue
		}
		own := cone(steps, i)
		all = append(slices.DeleteFunc(all, func(other []int) bool {
			return !slices.ContainsFunc(other, func(j int) bool { return !slices.Contains(own, j) })
		}), own)
	}
	return all
}

// groups divides a stage's outputs so that none uses the state of another group.
func groups(s *ir.Stage) (all [][]int) {
	for i, out := range s.Outputs {
		group := []int{i}
		ir.Walk(func(e *ir.Expr) {
			if e.Op == ir.OpAcc {
				group = append(group, int(e.Bits))
			}
		}, out.Value)
		all = slices.DeleteFunc(all, func(other []int) bool {
			meets := slices.ContainsFunc(other, func(j int) bool { return slices.Contains(group, j) })
			if meets {
				group = append(group, other...)
			}
			return meets
		})
		slices.Sort(group)
		all = append(all, slices.Compact(group))
	}
	return all
}

// subset returns a stage with one group of its outputs.
func subset(s *ir.Stage, places []int) *ir.Stage {
	part := *s
	part.Outputs = nil
	for _, place := range places {
		out := s.Outputs[place]
		out.Value = renumber(out.Value, func(i int) int { return slices.Index(places, i) })
		part.Outputs = append(part.Outputs, out)
	}
	return &part
}

// renumber moves the accumulators and placeholders of e to other outputs.
func renumber(e *ir.Expr, to func(int) int) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch e.Op {
		case ir.OpAcc:
			return ir.Acc(e.Type, to(int(e.Bits)))
		case ir.OpParam:
			return ir.Param(e.Type, to(int(e.Bits)))
		default:
			return e
		}
	})
}
