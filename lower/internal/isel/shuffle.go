package isel

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A permutation says where each 32-bit word of a register comes from. The words
// of a second source are numbered after those of the first.
type permutation []int

const (
	anyWord    = -1           // in a permutation: it does not matter
	blockWords = xmmBytes / 4 // shuffles within a block are the fastest, and need no table
)

func unspecified(words int) permutation { return slices.Repeat(permutation{anyWord}, words) }

// mapped returns p with each word that matters replaced.
func (p permutation) mapped(change func(at, from int) int) permutation {
	q := unspecified(len(p))
	for at, from := range p {
		if from != anyWord {
			q[at] = change(at, from)
		}
	}
	return q
}

// every reports whether each word that matters passes a test.
func (p permutation) every(test func(at, from int) bool) bool {
	for at, from := range p {
		if from != anyWord && !test(at, from) {
			return false
		}
	}
	return true
}

// condensed describes p by fewer entries, if the words that share an entry agree on a valid value.
func (p permutation) condensed(entries int, describe func(at, from int) (entry, value int, valid bool)) (permutation, bool) {
	q := unspecified(entries)
	return q, p.every(func(at, from int) bool {
		entry, value, valid := describe(at, from)
		valid = valid && (q[entry] == anyWord || q[entry] == value)
		q[entry] = value
		return valid
	})
}

// withinBlocks returns what p does to each block, if that is the same and no word leaves its own.
func (p permutation) withinBlocks() (permutation, bool) {
	return p.condensed(blockWords, func(at, from int) (int, int, bool) {
		return at % blockWords, from/len(p)*blockWords + from%blockWords, from%len(p)/blockWords == at/blockWords
	})
}

// ofBlocks returns p as a permutation of whole blocks, if it is one.
func (p permutation) ofBlocks() (permutation, bool) {
	return p.condensed(len(p)/blockWords, func(at, from int) (int, int, bool) {
		return at / blockWords, from / blockWords, from%blockWords == at%blockWords
	})
}

// byHalves reports whether the low half comes from the first source and the high half from the second.
func (p permutation) byHalves() bool {
	return p.every(func(at, from int) bool { return from/len(p) == 2*at/len(p) })
}

// immediate packs the entries, each modulo a limit, into fields of that many bits.
func (p permutation) immediate(limit, bits int) (imm int) {
	for at, from := range p {
		imm |= max(from, 0) % limit << (bits * at)
	}
	return imm
}

func (s *selector) shuffle(a, b vec, pick []int) vec {
	if a.Elem == ir.I1 {
		return s.shuffleMasks(a, b, pick)
	}
	p, words := unspecified(a.bytes()/4), a.lane()/4
	for lane, from := range pick {
		for word := range words {
			p[lane*words+word] = from/a.Lanes*len(p) + from%a.Lanes*words + word
		}
	}
	a.reg = s.permuteTwo(a.reg, b.reg, p)
	return a
}

func (s *selector) shuffleMasks(a, b vec, pick []int) vec {
	if !a.known() || !b.known() {
		return s.maskOf(s.shuffle(s.lanes(a, 4), s.lanes(b, 4), pick))
	}
	both, m := int(a.bits)|int(b.bits)<<a.Lanes, knownMask(a.Lanes, 0)
	for lane, from := range pick {
		m.bits |= uint16(both >> from & 1 << lane)
	}
	return m
}

// permuteOne ignores which source a word is said to come from.
func (s *selector) permuteOne(x *mir.Inst, p permutation) *mir.Inst {
	p = p.mapped(func(_, from int) int { return from % len(p) })
	if p.every(func(at, from int) bool { return at == from }) || x.Repeats(4) && int(x.Size) >= 4*len(p) {
		return x
	}
	if q, ok := p.withinBlocks(); ok {
		return s.vector(x86.Vpshufd, 4*len(p), q.immediate(blockWords, 2), x)
	}
	if q, ok := p.ofBlocks(); ok {
		return s.permuteBlocks(x, x, q)
	}
	return s.vector(x86.Vpermps, 4*len(p), 0, s.indices(p), x)
}

func (s *selector) indices(p permutation) *mir.Inst {
	return s.tabulate(loop.Type{Elem: ir.I32, Lanes: len(p)}, func(at int) uint64 { return uint64(max(p[at], 0)) }).reg
}

// permuteBlocks takes the low half of the blocks from a and the high half from b.
func (s *selector) permuteBlocks(a, b *mir.Inst, q permutation) *mir.Inst {
	if s.isa == ir.AVX512 {
		return s.vector(x86.Vshuff32x4, xmmBytes*len(q), q.immediate(len(q), log2(len(q))), a, b)
	}
	const highFromSecond = 0x20
	return s.vector(x86.Vperm2f128, xmmBytes*len(q), q.immediate(len(q), 4)|highFromSecond, a, b)
}

func (s *selector) permuteTwo(a, b *mir.Inst, p permutation) *mir.Inst {
	n := len(p)
	switch {
	case a == b || p.every(func(_, from int) bool { return from < n }):
		return s.permuteOne(a, p)
	case p.every(func(_, from int) bool { return from >= n }):
		return s.permuteOne(b, p)
	case s.isa != ir.AVX512 && p.every(func(at, from int) bool { return from%n == at }):
		return s.blend(a, b, p)
	}
	if x := s.permuteAtOnce(a, b, p); x != nil {
		return x
	}
	if x := s.permuteAtOnce(b, a, p.mapped(func(_, from int) int { return from ^ n })); x != nil {
		return x
	}
	if s.isa == ir.AVX512 {
		return s.vector(x86.Vpermt2[0], 4*n, 0, a, s.indices(p), b)
	}
	// If the sources offer their words in different places, one blend collects them all.
	if places, ok := p.condensed(n, func(_, from int) (int, int, bool) { return from % n, from, true }); ok {
		return s.permuteOne(s.blend(a, b, places), p)
	}
	placed := func(x *mir.Inst, source int) *mir.Inst {
		return s.permuteOne(x, p.mapped(func(_, from int) int {
			if from/n != source {
				return anyWord
			}
			return from
		}))
	}
	return s.blend(placed(a, 0), placed(b, 1), p)
}

// blend leaves each word in place, and takes it from the source that p names.
func (s *selector) blend(a, b *mir.Inst, p permutation) *mir.Inst {
	sources := p.mapped(func(_, from int) int { return from / len(p) })
	return s.vector(x86.Vblendps, 4*len(p), sources.immediate(2, 1), a, b)
}

// permuteAtOnce returns the result of one instruction without a table, or nil if there is none.
func (s *selector) permuteAtOnce(a, b *mir.Inst, p permutation) *mir.Inst {
	if q, ok := p.ofBlocks(); ok && q.byHalves() {
		return s.permuteBlocks(a, b, q)
	}
	q, ok := p.withinBlocks()
	interleaves := func(first int) bool {
		return q.every(func(at, from int) bool { return from == first+at/2+at%2*blockWords })
	}
	switch {
	case ok && q.byHalves():
		return s.vector(x86.Vshufps, 4*len(p), q.immediate(blockWords, 2), a, b)
	case ok && interleaves(0):
		return s.vector(x86.Vunpcklps, 4*len(p), 0, a, b)
	case ok && interleaves(2):
		return s.vector(x86.Vunpckhps, 4*len(p), 0, a, b)
	}
	return nil
}
