package translate

import (
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// Operator returns what an op of two operands and a result of one type computes, or 0.
func Operator(name string) ir.Op {
	if op := max(floatOps[name], integerOps[name]); op != 0 && op.Arity() == 2 {
		return op
	}
	return 0
}

// ArithName returns the op of the arith dialect that computes an operator in a type, or "".
func ArithName(op ir.Op, t ir.DType) string {
	if names := op.Spellings(t); len(names) > 0 && op.IsUniform() && strings.HasPrefix(names[0], "arith.") {
		return names[0]
	}
	return ""
}
