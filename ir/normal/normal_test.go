package normal_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/internal/random"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/normal"
)

// sameBits checks that each pass leaves a valid graph, and that g and its normal form have
// the same results. It returns that form.
func sameBits(t *testing.T, g *ir.Graph, args []*ir.Array) *ir.Graph {
	t.Helper()
	before := g.String()
	verify := func(pass string, next *ir.Graph) {
		if err := next.Verify(); err != nil {
			t.Fatalf("after %s: %v\n%s\n%s", pass, err, g, next)
		}
	}
	verify("reading", g)
	form := normal.Traced(g, verify)
	if g.String() != before {
		t.Fatalf("Form changed its argument:\n%s", before)
	}
	want, err := interp.Run(t.Context(), g, args)
	if err != nil {
		t.Fatalf("%v\n%s", err, g)
	}
	got, err := interp.Run(t.Context(), form, args)
	if err == nil {
		err = arrays.Compare(got, want, 0)
	}
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, g, form)
	}
	return form
}

// seeds returns how many of n seeds to try.
func seeds(n uint64) uint64 {
	if testing.Short() {
		return n / 10
	}
	return n
}

func TestRandomGraphs(t *testing.T) {
	for seed := range seeds(1500) {
		g, args := random.Graph(rand.New(rand.NewPCG(seed, 1)), 2+int(seed%14))
		form := sameBits(t, g, args)
		if problem := unclean(form); problem != "" {
			t.Fatalf("seed %d: %s\n%s\n%s", seed, problem, g, form)
		}
		if again := normal.Form(form); len(again.Stages) != len(form.Stages) {
			t.Fatalf("seed %d: a second pass did more:\n%s\n%s", seed, form, again)
		}
	}
}

// unclean returns a promise of Form that g breaks, or "".
func unclean(g *ir.Graph) string {
	consumers, results := g.Consumers(), map[*ir.Tensor]bool{}
	for _, port := range g.Results {
		results[port.Tensor] = true
	}
	for _, s := range g.Stages {
		needed := func(out ir.Output) bool { return results[out.Tensor] || consumers[out.Tensor] != nil }
		if len(s.Checks) == 0 && !slices.ContainsFunc(s.Outputs, needed) {
			return s.Name() + " is dead"
		}
		if len(s.Checks) == 0 && s.IsMap() && (len(s.Outputs) != 1 || s.Outputs[0].Init != nil) {
			return s.Name() + " is not a plain map"
		}
	}
	return ""
}

var d0, d1, d2, d3 = ir.Var(0), ir.Var(1), ir.Var(2), ir.Var(3)

// A sketch builds a graph by hand. Each stage's op is the name of its output.
type sketch struct{ ir.Graph }

func (g *sketch) arg(name string, shape ...ir.Affine) *ir.Tensor {
	t := &ir.Tensor{Name: name, Type: ir.F32, Shape: shape}
	g.Args = append(g.Args, ir.Port{Tensor: t, Shape: shape})
	return t
}

func (g *sketch) define(name string, value *ir.Expr, shape ...ir.Affine) *ir.Tensor {
	t := &ir.Tensor{Name: name, Type: value.Type, Shape: shape}
	g.Stages = append(g.Stages, ir.NewMap(t, value, ir.Source{Op: name}))
	return t
}

// sum adds up a term over the last of the loops.
func (g *sketch) sum(name string, term *ir.Expr, loops ...ir.Affine) *ir.Tensor {
	shape := loops[:len(loops)-1]
	zeros := g.define(name+".zeros", ir.Number(ir.F32, 0), shape...)
	t := g.define(name, ir.Apply(ir.OpAdd, ir.Acc(ir.F32, 0), term), shape...)
	s := g.Stages[len(g.Stages)-1]
	s.Loops, s.Outputs[0].Init = ir.Box(loops...), ir.Read(zeros, ir.Vars(len(shape))...)
	return t
}

func (g *sketch) yield(results ...*ir.Tensor) *ir.Graph {
	for _, t := range results {
		g.Results = append(g.Results, ir.Port{Tensor: t, Shape: t.Shape})
	}
	return &g.Graph
}

func exp(t *ir.Tensor, index ...ir.Affine) *ir.Expr { return ir.Apply(ir.OpExp, ir.Read(t, index...)) }

