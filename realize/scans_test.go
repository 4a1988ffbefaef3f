package realize_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

// scansOf returns the steps that replace a stage by a scan.
func scansOf(space *realize.Space) (steps []directive.Step) {
	for _, offer := range space.Program.Offers() {
		if names := offer.Step.Names; offer.Step.Verb == "replace" && (names[1] == "scan" || strings.HasPrefix(names[1], "chunked")) {
			steps = append(steps, offer.Step)
		}
	}
	return steps
}

// scanArguments returns arguments by their names, and the same without the signs that could cancel.
// If they are hostile, a few elements are huge, tiny, zero or not finite.
func scanArguments(r *rand.Rand, g *ir.Graph, hostile bool) (args, magnitudes []*ir.Array) {
	for _, port := range g.Args {
		sizes, _ := port.Tensor.Sizes()
		name, odd, level := port.Tensor.Name, []float64{1e9, -1e9, 1e-20, 0, math.NaN(), math.Inf(1), math.Inf(-1)}, 0.0
		next := r.NormFloat64
		switch {
		case !port.Tensor.Type.IsFloat():
			next, odd = func() float64 { return float64(r.IntN(2001) - 1000) }, []float64{0}
		case name == "%gate":
			next, odd = func() float64 { return 1 - r.Float64()/2 }, []float64{0, 1, math.NaN()}
		case strings.HasPrefix(name, "%log"):
			next, odd = func() float64 { level = math.Mod(level-r.Float64()/16, 8); return level }, []float64{-40, 20, math.NaN()}
		}
		a := arrays.Generate(port.Tensor.Type, sizes, next)
		for n := r.IntN(3); hostile && n > 0 && a.Len() > 0; n-- {
			a.SetFloat(r.IntN(a.Len()), pick(r, odd...))
		}
		i := -1
		args, magnitudes = append(args, a), append(magnitudes, arrays.Generate(a.Type, sizes, func() float64 {
			if i++; strings.HasPrefix(name, "%log") {
				return a.Float(i)
			}
			return math.Abs(a.Float(i))
		}))
	}
	return args, magnitudes
}

// closeToItsTerms says which element is further from what is wanted than a few thousand roundings of its own terms.
func closeToItsTerms(got, want, terms *ir.Array) error {
	for i := range want.Len() {
		g, w := got.Float(i), want.Float(i)
		near := want.Type.IsFloat() && arrays.IsFinite(w) && math.Abs(g-w) <= 2000*want.Type.Roundoff()*math.Abs(terms.Float(i))+0x1p-110
		if !near && g != w && (!math.IsNaN(g) || !math.IsNaN(w)) {
			return fmt.Errorf("element %d is %g, not %g", i, g, w)
		}
	}
	return nil
}

// mostPoints returns the size of the largest stage or statement that always runs.
func mostPoints(s *realize.Schedule) (most int) {
	for _, n := range s.Graph.Nodes() {
		domains := [][]ir.Loop{n.Stage.Loops}
		for _, st := range n.Stage.Statements {
			domains = append(domains, st.Loops)
		}
		for _, loops := range domains {
			points := 1
			for l := range loops {
				points *= (&ir.Stage{Loops: loops}).Length(l)
			}
			if !n.IsFallback() {
				most = max(most, points)
			}
		}
	}
	return most
}

// randomPlanAfter returns a step, and random ones on each of the kernels that it leaves.
func randomPlanAfter(space *realize.Space, r *rand.Rand, step directive.Step) realize.Plan {
	s := space.Start()
	if err := s.Do(step); err != nil {
		panic(err)
	}
	for _, n := range s.Graph.Nodes() {
		if n.IsPlaced() {
			continue
		}
		k := must(s.Kernels.Group(n))
		if k.Statements == nil {
			s.Kernels.Commit(arrangeAtRandom(k, r))
			continue
		}
		for _, verb := range strings.Fields("interchange tile parallelize vectorize vectorize vectorize vectorize unroll unroll unroll") {
			if trial, step := k.Clone(), randomNestStep(r, k.Statements.Statements, verb); step.Loops != nil && realize.Take(trial, step) == nil {
				k = trial
			}
		}
		s.Kernels.Commit(k)
	}
	return s.Plan()
}

