package realize_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/realize/kernel"
)

// windowSums returns the sums of a padded tensor under a square window.
func windowSums(f *builder.Func, padded builder.Value, window, stride int) builder.Value {
	d, shape := ir.Vars(5), slices.Clone(padded.Shape)
	shape[1], shape[2] = (shape[1]-window)/stride+1, (shape[2]-window)/stride+1
	ins := []builder.Operand{padded.At(d[0], d[1].Times(stride).Add(d[3]), d[2].Times(stride).Add(d[4])), f.Full(ir.F32, 0, window, window).At(d[3], d[4])}
	return f.Generic(5, ins, []builder.Operand{f.Full(ir.F32, 0, shape...).At(d[:3]...)}, func(x []builder.Scalar) []builder.Scalar {
		return []builder.Scalar{f.Op("arith.addf", x[2], x[0])}
	})[0]
}

func TestATileIsPaddedInPlace(t *testing.T) {
	const fused = "hoist Y; fuse X Y.term Y; "
	for _, stride := range []int{1, 2} {
		f := builder.New("main")
		x := f.Arg(ir.F32, 19, 13, 37).Apply("math.tanh")
		y := windowSums(f, x.Pad([]int{0, 2, 1}, []int{0, 2, 3}, 1.5), 5, stride)
		g, args := graphOf(f.Return(y), ""), []*ir.Array{arrays.Random(rand.New(rand.NewPCG(1, 2)), ir.F32, 19, 13, 37)}
		want, names := interpret(t, g, args), strings.NewReplacer("X", x.Name, "Y", y.Name)
		for steps, inPlace := range map[string]bool{
			"vectorize X d2; vectorize Y.term d2":                                   true,
			"tile Y d1=1; vectorize X d2; vectorize Y.term d2; unroll Y.term d2=2":  true,
			"tile Y d0=5 d1=4 d2=7; vectorize X d2; vectorize Y.term d2":            true,
			"tile Y d1=3 d2=16; vectorize X d0; vectorize Y.term d0; unroll X d2=5": true,
			"tile Y d2=2; vectorize X d1; vectorize Y.term d1; vectorize Y d1":      true,
			"tile Y d1=4; vectorize X d2; vectorize Y.term d0":                      false, // the copy transposes
		} {
			t.Run(fmt.Sprint(stride, " ", steps), func(t *testing.T) {
				eachISA(t, func(t *testing.T, target ir.Target) {
					space, plan := spaceOf(g, target, "exact"), planOf(names.Replace(fused+steps))
					k := must(space.Apply(plan)).Kernels.Holding(y.Name)
					if got := len(kernel.PrivateBuffers(k)) == 1; got != inPlace {
						t.Errorf("one buffer: %v, want %v", got, inPlace)
					}
					check(t, space, plan, args, want, 0)
				})
			})
		}
	}
}

func TestPaddedWindowsKeepTheirBitsUnderAnyPlan(t *testing.T) {
	for seed := range uint64(25 * *rounds) {
		rng, f := rand.New(rand.NewPCG(5, seed)), builder.New("main")
		shape, window := []int{2 + rng.IntN(20), 5 + rng.IntN(20), 5 + rng.IntN(40)}, 2+rng.IntN(3)
		x := f.Arg(ir.F32, shape...).Apply("math.tanh")
		padded := x.Pad([]int{0, rng.IntN(4), rng.IntN(4)}, []int{0, rng.IntN(4), rng.IntN(4)}, -2)
		results := []builder.Value{windowSums(f, padded, window, 1+rng.IntN(4)).Apply("math.exp")}
		if seed%5 == 0 {
			results = append(results, x.Sum(0))
		}
		g, args := graphOf(f.Return(results...), ""), []*ir.Array{arrays.Random(rng, ir.F32, shape...)}
		want := interpret(t, g, args)
		eachISA(t, func(t *testing.T, target ir.Target) {
			space := spaceOf(g, target, "exact")
			check(t, space, randomPlan(space, rng), args, want, 0)
		})
	}
}
