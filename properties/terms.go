package properties

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/indexed"
)

// This file turns resolved terms into expressions, as package indexed describes them. Calls of named functions are written out.

const (
	mostIndices = 60      // of a declaration, each of which is a bit of an ir.LoopSet
	mostWritten = 1 << 14 // parts of a declaration, which functions that call functions could double with each line
)

var errIndices = fmt.Errorf("has more than %d indices when written out", mostIndices)

// A binding is what a name stands for: a value, an array, or else an index.
type binding struct {
	value *ir.Expr
	array *ir.Tensor
	index ir.Affine
}

// bindings is the names in scope at a place of a declaration.
type bindings struct {
	names map[string]binding
	*translation
}

// A translation is what a declaration has come to so far.
type translation struct {
	indexed.Terms
	parts int
	err   error
}

func newBindings() bindings {
	return bindings{map[string]binding{}, &translation{Terms: indexed.Terms{Folds: map[*ir.Tensor]*indexed.Fold{}}}}
}

func (b bindings) inner() bindings { return bindings{maps.Clone(b.names), b.translation} }

func (b bindings) has(name string) bool {
	_, ok := b.names[name]
	return ok
}

func (b bindings) term(e *grammar.Expr) *ir.Expr {
	t, bound := canonical[e.Kind], b.names[e.Word.Text]
	if b.parts++; b.parts > mostWritten {
		b.err = cmp.Or(b.err, indexed.ErrTooLarge)
	}
	switch c := b.constant(e, t); {
	case b.err != nil:
		return ir.Const(t, 0)
	case c != nil:
		return c
	case e.Form == grammar.Name && bound.value != nil:
		return bound.value
	case e.Form == grammar.Name && b.has(e.Word.Text):
		return ir.Cast(ir.OpConvert, t, ir.IndexValue(bound.index))
	case e.Form == grammar.Name: // pi, which no constant holds
		return ir.Apply(ir.OpAcos, ir.Number(ir.F64, -1))
	case e.Form == grammar.Brackets:
		return b.term(e.Args[0])
	case e.Form == grammar.Element:
		return ir.Read(bound.array, b.indices(e.Args)...)
	case e.Form == grammar.Fold:
		return b.inner().fold(e)
	case e.Named != nil:
		return b.call(e)
	case e.Args[0].Kind == grammar.Index:
		return comparison(e.Function, b.index(e.Args[0]).Sub(b.index(e.Args[1])))
	}
	args := make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = b.term(arg)
	}
	switch {
	case grammar.KindOf(e.Function) == 0:
		return apply(e.Function, args...)
	case args[0].Type == ir.I1:
		return ir.Cast(ir.OpConvertU, t, args[0])
	}
	return ir.Cast(ir.OpConvert, t, args[0])
}

// comparison returns whether two indices compare so, given the first less the second.
func comparison(function string, excess ir.Affine) *ir.Expr {
	lack := excess.Times(-1)
	if function == "ne" {
		return ir.Apply(ir.OpNot, comparison("eq", excess))
	}
	conditions := map[string][]ir.Affine{"eq": {excess, lack}, "ge": {excess}, "gt": {excess.Plus(-1)}, "le": {lack}, "lt": {lack.Plus(-1)}}
	return ir.Guard(conditions[function], isTrue, ir.Const(ir.I1, 0))
}

func (b bindings) index(e *grammar.Expr) ir.Affine {
	switch args := b.indices(e.Args); {
	case e.Form == grammar.Number:
		n, _ := strconv.Atoi(e.Word.Text) // it was resolved
		return ir.Fixed(n)
	case e.Form == grammar.Name:
		if !b.has(e.Word.Text) { // a size, in the first shape that has it
			b.size(e.Word.Text)
		}
		return b.names[e.Word.Text].index
	case e.Form == grammar.Brackets:
		return args[0]
	case e.Form == grammar.Negation:
		return args[0].Times(-1)
	case e.Word.Text == "+":
		return args[0].Add(args[1])
	case e.Word.Text == "-":
		return args[0].Sub(args[1])
	case e.Word.Text == "floordiv":
		return args[0].FloorDiv(args[1].Const)
	case e.Word.Text == "rem":
		return args[0].Mod(args[1].Const)
	case args[0].IsFixed():
		return args[1].Times(args[0].Const)
	default:
		return args[0].Times(args[1].Const)
	}
}

