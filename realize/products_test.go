package realize_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// productFormulas is how many random sums of products are spelled in three ways.
const productFormulas = 6

// A productWriter spells one formula. Its choices depend on the seed alone.
type productWriter struct {
	*builder.Func
	*rand.Rand
	elem        ir.DType
	spelling    int
	plus, times string
	zero        float64
	magnitudes  bool // whether to add up the magnitudes of the terms instead
}

func (w *productWriter) term(v builder.Value) builder.Value {
	if w.magnitudes {
		return v.Apply("math.absf")
	}
	return v
}

func (w *productWriter) leaf(shape ...int) builder.Value { return w.term(w.Arg(w.elem, shape...)) }

// product is one generic, the transpose of the transposes' product, or a broadcast product and a reduction.
func (w *productWriter) product(a, b builder.Value) builder.Value {
	direct := func(a, b builder.Value) builder.Value {
		i, j, k := ir.Var(0), ir.Var(1), ir.Var(2)
		out := w.Full(w.elem, w.zero, a.Shape[0], b.Shape[1]).At(i, j)
		return w.Generic(3, []builder.Operand{a.At(i, k), b.At(k, j)}, []builder.Operand{out}, func(x []builder.Scalar) []builder.Scalar {
			return []builder.Scalar{w.Op(w.plus, x[2], w.Op(w.times, x[0], x[1]))}
		})[0]
	}
	switch w.spelling {
	case 0:
		return direct(a, b)
	case 1:
		return direct(b.Transpose(1, 0), a.Transpose(1, 0)).Transpose(1, 0)
	}
	return a.Expand(1, a.Shape[1], 1).Apply(w.times, b).Reduce(w.plus, w.zero, 1).Collapse(1, 2)
}

// square returns a random formula that has a product of matrices in it.
func (w *productWriter) square(n, depth int) builder.Value {
	if depth == 0 {
		rank := pick(w.Rand, 3, n)
		return w.product(w.leaf(n, rank), w.leaf(rank, n))
	}
	inner := w.square(n, depth-1)
	switch kind := w.IntN(7); {
	case kind == 0:
		return w.product(inner, w.leaf(n, n))
	case kind == 1:
		return w.product(w.leaf(n, n), inner.Transpose(1, 0))
	case kind == 2:
		return inner.Apply(w.times, w.leaf(n))
	case kind == 3:
		return inner.Apply(w.plus, w.leaf(pick(w.Rand, 1, n), n))
	case kind == 4 && w.times == "arith.mulf":
		return inner.Div(w.leaf(n, 1)).With(w.times, 0.25)
	case kind == 5 && w.times == "arith.mulf" && w.magnitudes:
		return w.leaf(n, n).Add(inner)
	case kind == 5 && w.times == "arith.mulf":
		return w.leaf(n, n).Sub(inner)
	}
	return inner.Apply(w.plus, w.square(n, 0))
}

type productFormula struct {
	name, form  string
	elem        ir.DType
	plus, times string
	zero        float64
	write       func(w *productWriter) []builder.Value
}

func (f productFormula) graph(seed uint64, spelling int, elem ir.DType, magnitudes bool) *ir.Graph {
	w := &productWriter{builder.New("main"), rand.New(rand.NewPCG(seed, 1)), elem, spelling, f.plus, f.times, f.zero, magnitudes}
	return normal.Form(graphOf(w.Return(f.write(w)...), "main"))
}

const productSize = 40

func appliedToVectors(w *productWriter) []builder.Value {
	return []builder.Value{w.product(w.square(productSize, w.IntN(4)), w.leaf(productSize, 2))}
}

func ofFloats(name, form string, write func(w *productWriter) []builder.Value) productFormula {
	return productFormula{name, form, ir.F32, "arith.addf", "arith.mulf", 0, write}
}

// pairs returns a[i] - b[j] for each of some channels.
func (w *productWriter) pairs(m, n int) builder.Value {
	a, b := w.Arg(w.elem, m, 1, 2), w.Arg(w.elem, n, 2)
	return [...]func() builder.Value{
		func() builder.Value { return a.Sub(b) },
		func() builder.Value { return b.Apply("arith.negf").Add(a) },
		func() builder.Value { return b.Sub(a).Apply("arith.negf") },
	}[w.spelling]()
}

