package isel

import (
	"fmt"
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// shiftsByConstant take their count as an immediate.
var shiftsByConstant = [ir.OpBitcast]x86.Pair{ir.OpShl: x86.Vpsll, ir.OpShr: x86.Vpsra, ir.OpShrU: x86.Vpsrl}

// fusedOps is indexed by whether the product is negated, and then the addend.
var fusedOps = [2][2]x86.Pair{{x86.Vfmadd, x86.Vfmsub}, {x86.Vfnmadd, x86.Vfnmsub}}

// primitive computes an Apply. It is here that ops are matched together with those of their operands.
func (s *selector) primitive(v *loop.Value) vec {
	var room [3]vec
	args := room[:len(v.Args)]
	for i, arg := range v.Args {
		args[i] = s.values[arg]
	}
	switch elem := v.Type.Elem; {
	case v.Op == ir.OpConvert || v.Op == ir.OpConvertU:
		if x, ok := s.convertByTable(v); ok {
			return x
		}
		return s.convert(args[0], elem, v.Op == ir.OpConvertU)
	case v.Op == ir.OpBitcast:
		return s.bitcast(args[0], elem)
	case v.Op.IsDot():
		return s.dot(v.Op, args[0], args[1], args[2])
	case v.Op == ir.OpSelect && elem.IsFloat():
		if x, ok := s.selectAsExtremum(v.Args[0], args[1], args[2]); ok {
			return x
		}
	case v.Op == ir.OpFMA && (elem == ir.F32 || elem == ir.F64):
		var negated [3]int
		for i, arg := range v.Args {
			if is(arg, ir.OpNeg) {
				args[i], negated[i] = s.values[arg.Args[0]], 1
			}
		}
		return s.op(fusedOps[negated[0]^negated[1]][negated[2]], args[2], args[0], args[1])
	}
	return s.apply(v.Op, args...)
}

func is(v *loop.Value, op ir.Op) bool { return v.Kind == loop.Apply && v.Op == op }

// selectAsExtremum matches a < b ? a : b, which is what vmin computes, and the like.
func (s *selector) selectAsExtremum(test *loop.Value, yes, no vec) (_ vec, ok bool) {
	for is(test, ir.OpNot) {
		test, yes, no = test.Args[0], no, yes
	}
	if !is(test, ir.OpLt) && !is(test, ir.OpLe) {
		return vec{}, false
	}
	a, b := s.values[test.Args[0]], s.values[test.Args[1]]
	// Equal operands can differ only if they are zeros.
	strict := test.Op == ir.OpLt || math.Abs(yes.number()) > 0 || math.Abs(no.number()) > 0
	switch {
	case strict && a == yes && b == no:
		return s.op(x86.Vmin, a, b), true
	case strict && a == no && b == yes:
		return s.op(x86.Vmax, b, a), true
	}
	return vec{}, false
}

// apply computes any primitive but a cast or a dot product.
func (s *selector) apply(op ir.Op, args ...vec) vec {
	x := args[0]
	rule := x86.IntegerRules[op]
	switch {
	case op == ir.OpSelect:
		return s.choose(x, args[1], args[2])
	case x.Elem == ir.I1:
		return s.logic(op, args...)
	case op.IsComparison():
		return s.compare(op, x, args[1])
	case x.Elem == ir.I8 || x.Elem == ir.I16:
		return s.narrowInteger(op, args...)
	case x.Elem == ir.F16 || x.Elem == ir.BF16:
		return s.narrowFloat(op, args...)
	case x.Elem.IsFloat():
		rule = x86.FloatRules[op]
	case shiftsByConstant[op].Of(x.lane()).In(s.isa):
		if count, ok := args[1].uniform(); ok {
			return s.opImm(shiftsByConstant[op], int(min(count, 64)), x)
		}
	}
	switch {
	case rule.Ops.Of(x.lane()).In(s.isa):
		return s.opImm(rule.Ops, rule.Imm, args...)
	case x.Elem.IsFloat():
		return s.floatFormula(op, args...)
	}
	return s.integerFormula(op, args...)
}

func (s *selector) lacks(op ir.Op, x vec) string {
	return fmt.Sprintf("%s has no rule or formula for %s of %s", s.isa, op, x.Elem)
}

// with applies an op to x and a constant of its type.
func (s *selector) with(op ir.Op, x vec, number float64) vec {
	return s.apply(op, x, s.like(x, number))
}

// asHeld returns the operands, seen as the type that their registers hold.
func asHeld(args []vec) []vec {
	wide := make([]vec, len(args))
	for i, arg := range args {
		wide[i] = arg.as(held(arg.Elem))
	}
	return wide
}
