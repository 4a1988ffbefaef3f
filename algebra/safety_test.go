package algebra_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

const angles = `
law cosine(a, b: float): cos(a - b) = cos(a) * cos(b) + sin(a) * sin(b)
law sine(a, b: float): sin(a - b) = sin(a) * cos(b) - cos(a) * sin(b)`

// ownTerms returns the terms of a chain's last fold as the source computes them, from the earlier results that a pass gave.
func ownTerms(t *testing.T, g *ir.Graph, c *algebra.Chain, written, got values) *ir.Array {
	t.Helper()
	v, last := maps.Clone(written), c.Folds[len(c.Folds)-1]
	for _, s := range g.Stages {
		if slices.Contains(c.Folds, s) {
			v[s.Outputs[0].Tensor] = got[s.Outputs[0].Tensor]
		} else if slices.Contains(c.Between, s) {
			v.run(t, s)
		}
	}
	term := last.Outputs[0].Value.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.OpAcc {
			return ir.Number(e.Type, 0)
		}
		return e
	})
	all := &ir.Tensor{Name: "terms", Type: term.Type, Shape: []ir.Affine{last.Loops[0].Hi, last.Loops[1].Hi}}
	return v.run(t, ir.NewMap(all, term))[all]
}

// judgeByOwnTerms reports whether the guard held, and if so says what is wrong with the first row's result.
func judgeByOwnTerms(t *testing.T, g *ir.Graph, c *algebra.Chain, x, y *ir.Array, blocks, pieces int) (fault string, held bool) {
	t.Helper()
	const termRoundings = 32
	n, of := x.Len()/rows, x.Type
	written := asWritten(t, g, []*ir.Array{x, y, matrix(of, 1, func(int) float64 { return 1 })})
	got, held := inOnePass(t, c, written, n/blocks, pieces)
	if !held {
		return "", false
	}
	terms, want, size := ownTerms(t, g, c, written, got), 0.0, 0.0
	for j := range n {
		want, size = want+terms.Float(j), size+math.Abs(terms.Float(j))
	}
	sum, floor := got[c.Folds[len(c.Folds)-1].Outputs[0].Tensor].Float(0), 4*float64(n)*of.Float(1)
	if sum == 0 && size < of.Float(1)/of.Roundoff() || !(size < math.Inf(1)) { // the source has left the normal range
		return "", true
	}
	if math.Abs(sum-want) > size*(float64(n+termRoundings)*of.Roundoff()+min(worstDrift(c, blocks, pieces), 0.1))+floor || size == want && sum < 0 {
		return fmt.Sprintf("got %g, want %g from terms of %g in all", sum, want, size), true
	}
	return "", true
}

// shapes are rows to be scaled, as functions of the place and of a normal deviate.
var shapes = map[string]func(j int, noise float64) float64{
	"plain":    func(_ int, noise float64) float64 { return noise },
	"positive": func(_ int, noise float64) float64 { return 0.25 + math.Abs(noise) },
	"whole":    func(_ int, noise float64) float64 { return math.Round(2 * noise) },
	"constant": func(int, float64) float64 { return 3 },
	"holes":    func(j int, noise float64) float64 { return noise * float64(j/8%2) },
	"one":      func(j int, _ float64) float64 { return float64(1 - min(max(j-1, 1-j), 1)) },
	"far mean": func(_ int, noise float64) float64 { return 100 + noise },
	"outliers": func(j int, noise float64) float64 { return noise + map[int]float64{0: 4096, 30: -4096}[j] },
	"at mean":  func(j int, _ float64) float64 { return map[int]float64{0: 1.1, 31: -1.1}[j] },
}

