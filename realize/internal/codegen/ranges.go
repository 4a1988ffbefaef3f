package codegen

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
)

// start returns the first index of an interval in the current piece.
func (t *tileWriter) start(s kernel.Interval) ir.Affine {
	if s.Axis == kernel.NoAxis {
		return ir.Fixed(max(s.Lo, 0))
	}
	first := t.piece[s.Axis].Times(s.Step).Plus(s.Lo)
	if s.Lo >= 0 {
		return first
	}
	return t.Max(first, ir.Affine{})
}

// rangeOf returns the indices of an interval in the current piece, and every length that they have in some piece.
func (t *tileWriter) rangeOf(s kernel.Interval, size ir.Affine) emit.Range {
	if t.kernel.IsOpen(s, size) {
		return t.openRange(s, size)
	}
	extent := size.Const
	if s.Axis == kernel.NoAxis {
		n := s.Length(extent)
		return emit.Range{Lo: t.start(s), Size: ir.Fixed(n), Sizes: []int{n}}
	}
	r := emit.Range{Lo: t.start(s)}
	for i, pieces := 0, t.kernel.Pieces(s.Axis); i < pieces; i++ {
		if n := max(min(s.Step*i+s.Hi+1, extent)-max(s.Step*i+s.Lo, 0), 0); !slices.Contains(r.Sizes, n) {
			r.Sizes = append(r.Sizes, n)
		}
		if s.Step > 0 && s.Step*i+s.Lo >= 0 {
			i = max(i, (extent-s.Hi-1)/s.Step) // the pieces that neither end cuts short are all alike
		}
	}
	if r.Size = ir.Fixed(r.Sizes[0]); len(r.Sizes) > 1 {
		r.Size = t.Min(t.piece[s.Axis].Times(s.Step).Plus(s.Hi+1), ir.Fixed(extent)).Sub(r.Lo)
		if slices.Contains(r.Sizes, 0) {
			r.Size = t.Max(r.Size, ir.Affine{})
		}
	}
	return r
}

// count returns the number of pieces of an axis, which is at least one.
func (t *tileWriter) count(axis int) ir.Affine {
	size, piece := t.kernel.AxisSize(axis)
	if size.IsFixed() {
		return ir.Fixed(t.kernel.Pieces(axis))
	}
	return t.Max(size.Plus(piece-1).FloorDiv(piece), ir.Fixed(1))
}

// openRange returns the indices of such an interval in the current piece.
func (t *tileWriter) openRange(s kernel.Interval, size ir.Affine) emit.Range {
	r := emit.Range{Lo: t.start(s), Typical: s.Length(size.Nominal())}
	length := size.Sub(r.Lo)
	if s.Axis != kernel.NoAxis && s.Lo < 0 {
		length = t.Min(length, t.piece[s.Axis].Times(s.Step).Plus(s.Hi+1).Sub(r.Lo))
	}
	if s.Axis == kernel.NoAxis {
		s.Lo = r.Lo.Const
	}
	if !s.IsEndless() {
		r.Most = s.Length(sizes.Reach(size))
		length = t.Min(length, ir.Fixed(r.Most))
	}
	r.Size = t.Max(length, ir.Affine{})
	return r
}
