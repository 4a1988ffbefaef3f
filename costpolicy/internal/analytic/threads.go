package analytic

// How the tiles of a kernel divide among the threads.

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

// fullTiles returns how many full tiles' time all the tasks take.
func fullTiles(k *kernel.Kernel) float64 {
	full := float64(k.Parts())
	for i, c := range k.Grid {
		// A short last tile saves less than its share.
		full *= (2*max(float64(k.Root().Extents[c.Loop])/float64(c.Size), 1) + float64(k.Pieces(i))) / 3
	}
	return full
}

// rounds returns how many full tiles' time the slowest thread takes.
func (m *model) rounds(k *kernel.Kernel) float64 {
	tasks, full := float64(k.Tasks()*k.Parts()), fullTiles(k)
	if k.Hull == nil {
		return m.atAnySize(k, full, shareOut(tasks, full, m.Threads))
	}
	axis := k.SharedAxis()
	if axis < 0 {
		return full
	}
	shared := float64(k.Pieces(axis))
	rounds := shareOut(shared, full*shared/tasks, m.Threads)
	if k.Hull.IsTapered(k.Grid[axis].Loop) {
		rounds += 0.5 // the last may be twice the mean
	}
	return rounds * tasks / shared
}

// shareOut returns how many full tasks' time the slowest thread takes, of some tasks that add up to so many full ones.
func shareOut(tasks, full float64, threads int) float64 {
	if tasks == 1 || threads == 1 {
		return full
	}
	// Threads never finish together, and least of all if the tasks do not divide among them.
	each := tasks / float64(threads)
	return max(full/float64(threads)+0.75*(math.Ceil(each)-each), 1) + 0.2
}

// uncut is the charge for each dynamic loop that is not tiled: where it is longer than usual, so are the buffers and the tasks.
const uncut = 1.25

// atAnySize returns the rounds of a kernel whose sizes may be other than the typical ones. Only
// the tiles of its static loops are sure to divide among the threads; of the rest, half a tile is left over.
func (m *model) atAnySize(k *kernel.Kernel, full, rounds float64) float64 {
	root, certain, open := k.Root(), 1, ir.LoopSet(0)
	for l := range root.Tileable().All {
		if !root.Sizes[l].IsFixed() {
			open |= 1 << l
		}
	}
	if open == 0 {
		return rounds
	}
	for i, c := range k.Grid {
		if !open.Has(c.Loop) {
			certain *= k.Pieces(i)
		}
		open &^= 1 << c.Loop
	}
	if certain%m.Threads != 0 && certain < k.Tasks() {
		rounds = max(rounds, full/float64(m.Threads)+0.7)
	}
	return rounds * math.Pow(uncut, float64(open.Len()))
}
