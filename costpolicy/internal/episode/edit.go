package episode

import (
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// largestBody is the most code of a register tile, in decoder caches. More would only be slow to compile.
const largestBody = 2

// edit returns the variant that a move of a nest leads to, or nil if it is not legal or changes nothing.
func (v *Variant) edit(nest int, m Move) *Variant {
	a, n := v.arrangement.Clone(), v.Nests[nest].Nest
	own, shape := v.locate(&a, n)
	switch m.Kind {
	case Parallelize:
		v.parallelize(&a, n, m)
	case Tile:
		if a.Block = m.Size; v.Kernel.Streamed() == nil {
			own.StreamLoop = m.Target
		} else if s := v.Kernel.Streamed(); v.family.bare.Streamed() == nil && m.Size >= s.Extents[s.StreamLoop] {
			streamed, _ := v.locate(&a, s)
			streamed.StreamLoop, a.Block = -1, 0
		}
	case Vectorize:
		v.vectorize(&a, n, shape, m.Target)
	case Unroll:
		if !v.unroll(&a, n, shape, m) {
			return nil
		}
	case Interchange:
		shape.Order = m.Order
	case Pack:
		source := v.Nests[nest].Moves[m.Target].Tensor
		operand := slices.IndexFunc(v.family.bare.Operands, func(o kernel.Operand) bool { return o.Tensor == source })
		if operand < 0 { // the state of a stream
			return nil
		}
		// Several operands of a hull may be one tensor.
		alike := func(p analytic.Pack) bool { return v.family.bare.Operands[p.Operand].Tensor.Name == source.Name }
		if slices.ContainsFunc(own.Packs, alike) {
			own.Packs = slices.DeleteFunc(own.Packs, alike)
		} else {
			own.Packs = append(own.Packs, analytic.Pack{Operand: operand})
		}
	case Reverse:
		slices.Reverse(a.Grid)
	case Hint:
		a.Hints = !a.Hints
	default:
		return nil
	}
	next := v.family.variant(a)
	if next == v || next != nil && m.Kind == Hint && next.hasHints() == v.hasHints() {
		return nil
	}
	return next
}

// Untiled returns the variant as one task, or nil if that is not legal. It takes a move for each loop that is cut.
func (v *Variant) Untiled() *Variant {
	a := v.arrangement.Clone()
	a.Grid, a.PartSize = nil, 0
	return v.family.variant(a)
}

func (v *Variant) parallelize(a *analytic.Arrangement, n *kernel.Nest, m Move) {
	if n.Axes[m.Target] == kernel.StreamAxis {
		if s := v.Kernel.Streamed(); m.Size < s.Extents[s.StreamLoop] {
			a.PartSize = m.Size
		} else {
			a.PartSize = 0
		}
		return
	}
	cut := directive.Cut{Loop: n.Classes[m.Target], Size: m.Size}
	if i := cutOf(a.Grid, cut.Loop); i >= 0 {
		a.Grid[i] = cut
	} else if i := slices.IndexFunc(a.Grid, func(c directive.Cut) bool { return c.Loop > cut.Loop || !v.Kernel.Root().Sizes[c.Loop].IsFixed() }); i >= 0 {
		a.Grid = slices.Insert(a.Grid, i, cut)
	} else {
		a.Grid = append(a.Grid, cut)
	}
}

// vectorize lays a loop across the lanes. Unless the episode is as written, the
// analytic model chooses again what depends on that: for the busiest nest, everything.
func (v *Variant) vectorize(a *analytic.Arrangement, n *kernel.Nest, shape *kernel.Shape, lane int) {
	switch f := v.family; {
	case f.asWritten:
		shape.Lane = lane
	case n.Name == analytic.Busiest(f.bare).Name:
		if _, known := f.redrafts[lane]; !known {
			f.redrafts[lane] = f.planner.Redraft(f.bare, lane)
		}
		*a = f.redrafts[lane]
	default:
		*shape = f.planner.BestShape(v.Kernel, n, lane)
		v.regrain(a, n, *shape)
	}
}

// unroll sets the copies of a loop, and reports whether the code stays small. Unless the episode is
// as written, the other loops give way until the tile fits the registers, and cache tiles follow it.
func (v *Variant) unroll(a *analytic.Arrangement, n *kernel.Nest, shape *kernel.Shape, m Move) bool {
	shape.Unroll = slices.Clone(shape.Unroll)
	shape.Unroll[m.Target] = m.Size
	fitter := v.family.planner.Fitter(v.Kernel, n)
	fits, size := fitter(*shape)
	if v.family.asWritten {
		return size <= largestBody
	}
	for ; !fits; fits, size = fitter(*shape) {
		widest := -1
		for l, copies := range shape.Unroll {
			if l != m.Target && copies > 1 && !n.Selectors.Has(l) && (l == n.Lane || !n.Reductions.Has(l)) && (widest < 0 || copies > shape.Unroll[widest]) {
				widest = l
			}
		}
		if widest < 0 {
			break
		}
		shape.Unroll[widest]--
	}
	v.regrain(a, n, *shape)
	return size <= largestBody
}

// regrain makes tiles and blocks whole multiples of a new register tile, and keeps their number.
func (v *Variant) regrain(a *analytic.Arrangement, n *kernel.Nest, shape kernel.Shape) {
	k := v.Kernel.Clone()
	if k.Reshape(k.Nests[slices.Index(v.Kernel.Nests, n)], shape) != nil {
		return
	}
	resize := func(size *int, class, extent int) {
		if granule := analytic.Granule(k, class); *size%granule != 0 && granule != analytic.Granule(v.Kernel, class) {
			*size = sizeOf(extent, ceilDiv(extent, *size), granule)
		}
	}
	for i, c := range a.Grid {
		resize(&a.Grid[i].Size, c.Loop, k.Root().Extents[c.Loop])
	}
	if s := k.Streamed(); s != nil {
		resize(&a.Block, s.Classes[s.StreamLoop], max(s.Extents[s.StreamLoop], 1))
	}
}
