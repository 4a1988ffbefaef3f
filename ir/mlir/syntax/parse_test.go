package syntax

import (
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/diag"
)

// A rewriter replaces the span of an op, so that must hold all of it and nothing else.
func TestSpansCoverExactlyTheirOps(t *testing.T) {
	ops := []string{
		`%c = arith.constant 1 : index loc("a":1:1)`,
		"%a:2, %b = my.op(%c) {k = affine_set<(i) : (i>=0)>}\n   : index,\n  my.keyword -> (i1, i1, i1)",
		"scf.for %i = %c to %c step %c {\n  my.inner %i // }\n} {my.unit}",
		`"my.generic"(%a#1) <{p = "}"}> ({ ^bb0: }) : (i1) -> ()`,
		"%m = memref.alloc() : memref<4xindex>",
		"linalg.fill ins(%c : index) outs(%m : memref<4xindex>)",
		"my.last",
	}
	text := "module { // begins\n" + strings.Join(ops, "  // between\r\n\n") + " }"
	part := Parse(&diag.File{Name: "test.mlir", Text: text})[0]
	if part.Err != nil {
		t.Fatal(part.Err)
	}
	parsed := part.Ops[0].Regions[0][0].Ops
	if len(parsed) != len(ops) {
		t.Fatalf("got %d ops, want %d", len(parsed), len(ops))
	}
	for i, op := range parsed {
		if got := text[op.Span.Start:op.Span.End]; got != ops[i] {
			t.Errorf("got %q, want %q", got, ops[i])
		}
	}
	if parsed[3].Operands[0] != parsed[1].Results[1] {
		t.Errorf("%%a#1 is not the second result of %s", parsed[1].Name)
	}
}
