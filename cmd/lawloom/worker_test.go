package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/measure/child"
	"github.com/lawloom/lawloom/internal/testkit/natsserver"
	"github.com/lawloom/lawloom/ir"
)

// startNATS returns the address of a server on loopback, whose token is sesame.
func startNATS(t *testing.T) string {
	return natsserver.New(t, "authorization {token: sesame}").Address()
}

func runnersFor(t *testing.T, args ...string) ([]measure.Runner, error) {
	var flags runnerFlags
	_, err := kong.Must(&flags).Parse(args)
	succeed(t, err)
	runners, end, err := flags.runners(t.Context(), &console{err: io.Discard})
	if err == nil {
		t.Cleanup(end)
	}
	return runners, err
}

func TestWorker(t *testing.T) {
	if !ir.AVX2.Runs() || runtime.GOOS == "windows" {
		t.Skip("needs generated code and signals")
	}
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		host, temporary := startNATS(t), t.TempDir()
		url := "nats://sesame@" + host
		var output bytes.Buffer
		worker := exec.CommandContext(t.Context(), "lawloom", "worker", "--nats", url)
		worker.Stdout, worker.Stderr, worker.Env = &output, &output, append(os.Environ(), "TMPDIR="+temporary)
		succeed(t, worker.Start())

		runners, err := runnersFor(t, "--nats", url, "--cpu", ir.Host().Model)
		if err != nil || len(runners) != 1 || runners[0].Machine().Model != ir.Host().Model || runners[0].Width() != 1 {
			t.Fatalf("got %v, %v", runners, err)
		}
		const empty = "lawloom plan 1\n"
		program := &driver.Request{Text: []byte(corpus.MustFind("matmul").At(8, 8, 8).Text)}
		ms, err := runners[0].Run(t.Context(), []measure.Job{{Program: program, Baseline: empty, Plan: empty}, {Program: program, Baseline: empty, Plan: "?"}})
		if err != nil || ms[0].Speedup() <= 0 || !strings.Contains(ms[1].Failure, "<plan>:1:1") {
			t.Errorf("got %+v, %v", ms, err)
		}

		succeed(t, worker.Process.Signal(signal))
		err = worker.Wait()
		if text := output.String(); err != nil || !strings.HasSuffix(text, "for nats://"+host+"\nmeasured 2 jobs\n") || strings.Contains(text, "sesame") {
			t.Errorf("after %v the worker gives %v, and prints\n%s", signal, err, text)
		}
		if left, _ := os.ReadDir(temporary); len(left) != 0 {
			t.Errorf("the worker leaves %v", left)
		}
	}
}

func TestRunnerFlags(t *testing.T) {
	t.Parallel()
	if runners, err := runnersFor(t); err != nil || len(runners) != 1 {
		t.Fatalf("got %v, %v", runners, err)
	} else if _, isLocal := runners[0].(*child.Process); !isLocal {
		t.Errorf("without --nats, the runner is a %T", runners[0])
	}
	host, absent := startNATS(t), t.TempDir()+"/absent"
	url := "--nats=nats://sesame@" + host
	for want, args := range map[string][]string{
		"--timeout must be positive":       {"--timeout=0"},
		"--wait cannot be negative":        {url, "--wait=-1s"},
		"--cpu, ":                          {"--cpu=AMD-25-17"},
		"need --nats":                      {"--nats-creds=x"},
		"the NATS URL is not like":         {"--nats="},
		"Authorization Violation":          {"--nats=nats://" + host},
		"no worker of the kind Z80":        {url, "--cpu=Z80", "--wait=0"},
		"absent.creds":                     {url, "--nats-creds", absent + ".creds"},
		"error loading or parsing rootCA":  {url, "--nats-ca", absent},
		"error loading client certificate": {url, "--nats-cert", absent, "--nats-key", absent},
	} {
		if _, err := runnersFor(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", args, err, want)
		}
	}
	if out, err := exec.CommandContext(t.Context(), "lawloom", "worker").CombinedOutput(); err == nil || !strings.Contains(string(out), "missing flags: --nats") {
		t.Errorf("a worker without a URL gives %v, and prints %s", err, out)
	}
}

// TestTuneOnAWorker does what docs/reference/agents.md shows, with a process for each of the server, the worker and tune.
func TestTuneOnAWorker(t *testing.T) {
	if !ir.AVX2.Runs() || runtime.GOOS == "windows" {
		t.Skip("needs generated code and signals")
	}
	t.Parallel()
	url, plan := "nats://sesame@"+startNATS(t), filepath.Join(t.TempDir(), "tuned.plan")
	var account bytes.Buffer
	worker := exec.CommandContext(t.Context(), "lawloom", "worker", "--nats", url)
	worker.Stdout, worker.Env = &account, append(os.Environ(), "TMPDIR="+t.TempDir())
	succeed(t, worker.Start())
	for _, step := range []struct {
		args []string
		want string
	}{
		{[]string{"tune", "-", "--nats", url, "--trials", "4", "-o", plan}, "4 trials: "},
		{[]string{"verify", "-", "--plan", plan}, "ok: "},
		{[]string{"tune", "testdata/open.mlir", "--nats", url, "--trials", "2", "--dynamic", "--shape", "a=20x32", "-o", plan}, "2 trials: "},
		{[]string{"verify", "testdata/open.mlir", "--plan", plan, "--shape", "a=37x32"}, "ok: "},
	} {
		command := exec.CommandContext(t.Context(), "lawloom", step.args...)
		command.Stdin = strings.NewReader(corpus.MustFind("matmul").Text(32, 32, 32))
		if out, err := command.CombinedOutput(); err != nil || !strings.Contains(string(out), step.want) || strings.Contains(string(out), "failed") {
			t.Errorf("%s gives %v, and prints\n%s", step.args[0], err, out)
		}
	}
	succeed(t, errors.Join(worker.Process.Signal(os.Interrupt), worker.Wait()))
	var jobs int
	if _, err := fmt.Sscanf(account.String(), "measured %d jobs", &jobs); err != nil || jobs < 4 {
		t.Errorf("the worker says %q", &account)
	}
}
