package corpus_test

import (
	"fmt"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

// Each sample is timed at a round size and at awkward ones, which should be no slower for their work.
var timedSizes = []struct {
	sample string
	sizes  [][]int
}{
	{"matmul", [][]int{{256, 512, 1024}, {257, 513, 1001}, {8, 4096, 4096}, {8192, 64, 64}}},
	{"min_plus", [][]int{{256, 512, 1024}}},
	{"attention", [][]int{{12, 1024, 1024, 64}, {15, 777, 777, 80}, {384, 77, 77, 64}, {1, 8, 16384, 128}}},
	{"causal_attention", [][]int{{8, 2048, 2048, 64}}},
	{"softmax", [][]int{{1024, 2048}, {32768, 37}, {4, 500003}}},
	{"layer_norm", [][]int{{2048, 768}, {1577, 1001}}},
	{"conv", [][]int{{1, 128, 56, 56, 3, 1, 128}, {8, 48, 29, 31, 3, 1, 96}, {4, 32, 57, 57, 5, 2, 64}}},
	{"max_pool", [][]int{{16, 64, 112, 112, 3, 2}}},
}

func BenchmarkSamples(b *testing.B) {
	for _, row := range timedSizes {
		for _, sizes := range row.sizes {
			b.Run(fmt.Sprint(row.sample, sizes), func(b *testing.B) { timeProgram(b, corpus.MustFind(row.sample).At(sizes...)) })
		}
	}
}

func timeProgram(b *testing.B, p corpus.Program) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	file, err := mlir.Parse("sample.mlir", []byte(p.Text))
	check(err)
	g, err := file.Graph(p.Entry, nil)
	check(err)
	code, err := driver.Compile(g, driver.Options{Theory: properties.Prelude(), Target: ir.Host()})
	check(err)
	defer code.Close()
	if !code.IsNative() {
		b.Skip("this machine runs no generated code")
	}
	results := code.NewResults()
	for b.Loop() {
		check(code.Call(b.Context(), p.Args, results))
	}
	operations, bytes := code.Schedule.Work()
	each := float64(b.Elapsed()) / float64(b.N)
	b.ReportMetric(operations/each, "GFLOP/s")
	b.ReportMetric(bytes/each, "GB/s")
}
