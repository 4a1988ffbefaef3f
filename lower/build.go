package lower

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/evaluator"
	"github.com/lawloom/lawloom/lower/internal/object"
)

// A Signature is a function as the callers of an object see it: its Name, its
// Args and Results, Notes for the head of its header, and the initial values of any
// State. A program takes the state after its arguments, and yields it last of all.
type Signature = object.Signature

// A Port is an argument or a result: its Position in the source, Type and Shape,
// whether it is a Scalar, and whether it is an argument that is Written. A program
// yields the new contents of the written arguments, in order, after its results.
// In a program with symbols, Sizes stands in place of Shape.
type Port = object.Port

// Build returns a program as a relocatable ELF object for x86-64, and a C header.
// It works on any machine.
func Build(p *loop.Program, target ir.Target, signature Signature) (elf, header []byte, err error) {
	if err := checkSignature(p, signature); err != nil {
		return nil, nil, err
	}
	g, err := generate(p, target, settings{quantum: quantum, linked: true})
	if err != nil {
		return nil, nil, err
	}
	packed, err := pack(p, g, target)
	if err != nil {
		return nil, nil, err
	}
	program := &object.Program{
		Signature: signature, Code: p, Target: target, Table: g.slots(p, packed),
		Vars: g.vars, Width: g.width,
	}
	functions := map[*function]*object.Function{}
	for _, u := range g.units {
		f := &object.Function{Label: u.name, Code: u.code, Stack: u.stack, Operands: u.operands, Same: functions[u.original.function]}
		for _, fail := range u.fails {
			f.Errors = append(f.Errors, diag.Errorf(fail.Span, "%s", fail.Message).Error())
		}
		functions[u.function] = f
	}
	program.Steps = func(d *object.Driver) {
		for _, k := range g.body {
			d.Choose(k.conds, func() { drive(d, k.steps, functions) }, func() {})
		}
	}
	return object.Write(program)
}

// checkSignature returns an error unless there is a port of the right size for each buffer, and no other.
func checkSignature(p *loop.Program, s Signature) error {
	written := slices.DeleteFunc(slices.Clone(s.Args), func(a Port) bool { return !a.Written })
	var state []Port
	for _, a := range s.State {
		state = append(state, Port{Type: a.Type, Shape: []int{len(a.Data) / a.Type.Size()}})
	}
	ports, l := map[bool][]Port{false: slices.Concat(s.Args, state), true: slices.Concat(s.Results, written, state)}, layOut(p)
	if l.args != len(ports[false]) || l.results != len(ports[true]) {
		return fmt.Errorf("the signature has %d arguments and %d results, and the program %d and %d", len(ports[false]), len(ports[true]), l.args, l.results)
	}
	for id := range p.Symbols {
		if !slices.ContainsFunc(s.Args, func(a Port) bool { return slices.ContainsFunc(a.Sizes, ir.Symbol(id).Equal) }) {
			return fmt.Errorf("no argument of the signature has the size s%d", id)
		}
	}
	for _, have := range portsOf(p) {
		want := ports[have.result][have.place]
		if size := (&ir.Array{Shape: want.Shape}).Len() * want.Type.Size(); want.Sizes == nil && size != have.size {
			return fmt.Errorf("%s has %d bytes in the signature, and %d in the program", have.name, size, have.size)
		}
	}
	return nil
}

// pack runs the prologue, and returns the packed arena.
func pack(p *loop.Program, g *generated, target ir.Target) ([]byte, error) {
	if len(p.Prologue) == 0 || !target.Runs() {
		arena, memory := make([]byte, g.packedBytes), map[*loop.Buffer][]byte{}
		for b, place := range g.places {
			if place.Slot == packedSlot {
				memory[b] = arena[place.Offset:]
			}
		}
		return arena, evaluator.Run(p.Prologue, memory)
	}
	m, err := load(p, g, runtime.GOMAXPROCS(0))
	if err != nil {
		return nil, err
	}
	defer m.close()
	err = m.prepare(g)
	return slices.Clone(unsafe.Slice((*byte)(m.table[packedSlot]), g.packedBytes)), err
}

// slots describes the table of addresses. It leaves out the data that only the prologue reads.
func (g *generated) slots(p *loop.Program, packed []byte) []object.Slot {
	table := make([]object.Slot, firstArgumentSlot+g.args+g.results+len(g.constants))
	for i := range table {
		table[i].Kind = loop.Constant
	}
	table[sharedSlot].Kind, table[packedSlot] = loop.Shared, object.Slot{Kind: loop.Packed, Data: packed}
	for _, start := range g.starts {
		table = append(table, object.Slot{Kind: loop.Shared, Start: start})
	}
	for _, b := range p.Buffers {
		switch slot := g.places[b].Slot; {
		case b.Kind == loop.Argument || b.Kind == loop.Result:
			table[slot] = object.Slot{Kind: b.Kind, Place: b.Place, Read: table[slot].Read || g.readByBody[b]}
		case b.Kind == loop.Constant && g.readByBody[b]:
			table[slot].Data = b.Data
		}
	}
	return table
}

// drive writes in machine code what [call.steps] does.
func drive(d *object.Driver, steps []step, functions map[*function]*object.Function) {
	within := func(steps []step) func() { return func() { drive(d, steps, functions) } }
	for _, s := range steps {
		switch s := s.(type) {
		case *invoke:
			d.Invoke(functions[s.function])
		case *sweep:
			batch := 0
			if s.parallel {
				batch = s.batch
			}
			d.Sweep(functions[s.function], s.lo, s.hi, batch)
		case *repeat:
			d.Repeat(s.depth, s.lo, s.hi, within(s.body))
		case *define:
			d.Define(s.depth, s.op, s.of)
		case *choose:
			d.Choose(s.conds, within(s.then), within(s.otherwise))
		default:
			panic(fmt.Sprintf("lower: the driver has no step %T", s))
		}
	}
}
