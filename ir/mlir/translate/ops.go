package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A rule translates the builder's current op, and returns its results.
type rule func(*builder) []value

// newRules returns the rule for each op that is neither scalar arithmetic nor a
// row of the named ops. It is a function because the rules lead back to it.
func newRules() map[string]rule {
	return map[string]rule{
		"affine.apply":             (*builder).affine,
		"affine.delinearize_index": (*builder).delinearizeIndex,
		"affine.for":               (*builder).affineFor,
		"affine.if":                (*builder).affineIf,
		"affine.linearize_index":   (*builder).linearizeIndex,
		"affine.load":              (*builder).loadElement,
		"affine.max":               (*builder).affine,
		"affine.min":               (*builder).affine,
		"affine.parallel":          (*builder).affineParallel,
		"affine.store":             (*builder).storeElement,

		"bufferization.alloc_tensor":               (*builder).allocTensor,
		"bufferization.clone":                      (*builder).toBuffer,
		"bufferization.dealloc_tensor":             (*builder).free,
		"bufferization.materialize_in_destination": (*builder).copyInto,
		"bufferization.to_buffer":                  (*builder).toBuffer,
		"bufferization.to_memref":                  (*builder).toBuffer,
		"bufferization.to_tensor":                  (*builder).toTensor,

		"linalg.broadcast":                 (*builder).broadcast,
		"linalg.contract":                  (*builder).contract,
		"linalg.elementwise":               (*builder).elementwise,
		"linalg.elemwise_binary":           (*builder).elementwise,
		"linalg.elemwise_unary":            (*builder).elementwise,
		"linalg.fill_rng_2d":               (*builder).fillRandom,
		"linalg.generic":                   (*builder).generic,
		"linalg.index":                     (*builder).index,
		"linalg.map":                       (*builder).mapped,
		"linalg.pack":                      (*builder).pack,
		"linalg.reduce":                    (*builder).reduce,
		"linalg.softmax":                   (*builder).softmax,
		"linalg.transpose":                 (*builder).transpose,
		"linalg.unpack":                    (*builder).unpack,
		"linalg.winograd_filter_transform": (*builder).winogradFilter,
		"linalg.winograd_input_transform":  (*builder).winogradInput,
		"linalg.winograd_output_transform": (*builder).winogradOutput,

		"memref.alloc":            (*builder).empty,
		"memref.alloca":           (*builder).empty,
		"memref.assume_alignment": (*builder).assume,
		"memref.cast":             (*builder).same,
		"memref.collapse_shape":   (*builder).collapse,
		"memref.copy":             (*builder).copyInto,
		"memref.dealloc":          (*builder).free,
		"memref.dim":              (*builder).dim,
		"memref.expand_shape":     (*builder).expand,
		"memref.extract_aligned_pointer_as_index": (*builder).pointer,
		"memref.extract_strided_metadata":         (*builder).metadata,
		"memref.get_global":                       (*builder).loadGlobal,
		"memref.load":                             (*builder).loadElement,
		"memref.memory_space_cast":                (*builder).same,
		"memref.rank":                             (*builder).rank,
		"memref.reinterpret_cast":                 (*builder).reinterpret,
		"memref.reshape":                          (*builder).reshape,
		"memref.store":                            (*builder).storeElement,
		"memref.subview":                          (*builder).slice,
		"memref.transpose":                        (*builder).permute,
		"memref.view":                             (*builder).carve,

		"scf.for":      (*builder).scfFor,
		"scf.forall":   (*builder).scfForall,
		"scf.if":       (*builder).conditional,
		"scf.parallel": (*builder).scfParallel,

		"tensor.cast":           (*builder).same,
		"tensor.collapse_shape": (*builder).collapse,
		"tensor.concat":         (*builder).concat,
		"tensor.dim":            (*builder).dim,
		"tensor.empty":          (*builder).empty,
		"tensor.expand_shape":   (*builder).expand,
		"tensor.extract":        (*builder).loadElement,
		"tensor.extract_slice":  (*builder).slice,
		"tensor.from_elements":  (*builder).fromElements,
		"tensor.gather":         (*builder).gather,
		"tensor.generate":       (*builder).generate,
		"tensor.insert":         (*builder).insert,
		"tensor.insert_slice":   (*builder).insertSlice,
		"tensor.pack":           (*builder).pack,
		"tensor.pad":            (*builder).pad,
		"tensor.rank":           (*builder).rank,
		"tensor.reshape":        (*builder).reshape,
		"tensor.scatter":        (*builder).scatter,
		"tensor.splat":          (*builder).splat,
		"tensor.unpack":         (*builder).unpack,

		"arith.constant":                     (*builder).constant,
		"builtin.unrealized_conversion_cast": (*builder).same,
		"cf.assert":                          (*builder).assert,
		"func.call":                          (*builder).call,
		"index.bool.constant":                (*builder).constant,
		"index.constant":                     (*builder).constant,
		"llvm.mlir.poison":                   (*builder).empty,
		"llvm.mlir.undef":                    (*builder).empty,
		"ml_program.global_load":             (*builder).loadGlobal,
		"ml_program.global_load_const":       (*builder).loadGlobal,
		"ml_program.global_store":            (*builder).storeGlobal,
		"ub.poison":                          (*builder).empty,
	}
}

// apply translates the current op by the table that has it.
func (b *builder) apply() []value {
	op := b.op
	switch {
	case op.Opaque:
	case b.loops != nil && b.nestRule() != nil:
		return b.nestRule()(b)
	case b.body != nil && len(op.Operands) > 0 && slices.ContainsFunc(op.Results, isArray):
		b.fail(onlyScalars)
	case b.rules[op.Name] != nil:
		return b.rules[op.Name](b)
	case isScalarOp(op.Name):
		return b.pointwise()
	case op.Dialect() == "linalg":
		return b.named()
	}
	panic(b.unsupported())
}

func isArray(v *syntax.Value) bool { return v.Type.IsTensor() || v.Type.IsMemRef() }

// run translates a block on these arguments, and returns what its last op, the terminator, yields.
func (b *builder) run(block *syntax.Block, args []value, terminator string) []value {
	outer, last := b.op, block.Ops[len(block.Ops)-1]
	if len(args) != len(block.Args) {
		b.fail("the body takes %d arguments, but there are %d", len(block.Args), len(args))
	}
	if last.Name != terminator {
		b.fail("the body must end with %s", terminator)
	}
	for i, arg := range block.Args {
		b.conform(args[i], arg.Type)
		b.values[arg] = args[i]
	}
	for _, op := range block.Ops[:len(block.Ops)-1] {
		if b.body == nil {
			b.step(op)
		} else {
			b.evaluate(op)
		}
	}
	b.op = last
	yielded := b.operands(0)
	b.op = outer
	return yielded
}

// same translates an op that changes only the type of its operand.
func (b *builder) same() []value {
	if len(b.op.Operands) > 1 {
		b.fail("expected 1 operand, not %d", len(b.op.Operands))
	}
	return []value{b.operand(0)}
}

// free translates an op that releases memory, which a stage graph does not own.
func (*builder) free() []value { return nil }

// assume translates a hint, which has had a result since MLIR 21.
func (b *builder) assume() []value { return b.same()[:min(len(b.op.Results), 1)] }
