package realize_test

// What leaves terms out, or takes them in another order, with sizes that are symbols.

import (
	"cmp"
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
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
)

// A sketch is a graph under construction, in loops that all its stages share.
type sketch struct {
	ir.Graph
	sizes []ir.Affine
}

// The loops of a sketch: rows, terms, and two that are short.
var row, key, inner, column = ir.Var(0), ir.Var(1), ir.Var(2), ir.Var(3)

// Its symbols.
var rowCount, otherCount = ir.Symbol(0), ir.Symbol(1)

func newSketch(rows, terms ir.Affine) *sketch {
	s := &sketch{sizes: []ir.Affine{rows, terms, ir.Fixed(3), ir.Fixed(5)}}
	s.input("%sizes", ir.I8, rowCount, otherCount)
	return s
}

func (s *sketch) input(name string, t ir.DType, shape ...ir.Affine) *ir.Tensor {
	x := &ir.Tensor{Name: name, Type: t, Shape: shape}
	s.Args = append(s.Args, ir.Port{Tensor: x, Shape: shape})
	return x
}

func (s *sketch) shape(index []ir.Affine) (shape []ir.Affine) {
	for _, a := range index {
		shape = append(shape, a.Subst(s.sizes))
	}
	return shape
}

func (s *sketch) arg(name string, t ir.DType, index ...ir.Affine) *ir.Expr {
	return ir.Read(s.input(name, t, s.shape(index)...), index...)
}

// fold adds a stage that folds a term over a loop, or stores it if the operation is 0.
func (s *sketch) fold(op ir.Op, over ir.Affine, value *ir.Expr, index ...ir.Affine) *ir.Expr {
	t, loops, vars := &ir.Tensor{Name: fmt.Sprintf("%%t%d", len(s.Stages)), Type: value.Type, Shape: s.shape(index)}, index, make([]ir.Affine, len(s.sizes))
	out := ir.Output{Tensor: t, Index: ir.Vars(len(index)), Value: value}
	if op != 0 {
		loops, out.Value, out.Init = append(slices.Clip(index), over), ir.Apply(op, ir.Acc(t.Type, 0), value), ir.Const(t.Type, 0)
	}
	if op == ir.OpMax {
		out.Init = ir.Number(t.Type, math.Inf(-1))
	}
	for i, a := range loops {
		id, _ := a.AsVar()
		vars[id] = ir.Var(i)
	}
	out.Value = out.Value.Subst(vars)
	s.Stages = append(s.Stages, &ir.Stage{Loops: ir.Box(s.shape(loops)...), Outputs: []ir.Output{out}})
	return ir.Read(t, index...)
}

func (s *sketch) store(value *ir.Expr, index ...ir.Affine) *ir.Expr {
	return s.fold(0, ir.Affine{}, value, index...)
}

func (s *sketch) dot(over ir.Affine, x, y *ir.Expr, index ...ir.Affine) *ir.Expr {
	return s.fold(ir.OpAdd, over, ir.Apply(ir.OpMul, x, y), index...)
}

func (s *sketch) finish(results ...*ir.Expr) *ir.Graph {
	for _, y := range results {
		s.Results = append(s.Results, ir.Port{Tensor: y.Tensor, Shape: y.Tensor.Shape})
	}
	must(0, s.Verify())
	return &s.Graph
}

// onlyIf returns a value where some indices are not negative, as comparisons of a type find, and else a number.
func onlyIf(t ir.DType, value *ir.Expr, otherwise float64, conditions ...ir.Affine) *ir.Expr {
	var holds *ir.Expr
	for _, c := range conditions {
		this := ir.Apply(ir.OpLe, ir.Const(t, 0), ir.Cast(ir.OpConvert, t, ir.IndexValue(c)))
		holds = cmp.Or(holds, this)
		if holds != this {
			holds = ir.Apply(ir.OpAnd, holds, this)
		}
	}
	return ir.Apply(ir.OpSelect, holds, value, ir.Number(value.Type, otherwise))
}

