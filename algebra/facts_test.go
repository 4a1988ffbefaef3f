package algebra_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/properties"
)

const bodyLength = 12

func input(name string, t ir.DType, shape ...int) *ir.Tensor {
	return &ir.Tensor{Name: name, Type: t, Shape: ir.Shape(shape...)}
}

// The operands of the bodies below, which fold the rows of a matrix.
var (
	floats, ints = input("x", ir.F32, 40, bodyLength), input("k", ir.I32, 40, bodyLength)

	x, k     = ir.Read(floats, ir.Vars(2)...), ir.Read(ints, ir.Vars(2)...)
	acc, sum = ir.Acc(ir.F32, 0), ir.Acc(ir.I32, 0)
	place    = ir.IndexValue(ir.Var(1))
	placed   = ir.Acc(ir.I64, 1)
)

func f32(v float64) *ir.Expr { return ir.Number(ir.F32, v) }
func i32(v float64) *ir.Expr { return ir.Number(ir.I32, v) }

func op(name string, args ...*ir.Expr) *ir.Expr {
	return ir.Apply(ir.ScalarOps()[slices.IndexFunc(ir.ScalarOps(), func(op ir.Op) bool { return op.String() == name })], args...)
}

// foldOf returns the fold of each row by some steps, from initial values that are data.
func foldOf(steps ...*ir.Expr) *ir.Stage {
	s := &ir.Stage{Loops: ir.Box(floats.Shape...)}
	for i, step := range steps {
		start := ir.Read(input(fmt.Sprint("start", i), step.Type, 40), ir.Var(0))
		s.Outputs = append(s.Outputs, ir.Output{Tensor: input(fmt.Sprint("r", i), step.Type, 40), Index: ir.Vars(1), Value: step, Init: start})
	}
	return s
}

// chooser returns the fold that takes an element and its place where a condition holds.
func chooser(takes *ir.Expr) *ir.Stage {
	return foldOf(op("select", takes, x, acc), op("select", takes, place, placed))
}

// A merging is how much of a fold's order is free.
type merging string

const (
	anyOrder  merging = "in any order"
	inOrder   merging = "in order"
	moreState merging = "with more state"
	never     merging = "not at all"
)

func mergingOf(f *algebra.Facts) merging {
	switch {
	case f.Reorderable.Loops == f.Stage.AllLoops():
		return anyOrder
	case f.Mergeable != nil:
		return inOrder
	case f.Widened != nil:
		return moreState
	}
	return never
}

