package realize_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A nestMaker writes sweeps, folds and recurrences over a few square arrays.
type nestMaker struct {
	*rand.Rand
	stage  *ir.Stage
	arrays []*ir.Tensor
}

const nestSide, nestMargin = 23, 2

func randomNest(rng *rand.Rand) (*ir.Graph, []*ir.Array) {
	m, g, t := &nestMaker{Rand: rng, stage: &ir.Stage{}}, &ir.Graph{Name: "main"}, []ir.DType{ir.I32, ir.F32, ir.F64}[rng.IntN(3)]
	var args []*ir.Array
	for i := range 4 {
		shape := ir.Shape(nestSide, nestSide)
		arg := &ir.Tensor{Name: fmt.Sprint("arg", i), Type: t, Shape: shape}
		g.Args, args, m.arrays = append(g.Args, ir.Port{Tensor: arg, Shape: shape}), append(args, arrays.Random(rng, t, nestSide, nestSide)), append(m.arrays, arg)
		if i < 2 {
			m.arrays[i] = &ir.Tensor{Name: fmt.Sprint("out", i), Type: t, Shape: shape}
			m.stage.Outputs = append(m.stage.Outputs, ir.Output{Tensor: m.arrays[i], Init: ir.Read(arg, ir.Vars(2)...)})
			g.Results = append(g.Results, ir.Port{Tensor: m.arrays[i], Shape: shape})
		}
	}
	if whole := (ir.Loop{Lo: ir.Fixed(nestMargin), Hi: ir.Fixed(nestSide - nestMargin)}); rng.IntN(6) == 0 {
		m.statement([]ir.Loop{whole, whole, whole}, make([]int, 4), true)
	} else {
		m.body(nil, nil, 1+rng.IntN(3))
	}
	g.Stages = []*ir.Stage{m.stage}
	return g, args
}

func (m *nestMaker) body(loops []ir.Loop, place []int, depth int) {
	for i := range 1 + m.IntN(2)*m.IntN(2) + m.IntN(2)*min(len(loops), 1)*m.IntN(2) {
		here := append(slices.Clone(place), i)
		if len(loops) == depth || len(loops) > 0 && m.IntN(6) == 0 {
			m.statement(loops, here, m.IntN(6) == 0)
			continue
		}
		l := ir.Loop{Lo: ir.Fixed(nestMargin + m.IntN(2)), Hi: ir.Fixed(nestSide - nestMargin - m.IntN(2)*m.IntN(16))}
		if outer := ir.Var(m.IntN(max(len(loops), 1))); len(loops) > 0 && m.IntN(4) == 0 {
			l.Lo = outer.Plus(m.IntN(2))
		} else if len(loops) > 0 && m.IntN(4) == 0 {
			l.Hi = outer.Plus(m.IntN(2))
		}
		m.body(append(slices.Clone(loops), l), here, depth)
	}
}

func (m *nestMaker) statement(loops []ir.Loop, place []int, pivots bool) {
	usual := m.Perm(len(loops))
	if m.IntN(3) > 0 {
		slices.Sort(usual)
	}
	index := func(odd int) []ir.Affine {
		index := []ir.Affine{ir.Var(usual[max(len(loops)-2, 0)]), ir.Var(len(loops) - 1)}
		for d := range index {
			switch m.IntN(odd) {
			case 0:
				index[d] = ir.Var(m.IntN(len(loops)))
			case 1:
				index[d] = index[d].Plus(m.IntN(2*nestMargin+1) - nestMargin)
			case 2:
				index[d] = []ir.Affine{ir.Fixed(nestSide - 1).Sub(index[d]), index[d].FloorDiv(2), ir.Fixed(5), index[d], index[d]}[m.IntN(5)]
			}
		}
		return index
	}
	s := ir.Statement{Loops: loops, Place: place, Tensor: m.arrays[m.IntN(2)], Index: index(8)}
	read := func() *ir.Expr { return ir.Read(m.arrays[m.IntN(len(m.arrays))], index(5)...) }
	s.Value = ir.Apply(ir.OpSub, read(), ir.Apply(ir.OpMul, ir.Read(m.arrays[3], index(4)...), ir.Number(s.Tensor.Type, 3)))
	if pivots {
		pivot := slices.Clone(s.Index)
		pivot[m.IntN(2)] = ir.Var(0)
		s.Value = ir.Apply(ir.OpSub, ir.Read(s.Tensor, pivot...), ir.Read(m.arrays[3], index(4)...))
	}
	if m.IntN(2) == 0 {
		s.Value = ir.Apply([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMax}[m.IntN(3)], ir.Read(s.Tensor, s.Index...), s.Value)
	}
	if m.IntN(6) == 0 {
		s.Where = []ir.Affine{[]ir.Affine{ir.Var(0).Mod(3).Plus(-1), ir.Var(0).Add(ir.Var(len(loops) - 1).Times(2)).Plus(-nestSide)}[m.IntN(2)]}
	}
	m.stage.Statements = append(m.stage.Statements, s)
}

