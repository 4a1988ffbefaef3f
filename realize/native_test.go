package realize_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

var rounds = flag.Int("rounds", 4, "how many random shapes each sample is tested at")

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		*rounds = 1
	}
	m.Run()
}

// eachSample runs a test on every sample at seeded, awkward sizes.
func eachSample(t *testing.T, seed uint64, test func(t *testing.T, rng *rand.Rand, g *ir.Graph, args, want []*ir.Array)) {
	for i, sample := range corpus.Samples() {
		for round := range *rounds {
			rng := rand.New(rand.NewPCG(seed+uint64(i)<<8, uint64(round)))
			sizes := sample.RandomSizes(rng)
			t.Run(fmt.Sprint(sample.Name, sizes), func(t *testing.T) {
				p := sample.At(sizes...)
				g := graphOf(p.Text, p.Entry)
				test(t, rng, g, p.Args, interpret(t, g, p.Args))
			})
		}
	}
}

// withWeights makes constants, to be packed at compile time, of all but the first arguments. It returns those.
func withWeights(g *ir.Graph, args []*ir.Array, inputs int) []*ir.Array {
	for i, port := range g.Args[inputs:] {
		port.Tensor.Data = args[inputs+i]
	}
	g.Args = g.Args[:inputs]
	return args[:inputs]
}

func TestChosenPlansMatchTheInterpreter(t *testing.T) {
	eachSample(t, 1, func(t *testing.T, rng *rand.Rand, g *ir.Graph, args, want []*ir.Array) {
		args = withWeights(g, args, 1+rng.IntN(len(args)))
		eachISA(t, func(t *testing.T, target ir.Target) {
			for _, drift := range []string{"exact", ""} {
				space := spaceOf(g, target, drift)
				check(t, space, must(costpolicy.Choose(space)), args, want, toleranceOf(drift))
			}
		})
	})
}

func TestLegalStepsNeverChangeAResult(t *testing.T) {
	eachSample(t, 2, func(t *testing.T, rng *rand.Rand, g *ir.Graph, args, want []*ir.Array) {
		args = withWeights(g, args, 1+rng.IntN(len(args)))
		eachISA(t, func(t *testing.T, target ir.Target) {
			for _, drift := range []string{"exact", ""} {
				space := spaceOf(g, target, drift)
				check(t, space, randomPlan(space, rng), args, want, toleranceOf(drift))
			}
		})
	})
}

func TestComputedWeightsAreStoredPacked(t *testing.T) {
	f, rng := builder.New("main"), rand.New(rand.NewPCG(7, 8))
	x, w := f.Arg(ir.F32, 5, 11), f.Arg(ir.F32, 11, 107).Apply("math.tanh")
	y := x.Matmul(w)
	g, args := graphOf(f.Return(y), ""), []*ir.Array{arrays.Random(rng, ir.F32, 5, 11), arrays.Random(rng, ir.F32, 11, 107)}
	want, names := interpret(t, g, args), strings.NewReplacer("W", w.Name, "Y", y.Name)
	args = withWeights(g, args, 1)
	for steps, kernels := range map[string]int{
		"vectorize W d1": 1,
		"tile W d1=32; vectorize W d1; unroll W d0=3 d1=2": 1,
		"tile W d1=20; vectorize W d1":                     2, // a vector would cross panels
		"vectorize W d0":                                   2,
	} {
		eachISA(t, func(t *testing.T, target ir.Target) {
			space, plan := spaceOf(g, target, "exact"), planOf(names.Replace(steps+"; vectorize Y d1; unroll Y d1=3; pack Y W"))
			if got := len(must(space.Apply(plan)).Loops().Prologue); got != kernels {
				t.Errorf("%s: %d kernels at compile time, want %d", steps, got, kernels)
			}
			check(t, space, plan, args, want, 0)
		})
	}
}

func TestLegalStepsAvoidThePitfalls(t *testing.T) {
	for i, c := range cases.All(t) {
		if testing.Short() && i%3 != 0 {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			g, rng := graphOf(c.Text, ""), rand.New(rand.NewPCG(3, uint64(i)))
			eachISA(t, func(t *testing.T, target ir.Target) {
				space := spaceOf(g, target, "")
				check(t, space, must(costpolicy.Choose(space)), c.Args, c.Want, c.Tolerance)
				for range *rounds {
					check(t, space, randomPlan(space, rng), c.Args, c.Want, c.Tolerance)
				}
			})
		})
	}
}

func TestLegalStepsKeepTheBitsOfRandomPrograms(t *testing.T) {
	for seed := range uint64(20 * *rounds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p, rng := corpus.Random(seed), rand.New(rand.NewPCG(4, seed))
			g := graphOf(p.Text, p.Entry)
			want := interpret(t, g, p.Args)
			eachISA(t, func(t *testing.T, target ir.Target) {
				space := spaceOf(g, target, "exact")
				check(t, space, randomPlan(space, rng), p.Args, want, 0)
			})
		})
	}
}

