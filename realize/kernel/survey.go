package kernel

// Each tile tests the operands of the blocks that it skips, so a narrow window over a long
// axis would still cost the square of that axis. What many tiles would test is therefore
// surveyed once, before the kernel. Only where that finds a fault do the tiles test it again.

import (
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/arena"
)

// A Survey is tests that the tiles share.
type Survey struct {
	Bounds []algebra.Bound
	Axes   []int // of the grid, along which what they read changes
	// Faults has a flag for each stripe of the blocks in each slot. The rows, which are the pieces of those axes, take the slots in turn.
	Faults *ir.Tensor
	Slots  int
}

const (
	// Stripes is into how many parts a survey divides the blocks, so that threads can share one row of tiles.
	Stripes = 4
	// mostSlots is enough tasks for any machine. A fault costs the other rows of its slot only their own tests.
	mostSlots = 256
	// fewestTests is how many tiles have to test an element, before another pass over memory is cheaper.
	fewestTests = 8
)

// Survey returns the kernel's survey, or nil if it has none.
func (k *Kernel) Survey() *Survey {
	if !k.Skips {
		return nil
	}
	s, nests, moves := &Survey{Faults: k.faults, Slots: 1}, k.BlockNests(), map[int]bool{}
	isMade := func(e *ir.Expr) bool { i := k.OperandOf(e.Tensor); return i >= 0 && k.Operands[i].writer >= 0 }
	for _, m := range k.Masks() {
		for _, b := range m.Operands {
			if m.IsAffine() && b.Value.Op == ir.OpRead && !isMade(b.Value) {
				s.Bounds = append(s.Bounds, b)
				for l := range b.Value.Loops().All {
					moves[nests[b.Step].Axes[l]] = true
				}
			}
		}
	}
	for i := range k.Grid {
		if moves[i] {
			s.Axes, s.Slots = append(s.Axes, i), s.Slots*k.Pieces(i)
		}
	}
	if s.Bounds == nil || k.SkippedShare()*float64(k.Tasks()/s.Slots) < fewestTests {
		return nil
	}
	s.Slots = min(s.Slots, mostSlots)
	return s
}

// Covers reports whether a survey that found no fault has shown a bound to hold. It may be nil.
func (s *Survey) Covers(b algebra.Bound) bool { return s != nil && slices.Contains(s.Bounds, b) }

// surveyBuffers returns the buffer of a kernel's survey, if it has one.
func surveyBuffers(k *Kernel, moment int) []arena.Buffer {
	s := k.Survey()
	if s == nil {
		return nil
	}
	return []arena.Buffer{{Tensor: s.Faults, Bytes: s.Slots * Stripes * s.Faults.Type.Size(), First: moment, Last: moment}}
}
