package splice

import (
	"slices"

	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// What an op does to memory is known only from the lists here, and never from its
// dialect. Any other op may read, write or free whatever it can reach, may keep
// its operands, and may give any memory in its results.

// wholeViews show every element of their source, and no other.
var wholeViews = []string{"memref.cast", "memref.collapse_shape", "memref.expand_shape", "memref.transpose", "memref.assume_alignment"}

var otherViews = []string{
	"memref.subview", "memref.view", "memref.reshape", "memref.reinterpret_cast", "memref.memory_space_cast", "memref.extract_strided_metadata",
}

// accessors use the elements or the sizes of their memrefs, and are done with them when they end.
var accessors = []string{
	"memref.load", "memref.store", "memref.copy", "memref.dealloc", "memref.dim", "memref.rank", "memref.prefetch", "memref.atomic_rmw",
	"affine.load", "affine.store", "affine.prefetch", "affine.vector_load", "affine.vector_store",
	"vector.load", "vector.store", "vector.maskedload", "vector.maskedstore", "vector.expandload", "vector.compressstore",
	"vector.gather", "vector.scatter", "vector.transfer_read", "vector.transfer_write",
}

func isView(op *syntax.Op) bool {
	return op != nil && len(op.Operands) > 0 && (slices.Contains(wholeViews, op.Name) || slices.Contains(otherViews, op.Name))
}

func isAlloc(op *syntax.Op) bool {
	return op != nil && (op.Name == "memref.alloc" || op.Name == "memref.alloca") && len(op.Results) == 1
}

func isMemRef(v *syntax.Value) bool { return v.Type.IsMemRef() }
func isTensor(v *syntax.Value) bool { return v.Type.IsTensor() }

// keepsToItself reports whether an op hands no memref on to the rest of its function, other than as a view.
func keepsToItself(op *syntax.Op) bool {
	if isView(op) || op.Name == "func.return" {
		return true
	}
	holdsMemRefs := func(v *syntax.Value) bool { return v.Type != nil && v.Type.Elem.IsMemRef() }
	return (slices.Contains(accessors, op.Name) || op.IsLinalg() && !op.Opaque) && !slices.ContainsFunc(op.Operands, holdsMemRefs) && !slices.ContainsFunc(op.Results, isMemRef)
}

// runsInPlace reports whether an op's regions have ended when it does.
func runsInPlace(op *syntax.Op) bool {
	return op.IsLoop() || op.IsLinalg() || slices.Contains(serialLoops, op.Name) || slices.Contains(branches, op.Name) || op.Name == "vector.mask" || isPure(op)
}

func isArithmetic(op *syntax.Op) bool { return op.Dialect() == "arith" || op.Dialect() == "math" }

// isPure reports whether an op only computes values, and from values alone.
func isPure(op *syntax.Op) bool {
	switch op.Name {
	case "memref.dim", "memref.rank":
		return true
	case "affine.apply", "affine.min", "affine.max", "bufferization.alloc_tensor", "builtin.unrealized_conversion_cast", "ub.poison":
	default:
		if !isArithmetic(op) && op.Dialect() != "tensor" && op.Dialect() != "index" {
			return false
		}
	}
	for inner := range op.Tree {
		if inner.Opaque || inner.Symbols() != nil { // a call may reach a global
			return false
		}
	}
	return !mentions(op, isMemRef) && !slices.ContainsFunc(op.Results, isMemRef)
}

var tensorViews = []string{"tensor.dim", "tensor.rank", "tensor.cast", "tensor.collapse_shape", "tensor.expand_shape", "tensor.extract_slice"}

func readsElements(op *syntax.Op) bool {
	return !slices.Contains(tensorViews, op.Name) && slices.ContainsFunc(op.Operands, isTensor)
}

// namesMemory reports whether an op gives a memref without touching any elements. A reshape reads those of its shape.
func namesMemory(op *syntax.Op) bool {
	return isView(op) && op.Name != "memref.reshape" || isAlloc(op) || op.Name == "memref.get_global"
}

// touchesMemory reports whether an op may change or free the memory behind a
// tensor. Unless its function makes tensors of memrefs, it must name that memory.
func (x *index) touchesMemory(op *syntax.Op) bool {
	if namesMemory(op) || isPure(op) {
		return false
	}
	lends := len(x.lent[x.function(op)]) > 0
	for inner := range op.Tree {
		if inner.Name == "bufferization.dealloc_tensor" || lends && !isPure(inner) && inner.Dialect() != "linalg" && inner.Name != "cf.assert" {
			return true
		}
		if x.storesTensors && (inner.Name == "ml_program.global_store" || inner.Dialect() == "func" || inner.Opaque) {
			return true
		}
	}
	return mentions(op, isMemRef)
}

func mentions(op *syntax.Op, wanted func(*syntax.Value) bool) bool {
	for inner := range op.Tree {
		if slices.ContainsFunc(inner.Operands, wanted) {
			return true
		}
	}
	return false
}
