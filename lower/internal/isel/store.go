package isel

import (
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// writing returns an instruction that writes memory from a register of that many bytes.
func writing(op *x86.Op, bytes int, to mir.Address, args ...*mir.Inst) mir.Inst {
	in := reading(op, bytes, to, args...)
	in.Class = mir.None
	return in
}

// storeOrStream bypasses the caches if it is asked to, and the store is of a whole, aligned register.
func (s *selector) storeOrStream(stmt *loop.Store) {
	a, x, bytes := s.access(stmt.Access, stmt.Value.Type), s.values[stmt.Value], s.isa.VectorBytes()
	if !stmt.Streaming || a.stride != 1 || a.pitch != nil || !a.mask.all() || a.Lanes*a.size() != bytes {
		s.store(a, x)
		return
	}
	plain := func() { s.store(a, x) }
	stream := func() {
		s.emit(writing(x86.Vmovntps, bytes, a.at, x.reg))
		s.streams = true
	}
	// Whole registers do not count, so that the test can usually be made outside the loops.
	offset := stmt.Offset
	offset.Terms = slices.DeleteFunc(slices.Clone(offset.Terms), func(t ir.Term) bool { return t.Coef%a.Lanes == 0 })
	switch offset.Const &= a.Lanes - 1; {
	case !s.places[stmt.Buffer].Aligned || !offset.IsFixed() || stmt.Scaled != nil:
		at := s.address(stmt.Buffer, offset, stmt.Scaled...)
		s.branch(sum{s.scalar(x86.AndImm, bytes-1, s.total(sum{at.Base, int(at.Disp)})), -1}, false, plain, stream)
	case offset.Const == 0:
		stream()
	default:
		plain()
	}
}

func (s *selector) store(a access, x vec) {
	switch {
	case a.pitch != nil:
	case a.stride == 0 || a.Lanes == 1:
		a.Lanes, a.stride, a.mask, x = 1, 1, a.mask.first(1), x.first(1)
	case a.stride == -1:
		reverse := make([]int, a.Lanes)
		for lane := range reverse {
			reverse[lane] = a.Lanes - 1 - lane
		}
		a.at = s.element(a, a.Lanes-1)
		a.stride, a.mask, x = 1, s.shuffle(a.mask, a.mask, reverse), s.shuffle(x, x, reverse)
	}
	packed, bytes, size, adjacent := s.pack(x), packedBytes(a.Type), a.size(), a.stride == 1 && a.pitch == nil
	switch leading := a.mask.leading() * size; {
	case adjacent && leading > 0 && (isPowerOfTwo(leading) || s.isa != ir.AVX512):
		// The masked store of AVX2 is slower than these few pieces on many CPUs.
		for done := 0; done < leading; {
			piece := 1 << (bits.Len(uint(leading-done)) - 1)
			s.writePiece(s.displaced(a.at, done), packed, bytes, done, piece)
			done += piece
		}
	case !adjacent || a.mask.none() || !s.canMask(a):
		s.eachLane(a.mask, func(lane int) { s.writePiece(s.element(a, lane), packed, bytes, lane*size, size) })
	case s.isa == ir.AVX512:
		in := writing(x86.MaskedStore[log2(size)], bytes, a.at, packed)
		in.Mask = s.guard(a.mask, size)
		s.emit(in)
	default:
		s.emit(writing(x86.VmaskmovStore.Of(size), bytes, a.at, s.guard(a.mask, size), packed))
	}
}

// writePiece stores some bytes of a register: a power of two, from a multiple of that.
func (s *selector) writePiece(to mir.Address, whole *mir.Inst, wholeBytes, offset, bytes int) {
	blockBytes := max(bytes, xmmBytes)
	block := s.part(whole, wholeBytes, blockBytes, offset/blockBytes)
	switch at := offset % blockBytes / bytes; {
	case bytes >= xmmBytes:
		s.emit(writing(x86.VmovupsStore, bytes, to, block))
	case bytes >= 4 && at == 0:
		s.emit(writing(x86.StoreLow.Of(bytes), xmmBytes, to, block))
	default:
		in := writing(x86.Extract[log2(bytes)], xmmBytes, to, block)
		in.Imm = int32(at)
		s.emit(in)
	}
}
