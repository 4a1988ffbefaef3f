package randomnest_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/testkit/randomnest"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
)

var (
	programs = flag.Uint64("programs", 20, "how many random nests to test against upstream; ten times as many go through the normal form")
	first    = flag.Uint64("first", 0, "the seed of the first")
)

func parse(t *testing.T, text string) *mlir.File {
	t.Helper()
	file, err := mlir.Parse("nest.mlir", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return file
}

func read(t *testing.T, file *mlir.File, p randomnest.Program) *ir.Graph {
	t.Helper()
	g, err := file.Graph(p.Entry, nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, p.Text)
	}
	return g
}

func run(t *testing.T, g *ir.Graph, p randomnest.Program) []*ir.Array {
	t.Helper()
	results, err := interp.Run(t.Context(), g, p.Args)
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, p.Text, g)
	}
	return results
}

func TestEverySpellingAgreesWithUpstream(t *testing.T) {
	upstream.SkipIfShort(t)
	var module strings.Builder
	var all []randomnest.Program
	var calls []upstream.Call
	for seed := range *programs {
		p := randomnest.New(*first + seed)
		module.WriteString(p.Text)
		all, calls = append(all, p), append(calls, upstream.Call{Entry: p.Entry, Args: p.Args})
	}
	want := upstream.RunAll(t, module.String(), calls)
	for _, flags := range []string{
		"--mlir-print-debuginfo",
		"--mlir-print-op-generic",
		"--lower-affine",
		"--lower-affine --mlir-print-op-generic",
	} {
		text, err := upstream.Opt(t, module.String(), strings.Fields(flags)...)
		if err != nil {
			t.Fatal(err)
		}
		file := parse(t, text)
		for i, p := range all {
			g := read(t, file, p)
			if err := arrays.Compare(run(t, g, p), want[i], 0); err != nil {
				t.Fatalf("after %s: %v\n%s\n%s", flags, err, p.Text, g)
			}
		}
	}
}

func TestNormalFormChangesNoBit(t *testing.T) {
	raised, kept := 0, 0
	for seed := range 10 * *programs {
		p := randomnest.New(*first + seed)
		g := read(t, parse(t, p.Text), p)
		want := run(t, g, p)
		if seed%2 == 1 { // the other arguments become scratch memory
			g.Results, want = g.Results[1:2], want[1:2]
		}
		form := normal.Form(g)
		if err := arrays.Compare(run(t, form, p), want, 0); err != nil {
			t.Fatalf("%v\n%s\n%s\n%s", err, p.Text, g, form)
		}
		if slices.ContainsFunc(form.Stages, (*ir.Stage).IsNest) {
			kept++
		}
		if slices.ContainsFunc(form.Stages, func(s *ir.Stage) bool { return s.Reductions() != 0 }) {
			raised++
		}
	}
	if raised < int(*programs)/2 || kept < int(*programs)/2 {
		t.Errorf("only %d programs have a fold raised, and %d a nest left", raised, kept)
	}
}
