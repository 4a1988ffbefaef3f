package bylaw

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/indexed"
)

// mostFactors bounds those of a network, of which a run of squares could have exponentially many.
const mostFactors = 16

// highestPower is the largest whole power that is read as a product.
const highestPower = 4

// A network is nested folds by one operator, as one: of the law, or of the source. Each term of a sum is the product
// of the factors. Any other fold has a term of its own, and its factors are masks: 1 where that counts, and otherwise 0.
type network struct {
	op         ir.Op
	over       ir.LoopSet
	groups     []ir.LoopSet // the loops of each fold
	conditions []condition  // outside which there are no terms
	factors    []*ir.Expr
	term       *ir.Expr
	multiplies bool // whether a mask is a factor in the source, and so lets a NaN through
}

// A condition says that an index is >= 0, or that it is not 0.
type condition struct {
	ir.Affine
	nonZero bool
}

func (c condition) holds() *ir.Expr {
	if c.nonZero {
		return ir.Guard([]ir.Affine{c.Affine, c.Times(-1)}, truth(false), truth(true))
	}
	return ir.Guard([]ir.Affine{c.Affine}, truth(true), truth(false))
}

func truth(holds bool) *ir.Expr {
	if holds {
		return ir.Const(ir.I1, 1)
	}
	return ir.Const(ir.I1, 0)
}

func indicator(t ir.DType, c *ir.Expr) *ir.Expr { return ir.Cast(ir.OpConvertU, t, c) }

func isIdentity(op ir.Op, e *ir.Expr) bool {
	folds := []ir.Op{ir.OpAdd, ir.OpMul, ir.OpMax, ir.OpMin}
	if e.Type == ir.I1 {
		folds = []ir.Op{ir.OpAnd, ir.OpOr}
	}
	return e.Op == ir.OpConst && slices.Contains(folds, op) && (e.Bits == indexed.Identity(op, e.Type).Bits || op == ir.OpAdd && rules.IsConstant(e, 0))
}

// A reader takes terms apart: those of the source through its maps, and those of a law as they are.
type reader func(*ir.Expr) *ir.Expr

func asItIs(e *ir.Expr) *ir.Expr { return e }

// within returns a network with a fold in place of one of its parts, which the caller has removed.
func (see reader) within(n network, in inner) network {
	n.over, n.groups = n.over|in.over, append(slices.Clip(n.groups), in.over)
	n.factors, n.conditions = slices.Clone(n.factors), slices.Clone(n.conditions)
	see.add(&n, in.term)
	return n
}

// add takes the masks off a term, and the rest as factors or as the term.
func (see reader) add(n *network, e *ir.Expr) {
	seen := see(e)
	switch mask, kept := see.masked(n.op, seen); {
	case mask != nil:
		see.require(n, e.Type, mask)
		see.add(n, kept)
	case n.op != ir.OpAdd:
		n.term = e
	default:
		factors := see.factors(e)
		for _, factor := range factors {
			if mask := see.maskOf(factor); mask != nil {
				n.multiplies = true
				see.require(n, e.Type, mask)
			} else if mask, _ := see.masked(n.op, see(factor)); mask != nil && len(factors) > 1 {
				n.multiplies = true
				see.add(n, factor)
			} else {
				n.factors = append(n.factors, factor)
			}
		}
	}
}

// masked returns the condition and the other side of a choice, if one side is a fold's identity. A padded read is none.
func (see reader) masked(op ir.Op, e *ir.Expr) (mask, kept *ir.Expr) {
	switch sides := e.Args[max(len(e.Args)-2, 0):]; {
	case e.Op == ir.OpSelect:
		mask = e.Args[0]
	case e.Op == ir.OpGuard && !slices.ContainsFunc(sides, func(side *ir.Expr) bool { return isPadded(e, side) }):
		mask = ir.Guard(e.Index, truth(true), truth(false))
	default:
		return nil, nil
	}
	switch yes, no := e.Args[len(e.Args)-2], e.Args[len(e.Args)-1]; {
	case isIdentity(op, see(no)):
		return mask, yes
	case isIdentity(op, see(yes)):
		return ir.Apply(ir.OpNot, mask), no
	}
	return nil, nil
}

// isPadded reports whether a guard only bounds the indices of a read.
func isPadded(guard, read *ir.Expr) bool {
	return read.Op == ir.OpRead && !slices.ContainsFunc(guard.Index, func(c ir.Affine) bool {
		return !slices.ContainsFunc(read.Index, func(a ir.Affine) bool { return c.Sub(a).IsFixed() || c.Add(a).IsFixed() })
	})
}

// maskOf returns the truth value that a factor is the number of, or nil.
func (see reader) maskOf(e *ir.Expr) *ir.Expr {
	switch e = see(e); {
	case e.Op == ir.OpConvertU && e.Args[0].Type == ir.I1:
		return e.Args[0]
	case (e.Op == ir.OpConvert || e.Op == ir.OpConvertU) && e.Args[0].Type != ir.I1:
		return see.maskOf(e.Args[0])
	}
	return nil
}

