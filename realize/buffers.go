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
// at the same time do not overlap, and returns the arena's size.
func place(buffers []lifetime) int {
	slices.SortStableFunc(buffers, func(a, b lifetime) int { return cmp.Compare(b.bytes, a.bytes) })
	return placeInOrder(buffers)
}

// placeTightly is [place] for a long program. Taking the largest first can leave
// gaps, so it also tries the most crowded moments first, and the order of time.
func placeTightly(buffers []lifetime) int {
	live, crowd := map[int]int{}, map[*ir.Tensor]int{}
	for _, b := range buffers {
		for moment := b.first; moment <= b.last; moment++ {
			live[moment] += b.bytes
		}
	}
	for _, b := range buffers {
		for moment := b.first; moment <= b.last; moment++ {
			crowd[b.tensor] = max(crowd[b.tensor], live[moment])
		}
	}
	size := place(buffers)
	for _, order := range []func(a, b lifetime) int{
		func(a, b lifetime) int {
			return cmp.Or(crowd[b.tensor]-crowd[a.tensor], (b.last-b.first)-(a.last-a.first))
		},
		func(a, b lifetime) int { return a.first - b.first },
		func(a, b lifetime) int { return b.last - a.last },
	} {
		other := slices.SortedStableFunc(slices.Values(buffers), order)
		if smaller := placeInOrder(other); smaller < size {
			size = smaller
			copy(buffers, other)
		}
	}
	return size
}

// placeInOrder puts each buffer into the lowest gap that fits.
func placeInOrder(buffers []lifetime) int {
	size := 0
	var placed []lifetime // by offset
	for i := range buffers {
		b := &buffers[i]
		b.bytes, b.offset = roundUp(b.bytes, cacheLine), 0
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

// Planes whose size is a multiple of a page all start in one set. Where they have many rows, one more costs little.
const aliasingPlane, manyRows = 4096, 32

// tileSizes returns the dimensions of a private operand's buffer. Long rows are
// padded, so that each starts a cache line and they spread over the cache's sets.
func (k *Kernel) tileSizes(o Operand) []int {
	sizes := make([]int, len(o.spans))
	for d, s := range o.spans {
		if sizes[d] = s.length(reach(o.Tensor.Shape[d])); s.isEndless() {
			sizes[d] = o.Tensor.Shape[d].Nominal()
		}
	}
	if line := cacheLine / o.Tensor.Type.Size(); len(sizes) > 1 && sizes[o.Inner] > line {
		if sizes[o.Inner] = roundUp(sizes[o.Inner], line); sizes[o.Inner]*o.Tensor.Type.Size()%aliasingRow == 0 {
			sizes[o.Inner] += line
		}
	}
	if len(sizes) < 3 {
		return sizes
	}
	pitch := sizes[o.Inner] * o.Tensor.Type.Size()
	for d := len(sizes) - 1; d > 0; d-- {
		if d == o.Inner {
			continue
		}
		if sizes[d] >= manyRows && pitch*sizes[d]%aliasingPlane == 0 {
			sizes[d]++
		}
		pitch *= sizes[d]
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
	private := 0
	for _, k := range s.Kernels() {
		private = max(private, k.PrivateBytes())
	}
	return s.SharedBytes() + private*s.space.Target.Threads
}

// SharedBytes returns the part of the workspace in which kernels hand tensors to each other.
func (s *Schedule) SharedBytes() int { return placeTightly(s.sharedBuffers(s.Kernels())) }

// A Need is an intermediate tensor that exists from one node to another, by their places in [Schedule.Nodes].
type Need struct{ First, Last, Bytes int }

// Needs returns the intermediates that would be stored if no stages were fused.
func (s *Schedule) Needs() []Need {
	var needs []Need
	for i, n := range s.Nodes() {
		for _, out := range n.Stage.Outputs {
			if t := out.Tensor; n.role != asWritten && s.isIntermediate(t) {
				need := Need{i, i, roundUp(elements(t)*t.Type.Size(), cacheLine)}
				for _, r := range s.readers[t] {
					need.Last = max(need.Last, r.position)
				}
				needs = append(needs, need)
			}
		}
	}
	return needs
}