// argumentsAt returns arguments as scanArguments does, at some values of the symbols.
func argumentsAt(r *rand.Rand, g *ir.Graph, hostile bool, sizes ...int) (args, magnitudes []*ir.Array) {
	args, magnitudes = scanArguments(r, g.At(sizes), hostile)
	for i, port := range g.Args {
		if port.Tensor.Name == "%places" {
			args[i] = arrays.Generate(ir.I64, args[i].Shape, func() float64 { return float64(r.IntN(slices.Max(sizes)+4) - 2) })
			magnitudes[i] = args[i]
		}
	}
	return args, magnitudes
}

// masked returns the sum of terms under some conditions.
func masked(terms ir.Affine, conditions ...ir.Affine) *ir.Graph {
	s := newSketch(rowCount, terms)
	return s.finish(s.fold(ir.OpAdd, key, onlyIf(ir.I64, s.arg("%x", ir.F32, key, column), 0, conditions...), row, column))
}

// causal returns linear attention under a condition, with a decay if there is a place for the row in it.
func causal(t ir.DType, terms, condition ir.Affine, places ...ir.Affine) *ir.Graph {
	s := newSketch(rowCount, terms)
	weight := s.dot(inner, s.arg("%q", ir.F32, row, inner), s.arg("%k", ir.F32, key, inner), row, key)
	for _, place := range places {
		level := s.arg("%log", ir.F32, key)
		weight = ir.Apply(ir.OpMul, weight, ir.Apply(ir.OpExp, ir.Apply(ir.OpSub, ir.Read(level.Tensor, place), level)))
	}
	return s.finish(s.dot(key, s.store(onlyIf(t, weight, 0, condition), row, key), s.arg("%v", ir.F32, key, column), row, column))
}

// sliding returns the sum of a window that ends at each element.
func sliding(width ir.Affine) *ir.Graph {
	s := newSketch(rowCount, width)
	at := row.Add(key).Sub(width).Plus(1)
	padded := ir.Guard([]ir.Affine{at}, ir.Read(s.input("%x", ir.F32, rowCount), at), ir.Const(ir.F32, 0))
	return s.finish(s.fold(ir.OpAdd, key, padded, row))
}

// named returns the sum of the terms whose place the data name, for a row or for a term.
func named(by, equals ir.Affine) *ir.Graph {
	s := newSketch(rowCount, otherCount)
	hit := ir.Cast(ir.OpConvertU, ir.F32, ir.Apply(ir.OpEq, s.arg("%places", ir.I64, by), ir.IndexValue(equals)))
	return s.finish(s.dot(key, hit, s.arg("%x", ir.F32, key, column), row, column))
}

// dilated returns a window of 5 over elements that stand 3 apart.
func dilated() *ir.Graph {
	s := newSketch(rowCount.Times(3), ir.Fixed(5))
	at := row.Add(key).Plus(-2)
	x := ir.Guard([]ir.Affine{at, rowCount.Times(3).Plus(-1).Sub(at), at.Mod(3).Times(-1)}, ir.Read(s.input("%x", ir.F32, rowCount), at.FloorDiv(3)), ir.Const(ir.F32, 0))
	return s.finish(s.dot(key, x, s.arg("%w", ir.F32, key, column), row, column))
}

