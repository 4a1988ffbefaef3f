package codegen

import (
	"maps"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/arena"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A footprint is a box of an operand that a tile and block touch, and the first nest that does.
type footprint struct {
	region []kernel.Interval
	first  *kernel.Nest
}

// footprints returns those of an operand. Accesses share one unless it would be mostly the gap between them.
func footprints(k *kernel.Kernel, operand int) (all []footprint) {
	shape := k.Operands[operand].Tensor.Shape
	volume := func(region []kernel.Interval) int {
		v := 1
		for d, s := range region {
			v *= s.Length(shape[d].Const)
		}
		return v
	}
	add := func(own footprint) {
		for i, f := range all {
			both := slices.Clone(f.region)
			for d := range both {
				both[d] = both[d].Union(own.region[d], shape[d].Const)
			}
			if volume(both) <= 2*(volume(f.region)+volume(own.region)) {
				all[i].region = both
				return
			}
		}
		all = append(all, own)
	}
	for _, n := range k.InRunningOrder() {
		for _, a := range n.Accesses {
			if a.Operand != operand {
				continue
			}
			own := footprint{first: n}
			for d, size := range shape {
				own.region = append(own.region, a.IntervalOf(d, n.Region, size.Const))
			}
			add(own)
		}
	}
	return all
}

// lookahead returns the box that a nest prefetches for a footprint of a tensor.
func (t *tileWriter) lookahead(n *kernel.Nest, tensor *ir.Tensor, of footprint) emit.Lookahead {
	k, region, first := t.kernel, of.region, of.first
	view, order := t.view(tensor), k.InRunningOrder()
	moves := func(axis int) bool {
		return slices.ContainsFunc(region, func(s kernel.Interval) bool { return s.Axis == axis })
	}
	box, pieces := emit.Lookahead{Buffer: view.Buffer, Runs: 1}, t.piece
	if moves(kernel.StreamAxis) && n.PerBlock() {
		pieces = maps.Clone(pieces)
		pieces[kernel.StreamAxis] = pieces[kernel.StreamAxis].Plus(1)
	} else {
		if moves(kernel.StreamAxis) || slices.Index(order, first) <= slices.Index(order, n) {
			// The tiles that share this part of the operand share the fetching of the next.
			sharers := ir.Fixed(1)
			for i := len(k.Grid) - 1; i >= 0 && !moves(i); i-- {
				box.Runs, sharers = box.Runs*k.Pieces(i), t.Times(sharers, t.counts[i])
			}
			_, box.Run = t.DivMod(t.task, sharers)
			pieces = t.pieces(t.task.Add(sharers))
			if !sharers.IsFixed() { // any beyond those that were expected fetch the last share again
				box.Run = t.Min(box.Run, ir.Fixed(box.Runs-1))
			}
		}
		if blocks := k.Pieces(kernel.StreamAxis); n.PerBlock() {
			box.Run, box.Runs = box.Run.Times(blocks).Add(t.piece[kernel.StreamAxis]), box.Runs*blocks
		}
		box.Run = t.Name(box.Run)
	}
	type side struct{ size, stride int }
	var sides []side
	start := make([]ir.Affine, len(region))
	for d, s := range region {
		if start[d] = ir.Fixed(s.Lo); s.Axis != kernel.NoAxis {
			start[d] = pieces[s.Axis].Times(s.Step).Plus(s.Lo)
		}
		size := s.Length(tensor.Shape[d].Const)
		if view.PanelWidth > 0 && d == view.PanelDim {
			sides, size = append(sides, side{(size + view.PanelWidth - 1) / view.PanelWidth, view.PanelStride}), view.PanelWidth
		}
		sides = append(sides, side{size, view.Strides[d]})
	}
	box.Start = t.Name(view.Offset(start))

	// Merge the sides that follow each other in memory, from the innermost out.
	slices.SortStableFunc(sides, func(a, b side) int { return a.stride - b.stride })
	merged := []side{{1, 1}}
	for _, s := range sides {
		if last := &merged[len(merged)-1]; s.stride == last.size*last.stride {
			last.size *= s.size
		} else if s.size > 1 {
			merged = append(merged, s)
		}
	}
	line := arena.CacheLine / tensor.Type.Size()
	if len(merged) > 1 && merged[1].stride%line != 0 {
		merged[0].size += line - 1 // rows start anywhere in a line
	}
	merged[0] = side{(merged[0].size + line - 1) / line, line}
	for _, s := range slices.Backward(merged) {
		box.Sizes, box.Strides = append(box.Sizes, s.size), append(box.Strides, s.stride)
	}
	box.Far = sizes.Volume(box.Sizes)*arena.CacheLine > t.target.L1/4
	return box
}
