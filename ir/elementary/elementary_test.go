package elementary_test

import (
	"flag"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/ir/interp"
)

var effort = flag.Int("effort", 1, "multiplies the number of samples")

var floats = []ir.DType{ir.F16, ir.BF16, ir.F32, ir.F64}

// evaluate applies op to each element of its operands.
func evaluate(t *testing.T, op ir.Op, operands ...*ir.Array) *ir.Array {
	t.Helper()
	shape := ir.Shape(operands[0].Len())
	var args []*ir.Expr
	for i, a := range operands[:op.Arity()] {
		args = append(args, ir.Read(&ir.Tensor{Name: "xy"[i : i+1], Type: a.Type, Shape: shape, Data: a}, ir.Var(0)))
	}
	out := &ir.Tensor{Name: "out", Type: operands[0].Type, Shape: shape}
	g := &ir.Graph{Stages: []*ir.Stage{ir.NewMap(out, ir.Apply(op, args...))}, Results: []ir.Port{{Tensor: out, Shape: shape}}}
	results, err := interp.Run(t.Context(), g, nil)
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

// edges returns the values at which functions change their ways, with both signs.
func edges(t ir.DType) []float64 {
	top := t.FromFloat(math.Inf(1))
	all := []float64{0, 0.5, 1, 2, 3, 4, 5, 2.5, 10, math.Pi / 2, math.Pi, 88.7, 709.7, 710.4, 1 / t.Roundoff(), 1/t.Roundoff() - 1,
		1 - t.Roundoff(), 0.5 - t.Roundoff()/2, t.Float(1), t.Float(top - 1), math.Inf(1),
		16367173 * 0x1p72, 6381956970095103 * 0x1p797, // the f32 and the f64 closest to a multiple of π/2
	}
	for _, x := range all {
		all = append(all, -x)
	}
	return append(all, math.NaN())
}

// sample draws from all bit patterns, from moderate magnitudes, and from near the points where results cancel.
func sample(rng *rand.Rand, t ir.DType) float64 {
	spread := func(lo, hi float64) float64 { return math.Exp2(lo+(hi-lo)*rng.Float64()) * float64(1-2*rng.IntN(2)) }
	switch rng.IntN(8) {
	case 0, 1:
		return t.Float(t.FromInt(int64(rng.Uint64())))
	case 2:
		return math.Copysign(1+spread(math.Log2(t.Roundoff()), -1), spread(0, 0))
	case 3:
		return math.Round(spread(0, 20)) * math.Pi / 2
	case 4:
		return spread(-30, 11)
	case 5:
		return math.Round(spread(0, 11)) / 2
	}
	return spread(-3, 3.5)
}

// operandsFor returns every pair of edges and then n samples.
func operandsFor(op ir.Op, t ir.DType, n int) (x, y *ir.Array) {
	rng, special := rand.New(rand.NewPCG(uint64(op), uint64(t))), edges(t)
	pairs := len(special) * len(special)
	if op.Arity() == 1 {
		pairs = len(special)
	}
	x, y = ir.NewArray(t, pairs+n), ir.NewArray(t, pairs+n)
	for i := range pairs + n {
		a, b := sample(rng, t), sample(rng, t)
		if i < pairs {
			a, b = special[i%len(special)], special[i/len(special)]
		} else if op == ir.OpPow && i%2 == 0 { // a power that takes the result anywhere in its range
			b = math.Log(math.Abs(t.Float(t.FromInt(int64(rng.Uint64()))))) / math.Log(math.Abs(a))
		}
		x.SetFloat(i, a)
		y.SetFloat(i, b)
	}
	return x, y
}

// ulp returns the spacing of type t around x.
func ulp(t ir.DType, x float64) float64 {
	_, exponent := math.Frexp(x)
	if x == 0 {
		return t.Float(1)
	}
	return max(math.Ldexp(t.Roundoff(), exponent), t.Float(1))
}

// errorOf returns by how many ulps got misses the true value.
func errorOf(ref reference, t ir.DType, x, y, got float64) float64 {
	want := ref.rough(x, y)
	finite := func(v float64) bool { return !math.IsNaN(v - v) }
	pole := !finite(want) && (math.Abs(x) <= 1 && y == 0 || math.IsNaN(want))
	var precise *big.Float
	if t == ir.F64 && ref.precise != nil && x != 0 && finite(x) && finite(y) && !pole && (want != 0 || math.Abs(x) != 1) {
		precise = ref.precise(num(x), num(y))
		want = float(precise)
	}
	largest := t.Float(t.FromFloat(math.Inf(1)) - 1)
	switch {
	case math.IsNaN(want) && math.IsNaN(got), math.IsInf(got, 0) && got == t.Float(t.FromFloat(want)):
		return 0
	case math.IsNaN(want) || math.IsNaN(got) || math.Signbit(want) != math.Signbit(got) || !finite(want):
		return math.Inf(1)
	case math.IsInf(got, 0): // which stands for the next number after the largest
		return (largest-math.Abs(want))/ulp(t, largest) + 1
	case precise != nil:
		return float(quo(abs(sub(num(got), precise)), num(ulp(t, want))))
	}
	return math.Abs(got-want) / ulp(t, want)
}

func TestBounds(t *testing.T) {
	for _, op := range ir.ScalarOps() {
		if !op.IsComposite() || op.Info().Float == nil {
			continue
		}
		ref, types := references[op], floats
		if ref.rough == nil { // the op's own row is good enough to judge the narrow types
			ref, types = reference{rough: op.Info().Float}, floats[:3]
		}
		t.Run(op.String(), func(t *testing.T) {
			for _, dtype := range types {
				x, y := operandsFor(op, dtype, *effort*map[int]int{2: 5000, 4: 40000, 8: 1000}[dtype.Size()])
				if op.Arity() == 1 {
					clear(y.Data)
				}
				got, worst, at := evaluate(t, op, x, y), 0.0, 0
				for i := range got.Len() {
					if e := errorOf(ref, dtype, x.Float(i), y.Float(i), got.Float(i)); e > worst {
						worst, at = e, i
					}
				}
				report := t.Logf
				if worst > elementary.Ulps(op, dtype) {
					report = t.Errorf
				}
				report("%s %s: %.2f of %g ulps at (%g, %g) = %g", op, dtype, worst, elementary.Ulps(op, dtype), x.Float(at), y.Float(at), got.Float(at))
			}
		})
	}
}

var integerReferences = map[ir.Op]func(t ir.DType, a, b uint64) int64{
	ir.OpRem:      func(t ir.DType, a, b uint64) int64 { return t.Int(a) % t.Int(b) },
	ir.OpRemU:     func(_ ir.DType, a, b uint64) int64 { return int64(a % b) },
	ir.OpFloorDiv: func(t ir.DType, a, b uint64) int64 { return floor(big.NewRat(t.Int(a), t.Int(b))) },
	ir.OpCeilDiv:  func(t ir.DType, a, b uint64) int64 { return -floor(new(big.Rat).Neg(big.NewRat(t.Int(a), t.Int(b)))) },
	ir.OpCeilDivU: func(_ ir.DType, a, b uint64) int64 { return int64(a/b + min(a%b, 1)) },
	ir.OpCtlz:     func(t ir.DType, a, _ uint64) int64 { return int64(t.Bits() - bits.Len64(a)) },
	ir.OpCttz:     func(t ir.DType, a, _ uint64) int64 { return int64(min(bits.TrailingZeros64(a), t.Bits())) },
	ir.OpCtpop:    func(_ ir.DType, a, _ uint64) int64 { return int64(bits.OnesCount64(a)) },
	ir.OpPow: func(t ir.DType, a, b uint64) int64 {
		if t.Int(b) < 0 && t.Int(a) != 1 && t.Int(a) != -1 {
			return 0
		}
		modulus := new(big.Int).Lsh(big.NewInt(1), 64)
		return int64(new(big.Int).Exp(new(big.Int).SetUint64(a), new(big.Int).SetUint64(b), modulus).Uint64())
	},
}

func floor(q *big.Rat) int64 { return new(big.Int).Div(q.Num(), q.Denom()).Int64() }

func TestIntegers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for op, want := range integerReferences {
		for _, dtype := range []ir.DType{ir.I1, ir.I8, ir.I16, ir.I32, ir.I64} {
			x, y := ir.NewArray(dtype, 2000), ir.NewArray(dtype, 2000)
			draw := func() uint64 {
				return dtype.FromInt(int64(rng.Uint64()) >> rng.IntN(70) << (rng.IntN(8) / 7 * (dtype.Bits() - 1)))
			}
			for i := range x.Len() {
				x.SetBits(i, draw())
				if y.SetBits(i, max(draw(), 1)); op == ir.OpPow && x.Bits(i) == 0 {
					y.SetBits(i, y.Bits(i)>>1)
				}
			}
			got := evaluate(t, op, x, y)
			for i := range x.Len() {
				if want := dtype.FromInt(want(dtype, x.Bits(i), y.Bits(i))); got.Bits(i) != want {
					t.Fatalf("%s(%#x, %#x) of %s is %#x, want %#x", op, x.Bits(i), y.Bits(i), dtype, got.Bits(i), want)
				}
			}
		}
	}
}

