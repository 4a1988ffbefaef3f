package splice

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// RewrittenMark is the attribute of the Linalg ops that laws have been applied to.
const RewrittenMark = "lawloom.rewritten"

// A Reduction is an op that reduces a vector or a tile.
type Reduction struct {
	Op, Core *syntax.Op // they differ if Op is a vector.mask
	Inputs   []*syntax.Value
	start    *syntax.Value // its accumulator, if it has one
	Mask     *syntax.Value
	extract  *syntax.Op // that makes a scalar of its result, if any

	Maps  [][]ir.Affine // of a Linalg op: for its inputs, and then for the lanes
	Lanes Layout
	Used  []string // how much of each dimension an iteration fills, if that may be less than all
}

// A Layout says how partial results are carried.
type Layout struct {
	Type  syntax.Type
	Out   []int           // for each dimension of the result, that of the lanes, or -1
	Sizes []*syntax.Value // for each dynamic dimension that is reduced
}

func (l Layout) equal(m Layout) bool {
	return l.Type.String() == m.Type.String() && slices.Equal(l.Out, m.Out) && slices.Equal(l.Sizes, m.Sizes)
}

// reductionOf returns the reduction that op is, or nil.
func reductionOf(op *syntax.Op) *Reduction {
	r, n := &Reduction{Op: op, Core: op}, len(op.Operands)
	if op.Name == "vector.mask" && n == 1 {
		if inside := slices.Collect(op.Children); len(inside) > 0 {
			r.Core, r.Mask = inside[0], op.Operands[0]
		}
	}
	iterators, _ := op.Attrs.Get("iterator_types").(syntax.List)
	reduces := slices.ContainsFunc(iterators, func(a syntax.Attr) bool { return syntax.WordOf(a) == "reduction" })
	switch name, operands := r.Core.Name, r.Core.Operands; {
	case len(op.Results) == 0 || len(operands) == 0 || op.Attrs.Get(RewrittenMark) != nil:
		return nil
	case name == "vector.reduction" || name == "vector.multi_reduction":
		if r.Inputs = operands[:1]; len(operands) > 1 {
			r.start = operands[1]
		}
	case r.Mask == nil && n > len(op.Results) && (name == "linalg.reduce" || name == "linalg.generic" && reduces):
		r.Inputs = operands[:n-len(op.Results)]
	default:
		return nil
	}
	return r
}

// vectorKinds gives the arith op that each kind of the vector dialect stands for, on floats and on integers.
var vectorKinds = map[string][2]string{
	"add": {"addf", "addi"}, "mul": {"mulf", "muli"},
	"maximumf": {"maximumf"}, "minimumf": {"minimumf"}, "maxnumf": {"maxnumf"}, "minnumf": {"minnumf"},
	"maxsi": {1: "maxsi"}, "minsi": {1: "minsi"}, "maxui": {1: "maxui"}, "minui": {1: "minui"},
	"and": {1: "andi"}, "or": {1: "ori"}, "xor": {1: "xori"},
}

// foldOf states a reduction as a stage.
func (a *Accumulation) foldOf(r *Reduction) (*ir.Stage, error) {
	if r.Op.IsLinalg() {
		s, _, err := a.stageOf(r.Op)
		return s, err
	}
	kind, element := r.Core.Attrs.Word("kind"), r.Lanes.Type.Elem
	t, known := element.DType()
	name := vectorKinds[kind][1]
	if t.IsFloat() {
		name = vectorKinds[kind][0]
	}
	if !known || name == "" || element.Name != "index" && element.Name != t.String() {
		return nil, fmt.Errorf("the kind %q is not supported on %s", kind, element)
	}
	terms := &ir.Tensor{Name: r.Inputs[0].Name, Type: t, Shape: []ir.Affine{ir.Symbol(0)}}
	return &ir.Stage{
		Loops: ir.Box(terms.Shape...), Sources: []ir.Source{{Op: r.Core.Name, Span: r.Op.Span}},
		Outputs: []ir.Output{{
			Tensor: &ir.Tensor{Name: a.Argument().Name, Type: t}, Init: ir.Read(&ir.Tensor{Name: a.Initial().Name, Type: t}),
			Value: ir.Apply(translate.Operator("arith."+name), ir.Acc(t, 0), ir.Read(terms, ir.Var(0))),
		}},
	}, nil
}

var errLocal = errors.New("the reduction is already local to a lane")

// layOut chooses the lanes of a reduction: one for each element of what it reduces.
func (a *Accumulation) layOut(r *Reduction) error {
	if r.Op.IsLinalg() {
		return a.layOutTile(r)
	}
	t := r.Inputs[0].Type
	if t == nil || t.Name != "vector" || slices.Contains(t.Shape, syntax.Dynamic) {
		return errors.New("only vectors of a fixed size are supported")
	}
	if r.Lanes.Type = *t; r.Core.Name == "vector.multi_reduction" {
		r.Lanes.Out = kept(len(t.Shape), r.Core.Attrs.Get("reduction_dims"))
	}
	if !r.Lanes.crosses() {
		return errLocal
	}
	return nil
}

// kept returns the dimensions of a rank that a list does not have.
func kept(rank int, list syntax.Attr) (dims []int) {
	reduced, _ := list.(syntax.List)
	for d := range rank {
		if !slices.ContainsFunc(reduced, func(a syntax.Attr) bool {
			n, ok := integerOf(a)
			return ok && n == d
		}) {
			dims = append(dims, d)
		}
	}
	return dims
}

