package queue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/internal/measure/child"
	"github.com/lawloom/lawloom/internal/testkit/tinyonnx"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// large returns a program that is beyond a server's payload.
func large() *driver.Request {
	return &driver.Request{Name: "large.mlir", Text: bytes.Repeat([]byte("// padding\n"), 150_000)}
}

// withFiles returns a matrix product whose weights are beyond a server's payload, and whose laws import others.
func withFiles(folder string) *driver.Request {
	in := func(name string) string { return filepath.Join(folder, name) }
	for name, text := range map[string]string{
		"mine/a.laws":   "\ufeffversion 1\r\n# é\r\nimport \"../shared.laws\"\r\nimport \"b.laws\"\r\nclass both = base & other\r\n",
		"mine/b.laws":   "import \"" + filepath.ToSlash(in("shared.laws")) + "\"\nclass other = base & streamable\n",
		"shared.laws":   "class base = mergeable\nlaw twice(a: f32): a + a = 2 * a\n",
		"unused/x.laws": "nonsense",
	} {
		check(write(in(name), []byte(text)))
	}
	next := 0.0
	ramp := func(shape ...int) *ir.Array {
		return arrays.Generate(ir.F32, shape, func() float64 { next++; return next / 1e6 })
	}
	check(arrayfile.Write(in("arg1.npy"), arrayfile.Set{"arg1": ramp(600, 600)}))
	check(arrayfile.Write(in("x.safetensors"), arrayfile.Set{"arg0": ramp(2, 600)}))
	return &driver.Request{
		Name: "product.mlir", Text: []byte(`func.func @main(%a: tensor<2x600xf32>, %b: tensor<600x600xf32>) -> tensor<2x600xf32> {
  %zero = arith.constant dense<0.0> : tensor<2x600xf32>
  %c = linalg.matmul ins(%a, %b : tensor<2x600xf32>, tensor<600x600xf32>) outs(%zero : tensor<2x600xf32>) -> tensor<2x600xf32>
  return %c : tensor<2x600xf32>
}`),
		Laws: []string{in("mine/a.laws"), in("shared.laws")}, Weights: []string{in("arg1.npy")}, Inputs: []string{in("x.safetensors")}, InputsBefore: []int{1},
	}
}

// meaning returns what a request loads.
func meaning(s *driver.Request) []any {
	theory, loaded := must(s.Options()).Theory, must(measure.Load(context.Background(), *s, false))
	var classes []string
	for _, c := range theory.Classes {
		classes = append(classes, c.Name)
	}
	return []any{classes, len(theory.Laws), digest(loaded.Inputs[0].Data), digest(must(arrayfile.Read(s.Weights[0]))[""].Data), s.InputsBefore}
}

func TestFilesTravel(t *testing.T) {
	q, folder := newSite(t, beat).connect(), filepath.Join(t.TempDir(), "files")
	request := withFiles(folder)
	want, p := meaning(request), must(pack(request))
	check(q.upload(t.Context(), p))
	check(os.RemoveAll(folder))
	c := cache{queue: q, folder: t.TempDir()}
	got := must(c.open(t.Context(), must(decode[job](encode(job{Version: version, Program: p.program}))).Program)).request
	if diff := cmp.Diff(want, meaning(got)); diff != "" {
		t.Error(diff)
	}
	if len(p.LawFiles) != 3 || len(p.objects) != 1 {
		t.Errorf("%d law files and %d objects were sent", len(p.LawFiles), len(p.objects))
	}
}

func TestExternalDataTravels(t *testing.T) {
	folder := t.TempDir()
	check(tinyonnx.Write(folder))
	p := must(pack(&driver.Request{Text: must(os.ReadFile(filepath.Join(folder, "model.onnx"))), Dir: folder, Shape: []string{"batch=2"}}))
	c := cache{folder: t.TempDir()}
	request := must(c.open(t.Context(), must(decode[job](encode(job{Version: version, Program: p.program}))).Program)).request
	if !strings.HasPrefix(request.Dir, c.folder) {
		t.Errorf("the worker reads from %q", request.Dir)
	}
	var weights []string
	for _, s := range must(measure.Load(t.Context(), *request, false)).Graph.Stages {
		for _, in := range s.Inputs() {
			if a := in.Data; a != nil && a.Len() == 6 {
				weights = append(weights, fmt.Sprint(a.Float(0), a.Float(5)))
			}
		}
	}
	if !slices.Contains(weights, "1 6") {
		t.Errorf("the worker's weights start and end with %q", weights)
	}
}

