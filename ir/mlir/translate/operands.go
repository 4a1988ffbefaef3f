package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// These methods take the current op apart, and fail if it is malformed.

func (b *builder) operand(i int) value {
	if i >= len(b.op.Operands) {
		b.fail("too few operands")
	}
	v := b.lookup(b.op.Operands[i])
	b.checkArena(v)
	return v
}

// operands returns the values of the operands from the first-th on.
func (b *builder) operands(first int) (values []value) {
	for i := first; i < len(b.op.Operands); i++ {
		values = append(values, b.operand(i))
	}
	return values
}

// array returns an operand that is a tensor or a memref.
func (b *builder) array(i int) value {
	v := b.operand(i)
	if _, ok := v.(*ir.Expr); ok {
		b.fail("%s is not a tensor or a memref", b.op.Operands[i].Name)
	}
	return v
}

func (b *builder) memref(i int) *view {
	v, ok := b.operand(i).(*view)
	if !ok {
		b.fail("%s is not a memref", b.op.Operands[i].Name)
	}
	return v
}

// scalar returns an operand that is a scalar of type t.
func (b *builder) scalar(i int, t ir.DType) *ir.Expr {
	if i < len(b.op.Operands) && b.tolerant {
		// An opaque op's result may have no type but the one that this use implies.
		if v := b.op.Operands[i]; v.Type == nil && b.values[v] == nil {
			b.values[v] = ir.Read(b.argument(b.newTensor(v.Name, t, nil)))
		}
	}
	e, ok := b.operand(i).(*ir.Expr)
	if !ok || e.Type != t {
		b.fail("%s is not of type %s", b.op.Operands[i].Name, t)
	}
	return e
}

// indices returns the operands from the first-th on, of which there must be n.
func (b *builder) indices(first, n int) []*ir.Expr {
	if len(b.op.Operands)-first != n {
		b.fail("expected %d indices, not %d", n, max(len(b.op.Operands)-first, 0))
	}
	index := make([]*ir.Expr, n)
	for i := range index {
		index[i] = b.scalar(first+i, ir.I64)
	}
	return index
}

// resultType returns the type of the op's only result.
func (b *builder) resultType() *syntax.Type {
	if len(b.op.Results) != 1 {
		b.fail("expected one result")
	}
	return b.op.Results[0].Type
}

// attribute returns the attribute of the current op that has a name, and must be a T.
func attribute[T any](b *builder, name string) T { return as[T](b, name, b.op.Attrs.Get(name)) }

// as returns a, which is or is in the attribute of that name, as a T.
func as[T any](b *builder, name string, a syntax.Attr) T {
	t, ok := a.(T)
	if !ok {
		b.fail("the attribute %s is missing or malformed", name)
	}
	return t
}

func (b *builder) integer(name string) int {
	return b.intsOf(name, syntax.List{b.op.Attrs.Get(name)})[0]
}

// ints returns a list of integers, written as an array or as a dense constant.
func (b *builder) ints(name string) []int { return b.intsOf(name, b.op.Attrs.Get(name)) }

func (b *builder) intsOf(name string, a syntax.Attr) (ints []int) {
	if e, ok := a.(*syntax.Elements); ok && len(e.Type.Shape) == 1 && e.Type.Shape[0] <= MaxRank {
		if t, data := b.decode(e); data != nil && !t.IsFloat() {
			for i := range e.Type.Shape[0] {
				ints = append(ints, int(t.Int(data.Bits(i%data.Len()))))
			}
			return ints
		}
	}
	for _, item := range as[syntax.List](b, name, a) {
		n, ok := as[syntax.Number](b, name, item).Int()
		if !ok {
			b.fail("the attribute %s holds something other than integers", name)
		}
		ints = append(ints, n)
	}
	return ints
}

// dimensions returns an attribute that lists distinct dimensions below a rank.
func (b *builder) dimensions(name string, rank int) []int {
	dims := b.ints(name)
	var seen ir.LoopSet
	for _, d := range dims {
		if d < 0 || d >= rank || seen.Has(d) {
			b.fail("%s must list distinct dimensions below %d, but is %v", name, rank, dims)
		}
		seen |= 1 << d
	}
	return dims
}

func (b *builder) dimension(name string, rank int) int {
	d := b.integer(name)
	if d < 0 || d >= rank {
		b.fail("there is no dimension %d in rank %d", d, rank)
	}
	return d
}

// mixed returns n entries of a list such as [0, %i], taking operands from *next on.
func (b *builder) mixed(name string, n int, next *int) []*ir.Expr {
	var list []*ir.Expr
	for _, entry := range b.ints(name) {
		if entry == syntax.Dynamic {
			list = append(list, b.settle(b.scalar(*next, ir.I64)))
			*next++
		} else {
			list = append(list, number(entry))
		}
	}
	if len(list) != n {
		b.fail("%s has %d entries, not %d", name, len(list), n)
	}
	return list
}

// countDynamic returns how many operands a list such as [0, %i] takes.
func (b *builder) countDynamic(name string) int {
	return len(slices.DeleteFunc(b.ints(name), func(n int) bool { return n != syntax.Dynamic }))
}

// block returns the only block of the op's region number i, which must not be empty.
func (b *builder) block(op *syntax.Op, i int) *syntax.Block {
	switch {
	case i >= len(op.Regions) || len(op.Regions[i]) == 0 || len(op.Regions[i][0].Ops) == 0:
		b.fail("a body is missing")
	case len(op.Regions[i]) > 1:
		b.fail("branches between blocks are not supported")
	}
	return op.Regions[i][0]
}
