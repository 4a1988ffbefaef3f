package algebra_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
)

func theoryWith(t testing.TB, base *properties.Theory, laws string) *properties.Theory {
	t.Helper()
	theory, err := properties.LoadText(base, "test.laws", []byte(laws))
	if err != nil {
		t.Fatal(err)
	}
	return theory
}

func read(t testing.TB, c cases.Case) *ir.Graph {
	t.Helper()
	file, err := mlir.Parse(c.Name, []byte(c.Text))
	if err != nil {
		t.Fatal(err)
	}
	g, err := file.Graph("", nil)
	if err != nil {
		t.Fatal(err)
	}
	return normal.Form(g)
}

// agree checks a summary against the folds as written, in several cuts. It
// returns in how many of them the guard failed.
func agree(t *testing.T, c *algebra.Chain, written values, tolerance float64) (fallbacks int) {
	t.Helper()
	n := c.Folds[0].Loops[c.Axes[0]].Hi.Const
	for _, cut := range []struct{ block, pieces int }{{n, 1}, {n/5 + 1, 1}, {n/8 + 1, 3}} {
		if c.Summary.Join == nil || n < cut.pieces {
			cut.pieces = 1
		}
		got, guarded := inOnePass(t, c, written, cut.block, cut.pieces)
		if !guarded {
			fallbacks++
			continue
		}
		for _, s := range c.Folds {
			for _, out := range s.Outputs {
				if err := arrays.Compare([]*ir.Array{got[out.Tensor]}, []*ir.Array{written[out.Tensor]}, tolerance); err != nil {
					t.Errorf("%s in %+v: %v", out.Tensor.Name, cut, err)
				}
			}
		}
	}
	return fallbacks
}

func TestSharedChains(t *testing.T) {
	for _, c := range cases.All(t) {
		t.Run(c.Name, func(t *testing.T) {
			g := read(t, c)
			chains := chainsOf(t, theoryWith(t, properties.Prelude(), c.Laws), g)
			if len(chains) == 0 {
				return
			}
			written := asWritten(t, g, c.Args)
			for _, chain := range chains {
				if chain.Summary == nil {
					continue
				}
				// The third moment of symmetric data is mostly the rounding of the mean.
				if fallbacks := agree(t, chain, written, 2e-2); fallbacks > 0 && c.Online {
					t.Errorf("the guard failed in %d cuts of finite data", fallbacks)
				}
			}
		})
	}
}

// An outcome is what the algebra makes of a formula.
type outcome string

const (
	bounded   outcome = "one pass, with a drift bound"
	measured  outcome = "one pass, which measures its own growth"
	unbounded outcome = "one pass over the reals only"
	blocked   outcome = "no"
	unknown   outcome = "unknown"
)

func worstDrift(c *algebra.Chain, blocks, pieces int) (worst float64) {
	for _, fold := range c.Folds {
		worst = max(worst, c.Summary.Drift(fold, blocks, pieces))
	}
	return worst
}

func outcomeOf(c *algebra.Chain) outcome {
	switch {
	case c == nil:
		return "no chain"
	case c.Summary == nil && c.Obstacle.Status == algebra.Unknown:
		return unknown
	case c.Summary == nil:
		return blocked
	case math.IsInf(worstDrift(c, 1024, 1), 1):
		return unbounded
	case slices.ContainsFunc(c.Summary.Steps, func(s properties.Step) bool { return strings.Contains(s.Stage.Name(), ":tally") }):
		return measured
	}
	return bounded
}

const (
	dev     = "(x - mean(x))"
	below   = "(x - top(x))"
	softmax = "(exp" + below + " / sum(exp" + below + "))"
	logProb = "(" + below + " - log(sum(exp" + below + ")))"

	divergence = "sum(" + softmax + " * (" + logProb + " - (3 * y - top(3 * y) - log(sum(exp(3 * y - top(3 * y)))))))"
	gradient   = "sum((" + softmax + " - choose(y < 0.26, 1, 0)) * y)"
	biased     = "sum((" + dev + " * rsqrt(mean(" + dev + " * " + dev + ") + 1e-5) + 0.125) * y)"
)

