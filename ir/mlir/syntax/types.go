package syntax

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// Dynamic stands for a size, offset or stride that the text leaves open.
const Dynamic = math.MinInt64

// A Type is the type of a value.
type Type struct {
	Name string // such as f32, tensor or !hal.buffer; empty for a function

	Elem     *Type // of a tensor, memref or vector
	Shape    []int
	Unranked bool
	Layout   Attr // of a memref: nil, *Strided or *Map
	Special  bool // whether it has an encoding, a memory space or a dialect's layout

	Part            *Type   // of a complex number
	Inputs, Results []*Type // of a function
}

// IsTensor reports whether t is a tensor type.
func (t *Type) IsTensor() bool { return t != nil && t.Name == "tensor" }

// IsMemRef reports whether t is a memref type.
func (t *Type) IsMemRef() bool { return t != nil && t.Name == "memref" }

// Element returns the type of t's elements, or t if it has none.
func (t *Type) Element() *Type {
	if t != nil && t.Elem != nil {
		return t.Elem
	}
	return t
}

var dtypes = map[string]ir.DType{
	"i1": ir.I1, "i8": ir.I8, "i16": ir.I16, "i32": ir.I32, "i64": ir.I64, "index": ir.I64,
	"si8": ir.I8, "si16": ir.I16, "si32": ir.I32, "si64": ir.I64,
	"ui8": ir.I8, "ui16": ir.I16, "ui32": ir.I32, "ui64": ir.I64,
	"f16": ir.F16, "bf16": ir.BF16, "f32": ir.F32, "f64": ir.F64,
}

// DType returns the scalar type that t is, if the stage graph has it.
func (t *Type) DType() (ir.DType, bool) {
	dtype, ok := dtypes[t.Name]
	return dtype, ok
}

// matches reports whether two types agree, layouts and dialects' parameters aside.
func (t *Type) matches(u *Type) bool {
	return t == u || t != nil && u != nil && t.Name == u.Name && t.Unranked == u.Unranked &&
		slices.Equal(t.Shape, u.Shape) && t.Elem.matches(u.Elem) && t.Part.matches(u.Part)
}

// String writes the type without its layout.
func (t *Type) String() string {
	switch {
	case t.Name == "":
		return "a function"
	case t.Elem == nil:
		return t.Name
	}
	var sizes strings.Builder
	if t.Unranked {
		sizes.WriteString("*x")
	}
	for _, size := range t.Shape {
		if size == Dynamic {
			sizes.WriteString("?x")
		} else {
			sizes.WriteString(strconv.Itoa(size) + "x")
		}
	}
	return t.Name + "<" + sizes.String() + t.Elem.String() + ">"
}

// longestCachedType bounds the look ahead for a type that has been read before.
const longestCachedType = 80

// typ reads a type. A dump repeats a few of them very often, so they are shared.
func (p *parser) typ() *Type {
	ahead := p.text[p.pos:min(p.pos+longestCachedType, len(p.text))]
	spelling := ahead[:strings.IndexByte(ahead, '>')+1]
	if t := p.types[spelling]; t != nil {
		p.advance(len(spelling))
		return t
	}
	start := p.pos
	t := p.newType()
	if t.Elem != nil && p.end == start+len(spelling) {
		p.types[spelling] = t
	}
	return t
}

func (p *parser) newType() *Type {
	p.enter()
	defer p.leave()
	start := p.pos
	var name string
	switch c := p.peek(); {
	case c == '(':
		return p.functionType()
	case c == '!':
		name = p.name('!')
		if alias, ok := p.aliases[name].(*Type); ok {
			return alias
		}
		p.checkDialectName(name, start)
	case isLetter(c):
		name = p.word()
	default:
		p.expected("a type")
	}
	if name == "tensor" || name == "memref" || name == "vector" {
		return p.shapedType(name)
	}
	if name == "complex" && p.accept("<") {
		t := &Type{Name: name, Part: p.typ()}
		p.expect(">")
		return t
	}
	if p.at("<") {
		p.skipGroup()
	}
	return p.namedType(name)
}

// checkDialectName fails if a name that is no alias cannot be a dialect's either.
func (p *parser) checkDialectName(name string, start int) {
	if !strings.Contains(name, ".") && !p.at("<") {
		p.failAt(p.since(start), "the alias %s is not defined", name)
	}
}

func (p *parser) namedType(name string) *Type {
	if p.types[name] == nil {
		p.types[name] = &Type{Name: name}
	}
	return p.types[name]
}

func (p *parser) shapedType(name string) *Type {
	t := &Type{Name: name}
	p.expect("<")
	for p.dimension(t) {
		if p.peek() != 'x' {
			p.expected("'x'")
		}
		p.advance(1)
	}
	t.Elem = p.typ()
	for p.accept(",") {
		switch attr := p.attr().(type) {
		case *Strided, *Map:
			t.Layout = attr
		default:
			t.Special = true
		}
	}
	p.expect(">")
	return t
}

// dimension adds the next size to t, if one follows.
func (p *parser) dimension(t *Type) bool {
	switch start := p.pos; {
	case p.accept("*"):
		t.Unranked = true
	case p.accept("?"):
		t.Shape = append(t.Shape, Dynamic)
	case p.at("["): // scalable
		p.skipGroup()
		t.Shape = append(t.Shape, Dynamic)
	case isDigit(p.peek()):
		size, err := strconv.Atoi(p.advance(p.run(start, isDigit) - start))
		if err != nil {
			p.failAt(p.since(start), "this size does not fit in 64 bits")
		}
		t.Shape = append(t.Shape, size)
	default:
		return false
	}
	return true
}

func (p *parser) functionType() *Type {
	t := &Type{}
	p.list("(", ")", func() { t.Inputs = append(t.Inputs, p.typ()) })
	p.expect("->")
	t.Results = p.resultTypes()
	return t
}

// resultTypes reads one type, or any number in parentheses.
func (p *parser) resultTypes() (types []*Type) {
	if !p.at("(") {
		return []*Type{p.typ()}
	}
	p.list("(", ")", func() {
		types = append(types, p.typ())
		p.optionalDict()
	})
	return types
}

// typeList reads one or more types separated by commas.
func (p *parser) typeList() []*Type {
	types := []*Type{p.typ()}
	for p.accept(",") {
		types = append(types, p.typ())
	}
	return types
}
