package isel

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// An access is the elements of a load or a store.
type access struct {
	loop.Type
	at      mir.Address
	stride  int
	pitch   *mir.Inst // unless it is nil, further bytes from one lane to the next
	indices vec       // of a gather, in place of the stride
	mask    vec
}

// scratch is the memory in the function's frame, numbered apart from every slot.
var scratch = mir.Address{Region: &mir.Region{Memory: PrivateSlot - 1, End: mir.ScratchBytes}}

func (s *selector) access(a loop.Access, t loop.Type) access {
	mask := everyLane(t.Lanes)
	if a.Mask != nil {
		mask = s.values[a.Mask]
	}
	found := access{Type: t, at: s.address(a.Buffer, a.Offset, a.Scaled...), stride: a.Stride, mask: mask}
	found.at.Region = s.regionOf(a.Buffer)
	for _, term := range a.Scaled {
		if term.Stride != 0 && t.Lanes > 1 {
			found.pitch = s.addScaled(found.pitch, s.pitch(term.By), term.Stride*found.size())
		}
	}
	return found
}

// regionOf returns the memory that a buffer may share with others. A private one
// whose place is known only at run time is told from the rest by that of its slot.
func (s *selector) regionOf(b *loop.Buffer) *mir.Region {
	if s.regions[b] == nil {
		place, bytes := s.places[b], b.Len*b.Type.Size()
		if b.Shape != nil {
			if bytes = ir.MostSize; place.Slot == PrivateSlot {
				place.Offset = (1 + b.Place) * bytes
			}
		}
		s.regions[b] = &mir.Region{Memory: place.Slot, Start: place.Offset, End: place.Offset + bytes}
	}
	return s.regions[b]
}

func (a access) size() int { return a.Elem.Size() }

// canMask reports whether the instruction set has masked moves for the elements.
func (s *selector) canMask(a access) bool { return s.isa == ir.AVX512 || a.size() >= 4 }

// element returns the address of one lane.
func (s *selector) element(a access, lane int) mir.Address {
	if a.pitch != nil && lane > 0 {
		a.at.Index, a.at.Scale = s.addScaled(nil, a.pitch, lane), 1
	}
	if a.indices.reg == nil {
		return s.displaced(a.at, lane*a.stride*a.size())
	}
	a.at.Index, a.at.Scale = s.laneOf(a.indices, lane), uint8(a.size())
	return a.at
}

// reading returns an instruction that reads memory into a register of that many bytes.
func reading(op *x86.Op, bytes int, from mir.Address, args ...*mir.Inst) mir.Inst {
	in := mir.Inst{Op: op, Class: mir.Vector, Size: uint8(bytes), Width: uint8(bytes), Mem: from}
	copy(in.Args[:], args)
	return in
}

func (s *selector) zero(bytes int) *mir.Inst { return s.constant(mir.Vector, make([]byte, bytes)) }

func (s *selector) prefetch(p *loop.Prefetch) {
	op := x86.Prefetcht0
	if p.Far {
		op = x86.Prefetcht1
	}
	s.emit(mir.Inst{Op: op, Mem: s.address(p.Buffer, p.Offset)})
}

func (s *selector) load(a access) vec {
	gathers := a.indices.reg != nil
	switch {
	case a.mask.none():
		return s.splat(a.Type, 0)
	case gathers && a.size() >= 4 && (a.Lanes > 2 || !a.mask.known()):
		return s.gather(a, x86.VgatherQ, x86.KgatherQ)
	case gathers, a.pitch != nil:
	case a.stride == 1 && (a.Lanes > 1 || !a.mask.known()), a.Lanes == 1 && !a.mask.known():
		return s.unpack(s.readContiguous(a), a.Type)
	case a.stride == 0 || a.Lanes == 1:
		return s.broadcast(a)
	case loop.IsSpanned(a.stride, a.Lanes) && (a.mask.all() || s.canMask(a)):
		return s.loadWindows(a)
	case !a.mask.known() && a.size() >= 4 && fits32(a.stride*a.Lanes):
		a.indices = s.ramp(loop.Type{Elem: ir.I32, Lanes: a.Lanes}, sum{}, a.stride)
		return s.gather(a, x86.VgatherD, x86.KgatherD)
	}
	return s.unpack(s.readLanes(a), a.Type)
}

// readContiguous returns adjacent elements, packed.
func (s *selector) readContiguous(a access) *mir.Inst {
	size := packedBytes(a.Type)
	switch bytes := a.mask.leading() * a.size(); {
	case bytes == 4 || bytes == 8:
		return s.emit(reading(x86.LoadLow.Of(bytes), size, a.at))
	case bytes >= xmmBytes && isPowerOfTwo(bytes):
		in := reading(x86.Vmovups, size, a.at)
		in.Width = uint8(bytes) // which clears the rest of the register
		return s.emit(in)
	case a.mask.all() || !s.canMask(a):
		return s.readLanes(a)
	case s.isa == ir.AVX512:
		return s.readMasked(x86.MaskedLoad[log2(a.size())], a)
	}
	return s.emit(reading(x86.Vmaskmov.Of(a.size()), size, a.at, s.guard(a.mask, a.size())))
}

