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
		terms += positions * float64(min(p.hi-p.lo, p.to-p.from)) / float64(p.to-p.from)
	}
	isLong := func(p piece) bool { return !p.isWindow() && p.to-p.from >= shortestChunked }
	if terms < leastOverlap*float64(len(s.pieces)) || w == Chunks && !slices.ContainsFunc(s.pieces, isLong) {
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
		final := ir.Fixed(part.length - 1)
		value := ir.Guard([]ir.Affine{final.Sub(part.last)}, r.at(part.last).In(r.places[0]), r.at(final).In(r.places[0]))
		step = ir.Apply(s.fold.Op, step, ir.Guard([]ir.Affine{part.last}, value, s.fold.Identity))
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

// foldOthers returns a term folded over the other reductions, which may be a scan in turn.
func (s *split) foldOthers(name string, dims []int, term *ir.Expr) *ir.Expr {
	if s.others == 0 {
		return term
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
	axis := s.Loop(part.length)
	dims := s.dimsOf(p.term, axis)
	term := s.foldOthers(name, dims, form.Values{s.along: part.at(ir.Var(axis))}.In(p.term))
	r := newRecurrence(s.Builder, name, dims, axis, []*ir.Expr{s.fold.Identity}, []*ir.Expr{accumulate(s.fold.Op, term)})
	r.hoist()
	return r
}

// aimAtResult has a recurrence store its states in the fold's result, if they are just that.
func (s *split) aimAtResult(r *recurrence, part prefix) bool {
	out := s.fold.Stage.Outputs[0]
	row, at, ok := s.rowOf(part)
	if !ok || part.length != s.Extent(row) || len(r.dims) != s.fold.Parallel().Len() {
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
	least, most, _ := s.position.Range(s.Bounds)
	width := p.hi - p.lo
	blocks := (most-least)/width + 1
	padded := s.Loop((blocks + 1) * width)
	j := ir.Var(padded).Plus(least + p.lo)
	term := ir.Guard([]ir.Affine{j.Plus(-p.from), ir.Fixed(p.to - 1).Sub(j)}, form.Values{s.along: j}.In(p.term), s.fold.Identity)
	if dims := s.dimsOf(p.term, padded); s.others == 0 {
		term = s.Map(name+".terms", dims, term)
	} else {
		term = s.foldOthers(name, dims, term)
	}

	axis, block, offset := s.Loop(blocks*width), s.Loop(blocks), s.Loop(width)
	scanOf := func(suffix string, at ir.Affine) *recurrence {
		step := accumulate(s.fold.Op, form.Values{padded: at}.In(term))
		return newRecurrence(s.Builder, name+suffix, s.dimsOf(p.term, axis), axis, []*ir.Expr{s.fold.Identity}, []*ir.Expr{step})
	}
	backwards := ir.Fixed(blocks*width - 1).Sub(ir.Var(axis))
	suffixes, prefixes := scanOf(".suffixes", backwards), scanOf(".prefixes", ir.Var(axis).Plus(width-1))
	both := ir.Apply(s.fold.Op, suffixes.places[0], prefixes.places[0])
	suffixes.places[0], prefixes.exclusive = suffixes.at(backwards).In(suffixes.places[0]), true
	for _, r := range []*recurrence{suffixes, prefixes} {
		r.inBlocks(s.Nest(), block, offset, r.starts)
	}
	return form.Values{axis: s.position.Plus(-least)}.In(both)
}
