package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

func conv(n *node) *value {
	x := n.input(0)
	return n.biased(n.convolve(x, x.Like(n.input(1)), 0, x.Type), 2)
}

// biased returns y plus an optional input for each channel.
func (n *node) biased(y *value, i int) *value {
	if !n.has(i) {
		return y
	}
	return y.Add(n.perChannel(i, y))
}

func (n *node) groups() size {
	n.ignore("kernel_shape") // which is that of the weights
	if n.attributes["group"] == nil {
		return one
	}
	return ir.Fixed(n.count("group"))
}

// convolve returns the convolution of x, padded with a scalar, computed in a type.
func (n *node) convolve(x, weights *value, fill tensor.Operand, t format.Type) *value {
	w, groups := n.window(spatial(x), spatial(weights), false), n.groups()
	x, weights = w.padded(x.Split(1, groups), fill), weights.Split(0, groups)
	n.Require(n.Unify(x.Size(2), weights.Size(2)), "a group has %s channels, and its weights are for %s", x.Size(2), weights.Size(2))
	shape := slices.Concat([]size{x.Size(0), groups, weights.Size(1)}, w.counts())
	vars := ir.Vars(len(shape) + 1 + len(w))
	channel, taps := vars[len(shape)], vars[len(shape)+1:]
	return n.Contract(t, shape, weights.Shape()[2:],
		x, slices.Concat([]size{vars[0], vars[1], channel}, w.at(vars[3:], taps)),
		weights, slices.Concat([]size{vars[1], vars[2], channel}, taps)).Merge(1)
}

// A transposed window adds each tap of each position into the result. An element at
// stride*q + r gets only the taps stride*j + r, from the positions q - j. So there is an
// ordinary window for each phase r, and no product is spent on a hole.

// phases returns the loops q and r of each axis, in turn, and then the loops j.
func (w window) phases() (shape, over []size) {
	for _, s := range w {
		count := (s.reach() + s.stride - 1) / s.stride
		shape, over = append(shape, s.count.Plus(count-1), ir.Fixed(s.stride)), append(over, ir.Fixed(count))
	}
	return shape, over
}

// sources returns the positions and taps at a point of those loops, and the conditions under which there is such a tap.
func (w window) sources(phases, over []size) (positions, taps, conditions []size) {
	for d, s := range w {
		offset := over[d].Times(s.stride).Add(phases[2*d+1])
		positions, taps = append(positions, phases[2*d].Sub(over[d])), append(taps, offset.FloorDiv(s.dilation))
		if s.reach()%s.stride != 0 {
			conditions = append(conditions, ir.Fixed(s.reach()-1).Sub(offset))
		}
		if s.dilation > 1 {
			conditions = append(conditions, offset.Mod(s.dilation).Times(-1))
		}
	}
	return positions, taps, conditions
}

// joined merges the phases, which are the last axes of y, and cuts the result to some sizes.
func (w window) joined(y *value, sizes []size) *value {
	lead := y.Rank() - 2*len(w)
	before, after := make([]size, lead), make([]size, lead)
	for d, s := range w {
		y = y.Merge(lead + d)
		before, after = append(before, s.before.Times(-1)), append(after, sizes[d].Add(s.before).Sub(y.Size(lead+d)))
	}
	return y.Pad(before, after, 0)
}

// transposedWindow returns that of a ConvTranspose, and the sizes of its result.
func (n *node) transposedWindow(counts, taps []size) (w window, sizes []size) {
	n.Require(len(counts) == len(taps), "its window has %d axes, and its input has %d", len(taps), len(counts))
	w, mode, extra, wanted := n.slides(taps), n.autoPad(), n.perAxis("output_padding", len(taps), 0), n.ints("output_shape")
	n.Require(len(wanted) == 0 || len(wanted) >= len(w), "its output_shape is too short")
	for d := range w {
		s := &w[d]
		s.count = counts[d]
		full := s.count.Plus(-1).Times(s.stride).Plus(s.reach() + extra[d])
		target := full.Sub(s.before).Sub(s.after)
		switch {
		case len(wanted) > 0:
			target = ir.Fixed(wanted[len(wanted)-len(w)+d])
			s.share(ir.Fixed(max(n.fixed(full.Sub(target)), 0)), mode)
		case mode == "VALID":
			target, s.before = full, size{}
		case mode != "":
			target = s.count.Times(s.stride)
			s.share(ir.Fixed(max(n.fixed(full.Sub(target)), 0)), mode)
		}
		sizes = append(sizes, target)
	}
	return w, sizes
}

func convTranspose(n *node) *value {
	x, groups := n.input(0), n.groups()
	w, sizes := n.transposedWindow(spatial(x), spatial(n.input(1)))
	x, weights := x.Split(1, groups), x.Like(n.input(1)).Split(0, groups)
	n.Require(n.Unify(x.Size(2), weights.Size(1)), "a group has %s channels, and its weights are for %s", x.Size(2), weights.Size(1))
	phases, steps := w.phases()
	shape, over := slices.Concat([]size{x.Size(0), groups, weights.Size(2)}, phases), slices.Concat([]size{x.Size(2)}, steps)
	domain, zero := slices.Concat(shape, over), x.Like(0).At()
	vars := ir.Vars(len(domain))
	channel := vars[len(shape)]
	positions, taps, conditions := w.sources(vars[3:], vars[len(shape)+1:])
	element := x.Padded(domain, slices.Concat([]size{vars[0], vars[1], channel}, positions), zero)
	weight := weights.At(slices.Concat([]size{vars[1], channel, vars[2]}, taps)...)
	term := n.Combine(x.Type, ir.OpMul, ir.Guard(conditions, element, zero), ir.Guard(conditions, weight, zero))
	return n.biased(w.joined(n.Total(x.Type, ir.OpAdd, shape, over, term), sizes).Merge(1), 2)
}

func col2Im(n *node) *value {
	x, sizes := n.input(0).OfRank(3), n.sizes(1)
	w := n.window(sizes, n.sizes(2), false)
	lead := []size{x.Size(0), n.Quotient(x.Shape()[1:2], w.taps()...)}
	x = x.Reshape(slices.Concat(lead, w.taps(), w.counts())...)
	phases, over := w.phases()
	domain, zero := slices.Concat(lead, phases, over), x.Like(0).At()
	vars := ir.Vars(len(domain))
	positions, taps, conditions := w.sources(vars[2:], vars[2+len(phases):])
	term := ir.Guard(conditions, x.Padded(domain, slices.Concat(vars[:2], taps, positions), zero), zero)
	return w.joined(n.Total(x.Type, ir.OpAdd, slices.Concat(lead, phases), over, term), sizes)
}
