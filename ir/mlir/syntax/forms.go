package syntax

// A form describes the custom syntax of an op, as directives between spaces:
//
//	%  %*       one operand; any number, separated by commas
//	{}          attributes, if there are any
//	$name       an attribute
//	@name       a symbol, kept as a string
//	~name       a keyword or a string
//	?name       that keyword, if it is there
//	#name       a list of numbers and operands, as in [0, %i]
//	«  »        what is between, if its first token is there
//	UPPER CASE  a case of [customParser.directive]; most read types
//
// Anything else stands for itself.
const (
	sameForm     = "%* FLAGS {} : SAME"
	castForm     = "% FLAGS {} : FIRST to RESULT"
	compareForm  = "~predicate , % , % FLAGS {} : COMPARED"
	yieldForm    = "{} YIELDED"
	functionForm = "%* {} : SIGNATURE"
	allocForm    = "( %* ) « [ %* ] » {} : RESULT"
	boxForm      = "#static_offsets #static_sizes #static_strides {}"
	collapseForm = "% $reassociation {} : FIRST into RESULT"
	expandForm   = "% $reassociation « output_shape #static_output_shape » {} : FIRST into RESULT"
	dimForm      = "{} % , % {} : FIRST INDEX"
	loadForm     = "% [ %* ] {} : FIRST ELEMENT"
	affineForm   = "$map ( %* ) « [ %* ] » {} INDEX"
	partForm     = "% FLAGS {} : FIRST PART"
	bufferForm   = "% ?read_only {} : CONVERTED"
)