// images returns a batch of padded images of some width, under 3×3 filters if the operation is a sum, and else pooled.
func images(op ir.Op, width ir.Affine) *ir.Graph {
	s := &sketch{sizes: []ir.Affine{rowCount.FloorDiv(100), width, ir.Fixed(5), ir.Fixed(24), ir.Fixed(3), ir.Fixed(3), ir.Fixed(24)}}
	s.input("%sizes", ir.I8, rowCount, otherCount)
	v := ir.Vars(len(s.sizes))
	x, across, down := s.input("%x", ir.F32, s.sizes[:4]...), v[1].Add(v[4]).Plus(-1), v[2].Add(v[5]).Plus(-1)
	inside, acc := []ir.Affine{across, width.Plus(-1).Sub(across), down, ir.Fixed(4).Sub(down)}, ir.Acc(ir.F32, 0)
	padded := func(channel ir.Affine) *ir.Expr {
		return ir.Guard(inside, ir.Read(x, v[0], across, down, channel), ir.Const(ir.F32, 0))
	}
	loops, term := s.sizes[:6], padded(v[3])
	if op == ir.OpAdd {
		loops, term = s.sizes, ir.Apply(ir.OpMul, padded(v[6]), s.arg("%w", ir.F32, v[3:]...))
	}
	y := &ir.Tensor{Name: "%y", Type: ir.F32, Shape: x.Shape}
	s.Stages = []*ir.Stage{{Loops: ir.Box(loops...), Outputs: []ir.Output{{Tensor: y, Index: v[:4], Value: ir.Apply(op, acc, term), Init: ir.Const(ir.F32, 0)}}}}
	return s.finish(ir.Read(y))
}

// coupled returns a sum of exponentials of differences between a row's number and a term's.
func coupled(terms ir.Affine) *ir.Graph {
	s := newSketch(rowCount, terms)
	return s.finish(s.fold(ir.OpAdd, key, ir.Apply(ir.OpExp, ir.Apply(ir.OpSub, s.arg("%logi", ir.F32, row), s.arg("%logj", ir.F32, key))), row))
}

func TestOnlyAFormThatSymbolsLoseNeedsSizes(t *testing.T) {
	for want, graphs := range map[string][]*ir.Graph{"separated": {coupled(otherCount)}, "": {coupled(ir.Fixed(40)), masked(rowCount, row.Sub(key))}} {
		for _, g := range graphs {
			if _, got := algebra.New(properties.Prelude()).NeedsSizes(normal.Form(g)); got != want {
				t.Errorf("got %q and want %q for\n%s", got, want, g)
			}
		}
	}
}

func TestAFoldOfAnyLengthIsCutIntoPieces(t *testing.T) {
	s, r := newSketch(rowCount, otherCount), rand.New(rand.NewPCG(17, 7))
	g := s.finish(s.fold(ir.OpAdd, key, s.arg("%x", ir.F32, key, inner), inner))
	space := spaceOf(g, runnable(t), "")
	for _, plan := range []realize.Plan{must(costpolicy.Choose(space)), planOf("rfactor %t0 d1=7")} {
		for _, n := range []int{0, 1, 7, 4099} {
			args, magnitudes := argumentsAt(r, g, false, 1, n)
			want := interpret(t, g, args)
			got, err := execute(t, space, plan, args, want, n%2 == 0)
			if err == nil {
				err = closeToItsTerms(got[0], want[0], interpret(t, g, magnitudes)[0])
			}
			if err != nil {
				t.Fatalf("at %d: %v\n%s", n, err, plan)
			}
		}
	}
}

// looped returns a function of a loop over %i, from a start, whose body stores to %y. That begins as a copy of %x.
func looped(elem, start, body string) *ir.Graph {
	return graphOf(strings.NewReplacer("ROW", "<?x"+elem+">", " T", " "+elem, ";", "\n").Replace(
		strings.NewReplacer("START", start, "BODY", body).Replace(`func.func @main(%gate: tensorROW, %other: tensor<?xi8>) -> tensorROW {
%c0 = arith.constant 0 : index;%n = tensor.dim %gate, %c0 : tensorROW;%y = memref.alloc(%n) : memrefROW;%one = arith.constant 1.0 : T
linalg.copy ins(%gate : tensorROW) outs(%y : memrefROW);affine.for %i = START;BODY;}
%r = bufferization.to_tensor %y : memrefROW to tensorROW;return %r : tensorROW;}`)), "")
}

