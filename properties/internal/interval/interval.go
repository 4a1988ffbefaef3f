// Package interval evaluates formulas over boxes of values, and searches a box
// for a point that satisfies a condition.
//
// [Formulas.Over] encloses both the real value of a formula and what its type
// computes, so at a single point the width of the result bounds the rounding error.
// [Satisfy] is a branch and bound on those enclosures.
package interval

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
)

// A Range is the numbers between two ends, both included. Integers are signed, and a truth is 0 or 1.
type Range struct {
	Lo, Hi float64
	// Partial says that the value may also be undefined, or NaN.
	Partial bool
}

var (
	inf        = math.Inf(1)
	nothing    = Range{inf, -inf, true}
	everything = Range{-inf, inf, true}
	either     = Range{Hi: 1}
)

// Point returns the range of one number.
func Point(v float64) Range {
	if math.IsNaN(v) {
		return nothing
	}
	return Range{Lo: v, Hi: v}
}

// Whole returns the finite values of a type.
func Whole(t ir.DType) Range {
	switch {
	case t == ir.I1:
		return either
	case t.IsFloat():
		largest := t.Float(t.FromFloat(inf) - 1)
		return Range{Lo: -largest, Hi: largest}
	}
	limit := math.Ldexp(1, t.Bits()-1)
	return Range{Lo: -limit, Hi: limit - 1}
}

// exactly is the magnitude below which a float64 holds every integer.
const exactly = 1 << 53

// Integers returns a range that holds the integers from lo to hi.
func Integers(lo, hi int64) Range { return loosened(Range{Lo: float64(lo), Hi: float64(hi)}) }

// loosened moves outwards the ends of a range of integers that may have been rounded.
func loosened(r Range) Range {
	if math.Abs(r.Lo) >= exactly {
		r.Lo = math.Nextafter(r.Lo, -inf)
	}
	if math.Abs(r.Hi) >= exactly {
		r.Hi = math.Nextafter(r.Hi, inf)
	}
	return r
}

// Is reports whether r holds v and nothing else.
func (r Range) Is(v float64) bool { return r.Lo == v && r.Hi == v && !r.Partial }

// IsEmpty reports whether the value is undefined everywhere.
func (r Range) IsEmpty() bool { return r.Lo > r.Hi }

// IsFinite reports whether the value is defined and bounded.
func (r Range) IsFinite() bool { return !r.Partial && r.Magnitude() < inf }

// Magnitude returns the largest absolute value.
func (r Range) Magnitude() float64 { return max(-r.Lo, r.Hi) }

// Radius returns half of the width.
func (r Range) Radius() float64 { return r.Hi/2 - r.Lo/2 }

func (r Range) holds(v float64) bool { return r.Lo <= v && v <= r.Hi }

func (r Range) union(s Range) Range {
	return Range{min(r.Lo, s.Lo), max(r.Hi, s.Hi), r.Partial || s.Partial}
}

// Formulas are expressions of constants and placeholders, ready to be evaluated
// many times. They are not safe for concurrent use.
type Formulas struct {
	nodes  []node // operands first
	index  map[ir.Key]int
	values []Range
}

type node struct {
	*ir.Expr
	args     [3]int
	relative float64 // bounds the error of a float, unless it underflows
	absolute float64 // and if it does
	whole    Range
}

// Compile prepares the expressions and all their parts.
func Compile(roots ...*ir.Expr) *Formulas {
	f := &Formulas{index: map[ir.Key]int{}}
	ir.Walk(func(e *ir.Expr) {
		n := node{Expr: e, whole: Whole(e.Type)}
		for i, arg := range e.Args {
			n.args[i] = f.index[arg.Key()]
		}
		if ulps := elementary.Ulps(e.Op, e.Type); ulps > 0 {
			n.relative, n.absolute = 2*ulps*e.Type.Roundoff()+ir.F64.Roundoff(), math.Ceil(ulps)*e.Type.Float(1)
		}
		f.index[e.Key()], f.nodes = len(f.nodes), append(f.nodes, n)
	}, roots...)
	f.values = make([]Range, len(f.nodes))
	return f
}

