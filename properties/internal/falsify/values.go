package falsify

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/equation"
)

// plainValues are tried first, and are what a counterexample shrinks towards.
var plainValues = []float64{0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 4, 5, 10, -10, 0.1, 1.5, 2.5, -1.5, 100, -100, 1000, -1000}

// constantsOf returns the equation's constants of one kind, as bits, with their type.
func constantsOf(c equation.Equation, t ir.DType) []uint64 {
	var constants []uint64
	c.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpConst && e.Type == t {
			constants = append(constants, e.Bits)
		}
	})
	return constants
}

// mostCombined bounds the constants that are combined in pairs, so that the values do not grow with their square.
const mostCombined = 6

// floatLandmarks returns finite values at which an equation may turn: its constants, and simple functions of them.
func floatLandmarks(c equation.Equation, t ir.DType) []float64 {
	var constants, marks []float64
	for _, bits := range constantsOf(c, t) {
		constants = append(constants, t.Float(bits))
	}
	for _, a := range constants {
		marks = append(marks, a, -a, 2*a, a/2, 1/a, a+1, a-1)
		for _, b := range constants[:min(len(constants), mostCombined)] {
			marks = append(marks, a+b, a-b, a/b, a*b, (a+b)/2)
		}
	}
	return distinct(slices.DeleteFunc(marks, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }))
}

// intCorners returns the values of an integer type at which an equation is most likely to fail.
func intCorners(c equation.Equation, t ir.DType) []uint64 {
	lowest := int64(-1) << (t.Bits() - 1)
	values := []int64{0, 1, -1, 2, lowest, ^lowest, -2, 3, lowest + 1, ^lowest - 1, int64(t.Bits()), int64(t.Bits() - 1)}
	constants := constantsOf(c, t)
	for _, bits := range constants {
		a := t.Int(bits)
		values = append(values, a, a+1, a-1, -a)
		for _, other := range constants[:min(len(constants), mostCombined)] {
			if b := t.Int(other); b != 0 {
				values = append(values, a+b, a-b, a/b, a*b, a^b, (a+b)/2)
			}
		}
	}
	for shift := 2; shift < t.Bits(); shift++ {
		values = append(values, 1<<shift, 1<<shift-1, -1<<shift)
	}
	corners := make([]uint64, len(values))
	for i, v := range values {
		corners[i] = t.FromInt(v)
	}
	return distinct(corners)
}

// randomInt draws an integer of any magnitude.
func randomInt(rng *rand.Rand, t ir.DType) uint64 {
	return t.FromInt(t.Int(rng.Uint64()) >> rng.IntN(t.Bits()))
}

// simplerInts returns integers that are nearer to zero than n.
func simplerInts(n int64) []int64 {
	size := func(n int64) uint64 { return uint64(max(n, -n)) }
	values := []int64{0, 1, -1, 2, -2, 3, -3}
	for shift := 2; shift < 63; shift++ {
		values = append(values, 1<<shift, -1<<shift)
	}
	for shift := 1; shift < 63; shift++ {
		values = append(values, n-n>>shift)
	}
	return distinct(slices.DeleteFunc(values, func(v int64) bool { return size(v) >= size(n) }))
}

// simplerFloats returns plain values and roundings of v, up to where v itself would be.
func simplerFloats(v float64, same func(float64) bool) []float64 {
	values := slices.Clone(plainValues)
	if v != 0 && !math.IsNaN(v) && !math.IsInf(v, 0) {
		decade := math.Round(math.Log10(math.Abs(v)))
		var decimals []string
		for _, share := range []float64{0.02, 0.05, 0.125, 0.25, 0.5, 0.75, 0.9, 1} {
			decimals = append(decimals, "1e"+strconv.Itoa(int(decade*share)))
		}
		for digits := range 16 {
			decimals = append(decimals, strconv.FormatFloat(math.Abs(v), 'e', digits, 64))
		}
		for _, text := range decimals {
			if size, err := strconv.ParseFloat(text, 64); err == nil {
				values = append(values, math.Copysign(size, v))
			}
		}
	}
	if i := slices.IndexFunc(values, same); i >= 0 {
		values = values[:i]
	}
	return distinct(values)
}

// perVariable returns the values of each variable's type, which it asks for once.
func perVariable[V any](vars []ir.DType, valuesOf func(ir.DType) []V) [][]V {
	values := make([][]V, len(vars))
	for i, t := range vars {
		if first := slices.Index(vars, t); first < i {
			values[i] = values[first]
		} else {
			values[i] = valuesOf(t)
		}
	}
	return values
}

// distinct keeps the first of each value.
func distinct[V comparable](values []V) []V {
	seen := map[V]bool{}
	return slices.DeleteFunc(values, func(v V) bool {
		again := seen[v]
		seen[v] = true
		return again
	})
}

// A bias makes the floats of one point alike, since many equations turn only when
// all their variables are positive, or all huge.
type bias struct {
	sign     float64 // or 0 for either
	exponent int     // about which magnitudes lie
	spread   int
	digits   int // in binary
}

// randomBias draws a bias for floats whose binary exponents go up to reach.
func randomBias(rng *rand.Rand, reach int) bias {
	return bias{
		sign:     pick(rng, []float64{0, 0, 0, 1, 1, -1}),
		exponent: pick(rng, []int{0, 0, 0, 1, 3, rng.IntN(41) - 20, rng.IntN(2*reach+1) - reach}),
		spread:   pick(rng, []int{0, 1, 2, 2, 8, 30, reach}),
		digits:   pick(rng, []int{2, 5, 24, 52}),
	}
}

func (b bias) draw(rng *rand.Rand) float64 {
	sign := b.sign
	if sign == 0 {
		sign = pick(rng, []float64{1, -1})
	}
	significand := math.Ldexp(float64(1+rng.Uint64N(1<<b.digits)), 1-b.digits)
	return sign * math.Ldexp(significand, min(b.exponent+rng.IntN(2*b.spread+1)-b.spread, 1022))
}
