package corpus_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
)

// respellings are upstream's passes after which people take dumps. None
// reorders arithmetic. Its fusion and its folding of unit extents are left out,
// because they change the meaning of some random programs.
var respellings = map[string]string{
	"generic":  "--mlir-print-op-generic --mlir-print-debuginfo",
	"category": "--linalg-morph-ops=named-to-category --linalg-inline-scalar-operands",
	"general":  "--linalg-generalize-named-ops --cse --fold-tensor-subset-ops",
	"buffers":  "--one-shot-bufferize=bufferize-function-boundaries --canonicalize",
	"freed": "--one-shot-bufferize=bufferize-function-boundaries --buffer-deallocation-pipeline " +
		"--fold-memref-alias-ops --mlir-print-op-generic",
	"strided": "--one-shot-bufferize --expand-strided-metadata --canonicalize",
}

func TestRespelledProgramsMeanTheSame(t *testing.T) {
	var module strings.Builder
	var all []corpus.Program
	for seed := range (*programs + 7) / 8 {
		all = append(all, corpus.Random(*first+seed))
		module.WriteString(all[seed].Text)
	}
	for name, flags := range respellings {
		t.Run(name, func(t *testing.T) {
			text, err := upstream.Opt(t, module.String(), strings.Fields(flags)...)
			if err != nil {
				t.Fatal(err)
			}
			file, err := mlir.Parse(name+".mlir", []byte(text))
			if err != nil {
				t.Fatal(err)
			}
			for _, p := range all {
				if err := checkRespelled(t, file, p); err != nil {
					t.Errorf("%s: %v", p.Entry, err)
				}
			}
		})
	}
}

func checkRespelled(t *testing.T, file *mlir.File, p corpus.Program) error {
	original, want, err := interpret(t.Context(), p)
	if err != nil {
		return err
	}
	g, err := file.Graph(p.Entry, nil)
	if err != nil {
		return err
	}
	got, err := interp.Run(t.Context(), normal.Form(g), p.Args)
	if err == nil {
		err = explained(t, original, p.Args, got, want, isElementary)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, p.Text)
	}
	return nil
}