func (w *productWriter) logSum(z builder.Value) builder.Value {
	top, _ := z.Max(1)
	if w.spelling == 1 {
		top = w.Map(w.elem, func(x []builder.Scalar) builder.Scalar {
			infinite := w.Compare("oeq", w.Op("math.absf", x[0]), w.Const(w.elem, math.Inf(1)))
			return w.Select(infinite, w.Const(w.elem, 0), x[0])
		}, top)
	}
	shifted := z.Sub(top)
	log := shifted.Apply("math.exp").Sum(1).Apply("math.log")
	if w.spelling == 2 {
		log = shifted.Apply("math.exp").Mean(1).With("arith.mulf", float64(z.Shape[1])).Apply("math.log")
	}
	if w.magnitudes {
		return w.term(top).Add(log).With("arith.addf", 1)
	}
	return top.Add(log)
}

var fixedFormulas = []productFormula{
	{"whole numbers", "regrouped", ir.I32, "arith.addi", "arith.muli", 0, appliedToVectors},
	{"shortest paths", "regrouped", ir.F32, "arith.minimumf", "arith.addf", math.Inf(1), appliedToVectors},
	{"widest paths", "regrouped", ir.F32, "arith.maximumf", "arith.minimumf", math.Inf(-1), appliedToVectors},
	ofFloats("a long chain", "regrouped", func(w *productWriter) []builder.Value {
		m := w.leaf(24, 24)
		for range 11 {
			m = w.product(m, w.leaf(24, 24))
		}
		return []builder.Value{w.product(m, w.leaf(24, 2))}
	}),
	ofFloats("a shared product", "bypassed", func(w *productWriter) []builder.Value {
		m := w.product(w.leaf(productSize, productSize), w.leaf(productSize, productSize))
		return []builder.Value{w.product(m, w.leaf(productSize, 2)), w.product(w.leaf(2, productSize), m)}
	}),
	ofFloats("a common factor", "regrouped", func(w *productWriter) []builder.Value {
		x := w.leaf(96, 64)
		sum := w.product(x, w.leaf(64, 64)).With(w.times, 0.5).Add(w.product(x, w.leaf(64, 64)))
		return []builder.Value{sum.Add(w.product(x, w.leaf(64, 64)))}
	}),
	ofFloats("a diagonal", "regrouped", func(w *productWriter) []builder.Value {
		m, i := w.square(productSize, 1), ir.Var(0)
		return w.Generic(1, []builder.Operand{m.At(i, i)}, []builder.Operand{w.Empty(w.elem, productSize).At(i)}, func(x []builder.Scalar) []builder.Scalar { return x[:1] })
	}),
	ofFloats("a separable filter", "regrouped", func(w *productWriter) []builder.Value {
		image, filter, d := w.leaf(40, 40), w.leaf(17, 1).Mul(w.leaf(17)), ir.Vars(4)
		ins := []builder.Operand{image.At(d[0].Add(d[2]), d[1].Add(d[3])), filter.At(d[2], d[3])}
		return w.Generic(4, ins, []builder.Operand{w.Full(w.elem, 0, 24, 24).At(d[0], d[1])}, func(x []builder.Scalar) []builder.Scalar {
			return []builder.Scalar{w.Op(w.plus, x[2], w.Op(w.times, x[0], x[1]))}
		})
	}),
	ofFloats("sines", "separated", func(w *productWriter) []builder.Value {
		return []builder.Value{w.term(w.pairs(16, 300).Apply("math.sin")).Sum(1)}
	}),
	ofFloats("weighted waves", "separated", func(w *productWriter) []builder.Value {
		return []builder.Value{w.term(w.pairs(20, 100).With("arith.mulf", 3).Apply("math.cos").Mul(w.Arg(w.elem, 100, 2))).Sum(1)}
	}),
	ofFloats("squared distances", "separated", func(w *productWriter) []builder.Value {
		d := w.pairs(100, 300)
		return []builder.Value{d.Mul(d).Sum(1)}
	}),
	ofFloats("weighted exponentials", "separated", func(w *productWriter) []builder.Value {
		return []builder.Value{w.pairs(30, 50).With("arith.mulf", 0.5).Apply("math.exp").Mul(w.leaf(50, 2)).Sum(1)}
	}),
	ofFloats("a product of logarithms", "unshifted", func(w *productWriter) []builder.Value {
		return []builder.Value{w.logSum(w.Arg(w.elem, 20, 24, 1).Add(w.Arg(w.elem, 24, 20)))}
	}),
}

