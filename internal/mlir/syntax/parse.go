package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
)

// Parse splits a file into parts and parses each. Parts with no ops and no
// error are left out.
func Parse(file *diag.File) []*Part {
	pieces := split(file)
	whole := &Part{Span: file.Span(pieces[0].Span.Start, len(file.Text))}
	parts := parseEach(pieces)
	// To mlir-opt without --split-input-file a separator is a comment, which may stand inside an op.
	if slices.ContainsFunc(parts, (*Part).failed) && !slices.ContainsFunc(pieces, (*Part).isLogged) && len(pieces) > 1 {
		if one := parseEach([]*Part{whole}); !whole.failed() {
			return one
		}
	}
	return parts
}

func (part *Part) failed() bool   { return part.Err != nil }
func (part *Part) isLogged() bool { return part.Title != "" }

func parseEach(pieces []*Part) (parts []*Part) {
	aliases := map[string]Attr{} // shared, since a separator may be a mere comment
	resources := map[string]diag.Span{}
	for _, part := range pieces {
		if !part.isLogged() { // the parts of a log share theirs, since the dump of a function has none
			resources = map[string]diag.Span{}
		}
		p := &parser{scanner: newScanner(part.Span), aliases: aliases, types: map[string]*Type{}, resources: resources}
		if failure := Catch(func() { part.Ops = p.topLevel() }); failure != nil {
			part.Err = failure
		}
		if part.failed() || len(part.Ops) > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

// split cuts a file at the separators of split tests and of pass logs.
func split(file *diag.File) []*Part {
	text := strings.TrimPrefix(file.Text, "\ufeff")
	offset := len(file.Text) - len(text)
	parts := []*Part{{Span: file.Span(offset, len(file.Text))}}
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, "// -----"); ok && (strings.TrimSpace(rest) == "" || strings.Contains(rest, "IR Dump")) {
			parts[len(parts)-1].Span.End = offset
			parts = append(parts, &Part{Span: file.Span(offset, len(file.Text)), Title: strings.Trim(rest, "/- \r\n")})
		}
		offset += len(line)
	}
	return parts
}

type parser struct {
	scanner
	aliases   map[string]Attr  // of attributes and of types, with their sigils
	types     map[string]*Type // by their text
	resources map[string]diag.Span

	scopes    []map[string][]*Value
	undefined []*Value
	opaque    int // how many opaque ops, which may declare values unseen, are open
}

func (p *parser) topLevel() (ops []*Op) {
	p.scopes = append(p.scopes, map[string][]*Value{})
	for !p.done() {
		switch c := p.peek(); {
		case c == '#' || c == '!':
			name := p.name(c)
			p.expect("=")
			p.aliases[name] = p.attr()
		case p.at("{-#"):
			p.list("{-#", "#-}", p.metadata)
		default:
			ops = append(ops, p.op())
		}
		if len(p.undefined) > 0 {
			p.failAt(p.undefined[0].Span, "%s is not defined", p.undefined[0].Name)
		}
	}
	return ops
}

// metadata reads one entry of the dictionaries that hold resources.
func (p *parser) metadata() {
	p.enter()
	defer p.leave()
	key := p.wordOrString()
	p.expect(":")
	switch start := p.pos; p.peek() {
	case '{':
		p.list("{", "}", p.metadata)
	case '"':
		p.rawString()
		p.resources[key] = p.since(start)
	default:
		p.word()
	}
}

// A resultName names count results, as in %4:2.
type resultName struct {
	name  string
	count int
	span  diag.Span
}

// mostResults bounds the count in %4:2.
const mostResults = 1 << 12

func (p *parser) resultNames() (names []resultName, total int) {
	if !p.at("%") {
		return nil, 0
	}
	for more := true; more; more = p.accept(",") {
		start := p.pos
		r := resultName{name: p.name('%'), count: 1, span: p.since(start)}
		if p.accept(":") {
			if r.count = p.integer(); r.count < 1 || r.count > mostResults {
				p.failAt(p.since(start), "a name stands for 1 to %d results", mostResults)
			}
		}
		names, total = append(names, r), total+r.count
	}
	p.expect("=")
	return names, total
}

// shortNames are the ops that may be written without their dialect.
var shortNames = map[string]string{
	"module": "builtin.module", "unrealized_conversion_cast": "builtin.unrealized_conversion_cast",
	"return": "func.return", "call": "func.call", "call_indirect": "func.call_indirect", "constant": "func.constant",
}

func (p *parser) op() *Op {
	p.enter()
	defer p.leave()
	start := p.pos
	names, count := p.resultNames()
	nameStart, generic := p.pos, p.at(`"`)
	if !generic && !isLetter(p.peek()) {
		p.expected("an op")
	}
	op := &Op{Name: p.wordOrString(), NameSpan: p.since(nameStart)}
	if generic {
		p.genericForm(op)
	} else {
		p.customForm(op)
	}
	p.skipLocation()
	op.Span = p.since(start)
	if op.Opaque {
		op.addResults(make([]*Type, count)...)
	}
	if count > 0 && count != len(op.Results) {
		p.failAt(op.NameSpan, "%s has %d results here, but %d are named", op.Name, len(op.Results), count)
	}
	results := op.Results
	for _, r := range names {
		p.define(r.name, r.span, results[:r.count])
		results = results[r.count:]
	}
	return op
}

