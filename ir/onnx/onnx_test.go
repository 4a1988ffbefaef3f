package onnx_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/translate"
)

func TestRefusals(t *testing.T) {
	x, y := input("x", float, 2, 3), output("y", float)
	endless := attribute("body", message(6, input("i", int64s), input("c", 9), output("c", 9), output("x", float)))
	for want, data := range map[string][]byte{
		"model.onnx:2:1: error: these ops are not supported: Det (line 2 and 1 more), Unique (line 6)\na = Det(x)  # /a": model(
			x, node("a Det x"), node("b Det a"), node("y If x", attribute("then_branch", message(6, node("u Unique x")))), y),
		"model.onnx:2:1: error: Relu: the attribute slope is not supported": model(x, node("y Relu x", attribute("slope", integer(3, 1))), y),
		"Relu: its input 1 is not supported":                                model(x, node("y Relu x x"), y),
		`Add: nothing before it gives "z"`:                                  model(x, node("y Add x z"), y),
		"MatMul: the shapes [2 3] and [2 3] cannot be multiplied":           model(x, node("y MatMul x x"), y),
		"Add: an operand has the type int64, where float is needed":         model(x, sizes("n", 1), node("y Add x n"), y),
		"Reshape: the shapes [2 3] and [7] do not hold":                     model(x, sizes("n", 7), node("y Reshape x n"), y),
		"is larger than the limit of 64 GiB":                                model(x, sizes("n", 1<<35, 1, 1), node("y Expand x n"), y),
		`NonZero: "x" decides a shape`:                                      model(x, node("y NonZero x"), y),
		`Add: "w" has the type float8e4m3fn, which is not supported`:        model(x, vector("w", float8, 1), node("y Add x w"), y),
		`the tensor "w" has 3 bytes, and 2 elements of float need 8`:        model(x, vector("w", float, 2, text(9, "abc")), y),
		"output: it is declared as int64, but computed as float":            model(x, output("x", int64s)),
		"an input or output of string is not supported":                     model(input("x", 8), y),
		"the model was not opened by its path":                              model(vector("y", float, 1, external("w.bin", "0")), y),
		"repeat more than the limit":                                        model(x, node("y Loop _ _", endless), y),
		"nest deeper than the limit": slices.Concat(model(x, node("y Again x"), y),
			message(25, text(1, "Again"), text(4, "x"), text(5, "y"), message(7, nodeFields("y Again x")))),
		"is a Git LFS pointer":                       []byte("version https://git-lfs.github.com/spec/v1\n"),
		"is truncated, damaged or no ONNX model: at": []byte("<!DOCTYPE html>"),
	} {
		module, err := lawloom.Parse("model.onnx", data)
		if err == nil {
			_, err = module.Compile(lawloom.Options{})
		}
		if err == nil || !strings.Contains(diag.Render(err), want) {
			t.Errorf("the error is %v, want %s", err, want)
		}
	}
}

func TestAnElidedWeightCanBeTimedButNotCompiled(t *testing.T) {
	elided := slices.Concat(integer(14, 1), message(13, text(1, "lawloom.elided"), text(2, "1")))
	module := must(lawloom.Parse("model.onnx", model(vector("w", float, 2, elided), node("y Neg w"), output("y", float, 2))))
	if _, err := module.Compile(lawloom.Options{}); err == nil || !strings.Contains(err.Error(), "elided") {
		t.Errorf("the error is %v", err)
	}
	must(module.Lab(lawloom.Options{})).Close()
}