// In every type and at every scale, a summary whose guard holds is near the sum of the source's own terms.
func TestEveryTypeAndScale(t *testing.T) {
	const n, draws = 32, 20
	theory, names := theoryWith(t, properties.Prelude(), angles), slices.Sorted(maps.Keys(shapes))
	for _, formula := range thinned([]string{
		"sum" + dev,
		"sum(powf(" + dev + ", 2))",
		"sum(powf(" + dev + ", 3))",
		"sum(" + dev + " * y)",
		"sum(powf(" + dev + ", 2) * abs(y))",
		"sum(powf(" + dev + " / sqrt(mean(" + dev + " * " + dev + ")), 4))",
		"sum(" + softmax + " * y)",
		"sum(wide(exp" + dev + " * y))",
		"sum(y * " + logProb + ")",
		"sum(x * rsqrt(mean(x * x) + 1e-4) * y)",
		"sum(x / sum(abs(x)) * y)",
		"sum(x / sum(abs(x)) * y * x)",
		"sum(x / sum(abs(x)) * y * sqrt(abs(y)))",
		"sum(" + dev + " * rsqrt(mean(" + dev + " * " + dev + ") + 1e-4) * y * sqrt(abs(y)))",
		"sum(powf(x / top(abs(x)), 2) * y)",
		"sum(powf(x * sum(abs(y)) / sum(abs(x)), 2))",
		"sum(x / sum(abs(x)) * sum(abs(y)))",
		"sum(wide(powf(abs(x) / sum(abs(y)), 2.5)))",
		"sum(sqrt(abs(x) / sum(abs(x))) * y)",
		"sum(log(abs(x) / top(abs(x))))",
		"sum(powf(abs(x) / top(abs(x)), 7.5) * y)",
		"sum(cos(x - top(x)))",
		"sum(cos" + dev + " * y)",
		"sum(sin" + dev + " * y)",
	}) {
		for _, of := range []ir.DType{ir.F16, ir.BF16, ir.F32, ir.F64} {
			t.Run(of.String()+" "+formula, func(t *testing.T) {
				g, random, held := spell(t, formula, of, ir.Fixed(n), nil), rand.New(rand.NewPCG(2, 2)), 0
				c, top := whole(t, theory, g), math.Ilogb(of.Float(of.FromFloat(math.Inf(1))-1))
				for range draws {
					var data []*ir.Array
					var words []string
					for range 2 {
						name, scale := names[random.IntN(len(names))], (random.IntN(2*top)-top)*random.IntN(3)/2
						data = append(data, matrix(of, n, func(j int) float64 { return math.Ldexp(shapes[name](j, random.NormFloat64()), scale) }))
						words = append(words, fmt.Sprintf("%s by 2^%d", name, scale))
					}
					fault, guarded := judgeByOwnTerms(t, g, c, data[0], data[1], 4, 1+random.IntN(2))
					if fault != "" {
						t.Errorf("%s: %s", strings.Join(words, " and "), fault)
					}
					if guarded {
						held++
					}
				}
				if held == 0 {
					t.Error("the guard never held")
				}
			})
		}
	}
}

