package bylaw

// The running error bound. Beside each F64 that it computes, the right side keeps a bound on its
// distance from the real number that it stands for. An operation passes on its operands' bounds,
// as large as its derivatives make them, and adds its own rounding and underflow. Where
// no bound can be given at run time, as for a divisor that may be zero, it is NaN.

import (
	"cmp"
	"fmt"
	"math"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties/indexed"
	"github.com/lawloom/lawloom/properties/ring"
)

// A number is a value, and a bound on its error. That is nil if it has none.
type number struct{ v, err *ir.Expr }

func (x number) each(change func(*ir.Expr) *ir.Expr) number {
	if x.err == nil {
		return number{v: change(x.v)}
	}
	return number{change(x.v), change(x.err)}
}

func (x number) key() [2]ir.Key    { return [2]ir.Key{x.v.Key(), cmp.Or(x.err, x.v).Key()} }
func (x number) loops() ir.LoopSet { return x.v.Loops() | cmp.Or(x.err, x.v).Loops() }

// An arithmetic computes with numbers.
type arithmetic struct {
	rounds  bool   // whether floats stand for real numbers. Otherwise nothing has an error
	refusal string // why the right side cannot be written
}

func (a *arithmetic) refuse(why string) { a.refusal = cmp.Or(a.refusal, why) }

var roundoff = ir.F64.Roundoff()

func wide(v float64) *ir.Expr { return ir.Number(ir.F64, v) }
func abs(x *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAbs, x) }

// times multiplies two bounds, of which nil is 0.
func times(a, b *ir.Expr) *ir.Expr {
	if a == nil || b == nil {
		return nil
	}
	return ir.Apply(ir.OpMul, a, b)
}

func sum(all ...*ir.Expr) (total *ir.Expr) {
	for _, e := range all {
		total = rules.Plus(total, e)
	}
	return total
}

// rounding bounds what so many roundings and an underflow have done to a value.
func rounding(v *ir.Expr, count float64) *ir.Expr {
	return sum(form.Times(abs(v), count*roundoff), wide(form.SmallestNormal(ir.F64)))
}

// operand returns a value of the source, which is what the law speaks of.
func (a *arithmetic) operand(e *ir.Expr) number {
	switch {
	case !a.rounds || !e.Type.IsFloat():
		return number{v: e}
	case e.Op == ir.OpConst:
		return number{v: wide(e.Type.Float(e.Bits))}
	}
	return number{v: ir.Cast(ir.OpConvert, ir.F64, e)}
}

// constant returns one of the law's in type t. Over the reals it means its digits.
func (a *arithmetic) constant(c *ir.Expr, t ir.DType) number {
	v := c.Type.Float(c.Bits)
	switch n := c.Type.Int(c.Bits); {
	case t == ir.I1:
		return number{v: c}
	case !t.IsFloat() && (n == math.MinInt64 || n == math.MaxInt64):
		return number{v: ir.Const(t, t.FromInt(n>>(64-t.Bits())))}
	case !t.IsFloat():
		return number{v: ir.Const(t, t.FromInt(n))}
	case !a.rounds || float64(float32(v)) == v:
		return number{v: ir.Number(t, v)}
	}
	return number{c, wide(math.Abs(v) * roundoff)}
}

func (a *arithmetic) cast(op ir.Op, t ir.DType, x number) number {
	v := ir.Cast(op, t, x.v)
	if x.err != nil {
		a.refuse("its right side casts what it has rounded, which has no bound")
	} else if a.rounds && x.v.Type == ir.I64 && t.IsFloat() {
		return number{v, form.Times(abs(v), roundoff)}
	}
	return number{v: v}
}

// apply returns op(args).
func (a *arithmetic) apply(op ir.Op, args ...number) number {
	values, exact := make([]*ir.Expr, len(args)), true
	for i, x := range args {
		values[i], exact = x.v, exact && x.err == nil
	}
	v, x, y := ir.Apply(op, values...), args[0], args[len(args)-1]
	switch {
	case op == ir.OpSelect:
		return choose(x.v, args[1], y)
	case !a.rounds || exact && (!v.Type.IsFloat() || !op.Info().Rounds && elementary.Ulps(op, ir.F64) == 0):
		return number{v: v}
	case op == ir.OpMul && exact && ring.Widens(x.v) && ring.Widens(y.v): // 48 bits, and far from underflow
		return number{v: v}
	case op == ir.OpFMA:
		return a.apply(ir.OpAdd, a.apply(ir.OpMul, x, args[1]), y)
	case wholePower(v) > 0:
		power := x
		for range wholePower(v) - 1 {
			power = a.apply(ir.OpMul, power, x)
		}
		return power
	}
	err := propagated(v, x, y)
	if err == nil {
		a.refuse(fmt.Sprintf("its right side applies %s to what it has rounded, which has no bound", op))
	}
	return number{v, err}
}