// spoil fills the arguments with data of a kind.
func spoil(g *ir.Graph, r *rand.Rand, kind string) (args []*ir.Array) {
	for _, port := range g.Args {
		sizes, _ := (&ir.Tensor{Shape: port.Shape}).Sizes()
		a, scale := ir.NewArray(port.Tensor.Type, sizes...), 1.0
		if kind == "scales" {
			scale = pick(r, 1, 1e-25, 1e-20, 1e20, 1e12, 40)
		}
		for i := range a.Len() {
			x := scale * r.NormFloat64()
			switch {
			case !a.Type.IsFloat():
				x = float64(r.Int32())
			case kind == "offset":
				x = 1000 + x/1000
			case kind == "holes" && i%sizes[len(sizes)-1] == 1:
				x = 0
			case kind == "outliers" && r.IntN(a.Len()) == 0:
				x = pick(r, 1e8, -1e8, -80)
			case kind == "not finite" && r.IntN(2*a.Len()) == 0:
				x = pick(r, math.NaN(), math.Inf(1), math.Inf(-1))
			}
			a.SetFloat(i, x)
		}
		args = append(args, a)
	}
	return args
}

func inDoubles(args []*ir.Array) (wide []*ir.Array) {
	for _, a := range args {
		next := ir.NewArray(ir.F64, a.Shape...)
		for i := range a.Len() {
			next.SetFloat(i, a.Float(i))
		}
		wide = append(wide, next)
	}
	return wide
}

// agrees checks each element against the interpreter's, or against the true one where the source itself over- or underflows.
func (f productFormula) agrees(t *testing.T, seed uint64, args, got, want []*ir.Array) error {
	exact, terms, share := want, want, 0.0
	if f.elem.IsFloat() && f.times != "arith.minimumf" {
		exact, share = interpret(t, f.graph(seed, 0, ir.F64, false), inDoubles(args)), 1e-4
		if terms = exact; f.times == "arith.mulf" {
			terms = interpret(t, f.graph(seed, 0, ir.F64, true), inDoubles(args))
		}
	}
	for k := range want {
		for i := range want[k].Len() {
			x, y, slack := got[k].Float(i), want[k].Float(i), share*math.Abs(terms[k].Float(i))+1e-40
			near := func(y float64) bool {
				return x == y || math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) <= slack && !math.IsInf(slack, 0)
			}
			// A sum of finite terms that overflows may do so in either direction, or in both.
			overflows := math.IsNaN(x-x) && math.IsNaN(y-y) && slack/share > math.MaxFloat32 && !math.IsInf(slack, 0)
			if !near(y) && !near(exact[k].Float(i)) && !overflows && !(math.IsNaN(y-y) && math.Abs(x-y) <= slack) {
				return fmt.Errorf("element %d of result %d is %g, want %g or %g within %g", i, k, x, y, exact[k].Float(i), slack)
			}
		}
	}
	return nil
}

// guardsHold reports whether the forms of a plan yield finite values with no fallback.
func guardsHold(t *testing.T, space *realize.Space, plan realize.Plan, args []*ir.Array) bool {
	source, units, err := must(space.Apply(plan)).AfterLaws()
	if err != nil {
		t.Fatal(err)
	}
	g := &ir.Graph{Args: source.Args, Results: source.Results}
	for _, u := range units {
		g.Stages = append(g.Stages, u.Stages...)
	}
	for _, a := range interpret(t, g, args) {
		for i := range a.Len() {
			if math.IsNaN(a.Float(i)) {
				return false
			}
		}
	}
	return true
}

