package kernel

// Skipping masked blocks. The algebra says under which bounds a block of the stream,
// or of a trimmed axis, changes no state. Here they are restated in the loops of the kernel's nests.

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
)

// Skip has a kernel leave out the blocks of its stream that are masked throughout. With no stream, it trims an axis.
func (k *Kernel) Skip() error {
	if len(k.Masks()) > 0 && k.licenseSkip() != nil {
		return k.licenseSkip()
	} else if !k.maySkip() {
		return errors.New("no condition makes a block change nothing, or the blocks are spread")
	}
	k.Skips, k.faults = true, &ir.Tensor{Name: "faults", Type: ir.I32}
	return nil
}

func (k *Kernel) maySkip() bool { return k.part == 0 && len(k.Masks()) > 0 && k.licenseSkip() == nil }

func (k *Kernel) licenseSkip() error {
	fold := k.nodes[0].Stage
	for _, n := range k.nodes {
		if n.Stage.Reductions() != 0 {
			fold = n.Stage // the last, which with a summary is one as written
		}
	}
	return k.set.Graph.Analysis().LicenseSkip(fold)
}

// IsTrimmed reports whether the kernel leaves out the ends of an axis.
func (k *Kernel) IsTrimmed() bool { return k.Skips && len(k.trimming().masks) > 0 }

// SkipAxis returns the axis whose blocks the masks are about.
func (k *Kernel) SkipAxis() int {
	if k.Streamed() == nil {
		return TrimAxis
	}
	return StreamAxis
}

// BlockNests returns the nests of the stages that run along that axis, with the ranges of one block.
func (k *Kernel) BlockNests() []*Nest {
	if k.Streamed() == nil {
		return k.trimming().nests(k)
	}
	return slices.DeleteFunc(slices.Clone(k.Nests), func(n *Nest) bool { return n.Phase != EachBlock || n.IsCopy() })
}

// maskedBodies are the bodies of a block, their loops along its axis, and their masks.
type maskedBodies struct {
	bodies []*Body
	along  []ir.LoopSet
	masks  []algebra.Mask
}

// Masks returns when a block changes nothing. The step of a bound is a place among the [Kernel.BlockNests].
func (k *Kernel) Masks() []algebra.Mask {
	streamed := k.Streamed()
	if streamed == nil {
		return k.trimming().masks
	} else if k.Hull != nil || k.Summary() == nil && !streamed.MergesBlocks() {
		return nil
	}
	nests := k.BlockNests()
	leaves := func(a Access) bool { return a.Write && k.Operands[a.Operand].Scope == Output }
	for _, n := range nests {
		if (n != streamed || k.Summary() != nil) && slices.ContainsFunc(n.Accesses, leaves) {
			return nil
		}
	}
	return k.set.masksAlong(StreamAxis, nests)
}

// masksAlong returns the masks of some nests, and remembers them.
func (s *Set) masksAlong(axis int, nests []*Nest) []algebra.Mask {
	own := maskedBodies{bodies: make([]*Body, len(nests)), along: make([]ir.LoopSet, len(nests))}
	for i, n := range nests {
		own.bodies[i] = n.Body
		for l, a := range n.Axes {
			if a == axis {
				own.along[i] |= 1 << l
			}
		}
	}
	last := own.bodies[len(nests)-1]
	for _, known := range s.masked[last] {
		if slices.Equal(known.bodies, own.bodies) && slices.Equal(known.along, own.along) {
			return known.masks
		}
	}
	own.masks = s.masksOf(own.bodies, own.along)
	s.masked[last] = append(s.masked[last], own)
	return own.masks
}

func (s *Set) masksOf(bodies []*Body, along []ir.LoopSet) []algebra.Mask {
	var steps []algebra.BlockStep
	var owners []int
	var places [][]ir.Affine
	for i, b := range bodies {
		for j, member := range b.Members {
			step := algebra.BlockStep{Stage: member.Stage}
			for l, v := range b.places[j] {
				if ir.LoopsOf(v)&along[i] != 0 {
					step.Along, step.Carries = step.Along|1<<l, step.Carries || member.Stage.Reductions().Has(l)
				}
			}
			if member.Role == dataflow.Ordinary && step.Along == 0 && b.Reductions&along[i] != 0 {
				continue // an epilogue
			}
			steps, owners, places = append(steps, step), append(owners, i), append(places, b.places[j])
		}
	}
	masks := s.Graph.Algebra.Masks(steps, func(t *ir.Tensor) *ir.Stage {
		if n := s.Graph.Producer(t); n != nil && (n.IsOrdinary() || !n.Stage.IsMap()) {
			return n.Stage
		}
		return nil
	})
	for _, m := range masks {
		for _, bounds := range [][]algebra.Bound{m.Where, m.Operands, m.Last} {
			for i, b := range bounds {
				bounds[i].Step, bounds[i].Value, bounds[i].Region = owners[b.Step], b.Value.Subst(places[b.Step]), restate(b.Region, places[b.Step])
			}
		}
	}
	return masks
}

