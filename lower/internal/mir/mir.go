// Package mir is the machine IR: x86 instructions on unlimited registers, in
// SSA form, under structured control.
//
// An [Inst] stands for its own result, which is visible in the rest of its
// block. Only a [Loop] merges values; a [Branch] yields none. The flags never
// live from one Inst to another.
package mir

import (
	"fmt"

	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A Func is a function. It returns 0, or the code of the Fail that it reaches.
type Func struct {
	Body  Block
	Insts int   // every ID is below this
	Fuel  int32 // what it starts with, if [Meter] has given it any safepoint
}

// A Block is instructions in order.
type Block []*Inst

// A Kind says what an Inst does.
type Kind uint8

// The kinds of instruction. The last two are values that stand in no block.
const (
	Machine  Kind = iota // Op
	Param                // what register Imm holds on entry
	Copy                 // Args[0], in a register of its own that its one user may destroy
	Divide               // Args[0] / Args[1], unsigned
	Repeat               // Loop
	Choose               // Branch
	Fail                 // return Imm
	Pay                  // a safepoint, for Imm of work
	Constant             // Data
	Carried              // the State or Exit of a Carry
)

// A Class is a kind of register.
type Class uint8

// The classes. An Inst of class None has no result, and is there for its effect.
const (
	None Class = iota
	Integer
	Vector
	Mask
	Classes
)

// An Inst is an instruction and its result.
type Inst struct {
	Kind  Kind
	Class Class
	Size  uint8 // the bytes of a Vector result that matter
	Width uint8 // the vector length of Op
	Zero  bool  // whether the lanes that Mask leaves out are cleared
	Imm   int32
	ID    int32
	Uses  int32 // as [Prune] last counted them

	Op    *x86.Op
	Args  [3]*Inst // the sources of Op in order; nil for the one that is Mem
	Mem   Address
	Mask  *Inst
	Merge *Inst // what the lanes that Mask leaves out come from

	Data   string
	Loop   *Loop
	Branch *Branch
}

// An Address is Base + Index*Scale + Disp. The zero Address is none.
type Address struct {
	Base, Index *Inst
	Region      *Region // what a load or store may touch; nil for any other use
	Disp        int32
	Scale       uint8
	Broadcast   bool
}

// A Region is the bytes [Start, End) of the memory that has some number.
type Region struct{ Memory, Start, End int }

// ScratchBytes is the size of the memory that a function has in its frame. An
// address with a Region and no Base is there.
const ScratchBytes = 64

func (r *Region) overlaps(other *Region) bool {
	return r.Memory == other.Memory && max(r.Start, other.Start) < min(r.End, other.End)
}

// Exists reports whether a is an address.
func (a Address) Exists() bool { return a.Base != nil || a.Region != nil }

// A Loop runs its body as many times as its first carry starts at.
type Loop struct {
	Carries    []*Carry // the first counts down to zero
	MayBeEmpty bool     // whether the count can be zero or less
	Trips      int      // the most that it can be
	Body       Block

	// Work, unless it is 0, is what a safepoint before the loop pays for each iteration.
	// Strip, unless it is 0, is how many iterations may run before that is passed again.
	Work, Strip int32
}

// A Carry is a value that changes from one iteration to the next: to Next,
// which is no other carry's State, and then by Step.
type Carry struct {
	State, Init, Next *Inst
	Step              int32
	Exit              *Inst // the value after the loop, if anything may use it
}

// A Branch runs Then if its Inst's Args[0] >= Imm, and Else otherwise.
type Branch struct {
	Then, Else Block
	Rare       bool // whether Then is thought to be the exception
}

// String names the value in an error.
func (in *Inst) String() string {
	if in.Op != nil {
		return fmt.Sprintf("v%d (%s)", in.ID, in.Op)
	}
	return fmt.Sprintf("v%d", in.ID)
}

// Operands returns the values that the instruction itself reads, among nils.
func (in *Inst) Operands() [7]*Inst {
	return [...]*Inst{in.Args[0], in.Args[1], in.Args[2], in.Mem.Base, in.Mem.Index, in.Mask, in.Merge}
}

// Reordered returns the instruction's sources as another form of its op takes them.
func (in *Inst) Reordered(form x86.Form) [3]*Inst {
	return [3]*Inst{in.Args[form.Order[0]], in.Args[form.Order[1]], in.Args[form.Order[2]]}
}

func (in *Inst) isLoad() bool { return in.Mem.Region != nil && in.Class != None }

func (in *Inst) isStore() bool { return in.Mem.Region != nil && in.Class == None }

// Repeats reports whether the value is a constant that repeats its first n bytes.
func (in *Inst) Repeats(n int) bool {
	return in.Kind == Constant && 0 < n && n <= len(in.Data) && in.Data[n:] == in.Data[:len(in.Data)-n]
}

// IsZero reports whether the value is a constant with no bit set.
func (in *Inst) IsZero() bool { return in.Repeats(1) && in.Data[0] == 0 }

// Each calls visit for every instruction in the function's blocks.
func (f *Func) Each(visit func(*Inst)) {
	eachBlock(&f.Body, func(b *Block) {
		for _, in := range *b {
			visit(in)
		}
	})
}

// eachBlock calls visit for b and every block within it, innermost first.
func eachBlock(b *Block, visit func(*Block)) {
	for _, in := range *b {
		switch {
		case in.Loop != nil:
			eachBlock(&in.Loop.Body, visit)
		case in.Branch != nil:
			eachBlock(&in.Branch.Then, visit)
			eachBlock(&in.Branch.Else, visit)
		}
	}
	visit(b)
}