// lastForms takes the forms of a name, from the results backwards.
func lastForms(space *realize.Space, form string) (plan realize.Plan) {
	trial := space.Start()
	for _, r := range slices.Backward(space.Program.Offers()) {
		if r.Step.Verb == "replace" && r.Step.Names[1] == form && trial.Do(r.Step) == nil {
			plan = append(plan, r.Step)
		}
	}
	return plan
}

func pointsOf(space *realize.Space, plan realize.Plan) (total int) {
	for _, n := range must(space.Apply(plan)).Graph.Nodes() {
		points := 1
		for l := range n.Stage.Loops {
			points *= n.Stage.Length(l)
		}
		if !n.IsFallback() && n.Stage.Reductions() != 0 {
			total += points
		}
	}
	return total
}

const angleLaws = `law cosine_of_difference(a, b: float): cos(a - b) = cos(a) * cos(b) + sin(a) * sin(b)
law sine_of_difference(a, b: float): sin(a - b) = sin(a) * cos(b) - cos(a) * sin(b)
`

func TestSumsOfProductsInThreeSpellings(t *testing.T) {
	target := machine(ir.AVX2)
	if !target.ISA.Runs() {
		t.Skip("this machine does not run AVX2")
	}
	theory := must(properties.LoadText(properties.Prelude(), "angles.laws", []byte(angleLaws)))
	formulas := slices.Clone(fixedFormulas)
	for i := range productFormulas {
		formulas = append(formulas, ofFloats(fmt.Sprint("random ", i), "regrouped", appliedToVectors))
	}
	kinds := []string{"ordinary", "scales", "offset", "holes", "outliers", "not finite"}
	for number, f := range formulas {
		t.Run(f.name, func(t *testing.T) {
			seed, works := uint64(number), []int(nil)
			if testing.Short() && number%3 != 0 {
				t.Skip("a short run takes every third formula")
			}
			for spelling := range 3 {
				g := f.graph(seed, spelling, f.elem, false)
				space := must(realize.NewSpace(g, theory, target, realize.Budget{}))
				plan := lastForms(space, f.form)
				if works = append(works, pointsOf(space, plan)); len(plan) == 0 || 5*works[spelling] > 4*pointsOf(space, nil) {
					t.Fatalf("spelling %d folds %d points of %d, by\n%s%s", spelling, works[spelling], pointsOf(space, nil), plan, g)
				}
				if !slices.ContainsFunc(classify.Graphs(theory, g).Regions, func(r *classify.Region) bool { return slices.Contains(r.Classes, "factorable") }) {
					t.Errorf("spelling %d is not factorable", spelling)
				}
				if spelling == number%3 && !testing.Short() {
					plan = must(costpolicy.Choose(space))
				}
				for i, kind := range kinds {
					if testing.Short() && i%3 != spelling {
						continue
					}
					args := spoil(g, rand.New(rand.NewPCG(seed, uint64(spelling))), kind)
					want := interpret(t, g, args)
					got, err := execute(t, space, plan, args, want, true)
					if err == nil {
						err = f.agrees(t, seed, args, got, want)
					}
					if err != nil {
						t.Errorf("spelling %d, on %s data: %v\n%s", spelling, kind, err, plan)
					}
					if kind == "ordinary" && f.times != "arith.addf" && !guardsHold(t, space, lastForms(space, f.form), args) {
						t.Errorf("spelling %d fails its guard on ordinary data", spelling)
					}
				}
			}
			if slices.Max(works) > 2*slices.Min(works) {
				t.Errorf("the spellings fold %v points", works)
			}
		})
	}
}

func formsOffered(g *ir.Graph, drift string) (forms []string) {
	for _, r := range spaceOf(g, machine(ir.AVX2), drift).Program.Offers() {
		if r.Step.Verb == "replace" {
			forms = append(forms, r.Step.Names[1])
		}
	}
	return forms
}

