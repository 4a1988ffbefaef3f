package ir

import (
	"cmp"
	"strings"
)

// An OpInfo is a row of the table of ops. The MLIR reader and writer, the law
// language, the interpreter, the analyses of ranges and the cost model all read it.
type OpInfo struct {
	Name string // in printed programs and in laws
	// Signature has a letter for each operand and then one for the result: F for
	// a float, I for an integer and B for an I1. A lower-case letter stands for one
	// type throughout: n for a number, w for a word of bits, a for any.
	Signature string
	Internal  bool // whether only the compiler writes it, so that laws cannot

	// FloatOp and IntOp are the MLIR ops that mean the same on floats and on
	// integers. Further names, after a |, are read but not written.
	FloatOp, IntOp string

	// These compute it on operands that have been widened, and ignore one that it
	// does not have. For a primitive, that is its meaning once the result is rounded or
	// wrapped. A composite means its expansion, which Float is close to.
	Float    func(x, y float64) float64
	Signed   func(x, y int64) int64
	Unsigned func(x, y uint64) uint64
	Dot      *Dot

	// Definition gives its value over the reals in the law language, in terms of
	// x, y and z. Only the few functions that the law checker knows have none.
	Definition string

	Rounds     bool      // whether a primitive of floats can be inexact
	Underflows bool      // whether normal operands can give less than a normal number
	Monotone   bool      // whether it only rises, or only falls, over its domain
	Domain     *Interval // of its first operand, inside which it is smooth; nil for everything
	Jumps      []int     // the float operands in which it is not continuous
	Divisors   []int     // the integer operands that must not be zero

	floatSlots, intSlots float64 // where they are not the usual
	free                 bool    // whether it mostly becomes part of another instruction
}

// An Interval is the numbers between two ends.
type Interval struct{ Lo, Hi float64 }

// Issue slots of a vector unit, as recent x86 cores roughly share them.
const (
	extremumSlots      = 3  // NaN and signed zeros take two instructions more
	divideSlots        = 10 // the divider is hardly pipelined
	integerDivideSlots = 60 // through f64, or lane by lane
	compositeSlots     = 15 // as the expansions of exp, tanh and erf
)

// A Dot declares a dot-product instruction by its meaning. Each of two I32 operands
// packs [Dot.Group] elements. Their products are added to a third operand, the highest first.
//
// A sum of integers wraps. One of floats is rounded after each product as by
// OpFMA, and operands and results below the normal numbers become zeros of their sign.
type Dot struct {
	Form, Tag    string // what plans call the form of a fold that uses it, and that form's tensors
	Elem, Sum    DType
	Unsigned     [2]bool    // of each operand's elements
	Needs        *Extension // for it to be one instruction
	SlotsWithout float64    // its cost otherwise
}

// Group returns the number of elements in an operand.
func (d *Dot) Group() int { return I32.Bits() / d.Elem.Bits() }

// Unpack returns element i, from the highest, of a dot product's operand 0 or 1, as
// the bits of a value of the sum's type. It computes by applying ops with a constant.
func Unpack[V any](d *Dot, operand, i int, word V, with func(Op, V, int) V) V {
	spare := I32.Bits() - d.Elem.Bits()
	if i > 0 {
		word = with(OpShl, word, i*d.Elem.Bits())
	}
	switch {
	case d.Elem == BF16: // the high half of an F32
		return with(OpAnd, word, -1<<spare)
	case d.Unsigned[operand]:
		return with(OpShrU, word, spare)
	}
	return with(OpShr, word, spare)
}

// Info returns the op's row, which must not be changed.
func (op Op) Info() *OpInfo { return &ops[op] }

// ScalarOps returns the primitives and then the composites.
func ScalarOps() []Op {
	var all []Op
	for op := OpAdd; op < opCount; op++ {
		all = append(all, op)
	}
	return all
}

// OpNamed returns the primitive or composite of that name, or 0.
func OpNamed(name string) Op {
	for op := OpAdd; op < opCount; op++ {
		if ops[op].Name == name {
			return op
		}
	}
	return 0
}

// Dots returns the dot products.
func Dots() (all []Op) {
	for _, op := range ScalarOps() {
		if op.IsDot() {
			all = append(all, op)
		}
	}
	return all
}

// String returns the op's name.
func (op Op) String() string { return ops[op].Name }

// Arity returns the number of operands of a primitive or composite.
func (op Op) Arity() int { return max(len(ops[op].Signature)-1, 0) }

// Takes reports whether the first operand of a primitive or composite may have type t.
func (op Op) Takes(t DType) bool {
	switch letter := ops[op].Signature[0]; letter {
	case 'n', 'a':
		return true
	case 'B':
		return t == I1
	default:
		return t.IsFloat() == (letter == 'F')
	}
}

// IsUniform reports whether a primitive or composite has operands and a result all of one type.
func (op Op) IsUniform() bool {
	signature := ops[op].Signature
	return strings.Trim(signature, signature[:1]) == "" && !op.IsCast() && !op.IsDot()
}

// Spellings returns the MLIR ops that mean op on type t. The first is the one to write.
func (op Op) Spellings(t DType) []string {
	names := ops[op].IntOp
	if t.IsFloat() {
		names = ops[op].FloatOp
	}
	return strings.FieldsFunc(names, func(r rune) bool { return r == '|' })
}

// Slots returns about how many issue slots of a vector unit op takes, for a result of type t.
func (op Op) Slots(t DType) float64 {
	row, usual := &ops[op], 1.0
	switch {
	case row.free:
		return 0
	case op.IsComposite():
		usual = compositeSlots
	}
	if t.IsFloat() {
		return cmp.Or(row.floatSlots, usual)
	}
	return cmp.Or(row.intSlots, usual)
}

// IsPrimitive reports whether a back end implements op directly.
func (op Op) IsPrimitive() bool { return OpAdd <= op && op <= OpBitcast }

// IsComposite reports whether op is defined by an expansion into primitives.
func (op Op) IsComposite() bool { return op > OpBitcast }

// IsComparison reports whether op compares two values and yields an I1.
func (op Op) IsComparison() bool { return OpEq <= op && op <= OpLeU }

// IsCast reports whether op gives its operand another type.
func (op Op) IsCast() bool { return OpConvert <= op && op <= OpBitcast }

// IsDot reports whether op is a [Dot].
func (op Op) IsDot() bool { return ops[op].Dot != nil }
