package coalesce_test

import (
	"slices"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/realize/internal/coalesce"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func graphOf(text, entry string) *ir.Graph {
	return normal.Form(must(must(mlir.Parse("test.mlir", []byte(text))).Graph(entry, nil)))
}

func TestLoopsMergeOnlyWhereTheyAlwaysRunTogether(t *testing.T) {
	for name, c := range map[string]struct {
		build func(x builder.Value) builder.Value
		loops []int
	}{
		"elementwise":    {func(x builder.Value) builder.Value { return x.Mul(x).ReLU() }, []int{120}},
		"last reduced":   {func(x builder.Value) builder.Value { return x.Sum(3) }, []int{24, 5}},
		"middle reduced": {func(x builder.Value) builder.Value { return x.Sum(1) }, []int{2, 3, 20}},
		"transposed":     {func(x builder.Value) builder.Value { return x.Transpose(2, 3, 0, 1) }, []int{20, 6}},
		"padded":         {func(x builder.Value) builder.Value { return x.Pad([]int{0, 0, 1, 0}, []int{0, 0, 0, 0}, 0) }, []int{6, 5, 5}},
	} {
		f := builder.New("main")
		g := coalesce.Graph(graphOf(f.Return(c.build(f.Arg(ir.F32, 2, 3, 4, 5))), ""))
		var loops []int
		for _, l := range g.Stages[0].Loops {
			loops = append(loops, l.Hi.Const)
		}
		if !slices.Equal(loops, c.loops) {
			t.Errorf("%s: loops %v, want %v", name, loops, c.loops)
		}
	}
}

func TestNoBitChanges(t *testing.T) {
	for seed := range uint64(200) {
		p := corpus.Random(seed)
		g := graphOf(p.Text, p.Entry)
		if err := arrays.Compare(must(interp.Run(t.Context(), coalesce.Graph(g), p.Args)), must(interp.Run(t.Context(), g, p.Args)), 0); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}
