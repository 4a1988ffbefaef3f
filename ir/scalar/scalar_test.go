package scalar_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/scalar"
)

var floats = []ir.DType{ir.F16, ir.BF16, ir.F32, ir.F64}

// nearest rounds x to the digits of t, and reports whether that is a normal number of t.
func nearest(t ir.DType, x *big.Float) (bits uint64, normal bool) {
	v, _ := new(big.Float).SetPrec(uint(-math.Log2(t.Roundoff()))).Set(x).Float64()
	return t.FromFloat(v), math.Abs(v) > t.Float(1)/t.Roundoff()
}

func TestArithmeticRoundsOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for op, exact := range map[ir.Op]func(z, a, b, c *big.Float) *big.Float{
		ir.OpAdd:  func(z, a, b, _ *big.Float) *big.Float { return z.Add(a, b) },
		ir.OpMul:  func(z, a, b, _ *big.Float) *big.Float { return z.Mul(a, b) },
		ir.OpDiv:  func(z, a, b, _ *big.Float) *big.Float { return z.Quo(a, b) },
		ir.OpSqrt: func(z, a, _, _ *big.Float) *big.Float { return z.Sqrt(a) },
		ir.OpFMA:  func(z, a, b, c *big.Float) *big.Float { return z.Add(z.Mul(a, b), c) },
	} {
		for _, dtype := range floats {
			// Short factors give products that are halfway, and a tiny addend then decides.
			short := func() float64 { return 1 + math.Ldexp(float64(rng.IntN(1<<13)), -13) }
			for range 5000 {
				a, b := dtype.FromFloat(short()), dtype.FromFloat(short())
				c := dtype.FromFloat(math.Ldexp(rng.NormFloat64(), -rng.IntN(100)))
				long := func(bits uint64) *big.Float { return big.NewFloat(dtype.Float(bits)) }
				want, normal := nearest(dtype, exact(new(big.Float).SetPrec(300), long(a), long(b), long(c)))
				if got := scalar.Of(op, dtype, dtype)(a, b, c); normal && got != want {
					t.Fatalf("%s(%#x, %#x, %#x) of %s is %#x, want %#x", op, a, b, c, dtype, got, want)
				}
			}
		}
	}
}

func TestIntegersConvertWithOneRounding(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, dtype := range floats {
		for range 5000 {
			n := rng.Uint64()>>rng.IntN(64)<<rng.IntN(64) + uint64(rng.IntN(3)) - 1
			for op, exact := range map[ir.Op]*big.Float{ir.OpConvert: new(big.Float).SetInt64(int64(n)), ir.OpConvertU: new(big.Float).SetUint64(n)} {
				if want, _ := nearest(dtype, exact); scalar.Of(op, dtype, ir.I64)(n, 0, 0) != want {
					t.Fatalf("%s(%#x) to %s is not %#x", op, n, dtype, want)
				}
			}
		}
	}
}

func TestCorners(t *testing.T) {
	const minusZero, one, nan, infinity = 0x80000000, 0x3f800000, 0x7fc00000, 0x7f800000
	for _, test := range []struct {
		op              ir.Op
		result, operand ir.DType
		a, b, want      uint64
	}{
		{ir.OpMax, ir.F32, ir.F32, minusZero, 0, 0},
		{ir.OpMin, ir.F32, ir.F32, 0, minusZero, minusZero},
		{ir.OpMax, ir.F32, ir.F32, infinity, nan, nan},
		{ir.OpMaxNum, ir.F32, ir.F32, nan, one, one},
		{ir.OpMinNum, ir.F32, ir.F32, one, nan, one},
		{ir.OpEq, ir.I1, ir.F32, minusZero, 0, 1},
		{ir.OpLe, ir.I1, ir.F32, nan, nan, 0},
		{ir.OpScale, ir.F32, ir.F32, ir.F32.FromFloat(1.5), ir.F32.FromFloat(-149), 2},
		{ir.OpScale, ir.F32, ir.F32, one, ir.F32.FromFloat(128), infinity},
		{ir.OpDiv, ir.I8, ir.I8, 0x80, 0xff, 0x80},
		{ir.OpDiv, ir.I8, ir.I8, 0xf9, 2, 0xfd},
		{ir.OpDivU, ir.I8, ir.I8, 0xf9, 2, 0x7c},
		{ir.OpAbs, ir.I8, ir.I8, 0x80, 0, 0x80},
		{ir.OpShl, ir.I32, ir.I32, 1, 32, 0},
		{ir.OpShr, ir.I16, ir.I16, 0x8000, 200, 0xffff},
		{ir.OpLt, ir.I1, ir.I1, 1, 0, 1},
		{ir.OpConvert, ir.I16, ir.I1, 1, 0, 0xffff},
		{ir.OpConvertU, ir.F32, ir.I1, 1, 0, one},
		{ir.OpConvert, ir.I8, ir.F32, ir.F32.FromFloat(-1.9), 0, 0xff},
		{ir.OpConvertU, ir.I64, ir.F32, ir.F32.FromFloat(0x1.8p63), 0, 3 << 62},
	} {
		got := scalar.Of(test.op, test.result, test.operand)(test.a, test.b, 0)
		if test.result.Format(got) != test.result.Format(test.want) {
			t.Errorf("%s(%#x, %#x) of %s is %#x, want %#x", test.op, test.a, test.b, test.operand, got, test.want)
		}
	}
}

func TestDotProducts(t *testing.T) {
	for _, test := range []struct {
		name          string
		op            ir.Op
		a, b, c, want uint64
	}{
		{"1*2 + 3*4 + 1", ir.OpDotBF16, 0x3f80_4040, 0x4000_4080, 0x3f800000, 0x41700000},
		{"the high halves come first", ir.OpDotBF16, 0x4e80_3f80, 0x3f80_3f80, 0xce800000, 0x3f800000},
		{"each sum is rounded", ir.OpDotBF16, 0x3f80_4e80, 0x3f80_3f80, 0xce800000, 0},
		{"a subnormal factor", ir.OpDotBF16, 0x0040, 0x7f00, 0, 0},
		{"a subnormal addend", ir.OpDotBF16, 0x0080_0000, 0x3f80_0000, 0x00400000, 0x00800000},
		{"a subnormal result", ir.OpDotBF16, 0x8080, 0x3f00, 0, 0x80000000},
		{"2^-126 - 2^-150 is subnormal", ir.OpDotBF16, 0x9a00, 0x1a00, 0x00800000, 0},
		{"2^-126 - 2^-151 is not", ir.OpDotBF16, 0x9a00, 0x1980, 0x00800000, 0x00800000},
		{"-1*2 + 3*4 + 5", ir.OpDotI16, 0xffff_0003, 0x0002_0004, 5, 15},
		{"255*-1 + 2*3 + 128*-128 + 0*7 + 5", ir.OpDotI8, 0xff_02_80_00, 0xff_03_80_07, 5, 0xffff_bf0c},
		{"it wraps", ir.OpDotI16, 0x8000_8000, 0x8000_8000, 0x80000001, 1},
	} {
		if got := scalar.Of(test.op, ir.F32, ir.I32)(test.a, test.b, test.c); got != test.want {
			t.Errorf("%s: got %#x, want %#x", test.name, got, test.want)
		}
	}
}
