package syntax

import (
	"cmp"
	"strings"
)

// customForm reads an op by following its row of forms.
func (p *parser) customForm(op *Op) {
	op.Name = p.presentName(op.Name)
	if !strings.Contains(op.Name, ".") && p.opaque == 0 {
		p.failAt(op.NameSpan, "expected an op, such as linalg.generic, but found %q", op.Name)
	}
	f := customParser{parser: p, op: op}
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

// A customParser reads one op.
type customParser struct {
	*parser
	op   *Op
	last *Type // the type that was read last
}

func (f *customParser) follow(directive string) {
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
		op.set(name, f.mixedList("[", "]"))
	case 'A' <= c && c <= 'Z':
		f.directive(directive)
	default:
		f.expect(directive)
	}
}

// mixedList reads [0, %i] as the generic form has it: a list in which
// [Dynamic] stands for the next operand.
func (f *customParser) mixedList(opening, closing string) List {
	list := List{}
	f.list(opening, closing, func() {
		if f.at("%") {
			f.op.Operands, list = append(f.op.Operands, f.use()), append(list, intAttr(Dynamic))
		} else {
			list = append(list, intAttr(f.integer()))
		}
	})
	return list
}

// typeOf reads one type, which is that of all these operands.
func (f *customParser) typeOf(operands []*Value) *Type {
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

func (f *customParser) directive(name string) {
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
	case "PART":
		op.addResults(cmp.Or(f.last.Part, f.last))
	case "INDEX":
		op.addResults(f.namedType("index"))
	case "BOOLEAN":
		op.addResults(f.namedType("i1"))
	case "COMPARED":
		result := f.namedType("i1")
		if t := *f.typeOf(op.Operands); t.Elem != nil {
			t.Elem, result = result, &t
		}
		op.addResults(result)
	case "SELECTED":
		start := f.pos
		types := f.typeList()
		t := types[len(types)-1]
		condition := f.namedType("i1")
		if len(types) > 1 {
			condition = types[0]
		}
		f.annotate(op.Operands, []*Type{condition, t, t}, start)
		op.addResults(t)
	case "INTEGER":
		f.integer()
	case "BASIS":
		op.set("static_basis", f.mixedList("(", ")"))
	case "PERMUTATION":
		op.set("permutation", f.affineMap())
	case "REGION":
		op.Regions = append(op.Regions, f.region(nil))
	case "BRANCH":
		f.body(nil, "scf.yield")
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
	case "KIND":
		f.combiningKind()
	case "CONSTANT":
		f.constant()
	case "CONVERTED":
		f.converted()
	case "GLOBAL":
		f.global()
	case "FUNCTION":
		f.function()
	case "INIT_TENSOR":
		f.initTensor()
	case "PACK":
		f.pack()
	case "STRUCTURED":
		f.structured()
	case opaque:
		f.opaqueForm(op)
	default:
		f.loopDirective(name)
	}
}

// flags reads fastmath<fast>, overflow<nsw>, exact, or a rounding mode.
func (f *customParser) flags() {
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

func (f *customParser) constant() {
	start := f.pos
	value := f.attr()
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
func (f *customParser) converted() {
	start := f.pos
	t := f.typ()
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
func (f *customParser) global() {
	t := f.typ()
	f.op.set("type", t)
	switch {
	case !f.accept("="):
	case f.accept("uninitialized"):
		f.op.set("initial_value", Other{})
	default:
		f.op.set("initial_value", f.untypedElements(t))
	}
}

func (f *customParser) function() {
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