func (op *Op) addResults(types ...*Type) {
	for _, t := range types {
		op.Results = append(op.Results, &Value{Type: t})
	}
}

func (p *parser) genericForm(op *Op) {
	p.list("(", ")", func() { op.Operands = append(op.Operands, p.use()) })
	if p.at("[") { // successors
		p.skipGroup()
	}
	if p.accept("<") {
		op.Attrs = p.optionalDict()
		p.expect(">")
	}
	if p.at("(") {
		p.list("(", ")", func() { op.Regions = append(op.Regions, p.region(nil)) })
	}
	op.Attrs = append(op.Attrs, p.optionalDict()...)
	p.expect(":")
	p.signature(op)
}

// signature reads the types of all operands and results.
func (p *parser) signature(op *Op) {
	start := p.pos
	t := p.typ()
	if t.Name != "" {
		p.failAt(p.since(start), "expected the types of the operands and results, as in (f32) -> f32")
	}
	p.annotate(op.Operands, t.Inputs, start)
	op.addResults(t.Results...)
}

// region reads blocks in braces. The op may have declared the first one's arguments.
func (p *parser) region(args []*Value) (region Region) {
	p.expect("{")
	p.scopes = append(p.scopes, map[string][]*Value{})
	undefined := len(p.undefined)
	for !p.accept("}") {
		block := &Block{Args: args}
		if args = nil; p.at("^") {
			p.name('^')
			if p.at("(") {
				block.Args = p.arguments()
			}
			p.expect(":")
		}
		for _, arg := range block.Args {
			p.define(arg.Name, arg.Span, []*Value{arg})
		}
		for !p.at("^") && !p.at("}") {
			block.Ops = append(block.Ops, p.op())
		}
		region = append(region, block)
	}
	if len(region) > 1 { // a block may use what a later one defines
		p.undefined = p.undefined[:undefined]
	}
	p.scopes = p.scopes[:len(p.scopes)-1]
	return region
}

// arguments reads (%a: f32, %b: f32), or the bare types of a declaration.
func (p *parser) arguments() (args []*Value) {
	p.list("(", ")", func() {
		arg := &Value{}
		if start := p.pos; p.at("%") {
			arg.Name, arg.Span = p.name('%'), p.since(start)
			p.expect(":")
		}
		arg.Type = p.typ()
		p.optionalDict()
		p.skipLocation()
		args = append(args, arg)
	})
	return args
}

func (p *parser) define(name string, at diag.Span, values []*Value) {
	scope := p.scopes[len(p.scopes)-1]
	if old := scope[name]; old != nil && !old[0].free {
		p.failAt(at, "%s is already defined on line %d", name, old[0].Span.Line())
	}
	scope[name] = values
	for i, v := range values {
		if v.Name, v.Span = name, at; len(values) > 1 {
			v.Name += "#" + strconv.Itoa(i)
		}
	}
}

// reference reads %name or %name#1, and returns the value if one is in scope.
func (p *parser) reference() (name string, v *Value) {
	name, index := p.name('%'), 0
	if p.peek() == '#' && isDigit(p.byteAt(p.pos+1)) {
		p.advance(1)
		index = p.integer()
	}
	for _, scope := range slices.Backward(p.scopes) {
		if values := scope[name]; index < len(values) {
			return name, values[index]
		}
	}
	if index > 0 {
		name += "#" + strconv.Itoa(index)
	}
	return name, nil
}

func (p *parser) use() *Value {
	start := p.pos
	name, v := p.reference()
	if v == nil {
		v = &Value{Name: name, Span: p.since(start), free: true}
		p.scopes[len(p.scopes)-1][name] = []*Value{v}
		if p.opaque == 0 {
			p.undefined = append(p.undefined, v)
		}
	}
	return v
}

// uses reads any number of values separated by commas.
func (p *parser) uses() (values []*Value) {
	for more := p.at("%"); more; more = p.accept(",") {
		values = append(values, p.use())
	}
	return values
}

// annotate holds operands to the types that were read since start.
func (p *parser) annotate(operands []*Value, types []*Type, start int) {
	if len(operands) != len(types) {
		p.failAt(p.since(start), "%d types are given for %d values", len(types), len(operands))
	}
	for i, v := range operands {
		switch {
		case v.Type == nil:
			v.Type = types[i]
		case v.Type.matches(types[i]):
		case p.opaque > 0: // the opaque op has declared another value of this name
			operands[i] = &Value{Name: v.Name, Type: types[i], Span: p.since(start), free: true}
			p.scopes[len(p.scopes)-1][v.Name] = []*Value{operands[i]}
		default:
			p.failAt(p.since(start), "%s has type %s, not %s", v.Name, v.Type, types[i])
		}
	}
}
