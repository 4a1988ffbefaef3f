package algebra_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

const hostileLength = 192

// hostile lists inputs that defeat careless one-pass forms, as functions of the place and of a normal deviate.
var hostile = map[string]func(j, noise float64) float64{
	"plain":            func(_, noise float64) float64 { return noise },
	"huge mean":        func(_, noise float64) float64 { return 1e5 + noise },
	"nearly constant":  func(_, noise float64) float64 { return 0.1 + 1e-8*noise },
	"constant":         func(_, _ float64) float64 { return 1234.567 },
	"ascending":        func(j, _ float64) float64 { return j / 4 },
	"creeping":         func(j, _ float64) float64 { return 50 + j*1e-5 },
	"descending":       func(j, noise float64) float64 { return noise - j },
	"leap":             func(j, noise float64) float64 { return noise + 1e4*math.Floor(j/100) },
	"leading outlier":  func(j, noise float64) float64 { return noise + 1e6*math.Floor(1/(j+1)) },
	"cancelling":       func(j, noise float64) float64 { return noise + 1e4*math.Cos(j*math.Pi) },
	"swinging":         func(j, noise float64) float64 { return 80*math.Sin(j/7) + noise },
	"leading mask":     func(j, noise float64) float64 { return noise - math.MaxFloat32*max(1-math.Floor(j/50), 0) },
	"tiny":             func(_, noise float64) float64 { return noise * 1e-30 },
	"vast":             func(_, noise float64) float64 { return noise * 1e30 },
	"tiny, then vast":  func(j, noise float64) float64 { return noise * math.Pow(10, j/3-32) },
	"zeros, then some": func(j, noise float64) float64 { return noise * math.Floor(j/150) },
}

// A hostileSum is a dependent sum, with its term in float64 given the results r of the earlier folds.
type hostileSum struct {
	formula string
	term    func(x, y float64, r []float64) float64
	// reach is the size of the argument that the source itself rounds, if a function magnifies that.
	reach func(x float64, r []float64) float64
}

func meanOf(r []float64) float64 { return float64(float32(r[0]) / hostileLength) }

func moment(k float64) func(x, y float64, r []float64) float64 {
	return func(x, _ float64, r []float64) float64 { return math.Pow(x-meanOf(r), k) }
}

func belowTop(x float64, r []float64) float64 { return min(r[0]-x, 104) }

