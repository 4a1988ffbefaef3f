package algebra_test

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/properties"
)

// A nest builds folds over loops that are named by letters.
type nest struct {
	letters string
	extents []int
}

// index reads a sum of letters, each with an optional sign and digit, such as "2h-y".
func (n nest) index(text string) (a ir.Affine) {
	coef := 1
	for _, c := range text {
		switch {
		case c == '+':
		case c == '-':
			coef = -1
		case '0' <= c && c <= '9':
			coef *= int(c - '0')
		default:
			a, coef = a.Add(ir.Var(strings.IndexRune(n.letters, c)).Times(coef)), 1
		}
	}
	return a
}

// read returns a read of a new tensor that is just large enough. If there is a
// border, each dimension with several loops has one element of it at both ends.
func (n nest) read(name string, t ir.DType, dims string, border *ir.Expr) *ir.Expr {
	tensor, bounds := input(name, t), (&ir.Stage{Loops: ir.Box(ir.Shape(n.extents...)...)}).Bounds
	var index, inside []ir.Affine
	for _, dim := range strings.Fields(dims) {
		a := n.index(dim)
		lo, hi, _ := a.Range(bounds)
		if border != nil && len(a.Terms) > 1 {
			lo, hi = lo+1, hi-1
			inside = append(inside, a.Plus(-lo), ir.Fixed(hi).Sub(a))
		}
		index, tensor.Shape = append(index, a.Plus(-lo)), append(tensor.Shape, ir.Fixed(hi-lo+1))
	}
	return ir.Guard(inside, ir.Read(tensor, index...), border)
}

// fold returns the fold of a term, from initial values that are data.
func (n nest) fold(dims string, by ir.Op, term *ir.Expr) *ir.Stage {
	out := n.read("out", term.Type, dims, nil)
	start := ir.Read(&ir.Tensor{Name: "start", Type: term.Type, Shape: out.Tensor.Shape}, ir.Vars(len(out.Index))...)
	return &ir.Stage{
		Loops:   ir.Box(ir.Shape(n.extents...)...),
		Outputs: []ir.Output{{Tensor: out.Tensor, Index: out.Index, Value: ir.Apply(by, ir.Acc(term.Type, 0), term), Init: start}},
		Sources: []ir.Source{{Op: "test"}},
	}
}

// contraction returns the sum of products that is written "left, right -> result".
func (n nest) contraction(t ir.DType, text string, border *ir.Expr) *ir.Stage {
	operands, result, _ := strings.Cut(text, "->")
	left, right, _ := strings.Cut(operands, ",")
	return n.fold(result, ir.OpAdd, op("mul", n.read("a", t, left, border), n.read("b", t, right, border)))
}

// formNamed returns a form that the prelude gives, or nil.
func formNamed(t *testing.T, s *ir.Stage, name string) *algebra.Form {
	t.Helper()
	if forms := algebra.New(&properties.Theory{}).Forms(s); forms != nil {
		t.Errorf("%s was derived from no laws", forms[0].Name)
	}
	forms := formsOf(t, s)
	at := slices.IndexFunc(forms, func(f algebra.Form) bool { return f.Name == name })
	if at < 0 {
		return nil
	}
	for _, stage := range forms[at].Stages {
		if !stage.IsRegular() || len(stage.Sources) == 0 || stage.IsMap() != (stage.Outputs[0].Init == nil) {
			t.Errorf("%s has a stage that is not in normal form:\n%s", name, stage)
		}
	}
	return &forms[at]
}

// filled returns contents for a stage's inputs.
func filled(s *ir.Stage, next func() float64) values {
	v := values{}
	for _, in := range s.Inputs() {
		sizes, _ := in.Sizes()
		v[in] = arrays.Generate(in.Type, sizes, next)
	}
	return v
}

