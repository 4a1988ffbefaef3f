package regalloc

// The verifier knows nothing of the allocator's decisions. It runs the code on
// names: each register and each slot holds a set of values, a move copies a set,
// and where paths join only what both agree on remains. Every instruction must
// then find its operands where it reads them.
//
// An instruction says in x86.Inst.For what it is there for:
//
//	a machine instruction or a division   it computes that
//	a constant, or a loop's count         it makes that anew, unless it is one of the next two
//	any value, in a CmpImm                it tests that
//	a carry's state, in an AddImm         it adds the step to the next value
//	a loop, in a Mark or in a Jne         the initial or the next values become the states

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

func tag(in *mir.Inst) int32 { return in.ID + 1 }

// A place is a register or, from firstSlot on, a slot of the frame. The zero place is any other memory.
type place int

const firstSlot = len(assignment{})

// contents gives the tags of the values in each place. That of a state is negated
// for its next value with the step added. The slices never change.
type contents [][]int32

type verifier struct {
	values  map[int32]*mir.Inst  // by tag
	carries map[int32]*mir.Carry // by the tags of the state and of the exit
	slots   map[int32]place      // by offset
	atLabel map[int32]contents
	paused  map[int32]contents // by the code that the function returns
	changed bool
	now     contents // nil where no path leads
}

// Verify returns an error unless each instruction of a function's code reads the values that it should, on every path.
func Verify(f *mir.Func, code []x86.Inst) error {
	v := &verifier{values: map[int32]*mir.Inst{}, carries: map[int32]*mir.Carry{}, atLabel: map[int32]contents{}, paused: map[int32]contents{}}
	v.slots = map[int32]place{}
	for _, in := range code {
		if in.Mem.Base == x86.RSP && in.Mem.Disp >= mir.ScratchBytes && v.slots[in.Mem.Disp] == 0 {
			v.slots[in.Mem.Disp] = place(firstSlot + len(v.slots))
		}
	}
	entry := make(contents, firstSlot+len(v.slots))
	f.Each(func(in *mir.Inst) {
		v.index(in)
		if in.Kind == mir.Param {
			entry[in.Imm] = []int32{tag(in)}
		}
	})
	for v.changed = true; v.changed; {
		v.changed, v.now = false, slices.Clone(entry)
		for i := range code {
			if !v.step(code, i) {
				return fmt.Errorf("instruction %d, %s, does not find the operands of %s", i, &code[i], v.values[code[i].For])
			}
		}
	}
	return nil
}

func (v *verifier) index(in *mir.Inst) {
	operands := in.Operands()
	named := append(operands[:], in)
	if in.Loop != nil {
		for _, c := range in.Loop.Carries {
			named, v.carries[tag(c.State)] = append(named, c.Init, c.State, c.Next), c
			if c.Exit != nil {
				v.carries[tag(c.Exit)] = c
			}
		}
	}
	for _, value := range named {
		if value != nil {
			v.values[tag(value)] = value
		}
	}
}

// name returns the tag by which a value is known: a copy's is its original's, and an exit's its state's.
func (v *verifier) name(in *mir.Inst) int32 {
	switch in.Kind {
	case mir.Copy:
		return v.name(in.Args[0])
	case mir.Carried:
		return tag(v.carries[tag(in)].State)
	default:
		return tag(in)
	}
}

func (v *verifier) operandAt(in *x86.Inst, i int) place {
	if in.Regs[i] == 0 && in.Mem.Base == x86.RSP {
		return v.slots[in.Mem.Disp]
	}
	return place(in.Regs[i])
}

// holds reports whether a place has a value. Nil is anywhere, and a constant may be in the pool.
func (v *verifier) holds(at place, in *mir.Inst) bool {
	return in == nil || at == 0 && in.Kind == mir.Constant || slices.Contains(v.now[at], v.name(in))
}

func (v *verifier) write(at place, tags ...int32) {
	if at != 0 {
		v.now[at] = tags
	}
}

// reach joins the present contents with those of the other paths to some point.
func (v *verifier) reach(points map[int32]contents, point int32) {
	joined := points[point]
	if joined == nil {
		points[point], v.changed = slices.Clone(v.now), true
	}
	for at, tags := range joined {
		if slices.Equal(tags, v.now[at]) {
			continue
		}
		joined[at] = slices.DeleteFunc(slices.Clone(tags), func(tag int32) bool { return !slices.Contains(v.now[at], tag) })
		v.changed = v.changed || len(joined[at]) < len(tags)
	}
}

