package emit

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// A Lookahead is a box of memory that a nest prefetches as it goes. Its cache
// lines are dealt out evenly to the nest's innermost iterations, so that
// waiting for them hides behind the arithmetic.
type Lookahead struct {
	Buffer         *loop.Buffer
	Start          ir.Affine
	Sizes, Strides []int // in elements; the last dimension steps from line to line
	// The nest runs Runs times while the box is fetched, and this is run number Run.
	Run  ir.Affine
	Runs int
	Far  bool // it is too large for the first cache
}

// mostPrefetches is how many lines of a box one iteration asks for at most.
const mostPrefetches = 16

func (box Lookahead) lines() int {
	lines := 1
	for _, size := range box.Sizes {
		lines *= size
	}
	return lines
}

// iterations returns how often the body of some loops runs in a whole nest.
func (e *emitter) iterations(loops ...int) int {
	total := 1
	for _, l := range loops {
		step, size := e.Unroll[l]*e.width(l), e.Ranges[l].Typical
		if e.Ranges[l].Sizes != nil {
			size = slices.Max(e.Ranges[l].Sizes)
		}
		total *= max((size+step-1)/step, 1)
	}
	return total
}

// prefetch adds the current iteration's share of each lookahead. A small box is
// dealt out to the register tiles, which keeps its addresses out of the innermost loop.
func (e *emitter) prefetch(innermost bool) {
	parallel := e.Order[:len(e.Order)-e.Reductions.Len()]
	for _, box := range e.Ahead {
		loops, lines := e.Order, box.lines()
		small := lines <= mostPrefetches*box.Runs*e.iterations(parallel...)
		if small == innermost {
			continue
		} else if small {
			loops = parallel
		}
		count, total := box.Run, box.Runs*e.iterations(loops...)
		for _, l := range loops {
			count = count.Times(e.iterations(l)).Add(e.cursors[l].base.Sub(e.Ranges[l].Lo).FloorDiv(e.Unroll[l] * e.width(l)))
		}
		each := (lines + total - 1) / total
		if lines == 0 || each > mostPrefetches {
			continue
		}
		if e.prefetchRun(box, count, total) {
			continue
		}
		// An iteration takes whole groups of neighbouring lines, whose address is worked out once.
		last, group := len(box.Sizes)-1, min(each, box.Sizes[len(box.Sizes)-1])
		sizes, strides := slices.Clone(box.Sizes), slices.Clone(box.Strides)
		sizes[last], strides[last] = (sizes[last]+group-1)/group, strides[last]*group
		groups := lines / box.Sizes[last] * sizes[last]
		each = (groups + total - 1) / total
		first := e.Name(count.FloorDiv(max(total/groups, 1)).Times(each))
		for i := range each {
			offset, place := box.Start, first.Plus(i)
			for d := last; d > 0; d-- {
				offset, place = offset.Add(place.Mod(sizes[d]).Times(strides[d])), place.FloorDiv(sizes[d])
			}
			offset = offset.Add(place.Times(strides[0])).Simplify(e.bounds)
			for line := range group {
				e.Add(&loop.Prefetch{Buffer: box.Buffer, Offset: offset.Plus(line * box.Strides[last]), Far: box.Far})
			}
		}
	}
}

// prefetchRun adds share number count, of a total, of a box that is one run of lines, and reports whether it is.
// The shares are equal numbers of elements and not of lines, so their address steps with the loops at one addition each.
func (e *emitter) prefetchRun(box Lookahead, count ir.Affine, total int) bool {
	line := box.Strides[0]
	elements := box.Sizes[0] * line
	share := (elements + total - 1) / total
	if len(box.Sizes) > 1 || share*total > elements+elements/4 { // rounding up would take it far past the end
		return false
	}
	offset := box.Start.Add(count.Times(share)).Simplify(e.bounds)
	for at := 0; at < share; at += line {
		e.Add(&loop.Prefetch{Buffer: box.Buffer, Offset: offset.Plus(at), Far: box.Far})
	}
	return true
}

// streamLead is how many bytes a stream is fetched ahead: a page, since the hardware's own prefetching stops at
// the end of each. That is also more than a core can have in flight.
const streamLead, lineBytes = 4096, 64

// prefetchAhead adds the prefetch that goes with a load, if that starts a line of a stream.
func (e *emitter) prefetchAhead(at *scope, a loop.Access) {
	if size := a.Buffer.Type.Size(); slices.Contains(e.Streams, a.Buffer) && a.Offset.Const*size%lineBytes == 0 {
		at.stmts = append(at.stmts, &loop.Prefetch{Buffer: a.Buffer, Offset: a.Offset.Plus(streamLead / size)})
	}
}
