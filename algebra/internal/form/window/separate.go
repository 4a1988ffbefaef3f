package window

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Separate returns the form of a fold over a window of several dimensions that
// leaves the innermost for last, with the declarations that allow it, or nil.
//
// The first stage folds whole rows together, so its reads are contiguous
// whatever the stride, and windows that overlap share its results. The terms
// are those of the source, and none is rounded more often.
func Separate(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	var windows []form.Slide
	for _, s := range f.Slides(f.Term) {
		if s.Loops()&f.Parallel() != 0 {
			windows = append(windows, s)
		}
	}
	if len(windows) < 2 || !f.HasTerms() {
		return nil, nil
	}
	inner, b := windows[len(windows)-1], form.NewBuilder(f, "rows")
	column, acc := b.Loop(inner.Extent), ir.Acc(f.Type(), 0)

	// The rows have the result's dimensions, with columns in place of positions.
	var dims []int
	for _, id := range form.List(f.Parallel()) {
		if !inner.Loops().Has(id) {
			dims = append(dims, id)
		} else if !slices.Contains(dims, column) {
			dims = append(dims, column)
		}
	}
	step := ir.Apply(f.Op, acc, inner.At(f.Term, ir.Var(column)))
	rows := b.Fold("", dims, form.List(f.Stage.Reductions()&^inner.Loops()), step, f.Identity)
	step = ir.Apply(f.Op, acc, form.Values{column: inner.Index}.In(rows))
	stages := b.Finish(form.List(f.Stage.Reductions()&inner.Loops()), step)
	return &properties.BoundedEquiv{Stages: stages, Fidelity: properties.KeepsExactness}, f.Grounds()
}
