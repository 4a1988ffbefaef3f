package syntax

import (
	"github.com/lawloom/lawloom/internal/diag"
)

type parser struct {
	scanner
	aliases   map[string]Attr  // of attributes and of types, with their sigils
	types     map[string]*Type // by their text
	resources *resources

	isLog   bool     // whether other output stands around the IR
	strict  bool     // whether there may be none
	suspect *scanner // at the last line of such output that starts as a function does

	scopes    []map[string][]*Value
	undefined []*Value
	opaque    int // how many opaque ops, which may declare values unseen, are open
}

func (p *parser) topLevel() (ops []*Op) {
	p.scopes = append(p.scopes, map[string][]*Value{})
	for !p.done() {
		switch c := p.peek(); {
		case !p.strict && p.skipOutput():
		case c == '#' || c == '!':
			name := p.name(c)
			p.expect("=")
			p.aliases[name] = p.attr()
		case p.at("{-#"):
			p.list("{-#", "#-}", func() { p.metadata() })
		default:
			ops = append(ops, p.op())
		}
		if len(p.undefined) > 0 {
			p.failAt(p.undefined[0].Span, "%s is not defined", p.undefined[0].Name)
		}
	}
	return ops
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
