package syntax

import (
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/internal/diag"
)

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

// reference reads %name or %name#1, and returns that name, and the value if one is in scope.
func (p *parser) reference() (name string, v *Value) {
	name, index := p.name('%'), 0
	if p.peek() == '#' && isDigit(p.byteAt(p.pos+1)) {
		p.advance(1)
		index = p.integer()
	}
	for _, scope := range slices.Backward(p.scopes) {
		if values := scope[name]; index < len(values) {
			return values[index].Name, values[index]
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
