package realize_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

// A restricted fold is y[i, c] = fold over j of x[j, c], where a condition on i and j holds.
type restricted struct {
	form             string
	rows, terms, low int
	width            int
	index            ir.DType
	op               string
	identity         float64
}

// program returns its text in one of three spellings: a choice in the step, a choice of the term, or a product by a stored mask.
func (r restricted) program(spelling int) (text, fold string) {
	const columns = 19
	f, d := builder.New("main"), ir.Vars(3)
	x, start := f.Arg(ir.F32, r.terms, columns), f.Arg(ir.F32, r.rows, columns)
	names := func(i, j ir.Affine) []builder.Operand {
		switch r.form {
		case "gather":
			return []builder.Operand{f.Arg(r.index, r.rows).At(i)}
		case "scatter":
			return []builder.Operand{f.Arg(r.index, r.terms).At(j)}
		}
		return nil
	}
	counts := func(named builder.Scalar, row, term int) builder.Scalar {
		i, j := f.Cast("arith.index_cast", r.index, f.Index(row)), f.Cast("arith.index_cast", r.index, f.Index(term))
		switch r.form {
		case "gather":
			return f.Compare("eq", named, j)
		case "scatter":
			return f.Compare("eq", f.Op("arith.addi", i, f.Const(r.index, float64(r.low))), named)
		}
		gap := f.Op("arith.subi", j, i)
		return f.Op("arith.andi", f.Compare("sge", gap, f.Const(r.index, float64(r.low))), f.Compare("slt", gap, f.Const(r.index, float64(r.low+r.width))))
	}
	var ins []builder.Operand
	if spelling < 2 {
		ins = names(d[0], d[2])
	} else {
		ins = []builder.Operand{f.Generic(2, names(d[0], d[1]), []builder.Operand{f.Empty(ir.F32, r.rows, r.terms).At(d[0], d[1])}, func(in []builder.Scalar) []builder.Scalar {
			return []builder.Scalar{f.Cast("arith.uitofp", ir.F32, counts(in[0], 0, 1))}
		})[0].At(d[0], d[2])}
	}
	y := f.Generic(3, append(ins, x.At(d[2], d[1])), []builder.Operand{start.At(d[0], d[1])}, func(in []builder.Scalar) []builder.Scalar {
		term, acc := in[len(in)-2], in[len(in)-1]
		switch {
		case spelling == 0:
			return []builder.Scalar{f.Select(counts(in[0], 0, 2), f.Op(r.op, acc, term), acc)}
		case spelling == 1:
			term = f.Select(counts(in[0], 0, 2), term, f.Const(ir.F32, r.identity))
		case r.identity == 0:
			term = f.Op("arith.mulf", in[0], term)
		default:
			term = f.Select(f.Compare("oeq", in[0], f.Const(ir.F32, 0)), f.Const(ir.F32, r.identity), term)
		}
		return []builder.Scalar{f.Op(r.op, term, acc)}
	})[0]
	return f.Return(y), y.Name
}

// arguments returns normal values, and indices of which some repeat and some are out of range.
func (r restricted) arguments(random *rand.Rand, g *ir.Graph) (args []*ir.Array) {
	for _, port := range g.Args {
		shape, _ := port.Tensor.Sizes()
		a := normalArray(random, shape...)
		if !port.Tensor.Type.IsFloat() {
			a = ir.NewArray(r.index, shape...)
			for i := range a.Len() {
				a.SetFloat(i, float64(random.IntN(max(r.rows, r.terms)+8)-4))
			}
		}
		args = append(args, a)
	}
	return args
}

func TestAFoldUnderAnEqualityOrARangeVisitsOnlyThat(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 9))
	for trial := range 6 {
		r := restricted{
			form: []string{"band", "gather", "scatter"}[trial%3], rows: 90 + random.IntN(30), terms: 90 + random.IntN(30),
			low: random.IntN(9) - 6, width: 1 + random.IntN(4), index: []ir.DType{ir.I32, ir.I64}[random.IntN(2)], op: "arith.addf",
		}
		if trial >= 3 {
			r.op, r.identity = "arith.maximumf", math.Inf(-1)
		}
		for spelling := range 3 {
			t.Run(fmt.Sprint(r, spelling), func(t *testing.T) {
				text, fold := r.program(spelling)
				g := graphOf(text, "")
				space, args := spaceOf(g, runnable(t), ""), r.arguments(random, g)
				plan, want := realize.Plan{{Verb: "replace", Names: []string{fold, r.form}}}, interpret(t, g, args)
				check(t, space, plan, args, want, toleranceOf(""))
				if got, most := lanesRun(t, space, plan, args, want, isLoad), 12*(args[0].Len()+args[1].Len()); got > most {
					t.Errorf("%d lanes are loaded, want at most %d", got, most)
				}
				if !hasRestrictedSupport(g) {
					t.Error("no fold is in the class restricted_support")
				}
				checkSpoiled(t, random, g, space, plan, args)
				check(t, space, must(costpolicy.Choose(space)), args, want, toleranceOf(""))
			})
		}
	}
}

func hasRestrictedSupport(g *ir.Graph) bool {
	g, laws := normal.Form(g), algebra.New(properties.Prelude())
	analysis := laws.Analyze(g)
	profiles := []*algebra.Profile{analysis.Stage(g.Stages[len(g.Stages)-1])}
	for _, c := range laws.Chains(g) {
		profiles = append(profiles, analysis.Chain(c))
	}
	return slices.ContainsFunc(profiles, func(p *algebra.Profile) bool {
		return slices.ContainsFunc(p.Classes, func(v algebra.Verdict) bool { return v.Name == "restricted_support" && v.Status == algebra.Yes })
	})
}

func TestOnlyAMaskRestrictsTheSupport(t *testing.T) {
	for how, mask := range maskings {
		m := &masking{pattern: patterns[0], width: 4, tokens: 32, source: "indices", f: builder.New("main")}
		q, k, v := m.f.Arg(ir.F32, 32, 4), m.f.Arg(ir.F32, 4, 32), m.f.Arg(ir.F32, 32, 4)
		if !hasRestrictedSupport(graphOf(m.f.Return(mask(m, q.Matmul(k), -1e9).Matmul(v)), "")) {
			t.Errorf("%s: the mask is not seen", how)
		}
	}
	m := &masking{pattern: patterns[0], width: 4, tokens: 32, source: "indices", f: builder.New("main")}
	q, k, v := m.f.Arg(ir.F32, 32, 4), m.f.Arg(ir.F32, 4, 32), m.f.Arg(ir.F32, 32, 4)
	if hasRestrictedSupport(graphOf(m.f.Return(m.choose(q.Matmul(k), -20).Softmax(-1).Matmul(v)), "")) {
		t.Error("a score of -20 counts as masked")
	}
}

func TestLargeRestrictedFoldsTakeTheirForms(t *testing.T) {
	for _, form := range []string{"band", "gather", "scatter"} {
		for spelling := range 3 {
			text, _ := restricted{form: form, rows: 5000, terms: 6000, width: 2, index: ir.I64, op: "arith.addf"}.program(spelling)
			plan := must(costpolicy.Choose(spaceOf(graphOf(text, ""), machine(ir.AVX512), "")))
			if !slices.ContainsFunc(plan, func(s directive.Step) bool { return s.Verb == "replace" }) {
				t.Errorf("%s, spelling %d:\n%s", form, spelling, plan)
			}
		}
	}
}
