package generate

import "github.com/lawloom/lawloom/ir"

var (
	floatUnary = []string{
		"arith.negf", "math.absf", "math.tanh", "math.erf", "math.sin", "math.cos", "math.atan",
		"math.floor", "math.ceil", "math.roundeven", "math.round", "math.trunc",
	}
	floatGrowing  = []string{"math.exp", "math.exp2", "math.expm1"}
	floatPositive = []string{"math.sqrt", "math.rsqrt", "math.log", "math.log2", "math.log1p"}
	floatBinary   = []string{
		"arith.addf", "arith.mulf", "arith.subf", "arith.addf", "arith.mulf", "arith.subf",
		"arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf",
	}
	floatPredicates = []string{"olt", "ogt", "ole", "oge", "oeq", "one", "ult", "ugt", "ule", "uge", "ueq", "une", "ord", "uno"}

	integerUnary  = []string{"math.absi", "math.ctpop", "math.ctlz", "math.cttz"}
	integerBinary = []string{
		"arith.addi", "arith.muli", "arith.subi", "arith.andi", "arith.ori", "arith.xori",
		"arith.maxsi", "arith.minsi", "arith.maxui", "arith.minui",
	}
	integerShifts     = []string{"arith.shli", "arith.shrsi", "arith.shrui"}
	integerDivisions  = []string{"arith.divsi", "arith.divui", "arith.remsi", "arith.remui"}
	integerPredicates = []string{"slt", "sgt", "sle", "sge", "eq", "ne", "ult", "ugt", "ule", "uge"}
)

// A scope is what the body of a generic may use.
type scope struct {
	*generator
	loops  int
	leaves []scalar // inputs, and then subexpressions, so that some have several users
}

// combine returns an expression of type t that uses every input.
func (s *scope) combine(t ir.DType) scalar {
	inputs := s.leaves
	x := s.convert(inputs[0], t)
	for _, input := range inputs[1:] {
		x = s.binary(x, s.convert(input, t))
	}
	for range oneOf(s.generator, 0, 0, 1, 1, 2, 4) {
		x = s.extend(x)
		s.leaves = append(s.leaves, x)
	}
	return x
}

func (s *scope) leaf(t ir.DType) scalar {
	switch s.below(6) {
	case 0, 1:
		return s.constant(t)
	case 2:
		if s.loops > 0 {
			return s.convert(s.Cast("arith.index_cast", ir.I32, s.Index(s.below(s.loops))), t)
		}
	}
	return s.convert(oneOf(s.generator, s.leaves...), t)
}

func (g *generator) constant(t ir.DType) scalar { return g.Const(t, g.number(t)) }

func (g *generator) number(t ir.DType) float64 {
	switch {
	case t.IsFloat():
		return oneOf[float64](g, 2, 0.5, 1, 0, -1, 0.1, -1.7, 3)
	case t == ir.I1:
		return oneOf[float64](g, 1, 0)
	}
	return oneOf[float64](g, 2, 1, 0, -1, 3, 7, -128, 127)
}

// extend returns a function of x with the same type.
func (s *scope) extend(x scalar) scalar {
	switch s.below(8) {
	case 0, 1:
		return s.binary(x, s.leaf(x.Elem))
	case 2:
		return s.Select(s.condition(x), x, s.leaf(x.Elem))
	case 3:
		return s.convert(s.convert(x, s.elementType()), x.Elem)
	}
	if x.Elem.IsFloat() {
		return s.extendFloat(x)
	}
	return s.extendInteger(x)
}

func (s *scope) extendFloat(x scalar) scalar {
	g := s.generator
	positive := func(x scalar) scalar { return g.Op("arith.addf", g.Op("math.absf", x), g.Const(x.Elem, 0.5)) }
	switch g.below(10) {
	case 0:
		return g.Op(oneOf(g, "arith.divf", "arith.divf", "arith.remf"), x, positive(s.leaf(x.Elem)))
	case 5:
		return g.Op("math.powf", positive(x), g.constant(x.Elem))
	case 6:
		return g.Op("math.fma", x, s.leaf(x.Elem), s.leaf(x.Elem))
	case 1, 2:
		return g.Op(oneOf(g, floatGrowing...), g.Op("arith.minimumf", x, g.Const(x.Elem, 3)))
	case 3, 4:
		return g.Op(oneOf(g, floatPositive...), positive(x))
	}
	return g.Op(oneOf(g, floatUnary...), x)
}

func (s *scope) extendInteger(x scalar) scalar {
	g := s.generator
	if x.Elem == ir.I1 {
		return g.Op("arith.xori", x, g.Const(ir.I1, 1))
	}
	small := func() scalar { return g.Op("arith.andi", s.leaf(x.Elem), g.Const(x.Elem, 7)) }
	switch g.below(3) {
	case 0:
		return g.Op(oneOf(g, integerShifts...), x, small())
	case 1:
		return g.Op(oneOf(g, integerDivisions...), x, g.Op("arith.addi", small(), g.Const(x.Elem, 1)))
	}
	return g.Op(oneOf(g, integerUnary...), x)
}

func (g *generator) binary(a, b scalar) scalar {
	if a.Elem.IsFloat() {
		return g.Op(oneOf(g, floatBinary...), a, b)
	}
	return g.Op(oneOf(g, integerBinary...), a, b)
}

func (s *scope) condition(x scalar) scalar {
	if x.Elem.IsFloat() {
		return s.Compare(oneOf(s.generator, floatPredicates...), x, s.leaf(x.Elem))
	}
	return s.Compare(oneOf(s.generator, integerPredicates...), x, s.leaf(x.Elem))
}

// convert casts x, keeping it in the range where the cast is defined.
func (g *generator) convert(x scalar, t ir.DType) scalar {
	from := x.Elem
	switch {
	case from == t:
		return x
	case from.IsFloat() && t.IsFloat():
		if from.Bits() == t.Bits() {
			return g.convert(g.convert(x, ir.F32), t)
		}
		return g.resize("arith.extf", "arith.truncf", x, t)
	case from.IsFloat() && t == ir.I1:
		return g.Compare("ogt", x, g.Const(from, 0))
	case from.IsFloat():
		// Ordered comparisons clamp a NaN too.
		low, high := g.Const(from, -100), g.Const(from, 100)
		x = g.Select(g.Compare("ogt", x, low), x, low)
		return g.Cast("arith.fptosi", t, g.Select(g.Compare("olt", x, high), x, high))
	case t.IsFloat():
		if from.Bits() > 8 { // so that sums of them stay finite in the half types
			x = g.Op("arith.remsi", x, g.Const(from, 100))
			return g.Cast("arith.sitofp", t, x)
		}
		return g.Cast(oneOf(g, "arith.sitofp", "arith.uitofp"), t, x)
	}
	return g.resize(oneOf(g, "arith.extsi", "arith.extui"), "arith.trunci", x, t)
}

func (g *generator) resize(widen, narrow string, x scalar, t ir.DType) scalar {
	if t.Bits() > x.Elem.Bits() {
		return g.Cast(widen, t, x)
	}
	return g.Cast(narrow, t, x)
}
