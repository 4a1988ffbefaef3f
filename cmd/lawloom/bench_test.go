package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/testkit/reported"
	"github.com/lawloom/lawloom/ir"
)

// benchOf runs bench --json for the shortest time that it takes.
func benchOf(t *testing.T, text string, flags ...string) (r benchReport) {
	t.Helper()
	if !ir.AVX2.Runs() {
		t.Skip("generated code cannot run here")
	}
	t.Chdir(t.TempDir())
	put(t, "p.mlir", text)
	var out strings.Builder
	succeed(t, execute(append([]string{"bench", "p.mlir", "--json", "--time", "1ns"}, flags...), &console{out: &out, err: os.Stderr}))
	succeed(t, json.Unmarshal([]byte(out.String()), &r))
	return r
}

func TestBenchTakesManySamplesOfACallThatOutlastsItsTime(t *testing.T) {
	request := reported.SpreadAttention(t)
	r := benchOf(t, string(request.Text), "--plan", request.Plan)
	if r.Samples < 20 || r.Calls < 20 {
		t.Errorf("%d samples of each kernel, and %d calls", r.Samples, r.Calls)
	}
	if len(r.Kernels) != 1 || r.Kernels[0].Seconds == 0 || r.Kernels[0].Operations != r.Executed || r.Executed < r.Operations {
		t.Errorf("the parts of one kernel, and their join, are %+v", r)
	}
}

// lookUp adds 4 rows of a table to the first 4 of a constant's exponential.
const lookUp = `func.func @main(%table: tensor<10000x16xf32>, %rows: tensor<4xi32>) -> tensor<4x16xf32> {
  %weights = arith.constant dense_resource<__elided__> : tensor<100x16xf32>
  %folded = linalg.exp ins(%weights : tensor<100x16xf32>) outs(%weights : tensor<100x16xf32>) -> tensor<100x16xf32>
  %first = tensor.extract_slice %folded[0, 0] [4, 16] [1, 1] : tensor<100x16xf32> to tensor<4x16xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%rows : tensor<4xi32>) outs(%first : tensor<4x16xf32>) {
  ^bb0(%row: i32, %old: f32):
    %i = arith.index_cast %row : i32 to index
    %j = linalg.index 1 : index
    %x = tensor.extract %table[%i, %j] : tensor<10000x16xf32>
    %sum = arith.addf %x, %old : f32
    linalg.yield %sum : f32
  } -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}`

// halves multiplies a vector by weights that are stored in f16.
const halves = `func.func @main(%x: tensor<512xf32>, %w: tensor<512x256xf16>) -> tensor<256xf32> {
  %zero = arith.constant dense<0.0> : tensor<256xf32>
  %y = linalg.vecmat ins(%x, %w : tensor<512xf32>, tensor<512x256xf16>) outs(%zero : tensor<256xf32>) -> tensor<256xf32>
  return %y : tensor<256xf32>
}`

func TestBenchCountsWhatIsRead(t *testing.T) {
	empty := reported.Planned(t, reported.Program(""), "").Plan
	r := benchOf(t, lookUp, "--plan", empty)
	const touched = 3*4*16*4 + 4*4 // of the table, the constant and the result, and the rows
	if last := r.Kernels[len(r.Kernels)-1]; r.Bytes != touched || last.Bytes != touched {
		t.Errorf("the call touches %g bytes and its kernel %g, want %d", r.Bytes, last.Bytes, touched)
	}
	if r.Executed != 4*16 || r.Folded != r.Operations-r.Executed || r.Folded == 0 || r.Removed != 0 {
		t.Errorf("%+v", r)
	}
	if r := benchOf(t, halves, "--plan", empty); r.Bytes != 512*256*2+(512+256)*4 {
		t.Errorf("narrow weights count as %g bytes", r.Bytes)
	}
}

func TestBenchCountsIntegerArithmetic(t *testing.T) {
	const terms = 512 * 256
	for _, narrow := range []string{"i8", "i32"} {
		r := benchOf(t, strings.NewReplacer("512xf32", "512x"+narrow, "f16", narrow, "f32", "i32", "0.0", "0").Replace(halves))
		if r.Operations != 2*terms || r.Executed < 2*terms || r.Executed > 5*terms || r.Removed != 0 {
			t.Errorf("a product of %s has %g operations, of which laws remove %g and %g run", narrow, r.Operations, r.Removed, r.Executed)
		}
	}
}

func TestBenchRoundsTheWork(t *testing.T) {
	if got := (benchReport{Operations: 4.19e6, Folded: 12}).describeWork(); got != "4.2 MFLOP as written, 12 FLOP of it folded at compile time" {
		t.Error(got)
	}
}

