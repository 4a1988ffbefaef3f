package translate

import (
	"math"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/internal/syntax"
)

// floatOps and integerOps are the ops whose operands and result have one type.
var floatOps = map[string]ir.Op{
	"arith.addf": ir.OpAdd, "arith.subf": ir.OpSub, "arith.mulf": ir.OpMul, "arith.divf": ir.OpDiv,
	"arith.remf": ir.OpRem, "arith.negf": ir.OpNeg,
	"arith.maximumf": ir.OpMax, "arith.maxf": ir.OpMax, "arith.maxnumf": ir.OpMaxNum,
	"arith.minimumf": ir.OpMin, "arith.minf": ir.OpMin, "arith.minnumf": ir.OpMinNum,

	"math.absf": ir.OpAbs, "math.copysign": ir.OpCopySign, "math.fma": ir.OpFMA,
	"math.floor": ir.OpFloor, "math.ceil": ir.OpCeil, "math.trunc": ir.OpTrunc, "math.round": ir.OpRound, "math.roundeven": ir.OpRoundEven,
	"math.sqrt": ir.OpSqrt, "math.rsqrt": ir.OpRsqrt, "math.cbrt": ir.OpCbrt, "math.powf": ir.OpPow,
	"math.exp": ir.OpExp, "math.exp2": ir.OpExp2, "math.expm1": ir.OpExpm1,
	"math.log": ir.OpLog, "math.log2": ir.OpLog2, "math.log10": ir.OpLog10, "math.log1p": ir.OpLog1p,
	"math.sin": ir.OpSin, "math.cos": ir.OpCos, "math.tan": ir.OpTan,
	"math.asin": ir.OpAsin, "math.acos": ir.OpAcos, "math.atan": ir.OpAtan, "math.atan2": ir.OpAtan2,
	"math.sinh": ir.OpSinh, "math.cosh": ir.OpCosh, "math.tanh": ir.OpTanh,
	"math.asinh": ir.OpAsinh, "math.acosh": ir.OpAcosh, "math.atanh": ir.OpAtanh,
	"math.erf": ir.OpErf, "math.erfc": ir.OpErfc,
}

var integerOps = map[string]ir.Op{
	"arith.addi": ir.OpAdd, "arith.subi": ir.OpSub, "arith.muli": ir.OpMul,
	"arith.divsi": ir.OpDiv, "arith.divui": ir.OpDivU, "arith.remsi": ir.OpRem, "arith.remui": ir.OpRemU,
	"arith.floordivsi": ir.OpFloorDiv, "arith.ceildivsi": ir.OpCeilDiv, "arith.ceildivui": ir.OpCeilDivU,
	"arith.maxsi": ir.OpMax, "arith.minsi": ir.OpMin, "arith.maxui": ir.OpMaxU, "arith.minui": ir.OpMinU,
	"arith.andi": ir.OpAnd, "arith.ori": ir.OpOr, "arith.xori": ir.OpXor,
	"arith.shli": ir.OpShl, "arith.shrsi": ir.OpShr, "arith.shrui": ir.OpShrU,

	"math.absi": ir.OpAbs, "math.ipowi": ir.OpPow, "math.ctlz": ir.OpCtlz, "math.cttz": ir.OpCttz, "math.ctpop": ir.OpCtpop,
}

// A cast changes a value's type, between the pairs of types that it allows.
type cast struct {
	op     ir.Op
	allows func(from, to ir.DType) bool
}

func floats(from, to ir.DType) bool    { return from.IsFloat() && to.IsFloat() }
func integers(from, to ir.DType) bool  { return !from.IsFloat() && !to.IsFloat() }
func toFloat(from, to ir.DType) bool   { return !from.IsFloat() && to.IsFloat() }
func toInteger(from, to ir.DType) bool { return from.IsFloat() && !to.IsFloat() }
func sameWidth(from, to ir.DType) bool { return from.Bits() == to.Bits() }
func widensFloat(f, t ir.DType) bool   { return floats(f, t) && f.Bits() < t.Bits() }
func narrowsFloat(f, t ir.DType) bool  { return widensFloat(t, f) }
func widensInt(f, t ir.DType) bool     { return integers(f, t) && f.Bits() < t.Bits() }
func narrowsInt(f, t ir.DType) bool    { return widensInt(t, f) }

