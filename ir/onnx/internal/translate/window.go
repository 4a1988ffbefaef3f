package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// A slide is how a window moves along one axis.
type slide struct {
	taps, stride, dilation int
	before, after          size // the padding
	count                  size // of its positions
}

func (s slide) reach() int { return (s.taps-1)*s.dilation + 1 }

// A window has a slide for each axis after the batch and the channels.
type window []slide

// perAxis returns an attribute that has so many numbers, or else their default, which is also the least allowed.
func (n *node) perAxis(name string, count, otherwise int) []int {
	list := n.ints(name)
	if len(list) == 0 {
		return slices.Repeat([]int{otherwise}, count)
	}
	n.Require(len(list) == count && slices.Min(list) >= otherwise && slices.Max(list) <= largestCount,
		"its %s must be %d numbers between %d and %d", name, count, otherwise, largestCount)
	return list
}

// slides reads the attributes of a window with some taps.
func (n *node) slides(taps []size) window {
	rank := len(taps)
	strides, dilations, pads := n.perAxis("strides", rank, 1), n.perAxis("dilations", rank, 1), n.perAxis("pads", 2*rank, 0)
	w := make(window, rank)
	for d := range w {
		w[d] = slide{taps: n.fixed(taps[d]), stride: strides[d], dilation: dilations[d], before: ir.Fixed(pads[d]), after: ir.Fixed(pads[rank+d])}
		n.Require(0 < w[d].taps && w[d].taps <= largestCount, "its window cannot have size %d", w[d].taps)
	}
	return w
}

// autoPad returns the mode of padding, which is "" if the pads are given.
func (n *node) autoPad() string {
	if mode := n.choice("auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"); mode != "NOTSET" {
		return mode
	}
	return ""
}

// share divides padding between the two sides.
func (s *slide) share(total size, mode string) {
	s.before, s.after = total.FloorDiv(2), total.Sub(total.FloorDiv(2))
	if mode != "SAME_UPPER" {
		s.before, s.after = s.after, s.before
	}
}

// window returns the one that the node slides over axes of some sizes.
func (n *node) window(sizes, taps []size, ceil bool) window {
	n.Require(len(sizes) == len(taps) && len(taps) > 0, "its window has %d axes, and its input has %d", len(taps), len(sizes))
	w, mode := n.slides(taps), n.autoPad()
	for d, whole := range sizes {
		s := &w[d]
		if mode == "VALID" {
			s.share(size{}, mode)
		} else if mode != "" {
			s.share(n.Max(whole.Plus(-1).FloorDiv(s.stride).Times(s.stride).Plus(s.reach()).Sub(whole), size{}), mode)
			s.count = whole.Plus(s.stride - 1).FloorDiv(s.stride)
			continue
		}
		room := whole.Add(s.before).Add(s.after).Plus(-s.reach())
		s.count = room.FloorDiv(s.stride).Plus(1)
		if ceil && mode == "" { // the last window may overhang, but must not start beyond the input
			s.count = room.Plus(s.stride - 1).FloorDiv(s.stride).Plus(1)
			if n.Decide(s.count.Plus(-1).Times(s.stride).Sub(whole).Sub(s.before)) {
				s.count = s.count.Plus(-1)
			}
		}
	}
	return w
}

func (w window) counts() []size { return tensor.Each(w, func(s slide) size { return s.count }) }

func (w window) taps() []size { return tensor.Each(w, func(s slide) size { return ir.Fixed(s.taps) }) }

// at returns the place in the padded input of some taps at some positions.
func (w window) at(positions, taps []size) (index []size) {
	for d, s := range w {
		index = append(index, positions[d].Times(s.stride).Add(taps[d].Times(s.dilation)))
	}
	return index
}

// padded returns as much of x and its padding as the window covers. It slides over the last axes.
func (w window) padded(x *value, fill tensor.Operand) *value {
	before, after := make([]size, x.Rank()), make([]size, x.Rank())
	for i, s := range w {
		d := x.Rank() - len(w) + i
		before[d], after[d] = s.before, s.count.Plus(-1).Times(s.stride).Plus(s.reach()).Sub(x.Size(d)).Sub(s.before)
		if x.Graph().Holds(s.after.Sub(after[d])) {
			after[d] = s.after
		}
	}
	return x.Pad(before, after, fill)
}

// spatial returns the sizes after the batch and the channels.
func spatial(x *value) []size {
	x.Axis(2)
	return x.Shape()[2:]
}
