package main

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/internal/testkit/tinyonnx"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

var update = flag.Bool("update", false, "rewrite the wanted output of scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lawloom": main})
}

// TestScripts runs each testdata/*.txtar.
func TestScripts(t *testing.T) { testscript.Run(t, scriptsIn("testdata")) }

func scriptsIn(folder string) testscript.Params {
	return testscript.Params{
		Dir: folder, RequireExplicitExec: true, UpdateScripts: *update,
		Cmds:      map[string]func(*testscript.TestScript, bool, []string){"sample": sample, "floats": floats, "tinyonnx": tinyModel},
		Condition: func(name string) (bool, error) { return ir.ISA(name).Runs(), nil }, // as in [avx2]
	}
}

func numbers(ts *testscript.TestScript, words []string) []int {
	all := make([]int, len(words))
	for i, word := range words {
		n, err := strconv.Atoi(word)
		ts.Check(err)
		all[i] = n
	}
	return all
}

// sample NAME SIZE... writes a sample of the corpus to NAME.mlir.
func sample(ts *testscript.TestScript, _ bool, args []string) {
	text := corpus.MustFind(args[0]).At(numbers(ts, args[1:])...).Text
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".mlir"), []byte(text), 0o666))
}

// tinyonnx writes that package's model.
func tinyModel(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(tinyonnx.Write(ts.MkAbs(".")))
}

// floats FILE NAME=2x3... writes f32 arrays that hold 1, 2, 3, ....
func floats(ts *testscript.TestScript, _ bool, args []string) {
	set := arrayfile.Set{}
	for _, arg := range args[1:] {
		name, shape, _ := strings.Cut(arg, "=")
		next := 0.0
		set[name] = arrays.Generate(ir.F32, numbers(ts, strings.Split(shape, "x")), func() float64 { next++; return next })
	}
	ts.Check(arrayfile.Write(ts.MkAbs(args[0]), set))
}