// heads collapses a batch of 12 heads around two sums, and expands it between and after them.
func heads(g *sketch, batch ir.Affine) *ir.Graph {
	n := ir.Fixed
	q := g.arg("q", batch, n(12), n(5), n(3))
	flat := g.define("flat", ir.Read(q, d0.FloorDiv(12), d0.Mod(12), d1, d2), batch.Times(12), n(5), n(3))
	s := g.sum("s", ir.Read(flat, d0, d1, d2), batch.Times(12), n(5), n(3))
	wide := g.define("wide", ir.Read(s, d0.Times(12).Add(d1), d2), batch, n(12), n(5))
	p := g.define("p", exp(wide, d0, d1, d2), batch, n(12), n(5))
	narrow := g.define("narrow", ir.Read(p, d0.FloorDiv(12), d0.Mod(12), d1), batch.Times(12), n(5))
	o := g.sum("o", ir.Read(narrow, d0, d1), batch.Times(12), n(5))
	return g.yield(g.define("result", ir.Read(o, d0.Times(12).Add(d1)), batch, n(12)))
}

func TestForms(t *testing.T) {
	n := ir.Fixed
	for name, test := range map[string]struct {
		build func(g *sketch) *ir.Graph
		want  string
	}{
		"reshapes vanish": {func(g *sketch) *ir.Graph { return heads(g, n(2)) }, `
graph (q: 2x12x5x3xf32) -> (o: 2x12xf32)
for d0=0..2 d1=0..12 d2=0..5 d3=0..3
  s[d0, d1, d2] = acc0 + q[d0, d1, d2, d3] from 0
for d0=0..2 d1=0..12 d2=0..5
  p[d0, d1, d2] = exp(s[d0, d1, d2])
for d0=0..2 d1=0..12 d2=0..5
  o[d0, d1] = acc0 + p[d0, d1, d2] from 0`},
		"symbolic reshapes vanish": {func(g *sketch) *ir.Graph { return heads(g, ir.Symbol(0)) }, `
graph (q: s0x12x5x3xf32) -> (o: s0x12xf32)
for d0=0..s0 d1=0..12 d2=0..5 d3=0..3
  s[d0, d1, d2] = acc0 + q[d0, d1, d2, d3] from 0
for d0=0..s0 d1=0..12 d2=0..5
  p[d0, d1, d2] = exp(s[d0, d1, d2])
for d0=0..s0 d1=0..12 d2=0..5
  o[d0, d1] = acc0 + p[d0, d1, d2] from 0`},
		"a window stays": {func(g *sketch) *ir.Graph {
			e := g.define("e", exp(g.arg("x", n(1), n(8)), d0, d1), n(1), n(8))
			return g.yield(g.sum("pool", ir.Read(e, d0, d1.Times(2).Add(d2)), n(1), n(4), n(2)))
		}, `
graph (x: 8xf32) -> (pool: 4xf32)
for d0=0..8
  e[d0] = exp(x[d0])
for d0=0..4 d1=0..2
  pool[d0] = acc0 + e[2*d0 + d1] from 0`},
		"groups are no window": {func(g *sketch) *ir.Graph {
			groups := g.define("groups", ir.Read(g.arg("x", n(8)), d0.Times(2).Add(d1)), n(4), n(2))
			return g.yield(g.sum("s", ir.Read(groups, d0, d1), n(4), n(2)))
		}, `
graph (x: 4x2xf32) -> (s: 4xf32)
for d0=0..4 d1=0..2
  s[d0] = acc0 + x[d0, d1] from 0`},
		"an uneven slice stops a split": {func(g *sketch) *ir.Graph {
			x := g.arg("x", n(8))
			return g.yield(g.define("a", exp(x, d0.Times(2).Add(d1)), n(4), n(2)), g.define("b", exp(x, d0.Plus(1)), n(6)))
		}, `
graph (x: 8xf32) -> (a: 4x2xf32, b: 6xf32)
for d0=0..4 d1=0..2
  a[d0, d1] = exp(x[2*d0 + d1])
for d0=0..6
  b[d0] = exp(x[d0 + 1])`},
		"each side of a guard is plain": {func(g *sketch) *ir.Graph {
			x, y := g.arg("x", n(4)), g.arg("y", n(4))
			joined := g.define("joined", ir.Guard([]ir.Affine{d0.Plus(-4)}, ir.Read(y, d0.Plus(-4)), ir.Read(x, d0)), n(8))
			return g.yield(g.define("z", ir.Apply(ir.OpMul, ir.Read(joined, d0), ir.Read(x, d0.Mod(4))), n(8)))
		}, `
graph (x: 4xf32, y: 4xf32) -> (z: 2x4xf32)
for d0=0..2 d1=0..4
  z[d0, d1] = guard([d0 - 1] >= 0, y[d1], x[d1]) * x[d1]`},
		"twins merge and a unit fold is a map": {func(g *sketch) *ir.Graph {
			x := g.arg("x", n(3))
			a, b := g.define("a", exp(x, d0), n(3)), g.define("b", exp(x, d0), n(3))
			return g.yield(g.sum("s", ir.Apply(ir.OpMul, ir.Read(a, d0), ir.Read(b, d0)), n(3), n(1)))
		}, `
graph (x: 3xf32) -> (s: 3xf32)
for d0=0..3
  a[d0] = exp(x[d0])
for d0=0..3
  s[d0] = 0 + a[d0] * a[d0]`},
		"constants fold and an affine gather is a read": {func(g *sketch) *ir.Graph {
			four := g.define("four", ir.Number(ir.F64, 4), n(3))
			two := g.define("two", ir.Cast(ir.OpConvert, ir.F32, ir.Apply(ir.OpSqrt, ir.Read(four, d0))), n(3))
			back := ir.Gather(g.arg("x", n(3)), ir.Apply(ir.OpSub, ir.Number(ir.I64, 2), ir.IndexValue(d0)))
			return g.yield(g.define("y", ir.Apply(ir.OpMul, back, ir.Read(two, d0)), n(3)))
		}, `
graph (x: 3xf32) -> (y: 3xf32)
for d0=0..3
  y[d0] = x[-d0 + 2] * 2`},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want[1:]+"\n", normal.Form(test.build(&sketch{})).String()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAbsorbedOpsAreListed(t *testing.T) {
	var got []string
	for _, s := range normal.Form(heads(&sketch{}, ir.Fixed(2))).Stages {
		var ops []string
		for _, source := range s.Sources {
			ops = append(ops, source.String())
		}
		got = append(got, strings.Join(ops, " "))
	}
	if diff := cmp.Diff([]string{"s s.zeros flat", "p wide", "o o.zeros narrow result"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFailuresRemain(t *testing.T) {
	one := ir.Shape(1)
	for want, value := range map[string]func(x *ir.Tensor) *ir.Expr{
		"out of range":     func(x *ir.Tensor) *ir.Expr { return ir.Gather(x, ir.IndexValue(d0.Plus(1))) },
		"division by zero": func(*ir.Tensor) *ir.Expr { return ir.Apply(ir.OpDiv, ir.Number(ir.I64, 1), ir.IndexValue(d0)) },
		"is not negative":  func(x *ir.Tensor) *ir.Expr { return exp(x, d0) },
	} {
		g := &sketch{}
		x := g.arg("x", one...)
		y := g.define("y", value(x), one...)
		g.define("unused", exp(x, d0), one...)
		g.Stages[1].Checks = []ir.Check{{Cond: ir.Apply(ir.OpLt, ir.Read(x, d0), ir.Number(ir.F32, 0)), Message: "x is not negative"}}
		_, err := interp.Run(t.Context(), normal.Form(g.yield(y)), []*ir.Array{ir.NewArray(ir.F32, 1)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// chain returns n stages, each made from the one before.
func chain(n int, link func(x *ir.Tensor, i int) *ir.Expr) *ir.Graph {
	g := &sketch{}
	x := g.arg("x", ir.Fixed(24))
	for i := range n {
		x = g.define(fmt.Sprint("t", i), link(x, i), ir.Fixed(24))
	}
	return g.yield(g.define("y", exp(x, d0.Times(12).Add(d1.Times(4)).Add(d2.Times(2)).Add(d3)), ir.Shape(2, 3, 2, 2)...))
}

var links = map[string]func(x *ir.Tensor, i int) *ir.Expr{
	"arithmetic": func(x *ir.Tensor, _ int) *ir.Expr { return exp(x, d0) },
	"copies":     func(x *ir.Tensor, _ int) *ir.Expr { return ir.Read(x, d0) },
	"shuffles": func(x *ir.Tensor, i int) *ir.Expr {
		rows := []int{4, 3, 8}[i%3]
		return ir.Read(x, d0.Mod(rows).Times(24/rows).Add(d0.FloorDiv(rows)))
	},
	"insertions": func(x *ir.Tensor, i int) *ir.Expr {
		return ir.Guard([]ir.Affine{d0.Plus(-i % 24), ir.Fixed(i % 24).Sub(d0)}, ir.Number(ir.F32, float64(i)), ir.Read(x, d0))
	},
}

// The work is counted in allocations, which do not depend on the machine's load.
func TestWorkIsLinear(t *testing.T) {
	for name, link := range links {
		work := func(n int) float64 {
			g := chain(n, link)
			return testing.AllocsPerRun(1, func() { normal.Form(g) })
		}
		if small, large := work(100), work(400); large > 6*small {
			t.Errorf("%s: 100 stages take %.0f allocations and 400 take %.0f", name, small, large)
		}
		sameBits(t, chain(100, link), []*ir.Array{arrays.Random(rand.New(rand.NewPCG(1, 1)), ir.F32, 24)})
	}
}

func BenchmarkLongChains(b *testing.B) {
	for name, link := range links {
		b.Run(name, func(b *testing.B) {
			g := chain(10000, link)
			for b.Loop() {
				normal.Form(g)
			}
		})
	}
}
