package realize

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// cacheLine is the alignment of every buffer.
const cacheLine = 64

// A lifetime is a buffer that is needed from one moment to another, both included.
type lifetime struct {
	tensor      *ir.Tensor
	previous    bool // the copy of a state from the block before
	bytes       int
	first, last int
	offset      int
}

// place gives the buffers offsets in one arena, so that those which are needed
// at the same time do not overlap, and returns the arena's size. The largest
// go first, each into the lowest gap that fits.
func place(buffers []lifetime) int {
	slices.SortStableFunc(buffers, func(a, b lifetime) int { return cmp.Compare(b.bytes, a.bytes) })
	size := 0
	var placed []lifetime // by offset
	for i := range buffers {
		b := &buffers[i]
		b.bytes = roundUp(b.bytes, cacheLine)
		for _, other := range placed {
			if other.first <= b.last && b.first <= other.last && other.offset < b.offset+b.bytes {
				b.offset = max(b.offset, other.offset+other.bytes)
			}
		}
		at, _ := slices.BinarySearchFunc(placed, b.offset, func(l lifetime, offset int) int { return cmp.Compare(l.offset, offset) })
		placed, size = slices.Insert(placed, at, *b), max(size, b.offset+b.bytes)
	}
	return size
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// strides returns the strides of a dense layout that has one dimension innermost
// and the others in order, and its length.
func strides(sizes []int, inner int) (strides []int, length int) {
	strides, length = make([]int, len(sizes)), 1
	if inner >= 0 {
		strides[inner], length = 1, sizes[inner]
	}
	for d, size := range slices.Backward(sizes) {
		if d != inner {
			strides[d], length = length, length*size
		}
	}
	return strides, length
}

// aliasingRow is the row size, in bytes, whose multiples put the rows of a
// buffer into a few sets of the cache.
const aliasingRow = 1024

// tileSizes returns the dimensions of a private operand's buffer. Long rows are
// padded, so that each starts a cache line and they spread over the cache's sets.
func (k *Kernel) tileSizes(o Operand) []int {
	sizes := make([]int, len(o.spans))
	for d, s := range o.spans {
		sizes[d] = s.length(o.Tensor.Shape[d].Const)
	}
	if line := cacheLine / o.Tensor.Type.Size(); len(sizes) > 1 && sizes[o.Inner] > line {
		if sizes[o.Inner] = roundUp(sizes[o.Inner], line); sizes[o.Inner]*o.Tensor.Type.Size()%aliasingRow == 0 {
			sizes[o.Inner] += line
		}
	}
	return sizes
}

// inRunningOrder returns the nests phase by phase.
func (k *Kernel) inRunningOrder() []*Nest {
	return slices.SortedStableFunc(slices.Values(k.Nests), func(a, b *Nest) int { return cmp.Compare(a.phase, b.phase) })
}

// privateBuffers returns the kernel's private buffers, not yet placed. Time is
// counted in nests, but the blocks, the finish and the fallback are one moment.
func (k *Kernel) privateBuffers() []lifetime {
	buffers := make([]lifetime, len(k.Operands))
	moment, streaming := 0, false
	for _, n := range k.inRunningOrder() {
		was := streaming
		if streaming = beforeBlocks < n.phase && n.phase < lastly; !streaming || !was {
			moment++
		}
		for _, a := range n.Accesses {
			b := &buffers[a.Operand]
			b.first, b.last = cmp.Or(b.first, moment), moment
		}
	}
	var private []lifetime
	for i, o := range k.Operands {
		if b := buffers[i]; o.Home == Private {
			b.tensor, b.bytes = o.Tensor, volume(k.tileSizes(o))*o.Tensor.Type.Size()
			if private = append(private, b); k.needsPrevious(i) {
				b.previous = true
				private = append(private, b)
			}
		}
	}
	if len(k.rewrites()) > 0 {
		private = append(private, lifetime{tensor: guardFlag, bytes: guardFlag.Type.Size(), last: moment})
	}
	return private
}

// needsPrevious reports whether an operand's old value is read after it has been overwritten.
func (k *Kernel) needsPrevious(operand int) bool {
	writer := k.Operands[operand].writer
	for i, n := range k.Nests[writer:] {
		for _, a := range n.Accesses {
			if !a.previous || a.Operand != operand || n.IsFallback() {
				continue
			}
			// A register tile loads all of its initial values before it stores anything.
			inPlace := slices.ContainsFunc(n.Accesses, func(w Access) bool { return w.Write && w.Operand == operand && ir.SameIndex(w.Index, a.Index) })
			if i > 0 || !inPlace {
				return true
			}
		}
	}
	return false
}

// PrivateBytes returns the memory that one thread needs to run a tile.
func (k *Kernel) PrivateBytes() int { return place(k.privateBuffers()) }

// sharedBuffers returns the tensors that kernels hand to each other during a call, not yet placed.
func (s *Schedule) sharedBuffers(kernels []*Kernel) []lifetime {
	var buffers []lifetime
	position := map[*ir.Tensor]int{}
	for moment, k := range kernels {
		buffers = append(buffers, k.partStates(moment)...)
		for _, o := range k.Operands {
			if i, made := position[o.Tensor]; made {
				buffers[i].last = moment
			} else if o.Home == Output && !k.nodes[0].constant && !s.isResult(o.Tensor) {
				position[o.Tensor] = len(buffers)
				buffers = append(buffers, lifetime{tensor: o.Tensor, bytes: elements(o.Tensor) * o.Tensor.Type.Size(), first: moment, last: moment})
			}
		}
	}
	return buffers
}

func elements(t *ir.Tensor) int {
	sizes, _ := t.Sizes()
	return volume(sizes)
}

// Workspace returns the peak memory of a call, besides its arguments, results and constants.
func (s *Schedule) Workspace() int {
	kernels, private := s.ordered(), 0
	for _, k := range kernels {
		private = max(private, k.PrivateBytes())
	}
	return place(s.sharedBuffers(kernels)) + private*s.space.Target.Threads
}

// Crowded returns the tensors that kernels hold for each other at the moments
// which keep a call over its memory budget, and those that could take their
// place if the kernels were cut elsewhere.
func (s *Schedule) Crowded() []*ir.Tensor {
	kernels := s.ordered()
	buffers, live := s.sharedBuffers(kernels), make([]int, len(kernels)+1)
	for _, b := range buffers {
		for moment := b.first; moment <= b.last; moment++ {
			live[moment] += b.bytes
		}
	}
	room := slices.Max(live) - (s.Workspace() - s.space.Budget.Memory)
	var crowded []*ir.Tensor
	for _, b := range buffers {
		if slices.Max(live[b.first:b.last+1]) > room {
			for _, o := range slices.Concat(kernels[b.first].Operands, kernels[b.last].Operands) {
				crowded = append(crowded, o.Tensor)
			}
		}
	}
	return crowded
}
