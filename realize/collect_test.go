package realize_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

func floats(a *ir.Array) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(&a.Data[0])), a.Len())
}

// normalized is a product whose columns are shifted and scaled by constants, one op at a time.
func normalized(scale float32, results func(product, centred, y builder.Value) []builder.Value) (*ir.Graph, []*ir.Array) {
	rng, f := rand.New(rand.NewPCG(3, 4)), builder.New("main")
	product := f.Arg(ir.F32, 9, 5).Matmul(f.Arg(ir.F32, 5, 19))
	constant := func() *ir.Array { return arrays.Random(rng, ir.F32, 19) }
	deviation, gain := f.Dense(constant()).Apply("math.absf").With("arith.addf", 0.5).Apply("math.sqrt"), constant()
	floats(gain)[7] = scale
	centred := product.Sub(f.Dense(constant()))
	y := f.Dense(constant()).Sub(f.Dense(gain).Mul(centred.Div(deviation)))
	args := []*ir.Array{arrays.Random(rng, ir.F32, 9, 5), arrays.Random(rng, ir.F32, 5, 19)}
	floats(args[0])[0], floats(args[0])[5] = float32(math.Inf(1)), float32(math.NaN())
	return graphOf(f.Return(results(product, centred, y)...), ""), args
}

func takes(plan realize.Plan, verb string) bool {
	return slices.ContainsFunc(plan, func(s directive.Step) bool { return s.Verb == verb })
}

func TestConstantsAreCollected(t *testing.T) {
	type values = []builder.Value
	alone := func(_, _, y builder.Value) values { return values{y} }
	for _, c := range []struct {
		name, drift string
		scale       float32
		results     func(product, centred, y builder.Value) values
		collected   bool
	}{
		{"by default", "", 2, alone, true},
		{"exact", "exact", 2, alone, false},
		{"reorder", "reorder", 2, alone, false},
		{"over the budget", "1e-9", 2, alone, false},
		{"a zero slope", "", 0, alone, false},
		{"a subnormal slope", "", 1e-40, alone, false},
		{"an infinite slope", "", float32(math.Inf(1)), alone, false},
		{"a second user", "", 2, func(product, _, y builder.Value) values { return values{y, product.Sum(0)} }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, args := normalized(c.scale, c.results)
			eachISA(t, func(t *testing.T, target ir.Target) {
				space := spaceOf(g, target, c.drift)
				plan := must(costpolicy.Choose(space))
				if takes(plan, "collect") != c.collected {
					t.Errorf("collected: want %v\n%s", c.collected, plan)
				}
				check(t, space, plan, args, interpret(t, g, args), toleranceOf(c.drift))
			})
		})
	}
}

// As written, a value at its lower bound gives exactly zero. One FMA may give a little less.
func TestCollectingStopsShortOfAJump(t *testing.T) {
	type value = builder.Value
	type scalar = builder.Scalar
	whereNotNegative := func(y value, then func(y scalar) scalar) value {
		f := y.Func
		zero := f.Const(ir.F32, 0)
		return f.Map(ir.F32, func(y []scalar) scalar { return f.Select(f.Compare("oge", y[0], zero), then(y[0]), zero) }, y)
	}
	for _, c := range []struct {
		name      string
		then      func(y value) value
		collected bool
	}{
		{"a root", func(y value) value { return y.Apply("math.sqrt") }, false},
		{"a bin", func(y value) value { return y.Apply("math.floor") }, false},
		{"a bin in a later stage", func(y value) value { t := y.Apply("math.tanh"); return t.Apply("math.floor").Add(t.Sum(1)) }, false},
		{"a threshold", func(y value) value {
			return whereNotNegative(y, func(scalar) scalar { return y.Func.Const(ir.F32, 1) })
		}, false},
		{"a rectifier", func(y value) value { return whereNotNegative(y, func(y scalar) scalar { return y }) }, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			rng, f := rand.New(rand.NewPCG(3, 4)), builder.New("main")
			x, low := arrays.Random(rng, ir.F32, 9, 19), arrays.Random(rng, ir.F32, 19)
			copy(x.Data, low.Data)
			positive := func() value { return f.Dense(arrays.Random(rng, ir.F32, 19)).Apply("math.exp") }
			g := graphOf(f.Return(c.then(f.Arg(ir.F32, 9, 19).Sub(f.Dense(low)).Div(positive()).Mul(positive()))), "")
			eachISA(t, func(t *testing.T, target ir.Target) {
				space := spaceOf(g, target, "")
				plan := must(costpolicy.Choose(space))
				if takes(plan, "collect") != c.collected {
					t.Errorf("collected: want %v\n%s", c.collected, plan)
				}
				check(t, space, plan, []*ir.Array{x}, interpret(t, g, []*ir.Array{x}), toleranceOf(""))
			})
		})
	}
}