var formulas = []struct {
	formula string
	want    outcome
	subterm string // of the obstacle
}{
	{"sum(exp" + below + ")", bounded, ""},
	{"sum(exp(bottom(x) - x))", bounded, ""},
	{"sum(exp(0.5 * " + below + " + 1) * y)", bounded, ""},
	{"sum(exp(x * 3 - top(x) * 3))", bounded, ""},
	{"sum(exp(c * " + below + "))", bounded, ""},
	{"sum(exp" + dev + ")", bounded, ""},
	{"sum(exp(y - top(x)))", bounded, ""},
	{"sum(powf(3, " + below + "))", bounded, ""},
	{"sum(" + softmax + " * y)", bounded, ""},
	{"sum(" + softmax + " * " + softmax + ")", bounded, ""},
	{"sum(" + softmax + " * log" + softmax + ")", bounded, ""},
	{"sum(exp" + logProb + " * " + logProb + ")", bounded, ""},
	{"sum(y * " + logProb + ")", bounded, ""},
	{"sum(y * exp(x - (top(x) + log(sum(exp" + below + ")))))", bounded, ""},
	{"sum(choose(y < 1, exp" + below + ", 0))", bounded, ""},
	{"sum(y * choose(top(x) < -100, 0, " + softmax + "))", bounded, ""},
	{"from_c(" + dev + " * " + dev + ")", bounded, ""},
	{"sum(" + below + " * " + below + " * y)", bounded, ""},
	{"sum(powf(" + dev + " / sqrt(mean(" + dev + " * " + dev + ")), 4))", bounded, ""},
	{"sum(powf(x / top(abs(x)), 2))", bounded, ""},
	{"sum(powf(abs(x) / top(abs(x)), 1.5))", bounded, ""},
	{"sum(abs(x / top(abs(x))))", bounded, ""},
	{"sum(sqrt(abs(x) / sum(abs(x))))", bounded, ""},
	{"sum(x * rsqrt(mean(x * x) + 1e-6) * y)", bounded, ""},
	{"sum(log(x / top(abs(x))))", measured, ""},
	{"sum(rsqrt(x / sum(y * y)))", bounded, ""},
	{"narrow(sum(powf(wide(x) - mean(wide(x)), 2)))", bounded, ""},
	{"sum(powf(x - narrow(mean(wide(x))), 2))", bounded, ""},
	{"narrow(top(wide" + dev + "))", bounded, ""},
	{"top" + dev, bounded, ""},
	{"bottom(mean(x) - x)", bounded, ""},
	{"top(abs" + dev + ")", bounded, ""},
	{"top(" + dev + " * " + dev + ")", bounded, ""},
	{"top(" + dev + " * -2)", bounded, ""},
	{"top" + softmax, bounded, ""},
	{"top(x / sqrt(sum(x * x)))", bounded, ""},
	{"top(x * mean(x))", bounded, ""},
	{"top(x / (bottom(x) - mean(y)))", bounded, ""},
	{"top(tanh" + dev + ")", bounded, ""},
	{"bottom(rsqrt(x / top(x)))", bounded, ""},
	{"top(1 / (1 + exp(-" + dev + ")))", bounded, ""},
	{"sum(expm1" + below + ")", bounded, ""},
	{"sum(abs" + below + ")", bounded, ""},
	{"sum(exp(min(0, " + below + ")))", bounded, ""},
	{"top(log" + softmax + ")", bounded, ""},
	{"sum(" + softmax + " * log2" + softmax + ")", bounded, ""},

	{"sum(" + dev + " * (y - mean(y)))", measured, ""},
	{"sum(powf(y - sum(" + softmax + " * y), 2) * " + softmax + ")", measured, ""},
	{"sum(powf(x - sum(x * abs(y)) / sum(abs(y)), 2) * abs(y))", measured, ""},
	{"sum(" + dev + " * rsqrt(mean(" + dev + " * " + dev + ") + 1e-5) * y)", measured, ""},
	{"sum(powf(y - mean(x), 2))", measured, ""},
	{"sum(powf(y - x * mean(x * y) / 4, 2))", measured, ""},
	{"sum(log(x / sum(abs(x))))", measured, ""},
	{divergence, measured, ""},
	{gradient, measured, ""},
	{biased, measured, ""},

	{"top(" + dev + " + y)", unbounded, ""},
	{"top(exp" + below + " * y)", unbounded, ""},
	{"prod(x / mean(x))", unbounded, ""},
	{"sum(exp" + below + " * y / y)", unbounded, ""},
	{"sum(exp" + below + " * y * 0 + x)", unbounded, ""},

	{"sum(abs" + dev + ")", blocked, "abs(x - r1 / 40)"},
	{"sum(y * tanh" + below + ")", blocked, "tanh(y - r1)"},
	{"sum(exp(x * mean(x)))", blocked, "exp(x * (r1 / 40))"},
	{"sum(exp(-" + dev + " * " + dev + "))", blocked, ""},
	{"sum(1 / (1 + exp" + below + "))", blocked, "1 / (1 + exp(x - r1))"},
	{"sum(half(exp" + below + "))", blocked, "convert(exp(x - r1), bf16)"},
	{"sum(choose(x < mean(x), 1, 0))", blocked, "x < r1 / 40"},
	{"sum(sqrt(x / mean(x)))", blocked, "sqrt(x / (r1 / 40))"},
	{"sum(cos" + dev + ")", blocked, "cos(x - r1 / 40)"},
	{"top(1 / " + dev + ")", blocked, ""},
	{"sum(max(" + dev + ", 0))", blocked, ""},
	{"bottom(abs" + dev + ")", blocked, "abs(x - r1 / 40)"},
	{"top(sinh(x) * cosh" + dev + ")", blocked, ""},
	{"top(" + dev + " * y)", blocked, ""},

	{"sum(powf(" + dev + " + (y - mean(y)) + " + below + ", 12))", unknown, ""},
}

