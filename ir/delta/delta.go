// Package delta makes a graph write only what changes in its state.
//
// State is an argument that a result replaces. As written, each call computes the whole
// result. [InPlace] asks of each element whether it is just the argument's, by following
// the choices that lead to it, and gives a [Layout] that says what the caller must do in return.
//
// A state that grows is stored with that dimension outermost. The old elements then
// stay where they are, room to spare lies after them, and no stride depends on either.
//
// The new graph still means the whole result, whoever runs it. What was there before is the
// initial value of an [ir.Tensor] that is InPlace, and machine code leaves that out.
package delta

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/ir/poly"
)

// A Layout says how a state is passed.
type Layout struct {
	Method Method
	// Axis is the one dimension in which the result's size is not the argument's, or -1.
	// It comes first in both arrays, and the others follow in order.
	Axis int
	// Marked is the stored dimensions that the masks have, if there are any.
	Marked ir.LoopSet
}

// A Method is a way to get a state's new value. None changes the old, so a call may fail.
type Method int

// The methods.
const (
	// Whole computes every element of another array.
	Whole Method = iota
	// Append has the result start where the argument does, and writes only what lies beyond it.
	Append
	// Patch writes some rows of another array: those that change, and those that a further
	// argument marks as different in the two. A further result marks the former. So two arrays
	// and two masks take turns, and a mask of ones makes up for anything.
	Patch
)

// InPlace rewrites a graph, and gives a layout for each argument that is [ir.Graph.Replaced].
// The ports keep their places, and are followed by the masks of those that are patched.
func InPlace(g *ir.Graph) (*ir.Graph, []Layout) {
	count := g.Replaced
	if count == 0 {
		return g, nil
	}
	r := newRewriter(normal.Nests(g))
	layouts := make([]Layout, count)
	for i := range layouts {
		layouts[i] = r.rewrite(len(g.Args)-count+i, len(g.Results)-count+i)
	}
	for _, s := range r.source.Stages {
		if stages, replaced := r.replaced[s]; replaced {
			r.Stages = append(r.Stages, stages...)
		} else {
			r.Stages = append(r.Stages, s)
		}
	}
	r.Stages, r.Replaced = append(r.Stages, r.last...), 0
	return &r.Graph, layouts
}

// A rewriter holds the new graph, at first with only the stages that come before all others.
type rewriter struct {
	ir.Graph
	source    *ir.Graph
	producers map[*ir.Tensor]*ir.Stage
	replaced  map[*ir.Stage][]*ir.Stage
	last      []*ir.Stage
	names     map[string]bool
}

func newRewriter(g *ir.Graph) *rewriter {
	r := &rewriter{Graph: *g, source: g, producers: g.Producers(), replaced: map[*ir.Stage][]*ir.Stage{}, names: map[string]bool{}}
	r.Args, r.Results, r.Stages = slices.Clone(g.Args), slices.Clone(g.Results), nil
	for t := range g.Consumers() {
		r.names[t.Name] = true
	}
	for _, port := range slices.Concat(g.Args, g.Results) {
		r.names[port.Tensor.Name] = true
	}
	for t := range r.producers {
		r.names[t.Name] = true
	}
	return r
}

func (r *rewriter) tensor(name string, t ir.DType, shape []ir.Affine) *ir.Tensor {
	for r.names[name] {
		name += "_"
	}
	r.names[name] = true
	return &ir.Tensor{Name: name, Type: t, Shape: shape}
}

// A state is an argument and its result, as written and as stored.
type state struct {
	old, new  *ir.Tensor
	from, to  *ir.Tensor
	axis      int
	marked    ir.LoopSet
	stage     *ir.Stage // that computes new
	variables []ir.Affine
}

