// Package loop is the loop IR: what a plan becomes, and the one input of the emitters.
//
// A [Program] is structured statements over flat buffers. It has two kinds of
// name. Index variables are integers, defined by [For] and [Let] and used in
// [ir.Affine] expressions, where ir.Var(n) is variable n. Data are vectors in
// SSA form: each [Value] is a statement, visible in the rest of its block.
// There are no scalars: a scalar is a vector of one lane.
//
// Only primitive ops occur, and each is computed exactly as written. Nothing
// traps: what must fail is tested for, and reaches a [Fail].
package loop

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Program is a compiled function.
type Program struct {
	Name    string
	Buffers []*Buffer
	// Symbols is how many sizes a call gives, and Derived defines the symbols after those, each
	// from the ones before it. In the body, ir.Symbol(n) may stand wherever a variable may.
	Symbols int
	Derived []Size
	// Assumes has conditions on symbols, each >= 0. The program is not for other calls.
	Assumes []ir.Affine

	// Prologue runs once, at compile time, and fills the Packed buffers from
	// the Constant ones. Body runs on each call. The statements of each are
	// its kernels: no Value or variable is shared between two of them.
	Prologue, Body Block

	SharedBytes  int // the size of the arena that holds the Shared buffers
	PrivateBytes int // and of each thread's arena for the Private ones
	// In a program with symbols, those sizes leave out the buffers that have a Shape. These are what a call needs.
	SharedEnd, PrivateEnd ir.Affine
}

// A Buffer is a flat array of elements.
type Buffer struct {
	Name string
	Type ir.DType
	Len  int
	// Shape is not nil if the length is known only at run time: it is then the
	// product of these sizes. In an arena, the buffer then lies Start bytes in, a
	// multiple of 64, and overlaps just those with a Shape that have the same Place.
	Shape []ir.Affine
	Start ir.Affine
	Kind  BufferKind
	// Place is the position of an Argument or Result, or the offset of a Shared
	// or Private buffer in its arena: a multiple of 64 bytes. Buffers of one
	// arena may overlap when they are not needed at the same time.
	Place int
	Data  []byte // of a Constant
	// InPlace marks a Result that may overlap an argument, none of whose elements it changes.
	InPlace bool
}

// A BufferKind says who owns a buffer and how long it lives.
type BufferKind uint8

// The kinds of buffer.
const (
	Argument BufferKind = iota // the caller's; only read
	Result                     // the caller's; written, and perhaps read back
	Constant                   // only read
	Packed                     // written by the prologue, then only read
	Shared                     // lives within a call, and is seen by all threads
	Private                    // lives within one iteration of a parallel loop, or one serial kernel
)

// A Type is the type of a Value. Lanes is a power of two, and that many
// elements fit one register when each takes at least four bytes.
type Type struct {
	Elem  ir.DType
	Lanes int
}

// A Block is statements in order.
type Block []Stmt

// A Stmt is a *Value, *Let, *Store, *Prefetch, *For, *If, *Fail or *Twin.
type Stmt interface{ stmt() }

// A Value is a vector and the statement that computes it. Its operands and
// its mask have as many lanes as it has.
type Value struct {
	Kind ValueKind
	Type Type
	Op   ir.Op
	Args []*Value
	Bits uint64
	Pick []int
	Access
	// Adjacent promises that the indices of a Gather are those of neighbours, from the first lane on.
	Adjacent bool
}

// A ValueKind says how a Value is computed.
type ValueKind uint8

// The kinds of value.
const (
	Splat   ValueKind = iota // Bits in every lane
	Ramp                     // Offset + lane*Stride, as I32 or I64
	Prefix                   // an I1 that is true where lane < Offset, which may be any integer
	Load                     // Buffer[Offset + lane*Stride]; zero where Mask is false
	Gather                   // Buffer[Offset + Args[0][lane]], of I64 indices; zero where Mask is false
	Apply                    // the primitive Op of Args; an integer division by zero gives any value
	Shuffle                  // lane Pick[lane] of Args[0] followed by Args[1], which may be absent
	Carried                  // the state of a loop, defined by its [Carry] and not as a statement
)

// An Access is the elements Buffer[Offset + lane*Stride]. Memory is not
// touched for a lane whose Mask is false, so its address may be out of range.
type Access struct {
	Buffer *Buffer
	Offset ir.Affine
	Stride int
	Mask   *Value   // an I1, or nil for all lanes
	Scaled []Scaled // further terms of the position, in a program with symbols
}

// A Scaled is (Offset + lane*Stride) times some sizes.
type Scaled struct {
	Offset ir.Affine
	Stride int
	By     []ir.Affine
}

// IsEven reports whether Stride is all that lies between one lane's element and the next.
func (a Access) IsEven() bool {
	return !slices.ContainsFunc(a.Scaled, func(s Scaled) bool { return s.Stride != 0 })
}

// A Let defines an index variable from one or more expressions.
type Let struct {
	Var int
	Op  ir.Op // OpMin or OpMax; in a program with symbols, also OpMul, OpDivU or OpRemU
	Of  []ir.Affine
	// From, unless it is nil, is an I64 of one lane that is known to lie in [0, Of[0]]. The
	// variable then takes that value, and is used neither in a parallel loop nor past one.
	From *Value
}

// A Store writes the lanes of a value. With stride 0 it writes lane 0 alone.
type Store struct {
	Access
	Value *Value
	// Streaming hints that the data will not be read soon, and need not be cached.
	Streaming bool
}

// A Prefetch hints that Buffer[Offset], which may be out of range, is needed soon.
type Prefetch struct {
	Buffer *Buffer
	Offset ir.Affine
	Far    bool // whether the second-level cache is near enough
}

// A For runs its body with Var over [Lo, Hi), which may be empty.
type For struct {
	Var    int
	Lo, Hi ir.Affine
	// Parallel says that the iterations may run on any threads in any order.
	// Such a loop carries nothing, and lies only within serial loops that carry
	// nothing and Ifs without Any. No Value is visible into it or past it.
	Parallel bool
	Label    string // names a kernel in listings and profiles
	Carries  []Carry
	Body     Block
}

// A Carry is a value that a loop hands from one iteration to the next. State
// starts as Init and takes Next at the end of each iteration, all carries at
// once. After the loop it stays visible, with its last value.
type Carry struct{ State, Init, Next *Value }

// An If runs Then if every condition is >= 0 and, when Any is not nil, some
// lane of that I1 is true. Otherwise it runs Else.
type If struct {
	Conds      []ir.Affine
	Any        *Value
	Then, Else Block
}

// A Fail ends the call with an error.
type Fail struct {
	Span    ir.Span
	Message string
}

func (*Value) stmt()    {}
func (*Let) stmt()      {}
func (*Store) stmt()    {}
func (*Prefetch) stmt() {}
func (*For) stmt()      {}
func (*If) stmt()       {}
func (*Fail) stmt()     {}

// IsSpanned reports whether a load with a stride is best done by reading the whole vectors
// that span its lanes, which holds while each of those has a few of them.
func IsSpanned(stride, lanes int) bool {
	apart := max(stride, -stride)
	return apart <= 2 && lanes > 2 || apart <= 4 && lanes > 2*apart
}
