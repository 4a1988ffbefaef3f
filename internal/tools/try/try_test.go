package try

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/internal/measure/child"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// workers are what this test's binary can be started as.
var workers = map[string]func(){
	"honest": func() { _ = child.Serve(context.Background(), os.Stdin, os.Stdout) },
	"crash":  func() { panic("out of cheese") },
	"hang":   func() { _, _ = io.Copy(io.Discard, os.Stdin) },
	"mute":   func() {},
	"wrong": func() { // as if a plan's code had a fault
		var m struct {
			Program driver.Request
			Task    child.Task
		}
		must(0, gob.NewDecoder(os.Stdin).Decode(&m))
		r := must(m.Task.Run(context.Background(), &child.Session{Program: m.Program})).(*reply)
		if m.Task.(task).Goal == run {
			r.Results[0].SetFloat(7, r.Results[0].Float(7)+0.01)
		}
		clear(r.Passed)
		replies := gob.NewEncoder(os.Stdout)
		must(0, errors.Join(replies.Encode(""), replies.Encode(r)))
	},
}

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && workers[os.Args[1]] != nil {
		workers[os.Args[1]]()
		return
	}
	m.Run()
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func evaluator(t *testing.T, worker string, request driver.Request) *Evaluator {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	return New([]string{must(os.Executable()), worker}, request, Limits{Timing: time.Millisecond, Timeout: time.Hour})
}

func file(path, drift, memory string) driver.Request {
	return driver.Request{Name: path, Text: must(os.ReadFile(path)), Drift: drift, Memory: memory}
}

