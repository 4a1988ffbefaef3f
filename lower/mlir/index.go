package mlir

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
)

func (w *writer) number(n int) string { return w.constant(strconv.Itoa(n) + " : index") }

func (w *writer) indexOp(op, x, y string) string { return w.pure("arith.%s %s, %s : index", op, x, y) }

// index returns the value of an affine expression. Outer variables are added
// first and the constant last, so that neighbouring addresses share the rest.
func (w *writer) index(a ir.Affine) string {
	sum := ""
	for _, t := range a.Terms {
		term := w.atom(t)
		if t.Coef != 1 {
			term = w.indexOp("muli", term, w.number(t.Coef))
		}
		sum = w.plus(sum, term)
	}
	if a.Const != 0 || sum == "" {
		sum = w.plus(sum, w.number(a.Const))
	}
	return sum
}

// plus adds a term to a sum, which may be "" for none.
func (w *writer) plus(sum, term string) string {
	if sum == "" {
		return term
	}
	return w.indexOp("addi", sum, term)
}

// atom uses no arith.floordivsi, which needs a pass of its own to be lowered.
func (w *writer) atom(t ir.Term) string {
	switch t.Kind {
	case ir.TermVar:
		return w.vars[t.ID]
	case ir.TermSymbol:
		return w.symbols[t.ID]
	default:
	}
	x, divides := w.index(*t.Of), t.Kind == ir.TermFloorDiv
	switch power := bits.OnesCount(uint(t.By)) == 1; {
	case power && divides:
		return w.indexOp("shrsi", x, w.number(bits.TrailingZeros(uint(t.By))))
	case power:
		return w.indexOp("andi", x, w.number(t.By-1))
	}
	by, quotient := w.number(t.By), ""
	if w.isNatural(*t.Of) {
		quotient = w.indexOp("divui", x, by)
	} else { // below zero, x / n rounded down is ^(^x / n)
		sign := w.pure("arith.select %s, %s, %s : index", w.pure("arith.cmpi slt, %s, %s : index", x, w.number(0)), w.number(-1), w.number(0))
		quotient = w.indexOp("xori", w.indexOp("divui", w.indexOp("xori", x, sign), by), sign)
	}
	if divides {
		return quotient
	}
	return w.indexOp("subi", x, w.indexOp("muli", quotient, by))
}

// isNatural reports whether a is plainly never negative.
func (w *writer) isNatural(a ir.Affine) bool {
	return a.Const >= 0 && !slices.ContainsFunc(a.Terms, func(t ir.Term) bool {
		return t.Coef < 0 || t.Kind == ir.TermSymbol || t.Kind == ir.TermVar && !w.natural[t.ID] || t.Kind == ir.TermFloorDiv && !w.isNatural(*t.Of)
	})
}

// holds returns whether every condition is >= 0, and so is an i1 that may be "".
func (w *writer) holds(conds []ir.Affine, all string) string {
	for _, c := range conds {
		this := w.pure("arith.cmpi sge, %s, %s : index", w.index(c.Plus(-c.Const)), w.number(-c.Const))
		if all != "" {
			this = w.pure("arith.andi %s, %s : i1", all, this)
		}
		all = this
	}
	if all == "" {
		return w.splat(typ{elem: ir.I1}, 1).name
	}
	return all
}

// fromIndex returns an index as an integer in every lane.
func (w *writer) fromIndex(index string, t typ) value {
	name := w.pure("arith.index_cast %s : index to %s", index, t.elem)
	if t.lanes > 0 {
		name = w.pure("vector.broadcast %s : %s to %s", name, t.elem, t)
	}
	return value{name, t}
}
