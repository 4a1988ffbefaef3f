package algebra_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties"
)

func upToNine(int) (lo, hi int, ok bool) { return 0, 9, true }

func TestRangesOfIndices(t *testing.T) {
	a, n := algebra.New(properties.Prelude()), func(v float64) *ir.Expr { return ir.Number(ir.I64, v) }
	id := ir.Read(input("id", ir.I64, 4), ir.Var(0))
	for _, test := range []struct {
		e      *ir.Expr
		lo, hi float64
	}{
		{op("min", op("max", id, n(0)), n(99)), 0, 99},
		{op("max", n(0), op("min", n(99), id)), 0, 99},
		{op("minu", id, n(99)), 0, 99},
		{op("add", op("and", n(15), id), place), 0, 24},
		{op("remu", id, n(7)), 0, 6},
		{op("rem", place, n(7)), 0, 6},
		{op("rem", id, n(7)), math.MinInt64, 6},
		{ir.Cast(ir.OpConvertU, ir.I64, ir.Cast(ir.OpConvert, ir.I8, id)), 0, 255},
		{op("add", op("max", id, n(0)), n(1)), math.MinInt64, math.MaxInt64},
	} {
		if got := a.Range(test.e, upToNine); got.Lo != test.lo || got.Hi != test.hi {
			t.Errorf("%s lies in %v, want [%g, %g]", test.e, got, test.lo, test.hi)
		}
	}
}

var integerTypes = []ir.DType{ir.I8, ir.I32, ir.I64}

func cornerOf(random *rand.Rand, t ir.DType) *ir.Expr {
	ends := []int64{0, 0, 0, -1 << (t.Bits() - 1), 1 << 53, -1 << 53, 1 << 62, 1 << 27, random.Int64()}
	return ir.Const(t, t.FromInt(ends[random.IntN(len(ends))]+random.Int64N(9)-3))
}

// randomInteger returns an expression in one placeholder for each of integerTypes.
func randomInteger(random *rand.Rand, kind, depth int) *ir.Expr {
	t := integerTypes[kind]
	if depth == 0 {
		return []*ir.Expr{ir.Param(t, kind), cornerOf(random, t), cornerOf(random, t)}[random.IntN(3)]
	}
	a, b := randomInteger(random, kind, depth-1), randomInteger(random, kind, random.IntN(depth))
	names := []string{"add", "sub", "mul", "max", "min", "max", "min", "maxu", "minu", "and", "or", "rem", "remu", "div", "shr"}
	switch pick := random.IntN(len(names) + 4); pick - len(names) {
	case 0, 1:
		return ir.Cast([]ir.Op{ir.OpConvert, ir.OpConvertU}[pick%2], t, randomInteger(random, random.IntN(len(integerTypes)), depth-1))
	case 2:
		return op([]string{"neg", "abs"}[random.IntN(2)], a)
	case 3:
		return ir.Cast([]ir.Op{ir.OpConvert, ir.OpConvertU}[random.IntN(2)], t, op("lt", a, b))
	default:
		return op(names[pick], a, b)
	}
}

func TestIntegersNeverLeaveTheirRange(t *testing.T) {
	a, random := algebra.New(properties.Prelude()), rand.New(rand.NewPCG(4, 4))
	for range runs(8000) {
		e := randomInteger(random, random.IntN(len(integerTypes)), 1+random.IntN(3))
		within := a.Range(e, upToNine)
		for range 6 {
			at := rules.Bind(e, cornerOf(random, ir.I8), cornerOf(random, ir.I32), cornerOf(random, ir.I64))
			bits, err := interp.Eval(at)
			value := new(big.Float).SetInt64(e.Type.Int(bits))
			if err == nil && (value.Cmp(big.NewFloat(within.Lo)) < 0 || value.Cmp(big.NewFloat(within.Hi)) > 0) {
				t.Fatalf("%s is %v, outside %v, for %s", e, value, within, at)
			}
		}
	}
}
