package driver_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// rewriteTwice rewrites a text for a small machine, and checks that doing so again changes nothing.
func rewriteTwice(t *testing.T, text, form string, theory *properties.Theory) (out string, remarks []mlir.Remark) {
	t.Helper()
	options := driver.Options{Theory: theory, Target: ir.Target{ISA: ir.AVX2, Threads: 3, L1: 4 << 10, L2: 16 << 10, L3: 64 << 10}}
	once := func(text string) (string, []mlir.Remark) {
		file, err := mlir.Parse("test.mlir", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		out, remarks, err := driver.Rewrite(file, "", options, form)
		if err != nil {
			t.Fatal(err)
		}
		return string(out), remarks
	}
	out, remarks = once(text)
	if again, _ := once(out); again != out {
		t.Error("a second pass changes the text")
	}
	return out, remarks
}

func theoryOf(t *testing.T, c cases.Case) *properties.Theory {
	return theoryOn(t, properties.Prelude(), c.Laws)
}

func theoryOn(t *testing.T, base *properties.Theory, laws string) *properties.Theory {
	path := filepath.Join(t.TempDir(), "case.laws")
	if err := os.WriteFile(path, []byte(laws), 0o666); err != nil {
		t.Fatal(err)
	}
	theory, err := properties.Load(base, path)
	if err != nil {
		t.Fatal(err)
	}
	return theory
}

func TestRewrittenCasesGiveTheirResults(t *testing.T) {
	upstream.SkipIfShort(t)
	upstream.Tool(t, "mlir-opt")
	for _, form := range []string{driver.ToLoops, driver.ToLinalg} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			var module strings.Builder
			var calls []upstream.Call
			var changed []cases.Case
			for _, c := range cases.All(t) {
				text, remarks := rewriteTwice(t, c.Text, form, theoryOf(t, c))
				if form == driver.ToLoops && (len(remarks) > 0 || !strings.Contains(text, "vector<")) {
					t.Errorf("%s is not all vectorized loops: %v", c.Name, remarks)
				}
				if entry := "case" + strconv.Itoa(len(calls)); text != c.Text {
					module.WriteString(strings.NewReplacer("@main", "@"+entry, "#map", "#"+entry).Replace(moduleLine.ReplaceAllString(text, "$1")))
					calls, changed = append(calls, upstream.Call{Entry: entry, Args: c.Args}), append(changed, c)
				}
			}
			if len(changed) < 5 {
				t.Errorf("only %d cases have changed", len(changed))
			}
			for i, got := range upstream.RunAll(t, module.String(), calls) {
				if err := arrays.Compare(got, changed[i].Want, changed[i].Tolerance); err != nil {
					t.Errorf("%s: %v", changed[i].Name, err)
				}
			}
		})
	}
}

var (
	moduleLine = regexp.MustCompile(`(?s)\bmodule \{(.*)\}`)
	directive  = regexp.MustCompile(`(?m)^// (regions|remark|absent): (.*)\n`)
	newName    = regexp.MustCompile(`%ll\d+_`)
)

// TestRewrittenFilesMeanWhatTheyDid has upstream run each file before and after.
// Its first lines say how many regions it has, what remarks, and which words must go.
func TestRewrittenFilesMeanWhatTheyDid(t *testing.T) {
	paths, _ := filepath.Glob("testdata/rewrite/*.mlir")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			before := directive.ReplaceAllString(string(data), "")
			after, remarks := rewriteTwice(t, before, driver.ToLoops, properties.Prelude())
			regions := map[string]bool{}
			for _, name := range newName.FindAllString(after, -1) {
				regions[name] = true
			}
			for _, d := range directive.FindAllStringSubmatch(string(data), -1) {
				switch {
				case d[1] == "regions" && d[2] != strconv.Itoa(len(regions)):
					t.Errorf("%d regions, want %s", len(regions), d[2])
				case d[1] == "absent" && strings.Contains(after, d[2]):
					t.Errorf("%s is still there", d[2])
				case d[1] == "remark" && (len(remarks) == 0 || !strings.Contains(remarks[0].Message, d[2])):
					t.Fatalf("the remarks are %v, want %s", remarks, d[2])
				case d[1] == "remark":
					remarks = remarks[1:]
				}
			}
			if len(remarks) > 0 {
				t.Error(remarks)
			}

			if filepath.Base(path) != "mixed.mlir" {
				upstream.SkipIfShort(t)
			}
			rng := rand.New(rand.NewPCG(1, 2))
			var args []*ir.Array
			for _, arg := range upstream.Signatures(t, before)["main"].Args {
				args = append(args, arrays.Random(rng, arg.Elem, arg.Shape...))
			}
			if err := arrays.Compare(upstream.Run(t, after, "main", args...), upstream.Run(t, before, "main", args...), 1e-5); err != nil {
				t.Error(err)
			}
			annotated, _ := rewriteTwice(t, before, driver.ToAnnotated, properties.Prelude())
			if _, err := upstream.Opt(t, annotated); err != nil || !strings.Contains(annotated, "lawloom.classes") {
				t.Errorf("%v\n%s", err, annotated)
			}
		})
	}
}

