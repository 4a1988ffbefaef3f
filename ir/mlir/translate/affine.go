package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// affineApply translates affine.apply, affine.min and affine.max.
func affineApply(tr *translator) []value {
	next, choose := 0, ir.OpMin
	results := applyMap(tr, attribute[*syntax.Map](tr.op, "map"), &next)
	tr.indices(0, next)
	if len(results) > 1 && tr.op.Name == "affine.apply" {
		tr.fail("its map has %d results", len(results))
	}
	if tr.op.Name == "affine.max" {
		choose = ir.OpMax
	}
	return []value{extremeOf(tr, choose, results)}
}

// extremeOf returns the least or the greatest of a map's results.
func extremeOf(tr *translator, choose ir.Op, results []*ir.Expr) *ir.Expr {
	if len(results) == 0 {
		tr.fail("its map has 0 results")
	}
	e := results[0]
	for _, other := range results[1:] {
		e = tr.arith.Apply(choose, e, other)
	}
	return e
}

// applyMap applies a map to the operands from *next on.
func applyMap(tr *translator, m *syntax.Map, next *int) []*ir.Expr {
	if m.Inexact {
		tr.fail(inexactMap)
	}
	vars := make([]*ir.Expr, m.Dims+m.Symbols)
	for i := range vars {
		vars[i] = tr.scalar(*next, ir.I64)
		*next++
	}
	for _, term := range m.Nonlinear {
		switch x, y := tr.arith.ValueOf(term.X, vars), tr.arith.ValueOf(term.Y, vars); term.Operator {
		case "*":
			vars = append(vars, tr.arith.Apply(ir.OpMul, x, y))
		case "floordiv":
			vars = append(vars, tr.arith.Divide(ir.OpFloorDiv, x, y))
		case "ceildiv":
			vars = append(vars, tr.arith.Divide(ir.OpCeilDiv, x, y))
		case "mod":
			vars = append(vars, tr.arith.Modulo(x, y))
		}
	}
	return each(m.Results, func(a ir.Affine) *ir.Expr { return tr.arith.ValueOf(a, vars) })
}

const inexactMap = "a map that multiplies or divides by a variable, or has huge numbers, is not supported here"

// exact returns a map that indexes an array.
func (o decoder) exact(m *syntax.Map) *syntax.Map {
	if m.Inexact || len(m.Nonlinear) > 0 {
		o.fail(inexactMap)
	}
	return m
}

// readBasis returns the sizes of n digits but the outermost, which makes no
// difference and may be left out. The dynamic ones are the operands from next on.
func readBasis(tr *translator, n, next int) []*ir.Expr {
	stated := len(tr.op.ints("static_basis"))
	if n < 1 || stated != n && stated != n-1 {
		tr.fail("its basis has %d sizes for %d indices", stated, n)
	}
	return tr.mixed("static_basis", stated, &next)[stated-n+1:]
}

func linearizeIndex(tr *translator) []value {
	n := len(tr.op.Operands) - tr.op.countDynamic("static_basis")
	position := tr.scalar(0, ir.I64)
	for i, size := range readBasis(tr, n, n) {
		position = tr.arith.Apply(ir.OpAdd, tr.arith.Apply(ir.OpMul, position, size), tr.scalar(i+1, ir.I64))
	}
	return []value{position}
}

func delinearizeIndex(tr *translator) []value {
	basis, position := readBasis(tr, len(tr.op.Results), 1), tr.scalar(0, ir.I64)
	digits := make([]value, len(tr.op.Results))
	for i, size := range slices.Backward(basis) {
		digits[i+1], position = tr.arith.Modulo(position, size), tr.arith.Divide(ir.OpFloorDiv, position, size)
	}
	digits[0] = position
	return digits
}
