package ring

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// expression draws sums and products of three placeholders. In wrapping integers the ring's laws are exact.
func expression(t *rapid.T, depth int) *ir.Expr {
	if depth == 0 || rapid.IntRange(0, 4).Draw(t, "leaf") == 0 {
		if i := rapid.IntRange(0, 3).Draw(t, "variable"); i < 3 {
			return ir.Param(ir.I32, i)
		}
		return ir.Const(ir.I32, uint64(rapid.Uint32().Draw(t, "constant")))
	}
	op := rapid.SampledFrom([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpXor}).Draw(t, "op")
	return ir.Apply(op, expression(t, depth-1), expression(t, depth-1))
}

func everything(*ir.Expr) bool { return true }

func TestExpansionKeepsTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := expression(t, 4)
		var at []uint64
		for range 3 {
			at = append(at, uint64(rapid.Uint32().Draw(t, "value")))
		}
		want, _ := interp.Eval(e, at...)
		rebuilt := Expand(e, everything).Expr(ir.I32)
		if got, err := interp.Eval(rebuilt, at...); err != nil || got != want {
			t.Fatalf("%s is %d, but %s is %d (%v)", e, want, rebuilt, got, err)
		}
	})
}

func TestIdentities(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := Expand(expression(t, 2), everything), Expand(expression(t, 2), everything), Expand(expression(t, 2), everything)
		for name, sides := range map[string][2]Poly{
			"commutative":  {a.Mul(b).Add(c), c.Add(b.Mul(a))},
			"associative":  {a.Mul(b).Mul(c), a.Mul(b.Mul(c))},
			"distributive": {a.Add(b).Mul(c), a.Mul(c).Add(b.Mul(c))},
			"inverse":      {a.Sub(a), nil},
		} {
			if !sides[0].Equal(sides[1]) {
				t.Fatalf("not %s: %s and %s", name, sides[0].Expr(ir.I32), sides[1].Expr(ir.I32))
			}
		}
	})
}

func TestFloatsKeepTheirDivisors(t *testing.T) {
	x, y := ir.Param(ir.F32, 0), ir.Param(ir.F32, 1)
	third := ir.Apply(ir.OpDiv, x, ir.Number(ir.F32, 3))
	for e, want := range map[*ir.Expr]string{
		third: "param0 / 3",
		ir.Apply(ir.OpPow, ir.Apply(ir.OpDiv, x, y), ir.Number(ir.F32, 2)): "param0 * param0 / (param1 * param1)",
		ir.Apply(ir.OpDiv, x, ir.Apply(ir.OpAdd, x, y)):                    "param0 / (param0 + param1)",
	} {
		if got := Expand(e, everything).Expr(ir.F32).String(); got != want {
			t.Errorf("%s became %s, want %s", e, got, want)
		}
	}
}

func TestCollectedPartsAddUp(t *testing.T) {
	isFirst := func(e *ir.Expr) bool { return e.Op == ir.OpParam && e.Bits == 0 }
	rapid.Check(t, func(t *rapid.T) {
		p, sum := Expand(expression(t, 4), everything), Poly(nil)
		for _, part := range p.Collect(isFirst) {
			if _, others := part.Split(isFirst); others != nil || len(part.Coef.Collect(isFirst)[0].Product) > 0 {
				t.Fatalf("%s is a coefficient of %s", part.Coef.Expr(ir.I32), part.Poly().Expr(ir.I32))
			}
			sum = sum.Add(part.Coef.Mul(part.Poly()))
		}
		if !sum.Equal(p) {
			t.Fatalf("%s became %s", p.Expr(ir.I32), sum.Expr(ir.I32))
		}
	})
}

// A polynomial that is built of sums and products alone has the value of its source in (max, +) too.
func TestAnotherSemiring(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.SliceOfN(rapid.IntRange(-99, 99), 3, 3).Draw(t, "values")
		var draw func(depth int) (Poly, int)
		draw = func(depth int) (Poly, int) {
			if depth == 0 {
				i := rapid.IntRange(0, 2).Draw(t, "variable")
				return Atom(ir.Param(ir.I32, i)), at[i]
			}
			p, x := draw(depth - 1)
			q, y := draw(depth - 1)
			if rapid.Bool().Draw(t, "sum") {
				return p.Add(q), max(x, y)
			}
			return p.Mul(q), x + y
		}
		p, want := draw(3)
		got := math.MinInt
		for _, m := range p {
			term := 0
			for _, power := range m.Product {
				term += power.Exp * at[power.Base.Bits]
			}
			got = max(got, term)
		}
		if got != want {
			t.Fatalf("%s is %d, want %d", p.Expr(ir.I32), got, want)
		}
	})
}
