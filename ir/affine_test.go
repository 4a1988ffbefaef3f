package ir_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/ir"
)

// A formula is an index, and the same arithmetic done directly on integers.
type formula struct {
	index ir.Affine
	value func(vars []int) int
}

func floorOver(a, n int) int { return int(math.Floor(float64(a) / float64(n))) }

func randomFormula(rng *rand.Rand, depth int) formula {
	if id := rng.IntN(3); depth == 0 {
		return formula{ir.Var(id), func(v []int) int { return v[id] }}
	}
	a, b, n := randomFormula(rng, depth-1), randomFormula(rng, rng.IntN(depth)), []int{1, 2, 3, 4, 6, 12}[rng.IntN(6)]
	return []formula{
		{a.index.Plus(n - 4), func(v []int) int { return a.value(v) + n - 4 }},
		{a.index.Sub(b.index), func(v []int) int { return a.value(v) - b.value(v) }},
		{a.index.Times(n).Add(b.index), func(v []int) int { return a.value(v)*n + b.value(v) }},
		{a.index.FloorDiv(n), func(v []int) int { return floorOver(a.value(v), n) }},
		{a.index.Mod(n), func(v []int) int { return a.value(v) - n*floorOver(a.value(v), n) }},
		{a.index.FloorDiv(n).Times(n).Add(a.index.Mod(n)), a.value},
	}[rng.IntN(6)]
}

func TestAffineArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		f, box := randomFormula(rng, rng.IntN(6)), &ir.Stage{}
		for range 3 {
			lo := rng.IntN(8) / 6 * (rng.IntN(9) - 4)
			box.Loops = append(box.Loops, ir.Loop{Lo: ir.Fixed(lo), Hi: ir.Fixed(lo + 1 + rng.IntN(12))})
		}
		simple := f.index.Simplify(box.Bounds)
		lo, hi, bounded := f.index.Range(box.Bounds)
		rotated := f.index.Subst([]ir.Affine{ir.Var(1), ir.Var(2), ir.Var(0).Plus(1)})
		for range 8 {
			var v []int
			for _, l := range box.Loops {
				v = append(v, l.Lo.Const+rng.IntN(l.Hi.Const-l.Lo.Const))
			}
			want := f.value(v)
			stride, linear := f.index.Stride(0)
			switch {
			case f.index.Eval(v) != want:
				t.Fatalf("%s at %v is not %d", f.index, v, want)
			case simple.Eval(v) != want:
				t.Fatalf("%s over %v is not %s at %v", f.index, box.Loops, simple, v)
			case !bounded || want < lo || want > hi:
				t.Fatalf("%s at %v is outside [%d, %d]", f.index, v, lo, hi)
			case rotated.Eval([]int{v[2] - 1, v[0], v[1]}) != want:
				t.Fatalf("%s is not %s with other variables", rotated, f.index)
			case linear && f.value([]int{v[0] + 1, v[1], v[2]}) != want+stride:
				t.Fatalf("%s does not have stride %d", f.index, stride)
			}
		}
	}
}

// reshape returns the index in one shape of the element that has an index in another.
func reshape(index []ir.Affine, from, to []int, bounds ir.Bounds) []ir.Affine {
	var flat ir.Affine
	for d, size := range from {
		flat = flat.Times(size).Add(index[d])
	}
	flat = flat.Simplify(bounds)
	out := make([]ir.Affine, len(to))
	for d := len(to) - 1; d >= 0; d-- {
		out[d], flat = flat.Mod(to[d]).Simplify(bounds), flat.FloorDiv(to[d])
	}
	return out
}

func TestReshapesCancel(t *testing.T) {
	shapes := [][]int{{360}, {2, 180}, {24, 15}, {15, 24}, {2, 12, 15}, {6, 4, 5, 3}, {5, 8, 9}, {3, 2, 2, 5, 3, 2}}
	for _, a := range shapes {
		bounds, start := (&ir.Stage{Loops: ir.Box(ir.Shape(a...)...)}).Bounds, ir.Vars(len(a))
		for _, b := range shapes {
			if back := reshape(reshape(start, a, b, bounds), b, a, bounds); !ir.SameIndex(back, start) {
				t.Errorf("%v to %v and back is %v", a, b, back)
			}
		}
	}
}

func TestAffineString(t *testing.T) {
	d0, d1 := ir.Var(0), ir.Var(1)
	for want, a := range map[string]ir.Affine{
		"0":                        d0.Sub(d0),
		"-d0 + 2*d1 + s0 - 3":      ir.Symbol(0).Add(d1.Times(2)).Sub(d0).Plus(-3),
		"d1 + d0 floordiv 12":      d0.FloorDiv(4).FloorDiv(3).Add(d1),
		"5*((d0 + d1 + 3) mod 4)":  d0.Add(d1).Plus(-1).Mod(4).Times(5),
		"2*d0 + d1 floordiv 2 - 1": d0.Times(4).Add(d1).Plus(-2).FloorDiv(2),
	} {
		if got := a.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