func TestRoundingByAnOffsetIsKept(t *testing.T) {
	for _, c := range []struct{ up, down, want float64 }{
		{0x1.8p23, 0x1.8p23, 1},
		{0x1.8p23, 0x1.8p23 - 0x1p15, 0x1p13 + 1}, // with a zero point
		{0x1.8p21, 0x1.8p21, 1.0625},              // to quarters
	} {
		f, all := builder.New("main"), func(v float64, shape ...int) *ir.Array {
			return arrays.Generate(ir.F32, shape, func() float64 { return v })
		}
		steps := all(0.25, 19)
		steps.SetFloat(0, 0.25+0x1p-25) // so that they are not one number
		step := f.Dense(steps)
		g := graphOf(f.Return(f.Arg(ir.F32, 40, 19).Div(step).With("arith.addf", c.up).With("arith.subf", c.down).Mul(step)), "")
		eachISA(t, func(t *testing.T, target ir.Target) {
			space := spaceOf(g, target, "")
			for _, plan := range plansOf(space) {
				check(t, space, plan, []*ir.Array{all(1.08, 40, 19)}, []*ir.Array{all(c.want, 40, 19)}, 1e-6)
			}
		})
	}
}

func TestAnAssertionIsNotCollected(t *testing.T) {
	g := graphOf(`func.func @main(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = arith.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%x, %w : tensor<3x2xf32>, tensor<2xf32>) outs(%x : tensor<3x2xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %0 = arith.subf %a, %b : f32
    %1 = arith.mulf %0, %b : f32
    %2 = arith.addf %1, %b : f32
    %ok = arith.cmpf ole, %2, %b : f32
    cf.assert %ok, "too large"
    linalg.yield %b : f32
  } -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}`, "")
	if plan := must(costpolicy.Choose(spaceOf(g, machine(ir.AVX2), ""))); takes(plan, "collect") {
		t.Error(plan)
	}
}

func TestCollectingNeedsTheLawsOfARing(t *testing.T) {
	g, _ := normalized(2, func(_, _, y builder.Value) []builder.Value { return []builder.Value{y} })
	space := must(realize.NewSpace(normal.Form(g), must(properties.Load(nil)), machine(ir.AVX2), realize.Budget{}))
	if plan := must(costpolicy.Choose(space)); takes(plan, "collect") {
		t.Errorf("with no laws:\n%s", plan)
	}
}

func TestTheAccountNamesWhatWasSpentAndRefused(t *testing.T) {
	g, _ := softmaxOfProduct()
	for drift, want := range map[string][]string{
		"":     {"// spent a drift of ", "// refused replace %s bf16, on line 7: only an explicit"},
		"1e-9": {"// refused online %max %sum d1, on line 8: its drift of "},
	} {
		plan := planOf("")
		if drift == "" {
			plan = planOf("online %max %sum d1")
		}
		account := must(spaceOf(g, machine(ir.AVX2), drift).Apply(plan)).Account()
		for _, text := range want {
			if !strings.Contains(account, text) {
				t.Errorf("drift %q: no %q in\n%s", drift, text, account)
			}
		}
	}
}
