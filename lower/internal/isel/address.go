package isel

import (
	"encoding/binary"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// address returns that of b[offset], plus the first lane of some scaled terms.
func (s *selector) address(b *loop.Buffer, offset ir.Affine, scaled ...loop.Scaled) mir.Address {
	place, size := s.places[b], b.Type.Size()
	offset = byQuotients(offset)
	others := s.scaledParts(scaled, size)
	if place.Slot == PrivateSlot && b.Shape != nil {
		others = append(others, s.index(b.Start))
	}
	s.key = binary.AppendVarint(append(s.key[:0], byte(size), byte(len(others))), int64(place.Slot))
	for _, value := range others {
		s.key = binary.AppendVarint(s.key, int64(value.ID))
	}
	s.key = s.appendTerms(s.key, offset.Terms)
	pointer := s.pointers[string(s.key)]
	if !s.visible(pointer) {
		base := s.private
		if place.Slot != PrivateSlot {
			base = s.word(s.table, place.Slot)
		}
		pointer = s.addTerms(base, offset.Terms, size, others...)
		s.pointers[string(s.key)] = pointer
	}
	return s.displaced(mir.Address{Base: pointer}, place.Offset+offset.Const*size)
}

func (s *selector) appendTerms(key []byte, terms []ir.Term) []byte {
	put := func(numbers ...int) {
		for _, n := range numbers {
			key = binary.AppendVarint(key, int64(n))
		}
	}
	for _, t := range terms {
		switch t.Kind {
		case ir.TermVar:
			put(int(t.Kind), t.Coef, t.ID, s.vars[t.ID].serial)
		case ir.TermSymbol:
			put(int(t.Kind), t.Coef, t.ID)
		default:
			put(int(t.Kind), t.Coef, t.By, t.Of.Const, len(t.Of.Terms))
			key = s.appendTerms(key, t.Of.Terms)
		}
	}
	return key
}

// displaced returns the address that is some bytes past another.
func (s *selector) displaced(a mir.Address, bytes int) mir.Address {
	bytes += int(a.Disp)
	if !fits32(bytes) {
		far := bytes >> 30 << 30 // which its neighbours will share
		a.Base, bytes = s.total(sum{a.Base, far}), bytes-far
	}
	a.Disp = int32(bytes)
	return a
}

// pitch returns the product of some sizes.
func (s *selector) pitch(sizes []ir.Affine) *mir.Inst {
	product := s.index(sizes[0])
	for _, size := range sizes[1:] {
		product = s.scalar(x86.Imul, 0, product, s.index(size))
	}
	return product
}

// scaledParts returns values that add up to scale times the first lane of some scaled terms, one for each loop.
func (s *selector) scaledParts(scaled []loop.Scaled, scale int) (parts []*mir.Inst) {
	for _, term := range scaled {
		pitch, offset := s.pitch(term.By), byQuotients(term.Offset)
		if offset.Const != 0 {
			parts = append(parts, s.addScaled(nil, pitch, offset.Const*scale))
		}
		for _, t := range offset.Terms {
			parts = append(parts, s.scalar(x86.Imul, 0, s.atom(t), s.addScaled(nil, pitch, t.Coef*scale)))
		}
	}
	return parts
}
