package embedding_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy/internal/embedding"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/kernel"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bodyOf returns a map that applies some ops in turn. One with two operands takes another argument.
func bodyOf(t ir.DType, ops ...string) *kernel.Body {
	f := builder.New("main")
	text := f.Return(f.Map(t, func(x []builder.Scalar) builder.Scalar {
		for _, op := range ops {
			if op[0] == 'a' {
				x[0] = f.Op(op, x[0], x[1])
			} else {
				x[0] = f.Op(op, x[0])
			}
		}
		return x[0]
	}, f.Arg(t, 64), f.Arg(t, 64)))
	g := normal.Form(must(must(mlir.Parse("map.mlir", []byte(text))).Graph("", nil)))
	s := must(realize.NewSpace(g, properties.Prelude(), ir.Target{ISA: ir.AVX2, Threads: 1}, realize.Budget{})).Start()
	return must(s.Kernels.Group(s.Graph.Nodes()...)).Root().Body
}

func TestLikeBodiesLieClose(t *testing.T) {
	facts := embedding.Facts{}
	for _, op := range []string{"math.exp", "math.log", "math.sqrt", "arith.addf", "arith.mulf", "arith.divf"} {
		facts.Add(bodyOf(ir.F32, op))
		facts.Add(bodyOf(ir.F64, op))
	}
	vocabulary, losses := embedding.Learn(facts, rand.New(rand.NewPCG(1, 1)))
	if first, last := losses[0], losses[len(losses)-1]; last > first/2 {
		t.Errorf("the loss went from %g to %g", first, last)
	}
	distance := func(a, b *kernel.Body) (d float64) {
		x, y := vocabulary.Embed(a), vocabulary.Embed(b)
		for i := range x {
			d = math.Hypot(d, float64(x[i]-y[i]))
		}
		return d
	}
	unseen := bodyOf(ir.F32, "math.exp2")
	if near, far := distance(unseen, bodyOf(ir.F32, "math.exp")), distance(unseen, bodyOf(ir.F32, "arith.addf")); near > far/2 {
		t.Errorf("exp2 is %g from exp, and %g from a sum", near, far)
	}
	if distance(bodyOf(ir.F32, "arith.divf", "math.sqrt"), bodyOf(ir.F32, "math.sqrt", "arith.divf")) < 1e-3 {
		t.Error("the flow of the data does not show")
	}
	if distance(bodyOf(ir.F32, "arith.addf"), bodyOf(ir.F64, "arith.addf")) < 1e-3 {
		t.Error("the type does not show")
	}
}
