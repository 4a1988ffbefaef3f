package translate

import (
	"slices"

	"github.com/lawloom/lawloom/internal/mlir/syntax"
	"github.com/lawloom/lawloom/ir"
)

// loadGlobal gives a global's value. Each run starts from its initial one.
func (b *builder) loadGlobal() []value {
	global := b.declaration(b.op.Attrs.Word("global") + b.op.Attrs.Word("name"))
	if b.isExcerpt {
		b.fail("a global that is named inside a region is not supported")
	}
	if b.globals[global] == nil {
		initial := global.Attrs.Get("value")
		if initial == nil {
			initial = global.Attrs.Get("initial_value")
		}
		switch initial.(type) {
		case nil:
			b.fail("@%s has no initial value", Name(global))
		case syntax.Other, syntax.Word: // uninitialized, which is unit in the generic form, or #ml_program.extern
			b.globals[global] = b.unstated(global)
			return []value{b.globals[global]}
		}
		b.globals[global] = b.literal(symbolName(global), initial)
		if t, ok := b.globals[global].(*ir.Tensor); ok && b.resultType().IsMemRef() {
			b.globals[global] = newBuffer(t)
		}
	}
	return []value{b.globals[global]}
}

// unstated returns a global whose contents the text does not give: a buffer of zeros, or an elided weight.
func (b *builder) unstated(global *syntax.Op) value {
	if global.Name == "memref.global" {
		return b.empty()[0]
	}
	t := b.newTensor(symbolName(global), b.dtype(b.resultType()), b.resultShape(0))
	t.Elided = true
	return t
}

func (b *builder) storeGlobal() []value {
	if b.body != nil {
		b.fail(onlyScalars)
	}
	b.globals[b.declaration(b.op.Attrs.Word("global"))] = b.operand(0)
	return nil
}

func (b *builder) constant() []value {
	return []value{b.literal(b.resultName(0), b.op.Attrs.Get("value"))}
}

// literal returns the scalar or the tensor that an attribute spells.
func (b *builder) literal(name string, a syntax.Attr) value {
	if n, ok := a.(syntax.Number); ok {
		t := b.dtype(b.resultType())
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
