package realize_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

func softmaxOfProduct() (*ir.Graph, []*ir.Array) {
	rng := rand.New(rand.NewPCG(1, 2))
	return graphOf(string(must(os.ReadFile("testdata/softmax.mlir"))), ""),
		[]*ir.Array{arrays.Random(rng, ir.F32, 40, 24), arrays.Random(rng, ir.F32, 24, 300)}
}

func planOf(steps string) realize.Plan {
	return must(realize.ParsePlan("test.plan", []byte("lawloom plan 2\n"+strings.ReplaceAll(steps, "; ", "\n"))))
}

// Each row has a plan that is refused, and the nearest one that is not.
func TestStepsNeedTheirLicence(t *testing.T) {
	g, args := softmaxOfProduct()
	want := interpret(t, g, args)
	for _, c := range []struct{ drift, refused, reason, accepted string }{
		{"exact", "vectorize %sum d1", "not reorderable", "vectorize %max d1; vectorize %sum d0"},
		{"exact", "rfactor %sum d1=64", "changes the rounding", "rfactor %max d1=64"},
		{"exact", "online %max %sum d1", "no rewrite by laws", "stream %sum d1=64"},
		{"reorder", "online %max %sum d1", "no rewrite by laws", "vectorize %sum d1; unroll %sum d1=4"},
		{"1e-9", "online %max %sum d1", "over the budget", ""},
		{"", "online %max %sum d0", "no summary", "online %max %sum d1"},
		{"", "online %max %sum d1; online %max %sum d1", "rewritten already", ""},
		{"", "inline %e; online %max %sum d1", "out of order", "online %max %sum d1; inline %e"},
		{"", "inline %max", "not reconstructable", "inline %e"},
		{"", "inline %p", "has to be stored", ""},
		{"", "inline %e; inline %e", "no stage %e", ""},
		{"", "hoist %s", "repeats no work", ""},
		{"", "layout %p d0", "row-major", "layout %e d0"},
		{"", "fuse %s %e", "in the middle", "fuse %s %max %e"},
		{"", "fuse %s; fuse %s %max", "in a kernel already", ""},
		{"", "tile %sum d1=8", "not tile_localizable", "tile %sum d0=8"},
		{"", "fuse %e %sum %p; tile %e d0=4", "last stage", "fuse %e %sum %p; tile %p d0=4 d1=64"},
		{"", "fuse %max %e; join %max %e", "other elements", "fuse %e %sum; join %e %sum"},
		{"", "fuse %s %max; join %s %max", "same loops", "fuse %s %max; stream %max d1=32"},
		{"", "interchange %s d2 d0 d1", "innermost", "interchange %s d1 d0 d2"},
		{"", "interchange %s d0 d0 d2", "named once", ""},
		{"", "unroll %s d0=40 d1=300", "copies", "vectorize %s d1; unroll %s d0=7 d1=3 d2=5"},
		{"", "vectorize %s d3", "no d3", ""},
		{"", "stream %e d1=8", "only a reduction", ""},
		{"", "pack %s %e", "does not read", "vectorize %s d0; pack %s %a; vectorize %s.%a d1; unroll %s.%a d0=8"},
		{"", "skip %s", "no condition", ""},
		{"", "stream %sum d1=8; splitk %sum d1=64", "only a summary", ""},
	} {
		t.Run(c.refused, func(t *testing.T) {
			eachISA(t, func(t *testing.T, target ir.Target) {
				space := spaceOf(g, target, c.drift)
				if _, err := space.Apply(planOf(c.refused)); err == nil || !strings.Contains(err.Error(), c.reason) {
					t.Errorf("got %v, want a refusal that says %q", err, c.reason)
				}
				check(t, space, planOf(c.accepted), args, want, toleranceOf(c.drift))
			})
		})
	}
}