var casts = map[string]cast{
	"arith.extf": {ir.OpConvert, widensFloat}, "arith.truncf": {ir.OpConvert, narrowsFloat},
	"arith.extsi": {ir.OpConvert, widensInt}, "arith.extui": {ir.OpConvertU, widensInt}, "arith.trunci": {ir.OpConvert, narrowsInt},
	"arith.index_cast": {ir.OpConvert, integers}, "arith.index_castui": {ir.OpConvertU, integers},
	"arith.sitofp": {ir.OpConvert, toFloat}, "arith.uitofp": {ir.OpConvertU, toFloat},
	"arith.fptosi": {ir.OpConvert, toInteger}, "arith.fptoui": {ir.OpConvertU, toInteger},
	"arith.bitcast": {ir.OpBitcast, sameWidth}, "tensor.bitcast": {ir.OpBitcast, sameWidth},
}

// A formula is a scalar op that has no [ir.Op] of its own. Its signature has a
// letter for each operand: f and i stand for one float and one integer type, b
// for i1, and t for one type of either kind.
type formula struct {
	signature string
	build     func(b *builder, x []*ir.Expr) *ir.Expr
}

var formulas = map[string]formula{
	"arith.cmpf":   {"ff", func(b *builder, x []*ir.Expr) *ir.Expr { return b.compare(floatPredicates, x[0], x[1]) }},
	"arith.cmpi":   {"ii", func(b *builder, x []*ir.Expr) *ir.Expr { return b.compare(integerPredicates, x[0], x[1]) }},
	"arith.select": {"btt", func(b *builder, x []*ir.Expr) *ir.Expr { return b.compute(ir.OpSelect, x...) }},
	"math.fpowi": {"fi", func(b *builder, x []*ir.Expr) *ir.Expr {
		return ir.Apply(ir.OpPowI, x[0], convert(ir.OpConvert, ir.I64, x[1]))
	}},
	"math.clampf": {"fff", func(_ *builder, x []*ir.Expr) *ir.Expr {
		return ir.Apply(ir.OpMax, ir.Apply(ir.OpMin, x[0], x[2]), x[1])
	}},
	"math.isnan":    {"f", func(_ *builder, x []*ir.Expr) *ir.Expr { return ir.Apply(ir.OpNot, ir.Apply(ir.OpEq, x[0], x[0])) }},
	"math.isinf":    {"f", func(_ *builder, x []*ir.Expr) *ir.Expr { return againstInfinity(ir.OpEq, x[0]) }},
	"math.isfinite": {"f", func(_ *builder, x []*ir.Expr) *ir.Expr { return againstInfinity(ir.OpLt, x[0]) }},
	"math.isnormal": {"f", func(_ *builder, x []*ir.Expr) *ir.Expr {
		smallest := ir.Const(x[0].Type, uint64(0.5/x[0].Type.Roundoff()))
		return ir.Apply(ir.OpAnd, ir.Apply(ir.OpLe, smallest, ir.Apply(ir.OpAbs, x[0])), againstInfinity(ir.OpLt, x[0]))
	}},
	"tosa.apply_scale": {"tjk", (*builder).applyScale},
}

func againstInfinity(op ir.Op, x *ir.Expr) *ir.Expr {
	return ir.Apply(op, ir.Apply(ir.OpAbs, x), ir.Number(x.Type, math.Inf(1)))
}

func isScalarOp(name string) bool {
	return floatOps[name] != 0 || integerOps[name] != 0 || casts[name].op != 0 || formulas[name].build != nil
}

// pointwise translates a scalar op, which may be applied to whole tensors.
func (b *builder) pointwise() []value {
	operands, t := b.operands(0), b.resultType()
	shape := shapeOf(b.operand(len(operands) / 2))
	args := make([]*ir.Expr, len(operands))
	for i, v := range operands {
		if tensor, ok := v.(*ir.Tensor); ok && t.IsTensor() {
			b.sameShape(tensor.Shape, shape)
			args[i] = ir.Read(tensor, ir.Vars(len(shape))...)
		} else if args[i], ok = v.(*ir.Expr); !ok {
			b.fail("%s must be a scalar", b.op.Operands[i].Name)
		}
	}
	e := b.scalarOp(b.op.Name, args, b.dtype(t))
	if t.IsTensor() {
		return b.result(shape, e)
	}
	return []value{e}
}

