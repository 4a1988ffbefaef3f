package realize_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// product returns a function that starts with a matrix product, and its arguments.
func product(rows, inner, columns int) (*builder.Func, builder.Value, []*ir.Array) {
	f, rng := builder.New("main"), rand.New(rand.NewPCG(1, 2))
	s := f.Arg(ir.F32, rows, inner).Matmul(f.Arg(ir.F32, inner, columns))
	return f, s, []*ir.Array{arrays.Random(rng, ir.F32, rows, inner), arrays.Random(rng, ir.F32, inner, columns)}
}

// picked returns one element of each row, at the columns that a further argument has.
func picked(f *builder.Func, s builder.Value) builder.Value {
	return f.Map(ir.F32, func(x []builder.Scalar) builder.Scalar {
		return s.Extract(f.Index(0), f.Cast("arith.index_cast", 0, x[0]))
	}, f.Arg(ir.I64, s.Shape[0]))
}

func columnsOf(rows, columns int) *ir.Array {
	rng := rand.New(rand.NewPCG(3, 4))
	return arrays.Generate(ir.I64, []int{rows}, func() float64 { return float64(rng.IntN(columns)) })
}

func TestWhatIsTooLargeToStoreIsComputedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		verb    string
		results func(*builder.Func, builder.Value) []builder.Value
	}{
		"rows and then columns": {"clone", func(_ *builder.Func, s builder.Value) []builder.Value {
			return []builder.Value{s.Softmax(1).Apply("math.sqrt").Sum(0)}
		}},
		"rows and columns apart": {"clone", func(_ *builder.Func, s builder.Value) []builder.Value {
			return []builder.Value{s.Mul(s).Sum(1), s.Reduce("arith.maximumf", -9, 0)}
		}},
		"rows and a few elements": {"sample", func(f *builder.Func, s builder.Value) []builder.Value {
			return []builder.Value{s.Apply("math.exp").Sum(1), picked(f, s)}
		}},
	} {
		f, s, args := product(300, 5, 500)
		g := normal.Form(graphOf(f.Return(c.results(f, s)...), ""))
		if len(g.Args) > len(args) {
			args = append(args, columnsOf(300, 500))
		}
		want := interpret(t, g, args)
		t.Run(name, func(t *testing.T) {
			eachISA(t, func(t *testing.T, target ir.Target) {
				target.L2 = 32 << 10
				for _, budget := range []realize.Budget{
					{Memory: 128 << 10},
					{Memory: 128 << 10, Drift: must(properties.ParseContract("exact"))},
					{Prefer: []properties.Preference{properties.PreferRecompute}},
				} {
					space := must(realize.NewSpace(g, properties.Prelude(), target, budget))
					plan := must(costpolicy.Choose(space))
					if need := must(space.Apply(plan)).Workspace(); need > 300*500*4/2 || name != "rows and then columns" && !uses(plan, c.verb) {
						t.Errorf("%+v: it needs %d bytes:\n%s", budget, need, plan)
					}
					check(t, space, plan, args, want, toleranceOf(budget.Drift.String()))
				}
			})
		})
	}
}

func TestAFoldThatIsComputedTwiceKeepsItsOrder(t *testing.T) {
	f, s, args := product(9, 40, 11)
	rows, columns, few := s.Sum(1), s.Sum(0), picked(f, s)
	g := graphOf(f.Return(rows, columns, few), "")
	args = append(args, columnsOf(9, 11))
	names := strings.NewReplacer("S", s.Name, "R", rows.Name, "C", columns.Name, "F", few.Name)
	space, want := spaceOf(g, machine(ir.AVX2), ""), interpret(t, g, args)
	for steps, reason := range map[string]string{
		"vectorize S d2":                        "",
		"clone S C; vectorize S.copy d1":        "",
		"sample S F; vectorize S.sample d0":     "",
		"clone S C; vectorize S d2":             "not reorderable",
		"clone S C; vectorize S.copy d2":        "not reorderable",
		"sample S F; vectorize S.sample d1":     "not reorderable",
		"clone S C; rfactor S d2=8":             "out of order",
		"clone S R C F":                         "no reader would be left",
		"sample S R":                            "does not gather",
		"clone R C":                             "does not read",
		"clone S F; sample S.copy F; fuse S R ": "",
	} {
		plan := planOf(names.Replace(steps))
		if _, err := space.Apply(plan); reason == "" {
			check(t, space, plan, args, want, toleranceOf(""))
		} else if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want %q", steps, err, reason)
		}
	}
	args[2].SetBits(3, 11)
	if _, err := execute(t, space, planOf(names.Replace("sample S F")), args, want, true); ir.AVX2.Runs() && err == nil {
		t.Error("a sample took an index that is out of range")
	}
}

func TestARowAtAComputedPlaceIsLoadedWhole(t *testing.T) {
	for _, element := range []ir.DType{ir.F32, ir.F64, ir.I8, ir.F16} {
		f := builder.New("main")
		table, places := f.Arg(element, 7, 40), f.Arg(ir.I64, 5)
		rows := f.Generic(2, []builder.Operand{places.At(ir.Var(0))}, []builder.Operand{f.Empty(element, 5, 37).At(ir.Vars(2)...)}, func(x []builder.Scalar) []builder.Scalar {
			return []builder.Scalar{table.Extract(f.Cast("arith.index_cast", 0, x[0]), f.Index(1))}
		})[0]
		g := graphOf(f.Return(rows), "")
		args := []*ir.Array{arrays.Random(rand.New(rand.NewPCG(5, 6)), element, 7, 40), columnsOf(5, 7)}
		eachISA(t, func(t *testing.T, target ir.Target) {
			for _, steps := range []string{"vectorize R d1; unroll R d0=2 d1=2", "vectorize R d0"} {
				check(t, spaceOf(g, target, "exact"), planOf(strings.ReplaceAll(steps, "R", rows.Name)), args, interpret(t, g, args), 0)
			}
		})
	}
}
