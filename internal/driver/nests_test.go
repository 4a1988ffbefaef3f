package driver_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/randomnest"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/properties"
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
