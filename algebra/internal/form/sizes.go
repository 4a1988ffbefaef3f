package form

// Sizes may be symbols. What a form needs of them it proves, for every call that the graph accepts.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// Size returns the number of iterations of a loop.
func (b *Builder) Size(id int) ir.Affine { return b.loops[id].Hi }

// Bounds returns a range that a loop variable stays within. It is an [ir.Bounds].
func (b *Builder) Bounds(id int) (lo, hi int, ok bool) {
	if size := b.Size(id); size.IsFixed() {
		return 0, size.Const - 1, true
	}
	return 0, ir.MostSize, true
}

// Range returns the least and the greatest value of an index, unless one of its loops is empty. They need not be tight.
func (b *Builder) Range(a ir.Affine) (least, most ir.Affine) {
	return poly.Corners(a, func(id int) (first, last ir.Affine) { return ir.Affine{}, b.Size(id).Plus(-1) })
}

// Within returns what is known at the points of some loops, of which some may have only a part.
func (b *Builder) Within(loops ir.LoopSet, parts ...Span) poly.Set {
	var known poly.Set
	if source := b.graph.source; source != nil {
		known = slices.Clone(source.Assumes)
	}
	tensors := b.source.Inputs()
	for _, out := range b.source.Outputs {
		tensors = append(tensors, out.Tensor)
	}
	for _, t := range tensors {
		known = append(known, slices.DeleteFunc(slices.Clone(t.Shape), ir.Affine.IsFixed)...)
	}
	for _, s := range b.Spans(List(loops), parts...) {
		known = append(known, ir.Var(s.Loop).Sub(s.Lo), s.Hi.Plus(-1).Sub(ir.Var(s.Loop)))
	}
	return known
}

// Proves reports whether a size is never negative.
func (b *Builder) Proves(size ir.Affine) bool { return b.ProvesWithin(0, size) }

// ProvesWithin is [Builder.Proves] for the calls in which some loops are not empty.
func (b *Builder) ProvesWithin(loops ir.LoopSet, size ir.Affine) bool {
	if size.IsFixed() {
		return size.Const >= 0
	}
	return Implies(b.Within(loops), size)
}

// Implies reports whether a condition is >= 0 throughout a set, since no symbol is negative.
func Implies(known poly.Set, condition ir.Affine) bool {
	const symbols = 4 // room for the usual number, so that the set is copied once
	set := append(append(make(poly.Set, 0, len(known)+symbols+1), known...), condition)
	set = append(set[:len(known)], poly.Sizes(set...)...)
	return append(set, ir.Fixed(-1).Sub(condition)).IsEmpty()
}

// HasShapes reports whether no tensor of the stages so far can have a negative size.
func (b *Builder) HasShapes() bool {
	return !slices.ContainsFunc(b.stages, func(s *ir.Stage) bool {
		return slices.ContainsFunc(s.Outputs, func(out ir.Output) bool {
			return slices.ContainsFunc(out.Tensor.Shape, func(size ir.Affine) bool { return !b.Proves(size) })
		})
	})
}
