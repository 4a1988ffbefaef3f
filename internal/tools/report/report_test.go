package report

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func program(text string) driver.Request {
	return driver.Request{Name: "test.mlir", Text: []byte(text), Threads: 2}
}

func sample(name string, sizes ...int) driver.Request {
	return program(corpus.MustFind(name).At(sizes...).Text)
}

func attention() driver.Request { return sample("attention", 2, 64, 512, 32) }

// spreadAttention is one kernel that runs in four parts, which are then joined.
func spreadAttention(t *testing.T) driver.Request {
	request := attention()
	request.Plan = planOf(t, "online %14#0 %36 %48 d2\nfuse %4 %6 %14#0:s1\nstream %14#0:s1 d2=64\nspread %14#0:s1 d2=128\n")
	return request
}

func emptyPlan(t *testing.T) string { return planOf(t, "") }

func planOf(t *testing.T, steps string) string {
	path := filepath.Join(t.TempDir(), "test.plan")
	check(t, os.WriteFile(path, []byte("lawloom plan 1\n"+steps), 0o666))
	return path
}

func pageOf(t *testing.T, request driver.Request, duration time.Duration) *Page {
	t.Helper()
	if duration > 0 && !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	p, err := Make(t.Context(), request, Options{Time: duration})
	check(t, err)
	return p
}

// arrows lists the edges by the lines of ops and the names of arguments.
func arrows(p *Page) (all []string) {
	name := func(n *node) any {
		if n.Line == 0 {
			return n.Name
		}
		return n.Line
	}
	for _, e := range p.Edges {
		all = append(all, fmt.Sprint(name(p.Nodes[e.From]), ">", name(p.Nodes[e.To])))
	}
	slices.Sort(all)
	return all
}

const fourProducts = `func.func @main(%a: tensor<64x64xf32>, %b: tensor<64x64xf32>, %z: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<64x64xf32>, tensor<64x64xf32>) outs(%z : tensor<64x64xf32>) -> tensor<64x64xf32>
  %flat = tensor.collapse_shape %0 [[0, 1]] : tensor<64x64xf32> into tensor<4096xf32>
  %back = tensor.expand_shape %flat [[0, 1]] output_shape [64, 64] : tensor<4096xf32> into tensor<64x64xf32>
  %1 = linalg.matmul ins(%back, %0 : tensor<64x64xf32>, tensor<64x64xf32>) outs(%z : tensor<64x64xf32>) -> tensor<64x64xf32>
  %2 = linalg.matmul ins(%1, %1 : tensor<64x64xf32>, tensor<64x64xf32>) outs(%z : tensor<64x64xf32>) -> tensor<64x64xf32>
  %3 = linalg.matmul ins(%2, %0 : tensor<64x64xf32>, tensor<64x64xf32>) outs(%z : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %3 : tensor<64x64xf32>
}`

// The tests in a browser read these too.
var (
	//go:embed testdata/stencil.mlir
	stencil string
	//go:embed testdata/unsupported.mlir
	unsupported string
	//go:embed testdata/called-twice.mlir
	calledTwice string
)

const inPlace = `func.func @main(%a: memref<8xf32>, %b: memref<8xf32>) {
  linalg.exp ins(%a : memref<8xf32>) outs(%b : memref<8xf32>)
  "vendor.sort"(%b) : (memref<8xf32>) -> ()
  linalg.exp ins(%b : memref<8xf32>) outs(%a : memref<8xf32>)
  return
}`

const unused = `func.func @main(%m: i32, %n: i32, %a: memref<8xf32>, %b: memref<8xf32>) {
  linalg.exp ins(%b : memref<8xf32>) outs(%a : memref<8xf32>)
  return
}`

func TestEdgesFollowTheText(t *testing.T) {
	for text, want := range map[string][]string{
		fourProducts: {"%a %b>2", "%z>2", "%z>5", "%z>6", "%z>7", "2>5", "2>7", "5>6", "6>7"},
		stencil:      {"%a>7", "2>7", "7>11"},
		inPlace:      {"%a>2", "2>3", "3>4"},
		unused:       {"%b>2"},
		unsupported:  {"%a>2", "2>3", "3>4"},
		calledTwice:  {"%a>2", "2>7", "7>2"},
	} {
		p := pageOf(t, program(text), 0)
		if diff := cmp.Diff(want, arrows(p)); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
		for id, n := range p.Nodes {
			if !slices.ContainsFunc(p.Edges, func(e edge) bool { return e.From == id || e.To == id }) {
				t.Errorf("%s has no edge in\n%s", n.Name, text)
			}
		}
	}
}

func (c *claim) words() []string {
	words := strings.Fields(c.Text)
	for _, ground := range c.Because {
		words = append(words, ground.words()...)
	}
	return words
}

