package realize_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

// multiplyAdds counts the lanes of every FMA that a block runs, outside a guard's fallback.
func multiplyAdds(block loop.Block, vars map[int]int) (lanes int) {
	eval := func(a ir.Affine) int {
		return a.Replace(func(_ ir.TermKind, id int) ir.Affine { return ir.Fixed(vars[id]) }).Const
	}
	for _, stmt := range block {
		switch s := stmt.(type) {
		case *loop.Value:
			if s.Kind == loop.Apply && s.Op == ir.OpFMA && s.Args[2].Kind == loop.Carried || isAccumulation(s) {
				lanes += s.Type.Lanes
			}
		case *loop.Let:
			values := make([]int, len(s.Of))
			for i, a := range s.Of {
				values[i] = eval(a)
			}
			if vars[s.Var] = slices.Min(values); s.Op == ir.OpMax {
				vars[s.Var] = slices.Max(values)
			}
		case *loop.For:
			if !slices.ContainsFunc(s.Body, isControl) {
				lanes += max(eval(s.Hi)-eval(s.Lo), 0) * multiplyAdds(s.Body, vars)
				continue
			}
			for vars[s.Var] = eval(s.Lo); vars[s.Var] < eval(s.Hi); vars[s.Var]++ {
				lanes += multiplyAdds(s.Body, vars)
			}
		case *loop.If:
			if s.Any == nil && !slices.ContainsFunc(s.Conds, func(c ir.Affine) bool { return eval(c) < 0 }) {
				lanes += multiplyAdds(s.Then, vars)
			}
		}
	}
	return lanes
}

// isAccumulation reports whether v is an FMA of two operands from memory, as no polynomial's is.
func isAccumulation(v *loop.Value) bool {
	fromMemory := func(v *loop.Value) bool { return v.Kind == loop.Load || v.Kind == loop.Shuffle }
	return v.Kind == loop.Apply && v.Op == ir.OpFMA && fromMemory(v.Args[0]) && fromMemory(v.Args[1])
}

func isControl(s loop.Stmt) bool {
	switch s.(type) {
	case *loop.For, *loop.If:
		return true
	}
	return false
}

func TestFewQueriesOverManyKeysStream(t *testing.T) {
	const queries, keys, depth = 8, 1 << 20, 64
	f := builder.New("main")
	q, k, v := f.Arg(ir.F32, queries, depth), f.Arg(ir.F32, keys, depth), f.Arg(ir.F32, keys, depth)
	g := graphOf(f.Return(q.Matmul(k.Transpose(1, 0)).With("arith.mulf", 0.125).Softmax(-1).Matmul(v)), "")
	for _, isa := range []ir.ISA{ir.AVX2, ir.AVX512} {
		space := spaceOf(g, machine(isa), "")
		s := must(space.Apply(must(costpolicy.Choose(space))))
		if s.Workspace() >= 1<<20 {
			t.Errorf("%s: %d bytes of workspace\n%s", isa, s.Workspace(), s)
		}
		// One product for the scores and one for the values, and no more.
		if got, want := multiplyAdds(s.Loops().Body, map[int]int{}), 2*queries*keys*depth; got < want || got > want+want/100 {
			t.Errorf("%s: %d multiply-adds, want %d\n%s", isa, got, want, s)
		}
	}
}

func uses(plan realize.Plan, verb string) bool {
	return slices.ContainsFunc(plan, func(s directive.Step) bool { return s.Verb == verb })
}

func TestMaskedBlocksAreSkipped(t *testing.T) {
	const tokens, depth = 1024, 32
	p := corpus.MustFind("causal_attention").At(1, tokens, tokens, depth)
	space := spaceOf(graphOf(p.Text, p.Entry), runnable(t), "")
	plan := must(costpolicy.Choose(space))
	isProduct := func(v *loop.Value) bool { return isFMA(v) && v.Args[2].Kind == loop.Carried || isAccumulation(v) }
	if got, all := lanesRun(t, space, plan, p.Args, p.Args[:1], isProduct), 2*tokens*tokens*depth; got < all/2 || got > all*2/3 {
		t.Errorf("%d of %d multiply-adds\n%s", got, all, plan)
	}
}

// Laws hold for finite values. Anything else, wherever it stands, must come out
// as written: even in a block that is skipped, where 0 * inf is NaN.
func TestNonFiniteOperandsPropagateAsWritten(t *testing.T) {
	if testing.Short() {
		t.Skip("the interpreter takes seconds")
	}
	for _, c := range []struct {
		sample, verb string
		sizes        []int
	}{
		{"causal_attention", "skip", []int{1, 700, 700, 16}},
		{"attention", "splitk", []int{1, 3, 40000, 16}},
	} {
		p := corpus.MustFind(c.sample).At(c.sizes...)
		g := graphOf(p.Text, p.Entry)
		eachISA(t, func(t *testing.T, target ir.Target) {
			target.L2 = 64 << 10
			space := spaceOf(g, target, "")
			plan := must(costpolicy.Choose(space))
			if !uses(plan, c.verb) {
				t.Fatalf("the plan does not %s:\n%s", c.verb, plan)
			}
			for arg, a := range p.Args {
				for _, value := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
					t.Run(fmt.Sprint(c.sample, arg, value), func(t *testing.T) {
						at := a.Len() - 20
						defer a.SetBits(at, a.Bits(at))
						a.SetFloat(at, value)
						check(t, space, plan, p.Args, interpret(t, g, p.Args), toleranceOf(""))
					})
				}
			}
		})
	}
}

func TestAPlanGivesTheSameBitsOnAnyThreads(t *testing.T) {
	p := corpus.MustFind("attention").At(1, 3, 40000, 16)
	g := graphOf(p.Text, p.Entry)
	eachISA(t, func(t *testing.T, target ir.Target) {
		space := spaceOf(g, target, "")
		plan := must(costpolicy.Choose(space))
		first := must(execute(t, space, plan, p.Args, interpret(t, g, p.Args), true))
		for _, target.Threads = range []int{1, 2, 5} {
			check(t, spaceOf(g, target, ""), plan, p.Args, first, 0)
		}
	})
}
