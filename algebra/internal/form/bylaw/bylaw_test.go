package bylaw_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

var tricks = sync.OnceValues(func() (*properties.Theory, error) {
	return properties.Load(properties.Prelude(), "testdata/tricks.laws")
})

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func graphOf(t *testing.T, text string) *ir.Graph {
	t.Helper()
	file := must(mlir.Parse("test.mlir", []byte(text)))(t)
	return normal.Form(must(must(driver.Open(file, "", nil))(t).GeneralGraph())(t))
}

func last(g *ir.Graph) *ir.Stage { return g.Stages[len(g.Stages)-1] }

// formOf returns the form that a law gives the last stage.
func formOf(t *testing.T, g *ir.Graph, law string) algebra.Form {
	t.Helper()
	a := algebra.New(must(tricks())(t))
	for _, form := range a.FormsIn(g)(properties.Contract{}, last(g), true) {
		if form.Name == law {
			return form
		}
	}
	t.Fatalf("%s\n%s", useOf(a, g, law).Why, g)
	return algebra.Form{}
}

func useOf(a *algebra.Algebra, g *ir.Graph, name string) *algebra.Use {
	uses := a.Analyze(g).Uses()
	return uses[slices.IndexFunc(uses, func(u *algebra.Use) bool { return strings.HasSuffix(u.Subject, " "+name) })]
}

func run(t *testing.T, g *ir.Graph, args []*ir.Array) *ir.Array {
	t.Helper()
	return must(interp.Run(t.Context(), g, args))(t)[0]
}

// sometimes puts a value in one place of about every array.
func sometimes(v float64) func(*rand.Rand) float64 {
	return func(rng *rand.Rand) float64 {
		if rng.IntN(24) == 0 {
			return v
		}
		return rng.NormFloat64()
	}
}

var kindsOfData = map[string]func(*rand.Rand) float64{
	"ordinary": (*rand.Rand).NormFloat64,
	"offset":   func(rng *rand.Rand) float64 { return 1<<23 + float64(rng.IntN(3)) },
	"constant": func(*rand.Rand) float64 { return 0.1 },
	"zeros":    func(*rand.Rand) float64 { return 0 },
	"scales":   func(rng *rand.Rand) float64 { return math.Ldexp(rng.NormFloat64(), rng.IntN(40)-20) },
	"negative": func(rng *rand.Rand) float64 { return -1 - rng.Float64() },
	"outlier":  sometimes(0x1p28),
	"nan":      sometimes(math.NaN()),
	"infinite": sometimes(math.Inf(-1)),
}

func (s spelling) inputs(g *ir.Graph, kind string, seed uint64) (args []*ir.Array) {
	rng := rand.New(rand.NewPCG(seed, 1))
	for _, port := range g.Args {
		shape, _ := (&ir.Tensor{Shape: port.Shape}).Sizes()
		a := ir.NewArray(port.Tensor.Type, shape...)
		for i := range a.Len() {
			switch v := kindsOfData[kind](rng); {
			case !a.Type.IsFloat():
				a.SetBits(i, a.Type.FromInt(rng.Int64()))
			case s.positive && kind == "ordinary":
				a.SetFloat(i, math.Exp(v))
			default:
				a.SetFloat(i, float64(float32(v)))
			}
		}
		args = append(args, a)
	}
	return args
}

func widened(args []*ir.Array) (wide []*ir.Array) {
	for _, a := range args {
		i := -1
		wide = append(wide, arrays.Generate(ir.F64, a.Shape, func() float64 { i++; return a.Float(i) }))
	}
	return wide
}

// The reference is the source in F64, whose own error is allowed for by a millionth of that in F32.
func TestWhatPassesItsGuardIsRight(t *testing.T) {
	for _, s := range spellings {
		t.Run(s.law+"/"+s.name, func(t *testing.T) {
			g := graphOf(t, textOf(s.elem, s.build))
			form := formOf(t, g, s.law)
			other := *g
			other.Stages = slices.Concat(g.Stages[:len(g.Stages)-1], form.Stages)
			if err := other.Verify(); err != nil {
				t.Fatal(err)
			}
			if s.elem[0] == 'i' {
				args := s.inputs(g, "ordinary", 0)
				if err := arrays.Compare([]*ir.Array{run(t, &other, args)}, []*ir.Array{run(t, g, args)}, 0); err != nil || !form.Exact {
					t.Error(err, form.Exact)
				}
				return
			}
			if form.Finite == nil { // it only reorders
				args := s.inputs(g, "nan", 0)
				if err := arrays.Compare([]*ir.Array{run(t, &other, args)}, []*ir.Array{run(t, g, args)}, 1e-5); err != nil || s.law != "rows_first" {
					t.Error(err)
				}
				return
			}
			wide := graphOf(t, textOf("f64", s.build))
			for kind := range kindsOfData {
				for seed := range uint64(3) {
					args := s.inputs(g, kind, seed)
					got, written, want := run(t, &other, args), run(t, g, args), run(t, wide, widened(args))
					for i := range got.Len() {
						v, truth := got.Float(i), want.Float(i)
						switch slack := 0x1p-15*math.Abs(truth) + 1e-6*math.Abs(written.Float(i)-truth); {
						case v-v != 0 && kind == "ordinary":
							t.Errorf("the guard fails on ordinary data, for %g", truth)
						case v-v == 0 && (truth-truth != 0 || math.Abs(v-truth) > slack):
							t.Errorf("on %s data, element %d is %g, and should be %g", kind, i, v, truth)
						}
					}
				}
			}
		})
	}
}

