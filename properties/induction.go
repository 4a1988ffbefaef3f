package properties

import (
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/equation"
	"github.com/lawloom/lawloom/properties/internal/falsify"
)

// This file says what must be true for a declared summary to hold. A reachable
// state is the fold of a piece, so each rule becomes an equation about the elements
// of pieces of some lengths.

// A state is an expression for each part of a summary's state.
type state = []*ir.Expr

// substitute returns exprs with ir.Acc(i) replaced by acc[i], and ir.Param(i) by params[i].
func substitute(exprs, acc, params []*ir.Expr) state {
	next := make(state, len(exprs))
	for i, e := range exprs {
		next[i] = e.Rewrite(func(e *ir.Expr) *ir.Expr {
			switch e.Op {
			case ir.OpAcc:
				return acc[e.Bits]
			case ir.OpParam:
				return params[e.Bits]
			default:
				return e
			}
		})
	}
	return next
}

func (s *DeclaredSummary) step(from state, element []*ir.Expr) state {
	return substitute(s.Step, from, element)
}

func (s *DeclaredSummary) merge(left, right state) state { return substitute(s.Merge, left, right) }

// A supply hands out new variables.
type supply []Variable

func (s *supply) fresh(like []Variable) []*ir.Expr {
	params := make([]*ir.Expr, len(like))
	for i, v := range like {
		params[i], *s = ir.Param(v.Type, len(*s)), append(*s, v)
	}
	return params
}

// A summaryRule is an equation between states, given the state of each of some
// pieces and the state of all of them in a row.
type summaryRule struct {
	fault, left, right string
	lengths            [][]int // of the pieces, in each trial
	sides              func(s *DeclaredSummary, pieces []state, whole state) (left, right state)
}

// rules lists the rules in the order of checking. The lengths outgrow
// the state, so that every part of it is filled and then has to let go.
func (s *DeclaredSummary) rules() []summaryRule {
	const longest = 12 // a piece is one expression, which may double with each element
	full := min(len(s.State)+1, longest)
	pairs := [][]int{{1, 1}, {2, 1}, {1, 2}, {2, 2}, {full, full}, {21, 13}} // the last for a count that only matters late
	rules := []summaryRule{
		{"does not have its initial state as an identity", "in the piece's state", "after merging with an empty piece", [][]int{{0, 0}, {1, 0}, {0, 1}, {full, 0}, {0, full}},
			func(s *DeclaredSummary, p []state, whole state) (state, state) { return whole, s.merge(p[0], p[1]) }},
		{"is not associative", "when merged from the left", "when merged from the right", [][]int{{1, 1, 1}, {2, 1, 3}},
			func(s *DeclaredSummary, p []state, _ state) (state, state) {
				return s.merge(s.merge(p[0], p[1]), p[2]), s.merge(p[0], s.merge(p[1], p[2]))
			}},
		{"has a merge that disagrees with its step", "after stepping through all", "after merging", pairs,
			func(s *DeclaredSummary, p []state, whole state) (state, state) { return whole, s.merge(p[0], p[1]) }},
		{"is not commutative", "when merged in order", "when merged the other way round", pairs[:5],
			func(s *DeclaredSummary, p []state, _ state) (state, state) {
				return s.merge(p[0], p[1]), s.merge(p[1], p[0])
			}},
	}
	if s.Ordered {
		return rules[:len(rules)-1]
	}
	return rules
}

// obligations returns what the summary says of the states that short pieces reach.
func (s *DeclaredSummary) obligations() []obligation {
	var all []obligation
	for _, rule := range s.rules() {
		for _, lengths := range rule.lengths {
			var vars supply
			pieces, whole := make([]state, len(lengths)), s.Init
			for i, length := range lengths {
				pieces[i] = s.Init
				for range length {
					element := vars.fresh(s.Inputs)
					pieces[i], whole = s.step(pieces[i], element), s.step(whole, element)
				}
			}
			o := obligation{fault: rule.fault, point: s.pieces(lengths)}
			o.Exact = s.Exact
			o.Left, o.Right = rule.sides(s, pieces, whole)
			for _, v := range s.State {
				o.sides = append(o.sides, [2]string{v.Name + " " + rule.left, rule.right + " it"})
			}
			all = append(all, o.withVars(vars))
		}
	}
	if doublings := s.doublings(); doublings > 0 {
		all = append(all, s.afterLongPieces(doublings))
	}
	return all
}