const (
	softmax = "../../../realize/testdata/softmax.mlir"
	sweep   = "testdata/sweep.mlir"
)

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		request     driver.Request
		steps, want string
	}{
		{file(softmax, "", ""), "vectorize %s d1;  polish %s", `invalid at 1:19: unknown step "polish"`},
		{file(softmax, "", ""), "// a; b\nlawloom plan 1\r\n  tile %s d0", "invalid at 3:3: this step is written"},
		{file(softmax, "", ""), "vectorize %nothing d0", "invalid at 1:1: vectorize %nothing d0: there is no stage"},
		{file(softmax, "", ""), "vectorize %s d9", "invalid at 1:1: vectorize %s d9: %s has 3 loops"},
		{file(softmax, "", ""), "inline \x1b[2J", "invalid at 1:1: inline  [2J:"},
		{file(softmax, "", ""), "tile %s d2=8", "illegal at 1:1: tile %s d2=8: %s is not tile_localizable"},
		{file(softmax, "1e-12", ""), "online %max %sum d1", "over budget at 1:1: online %max %sum d1: its drift"},
		{file(softmax, "", "1KiB"), "", "over budget: the plan needs"},
		{file(softmax, "", ""), "online %max %sum d1", "within 2.0e-04"},
		{file(softmax, "exact", ""), "tile %s d0=8; vectorize %s d1", "check: the same bits"},
		{file(sweep, "", ""), "parallelize %a.1:s0 d1", "illegal at 1:1"},
		{file(sweep, "", ""), "shift %a.1:s0 d1", "no solution at 1:1"},
		{file(sweep, "", ""), "tile %a.1:s0 d0=4 d1=8", "illegal at 1:1"},
		{file(sweep, "exact", ""), "skew %a.1:s0 d0 d1; tile %a.1:s0 d0=4 d1=8", "check: the same bits"},
	} {
		t.Run(c.steps, func(t *testing.T) {
			t.Parallel()
			if got := must(evaluator(t, "honest", c.request).Try(t.Context(), c.steps)).String(); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestBaselinesAreMeasuredOnce(t *testing.T) {
	b := evaluator(t, "honest", file(softmax, "", ""))
	first, second := must(b.Default(t.Context())), must(b.Try(t.Context(), ""))
	if second.Plan == first.Plan || second.DefaultSeconds != first.Seconds || second.WrittenSeconds != first.WrittenSeconds ||
		second.Speedup != second.WrittenSeconds/second.Seconds || second.SpeedupOverDefault != first.Seconds/second.Seconds {
		t.Errorf("the answers are %+v and %+v", *first, *second)
	}
}

func TestFaultsAreAnswers(t *testing.T) {
	for worker, want := range map[string]string{
		"crash": "its process crashed: panic: out of cheese",
		"mute":  "its process crashed: ",
		"hang":  "it did not finish in 50ms",
		"wrong": "element 7 of result0 is ",
	} {
		b := evaluator(t, worker, file(softmax, "", ""))
		if worker == "hang" {
			b.limits.Timeout = 50 * time.Millisecond
		}
		if a := must(b.Try(t.Context(), "vectorize %s d1")); a.Verdict != Failed || !strings.HasPrefix(a.Reason, want) {
			t.Errorf("%s: %s", worker, a)
		}
	}
}

func TestCancellingIsNoVerdict(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if a, err := evaluator(t, "hang", driver.Request{}).Try(ctx, ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v and %v", a, err)
	}
}

func TestABadProgramIsAnError(t *testing.T) {
	_, err := evaluator(t, "honest", driver.Request{Name: "bad.mlir", Text: []byte("func.func @main( {")}).Try(t.Context(), "nonsense")
	if err == nil || !strings.HasPrefix(diag.Render(err), "bad.mlir:1:") || !strings.Contains(diag.Render(err), "^") {
		t.Errorf("got %v", err)
	}
}

// Correct plans that miss the tolerance pass by a second test.
func TestSecondOpinions(t *testing.T) {
	t.Parallel()
	const length = 256
	sum := func(x *ir.Array) driver.Request {
		return driver.Request{Name: "sum.mlir", Text: fmt.Appendf(nil, `func.func @main(%%x: tensor<%[1]dx%[2]s>) -> tensor<%[2]s> {
			%%zero = arith.constant dense<0.0> : tensor<%[2]s>
			%%s = linalg.reduce { arith.addf } ins(%%x : tensor<%[1]dx%[2]s>) outs(%%zero : tensor<%[2]s>) dimensions = [0]
			return %%s : tensor<%[2]s>
		}`, x.Len(), x.Type)}
	}
	tenths := arrays.Generate(ir.F32, []int{1 << 18}, func() float64 { return 0.1 })
	cancelling := ir.NewArray(ir.F64, length)
	for i := range length / 2 {
		cancelling.SetFloat(i, 1/float64(i+1)+1e-12)
		cancelling.SetFloat(length/2+i, -1/float64(i+1))
	}
	for want, x := range map[string]*ir.Array{"nearer to that in f64": tenths, "the last bit of the inputs": cancelling} {
		request := sum(x)
		request.Inputs = []string{filepath.Join(t.TempDir(), "x.npz")}
		must(0, arrayfile.Write(request.Inputs[0], arrayfile.Set{"arg0": x}))
		if a := must(evaluator(t, "honest", request).Try(t.Context(), "vectorize %s d0")); !strings.Contains(a.Check, want) {
			t.Errorf("got %s, want %s", a, want)
		}
	}
}

// The default plan for numbers, with the names put back, is a plan for the names.
func TestAnonymousPlansAreRestored(t *testing.T) {
	t.Parallel()
	for _, request := range []driver.Request{
		file(sweep, "", ""),
		file("testdata/sums.mlir", "", ""),
		{Text: []byte(strings.NewReplacer("%arg0", "%t1", "%arg1", "%t0").Replace(corpus.MustFind("attention").At(2, 40, 300, 16).Text))},
	} {
		b := evaluator(t, "honest", request)
		if hidden, named := must(b.Anonymous().Default(t.Context())), must(b.Default(t.Context())); hidden.Plan != named.Plan || hidden.Schedule == named.Schedule {
			t.Errorf("anonymously:\n%s%s\nby name:\n%s%s", hidden.Plan, hidden.Schedule, named.Plan, named.Schedule)
		}
	}
}

func TestAGivenPlanIsAnonymousToo(t *testing.T) {
	t.Parallel()
	request := file(softmax, "", "")
	request.Plan = filepath.Join(t.TempDir(), "given.plan")
	must(0, os.WriteFile(request.Plan, []byte("lawloom plan 2\n"+"vectorize %s d1\npack %s %b\nvectorize %s.%b d1\nvectorize %sum d0\n"), 0o666))
	text, refusal, err := evaluator(t, "honest", request).Anonymous().Show(t.Context(), nil, "plan")
	if err != nil || refusal != nil || !strings.Contains(text, "pack %t3 %t1\n  vectorize %t3.%t1 d1\n  vectorize %t8 d0") {
		t.Errorf("got %q, %v and %v", text, refusal, err)
	}
}