func (b *builder) scalarOp(name string, args []*ir.Expr, result ir.DType) *ir.Expr {
	if c, ok := casts[name]; ok {
		b.checkSignature("t", args)
		if !c.allows(args[0].Type, result) {
			b.fail("it cannot convert %s to %s", args[0].Type, result)
		}
		if mode := b.op.Attrs.Get("roundingmode"); mode != nil && b.enumeration("roundingmode", []string{"to_nearest_even"}) != 0 {
			b.fail("only rounding to nearest even is supported")
		}
		return convert(c.op, result, args[0])
	}
	if f, ok := formulas[name]; ok {
		b.checkSignature(f.signature, args)
		return f.build(b, args)
	}
	op, kind := floatOps[name], "f"
	if op == 0 {
		op, kind = integerOps[name], "i"
	}
	b.checkSignature(strings.Repeat(kind, op.Arity()), args)
	return b.compute(op, args...)
}

func (b *builder) checkSignature(signature string, args []*ir.Expr) {
	if len(args) != len(signature) {
		b.fail("expected %d operands, not %d", len(signature), len(args))
	}
	for i, letter := range signature {
		t := args[i].Type
		fits := letter == 't' || t.IsFloat() == (letter == 'f') && (letter != 'b' || t == ir.I1)
		if !fits || t != args[strings.IndexRune(signature, letter)].Type {
			b.fail("operand %d cannot have type %s", i+1, t)
		}
	}
}

// enumeration returns the position in cases of an attribute that is a keyword
// or that position itself, or -1.
func (b *builder) enumeration(name string, cases []string) int {
	if _, ok := b.op.Attrs.Get(name).(syntax.Number); ok {
		if i := b.integer(name); 0 <= i && i < len(cases) {
			return i
		}
	}
	return slices.Index(cases, b.op.Attrs.Word(name))
}

// A predicate is a comparison, perhaps of swapped operands, perhaps negated.
type predicate struct {
	name         string
	op           ir.Op
	swap, negate bool
}

// These stand in a predicate for the tests that are not one comparison.
const (
	never     = ir.OpConst
	different = ir.OpOr  // x < y or y < x
	ordered   = ir.OpAnd // x == x and y == y
)

// The predicates, in the order in which the generic form numbers them.
var (
	floatPredicates = []predicate{
		{"false", never, false, false}, {"oeq", ir.OpEq, false, false},
		{"ogt", ir.OpLt, true, false}, {"oge", ir.OpLe, true, false}, {"olt", ir.OpLt, false, false}, {"ole", ir.OpLe, false, false},
		{"one", different, false, false}, {"ord", ordered, false, false}, {"ueq", different, false, true},
		{"ugt", ir.OpLe, false, true}, {"uge", ir.OpLt, false, true}, {"ult", ir.OpLe, true, true}, {"ule", ir.OpLt, true, true},
		{"une", ir.OpEq, false, true}, {"uno", ordered, false, true}, {"true", never, false, true},
	}
	integerPredicates = []predicate{
		{"eq", ir.OpEq, false, false}, {"ne", ir.OpEq, false, true},
		{"slt", ir.OpLt, false, false}, {"sle", ir.OpLe, false, false}, {"sgt", ir.OpLt, true, false}, {"sge", ir.OpLe, true, false},
		{"ult", ir.OpLtU, false, false}, {"ule", ir.OpLeU, false, false}, {"ugt", ir.OpLtU, true, false}, {"uge", ir.OpLeU, true, false},
	}
)

func (b *builder) compare(predicates []predicate, x, y *ir.Expr) *ir.Expr {
	i := b.enumeration("predicate", each(predicates, func(p predicate) string { return p.name }))
	if i < 0 {
		b.fail("unknown predicate %s", b.op.Attrs.Word("predicate"))
	}
	p := predicates[i]
	if p.swap {
		x, y = y, x
	}
	var e *ir.Expr
	switch p.op {
	case never:
		e = ir.Const(ir.I1, 0)
	case different:
		e = ir.Apply(ir.OpOr, ir.Apply(ir.OpLt, x, y), ir.Apply(ir.OpLt, y, x))
	case ordered:
		if e = ir.Apply(ir.OpEq, x, x); x != y {
			e = ir.Apply(ir.OpAnd, e, ir.Apply(ir.OpEq, y, y))
		}
	default:
		e = b.compute(p.op, x, y)
	}
	if p.negate {
		return b.compute(ir.OpNot, e)
	}
	return e
}

