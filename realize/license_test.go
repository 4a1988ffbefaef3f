package realize_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
)

func offers(space *realize.Space, word string) bool {
	return slices.ContainsFunc(space.Program.Offers(), func(r dataflow.Offer) bool { return strings.Contains(r.Step.String(), word) })
}

// Each op has a stage of its own, as front ends write them.
func TestWhatFollowsDecidesTheRewrites(t *testing.T) {
	type value = builder.Value
	type scalar = builder.Scalar
	number := func(y value, v float64) value { return y.Func.Full(ir.F32, v, y.Shape...) }
	compare := func(predicate string, a, b value) value {
		return a.Func.Map(ir.I1, func(x []scalar) scalar { return a.Func.Compare(predicate, x[0], x[1]) }, a, b)
	}
	choose := func(holds, a, b value) value {
		return a.Func.Map(ir.F32, func(x []scalar) scalar { return a.Func.Select(x[0], x[1], x[2]) }, holds, a, b)
	}
	cast := func(op string, to ir.DType, v value) value {
		return v.Func.Map(to, func(x []scalar) scalar { return v.Func.Cast(op, to, x[0]) }, v)
	}
	over := func(y value, v float64) value { return compare("ogt", y, number(y, v)) }
	const smooth, edge, jump = 0, 1, 2
	for name, c := range map[string]struct {
		demand int
		then   func(y value) value
	}{
		"a maximum":           {smooth, func(y value) value { return y.With("arith.maximumf", 0) }},
		"a choice":            {smooth, func(y value) value { return choose(compare("ugt", y, number(y, 0)), y, number(y, 0)) }},
		"a product by a mask": {smooth, func(y value) value { return y.Mul(cast("arith.uitofp", ir.F32, over(y, 0))) }},
		"a leaky rectifier":   {smooth, func(y value) value { return choose(over(y, 0), y, y.With("arith.mulf", 0.1)) }},
		"a learned slope":     {smooth, func(y value) value { return choose(over(y, 0), y, y.Mul(y.Func.Arg(ir.F32, y.Shape...))) }},
		"an exponential unit": {smooth, func(y value) value { return choose(over(y, 0), y, y.Apply("math.exp").With("arith.subf", 1)) }},
		"a softplus":          {smooth, func(y value) value { return choose(over(y, 20), y, y.Apply("math.exp").Apply("math.log1p")) }},
		"a nested clamp":      {smooth, func(y value) value { return choose(over(y, 6), number(y, 6), choose(over(y, 0), y, number(y, 0))) }},
		"the larger of two": {smooth, func(y value) value {
			z := y.Func.Arg(ir.F32, y.Shape...)
			return choose(compare("olt", y, z), z, y)
		}},
		"a test for NaN":      {smooth, func(y value) value { return choose(compare("uno", y, y), number(y, 7), y) }},
		"a sigmoid gate":      {smooth, func(y value) value { return y.Div(y.Apply("arith.negf").Apply("math.exp").With("arith.addf", 1)) }},
		"a finite mask":       {smooth, func(y value) value { return y.With("arith.addf", -1e9) }},
		"a cube":              {smooth, func(y value) value { return y.With("math.powf", 3) }},
		"a safe root":         {smooth, func(y value) value { return y.Mul(y).With("arith.addf", 1e-5).Apply("math.sqrt") }},
		"a narrower type":     {smooth, func(y value) value { return cast("arith.truncf", ir.F16, y) }},
		"a sum, then a floor": {smooth, func(y value) value { return y.Sum(1).Apply("math.floor") }},

		"a root":      {edge, func(y value) value { return y.Apply("math.sqrt") }},
		"a logarithm": {edge, func(y value) value { return y.ReLU().Apply("math.log") }},
		"a divisor":   {edge, func(y value) value { return number(y, 9).Div(y) }},

		"a mask":                     {jump, func(y value) value { return over(y, 0) }},
		"a threshold":                {jump, func(y value) value { return choose(over(y, 1), y, number(y, 0)) }},
		"a mask on other data":       {jump, func(y value) value { return choose(over(y, 0), y.Func.Arg(ir.F32, y.Shape...), number(y, 0)) }},
		"a test for zero":            {jump, func(y value) value { return choose(compare("oeq", y, number(y, 0)), number(y, 1), y) }},
		"a count":                    {jump, func(y value) value { return cast("arith.uitofp", ir.F32, over(y, 0)).Sum(1) }},
		"an integer":                 {jump, func(y value) value { return cast("arith.fptosi", ir.I32, y.ReLU()) }},
		"a rounding after a maximum": {jump, func(y value) value { return y.Reduce("arith.maximumf", 0, 1).Apply("math.roundeven") }},
		"a padded rounding": {jump, func(y value) value {
			return y.Pad(make([]int, y.Rank()), slices.Repeat([]int{1}, y.Rank()), 0).Apply("math.ceil")
		}},
		"a magic number": {jump, func(y value) value { return y.With("arith.addf", 0x1.8p23).With("arith.subf", 0x1.8p23) }},
		"a position":     {jump, func(y value) value { _, at := y.Max(1); return at }},
	} {
		spaceAfter := func(sum func(f *builder.Func) value) *realize.Space {
			f := builder.New("main")
			return spaceOf(graphOf(f.Return(c.then(sum(f))), ""), machine(ir.AVX2), "")
		}
		convolution := spaceAfter(func(f *builder.Func) value {
			return f.Named("conv_2d_nchw_fchw", f.Full(ir.F32, 0, 1, 32, 8, 8), f.Arg(ir.F32, 1, 32, 10, 10), f.Arg(ir.F32, 32, 32, 3, 3))
		})
		variance := spaceAfter(func(f *builder.Func) value {
			x := f.Arg(ir.F32, 3, 5, 64)
			centred := x.Sub(x.Mean(2))
			return centred.Mul(centred).Sum(2)
		})
		exponentials := spaceAfter(func(f *builder.Func) value {
			x := f.Arg(ir.F32, 3, 5, 64)
			return x.Sub(x.Reduce("arith.maximumf", -1e30, 2)).Apply("math.exp").Sum(2)
		})
		got := []bool{offers(convolution, "winograd"), offers(variance, "online"), offers(exponentials, "online")}
		if want := []bool{c.demand == smooth, c.demand != jump, true}; !slices.Equal(got, want) {
			t.Errorf("before %s, Winograd, a variance and a sum of exponentials are offered: %v, want %v", name, got, want)
		}
	}
}

