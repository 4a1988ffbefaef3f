package falsify

import (
	"iter"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/reals"
)

// This file chooses points on the real line. An equation that is false at a single
// point is false at a breakpoint: where two compared terms meet, or where a divisor
// or the operand of a root or a logarithm is zero. Chance never lands there, so
// some points are moved there, one variable at a time, by the secant method.
// The same moves satisfy narrow conditions and equations.

// A breakpoint is where two nodes are equal, or where one is zero.
type breakpoint []int

func (n node) breakpoint() breakpoint {
	switch {
	case len(n.args) == 0 || !n.Args[0].Type.IsFloat():
		return nil
	case n.Op.IsComparison() || slices.Contains([]ir.Op{ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum}, n.Op):
		return n.args
	case n.Op == ir.OpDiv:
		return n.args[1:]
	case slices.Contains([]ir.Op{ir.OpSqrt, ir.OpLog, ir.OpPow, ir.OpPowI}, n.Op):
		return n.args[:1]
	}
	return nil
}

// smallEquation is the cost up to which an equation gets its full number of points:
// that of five elementary functions and the arithmetic between them.
const smallEquation = 120

// count returns how many points the effort pays for.
func (m *realModel) count(effort Effort) int {
	const fewest, costOfSeries = 16, 20 // one batch; the terms of a series, each an operation
	cost := len(m.nodes)
	for _, n := range m.nodes {
		if n.Op.IsComposite() {
			cost += costOfSeries
		}
	}
	return max(int(effort)*smallEquation/max(cost, smallEquation), fewest)
}

func (m *realModel) points(rng *rand.Rand, effort Effort) iter.Seq[[][]reals.Number] {
	var breakpoints []breakpoint
	for _, n := range m.nodes {
		if t := n.breakpoint(); t != nil {
			breakpoints = append(breakpoints, t)
		}
	}
	count, corners := m.count(effort), perVariable(m.Vars, m.corners)
	const batch = 16
	plain := widestGrid(corners, count/3)
	if len(m.Vars) == 0 {
		return slices.Chunk(plain, batch)
	}
	starts := slices.DeleteFunc(slices.Clone(plain), func(point []reals.Number) bool { return m.excludes(m.at(point)) })
	if len(starts) == 0 {
		starts = plain
	}
	return batches(batch, plain, count, func(n int) []reals.Number {
		// Each breakpoint is first sought from plain values, which a counterexample could not be shrunk to.
		if n < min(12*len(breakpoints), count/8) {
			return m.moved(rng, starts[n/len(breakpoints)%len(starts)], breakpoints[n%len(breakpoints)])
		}
		point := m.randomPoint(rng, corners)
		for again := 0; again < 3 && m.excludes(m.at(point)); again++ {
			point = m.randomPoint(rng, corners)
		}
		if len(breakpoints) > 0 && rng.IntN(16) == 0 {
			for _, i := range rng.Perm(len(breakpoints))[:1+rng.IntN(min(len(breakpoints), 3))] {
				point = m.moved(rng, point, breakpoints[i])
			}
		}
		if len(m.when) > 0 && rng.IntN(3) == 0 {
			point = m.satisfying(rng, point)
		}
		return point
	})
}

func (m *realModel) corners(t ir.DType) []reals.Number {
	var corners []reals.Number
	if !t.IsFloat() {
		for _, bits := range intCorners(m.Equation, t) {
			corners = append(corners, numberOf(t, bits))
		}
		return corners
	}
	extremes := []float64{1e-9, -1e-9, 1e6, -1e6, 1e30, -1e30, 1e-30, 1e300, -1e300, 1e-300}
	for _, v := range distinct(slices.Concat(plainValues[:9], floatLandmarks(m.Equation, t), plainValues, extremes)) {
		corners = append(corners, reals.Decimal(v))
		if math.Abs(v) > 1e15 && math.Abs(v) < 1e30 { // where a float64 is always whole
			corners = append(corners, reals.Add(reals.Decimal(v), reals.Decimal(0.5)))
		}
	}
	return corners
}