func TestFormsTakeAnySize(t *testing.T) {
	const average = "%g = tensor.extract %gate[%i] : tensorROW;%kept = arith.mulf %last, %g : T;%next = arith.addf %kept, %g : T;affine.store %next, %y[%i] : memrefROW"
	past := rowCount.Add(otherCount)
	for name, c := range map[string]struct {
		graph *ir.Graph
		forms string
	}{
		"prefix":               {masked(rowCount, row.Sub(key)), "scan chunked"},
		"strict prefix":        {masked(otherCount, row.Sub(key).Plus(-1)), "scan chunked"},
		"suffix":               {masked(rowCount, key.Sub(row)), "scan chunked"},
		"prefix after a past":  {masked(past, row.Add(otherCount).Sub(key)), "scan chunked"},
		"window after a past":  {masked(past, row.Add(otherCount).Sub(key), key.Sub(row).Sub(otherCount).Plus(29)), "scan band"},
		"padded window":        {sliding(ir.Fixed(33)), "scan"},
		"padded prefix":        {sliding(rowCount), "scan chunked"},
		"causal":               {causal(ir.I64, rowCount, row.Sub(key)), "chunked chunked4"},
		"causal in 32 bits":    {causal(ir.I32, otherCount, row.Sub(key)), "chunked"},
		"causal in 8 bits":     {causal(ir.I8, rowCount, row.Sub(key)), "chunked"},
		"anticausal":           {causal(ir.I64, rowCount, key.Sub(row), row), "chunked chunked4"},
		"decays after a past":  {causal(ir.I64, past, row.Add(otherCount).Sub(key), row.Add(otherCount)), "chunked chunked4"},
		"aligned at their end": {causal(ir.I64, otherCount, row.Add(otherCount).Sub(rowCount).Sub(key)), "chunked"},
		"gather":               {named(row, key), "gather"},
		"scatter":              {named(key, row), "scatter"},
		"phases":               {dilated(), "phases"},
		"convolution":          {images(ir.OpAdd, otherCount), "winograd2 winograd4"},
		"pool":                 {images(ir.OpMax, ir.Fixed(6)), "separable"},
		"coupled":              {coupled(ir.Fixed(40)), "separated"},
		"carried":              {looped("f32", "0 to %n iter_args(%last = %one) -> T {", average+";affine.yield %next : T"), "chunked"},
		"stored":               {looped("f64", "1 to %n {", "%last = affine.load %y[%i - 1] : memrefROW;"+average), "chunked"},
		"triangle": {looped("f32", "0 to %n {", `affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {;%g = tensor.extract %gate[%j] : tensorROW
%last = affine.load %y[%i] : memrefROW;%next = arith.addf %last, %g : T;affine.store %next, %y[%i] : memrefROW;}`), "scan chunked"},
	} {
		t.Run(name, func(t *testing.T) {
			r, space := rand.New(rand.NewPCG(17, 1)), spaceOf(c.graph, runnable(t), "")
			plans := []realize.Plan{must(costpolicy.Choose(space))}
			for form := range strings.FieldsSeq(c.forms) {
				offers := space.Program.Offers()
				offers = slices.DeleteFunc(offers, func(o dataflow.Offer) bool { return o.Step.Verb != "replace" || o.Step.Names[1] != form })
				if len(offers) == 0 {
					t.Fatalf("there is no form %s of\n%s", form, space.Program.Source)
				}
				plans = append(plans, randomPlanAfter(space, r, offers[0].Step))
			}
			for i, sizes := range [][]int{{0, 0}, {339, 7}, {1, 0}, {0, 3}, {1, 1}, {37, 70}, {64, 0}, {224, 224}} {
				if testing.Short() && i > 1 {
					break
				}
				args, magnitudes := argumentsAt(r, c.graph, i == 5, sizes...)
				want, terms := interpret(t, c.graph, args), interpret(t, c.graph, magnitudes)
				for _, plan := range plans {
					got, err := execute(t, space, plan, args, want, i%2 == 0)
					if err == nil {
						err = closeToItsTerms(got[0], want[0], terms[0])
					}
					if err != nil {
						t.Fatalf("at %v: %v\n%s%s", sizes, err, plan, must(space.Apply(plan)))
					}
				}
			}
		})
	}
}

