package polybench_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus/internal/polybench"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// kernelsToRun returns all, or for a short test a product, a solver and a stencil.
func kernelsToRun() []polybench.Kernel {
	return slices.DeleteFunc(slices.Clone(polybench.Kernels()), func(k polybench.Kernel) bool {
		return testing.Short() && !slices.Contains([]string{"syrk", "lu", "jacobi-2d"}, k.Name)
	})
}

// runC compiles a program's C, and returns what it writes when it runs for that long.
func runC(t *testing.T, p *polybench.Program, seconds float64, flags ...string) []byte {
	t.Helper()
	executable := filepath.Join(t.TempDir(), "kernel")
	compile := exec.CommandContext(t.Context(), upstream.Tool(t, "clang"), append([]string{"-x", "c", "-", "-o", executable, "-lm"}, flags...)...)
	compile.Stdin, compile.Stderr = strings.NewReader(p.C()), os.Stderr
	check(t, compile.Run())

	var input bytes.Buffer
	for _, a := range p.Args() {
		input.Write(a.Data)
	}
	run := exec.CommandContext(t.Context(), executable, fmt.Sprint(seconds))
	run.Stdin, run.Stderr = &input, os.Stderr
	output, err := run.Output()
	check(t, err)
	return output
}

// decode returns the results and the seconds of each call in the output of a program's C.
func decode(t *testing.T, p *polybench.Program, output []byte) ([]*ir.Array, []float64) {
	t.Helper()
	results := p.Results()
	for _, a := range results {
		output = output[copy(a.Data, output):]
	}
	seconds := make([]float64, len(output)/8)
	_, err := binary.Decode(output, binary.LittleEndian, seconds)
	check(t, err)
	return results, seconds
}

// checkOrdinary fails on the numbers that would make a timing or a comparison say little.
func checkOrdinary(t *testing.T, results []*ir.Array) {
	t.Helper()
	smallest := map[ir.DType]float64{ir.F32: 0x1p-126, ir.F64: 0x1p-1022}
	for r, a := range results {
		for i := range a.Len() {
			if x := math.Abs(a.Float(i)); !arrays.IsFinite(x) || x != 0 && x < smallest[a.Type] {
				t.Fatalf("element %d of result%d is %v", i, r, x)
			}
		}
	}
}

func TestCAndUpstreamMLIRAgree(t *testing.T) {
	upstream.SkipIfShort(t)
	kernels := polybench.Kernels()
	if len(kernels) != 30 {
		t.Fatalf("there are %d kernels", len(kernels))
	}
	var module strings.Builder
	var calls []upstream.Call
	for i, k := range kernels {
		p, entry := k.Standard("MINI"), fmt.Sprint("kernel", i)
		module.WriteString(strings.Replace(p.MLIR(), "@main", "@"+entry, 1))
		calls = append(calls, upstream.Call{Entry: entry, Args: p.Args()})
	}
	for i, want := range upstream.RunAll(t, module.String(), calls) {
		t.Run(kernels[i].Name, func(t *testing.T) {
			t.Parallel()
			p := kernels[i].Standard("MINI")
			// Over several calls, which agree only if the arguments are restored.
			got, _ := decode(t, p, runC(t, p, 0.002, "-ffp-contract=off"))
			check(t, arrays.Compare(got, want, 0))
			checkOrdinary(t, got)
		})
	}
}