func planFor(t *testing.T, g *ir.Graph, law string) *realize.Plan {
	t.Helper()
	return new(must(realize.ParseSteps("test.plan", "replace "+last(g).Name()+" "+law))(t))
}

// Where the guard fails, the fallback gives what the source does.
func TestFormsRunNatively(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("it runs generated code")
	}
	for _, s := range spellings {
		t.Run(s.law+"/"+s.name, func(t *testing.T) {
			g := graphOf(t, textOf(s.elem, s.build))
			code := must(driver.Compile(g, driver.Options{Theory: must(tricks())(t), Target: ir.Host(), Plan: planFor(t, g, s.law)}))(t)
			defer code.Close()
			for _, kind := range []string{"ordinary", "zeros", "nan", "infinite", "negative"} {
				args := s.inputs(g, kind, 7)
				got := code.NewResults(args...)
				if err := code.Call(t.Context(), args, got); err != nil {
					t.Fatal(err)
				}
				if err := arrays.Compare(got, []*ir.Array{run(t, g, args)}, map[byte]float64{'f': 1e-4}[s.elem[0]]); err != nil {
					t.Errorf("on %s data: %v", kind, err)
				}
			}
		})
	}
}

func TestFormsReachMLIR(t *testing.T) {
	upstream.SkipIfShort(t)
	for _, s := range spellings {
		if s.name != "a factorization machine" && s.law != "earlier" {
			continue
		}
		source := textOf(s.elem, s.build)
		g := graphOf(t, source)
		options := driver.Options{Theory: must(tricks())(t), Target: ir.Host(), Plan: planFor(t, g, s.law)}
		text, remarks, err := driver.Rewrite(must(mlir.Parse("test.mlir", []byte(source)))(t), "", options, driver.ToLoops)
		if err != nil || len(remarks) > 0 || !strings.Contains(string(text), "f64") {
			t.Fatal(err, remarks)
		}
		args := s.inputs(g, "ordinary", 3)
		if err := arrays.Compare(upstream.Run(t, string(text), "main", args...), []*ir.Array{run(t, g, args)}, 1e-4); err != nil {
			t.Error(err)
		}
	}
}

func TestALawThatIsNotUsedSaysWhy(t *testing.T) {
	pairs := func(spec, body string) func(*program) value {
		return func(p *program) value { x := p.arg("i"); return p.each(spec, body, x, x) }
	}
	for _, c := range []struct {
		law, want string
		build     func(*program) value
	}{
		{"pairwise", "after another value for x", func(p *program) value {
			return p.each("i,j->", squaredDifference+"; arith.addf %acc, %p", p.arg("i"), p.arg("j"))
		}},
		{"pairwise", "does not suit i < n", func(p *program) value {
			return p.each("k,j->", squaredDifference+"; arith.addf %acc, %p", p.arg("k"), p.arg("j"))
		}},
		{"pairwise", "it folds over 1 index, and the law over 2", pairs("i,j->i", squaredDifference+"; arith.addf %acc, %p")},
		{"pairwise", "has no place in the law", pairs("i,j->", squaredDifference+under("slt"))},
		{"interactions", "it lacks a condition", pairs("i,j->", "%p = arith.mulf %x0, %x1"+under("sle"))},
		{"interactions", "it lacks a condition", func(p *program) value {
			x := p.arg("bi")
			return p.dot("bj,bj->b", p.matmul("bj", x, p.triangle(true)), x)
		}},
		{"spread", "never matched: no op ends as its left side does", pairs("i,j->", "arith.addf %acc, %x0")},
		{"trace", "not cheaper: on line", func(p *program) value { return p.dot("ik,ki->", p.arg("ik"), p.arg("ki")) }},
		{"later", "in f32, which is not the law's type", pairs("i,j->", "%p = arith.mulf %x0, %x1"+under("slt"))},
	} {
		if why := useOf(algebra.New(must(tricks())(t)), graphOf(t, textOf("f32", c.build)), c.law).Why; !strings.Contains(why, c.want) {
			t.Errorf("%s: %q lacks %q", c.law, why, c.want)
		}
	}
}

