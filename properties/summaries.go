package properties

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

// This file turns a resolved summary into expressions. Each element of an array becomes a part of its own.

// mostElements bounds the arrays of a summary together. Checking steps through pieces that are as long as its state.
const mostElements = 16

var errElements = fmt.Errorf("has arrays of more than %d elements in all, or an empty one", mostElements)

// A part is an input of a summary, or a part of its state.
type part struct {
	name  string
	typ   grammar.Word
	shape []ir.Affine
}

// bind brings parts into scope after a prefix, and returns their elements as variables. Those are numbered leaves.
func (b bindings) bind(prefix string, parts []part, leaf func(ir.DType, int) *ir.Expr, elements map[*ir.Tensor][]*ir.Expr) (vars []Variable) {
	for _, p := range parts {
		t := b.variable(prefix+p.name, p.typ, p.shape)
		for _, name := range b.Unroll().Names(t) {
			elements[t], vars = append(elements[t], leaf(t.Type, len(vars))), append(vars, Variable{name, t.Type})
		}
	}
	return vars
}

// each writes out a term at every value of some indices.
func (b bindings) each(over ir.LoopSet, term *grammar.Expr, elements map[*ir.Tensor][]*ir.Expr) (values []*ir.Expr) {
	e := b.term(term)
	u := b.Unroll()
	u.Elements = elements
	u.Each(over, func() { values = append(values, u.Term(e)) })
	b.err = cmp.Or(b.err, u.Err)
	return values
}

func translateSummary(f *grammar.File, d *grammar.Decl) (*DeclaredSummary, error) {
	s := &DeclaredSummary{Name: d.Summary.Name.Text, Ordered: d.Summary.Ordered, Span: f.Span(d.Summary.Name)}
	sig, b := signatureOf(d.Summary.Inputs), newBindings()
	var inputs, state []part
	for _, g := range d.Summary.Inputs {
		for _, name := range g.Names {
			inputs = append(inputs, part{name.Text, g.Type, b.indices(g.Shape)})
		}
	}
	for _, written := range d.Summary.State {
		inner, p := b.inner(), part{name: written.Name.Text, typ: *written.Type}
		over, _ := inner.ranges(written.Ranges)
		for id := range over.All {
			p.shape = append(p.shape, b.Indices[id].End)
		}
		sig.add(p.typ)
		state, s.Init = append(state, p), append(s.Init, inner.each(over, written.Init, nil)...)
	}
	if err := cmp.Or(b.err, countElements(slices.Concat(inputs, state))); err != nil {
		return s, err
	}
	for i, init := range s.Init {
		bits, _ := interp.Eval(init) // only a division by zero fails, and then the checker does
		s.Init[i] = ir.Const(init.Type, bits)
	}
	elements := map[*ir.Tensor][]*ir.Expr{}
	s.Inputs, s.State = b.bind("", inputs, ir.Param, elements), b.bind("", state, ir.Acc, elements)
	s.Step = b.assigned(state, d.Summary.Step, elements)
	clear(b.names)
	b.bind("left.", state, ir.Acc, elements)
	b.bind("right.", state, ir.Param, elements)
	if s.Merge = b.assigned(state, d.Summary.Merge, elements); b.err != nil {
		return s, b.err
	}
	all := slices.Concat(s.Init, s.Step, s.Merge)
	s.Exact, s.Types = d.Exact || !hasFloats(all...), holding(sig.types, all)
	return s.mergingEmpties(), nil
}

func countElements(parts []part) error {
	total := 0
	for _, p := range parts {
		count := min(len(p.shape), 1)
		for _, size := range p.shape {
			if count *= size.Const; count < 1 || count > mostElements {
				return errElements
			}
		}
		total += count
	}
	if total > mostElements {
		return errElements
	}
	return nil
}

// assigned returns the next value of each element of the state.
func (b bindings) assigned(state []part, all []*grammar.Assignment, elements map[*ir.Tensor][]*ir.Expr) (values []*ir.Expr) {
	for _, p := range state {
		a := all[slices.IndexFunc(all, func(a *grammar.Assignment) bool { return a.Name.Text == p.name })]
		inner, over := b.inner(), ir.LoopSet(0)
		for d, name := range a.Indices {
			over |= inner.newIndex(name.Text, p.shape[d])
		}
		values = append(values, inner.each(over, a.Value, elements)...)
	}
	return values
}
