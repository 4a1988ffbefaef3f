package driver_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

// An accumulator is a function whose last argument counts the trips of its loop.
type accumulator struct {
	name, text string
	remark     string // why it must stay, if it must
}

var (
	reducing     = regexp.MustCompile(`vector\.(multi_)?reduction|linalg\.reduce|"reduction"|<reduction>`)
	loopOfNest   = regexp.MustCompile(`(?s)\n  [^ \n][^\n]*(scf|affine)\.for.*?\n  }`)
	functionName = regexp.MustCompile(`func\.func @(\w+)`)
)

// stays returns the remarks on accumulated reductions.
func stays(remarks []mlir.Remark) (messages string) {
	for _, r := range remarks {
		if strings.Contains(r.Message, "stays in the loop") {
			messages += r.Message + "\n"
		}
	}
	return messages
}

// checkAccumulators has upstream run the functions before and after. All numbers are small
// integers or negative zeros, so any order gives the same value, and no trips the same bits.
func checkAccumulators(t *testing.T, prologue string, functions []accumulator) {
	t.Helper()
	before := prologue
	for _, f := range functions {
		after, remarks := rewriteTwice(t, prologue+f.text, driver.ToLinalg, properties.Prelude())
		switch why := stays(remarks); {
		case f.remark != "" && (after != prologue+f.text || !strings.Contains(why, f.remark)):
			t.Errorf("@%s must stay, since %s. The remarks are %q, and the text\n%s", f.name, f.remark, why, after)
		case f.remark == "" && (why != "" || reducing.MatchString(strings.Join(loopOfNest.FindAllString(after, -1), ""))):
			t.Errorf("@%s still reduces in its loop: %s\n%s", f.name, why, after)
		}
		before += f.text
	}
	upstream.SkipIfShort(t)
	rng, signatures := rand.New(rand.NewPCG(5, 6)), upstream.Signatures(t, before)
	var calls []upstream.Call
	for _, f := range functions {
		for _, trips := range []int{0, 1, 3} {
			var args []*ir.Array
			for _, arg := range signatures[f.name].Args {
				shape := append([]int{}, arg.Shape...)
				for d, size := range shape {
					if size < 0 {
						shape[d] = 3
					}
				}
				args = append(args, arrays.Generate(arg.Elem, shape, func() float64 {
					if trips == 0 && rng.IntN(2) == 0 {
						return math.Copysign(0, -1)
					}
					return []float64{-2, -1, -1, 1, 1, 1, 2}[rng.IntN(7)]
				}))
			}
			args[len(args)-1].SetFloat(0, float64(trips))
			calls = append(calls, upstream.Call{Entry: f.name, Args: args})
		}
	}
	want := upstream.RunAll(t, before, calls)
	generic, err := upstream.Opt(t, before, "--mlir-print-op-generic", "--mlir-print-debuginfo")
	if err != nil {
		t.Fatal(err)
	}
	var counts []int
	for _, run := range [][2]string{{before, driver.ToLinalg}, {generic, driver.ToLoops}} {
		after, remarks := rewriteTwice(t, run[0], run[1], properties.Prelude())
		counts = append(counts, strings.Count(stays(remarks), "\n"))
		for i, got := range upstream.RunAll(t, after, calls) {
			if err := arrays.Compare(got, want[i], 1e-30); err != nil {
				t.Errorf("@%s, call %d, to %s: %v", calls[i].Entry, i%3, run[1], err)
			} else if i%3 == 0 && !arrays.Diff(got[0], want[i][0]).Identical {
				t.Errorf("@%s changes its initial value in no trips", calls[i].Entry)
			}
		}
	}
	if counts[0] != counts[1] {
		t.Errorf("%d reductions stay in custom form, and %d in generic form", counts[0], counts[1])
	}
}

func TestAccumulatedReductions(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/lanes.mlir")
	if err != nil {
		t.Fatal(err)
	}
	pieces := strings.Split(string(data), "\n\n")
	var functions []accumulator
	for _, text := range pieces[1:] {
		f := accumulator{name: functionName.FindStringSubmatch(text)[1], text: "\n" + text + "\n"}
		if d := directive.FindStringSubmatch(text); d != nil {
			f.remark = d[2]
		}
		functions = append(functions, f)
	}
	checkAccumulators(t, pieces[0]+"\n", functions)
}

