package build

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// mostParts bounds the operations of an index or a condition, with shared ones written out.
const mostParts = 256

// affineValue returns the signed value of an integer in a nest, if that is affine
// in the loops. Where sizes may be symbols, so may what the nest does not change.
func (n *Nest) affineValue(e *ir.Expr) (ir.Affine, bool) {
	fuel := mostParts
	return n.affinePart(e, &fuel)
}

func (n *Nest) affinePart(e *ir.Expr, fuel *int) (a ir.Affine, ok bool) {
	if *fuel--; *fuel < 0 || e.Type.IsFloat() || e.Type == ir.I1 {
		return a, false
	}
	switch {
	case e.Op == ir.OpConst:
		a = ir.Fixed(int(e.Type.Int(e.Bits)))
		return a, Modest(a)
	case e.Op == ir.OpIndex:
		return n.b.Sizes.Resolve(e.Index[0]), true
	case e.Op == ir.OpSelect:
		if a, ok = n.affineSelect(e, fuel); ok {
			return a, true
		}
	case e.Op >= ir.OpAdd && len(e.Args) <= 2:
		var operands []ir.Affine
		for _, arg := range e.Args {
			if a, ok := n.affinePart(arg, fuel); ok {
				operands = append(operands, a)
			}
		}
		if len(operands) == len(e.Args) {
			if a, ok = n.affineOp(e.Op, operands[0], operands[len(operands)-1]); ok && n.cannotWrap(a, e.Type) {
				return a, true
			}
		}
	}
	if !n.IsInvariant(e) {
		return a, false
	}
	if settled := n.b.ConstantFold(e); settled.Op == ir.OpConst {
		return n.affinePart(settled, fuel)
	}
	if !n.b.Tolerant { // a symbol is never negative, which only a classification may take for granted
		return a, false
	}
	return n.b.Size(Convert(ir.OpConvert, ir.I64, e)), true
}

// affineSelect returns a select as one expression, if there is one that equals each
// side wherever that is chosen. This is how floordiv, ceildiv and mod are lowered.
func (n *Nest) affineSelect(e *ir.Expr, fuel *int) (a ir.Affine, ok bool) {
	cond, rem := e.Args[0], e.Args[2]
	if rem.Op == ir.OpRem && cond.Key() == ir.Apply(ir.OpLt, rem, ir.Const(e.Type, 0)).Key() && e.Args[1].Key() == ir.Apply(ir.OpAdd, rem, rem.Args[1]).Key() {
		x, xOK := n.affinePart(rem.Args[0], fuel)
		by, byOK := n.affinePart(rem.Args[1], fuel)
		if !xOK || !byOK || !Divides(x, by) {
			return a, false
		}
		return x.Mod(by.Const), true
	}
	s, ok := n.affineCondition(cond, fuel)
	if !ok {
		return a, false
	}
	known := n.where
	defer func() { n.where = known }()
	var values []ir.Affine
	var points []poly.Set
	for side, pieces := range slices.Backward([][]poly.Set{s.Yes, s.No}) {
		for _, piece := range pieces {
			if n.where = slices.Concat(known, piece); n.points().IsEmpty() {
				continue
			}
			if a, ok = n.affinePart(e.Args[1+side], fuel); !ok {
				return a, false
			}
			values, points = append(values, a), append(points, n.points(a))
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

// affineOp is [Arith.foldAffine], knowing at which points the op runs.
func (n *Nest) affineOp(op ir.Op, x, y ir.Affine) (ir.Affine, bool) {
	holds := func(c ir.Affine) bool { return n.points(c).Implies(c) }
	switch op {
	case ir.OpConvert:
		return x, true
	case ir.OpConvertU:
		return x, holds(x)
	case ir.OpDiv, ir.OpDivU, ir.OpRem, ir.OpRemU:
		if !Divides(x, y) || !holds(x) {
			return x, false
		}
		if op == ir.OpRem || op == ir.OpRemU {
			return x.Mod(y.Const), true
		}
		return x.FloorDiv(y.Const), true
	case ir.OpShl:
		if !y.IsFixed() || y.Const < 0 || y.Const > 30 { // the factor stays modest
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
	if e := n.b.Arith.foldAffine(op, x, y); e != nil {
		return AffineOf(e)
	}
	return x, false
}

// cannotWrap reports whether a fits a type wherever the op runs. A classification takes sizes to be modest.
func (n *Nest) cannotWrap(a ir.Affine, t ir.DType) bool {
	points, largest := n.points(a), math.MaxInt64>>(64-t.Bits())
	if t == ir.I64 || n.b.Tolerant && len(poly.Sizes(points...)) > 0 {
		return true
	}
	return points.Implies(a.Plus(largest+1)) && points.Implies(ir.Fixed(largest).Sub(a))
}

// AffineIndex returns an index as affine expressions, or else the first part of it that is none.
func (n *Nest) AffineIndex(index []*ir.Expr) (affine []ir.Affine, culprit *ir.Expr) {
	for _, e := range index {
		a, ok := n.affineValue(e)
		if !ok {
			return nil, e
		}
		affine = append(affine, a)
	}
	return affine, nil
}

// Plain returns an index in its affine form, if it has one.
func (n *Nest) Plain(e *ir.Expr) *ir.Expr {
	if a, ok := n.affineValue(e); ok && e.Type == ir.I64 {
		return Index(a)
	}
	return e
}

// WhyNotAffine completes "an index that".
func (n *Nest) WhyNotAffine(e *ir.Expr) string {
	reason := "is not affine in the loops' variables"
	ir.Walk(func(e *ir.Expr) {
		switch {
		case e.Tensor == nil || reason == "depends on data":
		case n.NamesArguments && len(e.Tensor.Shape) == 0 && slices.ContainsFunc(n.b.Args, func(p ir.Port) bool { return p.Tensor == e.Tensor }):
			reason = "depends on the value of " + e.Tensor.Name
		default:
			reason = "depends on data"
		}
	}, e)
	return reason
}
