package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// valueOf returns a with variable i replaced by the scalar vars[i].
func (b *builder) valueOf(a ir.Affine, vars []*ir.Expr) *ir.Expr {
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
			atom = b.modulo(b.valueOf(*t.Of, vars), number(t.By))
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

// divide returns a quotient whose divisor is harmless where control does not reach.
func (b *builder) divide(op ir.Op, x, y *ir.Expr) *ir.Expr {
	if y.Op != ir.OpConst || y.Bits == 0 {
		y = b.harmless(y, 1)
	}
	return b.compute(op, x, y)
}

// modulo returns the remainder that has the sign of y.
func (b *builder) modulo(x, y *ir.Expr) *ir.Expr {
	a, isAffine := affineOf(x)
	if by, ok := affineOf(y); isAffine && ok && syntax.Divides(a, by) {
		return indexValue(a.Mod(by.Const))
	}
	return b.compute(ir.OpSub, x, b.compute(ir.OpMul, b.divide(ir.OpFloorDiv, x, y), y))
}

// affine translates affine.apply, affine.min and affine.max.
func (b *builder) affine() []value {
	next, choose := 0, ir.OpMin
	results := b.results(attribute[*syntax.Map](b, "map"), &next)
	b.indices(0, next)
	if len(results) > 1 && b.op.Name == "affine.apply" {
		b.fail("its map has %d results", len(results))
	}
	if b.op.Name == "affine.max" {
		choose = ir.OpMax
	}
	return []value{b.extreme(choose, results)}
}

// extreme returns the least or the greatest of a map's results.
func (b *builder) extreme(choose ir.Op, results []*ir.Expr) *ir.Expr {
	if len(results) == 0 {
		b.fail("its map has 0 results")
	}
	e := results[0]
	for _, other := range results[1:] {
		e = b.compute(choose, e, other)
	}
	return e
}

// results applies a map to the operands from *next on.
func (b *builder) results(m *syntax.Map, next *int) []*ir.Expr {
	if m.Inexact {
		b.fail(inexactMap)
	}
	vars := make([]*ir.Expr, m.Dims+m.Symbols)
	for i := range vars {
		vars[i] = b.scalar(*next, ir.I64)
		*next++
	}
	for _, term := range m.Nonlinear {
		switch x, y := b.valueOf(term.X, vars), b.valueOf(term.Y, vars); term.Operator {
		case "*":
			vars = append(vars, b.compute(ir.OpMul, x, y))
		case "floordiv":
			vars = append(vars, b.divide(ir.OpFloorDiv, x, y))
		case "ceildiv":
			vars = append(vars, b.divide(ir.OpCeilDiv, x, y))
		case "mod":
			vars = append(vars, b.modulo(x, y))
		}
	}
	return each(m.Results, func(a ir.Affine) *ir.Expr { return b.valueOf(a, vars) })
}

const inexactMap = "a map that multiplies or divides by a variable, or has huge numbers, is not supported here"

// exact returns a map that indexes an array.
func (b *builder) exact(m *syntax.Map) *syntax.Map {
	if m.Inexact || len(m.Nonlinear) > 0 {
		b.fail(inexactMap)
	}
	return m
}

// basis returns the sizes of n digits but the outermost, which makes no
// difference and may be left out. The dynamic ones are the operands from next on.
func (b *builder) basis(n, next int) []*ir.Expr {
	stated := len(b.ints("static_basis"))
	if n < 1 || stated != n && stated != n-1 {
		b.fail("its basis has %d sizes for %d indices", stated, n)
	}
	return b.mixed("static_basis", stated, &next)[stated-n+1:]
}

func (b *builder) linearizeIndex() []value {
	n := len(b.op.Operands) - b.countDynamic("static_basis")
	position := b.scalar(0, ir.I64)
	for i, size := range b.basis(n, n) {
		position = b.compute(ir.OpAdd, b.compute(ir.OpMul, position, size), b.scalar(i+1, ir.I64))
	}
	return []value{position}
}

func (b *builder) delinearizeIndex() []value {
	basis, position := b.basis(len(b.op.Results), 1), b.scalar(0, ir.I64)
	digits := make([]value, len(b.op.Results))
	for i, size := range slices.Backward(basis) {
		digits[i+1], position = b.modulo(position, size), b.divide(ir.OpFloorDiv, position, size)
	}
	digits[0] = position
	return digits
}
