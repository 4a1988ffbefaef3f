package fold

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/ring"
)

// Affine maps are closed under composition. If each step is one, a piece takes any state s
// to J·s + v, where v is what the body makes of zeros, and each column of J is what the
// body's linear part makes of a unit vector. That part keeps the source's spelling:
// m + a·(x - m) gives j - a·j, which for a small a is far more accurate than (1 - a)·j.

// mostLinear bounds the states, since a piece keeps their square: 20 values, which about fill the registers.
const mostLinear = 4

// closure returns a body that is affine in its states with the matrix that merges it, or nil.
func (m *Matcher) closure(b body) *proposal {
	t, n := b.steps[0].Type, len(b.steps)
	citations, isRing := m.book.Ring(t)
	if !isRing || n > mostLinear || slices.ContainsFunc(b.steps, func(step *ir.Expr) bool { return step.Type != t || t.IsFloat() && compensates(step) }) {
		return nil
	}
	parts, known := make([]*ir.Expr, n), linearParts{}
	for i, step := range b.steps {
		if parts[i] = known.of(step); parts[i] == nil {
			return nil
		}
	}
	p := &proposal{body: body{slices.Clone(b.steps), slices.Clone(b.inits)}, grounds: ByClosure, citations: citations}
	p.merge = properties.Mergeable{Identity: slices.Repeat([]*ir.Expr{ir.Const(t, 0)}, n), Exact: !t.IsFloat()}
	places := map[[2]int]int{} // of each entry of the matrix that need not be zero
	var entries [][2]int
	for i := range n {
		for _, j := range cone(b.steps, i) {
			// States that feed each other may oscillate, and a bound that goes by magnitudes then grows without end.
			if t.IsFloat() && i != j && slices.Contains(cone(b.steps, j), i) {
				return nil
			}
			places[[2]int{i, j}], entries = n+len(entries), append(entries, [2]int{i, j})
		}
	}
	// entry returns an entry of the matrix of one side, or zero.
	entry := func(side func(ir.DType, int) *ir.Expr, i, j int) *ir.Expr {
		if place, ok := places[[2]int{i, j}]; ok {
			return side(t, place)
		}
		return ir.Const(t, 0)
	}
	// applied adds to a sum row i of the later matrix times a column.
	applied := func(sum *ir.Expr, i int, column func(int) *ir.Expr) *ir.Expr {
		for _, k := range cone(b.steps, i) {
			sum = ir.Apply(ir.OpAdd, ir.Apply(ir.OpMul, column(k), entry(ir.Param, i, k)), sum)
		}
		return m.book.Simplify(sum)
	}
	for i := range n {
		p.merge.Merge = append(p.merge.Merge, applied(ir.Param(t, i), i, func(k int) *ir.Expr { return ir.Acc(t, k) }))
	}
	for number, at := range entries {
		name, start := "scale", ir.Const(t, 0)
		if number > 0 {
			name += fmt.Sprint(number + 1)
		}
		if at[0] == at[1] {
			start = ir.Number(t, 1)
		}
		column := func(k int) *ir.Expr { return entry(ir.Acc, k, at[1]) }
		step := parts[at[0]].Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpAcc {
				return column(int(e.Bits))
			}
			return e
		})
		p.names, p.steps, p.inits = append(p.names, name), append(p.steps, step), append(p.inits, start)
		p.merge.Identity, p.merge.Merge = append(p.merge.Identity, start), append(p.merge.Merge, applied(ir.Const(t, 0), at[0], column))
	}
	return p
}

// compensates reports whether a step reads a state that over the reals it does not depend on.
// Such a step measures its own rounding, as Kahan's does, and is more accurate than any merge.
func compensates(step *ir.Expr) bool {
	expanded := ring.Expand(step, (*ir.Expr).UsesAcc).Expr(step.Type)
	return rules.Contains(step, func(state *ir.Expr) bool {
		return state.Op == ir.OpAcc && !rules.Contains(expanded, func(e *ir.Expr) bool { return e.Key() == state.Key() })
	})
}

// linearParts remembers the linear part of each expression.
type linearParts map[ir.Key]*ir.Expr

// of returns e without the terms that use no state, or nil if it is not affine in the states.
func (known linearParts) of(e *ir.Expr) *ir.Expr {
	if _, seen := known[e.Key()]; !seen {
		known[e.Key()] = known.find(e)
	}
	return known[e.Key()]
}

func (known linearParts) find(e *ir.Expr) *ir.Expr {
	switch {
	case !e.UsesAcc():
		return ir.Const(e.Type, 0)
	case e.Op == ir.OpAcc:
		return e
	case e.Op == ir.OpFMA:
		return known.of(ir.Apply(ir.OpAdd, ir.Apply(ir.OpMul, e.Args[0], e.Args[1]), e.Args[2]))
	}
	fixed := -1 // the operand that stays as it is
	switch e.Op {
	case ir.OpAdd, ir.OpSub, ir.OpNeg, ir.OpGuard:
	case ir.OpSelect:
		fixed = 0
	case ir.OpMul, ir.OpDiv:
		if fixed = 1; e.Op == ir.OpMul && !e.Args[0].UsesAcc() {
			fixed = 0
		} else if e.Op == ir.OpDiv && !e.Type.IsFloat() {
			return nil
		}
	default:
		return nil
	}
	args := slices.Clone(e.Args)
	for i, arg := range args {
		if i != fixed {
			args[i] = known.of(arg)
		}
		if args[i] == nil || i == fixed && arg.UsesAcc() {
			return nil
		}
	}
	switch sums := e.Op == ir.OpAdd || e.Op == ir.OpSub; {
	case sums && !e.Args[1].UsesAcc():
		return args[0]
	case e.Op == ir.OpAdd && !e.Args[0].UsesAcc():
		return args[1]
	}
	return e.WithArgs(args...)
}
