// Package x86 encodes the x86-64 instructions that the back end uses.
//
// An [Op] is a row of the table in table.go, an [Inst] is an Op with operands,
// and [Assemble] turns a list of them into position-independent code followed
// by its constants. A row with both a VEX and an EVEX form is encoded with
// VEX, which is shorter, whenever its operands allow.
package x86

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// An Op is one form of an instruction.
type Op struct {
	// Tied says that the first operand is read as well as written.
	Tied bool
	// Compares says that the immediate is a predicate, and [Negated] inverts it.
	Compares bool
	// Broadcast is the size of the element that a memory operand can repeat, or 0.
	Broadcast int
	// Forms lists the ways to compute the same result from the same sources,
	// beginning with this one.
	Forms []Form

	names     [2]string // under VEX, and under EVEX
	operands  []operand // all but the immediate
	immediate byte      // its size letter, or 0
	testsOnly bool      // whether the first operand is not written

	vex, evex     bool
	prefix, space byte    // as the pp and mm fields of VEX number them
	w             [2]byte // under VEX or REX, and under EVEX
	opcode        byte
	extension     byte  // what ModRM.reg holds when no operand does
	widths        []int // the vector lengths that exist, in bytes
}

// A Form is an op whose source i is source Order[i] of another.
type Form struct {
	Op    *Op
	Order [3]int
}

// An operand is written as in the opcode maps of Intel's manual: a letter for
// where it is encoded, a letter for its size, and the size in memory if that differs.
//
//	V, G  ModRM.reg                  x, h, f     the vector length, a half, a fourth
//	H, B  vvvv                       o, y        an xmm, a ymm register
//	W, E  ModRM.rm or memory         k           a mask register
//	U, M  ModRM.rm only, memory only b, w, d, q  1, 2, 4, 8 bytes
//	T     memory with a vector index z           an immediate of 1 or 4 bytes
//	L     the top of an immediate
//	I, J  an immediate, a jump's target
type operand struct {
	field, size byte
	memory      int
}

func (o operand) isRM() bool { return strings.IndexByte("WEUMT", o.field) >= 0 }

func (o operand) isVector() bool { return strings.IndexByte("xhfoy", o.size) >= 0 }

func (o operand) bytes(width int) int {
	switch o.size {
	case 'x':
		return width
	case 'h':
		return width / 2
	case 'f':
		return width / 4
	case 'k':
		return 2
	}
	return 1 << strings.IndexByte("bwdqoy", o.size)
}

// String returns the op's mnemonic.
func (op *Op) String() string { return op.names[0] }

// FirstSource returns the position of the first operand that is read.
func (op *Op) FirstSource() int {
	if op.Tied || op.testsOnly {
		return 0
	}
	return 1
}

// Registers returns, for each operand, the first register of its class.
func (op *Op) Registers() []Reg {
	firsts := make([]Reg, len(op.operands))
	for i, o := range op.operands {
		switch firsts[i] = RAX; {
		case o.isVector():
			firsts[i] = V0
		case o.size == 'k':
			firsts[i] = K0
		}
	}
	return firsts
}

// Writes reports whether the op has a first operand, and writes it.
func (op *Op) Writes() bool { return len(op.operands) > 0 && !op.testsOnly }

// IsJump reports whether the op may go to the label in its immediate.
func (op *Op) IsJump() bool { return op.immediate == 'j' }

// MemorySource returns which of the sources may be a register or memory, or -1.
func (op *Op) MemorySource() int {
	first := min(op.FirstSource(), len(op.operands))
	at := slices.IndexFunc(op.operands[first:], func(o operand) bool { return o.field == 'W' || o.field == 'E' })
	if op.Tied && at == 0 {
		return -1
	}
	return at
}

// MemoryBytes returns the size of the op's memory operand at a vector length.
func (op *Op) MemoryBytes(width int) int {
	o := op.operands[slices.IndexFunc(op.operands, operand.isRM)]
	if o.memory != 0 {
		return o.memory
	}
	return o.bytes(op.width(width))
}

// Lane returns the size of the elements that a mask selects in a vector
// result, or 0 if the op cannot be masked so.
func (op *Op) Lane() int {
	if slices.ContainsFunc(op.operands, func(o operand) bool { return o.size != 'x' }) {
		return 0
	}
	return op.Broadcast
}

// In reports whether the op works on all the registers of an instruction set.
func (op *Op) In(isa ir.ISA) bool {
	switch {
	case op == nil:
		return false
	case isa == ir.AVX512:
		return op.evex || !slices.ContainsFunc(op.operands, operand.isVector)
	}
	return (op.vex || !op.evex) && !slices.ContainsFunc(op.operands, func(o operand) bool { return o.size == 'k' })
}

// width returns the vector length that is encoded when one is asked for.
func (op *Op) width(asked int) int { return min(max(asked, op.widths[0]), op.widths[len(op.widths)-1]) }

// A Pair is an op on 32-bit lanes and its twin on 64-bit lanes.
type Pair [2]*Op

