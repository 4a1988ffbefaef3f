package planar

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// products gives the loops of each named product, and then those of each of its operands.
var products = map[string]string{
	"linalg.dot": "k k k ", "linalg.matvec": "mk mk k m", "linalg.vecmat": "nk k kn n",
	"linalg.matmul": "mnk mk kn mn", "linalg.batch_matmul": "bmnk bmk bkn bmn",
}

// generalized returns a named product as a linalg.generic, whose body can be rewritten, or nil.
func (r *rewriter) generalized(op *syntax.Op) *syntax.Op {
	notation := strings.Split(products[op.Name], " ")
	if len(op.Operands) != 3 || len(notation) != 4 || slices.ContainsFunc(op.Operands, func(v *syntax.Value) bool { return !isComplex(v) }) {
		return nil
	}
	var maps syntax.List
	var x values
	for i, letters := range notation[1:] {
		m := &syntax.Map{Dims: len(notation[0])}
		for _, letter := range letters {
			m.Results = append(m.Results, ir.Var(strings.IndexRune(notation[0], letter)))
		}
		maps, x = append(maps, m), append(x, &syntax.Value{Type: op.Operands[i].Type.Element()})
	}
	product, sum := values{{Type: x[2].Type}}, values{{Type: x[2].Type}}
	generic := r.newOp("linalg.generic", op.Operands, op.Results)
	generic.Attrs = append(slices.Clip(op.Attrs), syntax.Dict{ // maps that the op states come first
		{Name: "indexing_maps", Value: maps}, {Name: "iterator_types", Value: slices.Repeat(syntax.List{syntax.Word("reduction")}, len(notation[0]))},
	}...)
	generic.Regions = []syntax.Region{{{Args: x, Ops: []*syntax.Op{
		r.newOp("complex.mul", x[:2], product), r.newOp("complex.add", values{x[2], product[0]}, sum), r.newOp("linalg.yield", sum, nil),
	}}}}
	return generic
}
