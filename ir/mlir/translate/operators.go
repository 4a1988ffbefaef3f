package translate

import (
	"maps"
	"slices"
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
	table := integerOps
	if t.IsFloat() {
		table = floatOps
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(table))) { // maximumf before maxf, which is gone
		if table[name] == op && strings.HasPrefix(name, "arith.") {
			return name
		}
	}
	return ""
}
