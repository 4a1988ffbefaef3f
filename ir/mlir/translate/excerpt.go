package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A Scope is one part of a file, from which excerpts are translated.
type Scope struct{ program *program }

// NewScope returns the scope of a part's ops.
func NewScope(ops []*syntax.Op) Scope { return Scope{newProgram(ops)} }

// An Excerpt is some ops of one block, to be taken for a function of their own.
type Excerpt struct {
	Function *syntax.Op // that holds them, or nil
	Ops      []*syntax.Op
	Needed   []*syntax.Value // those of their results that others use
	// Definition returns the op that defines a value from elsewhere, if that is
	// to be translated too, or nil if the value is an argument. The depth counts
	// the definitions that led to it.
	Definition func(v *syntax.Value, depth int) *syntax.Op
}

// A Translation is the graph of an excerpt, with a value for each of its ports.
type Translation struct {
	Graph   *ir.Graph
	Args    []*syntax.Value
	Results []*syntax.Value  // the needed values, and then the memrefs among Args that are written
	Sizes   map[int]*ir.Expr // what the symbols that are no argument's size stand for
	// Followed holds the definitions that the graph has taken in.
	Followed []*syntax.Op
}

// Translate returns the graph of an excerpt. Dynamic sizes are symbols.
func (s Scope) Translate(x Excerpt) (*Translation, error) {
	p := *s.program
	p.seen, p.entered = map[*syntax.Op]bool{}, map[*syntax.Op]bool{}
	p.isExcerpt = true
	e := &excerpter{translator: newTranslator(&p, "region", false), excerpt: x}
	if x.Function != nil {
		e.env.calls = []*syntax.Op{x.Function}
	}
	if failure := build.Catch(e.all); failure != nil {
		return nil, failure
	}
	return &e.out, nil
}

type excerpter struct {
	*translator
	excerpt Excerpt
	out     Translation
}

func (e *excerpter) all() {
	for _, op := range e.excerpt.Ops {
		e.take(op, 0)
	}
	e.out.Results = slices.Clone(e.excerpt.Needed)
	for i, arg := range e.out.Args {
		if v, ok := e.env.values[arg].(*view); ok && v.buffer.Contents != e.graph.Args[i].Tensor {
			e.out.Results = append(e.out.Results, arg)
		}
	}
	e.out.Graph = e.finish(each(e.out.Results, e.lookup))
	e.out.Sizes = e.sizes.Computed()
}

// take translates an op, after whatever it uses from outside itself.
func (e *excerpter) take(op *syntax.Op, depth int) {
	own := map[*syntax.Value]bool{}
	for inner := range op.Tree {
		for _, v := range slices.Concat(inner.Operands, inner.Results) {
			e.op.Op = inner
			e.checkType(v)
		}
		for _, v := range inner.Operands {
			if !own[v] && e.env.values[v] == nil {
				e.obtain(inner, v, depth)
			}
		}
		for _, v := range inner.Results {
			own[v] = true
		}
		for _, block := range slices.Concat(inner.Regions...) {
			for _, v := range block.Args {
				own[v] = true
			}
		}
	}
	e.translate(op)
}

// checkType fails unless the elements of a value lie where its shape and strides say.
func (e *excerpter) checkType(v *syntax.Value) {
	t := v.Type
	if t == nil {
		return
	}
	if _, mapped := t.Layout.(*syntax.Map); t.Special || mapped && !isRowMajor(t.Layout, ir.Shape(t.Shape...)) {
		e.fail("%s has an encoding, a memory space or a layout that is not strided", v.Name)
	}
	if t.Name == "vector" {
		e.fail("the type %s is not supported", t)
	} else if isTensor(t) || t.IsMemRef() {
		t = t.Elem
	}
	if isNarrow(v) {
		e.fail("the type %s is not supported", t.Name)
	}
	if v.Type.Unranked {
		e.fail("the type %s has no rank, which is not supported", v.Type)
	}
}

func (e *excerpter) obtain(user *syntax.Op, v *syntax.Value, depth int) {
	if op := e.excerpt.Definition(v, depth); op != nil {
		e.take(op, depth+1)
		e.out.Followed = append(e.out.Followed, op)
		return
	}
	e.op.Op = user
	e.env.values[v], e.out.Args = e.unknown(v.Name, typeOf(v, user), nil), append(e.out.Args, v)
}

// typeOf returns the type of an operand, or nil. The text may leave out that of
// an opaque op's result where it is a size or a position.
func typeOf(v *syntax.Value, user *syntax.Op) *syntax.Type {
	takesElements := user.Name == "tensor.from_elements" || user.Name == "tensor.splat" || user.Name == "tensor.insert" || user.Name == "cf.assert" || user.Name == "scf.if"
	if v.Type == nil && !takesElements {
		return &syntax.Type{Name: "index"}
	}
	return v.Type
}
