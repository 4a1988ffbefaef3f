package falsify

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties/internal/equation"
)

// An exactModel is the model of an exact equation: values are bits, and the interpreter computes them.
type exactModel struct {
	equation.Equation
	// outputs are whether the conditions hold, whether the left and the right
	// are defined, and then the left and the right sides.
	outputs []*ir.Expr
}

const firstSide = 3

func newExactModel(c equation.Equation) *exactModel {
	// A zero divisor would end the whole run, so it is replaced and noted.
	isZero := func(x *ir.Expr) *ir.Expr { return ir.Apply(ir.OpEq, x, ir.Const(x.Type, 0)) }
	// Once expanded, every operation that divides has its divisor second.
	safe := c.Rewrite(func(e *ir.Expr) *ir.Expr {
		if equation.Divides(e) && e.Op.IsComposite() {
			return elementary.Expand(e)
		}
		return e
	}).Rewrite(func(e *ir.Expr) *ir.Expr {
		if !equation.Divides(e) {
			return e
		}
		return e.WithArgs(e.Args[0], ir.Apply(ir.OpSelect, isZero(e.Args[1]), ir.Const(e.Type, 1), e.Args[1]))
	})
	defined := func(roots []*ir.Expr) *ir.Expr {
		all := ir.Const(ir.I1, 1)
		ir.Walk(func(e *ir.Expr) {
			if equation.Divides(e) {
				all = ir.Apply(ir.OpAnd, all, ir.Apply(ir.OpNot, e.Args[1].Args[0]))
			}
		}, roots...)
		return all
	}
	holds := defined(safe.When)
	for _, condition := range safe.When {
		holds = ir.Apply(ir.OpAnd, holds, condition)
	}
	return &exactModel{c, slices.Concat([]*ir.Expr{holds, defined(safe.Left), defined(safe.Right)}, safe.Left, safe.Right)}
}

// run returns an array for each output, with an element for each point.
func (m *exactModel) run(points [][]uint64) []*ir.Array {
	shape, g := ir.Shape(len(points)), &ir.Graph{}
	port := func(prefix string, i int, t ir.DType) ir.Port {
		return ir.Port{Tensor: &ir.Tensor{Name: prefix + strconv.Itoa(i), Type: t, Shape: shape}, Shape: shape}
	}
	var args []*ir.Array
	for i, t := range m.Vars {
		g.Args, args = append(g.Args, port("variable", i, t)), append(args, ir.NewArray(t, len(points)))
		for n, point := range points {
			args[i].SetBits(n, point[i])
		}
	}
	reading := equation.Equation{Left: m.outputs}.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.OpParam {
			return ir.Read(g.Args[e.Bits].Tensor, ir.Vars(1)...)
		}
		return e
	})
	stage := &ir.Stage{Loops: ir.Box(shape...)}
	for i, e := range reading.Left {
		g.Results = append(g.Results, port("output", i, e.Type))
		stage.Outputs = append(stage.Outputs, ir.Output{Tensor: g.Results[i].Tensor, Index: ir.Vars(1), Value: e})
	}
	g.Stages = []*ir.Stage{stage}
	results, err := interp.Run(context.Background(), g, args)
	if err != nil {
		panic("falsify: a formula that cannot fail did: " + err.Error())
	}
	return results
}

// differing returns the first pair of sides that differ at point n, or -1.
func (m *exactModel) differing(results []*ir.Array, n int) int {
	for part := range m.Left {
		left, right := results[firstSide+part], results[firstSide+len(m.Left)+part]
		if left.Bits(n) != right.Bits(n) && !(math.IsNaN(left.Float(n)) && math.IsNaN(right.Float(n))) {
			return part
		}
	}
	return -1
}

func (m *exactModel) judge(points [][]uint64) []Outcome {
	results, outcomes := m.run(points), make([]Outcome, len(points))
	for n := range points {
		switch {
		case results[0].Bits(n) == 0:
			outcomes[n] = Excluded
		case results[1].Bits(n) == 0:
			outcomes[n] = LeftUndefined
		case results[2].Bits(n) == 0:
			outcomes[n] = RightUndefined
		case m.differing(results, n) >= 0:
			outcomes[n] = Differs
		default:
			outcomes[n] = Agrees
		}
	}
	return outcomes
}

func (m *exactModel) example(point []uint64) Example {
	results := m.run([][]uint64{point})
	part := max(m.differing(results, 0), 0)
	left, right := results[firstSide+part], results[firstSide+len(m.Left)+part]
	example := Example{Part: part, Left: left.Type.Format(left.Bits(0)), Right: right.Type.Format(right.Bits(0))}
	for i, bits := range point {
		example.Values = append(example.Values, m.Vars[i].Format(bits))
	}
	return example
}