// In each of these the result is finite, and only a guard of its own keeps it right.
func TestLossesThatLeaveNoTrace(t *testing.T) {
	const n = 32
	theory := theoryWith(t, properties.Prelude(), angles)
	row := func(shape string, scale float64) func(int) float64 {
		return func(j int) float64 { return scale * shapes[shape](j, math.Sin(float64(j*j+1))) }
	}
	for _, test := range []struct {
		name, formula string
		of            ir.DType
		x, y          func(int) float64
	}{
		{"products that a modest coefficient scales up", "sum(x / sum(abs(x)) * y)", ir.F32, row("positive", 1e-10), row("positive", 1e-34)},
		{"a partial product", "sum(x / sum(abs(x)) * x * y)", ir.F32, row("positive", 1e-22), row("positive", 1e30)},
		{"the same beside a modest coefficient", "sum(x / sum(abs(x)) * y * (1 / x))", ir.F32, row("positive", 1e-10), row("positive", 1e-33)},
		{"the same in f16", "sum(x / sum(abs(x)) * y * (1 / y))", ir.F16, row("constant", 1e-3), row("constant", 8e-6)},
		{"subnormal squares in a quotient", "sum(powf(y / sum(abs(x)) * top(abs(x)), 2))", ir.F32, row("positive", 3e-22), row("positive", 1)},
		{"a function in f16 under a wider sum", "sum(wide(powf(abs(x) / sum(abs(y)), 2.5)))", ir.F16, row("positive", 1e-3), row("positive", 1e-3)},
		{"a square of a shift", "sum(powf(" + dev + ", 2) * abs(y))", ir.F32, row("outliers", 0x1p-110), row("holes", 0x1p107)},
		{"a pivot many turns away", "sum(cos" + dev + ")", ir.F32, func(j int) float64 { return map[int]float64{0: 0x1p40, 8: -0x1p40}[j] + float64(j%8)/8 }, row("plain", 1)},
		{"data many turns from their maximum", "sum(cos(x - top(x)))", ir.F32, func(j int) float64 { return -1e8 + map[int]float64{0: 1e8 - 3, 31: 1e8}[j] }, row("plain", 1)},
		{"the same from their mean", "sum(cos" + dev + ")", ir.F32, func(j int) float64 { return []float64{1e8, -1e8, 8, 16}[j%4] * float64(1-j/16*2) }, row("plain", 1)},
		{"logarithms near 1", "sum(log(abs(x) / top(abs(x))))", ir.F32, func(j int) float64 { return 3 + 0x1p-22*float64(j/8+j%2) }, row("plain", 1)},
		{"a high power of a ratio", "sum(powf(abs(x) / top(abs(x)), 100000.5))", ir.F32, func(j int) float64 { return 3 + 0x1p-22*float64(j/8+j%2) }, row("plain", 1)},
		{"the same by a logarithm", "sum(exp(1e5 * log(abs(x) / top(abs(x)))))", ir.F32, func(j int) float64 { return 3 + 0x1p-22*float64(j/8+j%2) }, row("plain", 1)},
		{"rounding by a magic number", "sum((x / top(abs(x)) * 7 + 12582912 - 12582912) * y)", ir.F32, row("plain", 1), row("positive", 1)},
		{"the same to a finer grid", "sum((x / sum(abs(x)) + 49152 - 49152) * y)", ir.F32, row("plain", 1), row("positive", 1)},
		{"a sine of zero", "sum(sin" + dev + " * y)", ir.F32, row("at mean", 1), row("one", 1)},
	} {
		g := spell(t, test.formula, test.of, ir.Fixed(n), nil)
		if fault, _ := judgeByOwnTerms(t, g, whole(t, theory, g), matrix(test.of, n, test.x), matrix(test.of, n, test.y), 4, 1); fault != "" {
			t.Errorf("%s: %s", test.name, fault)
		}
	}
}

func TestWhichSumsStayExact(t *testing.T) {
	const e = "exp(x - top(x))"
	for formula, want := range map[string]bool{
		"sum(" + e + ")":                              true,
		"sum(" + e + " / sum(" + e + ") * y)":         true,
		"sum(y * (" + e + " * (1 / sum(" + e + "))))": true,
		"sum(wide(exp((x - top(x)) / 8)) * y)":        true,
		"sum(exp2(x - top(x)) * y)":                   true,
		"top(x / sum(abs(x)))":                        true,

		"sum(" + e + " * y / sum(" + e + "))": false, // whole quotients of large products
		"sum(exp(x - top(x) + 1) * y)":        false, // exp(-1) * exp(1)
		"sum(exp(x - top(x) + y))":            false,
		"sum(exp2" + dev + ")":                false, // a running mean is not whole
		"sum(x * rsqrt(mean(x * x)) * y)":     false, // 7 * (1 / 7)
		"sum(log2(abs(x) / top(abs(x))))":     false,
	} {
		c := whole(t, properties.Prelude(), spell(t, formula, ir.F32, ir.Fixed(32), nil))
		if got := c.Fidelity(c.Folds[len(c.Folds)-1]) == properties.KeepsExactness; got != want {
			t.Errorf("%s stays exact: %v", formula, got)
		}
	}
}