// TestAgreesWithClassify holds every verdict to a node with its classes, its source and its reasons.
func TestAgreesWithClassify(t *testing.T) {
	t.Parallel()
	requests := []driver.Request{program(stencil), program(unsupported), program(strings.ReplaceAll(fourProducts, "\n", " "))}
	for seed := range uint64(20) {
		requests = append(requests, program(corpus.Random(seed).Text))
	}
	for _, s := range corpus.Samples() {
		requests = append(requests, sample(s.Name, slices.Repeat([]int{3}, len(s.Sizes))...))
	}
	for _, request := range requests {
		module, err := request.Parse()
		check(t, err)
		survey, err := module.Survey("")
		check(t, err)
		verdicts := classify.Graphs(properties.Prelude(), survey.Graphs...)
		if len(verdicts.Ops) == 0 {
			continue
		}
		p := pageOf(t, request, 0)
		rest := slices.Clone(p.Nodes)
		for _, op := range verdicts.Ops {
			at := slices.IndexFunc(rest, func(n *node) bool { return n.Line == op.Line && n.Name == op.Name })
			if at < 0 {
				t.Fatalf("%s at line %d has no node:\n%s", op.Name, op.Line, request.Text)
			}
			n := rest[at]
			rest = slices.Delete(rest, at, at+1)
			explained, err := verdicts.Explain(op.Line)
			check(t, err)
			var derived []string
			for _, c := range n.Verdicts {
				if c.Status == "yes" {
					derived = append(derived, c.Name)
				}
				if slices.ContainsFunc(c.words(), func(word string) bool { return !strings.Contains(explained, word) }) {
					t.Errorf("line %d says %v, and classify says\n%s", op.Line, c.words(), explained)
				}
			}
			if !slices.Equal(derived, slices.Concat(op.Properties, op.Classes)) || len(n.Classes) != len(op.Classes) || !strings.Contains(n.Source, op.Name) {
				t.Errorf("%+v is shown as %v, with the source %s", op, derived, n.Source)
			}
		}
		if len(p.Regions) < len(verdicts.Regions)+len(verdicts.Refusals) {
			t.Errorf("%d regions are outlined, of %d:\n%s", len(p.Regions), len(verdicts.Regions)+len(verdicts.Refusals), request.Text)
		}
		_, err = p.HTML()
		check(t, err)
	}
}

func TestKernelsHaveAllOfThePlanAndTheLoops(t *testing.T) {
	for _, request := range []driver.Request{attention(), spreadAttention(t), sample("attention", 1, 1, 1<<16, 64), sample("mlp", 16, 64, 128), sample("layer_norm", 8, 512), program(stencil)} {
		p := pageOf(t, request, 0)
		var steps, loops strings.Builder
		for _, k := range p.Plan.Kernels {
			steps.WriteString(k.Steps)
			r, err := gzip.NewReader(bytes.NewReader(k.Loops))
			check(t, err)
			text, err := io.ReadAll(r)
			check(t, err)
			if _, body, _ := strings.Cut(string(text), "body:\n"); !k.Constant {
				loops.WriteString(body)
			}
		}
		options, err := request.Options()
		check(t, err)
		loaded, err := measure.Load(t.Context(), request, false)
		check(t, err)
		printed := func(stage string) string {
			text, err := driver.Print(loaded.Graph, options, stage)
			check(t, err)
			return text
		}
		if _, body, _ := strings.Cut(printed("loops"), "body:\n"); body != loops.String() {
			t.Errorf("the kernels' loops are not the program's:\n%s", request.Text)
		}
		if diff := cmp.Diff(printed("plan"), p.Plan.Text); diff != "" {
			t.Error(diff)
		}
		for _, line := range strings.Split(p.Plan.Text, "\n")[1:] {
			if !strings.HasPrefix(line, "//") && !strings.Contains(steps.String(), line) {
				t.Errorf("no kernel has the step %q", line)
			}
		}
		for _, n := range p.Nodes {
			if n.Kind == classified && n.Name != "linalg.fill" && n.Kernels == nil {
				t.Errorf("no kernel computes line %d of\n%s", n.Line, request.Text)
			}
		}
		for _, m := range p.Plan.Moments {
			if m.Shared+m.Private > p.Plan.Workspace {
				t.Errorf("%+v uses more than the workspace of %d", m, p.Plan.Workspace)
			}
		}
	}
}

func TestWorkspaceHoldsATensorUntilItsLastUse(t *testing.T) {
	request := program(fourProducts)
	request.Plan = emptyPlan(t)
	var tensors []int
	for _, m := range pageOf(t, request, 0).Plan.Moments {
		tensors = append(tensors, m.Shared/(64*64*4))
	}
	if want := []int{1, 2, 3, 2}; !slices.Equal(tensors, want) {
		t.Errorf("the kernels hold %v tensors, want %v", tensors, want)
	}
}

func TestJoiningPartsIsArithmetic(t *testing.T) {
	moments := pageOf(t, spreadAttention(t), 0).Plan.Moments
	// Three merges each scale two sums of products and add them. Finding the scales takes some more.
	const least = 3 * 3 * (2 * 64 * 32)
	if join := moments[len(moments)-1]; len(moments) != 2 || join.Operations < least || join.Operations > 3*least {
		t.Errorf("the last of %d moments is %+v", len(moments), join)
	}
}

