package driver_test

// The plain formulas of corpus/bench/spellings.py, at small sizes, through opt and build.

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

// A formula is a program with what its plan must come to.
type formula struct {
	name   string
	step   string  // a pattern that the plan matches
	share  float64 // the most multiplications and additions that may run, as a share of the operations as written
	memory int
}

var formulas = []formula{
	{"matrix_chain", "replace .* regrouped", 0.25, 0},
	{"low_rank_update", "replace .* regrouped", 0.5, 0},
	{"latent_attention", "(?s)regrouped.*regrouped", 0.25, 0},
	{"linear_attention", "replace .* regrouped", 0.25, 0},
	{"log_product", "replace .* unshifted", 1, 0},
	{"angle_sum", "replace .* separated", 1, 0},
	{"prefix_window", "replace .* (scan|chunked)", 0.05, 0},
	{"prefix_loop", "replace .* chunked", 4, 0},
	{"causal_linear", "replace .* chunked", 0.25, 0},
	{"state_space", "replace .* chunked", 0.25, 0},
	{"welford", "rfactor", 8, 0},
	{"top_eight", "vectorize", 1, 0},
	{"window_attention", "skip", 0.6, 0},
	{"upsample", "replace .* phases", 0.25, 0},
	{"scatter_add", "replace .* scatter", 0.1, 0},
	{"concat", "", 0, 0},
	{"paged_attention", "fuse", 4, 256 << 10},
	{"attention_gradients", "fuse", 8, 96 << 10},
	{"cross_entropy", "sample", 4, 96 << 10},
	{"sinkhorn", "fuse", 8, 96 << 10},
}

const formulaTolerance = 2e-4

// A loadedFormula has its arguments, and the interpreter's results.
type loadedFormula struct {
	formula
	text       string
	file       *mlir.File
	graph      *ir.Graph
	options    driver.Options
	args, want []*ir.Array
}

func check[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (f formula) load(t *testing.T) *loadedFormula {
	const angles = "law cosine(a, b: float): cos(a - b) = cos(a) * cos(b) + sin(a) * sin(b)\n"
	const rows = 16 // that every index has to choose from
	l := &loadedFormula{formula: f, text: string(check(os.ReadFile("testdata/spellings/" + f.name + ".mlir"))(t))}
	l.file = check(mlir.Parse(f.name+".mlir", []byte(l.text)))(t)
	l.graph = check(l.file.Graph("", nil))(t)
	l.options = driver.Options{Theory: properties.Prelude(), Policy: costpolicy.Analytic(), Memory: f.memory, Target: ir.Target{ISA: ir.AVX2, Threads: 2, L1: 8 << 10, L2: 32 << 10, L3: 128 << 10}}
	if f.name == "angle_sum" {
		l.options.Theory = theoryOn(t, l.options.Theory, angles)
	}
	r := rand.New(rand.NewPCG(15, 7))
	for i, port := range l.graph.Args {
		sizes, _ := port.Tensor.Sizes()
		next := r.NormFloat64
		if !port.Tensor.Type.IsFloat() {
			next = func() float64 { return float64(r.IntN(rows)) }
		} else if f.name == "state_space" && i == len(l.graph.Args)-1 {
			next = func() float64 { return -r.Float64() / 50 }
		}
		l.args = append(l.args, arrays.Generate(port.Tensor.Type, sizes, next))
	}
	l.want = check(interp.Run(t.Context(), l.graph, l.args))(t)
	return l
}

var arithmetic = regexp.MustCompile(`(?m)^.* = (arith\.addf|arith\.mulf|math\.fma) .*: (?:vector<(\d+)x)?f\d+>?$`)

// counting makes a text count its multiplications and additions of floats. The function count returns and resets their number.
func counting(text string) string {
	n := 0
	return arithmetic.ReplaceAllStringFunc(text, func(line string) string {
		match, each := arithmetic.FindStringSubmatch(line), 1
		_, _ = fmt.Sscan(match[2], &each) // a scalar has no lanes
		if n++; match[1] == "math.fma" {
			each *= 2
		}
		return fmt.Sprintf("%s\n%%counted%d = arith.constant %d : i64\nfunc.call @add(%%counted%[2]d) : (i64) -> ()", line, n, each)
	})
}

const countingFunctions = `
memref.global "private" @operations : memref<i64> = dense<0>
func.func private @add(%n: i64) attributes {no_inline} {
  %cell = memref.get_global @operations : memref<i64>
  %old = memref.load %cell[] : memref<i64>
  %new = arith.addi %old, %n : i64
  memref.store %new, %cell[] : memref<i64>
  return
}
func.func @count() -> i64 {
  %zero = arith.constant 0 : i64
  %cell = memref.get_global @operations : memref<i64>
  %old = memref.load %cell[] : memref<i64>
  memref.store %zero, %cell[] : memref<i64>
  return %old : i64
}
`

func TestOptGivesTheDerivedPlans(t *testing.T) {
	upstream.SkipIfShort(t)
	upstream.Tool(t, "mlir-opt")
	for _, form := range []string{driver.ToLoops, driver.ToLinalg} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			module := countingFunctions
			var calls []upstream.Call
			var all []*loadedFormula
			for _, f := range formulas {
				if form == driver.ToLinalg && !strings.Contains(f.step, "replace") {
					continue
				}
				l := f.load(t)
				text, remarks, err := driver.Rewrite(l.file, "", l.options, form)
				if err != nil || len(remarks) > 0 || form == driver.ToLoops && bytes.Contains(text, []byte("linalg.")) {
					t.Fatalf("%s is not all rewritten: %v %v", f.name, err, remarks)
				}
				module += counting(strings.Replace(string(text), "@main", "@"+f.name, 1))
				all, calls = append(all, l), append(calls, upstream.Call{Entry: f.name, Args: l.args}, upstream.Call{Entry: "count"})
			}
			results := upstream.RunAll(t, module, calls)
			for i, l := range all {
				if err := arrays.Compare(results[2*i], l.want, formulaTolerance); err != nil {
					t.Errorf("%s: %v", l.name, err)
				}
				schedule, _, err := driver.Schedule(l.graph, l.options)
				written, _ := check(schedule, err)(t).Work()
				if done := float64(results[2*i+1][0].Bits(0)); done > l.share*written {
					t.Errorf("%s does %.3g operations, and %.3g as written", l.name, done, written)
				}
			}
		})
	}
}

