package translate

import "github.com/lawloom/lawloom/ir"

// A predicate is a comparison, perhaps of swapped operands, perhaps negated.
type predicate struct {
	name         string
	op           ir.Op
	swap, negate bool
}

// These stand in a predicate for the tests that are not one comparison.
const (
	never     = ir.OpConst
	different = ir.OpOr  // x < y or y < x
	ordered   = ir.OpAnd // x == x and y == y
)

// The predicates, in the order in which the generic form numbers them.
var (
	floatPredicates = []predicate{
		{"false", never, false, false}, {"oeq", ir.OpEq, false, false},
		{"ogt", ir.OpLt, true, false}, {"oge", ir.OpLe, true, false}, {"olt", ir.OpLt, false, false}, {"ole", ir.OpLe, false, false},
		{"one", different, false, false}, {"ord", ordered, false, false}, {"ueq", different, false, true},
		{"ugt", ir.OpLe, false, true}, {"uge", ir.OpLt, false, true}, {"ult", ir.OpLe, true, true}, {"ule", ir.OpLt, true, true},
		{"une", ir.OpEq, false, true}, {"uno", ordered, false, true}, {"true", never, false, true},
	}
	integerPredicates = []predicate{
		{"eq", ir.OpEq, false, false}, {"ne", ir.OpEq, false, true},
		{"slt", ir.OpLt, false, false}, {"sle", ir.OpLe, false, false}, {"sgt", ir.OpLt, true, false}, {"sge", ir.OpLe, true, false},
		{"ult", ir.OpLtU, false, false}, {"ule", ir.OpLeU, false, false}, {"ugt", ir.OpLtU, true, false}, {"uge", ir.OpLeU, true, false},
	}
)

// applyPredicate applies the one among the predicates that an attribute names.
func applyPredicate(tr *translator, name string, predicates []predicate, x, y *ir.Expr) *ir.Expr {
	i := tr.op.enumeration(name, each(predicates, func(p predicate) string { return p.name }))
	if i < 0 {
		tr.fail("unknown predicate %s", tr.op.Attrs.Word(name))
	}
	p := predicates[i]
	if p.swap {
		x, y = y, x
	}
	var e *ir.Expr
	switch p.op {
	case never:
		e = ir.Const(ir.I1, 0)
	case different:
		e = ir.Apply(ir.OpOr, ir.Apply(ir.OpLt, x, y), ir.Apply(ir.OpLt, y, x))
	case ordered:
		if e = ir.Apply(ir.OpEq, x, x); x != y {
			e = ir.Apply(ir.OpAnd, e, ir.Apply(ir.OpEq, y, y))
		}
	default:
		e = tr.arith.Apply(p.op, x, y)
	}
	if p.negate {
		return tr.arith.Apply(ir.OpNot, e)
	}
	return e
}