var bodies = []struct {
	name  string
	stage *ir.Stage
	want  merging
}{
	{"sum", foldOf(op("add", x, acc)), anyOrder},
	{"acc - x", foldOf(op("sub", acc, x)), anyOrder},
	{"acc + x*x", foldOf(op("add", acc, op("mul", x, x))), anyOrder},
	{"fma", foldOf(op("fma", x, x, acc)), anyOrder},
	{"dot", foldOf(ir.Apply(ir.OpDotI16, k, k, sum)), anyOrder},
	{"two terms", foldOf(op("sub", op("add", acc, x), op("abs", x))), anyOrder},
	{"masked sum", foldOf(op("select", op("lt", x, f32(1)), acc, op("add", acc, x))), anyOrder},
	{"maxnum", foldOf(op("maxnum", acc, x)), anyOrder},
	{"sum beside max", foldOf(op("add", sum, k), op("max", ir.Acc(ir.F32, 1), x)), anyOrder},
	{"integer max by select", foldOf(op("select", op("lt", k, sum), sum, k)), anyOrder},
	{"unsigned min by select", foldOf(op("select", op("ltu", k, sum), k, sum)), anyOrder},

	{"float max by select", foldOf(op("select", op("lt", acc, x), x, acc)), inOrder},
	{"argmax by select", foldOf(op("select", op("lt", acc, x), x, acc), op("select", op("lt", acc, x), place, placed)), inOrder},
	{"integer argmin", foldOf(op("min", k, sum), op("select", op("le", sum, k), placed, place)), inOrder},
	{"argmin that carries a float", foldOf(op("select", op("lt", x, acc), x, acc), op("select", op("lt", x, acc), op("abs", x), ir.Acc(ir.F32, 1))), inOrder},
	{"first match", foldOf(op("select", ir.Acc(ir.I1, 1), sum, op("select", op("lt", x, f32(0)), k, sum)), op("or", ir.Acc(ir.I1, 1), op("lt", x, f32(0)))), inOrder},
	{"argmax beside a sum", foldOf(op("select", op("lt", acc, x), x, acc), op("select", op("lt", acc, x), place, placed), op("add", ir.Acc(ir.F32, 2), x)), inOrder},
	{"max beside min, by select", foldOf(op("select", op("lt", acc, x), x, acc), op("select", op("lt", x, ir.Acc(ir.F32, 1)), x, ir.Acc(ir.F32, 1))), inOrder},

	{"argmax of the first NaN", chooser(op("and", op("not", op("le", x, acc)), op("eq", acc, acc))), moreState},
	{"argmax that compares places", chooser(op("and", op("eq", acc, acc), op("or", op("not", op("le", x, acc)), op("and", op("eq", x, acc), op("lt", place, placed))))), moreState},
	{"max that keeps NaN, by select", foldOf(op("select", op("eq", x, x), op("select", op("le", acc, x), x, acc), x)), moreState},
	{"argmax that NaN resets", chooser(op("not", op("le", x, acc))), moreState},
	{"argmax that skips NaN and compares places", chooser(op("or", op("lt", acc, x), op("and", op("eq", x, acc), op("lt", place, placed)))), moreState},
	{"last integer argmax", foldOf(op("max", k, sum), op("select", op("le", sum, k), place, placed)), moreState},
	{"Horner beside a last match", foldOf(op("add", op("mul", sum, i32(31)), k), op("select", op("lt", x, f32(0)), place, placed)), moreState},
	{"argmax with NaN", foldOf(op("max", x, acc), op("select", op("lt", acc, x), place, placed)), moreState},
	{"last argmax", foldOf(op("select", op("le", acc, x), x, acc), op("select", op("le", acc, x), place, placed)), moreState},
	{"max that NaN resets", foldOf(op("select", op("lt", x, acc), acc, x)), moreState},
	{"Horner", foldOf(op("add", op("mul", sum, i32(31)), k)), moreState},
	{"Horner, distributed", foldOf(op("mul", op("add", k, sum), i32(31))), moreState},
	{"x - acc", foldOf(op("sub", k, sum)), moreState},
	{"moving average", foldOf(op("add", op("mul", acc, f32(0.5)), x)), moreState},
	{"sum of running sums", foldOf(op("add", sum, k), op("add", ir.Acc(ir.I32, 1), sum)), moreState},
	{"Fibonacci's rule", foldOf(op("add", op("add", sum, k), ir.Acc(ir.I32, 1)), sum), moreState},
	{"last match", foldOf(op("select", op("lt", i32(1), k), k, sum)), moreState},
	{"last miss", foldOf(op("select", op("lt", x, f32(1)), acc, x)), moreState},
	{"last", foldOf(x), moreState},

	{"argmax whose place NaN resets", foldOf(op("select", op("lt", acc, x), x, acc), op("select", op("le", x, acc), placed, place)), never},
	{"place of the last repeat", chooser(op("eq", x, acc)), never},
	{"a sum beside acc*acc + x", foldOf(op("add", op("mul", sum, sum), k), op("add", ir.Acc(ir.F32, 1), x)), never},
	{"acc*acc + x", foldOf(op("add", op("mul", sum, sum), k)), never},
	{"saturating sum", foldOf(op("min", op("add", sum, k), i32(123456))), never},
	{"sum rounded to bf16", foldOf(ir.Cast(ir.OpConvert, ir.F32, ir.Cast(ir.OpConvert, ir.BF16, op("add", acc, x)))), never},
	{"Kahan's sum", foldOf(op("add", acc, op("sub", x, ir.Acc(ir.F32, 1))), op("sub", op("sub", op("add", acc, op("sub", x, ir.Acc(ir.F32, 1))), acc), op("sub", x, ir.Acc(ir.F32, 1)))), never},
	{"resonator", foldOf(op("sub", op("add", acc, x), ir.Acc(ir.F32, 1)), acc), never},
	{"count of records", foldOf(op("max", x, acc), op("select", op("lt", acc, x), op("add", placed, ir.Number(ir.I64, 1)), placed)), never},
	{"largest by floor", foldOf(op("select", op("lt", op("floor", acc), op("floor", x)), x, acc)), never},
	{"largest in f16", foldOf(op("select", op("lt", ir.Cast(ir.OpConvert, ir.F16, acc), ir.Cast(ir.OpConvert, ir.F16, x)), x, acc)), never},
	{"max but between 0 and 1", foldOf(op("select", op("and", op("lt", f32(0), acc), op("lt", acc, f32(1))), x, op("max", acc, x))), never},
	{"max but for one value", foldOf(op("select", op("eq", sum, i32(77777)), k, op("max", sum, k))), never},
}

