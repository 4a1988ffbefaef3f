package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/poly"
)

// A split is the points at which a condition holds, and those at which it does
// not, each as disjoint sets.
type split struct{ yes, no []poly.Set }

func (s split) negated() split { return split{s.no, s.yes} }

func (s split) and(t split) split {
	both := split{no: slices.Clone(s.no)}
	for _, x := range s.yes {
		for _, y := range t.yes {
			both.yes = append(both.yes, x.And(y...))
		}
		for _, y := range t.no {
			both.no = append(both.no, x.And(y...))
		}
	}
	return both
}

// splitBy returns the split by conditions that are all >= 0.
func splitBy(conditions ...ir.Affine) split {
	s := split{yes: []poly.Set{nil}}
	for _, c := range conditions {
		s = s.and(split{[]poly.Set{{c}}, []poly.Set{{ir.Fixed(-1).Sub(c)}}})
	}
	return s
}

// mostPieces bounds the sets of a split, for each of which a side of the condition is read again.
const mostPieces = 32

// affineCondition returns the split by a boolean, if it only compares affine expressions.
func (b *builder) affineCondition(e *ir.Expr, fuel *int) (s split, ok bool) {
	switch *fuel--; {
	case *fuel < 0:
	case e.Op == ir.OpNot:
		s, ok = b.affineCondition(e.Args[0], fuel)
		return s.negated(), ok
	case e.Op == ir.OpAnd || e.Op == ir.OpOr:
		left, leftOK := b.affineCondition(e.Args[0], fuel)
		right, rightOK := b.affineCondition(e.Args[1], fuel)
		if !leftOK || !rightOK {
			return s, false
		}
		if s = left.and(right); e.Op == ir.OpOr {
			s = left.negated().and(right.negated()).negated()
		}
		return s, len(s.yes)+len(s.no) <= mostPieces
	case e.Op.IsComparison():
		x, xOK := b.affinePart(e.Args[0], fuel)
		if y, yOK := b.affinePart(e.Args[1], fuel); xOK && yOK {
			return b.comparison(e.Op, x, y)
		}
	}
	return s, false
}

func (b *builder) comparison(op ir.Op, x, y ir.Affine) (split, bool) {
	if signed, ok := signedOps[op]; ok {
		if op = signed; !b.here(x).Implies(x) || !b.here(y).Implies(y) {
			return split{}, false
		}
	}
	switch op {
	case ir.OpEq:
		return splitBy(x.Sub(y), y.Sub(x)), true
	case ir.OpLt:
		return splitBy(y.Sub(x).Plus(-1)), true
	default:
		return splitBy(y.Sub(x)), true
	}
}

// possible returns the split by those conjuncts of a boolean that are affine.
func (b *builder) possible(cond *ir.Expr, fuel *int) split {
	if *fuel--; cond.Op == ir.OpAnd && *fuel >= 0 {
		if s := b.possible(cond.Args[0], fuel).and(b.possible(cond.Args[1], fuel)); len(s.yes)+len(s.no) <= mostPieces {
			return s
		}
	} else if s, ok := b.affineCondition(cond, fuel); ok {
		return s
	}
	return splitBy()
}

// wherePossible translates a side on the points at which a condition on data can
// hold at all, so that in "i+1 < n && a[i] > 0" the first part keeps a store in range.
func (b *builder) wherePossible(cond *ir.Expr, side func()) {
	for _, piece := range b.possible(cond, new(mostParts)).yes {
		if len(piece) == 0 {
			side()
		} else if !b.here(piece...).And(piece...).IsEmpty() {
			b.within(nil, piece, side)
		}
	}
}

// branches translates the sides of the op on the points that take each.
func (b *builder) branches(s split, terminator string) (results []value) {
	op := b.op
	results = each(op.Results, func(v *syntax.Value) value { return ir.Const(b.dtype(v.Type), 0) })
	first := true
	for side, pieces := range slices.Backward([][]poly.Set{s.yes, s.no}) {
		if len(results) == 0 && (side >= len(op.Regions) || len(op.Regions[side]) == 0) {
			continue
		}
		for _, piece := range pieces {
			if b.here(piece...).And(piece...).IsEmpty() {
				continue
			}
			b.within(nil, piece, func() {
				yielded := b.run(b.block(op, side), nil, terminator)
				if len(yielded) != len(results) {
					b.fail("a side yields %d values for %d results", len(yielded), len(results))
				}
				for i, v := range yielded {
					if b.conform(v, op.Results[i].Type); first {
						results[i] = b.yielded(v)
					} else {
						results[i] = ir.Guard(piece, b.yielded(v), b.yielded(results[i]))
					}
				}
			})
			first = false
		}
	}
	return results
}

func (b *builder) affineIf() []value {
	return b.inNest(func() []value {
		next := 0
		conditions, culprit := b.affineIndex(b.results(attribute[syntax.Set](b, "condition").Map, &next))
		if culprit != nil {
			b.fail("a condition that %s is not supported", b.whyNotAffine(culprit))
		}
		return b.branches(splitBy(conditions...), "affine.yield")
	})
}

// storesElements reports whether an op has a loop or a store of one element inside.
func storesElements(op *syntax.Op) bool {
	for inner := range op.Tree {
		if inner.Name == "memref.store" || inner.Name == "affine.store" || isLoop(inner) {
			return true
		}
	}
	return false
}

func isLoop(op *syntax.Op) bool {
	return slices.Contains([]string{"affine.for", "affine.parallel", "scf.for", "scf.parallel", "scf.forall"}, op.Name)
}
