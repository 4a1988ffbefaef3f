package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/internal/syntax"
)

// Integer arithmetic is folded as it is read, because sizes and indices are
// computed by the same ops as data, and must come out as affine expressions.
// Arithmetic on floats is left as it is written.

func indexValue(a ir.Affine) *ir.Expr {
	if a.IsFixed() {
		return ir.Const(ir.I64, uint64(a.Const))
	}
	return ir.IndexValue(a)
}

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
	case op == ir.OpNot && known:
		return truth(x.Bits == 0)
	case x.Type == ir.I1 && known && y.Op == ir.OpConst && bitwise[op] != nil:
		return truth(bitwise[op](x.Bits == 1, y.Bits == 1))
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

// foldAffine returns op(x, y), or nil if that is not affine.
func (b *builder) foldAffine(op ir.Op, x, y ir.Affine) *ir.Expr {
	difference := x.Sub(y)
	a, ok := difference, difference.IsFixed()
	natural := isNatural(x) && isNatural(y)
	switch {
	case op == ir.OpAdd:
		a, ok = x.Add(y), true
	case op == ir.OpSub:
		ok = true
	case op == ir.OpMul:
		a, ok = syntax.Product(x, y)
	case op == ir.OpEq && ok:
		return truth(a.Const == 0)
	case ok && (op == ir.OpLt || op == ir.OpLtU && natural):
		return truth(a.Const < 0)
	case ok && (op == ir.OpLe || op == ir.OpLeU && natural):
		return truth(a.Const <= 0)
	case op == ir.OpMax || op == ir.OpMaxU && natural:
		a = y.Plus(max(a.Const, 0))
	case op == ir.OpMin || op == ir.OpMinU && natural:
		a = y.Plus(min(a.Const, 0))
	case !syntax.Divides(x, y):
		ok = false
	case op == ir.OpFloorDiv || natural && (op == ir.OpDiv || op == ir.OpDivU):
		a, ok = x.FloorDiv(y.Const), true
	case op == ir.OpCeilDiv || natural && op == ir.OpCeilDivU:
		a, ok = x.Plus(y.Const-1).FloorDiv(y.Const), true
	default:
		a, ok = x.Mod(y.Const), natural && (op == ir.OpRem || op == ir.OpRemU)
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

// valueOf returns a with variable i replaced by the scalar vars[i].
func (b *builder) valueOf(a ir.Affine, vars []*ir.Expr) *ir.Expr {
	number := func(n int) *ir.Expr { return indexValue(ir.Fixed(n)) }
	var sum *ir.Expr
	add := func(e *ir.Expr) {
		if sum != nil {
			e = b.compute(ir.OpAdd, sum, e)
		}
		sum = e
	}
	for _, t := range a.Terms {
		var atom *ir.Expr
		switch t.Kind {
		case ir.TermVar:
			atom = vars[t.ID]
		case ir.TermSymbol:
			atom = indexValue(ir.Symbol(t.ID))
		case ir.TermFloorDiv:
			atom = b.compute(ir.OpFloorDiv, b.valueOf(*t.Of, vars), number(t.By))
		case ir.TermMod:
			x := b.valueOf(*t.Of, vars)
			atom = b.compute(ir.OpSub, x, b.compute(ir.OpMul, b.compute(ir.OpFloorDiv, x, number(t.By)), number(t.By)))
			if inner, ok := affineOf(x); ok {
				atom = indexValue(inner.Mod(t.By))
			}
		}
		if t.Coef != 1 {
			atom = b.compute(ir.OpMul, atom, number(t.Coef))
		}
		add(atom)
	}
	if sum == nil || a.Const != 0 {
		add(number(a.Const))
	}
	return sum
}

// affine translates affine.apply, affine.min and affine.max.
func (b *builder) affine() []value {
	m := b.exact(attribute[*syntax.Map](b, "map"))
	if len(m.Results) == 0 || len(m.Results) > 1 && b.op.Name == "affine.apply" {
		b.fail("its map has %d results", len(m.Results))
	}
	choose, vars := ir.OpMin, b.indices(0, m.Dims+m.Symbols)
	if b.op.Name == "affine.max" {
		choose = ir.OpMax
	}
	e := b.valueOf(m.Results[0], vars)
	for _, a := range m.Results[1:] {
		e = b.compute(choose, e, b.valueOf(a, vars))
	}
	return []value{e}
}

func (b *builder) exact(m *syntax.Map) *syntax.Map {
	if m.Inexact {
		b.fail("a map that multiplies or divides by a variable, or has huge numbers, is not supported")
	}
	return m
}