// Padding is common, and must not cost the fast path.
func TestRowsOfZerosPassTheGuard(t *testing.T) {
	const n = 64
	for _, formula := range []string{"sum(x * rsqrt(mean(x * x) + 1e-6) * y)", "sum(x * " + logProb + ")", "sum(powf(" + dev + ", 2) * abs(y))"} {
		g := spell(t, formula, ir.F32, ir.Fixed(n), nil)
		x, y := ir.NewArray(ir.F32, rows, n), matrix(ir.F32, n, func(int) float64 { return 1 })
		if fault, held := judgeByOwnTerms(t, g, whole(t, properties.Prelude(), g), x, y, 4, 1); fault != "" || !held {
			t.Errorf("%s: the guard holds = %v; %s", formula, held, fault)
		}
	}
}

func TestLawsThatLoseAccuracyAreNotTaken(t *testing.T) {
	const (
		relu     = "sum(max(x / sum(y * y), 0))"
		size     = "sum(abs(x / sum(y * y)))"
		absorbs  = "law absorbs(a, c: float): max(a * c, 0) = (max(a + 1, 1) - 1) * c when c >= 0\n"
		accurate = "law accurate(a, c: float): max(a * c, 0) = (a + abs(a)) / 2 * c when c >= 0\n"
		ring     = `
operator add: float is associative, commutative, identity 0
operator mul: float is associative, commutative
law spread(p, q, r: float): p * (q + r) = p * q + p * r
`
	)
	for _, test := range []struct{ formula, laws, reason string }{
		{relu, absorbs, "law absorbs loses accuracy from left to right: in f32 for a = "},
		{relu, accurate, ""},
		{relu, absorbs + accurate, ""},
		{relu, "law late(a, c: float): max(a * c, 0) = max(a, 0) * (c + 1 - 1) when c >= 0", "law late loses"},
		{relu, "law back(a, c: float): log(exp(max(a, 0))) * c = max(a * c, 0) when c >= 0", "law back loses accuracy from right to left"},
		{relu, "law slight(a, c: float): max(a * c, 0) = (max(a + 1e-30, 1e-30) - 1e-30) * c when c >= 0", "law slight loses"},
		{relu, "law hidden(a, c: float): max(a * c, 0) = (max(a + 1, 1) - 1) * c + c - c when c >= 0", "law hidden loses"},
		{size, "law root(a, c: float): abs(a * c) = sqrt(a * a) * abs(c)", "law root loses"},
		{relu, "law apart(a, c: float): max(a * c, 0) = max(a, 0) * c * a / select(a > 0, a, 1) when c >= 0", "law apart loses"},
		{size, "law halves(a, c: float): abs(a * c) = sqrt(abs(a)) * sqrt(abs(a)) * abs(c)", ""},
		{"sum(abs(powf(x / sum(y * y) - y / sum(y * y), 2)))", "law plain(a, c: float): abs(a * c) = abs(a) * abs(c)", "a product of sums is expanded"},
		{"sum(x / sum(y * y) * 1e-25 * y * 1e-25)", "", "its constants underflows"},
	} {
		theory, g := theoryWith(t, nil, ring+test.laws), spell(t, test.formula, ir.F32, ir.Fixed(40), nil)
		c := whole(t, theory, g)
		if c.Summary == nil {
			t.Fatalf("%s is blocked: %s", test.laws, c.Obstacle)
		}
		verdict := algebra.New(theory).Analyze(g).Chain(c).Property(properties.PropertyBoundedEquiv)
		_, held := inOnePass(t, c, asWritten(t, g, mild(rand.New(rand.NewPCG(1, 2)), ir.F32, 40)), 8, 1)
		if safe := test.reason == ""; held != safe || (outcomeOf(c) != unbounded) != safe || !strings.Contains(verdict.Reason(), test.reason) {
			t.Errorf("%s: %s; the guard holds = %v, and %s", test.laws, outcomeOf(c), held, verdict.Reason())
		}
	}
}
