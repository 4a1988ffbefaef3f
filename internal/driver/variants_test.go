package driver

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// twoLayers has a batch of sequences, and weights whose widths are no multiples of a panel.
const twoLayers = `
#in = affine_map<(b, s, n, k) -> (b, s, k)>
#weight = affine_map<(b, s, n, k) -> (n, k)>
#out = affine_map<(b, s, n, k) -> (b, s, n)>
func.func @main(%x: tensor<?x?x150xf32>, %up: tensor<330x150xf32>, %down: tensor<150x330xf32>) -> tensor<?x?x150xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %b = tensor.dim %x, %c0 : tensor<?x?x150xf32>
  %s = tensor.dim %x, %c1 : tensor<?x?x150xf32>
  %e = tensor.empty(%b, %s) : tensor<?x?x330xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<?x?x330xf32>) -> tensor<?x?x330xf32>
  %h = linalg.contract indexing_maps = [#in, #weight, #out] ins(%x, %up : tensor<?x?x150xf32>, tensor<330x150xf32>) outs(%z : tensor<?x?x330xf32>) -> tensor<?x?x330xf32>
  %r = linalg.max ins(%h, %z : tensor<?x?x330xf32>, tensor<?x?x330xf32>) outs(%e : tensor<?x?x330xf32>) -> tensor<?x?x330xf32>
  %y = linalg.contract indexing_maps = [#in, #weight, #out] ins(%r, %down : tensor<?x?x330xf32>, tensor<150x330xf32>) outs(%x : tensor<?x?x150xf32>) -> tensor<?x?x150xf32>
  return %y : tensor<?x?x150xf32>
}`

func general(t *testing.T, text string, weights map[int]*ir.Array, options Options) *build {
	t.Helper()
	module, err := Request{Name: "general.mlir", Text: []byte(text)}.Parse()
	if err != nil {
		t.Fatal(err)
	}
	function, err := Open(module, "", weights)
	if err != nil {
		t.Fatal(err)
	}
	g, err := function.GeneralGraph()
	if err != nil {
		t.Fatal(err)
	}
	options.Theory, options.Target.Threads = properties.Prelude(), 2
	return &build{Options: options, graph: g}
}

func agreeAt(t *testing.T, code *Executable, inputs ...*ir.Array) {
	t.Helper()
	want, err := interp.Run(t.Context(), code.Graph, inputs)
	if err != nil || !code.Takes(inputs) {
		t.Fatalf("the code does not take %v: %v", inputs[0].Shape, err)
	}
	got := code.NewResults(inputs...)
	if err = code.Call(t.Context(), inputs, got); err == nil {
		err = arrays.Compare(got, want, 1e-4)
	}
	if err != nil {
		t.Errorf("at %v: %v", inputs[0].Shape, err)
	}
}

func TestVariantsReadOneCopyOfTheWeights(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	weights := map[int]*ir.Array{1: arrays.Random(rng, ir.F32, 330, 150), 2: arrays.Random(rng, ir.F32, 150, 330)}
	for _, isa := range []ir.ISA{ir.AVX2, ir.AVX512} {
		target := ir.Host()
		if target.ISA = isa; !isa.Runs() {
			continue
		}
		b := general(t, twoLayers, weights, Options{Target: target})
		code, err := b.compile()
		if err != nil {
			t.Fatal(err)
		}
		defer code.Close()
		read := map[*loop.Buffer]bool{}
		for stmt := range b.loops.Body.All {
			if v, ok := stmt.(*loop.Value); ok && v.Buffer != nil && (v.Buffer.Kind == loop.Packed || v.Buffer.Kind == loop.Constant) {
				read[v.Buffer] = true
			}
		}
		if regimes := len(regimesOf(b.normal, false)); regimes != 4 || len(read) != len(weights) {
			t.Errorf("%s: %d regimes read %d buffers of weights", isa, regimes, len(read))
		}
		for _, shape := range [][2]int{{1, 1}, {2, 1}, {13, 1}, {5, 2}, {1, 3}, {2, 37}, {1, 64}, {1, 65}, {2, 149}, {0, 5}, {3, 0}} {
			agreeAt(t, code, arrays.Random(rng, ir.F32, shape[0], shape[1], 150))
		}
	}
}

func TestOnePassKeepsTheBudgetAtAnyLength(t *testing.T) {
	const budget = 64 << 10
	text := strings.NewReplacer("x1009x", "x?x", "tensor.empty() : tensor<1x3x1009x", "tensor.empty(%n) : tensor<1x3x?x", "tensor.empty() : tensor<1x8x1009x", "tensor.empty(%n) : tensor<1x8x?x").
		Replace(corpus.MustFind("attention").At(1, 3, 1009, 8).Text)
	text = strings.Replace(text, "{\n", "{\n  %at = arith.constant 1 : index\n  %n = tensor.dim %arg1, %at : tensor<1x?x8xf32>\n", 1)
	b := general(t, text, nil, Options{Target: ir.Host(), Memory: budget})
	code, err := b.compile()
	if err != nil {
		t.Fatal(err)
	}
	defer code.Close()
	rng := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{1, 100, 50_001} {
		sizes := append([]int{n}, make([]int, len(b.loops.Derived))...)
		b.loops.Derive(sizes)
		if shared, private := b.loops.Arenas(sizes); shared+2*private > budget {
			t.Errorf("%d keys take %d bytes and %d for each thread", n, shared, private)
		}
		agreeAt(t, code, arrays.Random(rng, ir.F32, 1, 3, 8), arrays.Random(rng, ir.F32, 1, n, 8), arrays.Random(rng, ir.F32, 1, n, 8))
	}
}

