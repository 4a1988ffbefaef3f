package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
)

// tunable writes a program, and returns its path and that of its plan.
func tunable(t *testing.T) (program, plan string) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	folder := t.TempDir()
	program = filepath.Join(folder, "softmax.mlir")
	put(t, program, corpus.MustFind("softmax").Text(40, 300))
	return program, filepath.Join(folder, "softmax.plan")
}

func verifyPlan(t *testing.T, program, plan string) {
	if out, err := exec.CommandContext(t.Context(), "lawloom", "verify", program, "--plan", plan).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestAnInterruptedTunerLeavesItsBest(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	program, plan := tunable(t)
	var out strings.Builder
	tuner := exec.CommandContext(t.Context(), "lawloom", "tune", program, "-o", plan, "--time", "1h")
	tuner.Stdout, tuner.Stderr = &out, &out
	succeed(t, tuner.Start())
	ended := make(chan error)
	go func() { ended <- tuner.Wait() }()
	for _, err := os.Stat(plan); err != nil; _, err = os.Stat(plan) {
		select {
		case err := <-ended:
			t.Fatalf("%v\n%s", err, &out)
		case <-time.After(10 * time.Millisecond):
		}
	}
	succeed(t, tuner.Process.Signal(os.Interrupt))
	if err := <-ended; err != nil || !strings.Contains(out.String(), "as fast as the analytic plan") {
		t.Fatalf("%v\n%s", err, &out)
	}
	verifyPlan(t, program, plan)
}

func TestThePythonAgentMakesAPlan(t *testing.T) {
	if testing.Short() {
		t.Skip("it measures whole episodes")
	}
	upstream.Installed(t, "python3")
	program, plan := tunable(t)
	text, err := exec.CommandContext(t.Context(), "python3", "../../docs/examples/agent.py", program, "--as-written").Output()
	if err != nil || !strings.Contains(string(text), "times as fast as at the start") {
		t.Fatalf("%v\n%s", err, text)
	}
	put(t, plan, string(text))
	verifyPlan(t, program, plan)
}
