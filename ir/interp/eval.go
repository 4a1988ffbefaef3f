package interp

import (
	"errors"
	"fmt"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/ir/scalar"
)

var errDivision = errors.New("integer division by zero")

// Apply returns the bits of op(args) for a primitive or a composite. Values
// are zero-extended. The operands have type operand, except that the condition
// of ir.OpSelect is an I1 and the power of ir.OpPowI an I64, and that a dot
// product adds to the result's type. An integer division by zero gives 0.
//
// A composite is expanded on each call: for many values, [Run] a map instead.
func Apply(op ir.Op, result, operand ir.DType, args ...uint64) uint64 {
	if op.IsPrimitive() {
		var x [3]uint64
		copy(x[:], args)
		return scalar.Of(op, result, operand)(x[0], x[1], x[2])
	}
	params := make([]*ir.Expr, len(args))
	for i := range params {
		params[i] = ir.Param(operand, i)
	}
	if op == ir.OpPowI {
		params[1] = ir.Param(ir.I64, 1)
	}
	bits, _ := Eval(ir.Apply(op, params...), args...) // it fails only by dividing by zero
	return bits
}

// Eval returns the bits of a formula of constants and placeholders, in which
// ir.Param(i) is params[i]. Any other leaf is an error, as is an integer
// division by zero.
func Eval(e *ir.Expr, params ...uint64) (uint64, error) {
	var err error
	e = elementary.Expand(e)
	values := map[ir.Key]uint64{}
	ir.Walk(func(e *ir.Expr) {
		switch {
		case e.Op == ir.OpConst:
			values[e.Key()] = e.Bits
		case e.Op == ir.OpParam && e.Bits < uint64(len(params)):
			values[e.Key()] = params[e.Bits]
		case e.Op >= ir.OpAdd:
			var x [3]uint64
			for i, arg := range e.Args {
				x[i] = values[arg.Key()]
			}
			if scalar.Divides(e) && x[1] == 0 && err == nil {
				err = errDivision
			}
			values[e.Key()] = scalar.Of(e.Op, e.Type, e.Args[0].Type)(x[0], x[1], x[2])
		default:
			err = fmt.Errorf("%s has no value of its own", e)
		}
	}, e)
	if err != nil {
		return 0, err
	}
	return values[e.Key()], nil
}