func TestExternalDataStaysInTheFolder(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "model")
	weights := lawloom.Wrap([]float32{1, 2, 3}, 3).Data
	must(0, os.MkdirAll(filepath.Join(dir, "sub"), 0o700))
	must(0, os.WriteFile(filepath.Join(dir, "sub", "w.bin"), weights, 0o600))
	must(0, os.WriteFile(filepath.Join(outside, "w.bin"), weights, 0o600))
	must(0, os.Symlink("sub/w.bin", filepath.Join(dir, "inside")))
	must(0, os.Symlink("../w.bin", filepath.Join(dir, "outside")))
	must(0, os.Symlink("..", filepath.Join(dir, "up")))
	for _, c := range []struct{ location, offset, refusal string }{
		{"sub/w.bin", "4", ""},
		{"inside", "4", ""},
		{"sub/w.bin", "8", "is truncated"},
		{"sub/w.bin", "-4", "no natural number"},
		{"sub/w.bin", "9223372036854775807", "is truncated"},
		{"sub", "0", "not a regular file"},
		{"missing", "0", "cannot read"},
		{"../w.bin", "4", "escapes"},
		{filepath.Join(outside, "w.bin"), "4", "escapes"},
		{"outside", "4", "escapes"},
		{"up/w.bin", "4", "escapes"},
	} {
		path := filepath.Join(dir, "model.onnx")
		must(0, os.WriteFile(path, model(vector("w", float, 2, external(c.location, c.offset)), node("y Neg w"), output("y", float, 2)), 0o600))
		module, err := lawloom.Open(path)
		switch {
		case c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)):
			t.Errorf("%v: the error is %v", c, err)
		case c.refusal == "":
			p := must(must(module, err).Compile(lawloom.Options{}))
			if got := lawloom.Elements[float32](must(p.Call(t.Context()))[0]); !slices.Equal(got, []float32{-2, -3}) {
				t.Errorf("%v: the result is %v", c, got)
			}
			must(0, p.Close())
		}
	}
}

func TestOverlappingTensorsCannotClaimMemory(t *testing.T) {
	const int4 = 22
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "w.bin"), make([]byte, 8), 0o600))
	for count, refused := range map[int]bool{2: false, 50: true} {
		var weights [][]byte
		for i := range count {
			weights = append(weights, vector(fmt.Sprint("w", i), int4, 16, external(strings.Repeat("./", i)+"w.bin", "0")))
		}
		must(0, os.WriteFile(filepath.Join(dir, "model.onnx"), model(weights...), 0o600))
		if _, err := lawloom.Open(filepath.Join(dir, "model.onnx")); (err != nil) != refused || refused && !strings.Contains(err.Error(), "overlap") {
			t.Errorf("%d tensors: the error is %v", count, err)
		}
	}
}

func TestAChainThatReadsEachValueTwiceCompiles(t *testing.T) {
	const steps = 60
	for step, want := range map[string][]float32{"t%[2]d Mul t%[1]d t%[1]d": {1, 0}, "a%[1]d Neg t%[1]d, b%[1]d Relu t%[1]d, t%[2]d Max a%[1]d b%[1]d": {1, 0.5}} {
		graph := [][]byte{input("t0", float, 2), output(fmt.Sprint("t", steps), float, 2)}
		for i := range steps {
			for words := range strings.SplitSeq(fmt.Sprintf(step, i, i+1), ",") {
				graph = append(graph, node(words))
			}
		}
		p := must(must(lawloom.Parse("model.onnx", model(graph...))).Compile(lawloom.Options{}))
		if got := lawloom.Elements[float32](must(p.Call(t.Context(), lawloom.Wrap([]float32{-1, 0.5}, 2)))[0]); !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", step, got, want)
		}
		must(0, p.Close())
	}
}

func TestUnsignedPorts(t *testing.T) {
	const uint8s, bools = 2, 9
	data := model(input("x", uint8s, 2), node("y Equal x x"), output("y", bools, 2), output("x", uint8s, 2))
	p := must(must(lawloom.Parse("model.onnx", data)).Compile(lawloom.Options{}))
	defer p.Close()
	if got := fmt.Sprint(p.Inputs(), p.Outputs()); got != "[x: ui8[2]] [y: i1[2] x: ui8[2]]" {
		t.Error(got)
	}
}

