package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

func isConst(e *ir.Expr) bool { return e.Op == ir.OpConst }

// fold simplifies the root of an expression whose operands are folded.
func (p *simplifier) fold(e *ir.Expr) *ir.Expr {
	switch {
	case e.Op == ir.OpIndex && e.Index[0].IsFixed():
		return ir.Const(ir.I64, uint64(e.Index[0].Const))
	case e.Op == ir.OpRead && e.Tensor.Data != nil:
		return p.foldRead(e)
	case e.Op == ir.OpGuard:
		return foldGuard(e)
	case e.Op == ir.OpSelect && isConst(e.Args[0]):
		return e.Args[2-e.Args[0].Bits]
	case e.Op >= ir.OpAdd && !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !isConst(arg) }):
		if bits, err := interp.Eval(e); err == nil { // a division by zero is left to fail where it runs
			return ir.Const(e.Type, bits)
		}
	}
	return e
}

// foldRead folds a read of a constant tensor, if all its elements are the same or the index is fixed.
func (p *simplifier) foldRead(e *ir.Expr) *ir.Expr {
	data := e.Tensor.Data
	splat, known := p.splats[e.Tensor]
	if !known {
		splat = e.Tensor.Splat() != nil
		p.splats[e.Tensor] = splat
	}
	if splat {
		return ir.Const(e.Type, data.Bits(0))
	}
	if at, ok := flatten(e.Index, e.Tensor.Shape); ok && at.IsFixed() && at.Const >= 0 && at.Const < data.Len() {
		return ir.Const(e.Type, data.Bits(at.Const))
	}
	return e
}

func foldGuard(e *ir.Expr) *ir.Expr {
	inside, outside := e.Args[0], e.Args[1]
	switch {
	case inside.Key() == outside.Key():
		return inside
	case inside.Op == ir.OpGuard && inside.Args[1].Key() == outside.Key():
		return ir.Guard(slices.Concat(e.Index, inside.Index), inside.Args[0], outside)
	}
	return e
}

// flatten returns the row-major position of an index. It is affine only if no
// size but the first is symbolic.
func flatten(index, shape []ir.Affine) (position ir.Affine, ok bool) {
	for d, a := range index {
		if d > 0 && !shape[d].IsFixed() {
			return position, false
		}
		position = position.Times(shape[d].Const).Add(a)
	}
	return position, true
}

// gatherAsRead turns a gather into a read if its indices are affine and cannot be out of range.
func gatherAsRead(e *ir.Expr, bounds ir.Bounds) *ir.Expr {
	if e.Op != ir.OpGather {
		return e
	}
	index := make([]ir.Affine, len(e.Args))
	for d, arg := range e.Args {
		a, affine := asAffine(arg, bounds, deepestIndex)
		lo, hi, bounded := a.Range(bounds)
		if size := e.Tensor.Shape[d]; !affine || !bounded || !size.IsFixed() || lo < 0 || hi >= size.Const {
			return e
		}
		index[d] = a
	}
	return ir.Read(e.Tensor, index...)
}

const (
	deepestIndex = 8       // how far asAffine looks into an expression
	largestIndex = 1 << 31 // under which neither the program's arithmetic nor ours can wrap
)

// asAffine returns the index that an I64 expression computes, if it is one.
func asAffine(e *ir.Expr, bounds ir.Bounds, depth int) (a ir.Affine, ok bool) {
	switch {
	case e.Op == ir.OpConst:
		a, ok = ir.Fixed(int(e.Bits)), true
	case e.Op == ir.OpIndex:
		a, ok = e.Index[0], true
	case e.Op >= ir.OpAdd && len(e.Args) == 2 && depth > 0:
		x, okX := asAffine(e.Args[0], bounds, depth-1)
		y, okY := asAffine(e.Args[1], bounds, depth-1)
		if okX && okY {
			a, ok = affineOp(e.Op, x, y, bounds)
		}
	}
	lo, hi, bounded := a.Range(bounds)
	return a, ok && bounded && lo > -largestIndex && hi < largestIndex
}

func affineOp(op ir.Op, x, y ir.Affine, bounds ir.Bounds) (ir.Affine, bool) {
	least, _, _ := x.Range(bounds)
	divisible := least >= 0 && y.IsFixed() && y.Const > 0 // so that all the divisions agree
	switch {
	case op == ir.OpAdd:
		return x.Add(y), true
	case op == ir.OpSub:
		return x.Sub(y), true
	case op == ir.OpMul && x.IsFixed():
		return y.Times(x.Const), true
	case op == ir.OpMul && y.IsFixed():
		return x.Times(y.Const), true
	case divisible && (op == ir.OpDiv || op == ir.OpDivU || op == ir.OpFloorDiv):
		return x.FloorDiv(y.Const), true
	case divisible && (op == ir.OpRem || op == ir.OpRemU):
		return x.Mod(y.Const), true
	}
	return ir.Affine{}, false
}