// mild returns arguments on which every formula is defined and well conditioned.
func mild(random *rand.Rand, t ir.DType, n int) []*ir.Array {
	skewed := func(int) float64 { return 0.25 + 2*math.Pow(random.Float64(), 2) }
	c := matrix(t, 1, skewed)
	return []*ir.Array{matrix(t, n, skewed), matrix(t, n, skewed), c}
}

func TestFormulas(t *testing.T) {
	for _, test := range formulas {
		t.Run(test.formula, func(t *testing.T) {
			n := 40
			if test.want == measured { // the means of shorter blocks leap too far
				n = 400
			}
			g := spell(t, test.formula, ir.F64, ir.Fixed(n), nil)
			c := whole(t, properties.Prelude(), g)
			if got := outcomeOf(c); got != test.want {
				t.Fatalf("got %q, want %q: %+v", got, test.want, c)
			}
			if c.Summary != nil {
				if agree(t, c, asWritten(t, g, mild(rand.New(rand.NewPCG(1, 2)), ir.F64, n)), 1e-11) > 0 {
					t.Error("the guard failed on mild data")
				}
			} else if got := strings.ReplaceAll(c.Obstacle.Subterm, "y", "x"); test.subterm != "" && got != strings.ReplaceAll(test.subterm, "y", "x") {
				t.Errorf("blocked by %s, want %s", c.Obstacle.Subterm, test.subterm)
			}
			symbolic := whole(t, properties.Prelude(), spell(t, test.formula, ir.F32, ir.Symbol(0), nil))
			if got := outcomeOf(symbolic); got != test.want {
				t.Errorf("with a run-time extent, got %q, want %q", got, test.want)
			}
		})
	}
}

func TestMaximaKeepEveryBit(t *testing.T) {
	for _, formula := range []string{"top" + below, "top(abs(x - top(y)))", "bottom((bottom(y) - x) / 3)", "top(powf(x - top(y), 2))"} {
		g := spell(t, formula, ir.F32, ir.Fixed(40), nil)
		c := whole(t, properties.Prelude(), g)
		if outcomeOf(c) != bounded || worstDrift(c, 5, 1) != 0 {
			t.Fatalf("%s: %+v, want no drift", formula, c)
		}
		agree(t, c, asWritten(t, g, mild(rand.New(rand.NewPCG(3, 4)), ir.F32, 40)), 0)
	}
}

// A mean is known for one whether or not its terms have a stage of their own.
func TestStagesDoNotHideAMean(t *testing.T) {
	for seed := range uint64(runs(40)) {
		g := spell(t, "sum(powf(x - narrow(sum(wide(x) / 40)), 2))", ir.F32, ir.Fixed(40), rand.New(rand.NewPCG(seed, 1)))
		c := whole(t, properties.Prelude(), g)
		if outcomeOf(c) != bounded || c.Fidelity(c.Folds[0]) != properties.KeepsExactness || c.Fidelity(c.Folds[1]) != properties.KeepsSigns {
			t.Fatalf("got %q for\n%s", outcomeOf(c), g)
		}
	}
}

func TestIntegersAreExact(t *testing.T) {
	g := spell(t, "sum("+below+" * "+below+" * (y - sum(x)))", ir.I32, ir.Fixed(40), nil)
	c, random := whole(t, properties.Prelude(), g), rand.New(rand.NewPCG(5, 6))
	if outcomeOf(c) != bounded || worstDrift(c, 5, 1) != 0 {
		t.Fatalf("got %+v, want no drift", c)
	}
	wide := func(int) float64 { return float64(random.Int32() >> 2) }
	agree(t, c, asWritten(t, g, []*ir.Array{matrix(ir.I32, 40, wide), matrix(ir.I32, 40, wide), matrix(ir.I32, 1, wide)}), 0)
}