// The code for all sizes has kernels for one row and for many, and does the same work as that for these sizes.
func TestBenchDescribesTheCallOfDynamicCode(t *testing.T) {
	const product = `func.func @main(%x: tensor<?x64xf32>, %w: tensor<64x32xf32>, %y: tensor<?x32xf32>) -> tensor<?x32xf32> {
  %z = linalg.matmul ins(%x, %w : tensor<?x64xf32>, tensor<64x32xf32>) outs(%y : tensor<?x32xf32>) -> tensor<?x32xf32>
  return %z : tensor<?x32xf32>
}`
	for _, rows := range []float64{1, 300} {
		r := benchOf(t, product, "--dynamic", "--shape", fmt.Sprintf("x=%gx64", rows), "--shape", fmt.Sprintf("y=%gx32", rows))
		if r.Operations != 2*rows*64*32 || r.Bytes != 4*(64*32+rows*(64+2*32)) || r.Kernels[0].Seconds == 0 {
			t.Errorf("%g rows: %+v", rows, r)
		}
	}
}

func TestBenchGivesWhatLawsRemove(t *testing.T) {
	if r := benchOf(t, reported.Derived); r.Removed < 0.95*r.Operations || r.Removed > r.Operations || r.Executed > 0.05*r.Operations {
		t.Errorf("of %g operations, laws remove %g and %g run", r.Operations, r.Removed, r.Executed)
	}
	if r := benchOf(t, reported.Derived, "--drift", "reorder"); r.Removed > 0.01*r.Operations || r.Executed < 0.99*r.Operations {
		t.Errorf("as written, of %g operations laws remove %g and %g run", r.Operations, r.Removed, r.Executed)
	}
	// Under a causal mask, nearly half of the blocks are skipped. So many tiles share their tests, in a pass of their own.
	r := benchOf(t, corpus.MustFind("causal_attention").At(1, 2048, 2048, 16).Text, "--memory", "128KiB", "--threads", "1")
	if share := r.Removed / r.Operations; share < 0.3 || share > 0.5 || len(r.Kernels) != 1 {
		t.Errorf("a mask removes %.2f of the work, in %d kernels", share, len(r.Kernels))
	}
}

func TestBenchGivesNoRateForWorkThatTheDataDecide(t *testing.T) {
	const halving = `func.func @main(%x: tensor<f32>) -> f32 {
  %one = arith.constant 1.0 : f32
  %half = arith.constant 0.5 : f32
  %first = tensor.extract %x[] : tensor<f32>
  %last = scf.while (%v = %first) : (f32) -> f32 {
    %large = arith.cmpf ogt, %v, %one : f32
    scf.condition(%large) %v : f32
  } do {
  ^bb0(%v: f32):
    %next = arith.mulf %v, %half : f32
    scf.yield %next : f32
  }
  return %last : f32
}`
	r := benchOf(t, halving)
	if !slices.ContainsFunc(r.Kernels, func(k kernelReport) bool { return k.Varies }) || r.Executed > 10 || r.Operations > 10 || r.Removed != 0 {
		t.Errorf("%+v", r)
	}
}

// The flags of each row of a report give bench a plan with that row's workspace and drift.
func TestReportGivesFlagsThatCanBePasted(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("generated code cannot run here")
	}
	t.Chdir(t.TempDir())
	put(t, "it's mine.mlir", corpus.MustFind("softmax").At(16, 2048).Text)
	shell(t, `lawloom report "it's mine.mlir" --threads 1 --drift 1e-4 --policy analytic --time 1ns -o r.html`)
	html, err := os.ReadFile("r.html")
	succeed(t, err)
	var page struct {
		Flags, Common string
		Budgets       []struct {
			Flags, Failure string
			Workspace      int
			Drift          float64
		}
	}
	succeed(t, json.Unmarshal(regexp.MustCompile(`(?s)type="application/json">(.*?)</script>`).FindSubmatch(html)[1], &page))
	if want := `'it'"'"'s mine.mlir' --threads 1 --policy analytic --drift 1e-4 --time 1ns`; page.Flags != want || len(page.Budgets) < 5 {
		t.Errorf("%d rows were made with %s, want %s", len(page.Budgets), page.Flags, want)
	}
	for _, row := range page.Budgets {
		if row.Failure != "" {
			shell(t, "! lawloom bench "+page.Common+" "+row.Flags)
			continue
		}
		var r benchReport
		succeed(t, json.Unmarshal([]byte(shell(t, "lawloom bench "+page.Common+" "+row.Flags+" --json --time 1ns")), &r))
		if r.WorkspaceBytes != row.Workspace || r.DriftBound != row.Drift {
			t.Errorf("%+v gives %d bytes and a drift of %g", row, r.WorkspaceBytes, r.DriftBound)
		}
	}
}
