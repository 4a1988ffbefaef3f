package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// These methods give the operands of the current op, and fail if it is malformed.

func (tr *translator) operand(i int) value {
	if i >= len(tr.op.Operands) {
		tr.fail("too few operands")
	}
	v := tr.lookup(tr.op.Operands[i])
	tr.memory.checkArena(v)
	return v
}

// operands returns the values of the operands from the first-th on.
func (tr *translator) operands(first int) (values []value) {
	for i := first; i < len(tr.op.Operands); i++ {
		values = append(values, tr.operand(i))
	}
	return values
}

// array returns an operand that is a tensor or a memref.
func (tr *translator) array(i int) value {
	v := tr.operand(i)
	if _, ok := v.(*ir.Expr); ok {
		tr.fail("%s is not a tensor or a memref", tr.op.Operands[i].Name)
	}
	return v
}

func (tr *translator) tensor(i int) *ir.Tensor {
	t, ok := tr.operand(i).(*ir.Tensor)
	if !ok {
		tr.fail("%s is not a tensor", tr.op.Operands[i].Name)
	}
	return t
}

func (tr *translator) memref(i int) *view {
	v, ok := tr.operand(i).(*view)
	if !ok {
		tr.fail("%s is not a memref", tr.op.Operands[i].Name)
	}
	return v
}

// scalar returns an operand that is a scalar of type t.
func (tr *translator) scalar(i int, t ir.DType) *ir.Expr {
	if i < len(tr.op.Operands) && tr.graph.Tolerant {
		// An opaque op's result may have no type but the one that this use implies.
		if v := tr.op.Operands[i]; v.Type == nil && tr.env.values[v] == nil {
			tr.env.values[v] = ir.Read(tr.graph.Argument(tr.graph.NewTensor(v.Name, t, nil)))
		}
	}
	e, ok := tr.operand(i).(*ir.Expr)
	if !ok || e.Type != t {
		tr.fail("%s is not of type %s", tr.op.Operands[i].Name, t)
	}
	return e
}

// indices returns the operands from the first-th on, of which there must be n.
func (tr *translator) indices(first, n int) []*ir.Expr {
	if len(tr.op.Operands)-first != n {
		tr.fail("expected %d indices, not %d", n, max(len(tr.op.Operands)-first, 0))
	}
	index := make([]*ir.Expr, n)
	for i := range index {
		index[i] = tr.scalar(first+i, ir.I64)
	}
	return index
}

// mixed returns n entries of a list such as [0, %i], taking operands from *next on.
func (tr *translator) mixed(name string, n int, next *int) []*ir.Expr {
	var list []*ir.Expr
	for _, entry := range tr.op.ints(name) {
		if entry == syntax.Dynamic {
			list = append(list, tr.graph.Settle(tr.scalar(*next, ir.I64)))
			*next++
		} else {
			list = append(list, build.Int(entry))
		}
	}
	if len(list) != n {
		tr.fail("%s has %d entries, not %d", name, len(list), n)
	}
	return list
}

func each[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

func all[T any](list []T, f func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !f(item) })
}

// typeShape returns the shape of a type, asking for each dynamic size.
func (tr *translator) typeShape(t *syntax.Type, dynamic func() ir.Affine) []ir.Affine {
	if t.Unranked {
		tr.fail("the type %s has no rank, which is not supported", t)
	}
	return each(t.Shape, func(size int) ir.Affine {
		if size == syntax.Dynamic {
			return dynamic()
		}
		return ir.Fixed(size)
	})
}

// resultShape returns the result's shape, whose dynamic sizes are the operands from the first-th on.
func (tr *translator) resultShape(first int) []ir.Affine {
	next := first - 1
	return tr.typeShape(tr.op.resultType(), func() ir.Affine {
		next++
		return tr.graph.Size(tr.scalar(next, ir.I64))
	})
}
