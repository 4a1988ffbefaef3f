package falsify

import (
	"iter"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/equation"
	"github.com/lawloom/lawloom/properties/internal/interval"
	"github.com/lawloom/lawloom/properties/internal/reals"
)

// Chance does not find the peak at which an inequality fails, or the narrow
// region in which an equation takes another branch. So this file lists the ways
// in which each part of an equation can go, and searches for a point that goes each way.

// Bounds on a hunt. Its steps are shared, so more variables or goals would leave too few to each.
const (
	mostHunted = 8   // variables, each of which doubles the boxes of one size
	mostGoals  = 32  // of one equation
	perPoint   = 600 // operations on intervals, for each unit of effort
)

// goals returns conditions, each of which says that the equation applies and that one of its parts goes one way.
func goals(c equation.Equation) (all []*ir.Expr) {
	seen := map[ir.Key]bool{}
	var visit func(e, path *ir.Expr)
	visit = func(e, path *ir.Expr) {
		if seen[e.Key()] || len(e.Args) == 0 {
			return
		}
		seen[e.Key()] = true
		for _, way := range ways(e) {
			all = append(all, both(path, way))
		}
		for i, arg := range e.Args {
			switch {
			case e.Op == ir.OpSelect && i == 1:
				visit(arg, both(path, e.Args[0]))
			case e.Op == ir.OpSelect && i == 2:
				visit(arg, both(path, not(e.Args[0])))
			default:
				visit(arg, path)
			}
		}
	}
	applies := conjunction(c.When)
	for i, left := range c.Left {
		if right := c.Right[i]; left.Type == ir.I1 && right.Op == ir.OpConst {
			all = append(all, both(applies, []*ir.Expr{left, not(left)}[right.Bits]))
		} else {
			all = append(all, both(applies, less(left, right)), both(applies, less(right, left)))
		}
	}
	for _, side := range slices.Concat(c.Left, c.Right) {
		visit(side, applies)
	}
	all = distinct(all)
	return all[:min(len(all), mostGoals)]
}

// ways returns the conditions under which e takes each of its branches, or leaves its domain.
func ways(e *ir.Expr) []*ir.Expr {
	x, y := e.Args[0], e.Args[len(e.Args)-1]
	sides := func(of *ir.Expr, marks ...float64) (all []*ir.Expr) {
		for _, mark := range marks {
			all = append(all, less(of, ir.Number(of.Type, mark)), less(ir.Number(of.Type, mark), of))
		}
		return all
	}
	if e.Type == ir.I1 {
		return []*ir.Expr{e, not(e)}
	}
	switch e.Op {
	case ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum:
		return []*ir.Expr{less(x, y), less(y, x)}
	case ir.OpAbs, ir.OpSqrt, ir.OpRsqrt, ir.OpLog, ir.OpLog2, ir.OpLog10, ir.OpPow:
		return sides(x, 0)
	case ir.OpDiv, ir.OpCopySign:
		return sides(y, 0)
	case ir.OpLog1p, ir.OpAsin, ir.OpAcos, ir.OpAcosh, ir.OpAtanh:
		return sides(x, -1, 1)
	default:
		return nil
	}
}

func both(a, b *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAnd, a, b) }
func not(a *ir.Expr) *ir.Expr     { return ir.Apply(ir.OpNot, a) }

func less(a, b *ir.Expr) *ir.Expr {
	if a.Type == ir.I1 {
		return both(not(a), b)
	}
	return ir.Apply(ir.OpLt, a, b)
}

func conjunction(conditions []*ir.Expr) *ir.Expr {
	all := ir.Const(ir.I1, 1)
	for _, condition := range conditions {
		all = both(all, condition)
	}
	return all
}

// otherSteps returns conditions that each rounding to a whole number gives less than at some point, and more.
func otherSteps(c equation.Equation, point []float64) (all []*ir.Expr) {
	f, box := interval.Compile(slices.Concat(c.When, c.Left, c.Right)...), make([]interval.Range, len(point))
	for i, v := range point {
		box[i] = interval.Point(v)
	}
	f.At(box)
	c.Walk(func(e *ir.Expr) {
		if step, ok := steps[e.Op]; ok && f.Of(e).IsFinite() {
			x, whole := e.Args[0], f.Of(e).Lo
			if e.Op == ir.OpTrunc && whole > 0 {
				step = steps[ir.OpFloor]
			} else if e.Op == ir.OpTrunc && whole < 0 {
				step = steps[ir.OpCeil]
			}
			all = append(all, less(x, ir.Number(x.Type, whole+step[0])), less(ir.Number(x.Type, whole+step[1]), x))
		}
	})
	for i, way := range all {
		all[i] = both(conjunction(c.When), way)
	}
	return all[:min(len(all), mostGoals)]
}

// steps gives the operands that round to 0.
var steps = map[ir.Op][2]float64{
	ir.OpFloor: {0, 1}, ir.OpCeil: {-1, 0}, ir.OpTrunc: {-1, 1}, ir.OpRound: {-0.5, 0.5}, ir.OpRoundEven: {-0.5, 0.5},
}

// hunt yields the points that meet the equation's goals, or come nearest to that.
func hunt(c equation.Equation, effort Effort) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		if len(c.Vars) == 0 || len(c.Vars) > mostHunted || effort < Thorough/10 {
			return
		}
		budget := int(effort) * perPoint / max(interval.Compile(slices.Concat(c.When, c.Left, c.Right)...).Size(), 10)
		inside, _ := interval.Satisfy(conjunction(c.When), c.Vars, budget/4)
		if !yield(inside) {
			return
		}
		all := append(goals(c), otherSteps(c, inside)...)
		for _, goal := range all {
			if point, _ := interval.Satisfy(goal, c.Vars, budget/min(len(all), 4+len(all)/4)); !yield(point) {
				return
			}
		}
	}
}

// hunted yields the points of a hunt, each with the short decimals near it, since an equation may fail at just one of them.
func (m *realModel) hunted(rng *rand.Rand, c equation.Equation, effort Effort) iter.Seq[[][]reals.Number] {
	return func(yield func([][]reals.Number) bool) {
		for found := range hunt(c, effort) {
			var points [][]reals.Number
			for _, digits := range []int{2, 4, 7, -1} {
				point := make([]reals.Number, len(found))
				for i, v := range found {
					short, err := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
					if t := c.Vars[i]; !t.IsFloat() {
						point[i] = numberOf(t, bitsOf(t, v))
					} else if point[i] = reals.Fraction(new(big.Rat).SetFloat64(v)); err == nil && digits > 0 {
						point[i] = reals.Decimal(short)
					}
				}
				points = append(points, point)
			}
			if !yield(append(points, m.satisfying(rng, points[len(points)-1]))) {
				return
			}
		}
	}
}

func (m *exactModel) hunted(effort Effort) iter.Seq[[][]uint64] {
	return func(yield func([][]uint64) bool) {
		var points [][]uint64
		for found := range hunt(m.Equation, effort) {
			point := make([]uint64, len(found))
			for i, v := range found {
				point[i] = bitsOf(m.Vars[i], v)
			}
			points = append(points, point)
		}
		if len(points) > 0 {
			yield(points)
		}
	}
}

func bitsOf(t ir.DType, v float64) uint64 {
	switch {
	case t.IsFloat():
		return t.FromFloat(v)
	case v >= math.MaxInt64:
		return math.MaxInt64
	}
	return t.FromInt(int64(v))
}
