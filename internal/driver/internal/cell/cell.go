// Package cell stores one array of a program's state between calls, as an [delta.Layout] asks.
//
// A call goes [Cell.Lend], the code, and if that succeeds [Cell.Commit]. Until then the value is as it was.
package cell

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/delta"
)

// A Cell holds an array. The zero Cell needs [Cell.Set] or [Cell.Zero] first.
type Cell struct {
	value ir.Array // as the program sees it, but for the order of its Data
	outer int      // the dimension that is stored outermost

	now, next    buffer
	stale, dirty buffer       // the masks of a patch
	synced       delta.Layout // that under which stale says where next is not now, if it is a Patch

	layout delta.Layout // of the call
	shape  []int        // of its result

	// The arrays of the call. The masks are for an [delta.Patch].
	Old, New, Stale, Dirty ir.Array
}

// Value returns the type and the shape. Its data are in order only after Arrange(0).
func (c *Cell) Value() *ir.Array { return &c.value }

// Zero makes the value zeros.
func (c *Cell) Zero(t ir.DType, unsigned bool, shape []int) error {
	size, err := arrays.ByteSize(t, shape)
	if err != nil {
		return err
	}
	var fresh buffer
	if err := fresh.reserve(size); err != nil {
		return err
	}
	c.Free()
	c.now, c.value = fresh, ir.Array{Type: t, Shape: slices.Clone(shape), Data: fresh.data[:size], Unsigned: unsigned}
	return nil
}

// Set makes the value a copy of an array.
func (c *Cell) Set(a *ir.Array) error {
	err := c.Zero(a.Type, a.Unsigned, a.Shape)
	if err == nil {
		copy(c.value.Data, a.Data)
	}
	return err
}

// Get returns a copy of the value.
func (c *Cell) Get() *ir.Array {
	a := ir.NewArray(c.value.Type, slices.Clone(c.value.Shape)...)
	a.Unsigned = c.value.Unsigned
	if c.outer == 0 {
		copy(a.Data, c.value.Data)
	} else {
		transpose(a.Data, c.value.Data, a.Shape[c.outer:c.outer+1], a.Shape[:c.outer])
	}
	return a
}

// CopyOf makes the value that of another cell.
func (c *Cell) CopyOf(other *Cell) error {
	err := c.Set(&other.value)
	if err == nil {
		c.outer = other.outer
	}
	return err
}

// Free gives the memory back.
func (c *Cell) Free() {
	for _, b := range []*buffer{&c.now, &c.next, &c.stale, &c.dirty} {
		b.free()
	}
	*c = Cell{}
}

// Arrange stores the value with a dimension outermost.
func (c *Cell) Arrange(outer int) {
	if outer == c.outer {
		return
	}
	a := c.Get()
	transpose(c.value.Data, a.Data, a.Shape[:outer], a.Shape[outer:outer+1])
	c.outer, c.synced = outer, delta.Layout{}
}

// transpose copies a matrix of runs of bytes. Its rows and its columns are each some dimensions.
func transpose(to, from []byte, rowSizes, columnSizes []int) {
	if len(from) == 0 {
		return
	}
	rows, columns := (&ir.Array{Shape: rowSizes}).Len(), (&ir.Array{Shape: columnSizes}).Len()
	run := len(from) / rows / columns
	for i := range rows {
		for j := range columns {
			copy(to[(j*rows+i)*run:][:run], from[(i*columns+j)*run:])
		}
	}
}

// Truncate keeps the first of the elements along a dimension, which has at least so many.
func (c *Cell) Truncate(axis, length int) {
	c.Arrange(axis)
	c.value.Shape[axis], c.synced = length, delta.Layout{}
	c.value.Data = c.value.Data[:c.value.Len()*c.value.Type.Size()]
}

// Lend sets the arrays for a call whose symbols have some values, and whose result has a shape.
func (c *Cell) Lend(layout delta.Layout, result []ir.Affine, symbols []int) error {
	outer := max(layout.Axis, 0)
	c.Arrange(outer)
	c.layout, c.shape = layout, c.shape[:0]
	for _, size := range result {
		c.shape = append(c.shape, size.At(symbols))
	}
	all, target := ^ir.LoopSet(0), &c.next
	if layout.Method == delta.Append {
		target = &c.now
	}
	err := target.lend(&c.New, c.value.Type, c.shape, outer, all) // first, since it may move the old
	err = errors.Join(err, c.now.lend(&c.Old, c.value.Type, c.value.Shape, outer, all))
	if c.value.Data = c.Old.Data; layout.Method == delta.Patch {
		err = errors.Join(err, c.stale.lend(&c.Stale, ir.I1, c.value.Shape, outer, layout.Marked), c.dirty.lend(&c.Dirty, ir.I1, c.shape, outer, layout.Marked))
		for i := 0; c.synced != layout && i < len(c.Stale.Data); i++ {
			c.Stale.Data[i] = 1
		}
	}
	c.synced = delta.Layout{}
	return err
}

// Commit makes the call's result the value.
func (c *Cell) Commit() {
	if c.layout.Method != delta.Append {
		c.now, c.next, c.stale, c.dirty = c.next, c.now, c.dirty, c.stale
	}
	c.value.Shape, c.shape, c.value.Data, c.synced = c.shape, c.value.Shape, c.New.Data, c.layout
}
