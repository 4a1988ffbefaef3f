package cell

import (
	"fmt"
	"runtime"

	"github.com/edsrzf/mmap-go"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// leastMapped is the size from which a buffer lies outside the heap. Room that it has not used then costs
// no memory, and what it outgrows is given back at once. Smaller ones would waste their last page.
const leastMapped = 64 << 10

// A buffer is bytes with room to spare.
type buffer struct {
	data    []byte
	mapping *mapping // or nil
}

// A mapping is given back by the collector, unless it has been freed.
type mapping struct {
	pages   mmap.MMap
	cleanup runtime.Cleanup
}

func unmap(pages mmap.MMap) { _ = pages.Unmap() } // which fails only for what is not mapped

// reserve keeps the contents, and at least doubles the room if that is too little.
func (b *buffer) reserve(size int) error {
	if size <= len(b.data) {
		return nil
	}
	var larger buffer
	if size = max(size, 2*len(b.data)); size < leastMapped {
		larger.data = ir.NewArray(ir.I8, size).Data
	} else {
		pages, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
		if err != nil {
			return fmt.Errorf("cannot allocate %d bytes of state: %w", size, err)
		}
		larger = buffer{pages, &mapping{pages: pages}}
		larger.mapping.cleanup = runtime.AddCleanup(larger.mapping, unmap, pages)
	}
	copy(larger.data, b.data)
	b.free()
	*b = larger
	return nil
}

func (b *buffer) free() {
	if b.mapping != nil {
		b.mapping.cleanup.Stop()
		unmap(b.mapping.pages)
	}
	*b = buffer{}
}

// lend points an array at the buffer. Its shape is some of the dimensions of another, once one has been moved to the front.
func (b *buffer) lend(a *ir.Array, t ir.DType, shape []int, outer int, dims ir.LoopSet) error {
	a.Type, a.Shape, a.Data = t, a.Shape[:0], nil
	for d, size := range shape {
		if d == 0 {
			size = shape[outer]
		} else if d <= outer {
			size = shape[d-1]
		}
		if dims.Has(d) {
			a.Shape = append(a.Shape, size)
		}
	}
	size, err := arrays.ByteSize(t, a.Shape)
	if err == nil {
		err = b.reserve(size)
	}
	if err == nil {
		a.Data = b.data[:size]
	}
	return err
}
