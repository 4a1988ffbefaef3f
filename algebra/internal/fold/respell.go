package fold

// Spellings that hide a summary: a mask around the whole step, and a count that is not kept as a float.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// unmasked returns a fold whose every step leaves its state alone under one condition without
// that choice, and what puts it back around a step of output i. Otherwise it returns nil.
func unmasked(s *ir.Stage) (_ *ir.Stage, mask func(step *ir.Expr, i int) *ir.Expr) {
	first := s.Outputs[0].Value
	if first.Op != ir.OpSelect || first.Args[0].UsesAcc() {
		return nil, nil
	}
	taken := 1
	if first.Args[1].Op == ir.OpAcc && first.Args[1].Bits == 0 {
		taken = 2
	}
	mask = func(step *ir.Expr, i int) *ir.Expr {
		args := []*ir.Expr{first.Args[0], ir.Acc(step.Type, i), ir.Acc(step.Type, i)}
		args[taken] = step
		return ir.Apply(ir.OpSelect, args...)
	}
	inner := *s
	inner.Outputs = slices.Clone(s.Outputs)
	for i, out := range s.Outputs {
		if out.Value.Op != ir.OpSelect || mask(out.Value.Args[taken], i).Key() != out.Value.Key() {
			return nil, nil
		}
		inner.Outputs[i].Value = out.Value.Args[taken]
	}
	return &inner, mask
}

// countingInFloats returns a fold with one more output, a float that counts its elements, in place of
// each float that it makes of a loop's index or of an integer that counts them. It returns nil if there is none.
func countingInFloats(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) *ir.Stage {
	var count *ir.Expr
	wide := s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
		return e.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op != ir.OpConvert && e.Op != ir.OpConvertU || !e.Type.IsFloat() || count != nil && count.Type != e.Type || s.Reductions().Len() != 1 {
				return e
			}
			lead, ok := leadOverCount(s, e.Args[0], constant)
			if !ok || lead < 0 || lead > 1 {
				return e
			}
			if count = ir.Acc(e.Type, len(s.Outputs)); lead == 0 {
				return count
			}
			return ir.Apply(ir.OpAdd, count, ir.Number(e.Type, 1))
		})
	})
	if count == nil || slices.ContainsFunc(wide.Outputs, func(out ir.Output) bool { return out.Init != nil && out.Init.UsesAcc() }) {
		return nil
	}
	first := s.Outputs[0]
	wide.Outputs = append(wide.Outputs, ir.Output{
		Tensor: &ir.Tensor{Name: first.Tensor.Name + ":count", Type: count.Type, Shape: first.Tensor.Shape},
		Index:  first.Index, Init: ir.Const(count.Type, 0), Value: ir.Apply(ir.OpAdd, count, ir.Number(count.Type, 1)),
	})
	return wide
}

// leadOverCount returns by how much an integer always exceeds the number of earlier elements.
func leadOverCount(s *ir.Stage, e *ir.Expr, constant func(*ir.Expr) *ir.Expr) (lead int64, ok bool) {
	loop := slices.Collect(s.Reductions().All)[0]
	if size := s.Loops[loop].Hi; e.Type.IsFloat() || e.Type != ir.I64 && (!size.IsFixed() || float64(size.Const) >= math.Ldexp(1, e.Type.Bits()-1)) {
		return 0, false // it might wrap
	}
	switch e.Op {
	case ir.OpIndex:
		rest := e.Index[0].Sub(ir.Var(loop))
		return int64(rest.Const), rest.IsFixed()
	case ir.OpConvert:
		return leadOverCount(s, e.Args[0], constant)
	case ir.OpAdd:
		if side := slices.IndexFunc(e.Args, func(arg *ir.Expr) bool { return rules.IsConstant(arg, 1) }); side >= 0 {
			lead, ok = leadOverCount(s, e.Args[1-side], constant)
			return lead + 1, ok && lead >= 0
		}
	case ir.OpAcc:
		out, one := s.Outputs[e.Bits], ir.Number(e.Type, 1)
		start := constant(out.Init)
		if key := out.Value.Key(); start != nil && (key == ir.Apply(ir.OpAdd, e, one).Key() || key == ir.Apply(ir.OpAdd, one, e).Key()) {
			return e.Type.Int(start.Bits), true
		}
	default:
	}
	return 0, false
}

// Counts reports whether a float output of a stage only ever adds 0 or 1.
func Counts(book *rules.Book, s *ir.Stage, i int) bool {
	var isUnit func(e *ir.Expr) bool
	isUnit = func(e *ir.Expr) bool {
		if e.Op == ir.OpSelect {
			return isUnit(e.Args[1]) && isUnit(e.Args[2])
		}
		return rules.IsConstant(e, 0) || rules.IsConstant(e, 1)
	}
	c := CombinerOf(book, s, i)
	return c != nil && c.Op == ir.OpAdd && c.Term.Type.IsFloat() && isUnit(c.Term)
}
