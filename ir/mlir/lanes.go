package mlir

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/internal/syntax"
)

// CarryLanes returns the file with its accumulated reductions rewritten, or those
// inside the function named entry: a loop that reduces a vector or a tile into a
// carried value then carries the partial results, and one reduction follows it.
// Positions in messages stay those of the text as it was read.
//
// Law gives the operator that merges the pieces of a fold in any order, and its
// identity. An error from it leaves the loop as it is, and becomes a remark.
func (f *File) CarryLanes(entry string, law func(fold *ir.Stage) (merge ir.Op, identity *ir.Expr, err error)) (*File, []Remark, error) {
	stem, count := "%lane", 0
	for strings.Contains(f.text, stem) {
		stem += "s"
	}
	fresh := func() string { count++; return stem + strconv.Itoa(count) }
	for {
		editor, entry, err := f.editor(entry)
		if err != nil {
			return nil, nil, err
		}
		changed, refusals := editor.CarryLanes(entry, law, fresh)
		if changed {
			text := editor.Text()
			f = f.edited(string(text), editor.Origin())
			continue
		}
		var remarks []Remark
		for _, r := range refusals {
			why := r.Err.Error()
			if d, ok := errors.AsType[*diag.Diagnostic](r.Err); ok {
				why = d.Message
			}
			remarks = append(remarks, Remark{r.Loop.NameSpan, fmt.Sprintf("the reduction into %s stays in the loop: %s", r.Carried.Name, why)})
		}
		return f, remarks, nil
	}
}

// edited returns the same parts of a changed text. Origin maps its offsets to those of the old one.
func (f *File) edited(text string, origin func(offset int) int) *File {
	old := f.parts[0].Span.File
	parts := syntax.Parse(&diag.File{Name: f.name, Text: text, Origin: func(offset int) diag.Span { return old.Span(origin(offset), origin(offset)) }})
	return &File{f.name, text, slices.DeleteFunc(parts, func(p *syntax.Part) bool {
		return !slices.ContainsFunc(f.parts, func(q *syntax.Part) bool { return q.Span.Start == origin(p.Span.Start) })
	})}
}
