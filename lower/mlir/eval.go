package mlir

import (
	"fmt"

	"github.com/lawloom/lawloom/ir"
)

// A point is where a stage's expressions are evaluated.
type point struct {
	stage    int // a number of its own
	acc      []string
	elements map[ir.Key]string // the reads that are operands
}

// values makes a stage's checks, and returns what it stores.
func (t *tensors) values(s *ir.Stage, at *point) []string {
	for _, check := range s.Checks {
		t.assert(t.eval(check.Cond, at).name, check.Message)
	}
	return each(s.Outputs, func(out ir.Output) string { return t.eval(out.Value, at).name })
}

func (t *tensors) source(read *ir.Expr) array {
	if read.Op == ir.OpPrevious {
		return t.previous[read.Tensor]
	}
	return t.get(read.Tensor)
}

func (t *tensors) eval(e *ir.Expr, at *point) value {
	name := t.remember(fmt.Sprint(at.stage, e.Key()), func() string { return t.compute(e, at) })
	return value{name, typ{elem: e.Type}}
}

func (t *tensors) compute(e *ir.Expr, at *point) string {
	if name, ok := at.elements[e.Key()]; ok {
		return name
	}
	eval := func(e *ir.Expr) value { return t.eval(e, at) }
	extract := func(a array, index []string) string {
		if d := a.blocked - 1; d >= 0 {
			index[d] = t.indexOp("subi", index[d], t.vars[blockStart])
		}
		return t.op("tensor.extract %s[%s] : %s", a, list(index), a.typ())
	}
	switch e.Op {
	case ir.OpConst:
		return t.splat(typ{elem: e.Type}, e.Bits).name
	case ir.OpIndex:
		return t.fromIndex(t.index(e.Index[0]), typ{elem: ir.I64}).name
	case ir.OpAcc:
		return at.acc[e.Bits]
	case ir.OpFirstBlock:
		return t.first
	case ir.OpRead, ir.OpPrevious:
		return extract(t.source(e), each(e.Index, t.index))
	case ir.OpGather:
		return extract(t.source(e), each(e.Args, func(i *ir.Expr) string { return t.respell(eval(i).name, "i64", "index") }))
	case ir.OpGuard:
		side := func(i int) func() []string { return func() []string { return []string{eval(e.Args[i]).name} } }
		return t.branch(t.holds(e.Index, ""), []string{e.Type.String()}, side(0), side(1))[0]
	case ir.OpConvert, ir.OpConvertU, ir.OpBitcast:
		return t.cast(e.Op, eval(e.Args[0]), e.Type).name
	default:
		return t.plain(e.Op, each(e.Args, eval)...).name
	}
}
