package interval

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// draw returns three values of a type in order, often near each other.
func draw(rng *rand.Rand, t ir.DType) []uint64 {
	values := make([]uint64, 3)
	reach, near := []int{2, 6, 140, 1000}[rng.IntN(4)], rng.IntN(2) == 0
	for i := range values {
		switch {
		case i > 0 && near:
			values[i] = t.FromInt(int64(values[0]) + rng.Int64N(3))
		case t.IsFloat():
			values[i] = t.FromFloat(math.Ldexp(float64(rng.IntN(65)-32)/16, rng.IntN(2*reach)-reach))
		default:
			values[i] = t.FromInt(t.Int(rng.Uint64()) >> rng.IntN(t.Bits()))
		}
		if t.IsFloat() && !(math.Abs(t.Float(values[i])) < inf) {
			return draw(rng, t)
		}
	}
	slices.SortFunc(values, func(a, b uint64) int {
		if t.IsFloat() && t.Float(a) < t.Float(b) || !t.IsFloat() && t.Int(a) < t.Int(b) {
			return -1
		}
		return 1
	})
	return values
}

func TestRangesHoldWhatTheInterpreterComputes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, of := range []ir.DType{ir.I8, ir.I32, ir.I64, ir.F16, ir.F32} {
		for _, op := range ir.ScalarOps() {
			if !op.Takes(of) || op.Info().Internal || !op.IsUniform() && !op.IsComparison() || op == ir.OpFMA && !of.IsFloat() {
				continue
			}
			e := ir.Apply(op, []*ir.Expr{ir.Param(of, 0), ir.Param(of, 1), ir.Param(of, 2)}[:op.Arity()]...)
			f := Compile(e)
			for range map[bool]int{true: 60, false: 600}[of.IsFloat() && op.IsComposite()] {
				var box []Range
				var point []uint64
				for range op.Arity() {
					values := draw(rng, of)
					box, point = append(box, valueOf(of, values[0]).union(valueOf(of, values[2]))), append(point, values[rng.IntN(3)])
				}
				bits, err := interp.Eval(e, point...)
				if err != nil {
					continue
				}
				f.Over(box)
				if r, v := f.Of(e), valueOf(e.Type, bits); v.IsEmpty() && !r.Partial || !v.IsEmpty() && (v.Hi < r.Lo || v.Lo > r.Hi) {
					t.Fatalf("%s in %s over %v is %v, and at %x it is %v", op, of, box, r, point, v)
				}
			}
		}
	}
}

func TestSatisfy(t *testing.T) {
	a, b := ir.Param(ir.F64, 0), ir.Param(ir.F64, 1)
	wave := ir.Apply(ir.OpAdd, ir.Apply(ir.OpSin, a), ir.Apply(ir.OpCos, b))
	for level, want := range map[float64]bool{1.999999999: true, 2: false} {
		point, found := Satisfy(ir.Apply(ir.OpLt, ir.Number(ir.F64, level), wave), []ir.DType{ir.F64, ir.F64}, 4000)
		if found != want || found && math.Sin(point[0])+math.Cos(point[1]) <= level {
			t.Errorf("above %v: got %v, %v", level, point, found)
		}
	}
}
