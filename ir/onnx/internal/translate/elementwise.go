package translate

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

func unary(f ir.Op) op { return func(n *node) *value { return n.input(0).Apply(f) } }

func binary(f ir.Op) op { return func(n *node) *value { return n.input(0).Apply(f, n.input(1)) } }

func variadic(f ir.Op) op {
	return func(n *node) *value {
		all := n.inputs()
		for _, x := range all[1:] {
			all[0] = all[0].Apply(f, x)
		}
		return all[0]
	}
}

func formula(f func(x *value) *value) op { return wide(func(n *node) *value { return f(n.input(0)) }) }

func meanOfInputs(n *node) *value { return variadic(ir.OpAdd)(n).Div(len(n.source.Inputs)) }

func reciprocal(x *value) *value { return x.Like(1).Div(x) }

func sign(x *value) *value { return x.Greater(0).Select(1, x.Less(0).Select(-1, x)) }

// mod has the sign of the divisor, unless it is to be C's.
func mod(n *node) *value {
	y := n.input(1)
	r := n.input(0).Apply(ir.OpRem, y)
	if n.flag("fmod") || y.Type.IsUnsigned() {
		return r
	}
	return r.Less(0).Apply(ir.OpXor, y.Less(0)).And(r.Equal(0).Not()).Select(r.Add(y), r)
}

func pow(n *node) *value {
	x, y := n.input(0), n.input(1)
	n.first = n.datum(0).tensor.Type
	if exponent, ok := y.Number(); ok {
		return power(x.Expand(y.Shape()), exponent)
	}
	if x.Type == y.Type {
		return x.Apply(ir.OpPow, y)
	}
	if !x.Type.IsFloat() && !y.Type.IsFloat() {
		return x.Cast(format.Int64).Apply(ir.OpPow, y.Cast(format.Int64)).Cast(x.Type)
	}
	return x.Cast(format.Double).Apply(ir.OpPow, y.Cast(format.Double)).Cast(x.Type)
}

// power multiplies out the small powers, which the laws of rings then see.
func power(x *value, exponent float64) *value {
	switch {
	case exponent == 1:
		return x
	case exponent == 2 || exponent == 3:
		return power(x, exponent-1).Mul(x)
	case !x.Type.IsFloat() && exponent != math.Abs(math.Trunc(exponent)):
		return power(x.Cast(format.Double), exponent).Cast(x.Type)
	}
	return x.Apply(ir.OpPow, exponent)
}

func bitShift(n *node) *value {
	if n.choice("direction", "LEFT", "RIGHT") == "LEFT" {
		return binary(ir.OpShl)(n)
	}
	return binary(ir.OpShr)(n)
}

func clip(n *node) *value {
	x := n.input(0)
	for i, f := range []ir.Op{ir.OpMax, ir.OpMin} {
		if name := []string{"min", "max"}[i]; n.attributes[name] != nil {
			x = x.Apply(f, n.float(name, 0))
		} else if n.has(1 + i) {
			x = x.Apply(f, n.input(1+i).Reshape())
		}
	}
	return x
}

func cast(n *node) *value { return castTo(n, n.typed("to", format.Undefined)) }

func castLike(n *node) *value { return castTo(n, n.input(1).Type) }

func castTo(n *node, t format.Type) *value {
	n.ignore("saturate", "round_mode") // of the floats of 8 bits
	n.Require(t.Bits() != 4, "a cast to %s is not supported", t)
	return n.input(0).Cast(t)
}

func bitCast(n *node) *value { return n.input(0).Bitcast(n.typed("to", format.Undefined)) }

func isNaN(n *node) *value { return n.input(0).IsNaN() }

func isInf(n *node) *value {
	x, found := n.input(0), n.Number(format.Bool, 0)
	n.Require(x.Type.IsFloat(), "it does not take the type %s", x.Type)
	if n.int("detect_negative", 1) != 0 {
		found = found.Or(x.Equal(-infinity))
	}
	if n.int("detect_positive", 1) != 0 {
		found = found.Or(x.Equal(infinity))
	}
	return found.Expand(x.Shape())
}

func relu(x *value) *value { return x.Max(0) }

func sigmoid(x *value) *value { return reciprocal(x.Neg().Exp().Add(1)) }

// softplus is log(1 + exp(x)), without its overflow.
func softplus(x *value) *value { return relu(x).Add(x.Abs().Neg().Exp().Apply(ir.OpLog1p)) }

func softsign(x *value) *value { return x.Div(x.Abs().Add(1)) }

