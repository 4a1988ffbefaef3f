package form

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Slide is a sum of multiples of several loops, such as 2·position + offset,
// which is the only way in which an expression depends on them. It takes every
// value from 0 to Extent - 1, so the expression can be tabulated by that value.
type Slide struct {
	Index  ir.Affine
	Extent int

	unit ir.Term // the term of Index that counts in ones
}

// Loops returns the loops of the sum.
func (s Slide) Loops() ir.LoopSet { return ir.LoopsOf(s.Index) }

// At returns what e is where the sum has a value.
func (s Slide) At(e *ir.Expr, value ir.Affine) *ir.Expr {
	at := Values{}
	for id := range s.Loops().All {
		at[id] = ir.Fixed(0)
	}
	at[s.unit.ID] = value.Plus(-s.Index.Const).Times(s.unit.Coef)
	return at.In(e)
}

// Indices returns the indices of the reads in e, each read's outermost first.
func Indices(e *ir.Expr) (all []ir.Affine) {
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpRead {
			all = append(all, e.Index...)
		}
	}, e)
	return all
}

// Slides returns the slides of e that use a reduction, in the order of its
// [Indices]. No two share a loop.
func (f *Fold) Slides(e *ir.Expr) (slides []Slide) {
	var taken ir.LoopSet
	for _, index := range Indices(e) {
		loops := ir.LoopsOf(index)
		if loops.Len() < 2 || loops&f.Stage.Reductions() == 0 || loops&taken != 0 {
			continue
		}
		if s, ok := f.slide(index); ok && s.At(e, s.Index).Key() == e.Key() {
			slides, taken = append(slides, s), taken|loops
		}
	}
	return slides
}

// slide returns an index as a slide, if it is linear and skips no value.
func (f *Fold) slide(index ir.Affine) (_ Slide, ok bool) {
	step := func(t ir.Term) int { return max(t.Coef, -t.Coef) }
	terms := slices.SortedStableFunc(slices.Values(index.Terms), func(a, b ir.Term) int { return cmp.Compare(step(a), step(b)) })
	extent := 1
	for _, t := range terms {
		if t.Kind != ir.TermVar || f.Dynamic().Has(t.ID) || step(t) > extent {
			return Slide{}, false
		}
		extent += step(t) * (f.Extent(t.ID) - 1)
	}
	least, _, _ := index.Range(f.Stage.Bounds)
	return Slide{Index: index.Plus(-least), Extent: extent, unit: terms[0]}, true
}
