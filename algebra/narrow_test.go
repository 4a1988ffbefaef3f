package algebra_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

func product(rows, columns, depth int) nest { return nest{"ijk", []int{rows, columns, depth}} }

var contractions = map[string]*ir.Stage{
	"even":             product(5, 6, 32).contraction(ir.F32, "i k, k j -> i j", nil),
	"odd":              product(5, 6, 7).contraction(ir.F32, "k i, j k -> j i", nil),
	"one pair":         product(5, 6, 2).contraction(ir.F32, "i k, k j -> i j", nil),
	"flattened":        product(5, 6, 8).contraction(ir.F32, "8i+k, k j -> i j", nil),
	"two sums":         product(5, 6, 9).contraction(ir.F32, "i k j, k j -> i", nil),
	"padded":           image(5, 4, 6, 3, 3).contraction(ir.F32, channelsFirst, f32(0.3)),
	"strided, flipped": image(3, 4, 6, 3, 2).contraction(ir.F32, "c 2h-y w+2x, o c y x -> o h w", f32(0)),
	"with gaps":        image(4, 4, 6, 2, 2).contraction(ir.F32, "c 3h+y 2w+2x, o c y x -> o h w", nil),
}

func TestBF16StaysWithinItsBound(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for name, s := range contractions {
		form, out := formNamed(t, s, "bf16"), s.Outputs[0].Tensor
		if form == nil || !form.Narrows || form.Exact || form.Finite != nil || form.Drift > 2e-2 {
			t.Fatalf("%s: got %+v", name, form)
		}
		for kind, next := range distributions(random) {
			v := filled(s, next)
			got, want := v.run(t, form.Stages...)[out], inDoubles(t, s, v, unchanged)
			scale := inDoubles(t, s, v, func(e *ir.Expr) *ir.Expr { return op("abs", e) })
			for i := range got.Len() {
				bound := (form.Drift + (terms(s)+1)*ir.F32.Roundoff()) * scale.Float(i)
				if !(math.Abs(got.Float(i)-want.Float(i)) <= bound) {
					t.Fatalf("%s, %s: element %d is %g, not within %g of %g", name, kind, i, got.Float(i), bound, want.Float(i))
				}
			}
		}
	}
}

// Every product of two corners is NaN, infinite or finite as it is in the source.
func TestBF16NeedsNoGuard(t *testing.T) {
	corners := []uint64{0, 1, 0x8000_0001, 0x3f00_0000, 0x7f7f_ffff, 0xff7f_ffff, 0x7f80_0000, 0xff80_0000, 0x7f80_0001, 0xffff_ffff}
	s := product(len(corners), len(corners), 3).contraction(ir.F32, "k i, k j -> i j", nil)
	form, out := formNamed(t, s, "bf16"), s.Outputs[0].Tensor
	for k := range 3 {
		v := filled(s, func() float64 { return 0 })
		for _, operand := range s.Inputs()[1:] {
			for i, bits := range corners {
				v[operand].SetBits(k*len(corners)+i, bits)
			}
		}
		want := v.run(t, s)[out]
		got := v.run(t, form.Stages...)[out]
		for i := range want.Len() {
			a, b := got.Float(i), want.Float(i)
			if math.IsNaN(a) != math.IsNaN(b) || math.IsInf(a, 1) != math.IsInf(b, 1) || math.IsInf(a, -1) != math.IsInf(b, -1) {
				t.Errorf("%#x times %#x is %g, and as written %g", corners[i/len(corners)], corners[i%len(corners)], a, b)
			}
		}
	}
}

func TestWindowsArePackedOnce(t *testing.T) {
	packed := formNamed(t, contractions["padded"], "bf16").Stages[0].Outputs[0].Tensor
	if sizes, _ := packed.Sizes(); !slices.Equal(sizes, []int{3, 6, 8}) {
		t.Errorf("five channels of 6x8 are packed as %v", sizes)
	}
}

