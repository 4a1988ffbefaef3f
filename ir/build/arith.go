package build

import (
	"cmp"

	"github.com/lawloom/lawloom/ir"
)

// An Arith builds scalar expressions. It folds integer arithmetic, because sizes and
// indices are computed by the same ops as data, and must come out as affine
// expressions. Arithmetic on floats is left as it is written.
type Arith struct {
	Body  *Body // where the expressions are evaluated; nil between stages
	sizes *Sizes
}

// A Body is the scalar code of a stage or a nest, while it is being built.
type Body struct {
	Domain Domain
	Checks []ir.Check
	Taken  *ir.Expr // under a condition on data, whether control gets here

	inNest bool
}

// Under returns the body of the code that runs here only if a condition holds.
func (ar *Arith) Under(cond *ir.Expr) *Body {
	outer := cmp.Or(ar.Body, &Body{})
	return &Body{Domain: outer.Domain, Taken: ar.Speculate(cond, 0), inNest: outer.inNest}
}

// Index returns the value of an index.
func Index(a ir.Affine) *ir.Expr {
	if a.IsFixed() {
		return Int(a.Const)
	}
	return ir.IndexValue(a)
}

// Int returns a constant of the type of indices.
func Int(n int) *ir.Expr { return ir.Const(ir.I64, uint64(n)) }

// AffineOf returns the affine expression that e is, if it is a modest one.
func AffineOf(e *ir.Expr) (a ir.Affine, ok bool) {
	switch {
	case e.Op == ir.OpIndex:
		return e.Index[0], true
	case e.Op == ir.OpConst && e.Type == ir.I64:
		a = ir.Fixed(int(e.Bits))
		return a, Modest(a)
	}
	return a, false
}

// Bool returns a boolean constant.
func Bool(holds bool) *ir.Expr {
	if holds {
		return ir.Const(ir.I1, 1)
	}
	return ir.Const(ir.I1, 0)
}

// Convert is [ir.Cast], folded for an integer constant.
func Convert(op ir.Op, t ir.DType, x *ir.Expr) *ir.Expr {
	switch {
	case x.Type.IsFloat() && t.IsFloat() && op == ir.OpConvertU:
		return ir.Cast(ir.OpConvert, t, x)
	case x.Op != ir.OpConst || x.Type.IsFloat() || t.IsFloat():
		return ir.Cast(op, t, x)
	case op == ir.OpConvertU:
		return ir.Const(t, t.FromInt(int64(x.Bits)))
	}
	return ir.Const(t, t.FromInt(x.Type.Int(x.Bits)))
}

// Apply is [ir.Apply], folded where the result is an operand, a constant or affine.
func (ar *Arith) Apply(op ir.Op, args ...*ir.Expr) *ir.Expr {
	x, y := args[0], args[len(args)-1]
	switch known := x.Op == ir.OpConst; {
	case op == ir.OpSelect && known:
		return args[2-x.Bits]
	case op == ir.OpSelect && ar.AgreeWhere(x, args[1], y):
		return y
	case op == ir.OpNot && known:
		return Bool(x.Bits == 0)
	case x.Type == ir.I1 && bitwise[op] != nil && (known || y.Op == ir.OpConst):
		if !known {
			x, y = y, x
		}
		return ar.tabulated(y, bitwise[op](x.Bits == 1, false), bitwise[op](x.Bits == 1, true))
	}
	left, leftOK := AffineOf(x)
	right, rightOK := AffineOf(y)
	if leftOK && rightOK && len(args) == 2 {
		if e := ar.foldAffine(op, ar.sizes.Resolve(left), ar.sizes.Resolve(right)); e != nil {
			return e
		}
	}
	return ir.Apply(op, args...)
}

var bitwise = map[ir.Op]func(x, y bool) bool{
	ir.OpAnd: func(x, y bool) bool { return x && y },
	ir.OpOr:  func(x, y bool) bool { return x || y },
	ir.OpXor: func(x, y bool) bool { return x != y },
	ir.OpEq:  func(x, y bool) bool { return x == y },
}

// tabulated returns the function of a boolean that has these two values.
func (ar *Arith) tabulated(x *ir.Expr, ofFalse, ofTrue bool) *ir.Expr {
	switch {
	case ofFalse == ofTrue:
		return Bool(ofTrue)
	case ofTrue:
		return x
	}
	return ar.Apply(ir.OpNot, x)
}

// Equation returns the sides of a condition that two affine expressions are equal.
func Equation(cond *ir.Expr) (x, y ir.Affine, ok bool) {
	if cond.Op != ir.OpEq {
		return x, y, false
	}
	x, xOK := AffineOf(cond.Args[0])
	y, yOK := AffineOf(cond.Args[1])
	return x, y, xOK && yOK
}

