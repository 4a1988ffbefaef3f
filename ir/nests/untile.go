package nests

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// Untile joins each loop over tiles with the loop within a tile, where a statement is alone in
// both and is a map or a fold. Each element gets its updates in the order that they had.
func Untile(statements []ir.Statement) {
	for i := range statements {
		depth := 0
		for _, j := range []int{i - 1, i + 1} {
			if 0 <= j && j < len(statements) {
				depth = max(depth, poly.Shared(statements[i].Place, statements[j].Place))
			}
		}
		statements[i] = untiled(statements[i], depth)
	}
}

func untiled(written ir.Statement, depth int) ir.Statement {
	st := written
	isOther := func(a poly.Access) bool { return a.Gather != nil || !ir.SameIndex(a.Index, st.Index) }
	if len(st.Loops) < depth+2 || slices.ContainsFunc(reads(&st, st.Tensor), isOther) {
		return written
	}
	for inner := len(st.Loops) - 1; inner > depth; inner-- {
		for outer := inner - 1; outer >= depth; outer-- {
			if areTiling(&st, outer, inner) {
				st = joined(st, outer, inner)
				break
			}
		}
	}
	vars := ir.Vars(len(st.Loops))
	if clear(vars[:depth]); !followsLoops(ir.SubstAll(st.Index, vars)) {
		return written
	}
	return st
}

// areTiling reports whether a statement uses two loops only as the digits of one number, and folds along no loop between them if along those.
func areTiling(st *ir.Statement, outer, inner int) bool {
	pair := ir.LoopSet(1<<outer | 1<<inner)
	for id, l := range st.Loops {
		if ir.LoopsOf(l.Lo, l.Hi)&pair != 0 || pair.Has(id) && (!l.Lo.Equal(ir.Affine{}) || !l.Hi.IsFixed() || l.Hi.Const <= 0 || l.Hi.Const > largestRaised) {
			return false
		}
	}
	if folded, between := ^ir.LoopsOf(st.Index...), ir.LoopSet(1<<inner-2<<outer); folded&pair != 0 && folded&between != 0 {
		return false
	}
	uses := slices.Concat(st.Index, st.Where)
	ir.Walk(func(e *ir.Expr) { uses = append(uses, e.Index...) }, st.Value)
	return ir.LoopsOf(uses...)&pair != 0 && !slices.ContainsFunc(uses, func(a ir.Affine) bool {
		far, farIsLinear := a.Stride(outer)
		near, nearIsLinear := a.Stride(inner)
		return !farIsLinear || !nearIsLinear || far != near*st.Loops[inner].Hi.Const
	})
}

func joined(st ir.Statement, outer, inner int) ir.Statement {
	vars := slices.Insert(ir.Vars(len(st.Loops)-1), inner, ir.Var(outer))
	vars[outer] = ir.Affine{}
	end := st.Loops[outer].Hi.Const * st.Loops[inner].Hi.Const
	st.Where = slices.DeleteFunc(ir.SubstAll(st.Where, vars), func(c ir.Affine) bool {
		last := c.Add(ir.Var(outer))
		if last.IsFixed() {
			end = min(end, last.Const+1)
		}
		return last.IsFixed()
	})
	st.Loops, st.Place = slices.Delete(slices.Clone(st.Loops), inner, inner+1), slices.Delete(slices.Clone(st.Place), inner+1, inner+2)
	for id, l := range st.Loops {
		st.Loops[id] = ir.Loop{Lo: l.Lo.Subst(vars), Hi: l.Hi.Subst(vars)}
	}
	st.Loops[outer].Hi, st.Index, st.Value = ir.Fixed(max(end, 0)), ir.SubstAll(st.Index, vars), st.Value.Subst(vars)
	return st
}
