package polyhedral

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// RunsAlong returns the loop along which a step reads just what it stored one iteration
// before, and that read. The value can then stay in a register. If there is none, the loop is -1.
func RunsAlong(element, step *ir.Expr) (loop int, previous *ir.Expr) {
	simple, reads := true, map[ir.Key]bool{}
	ir.Walk(func(e *ir.Expr) {
		if e.Tensor == element.Tensor {
			simple, previous = simple && previous == nil, e
		}
		reads[e.Key()] = e.Tensor == element.Tensor || slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return reads[arg.Key()] })
		simple = simple && (e.Op != ir.OpGuard || !reads[e.Key()]) // under a guard, it may not exist
	}, step)
	if !simple || previous == nil {
		return -1, nil
	}
	for l := range element.Loops().All {
		vars := ir.Vars(ir.MaxLoops)
		if vars[l] = vars[l].Plus(-1); element.Subst(vars).Key() == previous.Key() {
			return l, previous
		}
	}
	return -1, nil
}

// Running returns the loop that the statement [RunsAlong], if that is among its
// loops from one on and each of those moves its store. Otherwise it returns -1.
func (s *Statement) Running(first int) int {
	if s.Row != nil || s.Reductions()>>first != 0 {
		return -1
	}
	if loop, _ := RunsAlong(s.Store()); loop >= first {
		return loop
	}
	return -1
}