func (m *exactModel) sameType(a, b int) bool { return m.Vars[a] == m.Vars[b] }

func (m *exactModel) simpler(variable int, bits uint64) []uint64 {
	t := m.Vars[variable]
	var values []uint64
	if !t.IsFloat() {
		for _, n := range simplerInts(t.Int(bits)) {
			values = append(values, t.FromInt(n))
		}
		return values
	}
	for _, v := range simplerFloats(t.Float(bits), func(v float64) bool { return t.FromFloat(v) == bits }) {
		values = append(values, t.FromFloat(v))
	}
	return values
}

func (m *exactModel) alike(variable int, other, from, to uint64) uint64 {
	switch t := m.Vars[variable]; other {
	case from:
		return to
	case negated(t, from):
		return negated(t, to)
	}
	return other
}

func negated(t ir.DType, bits uint64) uint64 { return interp.Apply(ir.OpNeg, t, t, bits) }

// corners returns the values of a type at which an equation is most likely to fail.
func (m *exactModel) corners(t ir.DType) []uint64 {
	if !t.IsFloat() {
		return intCorners(m.Equation, t)
	}
	of := t.FromFloat
	one, infinity := of(1), of(math.Inf(1))
	smallestNormal := of(2) - one
	corners := []uint64{of(math.NaN())}
	sizes := []uint64{0, one, infinity, of(2), infinity - 1, 1, of(3), of(0.1), of(0.5), one + 1, one - 1, smallestNormal, of(1 / t.Roundoff())}
	for _, v := range slices.Concat(floatLandmarks(m.Equation, t), plainValues) {
		if size := of(math.Abs(v)); 0 < size && size < infinity {
			sizes = append(sizes, size, size+1, size-1)
		}
	}
	for _, size := range sizes {
		corners = append(corners, size, negated(t, size))
	}
	return distinct(slices.Concat(corners[1:5], corners))
}

func (m *exactModel) try(rng *rand.Rand, effort Effort) Result {
	points, coverage := m.points(rng, effort)
	result := search(m, points)
	if result.Coverage = coverage; coverage != Sampled || result.Outcome.Refutes() || effort < Thorough {
		return result
	}
	if d := m.domain(); d.size() <= m.mostEnumerated() {
		result.extend(func() Result { return search(m, m.enumerated(d)) })
		if m.All(func(e *ir.Expr) bool { return !e.Type.IsFloat() }) {
			result.Coverage = Exhaustive
		}
	} else {
		result.extend(func() Result { return search(m, m.drawn(rng, d)) })
		result.extend(func() Result { return search(m, m.funnelled(rng)) })
		result.extend(func() Result { return search(m, m.hunted(effort)) })
	}
	return result
}

// batch is how many points the interpreter takes at once, so that setting it up does not count.
const batch = 8192

func (m *exactModel) points(rng *rand.Rand, effort Effort) (iter.Seq[[][]uint64], Coverage) {
	if points := m.everyCase(); points != nil {
		return slices.Chunk(points, batch), Cases
	}
	const cheaper = 8 // than a point over the reals
	count := cheaper * int(effort)
	if points := m.everyPoint(max(count, int(effort)*mostPoints/int(Thorough))); points != nil {
		return slices.Chunk(points, batch), Exhaustive
	}
	corners := perVariable(m.Vars, m.corners)
	return batches(batch, widestGrid(corners, count/2), count, func(int) []uint64 { return m.randomPoint(rng, corners) }), Sampled
}

func (m *exactModel) randomPoint(rng *rand.Rand, corners [][]uint64) []uint64 {
	const reach = 140 // past both ends of f32; random bits reach those of f64
	point, bias, odds := make([]uint64, len(m.Vars)), randomBias(rng, reach), pick(rng, []int{5, 8, 8 * len(m.Vars)})
	for i, t := range m.Vars {
		j := rng.IntN(i + 1)
		switch way, tied := rng.IntN(odds), j < i && m.Vars[j] == t; {
		case way == 0 && tied:
			point[i] = pick(rng, []uint64{point[j], negated(t, point[j]), t.FromInt(int64(point[j] + 1))})
		case way == 1 && tied:
			point[i] = interp.Apply(pick(rng, []ir.Op{ir.OpAdd, ir.OpSub}), t, t, pick(rng, corners[i]), point[j])
		case way <= 2:
			point[i] = pick(rng, corners[i])
		case way == 3:
			point[i] = t.FromInt(rng.Int64() ^ rng.Int64()<<1)
		case t.IsFloat():
			point[i] = t.FromFloat(bias.draw(rng))
		default:
			point[i] = randomInt(rng, t)
		}
	}
	return point
}
