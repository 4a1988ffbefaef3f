package accuracy_test

import (
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/accuracy"
)

func TestALossHasAWitnessInEveryType(t *testing.T) {
	for _, of := range []ir.DType{ir.F16, ir.BF16, ir.F32, ir.F64} {
		a, one := ir.Param(of, 0), ir.Number(of, 1)
		for name, r := range map[string]accuracy.Rewrite{
			"absorption":   {From: a, To: ir.Apply(ir.OpSub, ir.Apply(ir.OpAdd, a, one), one)},
			"cancellation": {From: ir.Apply(ir.OpExpm1, a), To: ir.Apply(ir.OpSub, ir.Apply(ir.OpExp, a), one)},
			"underflow":    {From: ir.Apply(ir.OpAbs, a), To: ir.Apply(ir.OpSqrt, ir.Apply(ir.OpMul, a, a))},
		} {
			loss := r.Loss()
			if loss == nil || r.Keeps(r.To) {
				t.Errorf("%s goes unseen in %s", name, of)
			} else if got := loss.Describe(func(int) string { return "a" }); !strings.HasPrefix(got, "in "+of.String()+" for a = ") {
				t.Errorf("%s: %s", name, got)
			}
			if back := (accuracy.Rewrite{From: r.To, To: r.From}); back.Loss() != nil || !back.Keeps(r.From) {
				t.Errorf("undoing %s is taken for a loss in %s", name, of)
			}
		}
	}
}