func (s *selector) readMasked(op *x86.Op, a access) *mir.Inst {
	in := reading(op, packedBytes(a.Type), a.at)
	in.Mask, in.Zero = s.guard(a.mask, a.size()), true
	return s.emit(in)
}

func (s *selector) broadcast(a access) vec {
	op, bytes := x86.Broadcast[log2(a.size())], packedBytes(a.Type)
	var packed *mir.Inst
	switch {
	case a.mask.known():
		packed = s.emit(reading(op, bytes, a.at))
	case s.isa == ir.AVX512:
		return s.unpack(s.readMasked(op, a), a.Type)
	case s.canMask(a):
		// Adding this carries into the sign of lane 0 if any bit is set.
		some := s.total(sum{s.laneBits(a.mask), 1<<(8*a.size()-1) - 1})
		first := s.emit(reading(x86.Vmaskmov.Of(a.size()), xmmBytes, a.at, s.vector(x86.VmovqFromInt, xmmBytes, 0, some)))
		packed = s.vector(op, bytes, 0, first)
	default:
		packed = s.readLanes(a)
	}
	return s.choose(a.mask, s.unpack(packed, a.Type), s.splat(a.Type, 0))
}

// loadWindows reads the few vectors that span a small stride, and picks the
// elements out. The last overlaps the one before, so as to end with the last element.
func (s *selector) loadWindows(a access) vec {
	apart, lowest := max(a.stride, -a.stride), min(0, (a.Lanes-1)*a.stride)
	pick := make([]int, a.Lanes)
	var x vec
	for i := range apart {
		start := min(i*a.Lanes, (a.Lanes-1)*(apart-1))
		users := slices.Repeat([]int{a.Lanes}, a.Lanes) // the lane that each element is for, or one that is false
		for lane := range pick {
			switch at := lane*a.stride - lowest; {
			case at/a.Lanes == i:
				users[at-start], pick[lane] = lane, at-start+min(i, 1)*a.Lanes
			case i > 1:
				pick[lane] = lane
			}
		}
		w := a
		w.at, w.stride = s.displaced(a.at, (lowest+start)*a.size()), 1
		if !a.mask.all() {
			w.mask = s.shuffle(a.mask, knownMask(a.Lanes, 0), users)
		}
		window := s.load(w)
		if i == 0 {
			x = window
		}
		if i > 0 || apart == 1 {
			x = s.shuffle(x, window, pick)
		}
	}
	return x
}

// gather uses one of two instructions: the first with AVX2, the second with AVX-512.
func (s *selector) gather(a access, byLanes, byMask x86.Pair) vec {
	x := vec{Type: a.Type}
	a.at.Index, a.at.Scale = a.indices.reg, uint8(a.size())
	mask := s.copy(s.guard(a.mask, a.size()))
	in := reading(byLanes.Of(a.size()), x.bytes(), a.at, s.copy(s.zero(x.bytes())), nil, mask)
	if s.isa == ir.AVX512 {
		in.Op, in.Mask, in.Args[2] = byMask.Of(a.size()), mask, nil
	}
	in.Width = uint8(max(x.bytes(), a.indices.bytes()))
	x.reg = s.emit(in)
	return x
}

// readLanes returns any elements, packed, by reading each alone.
func (s *selector) readLanes(a access) *mir.Inst {
	size, bytes := a.size(), packedBytes(a.Type)
	if !a.mask.known() {
		s.emit(writing(x86.VmovupsStore, bytes, scratch, s.zero(bytes)))
		s.eachLane(a.mask, func(lane int) {
			element := s.emit(reading(x86.Broadcast[log2(size)], xmmBytes, s.element(a, lane)))
			s.writePiece(s.displaced(scratch, lane*size), element, xmmBytes, 0, size)
		})
		return s.emit(reading(x86.Vmovups, bytes, scratch))
	}
	blocks := slices.Repeat([]*mir.Inst{s.zero(xmmBytes)}, bytes/xmmBytes)
	s.eachLane(a.mask, func(lane int) {
		block, from := &blocks[lane*size/xmmBytes], s.element(a, lane)
		in := reading(x86.Insert[log2(size)], xmmBytes, from, *block)
		if in.Imm = int32(lane * size % xmmBytes / size); in.Imm == 0 && size >= 4 {
			in = reading(x86.LoadLow.Of(size), xmmBytes, from)
		}
		*block = s.emit(in)
	})
	return s.concatenate(xmmBytes, blocks...)
}

// eachLane builds code for each lane, which runs if the mask is true there.
func (s *selector) eachLane(mask vec, build func(lane int)) {
	for lane := range mask.Lanes {
		if !mask.known() {
			bit := s.scalar(x86.AndImm, 1<<lane, s.laneBits(mask))
			s.branch(sum{bit, -1}, true, func() { build(lane) }, func() {})
		} else if mask.has(lane) {
			build(lane)
		}
	}
}
