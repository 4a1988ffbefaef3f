package kernel

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/arena"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// aliasingRow is the row size, in bytes, whose multiples put the rows of a
// buffer into a few sets of the cache.
const aliasingRow = 1024

// Planes whose size is a multiple of a page all start in one set. Where they have many rows, one more costs little.
const aliasingPlane, manyRows = 4096, 32

// InRunningOrder returns the nests phase by phase.
func (k *Kernel) InRunningOrder() []*Nest {
	nests := slices.Clone(k.Nests)
	slices.SortStableFunc(nests, func(a, b *Nest) int { return cmp.Compare(a.Phase, b.Phase) })
	return nests
}

// PrivateBuffers returns the kernel's private buffers, not yet placed. Time is
// counted in nests, but the blocks, the finish and the fallback are one moment.
func PrivateBuffers(k *Kernel) []arena.Buffer {
	if len(k.Rewrites()) == 0 && !k.Skips && !slices.ContainsFunc(k.Operands, func(o Operand) bool { return o.Scope == Private }) {
		return nil
	}
	buffers := make([]struct {
		First, Last int
		held        bool // within its padded copy
		lead        int  // bytes by which that may move, to align what it holds
	}, len(k.Operands))
	moment, streaming, strips := 0, false, slices.ContainsFunc(k.Nests, func(n *Nest) bool { return n.Strips != 0 })
	for _, n := range k.InRunningOrder() {
		was := streaming
		if streaming = BeforeBlocks < n.Phase && n.Phase < Lastly || strips && n.IsFallback(); !streaming || !was {
			moment++
		}
		for _, a := range n.Accesses {
			b := &buffers[a.Operand]
			b.First, b.Last = cmp.Or(b.First, moment), moment
		}
	}
	if k.IsTrimmed() {
		for _, t := range k.trim.tested() {
			if i := k.OperandOf(t); i >= 0 {
				buffers[i].Last = moment
			}
		}
	}
	for _, n := range k.Nests {
		if inside, outside, ok := k.Surrounds(n, n.Lane); ok {
			buffers[inside].held, buffers[outside].First, buffers[outside].lead = true, buffers[inside].First, arena.CacheLine
		}
	}
	private := make([]arena.Buffer, 0, len(k.Nests)+1)
	for i, o := range k.Operands {
		if b := (arena.Buffer{First: buffers[i].First, Last: buffers[i].Last}); o.Scope == Private && !buffers[i].held {
			b.Tensor, b.Bytes = o.Tensor, sizes.Volume(tileSizes(o))*o.Tensor.Type.Size()+buffers[i].lead
			if private = append(private, b); needsPrevious(k, i) {
				b.Previous = true
				private = append(private, b)
			}
		}
	}
	if len(k.Rewrites()) > 0 || k.Skips {
		private = append(private, arena.Buffer{Tensor: Flags, Bytes: flagCount * Flags.Type.Size(), Last: moment})
	}
	return private
}

