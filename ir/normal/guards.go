package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Each side of a guard is evaluated over only a part of the loops' ranges, and
// indices are simpler there. This is what keeps a concatenation plain when the
// dimension along which it joins is split.

// simplifyIndices simplifies the indices and conditions of e, each within the
// bounds that hold where it is evaluated.
func simplifyIndices(e *ir.Expr, bounds ir.Bounds) *ir.Expr {
	done := map[*ir.Expr]*ir.Expr{}
	var simplify func(e *ir.Expr) *ir.Expr
	simplify = func(e *ir.Expr) *ir.Expr {
		switch {
		case done[e] != nil:
		case e.Op == ir.OpGuard:
			done[e] = simplifyGuard(e, bounds)
		case len(e.Index) > 0:
			done[e] = e
			if index := simplified(e.Index, bounds); !ir.SameIndex(index, e.Index) {
				done[e] = e.WithIndex(index)
			}
		default:
			args := slices.Clone(e.Args)
			for i, arg := range args {
				args[i] = simplify(arg)
			}
			done[e] = e.WithArgs(args...)
		}
		return done[e]
	}
	return simplify(e)
}

func simplifyGuard(e *ir.Expr, bounds ir.Bounds) *ir.Expr {
	var open []ir.Affine
	within := bounds
	for _, condition := range e.Index {
		condition = coarsest(simplifiedIndex(condition, within), within)
		switch lo, hi, ok := condition.Range(within); {
		case ok && hi < 0:
			return simplifyIndices(e.Args[1], bounds)
		case !ok || lo < 0:
			open, within = append(open, condition), narrowed(within, condition)
		}
	}
	if len(open) == 0 {
		return simplifyIndices(e.Args[0], bounds)
	}
	inside, outside := sides(open, bounds)
	return ir.Guard(open, simplifyIndices(e.Args[0], inside), simplifyIndices(e.Args[1], outside))
}

// coarsest drops the terms of a condition that cannot decide it: for 0 <= b < n,
// n*a + b >= 0 just when a >= 0.
func coarsest(condition ir.Affine, bounds ir.Bounds) ir.Affine {
	for _, t := range condition.Terms {
		if n := max(t.Coef, -t.Coef); n > 1 {
			if q := condition.FloorDiv(n).Simplify(bounds); q.IsLinear() {
				return coarsest(q, bounds)
			}
		}
	}
	return condition
}

// sides returns the bounds on each side of a guard with these conditions.
func sides(conditions []ir.Affine, bounds ir.Bounds) (inside, outside ir.Bounds) {
	inside, outside = bounds, bounds
	for _, condition := range conditions {
		inside = narrowed(inside, condition)
	}
	if len(conditions) == 1 {
		outside = narrowed(bounds, ir.Fixed(-1).Sub(conditions[0]))
	}
	return inside, outside
}

// narrowed returns the bounds where a condition holds, if it limits one variable.
func narrowed(bounds ir.Bounds, condition ir.Affine) ir.Bounds {
	if len(condition.Terms) != 1 || condition.Terms[0].Kind != ir.TermVar {
		return bounds
	}
	t := condition.Terms[0]
	lo, hi, ok := bounds(t.ID)
	if limit := ir.Fixed(condition.Const).FloorDiv(max(t.Coef, -t.Coef)).Const; t.Coef > 0 {
		lo = max(lo, -limit)
	} else {
		hi = min(hi, limit)
	}
	return func(id int) (int, int, bool) {
		if id == t.ID {
			return lo, hi, ok && lo <= hi
		}
		return bounds(id)
	}
}

func simplified(index []ir.Affine, bounds ir.Bounds) []ir.Affine {
	out := make([]ir.Affine, len(index))
	for d, a := range index {
		out[d] = simplifiedIndex(a, bounds)
	}
	return out
}

// simplifiedIndex simplifies a, and replaces each variable that has only one value.
func simplifiedIndex(a ir.Affine, bounds ir.Bounds) ir.Affine {
	a = a.Simplify(bounds)
	for _, t := range a.Terms {
		if t.Kind != ir.TermVar {
			break
		}
		if lo, hi, ok := bounds(t.ID); ok && lo == hi {
			a = a.Sub(ir.Affine{Terms: []ir.Term{t}}).Plus(t.Coef * lo)
		}
	}
	return a
}

// eachInScope calls visit for the subexpressions of the roots, with the bounds
// that hold where each is evaluated.
func eachInScope(visit func(*ir.Expr, ir.Bounds), bounds ir.Bounds, roots ...*ir.Expr) {
	seen := map[*ir.Expr]bool{nil: true}
	for stack := slices.Clone(roots); len(stack) > 0; {
		e := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[e] {
			continue
		}
		seen[e] = true
		visit(e, bounds)
		if e.Op == ir.OpGuard {
			inside, outside := sides(e.Index, bounds)
			eachInScope(visit, inside, e.Args[0])
			eachInScope(visit, outside, e.Args[1])
		} else {
			stack = append(stack, e.Args...)
		}
	}
}
