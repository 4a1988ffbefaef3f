package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// Integer arithmetic is folded as it is read, because sizes and indices are
// computed by the same ops as data, and must come out as affine expressions.
// Arithmetic on floats is left as it is written.

func indexValue(a ir.Affine) *ir.Expr {
	if a.IsFixed() {
		return number(a.Const)
	}
	return ir.IndexValue(a)
}

func number(n int) *ir.Expr { return ir.Const(ir.I64, uint64(n)) }

// affineOf returns the affine expression that e is, if it is a modest one.
func affineOf(e *ir.Expr) (a ir.Affine, ok bool) {
	switch {
	case e.Op == ir.OpIndex:
		return e.Index[0], true
	case e.Op == ir.OpConst && e.Type == ir.I64:
		a = ir.Fixed(int(e.Bits))
		return a, syntax.Modest(a)
	}
	return a, false
}

func truth(holds bool) *ir.Expr {
	if holds {
		return ir.Const(ir.I1, 1)
	}
	return ir.Const(ir.I1, 0)
}

// convert is [ir.Cast], folded for an integer constant.
func convert(op ir.Op, t ir.DType, x *ir.Expr) *ir.Expr {
	switch {
	case floats(x.Type, t) && op == ir.OpConvertU:
		return ir.Cast(ir.OpConvert, t, x)
	case x.Op != ir.OpConst || !integers(x.Type, t):
		return ir.Cast(op, t, x)
	case op == ir.OpConvertU:
		return ir.Const(t, t.FromInt(int64(x.Bits)))
	}
	return ir.Const(t, t.FromInt(x.Type.Int(x.Bits)))
}

// compute is [ir.Apply], folded where the result is an operand, a constant or affine.
func (b *builder) compute(op ir.Op, args ...*ir.Expr) *ir.Expr {
	x, y := args[0], args[len(args)-1]
	switch known := x.Op == ir.OpConst; {
	case op == ir.OpSelect && known:
		return args[2-x.Bits]
	case op == ir.OpSelect && b.agreeWhere(x, args[1], y):
		return y
	case op == ir.OpNot && known:
		return truth(x.Bits == 0)
	case x.Type == ir.I1 && bitwise[op] != nil && (known || y.Op == ir.OpConst):
		if !known {
			x, y = y, x
		}
		return b.tabulated(y, bitwise[op](x.Bits == 1, false), bitwise[op](x.Bits == 1, true))
	}
	left, leftOK := affineOf(x)
	right, rightOK := affineOf(y)
	if leftOK && rightOK && len(args) == 2 {
		if e := b.foldAffine(op, b.resolve(left), b.resolve(right)); e != nil {
			return e
		}
	}
	return ir.Apply(op, args...)
}

var bitwise = map[ir.Op]func(x, y bool) bool{
	ir.OpAnd: func(x, y bool) bool { return x && y },
	ir.OpOr:  func(x, y bool) bool { return x || y },
	ir.OpXor: func(x, y bool) bool { return x != y },
	ir.OpEq:  func(x, y bool) bool { return x == y },
}

// tabulated returns the function of a boolean that has these two values.
func (b *builder) tabulated(x *ir.Expr, ofFalse, ofTrue bool) *ir.Expr {
	switch {
	case ofFalse == ofTrue:
		return truth(ofTrue)
	case ofTrue:
		return x
	}
	return b.compute(ir.OpNot, x)
}

// equation returns the sides of a condition that two affine expressions are equal.
func equation(cond *ir.Expr) (x, y ir.Affine, ok bool) {
	if cond.Op != ir.OpEq {
		return x, y, false
	}
	x, xOK := affineOf(cond.Args[0])
	y, yOK := affineOf(cond.Args[1])
	return x, y, xOK && yOK
}

// agreeWhere reports whether two indices are equal wherever cond holds. Front
// ends write a broadcast over a dynamic size n as select(n == 1, 0, i), which
// is plain i when i runs over n.
func (b *builder) agreeWhere(cond, p, q *ir.Expr) bool {
	x, y, isEquation := equation(cond)
	left, leftOK := affineOf(p)
	right, rightOK := affineOf(q)
	if !isEquation || !leftOK || !rightOK {
		return false
	}
	gap := b.resolve(right.Sub(left))
	if id, ok := gap.AsVar(); ok {
		gap = b.resolve(b.body.domain[id].Plus(-1)) // where this is 0, so is the loop
	}
	zero := b.resolve(x.Sub(y))
	return gap.Equal(ir.Affine{}) || gap.Equal(zero) || gap.Equal(zero.Times(-1))
}

// signedOps gives the op that an unsigned one equals on operands that are not negative.
var signedOps = map[ir.Op]ir.Op{
	ir.OpLtU: ir.OpLt, ir.OpLeU: ir.OpLe, ir.OpMaxU: ir.OpMax, ir.OpMinU: ir.OpMin,
	ir.OpDivU: ir.OpDiv, ir.OpRemU: ir.OpRem, ir.OpCeilDivU: ir.OpCeilDiv,
}

// foldAffine returns op(x, y), or nil if that is not affine.
func (b *builder) foldAffine(op ir.Op, x, y ir.Affine) *ir.Expr {
	natural := isNatural(x) && isNatural(y)
	if signed, ok := signedOps[op]; ok && natural {
		op = signed
	}
	atMost, below := isNatural(y.Sub(x)), isNatural(y.Sub(x).Plus(-1))
	atLeast, above := isNatural(x.Sub(y)), isNatural(x.Sub(y).Plus(-1))
	a, ok := x, true
	switch {
	case op == ir.OpEq && (below || above || x.Equal(y)):
		return truth(x.Equal(y))
	case op == ir.OpLt && (below || atLeast):
		return truth(below)
	case op == ir.OpLe && (atMost || above):
		return truth(atMost)
	case op == ir.OpMax && atLeast, op == ir.OpMin && atMost:
	case op == ir.OpMax && atMost, op == ir.OpMin && atLeast:
		a = y
	case op == ir.OpAdd:
		a = x.Add(y)
	case op == ir.OpSub:
		a = x.Sub(y)
	case op == ir.OpMul:
		a, ok = syntax.Product(x, y)
	case !syntax.Divides(x, y):
		ok = false
	case op == ir.OpFloorDiv || op == ir.OpDiv && natural:
		a = x.FloorDiv(y.Const)
	case op == ir.OpCeilDiv:
		a = x.Plus(y.Const - 1).FloorDiv(y.Const)
	default:
		a, ok = x.Mod(y.Const), op == ir.OpRem && natural
	}
	if !ok || !syntax.Modest(a) || b.body != nil && b.body.domain.magnitude(a) > 1<<60 {
		return nil
	}
	return indexValue(a)
}

// isNatural reports whether a is evidently not negative, as loops and sizes are not.
func isNatural(a ir.Affine) bool {
	return a.Const >= 0 && all(a.Terms, func(t ir.Term) bool {
		return t.Coef > 0 && (t.Kind != ir.TermFloorDiv || isNatural(*t.Of))
	})
}
