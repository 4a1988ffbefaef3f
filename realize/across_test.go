package realize_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// An output may fall in a whole register tile or in a tail, so its bits must not depend on its neighbours.
func TestOutputsMergedTogetherHaveTheBitsOfThoseMergedAlone(t *testing.T) {
	for _, elem := range []ir.DType{ir.F32, ir.F64} {
		for _, terms := range []int{4, 7, 70} {
			f, rng := builder.New("main"), rand.New(rand.NewPCG(9, uint64(terms)))
			x := f.Arg(elem, 6, 37, terms)
			sum := x.Sum(2)
			y := sum.Mul(f.Arg(elem, 6, 37, 1)).Apply("math.tanh")
			largest := x.Reduce("arith.maximumf", -9, 2)
			g, args := graphOf(f.Return(y.Transpose(1, 0, 2), sum, largest), ""), []*ir.Array{arrays.Random(rng, elem, 6, 37, terms), arrays.Random(rng, elem, 6, 37, 1)}
			want, names := interpret(t, g, args), strings.NewReplacer("S", sum.Name, "M", largest.Name)
			eachISA(t, func(t *testing.T, target ir.Target) {
				const lanes = "vectorize S d2; vectorize M d2"
				space := spaceOf(g, target, "reorder")
				alone := must(execute(t, space, planOf(names.Replace(lanes)), args, want, true))
				check(t, space, planOf(names.Replace(lanes)), args, want, toleranceOf(""))
				for _, copies := range []string{"d1=4", "d1=5 d0=2", "d1=16", "d1=19", "d0=6 d1=3"} {
					check(t, space, planOf(names.Replace(fmt.Sprintf("%s; unroll S %s; unroll M %[2]s", lanes, copies))), args, alone, 0)
				}
			})
		}
	}
}
