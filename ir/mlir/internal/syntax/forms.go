package syntax

import (
	"cmp"
	"strings"
)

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
//	UPPER CASE  one of the directives below, most of which read types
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
	bufferForm   = "% ?read_only {} : CONVERTED"
)

var forms = map[string]string{
	"builtin.module":                     "NAME « attributes {} » REGION",
	"builtin.unrealized_conversion_cast": "YIELDED to RESULTS {}",

	"func.func":   "VISIBILITY @sym_name FUNCTION",
	"func.call":   "$callee ( %* ) {} : SIGNATURE",
	"func.return": yieldForm,
	"cf.assert":   "% , $msg {}",
	"scf.if":      "% « -> RESULTS » REGION « else REGION » {}",
	"scf.yield":   yieldForm,

	"affine.apply": affineForm,
	"affine.min":   affineForm,
	"affine.max":   affineForm,

	"arith.constant":         "{} CONSTANT",
	"arith.cmpf":             compareForm,
	"arith.cmpi":             compareForm,
	"arith.select":           "% , % , % {} : SELECTED",
	"arith.bitcast":          castForm,
	"arith.extf":             castForm,
	"arith.extsi":            castForm,
	"arith.extui":            castForm,
	"arith.fptosi":           castForm,
	"arith.fptoui":           castForm,
	"arith.index_cast":       castForm,
	"arith.index_castui":     castForm,
	"arith.sitofp":           castForm,
	"arith.truncf":           castForm,
	"arith.trunci":           castForm,
	"arith.uitofp":           castForm,
	"arith.addui_extended":   opaque,
	"arith.mulsi_extended":   "% , % {} : SAME AGAIN",
	"arith.mului_extended":   "% , % {} : SAME AGAIN",
	"arith.scaling_extf":     opaque,
	"arith.scaling_truncf":   opaque,
	"math.clampf":            "% to [ % , % ] FLAGS {} : SAME",
	"math.fpowi":             "% , % FLAGS {} : FIRST AGAIN , SECOND",
	"math.isfinite":          "% FLAGS {} : COMPARED",
	"math.isinf":             "% FLAGS {} : COMPARED",
	"math.isnan":             "% FLAGS {} : COMPARED",
	"math.isnormal":          "% FLAGS {} : COMPARED",
	"math.sincos":            "% FLAGS {} : SAME AGAIN",
	"tosa.apply_scale":       functionForm,
	"linalg.index":           "$dim {} INDEX",
	"linalg.yield":           yieldForm,
	"linalg.pack":            "PACK",
	"linalg.unpack":          "PACK",
	"tensor.pack":            "PACK",
	"tensor.unpack":          "PACK",
	"tensor.bitcast":         castForm,
	"tensor.cast":            castForm,
	"tensor.collapse_shape":  collapseForm,
	"tensor.concat":          "dim ( $dim ) " + functionForm,
	"tensor.dim":             dimForm,
	"tensor.empty":           allocForm,
	"tensor.expand_shape":    expandForm,
	"tensor.extract":         loadForm,
	"tensor.extract_slice":   "% " + boxForm + " : FIRST to RESULT",
	"tensor.from_elements":   "%* {} : RESULT",
	"tensor.generate":        "%* REGION {} : RESULT",
	"tensor.insert":          "% into % [ %* ] {} : SECOND AGAIN",
	"tensor.insert_slice":    "% into % " + boxForm + " : FIRST into SECOND AGAIN",
	"tensor.pad":             "% ?nofold low #static_low high #static_high REGION {} : FIRST to RESULT",
	"tensor.rank":            "% {} : FIRST INDEX",
	"tensor.reshape":         "% ( % ) {} : SIGNATURE",
	"tensor.splat":           "% « [ %* ] » {} : RESULT",
	"tensor.yield":           yieldForm,
	"memref.alloc":           allocForm,
	"memref.alloca":          allocForm,
	"memref.cast":            castForm,
	"memref.collapse_shape":  collapseForm,
	"memref.copy":            "% , % {} : FIRST to SECOND",
	"memref.dealloc":         "% {} : FIRST",
	"memref.dim":             dimForm,
	"memref.expand_shape":    expandForm,
	"memref.get_global":      "$name : RESULT {}",
	"memref.global":          "VISIBILITY ?constant @sym_name : GLOBAL {}",
	"memref.load":            loadForm,
	"memref.rank":            "% {} : FIRST INDEX",
	"memref.store":           "% , % [ %* ] {} : SECOND",
	"memref.subview":         "% " + boxForm + " : FIRST to RESULT",
	"memref.transpose":       "% PERMUTATION {} : FIRST to RESULT",
	"ml_program.global":      "VISIBILITY ?mutable @sym_name « ( $value ) » : $type {}",
	"ml_program.global_load": "$global : RESULT {}",

	"memref.assume_alignment":         "% , INTEGER {} : FIRST AGAIN",
	"memref.extract_strided_metadata": "% : FIRST -> RESULTS {}",
	"memref.memory_space_cast":        castForm,
	"memref.reinterpret_cast":         "% to offset : #static_offsets , sizes : #static_sizes , strides : #static_strides {} : FIRST to RESULT",
	"ml_program.global_load_const":    "$global : RESULT {}",
	"ml_program.global_store":         "$global = % : FIRST {}",

	"bufferization.alloc_tensor":               "( %* ) « copy ( % ) » « size_hint = % » {} : RESULT",
	"bufferization.clone":                      castForm,
	"bufferization.materialize_in_destination": "% in ?restrict ?writable % {} : SIGNATURE",
	"bufferization.to_buffer":                  bufferForm,
	"bufferization.to_memref":                  bufferForm,
	"bufferization.to_tensor":                  "% ?restrict ?writable {} : CONVERTED",
}

