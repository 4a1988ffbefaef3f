package driver_test

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/randomnest"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

var (
	nests     = flag.Uint64("nests", 8, "how many random loop nests to rewrite")
	firstNest = flag.Uint64("first", 0, "the seed of the first")
)

// Upstream runs each nest before and after. Every other one is first lowered to scf, in generic form.
func TestRewrittenRandomNestsKeepTheirBits(t *testing.T) {
	upstream.SkipIfShort(t)
	t.Parallel()
	var before, affine, rest strings.Builder
	var calls []upstream.Call
	for i := range *nests {
		p := randomnest.New(*firstNest + i)
		before.WriteString(p.Text)
		[]*strings.Builder{&affine, &rest}[i%2].WriteString(p.Text)
		calls = append(calls, upstream.Call{Entry: p.Entry, Args: p.Args})
	}
	lowered, err := upstream.Opt(t, rest.String(), "--lower-affine", "--mlir-print-op-generic")
	if err != nil {
		t.Fatal(err)
	}
	lowered = lowered[strings.Index(lowered, "({")+len("({") : strings.LastIndex(lowered, "})")] // without its module
	exact := theoryOn(t, properties.Prelude(), "policy strict { drift exact }")
	after, remarks := rewriteTwice(t, affine.String()+lowered, driver.ToLoops, exact)
	for _, r := range remarks {
		if !strings.Contains(r.Message, "only a small part") {
			t.Error(r)
		}
	}
	if 2*len(remarks) > len(calls) {
		t.Errorf("%d regions of %d programs are left alone", len(remarks), len(calls))
	}
	want := upstream.RunAll(t, before.String(), calls)
	for i, got := range upstream.RunAll(t, after, calls) {
		if err := arrays.Compare(got, want[i], 0); err != nil {
			t.Errorf("@%s: %v", calls[i].Entry, err)
		}
	}
}

// One copy is made on the calling thread, and one within a parallel loop.
func TestPackedStatementsAreRewritten(t *testing.T) {
	upstream.SkipIfShort(t)
	t.Parallel()
	product := func(out string) string {
		return strings.ReplaceAll(`
    affine.for %i = 0 to 21 {
      affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
        affine.for %k = 0 to 19 {
          %x = affine.load %a[%i, %k] : memref<21x21xf32>
          %y = affine.load %a[%j, %k] : memref<21x21xf32>
          %old = affine.load OUT[%i, %j] : memref<21x21xf32>
          %p = arith.mulf %x, %y : f32
          %new = arith.addf %old, %p : f32
          affine.store %new, OUT[%i, %j] : memref<21x21xf32>
        }
      }
    }`, "OUT", out)
	}
	source := "func.func @main(%a: memref<21x21xf32>, %c: memref<21x21xf32>) {\n  affine.for %t = 0 to 2 {" + product("%c") + product("%c") + "\n  }\n  return\n}"
	file, err := mlir.Parse("test.mlir", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := realize.ParseSteps("test.plan", strings.NewReplacer("A", "%c.1:s0", "B", "%c.1:s1").Replace(
		"vectorize A d2; pack A %a d1; tile B d1=8; parallelize B d1; vectorize B d3; pack B %a d2"))
	if err != nil {
		t.Fatal(err)
	}
	exact, _ := properties.ParseContract("exact")
	text, _, err := driver.Rewrite(file, "", driver.Options{Theory: properties.Prelude(), Target: ir.Host(), Drift: exact, Plan: &plan}, driver.ToLoops)
	if err != nil || !strings.Contains(string(text), "memref.view") {
		t.Fatal(err, string(text))
	}
	rng := rand.New(rand.NewPCG(3, 4))
	calls := []upstream.Call{{Entry: "main", Args: []*ir.Array{arrays.Random(rng, ir.F32, 21, 21), arrays.Random(rng, ir.F32, 21, 21)}}}
	if err := arrays.Compare(upstream.RunAll(t, string(text), calls)[0], upstream.RunAll(t, source, calls)[0], 0); err != nil {
		t.Error(err)
	}
}
