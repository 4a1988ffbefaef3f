package build

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A group is some dimensions of a source that hold the same elements as some of its reshape.
type group struct{ from, to, fromEnd, toEnd int }

// groups returns the smallest ones, each with one dimension at least of the source.
func (b *Builder) groups(from, to []ir.Affine) (list []group) {
	certain := func(x, y ir.Affine) bool { return b.Holds(x.Sub(y)) && b.Holds(y.Sub(x)) }
	for g := (group{}); g.fromEnd < len(from); list = append(list, g) {
		g = group{g.fromEnd, g.toEnd, g.fromEnd + 1, g.toEnd}
		for g.fromEnd < len(from) || g.toEnd < len(to) {
			left, right := b.monomial(from[g.from:g.fromEnd]...), b.monomial(to[g.to:g.toEnd]...)
			if b.match(left, right, certain) {
				break
			}
			if g.toEnd == len(to) || g.fromEnd < len(from) && left.atRoundSize() < right.atRoundSize() {
				g.fromEnd++
			} else {
				g.toEnd++
			}
		}
	}
	return list
}

func (m monomial) atRoundSize() float64 {
	product := float64(m.number)
	for _, factor := range m.factors {
		product *= float64(max(atRoundSize(factor), 2))
	}
	return product
}

// Reshaped returns the index in one shape of the element that is at d0, d1, … in another
// of as many elements. Where it multiplies or divides by symbols, it is not affine.
func (b *Builder) Reshaped(from, to []ir.Affine) (index []*ir.Expr) {
	vars := Domain(to).Pin(ir.Vars(len(to)))
	for _, g := range b.groups(from, to) {
		index = append(index, b.Arith.Digits(b.Arith.Position(vars[g.to:g.toEnd], to[g.to:g.toEnd]), from[g.from:g.fromEnd])...)
	}
	return index
}

// Position is [Linearize] for any shape.
func (ar *Arith) Position(index, shape []ir.Affine) *ir.Expr {
	position := Int(0)
	for d, a := range index {
		position = ar.Apply(ir.OpAdd, ar.Apply(ir.OpMul, position, Index(shape[d])), Index(a))
	}
	return position
}

// Digits is the inverse of Position. Those of a position that is out of range are too.
func (ar *Arith) Digits(position *ir.Expr, shape []ir.Affine) []*ir.Expr {
	index := make([]*ir.Expr, len(shape))
	for d := len(shape) - 1; d > 0; d-- {
		size := Index(shape[d])
		index[d], position = ar.Apply(ir.OpRem, position, size), ar.Apply(ir.OpDiv, position, size)
	}
	if len(shape) > 0 {
		index[0] = position
	}
	return index
}

// AffineIndex returns an index as affine expressions, if it is that.
func AffineIndex(index []*ir.Expr) ([]ir.Affine, bool) {
	affine, ok := make([]ir.Affine, len(index)), true
	for d := 0; ok && d < len(index); d++ {
		affine[d], ok = AffineOf(index[d])
	}
	return affine, ok
}

// element returns t[index], as a read if it can.
func element(t *ir.Tensor, index []*ir.Expr) *ir.Expr {
	if affine, ok := AffineIndex(index); ok {
		return ir.Read(t, affine...)
	}
	return ir.Gather(t, index...)
}

// NeedsFactors reports whether a reshape multiplies sizes or indices by symbols.
func (b *Builder) NeedsFactors(from, to []ir.Affine, isAffine bool) bool {
	return !isAffine || b.Sizes.hasProduct(slices.Concat(from, to)...)
}

// Reshape adds the stage of such a reshape. In an open graph, [Builder.Finish] tries to make its index plain.
func (b *Builder) Reshape(name string, source *ir.Tensor, shape []ir.Affine) *ir.Tensor {
	t := b.Define(name, shape, element(source, b.Reshaped(b.Sizes.ResolveAll(source.Shape), shape)))
	if b.Sizes.open && b.nest == nil {
		b.reshapes[t] = source
	}
	return t
}
