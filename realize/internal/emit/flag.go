package emit

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// A Flag is a word of an I32 buffer, which holds 0 or 1.
type Flag struct {
	Buffer *loop.Buffer
	Word   ir.Affine
}

func (f Flag) access() loop.Access { return loop.Access{Buffer: f.Buffer, Offset: f.Word} }

// SetFlag stores a bit in a flag.
func (b *Builder) SetFlag(flag Flag, bit uint64) {
	value := b.scope.add(loop.Value{Kind: loop.Splat, Type: loop.Type{Elem: ir.I32, Lanes: 1}, Bits: bit})
	b.Add(&loop.Store{Access: flag.access(), Value: value})
}

// IfFlag adds statements that run if the flag is 1.
func (b *Builder) IfFlag(flag Flag, body func()) {
	b.Add(&loop.If{Any: b.scope.flagIs(flag, 1, 1), Then: b.Block(body)})
}

// UnlessFlag adds statements that run if the flag is 0.
func (b *Builder) UnlessFlag(flag Flag, body func()) {
	b.Add(&loop.If{Any: b.scope.flagIs(flag, 0, 1), Then: b.Block(body)})
}

// flagIs returns, in each of some lanes, whether a flag holds a bit.
func (s *scope) flagIs(flag Flag, bit uint64, lanes int) *loop.Value {
	word := loop.Type{Elem: ir.I32, Lanes: lanes}
	value := s.add(loop.Value{Kind: loop.Load, Type: word, Access: flag.access()})
	return s.apply(ir.OpEq, ir.I1, value, s.add(loop.Value{Kind: loop.Splat, Type: word, Bits: bit}))
}
