package interp_test

import (
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// BenchmarkConvolution runs a 3x3 convolution of 64 channels, with and without padding.
func BenchmarkConvolution(b *testing.B) {
	const channels, side = 64, 28
	row, column := d1.Add(ir.Var(4)), d2.Add(ir.Var(5))
	x := constant("x", ir.F32, make([]float64, channels*(side+2)*(side+2)), channels, side+2, side+2)
	w := constant("w", ir.F32, make([]float64, channels*channels*9), channels, channels, 3, 3)
	within := []ir.Affine{row.Plus(-2), column.Plus(-2), ir.Fixed(side).Sub(row), ir.Fixed(side).Sub(column)}
	for name, pixel := range map[string]*ir.Expr{
		"plain":  ir.Read(x, ir.Var(3), row, column),
		"padded": ir.Guard(within, ir.Read(x, ir.Var(3), row.Plus(-2), column.Plus(-2)), ir.Number(ir.F32, 0)),
	} {
		sum := ir.Apply(ir.OpAdd, ir.Acc(ir.F32, 0), ir.Apply(ir.OpMul, pixel, ir.Read(w, d0, ir.Var(3), ir.Var(4), ir.Var(5))))
		g := graphOf(&ir.Stage{
			Loops:   ir.Box(ir.Shape(channels, side, side, channels, 3, 3)...),
			Outputs: []ir.Output{{Tensor: tensor("y", ir.F32, channels, side, side), Index: ir.Vars(3), Value: sum, Init: ir.Number(ir.F32, 0)}},
		})
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := interp.Run(b.Context(), g, nil); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*channels*channels*side*side*9), "ns/multiply-add")
		})
	}
}
