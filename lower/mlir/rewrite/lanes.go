package rewrite

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// CarryLanes returns the file with its accumulated reductions rewritten, or those
// inside the function named entry: a loop that reduces a vector or a tile into a
// carried value then carries the partial results, and one reduction follows it.
// Positions in messages stay those of the text as it was read.
//
// Law gives the operator that merges the pieces of a fold in any order, and its
// identity. An error from it leaves the loop as it is, and becomes a remark.
func CarryLanes(file *mlir.File, entry string, law func(fold *ir.Stage) (merge ir.Op, identity *ir.Expr, err error)) (*mlir.File, []mlir.Remark, error) {
	f := (*syntax.File)(file)
	stem, count := "%lane", 0
	for strings.Contains(f.Text(), stem) {
		stem += "s"
	}
	fresh := func() string { count++; return stem + strconv.Itoa(count) }
	for {
		editor, entry, err := newEditor(f, entry)
		if err != nil {
			return nil, nil, err
		}
		changed, refusals := editor.CarryLanes(entry, law, fresh)
		if changed {
			text := editor.Text()
			f = f.Edited(string(text), editor.Origin())
			continue
		}
		var remarks []mlir.Remark
		for _, r := range refusals {
			why := r.Err.Error()
			if d, ok := errors.AsType[*diag.Diagnostic](r.Err); ok {
				why = d.Message
			}
			remarks = append(remarks, mlir.Remark{Span: r.Loop.NameSpan, Message: fmt.Sprintf("the reduction into %s stays in the loop: %s", r.Carried.Name, why)})
		}
		return (*mlir.File)(f), remarks, nil
	}
}
