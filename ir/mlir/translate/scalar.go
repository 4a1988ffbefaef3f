package translate

import (
	"math"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// floatOps and integerOps are the ops whose operands and result have one type.
var floatOps, integerOps = opsOn(ir.F32), opsOn(ir.I32)

func opsOn(t ir.DType) map[string]ir.Op {
	named := map[string]ir.Op{}
	for _, op := range ir.ScalarOps() {
		for _, name := range op.Spellings(t) {
			if op.IsUniform() {
				named[name] = op
			}
		}
	}
	return named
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
	"index.casts": {ir.OpConvert, integers}, "index.castu": {ir.OpConvertU, integers},
	"arith.sitofp": {ir.OpConvert, toFloat}, "arith.uitofp": {ir.OpConvertU, toFloat},
	"arith.fptosi": {ir.OpConvert, toInteger}, "arith.fptoui": {ir.OpConvertU, toInteger},
	"arith.bitcast": {ir.OpBitcast, sameWidth}, "tensor.bitcast": {ir.OpBitcast, sameWidth},
}

// A formula is a scalar op that has no [ir.Op] of its own. Its signature has a
// letter for each operand: f stands for a float type, b for i1, t for any type,
// and other letters for integer types. The same letter is the same type.
type formula struct {
	signature string
	build     func(tr *translator, x []*ir.Expr) *ir.Expr
}

var formulas = map[string]formula{
	"arith.cmpf": {"ff", func(tr *translator, x []*ir.Expr) *ir.Expr {
		return applyPredicate(tr, "predicate", floatPredicates, x[0], x[1])
	}},
	"arith.cmpi": {"ii", func(tr *translator, x []*ir.Expr) *ir.Expr {
		return applyPredicate(tr, "predicate", integerPredicates, x[0], x[1])
	}},
	"index.cmp": {"ii", func(tr *translator, x []*ir.Expr) *ir.Expr {
		return applyPredicate(tr, "pred", integerPredicates, x[0], x[1])
	}},
	"arith.select": {"btt", selectOp},
	"math.fpowi": {"fi", func(_ *translator, x []*ir.Expr) *ir.Expr {
		return ir.Apply(ir.OpPowI, x[0], build.Convert(ir.OpConvert, ir.I64, x[1]))
	}},
	"math.clampf": {"fff", func(_ *translator, x []*ir.Expr) *ir.Expr {
		return ir.Apply(ir.OpMax, ir.Apply(ir.OpMin, x[0], x[2]), x[1])
	}},
	"math.isnan":    {"f", func(_ *translator, x []*ir.Expr) *ir.Expr { return ir.Apply(ir.OpNot, ir.Apply(ir.OpEq, x[0], x[0])) }},
	"math.isinf":    {"f", func(_ *translator, x []*ir.Expr) *ir.Expr { return againstInfinity(ir.OpEq, x[0]) }},
	"math.isfinite": {"f", func(_ *translator, x []*ir.Expr) *ir.Expr { return againstInfinity(ir.OpLt, x[0]) }},
	"math.isnormal": {"f", func(_ *translator, x []*ir.Expr) *ir.Expr {
		smallest := ir.Const(x[0].Type, uint64(0.5/x[0].Type.Roundoff()))
		return ir.Apply(ir.OpAnd, ir.Apply(ir.OpLe, smallest, ir.Apply(ir.OpAbs, x[0])), againstInfinity(ir.OpLt, x[0]))
	}},
	"tosa.apply_scale": {"ijk", applyScale},

	"carry":              {"ii", func(_ *translator, x []*ir.Expr) *ir.Expr { return ir.Apply(ir.OpLtU, ir.Apply(ir.OpAdd, x...), x[0]) }},
	"signed high half":   {"ii", func(_ *translator, x []*ir.Expr) *ir.Expr { return highHalf(ir.OpConvert, x[0], x[1]) }},
	"unsigned high half": {"ii", func(_ *translator, x []*ir.Expr) *ir.Expr { return highHalf(ir.OpConvertU, x[0], x[1]) }},
}

func againstInfinity(op ir.Op, x *ir.Expr) *ir.Expr {
	return ir.Apply(op, ir.Apply(ir.OpAbs, x), ir.Number(x.Type, math.Inf(1)))
}

// pairs are the ops with two results, as the names of the ops that give each.
var pairs = map[string][]string{
	"arith.addui_extended": {"arith.addi", "carry"},
	"arith.mulsi_extended": {"arith.muli", "signed high half"},
	"arith.mului_extended": {"arith.muli", "unsigned high half"},
	"math.sincos":          {"math.sin", "math.cos"},
}

func isScalarOp(name string) bool {
	if !strings.Contains(name, ".") { // the formulas without a dialect are halves of pairs
		return false
	}
	return floatOps[name] != 0 || integerOps[name] != 0 || casts[name].op != 0 || formulas[name].build != nil || pairs[name] != nil
}

// pointwise translates a scalar op, which may be applied to whole tensors.
func pointwise(tr *translator) (results []value) {
	names := pairs[tr.op.Name]
	if names == nil {
		names = []string{tr.op.Name}
	}
	if len(tr.op.Results) != len(names) {
		tr.fail("expected %d results, not %d", len(names), len(tr.op.Results))
	}
	tr.op.checkRounding()
	// Only a select's condition may be a scalar beside tensors.
	like, isTensor := tr.operand(len(tr.op.Operands) / 2).(*ir.Tensor)
	args := each(tr.operands(0), func(v value) *ir.Expr {
		if _, isScalar := v.(*ir.Expr); !isScalar {
			if !isTensor {
				tr.fail("its operands must be all scalars or all tensors")
			}
			tr.graph.SameShape(shapeOf(v), like.Shape)
		}
		return readAll(v)
	})
	for i, name := range names {
		var e *ir.Expr
		if slices.ContainsFunc(tr.op.Operands, isNarrow) || isNarrow(tr.op.Results[i]) {
			e = narrowOp(tr, args)
		} else {
			e = scalarOp(tr, name, args, tr.op.dtype(tr.op.Results[i].Type))
		}
		if results = append(results, e); isTensor {
			results[i] = tr.graph.Define(tr.resultName(i), like.Shape, e)
		}
	}
	return results
}

// checkRounding fails if the op names a rounding mode other than the default.
// It is an attribute of truncf alone, but later versions write its keyword on more ops.
func (o decoder) checkRounding() {
	const name = "roundingmode"
	mode := o.Attrs.Get(name)
	if _, isKeyword := mode.(syntax.Word); (isKeyword || mode != nil && o.Name == "arith.truncf") && o.enumeration(name, []string{"to_nearest_even"}) != 0 {
		o.fail("only rounding to nearest even is supported")
	}
}

func scalarOp(tr *translator, name string, args []*ir.Expr, result ir.DType) *ir.Expr {
	if c, ok := casts[name]; ok {
		tr.op.checkSignature("t", args)
		if !c.allows(args[0].Type, result) {
			tr.fail("it cannot convert %s to %s", args[0].Type, result)
		}
		return build.Convert(c.op, result, args[0])
	}
	if f, ok := formulas[name]; ok {
		tr.op.checkSignature(f.signature, args)
		return f.build(tr, args)
	}
	op, kind := floatOps[name], "f"
	if op == 0 {
		op, kind = integerOps[name], "i"
	}
	tr.op.checkSignature(strings.Repeat(kind, op.Arity()), args)
	for _, i := range op.Info().Divisors {
		if kind == "i" && !build.IsPositive(args[i]) {
			args[i] = tr.arith.Speculate(args[i], 1)
		}
	}
	return tr.arith.Apply(op, args...)
}

func (o decoder) checkSignature(signature string, args []*ir.Expr) {
	if len(args) != len(signature) {
		o.fail("expected %d operands, not %d", len(signature), len(args))
	}
	for i, letter := range signature {
		t := args[i].Type
		fits := letter == 't' || t.IsFloat() == (letter == 'f') && (letter != 'b' || t == ir.I1)
		if !fits || t != args[strings.IndexRune(signature, letter)].Type {
			o.fail("operand %d cannot have type %s", i+1, t)
		}
	}
}

// applyScale returns (value * multiplier) >> shift, rounded as TOSA says. It
// is the one TOSA op that a conversion to Linalg leaves inside bodies.
func applyScale(tr *translator, x []*ir.Expr) *ir.Expr {
	value, shift := build.Convert(ir.OpConvert, ir.I64, x[0]), build.Convert(ir.OpConvertU, ir.I64, x[2])
	half := tr.arith.Apply(ir.OpShrU, tr.arith.Apply(ir.OpShl, build.Int(1), shift), build.Int(1))
	sum := tr.arith.Apply(ir.OpAdd, tr.arith.Apply(ir.OpMul, value, build.Convert(ir.OpConvert, ir.I64, x[1])), half)
	flag, _ := tr.op.Attrs.Get("double_round").(syntax.Number)
	if mode := tr.op.Attrs.Word("rounding_mode"); mode == "DOUBLE_ROUND" || mode == "" && flag.Text == "true" {
		away := tr.arith.Apply(ir.OpSelect, tr.arith.Apply(ir.OpLe, build.Int(0), value), build.Int(1<<30), build.Int(-1<<30))
		sum = tr.arith.Apply(ir.OpSelect, tr.arith.Apply(ir.OpLt, build.Int(31), shift), tr.arith.Apply(ir.OpAdd, sum, away), sum)
	}
	return build.Convert(ir.OpConvert, ir.I32, tr.arith.Apply(ir.OpShr, sum, shift))
}

// highHalf returns the upper bits of the full product of x and y, each widened by a cast.
func highHalf(widen ir.Op, x, y *ir.Expr) *ir.Expr {
	if t := x.Type; t != ir.I64 {
		product := ir.Apply(ir.OpMul, build.Convert(widen, ir.I64, x), build.Convert(widen, ir.I64, y))
		return build.Convert(ir.OpConvert, t, ir.Apply(ir.OpShrU, product, build.Int(t.Bits())))
	}
	// Long multiplication in 32-bit digits, of which the upper ones carry the sign.
	shift := ir.OpShrU
	if widen == ir.OpConvert {
		shift = ir.OpShr
	}
	upper := func(e *ir.Expr) *ir.Expr { return ir.Apply(shift, e, build.Int(32)) }
	lower := func(e *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAnd, e, build.Int(math.MaxUint32)) }
	mulAdd := func(a, b, c *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAdd, ir.Apply(ir.OpMul, a, b), c) }
	left := mulAdd(upper(x), lower(y), ir.Apply(ir.OpShrU, ir.Apply(ir.OpMul, lower(x), lower(y)), build.Int(32)))
	right := mulAdd(lower(x), upper(y), lower(left))
	return ir.Apply(ir.OpAdd, mulAdd(upper(x), upper(y), upper(left)), upper(right))
}
