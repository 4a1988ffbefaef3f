package syntax

import (
	"strconv"
	"strings"
)

// An Attr is a [Number], [Word], [Symbol], [List], [Dict], [*Type], [*Map], [Set],
// [*Strided], [*Elements] or [Other].
type Attr any

// A Number is an integer, a float or a boolean, as written.
type Number struct {
	Text string
	Type *Type // nil if none is given
}

// A Word is a string, or the case of an enumeration such as #linalg.type_fn<cast_signed>.
type Word string

// A Symbol is a reference to a function or a global, without its @.
type Symbol string

// A List is an array of attributes.
type List []Attr

// A Dict is a list of named attributes.
type Dict []NamedAttr

// A NamedAttr is an entry of a [Dict].
type NamedAttr struct {
	Name  string
	Value Attr
}

// Strided is the layout of a memref. Its numbers may be [Dynamic].
type Strided struct {
	Strides []int
	Offset  int
}

// Other is an attribute whose contents do not matter here.
type Other struct{}

// Get returns the attribute with a name, or nil.
func (d Dict) Get(name string) Attr {
	for _, entry := range d {
		if entry.Name == name {
			return entry.Value
		}
	}
	return nil
}

// Word returns the string, keyword or symbol with a name, or "".
func (d Dict) Word(name string) string { return WordOf(d.Get(name)) }

// WordOf returns the string, keyword or symbol that a is, or "".
func WordOf(a Attr) string {
	switch a := a.(type) {
	case Word:
		return string(a)
	case Symbol:
		return string(a)
	case *Type: // a bare keyword looks like one
		return a.Name
	}
	return ""
}

// Int returns the integer that n is.
func (n Number) Int() (int, bool) {
	base := 10
	if strings.Contains(n.Text, "0x") {
		base = 0
	}
	v, err := strconv.ParseInt(n.Text, base, 64)
	return int(v), err == nil
}

func intAttr(n int) Number { return Number{Text: strconv.Itoa(n)} }

func (p *parser) attr() Attr {
	p.enter()
	defer p.leave()
	switch c := p.peek(); {
	case c == '"':
		word := Word(p.str())
		p.optionalType()
		return word
	case c == '-' || isDigit(c):
		return Number{p.number(), p.optionalType()}
	case c == '[':
		list := List{}
		p.list("[", "]", func() { list = append(list, p.attr()) })
		return list
	case c == '{':
		return p.optionalDict()
	case c == '@':
		return p.symbol()
	case c == '#':
		return p.hashAttr()
	case c == '(' || c == '!':
		return p.typ()
	case !isLetter(c):
		p.expected("an attribute")
	}
	return p.keywordAttr()
}

func (p *parser) keywordAttr() Attr {
	switch word := p.peekWord(); word {
	case "true", "false":
		p.word()
		p.optionalType()
		return Number{word, p.namedType("i1")}
	case "affine_map":
		p.word()
		p.expect("<")
		m := p.affineMap()
		p.expect(">")
		return m
	case "affine_set":
		p.word()
		p.expect("<")
		set := p.integerSet()
		p.expect(">")
		return set
	case "dense", "dense_resource", "sparse", "opaque":
		return p.elements()
	case "array":
		return p.array()
	case "strided":
		return p.strided()
	case "loc":
		p.skipLocation()
		return Other{}
	case "distinct":
		for p.word(); p.at("[") || p.at("<"); {
			p.skipGroup()
		}
		return Other{}
	}
	return p.typ()
}

func (p *parser) optionalType() *Type {
	if p.accept(":") {
		return p.typ()
	}
	return nil
}

func (p *parser) optionalDict() (dict Dict) {
	if !p.at("{") || p.at("{-#") {
		return nil
	}
	p.list("{", "}", func() {
		entry := NamedAttr{p.wordOrString(), Other{}}
		if p.accept("=") {
			entry.Value = p.attr()
		}
		dict = append(dict, entry)
	})
	return dict
}

// hashAttr reads an alias or a dialect's attribute.
func (p *parser) hashAttr() Attr {
	start := p.pos
	name := p.name('#')
	if alias, ok := p.aliases[name]; ok {
		return alias
	}
	p.checkDialectName(name, start)
	var attr Attr = Other{}
	if p.at("<") {
		inside := newScanner(p.skipGroup())
		word := inside.advance(len(inside.peekWord()))
		if name == "#index" { // as in #index<cmp_predicate slt>
			word = inside.advance(len(inside.peekWord()))
		}
		if inside.done() {
			attr = Word(word)
		}
	}
	p.optionalType()
	return attr
}

func (p *parser) array() List {
	p.word()
	p.expect("<")
	p.typ()
	list := List{}
	for more := p.accept(":"); more; more = p.accept(",") {
		list = append(list, p.attr())
	}
	p.expect(">")
	return list
}

func (p *parser) strided() *Strided {
	entry := func() int {
		if p.accept("?") {
			return Dynamic
		}
		return p.integer()
	}
	layout := &Strided{}
	p.word()
	p.expect("<")
	p.list("[", "]", func() { layout.Strides = append(layout.Strides, entry()) })
	if p.accept(",") {
		p.expect("offset")
		p.expect(":")
		layout.Offset = entry()
	}
	p.expect(">")
	return layout
}
