package grammar

import (
	"strings"
	"sync"

	"github.com/lawloom/lawloom/ir"
)

// A function is what a term can apply. Its signature is as in [ir.OpInfo].
type function struct {
	name      string // its first name, which is also its name in the compiler's IR
	signature string
}

var kindsOfLetter = map[byte][]Kind{
	'F': {Float}, 'I': {Int}, 'B': {Bool},
	'n': {Float, Int}, 'w': {Int, Bool}, 'a': {Float, Int, Bool},
}

// functions indexes the ops by their own names and by MLIR's, without the dialect.
var functions = sync.OnceValue(func() map[string]function {
	index := map[string]function{}
	for _, op := range ir.ScalarOps() {
		if op.Info().Internal {
			continue
		}
		f := function{op.String(), op.Info().Signature}
		index[f.name] = f
		for _, t := range []ir.DType{ir.F32, ir.I32} {
			if names := op.Spellings(t); len(names) > 0 && op.IsUniform() {
				index[names[0][strings.Index(names[0], ".")+1:]] = f
			}
		}
	}
	index["pow"], index["fma"] = index["powf"], function{"fma", "FFFF"} // as in MLIR, only floats have it
	index["ne"], index["gt"], index["ge"] = function{"ne", "aaB"}, function{"gt", "nnB"}, function{"ge", "nnB"}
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