// ties fills the inputs of a stage with a few values, NaN and both zeros among them if asked.
func ties(s *ir.Stage, corners bool) values {
	v, random := values{}, rand.New(rand.NewPCG(1, 1))
	for _, t := range s.Inputs() {
		pool := []float64{-2, -1, 0, 1, 2, 3}
		if corners && t.Type.IsFloat() {
			pool = append(pool, pool[2:]...)
			pool = append(pool, math.Copysign(0, -1), math.NaN(), math.Inf(-1))
		}
		shape, _ := t.Sizes()
		v[t] = arrays.Generate(t.Type, shape, func() float64 { return pool[random.IntN(len(pool))] })
	}
	return v
}

func TestBodies(t *testing.T) {
	for _, test := range bodies {
		t.Run(test.name, func(t *testing.T) {
			if got := mergingOf(algebra.New(&properties.Theory{}).Of(test.stage)); got != never {
				t.Errorf("with an empty theory it merges %s", got)
			}
			facts := algebra.New(properties.Prelude()).Of(test.stage)
			if got := mergingOf(facts); got != test.want {
				t.Fatalf("it merges %s, want %s", got, test.want)
			}
			cuts := [][2]int{{0, 1}, {1, 5}, {5, 5}, {5, bodyLength}}
			switch test.want {
			case anyOrder:
				slices.Reverse(cuts)
				fallthrough
			case inOrder:
				checkMerge(t, test.stage, test.stage, facts.Mergeable, cuts)
			case moreState:
				checkMerge(t, test.stage, facts.Widened.Stage, facts.Widened.Merge, cuts)
			case never:
			}
		})
	}
}

// checkMerge compares a fold with the merge of the pieces of its widening. The sums are all exact.
func checkMerge(t *testing.T, s, wide *ir.Stage, witness *properties.Mergeable, cuts [][2]int) {
	t.Helper()
	v := ties(s, witness.Exact).run(t, s)
	var state []*ir.Expr
	for _, out := range wide.Outputs {
		state = append(state, out.Init)
	}
	for _, cut := range cuts {
		state = mergePiece(t, v, narrow(wide, 1, cut[0], cut[1]), witness, state, fmt.Sprint(cut[0], "-", cut[1]))
	}
	for i, out := range s.Outputs {
		merged := input("merged", out.Tensor.Type, 40)
		if err := arrays.Compare([]*ir.Array{v.run(t, ir.NewMap(merged, state[i]))[merged]}, []*ir.Array{v[out.Tensor]}, 0); err != nil {
			t.Error(err)
		}
	}
}

// A summary that is too large to try leaves the question open.
func TestAnUnfinishedMatchIsUnknown(t *testing.T) {
	var state, step, merge []string
	for _, name := range strings.Fields("a b c d e f g") {
		state, step = append(state, name+" = 0"), append(step, name+" = "+name+" + x")
		merge = append(merge, fmt.Sprintf("%[1]s = left.%[1]s + right.%[1]s", name))
	}
	large := fmt.Sprintf("summary large(x: i32) { state %s step %s merge %s }", strings.Join(state, ", "), strings.Join(step, ", "), strings.Join(merge, ", "))
	s := foldOf(op("add", op("mul", sum, sum), k))
	for laws, want := range map[string]algebra.Status{"": algebra.No, large: algebra.Unknown} {
		analysis := algebra.New(theoryWith(t, properties.Prelude(), laws)).Analyze(&ir.Graph{Stages: []*ir.Stage{s}})
		if got := analysis.Stage(s).Property(properties.PropertyMergeable); got.Status != want {
			t.Errorf("got %s, want %s", got.Derivation(), want)
		}
	}
}