// Beyond the blocks that the drift budget covers, the ops run as written, and so give upstream's very bits.
func TestDriftIsAConditionOnDynamicSizes(t *testing.T) {
	upstream.SkipIfShort(t)
	const source = `
func.func @main(%x: tensor<16x?xf32>, %v: tensor<?x16xf32>, %y: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %p = linalg.softmax dimension(1) ins(%x : tensor<16x?xf32>) outs(%x : tensor<16x?xf32>) -> tensor<16x?xf32>
  %z = linalg.matmul ins(%p, %v : tensor<16x?xf32>, tensor<?x16xf32>) outs(%y : tensor<16x16xf32>) -> tensor<16x16xf32>
  return %z : tensor<16x16xf32>
}`
	file, err := mlir.Parse("test.mlir", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	drift, _ := properties.ParseContract("1e-5")
	plan, _ := realize.ParsePlan("test.plan", []byte("lawloom plan 1\nonline %p.max %p.sum %z d1\nfuse %z\nstream %p.max:s1 d1=96"))
	text, _, err := driver.Rewrite(file, "", driver.Options{Theory: properties.Prelude(), Target: ir.Host(), Drift: drift, Plan: &plan}, driver.ToLinalg)
	if err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(3, 4))
	var calls []upstream.Call
	for _, n := range []int{200, 5000} {
		calls = append(calls, upstream.Call{Entry: "main", Args: []*ir.Array{arrays.Random(rng, ir.F32, 16, n), arrays.Random(rng, ir.F32, n, 16), ir.NewArray(ir.F32, 16, 16)}})
	}
	got, want := upstream.RunAll(t, string(text), calls), upstream.RunAll(t, source, calls)
	short, long := arrays.Diff(got[0][0], want[0][0]), arrays.Diff(got[1][0], want[1][0])
	if short.Identical || !short.Within(1e-5) || !long.Identical {
		t.Errorf("a short axis differs by %+v, and a long one by %+v", short, long)
	}
}

func TestAFoldUnderAnEqualityIsWrittenAsAScatter(t *testing.T) {
	upstream.SkipIfShort(t)
	const source = `
func.func @main(%table: tensor<200x4xf32>, %rows: tensor<90xi64>, %updates: tensor<90x4xf32>) -> tensor<200x4xf32> {
  %sums = linalg.generic {
    indexing_maps = [affine_map<(i, c, j) -> (j)>, affine_map<(i, c, j) -> (j, c)>, affine_map<(i, c, j) -> (i, c)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%rows, %updates : tensor<90xi64>, tensor<90x4xf32>) outs(%table : tensor<200x4xf32>) {
  ^bb0(%row: i64, %update: f32, %sum: f32):
    %i = linalg.index 0 : index
    %named = arith.index_cast %row : i64 to index
    %hit = arith.cmpi eq, %i, %named : index
    %more = arith.addf %sum, %update : f32
    %next = arith.select %hit, %more, %sum : f32
    linalg.yield %next : f32
  } -> tensor<200x4xf32>
  return %sums : tensor<200x4xf32>
}`
	rng, rows := rand.New(rand.NewPCG(1, 2)), ir.NewArray(ir.I64, 90)
	for i := range rows.Len() {
		rows.SetFloat(i, float64(rng.IntN(240)-20))
	}
	args := []*ir.Array{arrays.Random(rng, ir.F32, 200, 4), rows, arrays.Random(rng, ir.F32, 90, 4)}
	want := upstream.Run(t, source, "main", args...)
	for _, form := range []string{driver.ToLoops, driver.ToLinalg} {
		after, _ := rewriteTwice(t, source, form, properties.Prelude())
		if err := arrays.Compare(upstream.Run(t, after, "main", args...), want, 1e-5); err != nil || !strings.Contains(after, "arith.minui") {
			t.Errorf("%s: %v\n%s", form, err, after)
		}
	}
}
