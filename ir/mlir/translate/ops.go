package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/planar"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A rule translates the translator's current op, and returns its results.
type rule func(*translator) []value

// newRules returns the rule for each op that is neither scalar arithmetic nor a
// row of the named ops. It is a function because the rules lead back to it.
func newRules() map[string]rule {
	return map[string]rule{
		"affine.apply":             affineApply,
		"affine.delinearize_index": delinearizeIndex,
		"affine.for":               affineFor,
		"affine.if":                affineIf,
		"affine.linearize_index":   linearizeIndex,
		"affine.load":              loadElement,
		"affine.max":               affineApply,
		"affine.min":               affineApply,
		"affine.parallel":          affineParallel,
		"affine.store":             storeElement,

		"bufferization.alloc_tensor":               allocTensor,
		"bufferization.clone":                      toBuffer,
		"bufferization.dealloc_tensor":             dealloc,
		"bufferization.materialize_in_destination": copyInto,
		"bufferization.to_buffer":                  toBuffer,
		"bufferization.to_memref":                  toBuffer,
		"bufferization.to_tensor":                  toTensor,

		"linalg.broadcast":                 linalgBroadcast,
		"linalg.contract":                  linalgContract,
		"linalg.elementwise":               linalgElementwise,
		"linalg.elemwise_binary":           linalgElementwise,
		"linalg.elemwise_unary":            linalgElementwise,
		"linalg.fill_rng_2d":               fillRandom,
		"linalg.generic":                   linalgGeneric,
		"linalg.index":                     linalgIndex,
		"linalg.map":                       linalgMap,
		"linalg.pack":                      pack,
		"linalg.reduce":                    linalgReduce,
		"linalg.softmax":                   linalgSoftmax,
		"linalg.transpose":                 linalgTranspose,
		"linalg.unpack":                    unpack,
		"linalg.winograd_filter_transform": winogradFilter,
		"linalg.winograd_input_transform":  winogradInput,
		"linalg.winograd_output_transform": winogradOutput,

		"memref.alloc":            emptyOp,
		"memref.alloca":           emptyOp,
		"memref.assume_alignment": assumeAlignment,
		"memref.cast":             passThrough,
		"memref.collapse_shape":   collapseShape,
		"memref.copy":             copyInto,
		"memref.dealloc":          dealloc,
		"memref.dim":              dimOp,
		"memref.expand_shape":     expandShape,
		"memref.extract_aligned_pointer_as_index": alignedPointer,
		"memref.extract_strided_metadata":         stridedMetadata,
		"memref.get_global":                       loadGlobal,
		"memref.load":                             loadElement,
		"memref.memory_space_cast":                passThrough,
		"memref.rank":                             rankOp,
		"memref.reinterpret_cast":                 reinterpretCast,
		"memref.reshape":                          reshape,
		"memref.store":                            storeElement,
		"memref.subview":                          extractSlice,
		"memref.transpose":                        memrefTranspose,
		"memref.view":                             memrefView,

		"scf.for":      scfFor,
		"scf.forall":   scfForall,
		"scf.if":       scfIf,
		"scf.parallel": scfParallel,
		"scf.while":    scfWhile,

		"tensor.cast":           passThrough,
		"tensor.collapse_shape": collapseShape,
		"tensor.concat":         tensorConcat,
		"tensor.dim":            dimOp,
		"tensor.empty":          emptyOp,
		"tensor.expand_shape":   expandShape,
		"tensor.extract":        loadElement,
		"tensor.extract_slice":  extractSlice,
		"tensor.from_elements":  fromElements,
		"tensor.gather":         tensorGather,
		"tensor.generate":       tensorGenerate,
		"tensor.insert":         tensorInsert,
		"tensor.insert_slice":   insertSlice,
		"tensor.pack":           pack,
		"tensor.pad":            tensorPad,
		"tensor.rank":           rankOp,
		"tensor.reshape":        reshape,
		"tensor.scatter":        tensorScatter,
		"tensor.splat":          tensorSplat,
		"tensor.unpack":         unpack,

		"tm_tensor.attention": torchAttention,
		"tm_tensor.scan":      torchScan,
		"tm_tensor.scatter":   torchScatter,
		"tm_tensor.sort":      torchSort,
		"tm_tensor.topk":      torchTopK,

		"vector.broadcast": vectorBroadcast,
		"vector.fma":       vectorFMA,
		"vector.load":      vectorLoad,
		"vector.reduction": vectorReduction,
		"vector.splat":     vectorBroadcast,
		"vector.store":     vectorStore,

		planar.Join:  joinParts,
		planar.Split: splitParts,

		"arith.constant":                     constantOp,
		"builtin.unrealized_conversion_cast": passThrough,
		"cf.assert":                          cfAssert,
		"func.call":                          funcCall,
		"index.bool.constant":                constantOp,
		"index.constant":                     constantOp,
		"llvm.mlir.poison":                   emptyOp,
		"llvm.mlir.undef":                    emptyOp,
		"ml_program.global_load":             loadGlobal,
		"ml_program.global_load_const":       loadGlobal,
		"ml_program.global_store":            storeGlobal,
		"ub.poison":                          emptyOp,
	}
}

// apply translates the current op by the table that has it.
func (tr *translator) apply() []value {
	op := tr.op
	switch {
	case op.Opaque:
	case tr.nest != nil && nestRule(tr) != nil:
		return nestRule(tr)(tr)
	case tr.arith.Body != nil && len(op.Operands) > 0 && slices.ContainsFunc(op.Results, isArray):
		tr.fail(build.OnlyScalars)
	case tr.rule() != nil:
		return tr.rule()(tr)
	}
	panic(tr.op.unsupported())
}

// rule returns the rule for the current op, or nil.
func (tr *translator) rule() rule {
	switch op := tr.op; {
	case tr.rules[op.Name] != nil:
		return tr.rules[op.Name]
	case isScalarOp(op.Name):
		return pointwise
	case op.Dialect() == "linalg":
		return linalgNamed
	}
	return nil
}

func isArray(v *syntax.Value) bool { return isTensor(v.Type) || v.Type.IsMemRef() }

// run translates a block on these arguments, and returns what its last op, the terminator, yields.
func (tr *translator) run(block *syntax.Block, args []value, terminator string) []value {
	outer, last := tr.op, block.Ops[len(block.Ops)-1]
	if len(args) != len(block.Args) {
		tr.fail("the body takes %d arguments, but there are %d", len(block.Args), len(args))
	}
	if last.Name != terminator {
		tr.fail("the body must end with %s", terminator)
	}
	for i, arg := range block.Args {
		tr.conform(args[i], arg.Type)
		tr.env.values[arg] = args[i]
	}
	for _, op := range block.Ops[:len(block.Ops)-1] {
		if tr.arith.Body == nil {
			tr.step(op)
		} else {
			tr.evaluate(op)
		}
	}
	tr.op.Op = last
	yielded := tr.operands(0)
	tr.op = outer
	return yielded
}

// passThrough translates an op that changes only the type of its operand.
func passThrough(tr *translator) []value {
	if len(tr.op.Operands) > 1 {
		tr.fail("expected 1 operand, not %d", len(tr.op.Operands))
	}
	return []value{tr.operand(0)}
}

// dealloc translates an op that releases memory, which a stage graph does not own.
func dealloc(*translator) []value { return nil }

// assumeAlignment translates a hint, which has had a result since MLIR 21.
func assumeAlignment(tr *translator) []value { return passThrough(tr)[:min(len(tr.op.Results), 1)] }
