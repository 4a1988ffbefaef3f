package realize_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

func TestAMapIsComputedOnlyWhereItIsGathered(t *testing.T) {
	type value = builder.Value
	const rows, columns = 5, 300
	odd := func(x value) value { return x.Slice([]int{0, 1}, []int{rows, columns / 2}, []int{1, 2}) }
	for _, c := range []struct {
		name    string
		table   func(x value) value
		inlined bool
	}{
		{"a log-softmax", func(x value) value { return x.Softmax(1).Apply("math.log") }, true},
		{"a stride beside a whole row", func(x value) value { return odd(x).Mul(odd(x).Sum(0)).Apply("math.tanh") }, true},
		{"a part, whose end the whole would not check", func(x value) value {
			return x.Slice([]int{0, 0}, []int{rows, columns - 1}, []int{1, 1}).Apply("math.tanh")
		}, false},
		{"padding", func(x value) value { return x.Apply("math.tanh").Pad([]int{0, 2}, []int{0, 2}, 1) }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := builder.New("main")
			table := c.table(f.Arg(ir.F32, rows, columns))
			g := graphOf(f.Return(f.Map(ir.F32, func(k []builder.Scalar) builder.Scalar {
				return table.Extract(f.Index(0), f.Cast("arith.index_cast", 0, k[0]))
			}, f.Arg(ir.I32, rows))), "")
			width, labels := float64(table.Shape[1]), ir.NewArray(ir.I32, rows)
			args := []*ir.Array{arrays.Random(rand.New(rand.NewPCG(1, 2)), ir.F32, rows, columns), labels}
			eachISA(t, func(t *testing.T, target ir.Target) {
				for i, label := range []float64{0, width - 1, 7, 100, 1} {
					labels.SetFloat(i, label)
				}
				space, want := spaceOf(g, target, "exact"), interpret(t, g, args)
				plan := must(costpolicy.Choose(space))
				if s := must(space.Apply(plan)); s.Workspace() < rows*table.Shape[1]*4 != c.inlined {
					t.Errorf("inlined: want %v\n%s", c.inlined, s)
				}
				check(t, space, plan, args, want, 0)
				for _, label := range []float64{-1, width} {
					labels.SetFloat(2, label)
					if _, err := execute(t, space, plan, args, want, true); err == nil || !strings.Contains(err.Error(), "out of range") {
						t.Errorf("label %v: got %v", label, err)
					}
				}
			})
		})
	}
}