func TestDeclaredSummariesMatchByMeaning(t *testing.T) {
	theory := theoryWith(t, properties.Prelude(), `
summary top_two(x: float) {
  state first = -inf, second = -inf
  step  first = max(first, x), second = max(second, min(first, x))
  merge first = max(left.first, right.first),
        second = max(min(left.first, right.first), max(left.second, right.second))
}`)
	second, first, size := acc, ir.Acc(ir.F32, 1), op("abs", x)
	fromBelow := func(steps ...*ir.Expr) *ir.Stage {
		s := foldOf(steps...)
		for i := range s.Outputs {
			s.Outputs[i].Init = f32(math.Inf(-1))
		}
		return s
	}
	// The outputs are swapped, the input is a formula, and the second is a median of three.
	respelled := fromBelow(op("min", op("max", size, second), first), op("max", size, first))
	nearly := fromBelow(op("max", op("min", size, second), first), op("max", size, first))
	if facts := algebra.New(theory).Of(respelled); mergingOf(facts) != anyOrder {
		t.Errorf("the respelled fold merges %s", mergingOf(facts))
	} else {
		checkMerge(t, respelled, respelled, facts.Mergeable, [][2]int{{7, bodyLength}, {0, 7}})
	}
	// The median needs its initial values in order, and those may come from a fill.
	fill := ir.NewMap(input("fill", ir.F32, 40), f32(math.Inf(-1)))
	filled := foldOf(respelled.Outputs[0].Value, respelled.Outputs[1].Value)
	for i := range filled.Outputs {
		filled.Outputs[i].Init = ir.Read(fill.Outputs[0].Tensor, ir.Var(0))
	}
	if got := mergingOf(algebra.New(theory).Analyze(&ir.Graph{Stages: []*ir.Stage{fill, filled}}).Facts(filled)); got != anyOrder {
		t.Errorf("from a fill, it merges %s", got)
	}
	if got := mergingOf(algebra.New(theory).Of(nearly)); got != never {
		t.Errorf("another fold merges %s", got)
	}
	if got := mergingOf(algebra.New(properties.Prelude()).Of(respelled)); got != anyOrder {
		t.Errorf("without the summary it merges %s", got)
	}
}

// einsum returns the fold by plus of a product of operands, whose loops are named by letters.
func einsum(t ir.DType, plus, times ir.Op, result string, operands ...string) *ir.Stage {
	s := &ir.Stage{}
	var letters []rune
	at := func(name, word string) (*ir.Tensor, []ir.Affine) {
		tensor, index := input(name, t), []ir.Affine{}
		for _, letter := range word {
			if !slices.Contains(letters, letter) {
				letters, s.Loops = append(letters, letter), append(s.Loops, ir.Loop{Hi: ir.Fixed(5 + int(letter)%3)})
			}
			id := slices.Index(letters, letter)
			index, tensor.Shape = append(index, ir.Var(id)), append(tensor.Shape, s.Loops[id].Hi)
		}
		return tensor, index
	}
	out, index := at("out", result)
	var product *ir.Expr
	for i, word := range operands {
		tensor, index := at(fmt.Sprint("in", i), word)
		if product == nil {
			product = ir.Read(tensor, index...)
		} else {
			product = ir.Apply(times, product, ir.Read(tensor, index...))
		}
	}
	start, _ := at("start", result)
	s.Outputs = []ir.Output{{Tensor: out, Index: index, Value: ir.Apply(plus, ir.Acc(t, 0), product), Init: ir.Read(start, ir.Vars(len(index))...)}}
	return s
}

func TestFactoring(t *testing.T) {
	for _, test := range []struct {
		name   string
		stage  *ir.Stage
		stages int
	}{
		{"three matrices", einsum(ir.F32, ir.OpAdd, ir.OpMul, "il", "ij", "jk", "kl"), 2},
		{"three indices transformed", einsum(ir.I32, ir.OpAdd, ir.OpMul, "lmn", "ijk", "il", "jm", "kn"), 3},
		{"two sums", einsum(ir.F32, ir.OpAdd, ir.OpMul, "i", "ij", "ik"), 3},
		{"paths", einsum(ir.I1, ir.OpOr, ir.OpAnd, "il", "ij", "jk", "kl"), 2},
		{"a matmul", einsum(ir.F32, ir.OpAdd, ir.OpMul, "ik", "ij", "jk"), 0},
		{"one shared loop", einsum(ir.F32, ir.OpAdd, ir.OpMul, "i", "ij", "ij", "j"), 0},
		{"max-plus, which would round differently", einsum(ir.F32, ir.OpMax, ir.OpAdd, "il", "ij", "jk", "kl"), 0},
		{"no distributive law", einsum(ir.I32, ir.OpAdd, ir.OpXor, "il", "ij", "jk", "kl"), 0},
	} {
		var factored *properties.BoundedEquiv
		if forms := formsOf(t, test.stage); len(forms) > 0 && forms[0].Name == "factored" {
			factored = forms[0].BoundedEquiv
			if why := profileOf(test.stage).Property(properties.PropertyBoundedEquiv).Derivation().String(); !strings.Contains(why, "law distribute") {
				t.Errorf("%s: no distributive law is cited in\n%s", test.name, why)
			}
		}
		if (factored == nil) != (test.stages == 0) || factored != nil && len(factored.Stages)-len(factored.Guard) != test.stages {
			t.Errorf("%s: got %+v, want %d stages", test.name, factored, test.stages)
		}
		if factored == nil {
			continue
		}
		out := test.stage.Outputs[0].Tensor
		got, want := ties(test.stage, false).run(t, factored.Stages...)[out], ties(test.stage, false).run(t, test.stage)[out]
		if err := arrays.Compare([]*ir.Array{got}, []*ir.Array{want}, 1e-9); err != nil || factored.Drift != 0 {
			t.Errorf("%s: %v, with a drift of %g", test.name, err, factored.Drift)
		}
	}
}