func TestAHugeFileTravelsInPieces(t *testing.T) {
	c := cache{queue: newSite(t, beat).connect()}
	text := make([]byte, 3*pieceBytes+1)
	text[pieceBytes] = 1 // so that only the first and third are alike
	p := must(pack(&driver.Request{Text: text}))
	check(c.queue.upload(t.Context(), p))
	if !bytes.Equal(must(c.fetch(t.Context(), p.Source)), text) {
		t.Error("the file has changed")
	}
	objects := must(must(c.queue.bucket(t.Context())).List(t.Context()))
	if len(objects) != 3 || slices.ContainsFunc(objects, func(o *jetstream.ObjectInfo) bool { return o.Size > pieceBytes }) {
		t.Errorf("the bucket holds %d objects, or a large one", len(objects))
	}
	_, err := c.fetch(t.Context(), file{Pieces: make([]string, 1<<22)})
	wantError(t, err, "need 32 TiB, and this")
}

// TestEverySettingTravels fails when driver.Request gains a field that nobody has thought about.
func TestEverySettingTravels(t *testing.T) {
	request := &driver.Request{
		Name: "n", Text: []byte("t"), Part: new(0), Entry: "e", LawText: "# l", NoPrelude: true,
		Drift: "d", Memory: "m", Threads: 3, ISA: ir.AVX2, Shape: []string{"n=2"}, AllSizes: true, InputsBefore: []int{1}, RandomWeights: true, RealWeights: true, Seed: 5,
	}
	paths, choosePlans := []string{"Dir", "Laws", "Weights", "Inputs"}, []string{"Plan", "Policy"}
	for field, value := range reflect.ValueOf(*request).Fields() {
		if value.IsZero() && !slices.Contains(paths, field.Name) && !slices.Contains(choosePlans, field.Name) {
			t.Errorf("%s is not tested: give it a value here, or pack the file that it names", field.Name)
		}
	}
	sent := must(decode[job](encode(job{Version: version, Program: must(pack(request)).program})))
	c := cache{folder: t.TempDir()}
	if diff := cmp.Diff(request, must(c.open(t.Context(), sent.Program)).request); diff != "" {
		t.Error(diff)
	}
}