// An object has the bits of the code that runs in process, and so its plan.
func TestBuildGivesTheDerivedPlans(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" || !ir.AVX2.Runs() {
		t.Skip("objects need Linux on x86-64 with AVX2, and some seconds")
	}
	cc, folder := upstream.Installed(t, "cc"), t.TempDir()
	write := func(name string, data []byte) { check(0, os.WriteFile(filepath.Join(folder, name), data, 0o666))(t) }
	includes, body, link := "#include <stdio.h>\n", "", []string{"main.c", "-o", "main"}
	var input, want []byte
	var ends []int
	for _, f := range formulas {
		l := f.load(t)
		g, signature, err := check(driver.Open(l.file, "", nil))(t).Procedure()
		signature.Name = f.name
		object, header, err := driver.Build(check(g, err)(t), signature, l.options)
		write(f.name+".o", check(object, err)(t))
		write(f.name+".h", header)

		code := check(driver.Compile(l.graph, l.options))(t)
		got := make([]*ir.Array, len(l.want))
		for i, a := range l.want {
			got[i] = ir.NewArray(a.Type, a.Shape...)
		}
		check(0, code.Call(t.Context(), l.args, got))(t)
		code.Close()
		if plan := code.Schedule.Plan().String(); !regexp.MustCompile(f.step).MatchString(plan) {
			t.Errorf("%s has no %q in\n%s", f.name, f.step, plan)
		}
		if err := arrays.Compare(got, l.want, formulaTolerance); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}

		var before, operands, after string
		for i, a := range append(l.args, got...) {
			before, operands = before+fmt.Sprintf("static char a%d[%d];", i, len(a.Data)), operands+fmt.Sprintf("(void *)a%d, ", i)
			if i < len(l.args) {
				before, input = before+fmt.Sprintf("if (fread(a%d, sizeof a%[1]d, 1, stdin) != 1) return 1;", i), append(input, a.Data...)
			} else {
				after, want = after+fmt.Sprintf("fwrite(a%d, sizeof a%[1]d, 1, stdout);", i), append(want, a.Data...)
			}
		}
		includes, link, ends = includes+fmt.Sprintf("#include %q\n", f.name+".h"), append(link, f.name+".o"), append(ends, len(want))
		body += fmt.Sprintf("{ %s static char w[%s_WORKSPACE_SIZE(1)]; if (%s_run(%sw, sizeof w, NULL)) return 1; %s }\n", before, strings.ToUpper(f.name), f.name, operands, after)
	}
	write("main.c", []byte(includes+"int main(void) {\n"+body+"}\n"))
	run := func(path string, args ...string) []byte {
		command := exec.CommandContext(t.Context(), path, args...)
		command.Dir, command.Stdin, command.Stderr = folder, bytes.NewReader(input), t.Output()
		return check(command.Output())(t)
	}
	run(cc, link...)
	got, start := run("./main"), 0
	for i, end := range ends {
		if !bytes.Equal(got[start:end], want[start:end]) {
			t.Errorf("the object of %s gives other bits", formulas[i].name)
		}
		start = end
	}
}

func TestOptTakesALoopThatFoldsATensorIntoScalars(t *testing.T) {
	const loop = `func.func @main(%x: tensor<5000xf32>) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 5000 : index
  %zero = arith.constant 0.0 : f32
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero, %top = %zero) -> (f32, f32) {
    %e = tensor.extract %x[%i] : tensor<5000xf32>
    %more = arith.addf %sum, %e : f32
    %higher = arith.maximumf %top, %e : f32
    scf.yield %more, %higher : f32, f32
  }
  return %r#0, %r#1 : f32, f32
}
`
	text, remarks := rewriteTwice(t, loop, driver.ToLoops, properties.Prelude())
	if len(remarks) > 0 || !strings.Contains(text, "vector<") {
		t.Fatalf("%v\n%s", remarks, text)
	}
	x := arrays.Random(rand.New(rand.NewPCG(1, 2)), ir.F32, 5000)
	if err := arrays.Compare(upstream.Run(t, text, "main", x), upstream.Run(t, loop, "main", x), formulaTolerance); err != nil {
		t.Error(err)
	}
}

// The buffers that a program only fills, such as a tensor.empty, are no results of the plan that classify speaks of.
func TestClassifyMeetsTheBudgetsThatRunMeets(t *testing.T) {
	l := formula{name: "attention_gradients", memory: 96 << 10}.load(t)
	if _, _, err := driver.Schedule(l.graph, l.options); err != nil {
		t.Fatal(err)
	}
	if text := driver.Classify(l.options, l.graph).String(); !strings.Contains(text, "  plan ") || strings.Contains(text, "there is no plan") {
		t.Error(text)
	}
}
