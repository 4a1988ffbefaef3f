package mlir_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir/mlir"
)

const (
	dashes     = "// -----\n"
	dumpHeader = "// -----// IR Dump After Pass (pass) //----- //\n"
)

func weighted(name string) string {
	return "func.func @" + name + "() -> tensor<1xi8> {\n%w = arith.constant dense_resource<w> : tensor<1xi8>\nreturn %w : tensor<1xi8>\n}\n"
}

func blob(value int) string {
	return fmt.Sprintf("{-# dialect_resources: {builtin: {w: \"0x01000000%02X\"}} #-}\n", value)
}

func TestAConstantFindsItsOwnBlob(t *testing.T) {
	const elided, other = -1, `{-# dialect_resources: {mine: {w: "0x0100000009"}}, external_resources: {builtin: {w: "0x0100000009"}} #-}` + "\n"
	f, g := weighted("f"), weighted("g")
	for name, c := range map[string]struct {
		text string
		want []int // for each part
	}{
		"after dashes":             {f + dashes + blob(7), []int{7}},
		"before dashes":            {blob(7) + dashes + f, []int{7}},
		"for two functions":        {f + dashes + g + blob(7), []int{7, 7}},
		"one in each part":         {blob(7) + f + dashes + g + blob(8), []int{7, 8}},
		"one after each program":   {f + dashes + blob(7) + dashes + f + dashes + blob(8), []int{7, 8}},
		"of another program":       {f + dashes + f + blob(8) + dashes + f, []int{elided, 8, elided}},
		"later in a log":           {dumpHeader + f + dumpHeader + f + blob(7), []int{7, 7}},
		"in a log of two runs":     {dumpHeader + f + blob(7) + dumpHeader + f + dumpHeader + f + blob(8), []int{7, 8, 8}},
		"of another dialect":       {f + other, []int{elided}},
		"beside another dialect's": {f + blob(7) + other, []int{7}},
	} {
		file := parse(t, c.text)
		var got []int
		for _, graph := range file.Graphs() {
			if w := graph.Stages[0].Inputs()[0]; w.Elided {
				got = append(got, elided)
			} else {
				got = append(got, int(w.Data.Bits(0)))
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAShortBlobIsNoSplat(t *testing.T) {
	if _, err := load(strings.ReplaceAll(weighted("f"), "1xi8", "4xi8") + blob(7)); err == nil || !strings.Contains(err.Error(), "has 1 bytes, but tensor<4xi8> needs 4") {
		t.Errorf("got %v", err)
	}
}

func TestASeparatorMayStandBetweenSymbolsAndTheirUses(t *testing.T) {
	const text = `memref.global "private" constant @k : memref<2xf32> = dense<[1.0, 2.0]>
// -----
func.func @main(%x: memref<2xf32>) {
  call @add(%x) : (memref<2xf32>) -> ()
  return
}
// -----
func.func private @add(%x: memref<2xf32>) {
  %k = memref.get_global @k : memref<2xf32>
  linalg.add ins(%x, %k : memref<2xf32>, memref<2xf32>) outs(%x : memref<2xf32>)
  return
}
`
	agree(t, text, randomCalls(t, text), 0, text)
	if parts := parse(t, text+dashes+text).Parts(); len(parts) != 2 {
		t.Errorf("two programs have the parts %v", parts)
	}
}

const logged = `#map = affine_map<(i) -> (i)>
module {
  func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
    %y = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
    ^bb0(%a: f32):
      %b = arith.negf %a : f32
      linalg.yield %b : f32
    } -> tensor<4xf32>
    return %y : tensor<4xf32>
  }
}
`

var otherOutput = []string{
	"$ mlir-opt model.mlir --canonicalize\n",
	"Args: iree-opt --mlir-print-ir-after-all\n",
	"[INFO] 12:00:01 compiling \"model {1} (it's large\n",
	"model.py output:\n",
	"module loaded\nfunc took 3 s\nreturn code 0\nlinalg.matmul: 3\n",
	"/lib/torch/onnx.py:12: UserWarning: 50% of {x}\n  warnings.warn(\ntorch.Size([1, 3])\ntensor([[1., 2.]])\n",
	"{\n  \"passes\": 3\n}\n",
	"===-------===\n  ... Execution time report ...\n===-------===\n  0.0012 ( 50.0%)  'func.func' Pipeline\n",
	"# a title\n#0 0x000055 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int)\n!!! failed\n",
	" 10%|#  | 1/10\r100%|###| 10/10\n",
	"caf\xe9 \x00 \xe2\x9c\x93\n",
	"```mlir\n",
	"a.mlir:2:3: warning: unused\n  func.func @main(%x: f32) {\n  ^\n",
	"\x1b[1ma.mlir:2:3: \x1b[0mwarning: unused\n  func.func @main(%x: f32) {\n\x1b[0;1;32m  ^~~\n\x1b[0m\n",
	"a.mlir:3:8: remark: tiled\n  %0 = linalg.exp ins(%x : tensor<4xf32>)\n       ^\na.mlir:3:8: note: see current operation: %0 = \"my.op\"(%x) : (f32) -> f32\n",
	"a.mlir:2:3: note: see current operation: \n\"func.func\"() <{function_type = () -> (), sym_name = \"main\"}> ({\n  \"func.return\"() : () -> ()\n}) : () -> ()\n",
	"visiting\n%5 = linalg.exp ins(%4 : tensor<4xf32>) outs(%4 : tensor<4xf32>) -> tensor<4xf32>\n",
}

func TestOtherOutputAroundTheIRIsSkipped(t *testing.T) {
	foreign := "my.module @m {\n" + strings.SplitN(logged, "\n", 3)[2]
	for _, output := range append(otherOutput, strings.Join(otherOutput, "")) {
		for _, layout := range [][]string{
			{output, logged},
			{logged, output},
			{output, dumpHeader, logged, output, dumpHeader, output, logged, output},
			{output, "*** IR Dump After CSE ***\n", logged, output, "// *** IR Dump After CSE ***\n", logged},
			{"#map = affine_map<(i) -> (i)>\n", output, foreign, output},
		} {
			text, want := strings.Join(layout, ""), map[int]string{}
			for i, line := range strings.Split(text, "\n") {
				if strings.Contains(line, "%y = linalg.generic") {
					want[i+1] = "stage"
				}
			}
			for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.NewReplacer("\r", " ", "\n", "\r").Replace(text)} {
				f, err := mlir.Parse("test.log", []byte(text))
				if err == nil {
					_, err = f.Graph("", nil)
				}
				if err != nil || f.Err() != nil || len(f.Parts()) != len(want) || !cmp.Equal(want, fates(f)) {
					t.Fatalf("%v in\n%s", err, text)
				}
			}
		}
	}
}

func TestIRInAnOddLayoutIsNotOtherOutput(t *testing.T) {
	const ops = "%e = tensor.empty() : tensor<4xf32>\n%y = linalg.exp ins(%e : tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>\n"
	for _, text := range []string{
		"my.begin\nmy.next\n" + ops,
		"my.func @f()\nattributes {a} {\n" + ops + "}",
		"\"builtin.module\" ()\n({\n" + ops + "}) : () -> ()",
		"#1\n= affine_map<(i) -> (i)>\n" + ops + "my.end {map = #1}",
	} {
		if diff := cmp.Diff(map[int]string{4: "stage"}, fates(parse(t, text))); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
}

func TestAMistakeInALogIsStillAnError(t *testing.T) {
	for old, c := range map[string]struct{ with, want string }{
		"arith.negf %a":  {"arith.negf %c", "test.mlir:8:23: error: %c is not defined"},
		"    return":     {"warning: late\n    return", `test.mlir:11:1: error: expected an op, such as linalg.generic, but found "warning"`},
		"module {\n":     {"fun @f() {\n", `test.mlir:4:1: error: expected an op, such as linalg.generic, but found "fun"`},
		"(i) -> (i)>":    {"(i) -> (i)> x", `test.mlir:3:31: error: expected an op`},
		"#map = affine_": {"#map affine_", "test.mlir:6:43: error: the alias #map is not defined"},
	} {
		if _, err := load("Compiling\n" + dumpHeader + strings.Replace(logged, old, c.with, 1)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

// TestADamagedFunctionIsNeverDropped damages each byte of a function in turn, in
// several ways. Either its op is still found, or there is an error.
func TestADamagedFunctionIsNeverDropped(t *testing.T) {
	const function = `func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.exp ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
`
	for damaged, want := range map[string]string{
		strings.Replace(function, "@", "", 1): "test.mlir:2:11: error: expected '@'",
		function[len("func.func @f"):]:        "test.mlir:4:3: error: a function ends here, but its beginning cannot be read",
	} {
		if _, err := load("Compiling\n" + damaged + logged); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	header := strings.Index(function, "\n") + 1
	for _, before := range []string{"", "Compiling\n", logged, dumpHeader + logged + dumpHeader} {
		for _, whole := range []string{function, strings.ReplaceAll(function, "\n", " ") + "\n"} {
			for i := range header {
				for _, damaged := range []string{whole[i+1:], whole[:i] + whole[i+1:], whole[:i] + "\n" + whole[i:], whole[:i] + " 5% " + whole[i:], whole[:i] + "}\n" + whole[i:]} {
					text := before + damaged + strings.Replace(logged, "@main", "@next", 1)
					f, err := mlir.Parse("test.log", []byte(text))
					if err == nil && f.Err() == nil && len(fates(f)) != strings.Count(text, "%y = linalg.") {
						t.Fatalf("an op is lost without an error in\n%s", text)
					}
				}
			}
		}
	}
}

func TestWhatUpstreamLogsIsRead(t *testing.T) {
	log, err := exec.Command(upstream.Tool(t, "mlir-opt"), "testdata/memrefs.mlir", "--cse", "--mlir-print-ir-after-all", "--mlir-timing",
		"--mlir-pass-statistics", "--dump-pass-pipeline", "--print-op-stats").CombinedOutput()
	if err != nil {
		t.Fatal(err, string(log))
	}
	text := testdata(t, "memrefs.mlir")
	agree(t, text, randomCalls(t, text), 0, string(log))
}

func TestOldNamesAreTheirSuccessors(t *testing.T) {
	const old = `func private @declared(f32)
builtin.func private @twice(%x: f32) -> f32 {
  %two = constant 2.0 : f32
  %y = mulf %x, %two : f32
  return %y : f32
}
func @main(%m: memref<4xf32>, %n: memref<4xf32>, %x: f32) -> tensor<4x?xf32> {
  %c3 = constant 3 : index
  %a = math.abs %x : f32
  %less = cmpf "olt", %x, %a : f32
  %b = select %less, %a, %x : f32
  %c = call @twice(%b) : (f32) -> f32
  linalg.fill(%c, %m) : f32, memref<4xf32>
  linalg.copy(%m, %n) : memref<4xf32>, memref<4xf32>
  %d = load %n[%c3] : memref<4xf32>
  %e = linalg.init_tensor [4, %c3] : tensor<4x?xf32>
  %f = linalg.fill(%d, %e) : f32, tensor<4x?xf32> -> tensor<4x?xf32>
  return %f : tensor<4x?xf32>
}`
	now := strings.NewReplacer(
		"builtin.func", "func.func", "func ", "func.func ", "constant", "arith.constant", "mulf", "arith.mulf", "math.abs", "math.absf",
		`cmpf "olt"`, "arith.cmpf olt", "select", "arith.select", "load", "memref.load", "linalg.init_tensor [4, %c3]", "tensor.empty(%c3)",
		"(%c, %m) : f32, memref<4xf32>", " ins(%c : f32) outs(%m : memref<4xf32>)",
		"(%m, %n) : memref<4xf32>, memref<4xf32>", " ins(%m : memref<4xf32>) outs(%n : memref<4xf32>)",
		"(%d, %e) : f32, tensor<4x?xf32>", " ins(%d : f32) outs(%e : tensor<4x?xf32>)",
	).Replace(old)
	agree(t, now, randomCalls(t, now), 0, old, "module {\n"+old+"\n}", "my.module {\nmy.op\n"+strings.Replace(now, "func.func @main", "func @main", 1)+"\n}")
}