// Each derivation needs its laws, and a user's laws serve as the prelude's do.
func TestEverythingComesFromTheTheory(t *testing.T) {
	const (
		operators = `
operator add: float is associative, commutative, identity 0
operator mul: float is associative, commutative
operator max: float is associative, commutative, idempotent, identity -inf, increasing
`
		ring     = operators + "law spread(p, q, r: float): p * (q + r) = p * q + p * r\n"
		rotation = `
law cosine(a, b: float): cos(a + b) = cos(a) * cos(b) - sin(a) * sin(b)
law sine(a, b: float): sin(a + b) = sin(a) * cos(b) + cos(a) * sin(b)`
		waves      = "\noperator sin: float is range [-1, 1]\noperator cos: float is range [-1, 1]"
		hyperbolic = `
law cosh_of_sum(a, b: float): cosh(a + b) = cosh(a) * cosh(b) + sinh(a) * sinh(b)
law sinh_of_sum(a, b: float): sinh(a + b) = sinh(a) * cosh(b) + cosh(a) * sinh(b)`
		relu    = "law relu(a, c: float): max(c * a, 0) = c * max(a, 0) when c >= 0"
		scaling = "law scale(a, b, c: float): max(a, b) * c = max(a * c, b * c) when c > 0\n"
	)
	for _, test := range thinned([]struct {
		formula, laws string
		want          outcome
	}{
		{"sum(exp" + below + ")", "", blocked},
		{"sum(" + dev + " * " + dev + ")", operators, blocked},
		{"sum(" + dev + " * " + dev + ")", ring, bounded},
		{"sum(exp" + below + ")", ring, blocked},
		{"sum(exp" + below + ")", ring + "law join(u, v: float): exp(u) * exp(v) = exp(u + v)", bounded},
		{"sum(exp" + below + ")", ring + "law apart(u, v: float): exp(u - v) = exp(u) / exp(v)", bounded},
		{"sum(cos" + dev + ")", ring + rotation + waves, bounded},
		{"sum(cos" + dev + ")", ring + rotation, measured},
		{"sum(sin" + dev + ")", ring + rotation + waves, measured},
		{"sum(powf(cos" + dev + ", 2))", ring + rotation + waves, measured},
		{"sum(cos" + dev + ")", ring + "law period(a: float): sin(a + 2 * pi) = sin(a)" + rotation + waves, bounded},
		{"sum(cosh" + dev + ")", ring + hyperbolic, measured},
		{"sum(max(0, x / sum(y * y)))", ring + relu, bounded},
		{"sum(max(x / sum(y * y), 0))", ring + relu, bounded},
		{"sum(max(x / sum(y), 0))", ring + relu, blocked},
		{"sum(sin(asin(x / sum(y * y))))", ring + "law undo(a: float): sin(asin(a)) = a", unbounded},
		{"sum(min(" + below + ", y * y))", ring + "law lesser(a, b: float): min(a, b) = a when a <= b", unbounded},
		{"top" + dev, operators, blocked},
		{"top(x * cosh(sum(x)))", ring + scaling, blocked},
		{"top(x * cosh(sum(x)))", ring + scaling + "law above(a: float): cosh(a) >= 1", bounded},
	}) {
		g := spell(t, test.formula, ir.F64, ir.Fixed(40), nil)
		c := whole(t, theoryWith(t, nil, test.laws), g)
		if got := outcomeOf(c); got != test.want {
			t.Errorf("%s with\n%s\ngot %q, want %q: %+v", test.formula, test.laws, got, test.want, c)
		} else if c.Summary != nil && agree(t, c, asWritten(t, g, mild(rand.New(rand.NewPCG(7, 8)), ir.F64, 40)), 1e-11) > 0 {
			t.Errorf("%s: the guard failed on mild data", test.formula)
		}
	}
}

// randomFormula returns dependent reductions of up to three levels, and whether one pass computes them.
func randomFormula(random *rand.Rand) (formula string, online bool) {
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	online = true
	weight := "y"
	for range 1 + random.IntN(2) {
		d := "(x - " + one("mean(x)", "top(x)", "bottom(x)", "mean(y)") + ")"
		factor := one(d, "("+d+" * "+d+")", "exp"+d, "exp(0.5 * "+d+")", "(x / top(abs(x)))", "(exp"+d+" * ("+d+" + 3))")
		if random.IntN(6) == 0 {
			factor, online = one("tanh", "atan", "erf", "floor")+d, false
		}
		formula = "sum(" + factor + " * " + weight + ")"
		weight = "(" + one("y", "x", "exp(y)") + " / (2 + abs(" + formula + ")))"
	}
	return formula, online
}

