package randomdata_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/corpus/randomdata"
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

// deviation returns the standard deviation of the graph's result.
func deviation(t *testing.T, g *ir.Graph, args []*ir.Array) float64 {
	results, err := interp.Run(t.Context(), g, args)
	if err != nil {
		t.Fatal(err)
	}
	values := make([]float64, results[0].Len())
	for i := range values {
		values[i] = results[0].Float(i)
	}
	return stat.StdDev(values, nil)
}

func TestDeepModelsStayFinite(t *testing.T) {
	g := network(t, func(f *builder.Func, shape ...int) builder.Value { return f.Arg(ir.F32, shape...) })
	values := randomdata.Fill(g, nil, false, 0)
	if d := deviation(t, g, values.Args); values.Inputs != 1+4*layers || !(0.01 < d && d < 100) {
		t.Errorf("%d invented inputs give a deviation of %g", values.Inputs, d)
	}
}

func TestCalibrationKeepsTheSignal(t *testing.T) {
	g := network(t, ones)
	values := randomdata.Fill(g, nil, true, 0)
	if err := values.Calibrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	d := deviation(t, g, values.Args)
	if values.Uniform != 4*layers || !(0.3 < d && d < 3) {
		t.Errorf("%d invented weights give a deviation of %g", values.Uniform, d)
	}
	values.Args[0].SetFloat(0, 5)
	if changed := deviation(t, g, values.Args); math.Abs(changed-d) < 1e-4 {
		t.Errorf("another input moves the deviation only from %g to %g", d, changed)
	}
}

func TestWhatIsGivenStays(t *testing.T) {
	given := ir.NewArray(ir.F32, 4, width)
	if v := randomdata.Fill(network(t, ones), []*ir.Array{given}, false, 0); v.Args[0] != given || v.Inputs+v.Uniform != 0 {
		t.Errorf("invented %d inputs and %d weights", v.Inputs, v.Uniform)
	}
}

func TestLargeElidedBytesTakeAllTheirValues(t *testing.T) {
	f := builder.New("main")
	file, err := mlir.Parse("bytes.mlir", []byte(f.Return(f.Elided(ir.I8, 300, 300).Transpose(1, 0))))
	if err != nil {
		t.Fatal(err)
	}
	g, err := file.Graph("", nil)
	if err != nil {
		t.Fatal(err)
	}
	randomdata.Fill(g, nil, false, 0)
	var data []byte
	for t := range g.Consumers() {
		if t.Data != nil {
			data = t.Data.Data
		}
	}
	if last := slices.Compact(slices.Sorted(slices.Values(data[len(data)-5000:]))); len(last) != 256 {
		t.Errorf("the last rows have %d values", len(last))
	}
}
