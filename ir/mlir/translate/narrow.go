package translate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A graph has no type of less than a byte, and no float of one. Such an element is held
// in the low bits of an I8: an op widens its operands, and narrows its result again.

// A narrow is such a type. The zero value stands for any other.
type narrow struct {
	bits  int
	float *build.Minifloat
}

var narrows = func() map[string]narrow {
	all := map[string]narrow{}
	for name, m := range map[string]build.Minifloat{
		"f8E5M2":        {Exponent: 5, Fraction: 2, Bias: 15},
		"f8E4M3":        {Exponent: 4, Fraction: 3, Bias: 7},
		"f8E3M4":        {Exponent: 3, Fraction: 4, Bias: 3},
		"f8E4M3FN":      {Exponent: 4, Fraction: 3, Bias: 7, Specials: build.NaNAtTop},
		"f8E5M2FNUZ":    {Exponent: 5, Fraction: 2, Bias: 16, Specials: build.NaNAtMinusZero},
		"f8E4M3FNUZ":    {Exponent: 4, Fraction: 3, Bias: 8, Specials: build.NaNAtMinusZero},
		"f8E4M3B11FNUZ": {Exponent: 4, Fraction: 3, Bias: 11, Specials: build.NaNAtMinusZero},
		"f6E3M2FN":      {Exponent: 3, Fraction: 2, Bias: 3, Specials: build.OnlyFinite},
		"f6E2M3FN":      {Exponent: 2, Fraction: 3, Bias: 1, Specials: build.OnlyFinite},
		"f4E2M1FN":      {Exponent: 2, Fraction: 1, Bias: 1, Specials: build.OnlyFinite},
	} {
		all[name] = narrow{m.Bits(), &m}
	}
	for bits := 2; bits < 8; bits++ {
		for _, prefix := range []string{"i", "si", "ui"} {
			all[prefix+strconv.Itoa(bits)] = narrow{bits: bits}
		}
	}
	return all
}()

func narrowOf(t *syntax.Type) narrow {
	if t == nil {
		return narrow{}
	}
	return narrows[t.Element().Name]
}

func isNarrow(v *syntax.Value) bool { return narrowOf(v.Type).bits > 0 }

// DType returns the type in which a graph holds a scalar.
func DType(t *syntax.Type) (ir.DType, bool) {
	if narrows[t.Name].bits > 0 {
		return ir.I8, true
	}
	return t.DType()
}

// widen returns a held element as an I8 or an F32 of the same value.
func (n narrow) widen(e *ir.Expr, unsigned bool) *ir.Expr {
	spare := ir.Const(ir.I8, uint64(8-n.bits))
	switch {
	case n.bits == 0 || e.Type != ir.I8:
		return e
	case n.float != nil:
		return n.float.Decode(e)
	case unsigned:
		return ir.Apply(ir.OpAnd, e, ir.Const(ir.I8, 1<<n.bits-1))
	}
	return ir.Apply(ir.OpShr, ir.Apply(ir.OpShl, e, spare), spare)
}

// hold is the inverse of widen. An integer extends its sign, as a result is to be seen.
func (n narrow) hold(e *ir.Expr) *ir.Expr {
	if n.float != nil && e.Type.IsFloat() {
		return n.float.Encode(e)
	}
	return narrow{bits: n.bits}.widen(e, n.float != nil)
}

// readsUnsigned are the ops that would see a sign that was extended. Comparisons, minima and maxima would not.
var readsUnsigned = strings.Fields("arith.extui arith.uitofp arith.index_castui arith.divui arith.remui arith.ceildivui arith.shrui math.ctpop")

// narrowOp is scalarOp for the current op, which has a narrow operand or result.
func narrowOp(tr *translator, args []*ir.Expr) *ir.Expr {
	name, to, result := tr.op.Name, narrowOf(tr.op.resultType()), tr.op.dtype(tr.op.resultType())
	c, isCast := casts[name]
	switch {
	case name == "math.ctlz" || name == "math.cttz" || name == "math.isnormal":
		tr.fail("it is not supported on so narrow a type")
	case name == "arith.select":
		return scalarOp(tr, name, args, result)
	case c.op == ir.OpBitcast:
		return to.hold(scalarOp(tr, name, args, result))
	case to.float != nil:
		result = ir.F32
	}
	for i, v := range tr.op.Operands {
		args[i] = narrowOf(v.Type).widen(args[i], slices.Contains(readsUnsigned, name))
	}
	if !isCast {
		return to.hold(scalarOp(tr, name, args, result))
	}
	tr.op.checkSignature("t", args)
	if !c.allows(args[0].Type, result) && args[0].Type.IsFloat() != result.IsFloat() {
		tr.fail("it cannot convert %s to %s", tr.op.Operands[0].Type, tr.op.resultType())
	}
	if to.float != nil && args[0].Type.IsFloat() {
		return to.hold(args[0])
	}
	return to.hold(build.Convert(c.op, result, args[0]))
}

// narrowPayload is the payload of a named op with narrow operands. It may widen or move their elements, but not compute any.
func narrowPayload(tr *translator, n *structured, elements []*ir.Expr) *ir.Expr {
	last := len(elements) - 1
	if to := narrowOf(tr.op.Operands[last].Type); to.bits > 0 {
		if e := n.payload(elements); e == elements[0] && narrowOf(tr.op.Operands[0].Type) == to {
			return e
		}
		tr.fail("it is not supported with a result of %s", tr.op.Operands[last].Type.Element())
	}
	for i, v := range tr.op.Operands {
		elements[i] = narrowOf(v.Type).widen(elements[i], tr.op.castsUnsigned())
	}
	return n.payload(elements)
}

// literal returns the code of a number that was read as an F64. A hexadecimal one is its code already, and no decimal is so small.
func (n narrow) literal(bits uint64) uint64 {
	if bits < 1<<n.bits {
		return bits
	}
	code, _ := interp.Eval(n.float.Encode(ir.Param(ir.F64, 0)), bits) // it divides nothing
	return code
}

// literals is literal for each element of an array.
func (n narrow) literals(numbers *ir.Array) *ir.Array {
	codes, known := ir.NewArray(ir.I8, numbers.Shape...), map[uint64]uint64{}
	for i := range numbers.Len() {
		bits := numbers.Bits(i)
		if _, ok := known[bits]; !ok {
			known[bits] = n.literal(bits)
		}
		codes.SetBits(i, known[bits])
	}
	return codes
}
