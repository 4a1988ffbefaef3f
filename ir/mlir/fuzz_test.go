package mlir_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

// seeds returns small programs that between them use every op.
func seeds(t testing.TB) []string {
	all := []string{testdata(t, "dump.mlir"), dynamic}
	for _, name := range []string{"tensors.mlir", "memrefs.mlir", "packs.mlir", "sizes.mlir", "carried.mlir", "frontends.mlir"} {
		functions := strings.SplitAfter(strings.ReplaceAll(testdata(t, name), "\nfunc.func @", "\n\x00func.func @"), "\x00")
		for _, function := range functions[1:] {
			all = append(all, strings.ReplaceAll(functions[0]+function, "\x00", ""))
		}
	}
	for _, c := range invalid {
		all = append(all, around(c.ops))
	}
	for seed := range uint64(20) {
		all = append(all, corpus.Random(seed).Text)
	}
	return all
}

// read holds the reader to its promises on any text: it does not panic, it reports
// no op twice, and the stages that it gives for running are well typed and stay in range.
func read(t *testing.T, text string) {
	f, err := mlir.Parse("fuzz.mlir", []byte(text))
	if err != nil {
		return
	}
	reported := map[ir.Source]bool{}
	eachFate(f, func(source ir.Source, _ string) {
		if reported[source] {
			t.Errorf("%s at %s is reported twice in\n%s", source.Op, source.Span, text)
		}
		reported[source] = true
	})
	g, err := f.Graph("", nil)
	if err != nil {
		return
	}
	if err := g.Verify(); err != nil {
		t.Fatalf("%v, from\n%s", err, text)
	}
	for _, s := range slices.DeleteFunc(g.Stages, (*ir.Stage).IsNest) {
		for _, out := range s.Outputs {
			if out.Value.Type != out.Tensor.Type || out.Init != nil && out.Init.Type != out.Tensor.Type {
				t.Fatalf("ill-typed stage\n%s\nfrom\n%s", s, text)
			}
			corners(s.Loops, func(point []int) {
				checkReads(t, text, ir.Read(out.Tensor, out.Index...), point)
				checkReads(t, text, out.Value, point)
			})
			if out.Init != nil {
				corners(ir.Box(out.Tensor.Shape...), func(point []int) { checkReads(t, text, out.Init, point) })
			}
		}
	}
}

// corners visits some points of a static box, most of them on its faces.
func corners(loops []ir.Loop, visit func(point []int)) {
	if slices.ContainsFunc(loops, func(l ir.Loop) bool { return !l.Hi.IsFixed() || l.Hi.Const == 0 }) {
		return
	}
	rng, point := rand.New(rand.NewPCG(0, 0)), make([]int, len(loops))
	for range 12 {
		for i, l := range loops {
			point[i] = []int{0, l.Hi.Const - 1, rng.IntN(l.Hi.Const)}[rng.IntN(3)]
		}
		visit(point)
	}
}

func checkReads(t *testing.T, text string, root *ir.Expr, point []int) {
	seen := map[*ir.Expr]bool{}
	var check func(e *ir.Expr)
	check = func(e *ir.Expr) {
		at := ir.SubstAll(e.Index, ir.Shape(point...))
		if seen[e] || slices.ContainsFunc(at, func(a ir.Affine) bool { return !a.IsFixed() }) {
			return
		}
		seen[e] = true
		args := e.Args
		switch e.Op {
		case ir.OpGuard:
			if args = e.Args[:1]; slices.ContainsFunc(at, func(a ir.Affine) bool { return a.Const < 0 }) {
				args = e.Args[1:]
			}
		case ir.OpRead:
			for d, size := range e.Tensor.Shape {
				if len(at) != len(e.Tensor.Shape) || at[d].Const < 0 || size.IsFixed() && at[d].Const >= size.Const {
					t.Fatalf("%s leaves %s at %v, in\n%s", e, e.Tensor, point, text)
				}
			}
		default:
		}
		for _, arg := range args {
			check(arg)
		}
	}
	check(root)
}

func FuzzRead(f *testing.F) {
	for _, text := range seeds(f) {
		f.Add(text)
	}
	f.Fuzz(read)
}

var token = regexp.MustCompile(`%\w+|\d+|[a-z_]+\.[a-z_0-9]+|tensor<[^<>]*>|memref<[^<>]*>|[fi]\d+|\w+|\S`)

// mutate replaces a token, once or throughout, by another of its kind. Unlike a
// change of bytes, that mostly gets past the parser.
func mutate(rng *rand.Rand, text string, others []string) string {
	spans := token.FindAllStringIndex(text, -1)
	span := spans[rng.IntN(len(spans))]
	old, next := text[span[0]:span[1]], ""
	pool := token.FindAllString([]string{text, others[rng.IntN(len(others))], "0 1 -1 ? 4611686018427387904"}[rng.IntN(3)], -1)
	for range 20 {
		if next = pool[rng.IntN(len(pool))]; next[0] == old[0] || next[0] <= '9' && next[0] >= '-' && old[0] <= '9' && old[0] >= '0' {
			break
		}
		next = ""
	}
	if rng.IntN(2) == 0 {
		return strings.ReplaceAll(text, old, next)
	}
	return text[:span[0]] + next + text[span[1]:]
}

func TestMutatedPrograms(t *testing.T) {
	rng, texts := rand.New(rand.NewPCG(5, 6)), seeds(t)
	mutants := 3000
	if testing.Short() {
		mutants = 500
	}
	for range mutants {
		read(t, mutate(rng, texts[rng.IntN(len(texts))], texts))
	}
}
