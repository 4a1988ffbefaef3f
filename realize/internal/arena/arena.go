// Package arena places buffers in one block of memory, by their lifetimes.
package arena

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// CacheLine is the alignment of every buffer.
const CacheLine = 64

// A Buffer is needed from one moment to another, both included.
type Buffer struct {
	Tensor      *ir.Tensor
	Previous    bool // the copy of a state from the block before
	Bytes       int
	First, Last int
	Offset      int
}

// Place gives the buffers offsets in one arena, so that those which are needed
// at the same time do not overlap, and returns the arena's size.
func Place(buffers []Buffer) int {
	slices.SortStableFunc(buffers, func(a, b Buffer) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return placeInOrder(buffers)
}

// PlaceTightly is [Place] for a long program. Taking the largest first can leave
// gaps, so it also tries the most crowded moments first, and the order of time.
func PlaceTightly(buffers []Buffer) int {
	live, crowd := map[int]int{}, map[*ir.Tensor]int{}
	for _, b := range buffers {
		for moment := b.First; moment <= b.Last; moment++ {
			live[moment] += b.Bytes
		}
	}
	for _, b := range buffers {
		for moment := b.First; moment <= b.Last; moment++ {
			crowd[b.Tensor] = max(crowd[b.Tensor], live[moment])
		}
	}
	size := Place(buffers)
	for _, order := range []func(a, b Buffer) int{
		func(a, b Buffer) int {
			return cmp.Or(crowd[b.Tensor]-crowd[a.Tensor], (b.Last-b.First)-(a.Last-a.First))
		},
		func(a, b Buffer) int { return a.First - b.First },
		func(a, b Buffer) int { return b.Last - a.Last },
	} {
		other := slices.SortedStableFunc(slices.Values(buffers), order)
		if smaller := placeInOrder(other); smaller < size {
			size = smaller
			copy(buffers, other)
		}
	}
	return size
}

// placeInOrder puts each buffer into the lowest gap that fits.
func placeInOrder(buffers []Buffer) int {
	size := 0
	placed := make([]*Buffer, 0, len(buffers)) // by offset
	for i := range buffers {
		b := &buffers[i]
		b.Bytes, b.Offset = sizes.RoundUp(b.Bytes, CacheLine), 0
		for _, other := range placed {
			if other.First <= b.Last && b.First <= other.Last && other.Offset < b.Offset+b.Bytes {
				b.Offset = max(b.Offset, other.Offset+other.Bytes)
			}
		}
		at, _ := slices.BinarySearchFunc(placed, b.Offset, func(l *Buffer, offset int) int { return cmp.Compare(l.Offset, offset) })
		placed, size = slices.Insert(placed, at, b), max(size, b.Offset+b.Bytes)
	}
	return size
}

// Slots divides buffers whose sizes are only typical into groups whose members are never needed
// together, and returns their positions. In the order of time, each takes the free slot nearest to its size.
func Slots(buffers []Buffer) (slots [][]int) {
	order := make([]int, len(buffers))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(buffers[a].First-buffers[b].First, buffers[b].Bytes-buffers[a].Bytes)
	})
	var extents []Buffer // of each slot: its bytes, and until when it is taken
	for _, i := range order {
		b, best := buffers[i], -1
		misfit := func(slot int) int { return max(extents[slot].Bytes-b.Bytes, b.Bytes-extents[slot].Bytes) }
		for slot, e := range extents {
			if e.Last < b.First && (best < 0 || misfit(slot) < misfit(best)) {
				best = slot
			}
		}
		if best < 0 {
			best, slots, extents = len(slots), append(slots, nil), append(extents, Buffer{})
		}
		slots[best], extents[best] = append(slots[best], i), Buffer{Bytes: max(extents[best].Bytes, b.Bytes), Last: b.Last}
	}
	return slots
}
