package elementary_test

import (
	"math"
	"math/big"

	"github.com/lawloom/lawloom/ir"
)

// The true values of the functions, from power series in long arithmetic.
// They share nothing with the expansions. Go's own are too rough to judge f64.

type number = *big.Float

const digits = 256

func num(x float64) number { return new(big.Float).SetPrec(digits).SetFloat64(x) }

func add(a, b number) number { return new(big.Float).Add(a, b) }
func sub(a, b number) number { return new(big.Float).Sub(a, b) }
func mul(a, b number) number { return new(big.Float).Mul(a, b) }
func quo(a, b number) number { return new(big.Float).Quo(a, b) }
func neg(a number) number    { return new(big.Float).Neg(a) }
func abs(a number) number    { return new(big.Float).Abs(a) }
func sqrt(a number) number   { return new(big.Float).Sqrt(a) }

func float(a number) float64 {
	x, _ := a.Float64()
	return x
}

// series sums the terms t(0) = first and t(k) = t(k-1) * x * above / below.
func series(first, x number, ratio func(k float64) (above, below float64)) number {
	sum, term := first, first
	for k := 1.0; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-int(sum.Prec()); k++ {
		above, below := ratio(k)
		term = quo(mul(mul(term, x), big.NewFloat(above)), big.NewFloat(below))
		sum = add(sum, term)
	}
	return sum
}

func odd(k float64) (above, below float64) { return 2*k - 1, 2*k + 1 }

func atanSeries(x number) number  { return series(x, neg(mul(x, x)), odd) }
func atanhSeries(x number) number { return series(x, mul(x, x), odd) }

var (
	one = num(1)
	two = num(2)
	ln2 = mul(two, atanhSeries(quo(one, num(3))))
	// Machin's formula, long enough to reduce the largest f64.
	longPi = mul(num(4), sub(mul(num(4), atanSeries(quo(one, num(5).SetPrec(1400)))), atanSeries(quo(one, num(239).SetPrec(1400)))))
	pi     = num(0).Set(longPi)
)

func expm1(x number) number {
	if math.Abs(float(x)) > 1 {
		return sub(exp(x), one)
	}
	return series(x, x, func(k float64) (float64, float64) { return 1, k + 1 })
}

func exp(x number) number {
	if math.Abs(float(x)) > 2000 {
		x = num(math.Copysign(2000, float(x))) // as good as infinite
	}
	n := math.Round(float(x) / math.Ln2)
	return num(0).SetMantExp(add(expm1(sub(x, mul(num(n), ln2))), one), int(n))
}

func log1p(x number) number {
	if math.Abs(float(x)) > 0.5 {
		return log(add(x, one))
	}
	return mul(two, atanhSeries(quo(x, add(x, two))))
}

func log(x number) number {
	m := num(0)
	n := x.MantExp(m)
	return add(mul(num(float64(n)), ln2), log1p(sub(m, one)))
}

// sinAfter returns the sine of x plus so many quarter turns.
func sinAfter(x number, quarters float64) number {
	x = add(x, mul(longPi, num(quarters/2)))
	turns, _ := quo(x, mul(two, longPi)).Int(nil)
	r := num(0).Set(sub(x, mul(mul(two, longPi), new(big.Float).SetInt(turns))))
	return series(r, neg(mul(r, r)), func(k float64) (float64, float64) { return 1, 2 * k * (2*k + 1) })
}

func atan(x number) number {
	if math.Abs(float(x)) < 0.2 {
		return atanSeries(x)
	}
	return mul(two, atan(quo(x, add(one, sqrt(add(one, mul(x, x)))))))
}

func atan2(y, x number) number {
	if x.Sign() == 0 {
		return signed(quo(pi, two), y)
	}
	if x.Sign() < 0 {
		return add(atan(quo(y, x)), signed(pi, y))
	}
	return atan(quo(y, x))
}

func signed(magnitude, sign number) number {
	if sign.Signbit() {
		return neg(magnitude)
	}
	return magnitude
}