func TestRespellingKeepsVerdictAndValues(t *testing.T) {
	for seed := range uint64(runs(80)) {
		random := rand.New(rand.NewPCG(seed, 9))
		formula, online := randomFormula(random)
		n := 2 + random.IntN(30)
		args := mild(random, ir.F64, n)
		t.Run(fmt.Sprint(seed, " ", formula), func(t *testing.T) {
			var outcomes []outcome
			for _, chance := range []*rand.Rand{nil, random, random} {
				g := spell(t, formula, ir.F64, ir.Fixed(n), chance)
				c := whole(t, properties.Prelude(), g)
				if outcomes = append(outcomes, outcomeOf(c)); c == nil || (c.Summary != nil) != online {
					t.Fatalf("got %q, want online = %v, for\n%s", outcomeOf(c), online, g)
				}
				if online {
					agree(t, c, asWritten(t, g, args), 1e-8)
				}
			}
			if len(slices.Compact(outcomes)) > 1 {
				t.Errorf("the spellings differ: %q", outcomes)
			}
		})
	}
}

func TestShorterChainsAreOffered(t *testing.T) {
	// The tanh blocks the whole, but what follows it can still share a pass.
	const stuck = "sum(tanh" + below + ")"
	for formula, want := range map[string][]string{
		"sum(" + softmax + " * y)":                              {"2 folds", "3 folds"},
		"sum(y / " + stuck + ")":                                {"2 folds blocked", "3 folds blocked", "2 folds"},
		"sum(powf(" + dev + ", 2)) / sum(powf(" + dev + ", 4))": {"2 folds", "2 folds", "3 folds"},
		"sum(powf(" + dev + ", 2)) + top(x)":                    {"2 folds", "3 folds"},
	} {
		var got []string
		for _, c := range chainsOf(t, properties.Prelude(), spell(t, formula, ir.F32, ir.Fixed(9), nil)) {
			got = append(got, fmt.Sprint(len(c.Folds), " folds", map[bool]string{true: " blocked"}[c.Summary == nil]))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", formula, got, want)
		}
	}
}

// A variance over a plane streams its rows, each of which is a whole inner reduction.
func TestSeveralReductionLoops(t *testing.T) {
	plane, total, squares := input("x", ir.F64, 3, 11, 4), input("total", ir.F64, 3), input("squares", ir.F64, 3)
	over := func(out *ir.Tensor, term *ir.Expr) *ir.Stage {
		step := op("add", ir.Acc(ir.F64, 0), term)
		return &ir.Stage{Loops: ir.Box(plane.Shape...), Outputs: []ir.Output{{Tensor: out, Index: ir.Vars(1), Value: step, Init: ir.Number(ir.F64, 0)}}}
	}
	x := ir.Read(plane, ir.Vars(3)...)
	d := op("sub", x, op("div", ir.Read(total, ir.Var(0)), ir.Number(ir.F64, 44)))
	g := &ir.Graph{Args: []ir.Port{{Tensor: plane}}, Stages: []*ir.Stage{over(total, x), over(squares, op("mul", d, d))}}
	c := whole(t, properties.Prelude(), g)
	if outcomeOf(c) != bounded || !slices.Equal(c.Axes, []int{1, 1}) {
		t.Fatalf("got %+v", c)
	}
	if agree(t, c, asWritten(t, g, []*ir.Array{arrays.Random(rand.New(rand.NewPCG(1, 1)), ir.F64, 3, 11, 4)}), 1e-12) > 0 {
		t.Error("the guard failed")
	}
}

func TestFoldsShareTheirWork(t *testing.T) {
	c := whole(t, properties.Prelude(), spell(t, "sum(y * exp"+logProb+" * "+logProb+")", ir.F32, ir.Fixed(9), nil))
	var perElement []*ir.Expr
	for _, step := range c.Summary.Steps {
		if step.Axis >= 0 {
			perElement = append(perElement, step.Stage.Outputs[0].Value)
		}
	}
	costly := 0
	ir.Walk(func(e *ir.Expr) {
		if e.Op.IsComposite() || e.Op == ir.OpDiv {
			costly++
		}
	}, perElement...)
	if costly != 1 {
		t.Errorf("an element takes %d functions or divisions, want one exp: %v", costly, perElement)
	}
}
