package grammar

import (
	"strings"
	"unicode"

	"github.com/alecthomas/participle/v2/lexer"
)

// Format returns a law file in the standard layout, or its syntax errors.
//
// It settles spaces and indentation, and keeps every token, every comment and
// the writer's line breaks. Runs of blank lines become one, and the sections
// of a summary each start a line. Formatting twice changes nothing.
func Format(name string, text []byte) ([]byte, error) {
	f, err := Parse(name, text)
	if err != nil {
		return nil, err
	}
	roles := f.roles()
	var out strings.Builder
	for _, l := range layOut(f.tokens, roles) {
		if l.afterBlank {
			out.WriteString("\n")
		}
		out.WriteString(strings.Repeat(" ", l.indent))
		for i, t := range l.tokens {
			if i > 0 {
				out.WriteString(gap(l.tokens[i-1], t, roles))
			}
			out.WriteString(strings.TrimRightFunc(t.Value, unicode.IsSpace))
		}
		out.WriteString("\n")
	}
	return []byte(out.String()), nil
}

// A role is what the syntax tree knows about a token that its text does not tell.
type role uint8

const (
	plain       role = iota
	declStart        // the first word of a declaration
	section          // state, step or merge
	summaryEnd       // the brace that closes a summary
	sign             // the minus of a negation
	openingTerm      // a bracket that opens a term or an interval, not a list of operands
)

// roles returns the roles of tokens, by their offsets.
func (f *File) roles() map[int]role {
	roles, before := map[int]role{}, map[int]int{}
	last := 0
	for _, t := range f.tokens {
		if t.Type != tokenComment {
			before[t.Pos.Offset], last = last, t.Pos.Offset
		}
	}
	for i, d := range f.Decls {
		roles[d.Pos.Offset] = declStart
		for _, root := range d.exprs() {
			root.walk(func(e *Expr) {
				if r := map[Form]role{Negation: sign, Brackets: openingTerm}[e.Form]; r != plain {
					roles[e.start] = r
				}
			})
		}
		if s := d.Summary; s != nil {
			for _, first := range []Word{s.State[0].Name, s.Step[0].Name, s.Merge[0].Name} {
				roles[before[first.Pos.Offset]] = section
			}
			end := last
			if i+1 < len(f.Decls) {
				end = before[f.Decls[i+1].Pos.Offset]
			}
			roles[end] = summaryEnd
		}
		if d.Operator != nil {
			for _, fact := range d.Operator.Facts {
				if fact.Range != nil {
					roles[before[fact.Range.Lo.start]] = openingTerm
				}
			}
		}
	}
	return roles
}

type line struct {
	tokens     []lexer.Token
	indent     int
	afterBlank bool
}

// The indentation of a line in braces, of one that continues a declaration,
// and of one that continues a section of a summary.
const blockIndent, hangingIndent, sectionIndent = 2, 4, 8

// layOut cuts tokens into lines and indents them.
func layOut(tokens []lexer.Token, roles map[int]role) []line {
	var lines []line
	continued, depth := 0, 0
	for i, t := range tokens {
		r := roles[t.Pos.Offset]
		if i == 0 || t.Pos.Line > tokens[i-1].Pos.Line || r == section || r == summaryEnd {
			indent := continued + blockIndent*depth
			switch {
			case r == declStart || t.Value == "}":
				indent = 0
			case r == section:
				indent = blockIndent
			}
			lines = append(lines, line{indent: indent, afterBlank: i > 0 && t.Pos.Line > tokens[i-1].Pos.Line+1})
		}
		lines[len(lines)-1].tokens = append(lines[len(lines)-1].tokens, t)
		depth += nesting(t)
		switch {
		case r == declStart:
			continued = hangingIndent
		case r == section:
			continued = sectionIndent
		case t.Value == "{":
			continued = blockIndent
		}
	}
	indentComments(lines)
	return lines
}

// indentComments moves each line that is only a comment to the code that follows it.
func indentComments(lines []line) {
	indent := 0
	for i := len(lines) - 1; i >= 0; i-- {
		switch first := lines[i].tokens[0]; {
		case first.Type == tokenComment:
			lines[i].indent = indent
		case first.Value == "}":
			indent = blockIndent
		default:
			indent = lines[i].indent
		}
	}
}

// gap returns the space between two tokens of a line.
func gap(a, b lexer.Token, roles map[int]role) string {
	switch {
	case b.Type == tokenComment || roles[a.Pos.Offset] == section && a.Value == "step":
		return "  "
	case nesting(a) > 0 || nesting(b) < 0 || b.Value == "," || b.Value == ":" || roles[a.Pos.Offset] == sign:
		return ""
	case (b.Value == "(" || b.Value == "[") && roles[b.Pos.Offset] != openingTerm, a.Value == "{" && b.Value == "}":
		return ""
	}
	return " "
}
