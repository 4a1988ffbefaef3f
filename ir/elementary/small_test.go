package elementary_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/ir/interp"
)

func TestSmallAngles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var angles []float64
	for k := 0.0; k*math.Pi/2 < elementary.SmallAngle-2; k++ { // each zero, where the most cancels, and each change of quadrant
		angles = append(angles, k*math.Pi/2, -(k+0.5)*math.Pi/2, (k+random.Float64())*math.Pi/2, math.Ldexp(random.NormFloat64(), -int(k)%40))
	}
	for op, truth := range map[ir.Op]func(float64) float64{ir.OpSin: math.Sin, ir.OpCos: math.Cos} {
		for _, of := range []ir.DType{ir.F32, ir.F64} {
			data := ir.NewArray(of, len(angles))
			for i, x := range angles {
				data.SetFloat(i, float64(float32(x)))
			}
			x := &ir.Tensor{Name: "x", Type: of, Shape: ir.Shape(len(angles))}
			y := &ir.Tensor{Name: "y", Type: ir.F32, Shape: x.Shape}
			g := &ir.Graph{
				Args: []ir.Port{{Tensor: x, Shape: x.Shape}}, Results: []ir.Port{{Tensor: y, Shape: y.Shape}},
				Stages: []*ir.Stage{ir.NewMap(y, elementary.ExpandSmall(op, ir.Read(x, ir.Var(0))))},
			}
			got, err := interp.Run(t.Context(), g, []*ir.Array{data})
			if err != nil {
				t.Fatal(err)
			}
			for i := range angles {
				if want := truth(data.Float(i)); !(math.Abs(got[0].Float(i)-want) <= 3*ir.F32.Roundoff()*math.Abs(want)) {
					t.Fatalf("%s(%v) in %s is %v, want %v", op, data.Float(i), of, got[0].Float(i), want)
				}
			}
		}
	}
}