var hostileSums = []hostileSum{
	{"sum(powf(" + dev + ", 2))", moment(2), nil},
	{"sum(powf(" + dev + ", 3))", moment(3), nil},
	{"sum(powf(" + dev + ", 4))", moment(4), nil},
	{"sum(exp" + below + ")", func(x, _ float64, r []float64) float64 { return math.Exp(x - r[0]) }, belowTop},
	{"sum(" + softmax + " * y)", func(x, y float64, r []float64) float64 { return math.Exp(x-r[0]) / r[1] * y }, belowTop},
	{"sum(y * " + logProb + ")", func(x, y float64, r []float64) float64 { return y * (x - r[0] - math.Log(r[1])) }, nil},
	{"sum(exp" + logProb + " * " + logProb + ")", func(x, _ float64, r []float64) float64 {
		return math.Exp(x-r[0]) / r[1] * (x - r[0] - math.Log(r[1]))
	}, belowTop},
	{"sum(exp" + dev + " * y)", func(x, y float64, r []float64) float64 { return math.Exp(x-meanOf(r)) * y },
		func(x float64, r []float64) float64 { return min(math.Abs(x-meanOf(r)), 104) }},
	{"sum(powf(x / top(abs(x)), 2))", func(x, _ float64, r []float64) float64 { return x * x / (r[0] * r[0]) }, nil},
	{"sum(x / sum(abs(x)) * y)", func(x, y float64, r []float64) float64 { return x / r[0] * y }, nil},
	{"sum(powf(x / sum(abs(x)), 2))", func(x, _ float64, r []float64) float64 { return x * x / (r[0] * r[0]) }, nil},
	{"sum(" + dev + " * y)", func(x, y float64, r []float64) float64 { return (x - meanOf(r)) * y }, nil},
	{"sum(" + dev + " * (y - mean(y)))", func(x, y float64, r []float64) float64 { return (x - meanOf(r)) * (y - meanOf(r[1:])) }, nil},
	{"sum(powf(" + dev + ", 2) * abs(y))", func(x, y float64, r []float64) float64 { return moment(2)(x, y, r) * math.Abs(y) }, nil},
	{"sum(powf(y - sum(" + softmax + " * y), 2) * " + softmax + ")", func(x, y float64, r []float64) float64 {
		return (y - r[2]) * (y - r[2]) * math.Exp(x-r[0]) / r[1]
	}, belowTop},
	{gradient, func(x, y float64, r []float64) float64 {
		return (math.Exp(x-r[0])/r[1] - map[bool]float64{true: 1}[float32(y) < 0.26]) * y
	}, belowTop},
	{biased, func(x, y float64, r []float64) float64 {
		return ((x-meanOf(r))/math.Sqrt(meanOf(r[1:])+1e-5) + 0.125) * y
	}, nil},
	{"sum(expm1" + below + ")", func(x, _ float64, r []float64) float64 { return math.Expm1(x - r[0]) }, nil},
	{"sum(" + softmax + " * (" + logProb + " - y))", func(x, y float64, r []float64) float64 {
		return math.Exp(x-r[0]) / r[1] * (x - r[0] - math.Log(r[1]) - y)
	}, belowTop},
}

// Wherever its guard holds, a summary is within the source's own bound plus its drift.
func TestHostileDataStaysWithinTheBound(t *testing.T) {
	const termRoundings, edgeOfRange = 10, 0x1p-90
	for _, sum := range thinned(hostileSums) {
		t.Run(sum.formula, func(t *testing.T) {
			g := spell(t, sum.formula, ir.F32, ir.Fixed(hostileLength), nil)
			c, random, held := whole(t, properties.Prelude(), g), rand.New(rand.NewPCG(1, 1)), 0
			for _, name := range slices.Sorted(maps.Keys(hostile)) {
				x := matrix(ir.F32, hostileLength, func(j int) float64 { return hostile[name](float64(j), random.NormFloat64()) })
				y := matrix(ir.F32, hostileLength, func(int) float64 { return random.NormFloat64() * math.Pow(1e-4, float64(random.IntN(4))) })
				written := asWritten(t, g, []*ir.Array{x, y, ir.NewArray(ir.F32, rows)})
				for _, cut := range []struct{ blocks, pieces int }{{6, 1}, {24, 1}, {12, 3}} {
					got, guarded := inOnePass(t, c, written, hostileLength/cut.blocks, cut.pieces)
					if !guarded {
						continue
					}
					held++
					var r []float64
					for _, s := range c.Folds {
						r = append(r, got[s.Outputs[0].Tensor].Float(0))
					}
					want, bound := 0.0, edgeOfRange
					for j := range hostileLength {
						term, roundings := sum.term(x.Float(j), y.Float(j), r), float64(hostileLength+termRoundings)
						if sum.reach != nil {
							roundings += sum.reach(x.Float(j), r)
						}
						want += term
						bound += math.Abs(term) * (roundings*ir.F32.Roundoff() + worstDrift(c, cut.blocks, cut.pieces))
					}
					if off := math.Abs(r[len(r)-1] - want); !(off <= bound) {
						t.Errorf("%s in %+v: got %g, want %g within %g", name, cut, r[len(r)-1], want, bound)
					}
				}
			}
			if held < len(hostile)*2/3 {
				t.Errorf("the guard held in only %d runs of %d", held, 3*len(hostile))
			}
		})
	}
}