func randomNestStep(rng *rand.Rand, statements []*polyhedral.Statement, verb string) directive.Step {
	s := statements[rng.IntN(len(statements))]
	step, loops := directive.Step{Verb: verb, Names: []string{s.Name}}, rng.Perm(s.Depth())
	count := map[string]int{"interchange": 2 + rng.IntN(2), "tile": 1 + rng.IntN(3), "unroll": 1 + rng.IntN(2), "skew": 2}[verb]
	for i, l := range loops[:min(max(count, 1), len(loops))] {
		c := directive.Cut{Loop: l}
		if verb == "tile" || verb == "unroll" {
			c.Size = 2 + rng.IntN(3) + 6*rng.IntN(2)*strings.Count(verb, "tile")
		} else if verb == "shift" || verb == "skew" && i == 1 {
			c.Size = rng.IntN(3)
		}
		step.Loops = append(step.Loops, c)
	}
	if reads := s.Accesses()[1:]; verb == "pack" && len(reads) > 0 {
		step.Names = append(step.Names, reads[rng.IntN(len(reads))].Tensor.Name)
	} else if verb == "join" {
		step.Names = append(step.Names, statements[rng.IntN(len(statements))].Name)
	}
	return step
}

func TestAcceptedStepsNeverChangeANest(t *testing.T) {
	structural := []string{"distribute", "join", "join", "interchange", "tile", "skew", "shift", "reverse", "wrap", "partition", "interchange"}
	accepted, refused := map[string]int{}, map[string]int{}
	for seed := range uint64(15 * *rounds) {
		rng := rand.New(rand.NewPCG(5, seed))
		g, args := randomNest(rng)
		want := interpret(t, g, args)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			eachISA(t, func(t *testing.T, target ir.Target) {
				space := must(realize.NewSpace(g, properties.Prelude(), target, realize.Budget{Drift: must(properties.ParseContract("exact"))}))
				check(t, space, must(costpolicy.Choose(space)), args, want, 0)
				s := space.Start()
				k := must(s.Kernels.Group(s.Graph.Nodes()[0]))
				if len(k.Statements.Statements) == 0 {
					return
				}
				verbs := slices.Repeat([]string{"partition"}, 3) // which few loops allow
				for range 6 {
					verbs = append(verbs, structural[rng.IntN(len(structural))])
				}
				for _, verb := range append(verbs, "parallelize", "vectorize", "vectorize", "unroll", "vectorize", "unroll", "pack", "pack", "pack", "parallelize", verbs[len(verbs)-1]) {
					if realize.Take(k, randomNestStep(rng, k.Statements.Statements, verb)) == nil {
						accepted[verb]++
					} else {
						refused[verb]++
					}
				}
				s.Kernels.Commit(k)
				check(t, space, s.Plan(), args, want, 0)
			})
		})
	}
	for _, verb := range append(structural, "parallelize", "vectorize", "unroll", "pack") {
		if ir.AVX2.Runs() && !testing.Short() && (accepted[verb] == 0 || refused[verb] == 0 && verb != "wrap") {
			t.Errorf("%s was accepted %d times and refused %d, which tests little", verb, accepted[verb], refused[verb])
		}
	}
}

func smoothing() (*ir.Graph, []*ir.Array) {
	rng := rand.New(rand.NewPCG(1, 2))
	return graphOf(string(must(os.ReadFile("testdata/smooth.mlir"))), ""),
		[]*ir.Array{arrays.Random(rng, ir.F32, 200, 64), arrays.Random(rng, ir.F32, 200, 64)}
}