// needsPrevious reports whether an operand's old value is read after it has been overwritten.
func needsPrevious(k *Kernel, operand int) bool {
	writer := k.Operands[operand].writer
	for i, n := range k.Nests[writer:] {
		for _, a := range n.Accesses {
			if !a.Previous || a.Operand != operand || n.IsFallback() {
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
func (k *Kernel) PrivateBytes() (most int) {
	if k.Statements == nil {
		return arena.Place(PrivateBuffers(k))
	}
	for _, s := range k.Statements.Statements {
		_, bytes := CopiesOf(s)
		most = max(most, bytes)
	}
	return most
}

func (k *Kernel) isSpare(o Operand) bool { return o.Scope == Private && k.Nests[o.writer].IsFallback() }

// HasSpareBuffers reports whether the kernel has buffers that only a fallback touches.
func (k *Kernel) HasSpareBuffers() bool { return slices.ContainsFunc(k.Operands, k.isSpare) }

// WorkingBytes is [Kernel.PrivateBytes] without the buffers that only a fallback touches.
func (k *Kernel) WorkingBytes() int {
	if !k.HasSpareBuffers() {
		return k.PrivateBytes()
	}
	return arena.Place(slices.DeleteFunc(PrivateBuffers(k), func(b arena.Buffer) bool {
		return b.Tensor != Flags && k.isSpare(k.Operands[k.OperandOf(b.Tensor)])
	}))
}

// SharedBuffers returns the tensors that kernels hand to each other during a call, not yet placed.
func (s *Set) SharedBuffers(kernels []*Kernel) []arena.Buffer {
	var buffers []arena.Buffer
	position := map[*ir.Tensor]int{}
	for moment, k := range kernels {
		buffers = append(append(buffers, PartStates(k, moment)...), surveyBuffers(k, moment)...)
		for _, o := range k.Operands {
			if i, made := position[o.Tensor]; made {
				buffers[i].Last = moment
			} else if o.Scope == Output && !k.nodes[0].IsConstant() && !s.Graph.IsResult(o.Tensor) {
				position[o.Tensor] = len(buffers)
				buffers = append(buffers, arena.Buffer{Tensor: o.Tensor, Bytes: sizes.Elements(o.Tensor) * o.Tensor.Type.Size(), First: moment, Last: moment})
			}
		}
	}
	return buffers
}

// Workspace returns the peak memory of a call, besides its arguments, results and constants.
func (s *Set) Workspace(threads int) int {
	private := 0
	for _, k := range s.InOrder() {
		private = max(private, k.PrivateBytes())
	}
	return s.SharedBytes() + private*threads
}

// SharedBytes returns the part of the workspace in which kernels hand tensors to each other.
func (s *Set) SharedBytes() int { return arena.PlaceTightly(s.SharedBuffers(s.InOrder())) }

// tileSizes returns the dimensions of a private operand's buffer.
func tileSizes(o Operand) []int {
	dims := make([]int, len(o.Region))
	for d, s := range o.Region {
		if dims[d] = s.Length(sizes.Reach(o.Tensor.Shape[d])); s.IsEndless() {
			dims[d] = o.Tensor.Shape[d].Nominal()
		}
	}
	return padded(dims, o.Inner, o.Tensor.Type)
}

// padded lengthens the long rows of a buffer, so that each starts a cache line and they spread over the cache's sets.
func padded(dims []int, inner int, t ir.DType) []int {
	if line := arena.CacheLine / t.Size(); len(dims) > 1 && dims[inner] > line {
		if dims[inner] = sizes.RoundUp(dims[inner], line); dims[inner]*t.Size()%aliasingRow == 0 {
			dims[inner] += line
		}
	}
	if len(dims) < 3 {
		return dims
	}
	pitch := dims[inner] * t.Size()
	for d := len(dims) - 1; d > 0; d-- {
		if d == inner {
			continue
		}
		if dims[d] >= manyRows && pitch*dims[d]%aliasingPlane == 0 {
			dims[d]++
		}
		pitch *= dims[d]
	}
	return dims
}

// Flags holds the words in which a tile notes how it is getting on.
var Flags = &ir.Tensor{Name: "guard", Type: ir.I32}

// The words of [Flags].
const (
	Failed  = iota // a guard has failed
	Needed         // this block has to run
	Fresh          // none has run yet
	Skipped        // one has been left out
	Again          // the blocks have to run once more
	Doubted        // the survey has found a fault
	flagCount
)

// PartStates returns the buffers in which the parts leave their states. Each
// is named by the state's later side, and has a slot for every part of every tile.
func PartStates(k *Kernel, moment int) []arena.Buffer {
	if k.Parts() == 1 {
		return nil
	}
	var buffers []arena.Buffer
	for _, s := range k.Summary().Join.State {
		bytes := SlotLength(k, s.Tensor) * k.Tasks() * k.Parts() * s.Tensor.Type.Size()
		buffers = append(buffers, arena.Buffer{Tensor: s.Right, Bytes: bytes, First: moment, Last: moment})
	}
	return buffers
}

// SlotLength returns the elements in which one part of one tile leaves a state.
func SlotLength(k *Kernel, state *ir.Tensor) int {
	return sizes.RoundUp(sizes.Volume(tileSizes(k.Operands[k.OperandOf(state)])), arena.CacheLine/state.Type.Size())
}

// TileShape returns the dimensions of a private operand's buffer. One is a
// symbol where the tile holds all that there is of a dynamic size.
func TileShape(o Operand) []ir.Affine {
	shape := ir.Shape(tileSizes(o)...)
	for d, s := range o.Region {
		if s.IsEndless() {
			shape[d] = o.Tensor.Shape[d]
		}
	}
	return shape
}
