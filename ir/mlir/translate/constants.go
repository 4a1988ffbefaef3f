package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

const noInitialValue = "@%s has no initial value"

// globalName returns the name of the global that an op loads or stores.
func globalName(op *syntax.Op) string {
	if op.Dialect() == "memref" {
		return op.Attrs.Word("name")
	}
	return op.Attrs.Word("global")
}

func initialValue(global *syntax.Op) syntax.Attr {
	if global.Dialect() == "memref" {
		return global.Attrs.Get("initial_value")
	}
	return global.Attrs.Get("value")
}

// isUnstated reports whether an initial value is uninitialized, which is unit in the generic form, or #ml_program.extern.
func isUnstated(initial syntax.Attr) bool {
	switch initial.(type) {
	case syntax.Other, syntax.Word:
		return true
	}
	return false
}

// loadGlobal gives a global's value. One that is not state starts from its initial one.
func (b *builder) loadGlobal() []value {
	global := b.declaration(globalName(b.op))
	if b.isExcerpt {
		b.fail("a global that is named inside a region is not supported")
	}
	switch initial := initialValue(global); {
	case b.globals[global] != nil:
	case b.changed[global]:
		b.globals[global] = b.keep(global)
	case initial == nil:
		b.fail(noInitialValue, Name(global))
	case isUnstated(initial) && global.Name == "memref.global":
		b.globals[global] = b.empty()[0]
	case isUnstated(initial):
		b.globals[global] = b.elided(symbolName(global), b.dtype(b.resultType()), b.resultShape(0))
	default:
		b.globals[global] = b.literal(symbolName(global), b.resultType(), initial)
		if t, ok := b.globals[global].(*ir.Tensor); ok && b.resultType().IsMemRef() {
			b.globals[global] = newBuffer(t)
		}
	}
	return []value{b.globals[global]}
}

// elided returns a weight whose contents the text does not give.
func (b *builder) elided(name string, t ir.DType, shape []ir.Affine) *ir.Tensor {
	weight := b.newTensor(name, t, shape)
	weight.Elided = true
	return weight
}

func (b *builder) storeGlobal() []value {
	if b.body != nil {
		b.fail(onlyScalars)
	}
	global := b.declaration(globalName(b.op))
	if b.changed[global] {
		b.checkKept(global, b.operand(0))
	}
	b.globals[global] = b.operand(0)
	return nil
}

func (b *builder) constant() []value {
	return []value{b.literal(b.resultName(0), b.resultType(), b.op.Attrs.Get("value"))}
}

// literal returns the scalar or the tensor of some type that an attribute spells.
func (b *builder) literal(name string, of *syntax.Type, a syntax.Attr) value {
	if n, ok := a.(syntax.Number); ok {
		t := b.dtype(of)
		bits, ok := n.Bits(t)
		if !ok {
			b.fail("%s is not a value of type %s", n.Text, t)
		}
		return ir.Const(t, bits)
	}
	e := as[*syntax.Elements](b, "value", a)
	b.dtype(e.Type)
	dtype, data := b.decode(e)
	t := b.newTensor(name, dtype, ir.Shape(e.Type.Shape...))
	t.Data, t.Elided = data, data == nil
	return t
}

func (b *builder) decode(e *syntax.Elements) (ir.DType, *ir.Array) {
	t := b.dtype(e.Type.Element())
	if e.Type.Elem == nil || e.Type.Unranked || slices.Contains(e.Type.Shape, syntax.Dynamic) {
		b.fail("a constant cannot have type %s", e.Type)
	}
	b.checkShape(t, ir.Shape(e.Type.Shape...))
	data, failure := e.Array(t)
	if failure != nil {
		panic(failure)
	}
	return t, data
}