func TestEveryCompositeHasAReference(t *testing.T) {
	for _, op := range ir.ScalarOps() {
		if op.IsComposite() && op != ir.OpPowI && references[op].rough == nil && integerReferences[op] == nil {
			t.Errorf("%s is not tested", op)
		}
	}
}

func TestZeroDivisorsFail(t *testing.T) {
	zero, minusOne := ir.Number(ir.I32, 0), ir.Number(ir.I32, -1)
	for _, e := range []*ir.Expr{
		ir.Apply(ir.OpRem, minusOne, zero), ir.Apply(ir.OpRemU, zero, zero), ir.Apply(ir.OpFloorDiv, zero, zero),
		ir.Apply(ir.OpCeilDiv, zero, zero), ir.Apply(ir.OpCeilDivU, zero, zero), ir.Apply(ir.OpPow, zero, minusOne),
	} {
		if _, err := interp.Eval(e); err == nil {
			t.Errorf("%s did not fail", e)
		}
	}
}

func TestConstantPowers(t *testing.T) {
	x := ir.Param(ir.F32, 0)
	for want, e := range map[string]*ir.Expr{
		"1":                                   ir.Apply(ir.OpPowI, x, ir.Number(ir.I32, 0)),
		"param0 * (param0 * param0)":          ir.Apply(ir.OpPowI, x, ir.Number(ir.I64, 3)),
		"1 / (param0 * param0)":               ir.Apply(ir.OpPowI, x, ir.Number(ir.I32, -2)),
		"param0 * param0 * (param0 * param0)": ir.Apply(ir.OpPowI, x, ir.Number(ir.I8, 4)),
		"param0 * param0":                     ir.Apply(ir.OpPow, x, ir.Number(ir.F32, 2)),
	} {
		if got := elementary.Expand(e).String(); got != want {
			t.Errorf("%s expands to %s, want %s", e, got, want)
		}
	}
}

