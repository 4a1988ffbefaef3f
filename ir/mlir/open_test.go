package mlir_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/internal/testkit/opensizes"
	"github.com/lawloom/lawloom/ir"
)

func TestWhatOpenGraphsAssume(t *testing.T) {
	text := testdata(t, "open.mlir")
	for _, match := range regexp.MustCompile(`(?m)^// (\w+): (.*)$`).FindAllStringSubmatch(text, -1) {
		t.Run(match[1], func(t *testing.T) {
			f, _ := parse(t, text).Function(match[1])
			trial, err := opensizes.New(t, f, opensizes.Declared(f))
			if err != nil {
				t.Fatal(err)
			}
			g, got := trial.Open, ""
			for _, port := range g.Args {
				got += fmt.Sprint(port.Shape, " ")
			}
			if got += fmt.Sprint("-> ", g.Results[0].Shape, " if ", g.Assumes); got != match[2] {
				t.Errorf("got %s, want %s", got, match[2])
			}
			for _, s := range g.Stages {
				ir.Walk(func(e *ir.Expr) {
					if e.Op == ir.OpGather || len(s.Checks) > 0 {
						t.Errorf("a stage gathers or checks:\n%s", s)
					}
				}, s.Exprs()...)
			}
		})
	}
}

func TestOpenSizesMeanWhatFixedOnesDo(t *testing.T) {
	ours, _ := filepath.Glob("testdata/*.mlir")
	rewritten, _ := filepath.Glob("../../internal/driver/testdata/rewrite/*.mlir")
	served := 0
	for _, path := range slices.Concat(ours, rewritten) {
		text, _ := os.ReadFile(path)
		module := parse(t, string(text))
		for _, match := range regexp.MustCompile(`func\.func @(\w+)\([^)]*\?`).FindAllSubmatch(text, -1) {
			t.Run(filepath.Base(path)+"@"+string(match[1]), func(t *testing.T) {
				if f, err := module.Function(string(match[1])); err == nil {
					served += min(opensizes.Sweep(t, f, rand.New(rand.NewPCG(1, 4))), 1)
				}
			})
		}
	}
	if served < 12 {
		t.Errorf("only %d functions ran with open sizes", served)
	}
}
