package classify_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

func TestAChainOfProductsIsFactorable(t *testing.T) {
	const n = 256 // enough that the guard's work for each element is small beside a product's
	for columns, factorable := range map[int]bool{2: true, n: false} {
		f := builder.New("main")
		text := f.Return(f.Arg(ir.F32, n, n).Matmul(f.Arg(ir.F32, n, n)).Matmul(f.Arg(ir.F32, n, columns)))
		file, err := mlir.Parse("chain.mlir", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		g, err := file.Graph("main", nil)
		if err != nil {
			t.Fatal(err)
		}
		report := classify.Graphs(properties.Prelude(), g)
		at := slices.IndexFunc(report.Regions, func(r *classify.Region) bool { return slices.Contains(r.Classes, "factorable") })
		if at >= 0 != factorable || strings.Contains(report.String(), "The form regrouped") != factorable {
			t.Fatalf("with %d columns:\n%s", columns, report)
		}
		if !factorable {
			continue
		}
		r := report.Regions[at]
		if r.Written.Work != 2*n*n*(n+2) || r.Written.Memory != 4*n*n || 10*r.Derived.Work > r.Written.Work || 4*r.Derived.Memory > r.Written.Memory {
			t.Errorf("as written %+v, as derived %+v", r.Written, *r.Derived)
		}
	}
}
