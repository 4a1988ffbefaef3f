package reals

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// The digits are Python's mpmath at 100 places.
func TestDigits(t *testing.T) {
	third := Div(Int(1), Int(3))
	for want, got := range map[string]Number{
		"1.39561242508608952862812531960258683759790651519940698261752":      Exp(third),
		"5.07595889754945676529180947957433691930559928289283736183239e-435": Exp(Int(-1000)),
		"-1.09861228866810969139524523692252570464749055782274945173469":     Log(third),
		"690.775527898213705205397436405309262280330446588631892809998":      Log(Decimal(1e300)),
		"-0.349993502171292952117652486780771469061406605328716273857059":    Sin(Int(1e6)),
		"-0.989992496600445457271572794731261302393679096615588328814086":    Cos(Int(3)),
		"-1.42889927219073269641847007453719835909080294095908883810934":     Atan(Int(-7)),
		"0.362648111766062933408178640147865879692141590372537239240019":     Erf(third),
		"0.99999999999999999999999999999999999958629682534861897619461":      Erf(Int(9)),
		"1.41421356237309504880168872420969807856967187537694807317668":      Sqrt(Int(2)),
		"1.70997594667669698935310887254386010986805511054305492438286":      Pow(Int(5), third),
	} {
		if got.Text(60) != want || !got.IsSharp() {
			t.Errorf("got  %s\nwant %s", got.Text(60), want)
		}
	}
}

// A ball that was too small would make true identities look false.
func TestIdentitiesAreNeverRefuted(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	draw := func() Number {
		x := Decimal(math.Ldexp(rng.NormFloat64(), rng.IntN(50)-35))
		if rng.IntN(2) == 0 { // blurred, by cancellation
			blur := Exp(Int(rng.Int64N(190)))
			x = Sub(Add(x, blur), blur)
		}
		if rng.IntN(8) == 0 {
			return x.Fine()
		}
		return x
	}
	sharp := 0
	for range 300 {
		a, b := draw(), draw()
		square := Mul(a, a)
		for i, sides := range [][2]Number{
			{Exp(Add(a, b)), Mul(Exp(a), Exp(b))},
			{Log(Exp(a)), a},
			{Exp(Log(square)), square},
			{Sqrt(square), Max(a, Neg(a))},
			{Mul(Div(a, b), b), a},
			{Sin(Add(a, b)), Add(Mul(Sin(a), Cos(b)), Mul(Cos(a), Sin(b)))},
			{Div(Sin(Atan(a)), Cos(Atan(a))), a},
			{Erf(Neg(a)), Neg(Erf(a))},
			{Pow(square, Decimal(1.5)), Mul(square, Sqrt(square))},
			{Floor(Add(a, Int(1))), Add(Floor(a), Int(1))},
		} {
			if sign, sure := Compare(sides[0], sides[1]); sure && sign != 0 {
				t.Fatalf("identity %d fails at %s, %s: %s is not %s", i, a, b, sides[0], sides[1])
			}
			if sides[0].IsSharp() && sides[1].IsSharp() {
				sharp++
			}
		}
	}
	if sharp < 1500 {
		t.Errorf("only %d of 3000 results are sharp", sharp)
	}
}

func TestFineNumbersSeeMore(t *testing.T) {
	for i, difference := range []func(fine func(Number) Number) Number{
		func(fine func(Number) Number) Number { return Sub(Log(Add(Int(1), Exp(fine(Int(1000))))), Int(1000)) },
		func(fine func(Number) Number) Number { return Sub(Int(1), Erf(fine(Int(30)))) },
		func(fine func(Number) Number) Number {
			return Sub(Cos(fine(Int(1))), Cos(fine(Add(Int(1), Decimal(1e-300)))))
		},
	} {
		_, usually := difference(func(x Number) Number { return x }).Sign()
		if sign, sure := difference(Number.Fine).Sign(); usually || !sure || sign != 1 {
			t.Errorf("difference %d is seen usually: %v, and finely: %v, with the sign %d", i, usually, sure, sign)
		}
	}
}

func TestSpecialValues(t *testing.T) {
	inf, zero, blurredZero := Decimal(math.Inf(1)), Int(0), Sub(Exp(Int(1)), Exp(Int(1)))
	for want, all := range map[string][]Number{
		"undefined": {Div(Int(1), zero), Log(zero), Sqrt(Int(-1)), Sub(inf, inf), Mul(inf, zero), Pow(Int(-8), Decimal(0.5)), Pow(zero, Int(-1))},
		"unknown":   {Div(Int(1), blurredZero), Floor(blurredZero), Sqrt(blurredZero), Exp(Decimal(1e30))},
		"0":         {Exp(Neg(inf)), Div(Int(1), inf), Log(Int(1)), Pow(zero, Decimal(0.5)), Sub(Mul(Decimal(0.1), Int(10)), Int(1))},
		"-inf":      {Mul(inf, Int(-2)), Sub(Int(1), inf), Max(Neg(inf), Neg(inf))},
		"2/3":       {Sqrt(Fraction(big.NewRat(4, 9)))},
		"-2":        {Floor(Decimal(-1.5)), Floor(Neg(Sqrt(Int(2))))},
		"1e30":      {Decimal(1e30)},
		"100000":    {Decimal(1e5)},
	} {
		for i, got := range all {
			if got.String() != want {
				t.Errorf("case %d is %s, want %s", i, got, want)
			}
		}
	}
}
