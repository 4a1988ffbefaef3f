package translate

import (
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// Procedure is like [Strict], but the graph yields the function's own results and
// then the contents of the arguments that it writes, whose positions are returned.
func Procedure(ops []*syntax.Op, function *syntax.Op, shapes [][]int) (g *ir.Graph, written []int, err error) {
	g, err = strictly(ops, function, shapes, func(tr *translator) *ir.Graph {
		written, tr.isProcedure = nil, true
		return tr.entry(function, shapes, func(args, results []value) []value {
			for i, t := range function.Attrs.Get("function_type").(*syntax.Type).Results {
				if t.Unranked || !isRowMajor(t.Layout, tr.sizes.ResolveAll(shapeOf(results[i]))) {
					panic(diag.Errorf(tr.op.NameSpan, "result%d cannot be returned to other code: it must have a rank, and a layout that may be row-major", i))
				}
			}
			for i, arg := range args {
				if v, ok := arg.(*view); ok && v.buffer.Contents != tr.graph.Args[i].Tensor {
					results, written = append(results, arg), append(written, i)
				}
			}
			return results
		})
	})
	return g, written, err
}