func (b bindings) indices(terms []*grammar.Expr) []ir.Affine {
	all := make([]ir.Affine, len(terms))
	for i, e := range terms {
		all[i] = b.index(e)
	}
	return all
}

func (b bindings) size(name string) {
	b.names[name], b.Sizes = binding{index: ir.Symbol(len(b.Sizes))}, append(b.Sizes, name)
}

// newIndex brings an index into scope, and returns the set of it.
func (b bindings) newIndex(name string, end ir.Affine) ir.LoopSet {
	if b.names[name] = (binding{}); len(b.Indices) == mostIndices {
		b.err = cmp.Or(b.err, errIndices)
		return 0
	}
	b.names[name], b.Indices = binding{index: ir.Var(len(b.Indices))}, append(b.Indices, indexed.Index{Name: name, End: end})
	return 1 << (len(b.Indices) - 1)
}

// ranges brings the indices of some ranges into scope, and returns them with the conditions among those.
func (b bindings) ranges(all []*grammar.Expr) (over ir.LoopSet, where []*ir.Expr) {
	for _, e := range all {
		switch {
		case !e.Binds:
			where = append(where, b.term(e))
		case e.Word.Text == "<":
			over |= b.newIndex(e.Args[0].Word.Text, b.index(e.Args[1]))
		default:
			over |= b.newIndex(e.Args[0].Word.Text, b.index(e.Args[1]).Plus(1))
		}
	}
	return over, where
}

func (b bindings) fold(e *grammar.Expr) *ir.Expr {
	f, last := &indexed.Fold{Name: e.Word.Text, Op: ir.OpNamed(e.Function)}, len(e.Args)-1
	f.Over, f.Where = b.ranges(e.Args[:last])
	f.Term = b.term(e.Args[last])
	stand := &ir.Tensor{Name: fmt.Sprint("fold.", len(b.Folds)), Type: f.Term.Type}
	b.Folds[stand] = f
	return ir.Read(stand)
}

// call writes out a named function.
func (b bindings) call(e *grammar.Expr) *ir.Expr {
	inside, args := bindings{map[string]binding{}, b.translation}, e.Args
	for _, g := range e.Named.Params {
		for _, name := range g.Names {
			switch arg := args[0]; {
			case arg.Kind == grammar.Index:
				inside.names[name.Text] = binding{index: b.index(arg)}
			case g.Shape == nil:
				inside.names[name.Text] = binding{value: b.term(arg)}
			default:
				inside.names[name.Text] = b.names[arg.Word.Text]
				for d, size := range g.Shape {
					if !inside.has(size.Word.Text) {
						inside.names[size.Word.Text] = binding{index: b.names[arg.Word.Text].array.Shape[d]}
					}
				}
			}
			args = args[1:]
		}
	}
	return inside.term(e.Named.Body)
}

// variable brings one into scope, as a tensor.
func (b bindings) variable(name string, typ grammar.Word, shape []ir.Affine) *ir.Tensor {
	t := &ir.Tensor{Name: name, Type: canonical[grammar.KindOf(typ.Text)], Shape: shape}
	if b.names[name] = (binding{array: t}); len(shape) == 0 {
		b.names[name] = binding{value: ir.Read(t)}
	}
	return t
}

// scalars writes out the folds of terms that have no sizes.
func (b bindings) scalars(terms []*ir.Expr) ([]*ir.Expr, error) {
	u := b.Unroll()
	for i, e := range terms {
		terms[i] = u.Term(e)
	}
	return terms, cmp.Or(b.err, u.Err)
}