// The guard of the terms that are left out has the result's dimensions, and the phases have others.
func TestEachPhaseStartsFromItsOwnGuard(t *testing.T) {
	g := dilated().At([]int{339, 0})
	args, _ := argumentsAt(rand.New(rand.NewPCG(17, 6)), g, false, 339, 0)
	check(t, spaceOf(g, runnable(t), ""), planOf("replace %t0 phases"), args, interpret(t, g, args), toleranceOf(""))
}

func TestACausalProductOfAnyLengthTakesLinearWork(t *testing.T) {
	g, r := causal(ir.I64, rowCount, row.Sub(key)), rand.New(rand.NewPCG(17, 2))
	space := spaceOf(g, runnable(t), "")
	plan := must(costpolicy.Choose(space))
	var work []int
	for _, n := range []int{2000, 16000} {
		args, _ := argumentsAt(r, g, false, n, 0)
		work = append(work, lanesRun(t, space, plan, args, []*ir.Array{ir.NewArray(ir.F32, n, 5)}, isLoad))
	}
	if work[1] > 9*work[0] {
		t.Errorf("eight times the length takes %d loads for %d\n%s", work[1], work[0], plan)
	}
}

// A decay takes a rounding for each chunk of rows, and the source none.
func TestNoFormHasADriftThatGrowsWithASize(t *testing.T) {
	s := newSketch(rowCount, otherCount)
	decay := ir.Apply(ir.OpExp, ir.Apply(ir.OpSub, s.arg("%logi", ir.F32, row), s.arg("%logj", ir.F32, key)))
	g := s.finish(s.dot(key, onlyIf(ir.I64, decay, 0, row.Sub(key)), s.arg("%v", ir.F32, key, column), row, column))
	if steps := scansOf(spaceOf(g, machine(ir.AVX2), "")); steps != nil {
		t.Errorf("%s is offered", steps[0])
	}
}

// attention returns the weights of a softmax over masked scores, and the queries.
func (s *sketch) attention(mask func(score *ir.Expr) *ir.Expr) (p, q *ir.Expr) {
	q = s.arg("%q", ir.F32, row, inner)
	scores := s.store(mask(s.dot(inner, q, s.arg("%k", ir.F32, key, inner), row, key)), row, key)
	e := s.store(ir.Apply(ir.OpExp, ir.Apply(ir.OpSub, scores, s.fold(ir.OpMax, key, scores, row))), row, key)
	return s.store(ir.Apply(ir.OpDiv, e, s.fold(ir.OpAdd, key, e, row)), row, key), q
}

func TestMasksAreSkippedAtAnySize(t *testing.T) {
	ahead := row.Add(otherCount).Sub(key)
	masks := map[string]func(s *sketch, score *ir.Expr) *ir.Expr{
		"causal": func(_ *sketch, score *ir.Expr) *ir.Expr { return onlyIf(ir.I64, score, math.Inf(-1), ahead) },
		"window": func(_ *sketch, score *ir.Expr) *ir.Expr {
			return onlyIf(ir.I32, score, -1e9, ahead, ir.Fixed(20).Sub(ahead))
		},
		"padding": func(s *sketch, score *ir.Expr) *ir.Expr {
			length := ir.Read(s.input("%length", ir.I64))
			return ir.Apply(ir.OpSelect, ir.Apply(ir.OpLe, ir.IndexValue(key), length), score, ir.Number(ir.F32, -math.MaxFloat32))
		},
	}
	for name, mask := range masks {
		for _, transposed := range []bool{false, true} {
			s := newSketch(rowCount, rowCount.Add(otherCount))
			p, q := s.attention(func(score *ir.Expr) *ir.Expr { return mask(s, score) })
			results := []*ir.Expr{s.dot(key, p, s.arg("%v", ir.F32, key, column), row, column)}
			if transposed {
				results = append(results, s.dot(row, p, q, key, inner))
			}
			g, r := s.finish(results...), rand.New(rand.NewPCG(17, 3))
			t.Run(fmt.Sprint(name, " ", transposed), func(t *testing.T) {
				space := must(realize.NewSpace(normal.Form(g), properties.Prelude(), runnable(t), realize.Budget{Memory: 512 << 10}))
				plan := must(costpolicy.Choose(space))
				for i, sizes := range [][]int{{401, 9}, {0, 0}, {0, 5}, {1, 0}, {1, 200}, {131, 1}} {
					args, _ := argumentsAt(r, g, i == 5, sizes...)
					if name == "padding" {
						args[3].SetBits(0, 50)
					}
					want := interpret(t, g, args)
					if check(t, space, plan, args, want, toleranceOf("")); i > 0 {
						continue
					}
					unskipped := slices.DeleteFunc(slices.Clone(plan), isSkip)
					if got, all := lanesRun(t, space, plan, args, want, isFMA), lanesRun(t, space, unskipped, args, want, isFMA); 4*got > 3*all {
						t.Errorf("%d of %d multiply-adds\n%s", got, all, plan)
					} else if testing.Short() {
						break
					}
				}
			})
		}
	}
}

