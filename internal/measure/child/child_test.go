package child

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// A faulty task is a real one, but for the faults that its plan names.
type faulty struct{ Task }

// loads counts the programs that a faulty child has loaded.
var loads int

func (f faulty) Run(ctx context.Context, s *Session) (any, error) {
	switch t := f.Task.(type) {
	case setBaseline:
		if misbehave(t.Plan); s.comparer == nil {
			loads++
		}
	case comparePlan:
		switch misbehave(t.Plan); t.Plan {
		case "loads":
			return costpolicy.Measurement{Failure: fmt.Sprint(loads)}, nil
		case "wrong": // as if the plan's code had a fault: an input changes after the baseline has run
			p := must(measure.Load(ctx, s.Program, false))
			s.comparer = measure.NewComparer(must(driver.Prepare(p.Graph, must(s.Program.Options()))), p.Inputs)
			must(s.comparer.Measure(ctx, s.baseline, nil, 0))
			p.Inputs[0].SetFloat(0, 100)
			return comparePlan{empty, 1}.Run(ctx, s)
		}
	}
	return f.Task.Run(ctx, s)
}

// withFaults returns the messages of a stream, each with its task made faulty.
func withFaults(in io.Reader) io.Reader {
	gob.Register(faulty{})
	r, w := io.Pipe()
	go func() {
		for from, to := gob.NewDecoder(in), gob.NewEncoder(w); ; {
			var m message
			must(0, from.Decode(&m))
			m.Task = faulty{m.Task}
			must(0, to.Encode(m))
		}
	}()
	return r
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
		_ = Serve(context.Background(), withFaults(os.Stdin), os.Stdout)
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

func softmax() *driver.Request {
	return &driver.Request{Name: "softmax.mlir", Text: must(os.ReadFile("../../../realize/testdata/softmax.mlir")), Threads: 1}
}

func newProcess(t *testing.T, child string) *Process {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	p := NewProcess([]string{must(os.Executable()), child}, time.Hour)
	t.Cleanup(p.Close)
	return p
}

func wantMeasured(t *testing.T, p *Process, program *driver.Request) {
	t.Helper()
	ms, err := p.Run(t.Context(), []measure.Job{{Program: program, Baseline: empty, Plan: empty}})
	if err != nil || ms[0].Failure != "" || ms[0].Seconds <= 0 || ms[0].BaselineSeconds <= 0 || ms[0].CodeBytes <= 0 {
		t.Fatalf("a sound job gives %+v, %v", ms, err)
	}
}

func TestMeasurerKeepsTheOrderOfPlans(t *testing.T) {
	var plans []realize.Plan
	for _, steps := range []string{"vectorize %s d1", "vectorize %nothing d1", "vectorize %s d1\nunroll %s d0=4 d1=4"} {
		plans = append(plans, must(realize.ParsePlan("plan", []byte(empty+steps))))
	}
	ms := must(measure.Measurer(newProcess(t, "honest"), *softmax()).Measure(t.Context(), realize.Plan{}, plans, 2))
	if ms[0].Speedup() <= 0 || !strings.Contains(ms[1].Failure, "there is no stage") || ms[2].CodeBytes <= ms[0].CodeBytes {
		t.Errorf("got %+v", ms)
	}
}

func TestABadPlanLosesOneTrial(t *testing.T) {
	p := newProcess(t, "faulty")
	for plan, want := range map[string]string{
		"crash": "its process crashed: panic: out of cheese", "exit": "its process crashed: exit status 3", "nonsense": "<plan>:1:1",
	} {
		program := softmax()
		ms := must(p.Run(t.Context(), []measure.Job{{Program: program, Baseline: empty, Plan: plan}, {Program: program, Baseline: empty, Plan: empty}}))
		if !strings.Contains(ms[0].Failure, want) || ms[1].Speedup() <= 0 {
			t.Errorf("%s, and then a sound plan: got %+v, want %q first", plan, ms, want)
		}
	}
}

func TestWrongResult(t *testing.T) {
	p := newProcess(t, "faulty")
	if m := must(p.Run(t.Context(), []measure.Job{{Program: softmax(), Baseline: empty, Plan: "wrong"}}))[0]; !strings.Contains(m.Failure, "of result0 is") || m.Seconds != 0 {
		t.Errorf("got %+v", m)
	}
	wantMeasured(t, p, softmax())
}

func TestHang(t *testing.T) {
	p, program := newProcess(t, "faulty"), softmax()
	wantMeasured(t, p, program) // so that the limit is not spent on loading
	if m, err := p.Measure(t.Context(), measure.Job{Program: program, Baseline: empty, Plan: "hang"}, 500*time.Millisecond); err != nil || m.Failure != "it did not finish in 500ms" {
		t.Errorf("got %+v, %v", m, err)
	}
	if _, err := p.Measure(t.Context(), measure.Job{Program: program, Baseline: "hang", Plan: empty}, 50*time.Millisecond); err == nil || !strings.Contains(err.Error(), "baseline of softmax.mlir: it did not finish") {
		t.Errorf("a baseline that hangs gives %v", err)
	}
	wantMeasured(t, p, program)
}

func TestErrorsOfAProgramAreNotThoseOfAPlan(t *testing.T) {
	p, sound, partZero := newProcess(t, "faulty"), softmax(), softmax()
	partZero.Part = new(0)
	for _, c := range []struct {
		program        *driver.Request
		baseline, want string
	}{
		{&driver.Request{Name: "bad.mlir", Text: []byte("func.func @main( {")}, empty, "bad.mlir:1:"},
		{&driver.Request{}, empty, "has no func.func"},
		{partZero, empty, "has no part 0"},
		{sound, "nonsense", "<baseline>:1:1"},
		{sound, empty + "inline %nothing", "there is no stage"},
		{sound, "crash", "baseline of softmax.mlir: its process crashed: panic: out of cheese"},
	} {
		for range 2 { // since the second job has the same pointer
			_, err := p.Run(t.Context(), []measure.Job{{Program: c.program, Baseline: c.baseline, Plan: empty}})
			if _, ok := errors.AsType[diag.Rendered](err); !ok || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %#v, want %q", err, c.want)
			}
		}
		wantMeasured(t, p, sound)
	}
	if _, err := p.Run(t.Context(), []measure.Job{{Program: nil, Baseline: empty, Plan: empty}}); err == nil {
		t.Error("a job with no program was measured on the last one")
	}
}

