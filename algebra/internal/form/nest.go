package form

// The parts of a form that are loop nests, in which a point may read what an earlier one has stored.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// NewNestBuilder starts a form of a loop nest, in the loops of one of its statements. It has no [Builder.Finish].
func NewNestBuilder(g *Graph, nest *ir.Stage, loops []ir.Loop, name string) *Builder {
	return NewBuilder(&Fold{Stage: &ir.Stage{Loops: loops, Outputs: nest.Outputs, Sources: nest.Sources}, Graph: g}, name)
}

// Element returns the read of a new tensor that has a dimension for each of the loops.
func (b *Builder) Element(suffix string, t ir.DType, dims []int) *ir.Expr {
	tensor := &ir.Tensor{Name: b.name + suffix, Type: t}
	var index []ir.Affine
	for _, id := range b.proper(dims) {
		index, tensor.Shape = append(index, ir.Var(id)), append(tensor.Shape, b.loops[id].Hi)
	}
	return ir.Read(tensor, index...)
}

// Initial restates a value as the initial one of a tensor that has a dimension for each of the loops.
func (b *Builder) Initial(dims []int, value *ir.Expr) *ir.Expr {
	at := Values{}
	for d, id := range b.proper(dims) {
		at[id] = ir.Var(d)
	}
	return at.In(value)
}

// Define adds a map that stores a value throughout a tensor. The element's indices are plain loops.
func (b *Builder) Define(s Store) {
	var loops []int
	for _, a := range s.Element.Index {
		loops = append(loops, List(ir.LoopsOf(a))...)
	}
	b.add(loops, ir.Output{Tensor: s.Element.Tensor, Index: s.Element.Index, Value: s.Value})
}

// Refine puts other stages in place of the last one.
func (b *Builder) Refine(stages []*ir.Stage) {
	b.stages = slices.Concat(b.stages[:len(b.stages)-1], stages)
}

// A Span is the iterations [Lo, Hi) of a loop.
type Span struct {
	Loop   int
	Lo, Hi ir.Affine
}

// Spans returns the whole of each loop, but for those of which a part is given.
func (b *Builder) Spans(loops []int, parts ...Span) []Span {
	spans := make([]Span, len(loops))
	for i, id := range loops {
		if at := slices.IndexFunc(parts, func(s Span) bool { return s.Loop == id }); at >= 0 {
			spans[i] = parts[at]
		} else {
			spans[i] = Span{Loop: id, Hi: b.Size(id)}
		}
	}
	return spans
}

// A Store gives a value to an element, which is named by its read.
type Store struct {
	Element, Value *ir.Expr
	Where          []ir.Affine // conditions on sizes, in a nest
}

// A Nest is a loop nest under construction.
type Nest struct{ stage *ir.Stage }

// Nest adds a loop nest. Its tensors have no initial values but those given.
func (b *Builder) Nest(initial ...ir.Output) Nest {
	n := Nest{&ir.Stage{Outputs: slices.Clone(initial), Sources: b.source.Sources}}
	b.stages = append(b.stages, n.stage)
	return n
}

// Sweep appends loops, at each point of which some stores are made in turn.
func (n Nest) Sweep(spans []Span, stores ...Store) {
	var loops []ir.Loop
	at := Values{}
	for _, s := range spans {
		count := s.Hi.Sub(s.Lo)
		if at[s.Loop] = s.Lo; count.IsFixed() && count.Const < 1 {
			return
		} else if !count.Equal(ir.Fixed(1)) {
			at[s.Loop], loops = ir.Var(len(loops)), append(loops, ir.Loop{Lo: s.Lo, Hi: s.Hi})
		}
	}
	first := len(n.stage.Statements)
	for i, s := range stores {
		element := at.In(s.Element)
		st := ir.Statement{Loops: loops, Where: s.Where, Place: make([]int, len(loops)+1), Tensor: element.Tensor, Index: element.Index}
		st.Place[0], st.Value = first, at.In(s.Value).Simplify(st.Bounds)
		if st.Place[len(loops)] += i; len(n.stage.Sources) > 0 {
			st.Source = n.stage.Sources[0]
		}
		if n.stage.Statements = append(n.stage.Statements, st); !n.stage.Defines(st.Tensor) {
			n.stage.Outputs = append(n.stage.Outputs, ir.Output{Tensor: st.Tensor})
		}
	}
}
