package properties

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/equation"
)

// This file says what must be true for a law or a fact to hold.

// An obligation is an equation, with the words to report it in.
type obligation struct {
	equation.Equation
	fault string // what is wrong if it fails, after the subject: "is false"
	// point writes out values of the variables.
	point func(values []string) string
	// sides names the left and the right of each part. It is nil for an equation that something is true.
	sides   [][2]string
	because string // what is so, if it is not true
}

func (o obligation) withVars(vars []Variable) obligation {
	for _, v := range vars {
		o.Vars = append(o.Vars, v.Type)
	}
	if o.point == nil {
		o.point = func(values []string) string {
			parts := make([]string, len(vars))
			for i, v := range vars {
				parts[i] = v.Name + " = " + values[i]
			}
			return joined(parts)
		}
	}
	return o
}

func (l *Law) obligation() obligation {
	o := obligation{Equation: equation.Equation{When: l.When, Left: []*ir.Expr{l.Left}, Right: []*ir.Expr{l.Right}, Exact: l.Exact}, fault: "is false"}
	if l.Right.Key() != isTrue.Key() {
		o.sides = [][2]string{{"the left side", "the right side"}}
	}
	return o.withVars(l.Vars)
}

var isTrue = ir.Const(ir.I1, 1)

// obligations returns what the fact says in type t.
func (f *Fact) obligations(t ir.DType) []obligation {
	vars := []Variable{{"a", t}, {"b", t}, {"c", t}, {"d", t}}
	a, b, c, value := ir.Param(t, 0), ir.Param(t, 1), ir.Param(t, 2), restate(f.Value, t)
	op := func(args ...*ir.Expr) *ir.Expr { return ir.Apply(f.Op, args...) }
	text := func(e *ir.Expr) string {
		return e.Format(func(e *ir.Expr) string {
			if e.Op == ir.OpParam {
				return vars[e.Bits].Name
			}
			return ""
		})
	}
	equal := func(arity int, left, right *ir.Expr) obligation {
		c := equation.Equation{Left: []*ir.Expr{left}, Right: []*ir.Expr{right}, Exact: f.Exact}
		return obligation{Equation: c, fault: "is false", sides: [][2]string{{text(left), text(right)}}}.withVars(vars[:arity])
	}
	// never says that a comparison is false, as it is of NaN.
	never := func(arity int, comparison *ir.Expr, when ...*ir.Expr) obligation {
		o := equal(arity, comparison, ir.Const(ir.I1, 0))
		o.When, o.sides, o.because = when, nil, ": there, "+text(comparison)
		return o
	}
	switch f.Kind {
	case Associative:
		return []obligation{equal(3, op(op(a, b), c), op(a, op(b, c)))}
	case Commutative:
		return []obligation{equal(2, op(a, b), op(b, a))}
	case Idempotent:
		return []obligation{equal(1, a, op(a, a))}
	case Identity:
		return []obligation{equal(1, a, op(value, a)), equal(1, a, op(a, value))}
	case Absorbing:
		return []obligation{equal(1, value, op(value, a)), equal(1, value, op(a, value))}
	default:
	}
	var all []obligation
	operands := []*ir.Expr{a, b, c}[:f.Op.Arity()]
	if f.Kind == Range {
		for _, outside := range f.Range.outside(op(operands...)) {
			all = append(all, never(len(operands), outside))
		}
		return all
	}
	for i, operand := range operands {
		raised := slices.Clone(operands)
		raised[i] = ir.Param(t, len(operands))
		low, high := op(operands...), op(raised...)
		if f.Kind == Decreasing {
			low, high = high, low
		}
		all = append(all, never(len(operands)+1, ir.Apply(ir.OpLt, high, low), ir.Apply(ir.OpLt, operand, raised[i])))
	}
	return all
}

// outside returns the comparisons that say that x is below the interval, and above it.
func (r Interval) outside(x *ir.Expr) []*ir.Expr {
	t := x.Type
	// beyond compares with the nearest value of the type, so that no end is moved by rounding.
	beyond := func(end float64, open, below bool) *ir.Expr {
		nearest := ir.Number(t, end)
		if limit := math.Ldexp(1, t.Bits()-1); !t.IsFloat() && math.Abs(end) >= limit {
			nearest = restate(ir.Const(ir.I64, map[bool]uint64{true: 1 << 63, false: math.MaxInt64}[end < 0]), t)
		}
		op, at := ir.OpLt, t.Float(nearest.Bits)
		if at == end && open || at != end && at < end == below {
			op = ir.OpLe
		}
		if below {
			return ir.Apply(op, x, nearest)
		}
		return ir.Apply(op, nearest, x)
	}
	return []*ir.Expr{beyond(r.Lo, r.LoOpen, true), beyond(r.Hi, r.HiOpen, false)}
}