func TestDot16KeepsEveryBit(t *testing.T) {
	random, n := rand.New(rand.NewPCG(7, 8)), image(5, 4, 6, 3, 3)
	extended := func(name string, by ir.Op, from ir.DType) *ir.Expr {
		return ir.Cast(by, ir.I32, n.read(name, from, map[string]string{"a": "c h+y w+x", "b": "o c y x"}[name], ir.Number(from, 3)))
	}
	weights := extended("b", ir.OpConvert, ir.I16)
	for name, test := range map[string]struct {
		data *ir.Expr
		fits bool
	}{
		"i8":                    {extended("a", ir.OpConvert, ir.I8), true},
		"u8 less a zero point":  {op("sub", extended("a", ir.OpConvertU, ir.I8), i32(131)), true},
		"i16":                   {extended("a", ir.OpConvert, ir.I16), true},
		"i16 less a zero point": {op("sub", extended("a", ir.OpConvert, ir.I16), i32(1)), false},
		"u16":                   {extended("a", ir.OpConvertU, ir.I16), false},
		"i32":                   {extended("a", ir.OpConvert, ir.I32), false},
		"f16":                   {extended("a", ir.OpConvert, ir.F16), false},
	} {
		s := n.fold("o h w", ir.OpAdd, op("mul", test.data, weights))
		form := formNamed(t, s, "dot16")
		if (form != nil) != test.fits || test.fits && (!form.Exact || form.Narrows) {
			t.Fatalf("%s: got %+v", name, form)
		}
		if !test.fits {
			continue
		}
		if err := keepsEveryBit(t, random, s, form.Stages); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// One operand of dot8 is unsigned. A signed one is shifted, and the sum corrected.
func TestDot8KeepsEveryBit(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, shape := range []struct {
		n         nest
		a, b, out string
	}{
		{image(5, 4, 6, 3, 3), "c h+y w+x", "o c y x", "o h w"},
		{image(9, 4, 6, 3, 3), "o c y x", "c h+y w+x", "o h w"},
		{product(5, 6, 16), "i k", "k j", "j i"},
		{product(5, 6, 3), "i k", "k j", "i j"},
		{product(5, 6, 9), "i k j", "k", "i"},
	} {
		read := func(name, dims string, by ir.Op, from ir.DType) *ir.Expr {
			return ir.Cast(by, ir.I32, shape.n.read(name, from, dims, ir.Number(from, 3)))
		}
		ua, sa := read("a", shape.a, ir.OpConvertU, ir.I8), read("a", shape.a, ir.OpConvert, ir.I8)
		ub, sb := read("b", shape.b, ir.OpConvertU, ir.I8), read("b", shape.b, ir.OpConvert, ir.I8)
		for name, test := range map[string]struct {
			a, b   *ir.Expr
			stages int
		}{
			"u8 by i8":                   {ua, sb, 3},
			"i8 by u8":                   {sa, ub, 3},
			"i8 by i8":                   {sa, sb, 5},
			"u8 less a zero point by i8": {op("sub", ua, i32(131)), sb, 5},
			"i8 by i8 less a zero point": {sa, op("sub", sb, i32(7)), 5},
			"u8 by u8":                   {ua, ub, 0},
			"i16 by i8":                  {read("a", shape.a, ir.OpConvert, ir.I16), sb, 0},
		} {
			s := shape.n.fold(shape.out, ir.OpAdd, op("mul", test.a, test.b))
			form := formNamed(t, s, "dot8")
			if form == nil && test.stages == 0 {
				continue
			}
			if form == nil || len(form.Stages) != test.stages || !form.Exact || form.Narrows {
				t.Fatalf("%s, %s by %s: got %+v", name, shape.a, shape.b, form)
			}
			if err := keepsEveryBit(t, random, s, form.Stages); err != nil {
				t.Errorf("%s, %s by %s: %v", name, shape.a, shape.b, err)
			}
		}
	}
}

// keepsEveryBit compares a fold of integers with another form of it, on values that are often extreme.
func keepsEveryBit(t *testing.T, random *rand.Rand, s *ir.Stage, form []*ir.Stage) error {
	v, out := filled(s, func() float64 { return 0 }), s.Outputs[0].Tensor
	for _, in := range s.Inputs() {
		for i := range v[in].Len() {
			lowest := int64(1) << (in.Type.Bits() - 1)
			v[in].SetBits(i, in.Type.FromInt([]int64{random.Int64(), lowest, lowest - 1, -1}[random.IntN(4)]))
		}
	}
	want := v.run(t, s)[out]
	return arrays.Compare([]*ir.Array{v.run(t, form...)[out]}, []*ir.Array{want}, 0)
}

func TestBF16NearlyApplies(t *testing.T) {
	n := product(5, 6, 8)
	for name, s := range map[string]*ir.Stage{
		"f64":                   n.contraction(ir.F64, "i k, k j -> i j", nil),
		"nothing is used twice": n.contraction(ir.F32, "i j k, i j k -> i j", nil),
		"only a window":         n.contraction(ir.F32, "i j+k, i k -> i j", nil),
		"a maximum":             n.fold("i j", ir.OpMax, op("mul", n.read("a", ir.F32, "i k", nil), n.read("b", ir.F32, "k j", nil))),
	} {
		if formNamed(t, s, "bf16") != nil {
			t.Errorf("%s has a bf16 form", name)
		}
	}
}
