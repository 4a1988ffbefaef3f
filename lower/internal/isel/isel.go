// Package isel selects x86 instructions: it turns loop IR into machine IR.
//
// Every value lives in lanes of 32 or 64 bits. A narrow integer is held
// sign-extended and a 16-bit float as an f32, and each op wraps or rounds its
// result. An i1 is a mask register with AVX-512, and lanes of all ones or all
// zeros with AVX2. The lanes of a register beyond those of the type hold anything.
//
// An op that the instruction set lacks is written as a formula in other ops.
// Such formulas, and address arithmetic, can afford to be naive, because the
// builder shares equal instructions and places each outside the loops that it
// does not depend on.
//
// The function that is built takes, in the registers of the System V convention:
//
//	a table of addresses, the thread's private arena, the values of the symbols
//	and then of Task.Outer, and the first iteration of Task.Loop and how many to run, which is at least one.
package isel

import (
	"fmt"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A Task is what becomes one function: some statements, or some iterations of a loop.
type Task struct {
	Body  loop.Block
	Loop  *loop.For
	Outer []Var // the index variables that are defined around it

	Symbols int // how many the program has
}

// Statements returns all that the task runs.
func (t Task) Statements() loop.Block {
	if t.Loop != nil {
		return loop.Block{t.Loop}
	}
	return t.Body
}

// A Var is an index variable, with its least and greatest values.
type Var struct{ ID, Lo, Hi int }

// A Place is where a buffer is: some bytes past an address of the table.
type Place struct {
	Slot, Offset int
	Aligned      bool // whether that is known to be the start of a cache line
}

// PrivateSlot stands for the thread's arena, which is not in the table.
const PrivateSlot = -1

type selector struct {
	builder
	isa    ir.ISA
	target ir.Target
	places map[*loop.Buffer]Place

	table, private *mir.Inst
	symbols        *mir.Inst
	vars           map[int]*variable
	pointers       map[string]*mir.Inst // by buffer and index, less its constant
	key            []byte
	regions        map[*loop.Buffer]*mir.Region
	values         map[*loop.Value]vec
	fails          []*loop.Fail
	streams        bool // whether some store needs a fence before other threads see it
	err            error
}

// Select returns the function for a verified task. That returns n on reaching fails[n-1].
func Select(task Task, places map[*loop.Buffer]Place, target ir.Target) (_ *mir.Func, fails []*loop.Fail, _ error) {
	statements := 0
	for range task.Statements().All {
		statements++
	}
	s := &selector{
		builder: newBuilder(statements), isa: target.ISA, target: target, places: places,
		vars: map[int]*variable{}, pointers: map[string]*mir.Inst{},
		regions: map[*loop.Buffer]*mir.Region{}, values: make(map[*loop.Value]vec, statements),
	}
	param := func(r x86.Reg) *mir.Inst { return s.emit(mir.Inst{Kind: mir.Param, Class: mir.Integer, Imm: int32(r)}) }
	s.table, s.private = param(x86.RDI), param(x86.RSI)
	outer, first, count := param(x86.RDX), param(x86.RCX), param(x86.R8)
	s.symbols = outer
	for i, v := range task.Outer {
		s.bind(v, s.word(outer, task.Symbols+i))
	}
	if task.Loop != nil {
		s.loop(task.Loop, sum{first, 0}, count, false)
	}
	s.block(task.Body)
	if s.streams {
		s.emit(mir.Inst{Op: x86.Sfence})
	}
	return &mir.Func{Body: s.scopes[0].block, Insts: len(s.homes)}, s.fails, s.err
}

func (s *selector) block(b loop.Block) {
	for _, stmt := range b {
		if s.err != nil {
			return
		}
		switch stmt := stmt.(type) {
		case *loop.Value:
			if t := (vec{Type: stmt.Type}); t.bytes() > s.isa.VectorBytes() {
				s.err = fmt.Errorf("%s does not fit a register of %s", stmt.Type, s.isa)
				return
			}
			s.values[stmt] = s.value(stmt)
		case *loop.Let:
			s.let(stmt)
		case *loop.Store:
			s.storeOrStream(stmt)
		case *loop.Prefetch:
			s.prefetch(stmt)
		case *loop.For:
			count := stmt.Hi.Sub(stmt.Lo)
			fewest, _ := s.extremes(count)
			s.loop(stmt, s.sum(stmt.Lo), s.index(count), fewest <= 0)
		case *loop.If:
			s.conditional(stmt)
		case *loop.Fail:
			s.fails = append(s.fails, stmt)
			s.emit(mir.Inst{Kind: mir.Fail, Imm: int32(len(s.fails))})
		}
	}
}

func (s *selector) value(v *loop.Value) vec {
	switch v.Kind {
	case loop.Splat:
		return s.splat(v.Type, v.Bits)
	case loop.Ramp:
		return s.ramp(v.Type, s.sum(v.Offset), v.Stride)
	case loop.Prefix:
		return s.prefix(v.Type.Lanes, v.Offset)
	case loop.Load:
		return s.load(s.access(v.Access, v.Type))
	case loop.Gather:
		a := s.access(v.Access, v.Type)
		if a.indices = s.values[v.Args[0]]; v.Adjacent {
			a.at, a.indices, a.stride = mir.Address{Base: s.lea(s.element(a, 0))}, vec{}, 1
			a.at.Region = s.regions[v.Buffer]
		}
		return s.load(a)
	case loop.Shuffle:
		return s.shuffle(s.values[v.Args[0]], s.values[v.Args[len(v.Args)-1]], v.Pick)
	default:
		return s.primitive(v)
	}
}

func (s *selector) loop(f *loop.For, first sum, count *mir.Inst, mayBeEmpty bool) {
	inits := make([]vec, len(f.Carries))
	for i, c := range f.Carries {
		inits[i] = s.plain(s.values[c.Init])
	}
	_, trips := s.extremes(f.Hi.Sub(f.Lo))
	body := s.open(&mir.Loop{MayBeEmpty: mayBeEmpty, Trips: trips})
	body.first = first
	s.counter(body, count, -1)
	carries := make([]*mir.Carry, len(f.Carries))
	for i, c := range f.Carries {
		state := inits[i]
		carries[i] = s.carry(body, state.reg)
		state.reg = carries[i].State
		state.reg.Size = uint8(state.bytes())
		s.values[c.State] = state
	}
	s.bind(LoopVar(f, s.bounds), nil).loop = body
	s.block(f.Body)
	if s.err != nil {
		return
	}
	for i, c := range f.Carries {
		next := s.plain(s.values[c.Next]).reg
		if next.Kind == mir.Carried && next != carries[i].State && s.homes[next.ID] == body {
			next = s.copy(next)
		}
		carries[i].Next = next
	}
	body.loop.Body = s.close()
	s.emit(mir.Inst{Kind: mir.Repeat, Loop: body.loop})
	for i, c := range f.Carries {
		exit := s.values[c.State]
		exit.reg = s.make(*exit.reg, s.scope())
		carries[i].Exit, s.values[c.State] = exit.reg, exit
	}
}

// conditional joins the conditions into one integer, which is negative if any of them fails.
func (s *selector) conditional(stmt *loop.If) {
	var open []sum
	for _, c := range stmt.Conds {
		if lo, hi := s.extremes(c); hi < 0 {
			s.block(stmt.Else)
			return
		} else if lo < 0 {
			open = append(open, s.sum(c))
		}
	}
	if stmt.Any != nil {
		open = append(open, sum{s.laneBits(s.values[stmt.Any]), -1})
	}
	if len(open) == 0 {
		s.block(stmt.Then)
		return
	}
	all := open[0]
	for _, c := range open[1:] {
		all = sum{s.scalar(x86.Or, 0, s.total(all), s.total(c)), 0}
	}
	s.branch(all, stmt.Any != nil, func() { s.block(stmt.Then) }, func() { s.block(stmt.Else) })
}

// branch builds code that runs then if the condition is >= 0, and otherwise the other.
func (s *selector) branch(condition sum, rare bool, then, otherwise func()) {
	if !fits32(-condition.constant) {
		condition = sum{s.total(condition), 0}
	}
	arm := func(build func()) mir.Block {
		s.open(nil)
		build()
		return s.close()
	}
	s.emit(mir.Inst{
		Kind: mir.Choose, Args: [3]*mir.Inst{condition.reg}, Imm: int32(-condition.constant),
		Branch: &mir.Branch{Then: arm(then), Else: arm(otherwise), Rare: rare},
	})
}