// Of returns the op for lanes of that many bytes.
func (p Pair) Of(lane int) *Op { return p[lane/8] }

// rows lists the whole table once the package is initialized, so that no row escapes the tests.
var rows []*Op

// row parses a row of the table. Its encoding is words in any order:
//
//	V, E, VE       it has a VEX form, an EVEX form, or both; otherwise it is a legacy instruction
//	66, F3, F2     the prefix, and
//	0F, 0F38, 0F3A the opcode map
//	=58, /4        the opcode, and its extension
//	W1, WE         the W bit is set: always, or under EVEX alone
//	L0, L1, L2, L+ the vector length is 16, 32, 64, or at least 32 bytes
//	b4, b8         it can broadcast an element of that size
//	tied, tests    the first operand is also read, or only read
//	compares       the immediate is a predicate
//	commutes       the last two sources can be swapped; this word comes last
func row(name, operands, encoding string) *Op {
	op := &Op{widths: []int{16, 32, 64}}
	op.Forms = []Form{{op, [3]int{0, 1, 2}}}
	names := strings.Split(name, "|")
	op.names = [2]string{names[0], names[len(names)-1]}
	for word := range strings.FieldsSeq(operands) {
		if word[0] == 'I' || word[0] == 'J' {
			op.immediate = word[1]
			continue
		}
		_, size, _ := strings.Cut(word, "/")
		memory, _ := strconv.Atoi(size)
		op.operands = append(op.operands, operand{word[0], word[1], memory})
	}
	for word := range strings.FieldsSeq(encoding) {
		op.set(word)
	}
	if !op.evex {
		op.widths = slices.DeleteFunc(op.widths, func(width int) bool { return width == 64 })
	}
	rows = append(rows, op)
	return op
}

func (op *Op) set(word string) {
	switch word {
	case "V", "E", "VE":
		op.vex, op.evex = word != "E", word != "V"
	case "66", "F3", "F2":
		op.prefix = byte(slices.Index([]string{"", "66", "F3", "F2"}, word))
	case "0F", "0F38", "0F3A":
		op.space = byte(slices.Index([]string{"", "0F", "0F38", "0F3A"}, word))
	case "W1":
		op.w = [2]byte{1, 1}
	case "WE":
		op.w = [2]byte{0, 1}
	case "L0", "L1", "L2":
		op.widths = []int{16 << (word[1] - '0')}
	case "L+":
		op.widths = []int{32, 64}
	case "b4", "b8":
		op.Broadcast = int(word[1] - '0')
	case "tied":
		op.Tied = true
	case "tests":
		op.testsOnly = true
	case "compares":
		op.Compares = true
	case "commutes":
		order, last := [3]int{0, 1, 2}, len(op.operands)-op.FirstSource()-1
		order[last-1], order[last] = last, last-1
		op.Forms = append(op.Forms, Form{op, order})
	default:
		n, err := strconv.ParseUint(word[1:], 16, 8)
		switch {
		case err == nil && word[0] == '=':
			op.opcode = byte(n)
		case err == nil && word[0] == '/':
			op.extension = byte(n)
		default:
			panic("x86: bad word in the table: " + word)
		}
	}
}

// floats returns the ps and pd rows of an op of the original SSE kind.
func floats(stem, operands, encoding string) Pair {
	return Pair{row(stem+"ps", operands, encoding+" 0F b4"), row(stem+"pd", operands, encoding+" 66 0F WE b8")}
}

// twins returns two rows that differ in their last letter and the W bit.
func twins(stem, letters, operands, encoding string) Pair {
	return Pair{row(stem+letters[:1], operands, encoding+" b4"), row(stem+letters[1:], operands, encoding+" W1 b8")}
}

// A spelling is an op and the role of each of its sources, one letter each.
type spelling struct {
	ops   Pair
	roles string
}

// interchangeable makes the spellings forms of each other, and returns the first.
func interchangeable(spellings ...spelling) Pair {
	for lane := range 2 {
		for _, from := range spellings {
			op := from.ops[lane]
			if len(op.Forms) > 1 {
				continue
			}
			for _, to := range spellings {
				form := Form{Op: to.ops[lane]}
				for i := range form.Order {
					form.Order[i] = strings.IndexByte(from.roles, to.roles[i])
				}
				if form != op.Forms[0] {
					op.Forms = append(op.Forms, form)
				}
			}
		}
	}
	return spellings[0].ops
}

// fused returns the op that takes c, a and b to ±a*b ± c, with its other forms.
// The opcodes of those differ in the first digit alone.
func fused(stem, lastDigit string) Pair {
	form := func(order, firstDigit string) Pair {
		return twins(stem+order+"p", "sd", "Vx Hx Wx", "VE 66 0F38 tied ="+firstDigit+lastDigit)
	}
	f231, f213, f132 := form("231", "B"), form("213", "A"), form("132", "9")
	return interchangeable(
		spelling{f231, "cab"}, spelling{f231, "cba"},
		spelling{f213, "abc"}, spelling{f213, "bac"},
		spelling{f132, "acb"}, spelling{f132, "bca"})
}