func (m *realModel) randomPoint(rng *rand.Rand, corners [][]reals.Number) []reals.Number {
	const reach = 200 // binary exponents: past those of f32, and yet short as fractions
	point, bias, odds := make([]reals.Number, len(m.Vars)), randomBias(rng, reach), pick(rng, []int{4, 8, 8 * len(m.Vars)})
	for i, t := range m.Vars {
		j := rng.IntN(i + 1)
		switch way := rng.IntN(odds); {
		case way == 0 && j < i && m.Vars[j] == t:
			point[i] = point[j]
		case way == 1 && j < i && m.sameType(i, j):
			point[i] = reals.Neg(point[j])
		case way == 2 && t.IsFloat() && rng.IntN(2) == 0: // huge, and yet not whole
			point[i] = reals.Add(pick(rng, corners[i]), reals.Decimal(pick(rng, []float64{0.5, -0.25, 1e-9})))
		case way <= 2:
			point[i] = pick(rng, corners[i])
		case t.IsFloat():
			point[i] = reals.Fraction(new(big.Rat).SetFloat64(bias.draw(rng)))
		default:
			point[i] = numberOf(t, pick(rng, []uint64{randomInt(rng, t), t.FromInt(rng.Int64N(9) - 4)}))
		}
	}
	return point
}

// satisfying moves a point to the edge of each condition that it fails.
func (m *realModel) satisfying(rng *rand.Rand, point []reals.Number) []reals.Number {
	for _, i := range m.when {
		if is(m.at(point)(i), true) {
			continue
		}
		for m.nodes[i].Type == ir.I1 && len(m.nodes[i].args) > 0 && m.nodes[i].breakpoint() == nil {
			i = pick(rng, m.nodes[i].args)
		}
		if m.nodes[i].Op.IsComparison() {
			point = m.moved(rng, point, m.nodes[i].breakpoint())
		}
	}
	return point
}

// moved returns the point with one variable at the breakpoint, or just beside it, if it finds the way.
func (m *realModel) moved(rng *rand.Rand, point []reals.Number, t breakpoint) []reals.Number {
	point = slices.Clone(point)
	if i := m.solve(rng, point, t); i >= 0 && rng.IntN(3) == 0 {
		nudge := reals.Decimal(pick(rng, []float64{1e-12, -1e-12, 1e-3, -1e-3}))
		if beside := reals.Add(point[i], reals.Mul(point[i], nudge)); beside.Exact() != nil {
			point[i] = beside
		}
	}
	return point
}

// solve changes one float variable of the point towards the breakpoint, and returns which, or -1.
func (m *realModel) solve(rng *rand.Rand, point []reals.Number, t breakpoint) int {
	var variables []int
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpParam && e.Type.IsFloat() {
			variables = append(variables, int(e.Bits))
		}
	}, m.nodes[t[0]].Expr, m.nodes[t[len(t)-1]].Expr)
	if len(variables) == 0 {
		return -1
	}
	i := pick(rng, variables)
	point[i] = secant(point[i], func(x reals.Number) reals.Number {
		point[i] = x
		value := m.at(point)
		if len(t) == 1 {
			return value(t[0])
		}
		return reals.Sub(value(t[0]), value(t[1]))
	})
	return i
}

// secant looks for a zero of f from x, and returns a fraction. It finds that of
// a linear function exactly, and a nearby one that is a short decimal.
func secant(x reals.Number, f func(reals.Number) reals.Number) reals.Number {
	const mostSteps, longestFraction = 12, 512 // the method gains 1.6 times the digits with each step; in bits
	before := reals.Add(x, reals.Int(1))
	fBefore := f(before)
	for range mostSteps {
		fx := f(x)
		next := reals.Sub(x, reals.Div(reals.Mul(fx, reals.Sub(x, before)), reals.Sub(fx, fBefore)))
		v := next.Float()
		switch {
		case is(fx, false):
			return x
		case math.IsNaN(v) || math.IsInf(v, 0):
			return shortened(x)
		case next.Exact() == nil || next.Exact().Denom().BitLen() > longestFraction:
			next = reals.Fraction(new(big.Rat).SetFloat64(v))
		}
		before, fBefore, x = x, fx, next
	}
	return shortened(x)
}

func shortened(x reals.Number) reals.Number {
	v, err := strconv.ParseFloat(strconv.FormatFloat(x.Float(), 'g', 9, 64), 64)
	if err != nil || math.IsInf(v, 0) {
		return x
	}
	return reals.Decimal(v)
}