func TestTilesMayNotShareWhatLeavesTheKernel(t *testing.T) {
	f := builder.New("main")
	x := f.Arg(ir.F32, 16, 64)
	sum := x.Sum(-1)
	s := spaceOf(graphOf(f.Return(sum, x.Div(sum)), ""), machine(ir.AVX2), "").Start()
	k := must(s.Kernels.Group(s.Graph.Nodes()...))
	if err := k.Tile([]directive.Cut{{Loop: 1, Size: 8}}); err == nil || !strings.Contains(err.Error(), "would share elements") {
		t.Errorf("by columns: %v", err)
	}
	if err := k.Tile([]directive.Cut{{Loop: 0, Size: 8}}); err != nil {
		t.Errorf("by rows: %v", err)
	}
}

func TestAPlanOverTheMemoryBudgetIsRefused(t *testing.T) {
	g, _ := softmaxOfProduct()
	space := spaceOf(g, machine(ir.AVX2), "")
	space.Budget.Memory = 32 << 10
	if _, err := space.Apply(nil); err == nil || !strings.Contains(err.Error(), "memory budget") {
		t.Errorf("every stage stored: got %v", err)
	}
	if _, err := space.Apply(planOf("fuse %s %max %e %sum %p; tile %p d0=4")); err != nil {
		t.Errorf("four rows at a time: %v", err)
	}
}

func TestPlanTextErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "p:1:1: error: the plan is empty",
		"// new\nlawloom plan 3\n":               "p:2:1: error: not a plan that this version reads",
		"lawloom plan 1\n  tyle %a":              "p:2:3: error: unknown step \"tyle\"",
		"\ufefflawloom plan 1\r\ntile %a d0\r\n": "p:2:1: error: this step is written \"tile NAME dN=SIZE...\"",
		"lawloom plan 1\ntile %a d0=0\nfuse":     "p:3:1: error: this step is written \"fuse STAGE...\"",
	} {
		if _, err := realize.ParsePlan("p", []byte(text)); err == nil || !strings.Contains(diag.Render(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// The manual shows a plan for testdata/softmax.mlir, and the schedule that it gives.
func TestTheManualsExample(t *testing.T) {
	page := string(must(os.ReadFile("../docs/reference/plans.md")))
	block := func(start string) string {
		return regexp.MustCompile("(?s)```text\n(" + start + ".*?)```").FindStringSubmatch(page)[1]
	}
	g, args := softmaxOfProduct()
	plan := must(realize.ParsePlan("plans.md", []byte(block("lawloom plan"))))
	if diff := cmp.Diff(block("kernel"), must(spaceOf(g, machine(ir.AVX512), "").Apply(plan)).String()); diff != "" {
		t.Error(diff)
	}
	eachISA(t, func(t *testing.T, target ir.Target) {
		check(t, spaceOf(g, target, ""), plan, args, interpret(t, g, args), toleranceOf(""))
	})
}

func TestVersion1IsMigrated(t *testing.T) {
	const old = "split %a d1=8\nfuse %a %b\nspread %a d1=64\nbypass %b\nfuse %c:s0 %c:s1 d1\nsplit %c:s0 d2\ntile %b d0=4\n"
	const want = "lawloom plan 2\nrfactor %a d1=8\nfuse %a %b\n  splitk %a d1=64\n  nontemporal %b\n  join %c:s0 %c:s1 d1\n  partition %c:s0 d2\n  tile %b d0=4\n"
	for name, plan := range map[string]realize.Plan{
		"a file":      must(realize.ParsePlan("p", []byte("lawloom plan 1\n"+old))),
		"typed steps": must(realize.ParseSteps("p", strings.ReplaceAll(old, "\n", ";"))),
		"version 2":   must(realize.ParseSteps("p", want)),
	} {
		if diff := cmp.Diff(want, plan.String()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if _, err := realize.ParsePlan("p", []byte("lawloom plan 2\nbypass %b")); !errors.Is(err, directive.ErrInvalid) {
		t.Errorf("version 2 took a step of version 1: %v", err)
	}
}
