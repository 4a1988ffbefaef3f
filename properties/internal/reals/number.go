// Package reals computes with real numbers, and knows how sure it is.
//
// A [Number] is an exact fraction for as long as that is possible and small,
// and after that a ball: a midpoint of 256 bits, or of 2,048 if it is
// [Number.Fine], and a bound on its error. So a comparison is either right or
// says that it cannot tell, and a difference between the sides of a law is
// never an artefact of rounding.
package reals

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

const (
	usualBits     = 256     // of a midpoint
	fineBits      = 2048    // enough to see exp(-1400) beside 1
	largestExact  = 4096    // bits of a fraction
	widestBinade  = 1 << 28 // the largest binary exponent
	roundingSlack = 1e-3    // covers the rounding of the error bounds themselves
)

// A Class says what sort of thing a [Number] is.
type Class uint8

// The classes. Only a constant brings in an infinity or NaN: 1/0 is Undefined.
const (
	Finite    Class = iota
	Infinite        // with a sign
	NaN             // the constant, which compares as false and is otherwise of no use
	Unknown         // it could not be computed, and may be of any class
	Undefined       // an operand was outside a function's domain
)

// A Number is an immutable real number.
type Number struct {
	Class Class
	exact *big.Rat // the value if it is known exactly, or the sign of an infinity
	mid   *big.Float
	fine  bool
	err   float64 // the base-2 logarithm of a bound on the distance from mid
}

var (
	unknown   = Number{Class: Unknown}
	undefined = Number{Class: Undefined}
)

// Int returns n.
func Int(n int64) Number { return Number{exact: new(big.Rat).SetInt64(n)} }

// Fraction returns r, which must not change afterwards.
func Fraction(r *big.Rat) Number {
	if r.Num().BitLen()+r.Denom().BitLen() > largestExact {
		return Number{exact: r}.ball()
	}
	return Number{exact: r}
}

// Decimal returns the shortest decimal that rounds to v: one tenth for 0.1.
func Decimal(v float64) Number {
	switch {
	case math.IsNaN(v):
		return Number{Class: NaN}
	case math.IsInf(v, 0):
		return infinity(int(math.Copysign(1, v)))
	}
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(v, 'g', -1, 64))
	return Number{exact: r}
}

// Around returns a number of which it is only known that it is within radius of x. Both are finite.
func Around(x, radius Number) Number {
	x, radius = x.ball(), radius.ball()
	return x.rounded(x.mid, x.err, magnitude(radius.mid), radius.err)
}

func infinity(sign int) Number { return Number{Class: Infinite, exact: big.NewRat(int64(sign), 1)} }

// Exact returns x as a fraction, which must not be changed, or nil if it is not known as one.
func (x Number) Exact() *big.Rat {
	if x.Class != Finite {
		return nil
	}
	return x.exact
}

// Float returns a float64 near x, or NaN.
func (x Number) Float() float64 {
	switch {
	case x.Class == Infinite:
		return math.Inf(x.exact.Sign())
	case x.Class != Finite:
		return math.NaN()
	}
	v, _ := x.ball().mid.Float64()
	return v
}

// Fine returns x, such that what is computed from it has more bits. A fraction
// that is computed from fractions must be made so again.
func (x Number) Fine() Number {
	x.fine = true
	return x
}

func (x Number) bits() float64 {
	if x.fine {
		return fineBits
	}
	return usualBits
}

func (x Number) newFloat() *big.Float { return new(big.Float).SetPrec(uint(x.bits())) }

// balls returns two finite numbers as balls, both fine if either is.
func balls(x, y Number) (_, _ Number) {
	x.fine = x.fine || y.fine
	y.fine = x.fine
	return x.ball(), y.ball()
}

// ball returns a finite x as a ball.
func (x Number) ball() Number {
	if x.exact == nil {
		return x
	}
	return x.rounded(x.newFloat().SetRat(x.exact))
}

// rounded returns the ball about a result from x, whose error is at most the sum
// of its own rounding and the errors given as logarithms.
func (x Number) rounded(mid *big.Float, errs ...float64) Number {
	size := magnitude(mid)
	if mid.Sign() != 0 && math.Abs(size) > widestBinade {
		return unknown
	}
	err := size - x.bits() + 1
	for _, e := range errs {
		if high, low := max(err, e), min(err, e); !math.IsInf(high, -1) {
			err = high + math.Log2(1+math.Exp2(low-high))
		}
	}
	if err > widestBinade {
		return unknown
	}
	return Number{mid: mid, fine: x.fine, err: err + roundingSlack}
}

// magnitude returns the base-2 logarithm of |f|.
func magnitude(f *big.Float) float64 {
	var mantissa big.Float
	exponent := f.MantExp(&mantissa)
	m, _ := mantissa.Float64()
	return float64(exponent) + math.Log2(math.Abs(m))
}

// Sign returns -1, 0 or 1, and whether that is certain.
func (x Number) Sign() (sign int, sure bool) {
	switch {
	case x.exact != nil:
		return x.exact.Sign(), true
	case x.Class != Finite:
		return 0, false
	}
	return x.mid.Sign(), magnitude(x.mid) > x.err+1
}

// Compare returns the sign of x - y, and whether that is certain.
func Compare(x, y Number) (sign int, sure bool) {
	if x.Class == y.Class && x.exact != nil && y.exact != nil {
		return x.exact.Cmp(y.exact), true
	}
	return Sub(x, y).Sign()
}

// IsSharp reports whether x is known to 30 digits, or to 60 decimal places.
func (x Number) IsSharp() bool {
	return x.exact != nil || x.Class == Finite && x.err < max(magnitude(x.mid)-100, -200)
}

// Text writes x with at most that many significant digits.
func (x Number) Text(digits int) string {
	switch x.Class {
	case Finite:
	case Infinite:
		return [...]string{"-inf", "", "inf"}[x.exact.Sign()+1]
	default:
		return [...]string{NaN: "nan", Unknown: "unknown", Undefined: "undefined"}[x.Class]
	}
	mid := x.ball().mid
	if _, sure := x.Sign(); !sure || mid.Sign() == 0 {
		return "0"
	}
	if size := magnitude(mid); math.Abs(size) > largestExact { // its digits would take minutes
		exponent := math.Floor(size * math.Log10(2))
		leading := float64(mid.Sign()) * math.Pow(10, size*math.Log10(2)-exponent)
		return strconv.FormatFloat(leading, 'g', 4, 64) + "e" + strconv.Itoa(int(exponent))
	}
	return strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-").Replace(mid.Text('g', digits))
}

// String writes x exactly if it is a short decimal or a fraction.
func (x Number) String() string {
	const digits = 40
	text := x.Text(digits)
	if r := x.Exact(); r != nil {
		if back, ok := new(big.Rat).SetString(text); !ok || back.Cmp(r) != 0 {
			return r.RatString()
		}
		if short := x.Text(6); len(short) < len(text) && strings.Trim(text, "-0") == strings.Trim(strings.Split(short, "e")[0], "-0") {
			return short
		}
	}
	return text
}