// applyScale returns (value * multiplier) >> shift, rounded as TOSA says. It
// is the one TOSA op that a conversion to Linalg leaves inside bodies.
func (b *builder) applyScale(x []*ir.Expr) *ir.Expr {
	if x[0].Type.IsFloat() {
		b.fail("its operands must be integers")
	}
	number := func(n int) *ir.Expr { return indexValue(ir.Fixed(n)) }
	value, shift := convert(ir.OpConvert, ir.I64, x[0]), convert(ir.OpConvertU, ir.I64, x[2])
	half := b.compute(ir.OpShrU, b.compute(ir.OpShl, number(1), shift), number(1))
	sum := b.compute(ir.OpAdd, b.compute(ir.OpMul, value, convert(ir.OpConvert, ir.I64, x[1])), half)
	flag, _ := b.op.Attrs.Get("double_round").(syntax.Number)
	if flag.Text == "true" || b.op.Attrs.Word("rounding_mode") == "DOUBLE_ROUND" {
		away := b.compute(ir.OpSelect, b.compute(ir.OpLe, number(0), value), number(1<<30), number(-1<<30))
		sum = b.compute(ir.OpSelect, b.compute(ir.OpLt, number(31), shift), b.compute(ir.OpAdd, sum, away), sum)
	}
	return convert(ir.OpConvert, ir.I32, b.compute(ir.OpShr, sum, shift))
}

// extendedProduct gives the low and the high half of a product.
func (b *builder) extendedProduct() []value {
	t, _ := describe(b.operand(0))
	if t.IsFloat() || t == ir.I64 {
		b.fail("operands of type %s are not supported", t)
	}
	widen := ir.OpConvert
	if b.op.Name == "arith.mului_extended" {
		widen = ir.OpConvertU
	}
	product := ir.Apply(ir.OpMul, convert(widen, ir.I64, b.scalar(0, t)), convert(widen, ir.I64, b.scalar(1, t)))
	high := ir.Apply(ir.OpShrU, product, indexValue(ir.Fixed(t.Bits())))
	return []value{convert(ir.OpConvert, t, product), convert(ir.OpConvert, t, high)}
}

func (b *builder) sincos() []value {
	t, _ := describe(b.operand(0))
	x := []*ir.Expr{b.scalar(0, t)}
	return []value{b.scalarOp("math.sin", x, t), b.scalarOp("math.cos", x, t)}
}

// conditional translates an scf.if. Unless its condition is known, both sides
// are computed, so they must be scalar code that cannot fail.
func (b *builder) conditional() []value {
	op, cond := b.op, b.scalar(0, ir.I1)
	if cond.Op == ir.OpConst {
		if side := int(1 - cond.Bits); side < len(op.Regions) && len(op.Regions[side]) > 0 {
			return b.run(b.block(op, side), nil, "scf.yield")
		}
		return nil
	}
	for inner := range op.Tree {
		if len(op.Results) == 0 || mayFail(inner.Name) {
			b.fail("it is supported only around scalar arithmetic that cannot fail")
		}
	}
	if b.body == nil {
		b.body = &body{}
		defer func() { b.body = nil }()
	}
	then, otherwise := b.run(b.block(op, 0), nil, "scf.yield"), b.run(b.block(op, 1), nil, "scf.yield")
	if len(then) != len(otherwise) {
		b.fail("its sides yield %d and %d values", len(then), len(otherwise))
	}
	for i := range then {
		args := []*ir.Expr{cond, b.yielded(then[i]), b.yielded(otherwise[i])}
		b.checkSignature("btt", args)
		then[i] = b.compute(ir.OpSelect, args...)
	}
	return then
}

func mayFail(name string) bool {
	switch integerOps[name] {
	case ir.OpDiv, ir.OpDivU, ir.OpRem, ir.OpRemU, ir.OpFloorDiv, ir.OpCeilDiv, ir.OpCeilDivU, ir.OpPow:
		return true
	default:
		return !isScalarOp(name) && !slices.Contains([]string{"arith.constant", "linalg.index", "affine.apply", "scf.if", "scf.yield"}, name)
	}
}

func (b *builder) yielded(v value) *ir.Expr {
	e, ok := v.(*ir.Expr)
	if !ok {
		b.fail("its body must yield scalars")
	}
	return e
}
