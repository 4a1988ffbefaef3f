package lower

import (
	"context"
	"slices"
	"unsafe"

	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/native"
)

// prepare runs the prologue. It lets go of each buffer as soon as that has been
// packed, so that a model's weights are never in memory twice.
func (m *machine) prepare(g *generated) error {
	for _, b := range g.constants { // a fault in machine code could not be caught
		if err := ram.Unchanged(b.Data); err != nil {
			return err
		}
	}
	staging, err := native.Allocate(g.stagingBytes)
	if err != nil {
		return err
	}
	defer staging.Free()
	c, err := m.acquire()
	if err != nil {
		return err
	}
	defer m.release(c)
	if err := c.reserve(0, m.sizes.PrivateBytes); err != nil {
		return err
	}
	c.table[stagingSlot] = staging.At(0)
	for i, spent := range g.spent {
		if err := c.run(context.Background(), g.prologue[i:i+1], nil); err != nil {
			return err
		}
		for _, b := range spent {
			ram.Release(b.Data)
		}
	}
	for _, b := range g.constants {
		slot := &m.table[g.places[b].Slot]
		if *slot = nil; g.readByBody[b] {
			*slot = unsafe.Pointer(unsafe.SliceData(ram.Keep(b.Data)))
		}
	}
	for _, b := range g.constants {
		ram.Release(b.Data) // to read one maps its neighbours again
		if err := ram.Unchanged(b.Data); err != nil {
			return err
		}
	}
	copy(c.table[stagingSlot:], m.table[stagingSlot:])
	return nil
}

// lastUses returns for each kernel the buffers that it touches, and no later one does.
func lastUses(kernels loop.Block) [][]*loop.Buffer {
	uses, later := make([][]*loop.Buffer, len(kernels)), map[*loop.Buffer]bool{}
	for i, kernel := range slices.Backward(kernels) {
		for _, b := range buffersOf(kernel) {
			if !later[b] {
				uses[i], later[b] = append(uses[i], b), true
			}
		}
	}
	return uses
}

// buffersOf returns those that a kernel reads or writes, in the same order on every run.
func buffersOf(kernel loop.Stmt) (buffers []*loop.Buffer) {
	use := func(b *loop.Buffer) {
		if b != nil && !slices.Contains(buffers, b) {
			buffers = append(buffers, b)
		}
	}
	for stmt := range (loop.Block{kernel}).All {
		switch stmt := stmt.(type) {
		case *loop.Value:
			use(stmt.Buffer)
		case *loop.Store:
			use(stmt.Buffer)
		case *loop.Twin:
			for _, b := range buffersOf(stmt.Of) {
				use(stmt.Buffers[b])
			}
		}
	}
	return buffers
}
