package falsify

import (
	"math/big"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties/internal/equation"
	"github.com/lawloom/lawloom/properties/internal/reals"
)

// A realModel is the model of an equation over the real line. Integers still wrap, and a truth is 0 or 1.
type realModel struct {
	equation.Equation
	nodes             []node // operands first
	when, left, right []int  // indices of nodes
	fine              bool   // whether to compute with more bits
}

type node struct {
	*ir.Expr
	args     []int
	constant reals.Number
}

func newRealModel(core equation.Equation) *realModel {
	m, index := &realModel{Equation: core}, map[ir.Key]int{}
	indices := func(exprs []*ir.Expr) []int {
		all := make([]int, len(exprs))
		for i, e := range exprs {
			all[i] = index[e.Key()]
		}
		return all
	}
	core.Walk(func(e *ir.Expr) {
		n := node{Expr: e, args: indices(e.Args)}
		if e.Op == ir.OpConst {
			n.constant = numberOf(e.Type, e.Bits)
		}
		index[e.Key()], m.nodes = len(m.nodes), append(m.nodes, n)
	})
	m.when, m.left, m.right = indices(core.When), indices(core.Left), indices(core.Right)
	return m
}

func numberOf(t ir.DType, bits uint64) reals.Number {
	switch {
	case t == ir.I1:
		return truth(bits != 0)
	case t.IsFloat():
		return reals.Decimal(t.Float(bits))
	}
	return reals.Int(t.Int(bits))
}

func truth(holds bool) reals.Number {
	if holds {
		return reals.Int(1)
	}
	return reals.Int(0)
}

// is reports whether x is known to be that truth.
func is(x reals.Number, holds bool) bool { return x.Exact() != nil && (x.Exact().Sign() != 0) == holds }

// at returns a function that evaluates nodes at a point, each at most once and only if it is needed.
func (m *realModel) at(point []reals.Number) func(node int) reals.Number {
	values, done := make([]reals.Number, len(m.nodes)), make([]bool, len(m.nodes))
	var value func(int) reals.Number
	value = func(i int) reals.Number {
		if !done[i] {
			values[i], done[i] = m.nodes[i].compute(point, value), true
			if m.fine {
				values[i] = values[i].Fine()
			}
		}
		return values[i]
	}
	return value
}

func (n node) compute(point []reals.Number, value func(int) reals.Number) reals.Number {
	switch n.Op {
	case ir.OpConst:
		return n.constant
	case ir.OpParam:
		return point[n.Bits]
	case ir.OpSelect:
		switch condition := value(n.args[0]); {
		case is(condition, true):
			return value(n.args[1])
		case is(condition, false):
			return value(n.args[2])
		default:
			return condition
		}
	default:
	}
	x, y := value(n.args[0]), value(n.args[len(n.args)-1])
	switch {
	case n.Op.IsCast():
		return cast(n.Type, x)
	case !n.Args[0].Type.IsFloat():
		return n.discrete(x, y)
	case n.Op.IsComparison():
		return compare(n.Op, x, y)
	case unary[n.Op] != nil:
		return unary[n.Op](x)
	}
	return binary[n.Op](x, y)
}

var unary = map[ir.Op]func(reals.Number) reals.Number{
	ir.OpNeg: reals.Neg, ir.OpFloor: reals.Floor, ir.OpSqrt: reals.Sqrt, ir.OpExp: reals.Exp, ir.OpLog: reals.Log,
	ir.OpSin: reals.Sin, ir.OpCos: reals.Cos, ir.OpAtan: reals.Atan, ir.OpErf: reals.Erf,
}

var binary = map[ir.Op]func(x, y reals.Number) reals.Number{
	ir.OpAdd: reals.Add, ir.OpSub: reals.Sub, ir.OpMul: reals.Mul, ir.OpDiv: reals.Div, ir.OpPow: reals.Pow, ir.OpPowI: reals.Pow,
	ir.OpMax: reals.Max, ir.OpMin: least, ir.OpMaxNum: skippingNaN(reals.Max), ir.OpMinNum: skippingNaN(least),
}

// cast keeps a number as it is, or truncates it to an integer that must be in range.
func cast(to ir.DType, x reals.Number) reals.Number {
	if to.IsFloat() {
		return x
	}
	whole := reals.Floor(x)
	if sign, _ := x.Sign(); sign < 0 {
		whole = reals.Neg(reals.Floor(reals.Neg(x)))
	}
	if whole.Class != reals.Finite || whole.Exact() == nil {
		return reals.Number{Class: reals.Unknown}
	}
	if n := whole.Exact().Num(); !n.IsInt64() || to.Int(to.FromInt(n.Int64())) != n.Int64() {
		return reals.Number{Class: reals.Undefined}
	}
	return whole
}

func least(x, y reals.Number) reals.Number { return reals.Neg(reals.Max(reals.Neg(x), reals.Neg(y))) }

func skippingNaN(f func(x, y reals.Number) reals.Number) func(x, y reals.Number) reals.Number {
	return func(x, y reals.Number) reals.Number {
		switch reals.NaN {
		case x.Class:
			return y
		case y.Class:
			return x
		}
		return f(x, y)
	}
}

func compare(op ir.Op, x, y reals.Number) reals.Number {
	sign, sure := reals.Compare(x, y)
	switch worst := max(x.Class, y.Class); {
	case worst == reals.NaN:
		return truth(false)
	case !sure:
		return reals.Number{Class: max(worst, reals.Unknown)}
	}
	return truth(sign < 0 && op != ir.OpEq || sign == 0 && op != ir.OpLt)
}

