package translate

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/internal/mlir/syntax"
	"github.com/lawloom/lawloom/internal/poly"
	"github.com/lawloom/lawloom/ir"
)

// mostParts bounds the operations of an index or a condition, with shared ones written out.
const mostParts = 256

// affineValue returns the signed value of an integer in a nest, if that is affine
// in the loops. Where sizes may be symbols, so may what the nest does not change.
func (b *builder) affineValue(e *ir.Expr) (ir.Affine, bool) {
	fuel := mostParts
	return b.affinePart(e, &fuel)
}

func (b *builder) affinePart(e *ir.Expr, fuel *int) (a ir.Affine, ok bool) {
	if *fuel--; *fuel < 0 || e.Type.IsFloat() || e.Type == ir.I1 {
		return a, false
	}
	switch {
	case e.Op == ir.OpConst:
		a = ir.Fixed(int(e.Type.Int(e.Bits)))
		return a, syntax.Modest(a)
	case e.Op == ir.OpIndex:
		return b.resolve(e.Index[0]), true
	case e.Op == ir.OpSelect:
		if a, ok = b.affineSelect(e, fuel); ok {
			return a, true
		}
	case e.Op >= ir.OpAdd && len(e.Args) <= 2:
		var operands []ir.Affine
		for _, arg := range e.Args {
			if a, ok := b.affinePart(arg, fuel); ok {
				operands = append(operands, a)
			}
		}
		if len(operands) == len(e.Args) {
			if a, ok = b.affineOp(e.Op, operands[0], operands[len(operands)-1]); ok && b.cannotWrap(a, e.Type) {
				return a, true
			}
		}
	}
	if !b.isInvariant(e) {
		return a, false
	}
	if settled := b.settle(e); settled.Op == ir.OpConst {
		return b.affinePart(settled, fuel)
	}
	if !b.tolerant { // a symbol is never negative, which only a classification may take for granted
		return a, false
	}
	return b.size(convert(ir.OpConvert, ir.I64, e)), true
}

// affineSelect returns a select as one expression, if there is one that equals each
// side wherever that is chosen. This is how floordiv, ceildiv and mod are lowered.
func (b *builder) affineSelect(e *ir.Expr, fuel *int) (a ir.Affine, ok bool) {
	cond, rem := e.Args[0], e.Args[2]
	if rem.Op == ir.OpRem && cond.Key() == ir.Apply(ir.OpLt, rem, ir.Const(e.Type, 0)).Key() && e.Args[1].Key() == ir.Apply(ir.OpAdd, rem, rem.Args[1]).Key() {
		x, xOK := b.affinePart(rem.Args[0], fuel)
		by, byOK := b.affinePart(rem.Args[1], fuel)
		if !xOK || !byOK || !syntax.Divides(x, by) {
			return a, false
		}
		return x.Mod(by.Const), true
	}
	s, ok := b.affineCondition(cond, fuel)
	if !ok {
		return a, false
	}
	n, known := b.loops, b.loops.where
	defer func() { n.where = known }()
	var values []ir.Affine
	var points []poly.Set
	for side, pieces := range slices.Backward([][]poly.Set{s.yes, s.no}) {
		for _, piece := range pieces {
			if n.where = slices.Concat(known, piece); b.here().IsEmpty() {
				continue
			}
			if a, ok = b.affinePart(e.Args[1+side], fuel); !ok {
				return a, false
			}
			values, points = append(values, a), append(points, b.here(a))
		}
	}
	for _, a := range values {
		agrees := true
		for i, value := range values {
			agrees = agrees && points[i].Implies(a.Sub(value)) && points[i].Implies(value.Sub(a))
		}
		if agrees {
			return a, true
		}
	}
	return ir.Affine{}, values == nil
}

// affineOp is [builder.foldAffine], knowing at which points the op runs.
func (b *builder) affineOp(op ir.Op, x, y ir.Affine) (ir.Affine, bool) {
	holds := func(c ir.Affine) bool { return b.here(c).Implies(c) }
	switch op {
	case ir.OpConvert:
		return x, true
	case ir.OpConvertU:
		return x, holds(x)
	case ir.OpDiv, ir.OpDivU, ir.OpRem, ir.OpRemU:
		if !syntax.Divides(x, y) || !holds(x) {
			return x, false
		}
		if op == ir.OpRem || op == ir.OpRemU {
			return x.Mod(y.Const), true
		}
		return x.FloorDiv(y.Const), true
	case ir.OpShl:
		if !y.IsFixed() || y.Const < 0 || y.Const > 30 {
			return x, false
		}
		op, y = ir.OpMul, ir.Fixed(1<<y.Const)
	case ir.OpMax, ir.OpMin:
		if holds(x.Sub(y)) {
			x, y = y, x
		}
		if op == ir.OpMax {
			return y, holds(y.Sub(x))
		}
		return x, holds(y.Sub(x))
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpFloorDiv, ir.OpCeilDiv:
	default:
		return x, false
	}
	if e := b.foldAffine(op, x, y); e != nil {
		return affineOf(e)
	}
	return x, false
}

// cannotWrap reports whether a fits a type wherever the op runs. A classification takes sizes to be modest.
func (b *builder) cannotWrap(a ir.Affine, t ir.DType) bool {
	points, largest := b.here(a), math.MaxInt64>>(64-t.Bits())
	if t == ir.I64 || b.tolerant && len(poly.Sizes(points...)) > 0 {
		return true
	}
	return points.Implies(a.Plus(largest+1)) && points.Implies(ir.Fixed(largest).Sub(a))
}

// whyNotAffine completes "an index that".
func (b *builder) whyNotAffine(e *ir.Expr) string {
	reason := "is not affine in the loops' variables"
	ir.Walk(func(e *ir.Expr) {
		switch {
		case e.Tensor == nil || reason == "depends on data":
		case b.isExcerpt && len(e.Tensor.Shape) == 0 && slices.ContainsFunc(b.graph.Args, func(p ir.Port) bool { return p.Tensor == e.Tensor }):
			reason = "depends on the value of " + e.Tensor.Name
		default:
			reason = "depends on data"
		}
	}, e)
	return reason
}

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
