package kernel

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// RepairFlag returns the flag of a form's guard, if a statement leaves each element as it is unless
// that flag is 1. Such a repair is skipped while the guard passes, and so is not planned. Otherwise it returns nil.
func (k *Kernel) RepairFlag(s *polyhedral.Statement) *ir.Tensor {
	if s.Step.Op != ir.OpSelect || s.Step.Args[2].Op != ir.OpAcc || s.Step.Args[0].Op != ir.OpEq {
		return nil
	}
	flag, set := s.Step.Args[0].Args[0], s.Step.Args[0].Args[1]
	if flag.Op != ir.OpRead || len(flag.Index) > 0 || set.Key() != ir.Const(ir.I32, 1).Key() {
		return nil
	}
	if guard := k.set.Graph.Producer(flag.Tensor); guard == nil || !guard.Guards {
		return nil
	}
	return flag.Tensor
}
