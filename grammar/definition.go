package grammar

import (
	"strconv"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/lawloom/lawloom/ir"
)

// definitions holds each [ir.OpInfo.Definition], parsed.
var definitions = sync.OnceValue(func() map[ir.Op]*Expr {
	all := map[ir.Op]*Expr{}
	for _, op := range ir.ScalarOps() {
		if text := op.Info().Definition; text != "" {
			all[op] = new(Expr)
			if tokens, err := lexer.Upgrade(&stream{tokens: scan(text)}); err != nil || all[op].Parse(tokens) != nil || !tokens.Peek().EOF() {
				panic("grammar: the definition of " + op.String() + " is no term")
			}
		}
	}
	return all
})

// Define returns op(args) over the reals, in functions that have no definition of their own. Numbers are F64.
func Define(op ir.Op, args ...*ir.Expr) *ir.Expr {
	if e := definitions()[op]; e != nil {
		return e.defined(args)
	}
	return ir.Apply(op, args...)
}

// defined returns a part of a definition, with values for x, y and z.
func (e *Expr) defined(xyz []*ir.Expr) *ir.Expr {
	args := make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.defined(xyz)
	}
	name := e.Word.Text
	switch e.Form {
	case Number:
		v, _ := strconv.ParseFloat(name, 64)
		return ir.Number(ir.F64, v)
	case Name:
		return xyz[strings.Index("xyz", name)]
	case Brackets:
		return args[0]
	case Negation:
		name = "neg"
	case Infix:
		name = infixes[name].function
	case Call, Element, Fold:
	}
	return Define(ir.OpNamed(name), args...)
}
