package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
)

// needLinking skips a test unless objects can be linked and run here.
func needLinking(t *testing.T) {
	if runtime.GOOS != "linux" || !ir.AVX2.Runs() {
		t.Skip("objects need Linux on x86-64 with AVX2")
	}
	upstream.Installed(t, "cc")
	upstream.Installed(t, "python3")
}

func needMusl(t *testing.T) { upstream.Installed(t, "musl-gcc") }

func needUpstream(t *testing.T) {
	for _, tool := range []string{"mlir-opt", "mlir-translate", "clang"} {
		upstream.Tool(t, tool)
	}
}

// shell runs a command line in the current folder, and returns what it prints.
func shell(t *testing.T, line string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "sh", "-c", line).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

func put(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestBuildScripts(t *testing.T) {
	for folder, needs := range map[string][]func(*testing.T){"anywhere": nil, "linked": {needLinking}, "static": {needLinking, needMusl}, "upstream": {needLinking, needUpstream}} {
		t.Run(folder, func(t *testing.T) {
			for _, need := range needs {
				need(t)
			}
			testscript.Run(t, scriptsIn("testdata/build/"+folder))
		})
	}
}

// These read the one input from standard input, and print the one result.
const (
	callerInC = `
#include <stdio.h>
#include <stdlib.h>
#include "model.h"
static void run(void *context, lawloom_task task, void *job, size_t count) {
#pragma omp parallel for
  for (size_t i = 0; i < count; i++) task(job, i);
}
int main(void) {
  static char x[%d], y[%d], workspace[MAIN_WORKSPACE_SIZE(3)];
  return fread(x, sizeof x, 1, stdin) != 1 ||
         main_run((float *)x, (float *)y, workspace, sizeof workspace, &(lawloom_parallel){3, run, NULL}) ||
         fwrite(y, sizeof y, 1, stdout) != 1;
}`
	callerInPython = `
import ctypes as c, sys
lib, y = c.CDLL("./model.so"), c.create_string_buffer(%d)
lib.main_workspace_size.restype = c.c_size_t
size = lib.main_workspace_size(c.c_size_t(1))
assert lib.main_run(sys.stdin.buffer.read(), y, c.create_string_buffer(b"\xff" * size), c.c_size_t(size), None) == 0
sys.stdout.buffer.write(y.raw)`
)

func TestObjectsGiveTheBitsOfRun(t *testing.T) {
	needLinking(t)
	for name, sizes := range map[string][]int{"mlp": {33, 65, 257}, "conv": {2, 17, 29, 33, 3, 1, 33}, "attention": {3, 33, 257, 33}} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			p := corpus.MustFind(name).At(sizes...)
			weights := arrayfile.Numbered("arg", p.Args)
			delete(weights, "arg0")
			for path, set := range map[string]arrayfile.Set{"weights.npz": weights, "in.npz": {"arg0": p.Args[0]}} {
				if err := arrayfile.Write(path, set); err != nil {
					t.Fatal(err)
				}
			}
			put(t, "model.mlir", p.Text)
			put(t, "in.bin", string(p.Args[0].Data))
			shell(t, "lawloom run model.mlir --weights weights.npz --threads 2 --inputs in.npz -o out.npz")
			shell(t, "lawloom build model.mlir --weights weights.npz --threads 2 -o model.o")
			results, err := arrayfile.Read("out.npz")
			if err != nil {
				t.Fatal(err)
			}
			want := results["result0"].Data
			put(t, "main.c", fmt.Sprintf(callerInC, len(p.Args[0].Data), len(want)))
			put(t, "main.py", fmt.Sprintf(callerInPython, len(want)))
			for _, line := range []string{
				"cc -fopenmp main.c model.o -o main && ./main <in.bin",
				"cc -shared model.o -o model.so && python3 main.py <in.bin",
			} {
				if !bytes.Equal([]byte(shell(t, line)), want) {
					t.Errorf("%s printed other bits", line)
				}
			}
		})
	}
}

func TestOneObjectServesEverySize(t *testing.T) {
	needLinking(t)
	const width = 24
	text, _ := os.ReadFile("testdata/build/attend.mlir")
	caller, _ := os.ReadFile("testdata/build/attend.c")
	module, err := mlir.Parse("attend.mlir", text)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	rng := rand.New(rand.NewPCG(1, 1))
	w := arrays.Generate(ir.F32, []int{width, width}, func() float64 { return rng.NormFloat64() / width })
	if err := arrayfile.Write("weights.npz", arrayfile.Set{"arg1": w}); err != nil {
		t.Fatal(err)
	}
	put(t, "attend.mlir", string(text))
	put(t, "main.c", string(caller))
	for _, flags := range []string{"--isa avx2", "--memory 256KiB"} {
		shell(t, "lawloom build attend.mlir --weights weights.npz --threads 3 -o attend.o "+flags+" && cc -Wall -Werror -fopenmp main.c attend.o -o main")
		for _, size := range [][2]int{{1, 1}, {0, 3}, {2, 0}, {2, 2}, {3, 17}, {1, 70}, {2, 301}} {
			x := arrays.Generate(ir.F32, []int{size[0], size[1], width}, rng.NormFloat64)
			g, _ := module.Graph("", [][]int{x.Shape, w.Shape})
			want, err := interp.Run(t.Context(), g, []*ir.Array{x, w})
			if err != nil {
				t.Fatal(err)
			}
			put(t, "in.bin", string(x.Data))
			got := &ir.Array{Type: ir.F32, Data: []byte(shell(t, fmt.Sprint("./main <in.bin ", size[0], size[1])))}
			if len(got.Data) != 2*len(x.Data) {
				t.Fatalf("%s at %v: it printed %d bytes", flags, size, len(got.Data))
			}
			for i := range 2 * x.Len() {
				if want := want[0].Float(i % x.Len()); !(math.Abs(got.Float(i)-want) < 1e-4) {
					t.Fatalf("%s at %v: element %d is %v, want %v", flags, size, i, got.Float(i), want)
				}
			}
		}
	}
}