// randomAccumulator returns a loop or two around a chain of reductions, which one time in four must stay.
func randomAccumulator(rng *rand.Rand, name string) accumulator {
	pick := func(words ...string) string { return words[rng.IntN(len(words))] }
	row := strings.Fields(pick("f32 add addf 0.0", "f64 add addf -0.0", "f64 mul mulf 1.0", "f32 maximumf maximumf 0xFF800000",
		"f32 minnumf minnumf 0x7FC00000", "f64 minimumf minimumf 0x7FF0000000000000", "f32 maxnumf maxnumf 0x7FC00000",
		"i32 add addi 0", "i8 mul muli 1", "i16 maxsi maxsi -32768", "i8 minsi minsi 127", "i32 maxui maxui 0", "i64 minui minui -1",
		"i32 and andi -1", "i16 or ori 0", "i8 xor xori 0"))
	kind, f := pick("vector", "tensor"), accumulator{name: name}
	dims, result := "0, 1", kind+"<2xELEM>"
	if rng.IntN(2) == 0 {
		dims = "1"
	} else if result = "tensor<ELEM>"; kind == "vector" {
		result = "ELEM"
	}
	load := "%xN = tensor.extract_slice %x[%i, N, 0] [1, 2, 5] [1, 1, 1] : tensor<4x5x5xELEM> to TILE\n"
	reduce := "TO = linalg.reduce { arith.OP } ins(%xN : TILE) outs(FROM : RESULT) dimensions = [DIMS]\n"
	enter, leave, boundary := "", "%r", result
	if kind == "vector" {
		load = "%cN = arith.constant N : index\n    %xN = vector.transfer_read %x[%i, %cN, %z], %e : tensor<4x5x5xELEM>, TILE\n"
		reduce = "TO = vector.multi_reduction <KIND>, %xN, FROM [DIMS] : TILE to RESULT\n"
	}
	initial, identity := "%init", "dense<IDENTITY>"
	if result == "ELEM" {
		identity = "IDENTITY"
	} else if kind == "vector" {
		initial, leave, boundary = "%v", "%out", "tensor<2xELEM>"
		enter = "  %v = vector.transfer_read %init[%z], %e : tensor<2xELEM>, RESULT\n"
	}
	body, running := "", "%acc"
	for n := range 1 + rng.IntN(3) {
		step := strings.NewReplacer("TO", "%aN", "FROM", running).Replace(reduce)
		if form := rng.IntN(4); form > 0 {
			combine := pick("OP "+running+", %pN", "OP %pN, "+running)
			if row[1] == "add" && form == 1 {
				combine = "sub" + row[2][3:] + " " + running + ", %pN"
			}
			step = strings.NewReplacer("TO", "%pN", "FROM", "%id").Replace(reduce) + "    %aN = arith." + combine + " : RESULT\n"
		}
		body += regexp.MustCompile(`(%\w|, |constant )N`).ReplaceAllString("    "+load+"    "+step, "${1}"+fmt.Sprint(n))
		running = fmt.Sprint("%a", n)
	}
	if rng.IntN(4) == 0 {
		body, f.remark = body+"    %peek = arith.OP "+pick("%acc", running)+", %id : RESULT\n", "reads the running value"
	}
	dialect := "scf"
	if kind == "vector" { // upstream does not bufferize an affine.for
		dialect = pick("scf", "affine")
	}
	header := map[string]string{"scf": "%z to %n step %one", "affine": "0 to %n"}[dialect]
	loop := func(result, i, arg, from, body, next string) string {
		return fmt.Sprintf("%s = %s.for %s = %s iter_args(%s = %s) -> (RESULT) {\n%s    %[2]s.yield %[8]s : RESULT\n", result, dialect, i, header, arg, from, body, next)
	}
	text := loop("%r", "%i", "%acc", initial, body, running)
	if rng.IntN(3) == 0 {
		text = loop("%r", "%j", "%outer", initial, "    "+loop("%s", "%i", "%acc", "%outer", body, running)+"    }\n", "%s")
	}
	if text += "  }\n"; leave == "%out" {
		text += "  %out = vector.transfer_write %r, %init[%z] : RESULT, tensor<2xELEM>\n"
	}
	text = fmt.Sprintf("func.func @%s(%%x: tensor<4x5x5xELEM>, %%init: %s, %%e: ELEM, %%n: index) -> %[2]s {\n"+
		"  %%z = arith.constant 0 : index\n  %%one = arith.constant 1 : index\n  %%id = arith.constant %s : RESULT\n%s  %s  return %s : %[2]s\n}\n",
		name, boundary, identity, enter, text, leave)
	text = strings.NewReplacer("TILE", kind+"<2x5xELEM>", "RESULT", result, "DIMS", dims).Replace(text)
	f.text = strings.NewReplacer("ELEM", row[0], "KIND", row[1], "OP", row[2], "IDENTITY", row[3]).Replace(text)
	return f
}

func TestRandomAccumulatedReductions(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(7, 8))
	var functions []accumulator
	for i := range 40 {
		functions = append(functions, randomAccumulator(rng, fmt.Sprint("f", i)))
	}
	checkAccumulators(t, "", functions)
}

