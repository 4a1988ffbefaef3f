package mlir_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

// eachFate tells what became of each Linalg op.
func eachFate(f *mlir.File, visit func(source ir.Source, fate string)) {
	note := func(source ir.Source, fate string) {
		if !source.Part && strings.HasPrefix(source.Op, "linalg.") {
			visit(source, fate)
		}
	}
	for _, g := range f.Graphs() {
		for _, s := range g.Stages {
			note(s.Sources[0], "stage")
		}
		for _, s := range g.Skipped {
			note(s.Source, "skipped")
		}
	}
}

// fates returns the fates of the ops on each line.
func fates(f *mlir.File) map[int]string {
	found := map[int]string{}
	eachFate(f, func(source ir.Source, fate string) { found[source.Span.Line()] += fate })
	return found
}

func TestEachLinalgOpOfADumpIsReportedOnce(t *testing.T) {
	text, want := testdata(t, "dump.mlir"), map[int]string{}
	for i, line := range strings.Split(text, "\n") {
		if _, fate, ok := strings.Cut(line, " // "); ok {
			want[i+1] = fate
		}
	}
	for _, variant := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		if diff := cmp.Diff(want, fates(parse(t, variant))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSkippedOpsCutTheGraph(t *testing.T) {
	got := parse(t, `func.func @f(%x: tensor<4xf32>, %b: memref<4xf32>) {
  %0 = linalg.exp ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  linalg.copy ins(%0 : tensor<4xf32>) outs(%b : memref<4xf32>)
  %1 = my.op %0, %b : tensor<4xf32>
  %2 = linalg.add ins(%1, %b : tensor<4xf32>, memref<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return
}`).Graphs()[0]
	names := func(ports []ir.Port) (list []string) {
		for _, p := range ports {
			list = append(list, p.Tensor.Name)
		}
		return list
	}
	if want := []string{"%x", "%b", "%b.2", "%1"}; !slices.Equal(names(got.Args), want) {
		t.Errorf("the arguments are not %v:\n%s", want, got)
	}
	if want := []string{"%result0", "%result1", "%0", "%b.1", "%2"}; !slices.Equal(names(got.Results), want) {
		t.Errorf("the results are not %v:\n%s", want, got)
	}
}

func TestParts(t *testing.T) {
	fill := around("%0 = linalg.fill ins(%f : f32) outs(%v : tensor<4xf32>) -> tensor<4xf32>") + "\n"
	f := parse(t, fill+"// -----\nfunc.func @open() {\n// -----// IR Dump After CSE (cse) //----- //\n"+fill+"// -----\n")
	if diff := cmp.Diff([]string{"line 1", "line 4", "line 6: IR Dump After CSE (cse)"}, f.Parts()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[int]string{2: "stage", 8: "stage"}, fates(f)); diff != "" {
		t.Error(diff)
	}
	if err := f.Err(); err == nil || !strings.HasPrefix(err.Error(), "test.mlir:5:") {
		t.Errorf("got %v, want an error on line 5", err)
	}
	for n, readable := range []bool{false, true, false, true, false} {
		part, err := f.Part(n)
		if err == nil {
			_, err = part.Graph("", nil)
		}
		if (err == nil) != readable {
			t.Errorf("part %d: %v", n, err)
		}
	}
}

func TestASeparatorInsideAnOpIsAComment(t *testing.T) {
	f := parse(t, strings.Replace(dynamic, "\n", "\n// -----\n", 1))
	if _, err := f.Graph("", nil); err != nil || f.Err() != nil || len(f.Parts()) != 1 {
		t.Errorf("got parts %v, and errors %v and %v", f.Parts(), f.Err(), err)
	}
}

func TestACarriageReturnEndsAComment(t *testing.T) {
	if _, err := load("// a comment\r" + dynamic); err != nil {
		t.Error(err)
	}
}

func TestAnEmptyTensorTakesAnyEmptyShape(t *testing.T) {
	g, err := load(`func.func @main(%x: tensor<0x5xf32>, %s: tensor<3xi64>) -> tensor<0x4x5xf32> {
  %y = tensor.reshape %x(%s) : (tensor<0x5xf32>, tensor<3xi64>) -> tensor<0x4x5xf32>
  return %y : tensor<0x4x5xf32>
}`)
	if err != nil || !strings.Contains(g.String(), "-> (%y: 0x4x5xf32)") {
		t.Errorf("got %v, %v", g, err)
	}
}

func TestAnExternalGlobalIsElided(t *testing.T) {
	g, err := load(`ml_program.global private @w(#ml_program.extern) : tensor<3xf32>
func.func @main() -> tensor<3xf32> {
  %w = ml_program.global_load_const @w : tensor<3xf32>
  bufferization.dealloc_tensor %w : tensor<3xf32>
  return %w : tensor<3xf32>
}`)
	if err != nil || !g.Stages[0].Inputs()[0].Elided {
		t.Errorf("got %v, %v", g, err)
	}
}

const dynamic = `func.func @only(%a: tensor<?x?xf32>, %b: tensor<?x8xf32>, %c: tensor<?x?xf32>) -> tensor<?x2x4xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x8xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  %1 = tensor.cast %0 : tensor<?x?xf32> to tensor<?x8xf32>
  %2 = tensor.expand_shape %1 [[0], [1, 2]] : tensor<?x8xf32> into tensor<?x2x4xf32>
  return %2 : tensor<?x2x4xf32>
}`

func TestDynamicSizes(t *testing.T) {
	f := parse(t, dynamic)
	for _, c := range []struct {
		shapes [][]int
		want   string
	}{
		{nil, "graph only(%a: s0xs1xf32, %b: s1x8xf32, %c: s0x8xf32) -> (%2: s0x2x4xf32)\nfor d0=0..s0 d1=0..8 d2=0..s1"},
		{[][]int{{3, 5}, {5, 8}, {3, 8}}, "-> (%2: 3x2x4xf32)"},
		{[][]int{{3, 5}, {6, 8}, {3, 8}}, "2:8: error: linalg.matmul: loop d2 has extent 5 by %a, but dimension 0 of %b has size 6"},
		{[][]int{{3, 5}, {5, 9}, {3, 8}}, "1:38: error: arg1 has shape [5 9], but @only takes tensor<?x8xf32>"},
		{[][]int{{-3, 5}, {5, 8}, {-3, 8}}, "negative"},
		{[][]int{{3, 5}}, "takes 3 arguments, not 1"},
	} {
		if got := fmt.Sprint(f.Graph("", c.shapes)); !strings.Contains(got, c.want) {
			t.Errorf("%v: got %s, want %s", c.shapes, got, c.want)
		}
	}
	s := entryOf(t, f).Signature()
	if args := s.Args; s.Name != "only" || len(args) != 3 || args[1].Type != ir.F32 || !slices.Equal(args[1].Shape, []int{-1, 8}) {
		t.Errorf("the signature is %v", s)
	}
}

func TestDynamicBroadcastsAreSeenThrough(t *testing.T) {
	const text = `func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %m = tensor.dim %y, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %n, %m : index
  cf.assert %same, "mismatched size for broadcast"
  %negative = arith.cmpi slt, %m, %c0 : index
  %size = arith.select %negative, %c1, %m : index
  %e = tensor.empty(%size) : tensor<?xf32>
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%e : tensor<?xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %unit = arith.cmpi eq, %n, %c1 : index
    %at = arith.select %unit, %c0, %i : index
    %v = tensor.extract %x[%at] : tensor<?xf32>
    linalg.yield %v : f32
  } -> tensor<?xf32>
  return %0 : tensor<?xf32>
}`
	for text, want := range map[string]string{
		text: "%0[d0] = %x[d0]",
		strings.Replace(text, "cf.assert", "//", 1): "%0[d0] = %x[select(index(s0) == 1, 0, index(d0))]",
	} {
		if got := fmt.Sprint(load(text)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestALogRunsAsItsFirstRunnablePart(t *testing.T) {
	const header = "\n// -----// IR Dump After Pass (pass) //----- //\n"
	log := header + "func.func @only() { my.op\nreturn }" + header + dynamic + header + "func.func @only() { return }"
	if g, err := load(log); err != nil || len(g.Args) != 3 {
		t.Errorf("got %v, %v", g, err)
	}
}

func TestALogThatCannotRunSaysWhy(t *testing.T) {
	const header = "\n// -----// IR Dump After Pass (pass) //----- //\n"
	log := header + "func.func @only() { my.op\nreturn }" + header + strings.Replace(dynamic, "tensor.cast", "my.cast", 1)
	if _, err := load(log); err == nil || !strings.Contains(err.Error(), "my.cast: this op is not supported") {
		t.Errorf("got %v, want the error of the part with Linalg", err)
	}
}

func TestConditionalBroadcastsAreSeenThrough(t *testing.T) {
	const text = `func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %m = tensor.dim %y, %c0 : tensor<?xf32>
  %size = arith.maxui %n, %n : index
  %unit = arith.cmpi eq, %n, %c1 : index
  %0 = scf.if %unit -> tensor<?xf32> {
    %e = tensor.empty(%size) : tensor<?xf32>
    %1 = linalg.generic {indexing_maps = [affine_map<(i) -> (0)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        ins(%x : tensor<?xf32>) outs(%e : tensor<?xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?xf32>
    scf.yield %1 : tensor<?xf32>
  } else {
    scf.yield %x : tensor<?xf32>
  }
  return %0 : tensor<?xf32>
}`
	if g := parse(t, text).Graphs()[0]; len(g.Skipped) > 0 || !strings.Contains(g.String(), "%1[d0] = %x[d0]") {
		t.Errorf("got %s, want a plain copy", g)
	}
	for old, other := range map[string]string{
		"maxui %n, %n": "maxui %n, %m", "eq, %n, %c1": "eq, %m, %c1", "scf.yield %x": "scf.yield %y", "yield %in": "yield %out",
	} {
		f := parse(t, strings.Replace(text, old, other, 1))
		if g := f.Graphs()[0]; len(g.Skipped) == 0 || g.Skipped[0].Source.Op != "scf.if" || fates(f)[10] != "stage" {
			t.Errorf("with %s, got %s, want the scf.if skipped and its body kept", other, g)
		}
	}
}

func TestARangeThatDependsOnSymbolsIsChecked(t *testing.T) {
	g, err := load(function("f", "conv_1d", "tensor<?xf32>", "tensor<3xf32>", "tensor<?xf32>"))
	if err != nil || !strings.Contains(g.String(), "check 0 <= index(s0 - s1 - 2)") {
		t.Errorf("got %v, %v", g, err)
	}
}

func TestConstants(t *testing.T) {
	g, err := load(`ml_program.global private mutable @seed(dense<7> : tensor<3xi64>) : tensor<3xi64>
func.func @main() -> (tensor<3xi64>, tensor<9xf32>, tensor<10xi1>) {
  %seed = ml_program.global_load @seed : tensor<3xi64>
  %next = arith.addi %seed, %seed : tensor<3xi64>
  ml_program.global_store @seed = %next : tensor<3xi64>
  %0 = ml_program.global_load @seed : tensor<3xi64>
  %1 = arith.constant dense_resource<__elided__> : tensor<9xf32>
  %2 = arith.constant dense<"0x0502"> : tensor<10xi1>
  return %0, %1, %2 : tensor<3xi64>, tensor<9xf32>, tensor<10xi1>
}`)
	if err != nil {
		t.Fatal(err)
	}
	source := func(result int) *ir.Tensor { return g.Producers()[g.Results[result].Tensor].Inputs()[0] }
	if splat := g.Producers()[g.State[0].Before].Inputs()[0].Data; g.Results[0].Tensor.Name != "%next" || splat.Len() != 1 || splat.Bits(0) != 7 {
		t.Errorf("the global is %v in\n%s", splat, g)
	}
	if elided := source(1); !elided.Elided || elided.Data != nil {
		t.Errorf("%s is not elided", elided)
	}
	if diff := cmp.Diff([]byte{1, 0, 1, 0, 0, 0, 0, 0, 0, 1}, source(2).Data.Data); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkRead reads a chain of ops, and one constant, each at two sizes.
func BenchmarkRead(b *testing.B) {
	const op = `%%%d = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%%%d : tensor<8xf32>) outs(%%0 : tensor<8xf32>) {
^bb0(%%in: f32, %%out: f32):
  %%sum = arith.addf %%in, %%out : f32
  linalg.yield %%sum : f32
} -> tensor<8xf32>
`
	for _, size := range []struct{ ops, weights int }{{1e4, 1}, {1e5, 1}, {1, 2.5e6}, {1, 2.5e7}} {
		text := fmt.Appendf(nil, "#id = affine_map<(i) -> (i)>\nfunc.func @main(%%0: tensor<8xf32>) {\n"+
			"%%w = arith.constant dense<\"0x%s\"> : tensor<%dxf32>\n", strings.Repeat("0000803F", size.weights), size.weights)
		for i := range size.ops {
			text = fmt.Appendf(text, op, i+1, i)
		}
		text = append(text, "return }"...)
		b.Run(fmt.Sprintf("ops=%d,weights=%d", size.ops, size.weights), func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				f, err := mlir.Parse("bench.mlir", text)
				if err != nil || len(f.Graphs()[0].Stages) < size.ops {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestGraphsOfAFunctionThatIsCalled(t *testing.T) {
	f := parse(t, testdata(t, "memrefs.mlir"))
	survey, err := f.Survey("@double")
	if err != nil {
		t.Fatal(err)
	}
	if graphs := survey.Graphs; len(graphs) != 1 || graphs[0].Name != "double" || graphs[0].Stages[0].Sources[0].Op != "linalg.add" {
		t.Errorf("got %v, want the one addition of @double", graphs)
	}
	if survey, err := f.Survey("missing"); err == nil {
		t.Errorf("got %v for a function that is not there", survey)
	}
}