// factors returns those of a product.
func (see reader) factors(e *ir.Expr) (all []*ir.Expr) {
	one, opened := ir.Number(e.Type, 1), 0
	var gather func(*ir.Expr)
	gather = func(e *ir.Expr) {
		seen := see(e)
		switch opened++; {
		case opened > 2*mostFactors:
			all = append(all, e)
		case seen.Key() == one.Key():
		case seen.Op == ir.OpMul:
			gather(seen.Args[0])
			gather(seen.Args[1])
		case seen.Op == ir.OpNeg:
			all = append(all, negated(one))
			gather(seen.Args[0])
		case seen.Op == ir.OpDiv && e.Type.IsFloat():
			gather(seen.Args[0])
			all = append(all, ir.Apply(ir.OpDiv, one, seen.Args[1]))
		case wholePower(seen) > 0:
			for range wholePower(seen) {
				gather(seen.Args[0])
			}
		default:
			all = append(all, e)
		}
	}
	gather(e)
	return all
}

func wholePower(e *ir.Expr) int {
	for n := 1; n <= highestPower && (e.Op == ir.OpPow || e.Op == ir.OpPowI); n++ {
		if rules.IsConstant(e.Args[1], float64(n)) {
			return n
		}
	}
	return 0
}

// require adds a mask, as conditions where it compares indices, and otherwise as factors of type t.
func (see reader) require(n *network, t ir.DType, mask *ir.Expr) {
	for queue, opened := []*ir.Expr{mask}, 0; len(queue) > 0; queue, opened = queue[1:], opened+1 {
		e, holds := see.unnegated(queue[0])
		conditions := see.conditions(e, holds)
		switch {
		case conditions != nil:
			n.conditions = append(n.conditions, conditions...)
		case opened < mostFactors && e.Op == ir.OpAnd && holds:
			queue = append(queue, e.Args...)
		case opened < mostFactors && e.Op == ir.OpOr && !holds:
			queue = append(queue, ir.Apply(ir.OpNot, e.Args[0]), ir.Apply(ir.OpNot, e.Args[1]))
		default:
			n.factors = append(n.factors, indicator(t, queue[0]))
		}
	}
}

// unnegated returns what a truth value is under its negations, and whether that holds when it does.
func (see reader) unnegated(e *ir.Expr) (_ *ir.Expr, holds bool) {
	switch e = see(e); {
	case e.Op == ir.OpNot, e.Op == ir.OpXor && e.Args[1].Key() == truth(true).Key():
		e, holds = see.unnegated(e.Args[0])
		return e, !holds
	case e.Op == ir.OpGuard && e.Args[0].Key() == truth(false).Key() && e.Args[1].Key() == truth(true).Key():
		return e.WithArgs(truth(true), truth(false)), false
	}
	return e, true
}

// conditions returns those under which a comparison of indices holds, or fails. It is nil for anything else.
func (see reader) conditions(e *ir.Expr, holds bool) (all []condition) {
	var bounds []ir.Affine
	if e.Op == ir.OpGuard && e.Args[0].Key() == truth(true).Key() && e.Args[1].Key() == truth(false).Key() {
		bounds = e.Index
	} else if e.Op == ir.OpLt || e.Op == ir.OpLe || e.Op == ir.OpEq {
		a, isIndex := see.index(e.Args[0])
		b, isOther := see.index(e.Args[1])
		if excess := b.Sub(a); isIndex && isOther {
			bounds = map[ir.Op][]ir.Affine{ir.OpLt: {excess.Plus(-1)}, ir.OpLe: {excess}, ir.OpEq: {excess, excess.Times(-1)}}[e.Op]
		}
	}
	switch {
	case holds:
		for _, a := range bounds {
			all = append(all, condition{Affine: a})
		}
	case len(bounds) == 1:
		all = append(all, condition{Affine: bounds[0].Times(-1).Plus(-1)})
	case len(bounds) == 2 && bounds[0].Equal(bounds[1].Times(-1)):
		all = append(all, condition{bounds[0], true})
	}
	return all
}

// largestOffset bounds a number in an index, so that it stays far inside an I32.
const largestOffset = 1 << 20

// index returns the index that e is the value of, in a type that holds every index.
func (see reader) index(e *ir.Expr) (a ir.Affine, ok bool) {
	if e = see(e); e.Type != ir.I64 && e.Type != ir.I32 {
		return a, false
	}
	switch e.Op {
	case ir.OpIndex:
		return e.Index[0], true
	case ir.OpConst:
		n := e.Type.Int(e.Bits)
		return ir.Fixed(int(n)), -largestOffset <= n && n <= largestOffset
	case ir.OpConvert:
		return see.index(e.Args[0])
	case ir.OpAdd, ir.OpSub:
		a, ok = see.index(e.Args[0])
		b, isOther := see.index(e.Args[1])
		if e.Op == ir.OpSub {
			b = b.Times(-1)
		}
		return a.Add(b), ok && isOther
	default:
		return a, false
	}
}

// operands returns those of a run of one operator, as far as it is to be opened. A difference is a sum, as is an FMA.
func (see reader) operands(op ir.Op, e *ir.Expr, opens func(*ir.Expr) bool) (all []*ir.Expr) {
	for queue := []*ir.Expr{e}; len(queue) > 0; queue = queue[1:] {
		seen := see(queue[0])
		switch {
		case len(all)+len(queue) > mostFactors || queue[0] != e && !opens(queue[0]):
			all = append(all, queue[0])
		case seen.Op == op:
			queue = append(queue, seen.Args...)
		case op == ir.OpAdd && seen.Op == ir.OpSub:
			queue = append(queue, seen.Args[0], negated(seen.Args[1]))
		case op == ir.OpAdd && seen.Op == ir.OpFMA:
			queue = append(queue, ir.Apply(ir.OpMul, seen.Args[0], seen.Args[1]), seen.Args[2])
		default:
			all = append(all, queue[0])
		}
	}
	return all
}