// step follows one instruction, and reports whether it finds its operands.
func (v *verifier) step(code []x86.Inst, i int) bool {
	in := &code[i]
	value, first := v.values[in.For], v.operandAt(in, 0)
	switch {
	case in.Op == x86.Label:
		if v.now != nil {
			v.reach(v.atLabel, in.Imm)
		}
		v.now = slices.Clone(v.atLabel[in.Imm])
	case v.now == nil:
	case in.Op == x86.Mark:
		v.advance(value.Loop, func(c *mir.Carry) int32 { return v.name(c.Init) })
	case in.Op.IsJump():
		v.jump(in, &code[i-1], value)
	case value == nil:
		v.move(in)
	case in.Op == x86.CmpImm:
		return v.holds(first, value)
	case in.Op == x86.AddImm && value.Kind == mir.Carried:
		defer v.write(first, -in.For)
		return v.holds(first, v.carries[in.For].Next)
	case value.Kind == mir.Divide:
		defer v.write(place(x86.RAX), in.For)
		defer v.write(place(x86.RDX))
		return v.holds(place(x86.RAX), value.Args[0]) && v.holds(first, value.Args[1])
	case value.Kind == mir.Machine:
		return v.compute(in, value)
	default:
		v.write(first, in.For)
	}
	return true
}

// advance gives a loop's states the places of some values, all at once.
func (v *verifier) advance(loop *mir.Loop, source func(*mir.Carry) int32) {
	var states, sources []int32
	for _, c := range loop.Carries {
		states, sources = append(states, tag(c.State)), append(sources, source(c))
	}
	isState := func(held int32) bool { return slices.Contains(states, max(held, -held)) }
	for at, before := range v.now {
		if slices.ContainsFunc(before, isState) {
			v.now[at] = slices.DeleteFunc(slices.Clone(before), isState)
		}
		for i := 0; i < len(sources) && len(before) > 0; i++ {
			if slices.Contains(before, sources[i]) {
				v.now[at] = append(slices.Clip(v.now[at]), states[i])
			}
		}
	}
}

func (v *verifier) jump(in, previous *x86.Inst, closes *mir.Inst) {
	if closes != nil {
		v.advance(closes.Loop, func(c *mir.Carry) int32 {
			if c.Step != 0 {
				return -tag(c.State)
			}
			return v.name(c.Next)
		})
	}
	v.reach(v.atLabel, in.Imm)
	switch pause := previous.Imm; {
	case in.Op == x86.Jmp && in.Imm == exit && pause < 0: // only the frame is kept
		clear(v.now[:firstSlot])
		v.reach(v.paused, pause)
		v.now = nil
	case in.Op == x86.Jmp:
		v.now = nil
	case in.Op == x86.Jne && closes == nil: // what follows resumes from that pause
		v.now = slices.Clone(v.paused[pause])
	}
}

// move follows an instruction of the allocator's own.
func (v *verifier) move(in *x86.Inst) {
	for _, t := range transfers {
		if in.Op == t.move || in.Op == t.load || in.Op == t.store {
			v.write(v.operandAt(in, 0), v.now[v.operandAt(in, 1)]...)
			return
		}
	}
	switch {
	case in.Op == x86.Ret:
		v.now = nil
	case in.Op.Writes():
		v.write(v.operandAt(in, 0))
	}
}

func (v *verifier) compute(in *x86.Inst, value *mir.Inst) bool {
	takes := func(form x86.Form) bool {
		for i, arg := range value.Reordered(form) {
			if form.Op != in.Op || arg != nil && !v.holds(v.operandAt(in, in.Op.FirstSource()+i), arg) {
				return false
			}
		}
		return true
	}
	ok := slices.ContainsFunc(value.Op.Forms, takes) && v.holds(v.operandAt(in, 0), value.Merge) && v.holds(place(in.Mask), value.Mask) &&
		v.holds(place(in.Mem.Base), value.Mem.Base) && v.holds(place(in.Mem.Index), value.Mem.Index)
	if mask := value.Mask; mask != nil && mask.Kind == mir.Copy { // as a gather destroys it
		v.write(place(in.Mask))
	} else if mask := value.Args[2]; mask != nil && mask.Kind == mir.Copy {
		v.write(v.operandAt(in, in.Op.FirstSource()+2))
	}
	if value.Class != mir.None {
		v.write(v.operandAt(in, 0), in.For)
	}
	return ok
}