func TestSweep(t *testing.T) {
	p := pageOf(t, attention(), time.Millisecond)
	rows := map[string]*budget{}
	limit := 0
	for _, b := range p.Budgets {
		if rows[b.Label] = b; (b.Seconds > 0) == (b.Failure != "") {
			t.Errorf("%+v must have a time or a reason", b)
		}
		if b.Varies == "memory" && b.Failure == "" {
			if limit > 0 && b.Workspace >= limit {
				t.Errorf("%+v takes no less than %d", b, limit)
			}
			limit = b.Workspace
		}
	}
	if given, same := rows["as given"], rows["default"]; !same.Repeats || same.Seconds != given.Seconds || given.Seconds != p.Plan.Seconds {
		t.Errorf("the same code has two times: %+v and %+v", given, same)
	}
	if exact := rows["exact"]; exact.Repeats || exact.Drift != 0 || limit >= rows["no limit"].Workspace {
		t.Errorf("the budgets change nothing: %+v, %+v, %d", exact, rows["default"], limit)
	}
	if p.Machine.CPU != ir.Host().CPU || p.Plan.Moments[0].Seconds == 0 {
		t.Errorf("measured %+v on %+v", p.Plan.Moments[0], p.Machine)
	}
}

func TestNoTimeMeansNoMeasurement(t *testing.T) {
	p := pageOf(t, attention(), 0)
	if p.Machine != nil || p.Budgets != nil || p.Plan.Seconds != 0 || p.Plan.Moments[0].Seconds != 0 || p.Notes != nil {
		t.Errorf("%+v", p)
	}
}

func TestSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	tight := program(fourProducts)
	tight.Memory = "64"
	failing := strings.Replace(calledTwice, "  return %2", "  %no = arith.constant 0 : index\n  %x = tensor.extract %a[%no] : tensor<8xf32>\n"+
		"  %never = arith.cmpf one, %x, %x : f32\n  cf.assert %never, \"always fails\"\n  return %2", 1)
	for _, c := range []struct {
		request    driver.Request
		title, why string
	}{
		{program(unsupported), notCompiled, "vendor.sort"},
		{program(strings.ReplaceAll(calledTwice, "<8x", "<?x")), notCompiled, "--inputs"},
		{program(strings.ReplaceAll(calledTwice, "<8x", "<1000000000000x")), notCompiled, "larger than the limit"},
		{tight, noPlan, "the smallest found"},
		{program(failing), notTimed, "always fails"},
		{program(calledTwice + "\n// -----\nfunc.func @f("), "Some parts of the file could not be read", "test.mlir:13"},
	} {
		p := pageOf(t, c.request, time.Millisecond)
		if len(p.Notes) == 0 || p.Notes[0].Title != c.title || !strings.Contains(p.Notes[0].Detail, c.why) || len(p.Nodes) == 0 {
			t.Errorf("the notes are %q, want %q because of %q", p.Notes, c.title, c.why)
		}
		if c.title == noPlan && (p.Budgets[0].Failure == "" || p.Budgets[1].Seconds == 0) {
			t.Errorf("the sweep does not show which budgets can be met: %+v, %+v", p.Budgets[0], p.Budgets[1])
		}
	}
}

func TestPlansForAMachineThatCannotRunIt(t *testing.T) {
	request := attention()
	options, err := request.Options()
	check(t, err)
	options.Target.ISA = "none"
	s := &benchmark{Page: &Page{}, Options: Options{Time: time.Millisecond}, compiling: options}
	s.loaded, err = measure.Load(t.Context(), request, false)
	check(t, err)
	s.run(t.Context())
	if s.Plan == nil || s.Machine != nil || len(s.Notes) != 1 || s.Notes[0].Title != notTimed {
		t.Errorf("%+v", s.Page)
	}
}

func TestProgressStaysWithinItsTotal(t *testing.T) {
	for _, duration := range []time.Duration{0, time.Millisecond} {
		steps := 0
		_, err := Make(t.Context(), program(fourProducts), Options{Time: duration, Progress: func(step string, done, total int) {
			if done != steps || done >= total {
				t.Errorf("step %d, %s, is %d of %d", steps, step, done, total)
			}
			steps++
		}})
		if err != nil || steps < 2 {
			t.Errorf("%d steps, and %v", steps, err)
		}
	}
}

func TestLongSourceIsCut(t *testing.T) {
	text := strings.Replace(stencil, "    affine.for %i", "    // "+strings.Repeat("é", 1<<20)+strings.Repeat("\n", 1000)+"    affine.for %i", 1)
	source := pageOf(t, program(text), 0).Nodes[0].Source
	if len(source) > 2000 || !strings.Contains(source, "é…") || !strings.HasSuffix(source, "… and 812 more lines") {
		t.Errorf("the source has %d bytes, and ends in %q", len(source), source[len(source)-30:])
	}
}
