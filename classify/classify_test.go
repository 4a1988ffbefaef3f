package classify_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

const online = "online_reducible"

func withLaws(t testing.TB, laws string) *properties.Theory {
	t.Helper()
	theory, err := properties.LoadText(properties.Prelude(), "test.laws", []byte(laws))
	if err != nil {
		t.Fatal(err)
	}
	return theory
}

func report(t testing.TB, theory *properties.Theory, text string) *classify.Report {
	t.Helper()
	file, err := mlir.Parse("test.mlir", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return classify.Graphs(theory, file.Graphs()...)
}

// linesWith returns the lines of a text that match a pattern.
func linesWith(text, pattern string) (lines []int) {
	wanted := regexp.MustCompile(pattern)
	for i, line := range strings.Split(text, "\n") {
		if wanted.MatchString(line) {
			lines = append(lines, i+1)
		}
	}
	return lines
}

const reductions = `"reduction"|linalg\.(batch_)?matmul|linalg\.reduce`

// holds reports whether a region of a class has all these lines.
func holds(r *classify.Report, class string, lines []int) bool {
	return slices.ContainsFunc(r.Regions, func(region *classify.Region) bool {
		missing := func(line int) bool { return !slices.Contains(region.Lines, line) }
		return slices.Contains(region.Classes, class) && !slices.ContainsFunc(lines, missing)
	})
}

func TestChains(t *testing.T) {
	for _, c := range cases.Chains(t) {
		t.Run(c.Name, func(t *testing.T) {
			lines := linesWith(c.Text, reductions)
			r := report(t, withLaws(t, c.Laws), c.Text)
			if holds(r, online, lines) != c.Online || (len(r.Refusals) == 0) != c.Online {
				t.Errorf("want online = %v, got\n%s", c.Online, r)
			}
			if c.Laws != "" && holds(report(t, properties.Prelude(), c.Text), online, lines) {
				t.Error("it is online without its own laws")
			}
			if r := report(t, &properties.Theory{}, c.Text); len(r.Classes()) > 0 || strings.Contains(r.String(), "mergeable") {
				t.Errorf("an empty theory gives\n%s", r)
			}
			dynamic := regexp.MustCompile(`\b1031x`).ReplaceAllString(c.Text, "?x")
			dynamic = regexp.MustCompile(`x1031x`).ReplaceAllString(dynamic, "x?x")
			dynamic = regexp.MustCompile(`tensor\.empty\(\) : (tensor<\d+x\?)`).ReplaceAllString(dynamic, "tensor.empty(%n) : $1")
			dynamic = strings.Replace(dynamic, "{\n    %", "{\n    %one = arith.constant 1 : index %n = tensor.dim %arg0, %one : tensor<5x?xf32> %", 1)
			if c.Name != "attention" && holds(report(t, withLaws(t, c.Laws), dynamic), online, lines) != c.Online {
				t.Errorf("with a run-time extent, want online = %v, for\n%s", c.Online, dynamic)
			}
		})
	}
}

func TestFoldsSideBySide(t *testing.T) {
	for name, test := range map[string]struct {
		body   func(x, y builder.Value) builder.Value
		online bool
	}{
		"a cosine": {func(x, y builder.Value) builder.Value {
			return x.Mul(y).Sum(-1).Div(x.Mul(x).Sum(-1).Mul(y.Mul(y).Sum(-1)))
		}, true},
		"beside a chain": {func(x, y builder.Value) builder.Value { return x.Softmax(-1).Mul(y).Sum(-1).Div(y.Mul(y).Sum(-1)) }, true},
		"other data":     {func(x, y builder.Value) builder.Value { return x.Sum(-1).Add(y.Sum(-1)) }, false},
		"other axes":     {func(x, _ builder.Value) builder.Value { return x.Sum(0).Add(x.Sum(1)) }, false},
	} {
		f := builder.New("main")
		text := f.Return(test.body(f.Arg(ir.F32, 7, 7), f.Arg(ir.F32, 7, 7)))
		if r := report(t, properties.Prelude(), text); holds(r, online, linesWith(text, reductions)) != test.online {
			t.Errorf("%s: want one region = %v, got\n%s", name, test.online, r)
		}
	}
}

// layers returns a stack of pre-norm attention layers with residual connections.
func layers(n int) string {
	f := builder.New("main")
	x, w := f.Arg(ir.F32, 24, 16), f.Arg(ir.F32, 16, 16)
	for range n {
		centred := x.Sub(x.Mean(-1))
		y := centred.Mul(centred.Mul(centred).Mean(-1).With("arith.addf", 1e-5).Apply("math.rsqrt"))
		q := y.Matmul(w)
		x = x.Add(q.Matmul(q.Transpose(1, 0)).Softmax(-1).Matmul(y))
	}
	return f.Return(x)
}

func TestRepeatedLayersAreGrouped(t *testing.T) {
	few, many := report(t, properties.Prelude(), layers(3)), report(t, properties.Prelude(), layers(30))
	if len(many.Ops) != 10*len(few.Ops) {
		t.Errorf("ten times %d ops are reported as %d", len(few.Ops), len(many.Ops))
	}
	text := many.String()
	if strings.Count(text, "\n") != strings.Count(few.String(), "\n") || strings.Count(text, "sum of exp(x - p) * y") != 1 || !strings.Contains(text, "and 29 alike") {
		t.Errorf("the layers are not grouped:\n%s", text)
	}
}

// A norm shares a pass with the product after it, unless that drops an operand which could give NaN.
func TestABoundedPartIsListedBesideTheWhole(t *testing.T) {
	for _, drops := range []bool{false, true} {
		f := builder.New("main")
		x := f.Arg(ir.F32, 24, 16)
		centred := x.Sub(x.Mean(-1))
		y := centred.Mul(centred.Mul(centred).Mean(-1).Apply("math.rsqrt"))
		if z := f.Arg(ir.F32, 24, 16); drops {
			y = y.Mul(z).Div(z)
		}
		text := report(t, properties.Prelude(), f.Return(y.Matmul(f.Arg(ir.F32, 16, 8)))).String()
		if !strings.Contains(text, "sum of (x - p) * (x - p)") || strings.Contains(text, "no bound") != drops {
			t.Errorf("with an operand that drops out = %v:\n%s", drops, text)
		}
	}
}

func TestWorkGrowsInProportion(t *testing.T) {
	allocations := func(n int) float64 {
		file, _ := mlir.Parse("test.mlir", []byte(layers(n)))
		graphs := file.Graphs()
		return testing.AllocsPerRun(1, func() { classify.Graphs(properties.Prelude(), graphs...) })
	}
	if few, many := allocations(10), allocations(100); many > 12*few {
		t.Errorf("ten times the layers take %.1f times the allocations", many/few)
	}
}

func TestPatterns(t *testing.T) {
	theory := withLaws(t, `
class peak = folds(max)
pattern normalized_contraction = (online_reducible & folds(add)) then contraction
pattern scores_of_peak = contraction within peak
pattern twin_products = contraction beside contraction
pattern peak_then_sum = (peak then folds(add)) & (reduction then reduction)
pattern sum_then_peak = (folds(add) then peak) | twin_products
pattern peak_per_term = peak within folds(add)
policy small for twin_products { memory 1MiB }
`)
	program := func(body func(x, w, v builder.Value) builder.Value) string {
		f := builder.New("main")
		return f.Return(body(f.Arg(ir.F32, 6, 6), f.Arg(ir.F32, 6, 6), f.Arg(ir.F32, 6, 6)))
	}
	for name, test := range map[string]struct {
		text string
		want []string
	}{
		"attention": {
			program(func(x, w, v builder.Value) builder.Value { return x.Matmul(w).Softmax(-1).Matmul(v) }),
			[]string{"normalized_contraction", "peak", "peak_then_sum", "scores_of_peak", "sum_then_peak"},
		},
		"a gate": {
			program(func(x, w, v builder.Value) builder.Value { return x.Matmul(w).Mul(x.Matmul(v)) }),
			[]string{"sum_then_peak", "twin_products"},
		},
		"products of one input, through maps": {
			program(func(x, w, v builder.Value) builder.Value { return x.Mul(x).Matmul(w).Mul(x.Add(x).Matmul(v)) }),
			[]string{"sum_then_peak", "twin_products"},
		},
		"products with nothing in common": {
			program(func(x, w, v builder.Value) builder.Value { return x.Mul(x).Matmul(w).Mul(v.Matmul(v)) }),
			nil,
		},
		"products in a row": {
			program(func(x, w, _ builder.Value) builder.Value { return x.Matmul(w).Matmul(w) }),
			[]string{"normalized_contraction"},
		},
		"a sum of peaks": {
			program(func(x, _, _ builder.Value) builder.Value {
				return x.Reduce("arith.maximumf", 0, -1).Sum(0)
			}),
			[]string{"peak", "peak_per_term", "peak_then_sum"},
		},
	} {
		r := report(t, theory, test.text)
		got := slices.DeleteFunc(r.Classes(), func(name string) bool {
			return slices.ContainsFunc(properties.Prelude().Classes, func(c *properties.Class) bool { return c.Name == name })
		})
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		if selected := strings.Contains(r.String(), "policy small"); selected != slices.Contains(test.want, "twin_products") {
			t.Errorf("%s: the policy is shown = %v", name, selected)
		}
		if name == "attention" {
			lines := linesWith(test.text, reductions)
			why, _ := r.Explain(lines[3])
			if slices.ContainsFunc(r.Regions, func(region *classify.Region) bool {
				return region.Summary == nil && slices.Contains(region.Classes, "normalized_contraction") && slices.Contains(region.Lines, lines[3])
			}) {
				t.Errorf("the pattern has a region beside the attention's:\n%s", r)
			}
			if !holds(r, "normalized_contraction", lines) || !strings.Contains(why, "normalized_contraction: yes") {
				t.Errorf("the pattern is not the attention's region:\n%s%s", r, why)
			}
		}
	}
}

const oddOps = `func.func @main(%x: tensor<4x9xf32>, %z: tensor<4xcomplex<f32>>, %s: tensor<4xf32>) -> tensor<4x9xf32> {
  %dead = linalg.reduce { arith.addf } ins(%x : tensor<4x9xf32>) outs(%s : tensor<4xf32>) dimensions = [1]
  %odd = linalg.add ins(%z, %z : tensor<4xcomplex<f32>>, tensor<4xcomplex<f32>>) outs(%z : tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
  %y = linalg.softmax dimension(1) ins(%x : tensor<4x9xf32>) outs(%x : tensor<4x9xf32>) -> tensor<4x9xf32>
  return %y : tensor<4x9xf32>
}`

func TestEveryOpHasAnEntry(t *testing.T) {
	r := report(t, properties.Prelude(), oddOps)
	text, err := json.Marshal(r)
	if err != nil || strings.Contains(string(text), "null") {
		t.Fatalf("%v in %s", err, text)
	}
	var decoded struct {
		Ops []struct {
			Name, Skipped string
			Line          int
			Classes       []string
		}
	}
	if err := json.Unmarshal(text, &decoded); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, op := range decoded.Ops {
		got = append(got, fmt.Sprint(op.Line, " ", op.Name, " ", slices.Contains(op.Classes, online), " ", op.Skipped != ""))
	}
	if want := []string{"2 linalg.reduce true false", "3 linalg.add false true", "4 linalg.softmax true false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExplain(t *testing.T) {
	f := builder.New("main")
	x := f.Arg(ir.F32, 3, 9)
	centred := x.Sub(x.Mean(-1))
	rough := f.Return(centred.Apply("math.absf").Sum(-1))

	f = builder.New("main")
	x, y := f.Arg(ir.F32, 3, 9), f.Arg(ir.F32, 3, 9)
	vast := f.Return(x.Sub(x.Mean(-1)).Add(y.Sub(y.Mean(-1))).With("math.powf", 16).Sum(-1))

	for _, test := range []struct {
		text string
		line int
		want string
	}{
		{oddOps, 4, `law exp_of_sum: exp\(a \+ b\) = exp\(a\) \* exp\(b\)  \(prelude/exponential.laws:\d+:\d+\)`},
		{oddOps, 3, `unknown: .*complex`},
		{rough, slices.Max(linesWith(rough, reductions)), `mergeable: no, at line \d+, abs\(x - r1 / 9\) does not separate`},
		{vast, slices.Max(linesWith(vast, reductions)), `mergeable: unknown, .* too many terms`},
	} {
		got, err := report(t, properties.Prelude(), test.text).Explain(test.line)
		if err != nil || !regexp.MustCompile(test.want).MatchString(got) {
			t.Errorf("want %s, got %v and\n%s", test.want, err, got)
		}
	}
	if _, err := report(t, properties.Prelude(), oddOps).Explain(5); err == nil || !strings.Contains(err.Error(), "linalg.softmax on line 4") {
		t.Errorf("a line without an op gives %v", err)
	}
}

// Whatever the program, every line of its report can be explained.
func TestRandomPrograms(t *testing.T) {
	theory := withLaws(t, "pattern pair = (reduction then elementwise) | (reduction beside reduction) | (reduction within reduction)")
	count := uint64(*programs)
	if testing.Short() {
		count /= 5
	}
	for seed := range count {
		text := corpus.Random(seed).Text
		r := report(t, theory, text)
		if want := len(linesWith(text, `= linalg\.(?:[^i]|i[^n])|^\s*linalg\.[^y]`)); len(r.Ops) != want || r.String() == "" {
			t.Errorf("seed %d: %d ops reported, %d present", seed, len(r.Ops), want)
		}
		for _, op := range r.Ops {
			if _, err := r.Explain(op.Line); err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	}
}

var programs = flag.Int("programs", 100, "how many random programs to classify")
