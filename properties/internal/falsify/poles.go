package falsify

import (
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/reals"
)

// No fraction is a pole of tan, so no point shows that sin(a) = tan(a) * cos(a)
// lacks a condition. A short interval does: if over all of it the conditions
// hold and the left side is defined, and a divisor that the right side needs is
// continuous and changes its sign, then somewhere inside that divisor is zero.

// pole looks for such an interval.
func (m *realModel) pole(rng *rand.Rand, effort Effort) (Example, bool) {
	var divisors []int
	inLeft := map[ir.Key]bool{}
	ir.Walk(func(e *ir.Expr) { inLeft[e.Key()] = true }, m.Left...)
	for _, n := range m.nodes {
		if n.Op == ir.OpDiv && n.Type.IsFloat() && !inLeft[n.Key()] && n.Args[1].Op != ir.OpConst {
			divisors = append(divisors, n.args[1])
		}
	}
	if len(divisors) == 0 || len(m.Vars) == 0 {
		return Example{}, false
	}
	corners := perVariable(m.Vars, m.corners)
	for n := range m.count(effort) / 50 {
		point := m.randomPoint(rng, corners)
		for i := range point {
			if n%2 == 0 { // so that the example is plain
				point[i] = pick(rng, corners[i][:min(len(corners[i]), 5)])
			}
		}
		divisor := pick(rng, divisors)
		variable := m.solve(rng, point, breakpoint{divisor})
		if variable >= 0 && m.vanishesNear(point, variable, divisor) {
			example := m.example(point)
			example.Values[variable] = "about " + point[variable].Text(7)
			return example, true
		}
	}
	return Example{}, false
}

// vanishesNear reports whether the right side alone divides by zero, with a variable very near its value.
func (m *realModel) vanishesNear(point []reals.Number, variable, divisor int) bool {
	with := func(x reals.Number) func(int) reals.Number {
		moved := slices.Clone(point)
		moved[variable] = x
		return m.at(moved)
	}
	x := point[variable]
	radius := reals.Mul(x, reals.Decimal(1e-8))
	before, sureBefore := with(reals.Sub(x, radius))(divisor).Sign()
	after, sureAfter := with(reals.Add(x, radius))(divisor).Sign()
	over := with(reals.Around(x, radius))
	return sureBefore && sureAfter && before*after < 0 && over(divisor).Class == reals.Finite &&
		!m.excludes(over) &&
		!slices.ContainsFunc(m.left, func(i int) bool { return over(i).Class >= reals.Unknown }) &&
		slices.ContainsFunc(m.right, func(i int) bool { return m.needs(i, divisor, over, map[int]bool{}) })
}

// needs reports whether a node is undefined wherever the divisor is zero, given the values over an interval.
func (m *realModel) needs(i, divisor int, over func(int) reals.Number, seen map[int]bool) bool {
	n := m.nodes[i]
	args := n.args
	switch {
	case seen[i] || n.Op == ir.OpAnd || n.Op == ir.OpOr:
		return false
	case n.Op == ir.OpDiv && args[1] == divisor:
		return true
	case n.Op == ir.OpSelect && is(over(args[0]), true):
		args = args[1:2]
	case n.Op == ir.OpSelect && is(over(args[0]), false):
		args = args[2:]
	case n.Op == ir.OpSelect:
		args = args[:1]
	}
	seen[i] = true
	return slices.ContainsFunc(args, func(arg int) bool { return m.needs(arg, divisor, over, seen) })
}
