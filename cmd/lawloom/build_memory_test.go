package main

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

var workspaceMacro = regexp.MustCompile(`_WORKSPACE_SIZE\(threads\) \(\(size_t\)(\d+) \+ \(size_t\)(\d+) `)

// buildWithin builds model.mlir for three threads, and returns the workspace that its header asks for.
func buildWithin(t *testing.T, flags string) (int, error) {
	if err := execute(strings.Fields("build model.mlir -o model.o --threads 3 "+flags), &console{err: io.Discard}); err != nil {
		return 0, err
	}
	sizes := workspaceMacro.FindStringSubmatch(readPage(t, "model.h"))
	base, _ := strconv.Atoi(sizes[1])
	each, _ := strconv.Atoi(sizes[2])
	return base + 3*each, nil
}

func TestAnObjectKeepsTheMemoryBudget(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "model.mlir", corpus.MustFind("attention").Text(2, 64, 512, 32))
	put(t, "empty.plan", "lawloom plan 1\n")
	for _, flags := range []string{"", "--plan empty.plan "} {
		free, err := buildWithin(t, flags)
		succeed(t, err)
		if size, err := buildWithin(t, fmt.Sprint(flags, "--memory ", free)); err != nil || size > free {
			t.Errorf("%swithin the %d bytes that it takes: %d, %v", flags, free, size, err)
		}
		// Only a plan that is given cannot be made smaller.
		if size, err := buildWithin(t, fmt.Sprint(flags, "--memory ", free-1)); (err != nil) != (flags != "") || size >= free {
			t.Errorf("%swithin %d bytes: %d, %v", flags, free-1, size, err)
		}
	}
}

const updatingCaller = `
#include <stdio.h>
#include "model.h"
static void backwards(void *context, lawloom_task task, void *job, size_t count) {
  while (count > 0) task(job, --count);
}
int main(void) {
  static float x[201 * 201], y[201 * 201];
  static char workspace[MAIN_WORKSPACE_SIZE(3)];
  return fread(x, sizeof x, 1, stdin) != 1 || fread(y, sizeof y, 1, stdin) != 1 ||
         main_run(x, y, workspace, sizeof workspace, &(lawloom_parallel){3, backwards, NULL}) ||
         fwrite(x, sizeof x, 1, stdout) != 1 || fwrite(y, sizeof y, 1, stdout) != 1;
}`

const addTransposed = `%t = memref.alloc() : !m
linalg.transpose ins(%x : !m) outs(%t : !m) permutation = [1, 0]
linalg.add ins(%t, %y : !m, !m) outs(%x : !m)`

func TestArgumentsAreUpdatedWithinTheBudget(t *testing.T) {
	needLinking(t)
	t.Chdir(t.TempDir())
	const budget = 128 << 10 // less than one argument
	count := 0
	small := func() float64 { count++; return float64(count * count % 7) }
	x, y := arrays.Generate(ir.F32, []int{201, 201}, small), arrays.Generate(ir.F32, []int{201, 201}, small)
	succeed(t, arrayfile.Write("in.npz", arrayfile.Set{"x": x, "y": y}))
	put(t, "in.bin", string(x.Data)+string(y.Data))
	put(t, "main.c", updatingCaller)
	put(t, "small.laws", "policy small { memory 128KiB }\n")
	for body, fits := range map[string]bool{
		"linalg.add ins(%x, %y : !m, !m) outs(%x : !m)":                                                 true,
		"linalg.matmul ins(%x, %x : !m, !m) outs(%y : !m)":                                              true,
		"linalg.mul ins(%x, %x : !m, !m) outs(%x : !m)\n linalg.add ins(%y, %y : !m, !m) outs(%y : !m)": true,
		addTransposed: false,
	} {
		put(t, "model.mlir", "!m = memref<201x201xf32>\nfunc.func @main(%x: !m, %y: !m) {\n"+body+"\nreturn\n}")
		for _, flags := range []string{fmt.Sprint("--memory ", budget), "--laws small.laws"} {
			if size, err := buildWithin(t, flags); (err == nil) != fits || size > budget || err != nil && !strings.Contains(err.Error(), "memory budget") {
				t.Fatalf("%s\nwith %s takes %d: %v", body, flags, size, err)
			}
		}
		if !fits {
			continue
		}
		shell(t, "lawloom run model.mlir --interpret --inputs in.npz -o out.npz")
		want, err := arrayfile.Read("out.npz")
		succeed(t, err)
		if shell(t, "cc main.c model.o -o main && ./main <in.bin") != string(want["result0"].Data)+string(want["result1"].Data) {
			t.Errorf("%s\ngives other values than the interpreter", body)
		}
	}
}
