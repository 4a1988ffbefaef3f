package loop

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Size defines a symbol as the OpMin, OpMax or OpMul of expressions in earlier ones.
// Neither it nor a factor is negative, and it stops at [ir.MostSize].
type Size struct {
	Op ir.Op
	Of []ir.Affine
}

// MostBytes is the longest arena or result whose length follows from symbols: that of the largest tensor that a reader takes.
const MostBytes = 64 << 30

// AllSymbols returns how many symbols there are, with the derived ones.
func (p *Program) AllSymbols() int { return p.Symbols + len(p.Derived) }

// Derive fills in the derived symbols after those that a call gives, and reports whether the program is for that call.
func (p *Program) Derive(sizes []int) bool {
	if slices.ContainsFunc(sizes[:p.Symbols], func(n int) bool { return n < 0 || n > ir.MostSize }) {
		return false
	}
	for i, size := range p.Derived {
		value := size.Of[0].At(sizes)
		for _, a := range size.Of[1:] {
			switch n := a.At(sizes); size.Op {
			case ir.OpMin:
				value = min(value, n)
			case ir.OpMax:
				value = max(value, n)
			default:
				value = Product(value, n)
			}
		}
		sizes[p.Symbols+i] = min(value, ir.MostSize)
	}
	return !slices.ContainsFunc(p.Assumes, func(a ir.Affine) bool { return a.At(sizes) < 0 })
}

// Product multiplies two sizes, and stops at [ir.MostSize].
func Product(a, b int) int {
	if float64(a)*float64(b) > ir.MostSize {
		return ir.MostSize
	}
	return a * b
}

// Arenas returns the bytes of the shared arena, and of each thread's own, in a call with these symbols.
func (p *Program) Arenas(sizes []int) (shared, private int) {
	if p.Symbols == 0 {
		return p.SharedBytes, p.PrivateBytes
	}
	return p.SharedEnd.At(sizes), p.PrivateEnd.At(sizes)
}
