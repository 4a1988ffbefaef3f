package syntax

import (
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
)

// MaxNesting is how deep regions, types, attributes and expressions may nest.
const MaxNesting = 200

// A scanner reads tokens on demand, since MLIR has no single token grammar:
// 4x8xf32 is five tokens inside a type. It always rests at the start of a token.
// A copy of a scanner looks ahead.
type scanner struct {
	file  *diag.File
	text  string // the file up to the end of the part
	pos   int
	end   int // of the previous token
	depth int
}

func newScanner(span diag.Span) scanner {
	s := scanner{file: span.File, text: span.File.Text[:span.End], pos: span.Start}
	s.advance(0)
	return s
}

// failAt abandons the parse, and unwinds to [build.Catch].
func (s *scanner) failAt(at diag.Span, format string, args ...any) {
	panic(diag.Errorf(at, format, args...))
}

// expected fails at the next token.
func (s *scanner) expected(what string) {
	if s.done() {
		s.failAt(s.file.Span(s.end, s.end), "expected %s, but the text ends", what)
	}
	s.failAt(s.file.Span(s.pos, s.pos+max(len(s.peekWord()), 1)), "expected %s", what)
}

func (s *scanner) since(start int) diag.Span { return s.file.Span(start, s.end) }

func (s *scanner) enter() {
	if s.depth++; s.depth > MaxNesting {
		s.failAt(s.file.Span(s.pos, s.pos+1), "nesting is deeper than the limit of %d", MaxNesting)
	}
}

func (s *scanner) leave() { s.depth-- }

// advance returns the next n bytes, and moves past them and the blanks and comments after.
func (s *scanner) advance(n int) string {
	token := s.text[s.pos : s.pos+n]
	s.pos += n
	s.end = s.pos
	for {
		switch c := s.peek(); {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			s.pos++
		case c == '/' && s.at("//"):
			for !s.done() && s.peek() != '\n' && s.peek() != '\r' {
				s.pos++
			}
		default:
			return token
		}
	}
}

func (s *scanner) done() bool { return s.pos >= len(s.text) }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte { return s.byteAt(s.pos) }

func (s *scanner) byteAt(i int) byte {
	if i < len(s.text) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) startsLine() bool { return strings.Contains(s.text[s.end:s.pos], "\n") }

// at reports whether the next token is this punctuation or whole word.
func (s *scanner) at(token string) bool {
	return strings.HasPrefix(s.text[s.pos:], token) && (!isLetter(token[0]) || !isWordByte(s.byteAt(s.pos+len(token))))
}

func (s *scanner) accept(token string) bool {
	found := s.at(token)
	if found {
		s.advance(len(token))
	}
	return found
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.expected("'" + token + "'")
	}
}

// list reads items separated by commas between two brackets.
func (s *scanner) list(opening, closing string, item func()) {
	s.expect(opening)
	if s.accept(closing) {
		return
	}
	for item(); s.accept(","); {
		item()
	}
	s.expect(closing)
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }
func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '$' || c == '.' }
func isNameByte(c byte) bool { return isWordByte(c) || c == '-' }

// run returns the end of the bytes of a class that start at i.
func (s *scanner) run(i int, class func(byte) bool) int {
	for class(s.byteAt(i)) {
		i++
	}
	return i
}

// peekWord returns the next token if it is a bare identifier.
func (s *scanner) peekWord() string {
	if !isLetter(s.peek()) {
		return ""
	}
	return s.text[s.pos:s.run(s.pos, isWordByte)]
}

func (s *scanner) word() string {
	if !isLetter(s.peek()) {
		s.expected("a name")
	}
	return s.advance(len(s.peekWord()))
}

// name reads an identifier with its sigil, such as %c-1 or #map.
func (s *scanner) name(sigil byte) string {
	n := s.run(s.pos+1, isNameByte) - s.pos
	if s.peek() != sigil || n == 1 {
		s.expected("a name that starts with " + string(sigil))
	}
	return s.advance(n)
}

