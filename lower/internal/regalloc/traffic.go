package regalloc

import (
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// Traffic counts a function's instructions, each as often as it is thought to run.
type Traffic struct {
	Instructions float64 `json:"instructions"` // of all kinds
	Spills       float64 `json:"spills"`       // stores to a slot
	Reloads      float64 `json:"reloads"`      // reads of one, by a load or as an operand
	Remade       float64 `json:"remade"`       // the same for constants
}

func (t *Traffic) count(in *x86.Inst, runs float64, isConstant bool) {
	if in.Op == x86.Label || in.Op == x86.Mark || in.Op == x86.Align {
		return
	}
	t.Instructions += runs
	inSlot := in.Mem.Base == x86.RSP && in.Mem.Disp >= mir.ScratchBytes
	switch {
	case isConstant || in.Mem.Constant != "":
		t.Remade += runs
	case !inSlot:
	case in.For == 0 && in.Regs[0] == 0:
		t.Spills += runs
	default:
		t.Reloads += runs
	}
}

// Plus returns the traffic of two functions together.
func (t Traffic) Plus(u Traffic) Traffic {
	return Traffic{t.Instructions + u.Instructions, t.Spills + u.Spills, t.Reloads + u.Reloads, t.Remade + u.Remade}
}