func erf(x number) number {
	if float(abs(x)) > 10 {
		return signed(one, x)
	}
	sum := series(x, mul(x, x), func(k float64) (float64, float64) { return 2, 2*k + 1 })
	return quo(mul(mul(two, sum), exp(neg(mul(x, x)))), sqrt(pi))
}

func erfc(x number) number {
	if float(x) < 8 {
		return sub(one, erf(x))
	}
	fraction := x // Laplace's continued fraction
	for k := 60.0; k > 0; k-- {
		fraction = add(x, quo(num(k/2), fraction))
	}
	return quo(exp(neg(mul(x, x))), mul(fraction, sqrt(pi)))
}

func pow(x, y number) number {
	magnitude := exp(mul(y, log(abs(x))))
	if math.Abs(math.Mod(float(y), 2)) == 1 {
		return signed(magnitude, x)
	}
	return magnitude
}

func leg(x number) number { return sqrt(sub(one, mul(x, x))) }

// A reference gives a function twice. The rough one judges the narrow types and
// the special cases; the precise one is nil if the rough one is exact.
type reference struct {
	rough   func(x, y float64) float64
	precise func(x, y number) number
}

func of(rough func(float64) float64, precise func(number) number) reference {
	return reference{func(x, _ float64) float64 { return rough(x) }, func(x, _ number) number { return precise(x) }}
}

var references = map[ir.Op]reference{
	ir.OpRem:      {rough: math.Mod},
	ir.OpCopySign: {rough: math.Copysign},
	ir.OpRound:    {rough: func(x, _ float64) float64 { return math.Round(x) }},
	ir.OpRsqrt:    of(func(x float64) float64 { return 1 / math.Sqrt(x) }, func(x number) number { return quo(one, sqrt(x)) }),
	ir.OpCbrt:     of(math.Cbrt, func(x number) number { return signed(exp(quo(log(abs(x)), num(3))), x) }),
	ir.OpPow:      {math.Pow, pow},
	ir.OpExp:      of(math.Exp, exp),
	ir.OpExp2:     of(math.Exp2, func(x number) number { return exp(mul(x, ln2)) }),
	ir.OpExpm1:    of(math.Expm1, expm1),
	ir.OpLog:      of(math.Log, log),
	ir.OpLog2:     of(math.Log2, func(x number) number { return quo(log(x), ln2) }),
	ir.OpLog10:    of(math.Log10, func(x number) number { return quo(log(x), log(num(10))) }),
	ir.OpLog1p:    of(math.Log1p, log1p),
	ir.OpSin:      of(math.Sin, func(x number) number { return sinAfter(x, 0) }),
	ir.OpCos:      of(math.Cos, func(x number) number { return sinAfter(x, 1) }),
	ir.OpTan:      of(math.Tan, func(x number) number { return quo(sinAfter(x, 0), sinAfter(x, 1)) }),
	ir.OpAsin:     of(math.Asin, func(x number) number { return atan2(x, leg(x)) }),
	ir.OpAcos:     of(math.Acos, func(x number) number { return atan2(leg(x), x) }),
	ir.OpAtan:     of(math.Atan, atan),
	ir.OpAtan2:    {func(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }, atan2},
	ir.OpSinh:     of(math.Sinh, func(x number) number { return quo(sub(expm1(x), expm1(neg(x))), two) }),
	ir.OpCosh:     of(math.Cosh, func(x number) number { return quo(add(exp(x), exp(neg(x))), two) }),
	ir.OpTanh:     of(math.Tanh, func(x number) number { return quo(expm1(mul(two, x)), add(exp(mul(two, x)), one)) }),
	ir.OpAsinh: of(math.Asinh, func(x number) number {
		return signed(log1p(add(abs(x), quo(mul(x, x), add(one, sqrt(add(one, mul(x, x))))))), x)
	}),
	ir.OpAcosh: of(math.Acosh, func(x number) number { return log(add(x, sqrt(sub(mul(x, x), one)))) }),
	ir.OpAtanh: of(math.Atanh, func(x number) number { return quo(sub(log1p(x), log1p(neg(x))), two) }),
	ir.OpErf:   of(math.Erf, erf),
	ir.OpErfc:  of(math.Erfc, erfc),
}
