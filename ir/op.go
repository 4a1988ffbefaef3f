package ir

import (
	"math"
)

// An Op is the operation of an [Expr]. The operands' type selects between its
// float and integer meanings; integers are signed unless the name ends in U.
//
// A new op is a constant here and a row in [ops]. A composite also needs its
// expansion in ir/elementary, and a primitive its instruction in lower/internal/x86.
type Op uint8

// Leaves and structure.
const (
	OpConst  Op = iota // Bits
	OpIndex            // the value of Index[0], as an I64
	OpRead             // Tensor[Index]
	OpGather           // Tensor[Args], of I64 indices; an error if out of range
	OpGuard            // Args[0] where every Index is >= 0, else Args[1]; the other is not evaluated
	OpAcc              // the current value of the stage's output number Bits
	OpParam            // placeholder number Bits in a formula; never in a stage

	// These two occur only in the initial values of stages that run once for
	// each block of an axis.

	OpFirstBlock // whether this is the first block
	OpPrevious   // Tensor[Index] as the previous block left it

	// Primitives: each has one correctly rounded meaning, and a back end implements it.

	OpAdd
	OpSub
	OpMul
	OpDiv // of integers, truncates; a zero divisor is an error, and the lowest value over -1 wraps
	OpDivU
	OpNeg
	OpAbs
	OpFMA // Args[0]*Args[1] + Args[2], rounded once
	OpSqrt
	OpMax // of floats, maximumf: NaN propagates, and -0 < +0
	OpMin
	OpMaxNum // as OpMax, but a NaN loses to a number
	OpMinNum
	OpMaxU
	OpMinU
	OpFloor
	OpCeil
	OpTrunc
	OpRoundEven
	OpScale // Args[0] * 2^Args[1], for a magnitude in [1/4, 4] and a whole float within 1.5 times the largest exponent; NaN if Args[0] is
	OpAnd
	OpOr
	OpXor
	OpNot
	OpShl // a count of the width or more shifts everything out
	OpShr
	OpShrU
	OpEq // false if either is NaN, as are OpLt and OpLe; other predicates swap or negate these
	OpLt
	OpLe
	OpLtU
	OpLeU
	OpDotBF16 // Args[2] plus the products of the elements packed in Args[0] and Args[1]: see [Dot]
	OpDotI16
	OpDotI8
	OpSelect   // Args[1] if Args[0] else Args[2]; both are evaluated
	OpConvert  // to Type; float to integer truncates, and is unspecified out of range
	OpConvertU // the same, with the integer side unsigned
	OpBitcast

	// Composites: ir/elementary defines each by its expansion into primitives.

	OpRem // of floats, fmod
	OpRemU
	OpFloorDiv
	OpCeilDiv
	OpCeilDivU
	OpCopySign
	OpRound // halves away from zero
	OpRsqrt
	OpCbrt
	OpExp
	OpExp2
	OpExpm1
	OpLog
	OpLog2
	OpLog10
	OpLog1p
	OpPow  // powf, or ipowi of integers
	OpPowI // a float to an integer power
	OpSin
	OpCos
	OpTan
	OpAsin
	OpAcos
	OpAtan
	OpAtan2
	OpSinh
	OpCosh
	OpTanh
	OpAsinh
	OpAcosh
	OpAtanh
	OpErf
	OpErfc
	OpCtlz
	OpCttz
	OpCtpop

	opCount
)