func TestPowIBound(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, dtype := range floats {
		x, n := ir.NewArray(dtype, 500), ir.NewArray(ir.I32, 500)
		for i := range x.Len() {
			x.SetFloat(i, (0.8+0.4*rng.Float64())*float64(1-2*rng.IntN(2)))
			n.SetFloat(i, float64(rng.IntN(61)-30))
		}
		got := evaluate(t, ir.OpPowI, x, n)
		for i := range x.Len() {
			e := errorOf(references[ir.OpPow], dtype, x.Float(i), n.Float(i), got.Float(i))
			if e > elementary.Ulps(ir.OpPowI, dtype)*math.Abs(n.Float(i)) {
				t.Fatalf("fpowi(%g, %g) of %s is off by %g ulps", x.Float(i), n.Float(i), dtype, e)
			}
		}
	}
}

// Folding a constant into an expression must not change what it computes.
func TestConstantsChangeNoBits(t *testing.T) {
	for _, op := range []ir.Op{ir.OpPow, ir.OpRem, ir.OpAtan2} {
		x, y := operandsFor(op, ir.F32, 0)
		want := evaluate(t, op, x, y)
		for i := 0; i < x.Len(); i += 5 {
			got, err := interp.Eval(ir.Apply(op, ir.Param(ir.F32, 0), ir.Const(ir.F32, y.Bits(i))), x.Bits(i))
			if err != nil || ir.F32.Format(got) != ir.F32.Format(want.Bits(i)) {
				t.Fatalf("%s(%g, %g) is %g with a constant and %g without (%v)", op, x.Float(i), y.Float(i), ir.F32.Float(got), want.Float(i), err)
			}
		}
	}
}

// Laws rely on these ranges, and 1 + erf(x) must vanish for very negative x.
func TestSaturationIsExact(t *testing.T) {
	for op, from := range map[ir.Op]float64{ir.OpTanh: 6, ir.OpErf: 3} {
		first, end := ir.F32.FromFloat(from), ir.F32.FromFloat(1.4*from)
		x := ir.NewArray(ir.F32, int(end-first))
		for i := range x.Len() {
			x.SetBits(i, first+uint64(i))
		}
		y := evaluate(t, op, x)
		for i := range y.Len() {
			if y.Float(i) > 1 || i == y.Len()-1 && y.Float(i) != 1 {
				t.Fatalf("%s(%g) = %g", op, x.Float(i), y.Float(i))
			}
		}
	}
}

func TestTheShortExpansionsKeepEveryBit(t *testing.T) {
	for _, op := range []ir.Op{ir.OpExp, ir.OpExp2} {
		for _, of := range []ir.DType{ir.F32, ir.F64} {
			x, _ := operandsFor(op, of, 20000**effort)
			for i := range x.Len() {
				x.SetFloat(i, -math.Abs(x.Float(i)))
			}
			shape := ir.Shape(x.Len())
			out := &ir.Tensor{Name: "out", Type: of, Shape: shape}
			short := elementary.ExpandNotPositive(ir.Apply(op, ir.Read(&ir.Tensor{Name: "x", Type: of, Shape: shape, Data: x}, ir.Var(0))))
			got, err := interp.Run(t.Context(), &ir.Graph{Stages: []*ir.Stage{ir.NewMap(out, short)}, Results: []ir.Port{{Tensor: out, Shape: shape}}}, nil)
			if err != nil {
				t.Fatal(err)
			}
			want := evaluate(t, op, x)
			for i := range x.Len() {
				if a, b := got[0].Float(i), want.Float(i); math.Float64bits(a) != math.Float64bits(b) && (!math.IsNaN(a) || !math.IsNaN(b)) {
					t.Fatalf("%s(%g) in %s: got %g, want %g", op, x.Float(i), of, a, b)
				}
			}
		}
	}
}
