package build

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// A Split is the points at which a condition holds, and those at which it does
// not, each as disjoint sets.
type Split struct{ Yes, No []poly.Set }

func (s Split) negated() Split { return Split{s.No, s.Yes} }

func (s Split) and(t Split) Split {
	both := Split{No: slices.Clone(s.No)}
	for _, x := range s.Yes {
		for _, y := range t.Yes {
			both.Yes = append(both.Yes, x.And(y...))
		}
		for _, y := range t.No {
			both.No = append(both.No, x.And(y...))
		}
	}
	return both
}

// SplitBy returns the split by conditions that are all >= 0.
func SplitBy(conditions ...ir.Affine) Split {
	s := Split{Yes: []poly.Set{nil}}
	for _, c := range conditions {
		s = s.and(Split{[]poly.Set{{c}}, []poly.Set{{ir.Fixed(-1).Sub(c)}}})
	}
	return s
}

// mostPieces bounds the sets of a split, for each of which a side of the condition is read again.
const mostPieces = 32

// Split returns the split by a boolean, if it only compares affine expressions.
func (n *Nest) Split(cond *ir.Expr) (Split, bool) { return n.affineCondition(cond, new(mostParts)) }

// Where calls inside at the points of a set, if there are any.
func (n *Nest) Where(piece poly.Set, inside func()) {
	if !n.points(piece...).And(piece...).IsEmpty() {
		n.within(nil, piece, inside)
	}
}

// affineCondition returns the split by a boolean, if it only compares affine expressions.
func (n *Nest) affineCondition(e *ir.Expr, fuel *int) (s Split, ok bool) {
	switch *fuel--; {
	case *fuel < 0:
	case e.Op == ir.OpNot:
		s, ok = n.affineCondition(e.Args[0], fuel)
		return s.negated(), ok
	case e.Op == ir.OpAnd || e.Op == ir.OpOr:
		left, leftOK := n.affineCondition(e.Args[0], fuel)
		right, rightOK := n.affineCondition(e.Args[1], fuel)
		if !leftOK || !rightOK {
			return s, false
		}
		if s = left.and(right); e.Op == ir.OpOr {
			s = left.negated().and(right.negated()).negated()
		}
		return s, len(s.Yes)+len(s.No) <= mostPieces
	case e.Op.IsComparison():
		x, xOK := n.affinePart(e.Args[0], fuel)
		if y, yOK := n.affinePart(e.Args[1], fuel); xOK && yOK {
			return n.comparison(e.Op, x, y)
		}
	}
	return s, false
}

func (n *Nest) comparison(op ir.Op, x, y ir.Affine) (Split, bool) {
	if signed, ok := signedOps[op]; ok {
		if op = signed; !n.points(x).Implies(x) || !n.points(y).Implies(y) {
			return Split{}, false
		}
	}
	switch op {
	case ir.OpEq:
		return SplitBy(x.Sub(y), y.Sub(x)), true
	case ir.OpLt:
		return SplitBy(y.Sub(x).Plus(-1)), true
	default:
		return SplitBy(y.Sub(x)), true
	}
}

// possible returns the split by those conjuncts of a boolean that are affine.
func (n *Nest) possible(cond *ir.Expr, fuel *int) Split {
	if *fuel--; cond.Op == ir.OpAnd && *fuel >= 0 {
		if s := n.possible(cond.Args[0], fuel).and(n.possible(cond.Args[1], fuel)); len(s.Yes)+len(s.No) <= mostPieces {
			return s
		}
	} else if s, ok := n.affineCondition(cond, fuel); ok {
		return s
	}
	return SplitBy()
}

// WherePossible calls side on the points at which a condition on data can
// hold at all, so that in "i+1 < n && a[i] > 0" the first part keeps a store in range.
func (n *Nest) WherePossible(cond *ir.Expr, side func()) {
	for _, piece := range n.possible(cond, new(mostParts)).Yes {
		if len(piece) == 0 {
			side()
		} else {
			n.Where(piece, side)
		}
	}
}
