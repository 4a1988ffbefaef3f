package normal_test

import (
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

func formOf(t *testing.T, p corpus.Program) *ir.Graph {
	t.Helper()
	file, err := mlir.Parse(t.Name(), []byte(p.Text))
	if err != nil {
		t.Fatal(err)
	}
	var shapes [][]int
	for _, arg := range p.Args {
		shapes = append(shapes, arg.Shape)
	}
	g, err := file.Graph(p.Entry, shapes)
	if err != nil {
		t.Fatal(err)
	}
	form := sameBits(t, g, p.Args)
	if problem := unclean(form); problem != "" {
		t.Fatalf("%s\n%s", problem, form)
	}
	return form
}

func TestPrograms(t *testing.T) {
	for _, c := range cases.All(t) {
		t.Run(c.Name, func(t *testing.T) { formOf(t, corpus.Program{Text: c.Text, Args: c.Args}) })
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, sample := range corpus.Samples() {
		t.Run(sample.Name, func(t *testing.T) { formOf(t, sample.At(sample.RandomSizes(rng)...)) })
	}
	for seed := range seeds(300) {
		formOf(t, corpus.Random(seed))
	}
}

func TestAttentionKeepsOnlyItsArithmetic(t *testing.T) {
	form := formOf(t, corpus.MustFind("attention").At(3, 5, 7, 4))
	for _, s := range form.Stages {
		if len(s.Outputs) != 1 || s.Outputs[0].Value.Op < ir.OpAdd || !s.IsRegular() {
			t.Errorf("this is not one map or fold:\n%s", s)
		}
		ir.Walk(func(e *ir.Expr) {
			for _, a := range e.Index {
				if _, plain := a.AsVar(); !plain {
					t.Errorf("%s has the index %s", s.Name(), a)
				}
			}
		}, s.Exprs()...)
	}
}