// checkScans runs each scan of a program, bare and with random steps, and the plan that is chosen.
func checkScans(t *testing.T, r *rand.Rand, source string, _ int) {
	g, target := graphOf(source, ""), machine(pick(r, ir.AVX2, ir.AVX512))
	if !target.ISA.Runs() {
		if target.ISA = ir.AVX2; !target.ISA.Runs() {
			t.Skip("this machine runs no generated code")
		}
	}
	space := spaceOf(g, target, "")
	steps, plans := scansOf(space), []realize.Plan{must(costpolicy.Choose(space))}
	if steps == nil {
		t.Fatalf("there is no scan of\n%s", source)
	}
	for _, step := range steps {
		plans = append(plans, realize.Plan{step}, randomPlanAfter(space, r, step))
	}
	for _, hostile := range []bool{false, true} {
		args, magnitudes := scanArguments(r, g, hostile)
		want, terms := interpret(t, g, args), interpret(t, g, magnitudes)
		for _, step := range steps {
			if hostile {
				break
			} else if err := closeToItsTerms(interpret(t, unguarded(space, step), args)[0], want[0], terms[0]); err != nil {
				t.Fatalf("the guard of %s fails on ordinary data: %v\n%s", step, err, source)
			}
		}
		for _, plan := range plans {
			got, err := execute(t, space, plan, args, want, hostile)
			if err == nil {
				err = closeToItsTerms(got[0], want[0], terms[0])
			}
			if err != nil {
				t.Fatalf("%v\n%s\n%s%s", err, source, plan, must(space.Apply(plan)))
			}
		}
	}
}

// unguarded returns the graph that a step leaves, without its fallback.
func unguarded(space *realize.Space, step directive.Step) *ir.Graph {
	g := *space.Program.Source
	g.Stages = nil
	for _, n := range must(space.Apply(realize.Plan{step})).Graph.Nodes() {
		if !n.IsFallback() {
			g.Stages = append(g.Stages, n.Stage)
		}
	}
	return &g
}

var scanKinds = []struct {
	name  string
	write func(r *rand.Rand, scale int) []string
	work  int // the most points of a stage, for each element of the largest argument or result
}{{"moving", movingFolds, 2}, {"causal", causalProducts, 65}, {"recurrent", runningLoops, 1}}

// eachScan runs a test on every spelling of some seeded formulas.
func eachScan(t *testing.T, scale int, test func(t *testing.T, r *rand.Rand, source string, work int)) {
	for k, kind := range scanKinds {
		for round := range *rounds {
			for i, source := range kind.write(rand.New(rand.NewPCG(uint64(k), uint64(round))), scale) {
				t.Run(fmt.Sprint(kind.name, round, "/", i), func(t *testing.T) { test(t, rand.New(rand.NewPCG(uint64(round), uint64(i))), source, kind.work) })
			}
		}
	}
}

func TestScansAgreeInEverySpelling(t *testing.T) { eachScan(t, 1, checkScans) }

func TestLongScansAreClassifiedAndPlannedInLinearWork(t *testing.T) {
	eachScan(t, 200, func(t *testing.T, _ *rand.Rand, source string, work int) {
		space, size := spaceOf(graphOf(source, ""), machine(ir.AVX2), ""), 0
		for _, port := range slices.Concat(space.Program.Source.Args, space.Program.Source.Results) {
			sizes, _ := port.Tensor.Sizes()
			size = max(size, ir.NewArray(ir.I8, sizes...).Len())
		}
		analysis := algebra.New(properties.Prelude()).Analyze(space.Program.Source)
		scannable := func(v algebra.Verdict) bool { return v.Name == "scannable" && v.Status == algebra.Yes }
		if !slices.ContainsFunc(analysis.Savings(), func(s algebra.Saving) bool { return slices.ContainsFunc(analysis.Saving(s).Classes, scannable) }) {
			t.Errorf("no region is scannable\n%s", source)
		}
		plan := must(costpolicy.Choose(space))
		if points := mostPoints(must(space.Apply(plan))); points > work*size {
			t.Errorf("a stage has %d points for %d elements\n%s\n%s", points, size, source, plan)
		}
	})
}

// movingSum returns the sum of the last 64 elements at each of 600, after some more operations on it as %a0.
func movingSum(then string) *ir.Graph {
	p := &text{elem: "f32", sizes: map[rune]int{'i': 600, 'j': 600}}
	y := p.generic("i", "j", "0.0", between(-63, 0)+"%new = arith.addf %acc, %a0 : T;%out = arith.select %live, %new, %acc : T", p.arg("x", "j"))
	return graphOf(p.result(p.generic("i", "", "0.0", then, y)), "")
}

