package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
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

func memrefView(tr *translator) []value {
	source, t, shape := tr.memref(0), tr.op.dtype(tr.op.resultType()), tr.resultShape(2)
	tr.graph.CheckShape(t, shape)
	bytes, shift := source.buffer, tr.graph.Size(tr.scalar(1, ir.I64))
	if bytes.Contents != bytes.unwritten || bytes.Contents.Type != ir.I8 || len(source.shape) != 1 || !source.isEntire() {
		tr.fail("it is supported only on a whole allocation of bytes that has not been written")
	}
	total, count := tr.sizes.Resolve(source.shape[0]), tr.graph.Product(shape...)
	if !total.IsFixed() || !count.IsFixed() || !shift.IsFixed() || shift.Const%t.Size() != 0 {
		tr.fail("it is supported only with fixed sizes, at a fixed multiple of %d bytes", t.Size())
	}
	s := span{t, shift.Const, shift.Const + count.Const*t.Size()}
	if s.lo < 0 || s.hi > total.Const {
		tr.fail("bytes %d to %d are out of range for a buffer of %d", s.lo, s.hi, total.Const)
	}
	if bytes.arena == nil {
		bytes.arena = &arena{buffers: map[ir.DType]*buffer{}}
	}
	a := bytes.arena
	if tr.memory.claim(a, s); a.buffers[t] == nil {
		a.buffers[t] = newBuffer(tr.graph.Define(tr.resultName(0), ir.Shape(total.Const/t.Size()), ir.Const(t, 0))).buffer
		a.buffers[t].cutFrom = bytes
	}
	position, _ := build.Linearize(ir.Vars(len(shape)), shape)
	base := s.lo / t.Size()
	return []value{&view{buffer: a.buffers[t], shape: shape, index: []ir.Affine{position.Plus(base)}, base: base}}
}

// claim notes the bytes of a view, and fails if one of another type has some of them.
func (mem *memory) claim(a *arena, s span) {
	for _, other := range a.spans {
		if other.t != s.t && max(other.lo, s.lo) < min(other.hi, s.hi) {
			mem.op.fail("views of %s and of %s that overlap are not supported", other.t, s.t)
		}
	}
	a.spans = append(a.spans, s)
}

// byteless are the ops that take an arena and touch none of its bytes.
var byteless = []string{"memref.view", "memref.dim", "memref.extract_aligned_pointer_as_index"}

// checkArena fails if the op would touch the bytes of an arena themselves.
func (mem *memory) checkArena(v value) {
	if v, ok := v.(*view); ok && v.buffer.arena != nil && !slices.Contains(byteless, mem.op.Name) {
		mem.op.fail("a buffer that memref.view has cut up can be used only through its views")
	}
}
