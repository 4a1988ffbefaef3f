package scan

// The scans of terms that do not depend on the result's position. They take the source's
// terms in another grouping, and round none more often, so they have no drift and no guard.

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// leastOverlap is how many windows have to share each term to pay for the passes of two scans.
const leastOverlap = 8

func (s *split) isPlain() bool {
	return !slices.ContainsFunc(s.pieces, func(p piece) bool { return p.term.Loops()&ir.LoopsOf(s.position) != 0 || hasSum(p.term) })
}

// scanned returns the form that scans each piece, or nil.
func (s *split) scanned(w Way) *properties.BoundedEquiv {
	terms, positions := 0.0, s.fold.Points(ir.LoopsOf(s.position))
	for _, p := range s.pieces {
		length := p.length().Nominal()
		terms += positions * float64(min(p.hi-p.lo, length)) / float64(length)
	}
	isLong := func(p piece) bool { return !p.isWindow() && p.length().Nominal() >= shortestChunked }
	if terms < leastOverlap*float64(len(s.pieces)) || w != Rows && (w != Chunks || !slices.ContainsFunc(s.pieces, isLong)) || s.limits != nil {
		return nil
	}
	step := ir.Acc(s.fold.Type(), 0)
	for i, p := range s.pieces {
		name := fmt.Sprint(".", i)
		if p.isWindow() {
			step = ir.Apply(s.fold.Op, step, s.window(name, p))
			continue
		}
		part := s.prefixOf(p)
		r := s.recurrenceOf(name, p, part)
		direct := len(s.pieces) == 1 && s.aimAtResult(r, part)
		if w == Chunks && isLong(p) {
			r.inChunks(merged(r, fold.Mergeable([]*fold.Combiner{s.fold.Combiner})))
		} else {
			r.inRows()
		}
		if direct {
			return &properties.BoundedEquiv{Stages: s.Stages(), Fidelity: properties.KeepsExactness}
		}
		final := part.length.Plus(-1)
		value := ir.Guard([]ir.Affine{final.Sub(part.last)}, r.at(part.last).In(r.places[0]), r.at(final).In(r.places[0]))
		step = ir.Apply(s.fold.Op, step, ir.Guard([]ir.Affine{part.last, final}, value, s.fold.Identity))
	}
	return &properties.BoundedEquiv{Stages: s.Finish(nil, step), Fidelity: properties.KeepsExactness}
}

// dimsOf returns the result's dimensions along which a term varies, with another loop in place of those of the position.
func (s *split) dimsOf(term *ir.Expr, axis int) (dims []int) {
	for _, a := range s.fold.Stage.Outputs[0].Index {
		switch id, _ := a.AsVar(); {
		case ir.LoopsOf(a)&term.Loops() != 0:
			dims = append(dims, id)
		case ir.LoopsOf(a)&ir.LoopsOf(s.position) != 0 && !slices.Contains(dims, axis):
			dims = append(dims, axis)
		}
	}
	return dims
}

// termOf returns the term of a piece at a j that moves with a loop. It is stored if it is
// costly, or has to be folded over the other reductions, which may be a scan in turn.
func (s *split) termOf(name string, p piece, loop int, j ir.Affine) *ir.Expr {
	term, dims := form.Values{s.along: j}.In(p.term).Simplify(s.Bounds), s.dimsOf(p.term, loop)
	if s.others == 0 && !isCostly(term) {
		return term
	} else if s.others == 0 {
		return s.Map(name+".terms", dims, term)
	}
	total := s.Fold(name+".terms", dims, form.List(s.others), accumulate(s.fold.Op, term), s.fold.Identity)
	stages := s.Stages()
	if inner := foldOf(s.fold.Book, &form.Graph{}, stages[len(stages)-1]); inner != nil {
		if other, _ := Rows.OfFold(inner); other != nil {
			s.Refine(other.Stages)
		}
	}
	return total
}

// recurrenceOf returns the recurrence that folds the terms of a prefix.
func (s *split) recurrenceOf(name string, p piece, part prefix) *recurrence {
	axis := s.LoopTo(part.length)
	step := accumulate(s.fold.Op, s.termOf(name, p, axis, part.at(ir.Var(axis))))
	return newRecurrence(s.Builder, name, s.dimsOf(p.term, axis), axis, []*ir.Expr{s.fold.Identity}, []*ir.Expr{step})
}

// aimAtResult has a recurrence store its states in the fold's result, if they are just that.
func (s *split) aimAtResult(r *recurrence, part prefix) bool {
	out := s.fold.Stage.Outputs[0]
	row, at, ok := s.rowOf(part)
	if !ok || !part.length.Equal(s.Size(row)) || len(r.dims) != s.fold.Parallel().Len() {
		return false
	}
	onAxis, start := form.Values{row: at(ir.Var(r.axis))}, out.Init.Subst(out.Index)
	if start.Loops().Has(row) || !onAxis.In(ir.IndexValue(part.last)).Index[0].Equal(ir.Var(r.axis)) {
		return false
	}
	r.starts[0], r.places[0] = start, onAxis.In(ir.Read(out.Tensor, out.Index...))
	return true
}

// window returns the fold of a window. Cut into blocks of its width, the terms that it takes are a
// suffix of one block and a prefix of the next. So it needs no inverse, and no term outside it can spoil it.
func (s *split) window(name string, p piece) *ir.Expr {
	least, most := s.Range(s.position)
	width := p.hi - p.lo
	blocks := most.Sub(least).FloorDiv(width).Plus(1)
	number := s.LoopTo(p.length())
	term := s.termOf(name, p, number, ir.Var(number).Add(p.from))

	// Only the first and the last blocks reach beyond the terms. If it is known which those are, no other has to test that.
	first := least.Plus(p.lo).Sub(p.from) // the number of the first block's first term
	parts := []ir.Affine{{}, blocks}
	if first.IsFixed() && blocks.IsFixed() && p.length().IsFixed() {
		begin, end := min((width-1-first.Const)/width, blocks.Const), (p.length().Const-first.Const)/width-1
		parts = ir.Shape(0, begin, min(max(begin, end), blocks.Const), blocks.Const)
	}
	axis, block, offset := s.LoopTo(blocks.Times(width)), s.LoopTo(blocks), s.Loop(width)
	scanOf := func(suffix string, place ir.Affine) *recurrence {
		at := place.Add(first)
		padded := ir.Guard([]ir.Affine{at, p.length().Plus(-1).Sub(at)}, form.Values{number: at}.In(term), s.fold.Identity)
		return newRecurrence(s.Builder, name+suffix, s.dimsOf(p.term, axis), axis, []*ir.Expr{s.fold.Identity}, []*ir.Expr{accumulate(s.fold.Op, padded)})
	}
	backwards := s.Size(axis).Plus(-1).Sub(ir.Var(axis))
	suffixes, prefixes := scanOf(".suffixes", backwards), scanOf(".prefixes", ir.Var(axis).Plus(width-1))
	both := ir.Apply(s.fold.Op, suffixes.places[0], prefixes.places[0])
	suffixes.places[0], prefixes.exclusive = suffixes.at(backwards).In(suffixes.places[0]), true
	down, up := s.Nest(), s.Nest()
	for i, lo := range parts[:len(parts)-1] {
		suffixes.inBlocks(down, form.Span{Loop: block, Lo: blocks.Sub(parts[i+1]), Hi: blocks.Sub(lo)}, offset, suffixes.starts)
		prefixes.inBlocks(up, form.Span{Loop: block, Lo: lo, Hi: parts[i+1]}, offset, prefixes.starts)
	}
	return form.Values{axis: s.position.Sub(least)}.In(both)
}
