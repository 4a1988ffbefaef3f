package codegen

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/arena"
)

// derive returns the OpMin, OpMax or OpMul of some sizes, as a symbol that each call works out unless it is affine.
func (a *assembly) derive(op ir.Op, of ...ir.Affine) ir.Affine {
	var numbers []int
	var rest []ir.Affine
	for _, size := range of {
		if size.IsFixed() {
			numbers = append(numbers, size.Const)
		} else if op == ir.OpMul || !slices.ContainsFunc(rest, size.Equal) {
			rest = append(rest, size)
		}
	}
	factor := 1
	switch {
	case op == ir.OpMul:
		for _, n := range numbers {
			factor = loop.Product(factor, n)
		}
		if len(rest) == 0 || factor == 0 {
			return ir.Fixed(factor)
		} else if factor > 1 {
			rest = append(rest, ir.Fixed(factor))
		}
	case len(numbers) > 0 && op == ir.OpMin:
		rest = append(rest, ir.Fixed(slices.Min(numbers)))
	case len(numbers) > 0:
		rest = append(rest, ir.Fixed(slices.Max(numbers)))
	}
	if len(rest) == 1 {
		return rest[0]
	}
	return a.symbol(op, rest...)
}

func (a *assembly) symbol(op ir.Op, of ...ir.Affine) ir.Affine {
	key := fmt.Sprint(op, of)
	if _, known := a.derived[key]; !known {
		a.derived[key] = ir.Symbol(a.program.AllSymbols())
		a.program.Derived = append(a.program.Derived, loop.Size{Op: op, Of: of})
	}
	return a.derived[key]
}

// atMost returns 1 if a size does not exceed a number, and otherwise 0.
func (a *assembly) atMost(size ir.Affine, most int) ir.Affine {
	return a.derive(ir.OpMin, a.derive(ir.OpMax, ir.Fixed(min(most, ir.MostSize-1)+1).Sub(size), ir.Affine{}), ir.Fixed(1))
}

// An openBuffer is one whose length is known only at run time, with when it is needed.
type openBuffer struct {
	arena.Buffer
	declared *loop.Buffer
}

// placeOpen lays buffers out after the first bytes of an arena, and returns where they end. Those that
// are never needed together share a slot, which is as long as the longest of them is in each call.
func (a *assembly) placeOpen(first int, buffers []openBuffer) ir.Affine {
	lives := make([]arena.Buffer, len(buffers))
	for i, b := range buffers {
		lives[i] = b.Buffer
	}
	end := ir.Fixed(first)
	for place, slot := range arena.Slots(lives) {
		var lengths []ir.Affine
		for _, i := range slot {
			b := buffers[i].declared
			if b.Place, b.Start = place, end; !end.IsFixed() {
				b.Start = a.symbol(ir.OpMin, end)
			}
			lengths = append(lengths, a.derive(ir.OpMul, append(slices.Clip(b.Shape), ir.Fixed(b.Type.Size()))...))
		}
		lines := a.derive(ir.OpMax, lengths...).Plus(arena.CacheLine - 1).FloorDiv(arena.CacheLine)
		end = buffers[slot[0]].declared.Start.Add(lines.Times(arena.CacheLine))
	}
	return end
}
