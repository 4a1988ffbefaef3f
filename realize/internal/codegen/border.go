package codegen

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/arena"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/kernel"
)

// paddedView returns the view of an operand that is padded in place, or of its padded form. Of any other it returns nil.
func (t *tileWriter) paddedView(operand int) *emit.View {
	for _, n := range t.kernel.Nests {
		inside, outside, ok := t.kernel.Surrounds(n, n.Lane)
		if !ok || operand != inside && operand != outside {
			continue
		}
		p, o := n.Padding, t.kernel.Operands[outside]
		whole := t.tileView(o, t.private[privateKey{o.Tensor, false}])
		// It is the writer's vectors that start cache lines, since a store across two costs more than a load.
		if origin, line := whole.Origin[o.Inner], arena.CacheLine/o.Tensor.Type.Size(); origin.IsFixed() {
			whole.Base = origin.Plus(-p.Shifts[t.kernel.Operands[inside].Inner]).Mod(line)
		}
		if operand == outside {
			return whole
		}
		part := &emit.View{Buffer: whole.Buffer, Base: whole.Base}
		for d, l := range p.Loops {
			part.Origin, part.Strides = append(part.Origin, whole.Origin[l].Plus(-p.Shifts[d])), append(part.Strides, whole.Strides[l])
		}
		return part
	}
	return nil
}

// border writes what a nest that pads in place has left to do: a slab at either end of each padded loop.
func (t *tileWriter) border(n *kernel.Nest, whole *emit.Box) {
	p := n.Padding
	fill := emit.Body{Span: whole.Span, Points: slices.Clone(whole.Points)}
	fill.Points[0].Value = p.Fill
	for l, extent := range n.Extents {
		for _, ends := range [][2]int{{0, p.Lo[l]}, {p.Hi[l], extent}} {
			r := whole.Ranges[l]
			if ends[0] >= ends[1] {
				continue
			}
			slab := *whole
			slab.Body, slab.Ranges, slab.Unroll = fill, slices.Clone(whole.Ranges), slices.Repeat([]int{1}, len(n.Extents))
			slab.Order = slices.Insert(slices.DeleteFunc(slices.Clone(whole.Order), func(other int) bool { return other == l }), 0, l)
			if slab.Unroll[n.Lane] = n.Unroll[n.Lane]; l == n.Lane {
				slab.Lane, slab.Lanes, slab.Unroll[l] = -1, 1, 1
			}
			lo := t.Max(r.Lo, ir.Fixed(ends[0]))
			slab.Ranges[l] = rangeBetween(lo, t.Max(t.Min(r.Lo.Add(r.Size), ir.Fixed(ends[1])), lo).Plus(-1))
			t.Box(&slab)
		}
	}
}