func profileOf(s *ir.Stage) *algebra.Profile {
	return algebra.New(properties.Prelude()).Analyze(&ir.Graph{Stages: []*ir.Stage{s}}).Stage(s)
}

// Each property and class holds of one stage, and not of another that is much like it.
func TestHoldsAndNearlyHolds(t *testing.T) {
	out := input("out", ir.F32, 40, bodyLength)
	mapOf := func(value *ir.Expr) *ir.Stage { return ir.NewMap(out, value) }
	recurrence := mapOf(op("add", x, ir.Guard([]ir.Affine{ir.Var(1).Plus(-1)}, ir.Read(out, ir.Var(0), ir.Var(1).Plus(-1)), f32(0))))
	gather := mapOf(ir.Gather(floats, ir.Cast(ir.OpConvert, ir.I64, k), place))
	total, horner, squaring := foldOf(op("add", acc, x)), foldOf(op("add", op("mul", sum, i32(31)), k)), foldOf(op("add", op("mul", acc, acc), x))
	endless := foldOf(op("add", acc, x))
	endless.Loops[1].Hi = ir.Symbol(0)

	for name, test := range map[string]struct {
		holds, nearly *ir.Stage
		status        algebra.Status
	}{
		"preserve":            {mapOf(op("maxnum", op("abs", x), f32(1))), mapOf(op("maxnum", x, f32(1))), algebra.Unknown},
		"mergeable":           {horner, squaring, algebra.No},
		"streamable":          {squaring, recurrence, algebra.Unknown},
		"reconstructable":     {mapOf(op("exp", x)), recurrence, algebra.Unknown},
		"bounded_equiv":       {mapOf(op("add", op("mul", x, x), x)), mapOf(op("mul", op("add", x, x), x)), algebra.No},
		"tile_localizable":    {recurrence, gather, algebra.No},
		"reorderable":         {total, horner, algebra.No},
		"online_reducible":    {horner, squaring, algebra.No},
		"remat_admissible":    {total, endless, algebra.No},
		"reorderable_numeric": {total, horner, algebra.No},
		"tile_local":          {total, gather, algebra.No},
	} {
		for s, want := range map[*ir.Stage]algebra.Status{test.holds: algebra.Yes, test.nearly: test.status} {
			p := profileOf(s)
			all := slices.Concat(p.Properties, p.Classes)
			verdict := all[slices.IndexFunc(all, func(v algebra.Verdict) bool { return v.Name == name })]
			if why := verdict.Derivation().String(); verdict.Status != want || !strings.HasPrefix(why, name+": "+want.String()+", ") {
				t.Errorf("want %s for\n%sgot %s", want, s, why)
			}
		}
	}
	if got := algebra.New(properties.Prelude()).Of(recurrence).TileLocalizable.Loops; got != 1 {
		t.Errorf("a recurrence along its rows can be cut in the loops %b, want only the first", got)
	}
}

func TestAWorkingSetCountsAScaleOnce(t *testing.T) {
	row := ir.Read(input("row", ir.F32, 40, 3000), ir.Vars(2)...)
	for factor, want := range map[*ir.Expr]algebra.Status{
		ir.Read(input("scale", ir.F32, 40), ir.Var(0)):     algebra.Yes,
		ir.Read(input("weights", ir.F32, 3000), ir.Var(1)): algebra.No,
	} {
		s := foldOf(op("add", acc, op("mul", row, factor)))
		s.Loops[1].Hi = ir.Fixed(3000)
		classes := profileOf(s).Classes
		if got := classes[slices.IndexFunc(classes, func(v algebra.Verdict) bool { return v.Name == "remat_admissible" })]; got.Status != want {
			t.Errorf("want %s for\n%sgot %s", want, s, got.Derivation())
		}
	}
}

