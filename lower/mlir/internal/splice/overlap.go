package splice

import (
	"slices"

	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// mayOverlap reports whether two elements of one memref may lie at the same
// address. Where its type leaves that open, it depends on where the memref comes
// from: those of an argument are taken to be apart, unless the file may pass others.
func (x *index) mayOverlap(v *syntax.Value) bool { return x.overlap(v, map[*syntax.Value]bool{}) }

func (x *index) overlap(v *syntax.Value, asked map[*syntax.Value]bool) bool {
	if asked[v] {
		return false
	}
	asked[v] = true
	if !isMemRef(v) || x.shadowed[v] && v.Type.Layout != nil {
		return true
	}
	if stated, open := v.Type.Overlap(); stated || !open && !v.Type.Unranked {
		return stated
	}
	op, function := x.def[v], x.owner[v]
	switch {
	case function != nil:
		return x.isPassedAround(function) || slices.ContainsFunc(x.callsOf(function), func(call *syntax.Op) bool { return x.overlap(passed(function, call, v), asked) })
	case op == nil:
		return true
	case op.Name == "memref.subview" && isView(op):
		return !x.stepsOn(op) || x.overlap(op.Operands[0], asked)
	case op.Name == "memref.reinterpret_cast", !isView(op):
		return op.Name != "bufferization.to_buffer" && op.Name != "bufferization.to_memref"
	}
	return x.overlap(op.Operands[0], asked)
}

// stepsOn reports whether each stride of a subview is a constant other than 0.
func (x *index) stepsOn(subview *syntax.Op) bool {
	strides, _ := subview.Attrs.Get("static_strides").(syntax.List)
	operands := subview.Operands
	for _, entry := range slices.Backward(strides) {
		stride, ok := integerOf(entry)
		if stride == syntax.Dynamic && len(operands) > 0 {
			constant := x.def[operands[len(operands)-1]]
			if operands, ok = operands[:len(operands)-1], constant != nil && constant.Name == "arith.constant"; ok {
				stride, ok = integerOf(constant.Attrs.Get("value"))
			}
		}
		if !ok || stride == 0 {
			return false
		}
	}
	return true
}

func integerOf(a syntax.Attr) (int, bool) {
	number, _ := a.(syntax.Number)
	return number.Int()
}
