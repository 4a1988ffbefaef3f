package polybench_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus/internal/polybench"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

func graphOf(t *testing.T, p *polybench.Program) *ir.Graph {
	t.Helper()
	file, err := mlir.Parse("kernel.mlir", []byte(p.MLIR()))
	check(t, err)
	g, err := file.Graph("main", nil)
	check(t, err)
	return g
}

// The caches are tiny, so that small sizes get the tiles that large ones would.
func TestDefaultPlansGiveUpstreamsValues(t *testing.T) {
	var module strings.Builder
	var calls []upstream.Call
	kernels := kernelsToRun()
	for i, k := range kernels {
		p, entry := k.Standard("SMALL"), fmt.Sprint("kernel", i)
		module.WriteString(strings.Replace(p.MLIR(), "@main", "@"+entry, 1))
		calls = append(calls, upstream.Call{Entry: entry, Args: p.Args()})
	}
	target := ir.Host()
	target.Threads, target.L1, target.L2 = 3, 8<<10, 24<<10
	for i, want := range upstream.RunAll(t, module.String(), calls) {
		t.Run(kernels[i].Name, func(t *testing.T) {
			t.Parallel()
			p := kernels[i].Standard("SMALL")
			for _, drift := range []string{"exact", ""} {
				contract, err := properties.ParseContract(drift)
				check(t, err)
				code, err := driver.Compile(graphOf(t, p), driver.Options{Theory: properties.Prelude(), Target: target, Drift: contract})
				check(t, err)
				got := code.NewResults()
				check(t, code.Call(t.Context(), p.Args(), got))
				if code.Close(); drift == "exact" && !strings.Contains(p.MLIR(), "math.exp") {
					check(t, arrays.Compare(got, want, 0))
				} else {
					check(t, p.Agree(got, want))
				}
			}
		})
	}
}

func TestDefaultPlansTakeTheStepsThatMatter(t *testing.T) {
	wanted := map[string][]string{
		"jacobi-2d": {"shift", "skew", "tile", "parallelize", "vectorize"}, "seidel-2d": {"skew", "parallelize", "interchange"},
		"adi":  {"parallelize", "vectorize"},
		"syrk": {"tile", "parallelize", "unroll"}, "lu": {"interchange", "vectorize"}, "floyd-warshall": {"partition", "parallelize", "vectorize"},
	}
	target := ir.Target{ISA: ir.AVX512, Threads: 2, L1: 32 << 10, L2: 1 << 20, L3: 32 << 20}
	for _, k := range kernelsToRun() {
		if wanted[k.Name] == nil {
			continue
		}
		plan, err := driver.Print(graphOf(t, k.Standard("LARGE")), driver.Options{Theory: properties.Prelude(), Target: target}, "plan")
		check(t, err)
		for _, verb := range wanted[k.Name] {
			if !strings.Contains(plan, "  "+verb+" ") {
				t.Errorf("%s takes no step %s:\n%s", k.Name, verb, plan)
			}
		}
	}
}
