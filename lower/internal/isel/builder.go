package isel

import (
	"encoding/binary"

	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A scope is a block that is being built. The loop or branch that it belongs to
// joins its parent only when it is complete, so whatever is appended to an
// outer scope meanwhile comes before it.
type scope struct {
	block  mir.Block
	depth  int
	closed bool

	loop     *mir.Loop // whose body it is, if any
	first    sum       // the first value of that loop's variable
	counters map[counterKey]*mir.Inst
}

type counterKey struct {
	base *mir.Inst
	step int
}

// A signature is all that the result of a pure instruction depends on.
type signature struct {
	op         *x86.Op
	args       [3]*mir.Inst
	imm        int32
	form, size int16
}

type builder struct {
	scopes    []*scope // those that are open, outermost first
	homes     []*scope // of each value, by ID
	known     map[signature]*mir.Inst
	constants [mir.Classes]map[string]*mir.Inst
}

// newBuilder returns a builder with room for about that many instructions.
func newBuilder(insts int) builder {
	return builder{
		scopes: []*scope{{}}, homes: make([]*scope, 0, 2*insts), known: make(map[signature]*mir.Inst, insts/2),
		constants: [...]map[string]*mir.Inst{mir.Integer: {}, mir.Vector: {}, mir.Mask: {}},
	}
}

func (b *builder) scope() *scope { return b.scopes[len(b.scopes)-1] }

// open starts the body of a loop or, given nil, an arm of a branch.
func (b *builder) open(loop *mir.Loop) *scope {
	b.scopes = append(b.scopes, &scope{depth: len(b.scopes), loop: loop, counters: map[counterKey]*mir.Inst{}})
	return b.scope()
}

func (b *builder) close() mir.Block {
	last := b.scope()
	last.closed, b.scopes = true, b.scopes[:last.depth]
	return last.block
}

func (b *builder) visible(in *mir.Inst) bool { return in != nil && !b.homes[in.ID].closed }

func (b *builder) computedHere(in *mir.Inst) bool {
	return in.Kind == mir.Machine && b.homes[in.ID] == b.scope()
}

// make returns a new value of a scope, without placing it in the block.
func (b *builder) make(in mir.Inst, home *scope) *mir.Inst {
	in.ID, b.homes = int32(len(b.homes)), append(b.homes, home)
	return &in
}

// emit appends an instruction at the current point.
func (b *builder) emit(in mir.Inst) *mir.Inst { return b.emitIn(b.scope(), in) }

func (b *builder) emitIn(home *scope, in mir.Inst) *mir.Inst {
	home.block = append(home.block, b.make(in, home))
	return home.block[len(home.block)-1]
}

// pure returns the result of an instruction that has no effect and cannot
// fault. It reuses an equal one, or else goes before every loop that it does not
// depend on. Only integer arithmetic, which is cheap, leaves a branch to get there.
func (b *builder) pure(in mir.Inst) *mir.Inst {
	key := signature{in.Op, in.Args, in.Imm, int16(in.Width), int16(in.Size)}
	if in.Mem.Exists() {
		key = signature{op: in.Op, args: [3]*mir.Inst{in.Mem.Base, in.Mem.Index}, imm: in.Mem.Disp, form: int16(in.Mem.Scale)}
	} else if in.Mask != nil {
		key.args[2] = in.Mask
	}
	if same := b.known[key]; b.visible(same) {
		return same
	}
	earliest := 0
	for _, arg := range key.args {
		if arg != nil {
			earliest = max(earliest, b.homes[arg.ID].depth)
		}
	}
	home := b.scope()
	for depth := home.depth; depth > earliest; depth-- {
		if b.scopes[depth].loop != nil {
			home = b.scopes[depth-1]
		} else if in.Class != mir.Integer {
			break
		}
	}
	result := b.emitIn(home, in)
	b.known[key] = result
	return result
}

// copy returns a value in a register that nothing else shares.
func (b *builder) copy(in *mir.Inst) *mir.Inst {
	return b.emit(mir.Inst{Kind: mir.Copy, Class: in.Class, Size: in.Size, Args: [3]*mir.Inst{in}})
}

func (b *builder) constant(class mir.Class, data []byte) *mir.Inst {
	in := b.constants[class][string(data)]
	if in == nil {
		in = b.make(mir.Inst{Kind: mir.Constant, Class: class, Size: uint8(len(data)), Data: string(data)}, b.scopes[0])
		b.constants[class][in.Data] = in
	}
	return in
}

func (b *builder) integer(n int) *mir.Inst {
	return b.constant(mir.Integer, binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(n)))
}

// carry adds a carry to an open loop. Until it is given a Next, it keeps its value.
func (b *builder) carry(body *scope, init *mir.Inst) *mir.Carry {
	state := b.make(mir.Inst{Kind: mir.Carried, Class: init.Class, Size: init.Size}, body)
	c := &mir.Carry{State: state, Init: init, Next: state}
	body.loop.Carries = append(body.loop.Carries, c)
	return c
}

// counter returns an integer that grows by a step with each iteration of an open loop.
func (b *builder) counter(body *scope, init *mir.Inst, step int) *mir.Inst {
	c := b.carry(body, init)
	c.Step = int32(step)
	return c.State
}