// inDoubles returns the result of a fold of floats, computed in f64.
func inDoubles(t *testing.T, s *ir.Stage, v values, change func(*ir.Expr) *ir.Expr) *ir.Array {
	wide := s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
		return e.Rewrite(func(e *ir.Expr) *ir.Expr {
			switch e.Op {
			case ir.OpAcc:
				return ir.Acc(ir.F64, 0)
			case ir.OpGuard:
				return ir.Guard(e.Index, e.Args[0], e.Args[1])
			case ir.OpRead, ir.OpConst:
				return change(ir.Cast(ir.OpConvert, ir.F64, e))
			}
			return ir.Apply(e.Op, e.Args...)
		})
	})
	out := &ir.Tensor{Name: "wide", Type: ir.F64, Shape: s.Outputs[0].Tensor.Shape}
	wide.Outputs[0].Tensor = out
	return v.run(t, wide)[out]
}

func unchanged(e *ir.Expr) *ir.Expr { return e }

// terms returns how many terms a fold has for each element.
func terms(s *ir.Stage) float64 {
	n := 1
	for id := range s.Reductions().All {
		n *= s.Loops[id].Hi.Const
	}
	return float64(n)
}

// distributions lists data of magnitude at most 1, some of it chosen to cancel or to round one way.
func distributions(random *rand.Rand) map[string]func() float64 {
	sign := func() float64 { return float64(2*random.IntN(2) - 1) }
	return map[string]func() float64{
		"uniform":       func() float64 { return 2*random.Float64() - 1 },
		"nearly equal":  func() float64 { return 1 - random.Float64()/1024 },
		"extreme":       func() float64 { return sign() * (1 - random.Float64()/1024) },
		"of many sizes": func() float64 { return sign() * math.Exp(-20*random.Float64()) },
		"at a tie":      func() float64 { return 0.5 + 0x1p-9 },
	}
}

// rarely returns normal numbers, and now and then a corner.
func rarely(random *rand.Rand, oneIn int, corners ...float64) func() float64 {
	return func() float64 {
		if random.IntN(oneIn) == 0 {
			return corners[random.IntN(len(corners))]
		}
		return random.NormFloat64()
	}
}

func TestFactoringIsAForm(t *testing.T) {
	s := einsum(ir.F32, ir.OpAdd, ir.OpMul, "il", "ij", "jk", "kl")
	s.Sources = []ir.Source{{Op: "test"}}
	if form := formNamed(t, s, "factored"); form == nil || len(form.Stages)-len(form.Guard) != 2 || form.Exact || form.Narrows {
		t.Errorf("got %+v", form)
	}
}

// unguarded returns the stages of a Winograd form with a guard that always passes, and those of another as they are.
func unguarded(form algebra.Form) []*ir.Stage {
	stages := slices.Clone(form.Stages)
	if strings.HasPrefix(form.Name, "winograd") {
		verdict := stages[len(stages)-2].Outputs[0].Tensor
		stages[len(stages)-2] = ir.NewMap(verdict, ir.Const(verdict.Type, 0))
	}
	return stages
}

// agreeWithForms checks every form of a stage on some inputs, and counts them by name.
func agreeWithForms(t *testing.T, s *ir.Stage, v values, seen map[string]int) {
	t.Helper()
	for _, form := range formsOf(t, s) {
		out, tolerance := s.Outputs[0].Tensor, 1e-4
		switch {
		case form.Exact:
			tolerance = 0
		case form.Narrows:
			tolerance = 3e-2
		}
		want := maps.Clone(v).run(t, s)[out]
		got := maps.Clone(v).run(t, unguarded(form)...)[out]
		if err := arrays.Compare([]*ir.Array{got}, []*ir.Array{want}, tolerance); err != nil {
			t.Fatalf("%s: %v, in\n%s", form.Name, err, s)
		}
		seen[form.Name]++
	}
}