func choose(c *ir.Expr, yes, no number) number {
	either := func(yes, no *ir.Expr) *ir.Expr {
		if c.Op == ir.OpGuard && c.Args[0].Key() == truth(true).Key() && c.Args[1].Key() == truth(false).Key() {
			return ir.Guard(c.Index, yes, no)
		}
		return ir.Apply(ir.OpSelect, c, yes, no)
	}
	if yes.err == nil && no.err == nil {
		return number{v: either(yes.v, no.v)}
	}
	return number{either(yes.v, no.v), either(cmp.Or(yes.err, wide(0)), cmp.Or(no.err, wide(0)))}
}

// propagated returns the error of v, which is an operation on one or two numbers, or nil if it knows of no bound.
func propagated(v *ir.Expr, x, y number) *ir.Expr {
	roundings := max(2*elementary.Ulps(v.Op, ir.F64), 1)
	switch op := v.Op; {
	case op == ir.OpNeg || op == ir.OpAbs:
		return x.err
	case op == ir.OpMax || op == ir.OpMin || op == ir.OpMaxNum || op == ir.OpMinNum:
		return sum(x.err, y.err)
	case op == ir.OpAdd || op == ir.OpSub:
		return sum(x.err, y.err, form.Times(abs(v), roundoff))
	case op == ir.OpMul:
		return sum(times(sum(abs(x.v), x.err), y.err), times(abs(y.v), x.err), rounding(v, 1))
	case op == ir.OpDiv && y.err != nil:
		least := ir.Apply(ir.OpSub, abs(y.v), y.err)
		spread := ir.Apply(ir.OpDiv, sum(x.err, times(abs(v), y.err)), least)
		return sum(form.Unless(ir.Apply(ir.OpLt, y.err, least), spread), rounding(v, 1))
	case op == ir.OpDiv && x.err != nil:
		return sum(ir.Apply(ir.OpDiv, x.err, abs(y.v)), rounding(v, 1))
	case op == ir.OpPowI:
		return nil
	case x.err == nil && y.err == nil:
		return rounding(v, roundings)
	case op == ir.OpSin || op == ir.OpCos:
		return sum(x.err, rounding(v, roundings))
	case op.Info().Monotone:
		// The true value is between those at the ends of the operand's interval, which is widened for its own rounding.
		radius := sum(x.err, form.Times(abs(x.v), 2*roundoff))
		lo, hi := v.WithArgs(ir.Apply(ir.OpSub, x.v, radius)), v.WithArgs(ir.Apply(ir.OpAdd, x.v, radius))
		return sum(abs(ir.Apply(ir.OpSub, hi, lo)), rounding(sum(abs(lo), abs(hi)), 2*roundings))
	}
	return nil
}

// tallies returns the steps and the starts of a fold of so many terms, in any order, and
// of those that bound its error. Result makes a number of what they come to.
func (a *arithmetic) tallies(op ir.Op, term number, count *ir.Expr) (steps, starts []*ir.Expr, result func([]*ir.Expr) number) {
	tally := func(by ir.Op, term, start *ir.Expr) {
		steps, starts = append(steps, ir.Apply(by, ir.Acc(term.Type, len(steps)), term)), append(starts, start)
	}
	tally(op, term.v, indexed.Identity(op, term.v.Type))
	roundings := form.Times(count, roundoff)
	if count.Op == ir.OpConst {
		roundings = wide(count.Type.Float(count.Bits) * roundoff)
	}
	switch {
	case !a.rounds || !term.v.Type.IsFloat() || !op.Info().Rounds && term.err == nil:
		return steps, starts, func(all []*ir.Expr) number { return number{v: all[0]} }
	case op == ir.OpAdd:
		tally(ir.OpAdd, sum(times(abs(term.v), roundings), term.err), wide(0))
	case op == ir.OpMul:
		// Relative errors add up, and no partial product underflows unless that of the small factors does.
		tally(ir.OpAdd, sum(wide(roundoff), times(term.err, ir.Apply(ir.OpDiv, wide(1), abs(term.v)))), wide(0))
		tally(ir.OpMul, ir.Apply(ir.OpMin, abs(term.v), wide(1)), wide(1))
		return steps, starts, func(all []*ir.Expr) number {
			sound := ir.Apply(ir.OpAnd, ir.Apply(ir.OpLe, all[1], wide(1)), ir.Apply(ir.OpLe, wide(form.SmallestNormal(ir.F64)), all[2]))
			return number{all[0], form.Unless(sound, times(abs(all[0]), form.Times(all[1], 2)))}
		}
	default:
		tally(ir.OpMax, term.err, wide(0))
	}
	return steps, starts, func(all []*ir.Expr) number { return number{all[0], all[1]} }
}
