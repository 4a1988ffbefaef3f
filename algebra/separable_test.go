package algebra_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

var pool = nest{"chwyx", []int{2, 5, 6, 3, 3}}

func TestSeparatedWindows(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	zeros := func() float64 { return math.Copysign(0, random.Float64()-0.1) }
	corners := rarely(random, 20, math.NaN(), math.Inf(1), math.Inf(-1))
	for _, dims := range [][2]string{
		{"c h+y w+x", "c h w"}, {"c 2h+y 2w+x", "c h w"}, {"3h+y 3w+x c", "h w c"}, {"c h-y w+2x", "w c h"}, {"h+y c w+x", "h w"},
	} {
		for _, by := range []ir.Op{ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpAdd} {
			s := pool.fold(dims[1], by, pool.read("a", ir.F32, dims[0], f32(-1)))
			form, out, tolerance := formNamed(t, s, "separable"), s.Outputs[0].Tensor, 0.0
			if form == nil || form.Exact != (by != ir.OpAdd) || form.Drift != 0 || form.Finite != nil {
				t.Fatalf("%s of %s: got %+v", by, dims[0], form)
			}
			if !form.Exact {
				tolerance = 1e-6
			}
			for _, next := range []func() float64{random.NormFloat64, zeros, corners} {
				v := filled(s, next)
				want := v.run(t, s)[out]
				if err := arrays.Compare([]*ir.Array{v.run(t, form.Stages...)[out]}, []*ir.Array{want}, tolerance); err != nil {
					t.Errorf("%s of %s: %v", by, dims[0], err)
				}
			}
		}
	}
}

func TestWindowsThatDoNotSeparate(t *testing.T) {
	a := pool.read("a", ir.F32, "c h+y w+x", nil)
	for name, s := range map[string]*ir.Stage{
		"with weights":  pool.fold("c h w", ir.OpAdd, op("mul", a, pool.read("b", ir.F32, "y x", nil))),
		"one window":    pool.fold("c h w", ir.OpMax, pool.read("a", ir.F32, "c h y w+x", nil)),
		"with gaps":     pool.fold("c h w", ir.OpMax, pool.read("a", ir.F32, "c h+y 4w+x", nil)),
		"with no merge": pool.fold("c h w", ir.OpDiv, a),
	} {
		if formNamed(t, s, "separable") != nil {
			t.Errorf("%s separates", name)
		}
	}
}
