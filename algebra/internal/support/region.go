package support

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// A Region is a set of points of a domain: where an index is >= 0, or else an intersection or a union of Parts.
type Region struct {
	Index ir.Affine
	Parts []*Region
	Union bool
}

func atLeastZero(indices ...ir.Affine) *Region {
	r := &Region{}
	for _, index := range indices {
		r.Parts = append(r.Parts, &Region{Index: index})
	}
	return r
}

func (r *Region) complement() *Region {
	other := &Region{Index: ir.Fixed(-1).Sub(r.Index), Union: !r.Union}
	for _, part := range r.Parts {
		other.Parts = append(other.Parts, part.complement())
	}
	return other
}

// largestCondition bounds the parts of a condition that are looked at, which it may share many times over.
const largestCondition = 256

// regionOf returns where a condition holds, or nil if that is not affine. With dynamic sizes, that
// may be true only within some limits, each >= 0, beyond which an index would wrap or round.
func regionOf(e *ir.Expr, bounds ir.Bounds) (region *Region, limits []ir.Affine) {
	if e.Type != ir.I1 {
		return nil, nil
	}
	r := &reader{bounds: bounds, room: largestCondition}
	return r.region(e), r.limits
}

// A reader takes arithmetic on indices as affine expressions, where it can neither wrap nor round.
type reader struct {
	bounds ir.Bounds
	room   int
	limits []ir.Affine
}

// anySize is the bounds, in which a dynamic loop may be as long as any.
func (r *reader) anySize(id int) (lo, hi int, ok bool) {
	if lo, hi, ok = r.bounds(id); !ok {
		return 0, ir.MostSize, true
	}
	return lo, hi, true
}

func (r *reader) region(e *ir.Expr) *Region {
	if r.room--; r.room < 0 {
		return nil
	}
	switch e.Op {
	case ir.OpConst:
		return atLeastZero(ir.Fixed(int(e.Bits) - 1))
	case ir.OpNot:
		return not(r.region(e.Args[0]))
	case ir.OpAnd, ir.OpOr:
		return combine(e.Op == ir.OpOr, r.region(e.Args[0]), r.region(e.Args[1]))
	case ir.OpXor:
		return r.choice(r.region(e.Args[0]), ir.Apply(ir.OpNot, e.Args[1]), e.Args[1])
	case ir.OpSelect:
		return r.choice(r.region(e.Args[0]), e.Args[1], e.Args[2])
	case ir.OpGuard:
		return r.choice(atLeastZero(e.Index...), e.Args[0], e.Args[1])
	case ir.OpLt, ir.OpLtU:
		return r.exceeds(e.Args[1], e.Args[0], 1, e.Op == ir.OpLtU)
	case ir.OpLe, ir.OpLeU:
		return r.exceeds(e.Args[1], e.Args[0], 0, e.Op == ir.OpLeU)
	case ir.OpEq:
		return combine(false, r.exceeds(e.Args[0], e.Args[1], 0, false), r.exceeds(e.Args[1], e.Args[0], 0, false))
	default:
		return nil
	}
}

func not(r *Region) *Region {
	if r == nil {
		return nil
	}
	return r.complement()
}

func combine(union bool, a, b *Region) *Region {
	if a == nil || b == nil {
		return nil
	}
	return &Region{Parts: []*Region{a, b}, Union: union}
}

func (r *reader) choice(condition *Region, then, otherwise *ir.Expr) *Region {
	switch {
	case otherwise.Op != ir.OpConst:
		return combine(true, combine(false, condition, r.region(then)), combine(false, not(condition), r.region(otherwise)))
	case otherwise.Bits == 0:
		return combine(false, condition, r.region(then))
	}
	return combine(true, not(condition), r.region(then))
}

// exceeds returns where x - y is at least some gap.
func (r *reader) exceeds(x, y *ir.Expr, gap int, unsigned bool) *Region {
	switch {
	case unsigned:
	case y.Op == ir.OpAbs:
		return combine(false, r.exceeds(x, y.Args[0], gap, false), r.exceeds(x, ir.Apply(ir.OpNeg, y.Args[0]), gap, false))
	case x.Op == ir.OpAbs:
		return not(r.exceeds(y, x, 1-gap, false))
	}
	a, aOK := r.index(x)
	b, bOK := r.index(y)
	switch lead := a.Sub(b).Plus(-gap); {
	case !aOK || !bOK || unsigned && !r.isNatural(a):
		return nil
	case unsigned: // a negative y is beyond any x
		return atLeastZero(lead, b)
	default:
		return atLeastZero(lead)
	}
}

func (r *reader) isNatural(a ir.Affine) bool {
	lo, _ := a.Limits(r.anySize)
	return lo >= 0
}

// index returns a value as an affine expression.
func (r *reader) index(e *ir.Expr) (a ir.Affine, ok bool) {
	if r.room--; r.room < 0 {
		return a, false
	}
	var args [2]ir.Affine
	for i, arg := range e.Args {
		if i >= len(args) {
			return a, false
		} else if args[i], ok = r.index(arg); !ok {
			return a, false
		}
	}
	a, ok = r.apply(e, args[0], args[1])
	lo, hi, known := a.Range(r.bounds)
	limit := math.Ldexp(1, min(e.Type.Bits(), 41)-1) // which leaves room for products
	if e.Type.IsFloat() {
		limit = min(1/e.Type.Roundoff(), limit)
	}
	if ok && !known && e.Type != ir.I64 {
		r.limits = append(r.limits, ir.Fixed(int(limit)-1).Sub(a), a.Plus(int(limit)-1))
	}
	return a, ok && (!known || float64(max(-lo, hi)) < limit)
}

func (r *reader) apply(e *ir.Expr, x, y ir.Affine) (_ ir.Affine, ok bool) {
	divides := y.IsFixed() && y.Const > 0 && !e.Type.IsFloat() && (e.Op == ir.OpFloorDiv || r.isNatural(x))
	switch v := e.Type.Float(e.Bits); {
	case e.Op == ir.OpIndex:
		return e.Index[0], true
	case e.Op == ir.OpConst && v == float64(int32(v)):
		return ir.Fixed(int(v)), true
	case e.Op == ir.OpConvert, e.Op == ir.OpConvertU && r.isNatural(x):
		return x, true
	case e.Op == ir.OpAdd:
		return x.Add(y), true
	case e.Op == ir.OpSub:
		return x.Sub(y), true
	case e.Op == ir.OpNeg:
		return x.Times(-1), true
	case e.Op == ir.OpMul && (x.IsFixed() || y.IsFixed()):
		return x.Times(y.Const).Add(y.Times(x.Const)).Plus(-x.Const * y.Const), max(x.Const, -x.Const, y.Const, -y.Const) < 1<<20
	case divides && (e.Op == ir.OpDiv || e.Op == ir.OpDivU || e.Op == ir.OpFloorDiv):
		return x.FloorDiv(y.Const), true
	case divides && (e.Op == ir.OpRem || e.Op == ir.OpRemU):
		return x.Sub(x.FloorDiv(y.Const).Times(y.Const)), true
	}
	return x, false
}
