package kernel

// A kernel with no stream runs each nest over the whole of an axis, so one fold may use the
// result of another. If nothing that leaves the kernel runs along that axis, a tile can trim it:
// all its nests then cover only the blocks from the first that no mask hides to the last.

import (
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
)

const (
	// TrimAxis is the axis that is trimmed.
	TrimAxis = StreamAxis + 1
	// TrimBlock is the size of its blocks: four of the widest vectors, which most register tiles divide.
	TrimBlock = 64
)

// A trim is a class of loops, one loop of that class, and their masks. With no masks nothing is trimmed.
type trim struct {
	class int
	body  *Body
	loop  int
	masks []algebra.Mask
}

// trimming returns the kernel's trim, by a mask on indices if there is one.
func (k *Kernel) trimming() *trim {
	if k.trim != nil {
		return k.trim
	}
	if k.trim = (&trim{class: -1}); k.Hull != nil || k.Streamed() != nil {
		return k.trim
	}
	var tried []int
	for _, n := range k.Nests {
		for l := range n.Reductions.All {
			t := &trim{class: n.Classes[l], body: n.Body, loop: l}
			if n.IsFallback() || n.Longest(l) < 2*TrimBlock || slices.Contains(tried, t.class) {
				continue
			}
			if tried = append(tried, t.class); t.isClosed(k) {
				t.masks = t.testableMasks(k)
			}
			if len(t.masks) > 0 && (k.trim.masks == nil || t.masks[0].IsAffine() && !k.trim.masks[0].IsAffine()) {
				k.trim = t
			}
		}
	}
	return k.trim
}

// loopOf returns a nest's loop in the class, or -1. A fallback runs as written.
func (t *trim) loopOf(n *Nest) int {
	if n.IsFallback() {
		return -1
	}
	return slices.Index(n.Classes, t.class)
}

// TrimmedLoop returns the loop of a nest that the kernel trims, or -1.
func (k *Kernel) TrimmedLoop(n *Nest) int { return k.trimming().loopOf(n) }

// FirstTrimmed returns the place of the first nest with such a loop. Those before it run before the masks are tested.
// One that reads data must also have fewer loops than the work that it hides, or it is no mask but the data themselves.
func (k *Kernel) FirstTrimmed() int { return k.trimming().first(k) }

func (t *trim) first(k *Kernel) int {
	return slices.IndexFunc(k.Nests, func(n *Nest) bool { return t.loopOf(n) >= 0 })
}

// isClosed reports whether what is written at a place along the class is read at that place alone, and in this kernel.
func (t *trim) isClosed(k *Kernel) bool {
	along := slices.Repeat([]int{-1}, len(k.Operands)) // the dimension of each
	for _, n := range k.Nests {
		l := t.loopOf(n)
		if l >= 0 && (!n.Sizes[l].Equal(t.body.Sizes[t.loop]) || len(n.Code.Checks) > 0 || n.Reductions.Has(l) && !n.free.Has(l)) {
			return false
		}
		for _, a := range n.Accesses {
			switch d := along[a.Operand]; {
			case a.Write && l >= 0 && a.Loops.Has(l):
				if along[a.Operand] = slices.IndexFunc(a.Index, ir.Var(l).Equal); along[a.Operand] < 0 || k.Operands[a.Operand].Scope == Output || n.Role != dataflow.Ordinary {
					return false
				}
			case d >= 0 && (l < 0 || len(a.Index) == 0 || !a.Index[d].Equal(ir.Var(l))):
				return false
			}
		}
	}
	return true
}

// nests returns those that compute something along the class, each as it would be in one block.
func (t *trim) nests(k *Kernel) (nests []*Nest) {
	for _, n := range k.Nests {
		if l := t.loopOf(n); l >= 0 && !n.IsCopy() {
			block := *n
			block.Region, block.Tile, block.Axes, block.Packs = slices.Clone(n.Region), slices.Clone(n.Tile), slices.Clone(n.Axes), nil
			block.Region[l], block.Tile[l], block.Axes[l] = Interval{TrimAxis, TrimBlock, 0, TrimBlock - 1}, TrimBlock, TrimAxis
			nests = append(nests, &block)
		}
	}
	return nests
}

// testableMasks returns the masks whose bounds read only what is stored by the time that they are tested.
func (t *trim) testableMasks(k *Kernel) []algebra.Mask {
	storedBefore := func(place int, bounds []algebra.Bound) bool {
		return !slices.ContainsFunc(tensorsOf(bounds), func(x *ir.Tensor) bool {
			i := k.OperandOf(x)
			return slices.Contains(k.nodes, k.set.Graph.Producer(x)) && (i < 0 || k.Operands[i].writer >= place)
		})
	}
	nests := t.nests(k)
	return slices.DeleteFunc(slices.Clone(k.set.masksAlong(TrimAxis, nests)), func(m algebra.Mask) bool {
		cheap := m.IsAffine() || slices.ContainsFunc(nests, func(n *Nest) bool { return len(n.Extents) > m.Where[0].Value.Loops().Len() })
		return !cheap || !storedBefore(t.first(k), slices.Concat(m.Where, m.Operands)) || !storedBefore(len(k.Nests), m.Last)
	})
}

// tested returns the tensors that the masks read.
func (t *trim) tested() (tensors []*ir.Tensor) {
	for _, m := range t.masks {
		tensors = append(tensors, tensorsOf(slices.Concat(m.Where, m.Operands, m.Last))...)
	}
	return tensors
}

func tensorsOf(bounds []algebra.Bound) (tensors []*ir.Tensor) {
	for _, b := range bounds {
		ir.Walk(func(e *ir.Expr) {
			if e.Tensor != nil {
				tensors = append(tensors, e.Tensor)
			}
		}, b.Value)
	}
	return tensors
}
