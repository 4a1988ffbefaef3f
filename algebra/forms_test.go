package algebra_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/ir"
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
	forms := algebra.New(properties.Prelude()).Forms(s)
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
	if form := formNamed(t, s, "factored"); form == nil || len(form.Stages) != 2 || form.Exact || form.Narrows {
		t.Errorf("got %+v", form)
	}
}
