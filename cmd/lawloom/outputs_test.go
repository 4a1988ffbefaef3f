//go:build unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
)

func TestEveryCommandWithAnOutputIsChecked(t *testing.T) {
	for _, command := range newParser(&console{}).Model.Children {
		_, checked := command.Target.Addr().Interface().(writer)
		for _, flag := range command.Flags {
			if flag.Name == "output" && !checked {
				t.Errorf("%s does not say which files it reads", command.Name)
			}
		}
	}
}

func TestNoOutputReplacesAnInput(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.Mkdir("laws", 0o777))
	texts := map[string]string{
		"p.mlir": corpus.MustFind("softmax").Text(4, 8), "laws/a.laws": "import \"b.laws\"\n", "laws/b.laws": "import \"../c.laws\"\n", "c.laws": "// nothing\n",
		"my.plan": "plan", "my.policy": "policy", "in.npz": "inputs", "w.npz": "weights",
	}
	for name, text := range texts {
		put(t, name, text)
	}
	const shared = " p.mlir --laws laws/a.laws --policy my.policy --weights w.npz"
	for _, line := range []string{
		"run" + shared + " --plan my.plan --inputs in.npz -o", "report" + shared + " --plan my.plan --inputs in.npz -o", "tune" + shared + " --inputs in.npz -o",
		"agent" + shared + " --plan my.plan --inputs in.npz --endpoint none --model none -o", "opt" + shared + " --plan my.plan --part 1 -o",
		"build" + shared + " --plan my.plan --header x.h -o", "build" + shared + " -o x.o --header",
	} {
		for name, text := range texts {
			if !strings.Contains(line, name) && filepath.Ext(name) != ".laws" {
				continue
			}
			succeed(t, errors.Join(os.Symlink(name, "soft.npz"), os.Link(name, "hard.npz")))
			for _, output := range []string{name, "laws/../" + name, "soft.npz", "hard.npz"} {
				err := execute(append(strings.Fields(line), output), &console{})
				if err == nil || !strings.Contains(err.Error(), "is an input, and would be overwritten") || readPage(t, name) != text {
					t.Errorf("%s %s, for %s: %v", line, output, name, err)
				}
			}
			succeed(t, errors.Join(os.Remove("soft.npz"), os.Remove("hard.npz")))
		}
	}

	program, err := os.Open("p.mlir")
	succeed(t, err)
	defer program.Close()
	if err := execute([]string{"report", "-", "-o", "p.mlir"}, &console{in: program}); err == nil || !strings.Contains(err.Error(), "the same file as standard input") {
		t.Error(err)
	}
}

func TestASignalLeavesNoTemporaryFile(t *testing.T) {
	program := filepath.Join(t.TempDir(), "fill.mlir")
	put(t, program, `!t = tensor<8388608xf32>
func.func @main(%x: f32) -> !t {
  %e = tensor.empty() : !t
  %y = linalg.fill ins(%x : f32) outs(%e : !t) -> !t
  return %y : !t
}`)
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		folder := t.TempDir()
		output := filepath.Join(folder, "out.npy")
		run := exec.CommandContext(t.Context(), "lawloom", "run", program, "-o", output)
		run.Env = append(os.Environ(), "TMPDIR="+folder)
		succeed(t, run.Start())
		ended := make(chan struct{})
		go func() {
			_ = run.Wait() // which fails if the signal came in time
			close(ended)
		}()
		files := func() []string {
			names, err := filepath.Glob(filepath.Join(folder, "*"))
			succeed(t, err)
			return names
		}
		for len(files()) == 0 && len(ended) == 0 {
			continue // until it has begun to write
		}
		_ = run.Process.Signal(signal) // it may have ended
		<-ended
		switch left := files(); {
		case slices.Equal(left, []string{output}):
			_, err := arrayfile.Read(output)
			succeed(t, err)
		case len(left) > 0 || run.ProcessState.Exited():
			t.Errorf("%v leaves %v, with %v", signal, left, run.ProcessState)
		}
	}
}

func TestAFullStandardOutputIsAnError(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil || !ir.AVX2.Runs() {
		t.Skip("needs /dev/full, and generated code")
	}
	defer full.Close()
	t.Chdir(t.TempDir())
	put(t, "p.mlir", corpus.MustFind("softmax").Text(4, 8))
	put(t, "a.laws", "law twice(a: float): a + a = 2 * a\n")
	for _, line := range []string{
		"--version", "--help", "run --help", "completion bash", "demo --source", "check a.laws", "fmt a.laws", "classify p.mlir", "classify p.mlir --json", "opt p.mlir",
		"run p.mlir", "run p.mlir --print plan", "verify p.mlir", "bench p.mlir --time 1ms --json", "tune p.mlir --trials 1", "try p.mlir nonsense", "env p.mlir",
	} {
		var said strings.Builder
		command := exec.CommandContext(t.Context(), "lawloom", strings.Fields(line)...)
		command.Stdin, command.Stdout, command.Stderr = strings.NewReader(`{"call": "reset"}`+"\n"), full, &said
		if err := command.Run(); command.ProcessState.ExitCode() != 1 || !strings.Contains(said.String(), "no space left") {
			t.Errorf("%s: %v\n%s", line, err, &said)
		}
	}
}
