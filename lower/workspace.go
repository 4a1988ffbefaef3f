package lower

import (
	"unsafe"

	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/native"
)

// page keeps the threads' arenas apart, and each at the same place in the caches' sets in every call.
const page = 4096

// mostMargin bounds the pages that are kept present before the arenas. A window at the edge of a tensor forms addresses
// some rows before it, under a false mask. Where no page is present, such a load takes a hundred times as long.
const mostMargin = 32 * page

// reserve gives a call arenas of some sizes.
func (c *call) reserve(shared, private int) (err error) {
	shared, private = (shared+page-1)/page*page, (private+page-1)/page*page
	margin := min(max(shared, private), mostMargin)
	if need := margin + shared + private*len(c.threads) + 1; need > len(c.arenas) {
		if len(c.arenas) > 0 && c.machine.sizes.Symbols > 0 { // sizes that grow go on growing, and untouched pages cost nothing
			need *= 2
		}
		c.arenas.Free()
		if c.arenas, err = native.Allocate(need); err != nil {
			return err
		}
		clear(c.arenas[:margin])
	}
	c.table[sharedSlot] = c.arenas.At(margin)
	for i := range c.threads {
		c.threads[i].private = c.arenas.At(margin + shared + i*private)
	}
	return nil
}

// enterSizes works out a call's symbols from those that it gives, and reports whether the program is for them.
func (c *call) enterSizes(given []int) bool {
	sizes := &c.machine.sizes
	if len(given) != sizes.Symbols {
		return false
	}
	copy(c.vars, given)
	if !sizes.Derive(c.vars) {
		return false
	}
	shared, private := sizes.Arenas(c.vars)
	return sizes.Symbols == 0 || max(shared, private) <= loop.MostBytes
}

// point gives a call its arenas and its buffers.
func (c *call) point(args, results [][]byte) error {
	m := c.machine
	if err := c.reserve(m.sizes.Arenas(c.vars)); err != nil {
		return err
	}
	for i, start := range m.starts {
		c.table[len(c.table)-len(m.starts)+i] = unsafe.Add(c.table[sharedSlot], start.At(c.vars))
	}
	c.bind(firstArgumentSlot, args[:min(len(args), m.args)])
	c.bind(firstArgumentSlot+m.args, results[:min(len(results), m.results)])
	return nil
}