func TestAWindowForgetsWhatHasLeftIt(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	g := movingSum("%out = math.floor %a0 : T")
	x := arrays.Generate(ir.F32, []int{600}, func() float64 { return 1 })
	x.SetFloat(100, 0x1p100)
	x.SetFloat(300, math.NaN())
	space, args := spaceOf(g, machine(ir.AVX2), ""), []*ir.Array{x}
	check(t, space, scansOf(space)[:1], args, interpret(t, g, args), 0)
	for _, drift := range []string{"exact", "reorder"} {
		if steps := scansOf(spaceOf(g, machine(ir.AVX2), drift)); steps != nil {
			t.Errorf("%s allows %s", drift, steps[0])
		}
	}
}

func TestABudgetCostsAScanItsChunksAndNotItsOrder(t *testing.T) {
	const tokens, depth = 4096, 32
	s := newSketch(ir.Fixed(tokens), ir.Fixed(tokens))
	s.sizes[2], s.sizes[3] = ir.Fixed(depth), ir.Fixed(depth)
	scores := s.dot(inner, s.arg("%q", ir.F32, row, inner), s.arg("%k", ir.F32, key, inner), row, key)
	g := s.finish(s.dot(key, s.store(onlyIf(ir.I64, scores, 0, row.Sub(key)), row, key), s.arg("%v", ir.F32, key, column), row, column)).At([]int{0, 0})
	for _, memory := range []int{1 << 20, 768 << 10} {
		space := must(realize.NewSpace(normal.Form(g), properties.Prelude(), machine(ir.AVX2), realize.Budget{Memory: memory}))
		plan := must(costpolicy.Choose(space))
		if chosen := must(space.Apply(plan)); chosen.Workspace() > memory || mostPoints(chosen) > tokens*tokens*depth/8 {
			t.Errorf("within %d bytes, a stage has %d points\n%s", memory, mostPoints(chosen), plan)
		}
	}
}

func TestChunksKeepWhatTheSourceKeeps(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	const n = 600
	p := &text{elem: "f32", sizes: map[rune]int{'i': n, 'j': n, 'e': 2, 'd': 2}}
	const dot = "%term = arith.mulf %a0, %a1 : T;%out = arith.addf %acc, %term : T"
	scores := p.generic("ij", "e", "0.0", dot, p.arg("q", "ie"), p.arg("k", "je"))
	masked := p.generic("ij", "", "0.0", between(-n, 0)+"%out = arith.select %live, %a0, %acc : T", scores)
	product := p.result(p.generic("id", "j", "0.0", dot, masked, p.arg("v", "jd")))

	p = &text{elem: "f32", sizes: p.sizes}
	x, _ := p.arg("x", "i"), p.arg("gate", "i")
	recurrence := p.result(p.loops(x, `affine.for %i = 1 to 600 {;%last = affine.load %y[%i - 1] : MEMREF;%x0 = affine.load %y[%i] : MEMREF
%gate0 = tensor.extract %gate[%i] : tensor<600xf32>;%kept = arith.mulf %last, %gate0 : T;%next = arith.addf %kept, %x0 : T;affine.store %next, %y[%i] : MEMREF;}`))

	// Each argument has its first value up to a place, and its second from there on.
	type steps [][3]float64
	for name, c := range map[string]struct {
		source string
		args   steps
	}{
		"keys times values underflow":       {product, steps{{1e30, 1e30}, {1e-25, 1e-25}, {1e-25, 1e-25}}},
		"keys times values overflow":        {product, steps{{1e-30, 1e-30}, {1e25, 1e25}, {1e25, 1e25}}},
		"a masked value is infinite":        {product, steps{{1, 1}, {1, 1}, {1, math.Inf(1), 2*n - 1}}},
		"gates overflow on a state of 0":    {recurrence, steps{{0, 1, 400}, {1e3, 0.5, 400}}},
		"gates underflow on a great state":  {recurrence, steps{{1e35, 0, 1}, {0.4, 1, 112}}},
		"gates underflow and grow it again": {recurrence, steps{{100, 0, 1}, {0.45, 1.5, 112}}},
	} {
		t.Run(name, func(t *testing.T) {
			g := graphOf(c.source, "")
			var args []*ir.Array
			for i, port := range g.Args {
				sizes, _ := port.Tensor.Sizes()
				at := -1.0
				args = append(args, arrays.Generate(ir.F32, sizes, func() float64 {
					if at++; at < c.args[i][2] {
						return c.args[i][0]
					}
					return c.args[i][1]
				}))
			}
			space, want := spaceOf(g, machine(ir.AVX2), ""), interpret(t, g, args)
			got := must(execute(t, space, scansOf(space)[:1], args, want, true))
			if err := closeToItsTerms(got[0], want[0], want[0]); err != nil {
				t.Error(err)
			}
		})
	}
}
