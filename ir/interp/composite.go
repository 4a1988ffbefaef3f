package interp

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// library gives the float composites that have no expansion yet.
var library = map[ir.Op]func(float64) float64{
	ir.OpRound: math.Round, ir.OpRsqrt: func(x float64) float64 { return 1 / math.Sqrt(x) }, ir.OpCbrt: math.Cbrt,
	ir.OpExp: math.Exp, ir.OpExp2: math.Exp2, ir.OpExpm1: math.Expm1, ir.OpLog: math.Log, ir.OpLog2: math.Log2,
	ir.OpLog10: math.Log10, ir.OpLog1p: math.Log1p, ir.OpSin: math.Sin, ir.OpCos: math.Cos, ir.OpTan: math.Tan,
	ir.OpAsin: math.Asin, ir.OpAcos: math.Acos, ir.OpAtan: math.Atan, ir.OpSinh: math.Sinh, ir.OpCosh: math.Cosh,
	ir.OpTanh: math.Tanh, ir.OpAsinh: math.Asinh, ir.OpAcosh: math.Acosh, ir.OpAtanh: math.Atanh, ir.OpErf: math.Erf, ir.OpErfc: math.Erfc,
}

func unexpanded(op ir.Op, t ir.DType) scalar {
	if f, ok := library[op]; ok {
		return func(a, _, _ uint64) uint64 { return t.FromFloat(f(t.Float(a))) }
	}
	f := map[ir.Op]func(x, y float64) float64{ir.OpPow: math.Pow, ir.OpRem: math.Mod, ir.OpAtan2: math.Atan2, ir.OpCopySign: math.Copysign}[op]
	if op == ir.OpPowI {
		return func(a, b, _ uint64) uint64 { return t.FromFloat(math.Pow(t.Float(a), float64(int32(b)))) }
	}
	if f == nil {
		return nil
	}
	return func(a, b, _ uint64) uint64 { return t.FromFloat(f(t.Float(a), t.Float(b))) }
}
