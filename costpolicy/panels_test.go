package costpolicy_test

import (
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize"
)

// projection is a product with constant weights, whose columns are then split into heads.
func projection(rows, heads, width int) *realize.Space {
	f := builder.New("main")
	y := f.Arg(ir.F32, rows, heads*width).Matmul(f.Elided(ir.F32, heads*width, heads*width))
	return spaceOf(f.Return(y.Expand(1, heads, width).Transpose(1, 0, 2)), realize.Budget{})
}

func TestThreadsShareOutTheWeightsOfFewRows(t *testing.T) {
	plan := must(analyticPlan(projection(19, 24, 32)))
	if first := stepsOf(plan, "tile")[0].Loops[0]; first.Loop == 0 {
		t.Errorf("each thread reads all the weights:\n%s", plan)
	}
}

func TestPackedWeightsAreReadInOrder(t *testing.T) {
	space := projection(48, 12, 64)
	plan, innermost := must(analyticPlan(space)), 0
	for stmt := range must(space.Apply(plan)).Loops().Body.All {
		f, ok := stmt.(*loop.For)
		if !ok || len(f.Carries) == 0 {
			continue
		}
		read, step := 0, 0
		for _, s := range f.Body {
			if v, ok := s.(*loop.Value); ok && v.Kind == loop.Load && v.Buffer.Kind == loop.Packed {
				step, _ = v.Offset.Stride(f.Var)
				read += v.Type.Lanes
			}
		}
		if innermost += min(read, 1); read != step {
			t.Fatalf("an iteration reads %d weights, and moves on by %d:\n%s", read, step, plan)
		}
	}
	if innermost == 0 {
		t.Errorf("no loop reads packed weights:\n%s", plan)
	}
}

func TestAResultBypassesCachesThatItsOperandsFill(t *testing.T) {
	for elements, want := range map[int]int{1 << 20: 0, 3 << 20: 1} {
		f := builder.New("main")
		plan := must(analyticPlan(spaceOf(f.Return(f.Arg(ir.F32, elements).Add(f.Arg(ir.F32, elements))), realize.Budget{})))
		if len(stepsOf(plan, "nontemporal")) != want {
			t.Errorf("%d elements:\n%s", elements, plan)
		}
	}
}
