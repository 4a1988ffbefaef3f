package grammar

import (
	"strings"
	"sync"
)

// A function's signature has a letter for each operand and then one for the
// result. F, I and B are the kinds. Each lower-case letter stands for any one
// kind of several: n for a number, w for a word of bits, a for any.
type function struct {
	name      string // its first name, which is also its name in the compiler's IR
	signature string
}

var kindsOfLetter = map[byte][]Kind{
	'F': {Float}, 'I': {Int}, 'B': {Bool},
	'n': {Float, Int}, 'w': {Int, Bool}, 'a': {Float, Int, Bool},
}

// functionTable lists, for each signature, the functions that have it. A
// function's further names, which are MLIR's, follow its first after slashes.
var functionTable = []struct{ signature, names string }{
	{"nnn", "add/addf/addi sub/subf/subi mul/mulf/muli div/divf/divsi rem/remf/remsi powf/pow/ipowi"},
	{"nnn", "max/maximumf/maxsi min/minimumf/minsi"},
	{"nn", "neg/negf abs/absf/absi"},
	{"FFFF", "fma"},
	{"FFF", "maxnum/maxnumf minnum/minnumf copysign atan2"},
	{"FIF", "fpowi"},
	{"FF", "floor ceil trunc round roundeven sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p erf erfc"},
	{"FF", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"},
	{"III", "divu/divui remu/remui floordiv/floordivsi ceildiv/ceildivsi ceildivu/ceildivui maxu/maxui minu/minui"},
	{"III", "shl/shli shr/shrsi shru/shrui"},
	{"II", "ctlz cttz ctpop"},
	{"www", "and/andi or/ori xor/xori"},
	{"ww", "not"},
	{"aaB", "eq ne"},
	{"nnB", "lt le gt ge"},
	{"IIB", "ltu leu"},
	{"Baaa", "select"},
}

// functions indexes the table by every name.
var functions = sync.OnceValue(func() map[string]function {
	index := map[string]function{}
	for _, row := range functionTable {
		for entry := range strings.FieldsSeq(row.names) {
			names := strings.Split(entry, "/")
			for _, name := range names {
				index[name] = function{names[0], row.signature}
			}
		}
	}
	return index
})

func (f function) arity() int { return len(f.signature) - 1 }

// constants gives the kind of each named constant. A variable of the same name hides it.
var constants = map[string]Kind{
	"inf": Float, "nan": Float, "pi": Float, "lowest": Int, "highest": Int, "true": Bool, "false": Bool,
}

var typeKinds = map[string]Kind{
	"float": Float, "f16": Float, "bf16": Float, "f32": Float, "f64": Float,
	"int": Int, "i8": Int, "i16": Int, "i32": Int, "i64": Int,
	"bool": Bool,
}

// KindOf returns the kind of the named type, or 0 if there is no such type.
func KindOf(typeName string) Kind { return typeKinds[typeName] }
