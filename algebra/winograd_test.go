package algebra_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

const channelsFirst = "c h+y w+x, o c y x -> o h w"

func image(channels, height, width, rows, columns int) nest {
	return nest{"ohwcyx", []int{channels, height, width, channels, rows, columns}}
}

var convolutions = map[string]*ir.Stage{
	"whole tiles":     image(16, 8, 4, 3, 3).contraction(ir.F32, channelsFirst, nil),
	"overhanging":     image(20, 7, 11, 3, 3).contraction(ir.F32, channelsFirst, nil),
	"padded":          image(20, 7, 10, 3, 3).contraction(ir.F32, channelsFirst, f32(0)),
	"padded with 1":   image(20, 7, 10, 3, 3).contraction(ir.F32, channelsFirst, f32(1)),
	"one tile":        image(16, 4, 4, 3, 3).contraction(ir.F64, channelsFirst, nil),
	"long rows":       image(10, 8, 55, 3, 3).contraction(ir.F32, channelsFirst, f32(0)),
	"five by three":   image(12, 7, 8, 5, 3).contraction(ir.F32, channelsFirst, f32(0)),
	"one axis slides": image(16, 7, 3, 3, 2).contraction(ir.F32, "c h+y 2w+x, o c y x -> o h w", nil),
	"flipped":         image(16, 7, 8, 3, 3).contraction(ir.F32, "o c y x, c h-y w+x -> o h w", f32(0)),
	"channels last": nest{"nhwoyxc", []int{2, 7, 4, 17, 3, 3, 19}}.
		contraction(ir.F32, "n h+y w+x c, y x c o -> n h w o", f32(0)),
	"grouped": nest{"gowcx", []int{2, 16, 15, 16, 3}}.contraction(ir.F32, "g c w+x, g o c x -> g o w", nil),
	"a volume": nest{"odhwczyx", []int{16, 2, 4, 4, 5, 3, 3, 3}}.
		contraction(ir.F32, "c d+z h+y w+x, o c z y x -> o d h w", f32(0)),
}

func TestWinogradStaysWithinItsBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range thinned(slices.Sorted(maps.Keys(convolutions))) {
		s := convolutions[name]
		for _, tile := range []string{"winograd2", "winograd4"} {
			form, out := formNamed(t, s, tile), s.Outputs[0].Tensor
			if form == nil {
				t.Errorf("%s: no %s", name, tile)
				continue
			}
			// The source's own bound is half its terms, and in f64 the reference has it too.
			bound := (form.Drift + (terms(s)+3)*out.Type.Roundoff()) * terms(s)
			for kind, next := range distributions(random) {
				if kind != "extreme" && name != "padded" { // the layout does not change the rounding
					continue
				}
				v := filled(s, next)
				want, got := inDoubles(t, s, v, unchanged), v.run(t, unguarded(*form)...)[out]
				for i := range got.Len() {
					if !(math.Abs(got.Float(i)-want.Float(i)) <= bound) {
						t.Fatalf("%s, %s, %s: element %d is %g, not within %g of %g", name, tile, kind, i, got.Float(i), bound, want.Float(i))
					}
				}
			}
		}
	}
}

func TestWinogradGuardSeesEveryCorner(t *testing.T) {
	random, s := rand.New(rand.NewPCG(3, 4)), convolutions["padded"]
	out, corners := s.Outputs[0].Tensor, 0
	for _, tile := range []string{"winograd2", "winograd4"} {
		form := formNamed(t, s, tile)
		for range max(runs(8), 2) {
			v := filled(s, rarely(random, 1500, math.NaN(), math.Inf(1), math.Inf(-1)))
			want := v.run(t, s)[out]
			got := v.run(t, form.Stages...)[form.Finite[0]]
			for i := range want.Len() {
				if arrays.IsFinite(want.Float(i)) {
					continue
				}
				if corners++; arrays.IsFinite(got.Float(i)) {
					t.Fatalf("%s: element %d is %g, and as written %g", tile, i, got.Float(i), want.Float(i))
				}
			}
		}
	}
	if corners == 0 {
		t.Error("the data had no corner")
	}
}

