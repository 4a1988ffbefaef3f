package build

import (
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

func TestFoldingKeepsValues(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	ops := []ir.Op{
		ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMax, ir.OpMin, ir.OpMaxU, ir.OpMinU, ir.OpEq, ir.OpLt, ir.OpLe, ir.OpLtU, ir.OpLeU,
		ir.OpDiv, ir.OpDivU, ir.OpRem, ir.OpRemU, ir.OpFloorDiv, ir.OpCeilDiv, ir.OpCeilDivU, ir.OpSelect,
	}
	operand := func() *ir.Expr {
		a := ir.Var(rng.IntN(2)).Times(rng.IntN(4) - 1).Times(rng.IntN(2)).Plus(rng.IntN(7) - 2)
		return Index([]ir.Affine{a, a, a.FloorDiv(2), a.Mod(3)}[rng.IntN(4)])
	}
	evaluate := func(e *ir.Expr, point []int) (uint64, error) {
		return interp.Eval(e.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpIndex {
				return Int(e.Index[0].Eval(point))
			}
			return e
		}))
	}
	b := New("", nil, false).Arith
	b.Body = &Body{Domain: ir.Shape(1, 6)}
	for range 5000 {
		op, args, point := ops[rng.IntN(len(ops))], []*ir.Expr{operand(), operand()}, []int{0, rng.IntN(6)}
		if op == ir.OpSelect {
			args = append([]*ir.Expr{ir.Apply(ir.OpEq, operand(), operand())}, args...)
		}
		plain, folded := ir.Apply(op, args...), b.Apply(op, args...)
		want, wantErr := evaluate(plain, point)
		if got, err := evaluate(folded, point); (err == nil) != (wantErr == nil) || err == nil && got != want {
			t.Fatalf("%s became %s: at %v that is %d (%v), not %d (%v)", plain, folded, point, got, err, want, wantErr)
		}
	}
}
