package tensor

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
)

// An Operand is a *[Value], or else an int, a float64, a [Size] or an *[ir.Expr] that takes the other operands' type.
type Operand any

// Like returns an operand as a value of v's type.
func (v *Value) Like(x Operand) *Value {
	switch x := x.(type) {
	case int:
		return v.g.Number(v.Type, float64(x))
	case float64:
		return v.g.Number(v.Type, x)
	case Size:
		return v.g.Scalar(x).Cast(v.Type)
	case *ir.Expr:
		return v.g.Map(v.Type, nil, x)
	}
	return x.(*Value).OfType(v.Type)
}

// BroadcastShape returns the shape to which all these are broadcast. A size with a symbol is taken to equal any other but 1.
func (g *Graph) BroadcastShape(shapes ...[]Size) []Size {
	var joint []Size
	for _, shape := range shapes {
		joint = slices.Concat(Ones(max(len(shape)-len(joint), 0)), joint)
		for d, size := range shape {
			if have := &joint[len(joint)-len(shape)+d]; have.Equal(one) {
				*have = size
			} else if !size.Equal(one) && !g.Unify(*have, size) {
				g.Fail("the shapes %v cannot be broadcast to one", shapes)
			}
		}
	}
	return g.Sizes.ResolveAll(joint)
}

// pointwise returns f of the operands' elements. An operand that is broadcast is stored, so that it is computed once.
func (g *Graph) pointwise(t format.Type, operands []*Value, f func(...*ir.Expr) *ir.Expr) *Value {
	shape := g.BroadcastShape(Each(operands, (*Value).Shape)...)
	return g.Map(t, shape, f(Each(operands, func(v *Value) *ir.Expr {
		if ir.SameIndex(v.Shape(), shape) {
			return v.Element()
		}
		return v.Broadcast(ir.Vars(len(shape)))
	})...))
}

var unsignedOps = map[ir.Op]ir.Op{
	ir.OpDiv: ir.OpDivU, ir.OpRem: ir.OpRemU, ir.OpMax: ir.OpMaxU, ir.OpMin: ir.OpMinU,
	ir.OpLt: ir.OpLtU, ir.OpLe: ir.OpLeU, ir.OpShr: ir.OpShrU,
}

// opOn returns the op that means op on a type.
func (g *Graph) opOn(t format.Type, op ir.Op) ir.Op {
	if unsigned, ok := unsignedOps[op]; ok && t.IsUnsigned() {
		op = unsigned
	}
	logical := op == ir.OpAnd || op == ir.OpOr || op == ir.OpXor || op == ir.OpNot || op == ir.OpEq
	g.Require(op.Takes(t.DType()) && (t != format.Bool || logical), "it does not take the type %s", t)
	return op
}

// apply returns op(args), worked out if the operands are constants or indices.
func (g *Graph) apply(op ir.Op, args ...*ir.Expr) *ir.Expr {
	switch {
	case op == ir.OpSelect && args[0].Op == ir.OpConst:
		return args[2-args[0].Bits]
	case op == ir.OpSelect || areConstant(args):
		return folded(ir.Apply(op, args...))
	}
	return g.Arith.Apply(op, args...)
}

func areConstant(list []*ir.Expr) bool {
	return !slices.ContainsFunc(list, func(e *ir.Expr) bool { return e.Op != ir.OpConst })
}

func folded(e *ir.Expr) *ir.Expr {
	if len(e.Args) > 0 && areConstant(e.Args) {
		if bits, err := interp.Eval(e); err == nil { // a division by zero is left to fail where it runs
			return ir.Const(e.Type, bits)
		}
	}
	return e
}

// Apply returns op of v and other operands of its type, element by element.
func (v *Value) Apply(op ir.Op, others ...Operand) *Value {
	op, t := v.g.opOn(v.Type, op), v.Type
	if op.IsComparison() {
		t = format.Bool
	}
	return v.g.pointwise(t, append([]*Value{v}, Each(others, v.Like)...), func(args ...*ir.Expr) *ir.Expr { return v.g.apply(op, args...) })
}

// Add returns v + x.
func (v *Value) Add(x Operand) *Value { return v.Apply(ir.OpAdd, x) }