func TestWhatIsNotRegrouped(t *testing.T) {
	type value = builder.Value
	for name, c := range map[string]struct {
		drift, want string
		write       func(a, b, v value) []value
	}{
		"a chain":             {"", "regrouped", func(a, b, v value) []value { return []value{a.Matmul(b).Matmul(v)} }},
		"under reorder":       {"reorder", "", func(a, b, v value) []value { return []value{a.Matmul(b).Matmul(v)} }},
		"in its best order":   {"", "", func(a, b, v value) []value { return []value{a.Matmul(b.Matmul(v))} }},
		"through a rectifier": {"", "", func(a, b, v value) []value { return []value{a.Matmul(b).ReLU().Matmul(v)} }},
		"a plain difference":  {"", "", func(a, b, v value) []value { return []value{a.Sub(b).Matmul(v)} }},
		"through a result":    {"", "", func(a, b, v value) []value { m := a.Matmul(b); return []value{m, m.Matmul(v)} }},
		"a square":            {"", "", func(_, _, v value) []value { m := v.Matmul(v.Transpose(1, 0)); return []value{m.Mul(m).Sum(1)} }},
		"a whole floor":       {"", "regrouped", func(a, b, v value) []value { return []value{a.Matmul(b).Matmul(v).Apply("math.floor")} }},
		"a floor of fractions": {"", "", func(a, b, v value) []value {
			return []value{a.Matmul(b).With("arith.mulf", 0.1).Matmul(v).Apply("math.floor")}
		}},
	} {
		f := builder.New("main")
		text := f.Return(c.write(f.Arg(ir.F32, 64, 64), f.Arg(ir.F32, 64, 64), f.Arg(ir.F32, 64, 2))...)
		if got := formsOffered(graphOf(text, "main"), c.drift); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got %v, want %q", name, got, c.want)
		}
	}
}

func TestThePlannerRegroupsEveryLayerAndEveryReader(t *testing.T) {
	type value = builder.Value
	for name, c := range map[string]struct {
		steps int
		write func(f *builder.Func, x value) []value
	}{
		"readers of one product": {2, func(f *builder.Func, x value) []value {
			m := f.Arg(ir.F32, 128, 128).Matmul(f.Arg(ir.F32, 128, 128))
			return []value{x.Matmul(m), m.Matmul(f.Arg(ir.F32, 128, 2))}
		}},
		"more layers than one search takes": {20, func(f *builder.Func, x value) []value {
			for range 20 {
				x = x.Matmul(f.Arg(ir.F32, 128, 128).Add(f.Arg(ir.F32, 128, 16).Matmul(f.Arg(ir.F32, 16, 128))))
			}
			return []value{x}
		}},
		"constants, which are free": {1, func(f *builder.Func, _ value) []value {
			weight := func(seed uint64) value { return f.Dense(arrays.Random(rand.New(rand.NewPCG(seed, 1)), ir.F32, 64, 64)) }
			return []value{f.Arg(ir.F32, 256, 64).Matmul(weight(1)).Matmul(weight(2)).Matmul(weight(3))}
		}},
	} {
		f := builder.New("main")
		space := spaceOf(graphOf(f.Return(c.write(f, f.Arg(ir.F32, 2, 128))...), "main"), machine(ir.AVX2), "")
		if plan := must(costpolicy.Choose(space)); strings.Count(plan.String(), "\nreplace ") != c.steps {
			t.Errorf("%s: want %d forms in\n%s", name, c.steps, plan)
		}
	}
}

func TestAnUnderflowThatIsScaledUpRunsAsWritten(t *testing.T) {
	f := builder.New("main")
	g := graphOf(f.Return(f.Arg(ir.F32, 32, 32).Matmul(f.Arg(ir.F32, 32, 32)).Matmul(f.Arg(ir.F32, 32, 2))), "main")
	args := spoil(g, rand.New(rand.NewPCG(1, 1)), "ordinary")
	for k, scale := range []float64{1e20, 1e-25, 1e-25} {
		for i := range args[k].Len() {
			args[k].SetFloat(i, scale)
		}
	}
	eachISA(t, func(t *testing.T, target ir.Target) {
		space := spaceOf(g, target, "")
		got := must(execute(t, space, lastForms(space, "regrouped"), args, interpret(t, g, args), true))
		if x := got[0].Float(0); math.Abs(x/1024e-30-1) > 1e-5 {
			t.Errorf("got %g, want 1.024e-27", x)
		}
	})
}