var forms = map[string]string{
	"builtin.module":                     "NAME « attributes {} » REGION",
	"builtin.unrealized_conversion_cast": "YIELDED to RESULTS {}",

	"func.func":   "VISIBILITY @sym_name FUNCTION",
	"func.call":   "$callee ( %* ) {} : SIGNATURE",
	"func.return": yieldForm,
	"cf.assert":   "% , $msg {}",
	"scf.if":      "% « -> RESULTS » BRANCH « else BRANCH » {}",
	"scf.yield":   yieldForm,

	"scf.for":                "FOR {}",
	"scf.forall":             "FORALL {}",
	"scf.forall.in_parallel": "REGION {}",
	"scf.while":              "WHILE « attributes {} »",
	"scf.condition":          "( % ) {} PASSED",
	"scf.parallel":           "PARALLEL {}",
	"scf.reduce":             "REDUCE {}",
	"scf.reduce.return":      "% {} : FIRST",
	"llvm.mlir.poison":       "{} : RESULT",
	"llvm.mlir.undef":        "{} : RESULT",

	"affine.for":      "AFFINE_FOR {}",
	"affine.if":       "CONDITION « -> RESULTS » AFFINE_BRANCH « else AFFINE_BRANCH » {}",
	"affine.load":     "% SUBSCRIPTS {} : FIRST ELEMENT",
	"affine.parallel": "AFFINE_PARALLEL {}",
	"affine.store":    "% , % SUBSCRIPTS {} : SECOND",
	"affine.yield":    yieldForm,

	"vector.multi_reduction": "KIND , %* {} $reduction_dims {} : FIRST to RESULT",
	"vector.reduction":       "KIND , %* FLAGS {} : FIRST into RESULT",

	"vector.broadcast": castForm,
	"vector.fma":       sameForm,
	"vector.load":      "% [ %* ] {} : FIRST , RESULT",
	"vector.splat":     "% {} : RESULT",
	"vector.store":     "% , % [ %* ] {} : SECOND , FIRST",

	"complex.abs":      partForm,
	"complex.angle":    partForm,
	"complex.bitcast":  castForm,
	"complex.constant": "$value {} : RESULT",
	"complex.create":   "% , % {} : RESULT",
	"complex.eq":       "% , % {} : COMPARED",
	"complex.im":       partForm,
	"complex.neq":      "% , % {} : COMPARED",
	"complex.powi":     opaque,
	"complex.re":       partForm,
	"tm_tensor.yield":  yieldForm,

	"affine.apply": affineForm,
	"affine.min":   affineForm,
	"affine.max":   affineForm,

	"affine.delinearize_index": "% into BASIS {} : RESULTS",
	"affine.linearize_index":   "?disjoint [ %* ] by BASIS {} : RESULT",

	"index.bool.constant": "{} $value BOOLEAN",
	"index.casts":         castForm,
	"index.castu":         castForm,
	"index.cmp":           "~pred ( % , % ) {} BOOLEAN",
	"index.constant":      "{} $value {} INDEX",
	"index.sizeof":        opaque,
	"ub.poison":           "{} « < $value > » : RESULT",

	"arith.constant":               "{} CONSTANT",
	"arith.cmpf":                   compareForm,
	"arith.cmpi":                   compareForm,
	"arith.select":                 "% , % , % {} : SELECTED",
	"arith.bitcast":                castForm,
	"arith.extf":                   castForm,
	"arith.extsi":                  castForm,
	"arith.extui":                  castForm,
	"arith.fptosi":                 castForm,
	"arith.fptoui":                 castForm,
	"arith.index_cast":             castForm,
	"arith.index_castui":           castForm,
	"arith.sitofp":                 castForm,
	"arith.truncf":                 castForm,
	"arith.trunci":                 castForm,
	"arith.uitofp":                 castForm,
	"arith.addui_extended":         "% , % {} : SAME , RESULT",
	"arith.mulsi_extended":         "% , % {} : SAME AGAIN",
	"arith.mului_extended":         "% , % {} : SAME AGAIN",
	"arith.scaling_extf":           opaque,
	"arith.scaling_truncf":         opaque,
	"math.clampf":                  "% to [ % , % ] FLAGS {} : SAME",
	"math.fpowi":                   "% , % FLAGS {} : FIRST AGAIN , SECOND",
	"math.isfinite":                "% FLAGS {} : COMPARED",
	"math.isinf":                   "% FLAGS {} : COMPARED",
	"math.isnan":                   "% FLAGS {} : COMPARED",
	"math.isnormal":                "% FLAGS {} : COMPARED",
	"math.sincos":                  "% FLAGS {} : SAME AGAIN",
	"tosa.apply_scale":             functionForm,
	"linalg.index":                 "$dim {} « : index » INDEX",
	"linalg.init_tensor":           "INIT_TENSOR {} : RESULT",
	"linalg.yield":                 yieldForm,
	"linalg.pack":                  "PACK",
	"linalg.unpack":                "PACK",
	"tensor.pack":                  "PACK",
	"tensor.unpack":                "PACK",
	"tensor.bitcast":               castForm,
	"tensor.cast":                  castForm,
	"tensor.collapse_shape":        collapseForm,
	"tensor.concat":                "dim ( $dim ) " + functionForm,
	"tensor.dim":                   dimForm,
	"tensor.empty":                 allocForm,
	"tensor.expand_shape":          expandForm,
	"tensor.extract":               loadForm,
	"tensor.extract_slice":         "% " + boxForm + " : FIRST to RESULT",
	"tensor.from_elements":         "%* {} : RESULT",
	"tensor.gather":                "% [ % ] gather_dims ( $gather_dims ) ?unique {} : SIGNATURE",
	"tensor.generate":              "%* REGION {} : RESULT",
	"tensor.insert":                "% into % [ %* ] {} : SECOND AGAIN",
	"tensor.insert_slice":          "% into % " + boxForm + " : FIRST into SECOND AGAIN",
	"tensor.parallel_insert_slice": "% into % " + boxForm + " : FIRST into SECOND",
	"tensor.pad":                   "% ?nofold low #static_low high #static_high REGION {} : FIRST to RESULT",
	"tensor.rank":                  "% {} : FIRST INDEX",
	"tensor.reshape":               "% ( % ) {} : SIGNATURE",
	"tensor.scatter":               "% into % [ % ] scatter_dims ( $scatter_dims ) ?unique {} : SIGNATURE",
	"tensor.splat":                 "% « [ %* ] » {} : RESULT",
	"tensor.yield":                 yieldForm,
	"memref.alloc":                 allocForm,
	"memref.alloca":                allocForm,
	"memref.cast":                  castForm,
	"memref.collapse_shape":        collapseForm,
	"memref.copy":                  "% , % {} : FIRST to SECOND",
	"memref.dealloc":               "% {} : FIRST",
	"memref.dim":                   dimForm,
	"memref.expand_shape":          expandForm,
	"memref.get_global":            "$name : RESULT {}",
	"memref.global":                "VISIBILITY ?constant @sym_name : GLOBAL {}",
	"memref.load":                  loadForm,
	"memref.rank":                  "% {} : FIRST INDEX",
	"memref.reshape":               "% ( % ) {} : SIGNATURE",
	"memref.store":                 "% , % [ %* ] {} : SECOND",
	"memref.subview":               "% " + boxForm + " : FIRST to RESULT",
	"memref.transpose":             "% PERMUTATION {} : FIRST to RESULT",
	"memref.view":                  "% [ % ] [ %* ] {} : FIRST to RESULT",
	"ml_program.global":            "VISIBILITY ?mutable @sym_name « ( $value ) » : $type {}",
	"ml_program.global_load":       "$global : RESULT {}",

	"memref.assume_alignment":                 "% , INTEGER {} : FIRST AGAIN",
	"memref.extract_aligned_pointer_as_index": "% : FIRST -> RESULT {}",
	"memref.extract_strided_metadata":         "% : FIRST -> RESULTS {}",
	"memref.memory_space_cast":                castForm,
	"memref.reinterpret_cast":                 "% to offset : #static_offsets , sizes : #static_sizes , strides : #static_strides {} : FIRST to RESULT",
	"ml_program.global_load_const":            "$global : RESULT {}",
	"ml_program.global_store":                 "$global = % : FIRST {}",

	"bufferization.alloc_tensor":               "( %* ) « copy ( % ) » « size_hint = % » {} : RESULT",
	"bufferization.dealloc_tensor":             "% {} : FIRST",
	"bufferization.clone":                      castForm,
	"bufferization.materialize_in_destination": "% in ?restrict ?writable % {} : SIGNATURE",
	"bufferization.to_buffer":                  bufferForm,
	"bufferization.to_memref":                  bufferForm,
	"bufferization.to_tensor":                  "% ?restrict ?writable {} : CONVERTED",
}

// opaque is the form of the ops that their dialect's form does not fit.
const opaque = "OPAQUE"

// dialectForms are for the ops that have no row of their own.
var dialectForms = map[string]string{"arith": sameForm, "math": sameForm, "index": "% , % {} INDEX", "linalg": "STRUCTURED", "complex": sameForm, "tm_tensor": "STRUCTURED"}
