package splice

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// Accumulations returns the accumulated reductions inside a function, or inside any if that is "".
func (e *Editor) Accumulations(function string, law Law) (all []*Accumulation) {
	for _, part := range e.parts {
		scope := translate.NewScope(part.Ops)
		for _, top := range part.Ops {
			for loop := range top.Tree {
				if found := e.accumulations(scope, loop); found != nil && e.IsIn(loop, function) {
					all = append(all, found...)
				}
			}
		}
	}
	for _, a := range all {
		a.Err = a.admit(law)
	}
	return all
}

// LaneCode is the lines that make a loop carry partial results.
type LaneCode struct {
	Before, After string   // the loop
	Links         []string // in place of each
	Initial       string   // the name of what the lanes start from
	// Renamed is the new name of the loop's result, whose old one After defines. But a name
	// such as %4#1 belongs to the loop. Then After defines Renamed, and the uses change.
	Renamed string
}

// Carry rewrites an accumulation, unless it would edit the same text as an earlier one.
func (e *Editor) Carry(a *Accumulation, code LaneCode) {
	pending := e.around(a.Loop, code.Before, code.After)
	change := func(site diag.Span, text string) { pending = append(pending, edit{site.Start, site.End, text}) }
	initial, types := a.Loop.CarrySites(a.place)
	change(initial, code.Initial)
	for _, site := range types {
		change(site, a.Links[0].Reduction.Lanes.Type.String())
	}
	if result := a.Result(); !strings.Contains(result.Name, "#") {
		change(result.Span, code.Renamed)
	} else {
		for _, user := range slices.Compact(slices.Clone(e.users[result])) {
			for _, site := range user.UseSites(result) {
				change(site, code.Renamed)
			}
		}
	}
	var gone []*syntax.Op
	for i, l := range a.Links {
		text, _ := e.indented(l.Op, code.Links[i])
		if change(l.Op.Span, text); l.combine != nil {
			gone = append(gone, l.Reduction.Op)
		}
		if l.Reduction.extract != nil {
			gone = append(gone, l.Reduction.extract)
		}
	}
	isEdited := func(start, end int) bool {
		return slices.ContainsFunc(e.edits, func(other edit) bool { return start < other.end && other.start < end })
	}
	if slices.ContainsFunc(pending, func(mine edit) bool { return isEdited(mine.start, mine.end) }) ||
		slices.ContainsFunc(gone, func(op *syntax.Op) bool { return isEdited(op.Span.Start, op.Span.End) }) {
		return
	}
	e.edits = append(e.edits, pending...)
	for _, op := range gone {
		e.remove(op)
	}
	e.retire(a)
}

// retire lets go of the values that the partial results started from.
func (e *Editor) retire(a *Accumulation) {
	for _, op := range a.seeds {
		e.followed[op] = true
	}
	for _, l := range a.Links {
		r := l.Reduction
		e.removed[l.Op], e.removed[r.Core] = true, true
		for inner := range r.Op.Tree {
			for _, v := range inner.Operands {
				e.used[v] = e.used[v] || inner != r.Core || v != r.start || slices.Contains(r.Inputs, v)
			}
		}
	}
}
