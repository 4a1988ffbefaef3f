package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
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
func loadGlobal(tr *translator) []value {
	global := tr.declaration(globalName(tr.op.Op))
	if tr.isExcerpt {
		tr.fail("a global that is named inside a region is not supported")
	}
	switch initial := initialValue(global); {
	case tr.globals.values[global] != nil:
	case tr.globals.changed[global]:
		tr.globals.values[global] = initialState(tr, global)
	case initial == nil:
		tr.fail(noInitialValue, Name(global))
	case isUnstated(initial) && global.Name == "memref.global":
		tr.globals.values[global] = emptyOp(tr)[0]
	case isUnstated(initial):
		tr.globals.values[global] = tr.graph.Elided(symbolName(global), tr.op.dtype(tr.op.resultType()), tr.resultShape(0))
	default:
		tr.globals.values[global] = literalOf(tr, symbolName(global), tr.op.resultType(), initial)
		if t, ok := tr.globals.values[global].(*ir.Tensor); ok && tr.op.resultType().IsMemRef() {
			tr.globals.values[global] = newBuffer(t)
		}
	}
	return []value{tr.globals.values[global]}
}

func storeGlobal(tr *translator) []value {
	if tr.arith.Body != nil {
		tr.fail(build.OnlyScalars)
	}
	global := tr.declaration(globalName(tr.op.Op))
	if tr.globals.changed[global] {
		checkKept(tr, global, tr.operand(0))
	}
	tr.globals.values[global] = tr.operand(0)
	return nil
}

func constantOp(tr *translator) []value {
	return []value{literalOf(tr, tr.resultName(0), tr.op.resultType(), tr.op.Attrs.Get("value"))}
}

// literalOf returns the scalar or the tensor of some type that an attribute spells.
func literalOf(tr *translator, name string, of *syntax.Type, a syntax.Attr) value {
	if n, ok := a.(syntax.Number); ok {
		t := tr.op.dtype(of)
		bits, ok := n.Bits(t)
		if narrow := narrowOf(of); narrow.float != nil {
			bits, ok = n.Bits(ir.F64)
			bits = narrow.literal(bits)
		} else if spare := 8 - narrow.bits; narrow.bits > 0 {
			bits = t.FromInt(t.Int(bits<<spare) >> spare)
		}
		if !ok {
			tr.fail("%s is not a value of type %s", n.Text, of.Element())
		}
		return ir.Const(t, bits)
	}
	e := as[*syntax.Elements](tr.op, "value", a)
	tr.op.dtype(e.Type)
	dtype, data := tr.op.decode(e)
	t := tr.graph.NewTensor(name, dtype, ir.Shape(e.Type.Shape...))
	t.Data, t.Elided = data, data == nil
	return t
}

func (o decoder) decode(e *syntax.Elements) (ir.DType, *ir.Array) {
	t := o.dtype(e.Type.Element())
	if e.Type.Elem == nil || e.Type.Unranked || slices.Contains(e.Type.Shape, syntax.Dynamic) {
		o.fail("a constant cannot have type %s", e.Type)
	}
	build.CheckShape(o, t, ir.Shape(e.Type.Shape...))
	read, narrow := t, narrowOf(e.Type)
	if narrow.float != nil && e.IsListed() {
		read = ir.F64
	}
	data, failure := e.Array(read)
	if failure != nil {
		panic(failure)
	}
	if read != t {
		data = narrow.literals(data)
	}
	return t, data
}