func (r *rewriter) rewrite(arg, result int) Layout {
	s := &state{old: r.Args[arg].Tensor, new: r.Results[result].Tensor}
	if !ir.SameIndex(s.old.Shape, r.Args[arg].Shape) || !ir.SameIndex(s.new.Shape, r.Results[result].Shape) || len(s.old.Shape) != len(s.new.Shape) {
		return Layout{Axis: -1}
	}
	axis, only := Growth(s.old.Shape, s.new.Shape)
	if !only {
		return Layout{Axis: -1}
	}
	s.axis, s.new, s.variables = axis, r.original(s.new), ir.Vars(len(s.old.Shape))
	s.stage = r.producers[s.new]
	s.from, s.to = r.tensor(s.old.Name+".kept", s.old.Type, stored(s.old.Shape, s.axis)), r.tensor(s.new.Name+".kept", s.new.Type, stored(s.new.Shape, s.axis))
	r.Args[arg].Tensor, r.Args[arg].Shape, r.Results[result].Tensor, r.Results[result].Shape = s.from, s.from.Shape, s.to, s.to.Shape
	r.Stages = append(r.Stages, ir.NewMap(s.old, ir.Read(s.from, stored(s.variables, s.axis)...)))

	method, stages := Whole, []*ir.Stage(nil)
	if len(s.stage.Outputs) == 1 && len(s.stage.Checks) == 0 && r.replaced[s.stage] == nil {
		if method, stages = Append, r.appended(s); stages == nil {
			method, stages = Patch, r.patched(s)
		}
	}
	if stages == nil {
		r.last = append(r.last, ir.NewMap(s.to, ir.Read(s.new, written(s.variables, s.axis)...)))
		return Layout{Axis: s.axis}
	}
	s.to.InPlace = true
	r.replaced[s.stage] = append(stages, ir.NewMap(s.new, ir.Read(s.to, stored(s.variables, s.axis)...)))
	return Layout{method, s.axis, s.marked}
}

// Growth returns a dimension in which two shapes of one rank differ, or -1, and whether there is no other.
func Growth(old, next []ir.Affine) (axis int, only bool) {
	axis, only = -1, true
	for d := range old {
		if !old[d].Equal(next[d]) {
			axis, only = d, axis < 0
		}
	}
	return axis, only
}

// stored returns what goes with each dimension of a state, in the order in which they are stored.
func stored[T any](list []T, axis int) []T {
	if axis <= 0 {
		return list
	}
	return slices.Concat(list[axis:axis+1], list[:axis], list[axis+1:])
}

// written is the inverse of [stored].
func written[T any](list []T, axis int) []T {
	if axis <= 0 {
		return list
	}
	return slices.Concat(list[1:axis+1], list[:1], list[axis+1:])
}

// initial returns what the result holds at first: the argument, as far as that goes.
func (s *state) initial() *ir.Expr {
	return ir.Guard(s.isOld(ir.Var(0)), ir.Read(s.from, s.variables...), ir.Const(s.to.Type, 0))
}

// isOld returns the conditions under which the argument reaches to a position along the axis.
func (s *state) isOld(position ir.Affine) []ir.Affine {
	if s.axis < 0 {
		return nil
	}
	return []ir.Affine{s.old.Shape[s.axis].Sub(position).Plus(-1)}
}

// appended returns the stage that writes what follows the old elements, or nil unless all of those stay.
func (r *rewriter) appended(s *state) []*ir.Stage {
	if s.axis >= 0 && !isGrowing(s.from.Shape[0], s.to.Shape[0]) {
		return nil
	}
	if !s.stage.IsMap() || !isNever(s.changes(r.element(s, s.variables, s.old.Shape), s.variables, s.old.Shape)) {
		return nil
	}
	// One that does not grow has no points.
	extents, index, value := []ir.Affine{{}}, make([]ir.Affine, len(s.variables)), ir.Const(s.to.Type, 0)
	if s.axis >= 0 {
		extents, index = slices.Clone(s.to.Shape), slices.Clone(s.variables)
		extents[0], index[0] = extents[0].Sub(s.from.Shape[0]), index[0].Add(s.from.Shape[0])
		value = r.element(s, written(index, s.axis), extents)
	}
	return []*ir.Stage{{Loops: ir.Box(extents...), Outputs: []ir.Output{{Tensor: s.to, Index: index, Value: value, Init: s.initial()}}, Sources: s.stage.Sources}}
}

// isGrowing reports whether a size that may be positive is replaced by one that is never less.
func isGrowing(old, next ir.Affine) bool {
	return !old.Equal(ir.Affine{}) && poly.Sizes(old, next).Implies(next.Sub(old))
}
