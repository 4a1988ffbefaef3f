package syntax

import "strings"

// An op in an unknown custom form has no grammar to say where it ends. Printers
// and people keep to a habit, though, and it is enough: an op ends where the
// next one visibly starts, or where its block ends. Braces hold a region if an
// op or a block visibly starts inside them. No other bracket is counted, so a
// line of weights that somebody cut short does no harm.

func (p *parser) opaqueForm(op *Op) {
	op.Opaque = true
	p.opaque++
	for !p.done() && !p.atMargin() && !p.endsOpaque() {
		switch c := p.peek(); {
		case c == '%' && isNameByte(p.byteAt(p.pos+1)):
			if _, v := p.reference(); v != nil {
				op.Operands = append(op.Operands, v)
			}
		case c == '{' && p.startsRegion():
			op.Regions = append(op.Regions, p.region(nil))
		case c == '{':
			p.skipGroup()
		default:
			p.skipToken()
		}
	}
	p.opaque--
}

// atMargin reports whether the next token is at the top level, and starts a line without
// going on with the op before it. What follows there may be other output.
func (p *parser) atMargin() bool {
	return !p.strict && len(p.scopes) == 1 && p.text[p.pos-1] == '\n' && strings.IndexByte(",=:([<", p.text[p.end-1]) < 0 && strings.IndexByte("{)]>:,", p.peek()) < 0 && !p.at("->")
}

func (s *scanner) endsOpaque() bool {
	switch {
	case s.at("}") || s.at("{-#"):
		return true
	case strings.IndexByte(",=:([", s.text[s.end-1]) >= 0:
		return false
	case s.at("%") || strings.HasPrefix(s.peekWord(), "linalg.") && s.text[s.end-1] != '#':
		return s.startsOp()
	}
	return s.startsLine() && (s.startsOp() || s.startsBlock() || s.startsAlias())
}

func (s scanner) startsRegion() bool {
	s.advance(1)
	if s.at("^") {
		return true
	}
	starts := s.startsOp()
	s.advance(len(s.peekWord()))
	return starts && !s.at("}") // {a.b} is taken for an attribute
}

// startsOp looks for results, and then for the name of an op.
func (s scanner) startsOp() bool {
	if s.at("%") {
		for more := true; more; more = s.accept(",") {
			if !s.skipName('%') {
				return false
			}
			if s.accept(":") {
				s.advance(s.run(s.pos, isDigit) - s.pos)
			}
		}
		if !s.accept("=") {
			return false
		}
	}
	if s.at(`"`) {
		s.skipToken()
		return s.at("(")
	}
	name := s.advance(len(s.peekWord()))
	isKey := s.at("=") || s.at(",")
	return !isKey && (strings.Contains(name, ".") || shortNames[name] != "" || oldNames[name] != "")
}

// startsBlock tells the label of a block from a successor.
func (s scanner) startsBlock() bool {
	if !s.skipName('^') {
		return false
	}
	if s.at("(") {
		s.skipGroup()
	}
	return s.at(":")
}

func (s scanner) startsAlias() bool { return (s.skipName('#') || s.skipName('!')) && s.at("=") }

func (s *scanner) skipName(sigil byte) bool {
	found := s.peek() == sigil
	if found {
		s.advance(s.run(s.pos+1, isNameByte) - s.pos)
	}
	return found
}