func TestLanesFollowTheLaws(t *testing.T) {
	const source = `// Odd   spacing, and a comment.
func.func @main(%x: vector<8xELEM>, %init: ELEM, %n: index) -> ELEM {
  %r = affine.for %i = 0 to %n   iter_args(%acc = %init) -> ELEM { // stays
    %next = vector.reduction <KIND>, %x, %acc : vector<8xELEM> into ELEM
    affine.yield %next : ELEM
  }
  return %r : ELEM
}
`
	exact, _ := properties.ParseContract("exact")
	for _, c := range []struct {
		elem, kind, laws string
		prelude          bool
		drift            properties.Contract
		want             string // in the text, or else in a remark
	}{
		{"f32", "add", "", true, properties.Contract{}, `// Odd   spacing, and a comment.
func.func @main(%x: vector<8xf32>, %init: f32, %n: index) -> f32 {
  %lane1 = arith.constant dense<-0.0> : vector<8xf32>
  %lane2 = affine.for %i = 0 to %n   iter_args(%acc = %lane1) -> vector<8xf32> { // stays
    %next = arith.addf %acc, %x : vector<8xf32>
    affine.yield %next : vector<8xf32>
  }
  %r = vector.reduction <add>, %lane2, %init : vector<8xf32> into f32
  return %r : f32
}
`},
		{"f32", "add", "", true, exact, "3:8: remark: the reduction into %acc stays in the loop: another order would round"},
		{"f32", "add", "policy strict { drift exact }", true, properties.Contract{}, "another order would round"},
		{"f32", "add", "policy strict for reorderable_numeric { drift exact }", true, properties.Contract{}, "another order would round"},
		{"f32", "maximumf", "", true, exact, "dense<0xFF800000>"},
		{"i32", "add", "", true, exact, "arith.addi"},
		{"index", "minsi", "", true, exact, "dense<9223372036854775807>"},
		{"i1", "and", "", true, exact, "dense<true>"},
		{"i32", "add", "", false, exact, "no law makes its operator associative"},
		{"i32", "add", "operator add: int is associative, identity 0", false, exact, "no law makes its operator commutative"},
		{"i32", "add", "operator add: int is associative, commutative, identity 0", false, exact, "arith.addi"},
		{"f32", "add", "operator add: float is associative, commutative, identity 0", false, properties.Contract{}, "dense<-0.0>"},
		{"f8E5M2", "add", "", true, exact, "is not supported on f8E5M2"},
	} {
		var base *properties.Theory
		if c.prelude {
			base = properties.Prelude()
		}
		text := strings.NewReplacer("ELEM", c.elem, "KIND", c.kind).Replace(source)
		file, err := mlir.Parse("test.mlir", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		out, remarks, err := driver.Rewrite(file, "", driver.Options{Theory: theoryOn(t, base, c.laws), Target: ir.Host(), Drift: c.drift}, driver.ToLoops)
		if got := fmt.Sprint(string(out), remarks); err != nil || !strings.Contains(got, c.want) || (len(remarks) > 0) != (string(out) == text) {
			t.Errorf("%s on %s with %q: want %s, got %v\n%s", c.kind, c.elem, c.laws, c.want, err, got)
		}
	}
}

// The text is read again after a loop is rewritten, yet remarks speak of the file as it was, and other parts stay.
func TestRemarksKeepTheirPlacesAfterLanes(t *testing.T) {
	const part = `func.func @main(%x: vector<8xf32>, %init: f32, %n: index, %y: tensor<8xf8E5M2>) -> f32 {
  %r = affine.for %i = 0 to %n iter_args(%acc = %init) -> f32 {
    %next = vector.reduction <add>, %x, %acc : vector<8xf32> into f32
    affine.yield %next : f32
  }
  %z = linalg.copy ins(%y : tensor<8xf8E5M2>) outs(%y : tensor<8xf8E5M2>) -> tensor<8xf8E5M2>
  return %r : f32
}
// -----
`
	file, err := mlir.Parse("test.mlir", []byte(part+part+part))
	if err == nil {
		file, err = file.Part(2)
	}
	if err != nil {
		t.Fatal(err)
	}
	out, remarks, err := driver.Rewrite(file, "main", driver.Options{Theory: theoryOf(t, cases.Case{}), Target: ir.Host()}, driver.ToLoops)
	middle := strings.TrimSuffix(strings.TrimPrefix(string(out), part), part)
	if err != nil || strings.Count(middle, "func.func") != 1 || !strings.Contains(middle, "arith.addf") || len(remarks) != 1 || remarks[0].Span.String() != "test.mlir:15:8" {
		t.Errorf("%v %v\n%s", err, remarks, out)
	}
}