// opaque is the form of the ops that their dialect's form does not fit.
const opaque = "OPAQUE"

// dialectForms are for the ops that have no row of their own.
var dialectForms = map[string]string{"arith": sameForm, "math": sameForm, "linalg": "STRUCTURED"}

func (p *parser) customForm(op *Op) {
	op.Name = cmp.Or(shortNames[op.Name], op.Name)
	if !strings.Contains(op.Name, ".") && p.opaque == 0 {
		p.failAt(op.NameSpan, "expected an op, such as linalg.generic, but found %q", op.Name)
	}
	f := formParser{parser: p, op: op}
	for rest := cmp.Or(forms[op.Name], dialectForms[op.Dialect()], opaque); rest != ""; {
		var directive string
		directive, rest, _ = strings.Cut(rest, " ")
		switch directive {
		case "«":
			if first, _, _ := strings.Cut(rest, " "); !p.at(first) {
				_, rest, _ = strings.Cut(rest, "»")
			}
		case "»", "":
		default:
			f.follow(directive)
		}
	}
}

// A formParser reads one op.
type formParser struct {
	*parser
	op   *Op
	last *Type // the type that was read last
}

func (f *formParser) follow(directive string) {
	op, name := f.op, directive[1:]
	switch c := directive[0]; {
	case directive == "%":
		op.Operands = append(op.Operands, f.use())
	case directive == "%*":
		op.Operands = append(op.Operands, f.uses()...)
	case directive == "{}":
		op.Attrs = append(op.Attrs, f.optionalDict()...)
	case c == '$':
		op.set(name, f.attr())
	case c == '@':
		op.set(name, Word(f.symbol()))
	case c == '~':
		op.set(name, Word(f.wordOrString()))
	case c == '?':
		if f.accept(name) {
			op.set(name, Other{})
		}
	case c == '#':
		op.set(name, f.mixedList())
	case 'A' <= c && c <= 'Z':
		f.directive(directive)
	default:
		f.expect(directive)
	}
}

// mixedList reads [0, %i] as the generic form has it: a list in which
// [Dynamic] stands for the next operand.
func (f *formParser) mixedList() List {
	list := List{}
	f.list("[", "]", func() {
		if f.at("%") {
			f.op.Operands, list = append(f.op.Operands, f.use()), append(list, intAttr(Dynamic))
		} else {
			list = append(list, intAttr(f.integer()))
		}
	})
	return list
}

// typeOf reads one type, which is that of all these operands.
func (f *formParser) typeOf(operands []*Value) *Type {
	start := f.pos
	f.last = f.typ()
	for i := range operands {
		f.annotate(operands[i:i+1], []*Type{f.last}, start)
	}
	return f.last
}

// typedUses reads %a, %b : f32, f32, or nothing.
func (p *parser) typedUses() []*Value {
	values := p.uses()
	if len(values) > 0 {
		p.expect(":")
		start := p.pos
		p.annotate(values, p.typeList(), start)
	}
	return values
}