// Each row has a plan that is refused, its kind of refusal, and the nearest plan that is not.
func TestStepsOnStatementsNeedTheirLicence(t *testing.T) {
	g, args := smoothing()
	want, names := interpret(t, g, args), strings.NewReplacer("A", "%b.1:s0", "B", "%b.1:s1")
	const fused = "shift B d1; join A B d1; "
	for _, c := range []struct {
		refused, reason string
		kind            error
		accepted        string
	}{
		{"join A B d1", "at a distance of (0)", nil, fused + "distribute A d1"},
		{"join A B d2", "side by side", nil, fused + "join A B d2"},
		{"distribute A d0", "depend on each other", nil, ""},
		{"parallelize A d0", "carried by d0", nil, "parallelize A d1"},
		{"parallelize A d1; parallelize A d2", "lies outside", nil, "parallelize A d1; vectorize A d2"},
		{"reverse A d0", "change its order", nil, "reverse A d1; reverse B d2"},
		{"tile A d0=4 d1=8", "distribute or join", nil, "tile A d1=4 d2=8"},
		{fused + "tile A d0=4 d1=8", "change its order", nil, fused + "skew A d0 d1; tile A d0=4 d1=8"},
		{fused + "skew A d0 d1=1; tile A d0=4 d1=8", "change its order", nil, fused + "skew A d0 d1=3; interchange A d1 d0"},
		{fused + "vectorize A d1", "other statements", nil, "vectorize A d1; unroll A d1=2 d2=3"},
		{"shift A d1", "no loop comes just before", directive.ErrNoSolution, "shift A d1=2"},
		{"reverse B d1; shift B d1", "a shift of over 64", directive.ErrNoSolution, ""},
		{"partition A d1", "no one iteration", directive.ErrNoSolution, ""},
		{"reverse A d3", "no d3", directive.ErrInvalid, "wrap A d0; reverse A d3"},
		{"reverse %b.1:s2 d0", "no statement", directive.ErrInvalid, ""},
		{"reverse %c:s0 d0", "no statement", directive.ErrInvalid, ""},
		{"pack A %a.1", "along the lanes", nil, "vectorize A d2; pack A %a.1 d1; vectorize B d1; pack B %b.1"},
		{"vectorize A d2; pack A %a.1 d0", "alone in its loop", nil, "tile A d1=7; parallelize A d1; vectorize A d3; pack A %a.1 d2"},
		{"vectorize A d2; pack A %a.1 d1; parallelize A d1", "inside any parallel loop", nil, ""},
		{"vectorize A d2; pack A %b.1", "does not read", directive.ErrInvalid, ""},
		{"nontemporal A", "does not apply", directive.ErrInvalid, ""},
	} {
		t.Run(c.refused, func(t *testing.T) {
			eachISA(t, func(t *testing.T, target ir.Target) {
				space := spaceOf(g, target, "exact")
				_, err := space.Apply(planOf(names.Replace(c.refused)))
				if err == nil || !strings.Contains(err.Error(), c.reason) || c.kind != nil && !errors.Is(err, c.kind) {
					t.Errorf("got %v, want a refusal (%v) that says %q", err, c.kind, c.reason)
				}
				check(t, space, planOf(names.Replace(c.accepted)), args, want, 0)
			})
		})
	}
}

func TestTheManualsNest(t *testing.T) {
	_, page, _ := strings.Cut(string(must(os.ReadFile("../docs/reference/plans.md"))), "## Loop nests")
	blocks := regexp.MustCompile("(?s)```text\n(.*?)```").FindAllStringSubmatch(page, 2)
	g, args := smoothing()
	plan := must(realize.ParsePlan("plans.md", []byte(blocks[0][1])))
	if diff := cmp.Diff(blocks[1][1], must(spaceOf(g, machine(ir.AVX2), "").Apply(plan)).String()); diff != "" {
		t.Error(diff)
	}
	eachISA(t, func(t *testing.T, target ir.Target) {
		check(t, spaceOf(g, target, "exact"), plan, args, interpret(t, g, args), 0)
	})
}

func TestLongRowsStartAnywhereInAVector(t *testing.T) {
	const text = `func.func @main(%%a: memref<3x560xf32>, %%b: memref<3x560xf32>) {
  affine.for %%t = 0 to 3 {
    affine.for %%i = 0 to 3 {
      affine.for %%j = %d to 555 {
        %%x = affine.load %%a[%%i, %%j + 1] : memref<3x560xf32>
        %%y = affine.load %%b[%%i, %%j + 2] : memref<3x560xf32>
        %%z = arith.subf %%x, %%y : f32
        affine.store %%z, %%b[%%i, %%j + 2] : memref<3x560xf32>
      }
      affine.for %%j = 1 to 559 {
        %%x = affine.load %%b[%%i, %%j - 1] : memref<3x560xf32>
        affine.store %%x, %%a[%%i, %%j] : memref<3x560xf32>
      }
    }
  }
  return
}`
	rng := rand.New(rand.NewPCG(1, 2))
	args := []*ir.Array{arrays.Random(rng, ir.F32, 3, 560), arrays.Random(rng, ir.F32, 3, 560)}
	for _, start := range []int{0, 5, 6, 14, 15} {
		g := graphOf(fmt.Sprintf(text, start), "")
		eachISA(t, func(t *testing.T, target ir.Target) {
			space := spaceOf(g, target, "exact")
			check(t, space, must(costpolicy.Choose(space)), args, interpret(t, g, args), 0)
		})
	}
}