// AgreeWhere reports whether two indices are equal wherever cond holds. Front
// ends write a broadcast over a dynamic size n as select(n == 1, 0, i), which
// is plain i when i runs over n.
func (ar *Arith) AgreeWhere(cond, p, q *ir.Expr) bool {
	x, y, isEquation := Equation(cond)
	left, leftOK := AffineOf(p)
	right, rightOK := AffineOf(q)
	if !isEquation || !leftOK || !rightOK {
		return false
	}
	gap := ar.sizes.Resolve(right.Sub(left))
	if id, ok := gap.AsVar(); ok && ar.Body != nil {
		gap = ar.sizes.Resolve(ar.Body.Domain[id].Plus(-1)) // where this is 0, so is the loop
	}
	zero := ar.sizes.Resolve(x.Sub(y))
	return gap.Equal(ir.Affine{}) || gap.Equal(zero) || gap.Equal(zero.Times(-1))
}

// signedOps gives the op that an unsigned one equals on operands that are not negative.
var signedOps = map[ir.Op]ir.Op{
	ir.OpLtU: ir.OpLt, ir.OpLeU: ir.OpLe, ir.OpMaxU: ir.OpMax, ir.OpMinU: ir.OpMin,
	ir.OpDivU: ir.OpDiv, ir.OpRemU: ir.OpRem, ir.OpCeilDivU: ir.OpCeilDiv,
}

// foldAffine returns op(x, y), or nil if that is not affine.
func (ar *Arith) foldAffine(op ir.Op, x, y ir.Affine) *ir.Expr {
	natural := isNatural(x) && isNatural(y)
	if signed, ok := signedOps[op]; ok && natural {
		op = signed
	}
	atMost, below := isNatural(y.Sub(x)), isNatural(y.Sub(x).Plus(-1))
	atLeast, above := isNatural(x.Sub(y)), isNatural(x.Sub(y).Plus(-1))
	a, ok := x, true
	switch {
	case op == ir.OpEq && (below || above || x.Equal(y)):
		return Bool(x.Equal(y))
	case op == ir.OpLt && (below || atLeast):
		return Bool(below)
	case op == ir.OpLe && (atMost || above):
		return Bool(atMost)
	case op == ir.OpMax && atLeast, op == ir.OpMin && atMost:
	case op == ir.OpMax && atMost, op == ir.OpMin && atLeast:
		a = y
	case op == ir.OpAdd:
		a = x.Add(y)
	case op == ir.OpSub:
		a = x.Sub(y)
	case op == ir.OpMul:
		a, ok = Product(x, y)
	case !Divides(x, y):
		ok = false
	case op == ir.OpFloorDiv || op == ir.OpDiv && natural:
		a = x.FloorDiv(y.Const)
	case op == ir.OpCeilDiv:
		a = x.Plus(y.Const - 1).FloorDiv(y.Const)
	default:
		a, ok = x.Mod(y.Const), op == ir.OpRem && natural
	}
	if !ok || !Modest(a) || ar.Body != nil && ar.Body.Domain.magnitude(a) > largestIndex {
		return nil
	}
	return Index(a)
}

// ValueOf returns a with variable i replaced by the scalar vars[i].
func (ar *Arith) ValueOf(a ir.Affine, vars []*ir.Expr) *ir.Expr {
	var sum *ir.Expr
	add := func(e *ir.Expr) {
		if sum != nil {
			e = ar.Apply(ir.OpAdd, sum, e)
		}
		sum = e
	}
	for _, t := range a.Terms {
		var atom *ir.Expr
		switch t.Kind {
		case ir.TermVar:
			atom = vars[t.ID]
		case ir.TermSymbol:
			atom = Index(ir.Symbol(t.ID))
		case ir.TermFloorDiv:
			atom = ar.Apply(ir.OpFloorDiv, ar.ValueOf(*t.Of, vars), Int(t.By))
		case ir.TermMod:
			atom = ar.Modulo(ar.ValueOf(*t.Of, vars), Int(t.By))
		}
		if t.Coef != 1 {
			atom = ar.Apply(ir.OpMul, atom, Int(t.Coef))
		}
		add(atom)
	}
	if sum == nil || a.Const != 0 {
		add(Int(a.Const))
	}
	return sum
}

// Divide returns a quotient whose divisor is harmless where control does not reach.
func (ar *Arith) Divide(op ir.Op, x, y *ir.Expr) *ir.Expr {
	if y.Op != ir.OpConst || y.Bits == 0 {
		y = ar.Speculate(y, 1)
	}
	return ar.Apply(op, x, y)
}

// Modulo returns the remainder that has the sign of y.
func (ar *Arith) Modulo(x, y *ir.Expr) *ir.Expr {
	a, isAffine := AffineOf(x)
	if by, ok := AffineOf(y); isAffine && ok && Divides(a, by) {
		return Index(a.Mod(by.Const))
	}
	return ar.Apply(ir.OpSub, x, ar.Apply(ir.OpMul, ar.Divide(ir.OpFloorDiv, x, y), y))
}

// Speculate returns e, but a harmless constant where control does not get here.
func (ar *Arith) Speculate(e *ir.Expr, otherwise uint64) *ir.Expr {
	if ar.Body == nil || ar.Body.Taken == nil || e.Op == ir.OpConst && e.Bits == otherwise {
		return e
	}
	return ir.Apply(ir.OpSelect, ar.Body.Taken, e, ir.Const(e.Type, otherwise))
}