func TestAConcatenationOfAnySizesReadsEachPieceOnce(t *testing.T) {
	s, r := newSketch(ir.Fixed(3), rowCount.Add(otherCount).Plus(2)), rand.New(rand.NewPCG(17, 4))
	piece := func(name string, first, size ir.Affine) *ir.Expr {
		return ir.Read(s.input(name, ir.F32, ir.Fixed(3), size), row, key.Sub(first))
	}
	until := func(end ir.Affine) []ir.Affine { return []ir.Affine{end.Plus(-1).Sub(key)} }
	whole := ir.Guard(until(rowCount), piece("%a", ir.Affine{}, rowCount),
		ir.Guard(until(rowCount.Plus(2)), piece("%b", rowCount, ir.Fixed(2)), piece("%c", rowCount.Plus(2), otherCount)))
	g := s.finish(s.store(whole, row, key))
	space := spaceOf(g, runnable(t), "")
	plan := must(costpolicy.Choose(space))
	for _, sizes := range [][]int{{0, 0}, {1, 0}, {0, 1}, {37, 5}, {901, 1300}} {
		args, _ := argumentsAt(r, g, false, sizes...)
		want := interpret(t, g, args)
		check(t, space, plan, args, want, 0)
		if got := lanesRun(t, space, plan, args, want, isLoad); got > want[0].Len()*5/4+200 {
			t.Errorf("%d lanes are loaded for %d elements\n%s", got, want[0].Len(), plan)
		}
	}
}

func TestAFoldOfAnySizeIsSampled(t *testing.T) {
	s, r := newSketch(rowCount, otherCount), rand.New(rand.NewPCG(17, 5))
	scores := s.dot(inner, s.arg("%q", ir.F32, row, inner), s.arg("%k", ir.F32, key, inner), row, key)
	few := s.store(ir.Gather(scores.Tensor, ir.IndexValue(row), s.arg("%label", ir.I64, row)), row)
	g := s.finish(few, s.fold(ir.OpMax, key, scores, row))
	space, plan := spaceOf(g, runnable(t), ""), realize.Plan{directive.Step{Verb: "sample", Names: []string{scores.Tensor.Name, few.Tensor.Name}}}
	for _, sizes := range [][]int{{0, 0}, {1, 1}, {37, 301}} {
		args, _ := argumentsAt(r, g, false, sizes...)
		args[3] = columnsOf(sizes[0], sizes[1])
		want := interpret(t, g, args)
		if check(t, space, plan, args, want, toleranceOf("")); sizes[0] == 0 {
			continue
		}
		args[3].SetBits(0, uint64(sizes[1]))
		if _, err := execute(t, space, plan, args, want, true); err == nil {
			t.Errorf("at %v, a sample took an index that is out of range", sizes)
		}
	}
}