func TestCodeRefusesSizesBeyondItsBudget(t *testing.T) {
	const centre = `
func.func @main(%x: tensor<?xf32>, %at: tensor<?xi32>) -> tensor<?xf32> {
  %e = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) {
  ^bb0(%v: f32, %acc: f32):
    %m = arith.mulf %acc, %v : f32
    %t = math.tanh %m : f32
    linalg.yield %t : f32
  } -> tensor<?xf32>
  %y = linalg.map ins(%at : tensor<?xi32>) outs(%x : tensor<?xf32>) (%i: i32, %unused: f32) {
    %place = arith.index_cast %i : i32 to index
    %v = tensor.extract %e[%place] : tensor<?xf32>
    linalg.yield %v : f32
  }
  return %y : tensor<?xf32>
}`
	if !ir.Host().Runs() {
		t.Skip("this machine runs no generated code")
	}
	b := general(t, centre, nil, Options{Target: ir.Host(), Memory: 4096})
	code, err := b.compile()
	if err != nil {
		t.Fatal(err)
	}
	defer code.Close()
	rng := rand.New(rand.NewPCG(5, 6))
	agreeAt(t, code, arrays.Random(rng, ir.F32, 40), ir.NewArray(ir.I32, 40))
	for n := 1 << 8; n < 1<<20; n *= 4 {
		sizes := slices.Repeat([]int{n}, b.loops.AllSymbols())
		takes := code.Takes([]*ir.Array{ir.NewArray(ir.F32, n), ir.NewArray(ir.I32, n)})
		b.loops.Derive(sizes)
		if shared, private := b.loops.Arenas(sizes); takes && shared+2*private > 4096 {
			t.Errorf("a call of %d takes %d bytes and %d for each thread", n, shared, private)
		}
	}
}

func parsePlan(t *testing.T, steps string) *realize.Plan {
	t.Helper()
	plan, err := realize.ParseSteps("<steps>", steps)
	if err != nil {
		t.Fatal(err)
	}
	return &plan
}

func TestAPlanRunsNearTheSizesThatItStates(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	weights := map[int]*ir.Array{1: arrays.Random(rng, ir.F32, 330, 150), 2: arrays.Random(rng, ir.F32, 150, 330)}
	for _, c := range []struct {
		sizes     string
		near, far [][]int
	}{
		{"s0=1 s1=100", [][]int{{1, 100}, {4, 65}, {1, 400}}, [][]int{{0, 70}, {1, 64}, {5, 100}, {1, 401}, {1, 1}}},
		{"s0=8 s1=40", [][]int{{2, 10}, {32, 64}}, [][]int{{1, 40}, {8, 9}, {8, 65}}},
		{"s0=1 s1=1", [][]int{{1, 1}, {2, 1}, {1, 2}}, [][]int{{2, 2}, {1, 3}}},
	} {
		plan := parsePlan(t, "sizes "+c.sizes+"; tile %y d1=7; vectorize %y d2")
		code, err := general(t, twoLayers, weights, Options{Target: ir.Host(), Plan: plan}).compile()
		if err != nil {
			t.Fatal(err)
		}
		defer code.Close()
		for i, sizes := range slices.Concat(c.near, c.far) {
			b := general(t, twoLayers, weights, Options{Target: ir.Host(), Plan: plan, Sizes: sizes, Policy: costpolicy.Analytic()})
			if err := b.toLoops(); err != nil || (b.Plan == plan) != (i < len(c.near)) {
				t.Errorf("a plan for %s runs at %v: %t, with the error %v", c.sizes, sizes, b.Plan == plan, err)
			}
			if sizes[0]*sizes[1] < 200 {
				agreeAt(t, code, arrays.Random(rng, ir.F32, sizes[0], sizes[1], 150))
			}
		}
	}
}

func TestBadPlansForDynamicSizes(t *testing.T) {
	for steps, want := range map[string]string{
		"sizes s0=1":                             "are s0 to s1, and each needs a number",
		"sizes s0=1 s1=2 s2=3":                   "are s0 to s1, and each needs a number",
		"sizes s1=1 s0=2":                        "s1=1 is not s0=N",
		"sizes s0=1 s1=0":                        "s1=0 is not s1=N",
		"sizes s0=1 s1=99999999999999999999":     "is not s1=N",
		"tile %y d1=7; sizes s0=1 s1=2":          "the sizes are the first step",
		"sizes s0=1 s1=2; vectorize %nothing d0": "%nothing",
	} {
		_, err := general(t, twoLayers, nil, Options{Target: ir.Host(), Plan: parsePlan(t, steps), Policy: costpolicy.Analytic()}).compile()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", steps, err, want)
		}
	}
}