// The running maximum rises twice, and the keys that it leaves behind vanish.
func TestAWeightedMeanStaysExactInOnePass(t *testing.T) {
	const keys, tied = 384, 128
	f := builder.New("main")
	g := graphOf(f.Return(f.Arg(ir.F32, 2, keys).Softmax(1).Matmul(f.Arg(ir.F32, keys, 16)).Apply("math.floor")), "")
	scores, values, want := ir.NewArray(ir.F32, 2, keys), ir.NewArray(ir.F32, keys, 16), ir.NewArray(ir.F32, 2, 16)
	for i := range scores.Len() {
		scores.SetFloat(i, 200.3*float64(i%keys/tied))
	}
	for i := range values.Len() {
		values.SetFloat(i, float64(i%16-8+(i/16%2*2-1)*7))
	}
	for i := range want.Len() {
		want.SetFloat(i, float64(i%16-8))
	}
	eachISA(t, func(t *testing.T, target ir.Target) {
		space := spaceOf(g, target, "")
		plans := plansOf(space)
		if !slices.ContainsFunc(plans, func(p realize.Plan) bool { return takes(p, "online") && len(p[0].Names) == 3 }) {
			t.Errorf("no summary of all three folds among %v", plans)
		}
		for _, plan := range plans {
			check(t, space, plan, []*ir.Array{scores, values}, []*ir.Array{want}, 0)
		}
	})
}

func TestAPlanMayNameASummaryThatUndoesARounding(t *testing.T) {
	f := builder.New("main")
	data := f.Arg(ir.F32, 2, 256)
	scaled := data.Div(data.Apply("math.absf").Reduce("arith.maximumf", 0, 1))
	g := graphOf(f.Return(scaled.With("arith.addf", 0x1.8p23).With("arith.subf", 0x1.8p23).Sum(1)), "")
	x := arrays.Generate(ir.F32, []int{2, 256}, func() float64 { return 3 })
	x.SetFloat(0, 4)
	eachISA(t, func(t *testing.T, target ir.Target) {
		space := spaceOf(g, target, "")
		var folds []string
		for _, n := range space.Start().Graph.Nodes() {
			if n.Stage.Reductions() != 0 {
				folds = append(folds, n.Name)
			}
		}
		plan := planOf(strings.NewReplacer("X", folds[0], "Y", folds[1]).Replace("online X Y d1; join X Y; stream X:s1 d1=64"))
		check(t, space, plan, []*ir.Array{x}, []*ir.Array{arrays.Generate(ir.F32, []int{2, 1}, func() float64 { return 256 })}, 0)
	})
}

func TestAFilterOfManyZerosIsNotTransformed(t *testing.T) {
	for zeroEvery, want := range map[int]bool{2: false, 9: false, 100: true} {
		f, w := builder.New("main"), arrays.Random(rand.New(rand.NewPCG(1, 2)), ir.F32, 32, 32, 3, 3)
		for i := 0; i < w.Len(); i += zeroEvery {
			w.SetFloat(i, 0)
		}
		y := f.Named("conv_2d_nchw_fchw", f.Full(ir.F32, 0, 1, 32, 8, 8), f.Arg(ir.F32, 1, 32, 10, 10), f.Dense(w))
		if got := offers(spaceOf(graphOf(f.Return(y), ""), machine(ir.AVX2), ""), "winograd"); got != want {
			t.Errorf("with one zero in %d, Winograd is offered: %v", zeroEvery, got)
		}
	}
}

