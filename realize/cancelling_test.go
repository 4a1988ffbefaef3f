package realize_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
)

// The finish of this summary cancels, so that one block of a long row is over the budget.
// A plan that names no block must get one that fits, and the guard must catch a total cancellation.
func TestAFinishThatCancelsIsGuarded(t *testing.T) {
	const length = 4096
	f := builder.New("main")
	x, y := f.Arg(ir.F32, 2, length), f.Arg(ir.F32, 2, length)
	g := graphOf(f.Return(x.Div(x.Sum(1)).Sub(y).Sum(1)), "")
	space := spaceOf(g, machine(ir.AVX2), "1e-3")
	offers := space.Program.Offers()
	at := slices.IndexFunc(offers, func(o dataflow.Offer) bool { return o.Fragile })
	if at < 0 {
		t.Fatalf("no fragile summary among %v", offers)
	}
	plan := realize.Plan{offers[at].Step}
	for _, drift := range must(space.Apply(plan)).Drifts() {
		if !(drift.Bound <= 1e-3) {
			t.Errorf("the drift is %g", drift.Bound)
		}
	}
	random := rand.New(rand.NewPCG(15, 7))
	counts := arrays.Generate(ir.F32, []int{2, length}, func() float64 { return float64(1 + random.IntN(9)) })
	shares := ir.NewArray(ir.F32, 2, length)
	for row := range 2 {
		total := 0.0
		for i := range length {
			total += counts.Float(row*length + i)
		}
		for i := range length {
			shares.SetFloat(row*length+i, counts.Float(row*length+i)/total)
		}
	}
	for other, tolerance := range map[*ir.Array]float64{counts: 1e-4, shares: 0} {
		args := []*ir.Array{counts, other}
		want := interpret(t, g, args)
		if err := near(must(execute(t, space, plan, args, want, true)), want, tolerance); err != nil {
			t.Error(err)
		}
	}
}