// The fallback is for rare inputs, and for all those that would otherwise give a wrong finite answer.
func TestWhenTheGuardHolds(t *testing.T) {
	const n = 64
	inf := math.Inf(1)
	rescued := "sum(nan_to_zero(" + softmax + ") * y)"
	for _, test := range []struct {
		name, formula string
		early, late   float64 // the first and second half of each row
		holds         bool
	}{
		{"a leading block of -inf", "sum(exp" + below + ")", -inf, 1, true},
		{"a leading block of -inf, scaled", "sum(exp2(x * 2 - top(x) * 2))", -inf, 1, true},
		{"a leading block of inf", "sum(exp(bottom(x) - x))", inf, 1, true},
		{"a leading block of zeros", "sum(powf(x / top(abs(x)), 2))", 0, 1e-30, true},
		{"a row of -inf", "sum(exp" + below + ")", -inf, -inf, false},
		{"no NaN to replace", rescued, -inf, 1, true},
		{"a NaN to replace", rescued, -inf, -inf, false},
		{"a row of zeros", "sum(powf(x / top(abs(x)), 2))", 0, 0, false},
		{"an infinite element", "sum(powf(" + dev + ", 2))", 1, inf, false},
		{"a NaN", "top" + dev, math.NaN(), 1, false},
		{"squares that underflow", "sum(powf(x / sum(abs(x)), 2))", 1e-21, 1e-21, false},
		{"a coefficient that underflows", "sum(powf(x / (1e6 * sum(abs(x))), 2))", 1e17, 1e17, false},
		{"an infinite divisor, and -inf", "top(x / exp(200 * top(y)))", -inf, 1, false},
		{"a factor that underflows, and -inf", "top(x * exp(-200 * top(y)))", -inf, 1, false},
		{"a negative factor", "top(x * -top(y))", 1, 2, true},
		{"a least element outside the domain", "top(sqrt(x - top(y)))", 0, 2, false},
		{"a scale of zero", "top(y * sum(abs(x)))", 0, 0, false},
		{"parts that cancel", "sum(expm1" + below + ")", 1, 1.001, false},
		{"parts that do not", "sum(expm1" + below + ")", 1, 2, true},
		{"equal distributions", divergence, 3, 3, false},
		{"an offset that cancels", "sum(powf(" + below + " + mean(y), 2))", 1, 2, false},
	} {
		g := spell(t, test.formula, ir.F32, ir.Fixed(n), nil)
		c := whole(t, properties.Prelude(), g)
		x := matrix(ir.F32, n, func(j int) float64 { return []float64{test.early, test.late}[2*j/n] })
		written := asWritten(t, g, []*ir.Array{x, matrix(ir.F32, n, func(int) float64 { return 1 }), ir.NewArray(ir.F32, rows)})
		if _, holds := inOnePass(t, c, written, 8, 1); holds != test.holds {
			t.Errorf("%s: the guard holds = %v, want %v", test.name, holds, test.holds)
		}
		if test.holds {
			agree(t, c, written, 1e-6)
		}
	}
}

// The first mean is so high that the only weighted term underflows, and a later one would have scaled it up.
func TestUnderflowBelowAnEarlyPivot(t *testing.T) {
	const n = 16
	g := spell(t, "sum(exp"+dev+" * y)", ir.F32, ir.Fixed(n), nil)
	x := matrix(ir.F32, n, func(j int) float64 { return float64(130 * min(j, 1) * (1 - j/8)) })
	y := matrix(ir.F32, n, func(j int) float64 { return float64(1 - min(j, 1)) })
	written := asWritten(t, g, []*ir.Array{x, y, ir.NewArray(ir.F32, rows)})
	if got, guarded := inOnePass(t, whole(t, properties.Prelude(), g), written, 8, 1); guarded {
		result := g.Results[0].Tensor
		t.Errorf("the guard lets %g pass for %g", got[result].Float(0), written[result].Float(0))
	}
}