// randomPlan takes steps at random, and keeps those that are accepted.
func randomPlan(space *realize.Space, rng *rand.Rand) realize.Plan {
	s := space.Start()
	rewrites := space.Program.Offers()
	for _, i := range rng.Perm(len(rewrites)) {
		if rng.IntN(4) > 0 {
			_ = s.Do(rewrites[i].Step)
		}
	}
	for _, verb := range []string{"inline", "collect", "hoist"} {
		for _, n := range s.Graph.Nodes() {
			if rng.IntN(2) == 0 {
				_ = s.Do(directive.Step{Verb: verb, Names: []string{n.Name}})
			}
		}
	}
	for _, n := range s.Graph.Nodes() {
		_ = s.Do(directive.Step{Verb: "rfactor", Names: []string{n.Name}, Loops: []directive.Cut{{Loop: rng.IntN(8), Size: 1 + rng.IntN(40)}}})
	}
	nodes := s.Graph.Nodes()
	for _, n := range nodes {
		_ = s.Do(directive.Step{Verb: "layout", Names: []string{n.Name}, Loops: []directive.Cut{{Loop: rng.IntN(4)}}})
	}
	for _, n := range slices.Backward(nodes) {
		if readers := s.Graph.Readers(n); len(readers) > 0 && rng.IntN(2) == 0 {
			names := []string{n.Name, readers[rng.IntN(len(readers))].Name}
			if s.Do(directive.Step{Verb: "sample", Names: names}) != nil {
				_ = s.Do(directive.Step{Verb: "clone", Names: names})
			}
		}
	}
	nodes = s.Graph.Nodes()
	for i, root := range slices.Backward(nodes) {
		if root.IsPlaced() {
			continue
		}
		k := must(s.Kernels.Group(root))
		for _, n := range slices.Backward(nodes[:i]) {
			if fused, err := s.Kernels.Group(append([]*dataflow.Node{n}, k.Nodes()...)...); err == nil && rng.IntN(5) > 0 {
				k = fused
			}
		}
		s.Kernels.Commit(arrangeAtRandom(k, rng))
	}
	return s.Plan()
}

func arrangeAtRandom(k *kernel.Kernel, rng *rand.Rand) *kernel.Kernel {
	try := func(times int, step func(k *kernel.Kernel, n *kernel.Nest) error) {
		for range times {
			if trial := k.Clone(); step(trial, trial.Nests[rng.IntN(len(trial.Nests))]) == nil {
				k = trial
			}
		}
	}
	size := func() int { return []int{1, 2, 3, 5, 8, 16, 17, 32, 64}[rng.IntN(9)] }
	try(len(k.Nests)*len(k.Nests), func(k *kernel.Kernel, n *kernel.Nest) error { return k.Join(n, k.Nests[rng.IntN(len(k.Nests))]) })
	try(2*len(k.Nests), func(k *kernel.Kernel, n *kernel.Nest) error {
		if n.StreamLoop >= 0 {
			return k.Stream(n, n.StreamLoop, size())
		}
		return k.Stream(n, rng.IntN(len(n.Extents)+2)-1, size())
	})
	try(3, func(k *kernel.Kernel, _ *kernel.Nest) error {
		var grid []directive.Cut
		for _, l := range rng.Perm(len(k.Root().Extents)) {
			if k.Root().Tileable().Has(l) && rng.IntN(3) > 0 {
				grid = append(grid, directive.Cut{Loop: l, Size: size()})
			}
		}
		return k.Tile(grid)
	})
	try(len(k.Nests), func(k *kernel.Kernel, n *kernel.Nest) error {
		if len(n.Accesses) == 0 {
			return nil
		}
		return k.Pack(n, n.Accesses[rng.IntN(len(n.Accesses))].Operand)
	})
	try(4*len(k.Nests), func(k *kernel.Kernel, n *kernel.Nest) error {
		loops := len(n.Extents)
		shape := kernel.Shape{Lane: rng.IntN(loops+1) - 1, Order: slices.Clone(n.Order), Unroll: slices.Repeat([]int{1}, loops)}
		if loops > 0 {
			shape.Unroll[rng.IntN(loops)], shape.Unroll[rng.IntN(loops)] = 1+rng.IntN(3), []int{1, 2, 3, 4, 5, 9, 17}[rng.IntN(7)]
			i, j := rng.IntN(loops), rng.IntN(loops)
			shape.Order[i], shape.Order[j] = shape.Order[j], shape.Order[i]
		}
		return k.Reshape(n, shape)
	})
	try(1, func(k *kernel.Kernel, _ *kernel.Nest) error { return k.Skip() })
	try(rng.IntN(2), func(k *kernel.Kernel, _ *kernel.Nest) error { return k.SplitK(size() * size()) })
	try(1, (*kernel.Kernel).Nontemporal)
	try(3, func(k *kernel.Kernel, n *kernel.Nest) error {
		if len(k.Operands) == 0 {
			return nil
		}
		return k.Prefetch(n, rng.IntN(len(k.Operands)))
	})
	return k
}
