package mir

import (
	"fmt"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// Verify returns an error unless each value is defined once and used only where
// it is visible, and each instruction exists and has operands of the right classes.
func Verify(f *Func, isa ir.ISA) error {
	v := &verifier{isa: isa, defined: make([]*Inst, f.Insts), visible: make([]bool, f.Insts)}
	v.block(f.Body, nil)
	return v.err
}

type verifier struct {
	isa     ir.ISA
	defined []*Inst // by ID
	visible []bool
	err     error
}

func (v *verifier) require(holds bool, in *Inst, otherwise string) {
	if !holds && v.err == nil {
		v.err = fmt.Errorf("%s %s", in, otherwise)
	}
}

// block checks the body of a loop with these carries, or an arm of a branch.
func (v *verifier) block(b Block, carries []*Carry) {
	var own []*Inst
	define := func(in *Inst) {
		v.require(v.defined[in.ID] == nil, in, "is defined twice")
		v.defined[in.ID], v.visible[in.ID], own = in, true, append(own, in)
	}
	for _, c := range carries {
		define(c.State)
	}
	for _, in := range b {
		v.require(in.Kind < Constant, in, "stands in a block")
		v.operands(in)
		switch {
		case in.Branch != nil:
			v.block(in.Branch.Then, nil)
			v.block(in.Branch.Else, nil)
		case in.Loop != nil:
			v.require(in.Loop.Carries[0].Step == -1, in, "does not count down")
			for _, c := range in.Loop.Carries {
				v.use(in, c.Init, c.State.Class)
			}
			v.block(in.Loop.Body, in.Loop.Carries)
			for _, c := range in.Loop.Carries {
				if c.Exit != nil {
					define(c.Exit)
				}
			}
		}
		define(in)
	}
	for _, c := range carries {
		v.use(c.State, c.Next, c.State.Class)
		for _, other := range carries {
			v.require(other == c || c.Next != other.State, c.State, "is followed by another carry's state")
		}
	}
	for _, in := range own {
		v.visible[in.ID] = false
	}
}

func (v *verifier) use(user, value *Inst, class Class) {
	if value != nil {
		v.require(value.Kind == Constant || v.visible[value.ID] && v.defined[value.ID] == value, user, "uses a value that is not visible")
		v.require(value.Class == class, user, "has an operand of the wrong class")
	}
}

func (v *verifier) operands(in *Inst) {
	if in.Kind != Machine {
		for _, arg := range in.Args {
			v.use(in, arg, max(in.Class, Integer))
		}
		return
	}
	if !in.Op.In(v.isa) {
		v.require(false, in, "is not in the instruction set")
		return
	}
	registers, missing := in.Op.Registers(), 0
	if in.Class != None {
		v.require(in.Class == classOf(registers[0]), in, "has a result of the wrong class")
	} else if len(registers) > 0 && in.Op.FirstSource() == 1 {
		missing++ // what it stores to
	}
	sources := registers[min(in.Op.FirstSource(), len(registers)):]
	for i, arg := range in.Args {
		switch {
		case i >= len(sources):
			v.require(arg == nil, in, "has too many operands")
		case arg == nil:
			missing++
		default:
			v.use(in, arg, classOf(sources[i]))
		}
	}
	v.require(missing == 0 && !in.Mem.Exists() || missing == 1 && in.Mem.Exists(), in, "needs an address in place of just one operand")
	v.use(in, in.Mem.Base, Integer)
	if index := in.Mem.Index; index != nil {
		v.use(in, index, min(index.Class, Vector)) // a gather's is a vector
	}
	v.use(in, in.Mask, Mask)
	v.use(in, in.Merge, in.Class)
	v.require(in.Mask != nil || in.Merge == nil && !in.Zero, in, "leaves lanes out without a mask")
}

func classOf(first x86.Reg) Class {
	switch first {
	case x86.V0:
		return Vector
	case x86.K0:
		return Mask
	default:
		return Integer
	}
}