func restate(r *algebra.Region, vars []ir.Affine) *algebra.Region {
	if r == nil {
		return nil
	}
	next := &algebra.Region{Index: r.Index.Subst(vars), Union: r.Union}
	for _, part := range r.Parts {
		next.Parts = append(next.Parts, restate(part, vars))
	}
	return next
}

// Margin returns a number that is >= 0 only if a box lies within a region, given the least value of any index in the box.
func Margin[T any](r *algebra.Region, least func(ir.Affine) T, lesser, greater func(T, T) T) T {
	if r.Parts == nil {
		return least(r.Index)
	}
	combine, margin := lesser, Margin(r.Parts[0], least, lesser, greater)
	if r.Union {
		combine = greater
	}
	for _, part := range r.Parts[1:] {
		margin = combine(margin, Margin(part, least, lesser, greater))
	}
	return margin
}

// SkippedShare estimates the share of its blocks that the kernel skips.
func (k *Kernel) SkippedShare() float64 {
	if !k.Skips {
		return 0
	}
	return k.affineShare()
}

// dataShare is how much of an axis a mask is expected to hide if the indices do not say.
// It is enough to have the axis cut into blocks, and too little to pay for a worse kernel.
const dataShare = 0.125

// MaskedShare estimates the share of its blocks that [Kernel.Skip] would have the kernel skip.
func (k *Kernel) MaskedShare() float64 {
	if !k.maySkip() {
		return 0
	}
	share := k.affineShare()
	if masks := k.Masks(); !masks[len(masks)-1].IsAffine() {
		share += (1 - share) * dataShare * (1 - 1/float64(k.Pieces(k.SkipAxis())))
	}
	return share
}

// affineShare samples the blocks that the indices alone mask.
func (k *Kernel) affineShare() float64 {
	const samples = 256
	masks := k.Masks()
	if len(masks) == 0 || !masks[0].IsAffine() {
		return 0
	}
	step := masks[0].Where[0].Step
	n, random, masked := k.BlockNests()[step], rand.New(rand.NewPCG(0, 0)), 0.0
	corner, trimmed := make([]int, len(n.Extents)), slices.Index(n.Axes, TrimAxis)
	first, last := slices.Clone(corner), slices.Clone(corner)
	within := func(l int) (lo, hi int, ok bool) { return first[l], last[l], true }
	least := func(a ir.Affine) int {
		lo, _, ok := a.Range(within)
		if !ok {
			lo, _, _ = a.Nominally().Range(within)
		}
		return lo
	}
	hides := func(m algebra.Mask) bool {
		return m.IsAffine() && m.Where[0].Step == step &&
			Margin(m.Where[0].Region, least, func(a, b int) int { return min(a, b) }, func(a, b int) int { return max(a, b) }) >= 0
	}
	hidesOut := func(lo, hi int) bool { // a block is trimmed only with all those between it and an end
		first[trimmed], last[trimmed] = lo, hi
		return slices.ContainsFunc(masks, hides)
	}
	for range samples {
		for l, extent := range n.Extents {
			corner[l] = random.IntN(max(extent, 1))
			corner[l] -= corner[l] % max(n.Tile[l], 1)
			first[l], last[l] = corner[l], min(corner[l]+n.Tile[l], extent)-1
		}
		if slices.ContainsFunc(masks, hides) && (trimmed < 0 || hidesOut(0, last[trimmed]) || hidesOut(corner[trimmed], n.Extents[trimmed]-1)) {
			masked++
		}
	}
	return min(masked/samples, 1-1/float64(k.Pieces(k.SkipAxis()))) // one block always runs
}
