package poly_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

func randomAffine(rng *rand.Rand, vars, steepest int) ir.Affine {
	a := ir.Fixed(rng.IntN(4*steepest+1) - 2*steepest)
	for id := range vars {
		a = a.Add(ir.Var(id).Times(rng.IntN(2*steepest+1) - steepest))
	}
	switch rng.IntN(10) {
	case 0:
		return a.FloorDiv(2 + rng.IntN(3))
	case 1:
		return a.Mod(2 + rng.IntN(3)).Plus(-1)
	}
	return a
}

// points lists those of a set that lie in a cube about the origin.
func points(set poly.Set, vars, radius int) (found [][]int) {
	point := slices.Repeat([]int{-radius}, vars)
	for {
		if !slices.ContainsFunc(set, func(c ir.Affine) bool { return c.Eval(point) < 0 }) {
			found = append(found, slices.Clone(point))
		}
		i := slices.IndexFunc(point, func(x int) bool { return x < radius })
		if i < 0 {
			return found
		}
		point[i]++
		for j := range i {
			point[j] = -radius
		}
	}
}

func TestSetsAgreeWithEnumeration(t *testing.T) {
	const radius = 4
	rng, empty := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		vars, set := 1+rng.IntN(3), poly.Set{}
		for id := range vars {
			set = set.And(ir.Var(id).Plus(radius), ir.Fixed(radius).Sub(ir.Var(id)))
		}
		for range 1 + rng.IntN(3) {
			c := randomAffine(rng, vars, 9)
			if set = set.And(c); rng.IntN(2) == 0 { // a thin slab, which real solutions do not decide
				set = set.And(ir.Fixed(rng.IntN(4)).Sub(c))
			}
		}
		inside := points(set, vars, radius)
		if set.IsEmpty() != (len(inside) == 0) {
			t.Fatalf("%v has %d points", set, len(inside))
		}
		if len(inside) == 0 {
			empty++
			continue
		}
		a, shadow := randomAffine(rng, vars, 3), set.Without(0)
		var values []int
		for _, p := range inside {
			if values = append(values, a.Eval(p)); slices.ContainsFunc(shadow, func(c ir.Affine) bool { return c.Eval(p) < 0 || ir.LoopsOf(c).Has(0) }) {
				t.Fatalf("%v is not in %v, the shadow of %v", p, shadow, set)
			}
		}
		if lo, hi := set.Range(a); lo != slices.Min(values) || hi != slices.Max(values) {
			t.Fatalf("%v on %v: got [%d, %d], want [%d, %d]", a, set, lo, hi, slices.Min(values), slices.Max(values))
		}
	}
	if empty < 500 || empty > 2500 {
		t.Errorf("%d of the sets were empty, which tests little", empty)
	}
}

func TestSymbolsRangeOverAllIntegers(t *testing.T) {
	below := poly.Set{ir.Var(0)}.Less(ir.Var(0), ir.Symbol(0))
	if lo, hi := below.Range(ir.Symbol(0)); lo != 1 || hi != poly.Unbounded {
		t.Errorf("got [%d, %d]", lo, hi)
	}
}

func TestDependencesAgreeWithEnumeration(t *testing.T) {
	type event struct {
		From, To, Carrier  int
		FromWrite, ToWrite bool
	}
	rng, x := rand.New(rand.NewPCG(3, 4)), &ir.Tensor{Name: "x", Type: ir.F32, Shape: ir.Shape(99, 99)}
	outer, inner := ir.Loop{Hi: ir.Fixed(4)}, ir.Loop{Lo: ir.Var(0).Plus(-2), Hi: ir.Fixed(3)}
	for range 60 {
		nest := []ir.Statement{
			{Loops: []ir.Loop{outer}, Place: []int{0, 0}},
			{Loops: []ir.Loop{outer, inner}, Place: []int{0, 1, 0}},
			{Loops: []ir.Loop{outer, inner}, Place: []int{0, 1, 1}, Where: []ir.Affine{randomAffine(rng, 2, 1)}},
			{Loops: []ir.Loop{outer}, Place: []int{1, 0}},
		}
		for i := range nest {
			index := func() []ir.Affine {
				return []ir.Affine{randomAffine(rng, len(nest[i].Loops), 1), randomAffine(rng, len(nest[i].Loops), 2)}
			}
			nest[i].Tensor, nest[i].Index, nest[i].Value = x, index(), ir.Read(x, index()...)
		}
		got, want := map[event][2]int{}, map[event][2]int{} // the range of the outer loop's advance
		for _, d := range poly.Dependences(nest) {
			lo, hi := d.Distance(0)
			got[event{d.From, d.To, d.Carrier, d.FromWrite, d.ToWrite}] = [2]int{lo, hi}
		}
		type touch struct {
			statement     int
			time, element []int
			write         bool
		}
		var touches []touch
		for i, s := range nest {
			for _, p := range points(s.Domain(), len(s.Loops), 4) {
				time := []int{s.Place[0]}
				for d, at := range p {
					time = append(time, at, s.Place[d+1])
				}
				for _, a := range poly.Accesses(&s) {
					touches = append(touches, touch{i, time, []int{a.Index[0].Eval(p), a.Index[1].Eval(p)}, a.Write})
				}
			}
		}
		for _, a := range touches {
			for _, b := range touches {
				if !slices.Equal(a.element, b.element) || !a.write && !b.write || slices.Compare(a.time, b.time) >= 0 {
					continue
				}
				first := 0
				for a.time[first] == b.time[first] {
					first++
				}
				e, advance := event{a.statement, b.statement, -1, a.write, b.write}, b.time[1]-a.time[1]
				if first%2 == 1 {
					e.Carrier = first / 2
				}
				if old, ok := want[e]; ok {
					want[e] = [2]int{min(old[0], advance), max(old[1], advance)}
				} else {
					want[e] = [2]int{advance, advance}
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	}
}
