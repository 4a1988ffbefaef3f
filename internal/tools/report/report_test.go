package report

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/testkit/reported"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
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
		fourProducts:         {"%a %b>2", "%z>2", "%z>5", "%z>6", "%z>7", "2>5", "2>7", "5>6", "6>7"},
		reported.Stencil:     {"%a>7", "2>7", "7>11"},
		inPlace:              {"%a>2", "2>3", "3>4"},
		unused:               {"%b>2"},
		reported.Unsupported: {"%a>2", "2>3", "3>4"},
		reported.CalledTwice: {"%a>2", "2>7", "7>2"},
	} {
		p := pageOf(t, reported.Program(text), 0)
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
	requests := []driver.Request{reported.Program(reported.Stencil), reported.Program(reported.Unsupported), reported.Program(strings.ReplaceAll(fourProducts, "\n", " "))}
	for seed := range uint64(20) {
		requests = append(requests, reported.Program(corpus.Random(seed).Text))
	}
	for _, s := range corpus.Samples() {
		requests = append(requests, reported.Sample(s.Name, slices.Repeat([]int{3}, len(s.Sizes))...))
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
	for _, request := range []driver.Request{reported.Attention(), reported.SpreadAttention(t), reported.Sample("attention", 1, 1, 1<<16, 64), reported.Sample("mlp", 16, 64, 128), reported.Sample("layer_norm", 8, 512), reported.Program(reported.Stencil)} {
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
		for _, m := range p.Plan.Kernels {
			if !m.Constant && m.Shared+m.Private > p.Plan.Workspace {
				t.Errorf("%+v uses more than the workspace of %d", m, p.Plan.Workspace)
			}
		}
	}
}

func TestWorkspaceHoldsATensorUntilItsLastUse(t *testing.T) {
	request := reported.Program(fourProducts)
	request = reported.Planned(t, request, "")
	var tensors []int
	for _, m := range pageOf(t, request, 0).Plan.Kernels {
		tensors = append(tensors, m.Shared/(64*64*4))
	}
	if want := []int{1, 2, 3, 2}; !slices.Equal(tensors, want) {
		t.Errorf("the kernels hold %v tensors, want %v", tensors, want)
	}
}

func TestJoiningPartsIsArithmetic(t *testing.T) {
	whole := reported.Planned(t, reported.Attention(), "online %14#0 %36 %48 d2\nfuse %4 %6 %14#0:s1\nstream %14#0:s1 d2=64\n")
	join := pageOf(t, reported.SpreadAttention(t), 0).Plan.Kernels[0].Operations - pageOf(t, whole, 0).Plan.Kernels[0].Operations
	// Three merges each scale two sums of products and add them. Finding the scales takes some more.
	if least := 3.0 * 3 * (2 * 64 * 32); join < least || join > 3*least {
		t.Errorf("joining takes %g operations", join)
	}
}

func TestOnlyLayersThatAreAlikeFold(t *testing.T) {
	const layer = "ins(%q7, %x6 :"
	filled := strings.Replace(reported.Model(12), "%mask = linalg.exp ins(%given : tensor<8x64xf32>)", "%one = arith.constant 1.0 : f32\n  %mask = linalg.fill ins(%one : f32)", 1)
	for name, c := range map[string]struct {
		text string
		want []int // the layers of each stack
	}{
		"alike":         {reported.Model(12), []int{12}},
		"few ops":       {reported.Model(4), nil},
		"shared fill":   {strings.Replace(filled, "  return", "  %again = linalg.fill ins(%one : f32) outs(%zero : tensor<8x64xf32>) -> tensor<8x64xf32>\n  return", 1), []int{12}},
		"wired apart":   {strings.Replace(reported.Model(12), layer, "ins(%q7, %p7 :", 1), []int{6, 5}},
		"with other op": {strings.Replace(reported.Model(12), "add "+layer, "sub "+layer, 1), []int{6, 5}},
	} {
		p := pageOf(t, reported.Planned(t, reported.Program(c.text), ""), 0)
		var got []int
		for _, s := range p.Stacks {
			if got = append(got, len(s.Layers)); len(s.Layers[0]) != 5 || p.Nodes[s.Layers[0][0]].Title != "matmul" {
				t.Errorf("%s: a layer has %d ops, from %s", name, len(s.Layers[0]), p.Nodes[s.Layers[0][0]].Title)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the stacks have %v layers, want %v", name, got, c.want)
		}
	}
}

func TestEveryFlagIsShown(t *testing.T) {
	for field := range reflect.TypeFor[driver.Request]().Fields() {
		if field.Tag.Get("kong") == "-" {
			continue
		}
		var r driver.Request
		switch v := reflect.ValueOf(&r).Elem().FieldByIndex(field.Index); v.Kind() {
		case reflect.Bool:
			v.SetBool(true)
		case reflect.Slice:
			v.Set(reflect.ValueOf([]string{"7"}))
		case reflect.Pointer:
			v.Set(reflect.ValueOf(new(7)))
		case reflect.String:
			v.SetString("7")
		default:
			v.Set(reflect.ValueOf(7).Convert(v.Type()))
		}
		if words := append(commonFlags(r), budgetFlags(r)...); len(words) < 2 || !strings.EqualFold(strings.ReplaceAll(words[1], "-", ""), field.Name) {
			t.Errorf("%s is shown as %q", field.Name, words)
		}
	}
	typed := driver.Request{Name: "m", Inputs: []string{"a", "c"}, Weights: []string{"b"}, InputsBefore: []int{1}}
	if got := commonFlags(typed).String(); got != "m --inputs a --weights b --inputs c" {
		t.Errorf("the files are in the order %s", got)
	}
}

func TestSweep(t *testing.T) {
	p := pageOf(t, reported.Attention(), time.Millisecond)
	rows := map[string]*budget{}
	limit := p.Plan.Workspace
	for _, b := range p.Budgets {
		if rows[b.Flags] = b; (b.Seconds > 0) == (b.Failure != "") {
			t.Errorf("%+v must have a time or a reason", b)
		}
		if b.Varies == "memory" && b.Failure == "" {
			if b.Workspace >= limit {
				t.Errorf("%+v takes no less than %d", b, limit)
			}
			limit = b.Workspace
		}
	}
	if given, same := rows[""], rows["--drift 0.01"]; same.Repeats && same.Seconds != given.Seconds || given.Seconds != p.Plan.Seconds || len(rows) != len(p.Budgets) {
		t.Errorf("the same code has two times: %+v and %+v", given, same)
	}
	if exact := rows["--drift exact"]; exact.Repeats || exact.Drift != 0 || limit >= p.Plan.Workspace {
		t.Errorf("the budgets change nothing: %+v, %+v, %d", exact, rows[""], limit)
	}
	if p.Machine.CPU != ir.Host().CPU || p.Plan.Kernels[0].Seconds == 0 {
		t.Errorf("measured %+v on %+v", p.Plan.Kernels[0], p.Machine)
	}
}

func TestNoTimeMeansNoMeasurement(t *testing.T) {
	p := pageOf(t, reported.Attention(), 0)
	if p.Machine != nil || p.Budgets != nil || p.Plan.Seconds != 0 || p.Plan.Kernels[0].Seconds != 0 || p.Notes != nil {
		t.Errorf("%+v", p)
	}
}

func TestSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	tight := reported.Program(fourProducts)
	tight.Memory = "64"
	failing := strings.Replace(reported.CalledTwice, "  return %2", "  %no = arith.constant 0 : index\n  %x = tensor.extract %a[%no] : tensor<8xf32>\n"+
		"  %never = arith.cmpf one, %x, %x : f32\n  cf.assert %never, \"always fails\"\n  return %2", 1)
	for _, c := range []struct {
		request    driver.Request
		title, why string
	}{
		{reported.Program(reported.Unsupported), notCompiled, "vendor.sort"},
		{reported.Program(strings.ReplaceAll(reported.CalledTwice, "<8x", "<?x")), notCompiled, "--inputs"},
		{reported.Program(strings.ReplaceAll(reported.CalledTwice, "<8x", "<1000000000000x")), notCompiled, "larger than the limit"},
		{tight, noPlan, "the smallest found"},
		{reported.Program(failing), notTimed, "always fails"},
		{reported.Program(reported.CalledTwice + "\n// -----\nfunc.func @f("), "Some parts of the file could not be read", "test.mlir:13"},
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
	request := reported.Attention()
	options, err := request.Options()
	check(t, err)
	options.Target.ISA = "none"
	s := &benchmark{Page: &Page{}, Options: Options{Time: time.Millisecond}, compiling: options, verdicts: &classify.Report{}}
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
		_, err := Make(t.Context(), reported.Program(fourProducts), Options{Time: duration, Progress: func(step string, done, total int) {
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
	text := strings.Replace(reported.Stencil, "    affine.for %i", "    // "+strings.Repeat("é", 1<<20)+strings.Repeat("\n", 1000)+"    affine.for %i", 1)
	source := pageOf(t, reported.Program(text), 0).Nodes[0].Source
	if len(source) > 2000 || !strings.Contains(source, "é…") || !strings.HasSuffix(source, "… and 812 more lines") {
		t.Errorf("the source has %d bytes, and ends in %q", len(source), source[len(source)-30:])
	}
}