// discrete applies a function of integers or truths.
func (n node) discrete(x, y reals.Number) reals.Number {
	t, settling, worst := n.Args[0].Type, n.Op == ir.OpOr, max(x.Class, y.Class)
	if t == ir.I1 && (n.Op == ir.OpAnd || n.Op == ir.OpOr) {
		if is(x, settling) || is(y, settling) {
			return truth(settling)
		}
		if x.Class == reals.Unknown || y.Class == reals.Unknown {
			worst = reals.Unknown
		}
	}
	if worst != reals.Finite {
		return reals.Number{Class: worst}
	}
	bits := []uint64{t.FromInt(x.Exact().Num().Int64()), t.FromInt(y.Exact().Num().Int64())}
	if !equation.Divides(n.Expr) {
		return numberOf(n.Type, interp.Apply(n.Op, n.Type, t, bits[:len(n.args)]...))
	}
	quotient, err := interp.Eval(n.WithArgs(ir.Param(t, 0), ir.Param(t, 1)), bits...)
	if err != nil {
		return reals.Number{Class: reals.Undefined}
	}
	return numberOf(t, quotient)
}

func (m *realModel) judge(points [][]reals.Number) []Outcome {
	outcomes := make([]Outcome, len(points))
	for i, point := range points {
		outcomes[i], _ = m.outcome(m.at(point))
	}
	return outcomes
}

// excludes reports whether some condition is not known to be true.
func (m *realModel) excludes(value func(int) reals.Number) bool {
	return slices.ContainsFunc(m.when, func(i int) bool { return !is(value(i), true) })
}

// outcome judges a point, and returns the pair of sides that decided it.
func (m *realModel) outcome(value func(int) reals.Number) (outcome Outcome, part int) {
	has := func(class reals.Class) func(int) bool { return func(i int) bool { return value(i).Class == class } }
	switch {
	case m.excludes(value):
		return Excluded, 0
	case slices.ContainsFunc(m.left, has(reals.Undefined)):
		return LeftUndefined, 0
	case slices.ContainsFunc(m.left, has(reals.Unknown)):
		return Undecided, 0
	}
	outcome = Agrees
	for part := range m.left {
		o := agreement(value(m.left[part]), value(m.right[part]))
		if o.Refutes() {
			return o, part
		}
		outcome = min(outcome, o)
	}
	return outcome, 0
}

func agreement(left, right reals.Number) Outcome {
	switch sign, sure := reals.Compare(left, right); {
	case right.Class == reals.Undefined:
		return RightUndefined
	case right.Class == reals.Unknown:
		return Undecided
	case left.Class != right.Class || sure && sign != 0:
		return Differs
	case left.Class == reals.NaN || left.IsSharp() && right.IsSharp():
		return Agrees
	}
	return Undecided
}

func (m *realModel) example(point []reals.Number) Example {
	value := m.at(point)
	outcome, part := m.outcome(value)
	left, right := value(m.left[part]), value(m.right[part])
	example := Example{Part: part, Left: left.Text(fewestDigits), Right: right.Text(fewestDigits)}
	if outcome == Differs {
		example.Left, example.Right = apart(left, right)
	}
	if m.Left[part].Type == ir.I1 {
		example.Left, example.Right = truthText(left), truthText(right)
	}
	for i, v := range point {
		if m.Vars[i] == ir.I1 {
			example.Values = append(example.Values, truthText(v))
		} else {
			example.Values = append(example.Values, v.String())
		}
	}
	return example
}

// A value is written with the digits of an f32, or more up to a line's worth if it takes them to differ.
const fewestDigits, mostDigits = 7, 24

// apart writes two different numbers so that they look different.
func apart(left, right reals.Number) (_, _ string) {
	for digits := fewestDigits; digits <= mostDigits; digits++ {
		if left.Text(digits) != right.Text(digits) {
			return left.Text(digits), right.Text(digits)
		}
	}
	if sign, _ := reals.Compare(left, right); sign > 0 {
		return left.Text(fewestDigits), "less by " + reals.Sub(left, right).Text(2)
	}
	return left.Text(fewestDigits), "more by " + reals.Sub(right, left).Text(2)
}

func truthText(x reals.Number) string {
	if x.Exact() == nil {
		return x.String()
	}
	return ir.I1.Format(uint64(x.Exact().Sign()))
}

func (m *realModel) sameType(a, b int) bool { return m.Vars[a] == m.Vars[b] && m.Vars[a].IsFloat() }

func (m *realModel) simpler(variable int, x reals.Number) []reals.Number {
	var values []reals.Number
	if t := m.Vars[variable]; !t.IsFloat() {
		for _, n := range simplerInts(x.Exact().Num().Int64()) {
			values = append(values, numberOf(t, t.FromInt(n)))
		}
		return values
	}
	for _, v := range simplerFloats(x.Float(), func(v float64) bool { return reals.Decimal(v).Exact().Cmp(x.Exact()) == 0 }) {
		values = append(values, reals.Decimal(v))
	}
	return values
}

func (m *realModel) alike(_ int, other, from, to reals.Number) reals.Number {
	switch {
	case other.Exact().Cmp(from.Exact()) == 0:
		return to
	case other.Exact().Cmp(new(big.Rat).Neg(from.Exact())) == 0:
		return reals.Neg(to)
	}
	return other
}