func TestTrueOverTheRealsIsNotEnough(t *testing.T) {
	for law, c := range map[string]struct{ want, body string }{
		"law l(x: float[n]): sum(i < n: floor(x[i] + 1)) = n + sum(i < n: floor(x[i]))": {
			"no bound: it matches on line 3, but its left side applies floor to what it has rounded",
			"%one = arith.constant 1.0; %p = arith.addf %x0, %one; %q = math.floor %p; arith.addf %acc, %q",
		},
		"law l(x: float[n]): sum(i < n: x[i]) = select(sum(i < n: x[i]) == 0, 0, sum(i < n: x[i]))": {
			"its right side applies eq to what it has rounded", "arith.addf %acc, %x0",
		},
		"law l(x: float[n]): sum(i < n: x[i]) = x[0] + x[1] when n == 2": {"a condition of the law does not hold", "arith.addf %acc, %x0"},
	} {
		theory := must(properties.LoadText(properties.Prelude(), "l.laws", []byte(law)))(t)
		g := graphOf(t, textOf("f32", func(p *program) value { return p.each("i->", c.body, p.arg("i")) }))
		if u := useOf(algebra.New(theory), g, "l"); !strings.Contains(u.Why, c.want) || len(u.Sites) > 0 {
			t.Errorf("%s: %q", law, u.Why)
		}
	}
}

func TestACountThatWrapsAroundIsNotDivided(t *testing.T) {
	const law = "law gauss(x: int[n]): sum(i < n, j < n: x[i] * j) = sum(i < n: x[i]) * (n * (n - 1) / 2)"
	const text = `func.func @main(%x: tensor<SIZExi32>) -> tensor<i32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]}
      ins(%x, %x : tensor<SIZExi32>, tensor<SIZExi32>) outs(%zero : tensor<i32>) {
  ^bb0(%a: i32, %unused: i32, %acc: i32):
    %j = linalg.index 1 : index
    %count = arith.index_cast %j : index to i32
    %term = arith.muli %a, %count : i32
    %sum = arith.addi %acc, %term : i32
    linalg.yield %sum : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}`
	a := algebra.New(must(properties.LoadText(properties.Prelude(), "l.laws", []byte(law)))(t))
	for size, want := range map[int]int32{100: 4950, 50000: 1249975000} {
		g, x := graphOf(t, strings.ReplaceAll(text, "SIZE", strconv.Itoa(size))), ir.NewArray(ir.I32, size)
		x.SetBits(0, 1)
		used := false
		for _, form := range a.FormsIn(g)(properties.Contract{}, last(g), true) {
			other := *g
			other.Stages, used = form.Stages, used || form.Name == "gauss"
			if got := int32(run(t, &other, []*ir.Array{x}).Bits(0)); got != want {
				t.Errorf("%s gives %d for %d terms, want %d", form.Name, got, size, want)
			}
		}
		if why := useOf(a, g, "gauss").Why; used != (size == 100) || !used && !strings.Contains(why, "may wrap around in i32") {
			t.Errorf("for %d terms: %q", size, why)
		}
	}
}

// The sums of small whole numbers are exact as written, and here they are compared with one.
func TestWhatIsExactStaysSoBeforeAJump(t *testing.T) {
	g := graphOf(t, textOf("f32", func(p *program) value {
		x := p.arg("bi")
		return p.each("b->b", "math.floor %x0", p.each("bi,bj->b", squaredDifference+"; arith.addf %acc, %p", x, x))
	}))
	forms := algebra.New(must(tricks())(t)).FormsIn(g)(properties.Contract{}, g.Stages[0], true)
	form := forms[slices.IndexFunc(forms, func(f algebra.Form) bool { return f.Name == "pairwise" })]
	other, rng := *g, rand.New(rand.NewPCG(1, 2))
	other.Stages = slices.Concat(form.Stages, g.Stages[1:])
	for range 20 {
		args := []*ir.Array{arrays.Generate(ir.F32, shapeOf("bi"), func() float64 { return float64(rng.IntN(100)) })}
		if err := arrays.Compare([]*ir.Array{run(t, &other, args)}, []*ir.Array{run(t, g, args)}, 0); err != nil || form.Fidelity != properties.KeepsExactness {
			t.Fatal(err, form.Fidelity)
		}
	}
}

func TestFoldsAreShared(t *testing.T) {
	for law, want := range map[string]string{"strassen": "6x6", "rows_first": "3x12x16", "box": "3x18"} {
		s := spellings[slices.IndexFunc(spellings, func(s spelling) bool { return s.law == law })]
		stages := formOf(t, graphOf(t, textOf(s.elem, s.build)), law).Stages
		if count := map[bool]int{true: 8, false: 3}[law == "strassen"]; len(stages) != count || !strings.Contains(stages[0].Outputs[0].Tensor.String(), " "+want+"x"+s.elem) {
			t.Errorf("%s has the stages %v", law, stages)
		}
	}
}

func TestSizesMayBeSymbols(t *testing.T) {
	s := spellings[3]
	static := graphOf(t, textOf(s.elem, s.build))
	g := graphOf(t, strings.ReplaceAll(textOf(s.elem, s.build), "3x12x", "3x?x"))
	other := *g
	other.Stages = formOf(t, g, s.law).Stages
	args := s.inputs(static, "ordinary", 1)
	if err := arrays.Compare([]*ir.Array{run(t, &other, args)}, []*ir.Array{run(t, static, args)}, 1e-12); err != nil {
		t.Error(err)
	}
}
