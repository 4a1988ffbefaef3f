package seeded_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/internal/builder"
	"github.com/lawloom/lawloom/internal/seeded"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
)

const layers, width = 40, 48

// network returns a deep model whose layers have a matrix, a batch norm and a ReLU.
func network(t *testing.T, weight func(f *builder.Func, shape ...int) builder.Value) *ir.Graph {
	f := builder.New("main")
	x := f.Arg(ir.F32, 4, width)
	for range layers {
		x = x.Matmul(weight(f, width, width).Transpose(1, 0)).Sub(weight(f, width))
		x = x.Mul(weight(f, width).With("arith.addf", 1e-5).Apply("math.rsqrt")).Mul(weight(f, width)).ReLU()
	}
	file, err := mlir.Parse("network.mlir", []byte(f.Return(x)))
	if err != nil {
		t.Fatal(err)
	}
	g, err := file.Graph("", nil)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func ones(f *builder.Func, shape ...int) builder.Value {
	a := ir.NewArray(ir.F32, shape...)
	for i := range a.Len() {
		a.SetFloat(i, 1)
	}
	return f.Dense(a)
}

func TestDeepModelsStayInRange(t *testing.T) {
	for counts, weight := range map[seeded.Counts]func(*builder.Func, ...int) builder.Value{
		{Args: 1 + 4*layers}:           func(f *builder.Func, shape ...int) builder.Value { return f.Arg(ir.F32, shape...) },
		{Args: 1, Uniform: 4 * layers}: ones,
	} {
		g := network(t, weight)
		args, got := seeded.Fill(g, nil, true, 0)
		if got != counts {
			t.Errorf("invented %+v, want %+v", got, counts)
		}
		results, err := interp.Run(t.Context(), g, args)
		if err != nil {
			t.Fatal(err)
		}
		values := make([]float64, results[0].Len())
		for i := range values {
			values[i] = results[0].Float(i)
		}
		if spread := stat.StdDev(values, nil); !(math.Abs(math.Log10(spread)) < 2) {
			t.Errorf("with %+v, the result has a deviation of %g", counts, spread)
		}
	}
}

func TestWhatIsGivenStays(t *testing.T) {
	given := ir.NewArray(ir.F32, 4, width)
	if args, counts := seeded.Fill(network(t, ones), []*ir.Array{given}, false, 0); args[0] != given || counts != (seeded.Counts{}) {
		t.Errorf("invented %+v", counts)
	}
}
