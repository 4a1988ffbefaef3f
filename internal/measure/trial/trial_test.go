package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/measure/work"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// A faulty server is the real one, but for the faults that a job's plan or baseline names.
type faulty struct {
	server
	inputs []*ir.Array
	loads  int
}

func (f *faulty) prepare(ctx context.Context, job Job) error {
	misbehave(job.Baseline)
	if job.Program != nil {
		f.loads++
	}
	if job.Plan == "wrong" { // a rig whose inputs we hold
		loaded := must(job.Program.Load(ctx, false))
		f.rig = measure.NewRig(must(driver.Prepare(loaded.Graph, must(job.Program.Options()))), loaded.Inputs)
		f.inputs, job.Program = loaded.Inputs, nil
	}
	return f.server.prepare(ctx, job)
}

func (f *faulty) measure(ctx context.Context, job Job) (costpolicy.Measurement, error) {
	switch misbehave(job.Plan); job.Plan {
	case "loads":
		return costpolicy.Measurement{Failure: fmt.Sprint(f.loads)}, nil
	case "wrong": // as if the plan's code had a fault
		f.inputs[0].SetFloat(0, 100)
		job.Plan = empty
	}
	return f.server.measure(ctx, job)
}

func misbehave(how string) {
	switch how {
	case "crash":
		panic("out of cheese")
	case "exit":
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	}
}

func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "honest":
		_ = Serve(context.Background(), os.Stdin, os.Stdout)
	case "faulty":
		_ = serve(context.Background(), os.Stdin, os.Stdout, new(faulty))
	default:
		m.Run()
	}
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

const empty = "lawloom plan 1\n"

func softmax() *work.Spec {
	return &work.Spec{Name: "softmax.mlir", Text: must(os.ReadFile("../../../realize/testdata/softmax.mlir")), Threads: 1}
}

func start(t *testing.T, child string) *Process {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	p := NewProcess([]string{must(os.Executable()), child}, time.Hour)
	t.Cleanup(p.Close)
	return p
}

func wantMeasured(t *testing.T, p *Process, program *work.Spec) {
	t.Helper()
	ms, err := p.Run(t.Context(), []Job{{program, empty, empty, 1}})
	if err != nil || ms[0].Failure != "" || ms[0].Seconds <= 0 || ms[0].BaselineSeconds <= 0 || ms[0].CodeBytes <= 0 {
		t.Fatalf("a sound job gives %+v, %v", ms, err)
	}
}

func TestMeasurerKeepsTheOrderOfPlans(t *testing.T) {
	var plans []realize.Plan
	for _, steps := range []string{"vectorize %s d1", "vectorize %nothing d1", "vectorize %s d1\nunroll %s d0=4 d1=4"} {
		plans = append(plans, must(realize.ParsePlan("plan", []byte(empty+steps))))
	}
	ms := must(Measurer(start(t, "honest"), *softmax()).Measure(t.Context(), realize.Plan{}, plans, 2))
	if ms[0].Speedup() <= 0 || !strings.Contains(ms[1].Failure, "there is no stage") || ms[2].CodeBytes <= ms[0].CodeBytes {
		t.Errorf("got %+v", ms)
	}
}

func TestABadPlanLosesOneTrial(t *testing.T) {
	p := start(t, "faulty")
	for plan, want := range map[string]string{
		"crash": "its process crashed: panic: out of cheese", "exit": "its process crashed: exit status 3", "nonsense": "<plan>:1:1",
	} {
		program := softmax()
		ms := must(p.Run(t.Context(), []Job{{program, empty, plan, 1}, {program, empty, empty, 1}}))
		if !strings.Contains(ms[0].Failure, want) || ms[1].Speedup() <= 0 {
			t.Errorf("%s, and then a sound plan: got %+v, want %q first", plan, ms, want)
		}
	}
}

func TestWrongResult(t *testing.T) {
	p := start(t, "faulty")
	if m := must(p.Run(t.Context(), []Job{{softmax(), empty, "wrong", 1}}))[0]; !strings.Contains(m.Failure, "of result0 is") || m.Seconds != 0 {
		t.Errorf("got %+v", m)
	}
	wantMeasured(t, p, softmax())
}

func TestHang(t *testing.T) {
	p, program := start(t, "faulty"), softmax()
	wantMeasured(t, p, program) // so that the limit is not spent on loading
	if m, err := p.Measure(t.Context(), Job{program, empty, "hang", 1}, 500*time.Millisecond); err != nil || m.Failure != "it did not finish in 500ms" {
		t.Errorf("got %+v, %v", m, err)
	}
	if _, err := p.Measure(t.Context(), Job{program, "hang", empty, 1}, 50*time.Millisecond); err == nil || !strings.Contains(err.Error(), "baseline of softmax.mlir: it did not finish") {
		t.Errorf("a baseline that hangs gives %v", err)
	}
	wantMeasured(t, p, program)
}

func TestErrorsOfAProgramAreNotThoseOfAPlan(t *testing.T) {
	p, sound, partZero := start(t, "faulty"), softmax(), softmax()
	partZero.Part = new(0)
	for _, c := range []struct {
		program        *work.Spec
		baseline, want string
	}{
		{&work.Spec{Name: "bad.mlir", Text: []byte("func.func @main( {")}, empty, "bad.mlir:1:"},
		{&work.Spec{}, empty, "has no func.func"},
		{partZero, empty, "has no part 0"},
		{sound, "nonsense", "<baseline>:1:1"},
		{sound, empty + "inline %nothing", "there is no stage"},
		{sound, "crash", "baseline of softmax.mlir: its process crashed: panic: out of cheese"},
	} {
		for range 2 { // since the second job has the same pointer
			_, err := p.Run(t.Context(), []Job{{c.program, c.baseline, empty, 1}})
			if _, ok := errors.AsType[diag.Rendered](err); !ok || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %#v, want %q", err, c.want)
			}
		}
		wantMeasured(t, p, sound)
	}
	if _, err := p.Run(t.Context(), []Job{{nil, empty, empty, 1}}); err == nil {
		t.Error("a job with no program was measured on the last one")
	}
}

func TestAProgramIsLoadedOnce(t *testing.T) {
	a, b := softmax(), &work.Spec{Text: []byte(corpus.MustFind("matmul").At(4, 4, 4).Text)}
	loads := ""
	for _, m := range must(start(t, "faulty").Run(t.Context(), []Job{{a, empty, "loads", 1}, {a, empty, "loads", 1}, {b, empty, "loads", 1}, {b, empty, "loads", 1}})) {
		loads += m.Failure
	}
	if loads != "1122" {
		t.Errorf("the counts of loads are %s", loads)
	}
}

func TestAChildThatDiedIdleCostsNoTrial(t *testing.T) {
	p, program := start(t, "honest"), softmax()
	wantMeasured(t, p, program)
	if err := p.child.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wantMeasured(t, p, program)
}

func TestCancellation(t *testing.T) {
	p, program := start(t, "faulty"), softmax()
	wantMeasured(t, p, program)
	child := p.child
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	for _, plan := range []string{"hang", empty} {
		if _, err := p.Run(ctx, []Job{{program, empty, plan, 1}}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
	if child.ProcessState == nil {
		t.Error("the child still runs")
	}
	wantMeasured(t, p, program)
}

func TestACommandThatCannotStart(t *testing.T) {
	if _, err := NewProcess([]string{t.TempDir() + "/absent"}, time.Hour).Run(t.Context(), []Job{{Program: softmax()}}); err == nil {
		t.Error("no error")
	}
}
