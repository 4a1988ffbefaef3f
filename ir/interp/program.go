package interp

import (
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/ir/scalar"
)

// A program is what a stage does at one point, as steps on numbered rows.
// Row i holds the variable of loop i, if that loop is one of the lanes.
type program struct {
	stage     *ir.Stage
	lanes     ir.LoopSet
	registers int
	constants map[int]uint64

	first []step // at the first point of a batch
	later []step // at the others: those of first whose result can change
	final []step // after the last
}

type step func(m *machine) error

// A register is the number of a row, and whether it changes within a batch.
type register struct {
	id     int
	varies bool
}

// A compiler builds a program. Both sides of a guard are computed in all
// lanes, but each under a mask, and what can fail looks only at the lanes of
// its mask. That is all that laziness can be told by.
type compiler struct {
	program
	values     memory
	done       map[masked]register
	everywhere register // the mask of all lanes
	states     []state  // of each output
	err        error
}

type masked struct {
	key  ir.Key
	mask register
}

// A state is where an output is stored at the current point.
type state struct {
	address
	// If the address is the same for a whole batch, the value stays in acc until its end.
	acc register
}

func compile(s *ir.Stage, values memory) (*program, error) {
	c := &compiler{values: values, done: map[masked]register{}}
	c.program = program{stage: s, lanes: independent(s), registers: len(s.Loops), constants: map[int]uint64{}}
	c.everywhere = c.constant(1)
	for _, l := range s.Loops {
		c.requireStatic(l.Lo)
		c.requireStatic(l.Hi)
	}
	for _, out := range s.Outputs {
		c.states = append(c.states, c.state(out))
	}
	for _, check := range s.Checks {
		c.check(check)
	}
	// Every value is computed before any is stored.
	results := make([]register, len(s.Outputs))
	for i, out := range s.Outputs {
		results[i] = c.value(elementary.Expand(out.Value), c.everywhere)
		if slices.ContainsFunc(c.states, func(st state) bool { return st.acc == results[i] }) {
			results[i] = c.apply(func(out, a, _, _ row) { copy(out, a) }, results[i])
		}
	}
	for i, st := range c.states {
		c.store(st, results[i])
	}
	return &c.program, c.err
}

func (c *compiler) errorf(format string, args ...any) error {
	return diag.Errorf(c.stage.Span(), format, args...)
}

func (c *compiler) newRegister(varies bool) register {
	c.registers++
	return register{c.registers - 1, varies}
}

func (c *compiler) constant(bits uint64) register {
	r := c.newRegister(false)
	c.constants[r.id] = bits
	return r
}

func (c *compiler) emit(varies bool, run step) {
	c.first = append(c.first, run)
	if varies {
		c.later = append(c.later, run)
	}
}

func anyVaries(registers ...register) bool {
	return slices.ContainsFunc(registers, func(r register) bool { return r.varies })
}

// apply emits a kernel of one to three operands.
func (c *compiler) apply(k kernel, args ...register) register {
	out := c.newRegister(anyVaries(args...))
	x, y, z := args[0].id, args[min(1, len(args)-1)].id, args[len(args)-1].id
	c.emit(out.varies, func(m *machine) error {
		k(m.rows[out.id], m.rows[x], m.rows[y], m.rows[z])
		return nil
	})
	return out
}

// requireNonZero emits a step that fails if r is 0 in a lane of the mask.
func (c *compiler) requireNonZero(r, mask register, message string) {
	failure := c.errorf("%s", message)
	c.emit(anyVaries(r, mask), func(m *machine) error {
		for lane, v := range m.rows[r.id] {
			if v == 0 && m.rows[mask.id][lane] != 0 {
				return failure
			}
		}
		return nil
	})
}

func (c *compiler) check(check ir.Check) {
	c.requireNonZero(c.value(elementary.Expand(check.Cond), c.everywhere), c.everywhere, check.Message)
}

// value returns the register of e, which is right in the lanes of the mask.
func (c *compiler) value(e *ir.Expr, mask register) register {
	for _, known := range []register{c.everywhere, mask} {
		if r, ok := c.done[masked{e.Key(), known}]; ok {
			return r
		}
	}
	r := c.compute(e, mask)
	c.done[masked{e.Key(), mask}] = r
	return r
}

func (c *compiler) operands(e *ir.Expr, mask register) []register {
	args := make([]register, len(e.Args))
	for i, arg := range e.Args {
		args[i] = c.value(arg, mask)
	}
	return args
}

func (c *compiler) compute(e *ir.Expr, mask register) register {
	switch e.Op {
	case ir.OpConst:
		return c.constant(e.Bits)
	case ir.OpIndex:
		return c.index(e.Index[0])
	case ir.OpRead:
		return c.load(c.address(e.Tensor, e.Index, mask), c.stage.Defines(e.Tensor))
	case ir.OpGather:
		return c.load(c.checkedAddress(e.Tensor, c.operands(e, mask), mask), c.stage.Defines(e.Tensor))
	case ir.OpGuard:
		return c.guard(e, mask)
	case ir.OpAcc:
		return c.states[e.Bits].acc
	case ir.OpParam, ir.OpFirstBlock, ir.OpPrevious:
		c.err = c.errorf("%s has no meaning in a graph", e)
		return c.everywhere
	default:
		args := c.operands(e, mask)
		if scalar.Divides(e) {
			c.requireNonZero(args[1], mask, errDivision.Error())
		}
		return c.apply(kernelOf(e), args...)
	}
}

func (c *compiler) guard(e *ir.Expr, mask register) register {
	inside := mask
	for _, condition := range e.Index {
		inside = c.apply(func(out, a, b, _ row) {
			each(out, a, b, b, func(active, v, _ uint64) uint64 { return active &^ (v >> 63) })
		}, inside, c.index(condition))
	}
	outside := c.everywhere
	if e.Args[1].Op != ir.OpConst {
		outside = c.apply(func(out, a, b, _ row) {
			each(out, a, b, b, func(active, in, _ uint64) uint64 { return active &^ in })
		}, mask, inside)
	}
	return c.apply(fastKernels[typedOp{ir.OpSelect, ir.I1}], inside, c.value(e.Args[0], inside), c.value(e.Args[1], outside))
}

// state emits the address of an output, and the load of its current value.
func (c *compiler) state(out ir.Output) state {
	st := state{address: c.address(out.Tensor, out.Index, c.everywhere)}
	st.varies = st.varies || c.lanes == 0 // so that a read of the output sees each store
	if slices.ContainsFunc(c.stage.Exprs(), (*ir.Expr).UsesAcc) {
		st.acc = c.load(st.address, false)
		st.acc.varies = true
	} else {
		st.acc = c.newRegister(true)
	}
	return st
}

func (c *compiler) store(st state, value register) {
	c.emit(true, func(m *machine) error {
		copy(m.rows[st.acc.id], m.rows[value.id])
		return nil
	})
	write := func(m *machine) error {
		base, values := st.base.Eval(m.point), m.rows[st.acc.id]
		for lane, offset := range m.rows[st.offsets.id] {
			st.array.SetBits(base+int(offset), values[lane])
		}
		return nil
	}
	if st.varies {
		c.emit(true, write)
	} else {
		c.final = append(c.final, write)
	}
}