// A guard that fails is safe, but its tile is computed twice.
func TestWinogradGuardPassesOrdinaryData(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for kind, next := range map[string]func() float64{
		"normal": random.NormFloat64, "uniform": random.Float64, "rectified": func() float64 { return max(random.NormFloat64(), 0) },
		"constant": func() float64 { return 3 }, "zero": func() float64 { return 0 }, "small": func() float64 { return 1e-9 * random.NormFloat64() },
	} {
		if testing.Short() && kind != "rectified" {
			continue
		}
		s := image(48, 6, 7, 3, 3).contraction(ir.F32, channelsFirst, f32(0))
		v := filled(s, random.NormFloat64)
		for in := range v {
			if in.Name == "a" {
				v[in] = filled(s, next)[in]
			}
		}
		got := v.run(t, formNamed(t, s, "winograd4").Stages...)[s.Outputs[0].Tensor]
		for i := range got.Len() {
			if math.IsNaN(got.Float(i)) {
				t.Fatalf("%s data fail the guard at element %d", kind, i)
			}
		}
	}
}

// Only the tiles that hold an outlier fail, in every layout, and the rest are within
// the drift of what is under their own windows.
func TestWinogradGuardFindsAnOutlier(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, name := range thinned(slices.Sorted(maps.Keys(convolutions))) {
		s := convolutions[name]
		form, out := formNamed(t, s, "winograd2"), s.Outputs[0].Tensor
		v := filled(s, func() float64 { return 1 + random.Float64() })
		for in, a := range v {
			if name == "flipped" && in.Name == "b" || name != "flipped" && in.Name == "a" {
				a.SetFloat(random.IntN(a.Len()), 1e10)
			}
		}
		want, got, failed := inDoubles(t, s, v, unchanged), v.run(t, form.Stages...)[out], 0
		for i := range got.Len() {
			if math.IsNaN(got.Float(i)) {
				failed++
			} else if math.Abs(got.Float(i)/want.Float(i)-1) > 1e-5 {
				t.Fatalf("%s: element %d is %g, want %g", name, i, got.Float(i), want.Float(i))
			}
		}
		if failed > got.Len()/2 && got.Len() > 1000 {
			t.Errorf("%s: %d elements of %d fail", name, failed, got.Len())
		}
	}
}

func TestWinogradAndTheDefaultBudget(t *testing.T) {
	for _, test := range []struct {
		form             string
		channels, window int
		fits             bool
	}{
		{"winograd2", 4096, 3, true},
		{"winograd4", 512, 3, true},
		{"winograd4", 1024, 3, false},
		{"winograd2", 1024, 5, true},
		{"winograd4", 128, 5, false},
	} {
		s := image(test.channels, 28, 28, test.window, test.window).contraction(ir.F32, channelsFirst, nil)
		if drift := formNamed(t, s, test.form).Drift; (drift <= 1e-3) != test.fits {
			t.Errorf("%+v: the drift is %g", test, drift)
		}
	}
}

func TestOnlyShortRowsOfTilesShareALoop(t *testing.T) {
	for width, want := range map[int][]int{52: {6, 6, 26, 16}, 53: {6, 6, 2, 14, 16}} {
		form := formNamed(t, image(16, 8, width, 3, 3).contraction(ir.F32, channelsFirst, nil), "winograd4")
		if sizes, _ := form.Stages[2].Outputs[0].Tensor.Sizes(); !slices.Equal(sizes, want) {
			t.Errorf("at a width of %d, the products are %v, want %v", width, sizes, want)
		}
	}
}

func TestWinogradNearlyApplies(t *testing.T) {
	n := image(32, 8, 8, 3, 3)
	for name, s := range map[string]*ir.Stage{
		"strided":             n.contraction(ir.F32, "c 2h+y 2w+x, o c y x -> o h w", nil),
		"dilated":             n.contraction(ir.F32, "c h+2y w+2x, o c y x -> o h w", nil),
		"a filter that moves": n.contraction(ir.F32, "c h+y w+x, o c y x h w -> o h w", nil),
		"one channel each":    n.contraction(ir.F32, "c o h+y w+x, o c y x -> c o h w", nil),
		"integers":            n.contraction(ir.I32, channelsFirst, nil),
		"a long window":       image(32, 8, 8, 9, 9).contraction(ir.F32, channelsFirst, nil),
		"a maximum": n.fold("o h w", ir.OpMax,
			op("mul", n.read("a", ir.F32, "c h+y w+x", nil), n.read("b", ir.F32, "o c y x", nil))),
	} {
		if formNamed(t, s, "winograd2") != nil || formNamed(t, s, "winograd4") != nil {
			t.Errorf("%s has a Winograd form", name)
		}
	}
}
