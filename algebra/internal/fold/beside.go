package fold

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Match is the merge of a fold that lacks a combiner for some output.
type Match struct {
	properties.Widened
	Commutes  bool // whether the pieces may be merged in any order
	Rounds    bool // whether it uses a declared merge that holds only over the reals
	Chooses   bool // whether it uses a body as its own merge
	Citations rules.Citations
}

// Match returns the merge of a regular fold, or nil. Outputs that use none of
// each other's state merge side by side, each group in its own way. Given an
// initial value, constant returns the constant that it is, or nil.
//
// Without a merge, exhausted says whether the search was cut short.
func (m *Matcher) Match(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) (_ *Match, exhausted bool) {
	if slices.ContainsFunc(s.Outputs, func(out ir.Output) bool { return out.Init == nil && out.Value.UsesAcc() }) {
		return nil, false
	}
	wide, n := *s, len(s.Outputs)
	wide.Outputs = slices.Clone(s.Outputs)
	merge := &properties.Mergeable{Identity: make([]*ir.Expr, n), Merge: make([]*ir.Expr, n), Exact: true}
	whole := &Match{Widened: properties.Widened{Stage: &wide, Merge: merge}, Commutes: true}
	for _, places := range groups(s) {
		part, exhausted := m.matchGroup(subset(s, places), constant)
		if part == nil {
			return nil, exhausted
		}
		for range part.Stage.Outputs[len(places):] {
			places, wide.Outputs = append(places, len(wide.Outputs)), append(wide.Outputs, ir.Output{})
			merge.Identity, merge.Merge = append(merge.Identity, nil), append(merge.Merge, nil)
		}
		place := func(i int) int { return places[i] }
		for i, out := range part.Stage.Outputs {
			out.Value = renumber(out.Value, place)
			wide.Outputs[place(i)], merge.Identity[place(i)], merge.Merge[place(i)] = out, part.Merge.Identity[i], renumber(part.Merge.Merge[i], place)
		}
		merge.Exact, whole.Commutes, whole.Rounds = merge.Exact && part.Merge.Exact, whole.Commutes && part.Commutes, whole.Rounds || part.Rounds
		whole.Chooses = whole.Chooses || part.Chooses
		whole.Citations.Add(part.Citations...)
	}
	return whole, false
}

func (m *Matcher) matchGroup(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) (_ *Match, exhausted bool) {
	combiners, _ := Combiners(m.book, s)
	if combiners == nil {
		return m.matchBody(s, constant)
	}
	combiner := combiners[0] // which uses no other output, and so is alone
	if combiner.Commutes {
		combiner.Citations.Facts(m.book, combiner.Op, combiner.Identity.Type, properties.Commutative)
	}
	return &Match{Widened: properties.Widened{Stage: s, Merge: Mergeable(combiners)}, Commutes: combiner.Commutes, Citations: combiner.Citations}, false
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