// randomValue returns an expression in x, with ranges that are often narrow.
func randomValue(random *rand.Rand, depth int) *ir.Expr {
	if depth == 0 {
		return []*ir.Expr{x, op("tanh", x), f32(float64(random.IntN(7) - 3))}[random.IntN(3)]
	}
	a, b := randomValue(random, depth-1), randomValue(random, random.IntN(depth))
	names := []string{"neg", "abs", "sqrt", "exp", "log", "erf", "rsqrt", "div", "powf", "add", "sub", "mul", "max", "min", "maxnum"}
	pick := random.IntN(len(names))
	if 6 <= pick && pick <= 8 { // nothing is promised beyond a pole
		a = op("add", a, f32(0.3))
	}
	if pick <= 6 {
		return op(names[pick], a)
	}
	if names[pick] == "div" {
		a, b = b, a
	}
	return op(names[pick], a, b)
}

func TestWhatIsPreservedHolds(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range runs(400) {
		s := ir.NewMap(input("out", ir.F32, 40, bodyLength), randomValue(random, 3))
		if random.IntN(3) == 0 {
			s = foldOf(op([]string{"add", "max", "minnum", "mul"}[random.IntN(4)], acc, s.Outputs[0].Value))
			s.Outputs[0].Init = f32(float64(random.IntN(3) - 1))
		}
		witness := algebra.InvariantOf(algebra.New(properties.Prelude()).Analyze(&ir.Graph{Stages: []*ir.Stage{s}}), s, 0)
		v := ties(s, true).run(t, s)
		got, lo, hi := v[s.Outputs[0].Tensor], witness.Range.Lo, witness.Range.Hi
		for i := range got.Len() {
			if value, slack := got.Float(i), 1e-5*(1+math.Abs(got.Float(i))); value < lo && !(lo-value < slack) || value > hi && !(value-hi < slack) {
				t.Fatalf("%g is outside [%g, %g], for\n%s", value, lo, hi, s)
			}
		}
		for i := range 40 * bodyLength * len(witness.NaN) {
			if math.IsNaN(v[floats].Float(i)) && !math.IsNaN(got.Float(i*got.Len()/(40*bodyLength))) {
				t.Fatalf("a NaN is lost by\n%s", s)
			}
		}
	}
}

// Whatever merge is found for a random choice gives the bits of the uncut fold.
func TestRandomChoicesMergeRightly(t *testing.T) {
	a, random, found := algebra.New(properties.Prelude()), rand.New(rand.NewPCG(2, 3)), 0
	key := ir.Acc(ir.I32, 1)
	tests := []*ir.Expr{op("lt", acc, x), op("le", acc, x), op("lt", x, acc), op("le", x, acc), op("eq", x, acc), op("eq", x, x), op("eq", acc, acc), op("lt", k, key)}
	var condition func(depth int) *ir.Expr
	condition = func(depth int) *ir.Expr {
		if way := random.IntN(4); depth > 0 && way < 2 {
			return op([]string{"and", "or"}[way], condition(depth-1), condition(depth-1))
		} else if depth > 0 && way == 2 {
			return op("not", condition(depth-1))
		}
		return tests[random.IntN(len(tests))]
	}
	for range runs(150) {
		takes := condition(2)
		values := []*ir.Expr{op("select", takes, x, acc), op("select", takes, x, acc), op("max", acc, x), op("minnum", acc, x)}
		s := foldOf(values[random.IntN(len(values))], op("select", takes, k, key))
		cuts := [][2]int{{0, 1}, {1, 1}, {1, 4}, {4, 6}, {6, bodyLength}}
		t.Run(fmt.Sprint(s.Outputs[0].Value, ", ", s.Outputs[1].Value), func(t *testing.T) {
			if facts := a.Of(s); facts.Mergeable != nil {
				checkMerge(t, s, s, facts.Mergeable, cuts)
			} else if facts.Widened != nil {
				found++
				checkMerge(t, s, facts.Widened.Stage, facts.Widened.Merge, cuts)
			}
		})
	}
	if found < runs(20) {
		t.Errorf("only %d choices merge with more state", found)
	}
}
