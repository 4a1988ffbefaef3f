package elementary_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
)

// cost returns the primitives in an expansion, and whether any is 64 bits wide.
// A comparison is not counted, since most become part of a min or max.
func cost(op ir.Op, t ir.DType) (count int, wide bool) {
	params := []*ir.Expr{ir.Param(t, 0), ir.Param(t, 1)}
	ir.Walk(func(e *ir.Expr) {
		if e.Op.IsPrimitive() && !e.Op.IsComparison() && e.Op != ir.OpBitcast {
			count++
		}
		wide = wide || e.Type.Bits() == 64
	}, elementary.Expand(ir.Apply(op, params[:op.Arity()]...)))
	return count, wide
}

// These are the inner loops of softmax, attention, norms and activations.
func TestCommonFunctionsAreShortAndNarrow(t *testing.T) {
	for op, most := range map[ir.Op]int{ir.OpExp: 13, ir.OpLog: 22, ir.OpTanh: 13, ir.OpErf: 15, ir.OpRsqrt: 2} {
		if count, wide := cost(op, ir.F32); count > most || wide {
			t.Errorf("%s takes %d operations (64-bit ones: %t), want at most %d of 32 bits", op, count, wide, most)
		}
	}
}

func TestManualListsEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/numerics.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range ir.ScalarOps() {
		if references[op].rough == nil {
			continue
		}
		row := fmt.Sprintf(`(?m)^\|.* %s .*\| %g \| %g \|`, "`"+op.String()+"`", elementary.Ulps(op, ir.F32), elementary.Ulps(op, ir.F64))
		if !regexp.MustCompile(row).Match(manual) {
			t.Errorf("the manual has no row like %s", row)
		}
	}
}