func hardSigmoid(x *value, alpha, beta float64) *value { return x.Mul(alpha).Add(beta).Max(0).Min(1) }

func elu(x *value, alpha, _ float64) *value {
	return x.Less(0).Select(x.Apply(ir.OpExpm1).Mul(alpha), x)
}

func gelu(x *value) *value { return x.Mul(x.Mul(1 / math.Sqrt2).Apply(ir.OpErf).Add(1).Mul(0.5)) }

func tanhGelu(x *value) *value {
	inner := power(x, 3).Mul(0.044715).Add(x).Mul(math.Sqrt(2 / math.Pi))
	return x.Mul(inner.Apply(ir.OpTanh).Add(1).Mul(0.5))
}

// activations holds those that a recurrent op can name, with the defaults of the parameters that each takes.
var activations = map[string]struct {
	of       func(x *value, alpha, beta float64) *value
	defaults []float64
}{
	"Relu":            {of: func(x *value, _, _ float64) *value { return relu(x) }},
	"Tanh":            {of: func(x *value, _, _ float64) *value { return x.Apply(ir.OpTanh) }},
	"Sigmoid":         {of: func(x *value, _, _ float64) *value { return sigmoid(x) }},
	"Softsign":        {of: func(x *value, _, _ float64) *value { return softsign(x) }},
	"Softplus":        {of: func(x *value, _, _ float64) *value { return softplus(x) }},
	"Elu":             {elu, []float64{1}},
	"HardSigmoid":     {hardSigmoid, []float64{0.2, 0.5}},
	"LeakyRelu":       {func(x *value, alpha, _ float64) *value { return leaky(x, alpha) }, []float64{0.01}},
	"ThresholdedRelu": {func(x *value, alpha, _ float64) *value { return x.Greater(alpha).Select(x, 0) }, []float64{1}},
	"Affine":          {func(x *value, alpha, beta float64) *value { return x.Mul(alpha).Add(beta) }, []float64{1, 0}},
	"ScaledTanh":      {func(x *value, alpha, beta float64) *value { return x.Mul(beta).Apply(ir.OpTanh).Mul(alpha) }, []float64{1, 1}},
}

func activation(name string) op {
	return wide(func(n *node) *value {
		var parameters [2]float64
		for i, otherwise := range activations[name].defaults {
			parameters[i] = n.float([]string{"alpha", "beta"}[i], otherwise)
		}
		return activations[name].of(n.input(0), parameters[0], parameters[1])
	})
}

func leaky(x *value, slope tensor.Operand) *value { return x.Less(0).Select(x.Mul(slope), x) }

func prelu(n *node) *value { return leaky(n.input(0), n.input(1)) }

func selu(n *node) *value {
	return elu(n.input(0), n.float("alpha", 1.6732632423543772), 0).Mul(n.float("gamma", 1.0507009873554805))
}

func celu(n *node) *value {
	x, alpha := n.input(0), n.float("alpha", 1)
	return relu(x).Add(x.Div(alpha).Apply(ir.OpExpm1).Mul(alpha).Min(0))
}

func geluOp(n *node) *value {
	if n.choice("approximate", "none", "tanh") == "tanh" {
		return tanhGelu(n.input(0))
	}
	return gelu(n.input(0))
}

func swish(alpha float64) op {
	return func(n *node) *value {
		x := n.input(0)
		return x.Mul(sigmoid(scaled(x, n.float("alpha", alpha))))
	}
}

// scaled returns x times a factor that is often 1.
func scaled(x *value, factor float64) *value {
	if factor == 1 {
		return x
	}
	return x.Mul(factor)
}

func shrink(n *node) *value {
	x, bias, limit := n.input(0), n.float("bias", 0), n.float("lambd", 0.5)
	y := x.Cast(format.Double)
	return y.Less(-limit).Select(y.Add(bias), y.Greater(limit).Select(y.Sub(bias), 0)).Cast(x.Type)
}

// dropout is that of inference, which drops nothing.
func dropout(n *node) *value {
	x, ratio := n.input(0), n.optional(1)
	n.ignore("seed", "ratio")
	if n.has(2) && n.fixed(n.size(2)) != 0 {
		n.Require(ratio != nil && isZero(ratio), "its training mode is random, which is not supported")
	}
	n.set(1, n.Number(format.Bool, 1).Expand(x.Shape()))
	return x
}

// isZero reports whether a tensor is known to hold only zeros.
func isZero(x *value) bool {
	list, ok := x.Numbers()
	for _, number := range list {
		ok = ok && number == 0
	}
	return ok
}