// crosses reports whether the dimension that lies along the lanes is reduced.
func (l Layout) crosses() bool {
	for d, size := range slices.Backward(l.Type.Shape) {
		if size != 1 {
			return !slices.Contains(l.Out, d)
		}
	}
	return false
}

func (a *Accumulation) layOutTile(r *Reduction) error {
	if len(r.Op.Results) > 1 {
		return fmt.Errorf("line %d reduces several values together", r.Op.Span.Line())
	}
	if mentions(r.Op, isMemRef) {
		return fmt.Errorf("line %d reads memory", r.Op.Span.Line())
	}
	if _, _, err := a.stageOf(r.Op); err != nil {
		return err
	}
	loops, maps := indexingOf(r.Op)
	plain := func(x ir.Affine) bool { _, ok := x.AsVar(); return ok || x.Equal(ir.Affine{}) }
	if slices.ContainsFunc(slices.Concat(maps...), func(x ir.Affine) bool { return !plain(x) }) {
		return fmt.Errorf("line %d has an index that is not a plain loop", r.Op.Span.Line())
	}
	// The tile is an input that has an element for each point. Without one, as in a matrix product, the lanes are the result's.
	for i, tile := range r.Inputs {
		if len(maps[i]) != loops || ir.LoopsOf(maps[i]...).Len() != loops {
			continue
		}
		r.Lanes = Layout{Type: syntax.Type{Name: "tensor", Elem: r.start.Type.Elem, Shape: slices.Clone(tile.Type.Shape)}}
		for _, x := range maps[len(r.Inputs)] {
			r.Lanes.Out = append(r.Lanes.Out, slices.IndexFunc(maps[i], x.Equal))
		}
		if r.Lanes.crosses() {
			r.Maps = append(slices.Clone(maps[:len(r.Inputs)]), maps[i])
			return a.sizeLanes(r, tile)
		}
	}
	return errLocal
}

// indexingOf returns the number of loops and the maps of a linalg.reduce or linalg.generic that the reader has accepted.
func indexingOf(op *syntax.Op) (loops int, maps [][]ir.Affine) {
	if op.Name == "linalg.generic" {
		for _, m := range op.Attrs.Get("indexing_maps").(syntax.List) {
			loops, maps = m.(*syntax.Map).Dims, append(maps, m.(*syntax.Map).Results)
		}
		return loops, maps
	}
	loops = len(op.Operands[0].Type.Shape)
	var out []ir.Affine
	for _, d := range kept(loops, op.Attrs.Get("dimensions")) {
		out = append(out, ir.Var(d))
	}
	return loops, append(slices.Repeat([][]ir.Affine{ir.Vars(loops)}, len(op.Operands)-1), out)
}

// sizeLanes settles the dynamic sizes of a tile's lanes before the loop. One
// that varies needs a bound, as the last tile of a tiled loop has.
func (a *Accumulation) sizeLanes(r *Reduction, tile *syntax.Value) error {
	shape := r.Lanes.Type.Shape
	r.Lanes.Sizes = make([]*syntax.Value, len(shape))
	for d := range shape {
		if place := slices.Index(r.Lanes.Out, d); place >= 0 {
			shape[d] = r.start.Type.Shape[place]
			continue
		}
		if shape[d] != syntax.Dynamic {
			continue
		}
		size := a.sizeOf(tile, d)
		if size != nil && size.Span.Start < a.Loop.Span.Start {
			r.Lanes.Sizes[d] = size
			continue
		}
		if shape[d] = a.boundOf(size); shape[d] <= 0 {
			return fmt.Errorf("a size of %s is neither fixed before the loop nor the least of a constant and others", tile.Name)
		}
		if r.Used == nil {
			r.Used = make([]string, len(shape))
		}
		r.Used[d] = size.Name
	}
	return nil
}

// sizeOf returns the value that a dynamic size of a tensor was made with, or nil.
func (a *Accumulation) sizeOf(v *syntax.Value, d int) *syntax.Value {
	dynamic := func(list syntax.Attr) (n int) {
		items, _ := list.(syntax.List)
		for _, item := range items {
			if size, _ := integerOf(item); size == syntax.Dynamic {
				n++
			}
		}
		return n
	}
	op, operand := a.def[v], 0
	for _, size := range v.Type.Shape[:d] {
		if size == syntax.Dynamic {
			operand++
		}
	}
	switch {
	case op == nil || op.Opaque:
		return nil
	case op.Name == "tensor.extract_slice":
		operand += 1 + dynamic(op.Attrs.Get("static_offsets"))
	case op.Name != "tensor.empty":
		keeps := isArithmetic(op) || op.IsLinalg() && op.Attrs.Get("inner_dims_pos") == nil
		if keeps && len(op.Operands) >= len(op.Results) && tiedTo(op, v).Type != nil && slices.Equal(tiedTo(op, v).Type.Shape, v.Type.Shape) {
			return a.sizeOf(tiedTo(op, v), d)
		}
		return nil
	}
	if operand >= len(op.Operands) {
		return nil
	}
	return op.Operands[operand]
}

// boundOf returns a constant of which an affine.min takes the least, or 0.
func (a *Accumulation) boundOf(size *syntax.Value) int {
	if op := a.def[size]; op != nil && op.Name == "affine.min" {
		if m, ok := op.Attrs.Get("map").(*syntax.Map); ok && !m.Inexact {
			if i := slices.IndexFunc(m.Results, ir.Affine.IsFixed); i >= 0 {
				return m.Results[i].Const
			}
		}
	}
	return 0
}
