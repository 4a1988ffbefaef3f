package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An arena is a buffer of bytes that memref.view has cut into arrays. It has a
// buffer of its whole size for each element type, so views of one type alias as
// they should. Reading one type's bytes as another's is refused.
type arena struct {
	buffers map[ir.DType]*buffer
	spans   []span
}

// A span is the bytes, from lo up to hi, that a view of some type covers.
type span struct {
	t      ir.DType
	lo, hi int
}

func (b *builder) carve() []value {
	source, t, shape := b.memref(0), b.dtype(b.resultType()), b.resultShape(2)
	b.checkShape(t, shape)
	bytes, shift := source.buffer, b.size(b.scalar(1, ir.I64))
	if bytes.contents != bytes.unwritten || bytes.contents.Type != ir.I8 || len(source.shape) != 1 || !source.isWhole() {
		b.fail("it is supported only on a whole allocation of bytes that has not been written")
	}
	total, count := b.resolve(source.shape[0]), b.product(shape...)
	if !total.IsFixed() || !count.IsFixed() || !shift.IsFixed() || shift.Const%t.Size() != 0 {
		b.fail("it is supported only with fixed sizes, at a fixed multiple of %d bytes", t.Size())
	}
	s := span{t, shift.Const, shift.Const + count.Const*t.Size()}
	if s.lo < 0 || s.hi > total.Const {
		b.fail("bytes %d to %d are out of range for a buffer of %d", s.lo, s.hi, total.Const)
	}
	if bytes.arena == nil {
		bytes.arena = &arena{buffers: map[ir.DType]*buffer{}}
	}
	a := bytes.arena
	if b.claim(a, s); a.buffers[t] == nil {
		a.buffers[t] = newBuffer(b.define(b.resultName(0), ir.Shape(total.Const/t.Size()), ir.Const(t, 0))).buffer
		a.buffers[t].cutFrom = bytes
	}
	position, _ := linearize(ir.Vars(len(shape)), shape)
	base := s.lo / t.Size()
	return []value{&view{buffer: a.buffers[t], shape: shape, index: []ir.Affine{position.Plus(base)}, base: base}}
}

// claim notes the bytes of a view, and fails if one of another type has some of them.
func (b *builder) claim(a *arena, s span) {
	for _, other := range a.spans {
		if other.t != s.t && max(other.lo, s.lo) < min(other.hi, s.hi) {
			b.fail("views of %s and of %s that overlap are not supported", other.t, s.t)
		}
	}
	a.spans = append(a.spans, s)
}

// byteless are the ops that take an arena and touch none of its bytes.
var byteless = []string{"memref.view", "memref.dim", "memref.extract_aligned_pointer_as_index"}

// checkArena fails if the op would touch the bytes of an arena themselves.
func (b *builder) checkArena(v value) {
	if v, ok := v.(*view); ok && v.buffer.arena != nil && !slices.Contains(byteless, b.op.Name) {
		b.fail("a buffer that memref.view has cut up can be used only through its views")
	}
}