// As written, 7 times rsqrt(49) is 1. A sum of sevens times that root need not be whole.
func TestARoundedScaleIsNotFactoredBeforeAJump(t *testing.T) {
	for op, want := range map[string]bool{"math.absf": true, "math.rsqrt": false} {
		f, v := builder.New("main"), ir.Vars(4)
		ins := []builder.Operand{
			f.Arg(ir.F32, 16, 8).At(v[0], v[2]), f.Arg(ir.F32, 16).Apply(op).At(v[0]), f.Arg(ir.F32, 8, 8).At(v[2], v[3]), f.Arg(ir.F32, 8, 2).At(v[3], v[1]),
		}
		y := f.Generic(4, ins, []builder.Operand{f.Full(ir.F32, 0, 16, 2).At(v[0], v[1])}, func(x []builder.Scalar) []builder.Scalar {
			return []builder.Scalar{f.Op("arith.addf", x[4], f.Op("arith.mulf", f.Op("arith.mulf", f.Op("arith.mulf", x[0], x[1]), x[2]), x[3]))}
		})
		if got := offers(spaceOf(graphOf(f.Return(y[0].Apply("math.floor")), ""), machine(ir.AVX2), ""), "factored"); got != want {
			t.Errorf("with a scale by %s, factoring is offered: %v", op, got)
		}
	}
}

func TestFactoredHalvesDoNotUnderflow(t *testing.T) {
	f, v := builder.New("main"), ir.Vars(4)
	ins := []builder.Operand{f.Arg(ir.F16, 16, 8).At(v[0], v[2]), f.Arg(ir.F16, 8, 8).At(v[2], v[3]), f.Arg(ir.F16, 8, 2).At(v[3], v[1])}
	y := f.Generic(4, ins, []builder.Operand{f.Full(ir.F16, 0, 16, 2).At(v[0], v[1])}, func(x []builder.Scalar) []builder.Scalar {
		return []builder.Scalar{f.Op("arith.addf", x[3], f.Op("arith.mulf", f.Op("arith.mulf", x[0], x[1]), x[2]))}
	})
	all := func(x float64, shape ...int) *ir.Array {
		return arrays.Generate(ir.F16, shape, func() float64 { return x })
	}
	g := graphOf(f.Return(y...), "")
	eachISA(t, func(t *testing.T, target ir.Target) {
		space := spaceOf(g, target, "")
		plan := planOf("replace " + space.Start().Graph.Nodes()[0].Name + " factored")
		check(t, space, plan, []*ir.Array{all(0x1p13, 16, 8), all(0x1p-13, 8, 8), all(0x1p-13, 8, 2)}, []*ir.Array{all(0x1p-7, 16, 2)}, 0)
	})
}

// The plan is made for a program in which every rewrite is safe, and names no stage of a guard.
func TestAPlanMayNameWhatIsUnsafe(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	whole := func(shape ...int) *ir.Array {
		return arrays.Generate(ir.F32, shape, func() float64 { return float64(1 + rng.IntN(3)) })
	}
	first, second, args := whole(16, 2, 3, 3), whole(16, 16, 3, 3), []*ir.Array{whole(1, 2, 20, 20)}
	shift, scale := whole(16), whole(16)
	program := func(last string) *ir.Graph {
		f := builder.New("main")
		x := f.Named("conv_2d_nchw_fchw", f.Full(ir.F32, 0, 1, 16, 18, 18), f.Arg(ir.F32, 1, 2, 20, 20), f.Dense(first))
		y := f.Named("conv_2d_nchw_fchw", f.Full(ir.F32, 0, 1, 16, 16, 16), x, f.Dense(second))
		return graphOf(f.Return(f.Map(ir.F32, func(x []builder.Scalar) builder.Scalar {
			return f.Op(last, f.Op("arith.divf", f.Op("arith.mulf", f.Op("arith.subf", x[0], x[1]), x[2]), x[2]))
		}, y, f.Dense(shift), f.Dense(scale))), "")
	}
	eachISA(t, func(t *testing.T, target ir.Target) {
		var names []string
		for _, n := range spaceOf(program("math.absf"), target, "").Start().Graph.Nodes() {
			names = append(names, n.Name)
		}
		plan := planOf(strings.NewReplacer("X", names[0], "Y", names[1], "Z", names[2]).Replace(
			"replace Y winograd4; collect Z; hoist Z; fuse Z.term; fuse Z.term2; fuse X Y:w4v Y:w4m Y:w4y Y Z; tile Z d0=8; vectorize Y d0"))
		for last, tolerance := range map[string]float64{"math.absf": 1e-5, "math.floor": 0} {
			g := program(last)
			space := spaceOf(g, target, "")
			check(t, space, plan, args, interpret(t, g, args), tolerance)
			if account := must(space.Apply(plan)).Account(); (strings.Count(account, "runs as written") == 2) != (tolerance == 0) {
				t.Errorf("before %s:\n%s", last, account)
			}
			if chosen := must(costpolicy.Choose(space)); tolerance == 0 && (takes(chosen, "replace") || takes(chosen, "collect")) {
				t.Errorf("before %s:\n%s", last, chosen)
			}
		}
	})
}
