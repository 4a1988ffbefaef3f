package realize_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// Each side of a concatenation exists for only some copies of an unrolled loop,
// so neither may be loaded for all of them at once.
func TestATransposedLoadStaysOnItsSideOfAGuard(t *testing.T) {
	f := builder.New("main")
	x := f.Arg(ir.F32, 16, 3)
	g := graphOf(f.Return(f.Concat(1, x, x)), "")
	args := []*ir.Array{arrays.Random(rand.New(rand.NewPCG(1, 1)), ir.F32, 16, 3)}
	eachISA(t, func(t *testing.T, target ir.Target) {
		space := spaceOf(g, target, "exact")
		name := space.Start().Graph.Nodes()[0].Name
		check(t, space, planOf("vectorize "+name+" d0; unroll "+name+" d1=6"), args, interpret(t, g, args), 0)
	})
}

// An index that stops at the first NaN merges only with more state than the fold has.
func TestAFoldThatKeepsItsOrderIsSplit(t *testing.T) {
	p := corpus.MustFind("argmax").At(3, 70001)
	p.Args[0].SetFloat(70001+40000, math.NaN())
	g := graphOf(p.Text, p.Entry)
	eachISA(t, func(t *testing.T, target ir.Target) {
		space := spaceOf(g, target, "exact")
		plan := must(costpolicy.Choose(space))
		if !uses(plan, "rfactor") {
			t.Errorf("not split:\n%s", plan)
		}
		check(t, space, plan, p.Args, interpret(t, g, p.Args), 0)
	})
}

// Two sums of the same elements in different orders must not share their loops.
func TestJoinedFoldsKeepTheirOwnOrder(t *testing.T) {
	f := builder.New("main")
	x := f.Arg(ir.F32, 9, 7)
	total := func(v builder.Value) builder.Value {
		return v.ReduceInto(f.Full(ir.F32, 0), []int{0, 1}, func(s []builder.Scalar) []builder.Scalar {
			return []builder.Scalar{f.Op("arith.addf", s[0], s[1])}
		})
	}
	g := graphOf(f.Return(total(x), total(x.Transpose(1, 0))), "")
	for drift, joins := range map[string]bool{"exact": false, "reorder": true} {
		s := spaceOf(g, machine(ir.AVX2), drift).Start()
		k := must(s.Kernels.Group(s.Graph.Nodes()...))
		if err := k.Join(k.Nests[0], k.Nests[1]); (err == nil) != joins || err != nil && !strings.Contains(err.Error(), "different orders") {
			t.Errorf("%s: %v", drift, err)
		}
	}
}