// The only heavy y stands where x equals its mean, far from the first block's.
func TestCovarianceNeverCancelsUnseen(t *testing.T) {
	const n = 64
	g := spell(t, "sum("+dev+" * y)", ir.F32, ir.Fixed(n), nil)
	c := whole(t, properties.Prelude(), g)
	x := matrix(ir.F32, n, func(j int) float64 { return float64(min(j, n-1-j, 1)*(1-2*(2*j/n))) / 3 })
	for heavy, holds := range map[float64]bool{1: true, 1e9: false} {
		y := matrix(ir.F32, n, func(j int) float64 { return []float64{heavy, x.Float(j)}[min(j, 1)] })
		written := asWritten(t, g, []*ir.Array{x, y, ir.NewArray(ir.F32, rows)})
		for _, pieces := range []int{1, 2} {
			if _, guarded := inOnePass(t, c, written, 8, pieces); guarded != holds {
				t.Errorf("with a weight of %g in %d pieces, the guard holds = %v", heavy, pieces, guarded)
			}
		}
	}
}

// An f64 mean is not charged for the f32 sum that uses it.
func TestEachFoldHasItsOwnDrift(t *testing.T) {
	c := whole(t, properties.Prelude(), spell(t, "sum(powf(x - narrow(mean(wide(x))), 2))", ir.F32, ir.Fixed(4096), nil))
	if mean, squares := c.Summary.Drift(c.Folds[0], 1024, 1), c.Summary.Drift(c.Folds[1], 1024, 1); mean != 0 || squares == 0 {
		t.Errorf("the mean drifts by %g and the squares by %g", mean, squares)
	}
}

// Rounded running means leave a constant row deviations that its final mean may not.
func TestConstantRowsNeverCancelUnseen(t *testing.T) {
	const n = 96
	g := spell(t, "sum(powf("+dev+", 4))", ir.F32, ir.Fixed(n), nil)
	c, caught := whole(t, properties.Prelude(), g), 0
	for i := range 40 {
		value := float32(1000 + float64(i)/7)
		x := matrix(ir.F32, n, func(int) float64 { return float64(value) })
		got, guarded := inOnePass(t, c, asWritten(t, g, []*ir.Array{x, x, ir.NewArray(ir.F32, rows)}), 7, 1)
		if !guarded {
			caught++
			continue
		}
		mean := float32(got[c.Folds[0].Outputs[0].Tensor].Float(0)) / n
		want := n * math.Pow(float64(value-mean), 4)
		if sum := got[g.Results[0].Tensor].Float(0); math.Abs(sum-want) > 1e-3*want {
			t.Errorf("a row of %g gives %g, want %g", value, sum, want)
		}
	}
	if caught == 0 {
		t.Error("no row was hostile enough to fail the guard")
	}
}

func TestDriftOfLongAxes(t *testing.T) {
	for _, test := range []struct {
		formula   string
		n, blocks int
		fits      bool
	}{
		{"sum(" + softmax + " * y)", 1 << 20, 1 << 12, true},
		{"sum(" + softmax + " * y)", 1 << 20, 1 << 20, false}, // a move for each element
		{"sum(powf(" + dev + ", 4))", 1 << 23, 1 << 12, true},
		{"sum(powf(" + dev + ", 4))", 1 << 23, 3, false},
		{"sum(powf(" + dev + ", 2))", 768, 3, true},
		{"sum(wide(exp" + below + "))", 1 << 24, 1 << 14, false}, // the source's additions lose nothing
	} {
		budget, _ := properties.Contract{}.Budget(ir.F32)
		drift := worstDrift(whole(t, properties.Prelude(), spell(t, test.formula, ir.F32, ir.Fixed(test.n), nil)), test.blocks, 1)
		if (drift <= budget) != test.fits {
			t.Errorf("%+v: the drift is %g", test, drift)
		}
	}
}
