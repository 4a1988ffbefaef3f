package realize_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

func isSkip(s directive.Step) bool { return s.Verb == "skip" }

// gradients returns those of attention's queries, keys and values.
func (m *masking) gradients(random *rand.Rand, how string, fill float64) []builder.Value {
	const depth = 2
	var x [4]builder.Value
	for i := range x {
		a := normalArray(random, m.tokens, depth)
		for j := range a.Len() { // whole scores, which a finite mask does not round
			a.SetFloat(j, math.Round(a.Float(j)))
		}
		x[i] = m.arg(a)
	}
	q, k, v, upstream := x[0], x[1], x[2], x[3]
	p, dp := maskings[how](m, q.Matmul(k.Transpose(1, 0)), fill), upstream.Matmul(v.Transpose(1, 0))
	ds := p.Mul(dp.Sub(p.Mul(dp).Sum(1)))
	return []builder.Value{ds.Matmul(k), ds.Transpose(1, 0).Matmul(q), p.Transpose(1, 0).Matmul(upstream)}
}

func TestEveryFoldOfAKernelLeavesOutWhatIsMasked(t *testing.T) {
	const tokens = 331
	random := rand.New(rand.NewPCG(15, 12))
	padding := pattern{name: "padding", sees: func(_, j, _ int) bool { return 70 <= j && j < 100 }}
	for i, c := range []struct {
		pattern
		how, source string
		fill        float64
	}{
		{patterns[0], "select", "indices", math.Inf(-1)}, {padding, "add", "argument", -1e9},
		{patterns[1], "add", "indices", -math.MaxFloat32}, {patterns[2], "select", "argument", -1e9},
		{patterns[0], "multiply", "constant", 0}, {patterns[2], "zero", "indices", 0},
	} {
		if testing.Short() && i > 0 {
			break
		}
		m := &masking{pattern: c.pattern, width: 20, tokens: tokens, source: c.source, f: builder.New("main")}
		g := graphOf(m.f.Return(m.gradients(random, c.how, c.fill)...), "")
		t.Run(fmt.Sprint(c.how, " ", c.name, " ", c.source), func(t *testing.T) {
			space := must(realize.NewSpace(normal.Form(g), properties.Prelude(), runnable(t), realize.Budget{Memory: 256 << 10}))
			plan, want := must(costpolicy.Choose(space)), interpret(t, g, m.args)
			check(t, space, plan, m.args, want, toleranceOf(""))
			unskipped := slices.DeleteFunc(slices.Clone(plan), isSkip)
			if got, all := lanesRun(t, space, plan, m.args, want, isFMA), lanesRun(t, space, unskipped, m.args, want, isFMA); 2*got > all {
				t.Errorf("%d of %d multiply-adds\n%s", got, all, plan)
			}
			if i < 2 && !testing.Short() {
				checkSpoiled(t, random, g, space, plan, m.args)
			}
		})
	}
}

// trimmingPlan fuses every stage as written, and returns whether that can be trimmed.
func trimmingPlan(space *realize.Space, more ...directive.Step) (realize.Plan, bool) {
	s, fuse := space.Start(), directive.Step{Verb: "fuse"}
	for _, n := range s.Graph.Nodes() {
		if !n.IsConstant() {
			fuse.Names = append(fuse.Names, n.Name)
		}
	}
	root := fuse.Names[len(fuse.Names)-1]
	for _, step := range append([]directive.Step{fuse, directive.On("tile", root, directive.Cut{Size: 8})}, more...) {
		must(0, s.Do(step))
	}
	err := s.Do(directive.On("skip", root))
	return s.Plan(), err == nil
}

// A row that sees nothing has the mean of all values, or NaN, and a large score outweighs a finite mask.
func TestATrimmedTileRunsWholeIfItsMaskDoesNotHold(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 13))
	lonely := pattern{sees: func(i, j, _ int) bool { return i%50 != 3 && j/8 == i/8 }}
	for _, fill := range []float64{math.Inf(-1), -1e4} {
		m := &masking{pattern: lonely, tokens: 140, source: "argument", f: builder.New("main")}
		g := graphOf(m.f.Return(m.gradients(random, "add", fill)[0]), "")
		space := spaceOf(g, runnable(t), "")
		plan, trimmed := trimmingPlan(space)
		if !trimmed {
			t.Fatal(plan)
		}
		for _, key := range []float64{1, 1e5, -1e5} {
			m.args[1].SetFloat(200, key)
			check(t, space, plan, m.args, interpret(t, g, m.args), toleranceOf(""))
		}
	}
}

func TestAnAxisIsTrimmedOnlyIfNothingElseNeedsItsEnds(t *testing.T) {
	const tokens = 130
	for name, c := range map[string]struct {
		trimmed bool
		drift   string
		result  func(masked, x builder.Value) builder.Value
	}{
		"a sum":            {true, "", func(masked, _ builder.Value) builder.Value { return masked.Sum(1) }},
		"an exact sum":     {false, "exact", func(masked, _ builder.Value) builder.Value { return masked.Sum(1) }},
		"a stored row":     {false, "", func(masked, _ builder.Value) builder.Value { return masked.Mul(masked.Sum(1)) }},
		"an unmasked sum":  {false, "", func(masked, x builder.Value) builder.Value { return masked.Add(x).Sum(1) }},
		"a transposed one": {false, "", func(masked, _ builder.Value) builder.Value { return masked.Add(masked.Transpose(1, 0)).Sum(1) }},
	} {
		m := &masking{pattern: patterns[0], width: 9, tokens: tokens, source: "indices", f: builder.New("main")}
		x := m.arg(normalArray(rand.New(rand.NewPCG(15, 14)), tokens, tokens))
		g := graphOf(m.f.Return(c.result(m.choose(x, 0), x)), "")
		space := spaceOf(g, runnable(t), c.drift)
		plan, trimmed := trimmingPlan(space)
		if check(t, space, plan, m.args, interpret(t, g, m.args), toleranceOf(c.drift)); trimmed != c.trimmed {
			t.Errorf("%s: trimmed is %t", name, trimmed)
		}
	}
}

func TestATrimmedNestReadsAPackedConstantFromAnyBlock(t *testing.T) {
	const tokens, depth = 270, 3
	random := rand.New(rand.NewPCG(15, 15))
	m := &masking{pattern: patterns[0], width: 9, tokens: tokens, source: "indices", f: builder.New("main")}
	keys := m.f.Dense(normalArray(random, depth, tokens))
	scores := m.arg(normalArray(random, tokens, depth)).Matmul(keys)
	g := graphOf(m.f.Return(m.choose(scores, 0).Sum(1)), "")
	space, want := spaceOf(g, runnable(t), ""), interpret(t, g, m.args)
	for _, vectors := range []int{2, 3} {
		plan, trimmed := trimmingPlan(space, directive.On("vectorize", scores.Name, directive.Cut{Loop: 1}),
			directive.On("unroll", scores.Name, directive.Cut{Loop: 1, Size: vectors}), directive.Step{Verb: "pack", Names: []string{scores.Name, keys.Name}})
		if check(t, space, plan, m.args, want, toleranceOf("")); !trimmed {
			t.Error(plan)
		}
	}
}
