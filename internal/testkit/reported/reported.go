// Package reported has the programs that the tests of the HTML report share, in a browser and out of one.
package reported

import (
	_ "embed" // for the programs
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/driver"
)

// Programs that the corpus has nothing like.
var (
	//go:embed stencil.mlir
	Stencil string
	//go:embed unsupported.mlir
	Unsupported string
	//go:embed called-twice.mlir
	CalledTwice string
	// Derived has a prefix sum, and a chain of products that ends in a vector.
	//go:embed derived.mlir
	Derived string
	// Product sets each element on line 5, and then sums into it on lines 6 to 13.
	//go:embed product.mlir
	Product string
	// ScaledProduct divides each row by its maximum, and then has a far larger product.
	//go:embed scaled-product.mlir
	ScaledProduct string
)

// Program returns the request for a text.
func Program(text string) driver.Request {
	return driver.Request{Name: "test.mlir", Text: []byte(text), Threads: 2}
}

// Sample returns the request for a sample of the corpus.
func Sample(name string, sizes ...int) driver.Request {
	return Program(corpus.MustFind(name).At(sizes...).Text)
}

// Attention is that sample, at a size that is quick to run.
func Attention() driver.Request { return Sample("attention", 2, 64, 512, 32) }

// SpreadAttention is one kernel that runs in four parts, which are then joined.
func SpreadAttention(t *testing.T) driver.Request {
	return Planned(t, Attention(), "online %14#0 %36 %48 d2\nfuse %4 %6 %14#0:s1\nstream %14#0:s1 d2=64\nspread %14#0:s1 d2=128\n")
}

// Planned returns a request that follows some steps. With none, each op is a kernel.
func Planned(t *testing.T, request driver.Request, steps string) driver.Request {
	request.Plan = filepath.Join(t.TempDir(), "test.plan")
	if err := os.WriteFile(request.Plan, []byte("lawloom plan 1\n"+steps), 0o666); err != nil {
		t.Fatal(err)
	}
	return request
}

// Model returns a stack of residual layers, each with five ops and a weight of its own. Layer i defines %pi, %mi, %ti, %qi and %xi.
// They share a mask that is computed in the midst of the first.
func Model(layers int) string {
	var weights, body strings.Builder
	for i := 1; i <= layers; i++ {
		fmt.Fprintf(&weights, ", %%w%d: W", i)
		fmt.Fprintf(&body, "  %%p%d = linalg.matmul ins(%%x%d, %%w%[1]d : T, W) outs(%%zero : T) -> T\n", i, i-1)
		if i == 1 {
			body.WriteString("  %mask = linalg.exp ins(%given : T) outs(%zero : T) -> T\n")
		}
		fmt.Fprintf(&body, "  %%m%d = linalg.mul ins(%%p%[1]d, %%mask : T, T) outs(%%zero : T) -> T\n", i)
		fmt.Fprintf(&body, "  %%t%d = linalg.tanh ins(%%m%[1]d : T) outs(%%zero : T) -> T\n", i)
		fmt.Fprintf(&body, "  %%q%d = linalg.square ins(%%t%[1]d : T) outs(%%zero : T) -> T\n", i)
		fmt.Fprintf(&body, "  %%x%d = linalg.add ins(%%q%[1]d, %%x%d : T, T) outs(%%zero : T) -> T\n", i, i-1)
	}
	text := fmt.Sprintf("func.func @main(%%x0: T, %%given: T%s) -> T {\n  %%zero = arith.constant dense<0.0> : T\n%s  return %%x%d : T\n}\n", &weights, &body, layers)
	return strings.NewReplacer("T", "tensor<8x64xf32>", "W", "tensor<64x64xf32>").Replace(text)
}