func TestAProgramIsLoadedOnce(t *testing.T) {
	a, b := softmax(), &driver.Request{Text: []byte(corpus.MustFind("matmul").At(4, 4, 4).Text)}
	counts := ""
	for _, m := range must(newProcess(t, "faulty").Run(t.Context(), []measure.Job{{Program: a, Baseline: empty, Plan: "loads"}, {Program: a, Baseline: empty, Plan: "loads"}, {Program: b, Baseline: empty, Plan: "loads"}, {Program: b, Baseline: empty, Plan: "loads"}})) {
		counts += m.Failure
	}
	if counts != "1122" {
		t.Errorf("the counts of loads are %s", counts)
	}
}

func TestAChildThatDiedIdleCostsNoTrial(t *testing.T) {
	p, program := newProcess(t, "honest"), softmax()
	wantMeasured(t, p, program)
	if err := p.child.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wantMeasured(t, p, program)
}

func TestCancellation(t *testing.T) {
	p, program := newProcess(t, "faulty"), softmax()
	wantMeasured(t, p, program)
	child := p.child
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	for _, plan := range []string{"hang", empty} {
		if _, err := p.Run(ctx, []measure.Job{{Program: program, Baseline: empty, Plan: plan}}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
	if child.ProcessState == nil {
		t.Error("the child still runs")
	}
	wantMeasured(t, p, program)
}

func TestACommandThatCannotStart(t *testing.T) {
	if _, err := NewProcess([]string{t.TempDir() + "/absent"}, time.Hour).Run(t.Context(), []measure.Job{{Program: softmax()}}); err == nil {
		t.Error("no error")
	}
}

func TestAChildEndsWithoutItsParent(t *testing.T) {
	var orphaned bytes.Buffer
	must(0, gob.NewEncoder(&orphaned).Encode(message{Parent: -1, Program: softmax(), Task: setBaseline{"hang"}}))
	c := exec.CommandContext(t.Context(), must(os.Executable()), "faulty")
	stdin := must(c.StdinPipe()) // which stays open
	must(stdin.Write(orphaned.Bytes()))
	if out, _ := c.CombinedOutput(); c.ProcessState.ExitCode() != 1 {
		t.Errorf("it ends with %v, and prints %q", c.ProcessState, out)
	}
}