func TestAJobCannotNameALocalPath(t *testing.T) {
	folder := t.TempDir()
	local := filepath.Join(folder, "local.laws")
	check(write(local, []byte("class local = mergeable\n")))
	importing := func(path string) []byte { return fmt.Appendf(nil, "import %q\n", filepath.ToSlash(path)) }
	laws := func(text []byte) program { return program{LawFiles: []file{{Data: text}}, LawRoots: []int{0}} }
	c := cache{folder: filepath.Join(folder, "cache")}
	for _, test := range []struct {
		program program
		want    string
	}{
		{laws(importing(local)), "is not a file of the job"},
		{laws(importing("../../local.laws")), "is not a file of the job"},
		{laws(importing("1.laws")), "is not a file of the job"},
		{laws(append([]byte("law (\n"), importing(local)...)), "0.laws:1:"},
		{program{Request: driver.Request{LawText: string(importing(local))}}, "is not a file of the job"},
		{program{Request: driver.Request{LawText: string(importing("0.laws"))}, LawFiles: []file{{}}}, "is not a file of the job"},
		{program{LawRoots: []int{0}}, "no law file 0"},
		{program{DataFiles: []file{{Name: local}}}, "not a path inside"},
		{program{DataFiles: []file{{Name: "../../../local.laws"}}}, "not a path inside"},
		{program{WeightFiles: []file{{Name: local}}}, "not the bare name"},
		{program{InputFiles: []file{{Name: "../../../../local.laws"}}}, "not the bare name"},
		{program{InputFiles: []file{{Name: ".."}}}, "not the bare name"},
		{program{InputFiles: []file{{}}}, "not the bare name"},
	} {
		_, err := c.open(t.Context(), test.program)
		wantError(t, err, test.want)
	}
	if left, _ := os.ReadDir(c.folder); len(left) != 0 {
		t.Errorf("the cache keeps %v", left)
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	c := cache{folder: t.TempDir()}
	open := func(seed int) *driver.Request {
		return must(c.open(t.Context(), program{Request: driver.Request{Seed: uint64(seed)}, InputFiles: []file{{Name: "x.npz"}}})).request
	}
	used := open(0)
	for seed := range 3 * cachedPrograms {
		if open(seed); open(0) != used {
			t.Fatal("a program in use was unpacked again")
		}
	}
	if kept := len(must(os.ReadDir(c.folder))); kept != cachedPrograms {
		t.Errorf("%d programs are kept", kept)
	}
}

func TestLargeFilesAreStoredOnceAndMended(t *testing.T) {
	s := newSite(t, beat)
	request, key := large(), digest(large().Text)
	measuring := func(ctx context.Context, j measure.Job, timeout time.Duration) (costpolicy.Measurement, error) {
		if digest(j.Program.Text) != key {
			t.Error("the text has changed")
		}
		return s.echo(ctx, j, timeout)
	}
	w := s.work(zen, measuring)
	r := s.runner()
	bucket := must(r.bucket(t.Context()))
	s.expect(r, numbered(request, 1, 3))()
	first := must(bucket.GetInfo(t.Context(), key))
	s.expect(r, numbered(large(), 1, 3))()
	if must(bucket.GetInfo(t.Context(), key)).NUID != first.NUID {
		t.Error("the file was stored twice")
	}
	if ttl := must(bucket.Status(t.Context())).TTL(); ttl != time.Hour {
		t.Errorf("files are kept for %v", ttl)
	}

	must(bucket.PutString(t.Context(), key, "damaged"))
	s.expect(r, numbered(request, 1, 3))()
	if s.noted("cannot fetch") {
		t.Error("the worker fetched a file that it had")
	}
	w.stop()
	w.count()
	s.work(zen, measuring)
	s.expect(r, numbered(request, 1, 3))()
	if !s.noted("do not match its digest") {
		t.Error("the damage was not seen")
	}

	b, job := new(batch), new(task)
	miss := encode(report{Version: version, Event: noFile, Error: "gone"})
	for range maxAttempts - 1 {
		check(errors.Join(b.record(job, miss, ""), b.record(job, miss, "")))
		job.lacksFile = false // as when it is sent again
	}
	wantError(t, b.record(job, miss, ""), "refused a job: gone")
}

func TestRealMeasurements(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	s := newSite(t, steadyBeat)
	remote, local := child.NewProcess([]string{must(os.Executable()), "measure"}, 0), child.NewProcess([]string{must(os.Executable()), "measure"}, forever)
	t.Cleanup(remote.Close)
	defer local.Close()
	s.work(ir.Host(), remote.Measure)
	r := s.runner()

	const empty = "lawloom plan 1\n"
	product, sample := withFiles(t.TempDir()), &driver.Request{Text: []byte(corpus.MustFind("matmul").At(8, 8, 8).Text)}
	jobs := []measure.Job{
		{Program: product, Baseline: empty, Plan: empty + "vectorize %c d1"},
		{Program: product, Baseline: empty, Plan: empty + "vectorize %nothing d1"},
		{Program: sample, Baseline: empty, Plan: empty},
	}
	want := must(local.Run(t.Context(), jobs))
	for i, m := range must(r.Run(t.Context(), jobs)) {
		if m.CodeBytes != want[i].CodeBytes || m.Failure != want[i].Failure || (m.Speedup() > 0) != (i != 1) {
			t.Errorf("job %d gives %+v, and %+v locally", i, m, want[i])
		}
	}

	partZero, badWeights := *sample, *sample
	partZero.Part, badWeights.Weights = new(0), []string{product.Laws[1]}
	for _, program := range []*driver.Request{{Name: "bad.mlir", Text: []byte("func.func @main( {")}, &partZero, {Inputs: []string{"absent.npz"}}, &badWeights} {
		bad := []measure.Job{{Program: program, Baseline: empty, Plan: empty}}
		_, want := local.Run(t.Context(), bad)
		_, err := r.Run(t.Context(), bad)
		if _, ok := errors.AsType[diag.Rendered](err); !ok || strings.Contains(err.Error(), "lawloom-worker") || program.Weights == nil && program.Inputs == nil && !errors.Is(err, want) {
			t.Errorf("got %v, and locally %v", err, want)
		}
	}
	r.demand.Timeout = time.Nanosecond
	_, err := r.Run(t.Context(), jobs[:1])
	wantError(t, err, "it did not finish in 1ns")
}
