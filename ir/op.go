package ir

// An Op is the operation of an [Expr]. The operands' type selects between its
// float and integer meanings; integers are signed unless the name ends in U.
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
	OpDotBF16  // two products of halves of Args[0] and Args[1], plus Args[2]: see [Op.IsDot]
	OpDotI16   // the same, of integers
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

var ops = [opCount]struct {
	name  string
	arity int
}{
	OpConst: {"const", 0}, OpIndex: {"index", 0}, OpRead: {"read", 0}, OpGather: {"gather", 0}, OpGuard: {"guard", 2},
	OpAcc: {"acc", 0}, OpParam: {"param", 0}, OpFirstBlock: {"first_block", 0}, OpPrevious: {"previous", 0},

	OpAdd: {"add", 2}, OpSub: {"sub", 2}, OpMul: {"mul", 2}, OpDiv: {"div", 2}, OpDivU: {"divu", 2},
	OpNeg: {"neg", 1}, OpAbs: {"abs", 1}, OpFMA: {"fma", 3}, OpSqrt: {"sqrt", 1},
	OpMax: {"max", 2}, OpMin: {"min", 2}, OpMaxNum: {"maxnum", 2}, OpMinNum: {"minnum", 2}, OpMaxU: {"maxu", 2}, OpMinU: {"minu", 2},
	OpFloor: {"floor", 1}, OpCeil: {"ceil", 1}, OpTrunc: {"trunc", 1}, OpRoundEven: {"roundeven", 1}, OpScale: {"scale", 2},
	OpAnd: {"and", 2}, OpOr: {"or", 2}, OpXor: {"xor", 2}, OpNot: {"not", 1}, OpShl: {"shl", 2}, OpShr: {"shr", 2}, OpShrU: {"shru", 2},
	OpEq: {"eq", 2}, OpLt: {"lt", 2}, OpLe: {"le", 2}, OpLtU: {"ltu", 2}, OpLeU: {"leu", 2},
	OpDotBF16: {"dot_bf16", 3}, OpDotI16: {"dot_i16", 3},
	OpSelect: {"select", 3}, OpConvert: {"convert", 1}, OpConvertU: {"convertu", 1}, OpBitcast: {"bitcast", 1},

	OpRem: {"rem", 2}, OpRemU: {"remu", 2}, OpFloorDiv: {"floordiv", 2}, OpCeilDiv: {"ceildiv", 2}, OpCeilDivU: {"ceildivu", 2},
	OpCopySign: {"copysign", 2}, OpRound: {"round", 1}, OpRsqrt: {"rsqrt", 1}, OpCbrt: {"cbrt", 1},
	OpExp: {"exp", 1}, OpExp2: {"exp2", 1}, OpExpm1: {"expm1", 1},
	OpLog: {"log", 1}, OpLog2: {"log2", 1}, OpLog10: {"log10", 1}, OpLog1p: {"log1p", 1}, OpPow: {"powf", 2}, OpPowI: {"fpowi", 2},
	OpSin: {"sin", 1}, OpCos: {"cos", 1}, OpTan: {"tan", 1}, OpAsin: {"asin", 1}, OpAcos: {"acos", 1}, OpAtan: {"atan", 1}, OpAtan2: {"atan2", 2},
	OpSinh: {"sinh", 1}, OpCosh: {"cosh", 1}, OpTanh: {"tanh", 1}, OpAsinh: {"asinh", 1}, OpAcosh: {"acosh", 1}, OpAtanh: {"atanh", 1},
	OpErf: {"erf", 1}, OpErfc: {"erfc", 1}, OpCtlz: {"ctlz", 1}, OpCttz: {"cttz", 1}, OpCtpop: {"ctpop", 1},
}

// ScalarOps returns the primitives and then the composites.
func ScalarOps() []Op {
	var all []Op
	for op := OpAdd; op < opCount; op++ {
		all = append(all, op)
	}
	return all
}

// String returns the op's name.
func (op Op) String() string { return ops[op].name }

// Arity returns the number of operands of a primitive or composite.
func (op Op) Arity() int { return ops[op].arity }

// IsPrimitive reports whether a back end implements op directly.
func (op Op) IsPrimitive() bool { return OpAdd <= op && op <= OpBitcast }

// IsComposite reports whether op is defined by an expansion into primitives.
func (op Op) IsComposite() bool { return op > OpBitcast }

// IsComparison reports whether op compares two values and yields an I1.
func (op Op) IsComparison() bool { return OpEq <= op && op <= OpLeU }

// IsDot reports whether op adds two products to Args[2]: that of the high halves
// of two I32 operands, and then that of their low halves.
//
// For OpDotI16 the halves are signed, and the sum is an I32 that wraps. For
// OpDotBF16 they are BF16 and the sum is an F32, rounded after each product as
// by OpFMA. Operands and results below the normal numbers become zeros of their sign.
func (op Op) IsDot() bool { return op == OpDotBF16 || op == OpDotI16 }