// Size returns the number of distinct parts.
func (f *Formulas) Size() int { return len(f.nodes) }

// Of returns the value of an expression, or of a part of one, in the last evaluation.
func (f *Formulas) Of(e *ir.Expr) Range { return f.values[f.index[e.Key()]] }

// Over evaluates with ir.Param(i) anywhere in box[i], and rounds outwards.
func (f *Formulas) Over(box []Range) { f.evaluate(box, (*node).outwards) }

// At evaluates at a box of one point, and rounds to nearest as the types do.
// An elementary function may differ from the interpreter's in its last bits.
func (f *Formulas) At(point []Range) { f.evaluate(point, (*node).nearest) }

func (f *Formulas) evaluate(box []Range, round func(n *node, r, x, y Range) Range) {
	for i := range f.nodes {
		n := &f.nodes[i]
		x, y, z := f.values[n.args[0]], f.values[n.args[min(max(len(n.Args)-1, 0), 1)]], f.values[n.args[2]]
		var r Range
		switch {
		case n.Op == ir.OpParam:
			r = box[n.Bits]
		case n.Op == ir.OpConst:
			r = valueOf(n.Type, n.Bits)
		case n.Op == ir.OpSelect:
			r = chosen(x, y, z)
		case n.Op.IsCast() && n.Type.IsFloat():
			r = round(n, x, x, y)
		case n.Op.IsCast():
			r = n.whole
		case !n.Args[0].Type.IsFloat():
			r = n.discrete(x, y)
		case n.Op.IsComparison():
			r = compare(n.Op, x, y)
		case n.relative == 0:
			r = continuous(n.Op, x, y, z)
		default:
			if r = continuous(n.Op, x, y, z); !r.IsEmpty() {
				r = round(n, r, x, y)
			}
		}
		f.values[i] = r
	}
}

func valueOf(t ir.DType, bits uint64) Range {
	switch {
	case t == ir.I1:
		return Point(float64(bits))
	case t.IsFloat():
		return Point(t.Float(bits))
	}
	return Integers(t.Int(bits), t.Int(bits))
}

func (n *node) nearest(r, _, _ Range) Range {
	r.Lo, r.Hi = n.Type.Float(n.Type.FromFloat(r.Lo)), n.Type.Float(n.Type.FromFloat(r.Hi))
	return r
}

// outwards widens a result by its rounding error. No end changes its sign.
func (n *node) outwards(r, x, y Range) Range {
	absolute := n.absolute
	switch {
	case n.Op == ir.OpAdd, n.Op == ir.OpSub:
		absolute = 0
	case n.Op.Info().Underflows && r.Is(0) && !x.Is(0) && !y.Is(0): // it has underflowed even here
		return Range{Lo: -absolute, Hi: absolute}
	}
	up := func(v float64) float64 {
		switch {
		case v < 0:
			return min(max(v, n.whole.Lo)*(1-n.relative)+absolute, 0)
		case v > 0:
			if v = v*(1+n.relative) + absolute; v > n.whole.Hi {
				return inf
			}
		}
		return v
	}
	return Range{-up(-r.Lo), up(r.Hi), r.Partial}
}

func chosen(condition, yes, no Range) Range {
	switch {
	case condition.Is(1):
		return yes
	case condition.Is(0):
		return no
	}
	return yes.union(no)
}

// compare is false of what is undefined, as it is of NaN.
func compare(op ir.Op, x, y Range) Range {
	always, never := x.Hi < y.Lo, x.Lo >= y.Hi
	switch op {
	case ir.OpLe, ir.OpLeU:
		always, never = x.Hi <= y.Lo, x.Lo > y.Hi
	case ir.OpEq:
		always, never = x.Is(y.Lo) && y.Is(x.Lo), x.Hi < y.Lo || y.Hi < x.Lo
	default:
	}
	switch {
	case never || x.IsEmpty() || y.IsEmpty():
		return Point(0)
	case always && !x.Partial && !y.Partial:
		return Point(1)
	}
	return either
}