// ops is the table of ops.
var ops = [opCount]OpInfo{
	OpConst: {Name: "const"}, OpIndex: {Name: "index"}, OpRead: {Name: "read"}, OpGather: {Name: "gather"}, OpGuard: {Name: "guard", Signature: "aaa"},
	OpAcc: {Name: "acc"}, OpParam: {Name: "param"}, OpFirstBlock: {Name: "first_block"}, OpPrevious: {Name: "previous"},

	OpAdd: {Name: "add", Signature: "nnn", FloatOp: "arith.addf", IntOp: "arith.addi|index.add", Rounds: true,
		Float: func(x, y float64) float64 { return x + y }, Signed: func(x, y int64) int64 { return x + y }},
	OpSub: {Name: "sub", Signature: "nnn", FloatOp: "arith.subf", IntOp: "arith.subi|index.sub", Rounds: true,
		Float: func(x, y float64) float64 { return x - y }, Signed: func(x, y int64) int64 { return x - y }},
	OpMul: {Name: "mul", Signature: "nnn", FloatOp: "arith.mulf", IntOp: "arith.muli|index.mul", Underflows: true, Rounds: true,
		Float: func(x, y float64) float64 { return x * y }, Signed: func(x, y int64) int64 { return x * y }},
	OpDiv: {Name: "div", Signature: "nnn", FloatOp: "arith.divf", IntOp: "arith.divsi|index.divs", Underflows: true, Rounds: true, Divisors: []int{1},
		Float: func(x, y float64) float64 { return x / y }, Signed: quotient[int64], floatSlots: divideSlots, intSlots: integerDivideSlots},
	OpDivU: {Name: "divu", Signature: "III", IntOp: "arith.divui|index.divu", Divisors: []int{1}, Unsigned: quotient[uint64], intSlots: integerDivideSlots},
	OpNeg: {Name: "neg", Signature: "nn", FloatOp: "arith.negf",
		Float: func(x, _ float64) float64 { return -x }, Signed: func(x, _ int64) int64 { return -x }},
	OpAbs: {Name: "abs", Signature: "nn", FloatOp: "math.absf", IntOp: "math.absi", Definition: "max(x, -x)",
		Float: unary(math.Abs), Signed: func(x, _ int64) int64 { return max(x, -x) }},
	OpFMA:  {Name: "fma", Signature: "nnnn", FloatOp: "math.fma", Rounds: true, Definition: "x*y + z"},
	OpSqrt: {Name: "sqrt", Signature: "FF", FloatOp: "math.sqrt", Rounds: true, Float: unary(math.Sqrt), Monotone: true, Domain: above(0), floatSlots: divideSlots},

	OpMax: {Name: "max", Signature: "nnn", FloatOp: "arith.maximumf|arith.maxf", IntOp: "arith.maxsi|index.maxs",
		Float: greater[float64], Signed: greater[int64], floatSlots: extremumSlots},
	OpMin: {Name: "min", Signature: "nnn", FloatOp: "arith.minimumf|arith.minf", IntOp: "arith.minsi|index.mins",
		Float: lesser[float64], Signed: lesser[int64], floatSlots: extremumSlots},
	OpMaxNum: {Name: "maxnum", Signature: "FFF", FloatOp: "arith.maxnumf", floatSlots: extremumSlots,
		Float: func(x, y float64) float64 { return max(numberOr(x, y), numberOr(y, x)) }},
	OpMinNum: {Name: "minnum", Signature: "FFF", FloatOp: "arith.minnumf", floatSlots: extremumSlots,
		Float: func(x, y float64) float64 { return min(numberOr(x, y), numberOr(y, x)) }},
	OpMaxU: {Name: "maxu", Signature: "III", IntOp: "arith.maxui|index.maxu", Unsigned: greater[uint64]},
	OpMinU: {Name: "minu", Signature: "III", IntOp: "arith.minui|index.minu", Unsigned: lesser[uint64]},

	OpFloor: {Name: "floor", Signature: "FF", FloatOp: "math.floor", Float: unary(math.Floor), Monotone: true, Jumps: []int{0}},
	OpCeil:  {Name: "ceil", Signature: "FF", FloatOp: "math.ceil", Float: unary(math.Ceil), Monotone: true, Jumps: []int{0}, Definition: "-floor(-x)"},
	OpTrunc: {Name: "trunc", Signature: "FF", FloatOp: "math.trunc", Float: unary(math.Trunc), Monotone: true, Jumps: []int{0},
		Definition: "select(x < 0, -floor(abs(x)), floor(abs(x)))"},
	OpRoundEven: {Name: "roundeven", Signature: "FF", FloatOp: "math.roundeven", Float: unary(math.RoundToEven), Monotone: true, Jumps: []int{0},
		Definition: "select(floor(x + 0.5) == x + 0.5, 2 * floor(floor(x + 0.5) * 0.5), floor(x + 0.5))"},
	OpScale: {Name: "scale", Signature: "FFF", Internal: true, Rounds: true, // no float64 survives a power beyond 4096
		Float: func(x, n float64) float64 { return math.Ldexp(x, int(max(-4096, min(numberOr(n, 0), 4096)))) }},

	OpAnd:  {Name: "and", Signature: "www", IntOp: "arith.andi|index.and", Signed: func(x, y int64) int64 { return x & y }},
	OpOr:   {Name: "or", Signature: "www", IntOp: "arith.ori|index.or", Signed: func(x, y int64) int64 { return x | y }},
	OpXor:  {Name: "xor", Signature: "www", IntOp: "arith.xori|index.xor", Signed: func(x, y int64) int64 { return x ^ y }},
	OpNot:  {Name: "not", Signature: "ww", Signed: func(x, _ int64) int64 { return ^x }, free: true},
	OpShl:  {Name: "shl", Signature: "III", IntOp: "arith.shli|index.shl", Signed: func(x, y int64) int64 { return x << uint64(y) }},
	OpShr:  {Name: "shr", Signature: "III", IntOp: "arith.shrsi|index.shrs", Signed: func(x, y int64) int64 { return x >> uint64(y) }},
	OpShrU: {Name: "shru", Signature: "III", IntOp: "arith.shrui|index.shru", Unsigned: func(x, y uint64) uint64 { return x >> y }},

	OpEq:  {Name: "eq", Signature: "aaB", FloatOp: "arith.cmpf oeq,", IntOp: "arith.cmpi eq,", Float: equal[float64], Signed: equal[int64]},
	OpLt:  {Name: "lt", Signature: "nnB", FloatOp: "arith.cmpf olt,", IntOp: "arith.cmpi slt,", Float: less[float64], Signed: less[int64]},
	OpLe:  {Name: "le", Signature: "nnB", FloatOp: "arith.cmpf ole,", IntOp: "arith.cmpi sle,", Float: atMost[float64], Signed: atMost[int64]},
	OpLtU: {Name: "ltu", Signature: "IIB", IntOp: "arith.cmpi ult,", Unsigned: less[uint64]},
	OpLeU: {Name: "leu", Signature: "IIB", IntOp: "arith.cmpi ule,", Unsigned: atMost[uint64]},

	OpDotBF16: {Name: "dot_bf16", Signature: "IIFF", Internal: true, Rounds: true,
		Dot: &Dot{Form: "bf16", Tag: "bf", Elem: BF16, Sum: F32, Needs: avx512BF16, SlotsWithout: 20}},
	OpDotI16: {Name: "dot_i16", Signature: "IIII", Internal: true,
		Dot: &Dot{Form: "dot16", Tag: "i16", Elem: I16, Sum: I32, Needs: avx512VNNI, SlotsWithout: 2}},
	OpDotI8: {Name: "dot_i8", Signature: "IIII", Internal: true,
		Dot: &Dot{Form: "dot8", Tag: "i8", Elem: I8, Unsigned: [2]bool{true, false}, Sum: I32, Needs: avx512VNNI, SlotsWithout: 6}},

	OpSelect:   {Name: "select", Signature: "Baaa"},
	OpConvert:  {Name: "convert", Signature: "aa", Internal: true, Rounds: true},
	OpConvertU: {Name: "convertu", Signature: "aa", Internal: true, Rounds: true},
	OpBitcast:  {Name: "bitcast", Signature: "aa", Internal: true, Jumps: []int{0}, free: true},

	OpRem: {Name: "rem", Signature: "nnn", FloatOp: "arith.remf", IntOp: "arith.remsi|index.rems", Divisors: []int{1},
		Float: math.Mod, Jumps: []int{0, 1}, Definition: "x - y*trunc(x/y)"},
	OpRemU:     {Name: "remu", Signature: "III", IntOp: "arith.remui|index.remu", Divisors: []int{1}},
	OpFloorDiv: {Name: "floordiv", Signature: "III", IntOp: "arith.floordivsi|index.floordivs", Divisors: []int{1}},
	OpCeilDiv:  {Name: "ceildiv", Signature: "III", IntOp: "arith.ceildivsi|index.ceildivs", Divisors: []int{1}},
	OpCeilDivU: {Name: "ceildivu", Signature: "III", IntOp: "arith.ceildivui|index.ceildivu", Divisors: []int{1}},
	OpCopySign: {Name: "copysign", Signature: "FFF", FloatOp: "math.copysign", Float: math.Copysign, Jumps: []int{1}, Definition: "select(y < 0, -abs(x), abs(x))"},
	OpRound: {Name: "round", Signature: "FF", FloatOp: "math.round", Float: unary(math.Round), Monotone: true, Jumps: []int{0},
		Definition: "select(x < 0, -floor(abs(x) + 0.5), floor(abs(x) + 0.5))"},
	OpRsqrt: {Name: "rsqrt", Signature: "FF", FloatOp: "math.rsqrt", Monotone: true, Domain: above(0), Definition: "1 / sqrt(x)",
		Float: func(x, _ float64) float64 { return 1 / math.Sqrt(x) }},
	OpCbrt: {Name: "cbrt", Signature: "FF", FloatOp: "math.cbrt", Float: unary(math.Cbrt), Monotone: true,
		Definition: "select(x == 0, x, select(x < 0, -exp(log(abs(x)) / 3), exp(log(abs(x)) / 3)))"},

	OpExp:   {Name: "exp", Signature: "FF", FloatOp: "math.exp", Underflows: true, Float: unary(math.Exp), Monotone: true},
	OpExp2:  {Name: "exp2", Signature: "FF", FloatOp: "math.exp2", Underflows: true, Float: unary(math.Exp2), Monotone: true, Definition: "exp(x * log(2))"},
	OpExpm1: {Name: "expm1", Signature: "FF", FloatOp: "math.expm1", Float: unary(math.Expm1), Monotone: true, Definition: "exp(x) - 1"},
	OpLog:   {Name: "log", Signature: "FF", FloatOp: "math.log", Float: logarithm(1), Monotone: true, Domain: above(0)},
	OpLog2:  {Name: "log2", Signature: "FF", FloatOp: "math.log2", Float: logarithm(math.Ln2), Monotone: true, Domain: above(0), Definition: "log(x) / log(2)"},
	OpLog10: {Name: "log10", Signature: "FF", FloatOp: "math.log10", Float: logarithm(math.Ln10), Monotone: true, Domain: above(0), Definition: "log(x) / log(10)"},
	OpLog1p: {Name: "log1p", Signature: "FF", FloatOp: "math.log1p", Float: unary(math.Log1p), Monotone: true, Domain: above(-1), Definition: "log(1 + x)"},
	OpPow:   {Name: "powf", Signature: "nnn", FloatOp: "math.powf", IntOp: "math.ipowi", Underflows: true, Divisors: []int{0}, Float: math.Pow, Domain: above(0)},
	OpPowI:  {Name: "fpowi", Signature: "FIF", Underflows: true},

	OpSin: {Name: "sin", Signature: "FF", FloatOp: "math.sin", Float: unary(math.Sin)},
	OpCos: {Name: "cos", Signature: "FF", FloatOp: "math.cos", Float: unary(math.Cos)},
	OpTan: {Name: "tan", Signature: "FF", FloatOp: "math.tan", Float: unary(math.Tan), Definition: "sin(x) / cos(x)"},
	OpAsin: {Name: "asin", Signature: "FF", FloatOp: "math.asin", Monotone: true, Domain: within(1), Definition: "2 * atan(x / (1 + sqrt(1 - x*x)))",
		Float: func(x, _ float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }},
	OpAcos: {Name: "acos", Signature: "FF", FloatOp: "math.acos", Monotone: true, Domain: within(1), Definition: "asin(1) - asin(x)",
		Float: func(x, _ float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }},
	OpAtan: {Name: "atan", Signature: "FF", FloatOp: "math.atan", Float: unary(math.Atan), Monotone: true},
	OpAtan2: {Name: "atan2", Signature: "FFF", FloatOp: "math.atan2", Underflows: true, Float: math.Atan2, Jumps: []int{0, 1},
		Definition: "select(x == 0 and y < 0, 2 * asin(1), 2 * atan(x / (sqrt(y*y + x*x) + y)))"},

	OpSinh: {Name: "sinh", Signature: "FF", FloatOp: "math.sinh", Float: unary(math.Sinh), Monotone: true, Definition: "(exp(x) - exp(-x)) * 0.5"},
	OpCosh: {Name: "cosh", Signature: "FF", FloatOp: "math.cosh", Float: unary(math.Cosh), Definition: "(exp(x) + exp(-x)) * 0.5"},
	OpTanh: {Name: "tanh", Signature: "FF", FloatOp: "math.tanh", Float: unary(math.Tanh), Monotone: true, Definition: "1 - 2/(exp(x + x) + 1)"},
	OpAsinh: {Name: "asinh", Signature: "FF", FloatOp: "math.asinh", Float: unary(math.Asinh), Monotone: true,
		Definition: "select(x < 0, -log(abs(x) + sqrt(x*x + 1)), log(abs(x) + sqrt(x*x + 1)))"},
	OpAcosh: {Name: "acosh", Signature: "FF", FloatOp: "math.acosh", Float: unary(math.Acosh), Monotone: true, Domain: above(1),
		Definition: "log(x + sqrt(x - 1)*sqrt(x + 1))"},
	OpAtanh: {Name: "atanh", Signature: "FF", FloatOp: "math.atanh", Float: unary(math.Atanh), Monotone: true, Domain: within(1),
		Definition: "log((1 + x) / (1 - x)) * 0.5"},
	OpErf:  {Name: "erf", Signature: "FF", FloatOp: "math.erf", Float: unary(math.Erf), Monotone: true},
	OpErfc: {Name: "erfc", Signature: "FF", FloatOp: "math.erfc", Underflows: true, Float: unary(math.Erfc), Monotone: true, Definition: "1 - erf(x)"},

	OpCtlz:  {Name: "ctlz", Signature: "II", IntOp: "math.ctlz"},
	OpCttz:  {Name: "cttz", Signature: "II", IntOp: "math.cttz"},
	OpCtpop: {Name: "ctpop", Signature: "II", IntOp: "math.ctpop"},
}