func TestAnInputMayDecideAShape(t *testing.T) {
	data := model(input("x", float, "n"), input("shape", int64s, 2), node("y Reshape x shape"), output("y", float, "rows", "columns"))
	want := ir.Signature{
		Name: "main",
		Args: []ir.Parameter{
			{Name: "x", Type: ir.F32, Shape: []int{-1}, SizeNames: []string{"n"}},
			{Name: "shape", Type: ir.I64, Shape: []int{2}, SizeNames: []string{""}, Bounds: true},
		},
		Results: []ir.Parameter{{Name: "y", Type: ir.F32, Shape: []int{-1, -1}, SizeNames: []string{"rows", "columns"}}},
	}
	if diff := cmp.Diff(want, must(must(read(data)).Function("")).Signature(), cmp.Comparer(func(_, _ ir.Span) bool { return true })); diff != "" {
		t.Error(diff)
	}
	p := must(must(lawloom.Parse("<stdin>", data)).Compile(lawloom.Options{}))
	defer p.Close()
	for _, rows := range []int{2, 3, 2} {
		results := must(p.Call(t.Context(), ir.NewArray(ir.F32, 6), lawloom.Wrap([]int64{int64(rows), -1}, 2)))
		if !slices.Equal(results[0].Shape, []int{rows, 6 / rows}) {
			t.Errorf("for %d rows, the shape is %v", rows, results[0].Shape)
		}
	}
}

func TestShapesAreFoldedInSymbols(t *testing.T) {
	g := must(must(read(named("Encoder").model())).Survey("")).Graphs[0]
	if len(g.Skipped) > 0 || !ir.SameIndex(g.Results[0].Shape, g.Args[0].Shape) {
		t.Errorf("the result is %v for the input %v, and %v were skipped", g.Results[0].Shape, g.Args[0].Shape, g.Skipped)
	}
	for _, s := range g.Stages {
		ir.Walk(func(e *ir.Expr) {
			if e.Op == ir.OpGather || e.Op == ir.OpRead && e.Tensor.Data != nil {
				t.Errorf("a shape is computed when the model runs: %s", s)
			}
		}, s.Exprs()...)
	}
}

func TestEverySampleIsClassifiedWhole(t *testing.T) {
	for _, s := range ours() {
		survey := must(must(read(s.model())).Survey(""))
		if skipped := survey.Graphs[0].Skipped; len(skipped) > 0 && s.name != "Loop" && s.name != "If on an input" { // whose shapes are data
			t.Errorf("%s: %s", s.name, skipped[0].Reason)
		}
	}
}

func TestAttentionIsOneOnlineRegion(t *testing.T) {
	for name, want := range map[string][]string{
		"Encoder": {"raw", "scores", "p", "bad", "weights", "o"}, "Attention grouped": {"y0"}, "Attention masked": {"y0"},
		"ms.MultiHeadAttention": {"y0"}, "ms.GroupQueryAttention decode": {"y0"},
	} {
		report := must(lawloom.Parse(name, named(name).model())).Classify(nil)
		var regions [][]string
		for _, region := range report.Regions {
			var nodes []string
			for _, op := range report.Ops {
				if slices.Contains(region.Lines, op.Line) {
					nodes = append(nodes, op.Node)
				}
			}
			if slices.Contains(region.Classes, "online_reducible") {
				regions = append(regions, nodes)
			}
		}
		if len(regions) != 1 || !slices.Equal(regions[0], want) || len(report.Refusals) > 0 {
			t.Errorf("%s: the online regions are %v, with %d refusals", name, regions, len(report.Refusals))
		}
	}
}

func TestClassifyGoesOnPastAnUnknownOp(t *testing.T) {
	data := model(input("x", float, "n", 4), node("a Mystery x"), port(13, "a", float, "n", 4), node("y Softmax a"), output("y", float))
	ops := must(lawloom.Parse("model.onnx", data)).Classify(nil).Ops
	if len(ops) != 2 || ops[0].Skipped == "" || ops[1].Node != "/y" || !slices.Contains(ops[1].Classes, "online_reducible") {
		t.Errorf("the verdicts are %+v and %+v", ops[0], ops[len(ops)-1])
	}
}

func TestTheManualListsEveryOp(t *testing.T) {
	words := regexp.MustCompile(`\w+`).FindAllString(string(must(os.ReadFile("../../docs/reference/onnx.md"))), -1)
	for _, name := range slices.Concat(translate.Supported(""), translate.Supported("com.microsoft")) {
		if !slices.Contains(words, name) {
			t.Errorf("the manual lacks %s", name)
		}
	}
}
