package kernel

import (
	"slices"

	"github.com/lawloom/lawloom/realize/directive"
)

// Embedding returns the steps that give a hull's statement the loops that the hull has been given.
func (k *Kernel) Embedding() []directive.Step {
	h, n := k.Hull, k.Root()
	e := &embedding{name: n.Name, depth: h.Depth}
	for l := h.Depth; l < len(n.Extents); l++ {
		e.loops = append(e.loops, level{l, points})
	}
	cuts := slices.Clone(k.Grid)
	if i := k.SharedAxis(); i > 0 {
		cuts = slices.Insert(slices.Delete(cuts, i, i+1), 0, k.Grid[i])
	}
	if k.Pieces(StreamAxis) > 1 {
		cuts = append(cuts, directive.Cut{Loop: n.StreamLoop, Size: k.Block})
	}
	wanted := e.tile(cuts, cacheTiles)
	order, first := h.inner(n)
	if len(h.cutting(order[first:])) > 0 { // then each register tile is a box of its own, so that few are cut
		var strips []directive.Cut
		for _, l := range order {
			if !n.Reductions.Has(l) && n.Step(l) == 1 {
				wanted = append(wanted, level{l, points})
			} else if !n.Reductions.Has(l) && (n.Axes[l] == NoAxis || n.Tile[l] > n.Step(l)) {
				strips, wanted = append(strips, directive.Cut{Loop: l, Size: n.Step(l)}), append(wanted, level{l, registerTiles})
			}
		}
		e.tile(strips, registerTiles)
		order = h.registerLoops(n)
	}
	for _, l := range order {
		wanted = append(wanted, level{l, points})
	}
	e.interchange(wanted)
	if k.SharedAxis() >= 0 {
		e.add("parallelize", directive.Cut{Loop: h.Depth})
	}
	if n.Lane >= 0 {
		e.add("vectorize", directive.Cut{Loop: e.depthOf(n.Lane)})
	}
	var copies []directive.Cut
	for _, l := range order {
		if n.Unroll[l] > 1 {
			copies = append(copies, directive.Cut{Loop: e.depthOf(l), Size: n.Unroll[l]})
		}
	}
	e.add("unroll", copies...)
	var packed []string
	for _, p := range n.Packs {
		if !slices.Contains(packed, p.From.Name) {
			packed = append(packed, p.From.Name)
			e.steps = append(e.steps, directive.Step{Verb: "pack", Names: []string{n.Name, p.From.Name}, Loops: directive.Loops(h.Depth + len(cuts))})
		}
	}
	return e.steps
}

// A level is one of the loops that tiling makes of a hull's.
type level struct{ loop, over int }

// What a level runs over.
const (
	cacheTiles = iota
	registerTiles
	points
)

// An embedding follows a statement's loops through some steps.
type embedding struct {
	name  string
	depth int
	loops []level // from that depth on
	steps []directive.Step
}

func (e *embedding) add(verb string, loops ...directive.Cut) {
	if len(loops) > 0 {
		e.steps = append(e.steps, directive.On(verb, e.name, loops...))
	}
}

func (e *embedding) depthOf(loop int) int {
	return e.depth + slices.Index(e.loops, level{loop, points})
}

// tile returns the levels that it adds.
func (e *embedding) tile(cuts []directive.Cut, over int) (added []level) {
	place, renumbered := len(e.loops), slices.Clone(cuts)
	for i, c := range cuts {
		renumbered[i].Loop = e.depthOf(c.Loop)
		added, place = append(added, level{c.Loop, over}), min(place, renumbered[i].Loop-e.depth)
	}
	e.add("tile", renumbered...)
	e.loops = slices.Insert(e.loops, place, added...)
	return added
}

func (e *embedding) interchange(wanted []level) {
	var order []int
	for i, l := range wanted {
		if l != e.loops[i] {
			order = append(order, e.depth+slices.Index(e.loops, l))
		}
	}
	e.add("interchange", directive.Loops(order...)...)
	e.loops = wanted
}