func unary(f func(float64) float64) func(x, _ float64) float64 {
	return func(x, _ float64) float64 { return f(x) }
}

func above(lo float64) *Interval     { return &Interval{lo, math.Inf(1)} }
func within(limit float64) *Interval { return &Interval{-limit, limit} }

type number interface{ int64 | uint64 | float64 }

func greater[T number](x, y T) T { return max(x, y) }
func lesser[T number](x, y T) T  { return min(x, y) }
func equal[T number](x, y T) T   { return truth[T](x == y) }
func less[T number](x, y T) T    { return truth[T](x < y) }
func atMost[T number](x, y T) T  { return truth[T](x <= y) }

func truth[T number](holds bool) T {
	if holds {
		return 1
	}
	return 0
}

func quotient[T int64 | uint64](x, y T) T {
	if y == 0 {
		return 0
	}
	return x / y
}

func numberOr(x, otherwise float64) float64 {
	if math.IsNaN(x) {
		return otherwise
	}
	return x
}

// logarithm returns the logarithm to the base whose natural one is given. It is
// right for subnormal numbers too, which [math.Log] is not on every platform.
func logarithm(ofBase float64) func(x, _ float64) float64 {
	return func(x, _ float64) float64 {
		if x < 0x1p-1000 {
			return (math.Log(x*0x1p100) - 100*math.Ln2) / ofBase
		}
		return math.Log(x) / ofBase
	}
}