// number reads the text of an integer or a float, with its sign.
func (s *scanner) number() string {
	sign := ""
	if s.accept("-") {
		sign = "-"
	}
	if !isDigit(s.peek()) {
		s.expected("a number")
	}
	i := s.run(s.pos, isWordByte)
	if c := s.byteAt(i); (c == '+' || c == '-') && s.text[i-1]|0x20 == 'e' && !s.at("0x") {
		i = s.run(i+1, isDigit)
	}
	return sign + s.advance(i-s.pos)
}

func (s *scanner) integer() int {
	start := s.pos
	n, ok := Number{Text: s.number()}.Int()
	if !ok {
		s.failAt(s.since(start), "expected an integer of at most 64 bits")
	}
	return n
}

// rawString reads a string, and returns what stands between its quotes.
func (s *scanner) rawString() string {
	if s.peek() != '"' {
		s.expected("a string")
	}
	n, closed := s.stringLength()
	if !closed {
		s.failAt(s.file.Span(s.pos, s.pos+1), "this string is not closed")
	}
	return s.advance(n)[1 : n-1]
}

// stringLength measures the next string, up to its closing quote or else the end of its line.
func (s *scanner) stringLength() (n int, closed bool) {
	for n = 1; ; n++ {
		piece, _, quoted := strings.Cut(s.text[s.pos+n:], `"`)
		line, _, broken := strings.Cut(piece, "\n")
		if n += len(line); broken || !quoted {
			return n, false
		}
		if escapes := len(line) - len(strings.TrimRight(line, `\`)); escapes%2 == 0 {
			return n + 1, true
		}
	}
}

// str reads a string and resolves its escapes.
func (s *scanner) str() string {
	raw := s.rawString()
	if !strings.Contains(raw, `\`) {
		return raw
	}
	var out []byte
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		if c == '\\' {
			i++
			if code, err := strconv.ParseUint(raw[i:min(i+2, len(raw))], 16, 8); err == nil {
				c, i = byte(code), i+1
			} else if c = raw[i]; c == 'n' {
				c = '\n'
			} else if c == 't' {
				c = '\t'
			}
		}
		out = append(out, c)
	}
	return string(out)
}

func (s *scanner) wordOrString() string {
	if s.peek() == '"' {
		return s.str()
	}
	return s.word()
}

func (s *scanner) symbol() Symbol {
	s.expect("@")
	name := s.wordOrString()
	for s.accept("::") {
		s.expect("@")
		name += "::" + s.wordOrString()
	}
	return Symbol(name)
}

// skipToken moves past one token of any kind. It lets a string end with its
// line, since dumps are passed around with their weights cut off.
func (s *scanner) skipToken() {
	switch c := s.peek(); {
	case c == '"':
		n, _ := s.stringLength()
		s.advance(n)
	case s.at("->"):
		s.advance(2)
	case isWordByte(c):
		s.advance(s.run(s.pos, isWordByte) - s.pos)
	default:
		s.advance(1)
	}
}

// skipGroup moves past an opening bracket and its partner, and returns the span between.
func (s *scanner) skipGroup() diag.Span {
	start, opening := s.pos, s.peek()
	closing := ")]}>"[strings.IndexByte("([{<", opening)]
	for depth := 0; !s.done(); {
		switch c := s.peek(); {
		case c == opening:
			depth++
		case c == closing && !s.at(">="): // which is in an integer set
			depth--
		}
		s.skipToken()
		if depth == 0 {
			return s.file.Span(start+1, s.end-1)
		}
	}
	s.failAt(s.file.Span(start, start+1), "this '%c' is not closed", opening)
	return diag.Span{}
}

func (s *scanner) skipLocation() {
	if s.accept("loc") {
		if !s.at("(") {
			s.expected("'('")
		}
		s.skipGroup()
	}
}