func TestFormsOfRandomIndices(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(11, 12)), map[string]int{}
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	shuffled := func(dims ...string) string {
		random.Shuffle(len(dims), func(i, j int) { dims[i], dims[j] = dims[j], dims[i] })
		return strings.Join(dims, " ")
	}
	for range runs(150) {
		n := nest{"ohwcyx", []int{12, 2 + random.IntN(7), 2 + random.IntN(7), 7 + random.IntN(4), 3, 2 + random.IntN(4)}}
		border := []*ir.Expr{nil, f32(0), f32(2)}[random.IntN(3)]
		term := n.read("a", ir.F32, shuffled(pick("c", "c", "c+y", ""),
			pick("h+y", "h+y", "h-y", "y-h", "-h-y", "2h+y", "h+y y", "h+y+x"),
			pick("w+x", "w+x", "w-x", "w+2x", "w+x+h", "9w+x", "w+x w+x", "w+y")), border)
		if random.IntN(3) == 0 {
			term = op("abs", term)
		}
		by := ir.OpMax
		if random.IntN(4) > 0 {
			weights := n.read("b", ir.F32, shuffled(pick("o", "o", "o h"), pick("c", "c", ""), pick("y x", "y x", "y+x", "y")), border)
			by, term = ir.OpAdd, op("mul", term, weights)
		}
		s := n.fold(shuffled("o", "h", "w"), by, term)
		agreeWithForms(t, s, filled(s, random.NormFloat64), seen)
	}
	for _, name := range []string{"winograd2", "winograd4", "separable", "bf16"} {
		if seen[name] < runs(10) {
			t.Errorf("%s was derived %d times", name, seen[name])
		}
	}
}

func TestFormsOfTheSamples(t *testing.T) {
	for name, want := range map[string][]string{
		"conv": {"bf16", "winograd2", "winograd4"}, "max_pool": {"separable"}, "sum_pool": {"separable"},
		"attention": {"bf16"}, "depthwise_conv": nil, "min_plus": nil, "softmax": nil,
	} {
		sample, seen := corpus.MustFind(name), map[string]int{}
		var sizes []int
		for _, size := range sample.Sizes {
			sizes = append(sizes, cmp.Or(map[string]int{"batch": 2, "window": 3, "stride": 1}[size.Name], 14))
		}
		program := sample.At(sizes...)
		g := read(t, cases.Case{Name: name, Text: program.Text})
		written := asWritten(t, g, program.Args)
		for _, s := range g.Stages {
			agreeWithForms(t, s, written, seen)
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
			t.Errorf("%s has the forms %v, want %v", name, got, want)
		}
	}
}

func TestFactoringSeesThroughSpellings(t *testing.T) {
	n := nest{"ijk", []int{9, 10, 11}}
	a, b, c, d := n.read("a", ir.F64, "i j", nil), n.read("b", ir.F64, "j k", nil), n.read("c", ir.F64, "k", nil), n.read("d", ir.F64, "i", nil)
	for _, test := range []struct {
		term    *ir.Expr
		factors bool
	}{
		{op("neg", op("mul", op("mul", a, b), c)), true},
		{op("div", op("mul", a, b), c), true},
		{op("mul", op("mul", a, c), op("mul", d, b)), true},
		{op("div", c, op("add", a, b)), false},
		{op("abs", op("mul", op("mul", a, b), c)), false},
	} {
		s := n.fold("i", ir.OpAdd, test.term)
		form := formNamed(t, s, "factored")
		if (form != nil) != test.factors {
			t.Errorf("%s is factored: %v", test.term, form != nil)
		} else if form != nil {
			random, out := rand.New(rand.NewPCG(1, 1)), s.Outputs[0].Tensor
			v := filled(s, func() float64 { return 1 + random.Float64() })
			want := v.run(t, s)[out]
			if err := arrays.Compare([]*ir.Array{v.run(t, form.Stages...)[out]}, []*ir.Array{want}, 1e-12); err != nil {
				t.Errorf("%s: %v", test.term, err)
			}
		}
	}
}