// Sub returns v - x.
func (v *Value) Sub(x Operand) *Value { return v.Apply(ir.OpSub, x) }

// Mul returns v * x.
func (v *Value) Mul(x Operand) *Value { return v.Apply(ir.OpMul, x) }

// Div returns v / x.
func (v *Value) Div(x Operand) *Value { return v.Apply(ir.OpDiv, x) }

// Max returns the greater of v and x.
func (v *Value) Max(x Operand) *Value { return v.Apply(ir.OpMax, x) }

// Min returns the lesser of v and x.
func (v *Value) Min(x Operand) *Value { return v.Apply(ir.OpMin, x) }

// Less returns v < x.
func (v *Value) Less(x Operand) *Value { return v.Apply(ir.OpLt, x) }

// AtMost returns v <= x.
func (v *Value) AtMost(x Operand) *Value { return v.Apply(ir.OpLe, x) }

// Greater returns v > x.
func (v *Value) Greater(x Operand) *Value { return v.Like(x).Less(v) }

// AtLeast returns v >= x.
func (v *Value) AtLeast(x Operand) *Value { return v.Like(x).AtMost(v) }

// Equal returns v == x.
func (v *Value) Equal(x Operand) *Value { return v.Apply(ir.OpEq, x) }

// And returns the conjunction of v and x, bit by bit.
func (v *Value) And(x Operand) *Value { return v.Apply(ir.OpAnd, x) }

// Or returns the disjunction of v and x, bit by bit.
func (v *Value) Or(x Operand) *Value { return v.Apply(ir.OpOr, x) }

// Not returns the complement of v.
func (v *Value) Not() *Value { return v.Apply(ir.OpNot) }

// Neg returns -v.
func (v *Value) Neg() *Value { return v.Apply(ir.OpNeg) }

// Exp returns e to the power v.
func (v *Value) Exp() *Value { return v.Apply(ir.OpExp) }

// Abs returns the magnitude of v.
func (v *Value) Abs() *Value {
	if v.Type.IsUnsigned() {
		return v
	}
	return v.Apply(ir.OpAbs)
}

// Select returns yes where v holds, and no elsewhere. One of the two is a *[Value].
func (v *Value) Select(yes, no Operand) *Value {
	like, ok := yes.(*Value)
	if !ok {
		like = no.(*Value)
	}
	return v.g.pointwise(like.Type, []*Value{v.OfType(format.Bool), like.Like(yes), like.Like(no)},
		func(args ...*ir.Expr) *ir.Expr { return v.g.apply(ir.OpSelect, args...) })
}

// Cast returns v converted to a type.
func (v *Value) Cast(t format.Type) *Value {
	if t == v.Type {
		return v
	}
	if t == format.Bool {
		return v.Equal(0).Not()
	}
	return v.g.Map(t, v.shape, v.g.convert(v.Element(), v.Type, t))
}

func (g *Graph) convert(e *ir.Expr, from, to format.Type) *ir.Expr {
	held, spare := g.held(to), ir.Const(ir.I8, 4)
	switch from { // this changes no element, but shows how narrow they are
	case format.Uint4:
		e = folded(ir.Apply(ir.OpAnd, e, ir.Const(ir.I8, 15)))
	case format.Int4:
		e = folded(ir.Apply(ir.OpShr, folded(ir.Apply(ir.OpShl, e, spare)), spare))
	default:
	}
	if from.IsUnsigned() || from.IsFloat() && to.IsUnsigned() {
		return folded(build.Convert(ir.OpConvertU, held, e))
	}
	return folded(build.Convert(ir.OpConvert, held, e))
}

// Bitcast returns the bits of v as a type of the same width.
func (v *Value) Bitcast(t format.Type) *Value {
	v.g.Require(v.g.held(t).Bits() == v.Type.Bits() && t.Bits() == v.Type.Bits(), "%s and %s differ in width", v.Type, t)
	return v.g.Map(t, v.shape, folded(ir.Cast(ir.OpBitcast, t.DType(), v.Element())))
}

// IsNaN returns where v is not a number.
func (v *Value) IsNaN() *Value { return v.Apply(ir.OpEq, v).Not() }