// doublings returns how often a piece must be doubled for a count of its elements
// to pass the summary's constants or, if it is exact, to be rounded or to wrap.
func (s *DeclaredSummary) doublings() int {
	const most = 32 // which wraps an i32, and is past where an f32 counts
	if s.Exact {
		return most
	}
	least, largest := 1.0, 1.0
	ir.Walk(func(e *ir.Expr) {
		if size := math.Abs(e.Type.Float(e.Bits)); e.Op == ir.OpConst && 0 < size && size < math.Inf(1) {
			least, largest = min(least, size), max(largest, size)
		}
	}, slices.Concat(s.Init, s.Step, s.Merge)...)
	if ratio := largest / least; ratio > 4 { // the short pieces reach no further
		return min(math.Ilogb(ratio), most-1) + 1
	}
	return 0
}

// afterLongPieces says that the merge agrees with the step after 2, 4, 8, … copies
// of one element. The state of those is found by merging it with itself.
func (s *DeclaredSummary) afterLongPieces(doublings int) obligation {
	var vars supply
	long := s.step(s.Init, vars.fresh(s.Inputs))
	first, second := vars.fresh(s.Inputs), vars.fresh(s.Inputs)
	stepped := func(from state) state { return s.step(s.step(from, first), second) }
	o := obligation{fault: "has a merge that disagrees with its step", point: s.pieces([]int{1, 2})}
	o.Exact = s.Exact
	for k := range doublings {
		long = s.merge(long, long)
		o.Left, o.Right = append(o.Left, stepped(long)...), append(o.Right, s.merge(long, stepped(s.Init))...)
		for _, v := range s.State {
			left := fmt.Sprintf("with the first repeated %d times, %s after stepping through all", uint64(2)<<k, v.Name)
			o.sides = append(o.sides, [2]string{left, "after merging it"})
		}
	}
	return o.withVars(vars)
}

// pieces returns a function that writes values as pieces of these lengths.
func (s *DeclaredSummary) pieces(lengths []int) func([]string) string {
	return func(values []string) string {
		texts := make([]string, len(lengths))
		for i, length := range lengths {
			elements := make([]string, length)
			for k := range elements {
				if elements[k], values = joined(values[:len(s.Inputs)]), values[len(s.Inputs):]; len(s.Inputs) > 1 {
					elements[k] = "(" + elements[k] + ")"
				}
			}
			texts[i] = "[" + joined(elements) + "]"
		}
		return "the pieces " + joined(texts)
	}
}

// induction returns equations that imply all that the summary says, for pieces of
// every length. They take a state to be the initial one or any finite one, so
// they fail for a summary that relies on an invariant of its states.
func (s *DeclaredSummary) induction() []equation.Equation {
	var vars supply
	first, second, element := vars.fresh(s.State), vars.fresh(s.State), vars.fresh(s.Inputs)
	var all []equation.Equation
	equal := func(left, right state) {
		all = append(all, obligation{Equation: equation.Equation{Left: left, Right: right, Exact: s.Exact}}.withVars(vars).Equation)
	}
	for _, a := range []state{s.Init, first} {
		equal(a, s.merge(a, s.Init))
		for _, b := range []state{s.Init, second} {
			equal(s.step(s.merge(a, b), element), s.merge(a, s.step(b, element)))
			if !s.Ordered {
				equal(s.merge(a, b), s.merge(b, a))
			}
		}
		for _, part := range s.step(a, element) {
			if !s.Exact && part.Type.IsFloat() { // a step must lead to a finite state
				equal(state{ir.Apply(ir.OpLt, ir.Apply(ir.OpAbs, part), ir.Number(part.Type, math.Inf(1)))}, state{isTrue})
			}
		}
	}
	return all
}

// mergingEmpties returns the summary with a merge that is defined for two empty
// pieces. As it is usually written, it divides by a count of zero or subtracts
// infinities there, although the answer can only be the empty state.
func (s *DeclaredSummary) mergingEmpties() *DeclaredSummary {
	if s.Exact || falsify.Run(equation.Equation{Left: s.Init, Right: s.merge(s.Init, s.Init)}, 1).Outcome != falsify.RightUndefined {
		return s
	}
	var empty *ir.Expr
	for i, init := range s.Init {
		both := ir.Apply(ir.OpAnd, ir.Apply(ir.OpEq, ir.Acc(init.Type, i), init), ir.Apply(ir.OpEq, ir.Param(init.Type, i), init))
		if i > 0 {
			both = ir.Apply(ir.OpAnd, empty, both)
		}
		empty = both
	}
	next := *s
	next.Merge = make(state, len(s.Merge))
	for i, merged := range s.Merge {
		next.Merge[i] = ir.Apply(ir.OpSelect, empty, s.Init[i], merged)
	}
	return &next
}
