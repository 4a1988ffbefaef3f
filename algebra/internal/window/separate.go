package window

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/draft"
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
func Separate(f *draft.Fold) (*properties.BoundedEquiv, rules.Trail) {
	var windows []draft.Slide
	for _, s := range f.Slides(f.Term) {
		if s.Loops()&f.Parallel() != 0 {
			windows = append(windows, s)
		}
	}
	if len(windows) < 2 {
		return nil, nil
	}
	inner, d := windows[len(windows)-1], draft.New(f, "rows")
	column, acc := d.Loop(inner.Extent), ir.Acc(f.Type(), 0)

	// The rows have the result's dimensions, with columns in place of positions.
	var dims []int
	for _, id := range draft.List(f.Parallel()) {
		if !inner.Loops().Has(id) {
			dims = append(dims, id)
		} else if !slices.Contains(dims, column) {
			dims = append(dims, column)
		}
	}
	step := ir.Apply(f.Op, acc, inner.At(f.Term, ir.Var(column)))
	rows := d.Fold("", dims, draft.List(f.Stage.Reductions()&^inner.Loops()), step, f.Identity)
	step = ir.Apply(f.Op, acc, draft.Values{column: inner.Index}.In(rows))
	stages := d.Finish(draft.List(f.Stage.Reductions()&inner.Loops()), step)
	return &properties.BoundedEquiv{Stages: stages, Fidelity: properties.KeepsExactness}, f.Grounds()
}
