package translate

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/poly"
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