func (f *formParser) directive(name string) {
	op := f.op
	switch name {
	case "FIRST":
		f.typeOf(op.Operands[:1])
	case "SECOND":
		f.typeOf(op.Operands[1:2])
	case "SAME":
		op.addResults(f.typeOf(op.Operands))
	case "RESULT":
		op.addResults(f.typ())
	case "RESULTS":
		if f.at("(") {
			op.addResults(f.resultTypes()...)
		} else {
			op.addResults(f.typeList()...)
		}
	case "SIGNATURE":
		f.signature(op)
	case "YIELDED":
		op.Operands = f.typedUses()
	case "AGAIN":
		op.addResults(f.last)
	case "ELEMENT":
		op.addResults(f.last.Element())
	case "INDEX":
		op.addResults(f.namedType("index"))
	case "COMPARED":
		result := f.namedType("i1")
		if t := *f.typeOf(op.Operands); t.Elem != nil {
			t.Elem, result = result, &t
		}
		op.addResults(result)
	case "SELECTED":
		start, types := f.pos, f.typeList()
		t := types[len(types)-1]
		f.annotate(op.Operands[1:], []*Type{t, t}, start)
		op.addResults(t)
	case "INTEGER":
		f.integer()
	case "PERMUTATION":
		op.set("permutation", f.affineMap())
	case "REGION":
		op.Regions = append(op.Regions, f.region(nil))
	case "NAME":
		if f.at("@") {
			f.follow("@sym_name")
		}
	case "VISIBILITY":
		if f.at(`"`) || f.at("public") || f.at("private") || f.at("nested") {
			f.follow("~sym_visibility")
		}
	case "FLAGS":
		f.flags()
	case "CONSTANT":
		f.constant()
	case "CONVERTED":
		f.converted()
	case "GLOBAL":
		f.global()
	case "FUNCTION":
		f.function()
	case "PACK":
		f.pack()
	case "STRUCTURED":
		f.structured()
	case opaque:
		f.opaqueForm(op)
	default:
		panic("syntax: unknown directive " + name)
	}
}

// flags reads fastmath<fast>, overflow<nsw>, exact, or a rounding mode.
func (f *formParser) flags() {
	for isLetter(f.peek()) {
		word := f.word()
		switch {
		case f.at("<"):
			f.skipGroup()
			f.op.set(word, Other{})
		case word != "exact" && word != "nneg":
			f.op.set("roundingmode", Word(word))
		}
	}
}

func (f *formParser) constant() {
	start, value := f.pos, f.attr()
	f.op.set("value", value)
	switch value := value.(type) {
	case *Elements:
		f.op.addResults(value.Type)
	case Number:
		implied := "i64"
		if strings.Contains(value.Text, ".") {
			implied = "f64"
		}
		f.op.addResults(cmp.Or(value.Type, f.namedType(implied)))
	default:
		f.failAt(f.since(start), "expected a number or a dense constant")
	}
}

// converted reads the types of a conversion between a tensor and a memref.
// Before MLIR 20 only the memref's was written.
func (f *formParser) converted() {
	start, t := f.pos, f.typ()
	source, result := t, t
	switch tensor := (&Type{Name: "tensor", Elem: t.Element(), Shape: t.Shape, Unranked: t.Unranked}); {
	case f.accept("to"):
		result = f.typ()
	case f.op.Name == "bufferization.to_tensor":
		result = tensor
	default:
		source = tensor
	}
	f.annotate(f.op.Operands, []*Type{source}, start)
	f.op.addResults(result)
}

// global reads a memref's type and then its contents, which do not repeat the type.
func (f *formParser) global() {
	t := f.typ()
	f.op.set("type", t)
	if f.accept("=") && !f.accept("uninitialized") {
		f.op.set("initial_value", f.untypedElements(t))
	}
}

func (f *formParser) function() {
	t, args := &Type{}, f.arguments()
	for _, arg := range args {
		t.Inputs = append(t.Inputs, arg.Type)
	}
	if f.accept("->") {
		t.Results = f.resultTypes()
	}
	f.op.set("function_type", t)
	if f.accept("attributes") {
		f.follow("{}")
	}
	var body Region
	if f.at("{") && !f.at("{-#") {
		body = f.region(args)
	}
	f.op.Regions = []Region{body}
}
